"""Ridge regression on the columns themselves, and with a kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpca.core.links.leave_one_out import KernelRidge, Landmarks, LinearRidge
from fpca.core.predictor import Predictor
from fpca.core.source import Rows, Source
from fpca.estimators.base import Predicting
from fpca.estimators.specimens import groups_of
from fpca.numerics import checks
from fpca.numerics.cost import Cost


@dataclass(eq=False, repr=False)
class Ridge(Predicting):
    """Linear ridge regression (Hoerl and Kennard, 1970), tuned by leave-one-out error.

    Parameters
    ----------
    whiten
        'scale' gives each column mean 0 and variance 1, as is usual for ridge regression. True
        makes X white, and False leaves it as it is.

    Attributes
    ----------
    ridge_
        The chosen penalty, per row.
    network_, predictor_
        The linear function, as a `Network` without hidden units and as a `Predictor`.
    """

    label = "Ridge"
    csq = True

    whiten: bool | str = "scale"

    def preflight(self, source: Source) -> Cost:
        """Return the memory that a fit on `source` needs."""
        return Cost(8 * source.n * (4 * source.d + 8))

    def _fit(self, rows: Rows) -> None:
        fit = LinearRidge(rows.X, rows.y, groups_of(rows))
        self.ridge_, self.network_ = fit.penalty, fit.link()
        if self._whitening:
            self.network_ = self.network_.after(self._whitening.matrix.T, self._whitening.shift)


@dataclass(eq=False, repr=False)
class Kernel(Predicting):
    """Kernel ridge regression, with the penalty and the bandwidth of least leave-one-out error.

    Parameters
    ----------
    kernel
        'ntk' for the tangent kernel of a wide ReLU layer (Jacot, Gabriel and Hongler, 2018), or
        'rbf' for the Gaussian kernel.
    landmarks
        Up to this n the fit is exact. Past it, the predictor is spanned by this many rows
        (Nyström's method; Williams and Seeger, 2001), so that memory stays bounded.
    whiten
        Whether to make X white first. 'scale' only gives each column mean 0 and variance 1.
    random_state
        The seed that chooses the landmarks.
    bandwidths
        The widths of the Gaussian kernel to try, in units of √d.

    Attributes
    ----------
    ridge_
        The chosen penalty, per row.
    predictor_
        The learned function, as a `Predictor`.
    """

    label = "Kernel ridge"
    csq = True

    kernel: str = "ntk"
    landmarks: int = 2000
    whiten: bool | str = True
    random_state: Any = 0
    bandwidths: Sequence[float] = (0.5, 1.0, 2.0)

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        self._lengths(source.d)
        count = min(checks.whole("landmarks", self.landmarks), source.n)
        return Cost(8 * count * (10 * count + 6144 + source.d) + 64 * source.n)

    def _lengths(self, d: int) -> list[float]:
        if self.kernel == "ntk":
            return [1.0]
        if self.kernel != "rbf":
            raise ValueError(f"kernel must be 'ntk' or 'rbf', not {self.kernel!r}.")
        return [math.sqrt(d) * width for width in checks.positives("bandwidths", self.bandwidths)]

    def _fit(self, rows: Rows) -> None:
        count = min(checks.whole("landmarks", self.landmarks), rows.n)
        chosen = self._rng().choice(rows.X, count, replace=False)
        mean = LinearRidge(rows.X[:, :0], rows.y, groups_of(rows))
        fits = (
            KernelRidge(rows.X, mean, Landmarks(self.kernel, np.eye(rows.d) / length, chosen))
            for length in self._lengths(rows.d)
        )
        best = min(fits, key=lambda fit: fit.loss)
        self.ridge_, link = best.penalty, best.link()
        if self._whitening:
            link = link.after(self._whitening.matrix.T, self._whitening.shift)
        self.predictor_ = Predictor(link)

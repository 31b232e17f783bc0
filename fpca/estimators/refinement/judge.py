"""A fit, the one estimate of its loss, and the one test that says which of two fits is better."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fpca.core.links.kernels import KernelLink
from fpca.core.links.polynomial import Polynomial
from fpca.core.links.trainable import Trainable
from fpca.core.network import Network
from fpca.estimators.refinement.dataset import Dataset
from fpca.numerics import parallel
from fpca.numerics.types import Array

_UNTESTED_SHARE = 0.1  # of the level, for a fit that no test of dependence supports
_SURE = 0.25
_CUT_SHORT = 0.35  # the error in the logarithm of a low loss, at which descent stops by chance
_KERNEL_ROWS = 3  # that a kernel needs for each column that it reads


@dataclass(frozen=True, eq=False)
class Fit:
    """The function x ↦ link(projection · x), with its leave-one-out residuals.

    Attributes
    ----------
    projection, link
        The function. A fit without directions predicts the mean label.
    residuals
        Each label, less what would be predicted had its row been left out.
    outliers
        A mask of the rows whose labels the fit sets aside.
    freedom
        The fit's degrees of freedom, as a share of the rows.
    is_white
        Whether x is a white row, and not a row of the user's own columns.
    is_supported
        Whether a test has shown that the labels depend on x.
    leaves_noise
        Whether the residuals show no sign of a better network.
    unread
        White directions that set only the spread of the labels, if any were found.
    """

    projection: Array
    link: Trainable | KernelLink
    residuals: Array
    outliers: Array
    freedom: float = 0.0
    is_white: bool = True
    is_supported: bool = False
    leaves_noise: bool = False
    unread: Array | None = None

    @classmethod
    def mean(cls, data: Dataset, outliers: Array) -> "Fit":
        """Return the fit that predicts the mean of the labels other than the `outliers`."""
        mean, count = data.y[~outliers].mean(), np.sum(~outliers)
        residuals = (data.y - mean) * count / max(count - 1, 1)
        return cls(np.zeros((0, data.d)), Network.constant(mean, 0), residuals, outliers)

    @property
    def k(self) -> int:
        """The number of directions that the link reads."""
        return len(self.projection)

    @property
    def trainable(self) -> Trainable:
        """The link of a fit on white rows, which descent can train."""
        assert isinstance(self.link, Trainable)
        return self.link

    @property
    def is_descended(self) -> bool:
        """Whether the fit has a link on white directions, so that its residuals are linearised."""
        return self.is_white and self.k > 0

    @property
    def is_sure(self) -> bool:
        """Whether the fit has so little freedom that its residuals are not mostly its own error."""
        return self.freedom <= _SURE

    @cached_property
    def loss(self) -> float:
        """The estimated square loss on fresh labels: the mean square of the residuals kept."""
        loss = float(np.mean(self.residuals[~self.outliers] ** 2))
        return loss if math.isfinite(loss) else math.inf

    @property
    def noise(self) -> float:
        """The variance of the labels around the best link of this shape."""
        return self.loss * (1 - self.freedom) / optimism(self.link, self.freedom)

    def coordinates(self, data: Dataset, rows: slice = slice(None)) -> Array:
        """Return what the link reads of these `rows`."""
        X = data.exact[rows] if self.is_white else data.original[data.order[rows]]
        return parallel.times(X, self.projection.T).astype(float) if self.k else X[:, :0]

    def on(self, data: Dataset) -> "Fit":
        """Return the same fit on more or fewer rows. Rows that it has not seen are a fair test."""
        new = slice(len(self.residuals), data.n)
        residuals = np.r_[self.residuals, data.y[new] - self.link(self.coordinates(data, new))]
        outliers = np.r_[self.outliers, np.zeros(len(data.y[new]), bool)]
        return replace(self, residuals=residuals[: data.n], outliers=outliers[: data.n])


Refit = Callable[[Dataset, Fit], Fit]
"""A function that trains a fit again, from its directions and its link, on the rows given."""


def optimism(link: object, freedom: float) -> float:
    """Return the factor by which linearised leave-one-out residuals understate the loss.

    A nonlinear fit bends round its rows more than its tangent shows. The formula follows the median
    of 339 descents on the gate's tuning half: 1.2 at a freedom of 0.4, 2 at 0.6, and 11 at 0.8.
    A linear fit is its own tangent, so its residuals need no factor.
    """
    if isinstance(link, Polynomial) and link.degree == 1:
        return 1.0
    return math.exp(0.75 * freedom**2 / max(1 - freedom, 0.05))


def judge(data: Dataset, best: Fit, fit: Fit) -> Fit:
    """Return the better of two fits: the plainer one, unless the other is clearly better.

    A tie goes to `best`, and so does a comparison with a fit that has overflowed.
    """
    used = ~(best.outliers | fit.outliers)
    gain, error = _paired(fit.residuals[used], best.residuals[used], data.floor)
    gain += _doubt(data, best) - _doubt(data, fit)
    error += _CUT_SHORT * (max(best.loss, fit.loss) <= data.options.low)
    ours, theirs = _rank(data, fit), _rank(data, best)
    needed = ((ours > theirs) - (ours < theirs)) * _margin(data, best, fit) * error
    return fit if gain > needed else best


def _rank(data: Dataset, fit: Fit) -> tuple[bool, int]:
    """Return a key that is less for a plainer fit.

    First comes whether its loss can be trusted, since a linearised estimate rests on Gaussian rows
    and flatters a fit on others. Then comes the number of its directions.
    """
    return fit.is_descended and data.is_misshapen, fit.k


def _margin(data: Dataset, best: Fit, fit: Fit) -> float:
    """Return the standard errors that make a gain clear.

    To beat the mean label is to claim that the labels depend on x. That spends a share of the
    level, unless another test has shown it.
    """
    if best.k:
        return data.settings.margin
    is_shown = best.is_supported or fit.is_supported
    return 0 if is_shown else -special.ndtri(_UNTESTED_SHARE * data.options.level)


def _doubt(data: Dataset, fit: Fit) -> float:
    """Return how far the logarithm of a fit's loss may be too low, for want of rows.

    A descended fit and a kernel are each the best of many tries, which few rows flatter. The doubt
    is 1 where the rows beyond the fit's freedom are as many as it needs, and soon vanishes with
    more. An exact fit gains about 55 on any other, so it is believed from three spare rows on.
    """
    needed = data.settings.spare_rows * fit.is_descended
    needed += _KERNEL_ROWS * fit.k * isinstance(fit.link, KernelLink)
    return (needed / (data.n * (1 - fit.freedom))) ** 2


def _paired(residuals: Array, others: Array, floor: float) -> tuple[float, float]:
    """Return log(L′/L) for the mean squares L of `residuals` and L′ of `others`, and its error.

    The standard error comes from the paired rows by the delta method, as in Vuong's test (1989).
    It is taken to be at most 2/√n, its value for independent Gaussian residuals, since a few large
    residuals would make it so wide as to excuse any loss. All losses below `floor` are equal.
    """
    ours, theirs = residuals**2 + floor, others**2 + floor
    error = min(np.std(theirs / theirs.mean() - ours / ours.mean()), 2) / math.sqrt(len(ours))
    ratio = np.maximum(theirs.mean(), 2 * floor) / np.maximum(ours.mean(), 2 * floor)
    return float(np.log(ratio)), float(error + 1 / len(ours))

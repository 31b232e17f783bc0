"""What the methods that are told the link share: their checks of the link and the labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpca.core.source import Rows
from fpca.data.noise import LabelNoise, as_label_noise
from fpca.estimators.base import Projecting
from fpca.messages.quadrature import MAX_K, gaussian_draws
from fpca.numerics import checks
from fpca.numerics.types import Array

_PROBES = 4096
_ROUND_OFF = 1e-11  # of the typical label
_MOST_IMPOSSIBLE = 0.5  # the share of the labels that may lie outside the link's range


@dataclass(frozen=True, eq=False)
class ToldLaw:
    """The law of a label given z, as an estimator was told it.

    The link is a `function` of `k` coordinates, with this root mean square `scale` and `variance`.
    If the labels are random, `draw` gives them.
    """

    function: Callable[[Array], Array]
    k: int
    noise: LabelNoise
    draw: Callable[[Array, np.random.Generator], Array] | None
    scale: float
    variance: float

    def link(self, z: Array) -> Array:
        """Return the clean label of each row of z."""
        return self.snapped(np.ravel(self.function(z)))

    def sample(self, z: Array, rng: np.random.Generator) -> Array:
        """Return a training label, before any noise, for each row of z."""
        return self.snapped(np.ravel(self.draw(z, rng))) if self.draw else self.link(z)

    def snapped(self, y: Array) -> Array:
        """Return the labels y with round-off set to zero, so that labels that tie are equal."""
        return np.where(np.abs(y) < _ROUND_OFF * self.scale, 0.0, y)


class Told(Projecting):
    """The base of the estimators that are told the link and the noise. Subclasses write `_fit`."""

    csq = False
    link: Any
    draw: Any
    noise: float | LabelNoise
    n_components: int | None

    def _model(self, rows: Rows) -> ToldLaw:
        """Return what the estimator was told, or raise `ValueError` if the rows contradict it."""
        k = getattr(self.link, "inputs", self.n_components)
        if k is None or not callable(self.link):
            raise ValueError(
                "link must be a teacher's link, or a function of rows of shape (n, k) with "
                "n_components=k, as in link=lambda z: z[:, 0] * z[:, 1], n_components=2."
            )
        if self.n_components not in (None, k):
            raise ValueError(
                f"The link reads {k} coordinates, but n_components={self.n_components}."
            )
        k = checks.whole("The link's number of coordinates, k,", k, most=min(MAX_K, rows.d))
        noise, rng = as_label_noise(self.noise), np.random.default_rng(0)
        z = gaussian_draws(1, _PROBES, k, rng)[0]
        clean = np.ravel(self.link(z)).astype(float)
        if len(clean) != _PROBES or not np.isfinite(clean).all() or np.ptp(clean) == 0:
            raise ValueError(
                "The link must give one finite number for each row of z, not all equal."
            )
        if not (self.draw is None or callable(self.draw)):
            raise ValueError(
                f"draw must be None or a function of z and a generator, not {self.draw!r}."
            )
        model = ToldLaw(self.link, k, noise, self.draw, np.sqrt(np.mean(clean**2)), clean.var())
        seen, slack = noise.corrupt(model.sample(z, rng), rng), 1e-6 * model.scale
        outside = np.mean((rows.y < seen.min() - slack) | (rows.y > seen.max() + slack))
        if outside > _MOST_IMPOSSIBLE:
            raise ValueError(
                f"{outside:.0%} of the labels lie outside the range of the link that was told. "
                "Give the link the scale and the offset of the labels, and state their noise or "
                "their draw."
            )
        return model

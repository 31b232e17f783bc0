"""The least test loss and the largest overlap that can be reached, as functions of n/d."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate

from fpca.numerics.types import Array

_FINER = 4  # points of the curve for each point of state evolution
_TAIL = np.geomspace(1, 1e6, 49)[1:]
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Curve:
    """The overlap and the test loss that state evolution gives at each n/d.

    Attributes
    ----------
    ratios
        n/d, in ascending order. A value repeats where the curve jumps.
    overlaps
        At each n/d, the squared cosines of the k principal angles, the largest first.
    losses
        The test loss at each n/d.
    thresholds
        For each of the k directions, the n/d from which its overlap is above zero. It is NaN where
        the sampling cannot tell.
    """

    ratios: Array
    overlaps: Array
    losses: Array
    thresholds: Array

    @classmethod
    def through(
        cls,
        ratios: Array,
        overlaps: Array,
        losses: Array,
        thresholds: Array,
        floor: float,
        power: float,
    ) -> Self:
        """Return a smooth curve through some fixed points, continued to large n/d.

        Beyond the last point the loss falls to `floor`, which is what the unseen directions leave.
        It does so as 1/n, while 1 − overlap falls as 1/n to the given `power`. If that is
        infinite, the teacher is recovered exactly, and both fall at once.
        """
        overlaps, losses = np.maximum.accumulate(overlaps), np.minimum.accumulate(losses)
        table = np.c_[np.log1p(ratios), np.log1p(-overlaps), np.log(losses + _TINY)]
        # The curve has a corner where a direction is first seen, and where a jump lands.
        corners = np.isin(ratios, thresholds) | (np.diff(ratios, prepend=-1) == 0)
        lengths = np.cumsum(np.r_[0, np.linalg.norm(np.diff(table[:, :-1], axis=0), axis=1) + 1e-6])
        pieces, ends = [table[:1]], np.unique([0, *corners.nonzero()[0], len(table) - 1])
        for first, last in itertools.pairwise(ends):
            smooth = interpolate.PchipInterpolator(
                lengths[first : last + 1], table[first : last + 1]
            )
            places = np.arange(_FINER * first + 1, _FINER * last + 1) / _FINER
            pieces.append(smooth(np.interp(places, np.arange(len(table)), lengths)))
        table = np.vstack(pieces)
        ratios = np.maximum.accumulate(np.expm1(table[:, 0]))
        overlaps, losses = -np.expm1(table[:, 1:-1]), np.exp(table[:, -1])
        further, left = (
            (np.array([1, 1e6]), np.zeros(2)) if math.isinf(power) else (_TAIL, 1 / _TAIL)
        )
        seen, floor = np.isfinite(thresholds), min(floor, losses[-1])
        return cls(
            np.r_[ratios, (ratios[-1] or 1.0) * further],
            np.r_[overlaps, seen * (1 - np.outer(left**power, 1 - overlaps[-1]))],
            np.r_[losses, floor + left * (losses[-1] - floor)],
            thresholds,
        )

    def overlap(self, ratio: ArrayLike) -> Any:
        """Return the `overlap` at n/d = `ratio`, or at each of several: the mean squared cosine."""
        return np.interp(np.asarray(ratio), self.ratios, self.overlaps.mean(axis=1))

    def each_overlap(self, ratios: Array) -> Array:
        """Return a row of the k squared cosines for each n/d of `ratios`."""
        return np.transpose([np.interp(ratios, self.ratios, one) for one in self.overlaps.T])

    def test_loss(self, ratio: ArrayLike) -> Any:
        """Return the test loss at n/d = `ratio`, or at each of several."""
        logarithm = np.interp(np.log1p(ratio), np.log1p(self.ratios), np.log(self.losses + _TINY))
        return np.exp(logarithm) * (logarithm > math.log(2 * _TINY))

    def ratio_for_loss(self, level: float) -> float:
        """Return the least n/d at which the test loss is at most `level`, or infinity."""
        return self._first(-np.log(self.losses + _TINY), -math.log(level))

    def ratios_for_overlap(self, level: float) -> Array:
        """Return, for each direction, the least n/d at which its squared cosine is `level`."""
        return np.array([self._first(overlaps, level) for overlaps in self.overlaps.T])

    def table(self) -> Array:
        """Return the curve as rows of n/d, overlap and test loss."""
        return np.c_[self.ratios, self.overlaps.mean(axis=1), self.losses]

    def _first(self, rising: Array, level: float) -> float:
        return math.expm1(np.interp(level, rising, np.log1p(self.ratios), right=math.inf))

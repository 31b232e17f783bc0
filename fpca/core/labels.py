"""What the labels say on their own: which may be wrong, and where each stands among the others."""

import math
from dataclasses import dataclass

import numpy as np

from fpca.numerics.types import Array

FIRST_FENCE = 6.0
"""No nearer value is far out, in robust scales. A Gaussian lies beyond it once in 1e17."""
BODY = 0.85
"""The quantile of the distance from the median that is the robust scale. 15% may be wrong."""
_DOUBLINGS = 2.0 ** np.arange(-1, 16)
_FEW_OUTLIERS = 2  # a single one says nothing about their density
_FEW_LEVELS = 10  # among so few values, 0 is one more class
_STANDING_OUT = 3  # a stuck value is this many times as frequent as all but 5% of the values
_STUCK = (0.01, 0.25)  # a rarer tie does no harm, and a commoner one is a part of the link


@dataclass(frozen=True, eq=False)
class Suspects:
    """The rule that marks labels as possibly wrong: those outside two fences, and stuck values.

    A true tail, however heavy, holds fewer labels beyond a distance t from the median than between
    t/2 and t. The fences start at the first t, doubling from six robust scales, at which that
    fails. Each then moves inwards over the range in which most labels are likely to be wrong.
    A value is stuck if far more rows share it than share the others, most of which are distinct.
    A label of exactly 0 is never far, since zeros are common data.

    Parameters
    ----------
    low, high
        The fences.
    stuck
        The stuck values.
    centre, scale
        The median, and the robust scale.
    """

    low: float
    high: float
    stuck: Array
    centre: float
    scale: float

    @classmethod
    def among(cls, sample: Array) -> "Suspects":
        """Return the rule that suits this sample of labels or residuals."""
        n, ordered = len(sample), np.sort(sample)
        starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
        counts = np.concatenate([starts[1:], [n]]) - starts
        stuck = (counts >= max(4, _STUCK[0] * n)) & (counts <= _STUCK[1] * n)
        stuck &= len(starts) > n / 2
        stuck &= counts >= _STANDING_OUT * np.quantile(counts, 0.95, method="higher")
        centre = float(ordered[n // 2])
        distances = np.sort(np.abs(ordered - centre))
        tied = int(np.searchsorted(distances, 0, side="right"))
        if tied == n:
            return cls(-math.inf, math.inf, ordered[starts[stuck]], centre, math.inf)
        scale = max(distances[int(BODY * (n - 1))], distances[(tied + n - 1) // 2])
        steps = FIRST_FENCE * scale * _DOUBLINGS
        beyond = n - np.searchsorted(distances, steps, side="right")
        detached = np.flatnonzero(beyond[1:] > beyond[:-1] - beyond[1:])
        reach = float(steps[1 + detached[0]] if len(detached) else steps[-1])
        low, high = centre - reach, centre + reach
        if len(detached):
            loose = ordered[np.repeat(~stuck, counts)]
            low = -_moved_in(-loose[::-1], -centre, reach)
            high = _moved_in(loose, centre, reach)
        return cls(low, high, ordered[starts[stuck]], centre, float(scale))

    def far(self, labels: Array) -> Array:
        """Return a mask of the `labels` that lie outside the fences."""
        return ((labels < self.low) | (labels > self.high)) & (labels != 0)

    def in_the_tail(self, labels: Array) -> Array:
        """Return a mask of the `labels` beyond six robust scales, even if they are not `far`."""
        return (np.abs(labels - self.centre) > FIRST_FENCE * self.scale) & (labels != 0)

    def __call__(self, labels: Array) -> Array:
        """Return a mask of the `labels` that are far or stuck."""
        far = self.far(labels)
        return far | np.isin(labels, self.stuck) if len(self.stuck) else far


def _moved_in(ordered: Array, centre: float, reach: float) -> float:
    """Return the upper fence, given that the labels beyond `centre + reach` are wrong.

    Wrong labels are taken to be as dense inside that fence as they are just outside it. The fence
    moves to where it shuts out the most wrong labels in excess of right ones.
    """
    middle, inside, outside = np.searchsorted(ordered, centre + reach * np.arange(3), side="right")
    if outside - inside < _FEW_OUTLIERS:
        return centre + reach
    fences = np.concatenate([[centre], ordered[middle:inside], [centre + reach]])
    wrong = (outside - inside) / reach * (centre + reach - fences)
    shut_out = inside - np.searchsorted(ordered[:inside], fences, side="right")
    best = int(np.argmax(2 * wrong - shut_out))
    return float(fences[best : best + 2].mean())


def lone_zeros(y: Array) -> Array:
    """Return a mask of the zeros in y, if a gap parts them from other labels of many values."""
    zero = y == 0
    if not zero.any() or len(np.unique(others := y[~zero])) <= _FEW_LEVELS:
        return np.zeros(len(y), bool)
    return zero & (np.abs(others).min() > np.ptp(np.quantile(others, [0.25, 0.75])))


def suspects(y: Array) -> Array:
    """Return a mask of the labels y that look like gross outliers, sentinels or a stuck value."""
    return Suspects.among(y)(y)


def rank_means(ordered: Array, values: Array, profile: Array) -> Array:
    """Return the mean of a function of the rank, over the ranks that each value holds.

    Tied labels share a run of ranks, so they get one number and their order leaks nothing.

    Parameters
    ----------
    ordered
        A sample, in ascending order.
    values
        Values that occur in the sample.
    profile
        The function, as its values on equal steps of the rank from 0 to 1.
    """
    low, high = (
        np.searchsorted(ordered, values, side=side) / len(ordered)  # type: ignore[call-overload]
        for side in ("left", "right")
    )
    steps = np.linspace(0, 1, len(profile) + 1)
    integral = np.r_[0, np.cumsum(profile)] / len(profile)
    return (np.interp(high, steps, integral) - np.interp(low, steps, integral)) / (high - low)

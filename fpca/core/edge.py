"""The noise edge: how far an eigenvalue of a filtered moment strays when there is no signal.

Off the relevant subspace x is independent of its weight, so the moment there is a weighted
Wishart matrix. Its largest eigenvalue follows the Tracy–Widom law, with a centre and a scale
that the weights fix. Both are computed from the weights of the sample itself (El Karoui, 2007;
Lee and Schnelli, 2016). That law needs Gaussian x; `permutation_edge` needs nothing of x.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from fpca.numerics.types import Array

LOG_RANGE = (-40.0, 80.0)
"""The range of t, the logarithm of the distance from the largest weight to a pole."""
_ATOMS = 1024
_WALL = -12.0  # a turning point this close to the largest weight is a hard wall
_PERMUTATIONS = 39
# Tracy–Widom (β = 1) as a shifted gamma law with the same first three moments.
_SHAPE, _SCALE, _SHIFT = 46.446, 0.186054, 9.84801


@dataclass(frozen=True, eq=False)
class WeightLaw:
    """The weights of a sample, as sorted `values` and the `counts` of rows that have each."""

    values: Array
    counts: Array

    @classmethod
    def of(cls, weights: Array) -> "WeightLaw":
        """Return the law of one weight for each row."""
        return cls(*np.unique(weights, return_counts=True))._pooled()

    def __add__(self, other: "WeightLaw") -> "WeightLaw":
        """Return the law of both samples together, in bounded memory."""
        values, index = np.unique(np.r_[self.values, other.values], return_inverse=True)
        return WeightLaw(values, np.bincount(index, np.r_[self.counts, other.counts]))._pooled()

    def __neg__(self) -> "WeightLaw":
        return WeightLaw(-self.values[::-1], self.counts[::-1])

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self.counts.sum())

    @property
    def kept(self) -> int:
        """The number of rows whose weight is not zero."""
        return int(self.counts[self.values != 0].sum())

    @property
    def mean(self) -> float:
        """The mean weight."""
        return float(self.counts @ self.values) / self.n

    def _pooled(self) -> "WeightLaw":
        if len(self.values) <= 8 * _ATOMS:
            return self
        # Pool neighbours, ever fewer of them towards the extremes, which set the edge.
        logit = special.logit((np.cumsum(self.counts) - self.counts / 2) / self.n)
        groups = np.flatnonzero(np.diff(np.floor(logit * _ATOMS / 16), prepend=-np.inf))
        counts = np.add.reduceat(self.counts, groups)
        return WeightLaw(np.add.reduceat(self.values * self.counts, groups) / counts, counts)


class Bulk:
    """The curve ψ(a) = a·(1/δ + E[w/(a − w)]), whose least value ends the bulk of mean(w·xxᵀ).

    The formula is that of Silverstein and Choi (1995), as Lu and Li (2020) use it. The methods
    take t = log(a − sup w), in which the roots are well conditioned.

    Parameters
    ----------
    values
        The weights w, in ascending order.
    mass
        The probability of each.
    ratio
        δ = n/d.
    """

    def __init__(self, values: Array, mass: Array, ratio: float) -> None:
        self.values, self.mass, self.ratio = values, mass, ratio
        self._top = max(float(values[-1]), 0.0)
        self._unit = self._top or -float(values[0]) or 1.0
        self._below = self._top - values

    def pole(self, t: float) -> tuple[float, Array]:
        """Return a, and w/(a − w) for each weight."""
        distance = self._unit * math.exp(t)
        return self._top + distance, self.values / (self._below + distance)

    def psi(self, t: float) -> float:
        """Return ψ(a)."""
        a, share = self.pole(t)
        return a * (1 / self.ratio + float(self.mass @ share))

    def slope(self, t: float) -> float:
        """Return ψ′(a)."""
        return 1 / self.ratio - float(self.mass @ self.pole(t)[1] ** 2)

    def turning_point(self) -> float:
        """Return the t at which ψ is least."""
        return _root(self.slope)


@dataclass(frozen=True)
class Edge:
    """The law of the largest eigenvalue of pure noise: `centre` + `scale` · Tracy–Widom."""

    centre: float
    scale: float

    def exceeded_with(self, chance: float) -> float:
        """Return the value that noise exceeds with this probability."""
        return self.centre + self.scale * (_SCALE * special.gammainccinv(_SHAPE, chance) - _SHIFT)


def upper_edge(law: WeightLaw, d: int, *, whitened: bool = False) -> Edge:
    """Return the law of the top eigenvalue of mean(w·(xxᵀ − I)), for Gaussian x independent of w.

    The scale is 0 where the spectrum ends at a hard wall, as it does below when fewer than d rows
    are kept.

    Parameters
    ----------
    law
        The weights w.
    d
        The dimension of x.
    whitened
        Whether the rows were made to have exactly the identity as their covariance, which narrows
        the bulk.
    """
    size = float(np.abs(law.values).max()) or 1.0
    dims = d - 0.5  # the half is the usual second-order correction
    end = _whitened_end if whitened else _free_end
    t, centre, half_curvature = end(law.values / size, law.counts / law.n, dims / law.n)
    scale = math.cbrt(max(half_curvature, 0.0) / dims**2) if t > _WALL else 0.0
    return Edge(size * centre - law.mean, size * scale)


def permutation_edge(permuted: Iterable[float], observed: float, chance: float) -> float:
    """Return a value that a statistic exceeds with probability `chance`, whatever the law of x.

    If y is independent of x, the statistic has the same law when the labels are permuted among
    the rows, so it exceeds p permuted copies with probability 1/(p + 1) (Dwass, 1957). The draws
    stop at the first one that reaches `observed` (Besag and Clifford, 1991). Below a chance of
    1/40, an exponential tail with the draws' own standard deviation extends the largest of them.

    Parameters
    ----------
    permuted
        An endless supply of the statistic under random permutations.
    observed
        The statistic of the labels as they came.
    chance
        The probability with which noise may exceed the result.
    """
    count, draws = min(math.ceil(1 / chance) - 1, _PERMUTATIONS), []
    for draw in permuted:
        draws.append(draw)
        if draw >= observed or len(draws) >= count:
            break
    return max(draws) + float(np.std(draws)) * max(0.0, -math.log(chance * (count + 1)))


# Each of the next two returns t, the end of the bulk, and half the second derivative there of the
# inverse of the spectrum's Stieltjes transform. `aspect` is d/n.


def _free_end(w: Array, mass: Array, aspect: float) -> tuple[float, float, float]:
    bulk = Bulk(w, mass, 1 / aspect)
    t = bulk.turning_point()
    a, share = bulk.pole(t)
    return t, bulk.psi(t), float(mass @ (share**2 * (1 + share))) * aspect**2 * a**3


def _whitened_end(w: Array, mass: Array, aspect: float) -> tuple[float, float, float]:
    def inverse_moments(t: float) -> tuple[float, float, float]:
        inverse = 1 / (w[-1] - w + math.exp(t))
        weighted = mass * inverse
        return weighted.sum(), weighted @ inverse, weighted @ inverse**2

    def slope(t: float) -> float:
        first, second, _ = inverse_moments(t)
        return 1 - (1 - aspect) * second / first**2

    t = _root(slope)
    first, second, third = inverse_moments(t)
    half_curvature = (1 - aspect) * (third / first**2 - second**2 / first**3)
    return t, w[-1] + math.exp(t) - (1 - aspect) / first, half_curvature * (aspect / second) ** 2


def _root(rising: Callable[[float], float]) -> float:
    """Return where a rising function of t crosses zero, or the least t if it starts above."""
    if rising(LOG_RANGE[0]) >= 0:
        return LOG_RANGE[0]
    usual = (-3.0, 3.0)
    return float(
        optimize.brentq(rising, *(usual if rising(usual[0]) < 0 < rising(usual[1]) else LOG_RANGE))
    )

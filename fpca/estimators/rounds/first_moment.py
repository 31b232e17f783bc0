"""The direction along which the labels change. A second moment is blind to a link like sign(z)."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from fpca.core.edge import permutation_edge
from fpca.core.labels import rank_means
from fpca.core.source import Rows
from fpca.core.subspace import Subspace
from fpca.numerics import parallel
from fpca.numerics.types import Array

_SHARES = {1: 0.5, 4: 0.3, 12: 0.2}
"""How many functions of the rank each test uses, and its share of the level."""
_STEPS = (np.arange(1024) + 0.5) / 1024
_COSINES = np.cos(np.pi * np.outer(np.arange(1, max(_SHARES) + 1), _STEPS))


def rising_direction(rows: Rows, level: float, rng: np.random.Generator) -> Subspace:
    """Return the direction of E[x | y], or the empty subspace if it does not stand out from noise.

    This is sliced inverse regression (Li, 1991), with cosines of the labels' rank in place of
    slices. One cosine sees a monotone link soonest, and more of them see one that turns back.

    Parameters
    ----------
    rows
        White rows.
    level
        The probability that noise alone gives a direction, whatever the law of x.
    rng
        The generator for permutations, which are drawn if x does not pass for Gaussian.
    """
    scores = rank_cosines(rows.y, min(len(_COSINES), max(1, rows.n // 8)))
    if not (count := scores.shape[1]):
        return Subspace.zero(rows.d)
    factors = np.sqrt(rows.shortened(np.ones(rows.n)))[:, None]

    def moment(scores: Array) -> Array:
        """Its entries are independent standard Gaussians if x is Gaussian and y is noise."""
        return parallel.transposed_times(rows.X, scores * factors).astype(float)

    def permuted(used: int) -> Iterator[float]:
        while True:
            yield float(np.sum(moment(scores[rng.permutation(rows.n), :used]) ** 2))

    shares: dict[int, float] = {}
    for used, share in _SHARES.items():
        shares[min(used, count)] = shares.get(min(used, count), 0) + level * share
    means = moment(scores)
    sizes = np.cumsum(np.sum(means**2, axis=0))
    chances = {used: _chance(rows, sizes[used - 1], used) / shares[used] for used in shares}
    for used in sorted(shares, key=chances.__getitem__):
        size = sizes[used - 1] * (1 - 1e-6)  # a tie with a permutation is no win
        if chances[used] < 1 and (
            rows.gaussian or size > permutation_edge(permuted(used), size, shares[used])
        ):
            return Subspace(np.linalg.svd(means[:, :used].T, full_matrices=False)[2][:1])
    return Subspace.zero(rows.d)


def rank_cosines(values: Array, count: int) -> Array:
    """Return the first `count` cosines of the rank of the `values`, as orthonormal columns.

    The columns are centred. There are fewer of them if the values take only a few levels.
    """
    levels, index = np.unique(values, return_inverse=True)
    ordered, count = np.sort(values), min(count, len(levels) - 1)
    scores = np.array([rank_means(ordered, levels, cosine) for cosine in _COSINES[:count]])
    return np.linalg.qr(scores.reshape(count, len(levels)).T[index])[0]


def _chance(rows: Rows, size: float, used: int) -> float:
    """Return the probability that Gaussian rows and noise give a squared moment this large."""
    if not rows.whitened:
        return float(special.chdtrc(used * rows.d, size))
    # Pillai's trace, by its usual beta approximation, which is exact for one function.
    rank, other = sorted((used, rows.d))
    share = min(size / rows.n / rank, 1.0)
    return float(special.betaincc(rank * other / 2, rank * max(rows.n - 1 - other, 1) / 2, share))

"""The test of a round at an order from 3 up: does a filtered tensor hold further directions?

The search is adaptive: it mixes filters, iterates and picks a number of directions. No formula
gives its noise edge, so it is judged on rows that it never saw, which suits any law of x.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from fpca.core.links.polynomial import hermite_basis
from fpca.core.source import MAX_PAIRS, Rows
from fpca.core.subspace import Subspace
from fpca.core.tensor import filtered
from fpca.core.tensor.filtered import Spike, Tensor
from fpca.estimators.rounds.first_moment import rank_cosines
from fpca.estimators.specimens import groups_of
from fpca.numerics import parallel
from fpca.numerics.types import Array

BUDGET = 3e11
"""The most operations that a round spends on one order, which is a few seconds of one core."""
_MOSTLY = 0.75  # the share of the variance from which a candidate counts as explaining little
_FLAT = 2.5  # a kurtosis below that of any usual noise
_FEWEST_ROWS = 200
_OF_THE_RESIDUAL, _OF_A_COORDINATE, _OF_Z = 4, 6, 15  # the most cosines, and products of them
_WEAKEST = 0.25  # a direction with less of the strongest one's slope is left to later rounds
_CLIP = 2.5


@dataclass(frozen=True, eq=False)
class Finding:
    """The `directions` of a tensor as rows, their `values`, and whether they passed the test."""

    directions: Array
    values: Array
    passed: bool


def tested_tensor(
    rows: Rows, off: Subspace, weights: Array, order: int, level: float, count: int, exact: bool
) -> Finding:
    """Return the leading directions of mean(h·He_q(x)) on V⊥, and whether they are more than noise.

    Parameters
    ----------
    rows
        White rows.
    off
        V.
    weights
        The weights h of the rows, with a column for each filter.
    order
        q.
    level
        The probability that noise alone passes.
    count
        The most directions to return.
    exact
        Whether to return that many, and not only those on which the tensor clearly depends.
    """
    X = parallel.times(rows.X, off.complement.basis.T) if off.dim else rows.X
    X = X.astype(np.float32) * np.sqrt(rows.shortened(np.ones(rows.n, np.float32)))[:, None]
    weights = weights - weights.mean(axis=0)
    if off.dim:  # the error of V shows at order 1, which x that is not Gaussian leaks into order 3
        weights -= _explained(weights, X)
    scale = float(np.abs(weights).max()) or 1.0
    weights /= scale
    # A copy of a row would agree with it, both in a sum over pairs and across the split.
    distinct = np.unique(groups_of(rows), return_index=True)[1]
    # The search needs a signal in proportion to d, so the test needs a share of about 1/d.
    every = int(np.clip(X.shape[1] // 4, 4, 20))
    held, seen = distinct[1::every], np.delete(distinct, slice(1, None, every))

    searched = Tensor(X[seen], weights[seen], order)
    width = min((count if exact else order) + filtered.SPARE, X.shape[1])
    values, rough = searched.unfolded(width)
    spike = searched.sharpened(rough)
    passed = _agreement(spike, X[held], weights[held]) > -float(special.ndtri(level))
    if passed or exact:
        spike = Tensor(X[distinct], weights[distinct], order).sharpened(spike.directions)
    slopes, directions = spike.axes()
    count = count if exact else min(count, 1 + int(np.sum(slopes[1:] > _WEAKEST * slopes[0])))
    directions = directions[:count] @ off.complement.basis if off.dim else directions[:count]
    return Finding(np.linalg.qr(directions.T)[0].T, scale * values[:count], passed)


def _agreement(spike: Spike, X: Array, weights: Array) -> float:
    """Return the correlation of the spike's polynomial with its filter, in standard errors.

    Both are clipped. Of the two usual standard errors, a skewed product shrinks one or the other,
    so the larger is taken.
    """
    if len(X) < 2:
        return 0.0
    products, variance = np.ones(len(X)), float(len(X))
    for side in (spike(X), weights @ spike.mixture):
        side = (side - side.mean()).clip(-_CLIP * side.std(), _CLIP * side.std())
        products, variance = products * (side - side.mean()), variance * side.var()
    error = math.sqrt(max(variance, len(X) * products.var()))
    return float(products.sum() / error) if error else 0.0


def rank_filters(residual: Array, z: Array) -> Array:
    """Return filters of the residual and of z = Π_V x, as columns whose mixtures suit any link.

    Each is a cosine of the residual's rank, times cosines of the ranks of z's coordinates. Every
    filter adds noise, so those that turn more often, and are less often needed, count for less.
    """
    n, m = z.shape
    of_z, turns = np.ones((n, 1)), np.zeros(1)
    if m:
        degree = _degree(m)
        powers = hermite_basis(m, degree).powers
        for column, power in zip(z.T, powers.T, strict=True):
            cosines = np.c_[np.ones(n), math.sqrt(n) * rank_cosines(column, degree)]
            of_z = of_z * np.pad(cosines, ((0, 0), (0, degree + 1 - cosines.shape[1])))[:, power]
        turns = powers.sum(axis=1)
        # Relative to its usual size at this z, a residual's rank says the same thing at every z.
        sizes = np.log(np.abs(residual) + (0.05 * np.median(np.abs(residual)) or 1.0))
        residual = residual / np.exp(_explained(sizes, of_z))
    of_residual = rank_cosines(residual, _OF_THE_RESIDUAL)
    of_residual *= np.sqrt(n / np.arange(1, of_residual.shape[1] + 1))
    filters = (of_residual[:, :, None] * (of_z / np.sqrt(1 + turns / 6))[:, None]).reshape(n, -1)
    # A function of z alone is independent of the rest of x, and would only add noise.
    return filters - _explained(filters, of_z)


def _explained(values: Array, features: Array) -> Array:
    """Return the least-squares fit of the `values` by the columns of `features`."""
    return features @ np.linalg.lstsq(features.T @ features, features.T @ values)[0]


def may_hide_a_leap(y: Array, residual: Array) -> bool:
    """Return whether the `residual` of the labels y is worth the time of a tensor.

    It is if it holds most of their variance, or if it is flatter than noise, as a parity is. What
    else a good candidate leaves is nearly always noise, or the error of V.
    """
    squares = (residual - residual.mean()) ** 2
    return bool(
        squares.mean() >= _MOSTLY * y.var() or np.mean(squares**2) < _FLAT * squares.mean() ** 2
    )


def has_a_chance(n: int, d: int, m: int, order: int) -> bool:
    """Return whether n rows could show a clear link of this order, if V has m of d dimensions."""
    # Filters of Π_V x are many, and the choice among them costs rows.
    return m < d and n >= max(_FEWEST_ROWS, (4 if m else 1) * (d - m) ** (order / 2))


def affordable_rows(n: int, d: int, m: int, order: int, levels: int = 2) -> int:
    """Return how many of n rows the budget leaves to this `order`, or 0 if too few for a chance.

    The residuals take `levels` different values, which limits the number of filters.
    """
    filters = min(_OF_THE_RESIDUAL, levels - 1) * math.comb(m + _degree(m), m)
    n = min(n, MAX_PAIRS)
    while n and filtered.operations(n, d - m, order, order, filters) > BUDGET:
        n = int(0.95 * n)
    return n if has_a_chance(n, d, m, order) else 0


def round_memory(n: int, d: int, max_order: int) -> int:
    """Return the bytes that a round's tensors up to `max_order` need."""
    rows = {order: affordable_rows(n, d, 0, order) for order in range(3, max_order + 1)}
    filters = _OF_THE_RESIDUAL * _OF_Z
    sizes = [filtered.memory(r, d, q, q, filters) + 24 * r * d for q, r in rows.items() if r]
    return max(sizes, default=0)


def _degree(m: int) -> int:
    """Return how many turns the cosines of m coordinates may have in all."""
    fitting = (q for q in range(_OF_A_COORDINATE + 1) if math.comb(m + q, q) <= _OF_Z)
    return max(1, *fitting)

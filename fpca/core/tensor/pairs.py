"""Products of a Hermite tensor with itself, as sums over the pairs of different rows.

A row's product with itself is larger than the signal and carries none of it, so these sums leave
it out. They take n²·d operations whatever the order and the number of filters.

Write h_q(x) = He_q(x)/√q!. By Mehler's formula, ⟨h_q(x), h_q(x′)⟩ is the coefficient of t^q in
(1 − t²)^(−d/2) · exp[(t·⟨x, x′⟩ − t²·(‖x‖² + ‖x′‖²)/2) / (1 − t²)].
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fpca.numerics import parallel
from fpca.numerics.types import Array

_TILE = 256  # the products of this many rows with as many others stay in cache
_GROUPS = 8


def filter_products(X: Array, weights: Array, order: int) -> Array:
    """Return the mean over i ≠ j of w_i·w_jᵀ·⟨h_q(x_i), h_q(x_j)⟩, where q is the `order`.

    Each row w of `weights` holds one weight for each filter. So the entries estimate the inner
    products of the filters' tensors.
    """

    def strip(rows: slice) -> Array:
        seen = np.zeros_like(weights[rows])
        for others, g in _mehler(X, rows, order, X.shape[1]):
            seen += _once(g[order], rows, others) @ weights[others]
        return weights[rows].T @ seen

    return _mean_over_pairs(strip, len(X))


def slot_products(X: Array, weights: Array, order: int) -> Array:
    """Return the mean over i ≠ j of ⟨w_i, w_j⟩·φ(x_i)·φ(x_j)ᵀ, which is a d × d matrix.

    φ(x) is h_q(x) with its first slot as the rows, q is the `order`, and the w are the rows of
    `weights`. This is the U-statistic of Damian, Lee and Bruna (2025). It needs q ≥ 3.
    """
    # With g_r the coefficients of Mehler's formula in d + 4 dimensions, q·φ(x)φ(x′)ᵀ is
    # g_(q−1)·xx′ᵀ + g_(q−3)·x′xᵀ − g_(q−2)·(xxᵀ + x′x′ᵀ) + (g_(q−2) − g_(q−4))·I.
    (n, d), ones = X.shape, np.ones(_TILE, X.dtype)
    squares = np.zeros((-(-n // _TILE), n), X.dtype)

    def strip(rows: slice) -> Array:
        pulls, own, trace = np.zeros_like(X[rows]), squares[rows.start // _TILE], 0.0
        for others, g in _mehler(X, rows, order - 1, d + 4):
            kernel = _once(np.dot(weights[rows], weights[others].T), rows, others)
            pulls += (kernel * (g[order - 1] + g[order - 3])) @ X[others]
            trace -= float(np.sum(kernel * g[order - 4])) if order > 3 else 0
            kernel *= g[order - 2]
            own[rows] += kernel @ ones[: kernel.shape[1]]
            own[others] += ones[: len(kernel)] @ kernel
        return X[rows].T @ pulls + (trace + own.sum() / 2) * np.eye(d)

    across = _mean_over_pairs(strip, n)
    return (across - 2 * (X.T * squares.sum(axis=0)) @ X / max(n * (n - 1), 1)) / order


def _mean_over_pairs(strip: Callable[[slice], Array], n: int) -> Array:
    """Return the mean over i ≠ j, given the sum over i < j for the rows i of a `strip`."""

    def group(first: int) -> Array:  # interleaved, since the later strips are shorter
        strips = (strip(slice(i, i + _TILE)) for i in range(first, n, _GROUPS * _TILE))
        return sum(strips, np.zeros((1, 1)))

    half = sum(parallel.in_order(group, range(0, min(n, _GROUPS * _TILE), _TILE)))
    return (half + np.transpose(half)) / max(n * (n - 1), 1)


def _mehler(X: Array, rows: slice, degree: int, d: int) -> Iterator[tuple[slice, list[Any]]]:
    """Yield each tile from `rows` on, with the coefficients g_0 to g_degree between the two."""
    own = X[rows]
    slack = d - np.vecdot(own, own)[:, None]
    for start in range(rows.start, len(X), _TILE):
        others = slice(start, start + _TILE)
        cosine, rest = own @ X[others].T, slack - np.vecdot(X[others], X[others])
        g: list[Any] = [1.0, cosine]
        for r in range(1, degree):  # from the differential equation of the formula in t
            term = cosine * (g[r] + g[r - 2] if r > 1 else cosine)
            term += (rest + 2 * (r - 1)) * g[r - 1] if r > 1 else rest
            if r > 2:
                term -= (d + r - 3) * g[r - 3]
            term *= 1 / (r + 1)
            g.append(term)
        yield others, g


def _once(tile: Array, rows: slice, others: slice) -> Array:
    """Return the `tile` with zeros in place of the pairs that do not have i < j."""
    return np.triu(tile, 1) if rows == others else tile

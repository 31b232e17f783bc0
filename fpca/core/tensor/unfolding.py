"""The empirical Hermite tensor T = mean of y·He_q(x), as a matrix that is never stored.

He_q(x) is the sum, over the ways to pair off some of its q slots, of x in each free slot and −I
on each pair. The term without pairs is applied through the rows. Every other term needs only a
moment mean(y·x^⊗r) of order r ≤ q − 2, and these are kept.
"""

import itertools
import math

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from fpca.numerics.types import Array

_BLOCK_ENTRIES = 2**17
_FINE, _ROUGH = 1e-3, 1e-2  # the tolerances of Lanczos; from order 3 up, power iteration follows


def largest_array(d: int, order: int) -> int:
    """Return the number of entries in the largest tensor that the unfolding holds."""
    return int(d ** max(order - order // 2, order - 2))


def leading_slots(X: Array, y: Array, order: int, count: int) -> tuple[Array, Array]:
    """Return the leading values of the most nearly square unfolding, and its directions as rows.

    The unfolding's singular vectors are tensors themselves, and the directions are the leading
    ones of their first slots. Unlike a partial trace, this sees a traceless tensor.
    """
    if order % 2:
        # TTᵀ holds each row's product with itself, a moment of y² that is no correlational query
        # and would see what T cannot. A product of two halves has no such term.
        first, second = (unfolding(X[i::2], y[i::2], order) for i in (0, 1))
        squares, vectors = _leading((first @ second.T + second @ first.T) * 0.5, count, _ROUGH)
        values = np.sign(squares) * np.sqrt(np.abs(squares))
    else:
        values, vectors = _leading(unfolding(X, y, order), count, _ROUGH if order > 2 else _FINE)
    first_slots = (vectors * values).reshape(X.shape[1], -1)
    return values, np.linalg.svd(first_slots, full_matrices=False)[0].T[:count]


def unfolding(X: Array, y: Array, order: int) -> LinearOperator:
    """Return T with ⌊q/2⌋ of its slots as rows and the rest as columns."""
    tensor, d = _Products(X, y, order), X.shape[1]
    rows, columns = order // 2, order - order // 2
    return LinearOperator(
        (d**rows, d**columns),
        matvec=lambda flat: tensor.contract(flat.reshape((d,) * columns)).ravel(),
        rmatvec=lambda flat: tensor.contract(flat.reshape((d,) * rows)).ravel(),
        dtype=float,
    )


def _leading(matrix: LinearOperator, count: int, tolerance: float) -> tuple[Array, Array]:
    """Return the eigenpairs of a symmetric operator that are largest in magnitude."""
    size = matrix.shape[0]
    if size <= 2 * count + 1:  # too small for Lanczos
        values, vectors = np.linalg.eigh(matrix @ np.eye(size))
    else:
        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = eigsh(matrix, count, v0=start, tol=tolerance)
    order = np.argsort(-np.abs(values))[:count]
    return values[order], vectors[:, order]


class _Products:
    def __init__(self, X: Array, y: Array, order: int) -> None:
        self.X, self.y = X.astype(np.float32, copy=False), (y / len(y)).astype(np.float32)
        self.order, self.d = order, X.shape[1]
        self.moments = {r: self._through_rows(np.ones(()), r) for r in range(order - 2, -1, -2)}

    def contract(self, B: Array) -> Array:
        """T with B in its last slots."""
        B, free = _symmetric(B), self.order - B.ndim
        total = self._through_rows(B, free)
        # Pairs lie within the free slots, within B's slots, or across the two.
        for own, traced, across in itertools.product(range(self.order // 2 + 1), repeat=3):
            left, right = free - 2 * own - across, B.ndim - 2 * traced - across
            if min(left, right) < 0 or not own + traced + across:
                continue
            term = B
            for _ in range(traced):
                term = np.trace(term)
            term = np.tensordot(self.moments[left + right], term, right)
            for _ in range(own):
                term = np.multiply.outer(term, np.eye(self.d))
            ways = _ways(free, own, across) * _ways(B.ndim, traced, across) * math.factorial(across)
            total += (-1) ** (own + traced + across) * ways * term
        return _symmetric(total)

    def _through_rows(self, B: Array, free: int) -> Array:
        """The mean of y·⟨x^⊗b, B⟩·x^⊗free."""
        total = np.zeros((self.d,) * free)
        matrix = B.astype(np.float32).reshape(self.d ** (B.ndim - B.ndim // 2), -1)
        step = max(64, _BLOCK_ENTRIES // self.d ** ((max(B.ndim, free) + 1) // 2))
        for start in range(0, len(self.y), step):
            X, y = self.X[start : start + step], self.y[start : start + step]
            half = _power(X, B.ndim - B.ndim // 2) @ matrix
            weights = y * np.vecdot(half, _power(X, B.ndim // 2))
            weighted = _power(X, free // 2) * weights[:, None]
            total += (weighted.T @ _power(X, free - free // 2)).reshape(total.shape)
        return total


def _power(X: Array, degree: int) -> Array:
    """x^⊗degree for each row x, flattened."""
    if degree < 2:
        return X if degree else np.ones((len(X), 1), X.dtype)
    return (_power(X, degree - 1)[:, :, None] * X[:, None, :]).reshape(len(X), -1)


def _symmetric(tensor: Array) -> Array:
    return np.mean([tensor.transpose(p) for p in itertools.permutations(range(tensor.ndim))], 0)


def _ways(slots: int, pairs: int, singles: int) -> int:
    """Ways to choose from the slots that many disjoint pairs, and then that many single ones."""
    return math.perm(slots, 2 * pairs + singles) // (
        2**pairs * math.factorial(pairs) * math.factorial(singles)
    )

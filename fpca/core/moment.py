"""The filtered moment M_h = mean of h(residual)·(xxᵀ − I), off the subspace found so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from fpca.core.edge import WeightLaw
from fpca.core.subspace import Subspace
from fpca.core.tridiagonal import Householder, Lanczos
from fpca.numerics import parallel
from fpca.numerics.types import Array

LARGE_D = 500
"""Beyond this dimension, products with the rows cost less than forming a d × d matrix."""
_CHUNK_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class Moment:
    """A filtered moment that is held as a matrix.

    Parameters
    ----------
    matrix
        M_h in the basis of V⊥. Only its lower triangle is read.
    subspace
        V.
    weights
        The law of the rows' weights, which sets the noise edge.
    whitened
        Whether the rows had exactly the identity as their sample covariance.
    """

    matrix: Array
    subspace: Subspace
    weights: WeightLaw
    whitened: bool = False

    @classmethod
    def from_sum(
        cls, total: Array, subspace: Subspace, weights: WeightLaw, whitened: bool = False
    ) -> "Moment":
        """Return the moment whose Σ w·xxᵀ has the lower triangle `total`, which is overwritten."""
        if subspace.dim:
            rest = subspace.complement.basis
            total = rest @ blas.dsymm(1.0, total, rest.T, lower=True)
        total /= weights.n
        total[np.diag_indices_from(total)] -= weights.mean
        return cls(total, subspace, weights, whitened)

    def reduction(self) -> Householder:
        """Return the moment in tridiagonal form."""
        return Householder(self.matrix, self.subspace)


@dataclass(frozen=True, eq=False)
class ImplicitMoment:
    """A filtered moment that is never formed: it multiplies a vector by reading the rows.

    Parameters
    ----------
    X
        The rows, which are neither copied nor converted to another precision.
    row_weights
        The factor of each row's xxᵀ.
    subspace, weights, whitened
        As in `Moment`.
    """

    X: Array
    row_weights: Array
    subspace: Subspace
    weights: WeightLaw
    whitened: bool = False

    def reduction(self) -> Lanczos:
        """Return a tridiagonal form of the moment, of which no step has been taken yet."""
        return Lanczos(lambda vector: products([self], [vector])[0], self.subspace)

    @cached_property
    def _scaled(self) -> tuple[Array, float]:
        size = float(np.abs(self.row_weights).max()) or 1.0  # float32 could not hold every scale
        return (self.row_weights / size).astype(self.X.dtype), size / len(self.X)


def products(moments: Sequence[ImplicitMoment], vectors: Sequence[Array]) -> list[Array]:
    """Return each of the `moments` times its vector, from one reading of the X that they share."""
    shares, sizes = zip(*(moment._scaled for moment in moments), strict=True)
    totals = parallel.scatter_times(moments[0].X, np.array(shares), np.array(vectors)).astype(float)
    parts = zip(moments, vectors, totals, sizes, strict=True)
    return [total * size - moment.weights.mean * vector for moment, vector, total, size in parts]


def add_outer_products(total: Array, X: Array, weights: Array) -> None:
    """Add Σ w·xxᵀ to `total`, which is in Fortran order. Rows of weight zero are not read."""

    def scatter(kept: Array) -> Array:
        rows, sizes = X[kept], np.abs(weights[kept])
        largest = sizes.max()
        if sizes.min() < largest:
            rows *= np.sqrt(sizes / largest).astype(X.dtype)[:, None]
        square, factor = (
            (rows.T @ rows).astype(float, copy=False),
            largest * np.sign(weights[kept[0]]),
        )
        return square if factor == 1 else np.multiply(square, factor, out=square)

    chunks: list[Array] = []
    most = min(max(_CHUNK_ENTRIES // X.shape[1], 1024), 8192)
    for kept in (np.flatnonzero(weights > 0), np.flatnonzero(weights < 0)):
        if len(kept):  # a power of two of chunks divides evenly among the threads
            chunks += np.array_split(kept, 1 << ((len(kept) - 1) // most).bit_length())
    with parallel.own_threads() as threads:
        for start in range(0, len(chunks), threads):
            for square in parallel.in_order(scatter, chunks[start : start + threads]):
                total += square.T

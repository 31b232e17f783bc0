"""Subspaces of R^d, and how far one lies from another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from fpca.numerics.types import Array


@dataclass(frozen=True, eq=False)
class Subspace:
    """A subspace of R^d, given by a `basis` of m orthonormal rows. m may be 0."""

    basis: Array

    @classmethod
    def zero(cls, d: int) -> "Subspace":
        """Return the subspace of R^d that has no direction."""
        return cls(np.zeros((0, d)))

    @classmethod
    def spanned_by(cls, rows: Array) -> "Subspace":
        """Return the span of any `rows`, which may be dependent."""
        return cls(linalg.orth(rows.T).T if len(rows) else rows)

    @classmethod
    def random(cls, m: int, d: int, rng: np.random.Generator) -> "Subspace":
        """Return a uniformly random frame of m directions in R^d, drawn by `rng`."""
        frame, triangle = np.linalg.qr(rng.standard_normal((d, m)))
        return cls((frame * np.sign(np.diag(triangle))).T)

    @property
    def dim(self) -> int:
        """The dimension m."""
        return len(self.basis)

    @cached_property
    def complement(self) -> "Subspace":
        """The orthogonal complement, whose basis is nearly a d × d matrix."""
        return Subspace(linalg.qr(self.basis.T)[0][:, self.dim :].T)

    def coordinates(self, rows: Array) -> Array:
        """Return Π_V x for each of the `rows` x, written in the basis."""
        return rows @ self.basis.T

    def reject(self, rows: Array) -> Array:
        """Return x − Π_V x for each of the `rows` x."""
        return rows - self.coordinates(rows) @ self.basis

    def extend(self, direction: Array) -> "Subspace":
        """Return the span with one more `direction`. The present basis stays as its first rows."""
        new = self.reject(self.reject(direction))  # the second pass removes the first's round-off
        return Subspace(np.vstack([self.basis, new / np.linalg.norm(new)]))


def orthonormal_rows(rows: Array, count: int = 0) -> tuple[Array, Array]:
    """Return L and Q with `rows` = L · Q, where the first j rows of Q span the first j `rows`.

    Q has orthonormal rows, each with its largest entry positive. Arbitrary ones complete it to
    `count` rows.
    """
    given, d = rows.shape
    filler = np.random.default_rng(0).standard_normal((max(count - given, 0), d))
    # With the largest columns first, each stays accurate however unequal their scales are.
    order = np.argsort(-np.abs(rows).max(axis=0, initial=0), kind="stable")
    frame, triangle = np.linalg.qr(np.vstack([rows, filler]).T[order])
    basis = frame[np.argsort(order)].T
    signs = np.sign(np.take_along_axis(basis, np.abs(basis).argmax(axis=1, keepdims=True), axis=1))
    return (signs * triangle).T[:given], signs * basis


def subspace_error(truth: Subspace, found: Subspace) -> float:
    """Return the sine of the largest principal angle from `truth` to `found`.

    It is 1 if `found` has fewer dimensions.
    """
    if found.dim < truth.dim:
        return 1.0
    # The norm of what is left over keeps angles that a cosine would round to zero.
    return min(1.0, float(linalg.svdvals(found.reject(truth.basis))[0]))


def overlap(truth: Subspace, found: Subspace) -> float:
    """Return ‖UᵀV‖²_F / max(dim U, dim V), which is 1 only if `truth` and `found` are equal."""
    return float(np.sum(found.coordinates(truth.basis) ** 2)) / max(truth.dim, found.dim)

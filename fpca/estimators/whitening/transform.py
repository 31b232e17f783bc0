"""The affine change of coordinates that gives X the mean 0 and the covariance I."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fpca.core.moment import LARGE_D
from fpca.core.source import Rows
from fpca.estimators.whitening import decorrelation
from fpca.estimators.whitening.whiteness import (
    is_chi_square,
    looks_shuffled,
    looks_uncorrelated,
    looks_white,
    second_moment,
)
from fpca.numerics import parallel
from fpca.numerics.tails import Shortening, heavy_tailed
from fpca.numerics.types import Array

_ENOUGH, _PLENTY = 2, 50
"""The rows for each column from which exact whitening is stable, and costs next to nothing."""


@dataclass(frozen=True, eq=False)
class Whitening:
    """The map x ↦ (x − shift) · matrix. It drops constant and redundant columns.

    Parameters
    ----------
    shift
        A vector of length d.
    matrix
        A matrix with d rows. It is a sparse array where each new column reads few old ones.
    exact
        Whether the map makes the sample covariance exactly the identity.
    shrunk
        Whether the rows were too few to remove all their correlations.
    """

    shift: Array
    matrix: Any
    exact: bool = False
    shrunk: bool = False

    @classmethod
    def fit(cls, X: Array) -> "Whitening | None":
        """Return the simplest map that makes X pass for white, or None if it already does.

        Only what differs significantly from N(0, I) is corrected. When n is a few times d, the
        sample covariance is mostly noise, and undoing that noise costs samples.
        """
        n, d = X.shape
        mean, variance = _column_moments(X)
        standard = _scaling(n, mean, variance)
        plain = (
            variance.all()
            and is_chi_square(n * mean @ mean, d)
            and is_chi_square(n / 2 * np.sum((variance.clip(max=1e9) - 1) ** 2), d)
            and is_chi_square(n * d / 2 * (variance.mean() - 1) ** 2, 1)
        )
        Z = X if plain else standard.apply(X)
        norms, d = parallel.squared_norms(Z), Z.shape[1]
        # A few long rows would make independent columns look correlated and unequal.
        heavy = d > 1 and heavy_tailed(norms, d)
        weights = Shortening.of(norms, d)(norms) if heavy else np.ones(n)
        covariance = second_moment(Z, weights) if d <= LARGE_D else None
        if looks_white(Z, weights) if covariance is None else looks_uncorrelated(covariance, n):
            return None if plain else standard._rescaled(Z, weights) if heavy else standard
        if plain:
            Z = standard.apply(X)
        return standard._decorrelated(Z)

    @classmethod
    def exactly(cls, n: int, mean: Array, covariance: Array) -> "Whitening":
        """Return the map that undoes the `mean` and the `covariance` of n rows exactly."""
        variance = np.diag(covariance)
        standard = _scaling(n, mean, variance)
        root = decorrelation.exact_inverse_root(standard.matrix.T @ covariance @ standard.matrix)
        if root.shape[1] >= n - 1:
            raise ValueError(
                f"Too few samples to whiten X: n_samples={n} with d={len(mean)} columns. "
                "Give more samples, or pass whiten=False if X is already N(0, I)."
            )
        return cls(mean, standard.matrix @ root, exact=True)

    def apply(self, X: Array, order: Array | None = None) -> Array:
        """Return the whitened rows of X, or of `X[order]`, in the precision of X."""
        count = len(X) if order is None else len(order)
        white: Array = np.empty((count, self.matrix.shape[1]), X.dtype)

        # A product with a sparse matrix would transpose each block twice.
        diagonal = sparse.issparse(self.matrix) and self.matrix.shape == (self.matrix.nnz,) * 2
        scales = self.matrix.diagonal() if diagonal else None

        def fill(rows: slice) -> None:
            block = X[rows if order is None else order[rows]] - self.shift
            if scales is None:
                white[rows] = block @ self.matrix
            else:
                np.multiply(block, scales, out=white[rows])

        parallel.over_blocks(fill, white)
        return white

    def _rescaled(self, Z: Array, weights: Array) -> "Whitening":
        """Return this scaling with the spreads that the shortened rows give, which are steadier."""
        squares = sum(parallel.over_blocks(lambda rows: weights[rows] @ Z[rows] ** 2, Z)) / len(Z)
        return Whitening(self.shift, self.matrix @ sparse.diags_array(squares**-0.5))

    def _decorrelated(self, Z: Array) -> "Whitening":
        """Return this scaling, followed by a map that decorrelates the rows Z that it gave."""
        n, d = Z.shape
        if d <= 2 * n:
            correlation = second_moment(Z, np.ones(n))
            if n < _PLENTY * d and d > 8:
                root = decorrelation.sparse_inverse_root(correlation, n)
                if root is not None and looks_uncorrelated(root.T @ correlation @ root, n):
                    return Whitening(self.shift, self.matrix @ root)
            root = decorrelation.exact_inverse_root(correlation)
            if n >= _ENOUGH * root.shape[1]:
                return Whitening(self.shift, self.matrix @ root, exact=True)
        root = decorrelation.shrunk_inverse_root(Z)
        return Whitening(self.shift, self.matrix @ root, shrunk=True)


def white_rows(rows: Rows, how: object = True) -> tuple[Whitening | None, Rows]:
    """Return the whitening of the `rows`, and white rows of which any first part is a fair sample.

    Rows that pass for white and unsorted are returned as they are. Others are copied once, in a
    shuffled order and in their own precision. If `how` is `"scale"`, the columns are only
    standardised.
    """
    if isinstance(how, str) and how != "scale":
        raise ValueError(f"whiten must be True, False or 'scale', not {how!r}.")
    X, y = rows.X, rows.y
    whitening = _scaling(rows.n, *_column_moments(X)) if how == "scale" else Whitening.fit(X)
    if not whitening and looks_shuffled(X, y):
        return None, rows
    order = np.random.default_rng(0).permutation(rows.n)
    if whitening:
        white = Rows(whitening.apply(X, order), y[order], whitening.exact)
        if whitening.shrunk:
            white.gaussian = False
    else:
        white = Rows(X[order], y[order])
    white.original, white.order = (X, y), order
    return whitening, white


def _column_moments(X: Array) -> tuple[Array, Array]:
    """Return the mean and the variance of each column, in one pass and in double precision."""
    origin = np.median(X[:: max(1, len(X) // 8)].astype(float), axis=0)  # against cancellation

    def sums(rows: slice) -> Array:
        block = X[rows] - origin
        return np.array([np.ones(len(block)) @ block, np.einsum("ij,ij->j", block, block)])

    with np.errstate(over="ignore", invalid="ignore"):
        mean, square = np.add.reduce(parallel.over_blocks(sums, X)) / len(X)
    if not square.max() < 1e200:
        raise ValueError("X holds numbers beyond 1e100, which cannot be squared: rescale them.")
    return origin + mean, (square - mean**2).clip(0)


def _scaling(n: int, mean: Array, variance: Array) -> Whitening:
    """Return the map that standardises each column, and drops those that are constant."""
    spread = np.sqrt(variance)
    # The round-off of a mean, which a constant column shows as its spread, grows with n.
    columns = np.flatnonzero(spread > 4 * n * np.finfo(float).eps * np.abs(mean))
    if not len(columns):
        raise ValueError("Every column of X is constant.")
    entries = (1 / spread[columns], (columns, np.arange(len(columns))))
    return Whitening(mean, sparse.csr_array(entries, shape=(len(mean), len(columns))))

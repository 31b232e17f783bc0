"""SIR, SAVE and PHD: eigenproblems made of a few moments of the rows.

Every covariance divides by its number of rows, and slices are weighted by their share of the rows.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from fpca.core.source import MAX_PAIRS, Source
from fpca.estimators.base import Eigenpairs, SubspaceEstimator
from fpca.estimators.whitening.transform import Whitening
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_BLOCK_ENTRIES = 2**17


class InverseRegression(SubspaceEstimator):
    """A method that whitens its moments and not the rows, for the same result in less time."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows of X, of shape (n, d), and their n labels y. Neither is changed."""
        with self._all_or_nothing():
            inputs, labels = self._validated(X, y)
            count = checks.whole("n_components", self.n_components, most=inputs.shape[1])
            found = self._directions(inputs, labels, count)
            chosen = np.arange(0)
            if self.student:
                chosen = self._rng().permutation(len(labels))[:MAX_PAIRS]
            white = self._whitening.apply(inputs, chosen) if self._whitening else inputs[chosen]
            self._keep(found, white, labels[chosen])
        return self

    @abstractmethod
    def _matrix(self, X: Array, y: Array) -> Array:
        """Return the method's symmetric matrix, in the coordinates that `_whitener` gives."""

    def _directions(self, X: Array, y: Array, count: int) -> Eigenpairs:
        values, vectors = linalg.eigh(self._matrix(X, y), driver="evd")
        order = np.argsort(-np.abs(values), kind="stable")
        count = checks.whole("n_components", count, most=len(values))
        return Eigenpairs(values[order], vectors.T[order[:count]])

    def _whitener(self, n: int, mean: Array, covariance: Array) -> Array:
        self._whitening = None
        if not self.whiten:
            return np.eye(len(mean))
        self._whitening = Whitening.exactly(n, mean, covariance)
        return self._whitening.matrix


@dataclass(eq=False, repr=False)
class Sliced(InverseRegression):
    """A method that sorts the rows by label, and compares slices of them."""

    csq = False

    n_slices: int = 8
    n_components: int = 1
    student: bool = False
    whiten: bool = True
    random_state: Any = 0

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        checks.whole("n_components", self.n_components, most=source.d)
        count = min(checks.whole("n_slices", self.n_slices, least=2), source.n)
        return Cost(8 * (count + 8) * source.d**2 + 8 * min(source.n, MAX_PAIRS) * source.d)

    def _slices(self, X: Array, y: Array) -> tuple[list[Array], Array, Array]:
        """Return each slice's rows, its share of all rows, and its mean."""
        parts = slices(y, self.n_slices)
        sizes = np.array([len(part) for part in parts])
        slice_of = np.empty(len(y), int)
        slice_of[np.concatenate(parts)] = np.repeat(np.arange(len(parts)), sizes)
        membership = sparse.csc_array((np.ones(len(y)), slice_of, np.arange(len(y) + 1)))
        return parts, sizes / len(y), (membership @ X) / sizes[:, None]


class SIR(Sliced):
    """Sliced inverse regression (Li, 1991).

    It finds the directions along which the mean of x changes with y. They are the eigenvectors of
    Cov E[x | slice of y]. It sees no direction in which the teacher is even.

    On continuous labels, `SIR`, `SAVE` and `PHD` find the directions that statsmodels does. Its
    `slice_n` is the size of a slice, and it may split tied labels. R's dr cuts other slices.

    Parameters
    ----------
    n_slices
        The greatest number of slices of the labels. Tied labels stay in one slice.
    n_components
        The number of directions to find.
    student
        Whether to fit a small network on those directions, so that the model can predict.
    whiten
        Whether to make X white first. Without it, X must be standard Gaussian.
    random_state
        The seed of the student.

    Attributes
    ----------
    components_
        The directions, as orthonormal rows in the coordinates of X.
    eigenvalues_
        All eigenvalues of the method's matrix, the largest in magnitude first.
    """

    label = "SIR"

    def _matrix(self, X: Array, y: Array) -> Array:
        _, shares, means = self._slices(X, y)
        mean = shares @ means
        covariance = _scatter(X, mean) / len(y) if self.whiten else np.eye(len(mean))
        white = (means - mean) @ self._whitener(len(y), mean, covariance)
        return (white.T * shares) @ white


class SAVE(Sliced):
    """Sliced average variance estimation (Cook and Weisberg, 1991).

    It finds the directions along which the spread of x changes with y. They are the eigenvectors
    of E (Cov x − Cov[x | slice of y])². It has the attributes of `SIR`. In statsmodels, a slice's
    covariance divides by one row less, and the eigenvalues are larger by n / `n_slices`.

    Parameters
    ----------
    n_slices, n_components, student, whiten, random_state
        As in `SIR`.
    """

    label = "SAVE"

    def _matrix(self, X: Array, y: Array) -> Array:
        parts, shares, means = self._slices(X, y)
        within = [_scatter(X, mean, rows) for rows, mean in zip(parts, means, strict=True)]
        mean = shares @ means
        covariance = sum(within) / len(y) + ((means - mean).T * shares) @ (means - mean)
        whitener = self._whitener(len(y), mean, covariance)
        total = np.zeros_like(covariance)
        for scatter, rows, share in zip(within, parts, shares, strict=True):
            half_white = (covariance - scatter / len(rows)) @ whitener
            total += share * (half_white @ half_white.T)
        return whitener.T @ total @ whitener


@dataclass(eq=False, repr=False)
class PHD(InverseRegression):
    """Principal Hessian directions (Li, 1992).

    It finds the directions along which y curves on average. They are the eigenvectors of
    E[(y − E y)·xxᵀ] whose eigenvalues are largest in magnitude. It has the attributes of `SIR`.
    The eigenvalues of statsmodels are smaller by the factor 1 − 1/n.

    Parameters
    ----------
    residuals
        Whether y is first replaced by its residual from a linear fit, as in R's dr.
    n_components, student, whiten, random_state
        As in `SIR`.
    """

    label = "PHD"
    csq = True

    residuals: bool = False
    n_components: int = 1
    student: bool = False
    whiten: bool = True
    random_state: Any = 0

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        checks.whole("n_components", self.n_components, most=source.d)
        return Cost(8 * 8 * source.d**2 + 8 * min(source.n, MAX_PAIRS) * source.d)

    def _matrix(self, X: Array, y: Array) -> Array:
        n, mean, y = len(y), X.mean(axis=0), y - y.mean()
        covariance = _scatter(X, mean) / n
        whitener = self._whitener(n, mean, covariance)
        if self.residuals:
            cross = (y @ X - y.sum() * mean) / n @ whitener
            slope = whitener @ np.linalg.lstsq(whitener.T @ covariance @ whitener, cross)[0]
            y = y - (X @ slope - mean @ slope)
        # Weights that are all positive make one symmetric product of it.
        moment = _scatter(X, mean, roots=np.sqrt(y - y.min())) / n + y.min() * covariance
        return whitener.T @ moment @ whitener


def slices(y: Array, count: int) -> list[Array]:
    """Return the rows of at most `count` slices of nearly equal size, in order of y.

    Tied labels stay in one slice, since the order within a tie could carry x. Labels
    with no more than `count` distinct values get a slice for each value.
    """
    count = checks.whole("n_slices", count, least=2)
    order = np.argsort(y)
    steps = np.flatnonzero(np.diff(y[order])) + 1
    if len(steps) < count:
        return np.split(order, steps)
    size, larger = divmod(len(y), count)
    even = np.arange(1, count) * size + np.minimum(np.arange(1, count), larger)
    nearest = np.searchsorted((steps[:-1] + steps[1:]) / 2, even)
    return np.split(order, np.unique(steps[nearest]))


def _scatter(X: Array, mean: Array, rows: Array | None = None, roots: Array | None = None) -> Array:
    """Return Σ root²·(x − mean)(x − mean)ᵀ over all rows, or over the given ones."""
    total, step = np.zeros((X.shape[1],) * 2), max(1024, _BLOCK_ENTRIES // X.shape[1])
    for start in range(0, len(X if rows is None else rows), step):
        part = slice(start, start + step)
        block = X[part].copy() if rows is None else X.take(rows[part], axis=0)
        block -= mean
        if roots is not None:
            block *= roots[part, None]
        total += block.T @ block
    return total

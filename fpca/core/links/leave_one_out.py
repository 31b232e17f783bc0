"""Linear and kernel ridge regression, with the penalty that leave-one-out error chooses.

A ridge fit is ŷ = Hy, and the residual of row i under the fit to all other rows is
(y_i − ŷ_i)/(1 − H_ii). One decomposition gives this for every penalty (Rifkin and Lippert, 2007).
The m rows of a specimen are left out together. That puts m·H_ii in place of H_ii, for the part of
the residual that they share.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fpca.core.links.kernels import KERNELS, KernelLink, row_blocks
from fpca.core.network import Network
from fpca.numerics import copies
from fpca.numerics.types import Array

_LINEAR_PENALTIES = np.geomspace(1e-12, 1e3, 46)  # per row, for columns of variance 1
_JITTER = 1e-8
_JUDGED_ROWS = 4096  # more would not change which penalty is chosen


class LinearRidge:
    """Ridge regression with a free intercept.

    Parameters
    ----------
    Z
        Columns of variance about 1. With no columns, the fit is the mean label.
    y
        The labels.
    groups
        The number of each row's specimen, by default as `copies.groups` finds it.

    Attributes
    ----------
    penalty
        The chosen penalty, per row.
    residuals
        Each row's leave-one-out residual.
    loss
        Their mean square.
    basis, shrinkage
        The fit to any labels v is basis · diag(shrinkage) · basisᵀ · v.
    errors, leverages
        y − ŷ and H_ii for each row.
    counts, scatter
        The number of rows of each row's specimen, and its label less their mean label.
    axes
        The principal axes of Z as rows, in order of falling variance.
    """

    def __init__(self, Z: Array, y: Array, groups: Array | None = None) -> None:
        n, self.y, self._mean = len(y), y, Z.mean(axis=0)
        groups = copies.groups(Z, y) if groups is None else groups
        means = copies.means(groups, y)
        self.counts, self.scatter = np.bincount(groups)[groups], y - means
        self.basis, self._sizes, self.axes = _principal_components(Z - self._mean)
        shrunk = self._sizes**2 / np.add.outer(n * _LINEAR_PENALTIES, self._sizes**2)
        self._shrinkages = np.column_stack([np.ones(len(shrunk)), shrunk])
        fitted, errors = self._shrinkages * (y @ self.basis), np.zeros(len(shrunk))
        for rows in row_blocks(n, max(self._shrinkages.shape)):
            squares = self.basis[rows] ** 2 * self.counts[rows, None]
            spares = (1 - self._shrinkages @ squares.T).clip(1e-14)
            paths = self.scatter[rows] + (means[rows] - fitted @ self.basis[rows].T) / spares
            errors += np.vecdot(paths, paths)
        best = int(errors.argmin())
        self.penalty, self.shrinkage = float(_LINEAR_PENALTIES[best]), self._shrinkages[best]
        self.leverages = np.einsum("ij,ij,j->i", self.basis, self.basis, self.shrinkage)
        self.errors = y - self.basis @ fitted[best]
        self.residuals = self.left_out(self.errors, self.leverages)
        self.loss = float(errors[best] / n)

    def left_out(self, errors: Array, leverages: Array, rows: slice = slice(None)) -> Array:
        """Return the residuals of `rows` in fits without their specimens, from y − ŷ and H_ii."""
        scatter = self.scatter[rows]
        return scatter + (errors - scatter) / (1 - self.counts[rows] * leverages).clip(1e-14)

    def evidence(self, labels: Array) -> Array:
        """Return how much better the columns explain each row of `labels` than its mean does.

        The measure is twice the log-ratio of the marginal likelihoods, under Gaussian noise and a
        Gaussian prior on the slope, at the best penalty (Crainiceanu and Ruppert, 2004).
        """
        labels, shrunk = labels - labels.mean(axis=1, keepdims=True), self._shrinkages[:, 1:]
        shares = (labels @ self.basis)[:, 1:] ** 2 / np.vecdot(labels, labels)[:, None]
        gains = -(len(self.y) - 1) * np.log((1 - shares @ shrunk.T).clip(1e-14))
        return (gains + np.log((1 - shrunk).clip(1e-14)).sum(axis=1)).max(axis=1)

    def coefficients(self, coordinates: Array) -> tuple[Array, float]:
        """Return the slope and the offset for labels with these coordinates along `basis`."""
        shrunk = self.shrinkage * coordinates
        slope = (shrunk[1:] / self._sizes) @ self.axes
        return slope, float(shrunk[0] * self.basis[0, 0] - slope @ self._mean)

    def link(self) -> Network:
        """Return the fit as a function of a row of Z."""
        slope, offset = self.coefficients(self.y @ self.basis)
        return Network([slope], [[offset]])


def _principal_components(Z: Array) -> tuple[Array, Array, Array]:
    """Return the singular value decomposition of centred Z, with a constant left vector first."""
    n, d = Z.shape
    if n > 8 * d:  # the Gram matrix is several times quicker, and loses the axes below 1e-6
        squares, vectors = np.linalg.eigh(Z.T @ Z)
        sizes, axes, least = np.sqrt(squares[::-1].clip(0)), vectors.T[::-1], 1e-6
    else:
        sizes, axes, least = *np.linalg.svd(Z, full_matrices=False)[1:], 1e-7
    kept = sizes > least * sizes.max(initial=0)
    basis = np.full((n, 1 + kept.sum()), 1 / math.sqrt(n))
    np.matmul(Z, axes[kept].T / sizes[kept], out=basis[:, 1:])
    return basis, sizes[kept], axes[kept]


@dataclass(frozen=True, eq=False)
class Landmarks:
    """A kernel on the rows z, and the few rows whose kernel functions span the fit.

    Parameters
    ----------
    kernel
        A name in `KERNELS`.
    metric
        The matrix that maps z to the kernel's space.
    rows
        The landmarks, as rows z. If they are all the rows, the fit is exact. Otherwise it is
        Nyström's approximation (Williams and Seeger, 2001).
    """

    kernel: str
    metric: Array
    rows: Array


class KernelRidge:
    """Kernel ridge regression, fitted together with a linear part that keeps its own penalty.

    Parameters
    ----------
    Z
        The rows, in random order.
    linear
        The fit of the linear part alone, which also holds the labels and their specimens.
    landmarks
        The kernel.

    Attributes
    ----------
    penalty
        The chosen penalty, per row.
    loss
        The mean square leave-one-out residual, on at most 4,096 of the rows.
    """

    def __init__(self, Z: Array, linear: LinearRidge, landmarks: Landmarks) -> None:
        self._Z, self._linear, self._landmarks = Z, linear, landmarks
        self._centres = landmarks.rows @ landmarks.metric.T
        self._cache: dict[int, Array] = {}
        n, count = len(Z), len(self._centres)
        gram, cross = np.zeros((count, count)), np.zeros(count)
        self._overlaps = np.zeros((linear.basis.shape[1], count))
        for rows in row_blocks(n, count):
            values = self._values(rows)
            gram += values.T @ values
            cross += linear.errors[rows] @ values
            self._overlaps += linear.basis[rows].T @ values
        # With the linear part solved for, both the loss and the penalty are diagonal in this basis.
        self._explained = linear.shrinkage[:, None] * self._overlaps
        gram -= self._overlaps.T @ self._explained
        norm = KERNELS[landmarks.kernel](self._centres, self._centres) + _JITTER * np.eye(count)
        spectrum, self._basis = linalg.eigh(gram, norm, check_finite=False)
        self._cross = cross @ self._basis
        # Few rows cannot tell a fit that nearly interpolates from a lucky one.
        penalties = np.geomspace(0.1 / n**2, 100, 32)
        gains = 1 / np.add.outer(n * penalties, spectrum.clip(0))
        paths = self._paths(gains, min(n, _JUDGED_ROWS))
        losses = np.vecdot(paths, paths) / paths.shape[1]
        best = int(losses.argmin())
        self.penalty, self.loss = float(penalties[best]), float(losses[best])
        self._gain, self._judged = gains[best], paths[best].copy()

    def residuals(self) -> Array:
        """Return each row's leave-one-out residual."""
        if len(self._judged) == len(self._Z):
            return self._judged
        residuals: Array = self._paths(self._gain[None], len(self._Z))[0]
        return residuals

    def link(self) -> KernelLink:
        """Return the fit as a function of a row of Z."""
        linear, metric = self._linear, self._landmarks.metric
        weights = self._basis @ (self._gain * self._cross)
        slope, offset = linear.coefficients(linear.y @ linear.basis - self._overlaps @ weights)
        slope = slope if len(slope) else np.zeros(metric.shape[1])
        kernel, bias = self._landmarks.kernel, np.zeros(len(metric))
        return KernelLink(kernel, metric, bias, self._centres, weights, slope, offset)

    def _paths(self, gains: Array, count: int) -> Array:
        """Return the leave-one-out residuals of the first `count` rows, for each row of gains."""
        parts, linear = [], self._linear
        for rows in row_blocks(count, len(self._centres)):
            features = (self._values(rows) - linear.basis[rows] @ self._explained) @ self._basis
            errors = linear.errors[rows] - (gains * self._cross) @ features.T
            leverages = linear.leverages[rows] + gains @ (features**2).T
            parts.append(linear.left_out(errors, leverages, rows))
        return np.hstack(parts)[:, :count]

    def _values(self, rows: slice) -> Array:
        if rows.start in self._cache:
            return self._cache[rows.start]
        points = self._Z[rows] @ self._landmarks.metric.T
        values = KERNELS[self._landmarks.kernel](points, self._centres)
        if rows.start < _JUDGED_ROWS:
            self._cache[rows.start] = values
        return values

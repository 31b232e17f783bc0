"""Penalised least squares for a link on fixed coordinates, with leave-one-out predictions."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from fpca.core.links.trainable import Trainable
from fpca.numerics.types import Array

_MOST_LEVERAGE = 0.95  # beyond it, the linearised fit says little of the fit without that row
_NEGLIGIBLE = 0.25  # a damping below this share of the prior is not worth its own factorisation
_TRIES = 4  # of a step, each with more damping than the last


class Linearised:
    """The Gauss–Newton model of a link: ridge regression on its Jacobian J, of shape (p, n).

    Attributes
    ----------
    factor
        The triangular F with FᵀF = (JJᵀ + diag(precision))⁻¹.
    """

    def __init__(self, jacobian: Array, precision: Array | float) -> None:
        self.jacobian, self._precision = jacobian, precision
        self.gram = jacobian @ jacobian.T
        self.factor = inverse_factor(self.gram, precision)

    def solver(self, damping: float = 0.0) -> Callable[[Array], Array]:
        """Return the function v ↦ (JJᵀ + diag(precision) + damping · I)⁻¹v."""
        factor = inverse_factor(self.gram, self._precision + damping) if damping else self.factor
        return lambda vector: factor @ vector.astype(factor.dtype) @ factor

    def whitened(self, jacobian: Array) -> Array:
        """Return (F·j)ᵀ for each column j of a `jacobian`. Its squared norm is j's leverage."""
        return _times_triangle(jacobian.T, self.factor, transposed=True)

    def leverages(self, jacobian: Array) -> Array:
        """Return jᵀ(JJᵀ + diag(precision))⁻¹j for each column j of a `jacobian`."""
        whitened = self.whitened(jacobian)
        return np.einsum("np,np->n", whitened, whitened)


class Regression:
    """Minimises Σ wᵢ(yᵢ − link(zᵢ))² + Σ αⱼ(θⱼ − θ⁰ⱼ)² by the steps of Levenberg and Marquardt.

    Parameters
    ----------
    link
        The first link. Its parameters are also the mean θ⁰ of their Gaussian prior.
    precision
        α, the precision of that prior.
    learns
        Whether α is learned for each of the link's `groups`, by the evidence (MacKay, 1992).
    """

    def __init__(self, link: Trainable, precision: float = 1.0, learns: bool = True) -> None:
        self.link, self._anchor = link, link.parameters
        self._precision = np.full(len(self._anchor), precision)
        self._groups = link.groups if learns else None
        self._damping = 0.0

    def step(
        self, columns: Array, labels: Array, weights: Array, rounding: float = 0.0
    ) -> tuple[Linearised, Array]:
        """Take one step on `columns` of shape (k, n). Return its model and the new residuals."""
        roots, offset = np.sqrt(weights).astype(columns.dtype), self.link.parameters - self._anchor
        before = self.link.at(columns, rounding)
        model = Linearised(before.jacobian() * roots, self._precision)
        residuals = labels - before.values
        slope = model.jacobian @ (roots * residuals).astype(roots.dtype) - self._precision * offset
        cost = weights @ residuals**2 + self._precision @ offset**2
        for _ in range(_TRIES):
            change = model.solver(self._damping)(slope)
            link = self.link.with_parameters(self._anchor + offset + change)
            after = labels - link.at(columns, rounding).values
            if weights @ after**2 + self._precision @ (offset + change) ** 2 <= cost:
                self.link, residuals = link, after
                self._damping *= 0.5 * (self._damping > _NEGLIGIBLE * self._precision.min())
                break
            self._damping = 6 * self._damping + 1e-3 * float(model.gram.diagonal().mean())
        if self._groups is not None:
            self._learn_precision(self._groups, np.sum(model.factor**2, axis=0))
        return model, residuals

    def unseen(
        self, columns: Array, labels: Array, weights: Array, rounding: float = 0.0
    ) -> tuple[Array, Array]:
        """Take one step, and return each column's value and gradient in the fit without it.

        The step uses as many of the first columns as there are `labels` and `weights`.
        """
        used, rest = columns[:, : len(labels)], columns[:, len(labels) :]
        model, residuals = self.step(used, labels, weights, rounding)
        own = model.whitened(model.jacobian)
        residuals /= 1 - np.einsum("np,np->n", own, own).clip(0, _MOST_LEVERAGE)
        own *= (-np.sqrt(weights) * residuals).astype(own.dtype)[:, None]
        own = _times_triangle(own, model.factor, transposed=False)
        own = np.add(own, self.link.parameters.astype(own.dtype), order="C")
        values, gradients = labels - residuals, self.link.at(used, rounding, own).gradients()
        if not rest.size:
            return values, gradients
        others = self.link.at(rest, rounding)
        return np.r_[values, others.values], np.c_[gradients, others.gradients()]

    def _learn_precision(self, groups: Array, variances: Array) -> None:
        determined = np.bincount(groups, (1 - self._precision * variances).clip(0))
        sizes = np.bincount(groups, (self.link.parameters - self._anchor) ** 2)
        wanted = ((determined + 0.1) / (sizes + 1e-3))[groups]
        self._precision = np.sqrt(self._precision * wanted)


def least_squares(features: Array, y: Array) -> Array:
    """Return the weights of the `features`, of shape (p, n), that come closest to y."""
    factor = inverse_factor(features @ features.T, 1e-10 * len(y))
    return factor.T @ (factor @ (features @ y))


def inverse_factor(gram: Array, ridge: Array | float) -> Array:
    """Return the triangular F with FᵀF = (gram + diag(ridge))⁻¹, in the precision of `gram`."""
    matrix = gram.astype(float)
    diagonal = matrix.reshape(-1)[:: len(gram) + 1]
    # The floor exceeds the round-off of the Gram matrix, so the sum is positive definite.
    floor = 16 * np.finfo(gram.dtype).eps * (diagonal + diagonal.sum() / len(gram))
    diagonal += ridge + floor + 1e-30
    factor = linalg.lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    invert = linalg.lapack.strtri if gram.dtype == np.float32 else linalg.lapack.dtrtri
    return invert(factor, lower=True, overwrite_c=True)[0]


def _times_triangle(matrix: Array, lower: Array, transposed: bool) -> Array:
    """Return `matrix` times the triangle `lower` or its transpose, in half a product's time."""
    multiply = linalg.blas.strmm if lower.dtype == np.float32 else linalg.blas.dtrmm
    return multiply(1.0, lower, matrix, side=1, lower=1, trans_a=transposed)

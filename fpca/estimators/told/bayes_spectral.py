"""Message passing, linearised at zero overlap: a spectral method with a matrix for a filter."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import linalg

from fpca.core.source import Rows
from fpca.data.noise import LabelNoise
from fpca.estimators.told.base import Told, ToldLaw
from fpca.messages.known_link import LabelCells
from fpca.numerics.types import Array

_DRAWS = 2**18
_LEAST_VARIANCE = 0.01  # of z given y; a smaller one widens the spectrum, which slows Lanczos
_DENSE = 32  # up to this size an operator is too small for Lanczos


@dataclass(eq=False, repr=False)
class BayesSpectral(Told):
    """The spectral method that is meant to see a known link from its weak threshold on.

    Let m(y) and C(y) be the mean and the covariance of z given y. The method takes the top
    eigenvectors of T = Σ (I − C(y)⁻¹) ⊗ xxᵀ / d, which are k × d matrices (Defilippis, Dandi,
    Mergny, Krzakala and Loureiro, 2025). For k = 1 this is one moment with the best filter. That it
    reaches the weak threshold is proved only where the eigenvectors of E[zzᵀ | y] do not depend on
    y, and is otherwise a conjecture (arXiv:2502.02545, 2.10 and 2.11).

    Where m is not zero, the linearised iteration also has the fixed point (I − T)⁻¹b, with
    b = Σ C(y)⁻¹m(y)·xᵀ / √d. For a linear link that is ridge regression. Both are parts of one
    Gaussian law for the weights, whose k directions of largest second moment are returned.

    Parameters
    ----------
    link, noise, n_components, whiten, random_state, draw
        As in `BayesAMP`. The seed fixes the draws from which m and C are estimated.

    Attributes
    ----------
    components_
        k orthonormal rows, in the coordinates of X.
    eigenvalues_
        The k largest of T. If m is zero, those that hold a signal tend to 1.
    """

    label = "Linearised message passing, told the link"

    link: Any = None
    noise: float | LabelNoise = 0.0
    n_components: int | None = None
    whiten: bool = True
    random_state: Any = 0
    draw: Any = None

    def _fit(self, rows: Rows) -> None:
        model, rng, X, d = self._model(rows), self._rng(), rows.X, rows.d
        k, size = model.k, model.k * d
        means, precisions = _given_labels(model, model.snapped(rows.y), rng)
        filters = (np.eye(k) - precisions) / d

        def times(weights: Array) -> Array:
            return (np.einsum("nij,jn->in", filters, weights.reshape(k, d) @ X.T) @ X).ravel()

        T = linalg.LinearOperator((size, size), times, dtype=float)
        if size <= _DENSE:
            values, vectors = np.linalg.eigh(T @ np.eye(size))
        else:
            values, vectors = linalg.eigsh(T, k, which="LA", v0=rng.standard_normal(size), tol=1e-3)
        values, vectors = values[: -k - 1 : -1], vectors[:, : -k - 1 : -1]
        # At finite d an eigenvalue may pass 1. Those within its fluctuation get equal weights.
        shift = max(1.0, values[0] + math.sqrt(len(X)) / d)
        precision = linalg.LinearOperator(T.shape, lambda w: shift * w - times(w), dtype=float)
        pull = np.einsum("nij,nj->in", precisions, means) @ X / math.sqrt(d)
        centre = linalg.cg(precision, pull.ravel(), rtol=1e-4)[0]
        parts = np.vstack([centre, (vectors / np.sqrt(shift - values)).T]).reshape(-1, d)
        self.eigenvalues_ = values
        self.components_ = self._components(np.linalg.svd(parts, full_matrices=False)[2][:k], k)


def _given_labels(model: ToldLaw, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the mean and the inverse covariance of z given each label."""
    cells = LabelCells(lambda z: model.sample(z, rng), model.k, model.noise, rng, _DRAWS)
    means = np.array([z.mean(axis=0) for z in cells.draws])
    scatters = np.array([z.T @ z / len(z) for z in cells.draws])
    values, vectors = np.linalg.eigh(scatters - means[:, :, None] * means[:, None])
    precisions = (vectors / values.clip(_LEAST_VARIANCE)[:, None]) @ vectors.mT
    return means[cells.of(y)], precisions[cells.of(y)]

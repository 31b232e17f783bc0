"""The kernel U-statistic of Damian, Lee and Bruna, "The Generative Leap"."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import rbf_kernel

from fpca.core.source import Source
from fpca.core.subspace import Subspace
from fpca.core.tensor import filtered
from fpca.core.tensor.pairs import slot_products
from fpca.estimators.base import Eigenpairs, SubspaceEstimator
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_LANDMARKS = 256
_BLOCK = 4096
_GROUP = 64  # times d^(q/2): the most rows that are all paired with one another


@dataclass(eq=False, repr=False)
class Leap(SubspaceEstimator):
    """Directions from pairs of rows with similar labels (Damian, Lee and Bruna, 2025).

    Each round adds to the subspace V the top eigenvector, orthogonal to V, of the mean U over
    i ≠ j of K_ij·φ(x_i)φ(x_j)ᵀ. Here K is a Gaussian kernel on (y, Π_V x), and
    φ(x) is a Hermite tensor with its first slot as the rows. K is replaced by its leading centred
    eigenfunctions. Orders 1 and 2, which suffice for ReLU networks, share one U, in a time that is
    linear in n. So this approximates the authors' statistic, and is not their code.

    The authors take each round's order as known. Here every order up to `order` is tried, and the
    one whose top eigenvalue stands furthest above the others gives the direction.

    Parameters
    ----------
    n_components
        The number of directions to find, one in each round.
    bandwidth
        The width of the kernel, in standard deviations of y.
    n_features
        How many eigenfunctions of the kernel to keep.
    student, whiten, random_state
        As in `SIR`. The seed also chooses the kernel's landmarks.
    order
        The highest order, from 2 to 8. From 3 up, the time grows as the number of pairs.

    Attributes
    ----------
    components_
        The directions, as orthonormal rows in the coordinates of X.
    eigenvalues_
        The top eigenvalue of U in each round.
    """

    label = "Leap"
    csq = False

    n_components: int = 1
    bandwidth: float = 1.0
    n_features: int = 24
    student: bool = False
    whiten: bool = True
    random_state: Any = 0
    order: int = 2

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        count = checks.whole("n_components", self.n_components, most=source.d)
        checks.positive("bandwidth", self.bandwidth)
        features = checks.whole("n_features", self.n_features, most=_LANDMARKS)
        copies = 12 * source.n * source.d * (self._order() > 2)
        return Cost(8 * (features + 6) * source.d**2 + 16 * source.n * (features + count) + copies)

    def _order(self) -> int:
        return checks.whole("order", self.order, least=2, most=filtered.MAX_ORDER)

    def _directions(self, X: Array, y: Array, count: int) -> Eigenpairs:
        found, values, rng = Subspace.zero(X.shape[1]), [], self._rng()
        labels = (y - y.mean()) / y.std()
        for _ in range(count):
            features = self._features(np.c_[labels, found.coordinates(X)], rng)
            rest = found.complement.basis if found.dim else np.eye(X.shape[1])
            statistics = [u_statistic(X, features, rest)]
            statistics += [_higher(X @ rest.T, features, q) for q in range(3, self._order() + 1)]
            spectrum, vectors = max(map(linalg.eigh, statistics), key=lambda one: _lead(one[0]))
            found = found.extend(vectors[:, -1] @ rest)
            values.append(spectrum[-1])
        return Eigenpairs(np.array(values), found.basis)

    def _features(self, points: Array, rng: np.random.Generator) -> Array:
        """Return features f with f_i · f_j ≈ the centred K_ij, by Nyström's method."""
        gamma = 0.5 / checks.positive("bandwidth", self.bandwidth) ** 2
        count = checks.whole("n_features", self.n_features, most=_LANDMARKS)
        landmarks = rng.choice(points, min(_LANDMARKS, len(points)), replace=False)
        values, vectors = linalg.eigh(rbf_kernel(landmarks, gamma=gamma))
        kept = np.flatnonzero(values > 1e-6 * values[-1])[-count:]
        basis = vectors[:, kept] / np.sqrt(values[kept])
        blocks = np.array_split(points, 1 + len(points) // _BLOCK)
        features = np.vstack([rbf_kernel(one, landmarks, gamma) @ basis for one in blocks])
        return features - features.mean(axis=0)


def _higher(X: Array, features: Array, order: int) -> Array:
    """Return U at an `order` from 3 up. Far more rows than it needs are paired within groups."""
    groups = -(-len(X) // max(_BLOCK, int(_GROUP * X.shape[1] ** (order / 2))))
    X, features = X.astype(np.float32), features.astype(np.float32)
    parts = [(X[i::groups].copy(), features[i::groups].copy()) for i in range(groups)]
    return np.mean([slot_products(*part, order) for part in parts], axis=0)


def _lead(spectrum: Array) -> float:
    """Return the lead of the top of an ascending `spectrum`, in widths of its lower half."""
    middle = float(np.median(spectrum))
    return float(spectrum[-1] - middle) / (middle - spectrum[0]) if middle > spectrum[0] else 0.0


def u_statistic(X: Array, features: Array, basis: Array) -> Array:
    """Return U of orders 1 and 2 for K_ij = f_i · f_j, in the coordinates of `basis`."""
    n, d = len(X), len(basis)
    first, second = np.zeros((features.shape[1], d)), np.zeros((features.shape[1], d, d))
    diagonal = np.sum(features**2) / 2 * np.eye(d)
    for start in range(0, n, _BLOCK):
        x, f = X[start : start + _BLOCK] @ basis.T, features[start : start + _BLOCK]
        first += f.T @ x
        # φφᵀ = xxᵀ + (xxᵀ − I)²/2 = ‖x‖²·xxᵀ/2 + I/2.
        diagonal += (x.T * (np.vecdot(f, f) * np.vecdot(x, x) / 2)) @ x
        single = x.astype(np.float32)
        for moment, weights in zip(second, f.T.astype(np.float32), strict=True):
            moment += (single.T * weights) @ single
    second -= features.sum(axis=0)[:, None, None] * np.eye(d)
    stacked = second.reshape(-1, d)
    # The sum over all pairs of rows is a product, from which the pairs i = j are taken away.
    return (first.T @ first + stacked.T @ stacked / 2 - diagonal) / (n * (n - 1))

"""A link for message passing: a sum of spherical harmonics in which few degrees are active.

A ReLU network without biases is f(z) = ‖z‖ · Σ_ℓ Y_ℓ(z/‖z‖). While the directions are rough, a
link with free coefficients fits noise and then holds the directions where they are. So a degree
enters only once the data show it, which does not depend on the frame in which z is written.
"""

import math
from functools import cache

import numpy as np
from scipy import special

from fpca.numerics.types import Array

_TOP_DEGREE = {1: 1, 2: 24, 3: 8, 4: 4}
_FALSE_ENTRY = 0.1
_STEP, _TRUST = 0.3, 0.1


class Harmonics:
    """Orthonormal functions of z ~ N(0, I_k), in groups that rotations map to themselves."""

    def __init__(self, k: int) -> None:
        self.k = k
        rng = np.random.default_rng(0)
        self._probes = rng.standard_normal((1024, k))
        self._zonal = [self._zonal_basis(degree, rng) for degree in range(_TOP_DEGREE[k] + 1)]
        # Further powers of ‖z‖ at the low degrees serve links with biases or products.
        radius = np.linalg.norm(self._probes, axis=1)
        self._radial = np.linalg.inv(np.linalg.qr(_powers(radius) / 32, mode="r"))
        self._groups = [(degree, 0) for degree in range(len(self._zonal))]
        self._groups += [(0, 2), *((degree, 1) for degree in range(min(3, len(self._zonal))))]
        self.sizes = np.array([self._zonal[degree][1].shape[1] for degree, _ in self._groups])
        self.isotropic = np.array([degree == 0 for degree, _ in self._groups])
        self._inverse = np.linalg.pinv(self(self._probes[:256]))

    def __call__(self, z: Array) -> Array:
        radius = np.linalg.norm(z, axis=1)
        angular = [
            self._legendre(degree, z @ poles.T / radius[:, None]) @ mixing
            for degree, (poles, mixing) in enumerate(self._zonal)
        ]
        radial = _powers(radius) @ self._radial
        return np.hstack([angular[degree] * radial[:, [power]] for degree, power in self._groups])

    def rotated(self, coefficients: Array, rotation: Array) -> Array:
        """The coefficients of the same function of z, written as a function of z · rotation."""
        return self._inverse @ (self(self._probes[:256] @ rotation.T) @ coefficients)

    def sum_by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes)

    def _legendre(self, degree: int, cosines: Array) -> Array:
        alpha = max(self.k - 3, -1) / 2
        at_pole = special.eval_jacobi(degree, alpha, alpha, 1.0)
        return special.eval_jacobi(degree, alpha, alpha, cosines) / at_pole

    def _zonal_basis(self, degree: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Poles, and the mixtures of their zonal harmonics that are orthonormal."""
        size = math.comb(degree + self.k - 1, degree)
        size -= math.comb(degree + self.k - 3, degree - 2) if degree > 1 else 0
        poles = rng.standard_normal((size + 2, self.k))
        poles /= np.linalg.norm(poles, axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(self._legendre(degree, poles @ poles.T) / size)
        return poles, vectors[:, -size:] / np.sqrt(values[-size:])


harmonics = cache(Harmonics)


class SparseLink:
    """Coefficients in `Harmonics`, learned by Fisher scoring with a threshold on each group."""

    def __init__(self, k: int) -> None:
        self.basis = harmonics(k)
        self.coefficients = np.zeros(self.basis.sizes.sum())
        self._information = np.zeros(len(self.basis.sizes))
        self._steps = 0
        self._threshold = special.chdtri(self.basis.sizes, _FALSE_ENTRY) * ~self.basis.isotropic

    def update(self, score: Array, null_score: Array) -> None:
        """`score` is the log-likelihood's gradient; `null_score` has a random sign on each row."""
        basis, sizes = self.basis, self.basis.sizes
        self._steps += 1
        fresh = basis.sum_by_group(null_score**2) / sizes
        self._information += (fresh - self._information) / min(self._steps, 10)
        if self._steps < 5:
            return
        evidence = self.coefficients * self._information.repeat(sizes) + score
        chi_square = basis.sum_by_group(evidence**2) / self._information
        shrink = np.maximum(0, 1 - self._threshold / chi_square) / (self._information + 3 * sizes)
        step = _STEP * (evidence * shrink.repeat(sizes) - self.coefficients)
        self.coefficients += step * _TRUST / max(_TRUST, float(np.linalg.norm(step)))

    def rotate(self, rotation: Array) -> None:
        self.coefficients = self.basis.rotated(self.coefficients, rotation)


def _powers(radius: Array) -> Array:
    return radius[:, None] ** np.array([1, 2, 0])

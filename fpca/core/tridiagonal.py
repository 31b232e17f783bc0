"""Two ways to bring a symmetric matrix to tridiagonal form, whose eigenvalues are cheap."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from fpca.core.subspace import Subspace
from fpca.numerics.types import Array

_SEED = 0x5D1C_93A7_E20B_4F68  # a common seed would make the start equal to a row drawn with it


class Householder:
    """The whole reduction of a moment, which serves all its eigenvalues and any eigenvector.

    Parameters
    ----------
    matrix
        The moment in the basis of V⊥. Only its lower triangle is read.
    off
        The subspace V.
    """

    complete = True

    def __init__(self, matrix: Array, off: Subspace) -> None:
        work = int(lapack.dsytrd_lwork(len(matrix), lower=True)[0])
        self._reflectors, diagonal, beside, self._tau, _ = lapack.dsytrd(
            matrix, lower=True, lwork=work
        )
        self.bands, self._off = (diagonal, beside), off

    def lift(self, columns: Array) -> Array:
        """Return eigenvectors of the tridiagonal matrix, given as `columns`, as rows in R^d."""
        if len(columns) > 1:
            reflectors, work = self._reflectors[1:, :-1], 64 * columns.shape[1]
            columns[1:] = lapack.dormqr("L", "N", reflectors, self._tau, columns[1:], work)[0]
        return columns.T @ self._off.complement.basis if self._off.dim else columns.T


class Lanczos:
    """A reduction that grows by one product with the matrix at a time (Lanczos, 1950).

    Its extreme eigenvalues approach those of the matrix from within, so stopping early can miss
    a signal but cannot invent one. SciPy's `eigsh` cannot be stopped at the noise edge, and would
    spend most of its products on resolving the bulk.

    Parameters
    ----------
    multiply
        The function that multiplies a vector in R^d by the matrix.
    off
        The subspace V; the matrix is taken on V⊥.
    """

    def __init__(self, multiply: Callable[[Array], Array], off: Subspace) -> None:
        self._multiply, self._found = multiply, off.dim
        self._rng = np.random.default_rng(_SEED)
        self._span = off.extend(self._rng.standard_normal((off.basis.shape[1],)))
        self._diagonal: list[float] = []
        self._beside: list[float] = []
        self.complete = False
        """Whether no further step is possible."""

    @property
    def bands(self) -> tuple[Array, Array]:
        """The diagonal and the band beside it."""
        return np.array(self._diagonal), np.array(self._beside[:-1])

    @property
    def remainder(self) -> float:
        """The factor that turns an eigenvector's last entry into the length of its residual."""
        return self._beside[-1]

    @property
    def vector(self) -> Array:
        """The vector that the next step multiplies by the matrix."""
        return self._span.basis[-1]

    def advance(self, steps: int) -> None:
        """Take this many more steps, or as many as the dimension allows."""
        for _ in range(steps):
            if not self.complete:
                self.step(self._multiply(self.vector).astype(float))

    def step(self, image: Array) -> None:
        """Take one step, given the `image` of `vector` under the matrix."""
        new = self._span.reject(image)
        self._diagonal.append(float(self.vector @ image))
        self._beside.append(float(np.linalg.norm(new)))
        if self.remainder <= 1e-12 * np.linalg.norm(image):  # an invariant subspace: restart
            new = self._rng.standard_normal(new.shape)
        self.complete = self._span.dim == len(new)
        if not self.complete:
            self._span = self._span.extend(new)

    def lift(self, columns: Array) -> Array:
        """Return eigenvectors of the tridiagonal matrix, given as `columns`, as rows in R^d."""
        return columns.T @ self._span.basis[self._found : self._found + len(columns)]

"""The laws of x. Each has mean 0, and its coordinates have a variance of 1 on average."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from fpca.core.subspace import Subspace
from fpca.data.noise import StudentNoise, check_degrees_of_freedom
from fpca.numerics import checks
from fpca.numerics.types import Array

_STEP = 32  # columns that are correlated by one matrix product


class InputLaw(ABC):
    """The law of x = L·g, where g has mean 0 and covariance I.

    An isotropic law, whose L is the identity, needs only `draw`.
    """

    is_gaussian: ClassVar[bool] = False

    @abstractmethod
    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        """Return n independent rows of length d."""

    def whitened(self, directions: Array) -> Array:
        """Return `directions` · L: for each row w, the vector v for which w·x = v·g."""
        return directions

    def beside(self, subspace: Subspace) -> "InputLaw":
        """Return the law for a teacher on this `subspace`. Most laws do not depend on it."""
        return self

    def is_isotropic(self, d: int) -> bool:
        """Return whether the covariance in R^d is the identity."""
        generic = np.random.default_rng(0).standard_normal((1, d))
        return np.array_equal(self.whitened(generic), generic)


@dataclass(frozen=True)
class Gaussian(InputLaw):
    """The law N(0, I), which the theory assumes."""

    is_gaussian = True

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((n, d))


@dataclass(frozen=True)
class Correlated(InputLaw):
    """The Gaussian law whose covariance is Σᵢⱼ = `rho`^|i − j|, where −1 < `rho` < 1."""

    is_gaussian = True
    rho: float = 0.5

    def __post_init__(self) -> None:
        if not (isinstance(self.rho, Real) and abs(self.rho) < 1):
            raise ValueError(f"inputs.rho must be a number between -1 and 1, not {self.rho!r}.")

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        X = rng.standard_normal((n, d))
        for columns, step in self._steps(d):
            X[:, columns] = X[:, columns] @ step.T
        return X

    def whitened(self, directions: Array) -> Array:
        rows = np.array(directions, dtype=float)
        for columns, step in reversed(self._steps(rows.shape[1])):
            rows[:, columns] = rows[:, columns] @ step
        return rows

    def _steps(self, d: int) -> list[tuple[slice, Array]]:
        """Return L as a product of small matrices, each with the columns on which it acts.

        Each runs xᵢ = ρ·xᵢ₋₁ + √(1 − ρ²)·gᵢ on from the last column of the one before, so a row
        costs time in proportion to d.
        """
        step = np.tril(linalg.toeplitz(float(self.rho) ** np.arange(_STEP)))
        step[:, 1:] *= math.sqrt(1 - self.rho**2)
        starts = range(0, d - 1, _STEP - 1)
        return [(slice(i, i + _STEP), step[: d - i, : d - i]) for i in starts]


@dataclass(frozen=True)
class PowerLaw(InputLaw):
    """The Gaussian law of independent coordinates, the i-th with a variance ∝ i^−`exponent`.

    The exponent is at least 0 and less than 10.
    """

    is_gaussian = True
    exponent: float = 1.0

    def __post_init__(self) -> None:
        if self.exponent != 0:
            checks.positive("inputs.exponent, if not 0,", self.exponent, below=10)

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        X = rng.standard_normal((n, d))
        X *= self._spreads(d)
        return X

    def whitened(self, directions: Array) -> Array:
        return directions * self._spreads(directions.shape[1])

    def _spreads(self, d: int) -> Array:
        variances = np.arange(1.0, d + 1) ** -self.exponent
        return np.sqrt(variances / variances.mean())


@dataclass(frozen=True)
class Spiked(InputLaw):
    """The Gaussian law whose covariance is in proportion to I + `strength`·vvᵀ.

    Parameters
    ----------
    strength
        The variance that the spike adds along the unit vector v, which is 0 or more.
    alignment
        The cosine between v and the teacher's first direction. The rest of v is orthogonal to the
        teacher's subspace.
    spike
        v, which a task fills in once it knows its teacher.
    """

    is_gaussian = True
    strength: float = 10.0
    alignment: float = 1.0
    spike: Array | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.strength != 0:
            checks.positive("inputs.strength, if not 0,", self.strength, below=1e10)
        if not (isinstance(self.alignment, Real) and abs(self.alignment) <= 1):
            raise ValueError(
                f"inputs.alignment is a cosine, so it must be from -1 to 1, not {self.alignment!r}."
            )

    def beside(self, subspace: Subspace) -> "Spiked":
        spike, (k, d) = self.alignment * subspace.basis[0], subspace.basis.shape
        if abs(self.alignment) < 1:
            if k == d:
                raise ValueError(
                    f"The teacher uses all {d} directions, so none is left for the rest of the "
                    "spike: raise d, or set inputs.alignment=1."
                )
            generic = np.random.default_rng([k, d, 1]).standard_normal((d,))
            spike += math.sqrt(1 - self.alignment**2) * subspace.extend(generic).basis[-1]
        return replace(self, spike=spike)

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        return self._stretched(rng.standard_normal((n, d)))

    def whitened(self, directions: Array) -> Array:
        return self._stretched(np.array(directions, dtype=float))

    def _stretched(self, rows: Array) -> Array:
        """Return `rows` · L, which is written over them. L is the symmetric root of Σ."""
        if self.spike is None:
            raise ValueError("A spike is placed by a teacher: use Synthetic(teacher, Spiked()).")
        rows *= 1 / math.sqrt(1 + self.strength / len(self.spike))
        along, gain = np.einsum("ij,j->i", rows, self.spike), math.sqrt(1 + self.strength) - 1
        return blas.dger(gain, self.spike, along, a=rows.T, overwrite_a=1).T if len(rows) else rows


@dataclass(frozen=True)
class Rademacher(InputLaw):
    """The law of independent coordinates, each +1 or −1 with equal probability."""

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        return (2 * rng.integers(2, size=(n, d), dtype=bool).view(np.int8) - 1).astype(float)


@dataclass(frozen=True)
class Uniform(InputLaw):
    """The law of independent coordinates, each uniform between −√3 and √3."""

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-math.sqrt(3), math.sqrt(3), (n, d))


@dataclass(frozen=True)
class Student(InputLaw):
    """The law of independent coordinates, each Student's t with `dof` > 2 degrees of freedom.

    A polynomial link of degree q has a finite variance only if `dof` exceeds 2q. Otherwise its test
    loss rests on a few extreme rows.
    """

    dof: float = 5.0

    def __post_init__(self) -> None:
        check_degrees_of_freedom("inputs.dof", self.dof)

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        return StudentNoise(self.dof).draw(n * d, rng).reshape(n, d)

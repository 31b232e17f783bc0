"""What happens to a clean label before an estimator sees it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.schema.names import unknown

OUTLIER_SCALE = 30.0
"""An outlier is drawn from N(0, OUTLIER_SCALE²), whatever the clean label was."""


def check_degrees_of_freedom(name: str, dof: float) -> None:
    """Raise `ValueError` unless Student's t with `dof` degrees of freedom has a variance."""
    if checks.positive(name, dof) <= 2:
        raise ValueError(f"{name} must be above 2, or the law has no variance; it is {dof!r}.")


class NoiseLaw(ABC):
    """The shape of the label noise: a law with mean 0 and variance 1."""

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """Return n independent draws."""

    @abstractmethod
    def log_density(self, values: Array) -> Array:
        """Return the logarithm of the density at each of the values."""


@dataclass(frozen=True)
class GaussianNoise(NoiseLaw):
    """The law N(0, 1)."""

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal(n)

    def log_density(self, values: Array) -> Array:
        return -0.5 * (values**2 + math.log(2 * math.pi))


@dataclass(frozen=True)
class LaplaceNoise(NoiseLaw):
    """Laplace's law with variance 1."""

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.laplace(0, math.sqrt(0.5), n)

    def log_density(self, values: Array) -> Array:
        return -math.sqrt(2) * np.abs(values) - 0.5 * math.log(2)


@dataclass(frozen=True)
class StudentNoise(NoiseLaw):
    """Student's t with `dof` > 2 degrees of freedom, scaled to variance 1."""

    dof: float = 3.0

    def __post_init__(self) -> None:
        check_degrees_of_freedom("noise_law.dof", self.dof)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.standard_t(self.dof, n) * math.sqrt(1 - 2 / self.dof)

    def log_density(self, values: Array) -> Array:
        half, spread = (self.dof + 1) / 2, self.dof - 2
        peak = math.lgamma(half) - math.lgamma(self.dof / 2) - 0.5 * math.log(math.pi * spread)
        return peak - half * np.log1p(values**2 / spread)


_LAWS = {"gaussian": GaussianNoise(), "laplace": LaplaceNoise(), "student": StudentNoise()}


@dataclass(frozen=True, init=False)
class LabelNoise:
    """Noise that is added to each training label, and outliers that replace some.

    Parameters
    ----------
    noise
        The standard deviation of the added noise.
    law
        Its shape, as a `NoiseLaw` or as the name 'gaussian', 'laplace' or 'student'.
    outliers
        The probability that a label is replaced by a draw from N(0, 30²).
    """

    noise: float
    law: NoiseLaw
    outliers: float

    def __init__(
        self, noise: float = 0.0, law: NoiseLaw | str = "gaussian", outliers: float = 0.0
    ) -> None:
        if not isinstance(law, NoiseLaw):
            if law not in _LAWS:
                raise ValueError(unknown("noise law", str(law), _LAWS))
            law = _LAWS[law]
        noise = noise and checks.positive("noise, if not 0,", noise)
        outliers = outliers and checks.positive("The share outliers, if not 0,", outliers, below=1)
        vars(self).update(noise=float(noise), law=law, outliers=float(outliers))

    def outlier_density(self, y: Array) -> Array:
        """Return the density at each label y of the law from which outliers are drawn."""
        return np.exp(GaussianNoise().log_density(y / OUTLIER_SCALE)) / OUTLIER_SCALE

    def corrupt(self, y: Array, rng: np.random.Generator) -> Array:
        """Return the clean labels y as an estimator sees them. y itself is left unchanged."""
        if self.noise:
            y = y + self.noise * self.law.draw(y.size, rng).reshape(y.shape)
        if self.outliers:
            # With a stream for each draw, the first labels do not depend on how many follow.
            places, values = rng.spawn(2)
            wrong = OUTLIER_SCALE * values.standard_normal(y.shape)
            y = np.where(places.random(y.shape) < self.outliers, wrong, y)
        return y


def as_label_noise(noise: float | LabelNoise) -> LabelNoise:
    """Return `noise` itself, or Gaussian noise with that standard deviation."""
    return noise if isinstance(noise, LabelNoise) else LabelNoise(noise)

"""The activations that a network may use, each with its derivative."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from fpca.formula import Formula
from fpca.numerics.types import Array

_FEW = 256  # entries, below which the number of NumPy calls sets the time


@dataclass(frozen=True)
class Activation:
    """A function φ that acts on each entry of an array, and keeps the array's precision.

    Attributes
    ----------
    apply
        Overwrites an array z with φ(z).
    apply_with_slope
        Overwrites an array z with φ(z), and returns φ′(z).
    lipschitz
        An upper bound on |φ′|. That of a formula is infinite.
    """

    apply: Callable[[Array], object]
    apply_with_slope: Callable[[Array], Array]
    lipschitz: float = 1.0

    def __call__(self, z: Array) -> Array:
        """Return φ(z), and leave z as it is."""
        values = np.array(z, dtype=np.result_type(z, np.float32), ndmin=1)
        self.apply(values)
        return values.reshape(np.shape(z))

    def derivative(self, z: Array) -> Array:
        """Return φ′(z), and leave z as it is."""
        values = np.array(z, dtype=np.result_type(z, np.float32), ndmin=1)
        return self.apply_with_slope(values).reshape(np.shape(z))


def activation_named(name: str) -> Activation:
    """Return the entry `name` of `ACTIVATIONS`, or the activation that is this formula in u."""
    if isinstance(name, str) and name in ACTIVATIONS:
        return ACTIVATIONS[name]
    if not isinstance(name, str) or (name.isidentifier() and name != "u"):
        raise ValueError(
            f"activation must be one of {', '.join(ACTIVATIONS)}, or a formula in u such as "
            f"He3(u), not {name!r}."
        )
    return _of_formula(name)


def activations_named(names: str | Sequence[str]) -> list[str]:
    """Return one name or several as a list, once each is known to be an activation."""
    listed: list[str] = np.ravel(names).tolist()
    if not listed:
        raise ValueError(f"activations needs at least one of {', '.join(ACTIVATIONS)}.")
    for name in listed:
        activation_named(name)
    return listed


def rounded_relu(rounding: float) -> Activation:
    """Return the ReLU whose kink is replaced by a parabola wherever |z| < `rounding`."""

    def rounded(z: Array) -> Array:
        z += rounding
        slope = z.clip(0, 2 * rounding)
        slope *= 0.5 / rounding
        z -= rounding * slope
        z *= slope
        return slope

    return Activation(rounded, rounded) if rounding else ACTIVATIONS["relu"]


@lru_cache(maxsize=64)
def _of_formula(text: str) -> Activation:
    formula, u = Formula(text, ("u",)), np.linspace(-8, 8, 1025)
    derivative, values = formula.derivative("u"), formula(u)
    if len(undefined := u[~np.isfinite(values)]):
        raise ValueError(f"The activation {text} is no finite number at u = {undefined[-1]:g}.")
    if not np.ptp(values):
        raise ValueError(f"The activation {text} is constant, but must depend on u.")

    def apply_with_slope(z: Array) -> Array:
        z[...], slope = formula(z), derivative(z)
        return slope

    return Activation(lambda z: np.copyto(z, formula(z)), apply_with_slope, math.inf)


def _relu(z: Array) -> Array:
    slope = (z > 0).astype(z.dtype)
    z *= slope
    return slope


def _tanh(z: Array) -> Array:
    np.tanh(z, out=z)
    return 1 - z * z


def _erf(z: Array) -> Array:
    z[...], slope = _erf_and_bell(z)
    slope *= 2 / math.sqrt(math.pi)
    return slope


def _gelu(z: Array) -> Array:
    gate, slope = _erf_and_bell(z * math.sqrt(0.5))
    gate += 1
    gate *= 0.5
    slope *= z
    slope *= 1 / math.sqrt(2 * math.pi)
    slope += gate
    z *= gate
    return slope


def _erf_and_bell(z: Array) -> tuple[Array, Array]:
    """Return erf(z) and exp(−z²)."""
    size = np.abs(z)
    np.minimum(size, 27.0 if z.dtype == np.float64 else 6.0, out=size)  # denormal numbers are slow
    bell = np.exp(-size * size)
    if z.dtype == np.float64 or z.size < _FEW:
        return special.erf(z), bell
    # Formula 7.1.26 of Abramowitz and Stegun is as exact as single precision, and vectorises.
    t = 1 / (1 + 0.3275911 * size)
    tail = 1.061405429 * t
    for coefficient in (-1.453152027, 1.421413741, -0.284496736, 0.254829592):
        tail += coefficient
        tail *= t
    tail *= bell
    return np.copysign(1 - tail, z), bell


def _relu_alone(z: Array) -> None:
    np.maximum(z, 0, out=z)


ACTIVATIONS = {
    "relu": Activation(_relu_alone, _relu),
    "tanh": Activation(lambda z: np.tanh(z, out=z), _tanh),
    "erf": Activation(_erf, _erf, 2 / math.sqrt(math.pi)),
    "gelu": Activation(_gelu, _gelu, 1.129),
}
"""The activations by name: max(z, 0), tanh(z), erf(z), and z·Φ(z) with Φ the Gaussian's CDF."""

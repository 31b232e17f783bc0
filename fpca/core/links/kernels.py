"""Kernels, and the link that is a weighted sum of one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from fpca.numerics.types import Array

_BLOCK_ENTRIES = 2**18  # kernel values held at once, so that they stay in cache
_TANGENT_BIAS = 0.5
_AT_THE_CENTRE = 1e-6  # a smaller distance is round-off


def gaussian_kernel(A: Array, B: Array) -> Array:
    """Return exp(−r²/2) for the distance r from each row of A to each row of B."""
    values = _squared_distances(A, B)
    values *= -0.5
    return np.exp(values.clip(-300, None, out=values), out=values)  # denormal numbers are slow


def matern_kernel(A: Array, B: Array) -> Array:
    """Return (1 + r)·exp(−r), Matérn's kernel of order 3/2, for the same distances."""
    distances = np.sqrt(_squared_distances(A, B))
    values = np.exp(-distances)
    distances += 1
    values *= distances
    return values


def laplace_kernel(A: Array, B: Array) -> Array:
    """Return exp(−r) for the same distances."""
    return np.exp(-np.sqrt(_squared_distances(A, B)))


def tangent_kernel(A: Array, B: Array) -> Array:
    """Return the tangent kernel of one wide ReLU layer (Jacot, Gabriel and Hongler, 2018).

    The layer has a bias, which gives the kernel every polynomial degree.
    """
    (A, a), (B, b) = _on_sphere(A), _on_sphere(B)
    cosine = (A @ B.T).clip(-1, 1)
    values = 2 * cosine * np.arccos(-cosine) + np.sqrt(1 - cosine**2)
    values *= a / (2 * math.pi)
    values *= b.T
    return values


def _gaussian_gradients(A: Array, B: Array, weights: Array) -> Array:
    return _pulls(gaussian_kernel(A, B) * weights, A, B)


def _matern_gradients(A: Array, B: Array, weights: Array) -> Array:
    return _pulls(laplace_kernel(A, B) * weights, A, B)


def _laplace_gradients(A: Array, B: Array, weights: Array) -> Array:
    distances = np.sqrt(_squared_distances(A, B))
    distances[distances < _AT_THE_CENTRE] = np.inf  # the kernel's tip counts as flat
    return _pulls(np.exp(-distances) / distances * weights, A, B)


def _tangent_gradients(A: Array, B: Array, weights: Array) -> Array:
    (A, _), (B, b) = _on_sphere(A), _on_sphere(B)
    cosine = (A @ B.T).clip(-1, 1 - 1e-12)
    sine, weights = np.sqrt(1 - cosine**2).clip(1e-6), weights * b[:, 0] / (2 * math.pi)
    # With g(c) the kernel on the sphere, the gradient is g′·B + (g − c·g′)·A.
    along_others = ((2 * np.arccos(-cosine) + cosine / sine) * weights) @ B
    along_own = ((sine - cosine**2 / sine) @ weights)[:, None] * A
    return (along_others + along_own)[:, :-1] / math.sqrt(A.shape[1] - 1)


def _pulls(strengths: Array, A: Array, B: Array) -> Array:
    return strengths @ B - strengths.sum(axis=1, keepdims=True) * A


def _squared_distances(A: Array, B: Array) -> Array:
    squares = A @ (-2 * B).T
    squares += np.vecdot(A, A)[:, None]
    squares += np.vecdot(B, B)
    return np.maximum(squares, 0, out=squares)


def _on_sphere(A: Array) -> tuple[Array, Array]:
    A = np.column_stack([A / math.sqrt(A.shape[1]), np.full(len(A), _TANGENT_BIAS)])
    norms = np.linalg.norm(A, axis=1, keepdims=True)
    return A / norms, norms


KERNELS: dict[str, Callable[[Array, Array], Array]] = {
    "rbf": gaussian_kernel,
    "matern": matern_kernel,
    "laplace": laplace_kernel,
    "ntk": tangent_kernel,
}
"""The kernels by name."""

_GRADIENTS = {
    "rbf": _gaussian_gradients,
    "matern": _matern_gradients,
    "laplace": _laplace_gradients,
    "ntk": _tangent_gradients,
}


def row_blocks(n: int, width: int) -> list[slice]:
    """Cut n rows into blocks whose kernel values against `width` centres take little memory."""
    step = max(512, _BLOCK_ENTRIES // max(width, 1))
    return [slice(start, start + step) for start in range(0, n, step)]


def gradient_metric(gradients: Array, floor: float, power: float = 1.0) -> Array:
    """Return the map under which squared distances follow the mean outer product of `gradients`.

    That product is scaled to a mean eigenvalue of 1 and raised to the `power`. Then `floor` is
    added to each eigenvalue, so that no direction is lost for good.
    """
    values, vectors = np.linalg.eigh(gradients.T @ gradients)
    values = values.clip(0)
    return (vectors * np.sqrt((values / (values.mean() or 1)) ** power + floor)).T


def of_length(metric: Array, Z: Array, length: float) -> Array:
    """Return the multiple of `metric` in which the rows Z lie 1/`length` from their mean."""
    radius = math.sqrt((Z @ metric.T).var(axis=0).sum()) or 1.0
    return metric / (radius * length)


@dataclass(frozen=True, eq=False)
class KernelLink:
    """The function z ↦ offset + slope·z + Σ_j weights_j · k(metric·z + bias, centres_j).

    Parameters
    ----------
    kernel
        The name of k in `KERNELS`.
    metric, bias
        The affine map from z to the space in which the kernel measures distance.
    centres
        Points of that space, one in each row.
    weights
        One number for each centre.
    slope, offset
        The linear part.
    """

    kernel: str
    metric: Array
    bias: Array
    centres: Array
    weights: Array
    slope: Array
    offset: float

    @property
    def inputs(self) -> int:
        """The number of coordinates that the link reads."""
        return len(self.slope)

    def __call__(self, z: Array) -> Array:
        """Return the link's value at each row of z."""
        values = z @ self.slope + self.offset
        for rows in row_blocks(len(z), len(self.centres)):
            points = z[rows] @ self.metric.T + self.bias
            values[rows] += KERNELS[self.kernel](points, self.centres) @ self.weights
        return values

    def gradients(self, z: Array) -> Array:
        """Return the link's gradient at each row of z."""
        gradients = np.empty(z.shape)
        for rows in row_blocks(len(z), len(self.centres)):
            points = z[rows] @ self.metric.T + self.bias
            inner = _GRADIENTS[self.kernel](points, self.centres, self.weights)
            gradients[rows] = inner @ self.metric + self.slope
        return gradients

    def __repr__(self) -> str:
        return f"KernelLink({self.kernel!r}, inputs={self.inputs}, centres={len(self.centres)})"

    def after(self, matrix: Array, shift: Array | None = None) -> "KernelLink":
        """Return the link x ↦ self(matrix · (x − shift))."""
        moved = np.zeros(self.inputs) if shift is None else matrix @ shift
        return replace(
            self,
            metric=self.metric @ matrix,
            bias=self.bias - self.metric @ moved,
            slope=self.slope @ matrix,
            offset=self.offset - float(self.slope @ moved),
        )

    def finished(self, tolerance: float = 0.0) -> "KernelLink":
        """Return the link itself, which is already in the form that users get."""
        return self

    def scaled(self, factor: float, offset: float = 0.0) -> "KernelLink":
        """Return the link factor · self + offset."""
        weights, slope = factor * self.weights, factor * self.slope
        return replace(self, weights=weights, slope=slope, offset=factor * self.offset + offset)

    def arrays(self) -> dict[str, Array]:
        """Return the named arrays from which `from_arrays` builds the link again."""
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "KernelLink":
        """Build the link from the result of `arrays`."""
        parts = (arrays[name] for name in ("metric", "bias", "centres", "weights", "slope"))
        metric, bias, centres, weights, slope = parts
        kernel, offset = str(arrays["kernel"]), float(arrays["offset"])
        return cls(kernel, metric, bias, centres, weights, slope, offset)

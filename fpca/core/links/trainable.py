"""What a link must offer so that Gauss–Newton steps can train it, and the links made of layers."""

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from fpca.core.activations import Activation, activation_named, rounded_relu
from fpca.core.links.protocol import Link
from fpca.numerics.types import Array

_BLOCK = 2048  # rows whose features are held at once


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A link at n points. The derivatives are computed only when they are called for.

    Attributes
    ----------
    values
        The link's n values.
    gradients
        Returns its derivatives in z, in the shape (k, n).
    jacobian
        Returns its derivatives in the parameters, in the shape (parameters, n).
    """

    values: Array
    gradients: Callable[[], Array]
    jacobian: Callable[[], Array]


class Trainable(ABC):
    """A function of a few coordinates z, whose free numbers form one vector."""

    @property
    @abstractmethod
    def inputs(self) -> int:
        """The number of coordinates that the link reads."""

    @property
    @abstractmethod
    def parameters(self) -> Array:
        """The free numbers."""

    @abstractmethod
    def with_parameters(self, parameters: Array) -> Self:
        """Return the link of the same shape that has these `parameters`."""

    @abstractmethod
    def at(self, columns: Array, rounding: float = 0.0, own: Array | None = None) -> Evaluation:
        """Evaluate the link at `columns` of shape (k, n), in their precision.

        Any kink is rounded over the distance `rounding`. If `own` is given, it holds a row of
        parameters for each column, and there is no Jacobian.
        """

    @abstractmethod
    def after(self, matrix: Array, shift: Array | None = None) -> Self:
        """Return the link x ↦ self(matrix · (x − shift))."""

    @abstractmethod
    def balanced(self, projection: Array, idle: float) -> tuple[Self, Array]:
        """Return a link and a projection that give the same function, and suit a weight decay.

        A direction may be dropped if the link reads it less than `idle` times as much as the first.
        """

    @abstractmethod
    def finished(self, tolerance: float = 0.0) -> "Link":
        """Return the same function in the form that users get, which can be scaled and saved.

        It may differ by `tolerance` in root mean square, if that saves units.
        """

    @property
    def groups(self) -> Array | None:
        """A group number for each parameter, if each group's prior variance is to be learned."""
        return None

    def moved(self, step: Array) -> Self:
        """Return the link whose parameters are greater by `step`."""
        return self.with_parameters(self.parameters + step)

    def __call__(self, z: Array) -> Array:
        """Return the link's value at each row of z."""
        return np.concatenate([self.at(columns).values for columns in _blocks(z)])

    def gradients(self, z: Array) -> Array:
        """Return the link's gradient at each row of z."""
        return np.hstack([self.at(columns).gradients() for columns in _blocks(z)]).T


class Layered(Trainable):
    """A link whose parameters are affine layers, of which only the first reads z."""

    def __init__(self, layers: Sequence[Array], activation: str = "relu") -> None:
        self._keep(layers)
        self.activation = activation

    @property
    def inputs(self) -> int:
        return int(self.weights[0].shape[1])

    @property
    def parameters(self) -> Array:
        return np.concatenate([layer.ravel() for layer in self.layers()])

    def layers(self, dtype: DTypeLike = float) -> list[Array]:
        """Return each layer as one matrix of type `dtype`, whose last column is its bias."""
        pairs = zip(self.weights, self.biases, strict=True)
        return [np.concatenate([w, b[:, None]], axis=1, dtype=dtype) for w, b in pairs]

    def with_layers(self, layers: Sequence[Array]) -> Self:
        """Return the link of the same family that has these `layers`."""
        other = copy.copy(self)
        other._keep(layers)
        return other

    def with_parameters(self, parameters: Array) -> Self:
        return self.with_layers(self._split(parameters))

    def at(self, columns: Array, rounding: float = 0.0, own: Array | None = None) -> Evaluation:
        if own is None:
            return self._at(self.layers(columns.dtype), columns, rounding)
        each = self._at(self._split(own), columns.T[:, :, None], rounding)
        return Evaluation(each.values[:, 0], lambda: each.gradients()[:, :, 0].T, each.jacobian)

    def after(self, matrix: Array, shift: Array | None = None) -> Self:
        first = self.weights[0] @ matrix
        bias = self.biases[0] if shift is None else self.biases[0] - first @ shift
        return self.with_layers([np.column_stack([first, bias]), *self.layers()[1:]])

    def balanced(self, projection: Array, idle: float) -> tuple[Self, Array]:
        frame, triangle = np.linalg.qr(projection.T)
        _, sizes, axes = np.linalg.svd(self.weights[0] @ triangle.T, full_matrices=False)
        used = sizes > idle * sizes[0]
        if not used.any():
            return self, projection
        roots, axes = np.sqrt(sizes[used]), axes[used]
        return self.after(triangle.T @ axes.T / roots), roots[:, None] * axes @ frame.T

    @abstractmethod
    def _at(self, layers: list[Array], columns: Array, rounding: float) -> Evaluation:
        """Evaluate these `layers`. They and the `columns` may have a leading axis."""

    def _activation(self, rounding: float) -> Activation:
        name = self.activation
        return rounded_relu(rounding) if name == "relu" else activation_named(name)

    def _keep(self, layers: Sequence[Array]) -> None:
        self.weights = [np.ascontiguousarray(layer[:, :-1], float) for layer in layers]
        self.biases = [np.ascontiguousarray(layer[:, -1], float) for layer in layers]

    def _split(self, flat: Array) -> list[Array]:
        shapes = [(len(weight), weight.shape[1] + 1) for weight in self.weights]
        ends = itertools.accumulate((units * inputs for units, inputs in shapes), initial=0)
        return [
            flat[..., start:stop].reshape(*flat.shape[:-1], *shape)
            for shape, (start, stop) in zip(shapes, itertools.pairwise(ends), strict=True)
        ]


class Pooled(Layered):
    """One affine layer, followed by a function that has no parameters of its own."""

    @abstractmethod
    def _pooled(self, signals: Array, rounding: float) -> tuple[Array, Array]:
        """Return the function's values, and its derivatives in the `signals`."""

    def _at(self, layers: list[Array], columns: Array, rounding: float) -> Evaluation:
        inputs = np.concatenate([columns, np.ones_like(columns[..., :1, :])], axis=-2)
        values, slopes = self._pooled(layers[0] @ inputs, rounding)
        return Evaluation(
            values,
            lambda: layers[0][..., :-1].mT @ slopes,
            lambda: (slopes[:, None] * inputs).reshape(-1, len(values)),
        )


def random_layer(units: int, inputs: int, rng: np.random.Generator) -> Array:
    """Return a layer whose slopes have a length near 1, and whose biases have the spread ½."""
    return rng.standard_normal((units, inputs + 1)) * np.r_[np.full(inputs, inputs**-0.5), 0.5]


def _blocks(z: Array) -> list[Array]:
    return [rows.T.astype(float) for rows in np.split(z, range(_BLOCK, len(z), _BLOCK))]

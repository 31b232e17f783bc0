"""Feedforward networks of any depth."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from fpca.core.activations import activation_named
from fpca.core.backprop import Pass
from fpca.core.links.trainable import Evaluation, Layered, random_layer
from fpca.numerics.types import Array

_BLOCK_ENTRIES = 2**18  # activations held at once, so that they stay in cache


class Network(Layered):
    """The function F(x) = W_L φ(… φ(W_1 x + b_1) …) + b_L, which has one output.

    Parameters
    ----------
    weights
        The matrices W_1 to W_L, each of shape (units, inputs). The last has one row.
    biases
        The vectors b_1 to b_L. They are zero unless given, as in the lecture's networks.
    activation
        φ, which is 'relu', 'tanh', 'erf', 'gelu' or a formula in u, such as 'He3(u)'.
    """

    def __init__(
        self,
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike] | None = None,
        activation: str = "relu",
    ) -> None:
        self.weights = [np.atleast_2d(np.asarray(layer, dtype=float)) for layer in weights]
        if biases is None:
            biases = [np.zeros(len(layer)) for layer in self.weights]
        self.biases = [np.atleast_1d(np.asarray(bias, dtype=float)) for bias in biases]
        activation_named(activation)
        self.activation = activation
        self._check()

    @classmethod
    def constant(cls, value: float, inputs: int) -> "Network":
        """Return the network on `inputs` coordinates that always gives `value`."""
        return cls([np.zeros((1, inputs))], [[value]])

    @classmethod
    def untrained(
        cls, widths: Sequence[int], activation: str, k: int, rng: np.random.Generator
    ) -> "Network":
        """Return a network on k coordinates with random hidden layers, whose output is zero."""
        sizes = itertools.pairwise((k, *widths))
        hidden = [random_layer(units, inputs, rng) for inputs, units in sizes]
        return Network.from_layers([*hidden, np.zeros((1, widths[-1] + 1))], activation)

    @classmethod
    def from_layers(cls, layers: Sequence[Array], activation: str = "relu") -> "Network":
        """Build a network from matrices whose last column is the bias, as `layers` gives them."""
        weights, biases = [layer[:, :-1] for layer in layers], [layer[:, -1] for layer in layers]
        return cls(weights, biases, activation)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Network":
        """Build a network from the named arrays that `arrays` gives."""
        numbers = list(itertools.takewhile(lambda i: f"W{i}" in arrays, itertools.count(1)))
        weights = [np.atleast_2d(arrays[f"W{i}"]) for i in numbers]
        biases = [arrays.get(f"b{i}", np.zeros(len(weights[i - 1]))) for i in numbers]
        return cls(weights, biases, str(arrays.get("activation", "relu")))

    def __call__(self, X: Array) -> Array:
        """Return F at each row of X."""
        values, activation = np.empty(len(X)), activation_named(self.activation)
        for rows in self._blocks(len(X)):
            signal = X[rows].T
            for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
                signal = weight @ signal
                signal += bias[:, None]
                activation.apply(signal)
            values[rows] = self.weights[-1][0] @ signal + self.biases[-1]
        return values

    def gradients(self, X: Array) -> Array:
        """Return ∇F at each row of X."""
        gradients, layers = np.empty(X.shape), self.layers()
        for rows in self._blocks(len(X)):
            forward = Pass(layers, X[rows].T, activation_named(self.activation))
            gradients[rows] = forward.input_slopes(forward.backward()).T
        return gradients

    def __repr__(self) -> str:
        activation = "" if self.activation == "relu" else f", activation={self.activation!r}"
        return f"Network(inputs={self.inputs}, widths={self.widths}{activation})"

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each hidden layer."""
        return tuple(len(layer) for layer in self.weights[:-1])

    @property
    def size(self) -> int:
        """The number of hidden units, which the lecture calls S."""
        return sum(self.widths)

    @property
    def norm_product(self) -> float:
        """The product of the operator norms of all layers, which the lecture calls B."""
        return math.prod(float(np.linalg.norm(layer, 2)) for layer in self.weights)

    @property
    def lipschitz_bound(self) -> float:
        """An upper bound on Λ, from the lesser of B and the sum of the norms of all paths."""
        paths = np.linalg.norm(self.weights[0], axis=1)
        for layer in self.weights[1:]:
            paths = np.abs(layer) @ paths
        steepness = activation_named(self.activation).lipschitz ** len(self.widths)
        return steepness * min(self.norm_product, float(paths[0]))

    def finished(self, tolerance: float = 0.0) -> "Network":
        return self

    def scaled(self, factor: float, offset: float = 0.0) -> "Network":
        """Return the network factor · F + offset."""
        return Network(
            [*self.weights[:-1], factor * self.weights[-1]],
            [*self.biases[:-1], factor * self.biases[-1] + offset],
            self.activation,
        )

    def arrays(self) -> dict[str, Array]:
        """Return the contents of a weights file.

        They are W1, W2, …, then b1, b2, … unless all are zero, and `activation` unless it is ReLU.
        """
        named = {f"W{i}": layer for i, layer in enumerate(self.weights, 1)}
        if any(bias.any() for bias in self.biases):
            named |= {f"b{i}": bias for i, bias in enumerate(self.biases, 1)}
        if self.activation != "relu":
            named["activation"] = np.array(self.activation)
        return named

    def _at(self, layers: list[Array], columns: Array, rounding: float) -> Evaluation:
        forward = Pass(layers, columns, self._activation(rounding))
        slopes = cache(forward.backward)
        return Evaluation(
            forward.output,
            lambda: forward.input_slopes(slopes()),
            lambda: forward.jacobian(slopes()),
        )

    def _blocks(self, n: int) -> list[slice]:
        step = max(64, _BLOCK_ENTRIES // max(self.widths, default=1))
        return [slice(start, start + step) for start in range(0, n, step)]

    def _check(self) -> None:
        if not self.weights or len(self.biases) != len(self.weights):
            raise ValueError("A network needs at least one layer, and one bias for each layer.")
        units = self.weights[0].shape[-1]
        for i, (layer, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            if layer.ndim != 2 or layer.shape[1] != units or not len(layer):
                raise ValueError(
                    f"Layer {i} has shape {layer.shape}, but must be (units, {units}): "
                    "one row for each unit and one column for each input."
                )
            if bias.shape != (len(layer),):
                raise ValueError(f"Layer {i} has {len(layer)} units but bias shape {bias.shape}.")
            if not (np.isfinite(layer).all() and np.isfinite(bias).all()):
                raise ValueError(f"Layer {i} holds NaN or infinite weights.")
            units = len(layer)
        if units != 1:
            raise ValueError(f"The last layer has shape {layer.shape}, but must have one row.")

"""The forward and backward pass of a network, with one column for each sample.

A layer is one matrix, whose last column is its bias. Layers may have leading axes, which hold
several networks that run side by side. A pass works in the precision of its layers.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fpca.core.activations import ACTIVATIONS, Activation
from fpca.numerics.types import Array


class Pass:
    """A forward pass, which keeps what the backward pass needs.

    Parameters
    ----------
    layers
        The matrices of the network, as `Network.layers` gives them.
    columns
        The samples, of shape (inputs, n).
    activation
        The function that follows each hidden layer.
    order
        How the samples are kept in memory. 'F' saves a transposition if `columns` is `X.T`.

    Attributes
    ----------
    inputs
        What each layer reads, above a row of ones for its bias.
    output
        The network's value at each sample.
    """

    def __init__(
        self,
        layers: Sequence[Array],
        columns: Array,
        activation: Activation = ACTIVATIONS["relu"],
        order: Literal["C", "F"] = "C",
    ) -> None:
        self._layers, self._activate = layers, activation.apply_with_slope
        self.inputs = [self._above_ones(columns.shape[:-1], columns, order)]
        self.inputs += [self._above_ones(layer.shape[:-1], columns) for layer in layers[:-1]]
        # With few samples, slicing costs as much as the arithmetic, so each view is made once.
        self._columns, *signals = (read[..., :-1, :] for read in self.inputs)
        self._hidden = list(zip(layers, self.inputs, signals, strict=False))
        self._transposes = [layer[..., :-1].mT for layer in layers[1:]]
        self.again(columns)

    def again(self, columns: Array) -> Array:
        """Run the layers, as they now are, on as many new `columns`, and return the output."""
        self._columns[...] = columns
        self._gates = []
        for layer, read, signal in self._hidden:
            self._gates.append(self._activate(np.matmul(layer, read, out=signal)))
        self.output: Array = (self._layers[-1] @ self.inputs[-1])[..., 0, :]
        return self.output

    def backward(self, weights: Array | None = None) -> list[Array]:
        """Return, for each layer, the derivative of `weights` · output in what that layer writes.

        Each has one column for each sample. The weights are 1 unless they are given. The gradient
        of the weighted sum in layer i is `slopes[i] @ inputs[i].T`.
        """
        slopes = [(np.ones_like(self.output) if weights is None else weights)[..., None, :]]
        for depth in reversed(range(len(self._gates))):
            back, gate = self._transposes[depth], self._gates[depth]
            slope = back * slopes[0] if back.shape[-1] == 1 else back @ slopes[0]
            slope *= gate
            slopes.insert(0, slope)
        return slopes

    def input_slopes(self, slopes: Sequence[Array]) -> Array:
        """Carry the result of `backward` on to the network's inputs, in the shape (inputs, n)."""
        return self._layers[0][..., :-1].mT @ slopes[0]

    def jacobian(self, slopes: Sequence[Array]) -> Array:
        """Turn the result of `backward` into each sample's derivative in every parameter.

        The shape is (parameters, n). The parameters are the layers, flattened one after another.
        """
        sizes = [layer.size for layer in self._layers]
        jacobian = np.empty((sum(sizes), len(self.output)), self.output.dtype)
        blocks = np.split(jacobian, np.cumsum(sizes)[:-1])
        for block, slope, read in zip(blocks, slopes, self.inputs, strict=True):
            np.multiply(slope[:, None], read, out=block.reshape(len(slope), *read.shape))
        return jacobian

    def _above_ones(
        self, shape: tuple[int, ...], columns: Array, order: Literal["C", "F"] = "C"
    ) -> Array:
        size = (*shape[:-1], shape[-1] + 1, columns.shape[-1])
        matrix = np.empty(size, self._layers[0].dtype, order)
        matrix[..., -1, :] = 1
        return matrix


def views(flat: Array, like: Sequence[Array]) -> list[Array]:
    """Return consecutive parts of the vector `flat`, in the shapes of the arrays `like`."""
    pieces = np.split(flat, np.cumsum([part.size for part in like])[:-1])
    return [piece.reshape(part.shape) for piece, part in zip(pieces, like, strict=True)]

"""Sums of gated linear units (Dauphin, Fan, Auli and Grangier, 2017)."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from fpca.core.links.trainable import Pooled, random_layer
from fpca.numerics.types import Array


class Gated(Pooled):
    """The link z ↦ Σ φ(gⱼ)·vⱼ + v₀, which holds products and switches in few parameters.

    Its one layer has the affine functions in this order: the m gates g, the m values v, and v₀.
    """

    @classmethod
    def untrained(cls, count: int, activation: str, k: int, rng: np.random.Generator) -> Self:
        """Return `count` random gates on k coordinates, whose values are zero."""
        values = np.zeros((count + 1, k + 1))
        return cls([np.vstack([random_layer(count, k, rng), values])], activation)

    def finished(self, tolerance: float = 0.0) -> Self:
        return self

    def scaled(self, factor: float, offset: float = 0.0) -> Self:
        """Return the link factor · self + offset."""
        (layer,) = self.layers()
        layer[len(layer) // 2 :] *= factor
        layer[-1, -1] += offset
        return self.with_layers([layer])

    def arrays(self) -> dict[str, Array]:
        """Return the named arrays from which `from_arrays` builds the link again."""
        activation = np.array(self.activation)
        return {"matrix": self.weights[0], "bias": self.biases[0], "activation": activation}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Build the link from the result of `arrays`."""
        return cls([np.column_stack([arrays["matrix"], arrays["bias"]])], str(arrays["activation"]))

    def _pooled(self, signals: Array, rounding: float) -> tuple[Array, Array]:
        m = signals.shape[-2] // 2
        gates, values = signals[..., :m, :].copy(), signals[..., m:-1, :]
        slopes = self._activation(rounding).apply_with_slope(gates) * values
        last = signals[..., -1:, :]
        total = (gates * values).sum(axis=-2) + last[..., 0, :]
        return total, np.concatenate([slopes, gates, np.ones_like(last)], axis=-2)

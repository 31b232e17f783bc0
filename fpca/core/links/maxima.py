"""The difference of two maxima of affine functions."""

from typing import Self

import numpy as np

from fpca.core.links.trainable import Pooled, random_layer
from fpca.core.network import Network
from fpca.numerics.types import Array


class Maxima(Pooled):
    """The link z ↦ maxⱼ aⱼ − maxⱼ bⱼ, whose one layer holds the affine functions a and then b.

    Every ReLU network has this form, whatever its depth (Arora, Basu, Mianjy and Mukherjee, 2018).
    """

    @classmethod
    def untrained(cls, count: int, k: int, rng: np.random.Generator) -> Self:
        """Return the difference of two equal maxima of `count` random pieces."""
        return cls([np.tile(random_layer(count, k, rng), (2, 1))])

    def finished(self, tolerance: float = 0.0) -> Network:
        """Return the ReLU network that takes the maxima by a knockout of pairs."""
        (pieces,), layers = self.layers(), []
        while len(pieces) > 2:
            halves = pieces.reshape(2, len(pieces) // 2, -1)
            rounds = (halves.shape[1] + 1) // 2
            a, b = np.vstack(list(halves[:, :rounds])), np.vstack(list(halves[:, -rounds:]))
            # max(a, b) = ReLU(a − b) + ReLU(b) − ReLU(−b)
            layers.append(np.vstack([a - b, b, -b]))
            pieces = np.c_[np.kron([1, 1, -1], np.eye(len(a))), np.zeros(len(a))]
        return Network.from_layers([*layers, pieces[:1] - pieces[1:]])

    def _pooled(self, signals: Array, rounding: float) -> tuple[Array, Array]:
        halves = signals.reshape(*signals.shape[:-2], 2, signals.shape[-2] // 2, signals.shape[-1])
        peaks, softness = halves.max(axis=-2, keepdims=True), max(rounding / 2, 1e-12)
        shares = np.exp(((halves - peaks) / softness).clip(-30))
        totals = shares.sum(axis=-2, keepdims=True)
        peaks += softness * np.log(totals)
        totals[..., 1, :, :] *= -1
        return peaks[..., 0, 0, :] - peaks[..., 1, 0, :], (shares / totals).reshape(signals.shape)

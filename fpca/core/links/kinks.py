"""A ReLU layer as its kinks: Σ ±|aⱼ·z + bⱼ| plus an affine function.

In this form no unit can face the wrong way, and two units that share a kink are one.
"""

from collections.abc import Sequence

import numpy as np

from fpca.core.links.regression import least_squares
from fpca.core.links.trainable import Pooled, Trainable
from fpca.core.network import Network
from fpca.numerics.types import Array

_MOST_SIGNS = 16  # kinks for which every choice of their units' sides is tried
_SAME = 1e-9  # the slope below which a linear part is round-off


class Kinks(Pooled):
    """The link Σ signs[j]·|tⱼ| + t₀, whose one `layer` holds the affine functions t, t₀ last."""

    def __init__(self, layer: Array, signs: Array) -> None:
        super().__init__([layer])
        self.signs = signs

    @classmethod
    def fitted(cls, units: Array, z: Array, y: Array) -> "Kinks":
        """Return the least-squares link whose kinks lie where the affine `units` are zero."""
        inputs = np.vstack([z, np.ones(len(y))])
        solution = least_squares(np.vstack([np.abs(units @ inputs), inputs]), y)
        weights, affine = np.split(solution, [len(units)])
        layer = np.vstack([(np.abs(weights[:, None]) + _SAME) * units, affine])
        return cls(layer, np.copysign(1, weights))

    def finished(self, tolerance: float = 0.0) -> Network:
        """Return the ReLU network of fewest units that is this function.

        |t| = 2·ReLU(t) − t = 2·ReLU(−t) + t, so the sides that the units face can absorb the
        linear part. What they leave takes the other side of one kink, or else two more units.
        """
        (layer,), signs = self.layers(), self.signs
        units, free = layer[:-1], min(len(signs), _MOST_SIGNS)
        sides = np.ones((2**free, len(signs)))
        sides[:, :free] -= 2 * (np.arange(2**free)[:, None] >> np.arange(free) & 1)
        left = layer[-1] - (sides * signs) @ units
        sizes, least = np.sum(left[:, :-1] ** 2, axis=1), max(tolerance, _SAME) ** 2
        hidden, rest = sides[sizes.argmin(), :, None] * units, left[sizes.argmin()]
        if sizes.min() <= least:
            return _layer(hidden, [*2 * signs, rest[-1]])
        lengths = np.sum(units[:, :-1] ** 2, axis=1) + 1e-300
        along = left[:, :-1] @ units[:, :-1].T / lengths
        row, j = np.unravel_index(np.argmin(sizes[:, None] - along**2 * lengths), along.shape)
        other = left[row] - along[row, j] * units[j]
        if np.sum(other[:-1] ** 2) > least:
            return _layer(np.vstack([hidden, rest, -rest]), [*2 * signs, 1, -1, 0])
        hidden, share = sides[row, :, None] * units, along[row, j] * sides[row, j]
        weights = 2 * signs + share * (np.arange(len(signs)) == j)
        return _layer(np.vstack([hidden, -hidden[j]]), [*weights, -share, other[-1]])

    def _pooled(self, signals: Array, rounding: float) -> tuple[Array, Array]:
        signs, sizes = (
            self.signs.astype(signals.dtype),
            np.linalg.norm(self.weights[0][:-1], axis=1),
        )
        widths = (rounding * sizes[:, None] + 1e-30).astype(signals.dtype)
        slopes = np.ones_like(signals)
        units, sides = signals[..., :-1, :], slopes[..., :-1, :]
        sides[:] = units.clip(-widths, widths) / widths
        kinks = sides * (units - widths * sides / 2) + widths / 2
        sides *= signs[:, None]
        return signs @ kinks + signals[..., -1, :], slopes


def kinks_of(link: Trainable) -> tuple[Array, Array]:
    """Return the affine units of a ReLU layer at slope 1, and their weights. Others have none."""
    hidden, weights = np.zeros((0, link.inputs + 1)), np.zeros(0)
    if isinstance(link, Kinks):
        hidden, weights = link.layers()[0][:-1], 2 * link.signs
    elif isinstance(link, Network) and (len(link.widths), link.activation) == (1, "relu"):
        hidden, weights = link.layers()[0], link.layers()[1][0, :-1]
    sizes = np.linalg.norm(hidden[:, :-1], axis=1) + 1e-30
    return hidden / sizes[:, None], weights * sizes


def _layer(hidden: Array, output: Sequence[float]) -> Network:
    return Network.from_layers([hidden, np.array([output])])


def one_fewer(units: Array, weights: Array) -> tuple[Array, Array]:
    """Merge the two kinks that are closest, for their weight and for the rows that cross them."""
    if len(units) == 1:
        return units[:0], weights[:0]

    def density(biases: Array) -> Array:
        return np.exp(-(biases.clip(-6, 6) ** 2) / 2)

    masses = weights * density(units[:, -1])
    sizes, normals = np.abs(masses) + 1e-30, units / np.linalg.norm(units, axis=1, keepdims=True)
    cosines = normals @ normals.T
    costs = (1 + 1e-6 - np.abs(cosines)) / (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    i, j = np.unravel_index(costs.argmin(), costs.shape)
    unit = sizes[i] * units[i] + np.copysign(sizes[j], cosines[i, j]) * units[j]
    unit /= np.linalg.norm(unit[:-1]) + 1e-30
    weight = (masses[i] + masses[j]) / density(unit[-1])
    others = ~np.isin(np.arange(len(units)), [i, j])
    return np.vstack([units[others], unit]), np.r_[weights[others], weight]

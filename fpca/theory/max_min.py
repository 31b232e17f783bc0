"""A small network as a max-min formula of affine functions, as the proof of Lemma 8 uses it."""

from dataclasses import dataclass

import numpy as np

from fpca.core.network import Network
from fpca.numerics.types import Array

MAX_LEAVES = 2**20


@dataclass(frozen=True, eq=False)
class MaxMin:
    """The function F(x) = max over i of min over j of `leaves`[i, j] · (x, 1)."""

    leaves: Array

    def __call__(self, X: Array) -> Array:
        return np.array([(self.leaves @ np.r_[x, 1]).min(axis=1).max() for x in X])


def max_min(network: Network) -> MaxMin:
    """Return the ReLU `network` as a maximum of minima of affine functions.

    Two networks whose weights agree in shape and sign get formulas of the same shape, so their
    affine functions can be compared one by one.

    Each unit is kept as P − Q, where P and Q are maxima of affine functions. Then
    ReLU(P − Q) = max(P, Q) − Q, and P − Q is the max over P's pieces of the min over Q's.
    """
    constant = np.eye(network.inputs + 1)[-1:]
    affine, *later = network.layers()
    units = [(row[None], 0 * constant) for row in affine]
    for layer in later:
        rectified = [(np.vstack([plus, minus]), minus) for plus, minus in units]
        units = []
        for *row, bias in layer:
            plus, minus = bias * constant, 0 * constant
            for weight, pair in zip(row, rectified, strict=True):
                first, second = pair if weight >= 0 else pair[::-1]
                plus, minus = _sum(plus, abs(weight) * first), _sum(minus, abs(weight) * second)
            units.append((plus, minus))
    ((plus, minus),) = units
    return MaxMin(_sum(plus, -minus).reshape(len(plus), len(minus), -1))


def _sum(first: Array, second: Array) -> Array:
    """Return the pieces of the sum of two maxima, which has one for each pair of their pieces."""
    if len(first) * len(second) > MAX_LEAVES:
        raise ValueError(f"The formula has more than {MAX_LEAVES:,} leaves: use a smaller network.")
    return (first[:, None] + second).reshape(-1, first.shape[1])

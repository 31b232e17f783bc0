"""A true ε-net over the networks of given widths and bounded weights."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fpca.nets import sphere
from fpca.nets.enumerated import BLOCK, Enumerated
from fpca.numerics import checks
from fpca.numerics.types import Array


@dataclass(frozen=True, kw_only=True)
class Grid(Enumerated):
    """The ε-net of Chen, Klivans and Meka (2022), which lists every weight of a network.

    Once the hidden units have length 1, the output weights of a network whose layers' norms
    multiply to at most B have length at most B. So they are listed from −B to B.

    Parameters
    ----------
    k
        The largest dimension of V.
    widths
        The number of units in each hidden layer.
    resolution
        The angle between neighbouring hidden units in radians, and the step between neighbouring
        output weights.
    bound
        B.
    budget
        The most members that the net may have.
    """

    bound: float
    budget: float = 2e9

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("net.bound", self.bound)

    def covering_distance(self, m: int) -> float:
        """Return c such that each network F on R^m has a member F̂ with |F(z) − F̂(z)| ≤ c‖z‖.

        It is a worst case, and as a bar for a low loss it would accept nearly anything.
        """
        turns = sum(sphere.covering_radius(i, self.resolution) for i in [m, *self.widths[:-1]])
        rounding = math.sqrt(self.widths[-1]) * self.resolution / 2
        # A layer of w unit rows has norm at most √w, and moves by at most √w times their turn.
        return math.sqrt(math.prod(self.widths)) * (self.bound * turns + rounding)

    @property
    def _steps(self) -> int:
        return math.ceil(self.bound / self.resolution - 0.5)

    def _output_count(self) -> int:
        return int((2 * self._steps + 1) ** self.widths[-1])

    def _score(self, gram: Array, cross: Array) -> Iterator[tuple[Array, Array]]:
        # aᵀGa − 2cᵀa is linear in (G, c), so a block of losses is one matrix product.
        statistics = np.hstack([gram.reshape(len(gram), -1), cross])
        for start in range(0, self._output_count(), BLOCK):
            outputs, terms = _outputs(self._steps, self.resolution, self.widths[-1], start)
            yield statistics @ terms.T, outputs


@lru_cache(maxsize=4)
def _outputs(steps: int, spacing: float, width: int, start: int) -> tuple[Array, Array]:
    """Return a block of output layers a, and for each the terms (aaᵀ, −2a) of its loss."""
    shape = (2 * steps + 1,) * width
    index = np.arange(start, min(start + BLOCK, math.prod(shape)))
    outputs = spacing * (np.column_stack(np.unravel_index(index, shape)) - steps)
    squares = (outputs[:, :, None] * outputs[:, None, :]).reshape(len(outputs), -1)
    return outputs, np.hstack([squares, -2 * outputs])

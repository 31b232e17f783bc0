"""What the finite nets share: counting, the budget, and a lazy search in order of loss.

Scale symmetry is removed by giving every hidden unit an incoming weight vector of length 1, taken
from a net on the sphere; a unit's scale moves on into the next layer, and so ends in the output
weights. Permutation symmetry is removed by listing each layer's units in the order of that net.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from fpca.core.context import Context
from fpca.core.network import Network
from fpca.nets import sphere
from fpca.numerics import checks
from fpca.numerics.types import Array

BLOCK = 2**18
"""The number of members that are scored at once."""
_SHORTLIST = 128
_ROWS = 4096


@dataclass(frozen=True, kw_only=True)
class Enumerated(ABC):
    """A finite net of networks without biases. Subclasses say how the output layer is chosen."""

    k: int
    widths: Sequence[int]
    resolution: float = 0.1
    budget: float
    """The most members that a net may have."""

    def __post_init__(self) -> None:
        checks.whole("net.k", self.k)
        checks.positive("net.resolution", self.resolution)
        checks.positive("net.budget", self.budget)
        checks.widths("net.widths", self.widths)

    @abstractmethod
    def _output_count(self) -> int:
        """Return the number of output layers for each choice of hidden layers."""

    @abstractmethod
    def _score(self, gram: Array, cross: Array) -> Iterator[tuple[Array, Array]]:
        """Yield blocks of losses, less the mean of y², and the output weights that give them.

        For a batch of hidden layers with w last units, `gram` holds those units' mean products with
        each other, in the shape (batch, w, w), and `cross` their mean products with y. The losses
        have the shape (batch, outputs), and the weights broadcast to (batch, outputs, w).
        """

    def size(self, m: int) -> int:
        """Return the number of members of the net on a subspace of dimension m."""
        if m == 0:
            return 1
        return self._output_count() * math.prod(
            math.comb(sphere.count(inputs, self.resolution) + width - 1, width)
            for inputs, width in zip([m, *self.widths], self.widths, strict=False)
        )

    def check_budget(self) -> None:
        """Refuse a net whose last and largest search is past the budget."""
        if self._fits():
            return
        ladder = (digits * 10.0**power for power in range(-6, 0) for digits in range(10, 100))
        coarser = (replace(self, resolution=r) for r in ladder if r > self.resolution)
        finest = next((net.resolution for net in coarser if net._fits()), None)
        advice = (
            f"The finest resolution that fits is net.resolution={finest:.2g}."
            if finest
            else "No resolution fits: use net=fitted, or a smaller teacher."
        )
        raise ValueError(
            f"At resolution {self.resolution:g} the net has {self._described_size()} members, "
            f"past net.budget={self.budget:.3g}.\n{advice}"
        )

    def __call__(self, z: Array, y: Array, context: Context) -> Iterator[Network]:
        """Yield every member in order of its square loss on the pairs, in bounded memory."""
        if context.m == 0:
            yield Network.constant(0, 0)
            return
        self.check_budget()
        floor = -math.inf
        while shortlist := self._best_above(floor, z, y):
            yield from (network for _, network in shortlist)
            floor = shortlist[-1][0]

    def _log_size(self) -> float:
        """Return roughly log₁₀ of the size, which is quick even where an exact count is not."""
        return sum(
            width * max(0, math.log10(sphere.count(inputs, self.resolution)) - math.log10(width))
            for inputs, width in zip([self.k, *self.widths], self.widths, strict=False)
        )

    def _fits(self) -> bool:
        return self._log_size() < 400 and self.size(self.k) <= self.budget

    def _described_size(self) -> str:
        if self._log_size() < 4000:
            return f"{Decimal(self.size(self.k)):.2e}"
        return f"over 1e+{self._log_size():.0f}"

    def _best_above(self, floor: float, z: Array, y: Array) -> list[tuple[float, Network]]:
        """Return the best members whose loss exceeds `floor`, from one pass over the net.

        The list ends between two different losses, so the next pass skips no tied member.
        """
        found: list[tuple[float, list[Array]]] = []
        ceiling = math.inf
        for inner, units, chosen, losses, outputs in self._scored_blocks(z, y):
            if losses.min() > ceiling:
                continue
            rows, columns = np.nonzero((losses > floor) & (losses <= ceiling))
            values = losses[rows, columns]
            pool = np.r_[values, [loss for loss, _ in found]]
            if len(pool) > _SHORTLIST:
                ceiling = np.partition(pool, _SHORTLIST)[_SHORTLIST]
            outputs = np.broadcast_to(outputs, (*losses.shape, self.widths[-1]))
            found = [member for member in found if member[0] <= ceiling] + [
                (losses[i, j], [*inner, units[chosen[i]], outputs[i, j].copy()])
                for i, j in zip(rows[values <= ceiling], columns[values <= ceiling], strict=True)
            ]
        return [(loss, Network(layers)) for loss, layers in sorted(found, key=lambda m: m[0])]

    def _scored_blocks(
        self, z: Array, y: Array
    ) -> Iterator[tuple[Sequence[Array], Array, Array, Array, Array]]:
        """Yield inner layers, possible last units, choices among them, losses and outputs."""
        *inner_units, units = (
            sphere.points(inputs, self.resolution) for inputs in [z.shape[1], *self.widths[:-1]]
        )
        batch = max(1, BLOCK // max(self._output_count(), self.widths[-1] ** 2))
        for inner in _layer_choices(inner_units, self.widths):
            gram, cross = _mean_products([*inner, units], z, y)
            choices = itertools.combinations_with_replacement(range(len(units)), self.widths[-1])
            while len(chosen := np.array(list(itertools.islice(choices, batch)))):
                batch_gram = gram[chosen[:, :, None], chosen[:, None, :]]
                for losses, outputs in self._score(batch_gram, cross[chosen]):
                    yield inner, units, chosen, losses, outputs


def _layer_choices(units: Sequence[Array], widths: Sequence[int]) -> Iterator[list[Array]]:
    if not units:
        yield []
        return
    for layer in itertools.combinations_with_replacement(units[0], widths[0]):
        for rest in _layer_choices(units[1:], widths[1:]):
            yield [np.array(layer), *rest]


def _mean_products(layers: Sequence[Array], z: Array, y: Array) -> tuple[Array, Array]:
    """Return the Gram matrix of the last layer's responses, and their products with y."""
    units = len(layers[-1])
    gram, cross = np.zeros((units, units)), np.zeros(units)
    for start in range(0, len(y), _ROWS):
        responses = z[start : start + _ROWS].T
        for layer in layers:
            responses = layer @ responses
            np.maximum(responses, 0, out=responses)
        gram += responses @ responses.T
        cross += responses @ y[start : start + _ROWS]
    return gram / len(y), cross / len(y)

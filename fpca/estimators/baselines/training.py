"""One perceptron under AdamW, whose training can be resumed."""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fpca.core.activations import activation_named
from fpca.core.backprop import Pass, views
from fpca.core.network import Network
from fpca.dynamics.stages import next_stage
from fpca.numerics.types import Array

_BETAS, _EPSILON = (0.9, 0.999), 1e-8


@dataclass(frozen=True)
class Recipe:
    """The settings among which `AdamW` chooses."""

    activation: str
    learning_rate: float
    weight_decay: float


class Training:
    """What `torch.optim.AdamW` does on mean square loss, from the start of `torch.nn.Linear`.

    X and y are in single precision. If it `keeps_history`, then `history` holds the network at the
    start and at each step that a trace scores, by that step.
    """

    def __init__(
        self,
        X: Array,
        y: Array,
        widths: Sequence[int],
        batch_size: int,
        recipe: Recipe,
        rng: np.random.Generator,
        keeps_history: bool = False,
    ) -> None:
        self.recipe, self.steps, self._X, self._y = recipe, 0, X, y
        self._start = [
            rng.uniform(-1, 1, (units, inputs + 1)) / math.sqrt(inputs)
            for inputs, units in itertools.pairwise([X.shape[1], *widths, 1])
        ]
        self._flat = np.concatenate([layer.ravel() for layer in self._start], dtype=np.float32)
        self._moments = np.zeros((2, len(self._flat)), np.float32)
        self._batches = _batches(len(y), batch_size, rng)
        self.history = {0: self._network()} if keeps_history else {}

    def branch(self, recipe: Recipe) -> "Training":
        """Return a copy that goes on under `recipe`, and leaves this training as it is."""
        other = copy.copy(self)
        other.recipe, other._flat, other._moments = recipe, self._flat.copy(), self._moments.copy()
        other.history = dict(self.history)
        return other

    @np.errstate(over="ignore", invalid="ignore")
    def cycle(self, steps: int) -> Network:
        """Take `steps` more steps, as the learning rate falls along a cosine to zero.

        Return the network, or the constant zero if training diverged.
        """
        flat, (momentum, power), recipe = self._flat, self._moments, self.recipe
        gradient, activation = np.empty_like(flat), activation_named(recipe.activation)
        layers, gradients = views(flat, self._start), views(gradient, self._start)
        for step, batch in zip(range(steps), self._batches, strict=False):
            forward = Pass(layers, self._X[batch].T, activation, "F")
            slopes = forward.backward(2 / len(batch) * (forward.output - self._y[batch]))
            for part, slope, read in zip(gradients, slopes, forward.inputs, strict=True):
                np.matmul(slope, read.T, out=part)
            momentum += (1 - _BETAS[0]) * (gradient - momentum)
            power += (1 - _BETAS[1]) * (gradient * gradient - power)
            self.steps += 1
            rate = recipe.learning_rate * (1 + math.cos(math.pi * step / steps)) / 2
            first, second = 1 - _BETAS[0] ** self.steps, math.sqrt(1 - _BETAS[1] ** self.steps)
            flat *= 1 - rate * recipe.weight_decay
            flat -= rate * second / first * momentum / (np.sqrt(power) + _EPSILON * second)
            if step % 32 == 0:  # dead units decay into denormal numbers, which are slow
                flat[np.abs(flat) < 1e-9] = 0
                self._moments[np.abs(self._moments) < 1e-25] = 0
            if self.history and self.steps == next_stage(self.steps - 1):
                self.history[self.steps] = self._network()
        return self._network()

    def _network(self) -> Network:
        if not np.isfinite(self._flat).all():
            return Network.constant(0, self._X.shape[1])
        return Network.from_layers(views(self._flat, self._start), self.recipe.activation)


def _batches(n: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from np.array_split(rng.permutation(n), math.ceil(n / size))

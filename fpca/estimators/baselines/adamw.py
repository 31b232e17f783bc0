"""The practitioner's rival: a multilayer perceptron, trained for many epochs by AdamW."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fpca.core.activations import activations_named
from fpca.core.network import Network
from fpca.core.source import Rows, Source
from fpca.core.subspace import Subspace
from fpca.estimators.base import Predicting, Staged
from fpca.estimators.baselines.problem import Problem
from fpca.estimators.baselines.training import Recipe, Training
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_HELD_OUT = 0.1
_LEAST_EPOCHS = 10  # of a training of fixed length
_RACE = ((1, None), (2, 4), (4, 2), (8, 1))  # each round's cycles, and its runners
_UNINFORMATIVE = 0.9  # a held-out loss above this says nothing of which recipe will succeed
_FOUND = 0.15  # at this held-out loss the race is over
_GOAL = 1e-5
_PROGRESS = 0.9  # the factor by which a cycle must lower the loss to count as an improvement
_CHANGES = ((1 / 3, 1), (1, 1 / 3), (1, 1), (1, 3))  # factors on the learning rate and the decay
_MOST_CYCLES = 16  # after the race


@dataclass(frozen=True, eq=False)
class _Checkpoint:
    training: Training
    network: Network
    loss: float


@dataclass(eq=False, repr=False)
class AdamW(Predicting, Staged):
    """A perceptron on all of x, trained by AdamW (Loshchilov and Hutter, 2019).

    Training runs in cycles, in each of which the learning rate falls along a cosine. A tenth of the
    samples is held out to judge every cycle. First, all combinations of the settings race for
    cycles of doubling length, and fewer of them run in each round. Then the best network goes on
    with one setting changed at a time, until no change lowers its loss by a tenth, the loss is
    1e-5, or 16 more cycles have run. Only then does `staged_fit` yield, to show the history of the
    network that was kept.

    Parameters
    ----------
    widths
        The number of units in each hidden layer.
    steps
        None trains as above. A number trains each combination once, for that many batches or ten
        epochs, whichever is more. If there is only one combination, no sample is then held out.
    batch_size
        The number of samples in each step.
    learning_rates, weight_decays, activations
        The values to try. While no network predicts better than the mean label, those listed first
        stay longest in the race.
    whiten
        Whether to make X white first. 'scale' only gives each column mean 0 and variance 1.
    random_state
        The seed of the start and of the order of the samples.

    Attributes
    ----------
    network_, predictor_
        The learned function, as a `Network` with the chosen `activation`, and as a `Predictor`.
    learning_rate_, weight_decay_
        The settings of that network's last cycle.
    steps_
        The number of batches on which that network was trained.
    """

    label = "AdamW"
    csq = False

    widths: Sequence[int] = (64, 64)
    steps: int | None = None
    batch_size: int = 128
    learning_rates: Sequence[float] = (0.01,)
    weight_decays: Sequence[float] = (0.3, 1.0)
    whiten: bool | str = True
    random_state: Any = 0
    activations: Sequence[str] = ("relu", "gelu", "tanh")

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        sizes = [source.d, *checks.widths("widths", self.widths)]
        if self.steps is not None:
            checks.whole("steps", self.steps)
        batch = checks.whole("batch_size", self.batch_size)
        weights = sum(map(math.prod, itertools.pairwise(sizes))) * (2 + len(self._recipes()))
        return Cost(4 * source.n * source.d + 56 * weights + 32 * batch * sum(sizes))

    def _recipes(self) -> list[Recipe]:
        rates = checks.positives("learning_rates", self.learning_rates)
        decays = checks.positives("weight_decays", self.weight_decays)
        combinations = itertools.product(activations_named(self.activations), rates, decays)
        return [Recipe(*combination) for combination in combinations]

    def _fit(self, rows: Rows) -> None:
        for _ in self._stages(rows, every=False):
            pass

    def _stages(self, rows: Rows, every: bool = True) -> Iterator[int]:
        self.preflight(rows)
        problem = Problem.of(rows)
        best = self._best(problem, every)
        recipe, history = best.training.recipe, best.training.history
        self.learning_rate_, self.weight_decay_ = recipe.learning_rate, recipe.weight_decay
        for steps, network in (history | {best.training.steps: best.network}).items():
            self.steps_ = steps
            self.network_ = self._network(problem.unscaled(network), Subspace(np.eye(rows.d)))
            yield steps

    def _best(self, problem: Problem, keeps_history: bool) -> _Checkpoint:
        recipes = self._recipes()
        judges = len(recipes) > 1 or self.steps is None
        (X, y), held_out = problem.split(math.ceil(_HELD_OUT * problem.distinct) if judges else 0)
        widths, batch = checks.widths("widths", self.widths), int(self.batch_size)
        trainings = [
            Training(X, y, widths, batch, recipe, self._rng(), keeps_history) for recipe in recipes
        ]
        if self.steps is not None:
            steps = max(int(self.steps), _LEAST_EPOCHS * len(y) // batch)
            return min((_cycle(one, one.recipe, steps, held_out) for one in trainings), key=_loss)
        steps = max(min(16 * math.isqrt(len(y)), 2000), len(y) // batch)
        best = _raced(trainings, steps, held_out)
        return _climbed(best, activations_named(self.activations), 2 * steps, held_out)


def _raced(trainings: list[Training], steps: int, held_out: tuple[Array, Array]) -> _Checkpoint:
    """Return the best network of any round.

    The race goes on while the loss stays high, since a network that first memorises its samples
    can find the directions thousands of steps later.
    """
    latest = [_cycle(one, one.recipe, math.ceil(steps / 8), held_out) for one in trainings]
    best = min(latest, key=_loss)  # on noisy labels, so short a training may be the best
    for cycles, runners in _RACE:
        trainings = [checkpoint.training for checkpoint in latest[:runners]]
        latest = [_cycle(one, one.recipe, cycles * steps, held_out) for one in trainings]
        latest.sort(key=lambda checkpoint: min(checkpoint.loss, _UNINFORMATIVE))
        best = min([best, *latest], key=_loss)
        if best.loss < _FOUND:
            break
    return best


def _climbed(
    best: _Checkpoint, activations: list[str], steps: int, held_out: tuple[Array, Array]
) -> _Checkpoint:
    """Go on from `best` with each activation, and then with one change at a time."""
    if not _GOAL < best.loss < _UNINFORMATIVE:
        return best
    # One activation may find the directions first, and another then fit the link best.
    recipes = [replace(best.training.recipe, activation=name) for name in activations]
    best = min([best, *(_cycle(best.training, one, steps, held_out) for one in recipes)], key=_loss)
    change = failures = 0
    for _ in range(_MOST_CYCLES):
        if failures == len(_CHANGES) or best.loss <= _GOAL:
            break
        recipe, (rate, decay) = best.training.recipe, _CHANGES[change % len(_CHANGES)]
        recipe = Recipe(recipe.activation, rate * recipe.learning_rate, decay * recipe.weight_decay)
        tried = _cycle(best.training, recipe, steps, held_out)
        if tried.loss < _PROGRESS * best.loss:
            failures = 0
        else:
            change, failures = change + 1, failures + 1
        best = min(best, tried, key=_loss)
    return best


def _cycle(
    training: Training, recipe: Recipe, steps: int, held_out: tuple[Array, Array]
) -> _Checkpoint:
    X, y = held_out
    branch = training.branch(recipe)
    network = branch.cycle(steps)
    return _Checkpoint(branch, network, float(np.sum((network(X) - y) ** 2)) / max(len(y), 1))


def _loss(checkpoint: _Checkpoint) -> float:
    return checkpoint.loss

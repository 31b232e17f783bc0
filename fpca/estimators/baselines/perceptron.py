"""A perceptron that is tuned by cross-validation, the usual neural rival on real tables."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpca.core.source import Rows, Source
from fpca.core.subspace import Subspace
from fpca.estimators.base import Predicting
from fpca.estimators.baselines.problem import Problem, folds
from fpca.estimators.baselines.training import Recipe, Training
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_CYCLES = (16, 64, 256, 1024, 4096)  # steps; each cycle goes on from the one before
_BATCH_SIZE = 128
_PROGRESS = 0.97  # the factor by which a cycle must lower the error for another to follow


@dataclass(eq=False, repr=False)
class Perceptron(Predicting):
    """A ReLU perceptron (Rumelhart, Hinton and Williams, 1986) for tables with few or noisy rows.

    It is trained as `AdamW` is, in cycles of growing length. Cross-validation chooses the weight
    decay and the number of cycles, and the last training uses all rows.

    Parameters
    ----------
    widths
        The number of units in each hidden layer.
    learning_rate
        The learning rate at the start of each cycle.
    weight_decays
        The values to try.
    whiten
        'scale' gives each column mean 0 and variance 1. True makes X white.
    random_state
        The seed of the folds, of the start and of the order of the rows.

    Attributes
    ----------
    network_, predictor_
        The learned function, as a `Network` and as a `Predictor`.
    weight_decay_, steps_
        The chosen settings.
    """

    label = "Perceptron"
    csq = False

    widths: Sequence[int] = (64, 64)
    learning_rate: float = 0.01
    weight_decays: Sequence[float] = (0.3, 3.0)
    whiten: bool | str = "scale"
    random_state: Any = 0

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        sizes = [source.d, *checks.widths("widths", self.widths)]
        checks.positive("learning_rate", self.learning_rate)
        checks.positives("weight_decays", self.weight_decays)
        weights = sum(map(math.prod, itertools.pairwise(sizes)))
        return Cost(16 * source.n * source.d + 160 * weights + 32 * _BATCH_SIZE * sum(sizes))

    def _fit(self, rows: Rows) -> None:
        self.preflight(rows)
        problem = Problem.of(rows)
        splits = folds(problem.groups, self._rng())
        errors = {
            (decay, cycles): error
            for decay in checks.positives("weight_decays", self.weight_decays)
            for cycles, error in enumerate(self._errors(problem, splits, decay), 1)
        }
        self.weight_decay_, cycles = min(errors, key=errors.__getitem__)
        training = self._training(problem.X, problem.y, self.weight_decay_)
        networks = [training.cycle(steps) for steps in _CYCLES[:cycles]]
        self.steps_ = training.steps
        self.network_ = self._network(problem.unscaled(networks[-1]), Subspace(np.eye(rows.d)))

    def _errors(
        self, problem: Problem, splits: list[tuple[Array, Array]], decay: float
    ) -> list[float]:
        """Return the square error on held-out rows after each cycle, until it stops falling."""
        X, y, errors = problem.X, problem.y, [math.inf]
        trainings = [(self._training(X[train], y[train], decay), test) for train, test in splits]
        for steps in _CYCLES:
            residuals = np.hstack([one.cycle(steps)(X[test]) - y[test] for one, test in trainings])
            errors.append(float(np.mean(residuals**2)))
            if errors[-1] > _PROGRESS * errors[-2] or errors[-1] < 1e-3:
                break
        return errors[1:]

    def _training(self, X: Array, y: Array, decay: float) -> Training:
        widths = checks.widths("widths", self.widths)
        recipe = Recipe("relu", self.learning_rate, decay)
        return Training(X, y, widths, _BATCH_SIZE, recipe, self._rng())

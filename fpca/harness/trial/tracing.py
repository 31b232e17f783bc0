"""Scoring an estimator while it trains."""

import copy
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np

from fpca.core.network import Network
from fpca.core.predictor import Predictor
from fpca.core.subspace import Subspace
from fpca.data import InputLaw, Synthetic
from fpca.dynamics.sgd import Course
from fpca.dynamics.stages import next_stage
from fpca.estimators.told import BayesAMP
from fpca.harness.trial import scoring
from fpca.harness.trial.build import Components
from fpca.messages.quadrature import gaussian_draws
from fpca.numerics.types import Array
from fpca.theory import amp_limit
from fpca.theory.sgd import reduced, sgd_limit

_FEW = 512  # coordinates, which a block of quasi-random test rows can still cover


class _EvenGaussian(InputLaw):
    """Quasi-random rows of N(0, I), whose sampling error does not hide a run's gap to its limit."""

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        return gaussian_draws(1, 2 ** math.ceil(math.log2(n)), d, rng)[0, :n]


class Tracer:
    """Follows the fit of a `model` on n samples. The model is only asked to predict.

    Attributes
    ----------
    seconds
        The time spent scoring, which is no part of the estimator's own time.
    """

    def __init__(self, components: Components, model: Any, n: int) -> None:
        self._components, self._model, self._n = components, model, n
        self._task, self.seconds = components.task, 0.0
        self._rows: dict[int, dict[str, float]] = {}
        self._scorers: dict[int, Callable[[Any], dict[str, float]]] = {}

    def follow(self, stages: Iterable[Any]) -> None:
        """Run the `stages` of the fit to their end, and score some of them and the final state."""
        step, due = -1, 0
        for given in stages:
            step = _checked(given, max(step, 0))
            if step >= due:
                self._score(step)
                due = next_stage(step)
        if step >= 0:
            self._score(step)  # again, since a fit may finish its work after its last yield

    def columns(self, final: dict[str, float]) -> dict[str, list[float]]:
        """Return the trace, with theory's prediction where there is one. A gap is NaN.

        It ends on the `final` metrics of the fit, which may have come from other test rows.
        """
        if not (rows := list(self._rows.values())):
            return {}
        rows[-1] = {name: final.get(name, value) for name, value in rows[-1].items()}
        names = dict.fromkeys(name for row in rows for name in row)
        trace = {name: [row.get(name, math.nan) for row in rows] for name in names}
        predicted = self._predicted(np.array(trace["step"]))
        return trace | {name: values.tolist() for name, values in predicted.items()}

    def _score(self, step: int) -> None:
        start = time.perf_counter()
        row: dict[str, float] = {"step": step}
        if (seen := getattr(self._model, "n_samples_seen_", None)) is not None:
            row["samples_seen"] = int(seen)
        if small := self._reduced():
            row |= self._scorer(small.inputs)(SimpleNamespace(network_=small, predict=small))
        else:
            row |= self._scorer(self._task.d)(self._model)
        self._rows[step] = row
        self.seconds += time.perf_counter() - start

    def _reduced(self) -> Network | None:
        """Return a network on x in fewer coordinates, where it is scored in a time free of d."""
        task, predictor = self._task, getattr(self._model, "predictor_", None)
        if not (task.teacher and task.is_ideal and isinstance(predictor, Predictor)):
            return None
        if hasattr(self._model, "components_") or not (network := scoring.network_of(self._model)):
            return None
        is_narrow = task.teacher.k + len(network.weights[0]) < min(task.d, _FEW)
        return reduced(network, task.teacher.subspace) if is_narrow else None

    def _scorer(self, d: int) -> Callable[[Any], dict[str, float]]:
        """Return the scorer of the task or, for a smaller d, of its teacher on the first axes."""
        if d not in self._scorers:
            components = copy.copy(self._components)
            if d < self._task.d and (teacher := self._task.teacher):
                on_axes = replace(teacher, subspace=Subspace(np.eye(teacher.k, d)))
                components.task = Synthetic(on_axes, _EvenGaussian())
            self._scorers[d] = scoring.scorer(components)
        return self._scorers[d]

    def _predicted(self, steps: Array) -> dict[str, Array]:
        task, model = self._task, self._model
        if not (task.teacher and task.is_ideal):
            return {}
        if isinstance(course := getattr(model, "course_", None), Course):
            return sgd_limit(course, task.teacher, steps, task.noise)
        if isinstance(model, BayesAMP):
            return amp_limit(task.teacher, self._n, steps, task.noise)
        return {}


def _checked(step: Any, least: int) -> int:
    if not (isinstance(step, Real) and float(step).is_integer() and least <= float(step)):
        raise ValueError(
            f"staged_fit must yield the number of steps so far, which is whole and at least "
            f"{least} here, not {step!r}."
        )
    return int(float(step))

"""Scoring an estimator while it trains."""

import math
import time
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from fpca.dynamics.stages import next_stage, per_decade
from fpca.estimators.told import BayesAMP
from fpca.harness.trial import probes
from fpca.harness.trial.build import Components
from fpca.harness.trial.scoring import Scorer
from fpca.numerics.types import Array
from fpca.theory import amp_limit
from fpca.theory.sgd import sgd_limit, why_no_limit

_CLOCKS = ("step", "samples_seen")


class Tracer:
    """Follows the fit of a `model` on n samples. The model is only asked to predict.

    `seconds` is the time spent scoring, which is no part of the estimator's own. After `columns`,
    `notes` says under `no_ode` why a run of SGD lacks its ODE.
    """

    def __init__(self, components: Components, model: Any, n: int) -> None:
        self._components, self._model, self._n = components, model, n
        self.seconds, self.notes = 0.0, dict[str, str]()
        self._scorer = Scorer(components, n)
        self._rows: dict[int, dict[str, Any]] = {}
        self._limit: dict[str, Array] = {}

    def follow(self, stages: Iterable[Any]) -> None:
        """Run the `stages` of the fit to their end, and score some of them and the final state."""
        step, due = -1, 0
        with per_decade(self._components.config["trace"]):
            for given in stages:
                step = _checked(given, max(step, 0))
                if step >= due:
                    self._score(step)
                    due = next_stage(step)
        if step >= 0:
            self._score(step)  # again, since a fit may finish its work after its last yield

    def columns(self, final: dict[str, float]) -> dict[str, list[float]]:
        """Return the trace's numbers, with theory's prediction where there is one. A gap is NaN.

        It ends on the `final` metrics of the fit, which may have come from other test rows.
        """
        rows = [{k: v for k, v in row.items() if not np.ndim(v)} for row in self._rows.values()]
        if not rows:
            return {}
        rows[-1] |= {name: final[name] for name in rows[-1].keys() & final.keys() - {*_CLOCKS}}
        names = dict.fromkeys(name for row in rows for name in row)
        trace = {name: [row.get(name, math.nan) for row in rows] for name in names}
        self._limit = self._predicted(np.array(trace["step"]))
        return trace | {name: one.tolist() for name, one in self._limit.items() if one.ndim == 1}

    def arrays(self) -> dict[str, Array]:
        """Return each array of the trace as `trace/NAME`, with a first axis for `trace/step`.

        One that changes its shape, or that some steps lack, is given as `trace/NAME/STEP`.
        """
        found = {f"predicted_{name}": one for name, one in self._limit.items() if one.ndim > 1}
        for name in dict.fromkeys(name for row in self._rows.values() for name in row):
            each = {
                step: row[name] for step, row in self._rows.items() if np.ndim(row.get(name, 0))
            }
            if len(each) == len(self._rows) and len(set(map(np.shape, each.values()))) == 1:
                found[name] = np.array(list(each.values()))
            else:
                found |= {f"{name}/{step}": one for step, one in each.items()}
        found |= {"step": np.array(list(self._rows))} if found else {}
        return {f"trace/{name}": one for name, one in found.items()}

    def _score(self, step: int) -> None:
        start = time.perf_counter()
        row: dict[str, Any] = {"step": step}
        if (seen := getattr(self._model, "n_samples_seen_", None)) is not None:
            row["samples_seen"] = int(seen)
        row |= self._scorer(self._model, is_step=True)
        taken = [*row, *_CLOCKS, "predicted_M", "predicted_Q"]
        for name, value in probes.measure(self._components, self._model, taken, True).items():
            if value is not None:  # an array is copied, since the model may go on to change it
                row[name] = np.array(value) if np.ndim(value) else float(value)
        self._rows[step] = row
        self.seconds += time.perf_counter() - start

    def _predicted(self, steps: Array) -> dict[str, Array]:
        task, model = self._components.task, self._model
        teacher = task.teacher if task.is_ideal else None
        if isinstance(model, BayesAMP) and teacher:
            return amp_limit(teacher, self._n, steps, task.noise)
        if not hasattr(model, "course_"):
            return {}
        if reason := why_no_limit(model.course_, teacher):
            self.notes["no_ode"] = reason
        if reason or not teacher:
            return {}
        limit = sgd_limit(model.course_, teacher, steps, task.noise)
        if np.isnan(limit["predicted_alignment"][-1]):
            self.notes["no_ode"] = (
                "The ODE ends early, since it diverges or becomes too costly to follow: lower "
                "estimator.step or samples."
            )
        return limit


def _checked(step: Any, least: int) -> int:
    if not (isinstance(step, Real) and float(step).is_integer() and least <= float(step)):
        raise ValueError(
            f"staged_fit must yield the number of steps so far, which is whole and at least "
            f"{least} here, not {step!r}."
        )
    return int(float(step))

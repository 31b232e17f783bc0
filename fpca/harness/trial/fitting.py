"""One fit at one sample size, from drawing its rows to scoring it."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fpca.core.predictor import Predictor
from fpca.harness.trial import nested, probes, scoring
from fpca.harness.trial.build import Components
from fpca.harness.trial.tracing import Tracer
from fpca.numerics.types import Array
from fpca.store import Point

_FEW = 20
"""Up to this n, or d + 1, an estimator may have too few samples to start."""


@dataclass(frozen=True)
class Trial:
    """The outcome of one fit.

    Its `bundles` are the `arrays` and, where the estimator has them, the `model` and the `weights`.
    """

    point: Point
    bundles: dict[str, dict[str, Array]]


class _EqualLabels(ValueError):
    """All the labels drawn are equal, which is a result at any n."""


def run(components: Components, n: int, cache: Path | None = None) -> Trial:
    """Fit a new estimator on n samples, and score it.

    `cache` is a folder in which processes share the limit and the leaps of each link.
    """
    with components.seeded("estimator"):
        return _run(components, n, cache)


def _run(components: Components, n: int, cache: Path | None) -> Trial:
    model, limits = components.estimator(), scoring.limits(components.task, n, cache)
    leaps = scoring.leaps(components.task, cache)
    tracer = Tracer(components, model, n) if components.config.get("trace") else None
    try:
        seconds = _fit(components, model, n, tracer)
        learned = nested.unwrapped(model, components.task.d)
        values = scoring.score(components, learned, n) | {"fit_seconds": seconds} | limits
    except ValueError as error:
        cause = gist(error)
        if not (isinstance(error, _EqualLabels) or _had_too_few(components, n, cause)):
            raise
        metrics, arrays = _split(scoring.nothing_learned(components, model) | limits)
        point = Point(n, metrics, f"too few samples: {cause}", notes=leaps)
        return Trial(point, {"arrays": arrays})
    metrics, arrays = _split(values | probes.measure(components, model, taken=values))
    reason = getattr(learned, "stop_reason_", None)
    notes, trace = leaps | nested.chosen(model), tracer.columns(metrics) if tracer else {}
    if tracer:
        notes, arrays = notes | tracer.notes, tracer.arrays() | arrays
    point = Point(n, metrics, reason and str(reason), notes=notes, trace=trace)
    return Trial(point, {"arrays": arrays} | _saved(components, learned))


def gist(error: BaseException) -> str:
    """Return the line of an `error` that names its cause."""
    lines = str(error).strip().splitlines() or [""]
    # A search whose fits all fail gives their tracebacks, each of which ends in its cause.
    causes = [line for line in lines[1:] if re.match(r"[\w.]+(Error|Exception): ", line)]
    return f"{lines[0]} {causes[-1]}" if causes and "fits failed" in lines[0] else lines[0]


def _fit(components: Components, model: Any, n: int, tracer: Tracer | None = None) -> float:
    """Fit the `model`, and return the seconds that it took itself, without drawing or tracing."""
    with components.seeded("data"):
        source = components.source(n)
        given = source.arrays() if source.in_memory else (source,)
    if n == 1 or (source.in_memory and np.ptp(given[-1]) == 0):
        raise _EqualLabels("all labels are equal")
    method = "fit" if source.in_memory else "fit_source"
    start = time.perf_counter() - source.drawing_seconds
    if tracer and hasattr(model, f"staged_{method}"):
        tracer.follow(getattr(model, f"staged_{method}")(*given))
        start += tracer.seconds
    else:
        getattr(model, method)(*given)
    start += getattr(model, "compile_seconds_", 0.0)
    return time.perf_counter() - source.drawing_seconds - start


def _saved(components: Components, learned: Any) -> dict[str, dict[str, Array]]:
    """Return the `model` and the `weights` as plain arrays, where the estimator has them."""
    bundles = {}
    if isinstance(predictor := getattr(learned, "predictor_", None), Predictor):
        bundles["model"] = predictor.arrays()
        if names := components.task.columns:
            bundles["model"]["columns"] = np.array(names)
    if (network := scoring.network_of(learned)) and not getattr(learned, "has_other_labels", False):
        bundles["weights"] = network.arrays()
    return bundles


def _had_too_few(components: Components, n: int, cause: str) -> bool:
    """Return whether an error came from a lack of samples, and not from a fault.

    Any library words its refusal in its own way, and a fault may mention rows too. So the proof
    is that the same estimator works once it has more samples.
    """
    few = max(components.task.d + 1, _FEW)
    if n > few or not re.search(r"(?i)sample|\brows?\b", cause):
        return False
    try:
        more = int(min(2 * few, components.task.max_rows))
        _fit(components, model := components.estimator(), more)
        scoring.score(components, nested.unwrapped(model, components.task.d), more)
    except _EqualLabels:
        return True
    except ValueError:
        return False
    return True


def _split(values: dict[str, Any]) -> tuple[dict[str, float], dict[str, Array]]:
    """Return the numbers and the arrays apart, without the values that are None."""
    given = {name: value for name, value in values.items() if value is not None}
    metrics = {name: float(value) for name, value in given.items() if not np.ndim(value)}
    return metrics, {name: np.asarray(given[name]) for name in given if name not in metrics}

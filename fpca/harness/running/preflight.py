"""Checking a cell before any data is drawn: its parameters, its net and its memory."""

import bisect
from contextlib import suppress
from typing import Any

from fpca.data import Simulated
from fpca.dynamics.stages import per_decade
from fpca.estimators.baselines.online_sgd import OnlineSGD
from fpca.harness.running import memory
from fpca.harness.spec import Spec
from fpca.harness.trial.build import Components
from fpca.numerics.cost import Cost

_WITHOUT_ROWS = {
    "stream": {"_target_": "fpca.data.Stream"},
    "simulated": {"_target_": "fpca.data.Simulated"},
}
_SCORING_ROWS = 4000
_OF_PREDICTIONS = {"test_loss", "test_error"}


def check(spec: Spec, components: Components, n: int, limit: tuple[float, str]) -> Cost:
    """Return what a fit at `n` costs in all, or raise `ValueError` if the cell cannot run.

    `limit` is the bytes that the cell may use, and what sets that limit.
    """
    estimator = components.estimator()
    if not hasattr(estimator, "fit"):
        raise ValueError("An estimator needs a method fit(X, y).")
    levels = spec.stop_when.keys()
    if spec.search and not (components.task.teacher or levels & _OF_PREDICTIONS):
        raise ValueError(
            f"A table has no teacher, so no fit has a value of {' or '.join(levels)} to search "
            "by: use stop_when.test_loss."
        )
    if spec.search and levels <= _OF_PREDICTIONS and not hasattr(estimator, "predict"):
        raise ValueError(
            f"{type(estimator).__name__} finds directions and predicts nothing, so its search "
            "could never succeed: add a level such as stop_when.overlap=0.8."
        )
    # scikit-learn's checks are private. If a release renames them, the fit still names the mistake.
    if hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params"):
        estimator._validate_params()
    components.component("probes")
    with per_decade(spec.config["trace"]):  # a fit that tunes itself keeps each scored step
        cost = _cost(estimator, components.source(n))
    if cost.memory > limit[0]:
        raise ValueError(
            f"At n={n:,} and d={spec.config['d']:,} it needs {memory.size(cost.memory)}, and "
            f"{limit[1]} allows {memory.size(limit[0])}: {_remedy(components, n, limit[0])}."
        )
    return cost


def _cost(estimator: Any, source: Any) -> Cost:
    if not (source.in_memory or hasattr(estimator, "fit_source")):
        raise ValueError(f"{type(estimator).__name__} needs its rows in memory: use source=rows.")
    # An estimator that states no cost is taken to copy its rows once.
    own = estimator.preflight(source) if hasattr(estimator, "preflight") else Cost(source.memory)
    if isinstance(source, Simulated) and isinstance(estimator, OnlineSGD):  # it draws no row of R^d
        return Cost(own.memory + memory.INTERPRETER)
    fixed = memory.INTERPRETER + 8 * _SCORING_ROWS * source.d
    return Cost(own.memory + source.memory + fixed, own.net_size)


def _remedy(components: Components, n: int, limit: float) -> str:
    """Return advice on the settings under which the cell would fit."""
    estimator = components.estimator()

    def fits(size: int, source: dict[str, str] | None = None) -> bool:
        with suppress(ValueError):
            return _cost(estimator, components.source(size, source)).memory <= limit
        return False

    largest = bisect.bisect_left(range(1, n), True, key=lambda size: not fits(size))
    unit = 10 ** max(len(str(largest)) - 2, 0)
    remedy = f"keep samples at or below {largest // unit * unit}" if largest > 1 else "lower d"
    unrefined = " with estimator.refine=false" * (getattr(estimator, "refine", None) is True)
    if unrefined:
        estimator.refine = False
    sources = [f"source={name}" for name, node in _WITHOUT_ROWS.items() if fits(n, node)]
    return f"{remedy}, or use {' or '.join(sources)}{unrefined}" if sources else remedy

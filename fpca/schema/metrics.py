"""The table of metrics, and the one definition of success."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from fpca.schema.names import unknown


@dataclass(frozen=True)
class Metric:
    """What the store, the harness and the reports need to know of one metric.

    Parameters
    ----------
    name
        The name under which it is logged.
    label
        The words that stand for it on an axis or above a column.
    higher_is_better
        Its direction, or None if neither direction is better.
    worst
        The score of a run that failed, or None if such a run has no score.
    level
        The usual level of success, or None if success is not judged by this metric.
    """

    name: str
    label: str
    higher_is_better: bool | None = None
    worst: float | None = None
    level: float | None = None

    @property
    def sign(self) -> str:
        """The sign that stands between the metric and a level that it meets."""
        return "≥" if self.higher_is_better else "≤"

    def meets(self, value: Any, level: float) -> Any:
        """Return whether `value`, a number or an array, is at `level` or better. NaN is not."""
        return value >= level if self.higher_is_better else value <= level


METRICS = {
    metric.name: metric
    for metric in (
        Metric("test_loss", "test loss", False, math.inf, 0.1),
        Metric("test_error", "test error", False, 1.0, 0.05),
        Metric("training_loss", "training loss", False, math.inf),
        Metric("overlap", "overlap", True, 0.0, 0.8),
        Metric("spectral_overlap", "spectral overlap", True, 0.0, 0.8),
        Metric("subspace_error", "subspace error", False, 1.0, 0.5),
        Metric("weight_error", "weight error", False, 1.0, 0.01),
        Metric("alignment", "alignment", True, 0.0, 0.5),
        Metric("predicted_overlap", "predicted overlap", True),
        Metric("predicted_alignment", "predicted alignment", True),
        Metric("predicted_test_loss", "predicted test loss", False),
        Metric("optimal_overlap", "optimal overlap", True),
        Metric("optimal_test_loss", "optimal test loss", False),
        Metric("statistical_overlap", "statistical overlap", True),
        Metric("statistical_test_loss", "statistical test loss", False),
        Metric("set_aside", "share of labels set aside"),
        Metric("n_components", "directions found"),
        Metric("n_units", "hidden units"),
        Metric("fit_seconds", "seconds per fit", False),
        Metric("rounds", "rounds"),
        Metric("net_size", "net size"),
        Metric("candidates_tried", "candidates tried"),
        Metric("teacher.information_leap", "information leap"),
        Metric("teacher.generative_leap", "generative leap"),
    )
}
"""Every number that the harness logs once for a fit or for its teacher, by name."""

JUDGED = tuple(name for name, metric in METRICS.items() if metric.level is not None)
"""The names of the metrics by which success can be judged."""


@dataclass(frozen=True)
class Criterion:
    """The one rule of success: a fit succeeds if its `metric` is at `level` or better."""

    metric: str
    level: float

    def __post_init__(self) -> None:
        checked_level(self.metric, self.level)

    def __str__(self) -> str:
        metric = METRICS[self.metric]
        return f"{metric.label} {metric.sign} {self.level:g}"

    def is_met(self, scores: Any) -> Any:
        """Return whether the `scores` of a fit, or those in each row of a table, succeed."""
        return METRICS[self.metric].meets(scores.get(self.metric, math.nan), self.level)


def criteria(stop_when: Mapping[str, float], measured: Collection[str]) -> list[Criterion]:
    """Return the criteria at which some fits aim, the main one first.

    Those are the levels of their `stop_when` or, if they have none of its metrics, the usual levels
    of the test loss and the overlap. A metric that is not among the `measured` judges nothing.
    """
    levels = {name: stop_when[name] for name in JUDGED if name in stop_when and name in measured}
    usual = {name: METRICS[name].level for name in ("test_loss", "overlap") if name in measured}
    return [Criterion(name, level or 0.0) for name, level in (levels or usual).items()]


def label(name: str) -> str:
    """Return the printed label of the metric `name`, which may also be a probe's."""
    whole, coordinate = split(name)
    words = METRICS[whole].label if whole in METRICS else whole.replace("_", " ")
    return f"{words} with z{coordinate}" if coordinate else words


def split(name: str) -> tuple[str, int | None]:
    """Return the metric and the coordinate J of a name such as `overlap/J`, or it and None."""
    whole, _, part = name.rpartition("/")
    return (whole, int(part)) if whole in METRICS and part.isdecimal() else (name, None)


def checked_level(name: str, level: object) -> float:
    """Return `level` as a float, or raise `ValueError` if it is no level of success for `name`."""
    if name not in JUDGED:
        raise ValueError(unknown("metric of success", name, JUDGED))
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(
            f"A level of {name} must be a number between 0 and 1, such as "
            f"{METRICS[name].level:g}, not {level!r}."
        )
    return float(level)


def is_success(scores: Mapping[str, float], levels: Mapping[str, float]) -> bool:
    """Return whether a run may stop, since a fit's `scores` meet all the `levels` that they hold.

    A fit that holds none of those metrics stops nothing. So one set of levels can serve both the
    estimators that predict and those that only find directions.
    """
    met = [Criterion(*pair).is_met(scores) for pair in levels.items() if pair[0] in scores]
    return bool(met) and all(met)


def shortfall(scores: Mapping[str, float], levels: Mapping[str, float]) -> float:
    """Return how many times as far from a perfect score a fit is as the hardest of `levels` allows.

    A loss of 0.3 against a level of 0.1 gives 3, and so does an overlap of 0.4 against 0.8. A fit
    that holds none of those metrics gives infinity.
    """
    ratios = []
    for name in levels.keys() & scores.keys():
        perfect = 1 if METRICS[name].higher_is_better else 0
        ratio = (scores[name] - perfect) / (levels[name] - perfect)
        ratios.append(math.inf if math.isnan(ratio) else ratio)
    return max(ratios, default=math.inf)

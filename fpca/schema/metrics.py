"""The table of metrics, and the one definition of success.

F is the teacher and F̂ the fit. U is the teacher's subspace, and V the one that was found. The
predicted, optimal and statistical values hold as d grows with n/d fixed, on Gaussian inputs.

Each round of Algorithm 1 also logs the fields of its `Round`, as in `eigengap/round_0`.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from fpca.schema.names import unknown


@dataclass(frozen=True)
class Metric:
    """What the store, the harness and the reports need to know of one metric.

    `worst` is the score of a run that failed, and `level` the usual level of success. Those two and
    the direction are None where the metric has none.
    """

    name: str
    label: str
    higher_is_better: bool | None = None
    worst: float | None = None
    level: float | None = None

    @property
    def meaning(self) -> str:
        """What it measures, for the reference."""
        return _MEANINGS[self.name]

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

_MEANINGS = {
    "test_loss": "E(F̂ − F)² / Var F on fresh samples with clean labels. On a table, it is 1 − R².",
    "test_error": "For labels ±1, the share of predictions with the wrong sign.",
    "training_loss": "The mean square error on the training rows, with their noise, over Var F.",
    "overlap": "‖UᵀV‖²_F / max(dim U, dim V). It is 1 only if V = U, and about k/d for a guess.",
    "spectral_overlap": "The overlap of the filtered moments' directions, before refinement.",
    "subspace_error": "The sine of the largest principal angle from U to V.",
    "weight_error": "The largest sine between a shallow teacher's unit and its learned match.",
    "alignment": "The share of the squared norm of a network's first layer that lies in U.",
    "predicted_overlap": "The overlap that theory predicts for this method.",
    "predicted_alignment": "In a trace, the alignment that the ODE of SGD predicts.",
    "predicted_test_loss": "In a trace, the test loss that theory predicts.",
    "optimal_overlap": "The overlap of message passing that knows the link and the noise.",
    "optimal_test_loss": "The test loss of message passing that knows the link and the noise.",
    "statistical_overlap": "The best overlap of a method with unlimited time.",
    "statistical_test_loss": "The least test loss of a method with unlimited time.",
    "set_aside": "The share of the training labels that the fit ignored as wrong.",
    "n_components": "The number of directions that the data supported.",
    "n_units": "The number of hidden units in the learned network.",
    "fit_seconds": "The estimator's own time, without drawing rows or scoring.",
    "rounds": "The number of rounds of Algorithm 1.",
    "net_size": "The size of the largest net.",
    "candidates_tried": "The number of candidates that were scored.",
    "teacher.information_leap": "The link's leap for methods that correlate the labels with x.",
    "teacher.generative_leap": "The link's leap for methods that may transform the labels.",
}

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

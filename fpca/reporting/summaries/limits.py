"""The limit of efficient methods, as it was stored with the runs.

It is the state evolution of message passing that knows the link: see `fpca.theory`.
"""

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from fpca.numerics.types import Array
from fpca.reporting.summaries.defaults import is_default
from fpca.theory.curve import Curve

LIMITED = ("overlap", "test_loss")
"""The metrics that have a limit."""
THE_LIMIT = (
    "The limit is what message passing reaches as d → ∞ when it is told the link; no efficient "
    "method is believed to do better."
)
THE_LEAPS = (
    "The CSQ and SQ exponents are max(1, leap/2), for the information leap and the generative "
    "leap. They are the powers of d that correlational queries, and any statistical queries, need."
)
IGNORING_THE_BASIS = "methods that ignore the basis"
Arrays = Callable[[str, int], Mapping[str, Array]]


class LimitCurve:
    """The best overlap and test loss of one task against n/d. It is read on first use.

    `read` returns an array with the columns n/d, overlap and test loss, or None.
    """

    def __init__(self, read: Callable[[], Array | None]) -> None:
        self._read = read

    def __repr__(self) -> str:
        return "curve"

    @cached_property
    def _curve(self) -> Curve | None:
        rows = self._read()
        return None if rows is None else Curve(rows[:, 0], rows[:, 1:2], rows[:, 2], np.zeros(0))

    def at(self, metric: str, ratios: Array) -> Array:
        """Return the limit of `metric` at each n/d of `ratios`, or NaN if it is not known."""
        if metric not in LIMITED or self._curve is None:
            return np.full(len(ratios), np.nan)
        return np.asarray(getattr(self._curve, metric)(ratios))

    def needs(self, metric: str, level: float) -> float:
        """Return the n/d from which `metric` meets `level`: ∞ if never, NaN if not known."""
        if metric not in LIMITED or self._curve is None:
            return math.nan
        if metric == "overlap":
            return float(self._curve.ratios_for_overlap(level)[0])
        return self._curve.ratio_for_loss(level)


def has_basis(settings: Mapping[str, object]) -> bool:
    """Return whether the task with these `settings` gives U a place that a method could exploit."""
    return "subspace" in settings and not is_default("subspace", settings)


def limit_curves(table: pd.DataFrame, task: list[str], arrays: Arrays) -> pd.Series:
    """Return the limit curve of each row of `table`, or None.

    Rows that agree in the seed and in the settings `task` share one, which `arrays` reads. A link
    whose generative leap is above 2 has none, since it is learned only beyond any n ∝ d.
    """
    alike = table.groupby([*task, "seed"], dropna=False).ngroup()
    logged = table.reindex(columns=["optimal_overlap", "optimal_test_loss"]).notna().any(axis=1)
    logged &= ~(table.reindex(columns=["teacher.generative_leap"]).iloc[:, 0].astype(float) > 2)
    firsts = table[["run_id", "n"]].assign(alike=alike)[logged].drop_duplicates("alike").to_numpy()
    curves = {key: LimitCurve(_reader(arrays, run, int(n))) for run, n, key in firsts}
    return pd.Series(list(map(curves.get, alike)), table.index, dtype=object)


def needed_by_seed(rows: pd.DataFrame, metric: str, level: float) -> dict[int, float]:
    """Return the n at which the limit meets `level`, for each seed of `rows` that has a limit."""
    if "limit_curve" not in rows:
        return {}
    columns = zip(rows["seed"], rows["d"], rows["limit_curve"], strict=True)
    curves = {seed: (d, curve) for seed, d, curve in columns if isinstance(curve, LimitCurve)}
    needed = {seed: d * curve.needs(metric, level) for seed, (d, curve) in curves.items()}
    return {seed: n for seed, n in needed.items() if not math.isnan(n)}


def _reader(arrays: Arrays, run: str, n: int) -> Callable[[], Array | None]:
    def read() -> Array | None:
        try:
            return arrays(run, n).get("optimal_curve")
        except OSError:  # the artifacts were deleted, and the rest of the report still stands
            return None

    return read

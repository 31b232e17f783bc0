"""The limit of efficient methods and the statistical limit, as they were stored with the runs."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
import pandas as pd

from fpca.numerics.types import Array
from fpca.reporting.summaries.defaults import is_default
from fpca.schema.metrics import Criterion
from fpca.theory.curve import Curve

LIMITED = {"overlap": 0.0, "test_loss": 1.0}
"""The metrics that have a limit, with the score of a guess."""
CURVES = {"limit": "limit_curve", "statistical limit": "statistical_curve"}
"""The two limits, with the columns of a tidy table that hold them."""
THE_LIMIT = "The limit is for efficient methods, as d → ∞."
THE_LEAPS = "The CSQ and SQ exponents are the lower bounds max(1, leap/2)."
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


def limit_curves(
    table: pd.DataFrame, task: list[str], arrays: Arrays, kind: str = "optimal"
) -> pd.Series:
    """Return the curve of the "optimal" or "statistical" `kind` for each row of `table`, or None.

    Rows that agree in the seed and in the settings `task` share one, which `arrays` reads. A link
    whose generative leap is above 2 has no optimal one, since no efficient n ∝ d learns it.
    """

    def read(run: str, n: int) -> Array | None:
        with suppress(OSError):  # the artifacts were deleted, and the rest of the report stands
            return arrays(run, int(n)).get(f"{kind}_curve")
        return None

    alike = table.groupby([*task, "seed"], dropna=False).ngroup()
    logged = table.reindex(columns=[f"{kind}_{name}" for name in LIMITED]).notna().any(axis=1)
    if kind == "optimal" and "teacher.generative_leap" in table:
        logged &= ~(table["teacher.generative_leap"].astype(float) > 2)
    firsts = table[["run_id", "n"]].assign(alike=alike)[logged].drop_duplicates("alike").to_numpy()
    curves = {key: LimitCurve(partial(read, run, n)) for run, n, key in firsts}
    return pd.Series(list(map(curves.get, alike)), table.index, dtype=object)


def needed_by_seed(rows: pd.DataFrame, aim: Criterion, name: str = "limit") -> dict[int, float]:
    """Return the n at which the limit `name` meets an `aim`, for each seed of `rows` with one."""
    columns = zip(rows["seed"], rows["d"], rows.get(CURVES[name], ()), strict=False)
    curves = {seed: (d, curve) for seed, d, curve in columns if isinstance(curve, LimitCurve)}
    needed = {seed: d * curve.needs(aim.metric, aim.level) for seed, (d, curve) in curves.items()}
    return {seed: n for seed, n in needed.items() if not math.isnan(n)}

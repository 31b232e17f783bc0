"""The limit of efficient methods and the statistical limit, as they were stored with the runs."""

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
    def curve(self) -> Curve | None:
        """The curve, unless its array has been deleted."""
        rows = self._read()
        return None if rows is None else Curve(rows[:, 0], rows[:, 1:2], rows[:, 2], np.zeros(0))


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


def curves_by_seed(rows: pd.DataFrame, name: str) -> dict[int, Curve]:
    """Return the curve of the limit `name` for each seed of the tidy `rows` that has one."""
    pairs = zip(rows["seed"], rows.get(CURVES[name], ()), strict=False)
    return {seed: one.curve for seed, one in pairs if isinstance(one, LimitCurve) and one.curve}


def needed_by_seed(rows: pd.DataFrame, aim: Criterion, name: str = "limit") -> dict[int, float]:
    """Return the n at which the limit `name` meets an `aim`, for each seed of `rows` with one."""
    needed = {}
    for seed, curve in curves_by_seed(rows, name).items() if aim.metric in LIMITED else ():
        ratio = curve.ratios_for_overlap if aim.metric == "overlap" else curve.ratio_for_loss
        needed[seed] = rows["d"].iloc[0] * float(np.ravel(ratio(aim.level))[0])
    return needed

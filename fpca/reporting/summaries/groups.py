"""Splitting a table so that nothing but seeds is ever averaged."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from fpca.reporting.summaries.defaults import LOSS_SCALE, is_default
from fpca.reporting.summaries.statistics import Estimate
from fpca.reporting.summaries.tasks import numbered, task_names
from fpca.reporting.summaries.tidy import is_in_target, present, settings, task_settings
from fpca.schema import series
from fpca.schema.names import unknown
from fpca.store import natural

_CARRIED = ("method", "class", "estimator", "filter", "target", "d", "whitened")
_RESULT = (*asdict(Estimate(0)), "seeds", "failed", "statistic", "run_ids")
RECORDS = ("record", "settings", "advice")
"""The columns of a summary from which its legends, captions and notes are made."""
Group = tuple[dict[str, Any], pd.DataFrame]


def split(table: pd.DataFrame, axes: Sequence[str]) -> Iterator[Group]:
    """Yield the rows of each series at each point of `axes`, with the keys that describe them.

    A series is one value of every setting, and of the code's version, that is not an axis. The
    axis "ladder" keeps all values of n together, or all the steps of a trace.
    """
    table = with_axes(table[table["status"] != "pending"], axes).reset_index(drop=True)
    if table.empty:
        return
    free, points = free_settings(table, axes), [axis for axis in axes if axis != "ladder"]
    # The settings on the axes count for naming, since they may fix the others.
    columns = [c for c in coordinates(table) if c in free or c not in ("seed", "n", "step")]
    # An n that follows from the point, or that is just the length of a trace, tells nothing apart.
    fixing = [c for c in columns if c != "n"] if "step" in table else ["d", *points]
    free = [column for column in free if column != "n" or not _is_fixed(table, "n", fixing)]
    table.attrs = {}  # pandas copies them at every step
    ids, firsts = numbered(table, ["method", "class", *columns])
    cells = present(firsts, columns)
    records = [
        replace(one, settings=tuple(pair for pair in one.settings if pair[0] in free))
        for one in series.series_of(cells, [series.method_of(run, run) for run in present(firsts)])
    ]
    ranked = sorted(zip(records, cells, strict=True), key=lambda pair: rank(*pair))
    places = {one: place for place, one in enumerate(dict(ranked))}
    place = np.array([places[one] for one in records])[ids]
    keyed = table.reindex(columns=list(dict.fromkeys([*_CARRIED, *points])))
    groups = keyed.groupby([place, *points], dropna=False).indices.values()
    heads = keyed.iloc[[at[0] for at in groups]].to_dict("records")
    for at, keys in sorted(
        zip(groups, heads, strict=True),
        key=lambda pair: [place[pair[0][0]], *(natural(pair[1][axis]) for axis in points)],
    ):
        one, cell = records[ids[at[0]]], cells[ids[at[0]]]
        yield keys | {"series": str(one), "record": one, "settings": cell}, table.iloc[at]


def coordinates(table: pd.DataFrame) -> list[str]:
    """Return the columns that together tell any two rows of `table` apart."""
    return [column for column in [*settings(table), "code", "n", "step"] if column in table]


def clock(table: pd.DataFrame) -> str:
    """Return the column along which a run advances: the step of a trace, or else n."""
    return "step" if "step" in table else "n"


def scaled(axis: str) -> tuple[str, float]:
    """Return the column and the power of an `axis` such as "n/d^1.5". Any other has the power 0."""
    match = re.fullmatch(r"(.+)/d(?:\^(\d+\.?\d*))?", axis)
    return (match[1], float(match[2] or 1)) if match else (axis, 0.0)


def with_axes(table: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """Return `table` with those of the `axes` that follow from it: "task", and "COLUMN/d^p"."""
    for axis in (axis for axis in axes if axis not in table and axis != "ladder"):
        column, power = scaled(axis)
        if axis == "task":
            table = table.assign(task=task_names(table, axes))
        elif column in table:
            table = table.assign(**{axis: table[column] / table["d"] ** power})
        elif len(table):
            raise ValueError(unknown("axis", column, map(str, table)))
    return table


def free_settings(table: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    """Return the columns that tell series apart, when `axes` are shown by other means."""
    free = coordinates(table)
    stands_for = {
        "ladder": [clock(table)],
        "samples_seen": ["step"],
        "target": list(filter(is_in_target, free)),
        "task": task_settings(table),
    }
    for axis in sorted(axes, key=lambda axis: axis != "ladder"):
        column = scaled(axis)[0]
        is_known = column in stands_for or column in coordinates(table)
        shown = stands_for.get(column, [column]) if is_known else _renamed(table, axis, free)
        free = [one for one in free if one not in shown]
    return [column for column in free if column != "seed"]


def measuring(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the runs that have `metric`, and failed runs unless their kind is seen to lack it.

    The column `unfinished` says whether a row's run has sizes that are still to come.
    """
    metric = metric.removesuffix("/J")
    if metric not in table:
        table = table.assign(**{metric: np.nan})
    if LOSS_SCALE in table and "loss" not in metric:
        table = table.assign(**{LOSS_SCALE: None})
    pending = table["status"] == "pending"
    if "unfinished" not in table:
        table = table.assign(unfinished=table["run_id"].isin(table["run_id"][pending]))
    table = table[~pending].reset_index(drop=True)
    has, finished = table[metric].notna(), table["status"] == "finished"
    student = table.get("estimator.student", table["method"]).map(str)
    kinds = [table["method"], student, table["target"]]
    scored, ran = (flags.groupby(kinds).transform("any") for flags in (has, finished))
    # A method whose every fit failed on one teacher may be known from another to lack the metric.
    scored_anywhere, ran_anywhere = (f.groupby(kinds[:2]).transform("any") for f in (has, finished))
    kept = table[scored | (~ran & (scored_anywhere | ~ran_anywhere))]
    # Two studies that were joined may hold the same fit, which must count once.
    order = kept.sort_values("status", key=lambda status: status != "finished", kind="stable")
    first_run = order.groupby(coordinates(kept), dropna=False)["run_id"].transform("first")
    kept = kept[(order["run_id"] == first_run).sort_index()]
    kept.attrs = kept.attrs | {"metric": metric}  # so that an empty table can say what was wanted
    return kept


def rank(one: series.Series, cell: series.Values) -> list[Any]:
    """Return a series' place in legends: the default estimator first, then class by class."""
    return [
        one.kind == series.TOLD,
        not is_default("estimator", cell),
        series.CLASSES.index(one.kind) if one.kind in series.CLASSES else 1,
        natural(cell["estimator"]),
        len(one.names),
        not cell.get("estimator.refine", True),
        natural(one.method),
        # A default that is no number comes first, and the other values run upwards.
        [
            (not (isinstance(value, str | bool) and is_default(key, cell)), natural(value))
            for key, value in one.settings
        ],
    ]


def departures(cell: series.Values) -> tuple[int, int]:
    """Return how many parts of a `cell`'s method are not the defaults, and how many settings."""
    own = [key for key in cell if series.of_method(key) and not series.is_version(key)]
    unusual = [key for key in own if key != "estimator" and not is_default(key, cell)]
    return sum("." not in key for key in unusual), len(unusual)


def record(group: Group, estimate: Estimate, statistic: str) -> dict[str, Any]:
    """Return a summary's row for an `estimate` from `group`, of which `statistic` is in words."""
    keys, rows = group
    seeds = rows["seed"].to_numpy()
    return {
        **keys,
        **asdict(estimate),
        "seeds": len(set(seeds)),
        "failed": len(set(seeds[rows["status"].to_numpy() == "failed"])),
        "statistic": statistic,
        "run_ids": " ".join(sorted(set(rows["run_id"]))),
    }


def summary(records: list[dict[str, Any]], extra: Sequence[str], metric: str) -> pd.DataFrame:
    """Return the `records` as a summary of `metric`, with the columns `extra` among its keys."""
    columns = ["series", *_CARRIED, *(one for one in extra if one != "ladder"), *_RESULT, *RECORDS]
    frame = pd.DataFrame(records, columns=list(dict.fromkeys(columns)))
    frame.attrs["metric"] = metric  # so that an empty summary can say what was wanted
    return frame


def _is_fixed(table: pd.DataFrame, column: str, by: list[str]) -> bool:
    """Return whether `column` has one value wherever the columns `by` have."""
    return not (table[column].groupby([table[c] for c in by], dropna=False).nunique() > 1).any()


def _renamed(table: pd.DataFrame, axis: str, columns: list[str]) -> list[str]:
    """Return the one of `columns` for which a user's own column `axis` stands, if there is one.

    The axis changes with that column, and tells its values apart, as n/√d does with n.
    """
    if _is_fixed(table, axis, columns):
        for column in (c for c in reversed(columns) if c != "seed" and table[c].nunique() > 1):
            others = [one for one in columns if one != column]
            apart = _is_fixed(table, column, [axis, *(one for one in others if one != "seed")])
            if apart and not _is_fixed(table, axis, others):
                return [column]
    return []

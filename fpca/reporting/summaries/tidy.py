"""A study as one DataFrame, with each run's printed name and class."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from fpca.reporting.summaries.defaults import LOSS_SCALE, is_default
from fpca.reporting.summaries.limits import CURVES, Arrays, limit_curves
from fpca.schema import keys, series
from fpca.store import Store, open_store

LEAPS = ("teacher.information_leap", "teacher.generative_leap")
_OF_THEORY = ("predicted_", "optimal_", "statistical_")
_FACTS = ("filter.label", "filter.csq", "teacher.description", "teacher.leaps", *LEAPS)


def tidy(study: str, store: Store | str | Path | None = None) -> pd.DataFrame:
    """Return one row for each planned (run, n) of a study, with its settings, status and metrics.

    Beside the store's columns, the table has `method` (the printed name), `class` (CSQ or not),
    `target` (the teacher with its settings), `n/d`, and the curves of both limits. Theory assumes
    a fixed k, so its columns are empty where the column `k_grows` says that k varies with d.
    The `store` is an open one or its folder, and by default the one that the commands use.
    """
    opened = store if isinstance(store, Store) else open_store(store)
    return labelled(opened.table(study), opened.arrays)


def labelled(table: pd.DataFrame, arrays: Arrays | None = None) -> pd.DataFrame:
    """Return the store's `table` with the columns of `tidy`. `arrays` reads the limits."""
    firsts = table.drop_duplicates("run_id")
    cells = present(firsts, settings(table))
    methods = list(map(series.method_of, cells, present(firsts)))
    rows = [(one.method, one.kind, target(cell)) for one, cell in zip(methods, cells, strict=True)]
    named = pd.DataFrame(rows, firsts["run_id"], ["method", "class", "target"])
    added = {name: table["run_id"].map(named[name]) for name in named}
    table = table.assign(**added, **{"n/d": table["n"] / table["d"]})
    task, k = task_settings(table), table.get("teacher.k", table["n"] * 0)
    alike = [table[key] for key in (*task, "seed")]
    grows = k.groupby(alike, dropna=False).transform("nunique") > 1
    table = _where_theory_holds(table.assign(k_grows=grows))
    # A setting that is a formula in d gives each d its own limit.
    task += ["d"] * any(re.search(r"\bd\b", str(cell.get(key))) for cell in cells for key in task)
    for column, kind in zip(CURVES.values(), ("optimal", "statistical"), strict=True):
        table = table.assign(**{column: limit_curves(table, task, arrays, kind)} if arrays else {})
    return table


def traced(runs: pd.DataFrame, traces: pd.DataFrame | None) -> pd.DataFrame:
    """Return the store's `traces` as a tidy table, for those fits that are among the tidy `runs`.

    A fit that failed has one row, which has no step.
    """
    metrics = [] if traces is None else traces.attrs["metrics"]
    columns = ["run_id", "n", "step", "samples_seen", *metrics]
    scores = [*runs.attrs.get("metrics", ()), *metrics, *CURVES.values()]
    fits = runs.drop(columns=scores, errors="ignore")
    like = fits.reindex(columns=[*fits.columns, *columns[2:]])
    like.attrs = runs.attrs | {"metrics": metrics}
    if traces is None or traces.empty:
        return stacked([], like)
    steps = _where_theory_holds(fits.merge(traces[columns]))
    return stacked([steps, like[like["status"] == "failed"]], like)


def present(table: pd.DataFrame, columns: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """Return each row of `table` as a mapping of those of its `columns` that have a value."""
    rows = table if columns is None else table[list(columns)]
    cells = zip(rows.to_numpy(object), rows.notna().to_numpy(), strict=True)
    return [dict(zip(rows.columns[held], row[held], strict=True)) for row, held in cells]


def settings(table: pd.DataFrame) -> list[str]:
    """Return the columns of `table` that are settings.

    `pd.concat` of two studies forgets what the store said of them. They are then known by name.
    """
    listed = table.attrs.get("settings")
    if listed is None:
        roots = keys.of_kind("group", "setting")
        # Only a teacher of the user's can take k as a setting. A built-in one records it as a fact.
        facts = [*_FACTS, *["teacher.k"] * ("teacher.code" not in table)]
        listed = [c for c in table if str(c).split(".")[0] in roots and c not in facts]
    return [column for column in [*listed, LOSS_SCALE, "round"] if column in table]


def of_task(key: str) -> bool:
    """Return whether the setting `key` says what is to be learned, or how that is scored."""
    return key == LOSS_SCALE or keys.role(key) == "task"


def task_settings(table: pd.DataFrame) -> list[str]:
    """Return the settings of `table` that belong to the task, apart from `d`."""
    return [column for column in settings(table) if of_task(column) and column != "d"]


def is_in_target(key: str) -> bool:
    """Return whether the setting `key` is among those that `target` puts into words."""
    return key.partition(".")[0] == "teacher" and not series.is_version(key)


def target(cell: series.Values) -> str:
    """Return a `cell`'s teacher with its settings. Of those at their defaults, it gives sizes."""
    parts, is_file = [series.words(cell["teacher"])], "teacher.path" in cell
    for key in (key for key in cell if is_in_target(key) and key != "teacher"):
        value = cell[key]
        is_word = isinstance(value, bool) or (isinstance(value, str) and value.isalpha())
        if key == "teacher.path" or (key, cell["teacher"]) == ("teacher.link", "formula"):
            parts[0] = str(value)
        elif key == "teacher.target":
            parts.append(f"column {value}")
        elif not ((is_word or is_file) and is_default(key, cell)):
            parts.append(f"{series.words(key.removeprefix('teacher.'))} {keys.show(value)}")
    return ", ".join(parts)


def by_round(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with one row for each round of each fit.

    The column `eigengap/round_2` becomes `eigengap` in the row whose `round` is 2.
    """
    table = stacked([table], table)
    found = table.columns.str.extract(r"^(.+)/round_(\d+)$").set_index(table.columns).dropna()
    parts = []
    for number, own in found[0].groupby(found[1].astype(int)):
        values = table[own.index].set_axis(own, axis=1).dropna(how="all")
        parts.append(table.loc[values.index].assign(**values, round=number))
    return stacked(parts, like=table.assign(round=0))


def stacked(parts: list[pd.DataFrame], like: pd.DataFrame) -> pd.DataFrame:
    """Return the `parts` as one table that has the settings of the table `like`."""
    whole = pd.concat([part for part in parts if len(part)] or [like.iloc[:0]], ignore_index=True)
    whole = whole.copy()  # in few blocks, or pandas would warn at each new column
    whole.attrs = like.attrs
    return whole


def _where_theory_holds(table: pd.DataFrame) -> pd.DataFrame:
    theory = (one for one in table if one in LEAPS or one.startswith(_OF_THEORY))
    return table.assign(**{one: table[one].mask(table["k_grows"]) for one in theory})

"""What a study swept: the names of its tasks, and its division into panels."""

from collections.abc import Sequence
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from fpca.reporting.summaries.defaults import is_default
from fpca.reporting.summaries.tidy import is_in_target, present, settings, target, task_settings
from fpca.schema import series

_MOST_SERIES = 6  # more lines than this cannot be told apart in one panel
_MOST_CROSSED = 2  # where more settings than this vary, a name leaves out their defaults


def swept(table: pd.DataFrame) -> list[str]:
    """Return the numeric settings of which some method of `table` was run at several values."""
    found = []
    for column in settings(table):
        values = table[column].dropna().unique()
        is_number = all(isinstance(one, Real) and type(one) is not bool for one in values)
        # The d of a table follows from its file.
        scope = ["method", "target" if column == "d" else "teacher"]
        is_candidate = column not in ("seed", "round") and is_number and len(values) > 1
        if is_candidate and table.groupby(scope)[column].nunique().max() > 1:
            found.append(column)
    return found


def task_names(table: pd.DataFrame, axes: Sequence[str] = ()) -> pd.Series:
    """Return the task of each row of `table` in words: its teacher, and what else differs.

    The settings among `axes` are shown by other means, and so are left out.
    """
    columns = [column for column in task_settings(table) if column not in axes]
    ids, firsts = numbered(table, ["target", *columns])
    cells = present(firsts, columns)
    varied = [[key for key in own if not is_in_target(key)] for own in series.swept(cells)]
    if len(set().union(*varied)) > _MOST_CROSSED:
        pairs = zip(cells, varied, strict=True)
        varied = [[key for key in own if not is_default(key, cell)] for cell, own in pairs]
    is_on_teacher = any(axis.startswith("teacher.") for axis in axes)
    teachers = map(target, cells) if is_on_teacher else firsts["target"]
    names = [
        ", ".join([teacher, *(series.phrase(key, cell[key]) for key in own)])
        for teacher, cell, own in zip(teachers, cells, varied, strict=True)
    ]
    return pd.Series(np.array(names, dtype=object)[ids], table.index)


def panel_titles(table: pd.DataFrame, free: list[str], x: str, apart: Sequence[str]) -> pd.Series:
    """Return the title of each row's panel, where the columns `free` tell series apart.

    Each task has its own panel, and so has each value of the columns `apart`. A panel of more than
    six series is divided further: by d, by class, by method, and then by the other settings. But d
    comes last if the axis `x` was chosen to lay several d on one another.
    """
    titles = task_names(table, [x])
    lines = pd.Series(numbered(table, ["method", *free])[0], table.index)
    overlays = "/d" in x and x != "n/d"
    order = sorted(["class", "method", *free], key=lambda one: (one == "d") == overlays)
    for column in dict.fromkeys([*apart, *order]):
        before = lines.groupby(titles).transform("nunique")
        if column not in apart and not (before > _MOST_SERIES).any():
            break
        phrase = str if column in ("class", "method") else partial(series.phrase, column)
        words = {one: f", {phrase(one)}" for one in set(table[column].dropna()) - {series.UNSTATED}}
        finer = titles + table[column].map(words).astype(object).fillna("")
        most = lines.groupby(finer).transform("nunique").groupby(titles).transform("max")
        is_due = (before > _MOST_SERIES) & (most > 1) | (column in apart)
        titles = finer.where(is_due & (most < before), titles)
    return titles


def numbered(table: pd.DataFrame, columns: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Number the values that the `columns` of `table` take. Return each row's, and their firsts."""
    ids = table.groupby(columns, dropna=False, sort=False).ngroup().to_numpy()
    return ids, table.iloc[np.unique(ids, return_index=True)[1]]

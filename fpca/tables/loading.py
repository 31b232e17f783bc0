"""Tables of real data as tasks: from a file, or from a package that ships them."""

import inspect
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from fpca.data import Table
from fpca.schema.names import unknown
from fpca.tables import columns, delimited

_SKLEARN = ("breast_cancer", "diabetes", "digits", "iris", "linnerud", "wine")

Found: TypeAlias = tuple[pd.DataFrame, str | None, str]
"""A table as it was read, the name of its column of labels, and a few words on its source."""


def table(
    d: int | None,
    rng: np.random.Generator,
    path: str | pd.DataFrame,
    target: str | None = None,
    drop: Sequence[str] = (),
    held_out: float = 0.2,
    decimal_comma: bool = False,
) -> Table:
    """Return the task of predicting the column `target` of a table from its other columns.

    A text file must be in UTF-8, and at most 1 GB unpacked. Commas, semicolons, tabs, bars or
    spaces may separate its columns. Its header is the line that names the target, in any case, and
    titles above it are skipped. These changes are made, and each is noted in the task's
    description:

    - Row labels are left out: an unnamed first column, a column `id`, `rownames` or `Unnamed: 0`
      without fractions, or a counter that has no name or is called `index`, `row`, `obs` or `no`.
    - A row with a missing value is left out: nothing, `?`, `NA`, `N/A`, `NaN` or `null`, and among
      numbers also `.`, `-` or `None`. So is a column without any value.
    - A column of up to 20 words becomes an indicator for each but the first in the alphabet.
    - Labels that are two words become −1 and +1, in the alphabet's order.

    A word among numbers, a unit, a thousands mark, a column of names and a row of totals are
    refused.

    Parameters
    ----------
    d
        Is not used, since the table has its own number of columns.
    rng
        Shuffles the rows, and so chooses those that are held out.
    path
        A CSV, TSV or Parquet file, a name such as 'sklearn:diabetes' or 'statsmodels:longley', or a
        data frame. A text file may be packed as .gz, .bz2, .xz or .zip. scikit-learn also has
        linnerud, and breast_cancer, digits, iris and wine, whose label is the class's number.
    target
        The name of the column of labels, or its number if there is no header. A package's table may
        have its own. If it has several, the first is the default and the others are left out.
    drop
        The names of columns to leave out.
    held_out
        The share of the rows that is held out for the test.
    decimal_comma
        Whether a text file writes one and a half as 1,5.
    """
    dropped = tuple(map(str, drop if isinstance(drop, list | tuple) else [drop]))
    name = None if target is None else str(target).strip()
    notes: list[str] = []
    try:
        if isinstance(path, pd.DataFrame):
            frame, path = _with_index(path), "in the data frame"
            columns.check_size(8 * frame.size)
            read = columns.numbers(frame, name, dropped, decimal_comma)
            source = f"a table of {len(frame):,} rows."
        else:
            stat = None if _package(path) else Path(path).expanduser().stat()
            version = stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns)
            read, source = _numbers(path, name, dropped, decimal_comma, version)
        # A file's name is no part of this, since one table under two names is one task.
        description = " ".join([f"{read.label} in {source}", *(notes := read.notes)])
        return Table(read.X, read.y, rng, held_out, description=description, columns=read.inputs)
    except (OSError, ValueError) as error:
        raise ValueError(" ".join([f"Cannot use the table {path}: {error}", *notes])) from error


@lru_cache(maxsize=2)
def _numbers(
    path: str, target: str | None, drop: tuple[str, ...], decimal_comma: bool, _version: object
) -> tuple[columns.Numbers, str]:
    """Return the table's numbers and its source. All the seeds of a sweep share them."""
    if package := _package(path):
        frame, target, source = _PACKAGES[package](path.partition(":")[2], target)
    else:
        frame = _from_file(Path(path).expanduser(), target, decimal_comma)
        source = f"a table of {len(frame):,} rows."
    return columns.numbers(frame, target, drop, decimal_comma), source


def _from_file(path: Path, target: str | None, decimal_comma: bool) -> pd.DataFrame:
    columns.check_size(path.stat().st_size)
    if path.suffix.lower() not in (".parquet", ".pq"):
        return delimited.read(path, target, decimal_comma)
    import pyarrow.parquet

    shape = pyarrow.parquet.read_metadata(path)
    columns.check_size(8 * shape.num_rows * shape.num_columns)
    return _with_index(pd.read_parquet(path))


def _from_sklearn(name: str, target: str | None) -> Found:
    from sklearn import datasets

    if name not in _SKLEARN:
        raise ValueError(unknown("table of scikit-learn", name, _SKLEARN))
    found = getattr(datasets, f"load_{name}")(as_frame=True)
    outputs = [found.target.name] if found.target.ndim == 1 else list(found.target.columns)
    target = _spelled(target or outputs[0], found.frame)
    frame = found.frame.drop(columns=[output for output in outputs if output != target])
    cited = re.search(r"(?:Creator:|Source URL:|References)\s+(?:- )?(.+)", found.DESCR)
    source = f"Source: {cited[1].strip()}" if cited else "Its DESCR gives the source."
    return _by_row(frame), target, f"scikit-learn's table {name}. {source}"


def _from_statsmodels(name: str, target: str | None) -> Found:
    """Return the table without its columns of text."""
    try:
        from statsmodels import datasets
    except ImportError as error:
        raise ValueError("It comes with statsmodels, which is not installed.") from error
    members = inspect.getmembers(datasets, lambda member: hasattr(member, "load_pandas"))
    if (module := dict(members).get(name)) is None:
        raise ValueError(unknown("table of statsmodels", name, dict(members)))
    found = module.load_pandas()
    frame = found.data
    outputs, inputs = (_names(found.get(part), frame) for part in ("endog", "exog"))
    target = _spelled(target or next(iter(outputs), None), frame)
    if target in outputs and found.get("exog") is not None:
        frame = frame[[*inputs, target]]
    numeric = frame.select_dtypes(["number", "bool"])
    source = " ".join(module.SOURCE.split())[:300]
    if text := [column for column in frame.columns if column not in numeric.columns]:
        name += f", without its columns of text ({', '.join(text)})"
    return _by_row(numeric), target, f"statsmodels' table {name}. Source: {source}"


def _spelled(target: str | None, frame: pd.DataFrame) -> str:
    """Return the name of the column of labels as the `frame` spells it."""
    names: list[str] = list(frame.columns)
    return names[columns.place(target, names)]


def _names(part: pd.DataFrame | pd.Series | None, frame: pd.DataFrame) -> list[str]:
    """Return the names of the columns of `frame` that `part`, one column or several, holds."""
    names = getattr(part, "columns", [getattr(part, "name", None)])
    return [name for name in names if name in frame.columns]


_PACKAGES = {"sklearn": _from_sklearn, "statsmodels": _from_statsmodels}


def _package(path: str) -> str | None:
    package, colon, _ = path.partition(":")
    return package if colon and package in _PACKAGES else None


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a user's frame as `_by_row` does. An index that has a name is a column like others."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return _by_row(frame.reset_index(named) if named else frame)


def _by_row(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with text for its column names, its rows counted from 1, and none empty."""
    frame = frame.rename(columns=lambda name: str(name).strip())
    return frame.set_axis(range(1, len(frame) + 1)).rename_axis("row").dropna(how="all")

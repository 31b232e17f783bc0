"""From the columns of a table to the numbers X and y, with a note of everything that changed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fpca.numerics.types import Array
from fpca.schema.names import listed, unknown
from fpca.tables.totals import row_of_totals

MAX_BYTES = 2**30
"""The limit on a file's size, and on the size of its numbers in memory."""
MAX_WORDS = 20
"""A column with more distinct words than this holds names, and not categories."""
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
"""The ways to write a missing value in any column."""
NUMERAL = re.compile(
    r"[-+−(]?[$€£]?[.,]?\d(?:[\d.,'’\s](?<!\s\s)(?<!\t))*(?:[eE][-+−]?\d+)?[%$€£)]?"
)
"""Text that is meant as a number, whether or not it can be read as one."""

_NO_NUMBER = (".", "-", "--", "none")  # missing among numbers, but a word among words
_ROW_LABELS = re.compile(r"|id|row[._ ]?names?|unnamed: \d+(\.\d+)?|__index_level_\d+__")
_COUNTERS = re.compile(r"index|row|obs|no\.?|nr\.?|level_0")


@dataclass(frozen=True, eq=False)
class Numbers:
    """A table as estimators see it.

    `inputs` and `label` name the columns of X and y. `notes` has a sentence on each thing that was
    left out or turned into numbers.
    """

    X: Array
    y: Array
    inputs: list[str]
    label: str
    notes: list[str]


def numbers(
    frame: pd.DataFrame, target: str | None, drop: Sequence[str], decimal_comma: bool
) -> Numbers:
    """Return the column `target` of the `frame` as y, and the others as X, but for those in `drop`.

    Row labels and rows with a missing value are left out. A column of a few words becomes an
    indicator for each word but the first in the alphabet, as in R. The frame's index counts the
    lines or the rows, as its name says, and integers as names mean that there was no header.
    """
    names = list(map(str, frame.columns))
    has_header = frame.columns.dtype.kind != "i"
    notes = (
        []
        if has_header
        else [f"Its first row holds values and no header, so its columns are 1 to {len(names)}."]
    )
    try:
        label = place(target, names)
    except ValueError as error:
        raise ValueError(" ".join([*notes, str(error)])) from None
    if frame.empty:
        raise ValueError("It has no rows.")
    left_out = {label, *(i for name in drop for i in _places(name, names))}
    y = _parsed(frame.iloc[:, label], decimal_comma)
    if not y.count():
        raise ValueError(f"The column of labels, {names[label]!r}, is empty.")
    # A line without a label, such as a note below the table, need not hold numbers.
    read = {
        i: _parsed(column, decimal_comma)
        for i, (_, column) in enumerate(frame[y.notna()].items())
        if i not in left_out and _is_input(column, has_header, notes)
    }
    _check_totals(frame.iloc[:, [label, *read]], y)
    y, *inputs = _complete([y, *read.values()], notes)
    if many := [str(column.name) for column in inputs if _has_many_words(column)]:
        # The advice is the whole list, so that it works at once and keeps what was left out before.
        advice = shlex.quote(f"teacher.drop=[{','.join(map(_typed, [*drop, *many]))}]")
        raise ValueError(
            f"The column {many[0]!r} holds text that is too varied to become indicators, which "
            f"need at most {MAX_WORDS} words and two rows for each. If it holds names, leave it "
            f"out with {advice}."
        )
    named = [pair for column in inputs for pair in _as_inputs(column, notes)]
    check_size(8 * len(y) * len(named))
    X = np.empty((len(y), len(named)))
    for i, (_, values) in enumerate(named):
        X[:, i] = values
    return Numbers(X, _as_labels(y, notes), [name for name, _ in named], names[label], notes)


def place(target: str | None, names: list[str]) -> int:
    """Return the place of the one column that `target` names."""
    if target is None:
        example = shlex.quote(f"teacher.target={_typed(names[-1])}")
        raise ValueError(f"Name the column of labels among {listed(names, 8)}, as in {example}.")
    first, *twins = _places(target, names)
    if twins:
        raise ValueError(f"More than one column is named {target!r}.")
    return first


def loosely(name: object) -> str:
    """Return a column's name without its case, and without the # that starts NumPy's header."""
    return str(name).casefold().lstrip("# ")


def check_size(size: int) -> None:
    """Refuse a table of this `size` in bytes, if it is past the limit."""
    if size > MAX_BYTES:
        raise ValueError(f"It holds more than the limit of {MAX_BYTES >> 30} GB.")


def _places(name: str, names: list[str]) -> list[int]:
    """Return the columns of this name or, if there is none, those that differ only in case."""
    exact = [i for i, one in enumerate(names) if one == name]
    if places := exact or [i for i, one in enumerate(names) if loosely(one) == loosely(name)]:
        return places
    raise ValueError(unknown("column", name, filter(None, names)))


def _check_totals(frame: pd.DataFrame, labels: pd.Series) -> None:
    """Refuse a row of totals in these columns, unless its missing label leaves it out anyway."""
    values = (pd.to_numeric(column, errors="coerce") for _, column in frame.items())
    at = row_of_totals([one.to_numpy(float, na_value=np.nan) for one in values if one.count()])
    if at is not None and pd.notna(labels.iloc[at]):
        raise ValueError(
            f"The {frame.index.name} {frame.index[at]} is a total of other rows: delete it."
        )


def _is_input(column: pd.Series, has_header: bool, notes: list[str]) -> bool:
    """Return whether the column holds measurements. If it is empty or labels the rows, note it."""
    name, values = loosely(column.name), column.to_numpy()
    values = values[pd.notna(values)]
    words = f"The column {str(column.name)!r}" if name else "The unnamed first column"
    if not len(values):
        notes.append(f"{words} is left out, since it is empty.")
        return False
    is_numeric = values.dtype.kind in "iuf"
    counts_rows = is_numeric and values[0] in (0, 1) and (np.diff(values) == 1).all()
    is_named_so = _ROW_LABELS.fullmatch(name) and not (name and is_numeric and (values % 1).any())
    if is_named_so or (counts_rows and (not has_header or _COUNTERS.fullmatch(name))):
        notes.append(f"{words} is left out, since it labels the rows.")
        return False
    if counts_rows:
        notes.append(f"{words} counts the rows: if it is no input, put it in teacher.drop.")
    return True


def _parsed(column: pd.Series, decimal_comma: bool) -> pd.Series:
    """Return the column as floats or as words in lower case, with NaN for each missing value."""
    if column.dtype.kind in "biuf":
        if (infinite := np.isinf(column.to_numpy(float, na_value=np.nan))).any():
            raise ValueError(_no_number(column, column.index[infinite.argmax()], decimal_comma))
        return column if column.dtype == float else column.astype(float)
    text = column.dropna().astype(str).str.normalize("NFKC").str.strip()
    text = text[~text.isin(MISSING)].str.casefold()
    if not (any(map(NUMERAL.fullmatch, text.unique())) or text.isin(["true", "false"]).all()):
        return text.reindex(column.index)
    text = text[~text.isin(_NO_NUMBER)].replace({"true": "1", "false": "0"})
    text = text.str.translate(str.maketrans("−,.", "-.," if decimal_comma else "-,."))
    # pandas finds the numbers, and Python reads them, since it rounds correctly.
    values = text.where(pd.to_numeric(text, errors="coerce").notna()).astype(float)
    if (wrong := ~np.isfinite(values)).any():
        raise ValueError(_no_number(column, wrong.idxmax(), decimal_comma))
    return values.reindex(column.index)


def _no_number(column: pd.Series, at: object, decimal_comma: bool) -> str:
    value = str(column[at]).strip()
    sign, word, other = (r"\.", "point", "false") if decimal_comma else (",", "comma", "true")
    remedy = "nothing if the value is missing. For categories, use words without plain numbers"
    if re.fullmatch(rf"[-+−]?\d*{sign}\d+([eE][-+]?\d+)?", value):
        remedy = f"set teacher.decimal_comma={other} if its {word} is a decimal sign"
    return (
        f"In {column.index.name} {at}, the column {str(column.name)!r} holds {value[:40]!r}. "
        f"Write a plain number there, or {remedy}."
    )


def _complete(columns: list[pd.Series], notes: list[str]) -> list[pd.Series]:
    """Return the columns without the rows in which any has no value. The first has every row."""
    gaps = [(str(one.name), one.index[one.isna()]) for one in columns if one.hasnans]
    gaps.sort(key=lambda gap: -len(gap[1]))
    if not gaps:
        return columns
    rows = columns[0].index
    kept = rows.difference(np.concatenate([missing for _, missing in gaps]))
    counts = listed([f"{len(missing):,} in {name!r}" for name, missing in gaps])
    notes.append(
        f"Rows with a missing value are left out: {len(rows) - len(kept):,} of {len(rows):,} "
        f"({counts})."
    )
    if kept.empty:
        raise ValueError(notes[-1])
    return [column.loc[kept] for column in columns]


def _has_many_words(column: pd.Series) -> bool:
    return column.dtype.kind != "f" and column.nunique() > min(MAX_WORDS, len(column) / 2)


def _as_inputs(column: pd.Series, notes: list[str]) -> list[tuple[str, Array]]:
    """Return the column or its indicators, each with its name."""
    name = str(column.name)
    if column.dtype.kind == "f":
        return [(name, column.to_numpy())]
    first, *others = sorted(column.unique())
    notes.append(
        f"The column {name!r} becomes {len(others)} indicator{'s' * (len(others) > 1)}, for "
        f"{listed(list(map(repr, others)), 8)} against {first!r}."
        if others
        else f"The column {name!r} is left out, since it holds one word."
    )
    return [(f"{name}={word}", (column == word).to_numpy()) for word in others]


def _as_labels(column: pd.Series, notes: list[str]) -> Array:
    if column.dtype.kind == "f":
        return np.array(column)
    words = sorted(column.unique())
    if len(words) != 2:
        raise ValueError(
            f"The labels must be numbers or two words, but the column {str(column.name)!r} holds "
            f"{listed(list(map(repr, words)))}."
        )
    notes.append(f"The label is -1 for {words[0]!r} and +1 for {words[1]!r}.")
    return np.where(column == words[1], 1.0, -1.0)


def _typed(name: str) -> str:
    """Return a column's name as it must stand in an override, for Hydra to read it as that text."""
    if re.fullmatch(r"(?!(?i:null|true|false|inf|nan)$)[A-Za-z]\w*|[1-9]\d*", name, re.ASCII):
        return name
    # Hydra takes a backslash for an escape only if it leads up to a quotation mark.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", name).replace('"', r"\"") + '"'

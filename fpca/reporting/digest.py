"""A study's overview in brief, for the MLflow UI: its answer, one table and one figure."""

import re
from dataclasses import dataclass

import pandas as pd

from fpca.reporting import text
from fpca.reporting.figures.table import Tabular, main_table
from fpca.reporting.summaries.answer import answer
from fpca.reporting.summaries.limits import IGNORING_THE_BASIS, Arrays, has_basis
from fpca.reporting.summaries.success import aims
from fpca.reporting.summaries.tidy import labelled

_MOST_ROWS = 10


@dataclass(frozen=True)
class Digest:
    """A study's `answer` and its table, both in Markdown, and its figure as `png` or None."""

    answer: str
    markdown: str
    png: bytes | None = None


def digest(table: pd.DataFrame, arrays: Arrays | None = None, figure: bool = True) -> Digest:
    """Return the answer of a study and the n* of each method, as its overview gives them.

    `table` is the store's table of the study, and `arrays` its function that reads the limits.
    Only the `figure` needs Matplotlib.
    """
    runs = labelled(table, arrays)
    if not (judged := aims(runs)):
        return Digest("", "")
    success, png = judged[0], None
    if figure:
        from fpca.reporting.overview import picture

        png = picture(runs, success)
    name, caption, data, columns, rows = main_table(runs, success)
    # Where not all fit, the best on each task come first.
    merit = data["value"] * (success.sign if "metric" in data else 1)
    place = merit.mask(data["bound"] == ">").groupby([data["task"], data["d"]]).rank(method="min")
    lines = place.groupby([data[key] for key in rows], sort=False).min()
    kept = lines.sort_values(kind="stable").index[:_MOST_ROWS]
    shown = Tabular(name, caption, data[data.set_index(rows).index.isin(kept)], rows, columns)
    return Digest(_escaped(answer(runs, success)), _markdown(shown, len(lines) - len(kept)), png)


def _markdown(table: Tabular, left_out: int) -> str:
    said = [table.heading, *table.data["statistic"].unique()]
    if "limit" in table.cells and any(map(has_basis, table.data["settings"])):
        said.append(f"The limit holds only for {IGNORING_THE_BASIS}.")
    if left_out:
        said.append(f"The report has {text.counted(left_out, 'more row')}.")
    # The UI gives cells no padding of its own.
    rows = [table.cells.columns, *table.cells.to_numpy()]
    lines = ["| " + "&emsp;| ".join(map(_escaped, row)) + " |" for row in rows]
    lines.insert(1, "|:--" * table.cells.shape[1] + "|")
    return "\n".join([_escaped(" ".join(said)), "", *lines, ""])


def _escaped(words: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~$&!#])", r"\\\1", words).replace("\n", " ")

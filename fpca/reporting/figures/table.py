"""A table: one summary, with a value and its interval in each cell."""

import html
import itertools
import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fpca.reporting import text
from fpca.reporting.figures.exhibit import Exhibit
from fpca.reporting.summaries.answer import has_ladders
from fpca.reporting.summaries.curves import curves
from fpca.reporting.summaries.limits import THE_LEAPS, THE_LIMIT
from fpca.reporting.summaries.success import Success
from fpca.reporting.summaries.thresholds import PREDICTED, per_dimension, thresholds
from fpca.schema import metrics
from fpca.schema.series import setting_name

_MULTIPLE = "× limit"
_BESIDE = {"limit": THE_LIMIT, _MULTIPLE: THE_LIMIT} | dict.fromkeys(PREDICTED, THE_LEAPS)
"""The columns of a summary that hold what theory says of a value, and that stand beside it."""
_SIGNS = {
    "[": "Brackets are 95% intervals.",
    " to ": "A range is what the tested sizes leave open.",
    ">": "The sign > means that the runs ended first.",
}
_PAGE = 135  # characters; such a line shrinks by a tenth at most
Line = dict[str, dict[str, Any]]
"""The rows of a summary that make one line of a table, by their headings."""


class Tabular(Exhibit):
    """The summary `data`, with a line for each value of `rows` and a column for each of `columns`.

    `cells` holds its text, of which the first `keys` columns say what a line is.
    """

    kind = "table"

    def __init__(
        self, name: str, heading: str, data: pd.DataFrame, rows: Sequence[str], columns: str
    ) -> None:
        super().__init__(name, heading)
        # Results that would share a cell are told apart, and are never merged.
        for key in ("series", "target", "d"):
            if data.duplicated([*rows, columns]).any() and key not in (*rows, columns):
                rows = [*rows, key]
        if data.duplicated([*rows, columns]).any():
            raise ValueError(f"Table {name} has two values for one cell: add a column to rows.")
        self.data, self.keys, self._by = data, len(rows), columns
        self.is_numeric = data[columns].dtype.kind in "if"
        """Whether its columns stand for numbers, and not for names."""
        lines: dict[tuple[str, ...], Line] = {}
        for row in data.to_dict("records"):
            line = lines.setdefault(tuple(_words(row[key]) for key in rows), {})
            line[_heading(columns, row[columns])] = row
        if len(rows) > 1:  # lines that begin alike stand together
            firsts = list(dict.fromkeys(keys[0] for keys in lines))
            lines = dict(sorted(lines.items(), key=lambda item: firsts.index(item[0][0])))
        ordered = data[columns].sort_values() if self.is_numeric else data[columns]
        headings = list(dict.fromkeys(_heading(columns, value) for value in ordered))
        body = [(setting_name(key), [k[i] for k in lines]) for i, key in enumerate(rows)]
        body += self._results(list(lines.values()), headings)
        cells = zip(*(column for _, column in body), strict=True)
        self.cells = pd.DataFrame(cells, columns=[heading for heading, _ in body], dtype=object)
        numbers = " ".join(self.cells.iloc[:, self.keys :].to_numpy().ravel())
        self.explained = [said for sign, said in _SIGNS.items() if sign in numbers]
        self.explained += [_BESIDE[name] for name in self.cells if name in _BESIDE]

    def _repr_html_(self) -> str:
        return f"{self.cells.to_html(index=False, border=0)}<p>{html.escape(self.caption)}</p>"

    def pages(self, lines: int) -> list[list[pd.DataFrame]]:
        """Return the cells in blocks that fit across a page, on pages of so many `lines`.

        Each block repeats the keys and the headings.
        """
        widths = [3 + max(map(len, [heading, *own])) for heading, own in self.cells.items()]
        keys = list(range(self.keys))
        room = max(_PAGE - sum(widths[: self.keys]), _PAGE // 3)
        count = math.ceil(sum(widths[self.keys :]) / room)
        starts = [i for i, name in enumerate(self.cells.columns) if name not in _BESIDE]
        starts = starts[self.keys :]
        cuts = [*starts[:: math.ceil(len(starts) / count)], len(widths)]
        blocks = [
            self.cells.iloc[top : top + lines, [*keys, *range(*ends)]]
            for top in range(0, len(self.cells), lines)
            for ends in itertools.pairwise(cuts)
        ]
        each = max(lines // (len(self.cells) + 2), 1)
        return [blocks[start : start + each] for start in range(0, len(blocks), each)]

    def _results(self, lines: list[Line], headings: list[str]) -> list[tuple[str, list[str]]]:
        """Return the columns of values, with those of theory beside them.

        What theory says stands once, at the end, if each line has one value of it. The limit is
        for large d, so only a line's last d is compared with it.
        """
        names = [n for n in _BESIDE if n in self.data and n not in PREDICTED]
        names += [n for n in PREDICTED if n in self.data and "fitted on" in self.data]
        lines = [{h: line[h] for h in headings if h in line} for line in lines]
        beside = {n: [{h: self._beside(n, li[h]) for h in li} for li in lines] for n in names}
        said = {name: [list(filter(None, li.values())) for li in beside[name]] for name in beside}
        once = [n for n in said if self._by == "d" or all(len(set(one)) < 2 for one in said[n])]
        results = []
        for head in headings:
            results.append((head, [text.estimate(li[head]) if head in li else "" for li in lines]))
            for name in (name for name in beside if name not in (*once, "limit")):
                results.append((name, [line.get(head, "") for line in beside[name]]))
        results += [(name, ["".join(one[-1:]) for one in said[name]]) for name in once]
        return [(head, column) for head, column in results if any(column)]

    def _beside(self, name: str, row: dict[str, Any]) -> str:
        """Return a `row`'s cell in the column `name` of theory. It names d where that matters."""
        if pd.isna(row[name]):
            return ""
        said = f"{row[name]:g}" if name in PREDICTED else text.measured(row[name])
        if name == _MULTIPLE:
            said = text.estimate(row | {"low": math.nan, "failed": 0}, row["value"] / row[name])
        follows_d = name == _MULTIPLE or (name == "limit" and row.get("per d^") != 1)
        return said + f" at d = {row['d']:,.0f}" * (follows_d and self._by == "d")


def main_table(
    runs: pd.DataFrame, success: Success
) -> tuple[str, str, pd.DataFrame, str, list[str]]:
    """Return the arguments of `Report.table` for the table that a study's answer rests on.

    It holds n*/d under `success` or, if no run has more than one size, the scores themselves.
    """
    if has_ladders(runs):
        needed = per_dimension(thresholds(runs, success, ["task", "d"]))
        heading = f"Samples needed per dimension, n*/d, to reach {success}."
        return f"samples_by_{success.metric}", heading, needed, "d", ["task", "series"]
    label = metrics.label(success.metric)
    scores = curves(runs, success.metric, ["task", "d", "n"]).assign(score=label)
    rows = ["task", "d", "n", "series"]
    return f"scores_by_{success.metric}", f"The {label} of each method.", scores, "score", rows


def _words(value: Any) -> str:
    if isinstance(value, str | bool):
        return str(value)
    return "" if pd.isna(value) else text.number(float(value))


def _heading(column: str, value: Any) -> str:
    return value if isinstance(value, str) else f"{setting_name(column)} = {_words(value)}"

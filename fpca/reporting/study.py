"""A study as one object, which gives its answer, its tables and its figures."""

import shlex
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fpca.reporting.summaries.tidy import labelled, traced
from fpca.schema.keys import show
from fpca.schema.names import unknown
from fpca.store import Store, open_store, table, version_note
from fpca.store.ui import serving

if TYPE_CHECKING:  # they import Matplotlib, for which a sweep need not wait
    from matplotlib.figure import Figure

    from fpca.reporting.output import Written
    from fpca.reporting.report import Report
    from fpca.reporting.scripts import AnyScript


class Study:
    """A study as its store held it when `fpca.sweep` or `fpca.open_study` returned.

    A notebook shows its answer and its main figure. Its methods take the options of `fpca report`
    as keywords, such as `overlap=0.9`, `d=[16, 32]` or `axis="n/d^1.5"`. Their `script` is a
    function of a `Report`, or the name or path of a script. By default it is the study's own
    script, or else the overview. Its open `store` also gives the arrays and the model of each fit.
    """

    def __init__(self, name: str, store: Store | str | Path | None = None) -> None:
        self.name, self.store = name, store if isinstance(store, Store) else open_store(store)
        self._runs = self.store.runs(name)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The tidy table, with one row for each planned (run, n)."""
        return self._tidy.copy()

    @cached_property
    def traces(self) -> pd.DataFrame:
        """The tidy table of the traced fits, with one row for each (run, n, step)."""
        return traced(self._tidy, table.frame(self._runs, traces=True))

    @property
    def answer(self) -> str:
        """The sentence that says which method does best."""
        return self._usual.answer

    @property
    def has_results(self) -> bool:
        """Whether any fit has finished or failed."""
        return any(run.points for run in self._runs)

    def draft(self, venue: str = "icml", **options: Any) -> "Report":
        """Return a report without figures, in which to draw panels one by one."""
        return self._built(lambda report: None, venue, _typed(options))

    def figure(
        self,
        name: str | None = None,
        venue: str = "icml",
        script: "AnyScript | None" = None,
        **options: Any,
    ) -> "Figure":
        """Return the report's figure of this `name`, by default the main one, for Matplotlib."""
        report = self._built(script, venue, _typed(options))
        if not (figures := {one.name: one for one in report.figures if one.is_used}):
            raise ValueError(f"The study {self.name!r} has no figure yet.")
        if name is not None and name not in figures:
            raise ValueError(unknown("figure", name, figures))
        return figures[name or next(iter(figures))].finish()

    def report(
        self,
        out: str | Path | None = None,
        venue: str = "icml",
        script: "AnyScript | None" = None,
        **options: Any,
    ) -> "Written":
        """Write the figures, the tables and their page into the folder `out`, like the command."""
        from fpca.reporting import output, scripts

        found, typed = scripts.find(script or self.name), _typed(options)
        given = typed | ({"study": self.name} if found.study != self.name else {})
        words = ["fpca", "report", str(script or self.name), "--venue", venue]
        command = "" if callable(script) else shlex.join([*words, *map("=".join, given.items())])
        folder = Path(out or Path("fpca-reports", output.folder_name(found.name or self.name)))
        link = partial(serving.link, self.store, self.name)
        return output.write(self._built(found, venue, typed), folder, self.name, command, link)

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self._runs):,} cells in {self.store.location}>"

    def _repr_html_(self) -> str:
        if not self.has_results:
            return f"<p>{escape(repr(self))}</p>"
        report, left = self._usual, sum(run.state != "finished" for run in self._runs)
        parts = [f"<p><b>{escape(self.name)}.</b> {escape(self.answer)}</p>"]
        for figure in [one for one in report.figures if one.is_used][:1]:
            source, width = figure.finish().address(), 120 * figure.canvas.get_figwidth()
            parts.append(f'<img src="{source}" width="{width:.0f}" alt="{escape(figure.caption)}">')
        unfinished = f"{left:,} of {len(self._runs):,} cells are not finished." * bool(left)
        notes = filter(None, [unfinished, version_note(self._runs), *report.notes])
        return "\n".join([*parts, *(f"<p>{escape(note)}</p>" for note in notes)])

    @cached_property
    def _tidy(self) -> pd.DataFrame:
        frame = table.frame(self._runs)
        frame.attrs["description"] = self.store.experiment(self.name).description
        return labelled(frame, self.store.arrays)

    @cached_property
    def _usual(self) -> "Report":
        return self._built(None, "icml", {})

    def _built(self, script: "AnyScript | None", venue: str, options: dict[str, str]) -> "Report":
        from fpca.reporting import scripts
        from fpca.reporting.figures import venues
        from fpca.reporting.report import Report

        if not self.has_results:
            raise ValueError(f"The study {self.name!r} has no results yet.")
        style, traces = venues.find(venue), partial(table.frame, self._runs, traces=True)
        # From Matplotlib's defaults, so that a user's own settings do not change the bytes.
        with style.styled():
            report = Report(self._tidy.copy(), self.store.arrays, style, options, traces)
            scripts.find(script or self.name)(report)
        return report


def _typed(options: dict[str, Any]) -> dict[str, str]:
    """Return keywords as the options of a command line."""
    lists = {key: one if isinstance(one, list | range) else [one] for key, one in options.items()}
    return {
        key if "." in key else key.replace("__", "."): ",".join(map(show, one))
        for key, one in lists.items()
    }

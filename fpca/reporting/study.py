"""A study as one object, which gives its answer, its tables and its figures."""

import base64
from collections.abc import Callable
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
    script, or else the overview.

    Attributes
    ----------
    name
        The name of the study.
    store
        The open store, which also gives the arrays and the model of each fit.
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
        report = self._built(self._script(script), venue, _typed(options))
        figures = {one.name: one for one in report.figures if one.is_used}
        if not figures:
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
        words = [f"{key}={one!r}" for key, one in {"venue": venue, **options}.items()]
        words += [f"script={str(script)!r}"] * isinstance(script, str | Path)
        call = f"fpca.open_study({self.name!r}).report({', '.join(words)})"
        return self.write(self._script(script), venue, out, _typed(options), call)

    def write(
        self,
        script: "Callable[[Report], None]",
        venue: str,
        out: str | Path | None,
        options: dict[str, str],
        command: str,
    ) -> "Written":
        """Do what `report` does, with `options` as text. The page cites the `command`."""
        from fpca.reporting.output import folder_name, write

        report = self._built(script, venue, options)
        folder = out or Path("fpca-reports", folder_name(getattr(script, "name", "") or self.name))
        link = partial(serving.link, self.store, self.name)
        with report.venue.styled():
            return write(report, Path(folder), self.name, command, link)

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self._runs):,} cells in {self.store.location}>"

    def _repr_html_(self) -> str:
        if not self.has_results:
            return f"<p>{escape(repr(self))}</p>"
        parts = [f"<p><b>{escape(self.name)}.</b> {escape(self.answer)}</p>"]
        for figure in [one for one in self._usual.figures if one.is_used][:1]:
            canvas = figure.finish()
            png, width = base64.b64encode(canvas.png(240)).decode(), 120 * canvas.get_figwidth()
            words = escape(figure.caption)
            parts.append(
                f'<img src="data:image/png;base64,{png}" width="{width:.0f}" alt="{words}">'
            )
        unfinished = sum(run.state != "finished" for run in self._runs)
        notes = [f"{unfinished:,} of {len(self._runs):,} cells are not finished."] * bool(
            unfinished
        )
        notes += filter(None, [version_note(self._runs), *self._usual.notes])
        return "\n".join([*parts, *(f"<p>{escape(note)}</p>" for note in notes)])

    @cached_property
    def _tidy(self) -> pd.DataFrame:
        frame = table.frame(self._runs)
        frame.attrs["description"] = self.store.experiment(self.name).description
        return labelled(frame, self.store.arrays)

    @cached_property
    def _usual(self) -> "Report":
        return self._built(self._script(None), "icml", {})

    def _script(self, given: "AnyScript | None") -> "Callable[[Report], None]":
        from fpca.reporting.scripts import find

        return given if callable(given) else find(given or self.name)

    def _built(
        self, script: "Callable[[Report], None]", venue: str, options: dict[str, str]
    ) -> "Report":
        from fpca.reporting.figures.venues import find
        from fpca.reporting.report import Report

        style = find(venue)
        if not self.has_results:
            raise ValueError(f"The study {self.name!r} has no results yet.")
        traces = partial(table.frame, self._runs, traces=True)
        # From Matplotlib's defaults, so that a user's own settings do not change the bytes.
        with style.styled():
            report = Report(self._tidy.copy(), self.store.arrays, style, options, traces)
            script(report)
        return report


def _typed(options: dict[str, Any]) -> dict[str, str]:
    """Return keywords as the options of a command line."""
    return {
        key.replace("__", "."): ",".join(map(show, one if isinstance(one, list | range) else [one]))
        for key, one in options.items()
    }

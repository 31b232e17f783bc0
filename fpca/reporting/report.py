"""What a report script is handed: the study's table, and places to put figures and tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fpca.reporting.figures import diagrams
from fpca.reporting.figures.exhibit import Exhibit
from fpca.reporting.figures.figure import Figure
from fpca.reporting.figures.looks import Looks
from fpca.reporting.figures.panel import Panel
from fpca.reporting.figures.table import Tabular
from fpca.reporting.figures.venues import Venue
from fpca.reporting.summaries import groups
from fpca.reporting.summaries.answer import answer
from fpca.reporting.summaries.limits import Arrays
from fpca.reporting.summaries.success import Success, aims, stop_levels
from fpca.reporting.summaries.tasks import panel_titles
from fpca.reporting.summaries.tidy import settings, stacked, traced
from fpca.schema import keys, series
from fpca.schema.metrics import JUDGED, METRICS, checked_level
from fpca.schema.names import unknown
from fpca.store import natural

Facets = Iterator[tuple[Panel, pd.DataFrame]]
_CLOCKS = {"n": "fits", "step": "traces", "samples_seen": "traces"}
"""The columns along which curves run, and what each belongs to."""


class Report:
    """The runs of one study, and the figures and tables that a script makes of them.

    `table` is the study's tidy table, and `options` are those of `make_report`. The functions
    `arrays` and `traces` read the arrays of a run at one n, and the store's table of traces.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        arrays: Arrays,
        venue: Venue,
        options: Mapping[str, str],
        traces: Callable[[], pd.DataFrame] | None = None,
    ) -> None:
        self._arrays, self._traces, self.venue, self._looks = arrays, traces, venue, Looks(table)
        typed = {key: keys.number(one) or one for key, one in options.items() if key in JUDGED}
        self._levels = {key: checked_level(key, one) for key, one in typed.items()}
        self._axis = options.get("axis")
        if self._axis is not None and groups.scaled(self._axis)[0] not in _CLOCKS:
            raise ValueError(
                "axis must be n, step or samples_seen, or one of them over a power of d such as "
                f"n/d^1.5, and not {self._axis!r}."
            )
        self._asked: list[Success] = []
        for key in sorted(options.keys() - {"axis", *self._levels}):
            table = _select(table, key, options[key])
        self.runs = table
        """The tidy table: one row for each planned (run, n)."""
        self.exhibits: list[Exhibit] = []
        self.notes: list[str] = []
        """Sentences for the page and for the terminal. A script may add to them."""

    @cached_property
    def answer(self) -> str:
        """The answer by the first criterion that `success` gave. A script may assign its own."""
        sentences = (answer(self.runs, success) for success in [*self._asked, *self.aims])
        return next(filter(None, sentences), "")

    @cached_property
    def traces(self) -> pd.DataFrame:
        """The tidy table of the traced fits: one row for each (run, n, step)."""
        return traced(self.runs, self._traces() if self._traces else None)

    @property
    def aims(self) -> list[Success]:
        """The criteria at which the study or the command line aims, the main one first."""
        return aims(self.runs, self._levels)

    @property
    def figures(self) -> list[Figure]:
        """Its figures, the main one first. `finish()` gives each as a Matplotlib figure."""
        return [exhibit for exhibit in self.exhibits if isinstance(exhibit, Figure)]

    @property
    def finished(self) -> pd.DataFrame:
        """The rows of the fits that finished."""
        return self.runs[self.runs["status"] == "finished"]

    def where(self, **settings: object) -> pd.DataFrame:
        """Return the rows with these `settings`. A list allows any of its values.

        None stands for a setting that a run does not have.
        """
        rows = self.runs
        for key, value in settings.items():
            values = value if isinstance(value, list) else [value]
            column = rows.get(key, pd.Series(None, rows.index))
            rows = rows[column.isin(values) | (column.isna() & (None in values))]
        return rows

    def success(self, metric: str, level: float | None = None, share: float = 0.5) -> Success:
        """Return a criterion on `metric`, which the share `share` of the seeds must meet.

        Its level is the first that is given of: the command line's, `level`, the loosest in the
        study's `stop_when`, and the metric's usual one.
        """
        usual: Any = stop_levels(self.runs).get(metric, metric in JUDGED and METRICS[metric].level)
        self._asked.append(Success(metric, self._levels.get(metric, level or usual), share))
        return self._asked[-1]

    def axis(self, usual: str) -> str:
        """Return the command line's `axis` if it can stand in for the `usual` one, or else that."""
        chosen = self._axis or usual
        fits = _CLOCKS[groups.scaled(chosen)[0]] == _CLOCKS[groups.scaled(usual)[0]]
        return chosen if fits else usual

    def style(
        self,
        which: str,
        name: str | None = None,
        color: Any = None,
        marker: str | None = None,
        order: float | None = None,
    ) -> None:
        """Choose how some series look in the figures and tables that are made after this call.

        `which` is the key of an estimator or a filter, or the printed name of a method or a series.
        The class still follows a new `name`. `color` and `marker` are Matplotlib's. Series are
        listed by increasing `order`, and those without one come last.
        """
        self._looks.styles.append((which, name, {"color": color, "marker": marker, "order": order}))

    def unpack(self, rows: pd.DataFrame, *names: str) -> pd.DataFrame:
        """Return `rows` with one row for each entry of the equally long arrays `names`."""
        parts = []
        for _, run in rows[rows["status"] == "finished"].iterrows():
            arrays = self._arrays(run["run_id"], int(run["n"]))
            if all(name in arrays for name in names):
                parts.append(pd.DataFrame(run.to_dict() | {name: arrays[name] for name in names}))
        return stacked(parts, like=rows.assign(**dict.fromkeys(names, np.nan)))

    def figure(
        self,
        name: str,
        caption: str,
        panels: int = 1,
        columns: int | None = None,
        aspect: float = 0.78,
        share: bool | str = False,
        wide: bool = False,
    ) -> list[Panel]:
        """Start a figure, and return its panels row by row.

        Its files take its `name`. Its `caption` also heads it on the page, and may hold
        $mathematics$. Of its `panels`, as many as `columns` stand side by side, or as suit the
        venue. Each is `aspect` times as high as wide, but rows of dots take the height they need.
        They `share` one vertical scale if that is true, or the axes "x" or "xy". A single
        column of panels spans both columns of the page only if it is `wide`.
        """
        panels = max(panels, 1)
        layout = panels, min(columns or self.venue.grid(panels)[0], panels), aspect, wide
        figure = Figure(name, caption, self.venue, self._looks, *layout)
        _share(figure.panels, share)
        self.exhibits.append(figure)
        return figure.panels

    def facets(
        self, name: str, caption: str, data: pd.DataFrame, by: str = "target", **layout: Any
    ) -> Facets:
        """Start a figure with a titled panel for each value of the column `by` of `data`.

        Yield each panel with its rows. The other arguments are those of `figure`. Panels that do
        not fit on one page go on in the figures NAME_2, NAME_3 and so on.
        """
        found = groups.with_axes(data, [by]).groupby(by, sort=False)
        parts = sorted(found, key=lambda group: natural(group[0]))
        columns, most = self.venue.grid(len(parts))
        layout["columns"] = min(layout.get("columns") or columns, most)
        panels, share = list[Panel](), layout.pop("share", False)
        for page, start in enumerate(range(0, max(len(parts), 1), most), 1):
            own = (f"{name}_{page}", f"{caption} Part {page}.") if start else (name, caption)
            panels += self.figure(*own, min(most, len(parts) - start), **layout)
        _share(panels, share)
        panels[0].drawn += [] if parts else [data[:0]]  # which says what metric was wanted
        for panel, (value, _) in zip(panels, parts, strict=False):
            panel.title(value if isinstance(value, str) else series.phrase(by, value))
        return zip(panels, (rows for _, rows in parts), strict=False)

    def split(
        self,
        name: str,
        caption: str,
        runs: pd.DataFrame,
        x: str,
        apart: Sequence[str] = (),
        **layout: Any,
    ) -> Facets:
        """Like `facets`, but give each task its panels, with about six series at most in each.

        `runs` is a tidy table, and `x` is the column that each panel will draw it against. No
        panel mixes values of the columns `apart`. All share both axes, unless `share` is false.
        """
        free = groups.free_settings(groups.with_axes(runs, [x]), [x, "ladder", "task"])
        titled = runs.assign(panel=panel_titles(runs, free, x, apart))
        layout["share"] = "xy" * layout.get("share", True)
        return self.facets(name, caption, titled, "panel", **layout)

    def phase_diagram(
        self, name: str, caption: str, runs: pd.DataFrame, success: Success, x: str, y: str
    ) -> None:
        """Make a figure of heat maps: the share of the `runs` that meet `success` over `x` and `y`.

        These are any two settings, or "n", "n/d" or "n/d^p". Each series has a panel, with the line
        beyond which theory predicts success. `name` and `caption` are as for `figure`.
        """
        runs = groups.with_axes(groups.measuring(runs, success.metric), [x, y])
        apart = [x, y] if {x, y} & {"target", "teacher"} else [x, y, "task"]
        found = list(groups.split(runs.dropna(subset=[x, y]) if len(runs) else runs, apart))
        several = len({own.get("task") for own, _ in found}) > 1
        parts = [r.assign(at=f"{own.get('task')}\n" * several + own["series"]) for own, r in found]
        for panel, rows in self.facets(name, caption, stacked(parts, runs.assign(at="")), "at"):
            diagrams.phases(panel, rows, success, x, y)

    def spectra(self, name: str, caption: str, rows: pd.DataFrame, by: str = "filter") -> None:
        """Make a figure of first-round spectra, with a panel for each value of the column `by`.

        Each is of the first seed of `rows` at its largest n. `name` and `caption` are as for
        `figure`.
        """
        rows = rows[rows["status"] == "finished"]
        firsts = rows.sort_values(["n", "seed"], ascending=[False, True]).drop_duplicates(by)
        for panel, first in self.facets(name, caption, firsts, by, aspect=1):
            arrays = self._arrays(first["run_id"].iloc[0], int(first["n"].iloc[0]))
            with self.venue.styled():
                diagrams.spectrum(panel, first, by, arrays)

    def table(
        self,
        name: str,
        caption: str,
        data: pd.DataFrame,
        columns: str,
        rows: Sequence[str] = ("series",),
    ) -> None:
        """Make a table of the summary `data`. The first table is also printed in the terminal.

        It has a column for each value of `columns`, and a line for each value of `rows`. `name`
        and `caption` are as for `figure`.
        """
        self.exhibits.append(Tabular(name, caption, self._looks.styled(data), rows, columns))


def _share(panels: list[Panel], which: bool | str) -> None:
    for panel, axis in product(panels[1:], "y" if which is True else which or ""):
        getattr(panel.ax, f"share{axis}")(panels[0].ax)


def _select(table: pd.DataFrame, key: str, values: str) -> pd.DataFrame:
    allowed = [*settings(table), "code", "n"]
    if key not in allowed:
        allowed += [*JUDGED, "study", "axis"]
        raise ValueError(unknown("setting or success level", key, allowed))
    spelt = table[key].map(keys.show, na_action="ignore").astype(object)
    held, chosen = list(spelt.dropna().unique()), set()
    for value in [values] if values in held else values.split(","):
        typed = keys.show(value.strip() if keys.number(value) is None else keys.number(value))
        if not (found := {one for one in held if one.lower() in (value.lower(), typed.lower())}):
            raise ValueError(f"No run has {key}={value}. The study holds: {', '.join(held)}.")
        chosen |= found
    return table[spelt.isin(chosen) | spelt.isna()]

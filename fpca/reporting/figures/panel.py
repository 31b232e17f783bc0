"""One pair of axes. It draws summaries, and remembers them for the legend and the CSV file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from fpca.reporting import text
from fpca.reporting.figures import axes, heat, marks
from fpca.reporting.figures.canvas import styled
from fpca.reporting.figures.looks import Looks
from fpca.reporting.figures.references import GREY, REFERENCE, References
from fpca.reporting.summaries.curves import curves
from fpca.reporting.summaries.groups import scaled
from fpca.schema import keys, series

# An exact fit has an error near 1e-30, which would squeeze all else into the top of the panel.
_FLOORS = {"test_loss": 1e-6, "training_loss": 1e-6, "subspace_error": 1e-4, "weight_error": 1e-4}
_JUMP = 30  # the factor by which such an error falls where it jumps
_MOST_BANDS = 3
_OF_A_SEED: dict[str, Any] = {"linewidth": 0.7, "markevery": [-1]}
_KEY: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "labelspacing": 0.7}
_KEY |= {"borderaxespad": 0.9, "borderpad": 0, "handlelength": 0.8, "handletextpad": 0.3}
_EXPLODED = 1e4  # a test loss that would flatten all other lines


@styled
class Panel(References):
    """One panel of a figure. `ax` is its Matplotlib axes.

    The panels of a figure share one legend, and so they share the `styles` of their series.
    """

    def __init__(self, ax: Axes, looks: Looks, styles: dict[str, Any]) -> None:
        super().__init__(ax, looks)
        self._styles = styles
        self.blank = "no results"
        """What the panel says if nothing is drawn on it."""
        self._blank = self.canvas.text(0.5, 0.5, "", ha="center", transform=ax.transAxes)
        self.rows: list[str] = []
        """The names of its rows of dots."""
        self.dots_in_a_row = 1
        self.mesh: QuadMesh | None = None
        self.end_labels: list[Annotation] = []

    @property
    def is_used(self) -> bool:
        """Whether the panel holds anything but references."""
        ax = self.ax
        artists = [*ax.lines, *ax.collections, *ax.images, *ax.patches, *ax.texts, *ax.tables]
        return any(one.get_gid() != REFERENCE and one not in self._guides for one in artists)

    def title(self, words: str) -> None:
        """Write `words` above the panel, as plain text but for the formulas of the study."""
        self.ax.set_title(self._looks.typeset(words), linespacing=1.1)

    def lines(
        self,
        data: pd.DataFrame,
        x: str,
        log: str = "xy",
        bars: bool | None = None,
        name: str | None = None,
        leaps: bool = True,
        **settings: Any,
    ) -> None:
        """Draw each series of a summary as a line, or each seed if "seed" is among its axes.

        The column `x` of `data` is on the horizontal axis, and `log` names the logarithmic axes:
        "xy", "x", "y" or "". Intervals are `bars` or else bands. By default shares get bars, and
        so does a panel of more than three series. `name` replaces the method's name in the legend.
        A summary of n* also draws its limits and, against d, guides for the slopes of the `leaps`.
        Other keywords go to Matplotlib's `Axes.set`, such as `ylabel` or `ylim`.
        """
        ax, data = self.ax, self._taken(data)
        if name:
            named = [replace(one, names=(name,), kind=series.UNSTATED) for one in data["record"]]
            data = self.drawn[-1] = data.assign(series=list(map(str, named)), record=named)
        metric = _first(data, "metric", "")
        for axis, set_scale in ((ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale)):
            if axis.axis_name in log and axis.get_scale() != "log":  # which would reset its ticks
                set_scale("log")
        ax.set(xlabel=axes.label(x), ylabel=_quantity(data))
        if axes.is_share(metric) and "y" not in log and "coordinate" not in data:
            ax.set_ylim(-0.03, 1.03)
        shown = data
        if "y" in log and "ylim" not in settings:
            shown, self._floor = self._floored(data, metric), _FLOORS.get(metric, -np.inf)
        if bars is None:
            bars = data["series"].nunique() > _MOST_BANDS or metric == "share"
        self._draw(shown, x, bars)
        if len(data):
            axes.Ticks.of(ax.xaxis).values |= set(data[x].astype(float))
            if "limit" in data:
                self._limits(data.assign(limit=data["limit"].where(data["limit"] > 0)), x)
            if leaps and x == "d" and "per d^" in data and set(log) == set("xy"):
                self._leaps(data)
        ax.set(**settings)

    def traces(
        self,
        rows: pd.DataFrame,
        metric: str,
        x: str = "step",
        seeds: bool = False,
        log: str | None = None,
        **settings: Any,
    ) -> None:
        """Draw `metric` from `rows` of `Report.traces`, with its prediction wherever there is one.

        A metric such as "alignment/J" has a line for each coordinate. `x` is "step", "samples_seen"
        or either over a power of d. With `seeds`, each seed is drawn, and not the median. The rest
        is as for `lines`, but a metric between 0 and 1 has a linear axis by default.
        """
        along = [x, "seed"] if seeds else [x]
        log = ("x" if axes.is_share(metric) else "xy") if log is None else log
        measured = curves(rows, metric, along)
        self.lines(measured, x, log, bars=False, **settings)
        predicted = curves(rows, f"predicted_{metric}", along)
        # In black, since it often lies right on the line that it predicts.
        style: Any = {"color": "black"} if predicted["method"].nunique() == 1 else {}
        style["linewidth"] = 0.5 if seeds else 0.8
        for (method, kind), own in predicted.groupby(["method", "class"], sort=False):
            one, *others = set(own["record"])
            name = method if others else ", ".join(one.phrases)
            label = f"{'state evolution' if kind == series.TOLD else 'ODE'} of {name}"
            self.theory(own, x, self._looks.typeset(label), **style)
        if blind := sorted(set(rows["method"]) - set(measured["method"])):
            self.explained.append(text.literal(f"This is not traced for {text.listed(blind)}."))

    def dots(
        self,
        data: pd.DataFrame,
        y: str,
        log: bool = True,
        among: pd.DataFrame | None = None,
        **settings: Any,
    ) -> None:
        """Draw the summary `data` along the horizontal axis, in one row for each value of `y`.

        The axis is logarithmic unless `log` is false. Panels line up if they are given the same
        summary `among`, from which they take their rows. A summary of n* also draws its limit, and
        one of exponents what the leaps predict. Other keywords go to `Axes.set`.
        """
        ax, data = self.ax, self._taken(data)
        whole = data if among is None else self._looks.styled(among)
        names, lines = list(dict.fromkeys(whole[y])), list(dict.fromkeys(whole["series"]))
        self.rows = [self._looks.typeset(keys.show(name)) for name in names]
        is_shared = whole.drop_duplicates([y, "series"])[y].duplicated().any()
        self.dots_in_a_row, step = (len(lines), 0.8 / len(lines)) if is_shared else (1, 0)
        ax.set(xscale="log" if log else "linear", xlabel=_quantity(data))
        metric = _first(data, "metric", "")
        shown = self._floored(data, metric) if log else data
        if axes.is_share(metric) and not log:
            ax.set_xlim(-0.03, 1.03)
        shown = shown[data[y].isin(names) & data["series"].isin(lines)]
        places = shown[y].map(names.index), shown["series"].map(lines.index) - (len(lines) - 1) / 2
        shown = shown.assign(at=places[0].astype(float) + step * places[1].astype(float))
        for _, rows in shown.groupby("series", sort=False):
            style = self._style(rows.iloc[0].to_dict(), y != "series", joined=False)
            self.explained += marks.points(ax, rows, style, upright=False)
        for at in shown["at"][shown["bound"] == "?"]:
            words: Any = {"ha": "center", "va": "center", "size": "x-small", "color": GREY}
            ax.text(0.6, at, "unknown", transform=ax.get_yaxis_transform(), gid=REFERENCE, **words)
        self._beside_dots(shown, y, (step or 1) / 2)
        for place in range(0, len(names) if step or len(names) > 3 else 0, 2):
            ax.axhspan(place - 0.5, place + 0.5, color="0.95", lw=0, zorder=0, gid=REFERENCE)
        ax.set_yticks(range(len(names)), self.rows)
        ax.tick_params(axis="y", length=0)
        ax.set(**{"ylim": (max(len(names), 1) - 0.5, -0.5)} | settings)

    def points(self, data: pd.DataFrame, x: str, **settings: Any) -> None:
        """Mark the summary `data` against `x` on logarithmic axes. Keywords go to `Axes.set`."""
        data = self._taken(data)
        usual = {"xscale": "log", "yscale": "log", "ylabel": _quantity(data)}
        self.ax.set(**usual | {"xlabel": axes.label(x)} | settings)
        for _, rows in data.assign(at=data[x]).groupby("series", sort=False):
            style = self._style(rows.iloc[0].to_dict(), joined=False)
            self.explained += marks.points(self.ax, rows, style)

    def heat(self, data: pd.DataFrame, x: str, y: str, **settings: Any) -> None:
        """Draw the summary `data` of shares as a heat map over the columns `x` and `y`.

        It must hold one series. Other keywords go to `Axes.set`.
        """
        data = self._taken(data)
        if data.duplicated([x, y]).any():
            raise ValueError(f"A heat map has one value at each {x} and {y}: choose one series.")
        if len(data):
            self.mesh = heat.draw(self.ax, data, x, y)
            self.ax.set(**{"xlabel": axes.label(x), "ylabel": axes.label(y)} | settings)
            self.legend |= {"not known": self.ax.patch} if self.ax.patch.get_hatch() else {}

    def key(self, title: str, data: pd.DataFrame) -> None:
        """List each known estimate of `data` beside the panel, by its marker, under `title`."""
        data = self._looks.styled(data)
        if rows := data[data["bound"] != "?"].to_dict("records"):
            styles = [self._style(row, listed=False, joined=False) for row in rows]
            labels = [text.estimate({**row, "failed": 0}).replace(" [", "\n[") for row in rows]
            self.ax.legend([Line2D([], [], **one) for one in styles], labels, title=title, **_KEY)
            self.drawn.append(data.assign(quantity=title))

    def label_ends(self, names: Mapping[str, str] | None = None) -> None:
        """Name each line that has been drawn at its right end, and not in the legend.

        `names` maps a series to other words, which may hold $mathematics$ and line breaks.
        """
        for label, (height, colour) in self._ends.items():
            self.legend.pop(label, None)
            plain = self._looks.typeset(label) if label in self._styles else label
            words = (names or {}).get(label, plain)
            place = (1, height), (0.3, 0), self.ax.get_yaxis_transform(), "offset fontsize"
            look: Any = {"color": colour, "size": "small", "va": "center", "linespacing": 1.4}
            self.end_labels.append(self.ax.annotate(words, *place, annotation_clip=False, **look))

    def finish(self) -> None:
        """Prepare the panel for saving. If it is empty, say why."""
        self.ax.axison = self.is_used
        for artist in self.ax.findobj(lambda one: one.get_gid() == REFERENCE):
            artist.set_visible(self.is_used)
        self._blank.set_text("" if self.is_used else self.blank)
        axes.finish(self.ax)

    def _draw(self, data: pd.DataFrame, x: str, bars: bool) -> None:
        metric = _first(data, "metric", "") if scaled(x)[0] == "n" else ""
        for rows in self._lines(data.assign(at=data[x].astype(float)), x):
            first, values = rows.iloc[0].to_dict(), rows["value"]
            if rows[x].duplicated().any():
                raise ValueError(f"{first['series']} has two values at one {x}: use more panels.")
            style = self._style(first)
            self._ends[first["series"]] = values.iloc[-1], style["color"]
            if "seed" in data and x != "seed":
                self.ax.plot(rows["at"], values, **style | _OF_A_SEED)
                continue
            jump = (values.diff() > 0.5) & (metric == "overlap")
            jump |= (values.shift() > _JUMP * values) & (metric in _FLOORS)
            self.explained += marks.line(self.ax, rows.assign(jump=jump), style, bars)

    def _taken(self, data: pd.DataFrame) -> pd.DataFrame:
        self.drawn.append(self._looks.styled(data).reset_index(drop=True))
        return self.drawn[-1]

    def _floored(self, data: pd.DataFrame, metric: str) -> pd.DataFrame:
        floor, ends = _FLOORS.get(metric, -np.inf), data[["value", "low", "high"]].astype(float)
        is_lost = (ends > _EXPLODED) & (ends < np.inf) & (metric == "test_loss")
        self.explained += ["Exact fits are drawn at a floor."] * any(ends["value"] < floor)
        self.explained += ["A loss that has exploded counts as infinite."] * any(is_lost["value"])
        return data.assign(**ends.clip(lower=floor).mask(is_lost, np.inf))

    def _style(self, row: Any, listed: bool = True, joined: bool = True) -> dict[str, Any]:
        if row["series"] not in self._styles:
            self._styles[row["series"]] = self._looks.unlike(row, list(self._styles.values()))
        style: dict[str, Any] = self._styles[row["series"]] | ({} if joined else {"linestyle": ""})
        if listed:
            self.legend[row["series"]] = Line2D([], [], **style)
        return style


def _quantity(data: pd.DataFrame) -> str:
    """Return the label of the axis that shows the values of the summary `data`."""
    if "of" in data:
        return axes.label(_first(data, "of", "n"), _first(data, "per d^", 0), needed=True)
    return "fitted exponent" if "fitted on" in data else axes.label(_first(data, "metric", ""))


def _first(data: pd.DataFrame, column: str, default: Any) -> Any:
    return data[column].iloc[0] if column in data and len(data) else default

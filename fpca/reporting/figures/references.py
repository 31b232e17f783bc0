"""The part of a panel that draws what was not measured: predictions, limits, slopes and levels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from fpca.reporting import text
from fpca.reporting.figures.axes import power_of_d
from fpca.reporting.figures.canvas import styled
from fpca.reporting.figures.looks import DASHES, Looks
from fpca.reporting.summaries.groups import measuring, scaled, split, with_axes
from fpca.reporting.summaries.limits import THE_LEAPS, THE_LIMIT, LimitCurve
from fpca.reporting.summaries.thresholds import PREDICTED
from fpca.reporting.summaries.tidy import of_task
from fpca.schema import series

GREY = "0.35"
REFERENCE = "reference"
"""The Matplotlib id of each reference line."""
LIMIT: dict[str, Any] = {"color": "black", "linestyle": "-", "linewidth": 0.7, "zorder": 2}
SLOPES = ("CSQ slope (information leap)", "SQ slope (generative leap)", "slope of both leaps")
"""What the legend calls the slopes that the leaps predict."""
_TINY = 1e-100


class References:
    """A panel's Matplotlib axes `ax`, with what its legend, caption and CSV file need."""

    def __init__(self, ax: Axes, looks: Looks) -> None:
        self.ax, self.canvas, self._looks = ax, ax.figure, looks
        self.drawn: list[pd.DataFrame] = []
        self.legend: dict[str, Any] = {}
        """The entries of the legend. Those of references may hold $mathematics$."""
        self.explained: list[str] = []
        """Sentences for the caption, on the marks that the panel holds."""
        self._ends: dict[str, tuple[float, Any]] = {}
        self._floor = -np.inf

    @styled
    def reference(
        self, x: ArrayLike, y: ArrayLike, label: str, dashes: int = 2, **style: Any
    ) -> None:
        """Draw a grey line through `x` and `y`, for a prediction, a bound or a slope.

        Its `label` may hold $mathematics$. `dashes` picks one of six patterns, of which 0 is
        solid. Other keywords go to Matplotlib's `plot`.
        """
        style = {"color": GREY, "linestyle": DASHES[dashes], "linewidth": 0.8} | style
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        # Below the floor of the measured values it leaves the panel, and does not stretch it.
        is_low = y < self._floor
        shown = np.isfinite(x + y) & ~is_low
        self.ax.add_artist(Line2D(x, np.where(is_low, _TINY, y), gid=REFERENCE, **style))
        self.ax.update_datalim(np.c_[x, y][shown])
        if is_low.any():
            self.explained.append("Where a line of theory is not seen, it is 0 or below the panel.")
        self.legend[label] = Line2D([], [], **style)
        if shown.any():
            self._ends[label] = y[shown][-1], style["color"]
        self.drawn.append(pd.DataFrame({"series": label, "x": x, "value": y}))

    def theory(self, data: pd.DataFrame, x: str, label: str, **style: Any) -> None:
        """Draw the summary `data` of predictions against `x`, each in its method's colour.

        The legend calls them `label`. Other keywords go to Matplotlib's `plot`.
        """
        colours = set()
        for rows in self._lines(self._looks.styled(data), x):
            colour = self._looks.line(rows.iloc[0].to_dict())["color"]
            own = {"color": colour, "zorder": 5, "linewidth": 0.9} | style
            self.reference(rows[x], rows["value"], label, 2, **own)
            self.drawn[-1] = self.drawn[-1].assign(predicts=rows["series"].iloc[0])
            colours.add(own["color"])
        if len(colours) > 1:
            self.legend[label].set_color(GREY)

    def limit(self, runs: pd.DataFrame, metric: str, x: str = "n/d") -> None:
        """Draw the limit of `metric` for the tidy `runs` against `x`: "n", "n/d" or "n/d^p".

        Where the seed draws the link, it is the median over seeds. A task that has no limit
        draws nothing. If the runs have several tasks, the legend names that of each limit.
        """
        runs = with_axes(measuring(runs, metric), [x])
        if "limit_curve" not in runs or runs.empty:
            return
        fitted = runs[x][runs["status"] != "skipped"]
        span, parts = np.geomspace(fitted.min(), fitted.max(), 300), []
        for keys, rows in split(runs, ["ladder"]):
            ratios = span * keys["d"] ** (scaled(x)[1] - 1)
            curves = [c for c in rows["limit_curve"].unique() if isinstance(c, LimitCurve)]
            values = [curve.at(metric, ratios) for curve in curves] or [span * np.nan]
            own = {key: [value] * len(span) for key, value in keys.items()}
            parts.append(pd.DataFrame(own | {x: span, "limit": np.median(values, axis=0)}))
        self._limits(self._looks.styled(pd.concat(parts, ignore_index=True)), x)

    def slope(self, data: pd.DataFrame, x: str, power: float, label: str, dashes: int = 2) -> None:
        """Draw a line in proportion to `x` to the `power`, just below the summary `data`.

        `label` and `dashes` are as for `reference`.
        """
        known = data[(data["bound"] == "") & np.isfinite(data["value"].astype(float))]
        if len(known) and data[x].nunique() > 1:
            self._slope(known, data[x], power, label, dashes)

    @styled
    def mark(self, x: float, label: str, dashes: int = 2, **style: Any) -> None:
        """Draw a vertical line at `x`. The other arguments are as for `reference`."""
        self._rule(self.ax.axvline, x, label, dashes, style)
        self.drawn.append(pd.DataFrame({"series": [label], "x": x}))

    @styled
    def level(self, y: float, label: str, dashes: int = 2, **style: Any) -> None:
        """Draw a horizontal line at `y`. The other arguments are as for `reference`."""
        self._rule(self.ax.axhline, y, label, dashes, style)
        self._ends[label] = y, GREY
        self.drawn.append(pd.DataFrame({"series": [label], "value": y}))

    def _lines(self, data: pd.DataFrame, x: str) -> list[pd.DataFrame]:
        """Return the rows of each line of the summary `data`: one for each series, or each seed."""
        data = data[data[x] > 0] if self.ax.get_xscale() == "log" else data
        by = ["series", "seed"] if "seed" in data and x != "seed" else ["series"]
        return [rows.sort_values(x) for _, rows in data.groupby(by, sort=False)]

    def _rule(self, draw: Any, at: float, label: str, dashes: int, style: dict[str, Any]) -> None:
        style = {"color": GREY, "linestyle": DASHES[dashes], "linewidth": 0.8} | style
        draw(at, gid=REFERENCE, **style)
        self.legend[label] = Line2D([], [], **style)

    def _limits(self, data: pd.DataFrame, x: str) -> None:
        """Draw the column `limit` of `data` against `x`, once for each task.

        One task has a black line. Of several, each has the shade of its first series.
        """
        for shared in (["d"], []):  # d tells two limits apart only if they differ
            tasks = pd.Series([_task(one, shared) for one in data["record"]], data.index)
            if not (data["limit"].round(9).groupby([tasks, data[x]]).nunique() > 1).any():
                break
        for task, rows in data.dropna(subset="limit").groupby(tasks, sort=False):
            first, style, label = rows.iloc[0].to_dict(), dict(LIMIT), "limit"
            if tasks.nunique() > 1:
                label = text.literal(task)
                colour = self._looks.line(first)["color"]
                grey = str(round(float(np.mean(to_rgb(colour))), 2))
                style["color"] = colour if data["method"].nunique() == 1 else grey
            rows = rows.drop_duplicates(x).sort_values(x)
            self.reference(rows[x], rows["limit"], label, **style, marker="_" * (len(rows) == 1))
            posed = {k: v for k, v in first["settings"].items() if of_task(k) and k not in ("d", x)}
            self.drawn[-1] = self.drawn[-1].assign(settings=[posed] * len(rows))
            self.explained.append(THE_LIMIT)

    def _beside_dots(self, dots: pd.DataFrame, y: str, half: float) -> None:
        """Draw what theory says of the `dots` as upright lines, each `half` beyond its dots."""
        kinds: list[tuple[str, str, dict[str, Any], str]] = [("limit", "limit", LIMIT, THE_LIMIT)]
        if "fitted on" in dots:
            kinds = [(PREDICTED[i], SLOPES[i], {"dashes": i + 1}, THE_LEAPS) for i in (0, 1)]
        for column, label, style, said in (kind for kind in kinds if kind[0] in dots):
            known = dots[(dots[column] > 0) & (dots[column] < np.inf)]
            for _, rows in known.groupby([y, column]):
                ends = [rows["at"].min() - half, rows["at"].max() + half]
                self.reference([rows[column].iloc[0]] * 2, ends, label, **style)
                self.drawn.pop()  # the summary's own column holds it
                self.explained.append(said)

    def _leaps(self, data: pd.DataFrame) -> None:
        """Draw the slopes that the leaps predict for the summary `data` of n* against d."""
        known = data[data["bound"] != "?"]
        of_csq = known["class"] == series.CSQ
        csq, any_query = (set(data[column].dropna()) for column in PREDICTED)
        for exponent in sorted(csq | any_query) if len(known) and data["d"].nunique() > 1 else []:
            which = 2 if exponent in csq & any_query else int(exponent in any_query)
            # It runs just below the methods that it bounds, or else from the first of all values.
            near = known[(known["bound"] == "") & [of_csq, ~of_csq, True][which]]
            near = near if len(near) else known[known["d"] == known["d"].min()]
            power = exponent - data["per d^"].iloc[0]
            end = self._slope(near, data["d"], power, SLOPES[which], which + 1)
            self.ax.annotate(
                f"${power_of_d(exponent)}$",
                end,
                (1.5, 0),
                textcoords="offset points",
                color=GREY,
                fontsize="small",
                va="center",
                gid=REFERENCE,
            )
            self.explained += [THE_LEAPS, "Their slopes are drawn at arbitrary heights."]

    def _slope(
        self, near: pd.DataFrame, places: pd.Series, power: float, label: str, dashes: int
    ) -> tuple[float, float]:
        """Draw a power law over the `places` that lies below the rows `near`. Return its end."""
        ends = np.array([places.min(), places.max()], dtype=float)
        heights = 0.7 * (near["value"] / places[near.index] ** power).min() * ends**power
        self.reference(ends, heights, label, dashes)
        return ends[-1], heights[-1]


def _task(one: series.Series, without: list[str]) -> str:
    """Return the name of the limit of a series, which holds the settings of its task."""
    own = tuple(pair for pair in one.settings if of_task(pair[0]) and pair[0] not in without)
    return ", ".join(replace(one, names=("limit",), settings=own).phrases)

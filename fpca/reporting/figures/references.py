"""The part of a panel that draws what was not measured: predictions, limits, slopes and levels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from numpy.typing import ArrayLike

from fpca.reporting.figures import guides
from fpca.reporting.figures.axes import power_of_d
from fpca.reporting.figures.looks import DASHES, Looks
from fpca.reporting.summaries.groups import measuring, scaled, split, with_axes
from fpca.reporting.summaries.limits import CURVES, LIMITED, THE_LEAPS, THE_LIMIT, curves_by_seed
from fpca.reporting.summaries.thresholds import PREDICTED
from fpca.reporting.summaries.tidy import of_task
from fpca.schema import series

GREY = "0.35"
REFERENCE = "reference"
"""The Matplotlib id of each reference line."""
_LIMIT: dict[str, Any] = {"color": "black", "linestyle": "-", "linewidth": 0.7, "zorder": 2}
_HARD: dict[str, Any] = {"facecolor": "#F3E3C3", "linewidth": 0, "zorder": 0.5}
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
        self._slopes: dict[str, tuple[float, dict[str, Any]]] = {}
        self._guides: list[Any] = []

    def reference(
        self, x: ArrayLike, y: ArrayLike, label: str, dashes: int = 2, **style: Any
    ) -> None:
        """Draw a grey line through `x` and `y`, for a prediction, a bound or a slope.

        Its `label` may hold $mathematics$. `dashes` picks one of six patterns, of which 0 is
        solid. Other keywords go to Matplotlib's `plot`.
        """
        style, x, y = _grey(dashes) | style, np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        # Below the floor of the measured values it leaves the panel, and does not stretch it.
        shown = np.isfinite(x + y) & (y >= self._floor)
        self.ax.add_artist(Line2D(x, self._sunk(y), gid=REFERENCE, **style))
        self.ax.update_datalim(np.c_[x, y][shown])
        if shown.any():
            self.legend[label] = Line2D([], [], **style)
            self._ends[label] = y[shown][-1], style["color"]
        self.drawn.append(pd.DataFrame({"series": label, "x": x, "value": y}))

    def theory(self, data: pd.DataFrame, x: str, label: str, **style: Any) -> None:
        """Draw the summary `data` of predictions against `x`, each in its method's colour.

        The legend calls them `label`. Other keywords go to Matplotlib's `plot`.
        """
        colours = set()
        for rows in self._lines(self._looks.styled(data), x):
            colour = self._looks.line(rows.iloc[0].to_dict())["color"]
            own = {"color": colour, "zorder": 7, "linewidth": 0.9} | style
            self.reference(rows[x], rows["value"], label, 2, **own)
            self.drawn[-1] = self.drawn[-1].assign(predicts=rows["series"].iloc[0])
            colours.add(own["color"])
        if len(colours) > 1 and label in self.legend:
            self.legend[label].set_color(GREY)

    def limit(
        self, runs: pd.DataFrame, metric: str, x: str = "n/d", among: pd.DataFrame | None = None
    ) -> None:
        """Draw the limits of `metric` for the tidy `runs` against `x`: "n", "n/d" or "n/d^p".

        Where the seed draws the link, each is the median over seeds. A task that has no limit
        draws nothing. If the runs have several tasks, the legend names that of each limit.
        The limits span the sizes of the runs, or of the tidy table `among`.
        """
        runs = with_axes(measuring(runs, metric), [x])
        if runs.empty or metric not in LIMITED:
            return
        among = runs if among is None else with_axes(among, [x])
        fitted = among[x][among["status"] != "skipped"]
        span, parts = np.geomspace(fitted.min(), fitted.max(), 300), []
        for keys, rows in split(runs, ["ladder"]):
            ratios = span * keys["d"] ** (scaled(x)[1] - 1)
            own: dict[str, Any] = {key: [value] * len(span) for key, value in keys.items()}
            for name in CURVES:
                seeds = [getattr(c, metric)(ratios) for c in curves_by_seed(rows, name).values()]
                own[name] = np.median(seeds or [span * np.nan], 0)
            parts.append(pd.DataFrame(own | {x: span, "guess": LIMITED[metric]}))
        self._limits(self._looks.styled(pd.concat(parts, ignore_index=True)), x)

    def slope(self, data: pd.DataFrame, x: str, power: float, label: str, dashes: int = 2) -> None:
        """Show the slope of `x` to the `power` as a short guide, clear of the summary `data`.

        `label` and `dashes` are as for `reference`. Both axes must be logarithmic.
        """
        if data[x][data["bound"] != "?"].nunique() > 1:
            self._slopes[label] = power, _grey(dashes)
            self.drawn.append(pd.DataFrame({"series": [label], "slope": power}))

    def mark(self, x: float, label: str, dashes: int = 2, **style: Any) -> None:
        """Draw a vertical line at `x`. The other arguments are as for `reference`."""
        self._rule(self.ax.axvline, x, label, dashes, style)
        self.drawn.append(pd.DataFrame({"series": [label], "x": x}))

    def level(self, y: float, label: str, dashes: int = 2, **style: Any) -> None:
        """Draw a horizontal line at `y`. The other arguments are as for `reference`."""
        self._rule(self.ax.axhline, y, label, dashes, style)
        self._ends[label] = y, GREY
        self.drawn.append(pd.DataFrame({"series": [label], "value": y}))

    def place_guides(self) -> None:
        """Draw the guides of its slopes, once the figure has been laid out."""
        while self._guides:
            self._guides.pop().remove()
        if self._slopes and {self.ax.get_xscale(), self.ax.get_yscale()} == {"log"}:
            self._guides = guides.draw(self.ax, self._slopes)

    def _lines(self, data: pd.DataFrame, x: str) -> list[pd.DataFrame]:
        """Return the rows of each line of the summary `data`: one for each series, or each seed."""
        data = data[data[x] > 0] if self.ax.get_xscale() == "log" else data
        by = ["series", "seed"] if "seed" in data and x != "seed" else ["series"]
        return [rows.sort_values(x) for _, rows in data.groupby(by, sort=False)]

    def _rule(self, draw: Any, at: float, label: str, dashes: int, style: dict[str, Any]) -> None:
        draw(at, gid=REFERENCE, **_grey(dashes) | style)
        self.legend[label] = Line2D([], [], **_grey(dashes) | style)

    def _sunk(self, y: Any) -> Any:
        return np.where(y < self._floor, _TINY, y)

    def _limits(self, data: pd.DataFrame, x: str) -> None:
        """Draw the column `limit` of `data` against `x`, once for each task.

        One task has a black line and its hard phase. Of several, each has the shade of its series.
        """
        for shared in (["d"], []):  # d tells two limits apart only if they differ
            tasks = pd.Series([_task(one, shared) for one in data["record"]], data.index)
            if not (data["limit"].round(9).groupby([tasks, data[x]]).nunique() > 1).any():
                break
        for task, rows in data.groupby(tasks, sort=False):
            first, style, label = rows.iloc[0].to_dict(), dict(_LIMIT), "limit"
            rows = rows.sort_values([x, "limit"]).drop_duplicates(x)
            if tasks.nunique() > 1:
                label, colour = self._looks.typeset(task), self._looks.line(first)["color"]
                grey = str(round(float(np.mean(to_rgb(colour))), 2))
                style["color"] = colour if data["method"].nunique() == 1 else grey
            else:
                self._hard_phase(rows[x], rows, 1)
            if len(rows := rows[(rows["limit"] >= 0) & (rows["limit"] < np.inf)]):
                style["marker"], cell = "_" * (len(rows) == 1), first["settings"]
                self.reference(rows[x], rows["limit"], label, **style)
                posed = {key: cell[key] for key in cell if of_task(key) and key not in ("d", x)}
                self.drawn[-1] = self.drawn[-1].assign(settings=[posed] * len(rows))
                self.explained += [THE_LIMIT] * (label in self.legend)

    def _hard_phase(self, at: ArrayLike, rows: pd.DataFrame, turn: int) -> None:
        """Draw the statistical limit of `rows` at the places `at`, if it is not the efficient one.

        Their values run up the panel, or across it if `turn` is −1.
        """
        columns = rows.reindex(columns=[*CURVES, "guess"]).replace(np.inf, np.nan)
        efficient, best, guess = columns.to_numpy(float).T
        # Where no efficient n ∝ d will do, a curve's hard phase reaches to the score of a guess.
        efficient = np.where(np.isnan(efficient), guess, efficient)
        if np.mean(np.isfinite(best) & ~np.isclose(best, efficient, 0.02, 0.01)) > 0.01:
            x, y = (at, best)[::turn]
            self.reference(x, y, "statistical limit", 1, color="black", linewidth=0.7)
            self.explained.append("The statistical limit is for methods of unlimited time.")
            rim = np.c_[np.r_[at, np.flip(at)], self._sunk(np.r_[best, efficient[::-1]])]
            if np.isfinite(rim).all() and len(rows) > 1:
                self.ax.add_artist(Polygon(rim[:, ::turn], gid=REFERENCE, in_layout=False, **_HARD))
                self.legend["hard phase"] = Patch(**_HARD)

    def _beside_dots(self, dots: pd.DataFrame, y: str, half: float) -> None:
        """Draw what theory says of the `dots` as upright lines, each `half` beyond its dots."""
        kinds: dict[str, Any] = {"limit": _LIMIT} if "limit" in dots else {}
        if "fitted on" in dots:
            kinds = {name: {"dashes": i} for i, name in enumerate(PREDICTED, 1) if name in dots}
        before = len(self.drawn)
        for name, style in kinds.items():
            for (_, value), rows in dots.groupby([y, name], dropna=False):
                ends = [rows["at"].min() - half, rows["at"].max() + half]
                if 0 < value < np.inf:
                    self.reference([value] * 2, ends, name, **style)
                    self.explained.append(THE_LIMIT if name == "limit" else THE_LEAPS)
                self._hard_phase(ends, rows.iloc[[0, 0]], -1)
        del self.drawn[before:]  # the summary's own columns hold them

    def _leaps(self, data: pd.DataFrame) -> None:
        """Show the slopes that the leaps predict for the summary `data` of n* against d."""
        csq, any_query = (set(data[column].dropna()) for column in PREDICTED)
        for exponent in sorted(csq | any_query):
            kinds = ["CSQ"] * (exponent in csq) + ["SQ"] * (exponent in any_query)
            label = f"${power_of_d(exponent)}$ ({', '.join(kinds)})"
            self.slope(data, "d", exponent - data["per d^"].iloc[0], label, 0)
        self.explained += [THE_LEAPS] * bool(self._slopes)


def _grey(dashes: int) -> dict[str, Any]:
    return {"color": GREY, "linestyle": DASHES[dashes], "linewidth": 0.8}


def _task(one: series.Series, without: list[str]) -> str:
    """Return the name of the limit of a series, which holds the settings of its task."""
    own = tuple(pair for pair in one.settings if of_task(pair[0]) and pair[0] not in without)
    return ", ".join(replace(one, names=("limit",), settings=own).phrases)

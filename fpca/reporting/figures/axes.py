"""Labels, ticks and limits of one pair of axes."""

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.text import Annotation, Text
from numpy.typing import ArrayLike

from fpca.reporting import text
from fpca.reporting.summaries.groups import scaled
from fpca.schema import metrics, series

_LABELS = {
    "n": "samples $n$",
    "d": "dimension $d$",
    "step": "steps",
    "share": "share of seeds that succeed",
    "eigengap": "eigenvalue gap",
    "relative_gap": "eigenvalue gap / noise edge",
}
_NEEDED = {
    "n": r"samples needed $n^{\!*\!}$",
    "step": "steps needed",
    "samples_seen": "samples needed",
}
# A line breaks at a space, but not in a formula, a short bracket or a setting. A path breaks too.
_PIECES = re.compile(r"(?:\\\$|\$[^$]+\$|\([^()]{1,16}\)| [=≥≤] |\S){1,20} *")
_MOST_TICKS = 8
_DECADES = [ticker.LogLocator(subs=digits, numticks=999) for digits in ([1, 2, 5], [1, 3], [1])]
_DECADES += [ticker.LogLocator(10.0**stride, numticks=999) for stride in (2, 3, 4, 6, 10)]
_ROUND = [ticker.MaxNLocator(count, steps=[1, 2, 5, 10]) for count in (5, 4, 3, 2)]


def label(column: str, power: float = 0, needed: bool = False) -> str:
    """Return the label of an axis for `column`, or for what is `needed` of it, over d^`power`."""
    column, power = (column, power) if power else scaled(column)
    is_metric = metrics.split(column)[0] in metrics.METRICS
    known = metrics.label(column) if is_metric else series.setting_name(column)
    words = _NEEDED[column] if needed else _LABELS.get(column, text.literal(known))
    over = f"$/{power_of_d(power)}$" if words.endswith("$") else f" / ${power_of_d(power)}$"
    return (words + over * bool(power)).replace("$$", "")


def power_of_d(power: float) -> str:
    """Return d to the `power` as mathematics, without its dollars."""
    return "d" if power == 1 else f"d^{{{power:g}}}"


def is_share(metric: str) -> bool:
    """Return whether `metric` lies between 0 and 1, so that its axis should show both ends."""
    return metric == "share" or metric.partition("/")[0].endswith(("overlap", "alignment"))


def suits_log(values: ArrayLike) -> bool:
    """Return whether a setting's `values` lie more evenly on a logarithmic axis."""
    levels = np.unique(np.asarray(values, dtype=float))
    if len(levels) < 2 or levels[0] <= 0:
        return False
    plain, log = np.diff(levels), np.diff(np.log(levels))
    return bool(log.std() / log.mean() <= plain.std() / plain.mean())


class Ticks(ticker.Locator):
    """Ticks at the `values` that were run, or else the most round numbers whose labels fit."""

    axis: Any

    def __init__(self, axis: Any) -> None:
        self.values: set[float] = set()
        self._size = axis.get_major_ticks(1)[0].label1.get_fontsize()
        axis.set(major_locator=self, minor_locator=ticker.NullLocator())
        axis.set_major_formatter(lambda value, _: _tick(value, *self._view()))

    @classmethod
    def of(cls, axis: Any) -> "Ticks":
        """Return the ticks of `axis`, which get this locator unless they have it."""
        return found if isinstance(found := axis.get_major_locator(), cls) else cls(axis)

    def __call__(self) -> Any:
        """Return the places of the ticks."""
        ax, is_x = self.axis.axes, self.axis.axis_name == "x"
        points = (ax.bbox.width if is_x else ax.bbox.height) * 72 / ax.figure.dpi
        return _ticks(tuple(sorted(self.values)), *self._view(), int(points / self._size), is_x)

    def _view(self) -> tuple[float, float, bool]:
        low, high = sorted(self.axis.get_view_interval())
        return low, high, self.axis.get_scale() == "log"

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        """Return limits that differ, since round-off is not worth a whole axis."""
        if abs(v1 - v0) < 1e-3 * abs(v1):
            v0, v1 = sorted((0.9 * v0, 1.1 * v1))
        usual = ticker.LogLocator() if self._view()[2] else ticker.AutoLocator()
        usual.set_axis(self.axis)
        return usual.nonsingular(v0, v1)


def finish(ax: Axes) -> None:
    """Give `ax` ticks that fit, unless a script chose them, and let its markers show whole."""
    for axis in (ax.xaxis, ax.yaxis):
        if axis.isDefault_majloc and axis.get_scale() in ("linear", "log"):
            Ticks.of(axis)
    ax.autoscale_view()
    for line in ax.lines:
        if line.get_marker() not in ("None", "", None) and np.size(line.get_xydata()):
            at = (line.get_transform() - ax.transAxes).transform(line.get_xydata())
            line.set(clip_on=bool((abs(at - 0.5) > 0.55).any()), in_layout=False)


def wrap(label: Text, words: str, room: float) -> bool:
    """Set `label` to `words`, in lines of at most `room` pixels. Return whether it changed.

    Its type shrinks only if a single word is too long.
    """

    def length(lines: str) -> float:
        label.set_text(lines)
        box = label.get_window_extent()
        return box.height if label.get_rotation() == 90 else box.width

    before, lines = label.get_text(), []
    for paragraph in words.split("\n") if length(words) > room else []:
        lines.append("")
        for piece in _PIECES.findall(paragraph):
            if lines[-1] and length((lines[-1] + piece).rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    if lines and (longest := length("\n".join(line.rstrip() for line in lines))) > room:
        label.set_fontsize(float(label.get_fontsize()) * room / longest)
    return label.get_text() != before


def spread(ax: Axes, labels: Sequence[Annotation]) -> None:
    """Move the `labels` at the ends of lines up or down, as little as keeps them apart."""
    from scipy.optimize import isotonic_regression  # slow to import, and seldom needed

    wanted = np.array([ax.transData.transform((1, one.xy[1]))[1] for one in labels])
    order = np.argsort(wanted)
    heights = np.array([labels[i].get_window_extent().height for i in order]) * 1.15
    stack = np.r_[0, np.cumsum((heights[1:] + heights[:-1]) / 2)]
    lowest = np.minimum(isotonic_regression(wanted[order] - stack).x, ax.bbox.y1 - stack[-1])
    ems = 72 / ax.figure.dpi / float(labels[0].get_fontsize())
    for index, height in zip(order, lowest + stack, strict=True):
        labels[index].xyann = (labels[index].xyann[0], (height - wanted[index]) * ems)


@lru_cache(256)
def _ticks(
    run: tuple[float, ...], low: float, high: float, is_log: bool, ems: int, is_x: bool
) -> tuple[float, ...]:
    """Return the first candidates whose labels stand well apart on an axis that is `ems` long."""
    scale, ticks = np.log if is_log else np.asarray, np.array([low])
    if any(one % 1 and float(f"{one:.3g}") != one for one in run):  # such as n/d^1.5
        run = ()
    decades = _DECADES if high < 300 * low else _DECADES[2:]
    locators = decades + _ROUND if is_log and high > 4 * low else _ROUND
    for candidates in [np.array(run), *(np.array(one.tick_values(low, high)) for one in locators)]:
        shown = candidates[(low <= candidates) & (candidates <= high)]
        if len(shown) > 1 or tuple(shown) == run != ():
            ticks, gaps = shown, np.diff(scale(shown)) / np.ptp(scale([low, high])) * ems
            sizes = [len(re.sub("[${}^,.]", "", _tick(one, low, high, is_log))) for one in shown]
            needed = [0.31 * (a + b) + 0.7 if is_x else 1.6 for a, b in itertools.pairwise(sizes)]
            if len(shown) <= _MOST_TICKS and np.all(gaps >= needed):
                return tuple(shown)
    return (ticks[-1],)


def _tick(value: float, low: float, high: float, is_log: bool) -> str:
    """Return the label of the tick at `value`. An axis of many decades has powers of ten."""
    is_wide = is_log and (low < 1e-3 or high > min(2e5, 1e4 * low))
    value = 0.0 if not is_log and abs(value) < 1e-9 * (high - low) else value
    digits, _, power = (f"{value:.2e}" if is_wide else text.number(value)).partition("e")
    if not power:
        return (digits if "," in digits else f"{value:.4g}").replace("-", "−")
    factor = "" if float(digits) == 1 else f"{float(digits):g}{{⋅}}"
    return f"${factor}10^{{{int(power)}}}$"

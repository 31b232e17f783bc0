"""Two kinds of panel that set runs beside theory: a phase diagram, and a spectrum."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fpca.numerics.types import Array
from fpca.reporting.figures.panel import Panel
from fpca.reporting.figures.references import GREY
from fpca.reporting.summaries.curves import curves, shares
from fpca.reporting.summaries.groups import scaled, split
from fpca.reporting.summaries.limits import THE_LIMIT
from fpca.reporting.summaries.success import Success
from fpca.reporting.summaries.thresholds import thresholds
from fpca.reporting.summaries.tidy import present
from fpca.schema.keys import show
from fpca.schema.series import Series, words


def phases(panel: Panel, runs: pd.DataFrame, success: Success, x: str, y: str) -> None:
    """Draw on `panel` the share of the `runs` that meet `success`, with theory's lines."""
    panel.heat(shares(runs, success, [x, y]), x, y)
    if any(runs[axis].dtype.kind not in "if" for axis in (x, y)):
        return
    along, across = (y, x) if scaled(y)[0] == "n" else (x, y)
    lines = {"predicted": _contour(runs, f"predicted_{success.metric}", success, along, across)}
    if scaled(along)[0] == "n":
        needed = thresholds(runs, success, [across]).dropna(subset="limit")
        limit = needed["limit"] / needed["d"] ** scaled(along)[1]
        lines["limit"] = dict(zip(needed[across], limit, strict=True))
    else:
        lines["limit"] = _contour(runs, f"optimal_{success.metric}", success, along, across)
    for label, points in lines.items():
        if len(points) > 1:
            pair = [list(points.values()), list(points)]
            xs, ys = pair if along == x else pair[::-1]
            colour, dashes = ("black", 0) if label == "limit" else ("#CC3311", 1)
            panel.reference(xs, ys, label, dashes, color=colour)
            panel.explained += [THE_LIMIT] * (label == "limit")


def spectrum(panel: Panel, row: pd.DataFrame, by: str, arrays: Mapping[str, Array]) -> None:
    """Draw the first round's eigenvalues in the `arrays` of one tidy `row`, named by its `by`."""
    (described, _), (run,) = next(split(row, ["seed"])), present(row)
    panel.title(str(Series((run.get(f"{by}.label", words(show(run[by]))),), run["class"])))
    panel.blank = "keeps no row" if run.get("kept/round_0") == 0 else panel.blank
    if not run.get("kept/round_0", 1) or not len(values := arrays.get("spectrum/round_0", ())):
        return
    ax, (low, high) = panel.ax, arrays["bulk/round_0"]
    rank, outside = np.arange(1, len(values) + 1), (values < low) | (values > high)
    panel.legend["within the noise edges"] = ax.axhspan(low, high, color="0.9", linewidth=0)
    ax.plot(rank[~outside], values[~outside], ".", color=GREY, markersize=2)
    (panel.legend["beyond them"],) = ax.plot(rank[outside], values[outside], "ko", markersize=3)
    ax.set(xlabel="rank", ylabel="eigenvalue")
    drawn = {"rank": rank, "value": values, "lower edge": low, "upper edge": high}
    panel.drawn.append(pd.DataFrame([described] * len(rank)).assign(run_ids=run["run_id"], **drawn))


def _contour(
    runs: pd.DataFrame, metric: str, success: Success, along: str, across: str
) -> dict[float, float]:
    """Return for each value of `across` the value of `along` at which `metric` meets the level."""
    points = {}
    for at, rows in curves(runs, metric, [across, along]).groupby(across):
        places, values = rows[along].to_numpy(float), rows["value"].to_numpy(float)
        for i in np.flatnonzero(np.diff(success.is_met({success.metric: values})))[:1]:
            part = (success.level - values[i]) / (values[i + 1] - values[i])
            points[at] = places[i] + part * (places[i + 1] - places[i])
    return points

"""The standard figures and tables, which suit any study. A script may call each of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fpca.reporting import text
from fpca.reporting.figures import axes
from fpca.reporting.figures.table import main_table
from fpca.reporting.figures.venues import VENUES
from fpca.reporting.report import Report
from fpca.reporting.summaries.answer import has_ladders
from fpca.reporting.summaries.curves import curves, shares
from fpca.reporting.summaries.groups import free_settings, measuring, scaled
from fpca.reporting.summaries.success import Success
from fpca.reporting.summaries.tasks import swept
from fpca.reporting.summaries.thresholds import (
    exponents,
    first_successes,
    per_dimension,
    ratios,
    thresholds,
)
from fpca.reporting.summaries.tidy import by_round
from fpca.schema import keys, metrics

_MOST_IN_A_ROW = 4  # more series than this get a row each


def main_axis(runs: pd.DataFrame) -> str | None:
    """Return the first numeric setting that was swept and that all the `runs` have, if any."""
    return next((key for key in swept(runs) if runs[key].notna().all()), None)


def needed_table(report: Report, success: Success) -> None:
    """Add to `report` a table of n*/d under `success`, with a column for each d.

    If no run has more than one size, there is no n*, and the table holds the scores.
    """
    report.table(*main_table(report.runs, success))


def needed_figure(report: Report, success: Success, x: str | None = None) -> None:
    """Add to `report` a figure of n* under `success` against the setting `x`.

    By default that is `main_axis`. If there is none, each series gets one mark.
    If no run has more than one size, there is no n*, and the figure shows the scores.
    """
    runs, has_needs = measuring(report.runs, success.metric), has_ladders(report.runs)
    x = x or main_axis(runs)
    name = f"{'needed' if has_needs else 'ranking'}_by_{success.metric}"
    label = metrics.label(success.metric)
    what = f"Samples needed to reach {success}" if has_needs else f"The {label} of each method"

    def summed_up(rows: pd.DataFrame, *by: str) -> pd.DataFrame:
        if not has_needs:
            return curves(rows, success.metric, by)
        return per_dimension(thresholds(rows, success, by), 0 if x == "d" else 1)

    is_log = has_needs or not axes.is_share(success.metric)
    if x is None:
        ranking(report, name, f"{what}.", summed_up(runs, "task", "d"), log=is_log)
        return
    runs = runs.dropna(subset=x).astype({x: float})
    name = _file_name(f"{name}_against_{x}")
    log = "x" * (x == "d" or axes.suits_log(runs[x])) + "y" * is_log
    for panel, rows in report.split(name, f"{what}, against the {axes.label(x)}.", runs, x):
        panel.lines(summed_up(rows, x), x, log, bars=True)
        if x == "d" and has_needs:
            panel.key("exponent", exponents(rows, success, axes=()))


def exponent_table(report: Report, success: Success) -> None:
    """Add to `report` a table of the exponents of n* in d, beside those that the leaps predict."""
    found = exponents(report.runs, success, axes=["task"]).assign(fit="fitted exponent")
    caption = f"Exponents in d of the samples needed to reach {success}."
    report.table(f"exponents_by_{success.metric}", caption, found, "fit", ["task", "series"])


def comparison(report: Report, name: str, success: Success) -> None:
    """Add to `report` each method's n* under `success` on each teacher, and the time of that fit.

    The first is the figure `name`, and the tables are `samples`, `seconds` and `ratios`.
    """
    runs = report.runs
    needed = per_dimension(thresholds(runs, success, axes=["target"]))
    times = curves(first_successes(runs, success), "fit_seconds", ["target", "ladder"])
    is_tall = needed["series"].nunique() > needed["target"].nunique()
    rows, columns = (["series"], "target") if is_tall else (["target"], "series")
    report.table("samples", "Samples needed per dimension, $n^*/d$.", needed, columns, rows)
    caption = "Seconds for the least fit that succeeds, among the seeds that have one."
    report.table("seconds", caption, times, columns, rows)
    ratio_table(report, "ratios", runs, success, ["target"], columns, rows)

    caption = "Samples needed by each method on each teacher."
    if needed["series"].nunique() > _MOST_IN_A_ROW:
        ranking(report, name, caption, needed)
    else:
        report.figure(name, caption, wide=True)[0].dots(needed, "target")


def ranking(
    report: Report,
    name: str,
    caption: str,
    data: pd.DataFrame,
    label: str | None = None,
    **settings: Any,
) -> None:
    """Add to `report` a figure of the summary `data`, with a panel for each teacher or task.

    Each series has a row, and all panels have one scale. `label` names the horizontal axis, and
    `name` and `caption` are as for `Report.figure`. Other keywords go to `Panel.dots`.
    """
    by = "task" if "task" in data else "target"
    settings |= {"xlabel": label} if label else {}
    for panel, rows in report.facets(name, caption, data, by, share="xy", wide=True):
        panel.dots(rows, "series", among=data, **settings)


def ratio_table(
    report: Report,
    name: str,
    runs: pd.DataFrame,
    success: Success,
    by: Sequence[str],
    columns: str,
    rows: Sequence[str],
) -> None:
    """Add to `report` a table of each n* of `runs` over that of the default estimator.

    `by` holds the axes of `ratios`, and the other arguments are those of `Report.table`.
    """
    default = keys.KEYS["estimator"].default
    if (runs["estimator"] == default).any():
        paired = ratios(runs, success, default, by)
        over = text.literal(" or ".join(paired["over"].unique()))
        caption = f"$n^*$ for {success}, as a multiple of that of {over}. Below 1, the rival wins."
        report.table(name, caption, paired, columns, rows)


def share_figure(report: Report, success: Success) -> None:
    """Add to `report` a figure of the share of seeds that meet `success`, against n/d."""
    runs, x = measuring(report.runs, success.metric), report.axis("n/d")
    caption = f"The share of seeds that reach {success}."
    for panel, rows in report.split(f"success_by_{success.metric}", caption, runs, x):
        found = shares(rows, success, [x])
        if rows["searched"].any():  # a search begins far below n*, where nothing happens
            following = found.groupby("series")["value"].cummax().groupby(found["series"]).shift(-1)
            found = found[following != 0]
        panel.lines(found, x, log="x")


def curve_figure(report: Report, metric: str, x: str | None = None, **layout: Any) -> None:
    """Add to `report` a figure of `metric` against `x`, with the limit and any prediction.

    By default `x` is n, or n/d if d was swept. Other keywords go to `Report.figure`.
    """
    runs = measuring(report.runs, metric)
    x = report.axis(x or ("n/d" if runs["d"].nunique() > 1 else "n"))
    caption = f"{_capital(metric)} against the number of samples."
    apart = ["method", *swept(runs)] if metric.endswith("/J") else []
    for panel, rows in report.split(_file_name(metric), caption, runs, x, apart, **layout):
        measured = curves(rows, metric, [x])
        panel.lines(measured, x, log="x" if axes.is_share(metric) else "xy")
        # A prediction has no luck in it, so every size that some seed tried can show it.
        kind, label = ("optimal", "limit") if apart else ("predicted", "predicted")
        predicted = curves(rows.assign(searched=False), f"{kind}_{metric}", [x])
        is_shown = (predicted["d"] == predicted["d"].max()) | (scaled(x)[1] != 1)
        panel.theory(predicted[is_shown & (predicted[x] <= measured[x].max())], x, label)
        # On a shared axis, a hard phase that is cut at the panel's first size seems to begin there.
        panel.limit(rows, metric, x, runs if layout.get("share", True) else rows)


def trace_figure(
    report: Report, metric: str, x: str = "step", seeds: bool = False, **layout: Any
) -> None:
    """Add to `report` a figure of `metric` along the training, with any prediction of it.

    Of each configuration it shows the largest n that all its seeds have traced. Each d has its
    panel, unless `x` lays them on one another. `x` and `seeds` are as for `Panel.traces`, and other
    keywords go to `Report.figure`.
    """
    rows, x = measuring(report.traces, metric), report.axis(x)
    alike = [rows[key] for key in free_settings(rows, ["step", "n"])]
    last = rows["n"].groupby(rows["run_id"]).transform("max")
    rows = rows[rows["n"] == last.groupby(alike, dropna=False).transform("min")]
    name = _file_name(f"{metric}_by_{x}") + ("_and_seed" if seeds else "")
    caption = f"{_capital(metric)} along the training{', seed by seed' * seeds}."
    apart = ["d"] * (not scaled(x)[1]) + ["method", *swept(rows)] * metric.endswith("/J")
    for panel, own in report.split(name, caption, rows, x, apart, **layout):
        panel.traces(own, metric, x, seeds)


def gap_figure(report: Report) -> None:
    """Add to `report` a figure of each round's eigenvalue gap, if its runs have rounds."""
    rounds = measuring(by_round(report.finished), "eigengap")
    rounds = rounds[rounds["round"] < 3].dropna(subset="eigengap")
    if len(rounds):
        caption = "How far the leading eigenvalue lies beyond the noise edge in the first rounds."
        edge = rounds["noise_edge"].abs()
        rounds = rounds.assign(relative_gap=rounds["eigengap"] / edge.where(edge > 0))
        for panel, rows in report.split("eigengaps", caption, rounds, "n/d"):
            panel.lines(curves(rows, "relative_gap", ["n/d"]), "n/d", log="x")
            panel.level(0, "noise edge")
            panel.explained.append("A round counts only the seeds that came so far.")


def picture(runs: pd.DataFrame, success: Success) -> bytes:
    """Return the main figure of the tidy `runs` as a PNG, in one row that fits the UI."""
    report = Report(runs, lambda run, n: {}, replace(VENUES["icml"], column=None, height=2.6), {})
    needed_figure(report, success)
    return report.figures[0].finish().png(120)


def _file_name(words: str) -> str:
    return "".join(char if char.isalnum() else "_" for char in words)


def _capital(metric: str) -> str:
    return text.literal(metrics.label(metric).replace("/J", " with each coordinate")).capitalize()

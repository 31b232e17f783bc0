"""SGD step by step: the time to escape, reused samples, and two networks beside their ODEs."""

import re
from itertools import cycle
from typing import Any

import pandas as pd

from fpca.reporting import (
    Report,
    Success,
    curves,
    exponents,
    per_dimension,
    script,
    text,
    thresholds,
)

LOOKS = (("#0072B2", "o"), ("#009E73", "s"), ("#D55E00", "^"), ("#CC79A7", "D"), ("#555555", "v"))


@script("dynamics")
def build(report: Report) -> None:
    traces, success = report.traces, report.success("alignment", 0.5)
    settings = traces.reindex(columns=[f"estimator.{k}" for k in ("width", "batch_size", "loss")])
    width, batch, loss = (settings[key] for key in settings)
    is_full, is_escape = batch.astype(str).str.contains("d"), loss == "correlation"
    is_reuse = (width == 1) & ~is_full & ~is_escape
    _escape(report, traces[is_escape], success)
    _full_batch(report, traces[is_full])
    _in_turn(report, traces[(width > 2) & ~is_full & ~is_escape])
    _plateau(report, traces[(width == 2) & ~is_full & ~is_escape])
    _reuse(report, traces[is_reuse], success)

    # One pass of that unit is censored at large d, so an exponent from the rest would flatter it.
    has_exponent = is_escape | (is_reuse & (traces["estimator"] == "reused_sgd"))
    fitted = exponents(traces[has_exponent], success, of="step").assign(fit="exponent")
    known = fitted[fitted["bound"] == ""].sort_values(["estimator", "target"], kind="stable")
    known["unit"] = [f"{_unit(r)}: {r['method']} ({r['class']})" for _, r in known.iterrows()]
    caption = "Exponents in $d$ of the steps that one unit takes to escape."
    report.table("exponents", caption, known, "fit", ["target", "unit"])
    said = [
        f"{text.power(row)} on {_link(traces, row)}"
        + " with batches reused" * (row["estimator"] == "reused_sgd")
        for _, row in known.iterrows()
    ]
    if said:
        report.answer = f"The steps to reach {success} grow like {text.listed(said)}."


def _escape(report: Report, traces: pd.DataFrame, success: Success) -> None:
    names, fitted = {}, exponents(traces, success, axes=(), of="step")
    for (_, row), look in zip(fitted.sort_values("target").iterrows(), cycle(LOOKS)):
        report.style(row["series"], None, *look)
        link = _typeset(_link(traces, row))
        if fitted["target"].duplicated().any():
            link += f", unit {_typeset(str(row['settings']['estimator.activation']))}"
        names[row["series"]] = link + ("" if row["bound"] else f"\n{text.power(row, maths=True)}")
    caption = "The steps that one unit takes to escape under one-pass SGD, against $d$."
    (panel,) = report.figure("escape", caption, aspect=0.8)
    panel.lines(thresholds(traces, success, of="step"), "d", bars=True, ylabel="steps to escape")
    panel.label_ends(names)
    for line in panel.ax.lines:  # each is named at its end, and needs no dashes
        line.set_linestyle(line.get_linestyle().replace("--", "-"))


def _full_batch(report: Report, traces: pd.DataFrame) -> None:
    caption = "Steps on one large batch that is reused, against steps on fresh ones."
    for rows, left, right in _pairs(report, "full_batch", caption, traces):
        link, d = _typeset(_link(rows, rows.iloc[0])), rows["d"].max()
        last = rows.groupby("run_id")["step"].max().min()
        title = f"{link}, $d$ = {d:,.0f}"
        left.traces(rows[rows["d"] == d], "alignment", log="", title=title)
        left.ax.autoscale(axis="y")
        ends = curves(rows[rows["step"] == last], "alignment", ["d"])
        right.lines(ends, "d", bars=True, title=f"{link}, after {last:.0f} steps")


def _in_turn(report: Report, traces: pd.DataFrame) -> None:
    caption = "The directions of a sum of units are learned one after another."
    for rows, left, right in _pairs(report, "in_turn", caption, traces):
        rows = rows[rows["step"] >= 3 * rows["d"]]
        left.traces(rows, "alignment/J", "step/d")
        right.traces(rows, "test_loss", "step/d")
        found = {name: re.search(r"\bz(\d+)", name) for name in left.legend}
        left.label_ends({name: f"$z_{{{one[1]}}}$" if one else "" for name, one in found.items()})
        for line in left.ax.lines:
            line.set_marker("")


def _plateau(report: Report, traces: pd.DataFrame) -> None:
    caption = "One-pass SGD beside the ODE of Saad and Solla, from the same start."
    for rows, left, right in _pairs(report, "plateau", caption, traces):
        rows = rows[rows["step"] >= rows["d"] / 10]
        left.traces(rows, "test_loss", "step/d", seeds=True, ylim=(1e-3, 3))
        right.traces(rows, "alignment", "step/d", seeds=True)


def _reuse(report: Report, traces: pd.DataFrame, success: Success) -> None:
    caption = "One step on each sample against two, for the same unit and step size."
    for rows, left, right in _pairs(report, "reuse", caption, traces):
        link, d = _typeset(_link(rows, rows.iloc[0])), rows["d"].max()
        largest = rows[(rows["d"] == d) & (rows["step"] >= 4 * d)]
        left.traces(largest, "alignment", "step/d", seeds=True, title=f"{link}, $d$ = {d:,.0f}")
        needed = per_dimension(thresholds(rows, success, of="step"))
        right.lines(needed, "d", "x", bars=True, ylabel="steps to escape / $d$", title=link)
        right.ax.set_ylim(bottom=0)


def _pairs(report: Report, name: str, caption: str, traces: pd.DataFrame) -> list[Any]:
    """Start a figure with two panels for each target, and return its rows with each pair."""
    tasks = dict(list(traces.groupby("target")))
    panels = report.figure(name, caption, 2 * max(len(tasks), 1), columns=2, aspect=0.62)
    for target, panel in zip(tasks if len(tasks) > 1 else (), panels[::2], strict=False):
        panel.title(str(target))
    return list(zip(tasks.values(), panels[::2], panels[1::2], strict=False))


def _link(traces: pd.DataFrame, row: Any) -> str:
    """Return the teacher's own words for the link of a `row`, or else its name."""
    words = traces[traces["target"] == row["target"]].reindex(columns=["teacher.description"])
    return str(next(filter(None, words.iloc[:, 0].dropna()), row["target"]))


def _typeset(link: str) -> str:
    return re.sub(r"He(\d+)\(([uz])1?\)", r"$\\mathrm{He}_{\1}(\2)$", text.literal(link))


def _unit(row: Any) -> str:
    """Return the activation and the step size of a summary's `row`, as "erf, step 0.3/d"."""
    settings = row["settings"]
    return f"{settings['estimator.activation']}, step {settings['estimator.step']}"

"""What the filter, the rounds and each stage of refinement add."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fpca.reporting import (
    Report,
    departures,
    overview,
    per_dimension,
    ratios,
    script,
    text,
    thresholds,
)


@script("ablation")
def build(report: Report) -> None:
    success = report.success("test_loss", 1e-3)
    needed = per_dimension(thresholds(report.runs, success, axes=["target"]))
    changes = _changes(needed)
    names = {one: str(replace(one, names=own, settings=())) for one, own in changes.items()}
    needed = needed.assign(series=needed["record"].map(names))
    caption = "Samples needed per dimension, $n^*/d$, for each variant."
    report.table("samples", caption, needed, columns="target")

    caption = "Samples needed by the default estimator, and with each part changed or taken away."
    overview.ranking(report, "ablation", caption, needed)
    overview.ratio_table(report, "ratios", report.runs, success, ["target"], "target", ["series"])
    if len(report.where(estimator="filtered_pca")):
        paired = ratios(report.runs, success, "filtered_pca", ["target"])
        _answer(report, paired.assign(change=[", ".join(changes[r]) for r in paired["record"]]))


def _changes(summary: pd.DataFrame) -> dict[Any, tuple[str, ...]]:
    """Return how each variant differs from the default, which has the fewest departures."""
    rows = sorted(summary.to_dict("records"), key=lambda row: departures(row["settings"]))
    usual = rows[0]["record"].phrases if rows else ()
    return {
        one: tuple(phrase for phrase in one.phrases if phrase not in usual) or ("the default",)
        for one in summary["record"]
    }


def _answer(report: Report, paired: pd.DataFrame) -> None:
    """Say on how many teachers each change needs clearly more samples than the default."""
    least = paired["low"].fillna(paired["below"]).where(paired["bound"] == "", paired["value"])
    is_worse = (least > 1) & paired["bound"].isin(["", ">"])
    counts = is_worse.groupby(paired["change"]).sum().sort_values(ascending=False, kind="stable")
    teachers = text.counted(paired["target"].nunique(), "teacher")
    if leads := [f"than “{change}” on {count}" for change, count in counts.items() if count]:
        leads[0] += f" of {teachers}"
        report.answer = f"The default needs clearly fewer samples {text.listed(leads)}."
        if others := [f"“{change}”" for change, count in counts.items() if not count]:
            report.answer += f" The runs show no such lead over {text.listed(others, joint='or')}."

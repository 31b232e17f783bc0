"""The samples needed when the inputs are not Gaussian, or the labels are noisy or wrong."""

from typing import Any

from fpca.reporting import Report, per_dimension, phrase, script, thresholds

DEPARTURES = ["outliers", "noise", "noise_law", "inputs"]


@script("robustness")
def build(report: Report) -> None:
    needed = per_dimension(thresholds(report.runs, report.success("test_loss"), DEPARTURES))
    needed = needed.assign(data=[_in_words(row) for row in needed.to_dict("records")])
    needed = needed.sort_values("data", key=lambda data: data != _in_words({}), kind="stable")
    caption = "Samples needed per dimension, $n^*/d$, under one departure at a time."
    report.table("samples", caption, needed, columns="series", rows=["data"])

    (panel,) = report.figure("robustness", caption, wide=True)
    panel.dots(needed, "data")


def _in_words(row: dict[str, Any]) -> str:
    parts = []
    if row.get("inputs", "gaussian") != "gaussian":
        parts.append(phrase("inputs", row["inputs"]))
    if row.get("noise"):
        parts.append(f"{phrase('noise_law', row['noise_law'])} of {row['noise']:g}")
    if row.get("outliers"):
        parts.append(f"{100 * row['outliers']:g}% outliers")
    return ", ".join(parts) or "Gaussian inputs, clean labels"

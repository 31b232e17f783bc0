"""The samples needed when the inputs are not Gaussian, or the labels are noisy or wrong."""

from typing import Any

from fpca.reporting import Report, answer, per_dimension, phrase, script, text, thresholds

DEPARTURES = ["outliers", "noise", "noise_law", "inputs"]


@script("robustness")
def build(report: Report) -> None:
    success = report.success("test_loss")
    needed = per_dimension(thresholds(report.runs, success, DEPARTURES))
    needed = needed.assign(data=[_in_words(row) for row in needed.to_dict("records")])
    needed = needed.sort_values("data", key=lambda data: data != _in_words({}), kind="stable")
    caption = "Samples needed per dimension, $n^*/d$, under one departure at a time."
    report.table("samples", caption, needed, columns="series", rows=["data"])

    (panel,) = report.figure("robustness", caption, wide=True)
    panel.dots(needed, "data")

    first = needed[needed["series"].isin(needed["series"][:1]) & (needed["bound"] != "?")]
    kinds = first.groupby([_kind(row) for row in first.to_dict("records")] or "data", sort=False)
    if costs := [f"{text.spread(rows)} with {kind}" for kind, rows in kinds]:
        report.answer = (
            f"The samples per dimension that {first['method'].iloc[0]} needs are "
            f"{text.listed(costs)}. {answer(report.runs, success, 'Of all methods')}"
        )


def _kind(row: dict[str, Any]) -> str:
    if row["outliers"] or row["noise"]:
        return "outliers" if row["outliers"] else "noisy labels"
    return "Gaussian inputs" if row["inputs"] == "gaussian" else "other inputs"


def _in_words(row: dict[str, Any]) -> str:
    parts = []
    if row.get("inputs", "gaussian") != "gaussian":
        parts.append(phrase("inputs", row["inputs"]))
    if row.get("noise"):
        parts.append(f"{phrase('noise_law', row['noise_law'])} of {row['noise']:g}")
    if row.get("outliers"):
        parts.append(f"{100 * row['outliers']:g}% outliers")
    return ", ".join(parts) or "Gaussian inputs, clean labels"

"""Each method's held-out error on tables of real data, and the time of its fit."""

import numpy as np

from fpca.reporting import Report, curves, overview, script, text

MOST_ROWS = 15  # in one panel, since more would outgrow a page


@script("tables")
def build(report: Report) -> None:
    runs = report.runs
    largest = runs[runs["n"] == runs.groupby("target")["n"].transform("max")]
    loss, seconds = (
        curves(largest, metric, ["target", "d", "n"]).sort_values("n", kind="stable")
        for metric in ("test_loss", "fit_seconds")
    )
    for summary in (loss, seconds):
        summary["table"] = [_name(settings) for settings in summary["settings"]]
    if len(loss):
        # Where the default chooses ridge regression, only round-off tells the two apart.
        rounded = loss.round({"value": 9})
        is_least = rounded["value"] == rounded.groupby("table")["value"].transform("min")
        wins = rounded["method"][is_least].value_counts()
        counts = (f"{text.bracketed(str(method))} on {count}" for method, count in wins.items())
        report.answer = (
            f"Of {text.counted(loss['table'].nunique(), 'table')}, the least median loss is that "
            f"of {text.listed(counts)}, where a tie counts for each."
        )
        scores = rounded.pivot_table("value", "table", "estimator")
        if {"filtered_pca", "ridge"} <= set(scores):
            gain = scores["ridge"] - scores["filtered_pca"]
            report.answer += (
                f" Against ridge regression, the loss of Filtered PCA is lower on {sum(gain > 0)}, "
                f"the same on {sum(gain == 0)} and higher on {sum(gain < 0)}."
            )
    caption = (
        "Square error on held-out rows over their variance, from the smallest table to the "
        "largest. The tables come with scikit-learn and statsmodels, which name their sources."
    )
    report.table("losses", caption, loss, columns="method", rows=["table", "n", "d"])
    names = list(loss["table"].unique())
    count = 2 if len(names) > MOST_ROWS else 1
    panels = report.figure("tables", caption, count, share="x", wide=True)
    for panel, own in zip(panels, np.array_split(names, count), strict=True):
        panel.dots(loss[loss["table"].isin(own)], "table")
    report.table("seconds", "Seconds for one fit, tuning included.", seconds, "method", ["table"])
    if len(largest) < len(runs):
        overview.curve_figure(report, "test_loss", "n", share=False)


def _name(settings: dict[str, object]) -> str:
    """Return the name of a table, without the package that it comes with."""
    return str(settings.get("teacher.path", settings["teacher"])).rpartition(":")[2]

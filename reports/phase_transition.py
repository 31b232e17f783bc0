"""Measured overlap against n/d, over the predicted curve."""

import pandas as pd
from matplotlib import colormaps

from fpca.reporting import Report, curves, phrase, script, shares, text


@script("phase_transition")
def build(report: Report) -> None:
    # Each teacher has one filter, so the titles name the filter and the legend names only d.
    runs = report.runs
    filters = runs.reindex(columns=["filter.label"])["filter.label"].fillna(runs["filter"])
    runs = runs.assign(title=runs["target"] + "\n" + filters.map(str))
    for _, rows in runs.groupby("title"):
        _style_by_dimension(report, curves(rows, "overlap", axes=["n/d"]))

    caption = "As d grows, the overlap of one filtered moment settles on the predicted curve."
    for panel, rows in report.facets("phase_transition", caption, runs, "title", share=True):
        panel.lines(curves(rows, "overlap", axes=["n/d"]), "n/d", log="x")
        predicted = curves(rows, "predicted_overlap", axes=["n/d"])
        largest = predicted[predicted["d"] == predicted["d"].max()]
        panel.theory(largest, "n/d", "predicted", color="black")

    caption = "The share of seeds in which one filtered moment finds the subspace."
    success = report.success("overlap", 0.5)
    for panel, rows in report.facets("success", caption, runs, "title", share=True):
        panel.lines(shares(rows, success), "n/d", log="x")

    largest = report.where(d=report.finished["d"].max())
    error = largest.assign(error=largest.get("overlap", 0) - largest.get("predicted_overlap", 0))
    medians = curves(error, "error", axes=["target", "filter", "filter.keep", "n/d"])
    caption = "Measured less predicted overlap, at the largest d."
    report.table("error", caption, medians, columns="target", rows=["n/d"])
    if len(medians):
        report.answer = (
            f"At d = {medians['d'].max():,}, the median overlap lies within "
            f"{text.number(medians['value'].abs().max())} of its prediction at every n."
        )


def _style_by_dimension(report: Report, summary: pd.DataFrame) -> None:
    sizes = sorted(report.runs["d"].unique())
    for row in summary.drop_duplicates("series").to_dict("records"):
        place = sizes.index(row["d"])
        name = f"{row['record'].names[0]}, {phrase('d', row['d'])}"
        colour = colormaps["viridis"](0.8 - 0.7 * place / max(len(sizes) - 1, 1))
        report.style(row["series"], name, colour, marker="^so"[place % 3])

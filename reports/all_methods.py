"""n* against d for every method at order 4, with its exponent."""

import pandas as pd

from fpca.reporting import Report, Success, answer, exponents, overview, script, text, thresholds


@script("all_methods")
def build(report: Report) -> None:
    runs = report.runs
    by_overlap, by_loss = report.success("overlap"), report.success("test_loss")
    subspaces, predictors = (_judged_by(runs, metric) for metric in ("overlap", "test_loss"))
    _answer(report, subspaces, by_overlap)

    caption = "Samples needed to find the subspace (top) and to predict (bottom)."
    targets = runs["target"].unique()
    panels = iter(report.figure("all_methods", caption, 2 * len(targets), len(targets), 0.62))
    for name, aim, success, judged in (
        ("subspace", "find the subspace", by_overlap, subspaces),
        ("predictor", "predict", by_loss, predictors),
    ):
        for target, panel in zip(targets, panels, strict=False):
            rows = judged[judged["target"] == target]
            panel.title(f"{target}: {success}")
            panel.lines(thresholds(rows, success), "d", bars=True)
            panel.key("exponent", exponents(rows, success))

        axes, rows = ["target", "d"], ["target", "series"]
        fitted = exponents(judged, success).assign(fit="fitted exponent")
        caption = f"Exponents in $d$ of the samples needed to {aim}."
        report.table(f"{name}_exponents", caption, fitted, "fit", rows)
        needed = thresholds(judged, success, axes)
        report.table(f"{name}_samples", f"Samples needed to {aim}, $n^*$.", needed, "d", rows)
        overview.ratio_table(report, f"{name}_ratios", judged, success, axes, "d", rows)


def _answer(report: Report, runs: pd.DataFrame, success: Success) -> None:
    """Say who finds the subspace first, and give the exponents of one method of each class."""
    fitted = exponents(runs, success).query("bound == ''")
    said = [
        f"like {text.each(rows, 'on {target}', text.power)} for {rows['series'].iloc[0]}"
        for _, own in fitted.groupby("class", sort=False)
        for rows in [own[own["series"] == own["series"].iloc[0]]]
    ]
    if said:
        best = answer(runs, success, "In finding the subspace")
        report.answer = f"{best} The samples needed grow {', and '.join(said)}."


def _judged_by(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the runs whose `stop_when` holds `metric`, or all if none does."""
    aimed = runs.reindex(columns=[f"stop_when.{metric}"]).iloc[:, 0].notna()
    return runs[aimed] if aimed.any() else runs

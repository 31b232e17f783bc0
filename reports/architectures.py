"""Samples and time as random teachers grow wider and deeper."""

from fpca.reporting import Report, answer, overview, per_dimension, script, text, thresholds


@script("architectures")
def build(report: Report) -> None:
    success = report.success("test_loss", 0.01)
    overview.comparison(report, "architectures", success)

    needed = per_dimension(thresholds(report.where(estimator="filtered_pca"), success, ["target"]))
    if costs := text.each(needed, "on {target}"):
        best = answer(report.runs, success, f"At d = {text.span(needed['d'])}")
        report.answer = f"The samples per dimension that Filtered PCA needs are {costs}. {best}"

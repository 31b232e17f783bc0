"""Each method's held-out error on tables of real data, and the time of its fit."""

from fpca.reporting import Report, answer, curves, overview, script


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
    report.answer = answer(largest, report.success("test_loss"))
    caption = (
        "Square error on held-out rows over their variance, from the smallest table to the "
        "largest. The tables come with scikit-learn and statsmodels, which name their sources."
    )
    report.table("losses", caption, loss, columns="method", rows=["table", "n", "d"])
    (panel,) = report.figure("tables", caption, wide=True)
    panel.dots(loss, "table")
    report.table("seconds", "Seconds for one fit, tuning included.", seconds, "method", ["table"])
    if len(largest) < len(runs):
        overview.curve_figure(report, "test_loss", "n", share=False)


def _name(settings: dict[str, object]) -> str:
    """Return the name of a table, without the package that it comes with."""
    return str(settings.get("teacher.path", settings["teacher"])).rpartition(":")[2]

"""The report of any study that has no script of its own."""

from fpca.reporting import Report, has_ladders, measuring, overview, script, swept

TRACED = ("alignment", "overlap", "test_loss", "training_loss")
CURVES = ("test_loss", "test_error", "subspace_error", "overlap", "fit_seconds")


@script("scratch")
def build(report: Report) -> None:
    runs, aims = report.runs, report.aims
    axes, has_needs = swept(runs), has_ladders(runs)
    for success in aims:
        overview.needed_table(report, success)
    _traces(report)  # the first figure opens the page
    _needs(report)

    for success in aims:
        if has_needs and "d" in axes:
            overview.exponent_table(report, success)
        overview.share_figure(report, success)
    finest = max(axes, key=lambda axis: runs[axis].nunique(), default=None)
    if aims and has_needs and finest and runs[finest].nunique() > 3:
        caption = f"Where each method reaches {aims[0]}."
        report.phase_diagram("phases", caption, runs, aims[0], report.axis("n/d"), finest)

    for metric in CURVES:
        if metric in runs and runs[metric].notna().any():
            overview.curve_figure(report, metric)
    overview.gap_figure(report)


def _needs(report: Report) -> None:
    for success in report.aims:
        runs = measuring(report.runs, success.metric)
        for x in dict.fromkeys([overview.main_axis(runs), *swept(runs)]):
            overview.needed_figure(report, success, x)


def _traces(report: Report) -> None:
    """Draw each traced metric, the study's main one first. The medians are shown unfolded."""
    traces = report.traces
    held = [column for column in traces if traces[column].notna().any()]
    for metric in dict.fromkeys([*(success.metric for success in report.aims[:1]), *TRACED]):
        if metric in held:
            overview.trace_figure(report, metric)
            report.exhibits[-1].is_open = True
            if traces["seed"].nunique() > 1:
                overview.trace_figure(report, metric, seeds=True)
    for metric in [one for one in TRACED if f"{one}/2" in held][:1]:
        overview.trace_figure(report, f"{metric}/J")

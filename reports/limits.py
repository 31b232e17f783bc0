"""Each teacher's limit, beside message passing that is told the link, and methods that are not."""

from fpca.reporting import Report, answer, overview, per_dimension, script, text, thresholds

NEAR = 4  # times the limit


@script("limits")
def build(report: Report) -> None:
    success = report.success("test_loss")
    needed = per_dimension(thresholds(report.runs, success, ["target"]))
    caption = "Samples needed per dimension, $n^*/d$."
    report.table("samples", caption, needed, columns="series", rows=["target"])
    overview.curve_figure(report, "test_loss", "n/d")
    overview.curve_figure(report, "overlap", "n/d")

    known = needed.dropna(subset="limit")
    enough = known["above"].fillna(known["value"]).where(known["bound"].isin(["", "<"]))
    near = (enough <= NEAR * known["limit"]).groupby(known["method"].map(text.bracketed)).sum()
    if len(near):
        (best, most), *others = near.sort_values(ascending=False, kind="stable").items()
        counts = [f"{best} learns {most} of {text.counted(known['target'].nunique(), 'teacher')}"]
        counts += [f"{method} {count or 'none'}" for method, count in others]
        report.answer = (
            f"At d = {text.span(known['d'])} and from the tested sizes up to {NEAR} times the "
            f"limit, {text.listed(counts)}. "
        ) + answer(report.runs, success, "Of the methods that are not told the link")

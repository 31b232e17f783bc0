"""Every method on the links of the literature: who finds the subspace, and who predicts."""

from fpca.reporting import Report, answer, overview, per_dimension, script, thresholds


@script("links")
def build(report: Report) -> None:
    by_loss, by_overlap = report.success("test_loss"), report.success("overlap")
    aims = {"In prediction": by_loss, "In finding the subspace": by_overlap}
    report.answer = " ".join(answer(report.runs, aim, about) for about, aim in aims.items()).strip()
    overview.comparison(report, "links", by_loss)

    needed = per_dimension(thresholds(report.runs, by_overlap, ["target"]))
    caption = "Samples needed per dimension, $n^*/d$, to find the subspace."
    report.table("subspace_samples", caption, needed, columns="target")
    overview.ranking(report, "subspaces", caption, needed)

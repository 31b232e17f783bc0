"""Attempt 1, attempt 2 and the threshold; the gap and the share kept against τ."""

from fpca.reporting import Report, curves, script, text


@script("filters")
def build(report: Report) -> None:
    usual = report.where(**{"filter.keep": [0.1, None]})
    caption = (
        "The overlap under each filter (left), and at the largest n the gap and the share of rows "
        "kept against the threshold τ."
    )
    left, middle, right = report.figure("filters", caption, panels=3, aspect=0.85)
    overlap = curves(usual, "overlap", axes=["n/d"])
    left.lines(overlap, "n/d", log="x")
    left.theory(curves(usual, "predicted_overlap", axes=["n/d"]), "n/d", "predicted")
    left.limit(usual, "overlap")
    report.table("overlap", "Overlap under each filter.", overlap, columns="n/d")

    caption = (
        "Unfiltered labels have no signal: their noise is only a little larger along the teacher's "
        "subspace, and can graze the edge. The lecture's threshold keeps no row."
    )
    report.spectra("spectra", caption, usual)

    tails = report.where(filter="quantile", n=report.finished["n"].max())
    tails = tails.assign(share=tails.get("kept/round_0", 0) / tails["n"])
    tau = curves(tails, "threshold/round_0", axes=["filter.keep"])["value"]
    for panel, metric, log, label in (
        (middle, "eigengap/round_0", "", "eigenvalue gap"),
        (right, "share", "y", "share of rows kept"),
    ):
        medians = curves(tails, metric, axes=["filter.keep"]).assign(tau=tau)
        panel.lines(medians, "tau", log, xlabel=r"threshold $\tau$", ylabel=label)
        lecture = curves(report.where(filter="lipschitz"), "threshold/round_0", axes=["ladder"])
        for at in lecture["value"].unique():
            panel.mark(at, r"the lecture's $\tau$", dashes=3)

    caption = "Where one moment finds the subspace, by the samples and the share of rows kept."
    tails, success = report.where(filter="quantile"), report.success("overlap", 0.5)
    report.phase_diagram("phases", caption, tails, success, "n/d", "filter.keep")

    last = overlap[overlap["n/d"] == overlap["n/d"].max()].sort_values("value", ascending=False)
    last = last.assign(filter=[one.names[-1] for one in last["record"]])
    gaps = curves(tails[tails["n"] == tails["n"].max()], "eigengap/round_0", ["filter.keep"])
    if len(last) and len(gaps):
        report.answer = (
            f"At n/d = {text.number(last['n/d'].max())}, one moment has an overlap of "
            f"{text.each(last, 'with the {filter}')}. The quantile threshold has its largest "
            f"eigenvalue gap when it keeps {100 * gaps['filter.keep'][gaps['value'].idxmax()]:g}% "
            "of the rows."
        )

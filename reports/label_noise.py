"""The excess loss against n, at each level of label noise."""

from fpca.reporting import Report, curves, script, slopes, text


@script("label_noise")
def build(report: Report) -> None:
    caption = "Test loss under label noise. The test labels are clean, so it is the excess loss."
    for panel, rows in report.facets("label_noise", caption, report.runs, by="noise", share=True):
        panel.lines(curves(rows, "test_loss"), "n")
        panel.limit(rows, "test_loss", "n")

    large = report.runs[report.runs["n"] >= report.runs["n"].median()]
    rates = slopes(large, "test_loss", "n", axes=["noise"])
    noisiest = rates[(rates["noise"] == rates["noise"].max()) & (rates["bound"] == "")]
    if said := [f"{' '.join(text.estimate(r))} for {r['series']}" for _, r in noisiest.iterrows()]:
        report.answer = (
            f"Under a noise of {rates['noise'].max():g}, the exponent of the excess loss in n is "
            f"{text.listed(said)}."
        )
    report.table("rates", "The rate over the upper half of the ladder.", rates, columns="noise")
    loss = curves(report.runs, "test_loss", axes=["noise", "n"])
    report.table("test_loss", "Excess loss.", loss, columns="n", rows=["noise", "series"])

"""The excess loss against n, at each level of label noise."""

from fpca.reporting import Report, answer, curves, script, slopes, text


@script("label_noise")
def build(report: Report) -> None:
    caption = "Test loss under label noise. The test labels are clean, so it is the excess loss."
    for panel, rows in report.facets("label_noise", caption, report.runs, by="noise", share=True):
        panel.lines(curves(rows, "test_loss"), "n")
        panel.limit(rows, "test_loss", "n")

    large = report.runs[report.runs["n"] >= report.runs["n"].median()]
    rates = slopes(large, "test_loss", "n", axes=["noise"])
    noise, n = report.runs["noise"].max(), report.runs["n"].max()
    if said := text.each(rates[rates["noise"] == noise], "for {method}"):
        best = answer(report.where(n=n), report.success("test_loss"), f"At n = {n:,}")
        report.answer = (
            f"Under a noise of {noise:g}, the exponent of the excess loss in n is {said}. {best}"
        )
    report.table("rates", "The rate over the upper half of the ladder.", rates, columns="noise")
    loss = curves(report.runs, "test_loss", axes=["noise", "n"])
    report.table("test_loss", "Excess loss.", loss, columns="n", rows=["noise", "series"])

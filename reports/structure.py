"""n* on a sparse parity against d, and against the strength of a spike along the teacher."""

from fpca.reporting import Report, answer, exponents, per_dimension, script, thresholds

STRENGTH = "inputs.strength"


@script("structure")
def build(report: Report) -> None:
    success = report.success("test_loss")
    parity, spiked = report.where(subspace="axes"), report.where(inputs="spiked")
    parts = {"On the sparse parity": parity, "Under an aligned spike": spiked}
    said = (answer(runs, success, about) for about, runs in parts.items() if len(runs))
    report.answer = " ".join(said) or report.answer

    if len(parity):
        needed = thresholds(parity, success)
        (panel,) = report.figure("parity", "Samples needed to learn a sparse parity, against $d$.")
        panel.lines(needed, "d", bars=True)
        panel.key("exponent", exponents(parity, success))
        caption = "Samples needed per dimension on the sparse parity, $n^*/d$."
        report.table("parity_samples", caption, per_dimension(needed), "d")

    if len(spiked):
        needed = per_dimension(thresholds(spiked, success, ["target", STRENGTH]))
        caption = "Samples needed against the strength of a spike along the teacher's direction."
        for panel, rows in report.facets("spike", caption, needed, share=True):
            panel.lines(rows, STRENGTH, bars=True, xlabel="strength of the spike")
        caption = "Samples needed per dimension, $n^*/d$, at each strength of the spike."
        report.table("spike_samples", caption, needed, STRENGTH, ["target", "series"])

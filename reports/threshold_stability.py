"""Lemma 8: disagreement against α, and the error of each round's direction."""

from fpca.reporting import Report, by_round, curves, script, slopes, text

DISAGREE = r"$P(|F| > \tau \geq |\tilde{F}|)$"


@script("threshold_stability")
def build(report: Report) -> None:
    # The probe reads the teacher alone, so any one net serves.
    once = report.where(net=report.finished["net"].min())
    pairs = report.unpack(once, "alpha", "disagreement", "disagreement_bound")
    exponents = slopes(pairs, "disagreement", "alpha", axes=["target"]).assign(fit="exponent")
    report.table(
        "exponents",
        "The exponent of the disagreement in α, which Lemma 8 puts at 1.",
        exponents,
        columns="fit",
        rows=["target"],
    )
    rounds = by_round(report.finished)
    errors = curves(rounds, "direction_error", ["target", "round"])
    if said := text.each(exponents, "on {target}"):
        is_first = errors["round"] == 0
        first, later = errors["value"][is_first], errors["value"][~is_first]
        report.answer = f"Lemma 8 puts the exponent in α at 1, and it is {said}."
        if len(later):
            report.answer += (
                f" The error of a direction is {text.span(first)} in the first round, and "
                f"{text.span(later)} in the later ones."
            )

    caption = (
        r"Two networks $F$ and $\tilde{F}$ whose layers are α-close disagree about a threshold "
        "τ in proportion to α."
    )
    for panel, rows in report.facets("disagreement", caption, pairs):
        measured = curves(rows, "disagreement", axes=["alpha"])
        panel.lines(measured, "alpha", name="measured", xlabel=r"$\alpha$", ylabel=DISAGREE)
        bounds = curves(rows, "disagreement_bound", axes=["alpha"])
        panel.theory(bounds, "alpha", "upper bound, Lemma 8")
        panel.key("exponent", slopes(rows, "disagreement", "alpha"))

    caption = (
        "The sine of the angle from each round's direction to the teacher's subspace, among the "
        "seeds that found one. It stays level until a direction is weaker than the errors before "
        "it."
    )
    for panel, rows in report.facets("rounds", caption, rounds, share=True):
        panel.lines(curves(rows, "direction_error", axes=["round"]), "round", log="y", bars=True)

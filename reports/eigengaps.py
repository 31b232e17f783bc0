"""Each round's eigenvalue gap against n."""

from fpca.reporting import Report, by_round, curves, script, text

ROUNDS = [("#332288", "o"), ("#0099CC", "s"), ("#228833", "D"), ("#C48A00", "^"), ("#CC3311", "v")]


@script("eigengaps")
def build(report: Report) -> None:
    rounds = by_round(report.finished)
    caption = "How far each round's leading eigenvalue lies beyond the noise edge."
    gaps = curves(rounds, "eigengap", axes=["target", "n/d"])
    for row in gaps.drop_duplicates("series").to_dict("records"):
        place = int(row["settings"]["round"]) % len(ROUNDS)
        report.style(row["series"], color=ROUNDS[place][0], marker=ROUNDS[place][1])
    for panel, rows in report.facets("eigengaps", caption, gaps, aspect=0.9):
        panel.lines(rows, "n/d", log="x", bars=True, ylabel="eigenvalue gap")
        panel.level(0, "noise edge")
        panel.explained.append("A round counts only the seeds that came so far.")

    last = rounds[rounds["n/d"] == rounds["n/d"].max()]
    if len(first := curves(last[last["round"] == 0], "eigengap", axes=["target"])):
        report.answer = (
            f"At n/d = {text.number(last['n/d'].max())}, the first round's leading eigenvalue lies "
            f"{text.span(first['value'])} beyond the noise edge."
        )
    for metric, caption in (
        ("eigengap", "Algorithm 1's gap beyond the noise edge, at the largest n."),
        (
            "subspace_gap",
            "Algorithm 1's gap after the $k - m$ leading eigenvalues, at the largest n.",
        ),
    ):
        gaps = curves(last, metric, axes=["target", "round"])
        report.table(metric, caption, gaps, columns="round", rows=["target"])

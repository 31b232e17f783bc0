"""Each round's eigenvalue gap against n."""

import pandas as pd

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
    _answer(report, gaps)
    for metric, caption in (
        ("eigengap", "Algorithm 1's gap beyond the noise edge, at the largest n."),
        (
            "subspace_gap",
            "Algorithm 1's gap after the $k - m$ leading eigenvalues, at the largest n.",
        ),
    ):
        gaps = curves(last, metric, axes=["target", "round"])
        report.table(metric, caption, gaps, columns="round", rows=["target"])


def _answer(report: Report, gaps: pd.DataFrame) -> None:
    """Say from which n/d on the median gap stays positive, for the first round and for all."""
    gaps = gaps.assign(round=[cell["round"] for cell in gaps["settings"]])
    said = []
    for rows in (gaps[gaps["round"] == 0], gaps):
        starts = []
        for target, own in rows.groupby("target", sort=False):
            # A round that does not yet run has no gap, and has not cleared the edge either.
            table = own.pivot(index="n/d", columns="series", values="value")
            clear = table.index[(table > 0).all(axis=1)[::-1].cummin()[::-1]]
            start = f"from {text.number(clear.min())}d" if len(clear) else "at no tested n"
            starts.append(f"{start} on {text.head(str(target))}")
        said.append(text.listed(starts))
    if all(said):
        report.answer = (
            f"The first round's eigenvalue stays beyond the noise edge {said[0]}. Those of all "
            f"rounds do so {said[1]}."
        )

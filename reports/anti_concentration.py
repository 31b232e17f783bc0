"""Lemmas 4 and 7: measurements over their lower bounds."""

from typing import Any

import pandas as pd

from fpca.reporting import Report, by_round, curves, script, text


@script("anti_concentration")
def build(report: Report) -> None:
    tails = report.unpack(report.runs, "level", "tail", "tail_bound")
    caption = "The tail of $|F|$ stays above the bound of Lemma 4."
    for panel, rows in report.facets("tails", caption, tails):
        measured = curves(rows, "tail", axes=["level"])
        panel.lines(
            measured,
            "level",
            log="y",
            name="measured",
            xlabel="level $s$",
            ylabel=r"$P(|F| \geq s)$",
        )
        panel.theory(curves(rows, "tail_bound", axes=["level"]), "level", "lower bound, Lemma 4")

    rounds = by_round(report.finished)
    rounds = rounds[rounds.get("kept", rounds["n"]) > 0]
    caption = "Under the lecture's threshold, each round's top eigenvalue exceeds Lemma 7's bound."
    (panel,) = report.figure("eigenvalues", caption)
    panel.explained.append("A round that kept no row measures nothing, and is left out.")
    tops, bounds = (_by_row(rounds, metric) for metric in ("top_eigenvalue", "eigenvalue_bound"))
    panel.dots(tops, "row")
    places = bounds["row"].map({row: i for i, row in enumerate(tops["row"].unique())})
    mark: dict[str, Any] = {"linestyle": "", "marker": "|", "markersize": 7, "markeredgewidth": 1.2}
    panel.reference(bounds["value"], places, "lower bound, Lemma 7", **mark)

    rounds = rounds.assign(
        slack=rounds.get("top_eigenvalue", 0) / rounds.get("eigenvalue_bound", 1)
    )
    slack = curves(rounds, "slack", axes=["target", "round"])
    caption = "The literal algorithm's top eigenvalue over its bound, under the oracle net."
    report.table("slack", caption, slack, "round", ["target"])

    over = (tails["tail"] / tails["tail_bound"])[tails["tail_bound"] > 0]
    if len(over) and len(slack):
        report.answer = (
            f"The measured tail is at least {text.number(over.min())} times the bound of Lemma 4. "
            f"A round's top eigenvalue is {text.span(slack['value'])} times that of Lemma 7."
        )


def _by_row(rounds: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the medians of `metric`, with the teacher and the round in the column `row`."""
    medians = curves(rounds, metric, axes=["target", "round"]).sort_values(["target", "round"])
    pairs = zip(medians["target"], medians["round"], strict=True)
    return medians.assign(row=[f"{target}: round {number:g}" for target, number in pairs])

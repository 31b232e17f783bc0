"""A small form of the headline, learning curves, and the spectrum under each filter."""

import pandas as pd

from fpca.reporting import Report, curves, script, text, thresholds


@script("demo")
def build(report: Report) -> None:
    searched = report.runs.reindex(columns=["stop_when.overlap"]).iloc[:, 0].notna()
    if searched.any():
        _separation(report, report.runs[searched])
    report.success("test_loss")  # the criterion of the answer, where there is no search

    learners = report.runs[~searched & (report.runs["estimator"] != "spectral")]
    loss = curves(learners, "test_loss")
    report.table("test_loss", "Test loss, on which the best constant scores 1.", loss, columns="n")

    caption = "Learning a network that defeats CSQ methods."
    left, right = report.figure("learning_curves", caption, panels=2, aspect=0.6)
    left.lines(loss, "n")
    left.limit(learners, "test_loss", "n")
    right.lines(curves(learners, "subspace_error"), "n")

    report.spectra(
        "spectra",
        "The moment's eigenvalues under each filter. Those beyond the noise edge point into U.",
        report.where(estimator="spectral"),
    )


def _separation(report: Report, runs: pd.DataFrame) -> None:
    success = report.success("overlap")
    needed = thresholds(runs, success, ["target", "d"]).drop(columns=["limit", "statistical limit"])
    report.table("samples", "Samples needed, $n^*$.", needed, "d", ["target", "series"])
    report.style("hermite", color="#D55E00")
    caption = "As the order rises, the best CSQ method needs more samples, and ours does not."
    for panel, rows in report.facets("separation", caption, needed, share=True, aspect=1.1):
        panel.lines(rows, "d", bars=True, leaps=False)

    known = needed[needed["bound"] != "?"]
    ours, theirs = (known[known["estimator"] == name] for name in ("filtered_pca", "hermite"))
    if len(ours) and len(theirs) and ">" not in set(ours["bound"]):
        said = [
            f"{text.spread(rows, rows['d'])} at {str(name).removeprefix('fan, ')}"
            for name, rows in theirs.groupby("target")
        ]
        report.answer = (
            f"To reach {success} on the fan, Filtered PCA needs {text.spread(ours, ours['d'])} "
            f"samples per dimension at every order. The best CSQ method needs {text.listed(said)}."
        )

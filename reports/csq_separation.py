"""The headline: as the teacher's order rises, so does the CSQ method's slope, and ours does not."""

import pandas as pd

from fpca.reporting import Report, Success, exponents, overview, script, text, thresholds

OURS, THEIRS = "#0072B2", "#C44E00"


@script("csq_separation")
def build(report: Report) -> None:
    runs, success = report.runs, report.success("overlap")
    _headline(report, report.where(estimator=["filtered_pca", "hermite"]), success)

    axes, labels = ["target", "d"], ["target", "series"]
    fitted = exponents(runs, success).assign(fit="fitted exponent")
    caption = "Exponents in $d$ of the samples needed to find the subspace."
    report.table("subspace_exponents", caption, fitted, "fit", labels)
    report.table(
        "subspace_samples",
        "Samples needed, $n^*$.",
        thresholds(runs, success, axes),
        "series",
        axes,
    )
    overview.ratio_table(report, "subspace_ratios", runs, success, axes, "d", labels)


def _headline(report: Report, runs: pd.DataFrame, success: Success) -> None:
    """Draw every order in one panel, with each line's power of d written beside it."""
    report.style("filtered_pca", color=OURS)
    report.style("hermite", color=THEIRS, marker="^")
    caption = (
        "As the order rises, the best CSQ method needs a higher power of $d$, and ours does not."
    )
    (panel,) = report.figure("csq_separation", caption, aspect=0.85)
    needed = thresholds(runs, success).drop(columns=["limit", "statistical limit"])
    panel.lines(needed, "d", bars=True, leaps=False)
    panel.title("Learning a ReLU network: the fan of each order")
    panel.legend.clear()
    ax, ours = panel.ax, []
    said: dict[str, list[str]] = {"filtered_pca": [], "hermite": []}
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    ax.set(xlim=(left, 1.3 * right), ylim=(bottom, top * (top / bottom) ** 0.34))

    for row in exponents(runs, success, axes=[]).to_dict("records"):
        name = text.literal(row["target"]).removeprefix("fan, ")
        power = "" if row["bound"] else text.power(row, maths=True)
        said[row["estimator"]] += [] if row["bound"] else [f"{text.power(row)} at {name}"]
        if row["estimator"] == "hermite":
            end = needed[needed["series"] == row["series"]]["d"].max()
            words = "\n".join([name, *power.split(" ", 1)])
            ax.text(end, top, words, color=THEIRS, size="small", ha="center", clip_on=True)
        else:
            ours.append(f"{name}: {power}".removesuffix(": "))
    ax.text(
        0.03,
        0.99,
        "Best CSQ (correlational) method",
        color=THEIRS,
        va="top",
        transform=ax.transAxes,
    )
    block = ax.text(0.58, 0.03, "\n".join(ours), color=OURS, size="small", transform=ax.transAxes)
    ax.annotate("Filtered PCA", (0, 1.1), xycoords=block, color=OURS)
    if all(said.values()):
        report.answer = (
            f"To reach {success}, the samples that the best CSQ method needs grow like "
            f"{text.listed(said['hermite'])}. Those of Filtered PCA grow like "
            f"{text.listed(said['filtered_pca'])}."
        )

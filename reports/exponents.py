"""The fitted exponent of each method, beside those that the two leaps predict."""

from dataclasses import replace

import pandas as pd

from fpca.reporting import Report, exponents, script, text, thresholds

LEAPS = ["teacher.information_leap", "teacher.generative_leap"]


@script("exponents")
def build(report: Report) -> None:
    runs, success = report.runs, report.success("overlap")
    fitted = _by_method(exponents(runs, success))
    links = list(runs.groupby([*reversed(LEAPS), "target"], dropna=False))

    caption = "The exponent of $d$ in the samples needed, beside what the two leaps predict."
    dots = report.figure("exponents", caption, len(links), share="xy")
    caption = "The samples needed, $n^*$, against $d$."
    curves = report.figure("samples", caption, len(links))
    for ((generative, information, target), rows), left, right in zip(
        links, dots, curves, strict=True
    ):
        left.dots(fitted[fitted["target"] == target], "series", log=False, among=fitted)
        right.lines(_by_method(thresholds(rows, success)), "d", bars=True)
        for panel in (left, right):
            panel.title(f"{target}\nleaps {information:g} and {generative:g}")

    labels, needed = ["target", "series"], thresholds(runs, success, ["target", "d"])
    caption = "Exponents of $n^*$ in $d$."
    report.table("fitted", caption, fitted.assign(fit="fitted exponent"), "fit", labels)
    report.table("needed", "Samples needed, $n^*$.", needed, "d", labels)

    words = "on {target} against the KIND bound d^{KIND exponent:g}"
    ours, theirs = (
        text.each(fitted[fitted["estimator"] == name], words.replace("KIND", kind), text.power)
        for name, kind in (("filtered_pca", "SQ"), ("hermite", "CSQ"))
    )
    said = [f"The samples that Algorithm 1 needs grow like {ours}."] * bool(ours)
    said += [f"Those of the best CSQ method grow like {theirs}."] * bool(ours and theirs)
    report.answer = " ".join(said) or report.answer


def _by_method(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the `summary` with one name and look for each method, whatever its order."""
    ordered = sorted(summary["record"], key=lambda record: str(record.look))
    looks = {record.method: record.look for record in ordered}
    records = [replace(one, settings=(), look=looks[one.method]) for one in summary["record"]]
    return summary.assign(record=records, series=list(map(str, records)))

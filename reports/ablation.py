"""What the filter, the rounds and each stage of refinement add."""

from dataclasses import replace

import pandas as pd

from fpca.reporting import Report, departures, overview, per_dimension, script, thresholds


@script("ablation")
def build(report: Report) -> None:
    success = report.success("test_loss", 1e-3)
    needed = _named_by_change(per_dimension(thresholds(report.runs, success, axes=["target"])))
    caption = "Samples needed per dimension, $n^*/d$, for each variant."
    report.table("samples", caption, needed, columns="target")

    caption = "Samples needed by the default estimator, and with each part changed or taken away."
    overview.ranking(report, "ablation", caption, needed)
    overview.ratio_table(report, "ratios", report.runs, success, ["target"], "target", ["series"])


def _named_by_change(summary: pd.DataFrame) -> pd.DataFrame:
    """Name each variant by how it differs from the default, which has the fewest departures."""
    if summary.empty:
        return summary
    usual = min(summary.to_dict("records"), key=lambda row: departures(row["settings"]))["record"]
    names = []
    for one in summary["record"]:
        changes = tuple(phrase for phrase in one.phrases if phrase not in usual.phrases)
        names.append(str(replace(one, names=changes or ("the default",), settings=())))
    return summary.assign(series=names)

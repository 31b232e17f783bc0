"""The report on departures.yaml: `fpca report examples/departures.py`."""

from fpca.reporting import Report, phrase, script, shares, text


@script("departures")
def build(report: Report) -> None:
    success, axes = report.success("test_loss", 1e-3), ["target", "inputs", "outliers", "n"]
    met = shares(report.runs, success, axes)
    met["data"] = [
        f"{share:.0%} outliers" if share else phrase("inputs", law)
        for law, share in zip(met["inputs"], met["outliers"], strict=True)
    ]
    caption = f"The share of seeds that reach {success}."
    report.table("shares", caption, met, columns="data", rows=["target"])
    for panel, rows in report.facets("departures", caption, met, "data", share=True):
        panel.dots(rows, "target", log=False, among=met)

    missed = report.runs[~success.met(report.runs)]
    report.answer = f"{len(report.runs) - len(missed)} of {len(report.runs)} fits reach {success}."
    if len(missed):
        counts = [f"{name} ({count})" for name, count in missed["target"].value_counts().items()]
        report.answer += f" The misses are on {text.listed(counts)}."

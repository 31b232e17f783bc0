"""Theorem 1: the exponent in d across teachers; samples and time against ε and Λ."""

import pandas as pd

from fpca.reporting import (
    Report,
    Success,
    curves,
    exponents,
    first_successes,
    script,
    text,
    thresholds,
)

EPSILONS = (0.1, 0.03, 0.01, 0.003, 0.001)
SAMPLES, SECONDS = "samples needed $n^*$", "seconds for that fit"
EPSILON, LIPSCHITZ = r"test loss $\varepsilon$", r"Lipschitz constant $\Lambda$"


@script("fixed_parameter")
def build(report: Report) -> None:
    # The fan of order 2 is the one teacher whose ladders climb to a small loss.
    precise = report.where(teacher="fan", **{"teacher.order": 2})
    scaling, success = report.runs.drop(precise.index), report.success("overlap")
    fans, others = (scaling[(scaling["teacher"] == "fan") == is_fan] for is_fan in (True, False))

    of_fans = exponents(fans, success)
    fitted = pd.concat([of_fans, exponents(others, report.success("test_loss"))])
    known = fitted[fitted["bound"] == ""]
    if powers := text.each(of_fans, "on {target}", text.power):
        report.answer = (
            "The interval of Algorithm 1's exponent in d holds 1 on "
            f"{((known['low'] <= 1) & (known['high'] >= 1)).sum()} of "
            f"{text.counted(len(known), 'teacher')}. Its samples grow like {powers}."
        )

    caption = "Samples needed against d. Theorem 1 lets the teacher change only the constant."
    for name, runs, one, aspect in (
        ("order", fans, success, 0.9),
        ("depth", others, report.success("test_loss"), 0.6),
    ):
        report.table(
            f"{name}_exponents",
            f"Exponents in $d$ of the samples needed to reach {one}.",
            exponents(runs, one),
            "series",
            ["target"],
        )
        for panel, rows in report.facets(name, caption, runs, share=True, aspect=aspect):
            needed = thresholds(rows, one)
            panel.lines(needed, "d", bars=True)
            panel.key("exponent", exponents(rows, one))

    caption = (
        "Samples and time against the test loss ε on the fan of order 2 (top), and against the "
        "Lipschitz constant of the other fans (bottom)."
    )
    panels = report.figure("costs", caption, panels=4, columns=2, aspect=0.5)
    criteria = {epsilon: Success("test_loss", epsilon) for epsilon in EPSILONS}
    needed = pd.concat(thresholds(precise, one).assign(epsilon=e) for e, one in criteria.items())
    needed["statistic"] = "Top: at n*, half the seeds reach ε."
    times = pd.concat(
        curves(first_successes(precise, one), "fit_seconds", ["ladder"]).assign(epsilon=e)
        for e, one in criteria.items()
    )
    panels[0].lines(needed, "epsilon", bars=True, xlabel=EPSILON, ylabel=SAMPLES)
    panels[1].lines(times, "epsilon", bars=True, xlabel=EPSILON, ylabel=SECONDS)

    fans = fans[fans["d"] == fans["d"].max()]
    constants = fans.reindex(columns=["target", "lipschitz"]).groupby("target")["lipschitz"].max()
    needed = thresholds(fans, success, ["target"])
    times = curves(first_successes(fans, success), "fit_seconds", ["target", "ladder"])
    for panel, summary, label in ((panels[2], needed, SAMPLES), (panels[3], times, SECONDS)):
        summary = summary.assign(lipschitz=summary["target"].map(constants)).dropna(
            subset="lipschitz"
        )
        panel.lines(summary, "lipschitz", bars=True, xlabel=LIPSCHITZ, ylabel=label)
    for top, bottom in zip(panels[:2], panels[2:], strict=True):
        bottom.ax.sharey(top.ax)  # so that the two costs can be compared by eye

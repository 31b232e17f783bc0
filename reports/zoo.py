"""The samples needed on random links, as a multiple of each link's own limit."""

import pandas as pd

from fpca.reporting import Report, multiples, per_dimension, script, text, thresholds

QUANTILES = {"median": 0.5, "ninth decile": 0.9}


@script("zoo")
def build(report: Report) -> None:
    runs = report.runs
    # `teacher.link` draws a link apart from the seed. Here each link counts as one seed.
    if "teacher.link" in runs and runs["teacher.link"].notna().all():
        runs = runs.assign(seed=runs.groupby(["teacher.link", "seed"]).ngroup(), target="random")
        runs = runs.assign(**{"teacher.link": None})
    parts = [
        multiples(runs, report.success("test_loss", 1e-3, share)).assign(quantile=name)
        for name, share in QUANTILES.items()
    ]
    caption = "Samples needed as a multiple of the limit, over random links."
    report.table("multiples", caption, pd.concat(parts), columns="quantile")
    if said := text.each(parts[0], "for {method}"):
        report.answer = f"On the median random link, n* as a multiple of the limit is {said}."

    success = report.success("test_loss", 1e-3)
    links = per_dimension(thresholds(runs, success, ["seed"]))
    _furthest(report, links[links["series"].isin(links["series"][:1])])
    caption = "Samples needed on each random link, against what its limit needs."
    beyond = (links["bound"] == ">") & (links["limit"] > (runs["n"] / runs["d"]).max())
    if count := links.loc[beyond, "seed"].nunique():
        caption += f" Unlearned links whose limit lies beyond the search are left out: {count}."
    (panel,) = report.figure("zoo", caption, aspect=0.85)
    known = links[~beyond & (links["limit"] > 0) & (links["limit"] < float("inf"))]
    known = known.assign(statistic=f"Each mark is where one link reaches {success}.")
    panel.points(
        known, "limit", xlabel="$n/d$ that the limit needs", ylabel="$n^*/d$ of the method"
    )
    if len(known):
        ends = pd.Series([known["limit"].min() / 1.2, known["limit"].max() * 1.2])
        panel.reference(ends, ends, "limit", 0, color="black")
        for dashes, factor in enumerate((2, 4), 1):
            panel.reference(ends, factor * ends, f"{factor} × limit", dashes)

    described = runs.reindex(columns=["seed", "teacher.description"]).fillna("")
    described = described.drop_duplicates("seed").set_index("seed")["teacher.description"]
    links = links.assign(link=links["seed"].map(described))
    caption = "Samples needed per dimension, $n^*/d$, on each link."
    report.table("links", caption, links, columns="series", rows=["seed", "link"])


def _furthest(report: Report, links: pd.DataFrame) -> None:
    """Add to the answer how far one method's learned `links` lie from their limits at most."""
    learned = links[links["bound"].isin(["", "<"])]
    if learned["× limit"].notna().any():
        report.answer += (
            f" {links['method'].iloc[0]} learns {len(learned)} of the "
            f"{text.counted(len(links), 'link')}, and the furthest of those from its limit needs "
            f"{text.number(learned['× limit'].max())} times as many samples."
        )

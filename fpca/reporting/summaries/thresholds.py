"""Summaries of n*, the number of samples that a method needs.

Their rows have the columns that `curves` describes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fpca import theory
from fpca.reporting.summaries import limits, statistics
from fpca.reporting.summaries.groups import Group, departures, measuring, record, split, summary
from fpca.reporting.summaries.statistics import Estimate
from fpca.reporting.summaries.success import Success
from fpca.reporting.summaries.tidy import LEAPS, task_settings
from fpca.schema.keys import show
from fpca.schema.names import unknown

PREDICTED = ("CSQ exponent", "SQ exponent")
"""The columns that hold the exponents of n* in d which the two leaps predict."""
_IN_SAMPLES = ("value", "low", "high", "below", "above", "rung", *limits.CURVES)
_COUNTED = {"n": "At n*", "step": "By the steps needed", "samples_seen": "By the samples needed"}


def thresholds(
    table: pd.DataFrame, success: Success, axes: Sequence[str] = ("d",), of: str = "n"
) -> pd.DataFrame:
    """Return n*, the n at which each series of `table` meets `success`, at each point of `axes`.

    The value lies between the tested sizes. The column `rung` is the least tested size at or
    above it. Where theory has them, `limit` and `statistical limit` are the n that those need, and
    `× limit` is n* over the first. For a table of traces, `of` is "step" or "samples_seen".
    """
    records = []
    for keys, rows in _ladders(table, success, axes, of):
        outcomes = success.outcomes(rows, of)
        estimate = statistics.threshold(outcomes)
        sizes = rows[of][(rows["status"] != "skipped") & (rows[of] >= estimate.value - 1e-3)]
        needs = {name: _limit(rows, success, name) for name in limits.CURVES}
        found, limit = _record((keys, rows), estimate, success, of) | needs, needs["limit"]
        found["rung"] = np.nan if estimate.bound == ">" else sizes.min()
        found["× limit"] = estimate.value / limit if 0 < limit < np.inf else np.nan
        found |= {"seeds": len(outcomes.seeds), "of": of, "per d^": 0}
        records.append(found | (_predicted(rows) if of == "n" else {}))
    columns = [*axes, "of", "per d^", "rung", *limits.CURVES, "× limit", *PREDICTED]
    return summary(records, columns, success.metric)


def per_dimension(summary: pd.DataFrame, power: float = 1) -> pd.DataFrame:
    """Return a `summary` of thresholds with every sample size divided by d to the `power`."""
    sizes = {c: summary[c] / summary["d"] ** power for c in _IN_SAMPLES if c in summary}
    return summary.assign(**sizes, **{"per d^": power})


def multiples(table: pd.DataFrame, success: Success, axes: Sequence[str] = ()) -> pd.DataFrame:
    """Return the multiple of the limit at which each series of `table` meets `success`.

    Each seed is measured against its own limit, which matters where the seed draws the link. The
    value is the quantile `success.share` over seeds, at each point of `axes`.
    """
    records, statistic = [], f"Each seed with a finite limit for {success} is measured against it."
    for keys, rows in _ladders(table, success, axes):
        needed = limits.needed_by_seed(rows, success)
        if units := {seed: n for seed, n in needed.items() if 0 < n < np.inf}:
            rows = rows[rows["seed"].isin(units)]
            estimate = statistics.threshold(success.outcomes(rows, units=units))
            records.append(record((keys, rows), estimate, statistic))
    return summary(records, axes, f"optimal_{success.metric}")


def first_successes(table: pd.DataFrame, success: Success) -> pd.DataFrame:
    """Return the row of least n at which each run of `table` met `success`, if it ever did."""
    table = measuring(table, success.metric).sort_values("n", kind="stable")
    return table[success.met(table)].drop_duplicates("run_id")


def exponents(
    table: pd.DataFrame,
    success: Success,
    x: str = "d",
    axes: Sequence[str] = ("target",),
    of: str = "n",
) -> pd.DataFrame:
    """Return the slope of log n* against log `x`, for each series of `table` and point of `axes`.

    `success` and `of` are as for `thresholds`. Values of `x` at which n* is censored are left out,
    and the column `fitted on` lists the others. An exponent without an interval has the bound "?".
    Against d, the columns `CSQ exponent` and `SQ exponent` hold what the two leaps predict.
    """
    lines: dict[tuple[str, ...], list[Group]] = {}
    for group in _ladders(table, success, [*axes, x], of):
        lines.setdefault(tuple(show(group[0][key]) for key in ("series", *axes)), []).append(group)
    records = []
    for points in lines.values():
        found = {keys[x]: success.outcomes(rows, of) for keys, rows in points if keys[x] > 0}
        known = {at: one for at, one in found.items() if np.isfinite(one.best_guess()).all()}
        estimate = Estimate(np.nan, bound="?")
        if len(known) > 1:
            estimate = statistics.exponent(np.array(list(known), float), list(known.values()))
        keys, rows = points[0][0], pd.concat([rows for _, rows in points])
        others = {key: value for key, value in keys["settings"].items() if key != x}
        records.append(
            _record((keys, rows), estimate, success, of)
            | {x: np.nan, "settings": others, "fitted on": " ".join(map(show, known))}
            | (_predicted(rows) if (of, x) == ("n", "d") else {})
        )
    return summary(records, [*axes, "fitted on", *PREDICTED], success.metric)


def ratios(
    table: pd.DataFrame, success: Success, reference: str, axes: Sequence[str] = ("target", "d")
) -> pd.DataFrame:
    """Return each series' n* under `success` as a multiple of that of a reference, paired by seed.

    The `reference` is an estimator's key, such as "filtered_pca", or the beginning of a printed
    name. If several series fit, the one nearest to the estimator's defaults is taken. Only series
    on the same task and at the same point of `axes` are compared.
    """
    ladders = _ladders(table, success, axes)
    names = [*table["estimator"], *(keys["series"] for keys, _ in ladders)]
    if ladders and reference not in names and not any(_fits(reference, k) for k, _ in ladders):
        raise ValueError(unknown("method to compare with", reference, set(names)))
    same = [*task_settings(table), "d"]
    tasks: dict[tuple[str, ...], list[Group]] = {}
    for keys, rows in ladders:
        task = [*map(keys["settings"].get, same), *map(keys.get, axes)]
        tasks.setdefault(tuple(map(show, task)), []).append((keys, rows))
    records = []
    for groups in tasks.values():
        fitting = [group for group in groups if _fits(reference, group[0])]
        nearest = min((departures(keys["settings"]) for keys, _ in fitting), default=None)
        for other, base in (one for one in fitting if departures(one[0]["settings"]) == nearest):
            for keys, rows in groups:
                shared = rows[rows["seed"].isin(base["seed"])]
                if base is not rows and len(shared):
                    estimate = statistics.ratio(success.outcomes(rows), success.outcomes(base))
                    found = _record((keys, shared), estimate, success, "n")
                    found["run_ids"] = " ".join(sorted({*shared["run_id"], *base["run_id"]}))
                    records.append(found | {"over": other["series"]})
    return summary(records, [*axes, "over"], success.metric)


def _fits(reference: str, row: dict[str, Any]) -> bool:
    names = (row["series"], ", ".join(row["record"].phrases))
    return reference == row["estimator"] or any(name.startswith(reference) for name in names)


def _ladders(
    table: pd.DataFrame, success: Success, axes: Sequence[str], of: str = "n"
) -> list[Group]:
    """Return the rows of each series at each point of `axes`, with all its values of `of`."""
    allowed = ("step", "samples_seen") if "step" in table else ("n",)
    if of not in allowed:
        raise ValueError(f"In this table, `of` must be {' or '.join(allowed)}, not {of!r}.")
    groups = split(measuring(table, success.metric), [*axes, "ladder"])
    return [(keys, rows) for keys, rows in groups if (rows[of] > 0).any()]


def _record(group: Group, estimate: Estimate, success: Success, of: str) -> dict[str, Any]:
    found = record(group, estimate, f"{_COUNTED[of]}, {success.seeds} reach {success}.")
    if of == "n" and success.stopped_short(group[1]):
        again = f"sweep again with 'stop_when={{{success.metric}:{success.level:g}}}' to go on."
        found["advice"] = f"Some runs stopped short of {success}: {again}"
    return found


def _limit(rows: pd.DataFrame, success: Success, name: str) -> float:
    needs = list(limits.needed_by_seed(rows, success, name).values())
    return float(np.quantile(needs, success.share, method="inverted_cdf")) if needs else np.nan


def _predicted(rows: pd.DataFrame) -> dict[str, float]:
    """Return the exponents in d that the leaps predict, where all the `rows` have one leap."""
    leaps = (rows.get(column, pd.Series()).dropna().unique() for column in LEAPS)
    pairs = zip(PREDICTED, leaps, strict=True)
    return {name: theory.exponent(leap[0]) for name, leap in pairs if len(leap) == 1}

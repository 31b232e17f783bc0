"""Summaries of a metric, or of success, at each n or each step.

Each takes a tidy table, and returns one row for each series and each point of its `axes`. The
rows have `value`, `low`, `high` and `bound` (see `Estimate`), `seeds`, `failed`, `run_ids`, and a
`statistic` that says in words what they are.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fpca.reporting.summaries import groups, statistics
from fpca.reporting.summaries.groups import measuring, record, split, summary
from fpca.reporting.summaries.success import Success
from fpca.reporting.summaries.tidy import stacked
from fpca.schema import metrics
from fpca.schema.keys import show
from fpca.schema.series import words


def curves(table: pd.DataFrame, metric: str, axes: Sequence[str] = ("n",)) -> pd.DataFrame:
    """Return the median over seeds of `metric` in `table`, at each point of `axes`.

    A failed run has the worst score. A seed that stopped early keeps its last value, and the
    curve ends once half of them have stopped, so that it never shows the slow seeds alone. Of a
    search, it shows the sizes that every seed passed on its way up. A metric such as "overlap/J"
    gives a series for each of the link's coordinates.
    """
    if metric.endswith("/J"):
        return _by_coordinate(table, metric.removesuffix("/J"), axes)
    table = _aligned(measuring(table, metric), axes, between="step" in table)
    values, skipped = table[metric].astype(float), table["status"] == "skipped"
    if (known := metrics.METRICS.get(metrics.split(metric)[0])) and known.worst is not None:
        # A trace may begin before its fit has anything to score.
        begun = values.notna().groupby(table["run_id"]).cummax() | (table["status"] == "failed")
        is_lost = values.isna() & ~skipped & (begun | ("step" not in table))
        values = values.mask(is_lost, known.worst)
    values = values.fillna(values.groupby(table["run_id"]).ffill().where(skipped))
    statistic = "Each seed is shown alone." if "seed" in axes else "Values are medians over seeds."
    records = []
    for keys, rows in split(table.assign(**{metric: values}), axes):
        seen, stopped = rows[metric].dropna().to_numpy(), rows["status"].to_numpy() == "skipped"
        if len(seen) and stopped.mean() < 0.5:
            found = record((keys, rows), statistics.median(seen), statistic)
            records.append(found | {"metric": metric, "seeds": len(seen)})
    return summary(records, [*axes, "metric"], metric)


def shares(table: pd.DataFrame, success: Success, axes: Sequence[str] = ("n/d",)) -> pd.DataFrame:
    """Return the share of the seeds of `table` that meet `success`, at each point of `axes`.

    The intervals are Wilson's. A seed keeps its success above its largest n. Between the sizes
    that a search tried, a seed has the outcome of the nearest one.
    """
    table = _aligned(measuring(table, success.metric), axes, between=True)
    skipped = table["status"] == "skipped"
    met = success.met(table).astype(float).mask(skipped)
    last = met.groupby(table["run_id"]).ffill()
    table = table.assign(succeeded=met.mask(skipped & (last == 1), 1.0))
    statistic = f"A seed succeeds if it reaches {success}."
    records = []
    for keys, rows in split(table, axes):
        # The seeds that stopped short of this level are the best ones, so the rest would mislead.
        if rows["succeeded"].notna().all():
            estimate = statistics.share(int(rows["succeeded"].sum()), len(rows))
            estimate = estimate if len(rows) > 1 else statistics.Estimate(estimate.value)
            records.append(record((keys, rows), estimate, statistic) | {"metric": "share"})
    return summary(records, [*axes, "metric"], success.metric)


def slopes(table: pd.DataFrame, metric: str, x: str, axes: Sequence[str] = ()) -> pd.DataFrame:
    """Return the median over seeds of the slope of log `metric` against log `x` in `table`.

    There is one row for each series and each point of `axes`.
    """
    statistic = f"Each is the median slope of log {metrics.label(metric)} against log {words(x)}."
    table = groups.with_axes(measuring(table, metric), [x])
    table = table[(table[metric] > 0) & (table[x] > 0)]
    records = []
    for keys, rows in split(table, [*axes, "ladder"] if _is_along(table, [x]) else axes):
        logs = (np.log(seed[[x, metric]].to_numpy(float)) for _, seed in rows.groupby("seed"))
        found = [np.polyfit(log[:, 0], log[:, 1], 1)[0] for log in logs if np.ptp(log[:, 0])]
        if found:
            estimate, places = statistics.median(np.array(found)), sorted(set(rows[x]))
            fitted = {"fitted on": " ".join(map(show, places))}
            records.append(record((keys, rows), estimate.as_exponent(), statistic) | fitted)
    return summary(records, [*axes, "fitted on"], metric)


def _by_coordinate(table: pd.DataFrame, metric: str, axes: Sequence[str]) -> pd.DataFrame:
    records = []
    for column in (one for one in table if re.fullmatch(rf"{re.escape(metric)}/\d+", one)):
        own = ("coordinate", int(column.rpartition("/")[2]))
        for row in curves(table, column, axes).to_dict("records"):
            one = replace(row["record"], settings=(*row["record"].settings, own))
            records.append(row | dict([own], record=one, series=str(one), metric=metric))
    return summary(records, [*axes, "metric", "coordinate"], f"{metric}/J")


def _is_along(table: pd.DataFrame, axes: Sequence[str]) -> bool:
    """Return whether one of the `axes` stands for n, or for the step of a trace."""
    points = [axis for axis in axes if axis != "ladder"]
    return groups.clock(table) not in groups.free_settings(table, points)


def _aligned(table: pd.DataFrame, axes: Sequence[str], between: bool) -> pd.DataFrame:
    """Give the seeds of each search, or of each trace, the same places, as a ladder's seeds have.

    Which sizes a seed tries depends on how well it does, so the seeds that tried one size are no
    fair sample. Above its largest size a seed is `skipped`. A size that another seed left out is
    dropped or, with `between`, filled with that seed's nearest fit.
    """
    table, clock = groups.with_axes(table, axes), groups.clock(table)
    moving = [axis for axis in axes if _is_along(table, [axis])]
    table = table.sort_values(clock, kind="stable")
    if moving and "seed" not in axes and (clock == "step" or table["searched"].any()):
        alike = table.groupby(groups.free_settings(table, ["ladder"]), dropna=False)
        parts = [
            _on_common_places(rows, [clock, *moving], between)
            if clock == "step" or rows["searched"].any()
            else rows
            for _, rows in alike
        ]
        table = stacked(parts, like=table)
    if clock == "step":  # the samples seen may be unknown, and stand still in a later epoch
        alike = ["run_id", "n", *(moving or ["step"])]
        table = table.dropna(subset=alike).drop_duplicates(alike, keep="last")
    return table


def _on_common_places(rows: pd.DataFrame, columns: list[str], between: bool) -> pd.DataFrame:
    """Do the work of `_aligned` for one configuration. The first of `columns` is n or the step."""
    clock = columns[0]
    seeds = [own for _, own in rows.groupby("run_id")[clock]]
    # Traces that each have their own steps would together have too many, so the longest leads.
    leader = max(seeds, key=lambda own: own.fillna(0).max())
    places = (rows.loc[leader.index] if clock == "step" else rows).dropna(subset=clock)
    places = places.drop_duplicates(clock)[list(dict.fromkeys(columns))]
    for own in [] if between else seeds:
        places = places[places[clock].isin(own) | ~places[clock].between(own.min(), own.max())]
    parts = []
    for own in seeds:
        at = places[~(places[clock] < own.min())]
        gaps = abs(np.log1p(at[clock].to_numpy(float))[:, None] - np.log1p(own.to_numpy(float)))
        filled = rows.loc[own.index[gaps.argmin(axis=1)]]
        status = filled["status"].mask(at[clock].to_numpy() > own.max(), "skipped")
        parts.append(filled.assign(status=status, **{c: at[c].to_numpy() for c in at}))
    return pd.concat(parts)

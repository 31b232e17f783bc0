"""The answer to a study: which method does best where, and how near the limit it is.

All methods are judged by one criterion, and only on the same task at the same d. A lead counts only
if the interval of a comparison that is paired by seed excludes a tie.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fpca.reporting import text
from fpca.reporting.summaries import statistics
from fpca.reporting.summaries.curves import curves
from fpca.reporting.summaries.groups import measuring
from fpca.reporting.summaries.limits import IGNORING_THE_BASIS, has_basis
from fpca.reporting.summaries.success import Success
from fpca.reporting.summaries.thresholds import thresholds
from fpca.schema import metrics, series

Row = dict[str, Any]
_MOST_NAMED = 3
_ROUND_OFF = 1e-9


def has_ladders(runs: pd.DataFrame) -> bool:
    """Return whether the `runs` were planned at several sizes, so that they can measure n*."""
    return bool(runs["searched"].any() or runs["run_id"].duplicated().any())


def answer(runs: pd.DataFrame, success: Success) -> str:
    """Return a sentence on the method of the tidy `runs` that does best, and one on where not.

    Methods that are told the link compete only if there are no others. If no run has more than one
    size, the methods are compared by their scores under `success`, and not by n*.
    """
    learners = runs[runs["class"] != series.TOLD]
    entered = learners if len(learners) else runs
    judged = measuring(entered, success.metric)
    if not judged[success.metric].notna().any():
        return ""
    first, *others = (_by_samples if has_ladders(runs) else _by_score)(judged, success)
    ran = entered["method"][entered["status"] == "finished"]
    if lacking := len(set(ran) - set(judged["method"])):
        label = metrics.label(success.metric)
        others.append(f"this leaves out {text.counted(lacking, 'method')} with no {label}")
    second = "; ".join(others)
    if second.startswith(("it ", "they ", "no ", "the ", "this ")):  # a name keeps its case
        second = second[0].upper() + second[1:]
    start = "So far, with the sweep unfinished: " if (runs["status"] == "pending").any() else ""
    return f"{start}{first}." + f" {second}." * bool(second)


def _by_samples(runs: pd.DataFrame, success: Success) -> list[str]:
    needed = thresholds(runs, success, ["task", "d"])
    if not needed["bound"].isin(["", "<"]).any():
        scores = curves(runs, success.metric, ["task", "d", "n"])
        best = scores.iloc[(_sign(success) * scores["value"]).argmin()]
        nearest = f"{best['series']}, with {text.number(best['value'])} at n = {best['n']:,}"
        return [f"No method reaches {success} in {success.seeds}: the nearest is {nearest}"]
    ranked = _ranked(needed, ["task", "d"], 1, partial(_needs_fewer, runs, success))
    won, others = _verdict(ranked)
    verb = f"needs the fewest samples to reach {success}" if won["rivals"].any() else ""
    if won["record"].nunique() > 1:
        verb = f"tie for the fewest samples to reach {success}"
        verb = f"all reach {success} at the least n that was run" if all(won["bound"]) else verb
    amount = f"{text.spread(won, won['d'])} samples per dimension"
    if needed["d"].nunique() == 1 == needed["task"].nunique():
        amount = f"{text.spread(won)} samples"
    if len(known := won.dropna(subset="× limit")):
        last = known[known["d"] == known["d"].max()]  # the limit is for large d
        amount += f", and {text.spread(last, last['limit'])} times the limit"
        amount += f" for {IGNORING_THE_BASIS}" * any(map(has_basis, last["settings"]))
        amount += f" at d = {last['d'].max():,.0f}" + " where it is known" * (len(known) < len(won))
    verb = verb or f"reaches {success}"
    return [f"{_named(won)} {verb}{_where(won, ranked)}: {amount}", *others]


def _by_score(runs: pd.DataFrame, success: Success) -> list[str]:
    rows, label = curves(runs, success.metric, ["task", "d", "n"]), metrics.label(success.metric)
    if success.metric == "test_loss" and len(rows) > 1 and (rows["value"] >= 1).all():
        return [f"No method predicts better than a constant at n = {text.span(rows['n'])}"]
    sign = _sign(success)
    ranked = _ranked(rows, ["task", "d", "n"], sign, partial(_scores_better, runs, success))
    said, others = f"The median {label} of {_named(rows)} is", list[str]()
    if ranked["rivals"].any():
        rows, others = _verdict(ranked)
        verb = "has" if rows["record"].nunique() == 1 else "tie for"
        prize = f"the {'least' if sign > 0 else 'largest'} {label}"
        said = f"{_named(rows)} {verb} {prize}{_where(rows, ranked)}:"
    return [f"{said} {text.span(rows['value'])} at n = {text.span(rows['n'])}", *others]


def _ranked(
    summary: pd.DataFrame, by: list[str], sign: int, beats: Callable[[Row, Row], bool]
) -> pd.DataFrame:
    """Return the `summary` with each row's `place`, its `rivals` there, and how it stands.

    A row is `close` unless the leader of its place beats it, and `best` if it leads or ties.
    """
    found = []
    for place, (_, group) in enumerate(summary.groupby(by, sort=False)):
        rows = sorted(group.to_dict("records"), key=lambda row: sign * row["value"])
        leader: Row = next((row for row in rows if row["bound"] in ("", "<")), {})
        for row in rows:
            close = bool(leader) and (row is leader or not beats(leader, row))
            # A bound that lies beyond the leader's value shows neither a tie nor a lead.
            is_equal = all(row[key] == leader.get(key) for key in ("bound", "value"))
            standing = {"close": close, "best": close and (is_equal or not row["bound"])}
            found.append(row | standing | {"place": place, "rivals": len(rows) - 1})
    return pd.DataFrame(found)


def _verdict(ranked: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows in which the most frequent winners win, and clauses on all else."""
    best = ranked[ranked["best"]]
    best = best[best["rivals"] > 0] if best["rivals"].any() else best
    places = best.groupby("series", sort=False)["place"].agg(frozenset)
    most = max(places, key=len)
    winners = [name for name in places.index if places[name] == most]
    rest = best[~best["series"].isin(winners)]
    shared, is_solved = rest["place"].isin(most), ranked.groupby("place")["best"].transform("any")
    lost = ranked[(ranked["bound"] == ">") & ranked["series"].isin(winners) & is_solved]
    fails = "it never succeeds" if len(winners) == 1 else "they do not all succeed"
    failures = {fails: lost, "no method succeeds": ranked[~is_solved]}
    said = [words + _where(rows, ranked) for words, rows in failures.items() if len(rows)]
    # Methods that all succeed at the first size are in an unknown order, which is no tie.
    is_open = shared & (rest["bound"] != "")
    for rows, verbs in (
        (rest[~shared], ("does best", "do best")),
        (rest[shared & ~is_open], ("ties", "tie")),
    ):
        parts = [own for _, own in rows.groupby("series", sort=False)]
        for own in [rows] if len(parts) > 2 else parts:
            said.append(f"{_named(own)} {verbs[len(parts) > 2]}{_where(own, ranked)}")
    if len(rows := pd.concat([rest[is_open], ranked[ranked["close"] & ~ranked["best"]]])):
        said.append(f"the sizes that were run do not rank {_named(rows)}{_where(rows, ranked)}")
    return best[best["series"].isin(winners)], said


def _where(rows: pd.DataFrame, everywhere: pd.DataFrame) -> str:
    """Return the tasks and the values of d of some `rows`, as " on fan at d = 10 and 20"."""
    sizes, own = (one.groupby("task", sort=False)["d"].agg(set) for one in (everywhere, rows))
    at = {
        task: "" if d == sizes[task] else " at d = " + text.listed(map(text.number, sorted(d)))
        for task, d in own.items()
    }
    if len(sizes) == 1:
        return at[sizes.index[0]] or " at every d" * (len(sizes.iloc[0]) > 1)
    if len(own) == len(sizes) and len(alike := set(at.values())) == 1:
        return " on every task" + alike.pop()
    if len(own) > _MOST_NAMED:
        return f" on {len(own)} of {len(sizes)} tasks" + ", at some d" * any(at.values())
    return " on " + text.listed(task + at[task] for task in at)


def _needs_fewer(runs: pd.DataFrame, success: Success, leader: Row, other: Row) -> bool:
    ratio = statistics.ratio(*(success.outcomes(_rows(runs, row)) for row in (other, leader)))
    if ratio.bound in ("", ">") and not np.isnan(ratio.low) and not other["bound"]:
        return ratio.low > 1 - _ROUND_OFF * bool(ratio.bound)
    if other["bound"] == ">":
        return bool(other["value"] >= leader["value"])
    return not other["bound"] and bool(other["value"] > leader["value"] * (1 + _ROUND_OFF))


def _scores_better(runs: pd.DataFrame, success: Success, leader: Row, other: Row) -> bool:
    own, rival = (_rows(runs, row).set_index("seed")[success.metric] for row in (leader, other))
    gains = (_sign(success) * (rival - own)).dropna().to_numpy(float)
    least = statistics.median(gains).low if len(gains) else np.nan
    return bool(np.fmin(least, abs(other["value"] - leader["value"])) > _ROUND_OFF)


def _rows(runs: pd.DataFrame, row: Row) -> pd.DataFrame:
    return runs[runs["run_id"].isin(row["run_ids"].split())]


def _sign(success: Success) -> int:
    """Return the factor that makes the metric of `success` better where it is smaller."""
    return -1 if metrics.METRICS[success.metric].higher_is_better else 1


def _named(rows: pd.DataFrame) -> str:
    """Return the names of the series of some `rows`, with what they share said once."""
    shared, names = series.factored(list(dict.fromkeys(rows["record"])))
    return f"{shared} with " * bool(shared) + text.listed(names, _MOST_NAMED)

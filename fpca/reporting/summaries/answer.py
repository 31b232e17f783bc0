"""The one sentence that answers a study: which method does best, and how near the limit it is.

All methods are judged by one criterion, and only on the same task. A lead counts only if the
interval of a comparison that is paired by seed excludes a tie.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class _Contest:
    """The result on one task. `best` holds the rows of the leader and of those tied with it."""

    size: int
    best: list[Row]
    undecided: list[Row]


def has_ladders(runs: pd.DataFrame) -> bool:
    """Return whether the `runs` were planned at several sizes, so that they can measure n*."""
    return bool(runs["searched"].any() or runs["run_id"].duplicated().any())


def answer(runs: pd.DataFrame, success: Success) -> str:
    """Return the sentence that says which of the tidy `runs` do best by `success`.

    Methods that are told the link compete only if there are no others. If no run has more than one
    size, the methods are compared by their scores, and not by n*.
    """
    learners = runs[runs["class"] != series.TOLD]
    entered = learners if len(learners) else runs
    judged = measuring(entered, success.metric)
    if not judged[success.metric].notna().any():
        return ""
    said = _by_samples(judged, success) if has_ladders(runs) else _by_score(judged, success)
    ran = entered["method"][entered["status"] == "finished"]
    if lacking := len(set(ran) - set(judged["method"])):
        label = metrics.label(success.metric)
        said += f"; this leaves out {text.counted(lacking, 'method')} with no {label}"
    is_unfinished = (runs["status"] == "pending").any()
    return f"So far, with the sweep unfinished: {said}." if is_unfinished else f"{said}."


def _by_samples(runs: pd.DataFrame, success: Success) -> str:
    needed = thresholds(runs, success, ["task", "d"])
    contests = _contests(needed, ["task", "d"], 1, partial(_needs_fewer, runs, success))
    if not any(contest.best for contest in contests):
        scores = curves(runs, success.metric, ["task", "d", "n"])
        best = scores.iloc[(_sign(success) * scores["value"]).argmin()]
        return (
            f"No method reaches {success} in {success.seeds}: the nearest is {best['series']}, "
            f"with {text.number(best['value'])} at n = {best['n']:,}"
        )
    prize = f"the fewest samples to reach {success}"
    verb = f"needs {prize}" if contests[0].size > 1 else f"reaches {success}"
    said, rows = _verdict(contests, verb, prize)
    amount = f"{text.span(rows['value'] / rows['d'], rows['bound'])} samples per dimension"
    if len(contests) == 1:
        amount = f"n* {'≤' if rows['bound'].any() else '='} {_sizes(rows['value'])}, or {amount}"
    if len(limited := rows.dropna(subset="× limit")):
        amount += f", which is {text.span(limited['× limit'], limited['bound'])} times the limit"
        if any(map(has_basis, limited["settings"])):
            amount += f" for {IGNORING_THE_BASIS}"
        if len(limited) < len(rows):
            amount += " (where it is known)"
    if undecided := [row["record"] for contest in contests for row in contest.undecided]:
        amount += f"; the sizes that were run leave open the place of {_named(undecided)}"
    return f"{said}: {amount}"


def _by_score(runs: pd.DataFrame, success: Success) -> str:
    rows, label = curves(runs, success.metric, ["task", "d", "n"]), metrics.label(success.metric)
    if success.metric == "test_loss" and len(rows) > 1 and (rows["value"] >= 1).all():
        return f"No method predicts better than a constant at n = {_sizes(rows['n'])}"
    beats = partial(_scores_better, runs, success)
    contests = _contests(rows, ["task", "d", "n"], _sign(success), beats)
    said = f"The median {label} of {_named(rows['record'])} is"
    if contests[0].size > 1:
        prize = f"the {'least' if _sign(success) > 0 else 'largest'} {label}"
        verdict, rows = _verdict(contests, f"has {prize}", prize)
        said = f"{verdict}:"
    return f"{said} {text.span(rows['value'])} at n = {_sizes(rows['n'])}"


def _contests(
    summary: pd.DataFrame, by: list[str], sign: int, beats: Callable[[Row, Row], bool]
) -> list[_Contest]:
    """Return the result on each task that several series share or, if there is none, on all."""
    found = []
    for _, group in summary.groupby(by, sort=False):
        rows = sorted(group.to_dict("records"), key=lambda row: sign * row["value"])
        leader = next((row for row in rows if row["bound"] in ("", "<")), None)
        close = [row for row in rows if leader and (row is leader or not beats(leader, row))]
        # A bound that lies beyond the leader's value shows neither a tie nor a lead.
        tied = [r for r in close if not r["bound"] or (leader and _mark(r) == _mark(leader))]
        tied.sort(key=lambda row: row is not leader)
        found.append(_Contest(len(rows), tied, [row for row in close if row not in tied]))
    return [contest for contest in found if contest.size > 1] or found


def _verdict(contests: list[_Contest], verb: str, prize: str) -> tuple[str, pd.DataFrame]:
    """Return who does best in most `contests`, in words, and the rows of their results.

    `verb` says what a single winner does, and a tie is for the `prize`.
    """
    firsts = Counter(row["record"] for contest in contests for row in contest.best)
    most = max(firsts.values())
    winners = [one for one in firsts if firsts[one] == most]
    rows = [[row for row in contest.best if row["record"] in winners] for contest in contests]
    # Methods that all succeed at the first size are in an unknown order, which is no tie.
    shared = [one.best for one, own in zip(contests, rows, strict=True) if own and one.best[1:]]
    unknown = sum(bool(best[0]["bound"]) for best in shared)
    if len(winners) == 1:
        said = f"{winners[0]} {verb}"
    elif unknown == sum(map(bool, rows)) == most:
        said = f"{_named(winners)} already succeed at the least n that was run"
        said += f", which leaves open who needs {prize}"
    elif sum(map(bool, rows)) == most:
        said = f"{_named(winners)} tie for {prize}"
    else:
        said = f"Each of {_named(winners)} {verb}"
    if len(contests) > 1:
        said += f" on {most} of {len(contests)} tasks"
        counts = {
            text.counted(len(shared) - unknown, "tie"): len(shared) - unknown,
            f"{unknown} where others too succeed at the least n that was run": unknown,
        }
        if shared and len(winners) == 1:
            said += f", counting {text.listed([words for words in counts if counts[words]])}"
    return said, pd.DataFrame([row for own in rows for row in own])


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


def _mark(row: Row) -> tuple[str, float]:
    return row["bound"], row["value"]


def _sign(success: Success) -> int:
    """Return the factor that makes the metric of `success` better where it is smaller."""
    return -1 if metrics.METRICS[success.metric].higher_is_better else 1


def _sizes(sizes: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{n:,.0f}" for n in (sizes.min(), sizes.max())))


def _named(several: Iterable[series.Series]) -> str:
    """Return the names of `several` series, with what they share said once."""
    shared, names = series.factored(list(dict.fromkeys(several)))
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return f"{shared} with {text.listed(names)}" if shared else text.listed(names)

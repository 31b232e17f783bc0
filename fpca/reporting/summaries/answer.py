"""The answer to a study: which method does best where, and how near the limit it is."""

from collections import defaultdict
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
    """Return whether any of the tidy `runs` has more than one size, so that n* can be measured."""
    return bool(runs["run_id"].duplicated().any())


def answer(runs: pd.DataFrame, success: Success, about: str = "") -> str:
    """Return a sentence on the method of the tidy `runs` that does best, and one on where not.

    Methods are compared only on the same task at the same d, and those that are told the link
    compete only if there are no others. A method is beaten only if the 95% interval of its n* over
    the leader's, paired by seed, lies above 1 or, below five seeds, if the tested sizes that
    bracket the two do not overlap. If no run has more than one size, the scores are compared.

    With `about`, such as "On the parity", it is one sentence that begins so and has no amounts.
    """
    learners = runs[runs["class"] != series.TOLD]
    entered = learners if len(learners) else runs
    judged = measuring(entered, success.metric)
    if not judged[success.metric].notna().any():
        return ""
    only = ["are not told the link"] * (len(entered) < len(runs))
    if set(entered["method"][entered["status"] == "finished"]) - set(judged["method"]):
        only.append(f"measure the {metrics.label(success.metric)}")
    opening = about or f"Of the methods that {' and that '.join(only)}" * bool(only)
    compare = _by_samples if has_ladders(runs) else _by_score
    first, amount, *others = compare(judged, success, "none of them" if only else "no method")
    said = [first + f": {amount}" * bool(amount), "; ".join(others)]
    said = ["; ".join([first, *others])] if about else said
    said[0] = f"{opening}, " * bool(opening) + said[0]
    if (runs["status"] == "pending").any():
        said[0] = f"So far, with the sweep unfinished: {said[0]}"
    names = tuple(text.head(name) for name in judged["method"].unique())  # which keep their case
    return " ".join(f"{s if s.startswith(names) else s[0].upper() + s[1:]}." for s in said if s)


def _by_samples(runs: pd.DataFrame, success: Success, nobody: str) -> list[str]:
    """Return the main clause of an answer, its amount, and the other clauses."""
    needed, aim = thresholds(runs, success, ["task", "d"]), f"{success}"
    if not needed["bound"].isin(["", "<"]).any():
        scores = curves(runs, success.metric, ["task", "d", "n"])
        best = scores.iloc[(success.sign * scores["value"]).argmin()]
        nearest = f"{best['series']}, with {text.number(best['value'])} at n = {best['n']:,}"
        return [f"{nobody} reaches {aim} in {success.seeds}", f"the nearest is {nearest}"]
    aim += f" in {success.seeds}" * (success.share != 0.5)
    ranked = _ranked(needed, 1, partial(_needs_fewer, runs, success))
    won, others = _verdict(ranked, nobody)
    verb = f"needs the fewest samples to reach {aim}" if won["sole"].all() else f"reaches {aim}"
    if won["series"].nunique() > 1:
        verb = f"tie for the fewest samples to reach {aim}"
        verb = f"all reach {aim} at the least n that was run" if all(won["bound"]) else verb
    amount = f"{text.spread(won, won['d'])} samples per dimension"
    if ranked["place"].nunique() == 1:
        amount = f"{text.spread(won)} samples"
    if len(known := won.dropna(subset="× limit")):
        last = known[known["d"] == known["d"].max()]  # the limit is for large d
        amount += f", and {text.spread(last, last['limit'])} times the limit"
        amount += f" for {IGNORING_THE_BASIS}" * any(map(has_basis, last["settings"]))
        amount += f" at d = {text.span(last['d'])}"
        amount += ", where that is known" * (last["task"].nunique() < won["task"].nunique())
    return [f"{_who(won, 'title')} {verb}{_where(won, ranked)}", amount, *others]


def _by_score(runs: pd.DataFrame, success: Success, nobody: str) -> list[str]:
    rows, label = curves(runs, success.metric, ["task", "d", "n"]), metrics.label(success.metric)
    if success.metric == "test_loss" and len(rows) > 1 and (rows["value"] >= 1).all():
        return [f"{nobody} predicts better than a constant at n = {text.span(rows['n'])}", ""]
    if rows.groupby(["task", "d"])["n"].nunique().max() > 1:
        rows["task"] += rows["n"].map(", n = {:,}".format)
    rows = _ranked(rows, success.sign, partial(_scores_better, runs, success))
    won, others = _verdict(rows, nobody)
    won = won if (has_rivals := rows["place"].duplicated().any()) else rows
    scores = f"{text.span(won['value'])} at n = {text.span(won['n'])}"
    if not has_rivals:
        return [f"the median {label} of {_who(won, 'title')} is {scores}", ""]
    verb = "has" if won["series"].nunique() == 1 else "tie for"
    prize = f"the {'least' if success.sign > 0 else 'largest'} {label}"
    first = f"{_who(won, 'title')} {verb} {prize}{_where(won, rows)}"
    return [first, scores * (won["task"].nunique() == 1), *others]


def _ranked(summary: pd.DataFrame, sign: int, beats: Callable[[Row, Row], bool]) -> pd.DataFrame:
    """Return the `summary` with each row's `place`, its names, and how it stands there.

    A row is `close` unless the leader of its place beats it, and `best` if it also succeeds from
    no more samples than can be told. It is `sole` if it has rivals and beats them all.
    """
    found = []
    for place, (_, group) in enumerate(summary.groupby(["task", "d"], sort=False)):
        rows = sorted(group.to_dict("records"), key=lambda row: sign * row["value"])
        leader: Row = next((row for row in rows if row["bound"] in ("", "<")), {})
        close = [row is leader or (bool(leader) and not beats(leader, row)) for row in rows]
        for row, is_close in zip(rows, close, strict=True):
            least = row["bound"] == "<" and is_close and row["value"] == leader["value"]
            row |= {"close": is_close, "best": is_close and (least or not row["bound"])}
            row |= {"place": place, "sole": is_close and sum(close) == 1 < len(rows)}
            found.append(row | _names(row["record"], set(summary["record"])))
    return pd.DataFrame(found)


def _verdict(ranked: pd.DataFrame, nobody: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of the most frequent winner, or else of a tie, and clauses on the rest."""
    best = ranked[ranked["best"]]
    contested = best[ranked["place"].duplicated(keep=False)[best.index]]
    won = next(one for one in (best[best["sole"]], contested, best) if len(one))
    places = won.groupby("series", sort=False)["place"].agg(frozenset)
    most = max(places, key=len)
    is_own = ranked["series"].isin([name for name in places.index if places[name] == most])
    own, rivals, won = ranked[is_own], ranked[~is_own], won[is_own[won.index]]
    held, solved = (ranked["place"].isin(one["place"][one["best"]]) for one in (own, ranked))
    they, fails = ("it", "it fails") if won["series"].nunique() == 1 else ("them", "one fails")
    level = rivals[rivals["close"] & held[rivals.index]]
    clauses = [(f"the runs do not separate {they} from {_who(level, joint='or')}", level)]
    clauses.append((fails, own[(own["bound"] == ">") & solved[own.index]]))
    lost = contested[~(is_own | held)[contested.index]]
    teams = lost.groupby("place")["series"].transform(lambda names: str(sorted(names)))
    each = [rows for _, rows in lost.groupby(teams, sort=False)]
    clauses += [(f"{_who(r, joint='or')} does best", r) for r in ([lost] if each[2:] else each)]
    clauses.append((f"{nobody} succeeds", ranked[~solved]))
    return won, [words + _where(rows, ranked) for words, rows in clauses if len(rows)]


def _where(rows: pd.DataFrame, everywhere: pd.DataFrame) -> str:
    """Return the tasks and the values of d of some `rows`, as " on fan at d = 10 and 20"."""
    sizes, own = (one.groupby("task", sort=False)["d"].agg(set) for one in (everywhere, rows))
    heads, alike = list(map(text.head, sizes.index)), defaultdict(list)
    for task, d in own.items():
        at = "" if d == sizes[task] else " at d = " + text.listed(map(text.number, sorted(d)))
        head = text.head(str(task))
        alike[at].append(head if heads.count(head) == 1 else text.bracketed(str(task)))
    if len(own) == len(sizes) and len(alike) == 1:
        return " on every task" + at if len(sizes) > 1 else at or " at every d" * (len(d) > 1)
    whole = alike.pop("", [])
    said = [text.listed(whole)] if whole else []
    if len(whole) > _MOST_NAMED:
        said = [f"{len(whole)} of the {len(sizes)} tasks"]
    if (count := len(own) - len(whole)) > 2:
        said.append(f"{count} {'more' if whole else 'tasks'} at only some d")
    else:
        said += [text.listed(tasks) + at for at, tasks in alike.items()]
    return " on " + " and on ".join(said)


def _needs_fewer(runs: pd.DataFrame, success: Success, leader: Row, other: Row) -> bool:
    ratio = statistics.ratio(*(success.outcomes(_rows(runs, row)) for row in (other, leader)))
    if ratio.bound in ("", ">") and not np.isnan(ratio.low) and not other["bound"]:
        return ratio.low > 1 - _ROUND_OFF * bool(ratio.bound)
    least, most = np.fmin(other["below"], other["value"]), np.fmax(leader["above"], leader["value"])
    is_larger = not other["bound"] and other["value"] > leader["value"] * (1 + _ROUND_OFF)
    return bool(least >= most and (is_larger or other["bound"] == ">"))


def _scores_better(runs: pd.DataFrame, success: Success, leader: Row, other: Row) -> bool:
    own, rival = (_rows(runs, row).set_index("seed")[success.metric] for row in (leader, other))
    gains = (success.sign * (rival - own)).dropna().to_numpy(float)
    least = statistics.median(gains).low if len(gains) else np.nan
    return bool(np.fmin(least, abs(other["value"] - leader["value"])) > _ROUND_OFF)


def _rows(runs: pd.DataFrame, row: Row) -> pd.DataFrame:
    return runs[runs["run_id"].isin(row["run_ids"].split())]


def _who(rows: pd.DataFrame, column: str = "name", joint: str = "and") -> str:
    return text.listed(rows[column].unique(), _MOST_NAMED, joint)


def _names(one: series.Series, everyone: set[series.Series]) -> Row:
    """Return a `name` with the settings that tell variants apart, and a `title` with the class."""
    variants = [set(other.settings) for other in everyone if other.names == one.names]
    own = [pair for pair in one.settings if pair not in set.intersection(*variants)]
    said = [*one.names, *(series.phrase(*pair) for pair in own)]
    kind = [one.kind] * (one.kind not in (series.UNSTATED, *one.method.split(", ")))
    name, title = (text.bracketed(", ".join(words)) for words in (said, said + kind))
    return {"name": name, "title": title}

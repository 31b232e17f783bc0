"""The statistical limit: the overlap that a method of unlimited time reaches at each δ = n/d.

It is the Q that maximises Φ(Q) = δ·I(Q) − C(Q), where I is the mutual information of a label and
ω ~ N(0, Q), and C(Q) = −½[tr Q + log det(I − Q)] (Barbier, Krzakala, Macris, Miolane and Zdeborová,
2019; Aubin, Maillard, Barbier, Krzakala, Macris and Zdeborová, 2019). The stationary points of Φ
are the fixed points of state evolution. Those that are reached from Q = 0 are compared with those
that are reached from near Q = I. The gradient of I is ½·V^−½ G V^−½, so the gain G gives the
difference in I between two states. Along a branch of fixed points, dI is dC/δ.

A fixed point that neither path reaches is missed, and the true limit could then only be better.
"""

import itertools
import math

import numpy as np

from fpca.numerics.types import Array
from fpca.theory import evolution
from fpca.theory.curve import Curve
from fpca.theory.evolution import DEEP, MOST_POINTS, FixedPoints, Precision
from fpca.theory.information import SIGNIFICANT, Information

_START, _START_STEPS = 4.0, 6  # the log precision from which every direction is followed down
_START_RATIOS = (20, 200, 2000)  # for each direction
_EXACT = 9.0  # without noise, a direction of this log precision is on its way to being exact
_SAME = 0.1  # states whose log precisions differ by less are one
_LOST = 0.02  # an overlap below this one has vanished
_GRID = 400
_INSIDE = 1e-9  # keeps the end of a range off the jump that bounds it


def statistical_curve(efficient: FixedPoints) -> Curve:
    """Return the curve of unlimited time, given the fixed points that are reached from Q = 0."""
    informed = _informed(efficient)
    if informed is None:
        return efficient.curve
    jumps = [path.ratios[path.jumps] for path in (efficient, informed)]
    cuts = np.unique(np.r_[*jumps, informed.ratios[[0, -1]], math.inf])
    curve, is_ahead = efficient.curve, False
    for low, high in itertools.pairwise(cuts[cuts >= max(informed.ratios[0], _INSIDE)]):
        if math.isfinite(high):
            start = _first_win(efficient, informed, low, high)
        else:  # the informed path has ended, and its lead grows with n/d
            is_exact = _exact(informed, low) > _exact(efficient, low)
            sees_more = informed.states[-1].seen > efficient.states[-1].seen
            start = low if is_ahead or is_exact or sees_more else high
        if is_ahead := start < high:
            curve = _spliced(curve, informed.curve, start, high)
    return curve


def _informed(efficient: FixedPoints) -> FixedPoints | None:
    """Return the fixed points that are reached from above, or None if they are the same ones.

    They can differ only below the last jump, or where some direction is never seen.
    """
    information, jumps = efficient.information, efficient.jumps
    above = _above_the_unseen(efficient)
    if not above and len(jumps):
        first = min(jumps[-1] + 1, len(efficient.states) - 1)
        above = list(zip(efficient.ratios, efficient.states, strict=True))[first:]
    if not above:
        return None
    (ratio, state), lowest_jump = above[0], efficient.ratios[jumps].min(initial=math.inf)
    before, guess, held, points = state, state, ratio, []
    for _ in range(MOST_POINTS):
        trial, holds = evolution.settle(information, state, guess, ratio, sign=-1)
        seen = int(np.sum(trial.overlaps > _LOST))
        if held > ratio > holds:  # a jump lands between the two states
            landing = state.towards(trial, (held - ratio) / (held - holds))
            points.append((ratio, Precision.of(landing.logarithm, seen)))
        before, state = state, Precision.of(trial.logarithm, seen)
        held, ratio = holds, min(ratio, holds)
        points.append((ratio, state))
        excess = state.logs.sum() - efficient.at(ratio).logs.sum()
        if not seen or (ratio <= lowest_jump and excess < _SAME):
            break
        guess = evolution.ahead(information, before, state, held > ratio * (1 + DEEP), sign=-1)
    ratios, states = zip(*points[::-1], *above[1:], strict=True)
    thresholds = [
        min((ratio for ratio, one in zip(ratios, states) if one.seen > i), default=math.inf)  # noqa: B905
        for i in range(information.k)
    ]
    return FixedPoints(information, np.array(ratios), list(states), np.array(thresholds))


def _above_the_unseen(efficient: FixedPoints) -> list[tuple[float, Precision]]:
    """Return a fixed point that knows directions which Q = 0 never leads to, if there is one."""
    information, k, found = efficient.information, efficient.information.k, []
    for ratio in k * np.array(_START_RATIOS if efficient.states[-1].seen < k else []):
        state = Precision(np.full(k, _START), np.eye(k), k)
        for step in range(_START_STEPS):
            gain, error = information.gain(state.V, evolution.budget_at(information, state))
            values, vectors = np.linalg.eigh(gain)
            count = state.seen if step else int(np.sum(values > SIGNIFICANT * error))
            root = (vectors * np.sqrt(values.clip(0)))[:, k - count :]
            root = state.matrix(np.exp(state.logs / 2)) @ root
            precisions, vectors = np.linalg.eigh(ratio * root @ root.T)
            logs = np.log1p(precisions.clip(0))
            state = Precision.of((vectors * logs) @ vectors.T, int(np.sum(logs > math.log(2))))
        if state.seen > efficient.states[-1].seen:
            found = [(float(ratio), state)]
        if state.seen == k and state.least_overlap > 0.98:
            break
    return found


def _first_win(efficient: FixedPoints, informed: FixedPoints, low: float, high: float) -> float:
    """Return the n/d from which Φ is larger on the informed path, in a range without jumps."""
    information, middle = efficient.information, math.sqrt(low * high)
    if _exact(informed, middle) > _exact(efficient, middle):
        return low  # without noise, Φ has no bound on the way to an exact direction
    most = _EXACT if information.is_noiseless else math.inf
    anchor = min(middle, 1.1 * low)
    lower, upper = (
        Precision(state.logs.clip(max=most), state.vectors, state.seen)
        for state in (efficient.at(anchor), informed.at(anchor))
    )
    if upper.logs.sum() - lower.logs.sum() < _SAME:
        return high
    ratios = np.geomspace(low * (1 + _INSIDE), high * (1 - _INSIDE), _GRID)
    costs = [_cost(path.curve.each_overlap(ratios), most) for path in (efficient, informed)]
    cost = costs[1] - costs[0]
    gained = np.cumsum(np.r_[0, np.diff(cost) / np.sqrt(ratios[1:] * ratios[:-1])])
    gained += _information(information, lower, upper) - np.interp(anchor, ratios, gained)
    cost += (
        _cost(upper.overlaps, most) - _cost(lower.overlaps, most) - np.interp(anchor, ratios, cost)
    )
    lead = np.maximum.accumulate(ratios * gained - cost)
    return float(np.interp(0, lead, ratios, left=low, right=high))


def _exact(path: FixedPoints, ratio: float) -> int:
    """Return how many directions are recovered exactly at this n/d."""
    return int(np.sum(path.at(ratio).logs > _EXACT)) * path.information.is_noiseless


def _cost(overlaps: Array, most: float) -> Array:
    """Return C for the eigenvalues of Q along the last axis, with log precisions up to `most`."""
    logs = (-np.log((1 - overlaps).clip(1e-12))).clip(max=most)
    return np.sum(logs + np.expm1(-logs), axis=-1) / 2


def _information(information: Information, lower: Precision, upper: Precision) -> float:
    """Return I(upper) − I(lower), by Gauss's rule along the line between them."""
    move = upper.logarithm - lower.logarithm
    nodes, weights = np.polynomial.legendre.leggauss(4 + int(np.linalg.norm(move, 2) / 2))
    total = 0.0
    for share, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        state = lower.towards(upper, share)
        gain = information.gain(state.V, evolution.budget_at(information, state))[0]
        # In the eigenbasis of V, V^−½·dQ·V^−½ is the move in log V⁻¹ times sinh(gap/2)/(gap/2).
        gaps = np.abs(np.subtract.outer(state.logs, state.logs)).clip(1e-6) / 2
        turned = [state.vectors.T @ matrix @ state.vectors for matrix in (gain, move)]
        total += weight * np.sum(turned[0] * turned[1] * np.sinh(gaps) / gaps) / 2
    return total


def _spliced(curve: Curve, better: Curve, low: float, high: float) -> Curve:
    """Return the `curve`, with the `better` one in its place from n/d = `low` to `high`."""

    def rows(of: Curve, start: float, end: float) -> Array:
        inside = (of.ratios > start * (1 + _INSIDE)) & (of.ratios < end * (1 - _INSIDE))
        ends = np.array([start, end]).clip(max=max(of.ratios[-1], start))
        near = ends * [1 + _INSIDE, 1 - _INSIDE]
        first, last = np.c_[ends, of.each_overlap(near), of.test_loss(near)]
        return np.vstack([first, np.c_[of.ratios, of.overlaps, of.losses][inside], last])

    pieces = [rows(curve, 0, low), rows(better, low, high)]
    if math.isfinite(high):
        pieces.append(rows(curve, high, math.inf))
    table = np.vstack(pieces)
    thresholds = np.where(better.thresholds < high, better.thresholds.clip(low), math.inf)
    return Curve(
        table[:, 0],
        np.maximum.accumulate(table[:, 1:-1]),
        np.minimum.accumulate(table[:, -1]),
        np.minimum(curve.thresholds, thresholds),
    )

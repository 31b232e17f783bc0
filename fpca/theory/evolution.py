"""State evolution: the overlap that Bayes-optimal message passing reaches at each δ = n/d.

One step takes the precision H to δ·V^−½ G V^−½, where V = (I + H)⁻¹ is the covariance of z that
is left and G is `Information.gain` (Barbier, Krzakala, Macris, Miolane and Zdeborová, 2019, for
k = 1; Troiani, Dandi, Defilippis, Zdeborová, Loureiro and Krzakala, 2025, for any k).

Iterating at a fixed δ is slow near each threshold. So the fixed points are followed instead, from
H = 0 upwards: for each stride in log(I + H), the δ that holds it is solved for. To reach a point of
this path, message passing needs the largest δ met on the way, so a dip in δ is a jump of the curve.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize

from fpca.messages.quadrature import matrix_power
from fpca.numerics.types import Array
from fpca.theory.curve import Curve
from fpca.theory.information import SIGNIFICANT, Budget, Information

# Each budget is given for k = 1, for k = 2 or 3, and for more. Where E[ξ | y, ω] jumps in y, a cell
# loses gain in proportion to its width, and few directions leave draws enough for narrow cells.
_AT_ZERO = Budget(8, 2**15, 512), Budget(8, 2**15, 256), Budget(8, 2**14, 32)
_FAINT = Budget(32, 4096, 48), Budget(64, 4096, 24), Budget(64, 2048, 12)  # some gain is near 0
_USUAL = Budget(32, 2048, 48), Budget(128, 1024, 24), Budget(128, 512, 12)
_SHARP = Budget(128, 256, 12), Budget(256, 256, 12), Budget(256, 256, 12)  # near full overlap
_CONFIRMING = Budget(32, 4096, 24)
DEEP = 0.08  # a state whose n/d is this far from that of the path lies deep inside a jump
_SEED = 0.05  # the overlap from which a newly seen direction is followed
_TOLERANCE = 0.015  # between the δ that different directions ask for at a fixed point
MOST_LOG_PRECISION = math.log(1e8)
_EVEN = 0.05  # the weight of a direction that does not move, in the measure of progress
_FLAT = 9.0  # beyond this log precision, little changes from one point to the next
_LONGEST_RISE = 0.3  # of an overlap, from one point to the next
_AT_REST = 0.02  # the most that an overlap moves in a step from a fixed point
_EXACT_LOSS = 1e-5
_MOST_RATIO = 1e6
_MOST_STEPS, MOST_POINTS = 8, 150


@dataclass(frozen=True, eq=False)
class Precision:
    """A point of state evolution, kept as the eigenvalues and eigenvectors of log(I + H).

    The eigenvalues `logs` ascend. The last `seen` are positive, and the others are zero.
    """

    logs: Array
    vectors: Array
    seen: int

    @classmethod
    def of(cls, logarithm: Array, seen: int) -> "Precision":
        logs, vectors = np.linalg.eigh(logarithm)
        logs = logs.clip(1e-4, MOST_LOG_PRECISION) * (np.arange(len(logs)) >= len(logs) - seen)
        return cls(logs, vectors, seen)

    def towards(self, other: "Precision", share: float) -> "Precision":
        """Return the state that lies this `share` of the way to the `other`."""
        mixed = self.logarithm + share * (other.logarithm - self.logarithm)
        return Precision.of(mixed, max(self.seen, other.seen) if share else self.seen)

    def matrix(self, eigenvalues: Array) -> Array:
        return (self.vectors * eigenvalues) @ self.vectors.T

    @property
    def logarithm(self) -> Array:
        return self.matrix(self.logs)

    @property
    def V(self) -> Array:
        return self.matrix(np.exp(-self.logs))

    @property
    def overlaps(self) -> Array:
        return -np.expm1(-self.logs)

    @property
    def unseen(self) -> Array:
        return self.vectors[:, : len(self.logs) - self.seen]

    @property
    def least_overlap(self) -> float:
        """Return the overlap of the least known direction among those that are seen."""
        return float(self.overlaps[-self.seen]) if self.seen else 1.0


@dataclass(frozen=True, eq=False)
class FixedPoints:
    """Fixed points in the order of their n/d, which repeats along a jump.

    `ratios` holds the n/d of each point, and `thresholds` that from which each direction is seen.
    """

    information: Information
    ratios: Array
    states: list[Precision]
    thresholds: Array

    @property
    def jumps(self) -> Array:
        """The places of the points that are reached without a rise in n/d."""
        return np.flatnonzero(np.diff(self.ratios) == 0) + 1

    def at(self, ratio: float) -> Precision:
        """Return the state at this n/d, or its nearest one. At a jump, it is the state before."""
        after = int(np.searchsorted(self.ratios, ratio))
        if after in (0, len(self.ratios)):
            return self.states[after and -1]
        low, high = self.ratios[after - 1 : after + 1]
        return self.states[after - 1].towards(self.states[after], (ratio - low) / (high - low))

    @cached_property
    def curve(self) -> Curve:
        """The curve through the points, continued to large n/d."""
        information, last = self.information, self.states[-1]
        losses = np.array([information.loss(state.V) for state in self.states])
        overlaps = np.array([state.overlaps[::-1] for state in self.states])
        floor = information.loss(last.unseen @ last.unseen.T) if last.unseen.size else 0.0
        is_exact = information.is_noiseless and losses[-1] - floor < _EXACT_LOSS
        power = math.inf if is_exact else 2 if _has_jumps(information, last) else 1
        return Curve.through(self.ratios, overlaps, losses, self.thresholds, floor, power)


def evolve(information: Information) -> FixedPoints:
    """Follow state evolution from zero overlap, and return the fixed points that it reaches.

    A direction counts as seen once its overlap is above zero. Each pass of the loop finds the next
    fixed point among the seen directions. It then asks whether an unseen direction starts to grow
    on the way there. That happens if the seen ones reveal it, or if any small overlap with it
    would grow by itself. The n/d at which it happens is that direction's threshold.
    """
    k = information.k
    state = before = Precision(np.zeros(k), np.eye(k), 0)
    ratio, held, growth = 0.0, 0.0, 0.0  # `held` is the n/d that holds the state, even in a jump
    points, onsets = [(ratio, state)], [0.0]
    for _ in range(MOST_POINTS):
        is_done = _is_done(information, state, held)
        trial, holds, needed = state, held, ratio
        if not is_done:
            guess = ahead(information, before, state, held < ratio * (1 - DEEP))
            # Just above a low threshold the curve may bend, and the gain is large enough to follow.
            guess = state if 0 < ratio < 1 and state is not points[-1][1] else guess
            trial, holds = settle(information, points[-1][1], guess, ratio)
            rise = np.linalg.norm(trial.V - points[-1][1].V, 2)
            if rise > _LONGEST_RISE:  # the guess pointed the wrong way, and the trial does not
                guess = points[-1][1].towards(trial, _LONGEST_RISE / rise / 2)
                trial, holds = settle(information, points[-1][1], guess, ratio)
            needed = max(ratio, holds)
        if state.seen < k:
            onset, seed, rate = onsets[-1], _coupled(information, trial), 0.0
            if seed is None:
                rate, shape = _growth(information, trial)
                if rate and (is_done or rate * needed > 1):
                    onset = 1 / rate if is_done else _crossing(ratio, growth, needed, rate)
                    seed = trial.unseen @ shape @ trial.unseen.T
            if seed is not None:  # the trial lacks these directions, so it is made again
                if onset > ratio:
                    share = (onset - ratio) / (needed - ratio) if needed > onset else 0.0
                    points.append((ratio := onset, state := state.towards(trial, share)))
                before, state = points[-1][1], _seeded(state, seed, onset)
                held, growth = ratio, 0.0
                onsets += [onset] * (state.seen + 1 - len(onsets))
                continue
            growth = rate
        if is_done:
            break
        if held < ratio < needed:  # a jump lands between the two states
            points.append((ratio, state.towards(trial, (ratio - held) / (needed - held))))
        before, state, held, ratio = state, trial, holds, needed
        points.append((ratio, state))

    ratios, states = zip(*points, strict=True)
    thresholds = np.array(onsets[1:] + [math.inf] * (k - state.seen))
    return FixedPoints(information, np.array(ratios), list(states), thresholds)


def settle(
    information: Information, start: Precision, state: Precision, reached: float, sign: int = 1
) -> tuple[Precision, float]:
    """Return the fixed point that lies as far from `start` as `state`, and the n/d that it needs.

    `reached` is the largest n/d that the path has needed so far, or the least if it is followed
    downwards, which the `sign` −1 says. A state that the path passes at that n/d is left unsettled.
    """
    budget, slack = budget_at(information, state, reached), (1 + _TOLERANCE) ** sign
    move = state.logarithm - start.logarithm
    weights = matrix_power(move @ move, 0.5)
    weights += (_EVEN * np.trace(weights) + 1e-9) * np.eye(len(move))
    for _ in range(_MOST_STEPS):
        gain, error = information.gain(state.V, budget)
        ratio, after = _step(state, gain, error, weights)
        last, first = _holding_ratios(state, gain, error)[::sign]
        # Where the gain is faint, its error excuses any shape, so the state must also be at rest.
        is_held = (
            sign * (first * slack - ratio) > 0 and np.linalg.norm(after.V - state.V, 2) < _AT_REST
        )
        state = after
        if is_held or sign * (reached * slack - last) > 0:
            break
    # Some direction still moves on at any n/d beyond `first`, so the path need not pass that yet.
    return state, sign * min(sign * ratio, sign * first * slack)


def _step(state: Precision, gain: Array, error: float, weights: Array) -> tuple[float, Precision]:
    """Return the n/d at which a step keeps tr(weights·log V⁻¹), and the step's result."""
    values, vectors = np.linalg.eigh(gain)
    kept = vectors[:, -state.seen :] * np.sqrt(values[-state.seen :].clip(max(error, 1e-12)))
    vectors, roots, _ = np.linalg.svd(state.matrix(np.exp(state.logs / 2)) @ kept)
    precisions = np.r_[roots**2, np.zeros(len(gain) - state.seen)]

    def logs(log_ratio: float) -> Array:
        return np.log1p(math.exp(log_ratio) * precisions).clip(max=MOST_LOG_PRECISION)

    each = np.diag(vectors.T @ weights @ vectors)
    wanted = min(np.sum(weights * state.logarithm), each @ logs(80) * (1 - 1e-5))
    log_ratio = optimize.brentq(lambda t: each @ logs(t) - wanted, -40, 80, xtol=1e-5)
    return math.exp(log_ratio), Precision(logs(log_ratio)[::-1], vectors[:, ::-1], state.seen)


def _holding_ratios(state: Precision, gain: Array, error: float) -> tuple[float, float]:
    """Return the n/d above which no direction shrinks, and the n/d below which none grows."""
    seen = state.logs > 0
    scaled = state.vectors[:, seen] / np.sqrt(state.overlaps[seen])
    rates, slack = scaled.T @ gain @ scaled, error * scaled.T @ scaled
    free = state.logs[seen] < MOST_LOG_PRECISION - 1  # the others cannot grow any further
    fastest = np.linalg.eigvalsh((rates - slack)[free][:, free]).max(initial=1e-12)
    return 1 / max(np.linalg.eigvalsh(rates + slack)[0], 1e-12), 1 / fastest


def ahead(
    information: Information, before: Precision, state: Precision, is_deep: bool, sign: int = 1
) -> Precision:
    """Return a guess at the next point, which continues the move from `before` to `state`.

    The stride grows with the overlap, since the curve then changes more slowly. It doubles deep
    inside a jump. With the `sign` −1, the path is followed downwards.
    """
    free = (state.logs > 0) & (state.logs < MOST_LOG_PRECISION - 1e-2)
    movable = state.matrix(free if free.any() else state.logs > 0)
    move = movable @ (state.logarithm - before.logarithm) @ movable
    if sign * np.trace(move) < 0.02:
        move = sign * movable
    weights = state.matrix(np.exp(-state.logs / 8))
    longest = min(0.4 + 0.2 * len(move), 1.2) / np.linalg.norm(move, 2)
    is_deep |= state.logs[free].min(initial=math.inf) > _FLAT
    stride = (1 + is_deep) * math.sqrt(information.coarseness)
    scale = min(stride * min(0.25 / np.linalg.norm(weights @ move @ weights, 2), longest), 2.0)
    return Precision.of(state.logarithm + scale * move, state.seen)


def _coupled(information: Information, state: Precision) -> Array | None:
    """Return the k × k gain in the unseen directions, or None if it is only sampling error.

    That error has a long tail, so a second estimate must agree.
    """
    for budget in (_FAINT[-1] if state.seen else _AT_ZERO[-1], _CONFIRMING):
        gain, error = information.gain(state.V, budget)
        values, vectors = np.linalg.eigh(gain)
        count = len(values) - state.seen
        real = vectors[:, :count][:, values[:count] > SIGNIFICANT * error + 1e-12]
        if not real.size:
            return None
    return real @ real.T @ gain @ real @ real.T


def _growth(information: Information, state: Precision) -> tuple[float, Array]:
    """Return the rate at which an unseen overlap grows, or 0 if it is only error, and its shape."""
    budgets = [_FAINT[-1] if state.least_overlap > 0.96 else _for(information, _FAINT)]
    if not state.seen:  # narrow cells have less bias, but their error would swamp a faint rate
        budgets = list(dict.fromkeys([_for(information, _AT_ZERO), _AT_ZERO[-1]]))
    for budget in budgets:
        rate, error, shape = information.instability(state.V, state.unseen, budget)
        if error < _TOLERANCE * rate:
            break
    return rate * (rate > SIGNIFICANT * error), shape


def _seeded(state: Precision, shape: Array, onset: float) -> Precision:
    """Return the state with a small overlap in the leading unseen directions of `shape`.

    The gain is about that overlap over n/d, so at a late `onset` it takes more to be measured.
    """
    values, vectors = np.linalg.eigh(state.unseen.T @ shape @ state.unseen)
    values /= values[-1]
    new = (state.unseen @ vectors * values.clip(0) ** 0.125)[:, values > 0.1]  # noise parts ties
    size = _SEED * np.clip(onset / 8, 1, 2)
    return Precision.of(state.logarithm + size * new @ new.T, state.seen + new.shape[1])


def _crossing(low: float, low_rate: float, high: float, high_rate: float) -> float:
    """Return the n/d between `low` and `high` at which n/d times the rate of growth is 1."""
    if not low_rate or low * low_rate >= 1:
        return max(low, 1 / high_rate)
    return float(np.interp(1, [low * low_rate, high * high_rate], [low, high]))


def budget_at(information: Information, state: Precision, ratio: float = 0.0) -> Budget:
    """Return the split of the draws that gives the least error at this state."""
    if state.least_overlap > 0.96 and not (state.unseen.size or information.teacher.draw):
        return _for(information, _SHARP)
    if state.unseen.size:
        return _FAINT[-1]
    return _for(information, _FAINT if state.overlaps[-1] < 0.03 * ratio else _USUAL)


def _for(information: Information, budgets: tuple[Budget, ...]) -> Budget:
    """Return the budget for this many directions. Random labels multiply their draws already."""
    return budgets[2 if information.teacher.draw else min(information.k // 2, 2)]


def _is_done(information: Information, state: Precision, ratio: float) -> bool:
    """Return whether the seen directions need no more following, at the n/d that holds them."""
    if not state.seen or ratio > _MOST_RATIO or state.logs[-state.seen] > MOST_LOG_PRECISION - 2:
        return True
    if state.least_overlap < 0.98:
        return False
    each = ratio / state.seen * information.coarseness
    if (each > 300 and state.least_overlap > 0.997) or information.loss(state.V) < _EXACT_LOSS:
        return True
    if information.teacher.draw and each > 100:
        return True  # the little that one more label reveals is lost in the labels' own luck
    # Beside a jump of the link only the few ω near it carry information, and draws soon miss them.
    return each > 20 and _has_jumps(information, state)


def _has_jumps(information: Information, state: Precision) -> bool:
    """Return whether the loss falls as √V, as it does for a link that jumps, and not as V."""
    left = state.unseen @ state.unseen.T
    floor, wide, narrow = (information.loss(left + t * (state.V - left)) for t in (0, 1, 1 / 4))
    return narrow - floor > 0.37 * (wide - floor)

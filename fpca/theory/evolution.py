"""State evolution: the overlap that Bayes-optimal message passing reaches at each δ = n/d.

One step takes the precision H to δ·V^−½ G V^−½, where V = (I + H)⁻¹ is the covariance of z that
is left and G is `Information.gain` (Barbier, Krzakala, Macris, Miolane and Zdeborová, 2019, for
k = 1; Troiani, Dandi, Defilippis, Zdeborová, Loureiro and Krzakala, 2025, for any k).

Iterating at a fixed δ is slow near each threshold. So the fixed points are followed instead, from
H = 0 upwards: for each amount of information log det(I + H), δ is solved for. To reach a point of
this path, message passing needs the largest δ met on the way, so a dip in δ is a jump of the curve.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from fpca.numerics.types import Array
from fpca.theory.curve import Curve
from fpca.theory.information import SIGNIFICANT, Budget, Information

_AT_ZERO = Budget(8, 2**14, 32)  # ω = 0, and thresholds depend on the tails of the label
_AT_ZERO_ON_A_LINE = Budget(8, 2**14, 100)  # with k = 1 there are draws enough for finer cells
_FAINT = Budget(64, 2048, 12)  # some direction's gain is near the sampling error
_USUAL = Budget(128, 512, 12)
_SHARP = Budget(256, 256, 12)  # the link is nearly linear around each ω
_SEED = 0.05  # the overlap from which a newly seen direction is followed
_TOLERANCE = 0.015  # between the δ that different directions ask for at a fixed point
_MOST_LOG_PRECISION = math.log(1e8)
_EXACT_LOSS = 1e-5
_MOST_RATIO = 1e6
_MOST_STEPS, _MOST_POINTS = 8, 150


@dataclass(frozen=True, eq=False)
class _State:
    """A point of state evolution, kept as the eigenvalues and eigenvectors of log(I + H).

    The eigenvalues `logs` ascend. The last `seen` are positive, and the others are zero.
    """

    logs: Array
    vectors: Array
    seen: int

    @classmethod
    def of(cls, logarithm: Array, seen: int) -> "_State":
        logs, vectors = np.linalg.eigh(logarithm)
        logs = logs.clip(1e-4, _MOST_LOG_PRECISION) * (np.arange(len(logs)) >= len(logs) - seen)
        return cls(logs, vectors, seen)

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


def evolve(information: Information) -> Curve:
    """Follow state evolution from zero overlap, and return its curve against n/d.

    A direction counts as seen once its overlap is above zero. Each pass of the loop finds the next
    fixed point among the seen directions. It then asks whether an unseen direction starts to grow
    on the way there. That happens if the seen ones reveal it, or if any small overlap with it
    would grow by itself. The n/d at which it happens is that direction's threshold.

    Parameters
    ----------
    information
        The link and the noise, with the draws from which each step is estimated.
    """
    k = information.k
    at_zero = _AT_ZERO if k > 1 else _AT_ZERO_ON_A_LINE
    state = before = _State(np.zeros(k), np.eye(k), 0)
    ratio, growth = 0.0, 0.0
    points, onsets = [(0.0, state.overlaps, information.loss(state.V))], [0.0]
    for _ in range(_MOST_POINTS):
        is_done = _is_done(information, state, ratio, points[-1][2])
        trial, needed = state, ratio
        if not is_done:
            trial, needed = _settle(information, _ahead(before, state), ratio)
        if state.seen < k:
            budget = _FAINT if trial.seen else at_zero
            onset, seed, rate = onsets[-1], _coupled(information, trial, budget), 0.0
            if seed is None:
                rate, error, shape = information.instability(trial.V, trial.unseen, budget)
                rate *= rate > SIGNIFICANT * error
                if rate and (is_done or rate * needed > 1):
                    onset = 1 / rate if is_done else _crossing(ratio, growth, needed, rate)
                    seed = trial.unseen @ shape @ trial.unseen.T
            if seed is not None:  # the trial lacks these directions, so it is made again
                if onset > ratio:
                    share = (onset - ratio) / (needed - ratio) if needed > onset else 0.0
                    mixed = state.logarithm + share * (trial.logarithm - state.logarithm)
                    ratio, state = onset, _State.of(mixed, state.seen)
                    points.append((ratio, state.overlaps, information.loss(state.V)))
                before, state, growth = state, _seeded(state, seed), 0.0
                onsets += [onset] * (state.seen - before.seen)
                continue
            growth = rate
        if is_done:
            break
        before, state, ratio = state, trial, needed
        points.append((ratio, state.overlaps, information.loss(state.V)))

    ratios, overlaps, losses = (np.array(column) for column in zip(*points, strict=True))
    floor = information.loss(state.unseen @ state.unseen.T) if state.seen < k else 0.0
    is_exact = (
        not (information.noise.noise or information.teacher.draw)
        and losses[-1] - floor < _EXACT_LOSS
    )
    thresholds = np.array(onsets[1:] + [math.inf] * (k - state.seen))
    power = math.inf if is_exact else 2 if _has_jumps(information, state) else 1
    return Curve.through(ratios, overlaps[:, ::-1], losses, thresholds, floor, power)


def _settle(information: Information, state: _State, reached: float) -> tuple[_State, float]:
    """Return the fixed point that holds as much information as `state`, and the n/d that it needs.

    `reached` is the largest n/d that the path has needed so far.
    """
    budget = _budget(information, state, reached)
    for _ in range(_MOST_STEPS):
        gain, error = information.gain(state.V, budget)
        ratio, after = _step(state, gain, error)
        slowest, fastest = _holding_ratios(state, gain, error)
        state = after
        if slowest < reached * (1 + _TOLERANCE) or ratio < fastest * (1 + _TOLERANCE):
            break
    # Some direction still grows at any n/d above `fastest`, so more than that is never needed yet.
    return state, max(reached, min(ratio, fastest * (1 + _TOLERANCE)))


def _step(state: _State, gain: Array, error: float) -> tuple[float, _State]:
    """Return the n/d at which a step keeps the state's information, and the step's result."""
    values, vectors = np.linalg.eigh(gain)
    kept = vectors[:, -state.seen :] * np.sqrt(values[-state.seen :].clip(max(error, 1e-12)))
    vectors, roots, _ = np.linalg.svd(state.matrix(np.exp(state.logs / 2)) @ kept)
    precisions = np.r_[roots**2, np.zeros(len(gain) - state.seen)]

    def logs(log_ratio: float) -> Array:
        return np.log1p(math.exp(log_ratio) * precisions).clip(max=_MOST_LOG_PRECISION)

    wanted = min(state.logs.sum(), state.seen * _MOST_LOG_PRECISION - 1e-3)
    log_ratio = optimize.brentq(lambda t: logs(t).sum() - wanted, -40, 80, xtol=1e-5)
    return math.exp(log_ratio), _State(logs(log_ratio)[::-1], vectors[:, ::-1], state.seen)


def _holding_ratios(state: _State, gain: Array, error: float) -> tuple[float, float]:
    """Return the n/d above which no direction shrinks, and the n/d below which none grows."""
    seen = state.logs > 0
    scaled = state.vectors[:, seen] / np.sqrt(state.overlaps[seen])
    rates, slack = scaled.T @ gain @ scaled, error * scaled.T @ scaled
    free = state.logs[seen] < _MOST_LOG_PRECISION - 1  # the others cannot grow any further
    fastest = np.linalg.eigvalsh((rates - slack)[free][:, free]).max(initial=1e-12)
    return 1 / max(np.linalg.eigvalsh(rates + slack)[0], 1e-12), 1 / fastest


def _ahead(before: _State, state: _State) -> _State:
    """Return a guess at the next point, which continues the move from `before` to `state`.

    The stride grows with the overlap, since the curve then changes more slowly.
    """
    move = state.logarithm - before.logarithm
    free = state.matrix((state.logs > 0) & (state.logs < _MOST_LOG_PRECISION - 1e-2))
    move = free @ move @ free
    if np.trace(move) < 0.02:
        move = free
    weights = state.matrix(np.exp(-state.logs / 8))
    longest = min(0.4 + 0.2 * len(move), 1.2) / np.linalg.norm(move, 2)
    scale = min(0.25 / np.linalg.norm(weights @ move @ weights, 2), longest, 2.0)
    return _State.of(state.logarithm + scale * move, state.seen)


def _coupled(information: Information, state: _State, budget: Budget) -> Array | None:
    """Return the k × k gain in the unseen directions, or None if it is only sampling error."""
    gain, error = information.gain(state.V, budget)
    values, vectors = np.linalg.eigh(gain)
    count = len(values) - state.seen
    real = vectors[:, :count][:, values[:count] > SIGNIFICANT * error + 1e-12]
    return real @ real.T @ gain @ real @ real.T if real.size else None


def _seeded(state: _State, shape: Array) -> _State:
    """Return the state with a small overlap in the leading unseen directions of `shape`."""
    values, vectors = np.linalg.eigh(state.unseen.T @ shape @ state.unseen)
    values /= values[-1]
    new = (state.unseen @ vectors * np.sqrt(values.clip(0)))[:, values > 0.1]
    return _State.of(state.logarithm + _SEED * new @ new.T, state.seen + new.shape[1])


def _crossing(low: float, low_rate: float, high: float, high_rate: float) -> float:
    """Return the n/d between `low` and `high` at which n/d times the rate of growth is 1."""
    if not low_rate or low * low_rate >= 1:
        return max(low, 1 / high_rate)
    return float(np.interp(1, [low * low_rate, high * high_rate], [low, high]))


def _budget(information: Information, state: _State, ratio: float) -> Budget:
    """Return the split of the draws that gives the least error at this state."""
    if state.least_overlap > 0.96 and not (state.unseen.size or information.teacher.draw):
        return _SHARP
    return _FAINT if state.overlaps[-1] < 0.03 * ratio or state.unseen.size else _USUAL


def _is_done(information: Information, state: _State, ratio: float, loss: float) -> bool:
    """Return whether the directions that are seen need no more following."""
    if not state.seen or ratio > _MOST_RATIO or state.logs[-state.seen] > _MOST_LOG_PRECISION - 2:
        return True
    if state.least_overlap < 0.98:
        return False
    if loss < _EXACT_LOSS or (ratio > 300 * state.seen and state.least_overlap > 0.997):
        return True
    if information.teacher.draw and ratio > 100 * state.seen:
        return True  # the little that one more label reveals is lost in the labels' own luck
    # Beside a jump of the link only the few ω near it carry information, and draws soon miss them.
    return ratio > 20 * state.seen and _has_jumps(information, state)


def _has_jumps(information: Information, state: _State) -> bool:
    """Return whether the loss falls as √V, as it does for a link that jumps, and not as V."""
    left = state.unseen @ state.unseen.T
    floor, wide, narrow = (information.loss(left + t * (state.V - left)) for t in (0, 1, 1 / 4))
    return narrow - floor > 0.37 * (wide - floor)

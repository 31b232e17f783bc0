"""`samples=search` against ladders, on one filtered moment. Each row also gives the precision.

Every strategy starts at n = d, and a ladder stops at its first success.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Row
from fpca import Spectral, teachers
from fpca.core.subspace import Subspace, overlap
from fpca.reporting.summaries import statistics
from fpca.reporting.summaries.outcomes import Outcomes
from fpca.schema.metrics import is_success, shortfall
from fpca.schema.search import next_size

D, LEVELS, TOLERANCE = 100, {"overlap": 0.8}, 0.1
SEEDS, STUDIES = 10, 5
Strategy = Callable[[dict[int, bool], dict[int, float]], int | None]


def rows() -> Iterator[Row]:
    ours, words = _measure(_search)
    for ratio, target in ((1 + TOLERANCE, 3), (math.sqrt(2), None)):
        theirs, their_words = _measure(partial(_ladder, ratio))
        peer = f"a ladder of ratio {ratio:.2f}: {their_words}"
        yield Row(f"n* from {SEEDS} seeds: {words}", peer, ours, theirs, target)


def climb(seed: int, strategy: Strategy) -> dict[int, bool]:
    """Return whether one moment finds the fan's subspace at each n that `strategy` tries."""
    teacher = teachers.fan(D, np.random.default_rng([seed, 0]))
    outcomes: dict[int, bool] = {}
    shortfalls: dict[int, float] = {}
    while n := strategy(outcomes, shortfalls):
        X = np.random.default_rng([seed, 1]).standard_normal((n, D))  # smaller n are prefixes
        found = Spectral(n_components=teacher.k).fit(X, teacher(X)).components_
        scores = {"overlap": overlap(teacher.subspace, Subspace.spanned_by(found))}
        outcomes[n], shortfalls[n] = is_success(scores, LEVELS), shortfall(scores, LEVELS)
    return outcomes


def _search(outcomes: dict[int, bool], shortfalls: dict[int, float]) -> int | None:
    return next_size(outcomes, D, 512 * D, TOLERANCE, shortfalls)


def _ladder(ratio: float, outcomes: dict[int, bool], _: object) -> int | None:
    return None if any(outcomes.values()) else round(D * ratio ** len(outcomes))


def _measure(strategy: Strategy) -> tuple[float, str]:
    """Return the seconds of one study, and its result in words, as medians over studies."""
    seeds, seconds, found, fits = itertools.count(), [], [], 0
    for _ in range(STUDIES):
        start = time.process_time()
        tried = {seed: climb(seed, strategy) for seed in itertools.islice(seeds, SEEDS)}
        seconds.append(time.process_time() - start)
        found.append(statistics.threshold(Outcomes.of(tried)))  # type: ignore[arg-type]
        fits = max(fits, *map(len, tried.values()))
    value = np.median([one.value for one in found]) / D
    half = np.median([(one.high - one.low) / (2 * one.value) for one in found])
    return float(np.median(seconds)), f"{value:.1f}d ± {half:.1%}, at most {fits} fits a seed"

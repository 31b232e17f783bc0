"""Estimates over seeds, with 95% intervals that allow for censoring.

The intervals are bootstrap intervals (Efron, 1979). Seeds are resampled whole, so whatever shares
a seed stays paired. Percentile intervals are too narrow for few seeds, so their tails are widened
by Student's t (Hesterberg, 2015). Below five seeds there is no interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from fpca.numerics.types import Array
from fpca.reporting.summaries.outcomes import Outcomes

_RESAMPLES = 2000
_LEAST_SEEDS = 5  # the range of five seeds holds their median 15 times in 16


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, whose ends are NaN where there is none.

    `bound` is '>' or '<' where `value` is only a bound, and '?' where it is not even that. Where
    the seeds are too few or too alike to say more, the tested sizes `below` and `above` bracket it.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    bound: str = ""
    below: float = math.nan
    above: float = math.nan

    def exp(self) -> "Estimate":
        """Return the estimate of which this one is the logarithm."""
        logs = self.value, self.low, self.high, self.below, self.above
        found = (math.nan if math.isnan(x) else float(f"{math.exp(x):.12g}") for x in logs)
        value, low, high, below, above = found  # with the one NaN, which is equal to itself
        return Estimate(value, low, high, self.bound, below, above)

    def as_exponent(self) -> "Estimate":
        """Return it as an exponent, which counts as unknown unless its interval has an end."""
        has_end = math.isfinite(self.low) or math.isfinite(self.high)
        return Estimate(self.value, self.low, self.high, "" if has_end else "?")


def median(values: Array) -> Estimate:
    """Return the median of `values`. Infinite ones, which stand for failures, keep their rank."""
    value, seeds = float(np.median(values)), len(values)
    if seeds < _LEAST_SEEDS:
        return Estimate(value)
    ordered = np.sort(values)
    low, high = (float(ordered[int(rank)]) for rank in _median_ranks(seeds))
    return Estimate(value, low, high)


def share(successes: int, seeds: int) -> Estimate:
    """Return the share of `seeds` that are `successes`, with the interval of Wilson (1927)."""
    z = special.ndtri(0.975)
    centre = (successes + z**2 / 2) / (seeds + z**2)
    half = z * math.sqrt(successes * (seeds - successes) / seeds + z**2 / 4) / (seeds + z**2)
    low = centre - half if successes else 0.0
    return Estimate(successes / seeds, low, centre + half if successes < seeds else 1.0)


def threshold(outcomes: Outcomes) -> Estimate:
    """Return n*, the n at which the share of seeds that succeed reaches `outcomes.share`."""
    found = _contrast(np.ones(1), [outcomes])
    if found.bound == "?":  # the seeds that were cut short leave it open on both sides
        return Estimate(float(outcomes.log_n[0]), bound="?").exp()
    return found.exp()


def exponent(x: Array, outcomes: Sequence[Outcomes]) -> Estimate:
    """Return the least-squares slope of log n* against log `x`, given `outcomes` at each x."""
    centred = np.log(x) - np.log(x).mean()
    return _contrast(centred / (centred @ centred), outcomes).as_exponent()


def ratio(outcomes: Outcomes, reference: Outcomes) -> Estimate:
    """Return the n* of `outcomes` over that of `reference`, on the seeds that both have."""
    pair = [outcomes.of_seeds(reference.seeds), reference.of_seeds(outcomes.seeds)]
    if not len(pair[0].seeds):
        return Estimate(math.nan, bound="?")
    return _contrast(np.array([1.0, -1.0]), pair).exp()


def _contrast(weights: Array, groups: Sequence[Outcomes]) -> Estimate:
    """Estimate Σ weight · log n*. A censored n* counts as anything that it could be."""
    seeds = np.unique(np.concatenate([group.seeds for group in groups]))
    rng = np.random.default_rng(0)
    value, rungs, draws = np.zeros(2), np.zeros(2), np.zeros((2, _RESAMPLES))
    for weight, group in zip(weights, groups, strict=True):
        if abs(weight) > 1e-12:
            counts = _counts(len(seeds))[:, np.isin(seeds, group.seeds)]
            order = slice(None, None, 1 if weight > 0 else -1)
            value += weight * np.array(group.best_guess())[order]
            rungs += weight * group.bracket()[order]
            draws += weight * np.array(group.bounds(counts, rng.random(_RESAMPLES)))[order]
    least, most = map(float, value)
    if math.isfinite(least):
        best, bound = least, "" if least == most else ">"
    else:
        best, bound = (most, "<") if math.isfinite(most) else (math.nan, "?")
    fewest = min(len(group.seeds) for group in groups)
    # No resample reaches past the extreme seeds, so they must be likely to enclose the quantile.
    is_few = max(groups[0].share, 1 - groups[0].share) ** fewest > 0.5**_LEAST_SEEDS
    low, high = (math.nan, math.nan) if is_few else _interval(draws[0], draws[1], fewest)
    if bound or not (is_few or all(group.is_unanimous for group in groups)):
        return Estimate(best, low, high, bound)
    return Estimate(best, low, high, "", min(rungs[0], best), max(rungs[1], best))


@cache
def _counts(seeds: int) -> Array:
    """Return how often each seed occurs in each resample."""
    return np.random.default_rng(seeds).multinomial(seeds, [1 / seeds] * seeds, _RESAMPLES)


@cache
def _median_ranks(seeds: int) -> tuple[float, float]:
    """Return the ranks of the two seeds that end the interval of a median."""
    below = _counts(seeds).cumsum(axis=1)
    lower, upper = ((below > middle).argmax(axis=1) for middle in ((seeds - 1) // 2, seeds // 2))
    return _interval(lower, upper, seeds)


def _interval(lows: Array, highs: Array, seeds: int) -> tuple[float, float]:
    cut = int(special.ndtr(special.stdtrit(seeds - 1, 0.025)) * len(lows))
    return float(np.sort(lows)[cut]), float(np.sort(highs)[-1 - cut])

"""Estimates are tested by simulation: by their bias, and by how often their intervals cover."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from fpca.reporting.summaries import statistics
from fpca.reporting.summaries.outcomes import Outcomes
from fpca.schema.search import next_size

RUNGS = 10 * 2 ** np.arange(0, 16, 0.5)
TRIALS = 120
D = np.array([16.0, 32, 64])


def ladder(needed, rungs=RUNGS, share=0.5):
    """Each seed succeeds from its own n."""
    return Outcomes.of({i: {n: n >= own for n in rungs} for i, own in enumerate(needed)}, share)


def fickle(rng, truth, seeds, between, within, sizes):
    """Seeds differ by `between`, and each fit has luck of its own, so success is not monotone."""
    tried = {}
    for seed, own in enumerate(truth * rng.lognormal(0, between, seeds)):
        outcomes = tried[seed] = {}
        rungs, shortfalls = iter(RUNGS), {}
        rule = partial(next_size, outcomes, 100, 51200, 0.1, shortfalls)
        while n := next(rungs) if sizes == "ladder" else rule():
            lack = own * rng.lognormal(0, within) / n
            outcomes[n] = lack <= 1
            if sizes == "aimed":  # a score that levels off at small n, as an overlap does
                shortfalls[n] = 5 / (1 + 4 / lack)
            if outcomes[n] and sizes == "ladder":
                break
    return Outcomes.of(tried)


def coverage(experiment):
    rng = np.random.default_rng(0)
    trials = (experiment(rng) for _ in range(TRIALS))
    return np.mean([found.low <= truth <= found.high for found, truth in trials])


@pytest.mark.parametrize("seeds", [5, 8, 20])
def test_the_interval_of_a_median_covers(seeds):
    share = coverage(lambda rng: (statistics.median(rng.lognormal(0, 2, seeds)), 1))
    assert 0.9 <= share <= (1 if seeds < 20 else 0.995)


@pytest.mark.parametrize("sizes", ["aimed", "bisected", "ladder"])
@pytest.mark.parametrize(
    ("seeds", "between", "within"), [(5, 0.02, 0), (10, 0.1, 0.1), (10, 0.03, 0.15), (12, 0.5, 0.1)]
)
def test_a_threshold_has_no_bias_and_its_interval_covers(sizes, seeds, between, within):
    errors = []

    def experiment(rng):
        truth = 1000 * 2 ** rng.random()
        found = statistics.threshold(fickle(rng, truth, seeds, between, within, sizes))
        errors.append(math.log(found.value / truth))
        return found, truth

    assert coverage(experiment) >= 0.9
    assert abs(np.mean(errors)) < 0.01 + 2 * stats.sem(errors)


@pytest.mark.parametrize(("seeds", "spread"), [(5, 0.03), (5, 0.5), (12, 0.5)])
def test_the_interval_of_an_exponent_covers_and_says_something(seeds, spread):
    widths = []

    def experiment(rng):
        truth, scale = rng.uniform(1, 2), rng.uniform(5, 10)
        ladders = [ladder(scale * d**truth * rng.lognormal(0, spread, seeds)) for d in D]
        found = statistics.exponent(D, ladders)
        widths.append(found.high - found.low)
        return found, truth

    assert coverage(experiment) >= 0.9
    assert np.median(widths) < 0.5 + 5 * spread / math.sqrt(seeds)


@pytest.mark.parametrize("seeds", [5, 12])
def test_the_interval_of_a_ratio_covers(seeds):
    def experiment(rng):
        truth, shared = rng.uniform(1, 4), 500 * rng.lognormal(0, 1, seeds)
        ours, theirs = shared * rng.lognormal(0, 0.2, (2, seeds))
        return statistics.ratio(ladder(truth * theirs), ladder(ours)), truth

    assert coverage(experiment) >= 0.9


def test_pairing_by_seed_removes_what_the_seeds_share():
    needed = 500 * np.random.default_rng(0).lognormal(0, 1.2, 12)
    paired = statistics.ratio(ladder(2 * needed), ladder(needed))
    unpaired = statistics.ratio(ladder(2 * needed[::-1]), ladder(needed))
    assert paired.value == pytest.approx(2)
    assert unpaired.low < 1 < paired.low


@pytest.mark.parametrize(("successes", "seeds"), [(0, 5), (3, 10), (20, 20)])
def test_a_share_has_wilsons_interval(successes, seeds):
    found = statistics.share(successes, seeds)
    expected = stats.binomtest(successes, seeds).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize("seeds", [1, 2, 3, 4])
def test_few_seeds_give_no_interval(seeds):
    few = ladder([100] * seeds)
    for found in (
        statistics.median(np.ones(seeds)),
        statistics.threshold(few),
        statistics.ratio(few, few),
        statistics.exponent(D, [few] * 3),
    ):
        assert math.isfinite(found.value) and math.isnan(found.low) and math.isnan(found.high)


def test_seeds_that_all_agree_leave_the_spacing_of_the_ladder():
    found = statistics.threshold(ladder([150] * 10, [50, 100, 200, 400]))
    assert found.value == pytest.approx(math.sqrt(100 * 200))
    assert (found.low, found.high) == pytest.approx((100, 200), rel=0.02)


def test_censoring_gives_bounds_and_never_a_value():
    never, soon = ladder([math.inf] * 3 + [100] * 2), ladder([100] * 5)
    found = statistics.threshold(never)
    assert (found.bound, found.value, found.high) == (">", pytest.approx(RUNGS[-1]), math.inf)
    assert statistics.threshold(ladder([1] * 5)) == statistics.Estimate(10, 0, 10, "<")
    assert statistics.ratio(never, soon).bound == ">"
    assert statistics.ratio(soon, never).bound == "<"
    assert statistics.ratio(never, never).bound == "?"


def test_a_seed_that_was_cut_short_goes_on_as_those_that_lasted():
    """Of six seeds, one succeeds early and two are cut, so Kaplan and Meier give 1/6, then 4/9."""
    sizes = [100, 200, 400, 800]
    tried = {i: {n: n >= own for n in sizes} for i, own in enumerate([200, 400, 800, 800])}
    tried |= {seed: {100: False, 200: False} for seed in (4, 5)}
    found = statistics.threshold(Outcomes.of(tried))
    assert found.value == pytest.approx(400 * 2 ** ((1 / 2 - 4 / 9) / (5 / 9)))


def test_eight_of_ten():
    needed = 100 * np.arange(1, 11)
    assert statistics.threshold(ladder(needed, needed, share=0.8)).value == pytest.approx(800)

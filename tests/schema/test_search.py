"""The rule of `samples=search`."""

import numpy as np
import pytest

from fpca.schema.metrics import shortfall
from fpca.schema.search import most_fits, next_size


def search(succeeds, low=100, high=51200, tolerance=0.1, known=()):
    outcomes = dict(known)
    while (n := next_size(outcomes, low, high, tolerance)) is not None:
        assert low <= n <= high and n not in outcomes
        outcomes[n] = bool(succeeds(n))
    return outcomes


@pytest.mark.parametrize("needed", np.geomspace(101, 51200, 23).round())
def test_a_search_brackets_the_size_needed_in_few_fits(needed):
    outcomes = search(lambda n: n >= needed)
    failure = max(n for n in outcomes if not outcomes[n])
    success = min(n for n in outcomes if outcomes[n])
    assert failure < needed <= success <= 1.1 * failure
    assert len(outcomes) <= min(12, most_fits(100, 51200, 0.1))
    assert max(outcomes) < 4 * needed


def aimed(curve, low=100, high=51200, tolerance=0.1):
    outcomes, shortfalls = {}, {}
    while (n := next_size(outcomes, low, high, tolerance, shortfalls)) is not None:
        assert low <= n <= high and n not in outcomes
        shortfalls[n] = curve(n)
        outcomes[n] = shortfalls[n] <= 1
    return outcomes


@pytest.mark.parametrize("exponent", [0.5, 1, 2])
def test_a_power_law_saves_a_third_of_the_samples_and_keeps_the_bracket(exponent):
    used = np.zeros(2)
    for needed in np.geomspace(900, 50000, 31):
        outcomes = aimed(lambda n, needed=needed: (needed / n) ** exponent)
        failure = max(n for n in outcomes if not outcomes[n])
        assert failure < needed <= min(n for n in outcomes if outcomes[n]) <= 1.1 * failure
        bisected = search(lambda n, needed=needed: n >= needed)
        assert failure == max(n for n in bisected if not bisected[n])
        assert len(outcomes) <= len(bisected)
        used += np.array([sum(outcomes), sum(bisected)]) / needed
    assert used[0] < 2 / 3 * used[1]


@pytest.mark.parametrize("after", [1e-20, 0.0])
def test_a_jump_is_bisected(after):
    assert aimed(lambda n: after if n > 777 else 1000.0) == search(lambda n: n > 777)


def test_no_scores_lead_a_search_past_its_most_fits():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        low, high = sorted((10 ** rng.uniform(0, 5, 2)).astype(int).tolist())
        tolerance, needed = 10 ** rng.uniform(-3, 0), rng.uniform(low, 1.2 * high)

        def curve(n, needed=needed):
            odd = rng.choice([0, np.inf, np.nan])
            return odd if rng.random() < 0.05 else (needed / n) ** 0.1 * rng.lognormal(0, 0.05)

        assert len(aimed(curve, low, high, tolerance)) <= most_fits(low, high, tolerance)


def test_a_shortfall_is_that_of_the_hardest_level():
    levels = {"overlap": 0.8, "test_loss": 0.1}
    assert shortfall({"overlap": 0.4}, levels) == pytest.approx(3)
    assert shortfall({"overlap": 0.9, "test_loss": 0.2}, levels) == pytest.approx(2)
    assert shortfall({"overlap": 0.9, "test_loss": np.nan}, levels) == np.inf
    assert shortfall({"rounds": 2}, levels) == np.inf


def test_a_search_ends_at_either_end_of_its_range():
    assert search(lambda n: True) == {100: True}
    assert list(search(lambda n: False, 100, 1000)) == [100, 200, 400, 800, 1000]


def test_a_search_resumes_and_a_finer_tolerance_reuses_every_point():
    coarse, fine = (search(lambda n: n > 777, tolerance=t) for t in (0.2, 0.02))
    assert list(fine)[: len(coarse)] == list(coarse)
    for cut in range(len(fine)):
        assert search(lambda n: n > 777, tolerance=0.02, known=list(fine.items())[:cut]) == fine


def test_a_search_uses_the_points_of_a_ladder():
    outcomes = search(lambda n: n > 777, known={3000: True, 6000: True})
    assert list(outcomes)[2:4] == [1500, 750]


def test_a_search_ends_whatever_the_outcomes():
    rng = np.random.default_rng(0)
    for _ in range(300):
        low, high = sorted(rng.integers(1, 60, 2).tolist())
        assert len(search(lambda n: rng.random() < 0.4, low, high, 1e-9)) <= 12


@pytest.mark.parametrize("arguments", [(0, 5, 0.1), (6, 5, 0.1), (1, 5, 0)])
def test_an_impossible_search_is_refused(arguments):
    with pytest.raises(ValueError, match="search"):
        next_size({}, *arguments)

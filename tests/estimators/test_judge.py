"""The one rule by which refinement compares two fits."""

from dataclasses import replace

import numpy as np
import pytest

from fpca.core.filters import Adaptive
from fpca.core.links.polynomial import Polynomial
from fpca.core.source import Rows
from fpca.estimators.refinement.dataset import Dataset, Options
from fpca.estimators.refinement.judge import Fit, judge

N, D = 400, 4


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N, D))
    return Dataset.of(Rows(X, X[:, 0]), Options(Adaptive(), D, False, 1e-4, 0.05, X[:0]), rng)


def fit(k, loss, seed, **changes):
    residuals = np.random.default_rng(seed).standard_normal(N)
    residuals *= np.sqrt(loss / np.mean(residuals**2))
    return Fit(
        np.eye(D)[:k], Polynomial.zero(max(k, 1), 1), residuals, np.zeros(N, bool), **changes
    )


def winners(rows, one, other):
    return {judge(rows, one, other), judge(rows, other, one)}


@pytest.mark.parametrize(("loss", "k"), [(0.095, 1), (0.07, 2)])
def test_a_further_direction_must_be_clearly_better(rows, loss, k):
    assert [one.k for one in winners(rows, fit(1, 0.1, 0), fit(2, loss, 1))] == [k]


def test_the_winner_does_not_depend_on_who_came_first(rows):
    rng = np.random.default_rng(0)
    for seed in range(200):
        one, other = (
            fit(rng.integers(1, 4), loss, seed + 1000 * i, is_white=rng.random() < 0.5)
            for i, loss in enumerate((0.1, 0.1 * np.exp(rng.normal(0, 0.3))))
        )
        where = replace(rows, is_misshapen=seed % 2 == 0)
        first, second = judge(where, one, other), judge(where, other, one)
        assert first is second or (first is one and second is other)  # a tie


def test_exact_fits_on_as_many_directions_tie(rows):
    one, other = fit(2, 1e-25, 0), fit(2, 1e-30, 1)
    assert judge(rows, one, other) is one


@pytest.mark.parametrize("is_misshapen", [True, False])
def test_off_gaussian_rows_a_network_must_clearly_beat_an_exact_estimate(rows, is_misshapen):
    network, kernel = fit(1, 0.095, 0), fit(D, 0.1, 1, is_white=False)
    found = winners(replace(rows, is_misshapen=is_misshapen), network, kernel)
    assert found == {kernel if is_misshapen else network}


@pytest.mark.parametrize(
    ("spare", "loss", "is_believed"),
    [(100, 0.1, True), (10, 0.1, False), (4, 1e-6, False), (4, 1e-26, True), (1, 1e-26, False)],
)
def test_the_fewer_rows_a_fit_leaves_spare_the_more_it_must_gain(rows, spare, loss, is_believed):
    mean, new = fit(0, 1, 0), fit(1, loss, 1, freedom=1 - spare / N)
    assert (judge(rows, mean, new) is new) == is_believed


def test_a_fit_that_has_overflowed_loses(rows):
    best = fit(2, 0.5, 0)
    with np.errstate(all="ignore"):
        for value in (np.inf, np.nan):
            assert judge(rows, best, replace(fit(1, 1, 1), residuals=np.full(N, value))) is best


@pytest.mark.parametrize(("loss", "k"), [(6e-6, 1), (1e-26, 2)])
def test_among_low_losses_a_further_direction_must_gain_a_clear_factor(rows, loss, k):
    assert [one.k for one in winners(rows, fit(1, 1e-5, 0), fit(2, loss, 1))] == [k]

"""Finding the rows that repeat one another."""

import numpy as np
import pytest

from fpca.numerics.copies import groups, means


@pytest.mark.parametrize("seed", range(20))
def test_groups_agree_with_a_dictionary_of_the_rows(seed):
    rng = np.random.default_rng(seed)
    distinct = rng.standard_normal((40, 1 + seed % 5)) * (np.arange(1 + seed % 5) != 2)
    chosen = rng.integers(40, size=60)
    X = np.asfortranarray(distinct[chosen])
    X[::2] = np.where(X[::2] == 0, -0.0, X[::2])
    y = rng.integers(2, size=40).astype(np.float32)[chosen]
    seen = {}
    expected = [seen.setdefault(tuple(row), len(seen)) for row in X]
    for labels in (None, y, rng.standard_normal(60)):
        assert groups(X, labels).tolist() == expected


def test_distinct_rows_keep_their_own_numbers():
    X = np.random.default_rng(0).standard_normal((50, 3))
    assert groups(X).tolist() == groups(X[:, :0], X[:, 0]).tolist() == list(range(50))


@pytest.mark.parametrize("d", [2, 6, 10])
def test_rows_that_agree_by_chance_are_no_copies(d):
    X = np.random.default_rng(d).choice([-1.0, 1.0], (1000, d))
    assert groups(X, X[:, 0] * X[:, 1]).tolist() == list(range(1000))


def test_binary_rows_that_were_repeated_are_copies():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (100, 30))
    assert groups(np.tile(X, (3, 1))).tolist() == 3 * list(range(100))


@pytest.mark.parametrize(("specimens", "times"), [(100, 4), (10, 40)])
def test_measurements_at_one_x_are_one_specimen_whatever_their_labels(specimens, times):
    rng = np.random.default_rng(0)
    X = np.tile(rng.standard_normal((specimens, 8)), (times, 1))
    for y in (rng.integers(2, size=400), rng.standard_normal(400)):
        assert groups(X, y).tolist() == times * list(range(specimens))


@pytest.mark.parametrize(
    "levels",
    [np.arange(50)[:, None] / 10, np.array([[0.1], [1], [10]]), np.eye(30), np.eye(2)],
    ids=["grid", "doses", "categories", "two categories"],
)
def test_measurements_at_the_levels_of_a_discrete_input_stay_separate(levels):
    rng = np.random.default_rng(0)
    X = levels[rng.integers(len(levels), size=400)]
    assert groups(X, rng.standard_normal(400)).tolist() == list(range(400))


def test_among_discrete_rows_a_copy_is_known_by_its_label():
    rng = np.random.default_rng(0)
    X, y = rng.choice([-1.0, 1.0], (200, 6)), rng.standard_normal(200)
    assert groups(np.tile(X, (2, 1)), np.tile(y, 2)).tolist() == 2 * list(range(200))


def test_the_mean_of_equal_labels_is_exact():
    assert means(np.array([0, 1, 0, 0, 1]), np.array([0.1, 1, 0.1, 0.1, 2])).tolist() == [
        0.1, 1.5, 0.1, 0.1, 1.5
    ]  # fmt: skip

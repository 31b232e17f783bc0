"""Finding the rows that repeat one another."""

import numpy as np
import pytest

from fpca.numerics.copies import groups


@pytest.mark.parametrize("seed", range(20))
def test_groups_agree_with_a_dictionary_of_the_rows(seed):
    rng = np.random.default_rng(seed)
    distinct = rng.standard_normal((40, 1 + seed % 5)) * (np.arange(1 + seed % 5) != 2)
    chosen = rng.integers(40, size=60)
    X = np.asfortranarray(distinct[chosen])
    X[::2] = np.where(X[::2] == 0, -0.0, X[::2])
    y = rng.integers(2, size=40).astype(np.float32)[chosen]
    for labels, rows in [(None, X), (y, np.column_stack([X, y]))]:
        seen = {}
        expected = [seen.setdefault(tuple(row), len(seen)) for row in rows]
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


def test_measurements_that_agree_at_a_repeated_x_are_no_copies():
    rng = np.random.default_rng(0)
    X = np.tile(rng.standard_normal((100, 8)), (4, 1))
    assert groups(X, rng.integers(2, size=400)).tolist() == list(range(400))
    assert groups(X, rng.standard_normal(400)).tolist() == list(range(400))

"""Whitening does as little as the rows need."""

import numpy as np
import pytest
from scipy.signal import lfilter

from fpca.core.source import Rows
from fpca.estimators.whitening.transform import Whitening, white_rows
from fpca.estimators.whitening.whiteness import looks_white


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def test_white_rows_are_seldom_touched():
    samples = [Rows(gaussian(120, 30, seed), gaussian(120, 1, 999)[:, 0]) for seed in range(100)]
    assert sum(white_rows(rows)[1] is rows for rows in samples) >= 97


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_independent_columns_are_only_standardised(dtype):
    Z = gaussian(200, 40)
    X = (Z * np.geomspace(1e-3, 1e3, 40) + 1).astype(dtype)
    white = Whitening.fit(X).apply(X)
    assert white.dtype == dtype
    assert white == pytest.approx((Z - Z.mean(axis=0)) / Z.std(axis=0), abs=1e-3)


def test_a_chain_of_correlations_is_undone_from_few_rows():
    root = np.linalg.cholesky(0.8 ** np.abs(np.subtract.outer(np.arange(60), np.arange(60))))
    matrix = Whitening.fit(gaussian(120, 60) @ root.T).matrix
    assert matrix.nnz < 3 * 60
    assert np.linalg.cond(root.T @ matrix) < 2.2  # the sample covariance would leave 5.8


def test_correlated_columns_beyond_the_large_dimension_come_out_white():
    X = lfilter([1], [1, -0.6], gaussian(1500, 520)).astype(np.float32)
    whitening = Whitening.fit(X)
    white = whitening.apply(X)
    assert whitening.matrix.nnz < 3 * 520 and white.dtype == np.float32
    assert looks_white(white, np.ones(1500))


def test_plenty_of_rows_are_whitened_exactly_without_their_redundant_columns():
    X = gaussian(900, 5) @ gaussian(5, 5, 1)
    X = np.c_[X, X[:, 0] - X[:, 1], np.full(900, 0.1)]
    white = Whitening.fit(X).apply(X)
    assert white.T @ white / 900 == pytest.approx(np.eye(5), abs=1e-8)


def test_more_columns_than_rows_are_shrunk_and_then_need_permutations():
    X = gaussian(30, 3) @ gaussian(3, 80, 1) + 0.3 * gaussian(30, 80, 2)
    whitening, rows = white_rows(Rows(X, X[:, 0]))
    assert whitening.shrunk and not rows.gaussian
    assert np.mean(rows.X**2) == pytest.approx(1)


def test_sorted_rows_are_shuffled_with_their_labels():
    X, y = gaussian(300, 5), np.arange(300.0)
    rows = white_rows(Rows(X, y))[1]
    assert np.array_equal(rows.X, X[rows.y.astype(int)]) and abs(rows.y[:50].mean() - 150) < 40


def test_the_test_without_a_matrix_sees_a_factor_and_weak_chains():
    Z, ones = gaussian(2000, 600), np.ones(2000)
    assert looks_white(Z, ones)
    assert not looks_white(Z + 0.1 * gaussian(2000, 1, 1), ones)
    assert not looks_white((Z + 0.3 * np.roll(Z, 1, axis=1)) / np.sqrt(1.09), ones)


@pytest.mark.parametrize(("scale", "cause"), [(0, "constant"), (1e150, "rescale")])
def test_hopeless_columns_are_refused(scale, cause):
    with pytest.raises(ValueError, match=cause):
        Whitening.fit(scale * gaussian(20, 3))

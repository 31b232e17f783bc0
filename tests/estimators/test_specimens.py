"""Rows that share an x are one specimen, and a few wrong inputs do not own a fit."""

import numpy as np
import pytest

from fpca import FilteredPCA, data
from fpca.baselines import Kernel
from fpca.core.source import Rows
from fpca.estimators.specimens import Fences, groups_of
from fpca.estimators.whitening.transform import white_rows


def link(X):
    return np.abs(X[:, 0]) - np.abs(X[:, 1])


def rows(n=300, d=6, seed=0):
    rng = np.random.default_rng(seed)
    return *rng.standard_normal((2, n, d)), rng


def measured(specimens, d, seed=0):
    """Return pure noise that was measured five times on each specimen."""
    X, _, rng = rows(specimens, d, seed)
    again = rng.permutation(5 * specimens) % specimens
    return X[again], rng.standard_normal(specimens)[again] + rng.normal(0, 0.01, len(again))


def test_noise_that_was_measured_five_times_gives_no_direction():
    models = [FilteredPCA().fit(*measured(60, 20, seed)) for seed in range(3)]
    assert sum(model.n_found_ > 0 for model in models) <= 1
    assert all(stage.loss > 0.5 for model in models for stage in model.stages_)


def test_no_specimen_lies_on_both_sides_of_a_split():
    task = data.Table(*measured(100, 3), rng := np.random.default_rng(0))
    model = Kernel("rbf", bandwidths=[0.1, 1]).fit(*task.training_rows(0, task.max_rows, rng))
    assert data.test_loss(task, model.predict, rng) > 0.7
    assert "400 of 500 rows" in task.description


def test_every_measurement_counts_in_its_specimens_mean_but_a_wrong_one():
    X, fresh, _ = rows()
    y = np.r_[link(X) + 0.3, link(X) - 0.3, link(X)]
    y[-20:] = -999
    model = FilteredPCA().fit(np.tile(X, (3, 1)), y)
    assert model.score(fresh, link(fresh)) > 1 - 1e-9
    assert np.array_equal(model.outliers_, y == -999)


def test_one_specimen_in_both_classes_leaves_the_predictions_between_them():
    X, fresh, _ = rows()
    y = 1.0 * (X[:, 0] > 0)
    model = FilteredPCA(growth=False).fit(np.vstack([X, X[:1]]), np.r_[y, 1 - y[0]])
    assert np.abs(model.predict(fresh) - 0.5).max() <= 0.5 + 1e-9


def test_whitening_does_not_turn_discrete_rows_into_specimens():
    rng = np.random.default_rng(0)
    X = np.cumsum(rng.integers(2, size=(500, 6)), axis=1).astype(float)
    white = white_rows(Rows(X, rng.standard_normal(500)))[1]
    assert groups_of(white).tolist() == list(range(500))


@pytest.mark.parametrize(("value", "count"), [(-999, 1), (30, 1), (-999, 20)])
def test_rows_with_a_wrong_input_are_set_aside(value, count):
    X, fresh, _ = rows()
    damaged = X.copy()
    damaged[:count, 0] = value
    model = FilteredPCA().fit(damaged, link(X))
    assert model.score(fresh, link(fresh)) > 1 - 1e-9
    assert np.array_equal(model.outliers_, np.arange(len(X)) < count)
    assert np.abs(model.predict(damaged)).max() < 5 and damaged[0, 0] == value
    assert model.link_(model.transform(damaged)) == pytest.approx(model.predict(damaged))


@pytest.mark.parametrize("count", [1, 20])
def test_an_extreme_input_that_shows_in_the_label_is_kept(count):
    X, _, _ = rows()
    X[:count, 0] += 500
    assert not len(Fences.of(X, X[:, 0] + X[:, 1]).columns)


def test_an_extreme_input_that_the_fit_bears_out_is_neither_marked_nor_mended():
    X, _, _ = rows()
    X[0] = [40, 0, 0, 0, 0, 0]
    y = X[:, 0] / 40 + X[:, 1]
    model = FilteredPCA().fit(X, y)
    assert len(Fences.of(X, y).columns) == 1 and not model.outliers_.any()
    assert model.predict(X) == pytest.approx(y, abs=1e-6)


def test_a_far_code_that_shifts_its_labels_a_little_is_kept():
    X, _, _ = rows()
    X[:30, 0] = 999
    assert not len(Fences.of(X, X[:, 1] + 1.5 * (X[:, 0] == 999)).columns)


@pytest.mark.parametrize(
    "law",
    [
        lambda rng, shape: rng.standard_t(3, shape),
        lambda rng, shape: rng.lognormal(size=shape),
        lambda rng, shape: 1000.0 * (rng.random(shape) < 0.02),
        lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) < 0.16),
    ],
    ids=["student", "log-normal", "sparse", "mostly zero"],
)
def test_heavy_tails_and_sparse_columns_are_seldom_doubted(law):
    rng = np.random.default_rng(0)
    assert len(Fences.of(law(rng, (300, 200)), rng.standard_normal(300)).columns) <= 4

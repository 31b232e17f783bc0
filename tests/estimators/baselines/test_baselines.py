"""Each baseline against an independent reference, and on a teacher where it should succeed."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.hermite_e import hermeval
from sklearn.kernel_ridge import KernelRidge
from statsmodels.regression import dimred

from fpca import teachers
from fpca.baselines import PHD, SAVE, SIR, Hermite, Kernel, Leap, OnlineSGD
from fpca.core.links.kernels import tangent_kernel
from fpca.core.network import Network
from fpca.core.subspace import Subspace, overlap
from fpca.core.tensor.unfolding import unfolding
from fpca.data import Stored
from fpca.data import test_loss as fresh_loss
from fpca.estimators.baselines.inverse_regression import slices
from fpca.estimators.baselines.leap import u_statistic


def relu(d, rng):
    return teachers.embed(Network([[1.0], [1.0]]), d, rng)


def data(family, d, n, **options):
    teacher = family(d, np.random.default_rng(0), **options)
    return teacher, *Stored(teacher, n, seed=1).arrays()


def found(teacher, model):
    return overlap(teacher.subspace, Subspace(model.components_))


def loss(teacher, model):
    return fresh_loss(teacher, model.predict, np.random.default_rng(2))


@pytest.mark.parametrize(
    ("model", "family", "options"),
    [
        (SIR(), relu, {}),
        (SAVE(), teachers.fan, {}),
        (PHD(), teachers.absolute, {}),
        (PHD(residuals=True), relu, {}),
        (Leap(), teachers.fan, {}),
        (Leap(), teachers.parity, {}),
        (Hermite(2), teachers.fan, {"order": 2}),
        (Hermite(4), teachers.fan, {}),
        (Hermite(4), teachers.parity, {}),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_subspace_baseline_succeeds_where_it_should(model, family, options):
    teacher, X, y = data(family, 10, 8000, **options)
    assert found(teacher, model.set_params(n_components=teacher.k).fit(X, y)) > 0.9


@pytest.mark.parametrize("model", [SIR(), PHD(), Hermite(2), Hermite(3)], ids=str)
def test_low_orders_are_blind_to_the_fan(model):
    teacher, X, y = data(teachers.fan, 30, 8000)
    assert found(teacher, model.set_params(n_components=2).fit(X, y)) < 0.5


@pytest.mark.parametrize("order", [3, 5, 6])
def test_hermite_finds_a_polynomial_of_its_order(order):
    X = np.random.default_rng(0).standard_normal((30_000, 5))
    y = hermeval(X[:, 0], [0] * order + [1])
    assert abs(Hermite(order).fit(X, y).components_[0, 0]) > 0.95


@pytest.mark.parametrize("order", range(2, 7))
def test_the_unfolding_is_the_tensor_of_products_of_hermite_polynomials(order):
    rng, d = np.random.default_rng(order), 3
    X, y = rng.standard_normal((40, d)), rng.standard_normal(40)
    entries = [
        np.mean(y * math.prod(hermeval(X[:, i], [0] * index.count(i) + [1]) for i in range(d)))
        for index in itertools.product(range(d), repeat=order)
    ]
    matrix = unfolding(X, y, order)
    expected = np.reshape(entries, matrix.shape)
    assert matrix @ np.eye(matrix.shape[1]) == pytest.approx(expected, abs=1e-3)
    assert matrix.T @ np.eye(matrix.shape[0]) == pytest.approx(expected.T, abs=1e-3)


def test_a_tensor_past_the_limit_is_refused():
    X = np.random.default_rng(0).standard_normal((100, 60))
    with pytest.raises(ValueError, match="order 6 is limited to d ≤ 45"):
        Hermite(6, whiten=False).fit(X, X[:, 0])


def test_the_leap_statistic_is_the_mean_over_pairs():
    rng, n, d = np.random.default_rng(0), 12, 3
    X, features = rng.standard_normal((n, d)), rng.standard_normal((n, 4))
    phi = [np.c_[x, (np.outer(x, x) - np.eye(d)) / math.sqrt(2)] for x in X]
    pairs = itertools.permutations(range(n), 2)
    expected = np.mean([features[i] @ features[j] * phi[i] @ phi[j].T for i, j in pairs], axis=0)
    assert u_statistic(X, features, np.eye(d)) == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def correlated():
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((4003, 6))
    y = Z[:, 0] + Z[:, 1] ** 2 + 0.1 * rng.standard_normal(len(Z))
    return Z @ rng.standard_normal((6, 6)) + 3, y


def agree(model, result):
    return overlap(Subspace.spanned_by(result.params[:, :2].T.real), Subspace(model.components_))


def test_sir_agrees_with_statsmodels(correlated):
    X, y = correlated
    model, result = SIR(8, 2).fit(X, y), dimred.SIR(y, X).fit(slice_n=500)
    assert model.eigenvalues_ == pytest.approx(result.eigs, abs=1e-10)
    assert agree(model, result) == pytest.approx(1, abs=1e-10)


def test_save_agrees_with_statsmodels_up_to_its_scale_and_divisor(correlated):
    X, y = correlated
    model, result = SAVE(8, 2).fit(X, y), dimred.SAVE(y, X).fit(slice_n=500)
    assert model.eigenvalues_ == pytest.approx(result.eigs * 8 / len(y), rel=0.01)
    assert agree(model, result) == pytest.approx(1, abs=1e-5)


def test_save_is_its_definition(correlated):
    X, y = correlated
    Z = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0] * math.sqrt(len(y))
    gaps = [(len(rows), np.eye(6) - np.cov(Z[rows].T, ddof=0)) for rows in slices(y, 5)]
    expected = np.linalg.eigvalsh(sum(size / len(y) * gap @ gap for size, gap in gaps))
    assert SAVE(5).fit(X, y).eigenvalues_ == pytest.approx(expected[::-1], abs=1e-10)


@pytest.mark.parametrize("residuals", [False, True])
def test_phd_agrees_with_statsmodels_up_to_its_divisor(correlated, residuals):
    X, y = correlated
    model, result = PHD(residuals, 2).fit(X, y), dimred.PHD(y, X).fit(resid=residuals)
    assert model.eigenvalues_ * (1 - 1 / len(y)) == pytest.approx(result.eigs, abs=1e-9)
    assert agree(model, result) == pytest.approx(1, abs=1e-10)


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 12), min_size=2, max_size=60), st.integers(2, 9))
def test_slices_cover_the_rows_in_order_and_keep_ties(labels, count):
    y = np.array(labels, dtype=float)
    parts = slices(y, count)
    assert sorted(np.concatenate(parts)) == list(range(len(y)))
    assert min(2, len(set(labels))) <= len(parts) <= count
    assert all(y[a].max() < y[b].min() for a, b in itertools.pairwise(parts))


def test_the_order_of_tied_rows_tells_sir_nothing():
    teacher, X, y = data(teachers.parity, 12, 6000)
    order = np.argsort(X @ teacher.subspace.basis[0])
    assert SIR().fit(X[order], y[order]).eigenvalues_ == pytest.approx(
        SIR().fit(X, y).eigenvalues_, abs=1e-12
    )


@pytest.mark.parametrize(
    "model", [Kernel("ntk", 300), Kernel("rbf", 300), OnlineSGD(), SAVE(student=True)], ids=str
)
def test_a_predictor_learns_abs(model):
    teacher, X, y = data(teachers.absolute, 5, 5000)
    assert loss(teacher, model.fit(X, y)) * teacher.variance < 0.03


def test_the_kernel_fit_is_exact_up_to_its_landmarks():
    _, X, y = data(teachers.absolute, 5, 200)
    y += 0.3 * np.random.default_rng(3).standard_normal(len(y))
    model = Kernel(whiten=False).fit(X, y)
    exact = KernelRidge(model.ridge_ * len(y), kernel="precomputed")
    exact.fit(tangent_kernel(X, X) + 1e6, y)  # so large a constant leaves the intercept free
    expected = exact.predict(tangent_kernel(X + 1, X) + 1e6)
    assert model.predict(X + 1) == pytest.approx(expected, abs=1e-4)


def test_noisier_labels_get_a_larger_ridge():
    _, X, y = data(teachers.absolute, 5, 400)
    noise = np.random.default_rng(3).standard_normal(len(y))
    assert Kernel().fit(X, y + noise).ridge_ > 10 * Kernel().fit(X, y).ridge_


def test_the_tangent_kernel_is_that_of_a_wide_layer():
    rng = np.random.default_rng(0)
    X, W = rng.standard_normal((4, 3)), rng.standard_normal((4, 400_000))
    inputs = np.c_[X / math.sqrt(3), np.full(4, 0.5)]
    units, slopes = np.maximum(inputs @ W, 0), (inputs @ W > 0).astype(float)
    sampled = (units @ units.T + slopes @ slopes.T * (inputs @ inputs.T)) / W.shape[1]
    assert tangent_kernel(X, X) == pytest.approx(sampled, abs=0.01)


def test_sgd_keeps_the_run_of_its_chosen_step_and_noise_hurts_it():
    teacher, X, y = data(teachers.absolute, 5, 3000)
    tuned = OnlineSGD().fit(X, y)
    assert OnlineSGD(step=tuned.step_).fit(X, y).predict(X) == pytest.approx(tuned.predict(X), 1e-3)
    assert loss(teacher, OnlineSGD(gradient_noise=1.0).fit(X, y)) > 3 * loss(teacher, tuned)


def test_sgd_that_diverges_predicts_the_mean():
    _, X, y = data(teachers.absolute, 5, 3000)
    assert OnlineSGD(step=1e3).fit(X, y).predict(X[:3]) == pytest.approx([y.mean()] * 3)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Hermite(order=9), "order"),
        (Kernel(kernel="poly"), "'ntk' or 'rbf'"),
        (Kernel(landmarks=0), "landmarks"),
        (OnlineSGD(gradient_noise=-1), "gradient_noise"),
        (OnlineSGD(step=0), "step"),
        (SIR(n_slices=1), "n_slices"),
        (SAVE(n_components=9), "n_components"),
        (PHD(n_components=0), "n_components"),
        (Leap(bandwidth=0), "bandwidth"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_before_and_during_a_fit(model, cause):
    teacher, X, y = data(teachers.absolute, 5, 100)
    with pytest.raises(ValueError, match=cause):
        model.preflight(Stored(teacher, 100))
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)

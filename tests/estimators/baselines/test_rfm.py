"""The recursive feature machine against its definition, and on links that fixed kernels miss."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from fpca import teachers
from fpca.baselines import RFM
from fpca.core.links.kernels import KernelLink, gradient_metric
from fpca.core.subspace import Subspace, overlap
from fpca.estimators.baselines.rfm import _fits

X = np.random.default_rng(0).standard_normal((700, 8))
Y = X[:, 0] * X[:, 1]


@pytest.mark.parametrize("landmarks", [50, 40])
def test_a_fit_is_kernel_ridge_regression_with_the_laplace_kernel(landmarks):
    rows = X[np.arange(100) % 40]  # so that the first 40 span the exact fit
    (link,) = _fits(rows, Y[:100], "laplace", np.eye(8), [(2, 0.1)], landmarks)
    length = 2 * np.sqrt(rows.var(axis=0).sum())
    exact = KernelRidge(0.1, kernel="precomputed")
    exact.fit(np.exp(-cdist(rows, rows) / length), Y[:100] - Y[:100].mean())
    expected = Y[:100].mean() + exact.predict(np.exp(-cdist(X[100:], rows) / length))
    assert link(X[100:]) == pytest.approx(expected, abs=1e-4)


def test_the_metric_is_the_outer_product_of_the_gradients_even_at_the_centres():
    link = KernelLink("laplace", np.eye(8), np.zeros(8), X[:30], Y[:30], np.zeros(8), 0.0)
    slopes = np.transpose([link(X[:60] + h) - link(X[:60] - h) for h in 1e-3 * np.eye(8)]) / 2e-3
    assert link.gradients(X[:60]) == pytest.approx(slopes, abs=1e-5)
    metric, product = gradient_metric(slopes, floor=0), slopes.T @ slopes
    assert metric.T @ metric == pytest.approx(8 * product / np.trace(product))


def test_it_learns_the_directions_that_one_step_does_not():
    model = RFM().fit(X[:200], Y[:200])
    assert model.score(X[200:], Y[200:]) > 0.99
    assert overlap(Subspace(np.eye(2, 8)), Subspace(model.components_)) > 0.99
    assert RFM(steps=1).fit(X[:200], Y[:200]).score(X[200:], Y[200:]) < 0.9


def test_tuning_does_not_end_the_plateau_before_the_fan_is_found():
    teacher = teachers.fan(8, np.random.default_rng(0))
    model = RFM(["laplace"], [1], whiten=False).fit(X[:500], teacher(X[:500]))
    assert model.score(X[500:], teacher(X[500:])) > 0.85


@pytest.mark.parametrize(
    "setting", [{"kernels": ["ntk"]}, {"kernels": "rbf"}, {"powers": [0]}, {"steps": 0}], ids=str
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))[:5]):
        RFM(**setting).fit(X, Y)

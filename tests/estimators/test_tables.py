"""The default on tables: exact where it can be, silent on noise, and deaf to wrong labels."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fpca import FilteredPCA, baselines
from fpca.core.links.leave_one_out import KernelRidge, Landmarks, LinearRidge
from fpca.estimators.whitening.whiteness import has_gaussian_columns
from fpca.tables.loading import table

LAWS = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "student": lambda rng, shape: rng.standard_t(3, shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "sparse": lambda rng, shape: (rng.random(shape) < 0.05).astype(float),
}


def fitted(X, y):
    return FilteredPCA().fit(X, y)


def curved(X):
    return X[:, 0] + np.sin(2 * X[:, 1])


def noisy_rows(n=400, d=5):
    rng = np.random.default_rng(0)
    X, fresh = rng.standard_normal((2, n, d)) + 0.5  # not N(0, I), so they count as a table
    return X, curved(X) + 0.1 * rng.standard_normal(n), fresh


def test_the_linear_residuals_are_those_of_fits_without_each_row():
    X, y, _ = noisy_rows(15)
    fit = LinearRidge(X, y)
    for i in range(len(y)):
        others = Ridge(fit.penalty * len(y)).fit(np.delete(X, i, 0), np.delete(y, i))
        assert fit.residuals[i] == pytest.approx(y[i] - others.predict(X[[i]])[0])


def test_the_kernel_residuals_are_those_of_fits_without_each_row():
    X, y, _ = noisy_rows(30, 2)
    n, linear = len(y), LinearRidge(X, y)
    fit = KernelRidge(X, linear, Landmarks("rbf", np.eye(2), X))
    gram = np.exp(-0.5 * np.sum((X[:, None] - X) ** 2, axis=2)) / (n * fit.penalty)
    gram += X @ X.T / (n * linear.penalty) + 1e8  # so large a constant leaves the intercept free
    for i in range(n):
        rest = np.arange(n) != i
        weights = np.linalg.solve(gram[rest][:, rest] + np.eye(n - 1), y[rest])
        assert fit.residuals()[i] == pytest.approx(y[i] - gram[i, rest] @ weights, abs=1e-3)


def test_a_row_is_left_out_with_the_others_of_its_specimen():
    X, y, _ = noisy_rows(15)
    again = np.r_[:15, 0, 0, 3]
    X, y = X[again], y[again] + np.r_[np.zeros(16), 0.5, -1]
    fit = LinearRidge(X, y)
    for i in (0, 3, 5):
        others = Ridge(fit.penalty * len(again)).fit(X[again != i], y[again != i])
        assert fit.residuals[i] == pytest.approx(y[i] - others.predict(X[[i]])[0])


def test_twelve_rows_give_an_exact_linear_fit_in_six_columns():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        (X, fresh), slope = rng.standard_normal((2, 12, 6)), rng.standard_normal(6)
        found = fitted(X, X @ slope + 3)
        assert found.predict(fresh) == pytest.approx(fresh @ slope + 3, abs=1e-6)
        assert abs(found.components_ @ slope) == pytest.approx([np.linalg.norm(slope)])


def false_directions(laws, rows):
    rng, found = np.random.default_rng(0), 0
    for law in laws:
        X, fresh = LAWS[law](rng, (2, rows, 4))
        fit = fitted(X, rng.standard_normal(rows))
        assert (np.ptp(fit.predict(np.vstack([X, fresh]))) > 0) == bool(len(fit.components_))
        found += bool(len(fit.components_))
    return found


@pytest.mark.parametrize("law", LAWS)
def test_noise_seldom_gives_a_direction_and_without_one_the_fit_is_constant(law):
    """On 21 rows, no network is believed unless it is exact."""
    assert false_directions([law] * 40, 21) <= 5  # at the level 0.05, the 99th percentile is 6


def test_noise_seldom_gives_a_direction_where_the_networks_have_a_turn_too():
    assert false_directions([*LAWS] * 3, 36) <= 3


def test_the_directions_lead_with_those_used_and_the_loss_foretells_fresh_rows():
    X, y, fresh = noisy_rows()
    fit = fitted(X, y)
    assert fit.components_ @ fit.components_.T == pytest.approx(np.eye(len(fit.components_)))
    assert np.linalg.svd(fit.components_[:2, :2])[1].min() > 0.99
    loss = np.mean((fit.predict(fresh) - curved(fresh)) ** 2) + 0.1**2
    assert loss < 0.04 and 0.5 < fit.stages_[-1].loss * y.var() / loss < 2


@pytest.mark.parametrize(
    ("rows", "scales", "shift"),
    [(24, [1e-4, 1e4, 1, 30, 1e-2, 1e6], 5), (150, 2.0 ** np.array([-13, 13, 0, 5, -7, 20]), 0)],
    ids=["any units", "networks"],
)
def test_the_units_of_columns_and_labels_change_nothing(rows, scales, shift):
    """Round-off alone can send a network's descent elsewhere, and powers of two cause none."""
    X, y, fresh = noisy_rows(rows)
    *scales, unit = scales
    model = fitted(X * scales + shift, unit * y - shift)
    moved = (model.predict(fresh * scales + shift) + shift) / unit
    assert model.n_found_ and moved == pytest.approx(fitted(X, y).predict(fresh), abs=1e-3)


@pytest.mark.parametrize("kind", ["gross", "sentinel", "stuck"])
def test_wrong_labels_are_found_and_do_no_harm(kind):
    X, y, fresh = noisy_rows()
    wrong = np.arange(len(y)) % 20 == 0
    gross = np.random.default_rng(1).normal(0, 30, len(y))
    fit = fitted(X, np.where(wrong, {"gross": gross, "sentinel": -999, "stuck": 0.5}[kind], y))
    assert fit.outliers_[wrong].mean() > 0.85 and fit.outliers_[~wrong].mean() < 0.02
    assert np.mean((fit.predict(fresh) - curved(fresh)) ** 2) < 0.03


@pytest.mark.parametrize(
    "link",
    [lambda z: z**4 - 6 * z**2 + 3, lambda z: np.exp(1.5 * z), lambda z: np.maximum(z, -0.8)],
    ids=["hermite", "exponential", "floor"],
)
def test_true_labels_in_a_tail_or_on_a_floor_are_kept(link):
    X = np.random.default_rng(0).standard_normal((600, 3))
    assert not fitted(X, link(X[:, 0])).outliers_.any()


@pytest.mark.parametrize("zeros", [0.5, 0.7, 0.85, 0.95])
def test_labels_that_are_mostly_zero_keep_the_others(zeros):
    rng = np.random.default_rng(0)
    y = rng.exponential(size=300) * (rng.random(300) > zeros)
    assert not fitted(rng.standard_normal((300, 3)), y).outliers_.any()


@pytest.mark.parametrize(
    ("path", "lead"),
    [
        ("statsmodels:longley", -0.03),
        ("statsmodels:stackloss", -0.03),
        ("statsmodels:ccard", -0.03),
        ("sklearn:wine", 0.05),
    ],
)
def test_a_real_table_is_fitted_at_least_as_well_as_by_ridge(path, lead):
    task = table(None, np.random.default_rng(0), path)
    X, y, (ours, theirs) = task.X, task.y, np.empty((2, len(task.y)))
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e3, 13)))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        ours[test] = fitted(X[train], y[train]).predict(X[test])
        theirs[test] = ridge.fit(X[train], y[train]).predict(X[test])
    assert r2_score(y, ours) > r2_score(y, theirs) + lead


def test_a_few_large_counts_of_a_real_table_are_kept():
    task = table(None, np.random.default_rng(0), "statsmodels:star98")
    assert FilteredPCA().fit(*task.training_rows(0, task.max_rows, None)).outliers_.sum() == 0


def test_discrete_columns_do_not_pass_for_gaussian_once_they_are_mixed():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 6)) @ rng.standard_normal((6, 6)) * 1e9 + 3
    assert has_gaussian_columns(np.c_[X, np.ones(600)])
    assert not has_gaussian_columns(np.c_[X, rng.integers(2, size=600)])


def test_a_kernel_that_is_lucky_on_sixteen_rows_does_not_displace_ridge():
    """It is the best of a hundred kernels, so its leave-one-out loss flatters it."""
    task, ratios = table(None, np.random.default_rng(0), "statsmodels:committee"), []
    for seed in range(30):
        test, train = np.split(np.random.default_rng(seed).permutation(20), [4])
        ours, theirs = (
            model.fit(task.X[train], task.y[train]).predict(task.X[test]) - task.y[test]
            for model in (FilteredPCA(), baselines.Ridge())
        )
        ratios.append(ours @ ours / (theirs @ theirs))
    assert max(ratios) < 1.5


def test_a_kernel_still_learns_a_curve_from_fifteen_rows():
    losses = []
    for seed in range(11):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-3, 3, (515, 1))
        y = np.sin(1.5 * X[:, 0])
        model = FilteredPCA().fit(X[:15], y[:15] + 0.1 * rng.standard_normal(15))
        losses.append(1 - model.score(X[15:], y[15:]))
    assert np.median(losses) < 0.2

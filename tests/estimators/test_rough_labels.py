"""What `FilteredPCA` sets aside, what it keeps, and how far its own estimate can be believed."""

import numpy as np
import pytest
from scipy import special

from fpca import FilteredPCA, data, teachers
from fpca.baselines import Kernel, Ridge
from fpca.data import Stored

RARE = {
    "unit": lambda X: np.maximum(X[:, 1], 0) + 20 * np.maximum(X[:, 0] - 2, 0),
    "step": lambda X: X[:, 1] + 30 * (X[:, 0] > 2),
    "exponential": lambda X: np.exp(2 * X[:, 0]),
}


def rows(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return *rng.standard_normal((2, n, d)), rng


@pytest.mark.parametrize("name", RARE)
def test_rare_labels_that_depend_on_x_are_learned(name):
    X, _, _ = rows(3000, 6)
    model = FilteredPCA(epsilon=0.08).fit(X, RARE[name](X))
    assert model.score(X, RARE[name](X)) > 0.75  # without the rare labels it is below 0.15
    assert model.outliers_.sum() <= 3  # of about 70; the few at the very edge show no dependence


def test_rare_true_labels_are_told_from_wrong_ones_of_the_same_size():
    found = []
    for seed in range(3):
        X, fresh, rng = rows(3000, 6, seed)
        wrong = rng.random(3000) < 0.03
        y = np.where(wrong, rng.normal(0, 30, 3000), RARE["unit"](X))
        model = FilteredPCA(epsilon=0.05).fit(X, y)
        found.append([model.score(fresh, RARE["unit"](fresh)), model.outliers_[wrong].mean()])
        assert model.outliers_[~wrong].mean() < 0.01
    assert np.median(found, axis=0).min() > 0.6  # without the rare labels, the score is near 0.1


def test_a_lumpy_tail_that_depends_on_x_is_kept():
    X, _, rng = rows(3000, 6)
    tail = rng.random(3000) < 0.004 * np.exp(1.2 * X[:, 0])
    model = FilteredPCA(growth=False).fit(X, X[:, 0] + rng.standard_normal(3000) + 40 * tail)
    assert not model.outliers_.any()


@pytest.mark.parametrize("share", [0.05, 0.2])
def test_zeros_are_data(share):
    X, fresh, rng = rows(1000, 5)
    model = FilteredPCA(growth=False).fit(X, (10 + X[:, 0]) * (rng.random(1000) > share))
    assert model.predict(fresh).mean() == pytest.approx(10 * (1 - share), abs=0.3)
    assert not model.outliers_.any()


@pytest.mark.parametrize(("offset", "share"), [(10, 0.075), (10, 0.4), (3, 0.075)])
def test_zeros_that_ignore_x_do_not_hide_the_link_and_count_in_its_mean(offset, share):
    X, fresh, _ = rows(600, 10)
    y, means = (np.abs(rows[:, 0]) - np.abs(rows[:, 1]) + offset for rows in (X, fresh))
    kept = np.arange(600) >= share * 600
    model = FilteredPCA().fit(X, y * kept)
    assert model.n_found_ == 2 and model.score(fresh, (1 - share) * means) > (
        0.99 if share < 0.1 else 0.97
    )
    assert model.stages_[-1].loss == pytest.approx(1 - model.score(X, y * kept), rel=0.01)


def test_zeros_beyond_a_gap_are_learned_where_they_depend_on_x():
    X, fresh, _ = rows(600, 5)
    y, means = ((10 + rows[:, 1]) * (rows[:, 0] > -1.3) for rows in (X, fresh))
    assert FilteredPCA(epsilon=0.1).fit(X, y).score(fresh, means) > 0.7  # without them it is 0.1


def test_a_sentinel_does_not_take_the_true_zeros_with_it():
    X, fresh, rng = rows(600, 5)
    wrong = rng.random(600) < 0.05
    model = FilteredPCA().fit(X, np.where(wrong, -999, np.maximum(X[:, 0] + 1, 0)))
    assert model.score(fresh, np.maximum(fresh[:, 0] + 1, 0)) > 1 - 1e-9
    assert np.array_equal(model.outliers_, wrong)


@pytest.mark.parametrize("seed", range(4))
def test_cauchy_noise_does_not_own_the_fit_whether_or_not_its_tail_has_a_gap(seed):
    X, fresh, rng = rows(2000, 6, seed)
    X[:, -1] = np.sign(X[:, -1]) + 1 if seed == 3 else X[:, -1]  # these rows count as a table
    noise = 0.2 * rng.standard_cauchy(2000)
    model = FilteredPCA(growth=False).fit(X, np.abs(X[:, 0]) + noise)
    assert model.score(fresh, np.abs(fresh[:, 0])) > 0.97
    assert model.outliers_[abs(noise) > 10].mean() > 0.9
    assert not model.outliers_[abs(noise) < 1].any()


@pytest.mark.parametrize(
    ("spread", "shift"),
    [(lambda z: z, 0), (lambda z: z, 1), (lambda z: np.exp(z / 2), 0)],
    ids=["even", "shifted columns", "rising"],
)
def test_a_direction_that_sets_only_the_spread_is_reported(spread, shift):
    X, fresh, rng = rows(1000, 6)
    y = X[:, 0] + spread(X[:, 1]) * rng.standard_normal(1000)
    model = FilteredPCA(epsilon=0.01).fit(X + shift, y)
    assert model.n_found_ == 2 and np.sum(model.components_[:, :2] ** 2) > 1.9
    assert model.score(fresh + shift, fresh[:, 0]) > 0.95


def test_a_spread_along_the_direction_of_the_mean_adds_no_other():
    X, _, rng = rows(500, 12)
    y = X[:, 0] + np.exp(0.7 * X[:, 0]) * rng.standard_normal(500)
    assert FilteredPCA().fit(X, y).n_found_ == 1


def test_a_kernel_on_every_column_must_clearly_beat_one_direction_on_shifted_gaussian_rows():
    rng = np.random.default_rng(6)
    X, _ = rng.standard_normal((150, 8)), rng.standard_normal((3000, 8))
    assert FilteredPCA().fit(X + 1, rng.poisson(np.exp(0.7 * X[:, 0] + 1))).n_found_ <= 2


def test_the_outliers_are_given_in_the_users_order_with_their_copies():
    X, _, rng = rows(6000, 5)
    X = 3 * X[np.argsort(X[:, 0])] + 1
    wrong = rng.random(6000) < 0.04
    y, again = np.where(wrong, -999, np.abs(X[:, 0])), np.r_[:6000, :50]
    assert np.array_equal(FilteredPCA().fit(X[again], y[again]).outliers_, wrong[again])


@pytest.mark.parametrize("model", [FilteredPCA(), Ridge(), Kernel()], ids=repr)
def test_copies_of_a_row_count_as_one(model):
    X, fresh, rng = rows(200, 10)
    y, twice = X[:, 0] + 0.2 * rng.standard_normal(200), rng.permutation(400) % 200
    once, repeated = (
        1 - model.fit(X[used], y[used]).score(fresh, fresh[:, 0]) for used in (slice(None), twice)
    )
    assert repeated < 1.5 * once + 0.002


@pytest.mark.parametrize(
    "labels",
    [
        lambda z, rng: np.abs(z) + 0.5 * rng.standard_normal(len(z)),
        lambda z, rng: 1.0 * (rng.random(len(z)) < special.expit(2 * z)),
        lambda z, rng: rng.poisson(np.exp(0.7 * z + 1)),
    ],
    ids=["abs", "logistic", "Poisson"],
)
def test_noisy_labels_of_one_direction_give_one_component(labels):
    for seed in range(3):
        X, _, rng = rows(400, 10, seed)
        model = FilteredPCA().fit(X, labels(X[:, 0], rng))
        assert len(model.components_) == 1 and model.components_[0, 0] ** 2 > 0.85


def test_residuals_that_look_like_noise_do_not_end_a_search_on_few_rows():
    scores = []
    for seed in range(8):
        X, fresh, _ = rows(480, 60, seed)
        model = FilteredPCA(epsilon=0.1).fit(X, np.median(X[:, :3], axis=1))
        scores.append(model.score(fresh, np.median(fresh[:, :3], axis=1)))
    assert sum(score > 0.85 for score in scores) >= 6  # one direction gives 0.7


def test_the_last_stage_foretells_the_loss_on_fresh_labels():
    ratios = []
    for seed in range(7):
        rng = np.random.default_rng(seed)
        teacher = teachers.deep(20, rng)
        model = FilteredPCA(epsilon=0.01).fit(*Stored(teacher, 160, seed=seed).arrays())
        ratios.append(data.test_loss(teacher, model.predict, rng) / model.stages_[-1].loss)
    assert 0.5 < np.median(ratios) < 2


def test_a_fit_that_misses_a_rare_step_does_not_call_itself_exact():
    X, fresh, _ = rows(3000, 6)
    model = FilteredPCA(growth=False).fit(X, RARE["step"](X))
    assert 0.5 < model.stages_[-1].loss / (1 - model.score(fresh, RARE["step"](fresh))) < 2


def test_pure_noise_gives_a_direction_in_at_most_one_fit_of_twenty():
    rng = np.random.default_rng(0)
    laws = [rng.standard_normal, rng.lognormal] * 100
    fits = (FilteredPCA().fit(law(size=(45, 20)), rng.standard_normal(45)) for law in laws)
    found = sum(model.n_found_ > 0 for model in fits)
    assert found <= 0.05 * len(laws)


def test_a_fit_that_interpolates_noise_is_not_believed():
    for seed in range(8):
        X, fresh, rng = rows(45, 20, seed)
        model = FilteredPCA(start="random").fit(X, rng.standard_normal(45))
        assert model.stages_[-1].loss > 0.5 and np.var(model.predict(fresh)) < 0.5

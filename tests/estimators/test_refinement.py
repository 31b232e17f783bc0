"""What refinement promises: exact fits, honest estimates of their loss, and no false directions."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from fpca import FilteredPCA, data, teachers
from fpca.core.filters import Adaptive, Identity, Matched
from fpca.core.links.polynomial import Polynomial
from fpca.core.source import Rows
from fpca.core.subspace import Subspace
from fpca.data import LabelNoise, Stored
from fpca.estimators.refinement import Settings, loop
from fpca.estimators.refinement.dataset import Dataset, Options
from fpca.estimators.refinement.descent import descend, until_stalled
from fpca.estimators.refinement.families import refit
from fpca.estimators.refinement.grow import Belief, directions_of_the_spread
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.passing import with_harmonics
from fpca.estimators.refinement.result import finished
from fpca.estimators.refinement.screen import doubtful, trusting
from fpca.estimators.refinement.shrink import _fewest_directions

D = 30


def dataset(X, y, rng, most, knows_k):
    return Dataset.of(Rows(X, y), Options(Adaptive(), most, knows_k, 1e-9, 0.05, X[:0]), rng)


def fitted(family, ratio, noise=0.0, seed=0, **settings):
    rng = np.random.default_rng(seed)
    teacher = family(D, rng)
    model = FilteredPCA(**settings).fit(*Stored(teacher, int(ratio * D), noise, seed=seed).arrays())
    return model, data.test_loss(teacher, model.predict, rng)


@pytest.mark.parametrize(
    ("family", "ratio", "units"),
    [
        (teachers.absolute, 4, 2),
        (teachers.committee, 14, 4),
        (teachers.fan, 14, 4),
        (partial(teachers.fan, order=8), 25, 8),
        (teachers.parity, 70, 8),
    ],
    ids=["abs", "committee", "fan 4", "fan 8", "parity"],
)
def test_a_relu_layer_comes_back_exactly_in_few_units(family, ratio, units):
    """Units of opposite sides share a kink, so fans and parity need fewer than they are given."""
    model, loss = fitted(family, ratio)
    assert loss < 1e-20
    assert units <= model.network_.size <= units + 2 * (family is not teachers.committee)


@pytest.mark.parametrize(
    ("family", "ratio"), [(teachers.hermite, 4), (teachers.product, 6), (teachers.staircase, 9)]
)
def test_a_polynomial_comes_back_exactly(family, ratio):
    assert fitted(family, ratio)[1] < 1e-20


@pytest.mark.parametrize("seed", [1005, 1007, 1024])
def test_a_loose_epsilon_does_not_lose_a_weak_unit(seed):
    teacher = teachers.shallow(100, np.random.default_rng(seed))
    model = FilteredPCA(epsilon=1e-3, whiten=False).fit(*Stored(teacher, 800, seed=seed).arrays())
    assert data.test_loss(teacher, model.predict, np.random.default_rng(0)) < 1e-4


@pytest.mark.parametrize("link", [1102, 1180], ids=["gelu", "erf"])
def test_a_smooth_deep_link_is_learned_and_no_network_flatters_itself(link):
    teacher = teachers.random_link(100, np.random.default_rng(1000), link)
    model = FilteredPCA().fit(*Stored(teacher, 1400, seed=link).arrays())
    loss = data.test_loss(teacher, model.predict, np.random.default_rng(0))
    assert loss < min(2e-3, 5 * model.stages_[-1].loss)


def test_with_noise_the_network_stays_small_and_the_loss_is_that_of_least_squares():
    model, loss = fitted(partial(teachers.committee, width=2), 100, noise=0.2)
    assert model.network_.size == 2
    assert loss < 2 * 0.2**2 * 2 / 100


def test_the_stages_are_recorded_and_estimate_the_loss():
    ratios = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        teacher = teachers.shallow(D, rng, 2, "tanh")
        X, y = Stored(teacher, 20 * D, 0.1, seed=seed).arrays()
        model = FilteredPCA().fit(X, y)
        assert model.stages_[0].name == "ReLU layer"
        assert model.stages_[-1].directions == model.n_found_
        assert all(stage.seconds > 0 for stage in model.stages_)
        on_labels = data.test_loss(teacher, model.predict, rng) * teacher.variance + 0.1**2
        ratios.append(model.stages_[-1].loss * y.var() / on_labels)
    assert np.median(ratios) == pytest.approx(1, rel=0.25)


def test_a_staged_fit_shows_each_round_and_stage_and_ends_as_a_fit_does():
    X = np.random.default_rng(0).standard_normal((300, 8))
    y, model = X[:, 0] * X[:, 1], FilteredPCA()
    scores = {step: model.score(X, y) for step in model.staged_fit(X, y)}
    assert list(scores) == list(range(1, len(model.rounds_) + len(model.stages_) + 1))
    assert scores[1] < 0.1 and scores[len(scores)] > 0.999
    assert np.array_equal(model.predict(X), FilteredPCA().fit(X, y).predict(X))


@pytest.mark.parametrize(
    "link",
    [lambda x: x[0] * x[1], lambda x: x[0] + x[0] * x[1] + x[0] * x[1] * x[2]],
    ids=["parity", "staircase"],
)
def test_few_levels_of_label_on_binary_inputs_are_learned_to_epsilon(link):
    X, fresh = np.random.default_rng(0).choice([-1.0, 1.0], (2, 16 * D, D))
    assert FilteredPCA().fit(X, link(X.T)).score(fresh, link(fresh.T)) > 1 - 1e-4


def test_two_classes_get_a_link_that_stays_between_them():
    losses = []
    for seed in range(3):
        X, fresh = np.random.default_rng(seed).standard_normal((2, 12 * D, D))
        predictions = FilteredPCA(growth=False).fit(X, 1.0 * (X[:, 0] > 0)).predict(fresh)
        assert predictions.min() >= -1e-9 and predictions.max() <= 1 + 1e-9
        losses.append(4 * np.mean((predictions - (fresh[:, 0] > 0)) ** 2))
    assert np.median(losses) < 0.17  # message passing that is told the link reaches 0.1


def test_the_residuals_of_descent_are_those_of_leaving_a_row_out():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1600, 800))
    y = X[:, 0] + 0.3 * rng.standard_normal(1600)
    rows = dataset(X, y, rng, most=1, knows_k=True)
    V, line = np.eye(800)[:1] + 0.01, Polynomial.zero(1, 1).moved(np.array([0.0, 1.0]))
    fit = descend(rows, Fit(V, line, y, y > 99), 0.1, 1e-9)
    fresh = rng.standard_normal((3000, 800))
    errors = fit.link(fresh @ fit.projection.T) * rows.scale + rows.mean - fresh[:, 0]
    assert fit.freedom == pytest.approx(0.47, abs=0.05)
    assert fit.loss * rows.scale**2 == pytest.approx(np.mean(errors**2) + 0.09, rel=0.1)


def test_a_noisy_line_on_few_rows_comes_back_as_a_line_with_its_loss_on_fresh_labels():
    ratios, lines = [], 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, fresh = rng.standard_normal((400, 200)), rng.standard_normal((3000, 200))
        y = X[:, 0] + 0.3 * rng.standard_normal(400)
        model = FilteredPCA().fit(X, y)
        lines += np.ptp(model.predict(fresh) + model.predict(-fresh)) < 1e-6
        on_labels = np.mean((model.predict(fresh) - fresh[:, 0]) ** 2) + 0.3**2
        ratios.append(model.stages_[-1].loss * y.var() / on_labels)
    assert lines >= 4 and np.mean(ratios) == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_with_too_few_samples_a_fit_is_no_worse_than_the_mean_label(seed):
    assert fitted(partial(teachers.fan, order=8), 5, seed=seed)[1] < 1.1


def test_a_near_miss_is_learned_where_the_spectrum_alone_gives_nothing():
    fits = [fitted(teachers.absolute, 2, seed=seed) for seed in range(12)]
    losses = [loss for model, loss in fits if not len(model.spectral_components_)]
    assert sum(loss < 1e-3 for loss in losses) >= 2


@pytest.mark.parametrize("wrong", ["gross", "sentinel", "stuck"])
def test_wrong_labels_leave_the_clean_fit(wrong):
    rng = np.random.default_rng(0)
    teacher = teachers.fan(D, rng)
    X, y = Stored(teacher, 24 * D, LabelNoise(outliers=0.05 * (wrong == "gross"))).arrays()
    if wrong != "gross":
        y = np.where(rng.random(len(y)) < 0.05, {"sentinel": -999, "stuck": 0.7}[wrong], y)
    assert data.test_loss(teacher, FilteredPCA().fit(X, y).predict, rng) < 1e-20


def test_heavy_tailed_labels_that_are_true_are_kept():
    assert fitted(partial(teachers.hermite, order=4), 6)[1] < 1e-20


def test_a_flat_part_of_the_link_is_not_taken_for_a_stuck_sensor():
    X = np.random.default_rng(0).standard_normal((2000, 10))
    y = np.maximum(X[:, 0] + 1, 0) * 2
    assert FilteredPCA().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 1 - 1e-12


def test_refinement_uses_no_filter_but_the_users(monkeypatch):
    monkeypatch.setattr(Matched, "chosen", lambda *_: pytest.fail("a matched filter was used"))
    assert fitted(teachers.absolute, 40, filter=Identity())[1] < 1e-20
    assert fitted(teachers.fan, 14, filter=Identity())[1] > 0.9


def test_without_growth_no_direction_is_added():
    model, _ = fitted(teachers.committee, 14, growth=False, start="first")
    assert model.n_found_ == 1


def test_a_bad_setting_is_named():
    with pytest.raises(ValueError, match=r"settings\.patience"):
        Settings(patience=1.5)
    assert FilteredPCA().set_params(settings__spares=3).settings.spares == 3


def test_labels_that_a_rough_fit_missed_can_still_be_set_aside_by_a_better_one():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 5))
    gross, small = np.arange(1000) < 30, np.arange(1000) >= 990
    y = X[:, 0] + 1e3 * gross + 2.0 * small
    rows = dataset(X, y, rng, most=1, knows_k=True)
    residuals = (y - X[:, 0] + 0.01 * rng.standard_normal(1000)) / rows.scale
    rough = Fit(np.eye(5)[:1], Polynomial.zero(1, 1), residuals, outliers=gross)
    assert np.array_equal(doubtful(trusting(rows, rough), residuals), gross | small)


@pytest.mark.parametrize(("error", "found"), [(1e-2, 0), (1, 1)])
def test_the_small_errors_of_a_fit_beside_a_jump_are_not_taken_for_a_spread(error, found):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 5))
    rows = dataset(X, X[:, 0], rng, most=3, knows_k=False)
    residuals = error * X[:, 1] + 3.0 * (np.abs(X[:, 0] - 2) < 0.05)
    fit = Fit(np.eye(5)[:1], Polynomial.zero(1, 1), residuals, np.zeros(2000, bool))
    assert len(directions_of_the_spread(rows, fit)) == found


def test_zeros_that_were_set_aside_where_the_link_is_zero_do_not_lower_it():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 3))
    X[:50, 0] = 0
    rows = dataset(X, X[:, 0], rng, most=1, knows_k=True)
    line = Polynomial.zero(1, 1).moved(np.array([-rows.mean, 1]) / rows.scale)
    fit = Fit(np.eye(3)[:1], line, np.zeros(500), rows.zero)
    link, found = finished(rows, fit, Subspace.zero(3), np.array)
    assert link(found.coordinates(X)) == pytest.approx(X[:, 0])


def test_an_exact_fit_is_believed_with_few_rows_to_spare():
    exact = 0
    for seed in range(5):
        X, fresh = np.random.default_rng(seed).standard_normal((2, 8 + 16, 8))
        exact += FilteredPCA().fit(X, np.abs(X[:, 0])).score(fresh, np.abs(fresh[:, 0])) > 1 - 1e-12
    assert exact >= 3


def test_harmonics_do_not_stop_at_a_belief_that_is_falsely_sure():
    rng = np.random.default_rng(0)
    teacher = teachers.fan(D, rng, order=8)
    X, y = Stored(teacher, 30 * D).arrays()
    rows = dataset(X, y, rng, most=2, knows_k=True)
    rough = teacher.subspace.basis + 0.1 * rng.standard_normal((2, D))
    assert with_harmonics(rows, Belief.of(rows, rough, 1 - 1e-3), 2).information > 0.2


@pytest.mark.parametrize("attempts", [1, 3])
def test_while_the_fit_is_poor_only_the_random_families_begin_again(attempts):
    X = np.random.default_rng(0).standard_normal((40, 9))
    model = FilteredPCA(settings=Settings(attempts=attempts)).fit(X[:, 1:], X[:, 0])
    names = [stage.name for stage in model.stages_]
    assert [names.count(name) for name in ("ReLU layer", "ridge", "kernel")] == [attempts, 1, 1]


def test_the_order_of_the_families_does_not_decide_which_run_without_growth(monkeypatch):
    monkeypatch.setattr(loop, "FAMILIES", loop.FAMILIES[::-1])
    model, _ = fitted(teachers.absolute, 6, growth=False)
    assert [stage.name for stage in model.stages_] == ["ReLU layer", "polish"]


@pytest.mark.parametrize(
    ("factor", "freedom", "count"), [(0.1, 0.3, 5), (0.99, 0.3, 7), (0.99, 0, 4), (0.1, 0.99, 1)]
)
def test_descent_stops_at_a_low_loss_a_stall_or_an_interpolation(factor, freedom, count):
    line, kept = Polynomial.zero(1, 1), np.zeros(3, bool)
    fits = (Fit(np.eye(1), line, np.full(3, factor ** (i / 2)), kept, freedom) for i in range(99))
    assert len(list(until_stalled(fits, low=2e-4, patience=6, gain=0.85))) == count


def test_gaussian_rows_that_are_too_few_to_test_do_not_favour_a_kernel():
    found = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((100, 8))
        found.append(FilteredPCA().fit(X, np.tanh(2 * X[:, 0]) + rng.normal(0, 0.2, 100)).n_found_)
    assert np.median(found) == 1


def test_a_relu_layer_on_plenty_of_rows_is_made_exact_before_another_family_has_a_turn():
    exact = 0
    for seed in range(8):
        X = np.random.default_rng(seed).standard_normal((500, D))
        model = FilteredPCA().fit(X, np.abs(X[:, 0]) - np.abs(X[:, 1]))
        exact += model.stages_[0].loss < 1e-20 and model.n_found_ == 2
    assert exact >= 7


def test_a_nearly_exact_fit_is_trained_again_until_it_is_exact():
    X = np.random.default_rng(0).standard_normal((200, 4))
    rows = dataset(X, X[:, 0], None, most=2, knows_k=False)
    line, V = Polynomial.zero(1, 3).moved(np.array([0, 1, 1e-5, 0])), np.eye(4)[:1] + 1e-5
    near = Fit(V, line, rows.y, np.zeros(200, bool)).on(rows)
    assert refit(rows, replace(near, residuals=np.full(200, 1e-5))).loss < 1e-20


def test_an_idle_direction_is_dropped_even_if_training_without_it_goes_astray():
    X = np.random.default_rng(0).standard_normal((500, 4))
    rows = dataset(X, X[:, 0], None, most=2, knows_k=False)
    line = Polynomial.zero(2, 1).moved(np.array([0, 1, 1e-4]))
    full = Fit(np.eye(4)[:2], line, 0.1 * X[:, 3], np.zeros(500, bool))
    found = _fewest_directions(rows, full, lambda _, fit: replace(fit, residuals=X[:, 2]))
    assert found.k == 1
    assert found.loss == pytest.approx(full.loss, rel=0.01)


def test_a_kernel_learns_a_ripple_on_few_gaussian_columns():
    X = np.random.default_rng(0).standard_normal((2000, 3))
    y = np.sin(4 * X[:, 0]) * np.sin(4 * X[:, 1])
    assert FilteredPCA().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.5


def test_no_training_is_spent_on_dropping_a_direction_that_the_link_plainly_needs():
    X = np.random.default_rng(0).standard_normal((500, 4))
    rows = dataset(X, X[:, 0], None, most=2, knows_k=False)
    bowl = Polynomial.zero(2, 2).moved(np.ones(6))
    full, trained = Fit(np.eye(4)[:2], bowl, 0.1 * X[:, 3], np.zeros(500, bool)), []
    found = _fewest_directions(rows, full, lambda _, fit: trained.append(fit) or fit.on(rows))
    assert (found.k, trained) == (2, [])

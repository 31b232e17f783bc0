"""The estimators and the filter that are told the link, against what theory predicts for them."""

import itertools
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from fpca import Spectral, teachers, theory
from fpca.core.subspace import Subspace, overlap
from fpca.data import LabelNoise
from fpca.estimators.told import BayesAMP, BayesSpectral

CLEAN = LabelNoise()


def problem(family, d, ratio, noise=CLEAN, seed=0):
    rng = np.random.default_rng(seed)
    teacher, X = family(d, rng), rng.standard_normal((round(ratio * d), d))
    return teacher, X, noise.corrupt(teacher(X), rng)


def loss(teacher, model):
    X = np.random.default_rng(99).standard_normal((2000, teacher.d))
    return np.mean((model.predict(X) - teacher(X)) ** 2) / teacher.variance


def found_overlap(teacher, model):
    return overlap(teacher.subspace, Subspace(model.components_))


def linear(d, rng):
    return teachers.embed(lambda z: z[:, 0], d, rng, k=1)


@pytest.mark.parametrize(
    ("family", "ratio", "noise"),
    [
        (teachers.absolute, 1.6, CLEAN),
        (teachers.absolute, 2.5, LabelNoise(outliers=0.1)),
        (teachers.hermite, 2, CLEAN),
        (teachers.fan, 7, CLEAN),
        (teachers.staircase, 5, CLEAN),
    ],
)
def test_message_passing_is_exact_a_little_above_the_limit(family, ratio, noise):
    teacher, X, y = problem(family, 60, ratio, noise)
    model = BayesAMP(teacher.link, noise).fit(X, y)
    assert loss(teacher, model) < 1e-5
    assert model.stop_reason_ == "the fit is exact"


def test_round_off_in_a_link_does_not_part_tied_labels():
    teacher, X, y = problem(teachers.parity, 10, 60)
    assert loss(teacher, BayesAMP(teacher.link).fit(X, y)) < 1e-4


@pytest.mark.parametrize(
    ("family", "ratio", "noise"),
    [(teachers.absolute, 3, LabelNoise(0.5)), (teachers.door, 4, CLEAN)],
)
def test_message_passing_follows_state_evolution(family, ratio, noise):
    teacher, X, y = problem(family, 400, ratio, noise)
    model = BayesAMP(teacher.link, noise, starts=2).fit(X, y)
    curve = theory.optimal_curve(teacher, noise)
    assert found_overlap(teacher, model) == pytest.approx(curve.overlap(ratio), abs=0.04)
    assert loss(teacher, model) == pytest.approx(curve.test_loss(ratio), rel=0.25)


def test_below_the_weak_threshold_it_predicts_no_worse_than_a_constant():
    teacher, X, y = problem(teachers.fan, 100, 1.5)
    assert loss(teacher, BayesAMP(teacher.link, starts=2).fit(X, y)) < 1.1


@pytest.mark.parametrize("method", [BayesAMP, BayesSpectral])
def test_on_a_linear_link_both_are_ridge_regression(method):
    teacher, X, y = problem(linear, 100, 2, LabelNoise(0.7))
    ridge = np.linalg.solve(X.T @ X + 100 * 0.7**2 * np.eye(100), X.T @ y)
    (found,) = method(teacher.link, 0.7).fit(X, y).components_
    assert (found @ ridge) ** 2 > 0.99 * ridge @ ridge


def test_for_one_direction_the_linearisation_is_the_best_filter():
    teacher, X, y = problem(teachers.absolute, 300, 2)
    model = BayesSpectral(teacher.link).fit(X, y)
    scalar = Spectral(theory.best_filter(teacher, size=2**16)).fit(X, y)
    assert (model.components_[0] @ scalar.components_[0]) ** 2 > 0.97
    assert found_overlap(teacher, model) == pytest.approx(0.639, abs=0.08)
    assert model.eigenvalues_[0] == pytest.approx(1, abs=0.15)


def test_a_matrix_filter_sees_both_directions_of_a_product():
    """The best scalar filter sees only one of z₁ ± z₂, and the matrix filter holds both filters."""
    teacher, X, y = problem(teachers.product, 300, 4)
    law = theory.population(teacher, theory.best_filter(teacher, size=2**16), size=2**16)
    (outlier,) = theory.outliers(law, 4)
    found = found_overlap(teacher, BayesSpectral(teacher.link).fit(X, y))
    assert found == pytest.approx(outlier.overlap, abs=0.05)


@pytest.mark.parametrize("method", [BayesAMP, BayesSpectral])
def test_a_plain_function_on_correlated_inputs_is_learned_reproducibly(method):
    rng = np.random.default_rng(0)
    white, mixing = rng.standard_normal((600, 6)), np.eye(6) + 0.4 * rng.standard_normal((6, 6))
    X, y = white @ mixing + 5, np.abs(white[:, 0])
    model = method(np.abs, n_components=1).fit(X, y)
    assert abs(np.corrcoef(model.transform(X)[:, 0], white[:, 0])[0, 1]) > 0.99
    assert np.array_equal(clone(model).fit(X, y).components_, model.components_)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))
    assert "told the link" in model.label


@pytest.mark.parametrize("method", [BayesAMP, BayesSpectral])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "link must be"),
        ({"link": np.abs}, "n_components=k"),
        ({"link": np.abs, "n_components": 9}, "from 1 to 8"),
        ({"link": np.abs, "n_components": 2}, "one finite number for each row"),
        ({"link": lambda z: np.abs(z) + 9, "n_components": 1}, "outside the range"),
    ],
)
def test_a_link_that_cannot_be_right_is_refused(method, settings, message):
    _, X, y = problem(teachers.absolute, 12, 5)
    with pytest.raises(ValueError, match=message):
        method(**settings).fit(X, y)


@pytest.mark.parametrize(("family", "ratio"), [(teachers.hermite, 1.6), (teachers.logistic, 3)])
def test_each_step_follows_state_evolution(family, ratio):
    teacher, X, _ = problem(family, 1000, ratio)
    y = teacher.sample(teacher.subspace.coordinates(X), np.random.default_rng(1))
    model = BayesAMP(teacher.link, draw=teacher.draw, whiten=False)
    stages = itertools.islice(model.staged_fit(X, y), 12)
    steps, overlaps = np.transpose([(step, found_overlap(teacher, model)) for step in stages])
    predicted = theory.amp_limit(teacher, len(X), steps)
    assert list(steps) == list(range(12))
    assert overlaps == pytest.approx(predicted["predicted_overlap"], abs=0.07)
    assert loss(teacher, model) == pytest.approx(predicted["predicted_test_loss"][-1], abs=0.07)


def test_a_faint_overlap_grows_at_the_rate_that_the_weak_threshold_gives():
    teacher = teachers.absolute(10**5, np.random.default_rng(0))
    steps = np.array([0, 1, 2, 500])
    for ratio in (0.4, 1):
        overlaps = theory.amp_limit(teacher, ratio * teacher.d, steps)["predicted_overlap"]
        assert overlaps[1:3] / overlaps[:2] == pytest.approx(ratio / 0.5, rel=0.15)
        assert overlaps[-1] == pytest.approx(theory.optimal_curve(teacher).overlap(ratio), abs=0.03)


def test_a_staged_fit_ends_where_a_fit_does():
    teacher, X, y = problem(teachers.absolute, 40, 3, LabelNoise(0.5))
    staged, plain = BayesAMP(teacher.link, 0.5), BayesAMP(teacher.link, 0.5).fit(X, y)
    steps = list(staged.staged_fit(X, y))
    assert steps == sorted(steps)
    assert steps[-1] == plain.n_iter_
    assert np.array_equal(staged.predict(X), plain.predict(X))

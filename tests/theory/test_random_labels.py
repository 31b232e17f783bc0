"""Teachers that draw their labels, against state evolution by quadrature with the exact law."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from fpca import Spectral, teachers, theory
from fpca.core.subspace import Subspace, overlap
from fpca.estimators.told import BayesAMP, BayesSpectral

NODES, WEIGHTS = special.roots_hermitenorm(60)
WEIGHTS = WEIGHTS / WEIGHTS.sum()
COUNTS = np.arange(80)[:, None, None]


def counts(rate, d=9):
    def draw(z, rng):
        return rng.poisson(rate(z[:, 0]))

    return teachers.embed(lambda z: rate(z[:, 0]), d, np.random.default_rng(0), k=1, draw=draw)


def by_quadrature(mean, chances, ratio):
    """Return the overlap and the loss, by the recursion of Barbier and others (2019)."""
    q = 0.5
    for _ in range(30):
        z = math.sqrt(q) * NODES[:, None] + math.sqrt(1 - q) * NODES
        law = chances(z)
        gain = np.sum((law @ (WEIGHTS * NODES)) ** 2 / (law @ WEIGHTS + 1e-300), axis=0) @ WEIGHTS
        q = ratio * gain / (1 - q + ratio * gain)
    left = WEIGHTS @ (mean(z) ** 2 @ WEIGHTS - (mean(z) @ WEIGHTS) ** 2)
    return q, left / (WEIGHTS @ mean(NODES) ** 2 - (WEIGHTS @ mean(NODES)) ** 2)


def rows(teacher, ratio, seed=1):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((ratio * teacher.d, teacher.d))
    return X, teacher.draw(teacher.subspace.coordinates(X), rng)


def found_overlap(teacher, model):
    return overlap(teacher.subspace, Subspace(model.components_))


LOGISTIC = (lambda z: np.tanh(2 * z), lambda z: special.expit([4 * z, -4 * z]))
POISSON = (lambda z: np.exp(z / 2), lambda z: stats.poisson.pmf(COUNTS[:30], np.exp(z / 2)))


@pytest.mark.parametrize(
    ("teacher", "law"),
    [(teachers.logistic(9, np.random.default_rng(0), 4), LOGISTIC), (counts(POISSON[0]), POISSON)],
    ids=["logistic", "Poisson"],
)
def test_the_limit_is_that_of_the_exact_law(teacher, law):
    curve = theory.optimal_curve(teacher)
    for ratio, tolerance in [(0.5, 0.02), (2, 0.02), (10, 0.05), (1000, 0.1)]:
        q, loss = by_quadrature(*law, ratio)
        assert curve.overlap(ratio) == pytest.approx(q, abs=0.01)
        assert curve.test_loss(ratio) == pytest.approx(loss, rel=tolerance)


def test_a_gaussian_draw_adds_to_the_noise_as_in_ridge_regression():
    def draw(z, rng):
        return rng.normal(z[:, 0], 0.4)

    teacher = teachers.embed(lambda z: z[:, 0], 9, np.random.default_rng(0), k=1, draw=draw)
    curve = theory.optimal_curve(teacher, noise=0.3)
    for ratio in (0.5, 2, 20, 1000):
        slack = 1 - ratio - 0.5**2
        assert curve.test_loss(ratio) == pytest.approx((slack + math.hypot(slack, 1)) / 2, rel=0.06)


def test_counts_of_photons_have_the_weak_threshold_of_their_law():
    z = np.linspace(0, 8, 2000)
    joint = 2 * stats.norm.pdf(z) * stats.poisson.pmf(COUNTS[:, 0], z**2)
    mass, excess = (integrate.trapezoid(f * joint, z) for f in (1, z**2 - 1))
    exact, teacher = 1 / np.sum(excess**2 / mass), counts(np.square)
    assert theory.optimal_curve(teacher).thresholds[0] == pytest.approx(exact, rel=0.03)
    assert theory.best_filter(teacher, size=2**17).critical_ratio == pytest.approx(exact, rel=0.03)


def test_a_signal_too_faint_to_sample_gives_unknown_and_not_infinity():
    def draw(z, rng):
        return rng.normal(z[:, 0], 100)

    teacher = teachers.embed(lambda z: z[:, 0], 9, np.random.default_rng(0), k=1, draw=draw)
    found = theory.limits(teacher, repeats=2)
    assert np.isnan([found.weak, found.strong, *found.filters.values()]).all()
    assert "(weak threshold) unknown" in " ".join(str(found).split())
    assert "optimal_overlap" not in theory.optimal(teacher, 1e5)


def test_both_spectral_methods_reach_the_overlap_of_the_best_filter():
    teacher = counts(np.square, 300)
    best, (X, y) = theory.best_filter(teacher, size=2**17), rows(teacher, 5)
    predicted = theory.predicted_overlap(teacher, best, len(X))
    for model in (Spectral(best), BayesSpectral(teacher.link, draw=teacher.draw)):
        assert found_overlap(teacher, model.fit(X, y)) == pytest.approx(predicted, abs=0.06)


@pytest.mark.parametrize("ratio", [3, 20])
def test_message_passing_reaches_the_limit_of_logistic_regression(ratio):
    teacher = teachers.logistic(200, np.random.default_rng(0), 4)
    model = BayesAMP(teacher.link, draw=teacher.draw, starts=1, whiten=False)
    errors = [1 - found_overlap(teacher, model.fit(*rows(teacher, ratio, s))) for s in (1, 2)]
    assert np.mean(errors) == pytest.approx(1 - by_quadrature(*LOGISTIC, ratio)[0], rel=0.25)

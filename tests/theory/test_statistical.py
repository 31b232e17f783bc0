"""The statistical limit against its potential Φ, with the mutual information from entropies.

The package integrates the gain along a path, so these references share no step with it.
"""

import math

import numpy as np
import pytest
from scipy import interpolate, ndimage, special

from fpca import teachers, theory

OVERLAPS = np.r_[np.linspace(0, 0.8, 17)[:-1], 1 - np.geomspace(0.2, 1e-3, 24)]


def embedded(link, k):
    return teachers.embed(link, 9, np.random.default_rng(0), k=k)


def grid(size, reach=5):
    points = np.linspace(-reach, reach, size)
    return points, special.softmax(-(points**2) / 2)


def entropy(chances):
    return special.entr(chances).sum(axis=-1)


def of_signs(k):
    """Return I(q·I) for the sign of a product of k coordinates."""
    omega, mass = grid(600)
    ends, weights = np.linspace(0, 1, 2001), []
    for q in OVERLAPS:
        sure = np.abs(special.erf(omega * math.sqrt(q / (2 - 2 * q))))
        values, law = np.ones(1), np.ones(1)
        for _ in range(k):  # the law of a product, kept as the means of narrow bins
            values, law = np.outer(values, sure).ravel(), np.outer(law, mass).ravel()
            bins = np.digitize(values, ends)
            values, law = np.bincount(bins, law * values), np.bincount(bins, law)
            values, law = values[law > 0] / law[law > 0], law[law > 0]
        weights.append(math.log(2) - law @ entropy(np.c_[1 + values, 1 - values].clip(0) / 2))
    return np.array(weights)


def of_noisy_labels(teacher, noise, omegas, mass, side):
    """Return I(q·I) for Gaussian noise, from histograms of the label around each ω."""
    line, each = grid(side)
    xi = np.stack(np.meshgrid(*[line] * teacher.k), axis=-1).reshape(-1, teacher.k)
    each = np.prod(np.meshgrid(*[each] * teacher.k), axis=0).ravel()

    def left(q):
        laws = []
        for omega in omegas:
            y = teacher.label(math.sqrt(q) * omega + math.sqrt(1 - q) * xi)
            place, share = np.divmod((y.clip(-9, 9) + 10) / (noise / 6), 1)
            sides = [
                np.bincount(place.astype(int) + up, each * np.abs(1 - up - share), 1300)
                for up in (0, 1)
            ]
            laws.append(sum(sides))
        return mass @ entropy(ndimage.gaussian_filter1d(np.array(laws), 6))

    entropies = np.array([left(q) for q in OVERLAPS])
    return entropies[0] - entropies


def best_overlaps(information, k, ratios):
    """Return the q that maximises Φ(q·I) at each n/d."""
    logs = np.linspace(0, -math.log1p(-OVERLAPS[-1]), 4000)
    q, smooth = -np.expm1(-logs), interpolate.CubicSpline(-np.log1p(-OVERLAPS), information)
    return q[np.argmax(np.outer(ratios, smooth(logs)) + k * (q - logs) / 2, axis=1)]


def assert_follows(curve, information, k, ratios, slack=0.015):
    """Each overlap must be right within 0.01, at an n/d that is off by at most the `slack`."""
    low, high = (best_overlaps(information, k, ratios * (1 + off)) for off in (-slack, slack))
    assert np.all((low - 0.01 <= curve.overlap(ratios)) & (curve.overlap(ratios) <= high + 0.01))


def test_one_direction_under_noise():
    teacher = embedded(lambda z: np.cos(3 * z[:, 0]), 1)
    omega, mass = grid(101)
    information = of_noisy_labels(teacher, 0.1, omega[:, None], mass, 600)
    curve = theory.optimal_curve(teacher, 0.1, statistical=True)
    assert_follows(curve, information, 1, np.geomspace(0.5, 4, 200))
    assert curve.overlap(1.6) == 0 and curve.overlap(1.8) > 0.9


def test_two_directions_under_noise():
    teacher = teachers.fan(9, np.random.default_rng(0))
    squares, mass = special.roots_laguerre(12)
    # The fan repeats itself, up to its sign and a mirror, after an eighth of a half turn.
    angles = (np.arange(3) + 0.5) * np.pi / 24
    omegas = np.multiply.outer(np.sqrt(2 * squares), np.c_[np.cos(angles), np.sin(angles)])
    information = of_noisy_labels(teacher, 0.3, omegas.reshape(-1, 2), np.repeat(mass / 3, 3), 100)
    curve = theory.optimal_curve(teacher, 0.3, statistical=True)
    assert_follows(curve, information, 2, np.geomspace(3.95, 8, 100))
    # The grid is too coarse for the low branch, but it places the jump.
    assert max(curve.overlap(3.7), *best_overlaps(information, 2, [3.7])) < 0.2
    assert curve.overlap(4) > 0.9 > 0.5 > theory.optimal_curve(teacher, 0.3).overlap(4)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_sign_of_a_product(k):
    teacher = embedded(lambda z: np.sign(z.prod(axis=1)), k)
    curve = theory.optimal_curve(teacher, statistical=True)
    assert_follows(curve, of_signs(k), k, np.geomspace(0.2, 10 * k, 300))
    if k < 3:  # there is no hard phase
        assert curve.table() == pytest.approx(theory.optimal_curve(teacher).table())


def test_a_link_without_an_efficient_limit_has_this_one():
    found = theory.assess(teachers.sign_product(9, np.random.default_rng(0), order=3))
    assert found.weak == found.strong == math.inf
    assert abs(found.statistical.weak - 9.57) < 2 * found.statistical.errors.weak < 0.4
    assert "weak threshold) ∞ 9." in " ".join(str(found).split())


@pytest.mark.parametrize(
    ("link", "k"), [(lambda z: np.abs(z[:, 0]), 1), (lambda z: z.prod(axis=1), 3)]
)
def test_a_continuous_link_is_exact_from_as_many_labels_as_unknowns(link, k):
    curve = theory.optimal_curve(embedded(link, k), statistical=True)
    assert curve.ratio_for_loss(1e-3) == pytest.approx(k, rel=0.01)
    assert (curve.overlap(1.02 * k), curve.test_loss(1.02 * k)) == (1, 0)


def test_an_exact_direction_leaves_a_parity_as_it_is_alone():
    """|y| gives z₄ away from n = d on, and the sign of y is then the parity of the other three."""
    values = theory.optimal(teachers.masked(9, np.random.default_rng(0), mask=2), 5.0)
    ratios, overlaps, losses = values["statistical_curve"].T
    assert values["statistical_overlap"] == pytest.approx(1 / 4) == values["optimal_overlap"]
    assert [values[f"optimal_overlap/{j}"] for j in (1, 2, 3, 4)] == pytest.approx(
        [0, 0, 0, 1], abs=0.01
    )
    assert ratios[np.argmax(overlaps > 0.5)] == pytest.approx(9.57, rel=0.03)
    assert min(np.diff(column).min() for column in (ratios, overlaps, -losses)) > -1e-9


def test_a_fast_wave_is_easy_with_time_and_nearly_invisible_without():
    """For cos 3z, E[z² − 1 | y] is about −9·exp(−9/2)·2y, whose mean square is 162·exp(−9)."""
    slow, fast = (embedded(lambda z, w=w: np.cos(w * z[:, 0]), 1) for w in (3, 8))
    assert theory.optimal_curve(slow).thresholds[0] == pytest.approx(math.exp(9) / 162, rel=0.1)
    for teacher in (slow, fast):
        curve = theory.optimal_curve(teacher, statistical=True)
        assert curve.ratio_for_loss(1e-3) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("link", [2, 3])
def test_unlimited_time_never_hurts_on_a_random_link(link):
    values = theory.optimal(teachers.random_link(9, np.random.default_rng(0), link=link), 1.0)
    ratios = np.geomspace(0.1, 1e3, 300)
    efficient = np.interp(ratios, *values["optimal_curve"].T[:2])
    assert np.all(np.interp(1.02 * ratios, *values["statistical_curve"].T[:2]) > efficient - 0.01)

"""State evolution against published thresholds, closed forms and independent quadrature.

The values of Barbier, of Aubin and of Troiani and their coauthors are quoted without a check
against the papers' full texts. The sizes of the estimates were chosen with some of these links in
view.
"""

import math
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy import integrate, special, stats

from fpca import teachers, theory
from fpca.core.filters import Identity, Quantile
from fpca.data import LabelNoise
from fpca.numerics import digests
from fpca.theory import evolution


def built(family, d=9, **settings):
    return family(d, np.random.default_rng(0), **settings)


def embedded(link, k):
    return teachers.embed(link, 9, np.random.default_rng(0), k=k)


@cache
def limits_of_abs():
    return theory.limits(built(teachers.absolute), own={"mine": Quantile(0.3)})


def test_phase_retrieval_has_its_published_thresholds():
    """Mondelli and Montanari (2019) give ½, and Barbier and others (2019) give 1.13."""
    found = limits_of_abs()
    assert found.weak == pytest.approx(0.5, rel=0.005)
    assert found.strong == pytest.approx(1.13, rel=0.01)
    assert 0 < found.errors.weak < 0.002
    assert 0 < found.errors.strong < 0.01


def test_each_filter_has_its_threshold():
    found = limits_of_abs().filters
    for name, keep in (("quantile", 0.1), ("mine", 0.3), ("lipschitz", special.erfc(1))):
        tau = stats.norm.isf(keep / 2)
        excess = 2 * tau * stats.norm.pdf(tau) / keep  # E[s² | kept] − 1
        assert found[name] == pytest.approx(1 / (keep * excess**2), rel=1e-3)
    assert found["best"] == pytest.approx(0.5, rel=1e-3)
    assert found["best"] < found["adaptive"] < found["quantile"]
    assert found["identity"] == found["square"] == math.inf  # their noise has no upper edge


def test_the_text_gives_each_value_with_its_error():
    lines = [" ".join(line.split()) for line in str(limits_of_abs()).splitlines()]
    for start in ("reaches a test loss of 0.001 1.1", "identity ∞", "best (told the link) 0.500"):
        assert any(line.startswith(start) for line in lines), start
    assert "lipschitz 0.9129 ± 0.0001" in lines


@pytest.mark.parametrize(
    ("link", "k", "thresholds", "tolerance"),
    [
        # The symmetric door of Barbier and others (2019).
        (lambda z: np.abs(z[:, 0]) > 0.6745, 1, [1.36], 0.005),
        # The examples of Troiani and others (2025), and of Defilippis and others (2025).
        (lambda z: z.prod(axis=1), 2, [0.59375] * 2, 0.01),
        (lambda z: np.sign(z.prod(axis=1)), 2, [math.pi**2 / 4] * 2, 0.01),
        (lambda z: np.sign(z.prod(axis=1)), 3, [math.inf] * 3, 0),
        (lambda z: np.sum(z**2, axis=1), 4, [2] * 4, 0.02),
        (lambda z: np.sum(z**2, axis=1), 8, [4] * 8, 0.02),
        (lambda z: np.arctan(z[:, 0] / z[:, 1]), 2, [1] * 2, 0.02),
        # The two units of a committee part ways at 2.04 (Aubin and others, 2018).
        (lambda z: np.sign(z).sum(axis=1), 2, [0, 2.04], 0.03),
    ],
    ids=["door", "product", "sign 2", "sign 3", "norm 4", "norm 8", "ratio", "committee"],
)
def test_published_thresholds_of_each_direction(link, k, thresholds, tolerance):
    found = theory.optimal_curve(embedded(link, k))
    assert found.thresholds == pytest.approx(thresholds, rel=tolerance)


def test_a_known_direction_reveals_a_parity_that_is_invisible_alone():
    """Once z₁ is known, what is left is sign(z₂z₃), whose threshold is π²/4."""
    found = theory.optimal_curve(embedded(lambda z: z[:, 0] ** 2 + np.sign(z.prod(axis=1)), 3))
    assert 0.5 < found.thresholds[0] < 0.65
    assert found.thresholds[1:] == pytest.approx([math.pi**2 / 4] * 2, rel=0.03)


def test_the_truth_lies_within_two_errors_where_the_label_s_law_has_a_jump():
    """Given y, z₁² is y − 1 or y + 1, and the first of these sets in abruptly at y = 1."""
    root = np.linspace(0, 9, 20_001)[1:]  # of y − 1
    near, far = (stats.norm.pdf(z) / z for z in (root, np.sqrt(root**2 + 2)))
    above = (near * (root**2 - 1) + far * (root**2 + 1)) ** 2 / (near + far) * root
    below = integrate.quad(lambda z: (z**2 - 1) ** 2 * stats.norm.pdf(z), 0, math.sqrt(2))[0]
    exact = 1 / (below + integrate.trapezoid(above, root))
    teacher = embedded(lambda z: z[:, 0] ** 2 + np.sign(z.prod(axis=1)), 3)
    found = theory.limits(teacher, repeats=2, filters=False)
    assert abs(found.weak - exact) < 2 * found.errors.weak < 0.02


def test_the_errors_cover_the_thresholds_of_steps_and_doors():
    omega = np.linspace(-7, 7, 4001)

    def ratio(q, low, high):
        """Return the n/d that holds the overlap q, for the label 1[low < z < high]."""
        ends = (np.array([[low], [high]]) - math.sqrt(q) * omega) / math.sqrt(1 - q)
        chance, pull = np.diff([special.ndtr(ends), stats.norm.pdf(ends)], axis=1)[:, 0]
        return q / (special.softmax(-(omega**2) / 2) @ (pull**2 / (chance - chance**2).clip(1e-14)))

    covered = []
    for low, high in [(-0.3, 0.3), (-0.6745, 0.6745), (-1.2, 1.2), (0, 50), (1, 50)]:
        teacher = embedded(lambda z, a=low, b=high: (a < z[:, 0]) & (z[:, 0] < b), 1)
        found = theory.limits(teacher, filters=False)
        pairs = zip(
            [found.weak, *found.halfway], [found.errors.weak, *found.errors.halfway], strict=True
        )
        for q, (value, error) in zip([1e-8, 0.5], pairs, strict=True):
            covered.append(abs(value - ratio(q, low, high)) < 2 * error + 1e-5 and error < 0.03)
        for q in (0.05, 0.123, 0.3, 0.5, 0.7):
            reached = theory.optimal_curve(teacher).overlap(
                ratio(q, low, high) * np.array([0.99, 1.01])
            )
            assert reached[0] - 0.002 < q < reached[1] + 0.002
    assert np.mean(covered) >= 0.9


def test_the_committee_just_after_its_units_part_ways():
    """The overlaps are those of Aubin and others (2018)."""
    found = theory.optimal_curve(embedded(lambda z: np.sign(z).sum(axis=1), 2))
    assert found.overlap([2.2, 2.45]) == pytest.approx([0.401, 0.484], abs=0.01)


def test_a_direction_that_stays_unseen_leaves_a_floor():
    teacher = embedded(lambda z: z[:, 0] + np.sign(z[:, 1:].prod(axis=1)), 4)
    found = theory.optimal_curve(teacher)
    assert list(found.thresholds) == [0, math.inf, math.inf, math.inf]
    assert (found.overlap(1e4), found.test_loss(1e4)) == pytest.approx((1 / 4, 1 / 2), rel=0.02)
    assert found.ratio_for_loss(0.1) == math.inf


def test_a_link_that_cannot_leave_zero_overlap_gets_infinity_everywhere():
    found = theory.limits(built(teachers.sign_product, order=3), repeats=2)
    assert {found.weak, found.strong, *found.halfway, *found.filters.values()} == {math.inf}


def test_a_staircase_is_seen_at_once_and_learned_step_by_step():
    found = theory.limits(built(teachers.staircase), repeats=2, filters=False)
    assert found.directions == (0, 0, 0)
    assert np.all(np.diff([*found.halfway, found.strong]) > 0.3)
    assert found.strong == pytest.approx(3, rel=0.02)  # no method can do with fewer than k·d


def test_the_product_of_three_against_quadrature():
    """Given z₁, the label has the density K₀(|y/z₁|)/(π|z₁|), and E[zzᵀ | y] is a multiple of I."""
    y, z = np.geomspace(1e-8, 80, 500), np.geomspace(1e-10, 8, 1500)[:, None]
    joint = 4 * stats.norm.pdf(z) * special.k0(y / z) / (np.pi * z)
    mass, excess = (integrate.trapezoid(f * joint, z[:, 0], axis=0) for f in (1, z**2 - 1))
    found = theory.optimal_curve(built(teachers.product, order=3))
    assert 1 / found.thresholds == pytest.approx(integrate.trapezoid(excess**2 / mass, y), rel=0.02)


@pytest.mark.parametrize(
    "noise",
    [
        LabelNoise(0.5),
        LabelNoise(0.3, "laplace"),
        LabelNoise(0.5, "student"),
        LabelNoise(0.2, outliers=0.2),
    ],
    ids=["gaussian", "laplace", "student", "outliers"],
)
def test_the_weak_threshold_under_noise_against_quadrature(noise):
    y, z = np.linspace(-8, 14, 1500), np.linspace(0, 7, 700)[:, None]
    genuine = np.exp(noise.law.log_density((y - z) / noise.noise)) / noise.noise
    given_z = (1 - noise.outliers) * genuine + noise.outliers * stats.norm.pdf(y, scale=30)
    joint = 2 * stats.norm.pdf(z) * given_z
    mass, excess = (integrate.trapezoid(f * joint, z[:, 0], axis=0) for f in (1, z**2 - 1))
    exact = 1 / integrate.trapezoid(excess**2 / mass, y)
    teacher = built(teachers.absolute)
    assert theory.optimal_curve(teacher, noise).thresholds[0] == pytest.approx(exact, rel=0.015)
    assert theory.best_filter(teacher, noise, 2**17).critical_ratio == pytest.approx(
        exact, rel=0.02
    )


@pytest.mark.parametrize("noise", [0.1, 0.3, 1, 3])
def test_a_noisy_linear_link_follows_ridge_regression(noise):
    found = theory.optimal_curve(embedded(lambda z: z[:, 0], 1), noise)
    for ratio in np.geomspace(0.05, 1e4, 60):
        slack = 1 - ratio - noise**2
        exact = (slack + math.sqrt(slack**2 + 4 * noise**2)) / 2
        assert found.test_loss(ratio) == pytest.approx(exact, rel=0.01)
        assert found.overlap(ratio) == pytest.approx(1 - exact, abs=0.003)


def test_the_perceptron_has_the_error_of_opper_and_haussler():
    """Its Bayes error, arccos(√overlap)/π, tends to 0.442·d/n (Opper and Haussler, 1991)."""
    found = theory.optimal_curve(embedded(lambda z: np.sign(z[:, 0]), 1))
    for ratio in (20, 100, 3000):
        error = math.acos(math.sqrt(found.overlap(ratio))) / math.pi
        assert error * ratio == pytest.approx(0.442, rel=0.05)


def fan_ratio_on_a_grid(teacher, order, overlap, side=64, cells=24, rows=48):
    """Return the n/d at which `overlap` is a fixed point. By symmetry, Q is a multiple of I."""
    line = special.ndtri((np.arange(side) + 0.5) / side)
    xi = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2) / line.std()
    shares = special.ndtr(math.sqrt(3) * special.ndtri(np.arange(1, cells) / cells))
    cuts = np.unique(np.ceil(shares * len(xi) / 16).astype(int) * 16)[:-1]
    gain = 0
    for row in range(rows):
        radius = math.sqrt(-2 * overlap * math.log(1 - (row + 0.5) / rows))
        angle = row * 0.618034 * 2 * math.pi / order
        known = radius * np.array([math.cos(angle), math.sin(angle)])
        ranked = xi[np.argsort(teacher.label(known + math.sqrt(1 - overlap) * xi))]
        gain += sum(np.sum(part.sum(axis=0) ** 2) / len(part) for part in np.split(ranked, cuts))
    return overlap / (gain / (2 * rows * len(xi)))


@pytest.mark.parametrize("order", [4, 8, 16])
def test_the_fans_against_a_sum_over_a_grid(order):
    """A fan is learned once n/d has passed every fixed point on the way to full overlap."""
    teacher = built(teachers.fan, order=order)
    strong = max(fan_ratio_on_a_grid(teacher, order, q) for q in 1 - np.geomspace(0.7, 0.03, 10))
    assert theory.optimal_curve(teacher).ratio_for_loss(1e-3) == pytest.approx(strong, rel=0.04)


def test_for_one_even_direction_the_best_filter_attains_the_weak_threshold():
    found = theory.limits(built(teachers.hermite, order=4), repeats=2)
    assert found.weak == pytest.approx(found.filters["best"], rel=0.005)
    assert found.weak - 2 * found.errors.weak < min(found.filters.values())


@pytest.mark.parametrize("seed", range(3))
def test_a_filter_whose_moment_vanishes_can_still_have_an_outlier(seed):
    """E[He₄(z)·(z² − 1)] is zero, yet the rows near the least label lift an eigenvalue out."""
    law = theory.population(built(teachers.hermite, order=4), Identity(), size=2**15, seed=seed)
    ratio = theory.critical_ratio(law)
    assert [len(theory.outliers(law, factor * ratio)) for factor in (0.99, 1.01)] == [0, 1]


def test_tied_labels_count_for_less():
    """Half of a ReLU's labels are zero, so exact recovery needs n = 2d."""
    found = theory.optimal_curve(embedded(lambda z: z[:, 0].clip(0), 1))
    assert found.ratio_for_loss(1e-4) == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize("link", [2, 3])
def test_more_samples_never_hurt_on_a_random_link(link):
    ratios, overlaps, losses = (
        theory.optimal_curve(built(teachers.random_link, link=link)).table().T
    )
    assert (ratios[0], overlaps[0]) == (0, 0)
    assert min(np.diff(column).min() for column in (ratios, overlaps, -losses)) > -1e-9
    assert overlaps[-1] == pytest.approx(1, abs=1e-3)


def test_a_curve_is_computed_once_for_each_link_and_shared_through_a_folder(tmp_path, monkeypatch):
    calls, evolve = [], evolution.evolve
    monkeypatch.setattr(evolution, "evolve", lambda one: calls.append(one) or evolve(one))
    results = []
    for d in (5, 50):  # as in two processes
        monkeypatch.setattr("fpca.theory.cache._known", {})
        results += [theory.optimal(built(teachers.absolute, d), 1.0, cache=tmp_path) for _ in "ab"]
    assert len(calls) == 1
    assert len({result["optimal_overlap"] for result in results}) == 1
    theory.optimal(built(teachers.absolute), 1.0, noise=0.1, cache=tmp_path)
    assert len(calls) == 2
    for path in tmp_path.glob("*.json"):
        path.write_bytes(b"cut short")
    monkeypatch.setattr("fpca.theory.cache._known", {})
    again = theory.optimal(built(teachers.absolute), 1.0, cache=tmp_path)
    assert again["optimal_overlap"] == results[0]["optimal_overlap"]


def test_a_shared_limit_does_not_outlive_an_edit_of_the_noise(tmp_path):
    shutil.copytree(digests.PACKAGE, tmp_path / "fpca")
    program = (
        "import pathlib, numpy, fpca.teachers, fpca.theory.cache as cache;"
        "teacher = fpca.teachers.absolute(3, numpy.random.default_rng(0));"
        "print(cache.remembered('time', teacher, __import__('time').time, pathlib.Path('kept')))"
    )

    def answer():
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)

    first = answer()
    assert answer() == first
    with (tmp_path / "fpca/data/noise.py").open("a") as file:
        file.write("SCALE = 2\n")
    assert answer() != first


def test_what_cannot_be_computed_is_refused_or_left_out():
    wide = built(teachers.committee, width=9)
    assert theory.optimal(wide, 10) == {}
    with pytest.raises(ValueError, match="at most 8 directions"):
        theory.limits(wide)
    for name, value in (("level", 0), ("level", 1.5), ("repeats", 1), ("noise", -1)):
        with pytest.raises(ValueError, match=name):
            theory.limits(built(teachers.absolute), **{name: value})


def test_links_that_differ_by_a_constant_have_the_same_limit():
    plain, shifted = (
        theory.optimal_curve(embedded(lambda z, c=c: c + np.abs(z[:, 0]), 1)) for c in (0, 50)
    )
    assert plain.test_loss(0.3) == pytest.approx(1)  # the best constant
    ratios = [0.3, 0.8, 1.05]
    assert shifted.test_loss(ratios) == pytest.approx(plain.test_loss(ratios), rel=0.01)
    assert shifted.ratio_for_loss(1e-3) == pytest.approx(plain.ratio_for_loss(1e-3), rel=0.01)

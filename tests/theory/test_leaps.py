"""The two leaps against closed forms, on links that are rotated, shifted or drawn at random."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from fpca import teachers, theory
from fpca.core.network import Network
from fpca.teachers.links import Function


def built(family, **settings):
    return family(40, np.random.default_rng(0), **settings)


def both(teacher):
    found = theory.leaps(teacher)
    return found.information, found.generative


def disguised(link, k):
    """Return the teacher of a rotated, scaled and shifted link, which can only be called."""
    turn = stats.ortho_group.rvs(k, random_state=k) if k > 1 else -np.eye(1)
    return teachers.embed(lambda z: 3 - 2 * link(z @ turn), 9, np.random.default_rng(0), k=k)


def he(order, z):
    return special.eval_hermitenorm(order, z)


def sign(z):
    return np.sign(z.prod(axis=1))


CLOSED_FORMS = {
    "He3": (lambda z: he(3, z[:, 0]), 1, (3, 1)),
    "He4": (lambda z: he(4, z[:, 0]), 1, (4, 2)),
    "He12": (lambda z: he(12, z[:, 0]), 1, (12, 2)),
    "a faint linear term": (lambda z: he(4, z[:, 0]) + 1e-3 * z[:, 0], 1, (1, 1)),
    "bump": (lambda z: z[:, 0] ** 2 * np.exp(-(z[:, 0] ** 2)), 1, (4, 4)),
    "product": (lambda z: z.prod(axis=1), 3, (3, 2)),
    "staircase": (lambda z: z.cumprod(axis=1).sum(axis=1), 4, (1, 1)),
    "sign of 3": (sign, 3, (3, 3)),
    "sign of 4": (sign, 4, (4, 4)),
    "masked": (lambda z: sign(z[:, :3]) * he(4, z[:, 3]), 4, (7, 3)),
    "fan": (built(teachers.fan, order=8).label, 2, (8, 2)),
    "parity, with its round-off": (built(teachers.parity).link, 4, (4, 2)),
    # An error in the first direction must not pass for a sight of the others.
    "a line, then a parity": (lambda z: z[:, 0] + sign(z[:, 1:]), 4, (3, 3)),
    "a jump, then He4": (lambda z: np.sign(z[:, 0] - 0.3) + he(4, z[:, 1]), 2, (4, 2)),
    "a faint second term": (lambda z: z[:, 0] + 0.01 * he(3, z[:, 1]), 2, (3, 1)),
    # What is known lowers the next order, whatever its own degree in that term is.
    "a square, then a parity": (lambda z: z[:, 0] ** 2 + sign(z), 3, (2, 2)),
    "a step of degree 10": (lambda z: z[:, 0] + he(9, z[:, 0]) * z[:, 1] / 600, 2, (1, 1)),
}


@pytest.mark.parametrize(("link", "k", "expected"), CLOSED_FORMS.values(), ids=CLOSED_FORMS)
def test_closed_forms(link, k, expected):
    assert both(disguised(link, k)) == expected


@pytest.mark.parametrize(
    ("family", "orders"), [(teachers.fan, [2, 4, 6, 16, 50, 200]), (teachers.parity, [2, 4, 6, 10])]
)
def test_the_fan_and_parity_at_every_order(family, orders):
    for order in orders:
        assert both(built(family, order=order)) == (order, 2)
    assert both(built(family, order=1)) == (1, 1)


def test_an_even_layer_whose_first_tensor_misses_a_direction():
    """|z₁| has the order 2, and the fan of order 4 beside it still has to be found."""
    fan = built(teachers.fan).link
    first = np.block(
        [[np.array([[1], [-1]]), np.zeros((2, 2))], [np.zeros((8, 1)), fan.weights[0]]]
    )
    link = Network([first, np.r_[1, 1, fan.weights[1][0]]])
    assert both(teachers.embed(link, 9, np.random.default_rng(0))) == (4, 2)


def test_units_that_can_be_swapped_need_the_second_order():
    """z₁ − z₃ changes its sign under a symmetry of the committee, so no mean reveals it."""
    assert both(built(teachers.committee)) == (2, 2)


@pytest.mark.parametrize("seed", range(6))
def test_a_sum_on_separate_coordinates_has_the_larger_order(seed):
    rng = np.random.default_rng(seed)
    orders, weight = rng.integers(1, 7, size=2), rng.uniform(0.3, 1)
    scales = [1, weight] / np.sqrt(special.factorial(orders))
    found = both(disguised(lambda z: he(orders, z) @ scales, 2))
    assert found == (orders.max(), 1 if np.all(orders % 2) else 2)


def test_random_labels_reveal_what_their_mean_hides():
    assert both(built(teachers.logistic)) == (1, 1)

    def draw(z, rng):
        return he(3, z[:, 0]) + np.abs(z[:, 1]) * rng.standard_normal(len(z))

    rng = np.random.default_rng(0)
    teacher = teachers.embed(lambda z: he(3, z[:, 0]), 9, rng, k=2, draw=draw)
    assert both(teacher) == (3, 2)
    assert "generative leap is also about 1 more" in str(theory.leaps(teacher))


def test_what_is_out_of_reach_is_said_in_words_and_never_logged_as_a_number():
    high = theory.leaps(disguised(lambda z: he(18, z[:, 0]), 1))
    assert high.columns() == {"teacher.leaps": "above 8, 2", "teacher.generative_leap": 2}
    assert "CSQ methods need more than d^4 samples" in str(high)
    wide = theory.leaps(built(teachers.committee, width=30))
    assert wide.columns() == {"teacher.leaps": "unknown, unknown"}
    # The true leaps are 1, but no order below 7 holds as much as 1e-14 of the variance.
    assert both(disguised(lambda z: np.sin(7 * z[:, 0]), 1))[0] == "unknown"


@pytest.mark.parametrize(
    ("link", "k"),
    [
        (lambda z: np.sin(8 * z[:, 0]), 1),
        (lambda z: np.cos(20 * z[:, 0]), 1),
    ],
)
def test_a_fast_wave_is_not_said_to_have_a_high_leap(link, k):
    assert both(disguised(link, k))[0] == "unknown"


def test_a_sum_of_many_terms_has_the_leaps_of_its_terms():
    def plain(link, k):
        return teachers.embed(link, 20, np.random.default_rng(0), k=k)

    for k in (16, 20):
        assert both(plain(lambda z: he(4, z).sum(axis=1), k)) == (4, 2)
    assert both(plain(lambda z: he(3, z[:, 0]) + sign(z[:, 1:]), 5)) == (4, 4)
    # Each term has the leaps 1, but their means merge into one direction.
    assert both(plain(lambda z: np.tanh(z).sum(axis=1), 2)) == (2, 2)


def test_the_luck_of_random_labels_does_not_pass_for_a_higher_leap():
    def drawn(mean, draw):
        return teachers.embed(lambda z: mean(z[:, 0]), 9, np.random.default_rng(0), k=1, draw=draw)

    def mean(z):
        return np.tanh((z**2 - 1 + 0.01 * z) / 2)

    def signs(z, rng):
        return np.sign(mean(z[:, 0]) - rng.uniform(-1, 1, len(z)))

    assert both(drawn(mean, signs)) == (1, 1)
    assert both(drawn(lambda z: z, lambda z, rng: rng.normal(z[:, 0], 100))) == (1, 1)
    faint = drawn(lambda z: he(4, z), lambda z, rng: rng.normal(he(4, z[:, 0]), 3000))
    assert both(faint) == (4, "unknown")


def test_a_link_that_fails_where_no_sample_falls_does_not_fail_a_run():
    link = Function(lambda z: np.sqrt(8 - z[:, 0]) * np.sqrt(8 + z[:, 0]), 1)
    assert both(replace(built(teachers.door), link=link)) == ("unknown", "unknown")


def test_the_text_says_what_the_leaps_mean():
    text = str(theory.leaps(built(teachers.fan)))
    assert "CSQ methods need about d^2 samples, and the best known methods about d." in text
    assert "bounded queries" in text
    assert [theory.exponent(leap) for leap in (1, 2, 3, 7)] == [1, 1, 1.5, 3.5]

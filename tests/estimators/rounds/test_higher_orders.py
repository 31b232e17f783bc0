"""The default's rounds on links that no second moment sees, and the limits on their work."""

import numpy as np
import pytest

from fpca import FilteredPCA, Literal, teachers
from fpca.core.filters import Adaptive, Identity
from fpca.core.source import Rows
from fpca.core.subspace import Subspace, overlap
from fpca.data import Stored
from fpca.estimators.rounds import higher_orders
from fpca.estimators.whitening.transform import white_rows
from fpca.nets import Fitted


def sign(z):
    return np.sign(z.prod(axis=1))


def rounds(X, y, **settings):
    return FilteredPCA(refine=False, **settings).fit(X, y)


def orders(model):
    return [record.order for record in model.rounds_ if record.order]


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


LINKS = {  # k, d, n, the highest order that the rounds need, and the link
    "sign of 3": (3, 32, 1300, 3, lambda z: sign(z[:, :3])),
    "sign of 4": (4, 16, 2400, 4, lambda z: sign(z[:, :4])),
    "bump": (1, 16, 2400, 4, lambda z: z[:, 0] ** 2 * np.exp(-(z[:, 0] ** 2))),
    "masked": (4, 24, 2400, 3, lambda z: sign(z[:, :3]) * z[:, 3]),
    "after a step": (4, 24, 2400, 3, lambda z: np.sign(z[:, 3]) + 0.7 * sign(z[:, :3])),
}


@pytest.mark.parametrize("name", LINKS)
def test_the_rounds_find_a_leap_and_its_number_of_directions(name):
    (k, d, n, order, link), hits = LINKS[name], 0
    for seed in range(5):
        frame, X = Subspace.random(k, d, np.random.default_rng(100 + seed)), gaussian(n, d, seed)
        model = rounds(X, link(frame.coordinates(X)))
        hits += order in orders(model) and overlap(frame, Subspace(model.components_)) > 0.81
    assert hits >= 3


def test_a_parity_is_found_under_a_stronger_slope():
    covered = []
    for seed in range(3):
        X = gaussian(2400, 24, seed)
        model = rounds(X, X[:, 3] + 0.5 * sign(X[:, :3]))
        covered.append(np.sum(model.components_[:, :4] ** 2) / 4)
    assert np.median(covered) > 0.9


@pytest.mark.parametrize(("order", "n"), [(3, 700), (4, 2500)])
def test_a_sparse_parity_of_signs_is_found(order, n):
    hits = 0
    for seed in range(3):
        X = np.sign(gaussian(n, 30, seed))
        model = rounds(X, X[:, :order].prod(axis=1))
        hits += overlap(Subspace(np.eye(30)[:order]), Subspace(model.components_)) > 0.85
    assert hits >= 2


def test_the_first_moment_comes_before_any_tensor():
    X = gaussian(2000, 10)
    assert orders(rounds(X, np.sign(np.sin(2 * X[:, 0]))))[0] == 1


def test_only_the_default_filter_goes_beyond_the_second_moment_and_only_up_to_max_order():
    X = gaussian(2000, 10)
    y = sign(X[:, :3])
    assert orders(rounds(X, y, max_order=3, level=1e-3))[0] == 3
    assert not orders(rounds(X, y, max_order=2, level=1e-3))
    assert not orders(rounds(X, y, filter=Identity(), level=1e-3))
    assert not orders(Literal(3, Adaptive(), Fitted(), level=1e-3).fit(X, y))


def test_a_round_adds_no_more_directions_than_were_asked_for():
    X = gaussian(2000, 10)
    model = rounds(X, sign(X[:, :3]), n_components=2, level=1e-3)
    assert model.n_found_ == 2 and model.stop_reason_ == "reached k = 2"


def test_the_reason_names_the_orders_that_the_budget_limited(monkeypatch):
    X, y = gaussian(4000, 40), gaussian(4000, 1, seed=1)[:, 0]
    monkeypatch.setattr(higher_orders, "BUDGET", 5e8)
    model = rounds(X, y, level=1e-3)
    rows = model.rounds_[0].budgeted[3]
    assert model.stop_reason_.endswith(f"budget cut order 3 to {rows:,} rows and ruled out order 4")
    # Where n gives an order no chance, the budget is not to blame.
    assert rounds(X[:240], y[:240], level=1e-3).stop_reason_.endswith("the noise edge")


def test_no_tensor_is_formed_of_noise_under_a_good_fit(monkeypatch):
    monkeypatch.setattr(higher_orders, "BUDGET", 0)  # an order that is tried would be ruled out
    X = gaussian(4000, 10)
    model = rounds(X, X[:, 0] + 0.7 * gaussian(4000, 1, seed=1)[:, 0], n_components=3)
    assert "noise edge" in model.stop_reason_ and not model.rounds_[-1].budgeted


def test_no_tensor_is_formed_while_order_2_is_near_its_threshold(monkeypatch):
    monkeypatch.setattr(higher_orders, "BUDGET", 0)
    spared = 0
    for seed in range(5):
        teacher = teachers.parity(48, np.random.default_rng(seed))
        model = rounds(*Stored(teacher, 3500, seed=seed).arrays())
        spared += "budget" not in model.stop_reason_
    assert spared >= 3


def test_an_order_that_the_budget_rules_out_claims_no_memory():
    source = Rows(np.broadcast_to(0.0, (100_000, 1000)), np.zeros(100_000))
    costs = [FilteredPCA(max_order=order).preflight(source).memory for order in (2, 4)]
    assert costs[0] == costs[1]


LAWS = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "sparse binary": lambda rng, shape: 1.0 * (rng.random(shape) < 0.05),
}


def passes(X, y, order, level):
    rows = white_rows(Rows(X, y))[1]
    filters = higher_orders.rank_filters(rows.y, np.zeros((rows.n, 0)))
    nothing = Subspace.zero(rows.d)
    return higher_orders.tested_tensor(rows, nothing, filters, order, level, 4, exact=False).passed


@pytest.mark.parametrize("law", LAWS)
def test_the_test_of_a_tensor_has_its_level(law):
    rng = np.random.default_rng(0)
    passed = sum(
        passes(LAWS[law](rng, (300, 6)), rng.standard_normal(300), 3 + trial % 2, 0.1)
        for trial in range(60)
    )
    assert passed <= 13  # a level of 0.1 exceeds this with a chance of 0.2%


def test_copies_of_a_row_are_no_evidence():
    rng = np.random.default_rng(0)
    for _ in range(3):
        copied = rng.permutation(np.repeat(np.arange(150), 8))
        assert not passes(rng.standard_normal((150, 8))[copied], rng.random(150)[copied], 3, 1e-4)

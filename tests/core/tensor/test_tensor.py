"""The filtered tensor against its definition, and the estimators that take its order."""

import itertools
import math

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermeval
from threadpoolctl import threadpool_limits

from fpca import Spectral, teachers
from fpca.baselines import Hermite, Leap
from fpca.core.filters import Adaptive, Identity, Quantile, Square
from fpca.core.subspace import Subspace, overlap
from fpca.core.tensor.filtered import Tensor
from fpca.core.tensor.pairs import filter_products, slot_products
from fpca.data import Stored, Stream


def he(order, z):
    return hermeval(z, [0] * order + [1])


def hermite_tensors(X, order):
    """He_q(x)/√q! for each row, entry by entry, with the first slot as its rows."""
    n, d = X.shape
    entries = [
        math.prod(he(index.count(i), X[:, i]) for i in range(d))
        for index in itertools.product(range(d), repeat=order)
    ]
    return np.transpose(entries).reshape(n, d, -1) / math.sqrt(math.factorial(order))


def parity(seed, n, d=24, order=3):
    X = np.random.default_rng(seed).standard_normal((n, d))
    return X, np.sign(X[:, :order].prod(axis=1))


def found(model, k):
    return overlap(Subspace(np.eye(model.n_features_in_)[:k]), Subspace(model.components_))


@pytest.mark.parametrize("order", range(3, 8))
def test_the_sums_over_pairs_are_those_of_the_whole_tensors(order):
    rng, n = np.random.default_rng(order), 300  # more rows than one tile holds
    X, weights = rng.standard_normal((n, 3 if order < 6 else 2)), rng.standard_normal((n, 2))
    tensors, pairs = hermite_tensors(X, order), (1 - np.eye(n)) / (n * (n - 1))
    slots = np.einsum(
        "ij,iab,jcb->ac", pairs * (weights @ weights.T), tensors, tensors, optimize=True
    )
    whole = weights.T @ (pairs * np.einsum("iab,jab->ij", tensors, tensors)) @ weights
    assert slot_products(X, weights, order) == pytest.approx(slots, abs=1e-12)
    assert filter_products(X, weights, order) == pytest.approx(whole, abs=1e-12)


@pytest.mark.parametrize("n", [4000, 40_000], ids=["by pairs", "by halves"])
def test_the_singular_value_of_a_sign_parity_has_its_closed_form(n):
    # Six entries of the tensor equal E|z|³ = (2/π)^1.5, and each row of the unfolding has two.
    values = Hermite(3, 3, whiten=False).fit(*parity(0, n, d=8)).eigenvalues_
    assert values.mean() == pytest.approx(math.sqrt(2) * (2 / math.pi) ** 1.5, rel=0.1)


def test_the_iteration_sharpens_a_rough_unfolding():
    overlaps = []
    for seed in range(5):
        X, y = parity(seed, 2300, d=64)
        tensor = Tensor(X, y[:, None], 3)
        overlaps.append(
            [np.sum(f(3)[1][:, :3] ** 2) / 3 for f in (tensor.unfolded, tensor.leading)]
        )
    rough, sharp = np.median(overlaps, axis=0)
    assert rough < 0.7 and sharp > 0.85


@pytest.mark.parametrize(
    "filter", [Quantile(), Identity(), Adaptive(), [Square(), Identity()]], ids=repr
)
def test_a_parity_shows_at_its_order_with_any_filter_and_not_below(filter):
    X, y = parity(0, 2500)
    seeing, blind = (Spectral(filter, 3, order=order).fit(X, y) for order in (3, 2))
    assert found(seeing, 3) > 0.85 and seeing.stop_reason_ == "one moment"
    assert seeing.rounds_[0].order == 3 and found(blind, 3) < 0.5


def test_a_filter_lowers_the_order_that_a_link_needs():
    X = np.random.default_rng(0).standard_normal((4000, 16))
    # The labels are the parity times 1 or, a third as often, times −3. So none is correlated.
    draw = np.random.default_rng(1).choice([1, -3], len(X), p=[0.75, 0.25])
    y = np.sign(X[:, :3].prod(axis=1)) * draw
    assert found(Spectral(Adaptive(), 3, order=3).fit(X, y), 3) > 0.9
    assert found(Hermite(3, 3).fit(X, y), 3) < 0.6


def test_noise_does_not_pass_for_a_tensor():
    rng = np.random.default_rng(0)
    model = Spectral(order=3, level=1e-3).fit(rng.standard_normal((900, 9)), rng.random(900))
    assert model.stop_reason_ == "the tensor did not pass its test"


def test_leap_needs_and_uses_its_higher_orders():
    X, y = parity(0, 3000, d=16)
    assert found(Leap(3, order=4).fit(X, y), 3) > 0.9 and found(Leap(3).fit(X, y), 3) < 0.6


def test_higher_orders_do_not_hide_a_low_one_from_leap():
    teacher = teachers.fan(30, np.random.default_rng(0))
    model = Leap(2, order=4).fit(*Stored(teacher, 3000).arrays())
    assert overlap(teacher.subspace, Subspace(model.components_)) > 0.8


@pytest.mark.parametrize("model", [Spectral(order=6), Hermite(6)], ids=repr)
def test_a_tensor_that_would_not_fit_in_memory_is_refused(model):
    with pytest.raises(ValueError, match="order 6 is limited to d ≤ 45, not d=60"):
        model.fit(*parity(0, 200, d=60))


def test_too_many_directions_of_a_tensor_are_refused():
    with pytest.raises(ValueError, match="n_components=30 is too many for a tensor of order 4"):
        Spectral(n_components=30, order=4).fit(*parity(0, 200, d=40))


@pytest.mark.parametrize("order", [1, 2.5, 9, None, "3"])
@pytest.mark.parametrize("kind", [Spectral, Leap])
def test_a_bad_order_is_named(kind, order):
    with pytest.raises(ValueError, match="order must be a whole number from 2 to 8"):
        kind(order=order).fit(*parity(0, 50, d=4))


def test_a_tensor_of_a_stream_is_refused():
    with pytest.raises(ValueError, match="source=rows"):
        Spectral(order=3).fit_source(Stream(teachers.fan(5, np.random.default_rng(0)), 100))


@pytest.mark.parametrize(("n", "d"), [(2, 1), (3, 5), (30, 2)])
@pytest.mark.parametrize("order", [3, 4])
def test_very_few_rows_or_columns_still_give_unit_directions(order, n, d):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, d)), rng.standard_normal(n)
    for kind in (Spectral, Hermite, Leap):
        model = kind(order=order, n_components=min(d, 2), whiten=False).fit(X, y)
        assert model.components_ @ model.components_.T == pytest.approx(np.eye(min(d, 2)))


def test_no_bit_of_a_tensor_depends_on_the_number_of_threads():
    def fitted(threads):
        with threadpool_limits(threads):
            return Spectral(n_components=3, order=3).fit(*parity(0, 2500)).components_

    assert np.array_equal(fitted(1), fitted(3))

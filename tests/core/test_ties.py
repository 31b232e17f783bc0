"""Filters on labels that take a few values."""

import numpy as np
import pytest

from fpca import Spectral
from fpca.core.filtering import weights_of
from fpca.core.filters import Matched, Quantile, Square

LABELS = {  # each is a function of the rank u of |z|
    "signs": lambda u: np.where(u > 0.5, 1.0, -1),
    "opposite signs": lambda u: np.where(u > 0.5, -1.0, 1),
    "mostly plus": lambda u: np.where(u > 0.9, -1.0, 1),
    "mostly minus": lambda u: np.where(u > 0.9, 1.0, -1),
    "mostly one": lambda u: 1.0 * (u < 0.97),
    "signs with two wrong labels": lambda u: np.r_[9, -9, np.where(u > 0.5, 1.0, -1)[2:]],
    "three levels": lambda u: np.round(2 * u - 1),
    "saturated": lambda u: np.tanh(500 * (u - 0.5)),
}


def rows(n=4000, d=20):
    X = np.random.default_rng(0).standard_normal((n, d))
    return X, (np.argsort(np.argsort(np.abs(X[:, 0]))) + 0.5) / n


@pytest.mark.parametrize("name", LABELS)
def test_the_usual_filter_splits_labels_of_a_few_values(name):
    X, u = rows()
    model = Spectral().fit(X, LABELS[name](u))
    assert model.components_[0, 0] ** 2 > 0.8 and model.stop_reason_ == "one moment"


@pytest.mark.parametrize("filter", [Quantile(), Quantile(0.9), Matched()], ids=repr)
def test_a_filter_tells_any_two_classes_apart(filter):
    for share in (0.5, 0.002, 0.3, 0.8, 0.998):
        for low, high in ((-1, 1), (0, 1), (-1, 0), (3, 7)):
            y = np.where(np.arange(1000) < 1000 * share, float(high), low)
            weights = weights_of(filter, y)
            assert weights[0] != weights[-1] and len(set(weights)) == 2


@pytest.mark.parametrize("order", [2, 3])
def test_a_filter_that_cannot_split_the_labels_says_so(order):
    X, u = rows(200, 5)
    model = Spectral(Square(), order=order).fit(X, LABELS["signs"](u))
    assert model.stop_reason_ == "the filter gave every sample the same weight"
    assert model.n_found_ == 0

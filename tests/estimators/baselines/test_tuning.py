"""The rivals that tune themselves choose what suits their samples."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge as ReferenceRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fpca import teachers
from fpca.baselines import (
    LBFGS,
    RFM,
    AdamW,
    Boosting,
    Kernel,
    OnlineSGD,
    Perceptron,
    ReusedSGD,
    Ridge,
)
from fpca.data import Stored

rng = np.random.default_rng(0)
X, FRESH = rng.standard_normal((2, 400, 3))
NOISE = rng.standard_normal(len(X))


def loss(model, link):
    return 1 - model.score(FRESH, link(FRESH))


def kinked(X):
    return np.abs(X[:, 0] + X[:, 1])


def smooth(X):
    return np.tanh(2 * X[:, 0]) - np.tanh(X[:, 1])


def test_adamw_trains_on_while_it_improves_and_keeps_an_early_network_on_noise():
    model = AdamW([16], activations=["relu"], weight_decays=[0.3])
    assert loss(model.fit(X, kinked(X)), kinked) < 1e-3
    steps = model.steps_
    assert model.fit(X, NOISE).steps_ < steps / 2
    assert np.var(model.predict(FRESH)) < 0.2


@pytest.mark.parametrize("model", [AdamW([16], weight_decays=[0.3]), LBFGS(2, 1e-5)], ids=str)
@pytest.mark.parametrize("link", [kinked, smooth])
def test_the_activation_suits_the_link(model, link):
    model.fit(X, link(X))
    assert (model.network_.activation == "relu") == (link is kinked)
    assert loss(model, link) < 3e-3


def test_reusing_each_batch_learns_the_fan_from_samples_that_one_pass_cannot():
    teacher = teachers.fan(24, np.random.default_rng(0))
    inputs, labels = Stored(teacher, 25_000, seed=1).arrays()
    once, reused = (
        model(whiten=False).fit(inputs[1000:], labels[1000:]).score(inputs[:1000], labels[:1000])
        for model in (OnlineSGD, ReusedSGD)
    )
    assert once < 0.5 and reused > 0.9


def test_ridge_is_that_of_scikit_learn_at_its_chosen_penalty():
    inputs, labels = X * [1, 100, 0.01] + 5, X[:, 0] + NOISE
    model = Ridge().fit(inputs, labels)
    reference = make_pipeline(StandardScaler(), ReferenceRidge(model.ridge_ * len(X)))
    assert model.predict(FRESH) == pytest.approx(reference.fit(inputs, labels).predict(FRESH))
    assert Ridge().fit(inputs, NOISE).ridge_ > 10 * model.ridge_


def test_boosting_takes_deep_trees_for_a_product_and_few_for_noise():
    model = Boosting(depths=[1, 4], trees=40, learning_rate=0.3)
    assert model.fit(X, X[:, 0] * X[:, 1]).depth_ == 4 and model.trees_ > 15
    assert model.fit(X, NOISE).trees_ < 5


def test_the_perceptron_trains_long_on_clean_labels_and_briefly_on_noise():
    model = Perceptron([16])
    assert loss(model.fit(X, kinked(X)), kinked) < 0.01 and model.steps_ > 300
    assert model.fit(X, NOISE).steps_ < 100


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (AdamW(steps=0), "steps"),
        (AdamW(activations=["sine"]), "activation"),
        (AdamW(weight_decays=[]), "weight_decays"),
        (ReusedSGD(repeats=1), "repeats"),
        (Boosting(depths=[0]), "depths"),
        (Boosting(depths=[]), "depths"),
        (Boosting(learning_rate=-1), "learning_rate"),
        (Perceptron(weight_decays=["much"]), "weight_decays"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, NOISE)


@pytest.mark.parametrize(
    "model", [LBFGS(4), Perceptron([32]), Boosting(), Kernel(), RFM(steps=4)], ids=str
)
def test_copies_of_a_row_do_not_pass_for_fresh_rows(model):
    losses = []
    for seed in range(3):
        own = np.random.default_rng(seed)
        inputs, fresh = own.standard_normal((2, 120, 8))
        thrice = own.permutation(360) % 120
        model.fit(inputs[thrice], own.standard_normal(120)[thrice])
        losses.append(np.mean(model.predict(fresh) ** 2))
    # The labels are noise of variance 1, and a fit that learns them by heart varies about as much.
    assert np.median(losses) < 0.15

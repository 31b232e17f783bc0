"""SGD against its definition, on rows and on streams, and the stages of the three rivals."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn.base import clone

from fpca import teachers
from fpca.baselines import AdamW, OnlineSGD, ReusedSGD, Ridge
from fpca.data import Stored, Stream
from fpca.dynamics.stages import next_stage, per_decade, stages

TEACHER = teachers.shallow(6, np.random.default_rng(0))
X, Y = Stored(TEACHER, 600, seed=1).arrays()
ACTIVATIONS = {
    "relu": (lambda u: np.maximum(u, 0), lambda u: u > 0),
    "erf": (special.erf, lambda u: 2 / np.sqrt(np.pi) * np.exp(-u * u)),
    "u^2 / 4": (lambda u: u * u / 4, lambda u: u / 2),
}


def by_definition(model, X, y, step):
    """The predictions on X after the steps that the manual describes, in double precision."""
    start, (phi, slope) = model.course_.start, ACTIVATIONS[model.activation]
    W, a, b, c = start.weights[0].copy(), start.weights[1][0].copy(), np.zeros(model.width), 0.0
    mean, scale = (y.mean(), y.std()) if model.standardise else (0, 1)
    for seen in range(0, len(y), model.batch_size):
        x, target = X[seen : seen + model.batch_size], y[seen : seen + model.batch_size]
        rate = step * min(1, (1 - seen / len(y)) / (model.cooling or 1e-9)) / model.batch_size
        for _ in range(model.repeats):
            u = x @ W.T + b
            error = rate * ((target - mean) / scale - (phi(u) @ a + c) * (model.loss == "square"))
            kept = 1 - rate * model.batch_size * model.weight_decay
            pull = error[:, None] * slope(u) * a
            W, b = kept * W + pull.T @ x, b + model.bias * pull.sum(axis=0)
            if not model.frozen:
                a, c = kept * a + error @ phi(u), c + model.bias * error.sum()
            if model.unit_rows:
                W /= np.linalg.norm(W, axis=1, keepdims=True)
    return mean + scale * (phi(X @ W.T + b) @ a + c)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    kind=st.sampled_from([OnlineSGD, ReusedSGD]),
    keys=st.fixed_dictionaries(
        {name: st.booleans() for name in ("bias", "frozen", "unit_rows", "standardise")}
        | {"width": st.integers(1, 5), "batch_size": st.sampled_from([1, 2, 7, 200])}
        | {"cooling": st.sampled_from([0, 0.3, 1]), "activation": st.sampled_from([*ACTIVATIONS])}
        | {"loss": st.sampled_from(["square", "correlation"]), "weight_decay": st.integers(0, 2)}
    ),
)
def test_every_setting_takes_the_steps_of_its_definition(kind, keys):
    model = kind(step=0.12, step_exponent=1, start_norms=(1, 1), whiten=False, **keys)
    predicted = model.fit(X[:75], Y[:75]).predict(X[:75])
    assert predicted == pytest.approx(by_definition(model, X[:75], Y[:75], 0.02), abs=1e-4)


def test_a_tiny_step_is_not_rounded_away():
    model = OnlineSGD(3, 1, step=1e-9, whiten=False, start_norms=(1, 1)).fit(X, Y)
    start = by_definition(model, X, Y, 0)
    assert model.predict(X) - start == pytest.approx(by_definition(model, X, Y, 1e-9) - start, 1e-3)


def test_the_start_knows_nothing_of_a_teacher_from_the_same_seed():
    teacher = teachers.absolute(200, np.random.default_rng(0))
    rows = Stored(teacher, 10).arrays()
    first = OnlineSGD(1, step=1e-9, whiten=False, random_state=0).fit(*rows).network_.weights[0]
    assert np.sum(teacher.subspace.coordinates(first) ** 2) < 0.1 * np.sum(first**2)


@pytest.mark.parametrize("overlap", [0, 0.01, 1])
def test_each_unit_starts_at_the_chosen_overlap_with_the_norm_that_it_had(overlap):
    model = OnlineSGD(5, step=0.01, whiten=False, subspace=TEACHER.subspace)
    random = model.fit(X, Y).course_.start.weights[0]
    W = model.set_params(start_overlap=overlap).fit(X, Y).course_.start.weights[0]
    M, norms = TEACHER.subspace.coordinates(W), np.sum(W**2, axis=1)
    assert np.sum(M**2, axis=1) / norms == pytest.approx(overlap) and M.min() > -1e-12
    assert norms == pytest.approx(np.sum(random**2, axis=1))
    with pytest.raises(ValueError, match="whiten"):
        model.set_params(whiten=True).fit(3 * X + 1, Y)


def test_each_repeat_on_one_batch_is_shown_with_its_training_error():
    model = ReusedSGD(6, 4, None, step=0.05, whiten=False, start_norms=(1, 1))
    steps, errors = [], []
    for step in model.staged_fit(X, Y):
        steps.append((step, model.n_samples_seen_))
        errors.append(np.mean((model.predict(X) - Y) ** 2))
        assert model.training_mse_ == pytest.approx(errors[-1], rel=1e-5)
    assert steps == [(0, 0), *((step, 600) for step in range(1, 7))] and max(np.diff(errors)) < 0


def test_the_training_error_of_a_pass_is_that_of_its_latest_batches():
    model = OnlineSGD(16, 4, step=0.01, cooling=0).fit_source(Stream(TEACHER, 40_000, 0.5))
    error = np.mean((model.predict(X) - Y) ** 2)
    assert model.training_mse_ == pytest.approx(0.25 + error, abs=0.03) and error < 0.1


def test_one_large_step_and_then_ridge_beat_random_features():
    teacher = teachers.committee(60, np.random.default_rng(0), 1)
    inputs, labels = Stored(teacher, 4000).arrays()
    model = OnlineSGD(24, None, whiten=False, frozen=True, ridge_share=0.5, start_norms=(5, 0.1))
    losses = []
    for step in (1e-9, 300):
        steps = list(model.set_params(step=step).staged_fit(inputs[1000:], labels[1000:]))
        losses.append(1 - model.score(inputs[:1000], labels[:1000]))
    assert steps == [0, 1, 2] and model.n_samples_seen_ == 3000
    assert losses[1] < 0.1 and losses[0] > 0.5
    features = np.maximum(inputs @ model.network_.weights[0].T + model.network_.biases[0], 0)
    ridge = Ridge(whiten=False).fit(features[2500:], labels[2500:])
    assert model.predict(inputs) == pytest.approx(ridge.predict(features))


@pytest.mark.parametrize("model", [OnlineSGD(8, 100), ReusedSGD(2, 8, 9000, step=0.1)], ids=str)
def test_a_stream_gives_the_fit_of_its_rows(model):
    model.set_params(whiten=False)
    expected = clone(model).fit(*Stored(TEACHER, 20_050).arrays()).predict(X)
    assert np.array_equal(model.fit_source(Stream(TEACHER, 20_050)).predict(X), expected)
    assert list(model.staged_fit_source(Stream(TEACHER, 20_050)))[-1] in (201, 6)
    assert np.array_equal(model.predict(X), expected)


def test_the_memory_of_a_stream_does_not_grow_with_n():
    peaks = []
    for n in (100_000, 1_000_000):
        tracemalloc.start()
        OnlineSGD(2, 512).fit_source(Stream(TEACHER, n))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_copies_of_a_row_do_not_choose_the_step():
    """On the copies, whichever step had best memorised the noise would win."""
    rng = np.random.default_rng(0)
    inputs, noise = rng.standard_normal((400, 100)), rng.standard_normal(400)
    for seed in range(3):
        model = OnlineSGD(whiten=False, random_state=seed, cooling=0)
        step = model.fit(inputs, noise).step_
        assert model.fit(np.tile(inputs, (4, 1)), np.tile(noise, 4)).step_ == step


def test_copies_of_a_row_do_not_make_adamw_memorise_noise():
    rng = np.random.default_rng(0)
    inputs, noise = rng.standard_normal((100, 20)), rng.standard_normal(100)
    model = AdamW([16], weight_decays=[0.3], activations=["relu"], whiten=False)
    steps = model.fit(np.tile(inputs, (2, 1)), np.tile(noise, 2)).steps_
    assert steps < 100


STAGED = [
    OnlineSGD(8),
    OnlineSGD(8, 1, gradient_noise=0.1, step=0.01),
    ReusedSGD(3, 8),
    AdamW([8], weight_decays=[0.3], activations=["relu", "tanh"], steps=150),
]


@pytest.mark.parametrize("model", STAGED, ids=str)
def test_the_stages_lead_to_the_very_same_fit(model):
    inputs = 3 * X + 1  # which must be whitened
    steps, scores = zip(
        *((s, model.score(inputs, Y)) for s in model.staged_fit(inputs, Y)), strict=True
    )
    assert steps[0] == 0 and np.all(np.diff(steps) > 0) and 12 < len(steps) < 40
    assert scores[0] < 0.3 and scores[-1] > 0.7
    assert np.array_equal(model.predict(inputs), clone(model).fit(inputs, Y).predict(inputs))


def test_a_tuned_fit_shows_the_one_run_that_it_kept():
    tuned = OnlineSGD(8, whiten=False)
    shown = [tuned.predict(X) for _ in tuned.staged_fit(X, Y)]
    fixed = OnlineSGD(8, step=tuned.step_, whiten=False)
    np.testing.assert_allclose(shown, [fixed.predict(X) for _ in fixed.staged_fit(X, Y)], atol=1e-3)


def test_leaving_the_loop_keeps_the_state_and_divergence_is_stated():
    model = ReusedSGD(2, 4, 5, step=0.01, whiten=False)
    for step in model.staged_fit(X, Y):
        if step >= 24:
            break
    assert model.n_samples_seen_ == 60 and model.predict(X).shape == Y.shape
    assert model.set_params(step=1e3).fit(X, Y).stop_reason_ == "diverged"


def test_the_grid_holds_the_first_steps_and_then_eight_in_each_decade():
    grid = [0]
    while grid[-1] < 10**8:
        grid.append(next_stage(grid[-1]))
    assert grid == [*range(10), *np.round(np.logspace(1, 8, 57))]
    assert all(next_stage(step - 1) == step for step in grid[1:])
    for count in (1, 50, 1000):
        with per_decade(count):
            even = np.round(np.logspace(1, 3, 2 * count + 1))
            assert list(stages(1000)) == [*range(10), *np.unique(even)]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"activation": "sine"}, "activation must be one of"),
        ({"cooling": 1.5}, "cooling"),
        ({"gradient_noise": np.inf}, "gradient_noise"),
        ({"frozen": "no"}, "frozen"),
        ({"loss": "hinge"}, "square or correlation"),
        ({"weight_decay": -1}, "weight_decay"),
        ({"start_overlap": 1.5, "subspace": TEACHER.subspace}, "from 0 to 1"),
        ({"start_overlap": 0.5}, "needs subspace"),
        ({"start_norms": [1]}, "start_norms"),
        ({"batch_size": None}, "Give a step"),
        ({"step_exponent": 1}, "Give a step"),
        ({"ridge_share": 1, "step": 1}, "ridge_share"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_before_any_row_is_drawn(keys, cause):
    with pytest.raises(ValueError, match=cause):
        OnlineSGD(**keys).preflight(Stream(TEACHER, 100))

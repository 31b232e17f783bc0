"""SGD without its rows, against SGD on real ones."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone

from fpca import teachers
from fpca.baselines import OnlineSGD, ReusedSGD
from fpca.data import LabelNoise, Simulated, Stream
from fpca.dynamics import loop
from fpca.dynamics.folding import Folding

SMALL = {"start_norms": (1, 1), "whiten": False}
# d, n and the model. The steps are large, so that the directions off U matter.
LAWS = {
    "plain": (150, 100, OnlineSGD(2, 1, step=0.01, activation="erf", **SMALL)),
    "long": (24, 600, OnlineSGD(4, 1, step=0.05, activation="erf", cooling=0, **SMALL)),
    "on the sphere": (60, 40, ReusedSGD(3, 2, 3, step=0.06, unit_rows=True, **SMALL)),
    "noisy": (20, 12, ReusedSGD(2, 2, 2, 0.3, step=0.2, weight_decay=0.3, **SMALL)),
    "tuned": (48, 64, OnlineSGD(2, 4, cooling=0, **SMALL)),
    "one batch and ridge": (30, 24, ReusedSGD(3, 3, None, step=0.5, ridge_share=0.5, **SMALL)),
    "too few dimensions to fold": (5, 30, OnlineSGD(2, 2, step=0.1, loss="correlation", **SMALL)),
}


def statistics(model, source, teacher, seed):
    """What a simulation must get right: the weights beside U, each other and their start."""
    model.random_state = seed
    network = model.fit_source(source).network_
    if model.stop_reason_:
        return (1e99,) * 9
    W, start = network.weights[0], model.course_ and model.course_.start.weights[0]
    outside = teacher.subspace.reject(W)
    gram, moved = outside @ outside.T, 0 if start is None else np.sum((W - start) ** 2)
    inside = teacher.subspace.coordinates(W)[0, 0]
    last = network.weights[1][0, 0], model.training_mse_, model.step_
    return (
        inside,
        np.linalg.eigvalsh(gram)[0],
        gram[0, 1],
        np.trace(gram),
        outside[1, 3],
        moved,
        *last,
    )


def p_values(name, runs):
    d, n, model = LAWS[name]
    teacher, noise = teachers.staircase(d, np.random.default_rng(0), 2), LabelNoise(0.3)
    real, simulated = (
        np.array([statistics(model, kind(teacher, n, noise, s), teacher, s) for s in seeds])
        for kind, seeds in ((Stream, range(runs)), (Simulated, range(runs, 2 * runs)))
    )
    return stats.ks_2samp(real.round(5), simulated.round(5), method="asymp").pvalue


@pytest.mark.parametrize("name", LAWS)
def test_a_simulated_run_has_the_law_of_a_real_one(name):
    assert p_values(name, 250).min() > 1e-4


def test_short_rows_and_noise_have_the_gram_matrix_of_gaussian_vectors():
    folding, rng = Folding(12, 1, 1, 1, batch=3, repeats=2, is_noisy=True), np.random.default_rng(0)
    rows = folding.rows(rng.standard_normal((3 * 20_000, 1)), 0, rng).reshape(20_000, 3, -1)
    block = np.hstack([rows, folding.noise(range(2 * 20_000), rng).reshape(20_000, 2, -1)])
    gram = block @ block.mT
    assert folding.columns == 8
    assert gram.mean(axis=0) == pytest.approx(12 * np.eye(5), abs=0.15)
    assert gram.var(axis=0) == pytest.approx(12 * (1 + np.eye(5)), rel=0.05)


@np.errstate(invalid="ignore")
def test_a_fold_keeps_every_product_and_a_diverged_run_spoils_no_other():
    W = np.random.default_rng(0).standard_normal((3, 2, 16))
    W[1, 0, 12], before = np.inf, W[::2].reshape(4, 16).copy()
    loop._fold(W, 3)
    after = W[::2].reshape(4, 16)
    assert after @ after.T == pytest.approx(before @ before.T) and not after[:, 9:].any()
    assert np.array_equal(after[:, :3], before[:, :3]) and np.isnan(W[1, 0, 0])


@pytest.mark.parametrize("name", ["plain", "on the sphere", "noisy", "tuned"])
def test_pauses_change_no_simulation(name):
    d, _, model = LAWS[name]
    source = Simulated(teachers.absolute(d + 40, np.random.default_rng(0)), 301)
    model = clone(model).set_params(step=model.step and 0.01)
    plain = clone(model).fit_source(source)
    assert len(list(model.staged_fit_source(source))) > 15
    assert np.array_equal(model.network_.weights[0], plain.network_.weights[0])
    assert model.training_mse_ == plain.training_mse_


def test_units_that_decay_to_nothing_have_not_diverged():
    model = OnlineSGD(3, 1, step=0.01, weight_decay=50, cooling=0, bias=False)
    model.fit_source(Simulated(teachers.absolute(100, np.random.default_rng(0)), 2000))
    assert model.stop_reason_ is None and np.abs(model.network_.weights[0]).max() < 1e-200


def test_after_its_start_a_simulation_makes_no_array_of_length_d():
    d, model = 300_000, OnlineSGD(2, 1, step=1e-7)
    steps = model.staged_fit_source(Simulated(teachers.absolute(d, np.random.default_rng(0)), 2000))
    next(steps)
    tracemalloc.start()
    last, peak = list(steps)[-1], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert last == 2000 and peak < d and model.network_.inputs == d

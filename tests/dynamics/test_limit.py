"""The ODE of one-pass SGD, against the closed form of Saad and Solla and against runs."""

import numpy as np
import pytest
from scipy import integrate

from fpca import teachers
from fpca.baselines import OnlineSGD, ReusedSGD
from fpca.data import LabelNoise, Simulated, Stream
from fpca.theory.sgd import sgd_limit, why_no_limit

PAPERS = {"batch_size": 1, "cooling": 0, "bias": False, "standardise": False, "step_exponent": 1}


def rng():
    return np.random.default_rng(3)


def test_one_erf_unit_follows_the_integrals_that_are_known_in_closed_form():
    teacher, eta = teachers.committee(10_000, rng(), 1, "erf"), 0.5
    size = teacher.label(np.array([[9.0]]))[0]  # the teacher is size·erf(z), up to a sign
    model = OnlineSGD(1, step=eta, activation="erf", frozen=True, start_norms=(1, 1), **PAPERS)
    course = model.fit_source(Stream(teacher, 2)).course_

    # Saad and Solla's averages, for erf(u/√2). C is the covariance of the fields that they read.
    def i3(C):
        root = np.sqrt((1 + C[0, 0]) * (1 + C[2, 2]) - C[0, 2] ** 2)
        return 2 / np.pi / root * (C[1, 2] - C[0, 1] * C[0, 2] / (1 + C[0, 0]))

    def i4(C):
        l4 = 1 + 2 * C[0, 0]
        given = C[2:, 2:] - 2 * np.outer(C[0, 2:], C[0, 2:]) / l4
        cosine = given[0, 1] / np.sqrt((1 + given[0, 0]) * (1 + given[1, 1]))
        return 4 / np.pi**2 / np.sqrt(l4) * np.arcsin(cosine)

    def slopes(_, state):
        C, signs = 2 * np.array([[state[1], state[0]], [state[0], 1]]), [-1, size]

        def of(*fields):
            return C[np.ix_(fields, fields)]

        dm, dq = (sum(signs[i] * i3(of(0, field, i)) for i in (0, 1)) for field in (1, 0))
        noise = sum(signs[i] * signs[j] * i4(of(0, 0, i, j)) for i in (0, 1) for j in (0, 1))
        return [eta * dm, 2 * eta * dq + 2 * eta**2 * noise]

    w, times = course.start.weights[0], np.linspace(0, 12, 13)
    start = [teacher.subspace.coordinates(w).item(), np.sum(w**2)]
    m, q = integrate.solve_ivp(slopes, (0, 12), start, t_eval=times, rtol=1e-8).y
    cross, own = np.arcsin(2 * m / np.sqrt(3 * (1 + 2 * q))), np.arcsin(2 * q / (1 + 2 * q))
    loss = 1 + (own - 2 * size * cross) / (size**2 * np.arcsin(2 / 3))
    limit = sgd_limit(course, teacher, 10_000 * times)
    assert limit["predicted_alignment"] == pytest.approx(m**2 / q, abs=2e-3)
    assert limit["predicted_test_loss"] == pytest.approx(loss, abs=2e-3)
    assert np.c_[limit["M"][:, 0], limit["Q"][:, 0]] == pytest.approx(np.c_[m, q], abs=5e-3)
    assert loss[-1] < 0.1 * loss[0]


D = 500
RUNS = {
    "tuned, cooled and with noisy labels": (
        teachers.shallow(D, rng()),
        LabelNoise(1.0),
        {"width": 12, "start_norms": (2, 1)},
    ),
    "on the sphere": (
        teachers.staircase(D, rng(), 2),
        0,
        PAPERS | {"width": 6, "batch_size": 4, "step": 4, "unit_rows": True, "start_norms": (1, 1)},
    ),
    "random labels and noisy gradients": (
        teachers.logistic(D, rng()),
        0,
        PAPERS
        | {"width": 3, "batch_size": 2, "step": 1, "gradient_noise": 0.15, "frozen": True}
        | {"activation": "tanh", "start_norms": (1, 0.7)},
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_stays_near_its_limit(name):
    teacher, noise, keys = RUNS[name]
    model, X = OnlineSGD(**keys), np.random.default_rng(4).standard_normal((4000, D))
    steps, seen = [], []
    for step in model.staged_fit_source(Stream(teacher, 40 * D, noise)):
        if model.n_samples_seen_ > D:
            W = model.network_.weights[0]
            alignment = np.sum(teacher.subspace.coordinates(W) ** 2) / np.sum(W**2)
            steps.append(step)
            seen.append((alignment, 1 - model.score(X, teacher(X))))
    found = sgd_limit(model.course_, teacher, steps, noise)
    limit = np.c_[found["predicted_alignment"], found["predicted_test_loss"]]
    assert np.all(np.abs(seen - limit).max(axis=0) < [0.05, 0.1])
    assert seen[-1][0] > 0.15


@pytest.mark.parametrize(
    "keys",
    [
        {"width": 1, "loss": "correlation", "frozen": True, "weight_decay": 0.05},
        {"width": 2, "bias": True, "weight_decay": 0.1},
    ],
    ids=str,
)
def test_at_large_d_a_warm_start_on_a_leap_of_3_keeps_to_the_m_and_q_of_its_limit(keys):
    d, weight = 30_000, np.exp(1.5) / 2  # at which the term of degree 1 cancels
    teacher = teachers.embed(lambda z: np.sin(z) - weight * np.sin(2 * z), d, rng(), k=1)
    start = {"start_norms": (1, 1), "start_overlap": 0.3, "subspace": teacher.subspace}
    model = OnlineSGD(step=1, activation="-sin(u)", **PAPERS | start | {"batch_size": 2} | keys)
    W = model.fit_source(Simulated(teacher, 20 * d)).network_.weights[0]
    limit = sgd_limit(model.course_, teacher, [0, 10 * d])
    assert teacher.subspace.coordinates(W) == pytest.approx(limit["M"][-1], rel=0.02, abs=0.02)
    assert limit["Q"][-1] == pytest.approx(W @ W.T, rel=0.02, abs=0.02)
    assert np.abs(limit["Q"][-1] - limit["Q"][0]).max() > 0.2


@pytest.mark.parametrize(
    ("teacher", "model", "advice"),
    [
        (teachers.absolute(50, rng()), ReusedSGD(2, 4, step=1e-3), "online_sgd"),
        (teachers.absolute(50, rng()), OnlineSGD(33, step=1e-3), "estimator.width"),
        (teachers.absolute(50, rng()), OnlineSGD(4, 64, step=0.2), "estimator.step"),
        (teachers.hermite(50, rng(), 3), OnlineSGD(4, step=1e-3), "start_overlap"),
    ],
    ids=["reuse", "wide", "large step", "leap 3"],
)
def test_there_is_none_where_it_does_not_apply(teacher, model, advice):
    assert sgd_limit(model.fit_source(Stream(teacher, 20)).course_, teacher, [0, 1]) == {}
    assert advice in why_no_limit(model.course_, teacher)


def test_a_limit_that_diverges_ends_in_gaps():
    teacher = teachers.absolute(5000, rng())
    course = OnlineSGD(4, 1, step=0.01, cooling=0).fit_source(Stream(teacher, 2)).course_
    loss = sgd_limit(course, teacher, [0, 1e6])["predicted_test_loss"]
    assert np.isfinite(loss[0]) and np.isnan(loss[1])

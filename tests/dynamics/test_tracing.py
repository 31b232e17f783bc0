"""Traces, from one fit in the harness to the commands that a user types."""

import time
import tracemalloc
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

from fpca.data import InputLaw, Synthetic
from fpca.dynamics import activation, loop
from fpca.harness.config import request
from fpca.harness.running import preflight
from fpca.harness.trial import fitting
from fpca.harness.trial.build import Components
from fpca.harness.trial.tracing import Tracer
from tests.support.commands import ROOT

NARROW = "estimator=online_sgd estimator.width=3 estimator.batch_size=1 estimator.step=0.002"


def components(overrides):
    (spec,) = request.read(None, overrides.split(), [], sweep=False).specs
    return Components(spec, "")


def point(overrides, n=400):
    return fitting.run(
        components(f"teacher=abs {'d=10' * (' d=' not in overrides)} {overrides}"), n
    ).point


def own(model, n=50):
    """The point of a traced fit of an estimator of the user's."""
    cell = components("teacher=abs d=4 trace=true")
    cell.estimator = lambda: model
    return fitting.run(cell, n).point


class Shrinking:
    """Predicts 1/step, and ends on 0 after its last yield."""

    def __init__(self, steps):
        self.steps, self.predictions = steps, 0

    def staged_fit(self, X, y):
        for step in self.steps:
            self.value = 1 / (1 + step)
            yield step
        self.value = 0

    def predict(self, X):
        self.predictions += 1
        return np.full(len(X), self.value)


@pytest.mark.parametrize(
    "overrides",
    [
        "estimator=online_sgd",
        f"{NARROW} source=stream",
        f"{NARROW} source=simulated d=40",
        "estimator=reused_sgd estimator.width=8 inputs=spiked",
        "estimator=adamw estimator.widths=[8] estimator.steps=100",
        "estimator=bayes_amp",
        "estimator=filtered_pca",
    ],
)
def test_a_trace_changes_no_result_and_ends_on_it(overrides):
    plain, traced = point(overrides), point(f"{overrides} trace=true")
    del plain.metrics["fit_seconds"], traced.metrics["fit_seconds"]
    assert plain.metrics == traced.metrics and not plain.trace
    assert len({len(column) for column in traced.trace.values()}) == 1
    assert len(traced.trace["step"]) > 1 and np.all(np.diff(traced.trace["step"]) > 0)
    assert traced.trace["overlap"][-1] == plain.metrics["overlap"]


def test_a_network_has_the_same_scores_in_its_few_coordinates():
    cell = components(f"teacher=shallow d=30 trace=true {NARROW}")
    trace, model = fitting.run(cell, 3000).point.trace, cell.estimator()
    direct = fitting.scoring.Scorer(cell, 3000)
    whole = SimpleNamespace(predict=model.predict)  # of no class that is known to be its network
    expected = [
        direct(vars(whole).update(network_=model.network_) or whole)
        for _ in model.staged_fit(*cell.source(3000).arrays())
    ]
    assert trace["samples_seen"] == trace["step"]
    for name, tolerance in (("alignment", 1e-9), ("overlap", 0.03), ("test_loss", 0.1)):
        values = [row[name] for row in expected]
        assert trace[name] == pytest.approx(values, rel=tolerance, abs=tolerance / 3)


def test_any_estimator_is_scored_at_a_few_dozen_steps_and_at_its_end():
    trace = own(Shrinking(np.arange(1, 50_001))).trace
    assert 30 < len(trace["step"]) < 50 and trace["step"][-1] == 50_000
    assert trace["test_loss"][-1] == own(Shrinking([1])).trace["test_loss"][0]


def test_scoring_is_not_charged_to_the_fit(monkeypatch):
    model = Shrinking(range(5))
    monkeypatch.setattr(time, "perf_counter", lambda: float(model.predictions))
    assert own(model).metrics["fit_seconds"] == 0 and model.predictions > 5


@pytest.mark.parametrize("source", ["rows", "simulated"])
def test_compiling_is_not_charged_to_the_fit(monkeypatch, source):
    """The clock moves only while an activation is compiled, and in the first call of each loop."""
    slow, of_activation, of_loop = [], activation.compiled, loop.compiled

    def lazily(function, dtype):
        def call(*arguments):
            slow.extend({function} - {*slow})
            of_loop(function, dtype)(*arguments)

        return call

    monkeypatch.setattr(
        activation, "compiled", lambda *key: slow.append(key) or of_activation(*key)
    )
    monkeypatch.setattr(loop, "compiled", lazily)
    monkeypatch.setattr(time, "perf_counter", lambda: float(len(slow)))
    assert point(f"{NARROW} source={source}").metrics["fit_seconds"] == 0 and len(slow) >= 2


@pytest.mark.parametrize("steps", [[0.5], [3, 2], [-1]])
def test_a_yield_that_is_no_count_of_steps_is_refused(steps):
    class Yielding(Shrinking):
        def staged_fit(self, X, y):
            self.value = 0
            yield from steps

    with pytest.raises(ValueError, match="staged_fit must yield the number of steps"):
        own(Yielding(steps))


def traced(overrides, n, **probes):
    """The columns, the arrays and the notes of a trace, and the fitted model."""
    cell = components(overrides)
    cell.component = lambda key: probes
    tracer = Tracer(cell, model := cell.estimator(), n)
    tracer.follow(model.staged_fit_source(cell.source(n)))
    return tracer.columns({}), tracer.arrays(), tracer.notes, model


@pytest.mark.parametrize("source", ["stream", "simulated"])
def test_a_probe_runs_at_each_scored_step_and_sees_the_network_of_m_and_q(source):
    def probe(teacher, model, rng):
        W = model.network_.weights[0]
        M = teacher.subspace.coordinates(W)
        return {"step": model.n_samples_seen_ / 2, "inside": M, "gram": W @ W.T}

    def late(teacher, model, rng):
        return {"never": model.absent_}

    cell = f"link=z1+z3^2 d=50 source={source} trace=3 {NARROW} estimator.start_overlap=2/d"
    trace, arrays, notes, _ = traced(cell, 1000, mine=probe, late=late)
    assert trace["step"] == [*range(11), 22, 46, 100, 215, 464, 1000] == list(arrays["trace/step"])
    assert trace["mine/step"] == [step / 2 for step in trace["step"]] and "never" not in trace
    assert arrays["trace/M"] == pytest.approx(arrays["trace/inside"]) and not notes
    assert arrays["trace/Q"] == pytest.approx(arrays["trace/gram"], abs=1e-5)
    assert arrays["trace/predicted_Q"][0] == pytest.approx(arrays["trace/Q"][0], abs=1e-5)
    assert trace["alignment"][0] == pytest.approx(2 / 50)
    # The link reads no z2, and its last coordinate is still z3.
    squares = np.sum(arrays["trace/M"] ** 2, axis=1).T / np.trace(arrays["trace/Q"], 0, 1, 2)
    assert np.array([trace["alignment/1"], trace["alignment/3"]]) == pytest.approx(squares, 1e-5)
    for name, parts in (("alignment", 1), ("predicted_alignment", 1), ("overlap", 2)):
        total = np.add(trace[f"{name}/1"], trace[f"{name}/3"])
        assert total / parts == pytest.approx(trace[name]) and f"{name}/2" not in trace


@pytest.mark.parametrize("inputs", ["gaussian", "correlated"])
def test_the_overlap_of_each_coordinate_says_which_was_found(inputs):
    cell = components(f"link=z1*z2+z3 d=8 inputs={inputs}")
    teacher = cell.task.teacher
    second = teacher.link.matrix[1] if inputs == "correlated" else np.eye(3)[1]
    model = SimpleNamespace(components_=second[None] @ teacher.subspace.basis)
    scores = fitting.scoring.score(cell, model, 10)
    assert [scores[f"overlap/{J}"] for J in (1, 2, 3)] == pytest.approx([0, 1, 0], abs=1e-9)


def test_the_training_loss_is_on_the_noisy_rows_and_on_the_scale_of_the_test_loss():
    cell = components("teacher=abs d=10 noise=0.5 estimator=ridge")
    X, y = cell.source(30).arrays()
    error = np.mean((cell.estimator().fit(X, y).predict(X) - y) ** 2)
    loss = fitting.run(cell, 30).point.metrics["training_loss"]
    assert loss == pytest.approx(error / (1 - 2 / np.pi))


@pytest.mark.parametrize("n", [30, 20_000])
def test_the_training_loss_is_on_the_fitted_rows_of_a_law_that_ignores_its_generator(n):
    class Global(InputLaw):
        def draw(self, n, d, rng):
            return np.random.randn(n, d)

    class ByHeart:
        def fit(self, X, y):
            self.known = dict(zip(X[:, 0], y, strict=True))

        def predict(self, X):
            return np.array([self.known.get(x, 0.0) for x in X[:, 0]])

    cell = components("teacher=abs d=4")
    cell.task, cell.estimator = Synthetic(cell.task.teacher, Global()), ByHeart
    assert fitting.run(cell, n).point.metrics["training_loss"] == 0


def test_a_simulated_cell_is_checked_and_scored_without_rows_of_length_d():
    cell = components(f"teacher=abs d=100000 source=simulated trace=true {NARROW}e-3")
    (spec,) = request.read(None, ["d=100000"], [], sweep=False).specs
    assert preflight.check(spec, cell, 100, (2e9, "this test")).memory < 2e9
    tracemalloc.start()
    metrics, peak = fitting.run(cell, 100).point.metrics, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * 8 * 10**5 and 0 < metrics["alignment"] < 1e-3


@pytest.mark.parametrize(
    ("overrides", "has_limit"),
    [
        ("", True),
        ("noise=0.5", True),
        ("inputs=spiked", False),
        ("inputs=rademacher", False),
        ("estimator.ridge_share=0.5", False),
    ],
)
def test_the_ode_stands_only_beside_plain_sgd_on_gaussian_inputs(overrides, has_limit):
    trial = fitting.run(components(f"teacher=abs d=10 {NARROW} trace=true {overrides}"), 400)
    trace, arrays = trial.point.trace, trial.bundles["arrays"]
    assert ("no_ode" not in trial.point.notes) == ("trace/predicted_M" in arrays) == has_limit
    assert arrays["trace/M"].shape == (len(trace["step"]), 3, 1)
    assert ("predicted_alignment" in trace) == ("predicted_test_loss" in trace) == has_limit
    if has_limit:
        assert trace["predicted_alignment"][0] == pytest.approx(trace["alignment"][0], abs=1e-5)


def test_state_evolution_stands_beside_each_step_of_message_passing():
    cell = components(
        "teacher=committee teacher.width=1 noise=0.5 d=300 estimator=bayes_amp trace=true"
    )
    trace = fitting.run(cell, 1500).point.trace
    assert trace["predicted_overlap"] == pytest.approx(trace["overlap"], abs=0.1)
    assert trace["overlap"][0] < 0.1 and trace["overlap"][-1] > 0.7


def test_a_spike_helps_sgd_and_a_table_is_still_whitened():
    cells = [
        f"estimator=online_sgd teacher=abs d=100 inputs={law}" for law in ("gaussian", "spiked")
    ]
    losses = [fitting.run(components(cell), 1000).point.metrics["test_loss"] for cell in cells]
    assert losses[1] < 0.3 * losses[0]
    table = components("estimator=online_sgd teacher=table teacher.path=sklearn:diabetes")
    assert table.estimator().whiten is True


@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is optional")
def test_the_student_in_pytorch_is_seeded_from_the_run(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/estimator")
    cells = [components(f"teacher=abs d=10 trace=true seed={seed}") for seed in (0, 0, 1)]
    for cell in cells:
        cell.config["estimator"] = {"_target_": "torch_student.TorchStudent", "steps": 300}
    assert cells[0].estimator().random_state != cells[2].estimator().random_state
    first, again = (fitting.run(cell, 500).point.trace for cell in cells[:2])
    assert first == again and first["step"][-1] == 300
    assert first["alignment"][-1] > 2 * first["alignment"][0] and first["overlap"][-1] > 0.9


@pytest.mark.parametrize("source", ["rows", "simulated"])
def test_weights_that_grow_without_bound_end_a_trace_as_diverged(source):
    growing = "estimator.loss=correlation estimator.activation=u^2 estimator.cooling=0"
    keys = f"estimator=online_sgd estimator.width=2 estimator.step=0.1 {growing} trace=40"
    found = point(f"{keys} d=30 source={source}", 40_000)
    assert found.stop_reason == "diverged" and max(found.trace["test_loss"]) > 1e20

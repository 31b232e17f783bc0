"""One fit of one cell, from its config to its scores."""

from types import SimpleNamespace

import numpy as np
import pytest
from mlflow.utils.validation import _validate_metric_name

from fpca.core.predictor import Predictor
from fpca.harness.trial import fitting
from fpca.harness.trial.build import Components
from fpca.schema import metrics

HERE = "tests.data.test_trial"
TABLE = {"_target_": "fpca.tables.table", "path": "sklearn:diabetes"}
SPECTRAL = {
    "_target_": "fpca.Spectral",
    "filter": {"_target_": "fpca.core.filters.Quantile"},
    "n_components": "told:k",
    "whiten": None,
}


class Copy:
    """An estimator that is told the network, and returns it."""

    def __init__(self, network):
        self.predictor_ = Predictor(network)
        self.predict = self.predictor_.predict
        self.stages_ = [SimpleNamespace(name="copy", loss=0.5, directions=2, seconds=0.1)]

    def fit(self, X, y):
        return self


class Faulty:
    def fit(self, X, y):
        raise ValueError("Row 3 of the sample is of the wrong kind.")


def returns(teacher, model, rng, values):
    return values


def node(name, **keys):
    return {"_target_": name if "." in name else f"fpca.data.{name}", **keys}


def cell(**keys):
    config = {"teacher": node("fpca.teachers.absolute"), "source": node("Stored")}
    config |= {"estimator": SPECTRAL, "seed": 0, "d": 10, "noise": 0.0, "probes": {}}
    return Components(SimpleNamespace(config=config | keys, search=None), "")


def scores(n=2000, **keys):
    return fitting.run(cell(**keys), n).point.metrics


def test_whitening_makes_anisotropic_inputs_as_easy_as_white_ones():
    inputs = node("Correlated", rho=0.9)
    assert [cell(inputs=law).estimator().whiten for law in (None, inputs)] == [False, True]
    white = scores(20_000, inputs=inputs)["subspace_error"]
    raw = scores(20_000, inputs=inputs, estimator=SPECTRAL | {"whiten": False})["subspace_error"]
    assert white < min(2 * scores(20_000)["subspace_error"], raw / 2)


def test_overlap_is_the_squared_correlation_of_the_coordinates():
    components = cell(inputs=node("PowerLaw", exponent=2))
    trial = fitting.run(components, 60)
    X, _ = components.source(200_000).arrays()
    rows = np.vstack(
        [components.task.teacher.subspace.basis, trial.bundles["arrays"]["components"]]
    )
    correlation = np.corrcoef(rows @ X.T)[0, 1]
    assert trial.point.metrics["overlap"] == pytest.approx(correlation**2, abs=0.01)


def test_theory_is_logged_only_where_its_assumptions_hold():
    theory = {"predicted_overlap", "optimal_overlap", "optimal_test_loss"}
    assert theory <= scores().keys()
    assert not theory & scores(inputs=node("Uniform")).keys()


def test_an_exact_fit_has_its_units_its_stages_and_its_model_saved():
    components = cell(
        teacher=node("fpca.teachers.fan"), estimator=node(f"{HERE}.Copy", network="told:network")
    )
    trial = fitting.run(components, 50)
    found = trial.point.metrics
    assert found["test_loss"] < 1e-25 and found["weight_error"] < 1e-14
    assert (found["n_units"], found["stage_loss/copy"]) == (8, 0.5)
    assert trial.bundles["arrays"]["stages/name"].tolist() == ["copy"]
    X, y = components.source(20).arrays()
    assert Predictor.from_arrays(trial.bundles["model"]).predict(X) == pytest.approx(y)


def test_a_table_has_a_loss_and_no_subspace_metrics():
    ridge = node("sklearn.linear_model.RidgeCV")
    assert 0.3 < scores(354, teacher=TABLE, estimator=ridge)["test_loss"] < 0.7
    found = scores(354, teacher=TABLE, estimator=SPECTRAL | {"n_components": 2})
    assert "n_components" in found and not [name for name in found if "overlap" in name]


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"teacher": TABLE}, "estimator.n_components=2"),
        ({"teacher": TABLE, "inputs": node("Uniform")}, "leave the key inputs out"),
        ({"teacher": TABLE, "d": 30}, "set d=10"),
        ({"teacher": TABLE, "source": node("Simulated")}, "use source=rows"),
        ({"inputs": node("Student"), "source": node("Simulated")}, "use source=rows"),
        ({"inputs": node("Correlated"), "source": node("Stream")}, "estimator.whiten=false"),
        ({"inputs": node("Correlated"), "probes": ["told:network"]}, "inputs=gaussian"),
        ({"teacher": node("fpca.teachers.door"), "probes": ["told:lipschitz"]}, "filter=quantile"),
        ({"teacher": node("fpca.teachers.door"), "probes": ["told:widths"]}, "teacher=shallow"),
    ],
)
def test_what_cannot_work_is_refused_with_what_would(keys, remedy):
    with pytest.raises(ValueError, match=remedy):
        components = cell(**keys)
        components.source(100), components.estimator(), components.component("probes")


def test_too_few_samples_is_a_result_only_if_more_would_do():
    neighbours = node("sklearn.neighbors.KNeighborsRegressor")
    point = fitting.run(cell(estimator=neighbours), 3).point
    assert point.stop_reason.startswith("too few samples") and point.metrics["test_loss"] == 1
    with pytest.raises(ValueError, match="wrong kind"):
        fitting.run(cell(estimator=node(f"{HERE}.Faulty")), 3)


def test_every_value_of_a_probe_keeps_a_name_of_its_own():
    names = ["overlap", "d", "gap+", "gap*", "a/b/", "../up", "both"]
    probes = {
        key: node(f"{HERE}.returns", _partial_=True, values=values)
        for key, values in [
            ("one", {name: -i for i, name in enumerate(names, 1)}),
            ("two", {"both": -8}),
        ]
    }
    found = scores(probes=probes)
    assert found["overlap"] > 0.9
    assert [found[name] for name in ("one/overlap", "one/d", "one/both")] == [-1, -2, -7]
    assert set(range(-8, 0)) <= set(found.values())
    for name in found:
        _validate_metric_name(name)


def test_success_needs_every_level_whose_metric_the_fit_has():
    levels = {"overlap": 0.8, "test_loss": 0.1}
    assert metrics.is_success({"overlap": 0.8}, levels)
    assert not metrics.is_success({"overlap": 0.9, "test_loss": np.nan}, levels)
    assert not metrics.is_success({"fit_seconds": 0.0}, levels)
    with pytest.raises(ValueError, match="between 0 and 1"):
        metrics.checked_level("overlap", 80)

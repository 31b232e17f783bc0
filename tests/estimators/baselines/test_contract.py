"""What every estimator promises, whatever its method."""

import pickle
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from fpca import FilteredPCA, Literal, Spectral, baselines
from fpca.core.filters import Quantile
from fpca.core.subspace import Subspace, overlap
from fpca.nets import Directions

ESTIMATORS = {
    "filtered_pca": FilteredPCA(),
    "literal": Literal(1, Quantile(), Directions(k=1, widths=[2])),
    "spectral": Spectral(),
    "hermite": baselines.Hermite(),
    "phd": baselines.PHD(student=True),
    "sir": baselines.SIR(),
    "save": baselines.SAVE(),
    "leap": baselines.Leap(student=True),
    "kernel": baselines.Kernel(landmarks=150),
    "rfm": baselines.RFM(["rbf"], [1], steps=3, landmarks=60),
    "online_sgd": baselines.OnlineSGD(),
    "reused_sgd": baselines.ReusedSGD(repeats=2, width=16, batch_size=16),
    "adamw": baselines.AdamW([16], steps=200, weight_decays=[0.1], activations=["relu"]),
    "lbfgs": baselines.LBFGS(directions=2, epsilon=0.003),
    "ridge": baselines.Ridge(),
    "boosting": baselines.Boosting(depths=[3], trees=15, learning_rate=0.4),
    "perceptron": baselines.Perceptron([16], learning_rate=0.05, weight_decays=[0.1]),
}
CSQ = {"hermite", "phd", "kernel", "online_sgd", "ridge"}
N, D = 1000, 4
rng = np.random.default_rng(0)
X = rng.standard_normal((N, D))
U = np.array([[0.6, 0.8, 0, 0]])
Y = np.maximum(X @ U[0], 0)  # neither even nor odd, so every method can see it
MIXING = np.eye(D) + 0.5 * rng.standard_normal((D, D))
SCALES = np.array([1e-6, 1e4, 1, 30])
ORDER = np.argsort(Y)

# Inputs and labels as people have them, and the relevant direction in those inputs.
FORMS = {
    "correlated and shifted": (X @ MIXING + 1e3, Y, U @ np.linalg.inv(MIXING).T),
    "unequal scales": (X * SCALES, Y, U / SCALES),
    "constant column": (np.c_[X, np.full(N, 0.1)], Y, np.c_[U, 0]),
    "duplicate column": (np.c_[X, X[:, 0]], Y, np.array([[0.3, 0.8, 0, 0, 0.3]])),
    "integers": (np.round(1000 * X).astype(int), np.round(1000 * Y).astype(int), U),
    "float32": (X.astype(np.float32), Y.astype(np.float32), U),
    "dataframe": (pd.DataFrame(X, columns=list("abcd")), pd.Series(Y), U),
    "sorted rows": (X[ORDER], Y[ORDER], U),
    "tiny labels": (X, 1e-9 * Y, U),
    "offset labels": (X, Y + 1e4, U),
    "tied labels": (X, np.round(2 * Y) / 2, U),
}
# A threshold on |y| and a bias-free net take the labels as they come, as the lecture does.
UNCENTRED = {("literal", "offset labels")}
# The best linear function explains 73% of a ReLU's variance.
LEAST_SCORES = {"ridge": 0.65}

each = pytest.mark.parametrize("name", ESTIMATORS)


def outputs(model, inputs=X):
    return model.predict(inputs) if hasattr(model, "predict") else model.transform(inputs)


@cache
def fitted(name):
    return clone(ESTIMATORS[name]).fit(X, Y)


def test_the_suite_holds_every_configured_estimator():
    paths = (Path(__file__).parents[3] / "conf" / "estimator").glob("*.yaml")
    configs = {path.stem: yaml.safe_load(path.read_text("utf-8")) for path in paths}
    classes = {
        name: config.get("estimator", config)["_target_"].rpartition(".")[2]
        for name, config in configs.items()
        if "link" not in config  # a method that is told the link cannot fit plain arrays
    }
    assert classes == {name: type(model).__name__ for name, model in ESTIMATORS.items()}


@each
def test_it_states_its_class(name):
    assert ESTIMATORS[name].csq == (name in CSQ)


@pytest.mark.parametrize("name", baselines.__all__)
def test_a_baseline_has_a_printed_name_and_documents_each_parameter(name):
    method = getattr(baselines, name)
    listed = re.findall(r"^    ([\w, ]+)$", method.__doc__, re.MULTILINE)
    assert vars(method)["label"]
    assert set(method().get_params()) <= set(", ".join(listed).split(", "))


@each
@pytest.mark.parametrize("form", FORMS)
def test_ordinary_arrays_give_the_right_answer(name, form):
    inputs, labels, direction = FORMS[form]
    model = clone(ESTIMATORS[name]).fit(inputs, labels)
    if hasattr(model, "components_"):
        rows = model.components_
        assert rows @ rows.T == pytest.approx(np.eye(len(rows)))
        assert overlap(Subspace.spanned_by(direction), Subspace(rows)) > 0.9
    if hasattr(model, "predict") and (name, form) not in UNCENTRED:
        assert model.score(inputs, labels) > LEAST_SCORES.get(name, 0.85)


@each
@pytest.mark.parametrize(
    ("inputs", "labels", "cause"),
    [
        (np.where(X > 3, np.nan, X), Y, "NaN"),
        (X, np.where(Y > 2, np.inf, Y), "infinity"),
        (X, np.ones(N), "constant"),
        (np.ones_like(X), Y, "constant"),
        (X, Y[1:], "inconsistent numbers of samples"),
        (X[:0], Y[:0], "0 sample"),
        (X[:, 0], Y, "2D array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(name, inputs, labels, cause):
    with pytest.raises(ValueError, match=cause):
        clone(ESTIMATORS[name]).fit(inputs, labels)


@each
@pytest.mark.parametrize("whiten", [True, False])
def test_fewer_rows_than_columns_give_finite_numbers_or_a_clear_error(name, whiten):
    wide = X.reshape(-1, 20)[:12]
    try:
        model = clone(ESTIMATORS[name]).set_params(whiten=whiten).fit(wide, np.abs(wide[:, 0]))
    except ValueError as error:
        assert whiten and "Too few samples" in str(error)
    else:
        assert np.isfinite(outputs(model, wide)).all()


@each
def test_the_callers_arrays_are_never_written(name):
    inputs, labels = X.copy(), Y.copy()
    inputs.flags.writeable = labels.flags.writeable = False
    outputs(clone(ESTIMATORS[name]).set_params(whiten=False).fit(inputs, labels), inputs)
    assert np.array_equal(inputs, X) and np.array_equal(labels, Y)


@each
def test_a_clone_in_a_pipeline_and_a_pickle_give_the_same_numbers(name):
    model = fitted(name)
    steps = [clone(model)] + ([] if hasattr(model, "predict") else [LinearRegression()])
    for same in (make_pipeline(*steps).fit(X, Y)[0], pickle.loads(pickle.dumps(model))):
        assert outputs(same) == pytest.approx(outputs(model), abs=1e-9)


@each
def test_it_must_be_fitted_and_keeps_its_width(name):
    with pytest.raises(NotFittedError):
        outputs(clone(ESTIMATORS[name]))
    with pytest.raises(ValueError, match="features"):
        outputs(fitted(name), X[:, 1:])

"""scikit-learn's searches and pipelines as estimators, and the scores of a network on x."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, PowerTransformer, StandardScaler

from fpca.baselines import LBFGS, SAVE
from fpca.core.network import Network
from fpca.core.subspace import Subspace, overlap
from fpca.harness.trial import fitting, nested
from fpca.store import open_store
from tests.data.test_trial import SPECTRAL, cell, node, scores

HERE = "tests.harness.test_searches"
X = np.random.default_rng(0).standard_normal((600, 3)) * [1, 30, 0.1] + 200
U = np.array([[1, 1 / 30, 0]])
Y = np.abs((X - 200) @ U[0])


class Padded:
    """The teacher's network, with one more unit that lies outside U and has this `effect`."""

    def __init__(self, network, effect):
        first, second = network.weights
        outside = Subspace.spanned_by(first).complement.basis[:1] * np.linalg.norm(first)
        self.network_ = Network([np.vstack([first, outside]), np.c_[second, effect]])
        self.predict = self.network_

    def fit(self, X, y):
        self.outliers_ = np.arange(len(y)) < 10
        return self


@pytest.mark.parametrize(("effect", "expected"), [(0, 1), (100, 0)])
def test_a_network_is_scored_by_its_first_layer_and_by_its_gradients(effect, expected):
    found = scores(50, estimator=node(f"{HERE}.Padded", network="told:network", effect=effect))
    assert found["alignment"] == pytest.approx(0.5)
    assert found["overlap"] == pytest.approx(expected, abs=0.01)
    assert found["set_aside"] == 0.2


def test_a_search_keeps_every_metric_of_its_best_estimator():
    inner = node("fpca.baselines.PHD", n_components="told:k", student=True)
    grid = {"n_components": [2, 3]}
    search = node("sklearn.model_selection.GridSearchCV", estimator=inner, param_grid=grid, cv=2)
    point = fitting.run(cell(estimator=search), 400).point
    assert point.notes["chosen.n_components"] == point.metrics["n_components"]
    plain = scores(400, estimator=inner | {"n_components": point.notes["chosen.n_components"]})
    assert point.metrics.keys() == plain.keys()
    assert point.metrics["overlap"] == pytest.approx(plain["overlap"])


def test_a_search_that_keeps_no_estimator_is_refused():
    search = GridSearchCV(SAVE(student=True), {"n_slices": [4]}, cv=2, refit=False).fit(X, Y)
    with pytest.raises(ValueError, match="refit=true"):
        nested.unwrapped(search, 3)


def test_a_pipeline_is_seen_in_the_coordinates_of_x():
    search = GridSearchCV(LBFGS(2, 0.01, whiten=False), {"activations": [["relu"]]}, cv=2)
    pipeline = make_pipeline(StandardScaler(), "passthrough", search).fit(X, Y)
    view = nested.unwrapped(pipeline, 3)
    for predict in (view.predict, view.network_, view.predictor_.predict):
        assert predict(X) == pytest.approx(pipeline.predict(X))
    assert overlap(Subspace.spanned_by(U), Subspace.spanned_by(view.components_[:1])) > 0.95
    assert nested.chosen(pipeline) == {"chosen.gridsearchcv__activations": "['relu']"}


def test_the_directions_of_an_early_step_are_kept():
    pipeline = make_pipeline(SAVE(), RandomForestRegressor(3)).fit(X, Y)
    view = nested.unwrapped(pipeline, 3)
    assert view.components_ == pytest.approx(pipeline[0].components_)
    assert not hasattr(view, "predictor_")


@pytest.mark.parametrize("first", [PowerTransformer("box-cox"), PolynomialFeatures()])
def test_directions_behind_a_nonlinear_step_are_left_out(first):
    view = nested.unwrapped(make_pipeline(first, SAVE(student=True)).fit(X, Y), 3)
    assert not any(hasattr(view, name) for name in ("components_", "network_", "predictor_"))
    assert len(view.eigenvalues_) and view.predict(X).shape == Y.shape


def test_a_search_in_yaml_logs_its_choice_and_what_it_was_told(lab):
    lab.write(
        "estimator/tuned.yaml",
        """
_target_: sklearn.model_selection.GridSearchCV
estimator:
  _target_: sklearn.pipeline.Pipeline
  steps:
    - [scale, {_target_: sklearn.preprocessing.StandardScaler}]
    - [save, {_target_: fpca.baselines.SAVE, n_components: "${told:k}", student: true}]
param_grid: {save__n_slices: [4, 8]}
cv: 2
""",
    )
    lab.run("run teacher=abs d=5 estimator=tuned samples=400")
    (row,) = open_store(lab.folder / "fpca-store").table("scratch").to_dict("records")
    assert row["chosen.save__n_slices"] in (4, 8) and row["told.k"] == 1
    assert row["n"] == 400 and row["overlap"] > 0.9


class Diverged:
    def fit(self, X, y):
        self.components_ = np.full((1, X.shape[1]), np.nan)
        return self


def test_directions_that_diverged_have_no_overlap():
    assert scores(50, estimator=node(f"{HERE}.Diverged"))["overlap"] == 0


def test_the_theory_of_a_matrix_is_not_logged_for_a_tensor():
    assert "predicted_overlap" not in scores(200, estimator=SPECTRAL | {"order": 3})


@pytest.mark.parametrize(
    "model",
    [
        Nystroem(n_components=5),
        make_pipeline(Nystroem(n_components=5), Ridge()),
        make_pipeline(PCA(), PolynomialFeatures(), SAVE(student=True)),
        make_pipeline(PCA(2), RandomForestRegressor(3)),
    ],
)
def test_components_that_are_not_directions_are_left_out(model):
    assert not hasattr(nested.unwrapped(model.fit(X, Y), 3), "components_")


def test_a_linear_map_that_is_itself_the_result_has_directions():
    alone, scaled = PCA(1).fit(X), make_pipeline(StandardScaler(), PCA(1)).fit(X)
    assert nested.unwrapped(alone, 3).components_ == pytest.approx(alone.components_)
    assert nested.unwrapped(scaled, 3).components_ == pytest.approx(
        scaled[1].components_ / scaled[0].scale_
    )


def test_transformed_labels_keep_the_overlap_and_save_no_model_of_other_labels():
    inner = node("fpca.baselines.PHD", n_components="told:k", student=True)
    scaler = node("sklearn.preprocessing.StandardScaler")
    whole = node("sklearn.compose.TransformedTargetRegressor", regressor=inner, transformer=scaler)
    trial = fitting.run(cell(estimator=whole), 400)
    assert trial.point.metrics["overlap"] == pytest.approx(scores(400, estimator=inner)["overlap"])
    assert trial.point.metrics["test_loss"] < 0.5 and list(trial.bundles) == ["arrays"]


def test_a_search_whose_fits_all_fail_names_the_cause_or_had_too_few_samples():
    def search(inner, **grid):
        return cell(
            estimator=node(
                "sklearn.model_selection.GridSearchCV", estimator=inner, param_grid=grid, cv=2
            )
        )

    stacked = node("sklearn.ensemble.BaggingRegressor")
    few = search(node("sklearn.linear_model.LassoCV"), cv=[5])
    assert fitting.run(few, 6).point.stop_reason.startswith("too few samples")
    with pytest.raises(ValueError) as caught:
        fitting.run(search(stacked, n_estimators=[-1]), 100)
    assert "n_estimators" in fitting.gist(caught.value)

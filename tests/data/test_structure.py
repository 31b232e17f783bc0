"""Where the teacher's subspace lies, spikes, random labels, and the scale of the test loss."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, special, stats

from fpca import data, teachers
from fpca.core.subspace import Subspace
from fpca.data import Rademacher, Simulated, Spiked, Stored, Stream, Synthetic
from fpca.harness.trial.build import Components

D = 12
AXES = {"_target_": "fpca.teachers.on_axes"}
SPARSE = {"_target_": "fpca.teachers.on_support", "support": 5}
TABLE = {"_target_": "fpca.tables.table", "path": "sklearn:diabetes"}


def rng():
    return np.random.default_rng(0)


def own(d, rng):
    return teachers.embed(lambda z: z.prod(axis=1), d, rng, k=3)


def cell(**keys):
    config = {"teacher": {"_target_": f"{__name__}.own"}, "seed": 0, "d": D, "noise": 0.0}
    config |= {"source": {"_target_": "fpca.data.Stored"}, "estimator": {}}
    return Components(SimpleNamespace(config=config | keys, search=None), "")


def test_the_best_constant_scores_one_whatever_the_mean():
    for offset in (0, 20):
        teacher = teachers.embed(lambda z, c=offset: np.abs(z[:, 0]) + c, D, rng(), k=1)
        loss = data.test_loss(teacher, lambda X, c=teacher.mean: np.full(len(X), c), rng())
        assert loss == pytest.approx(1, abs=0.002)


def test_a_product_of_signs_on_the_axes_is_a_sparse_parity():
    signs = {"_target_": "fpca.data.Rademacher"}
    components = cell(teacher={"_target_": "fpca.teachers.product"}, subspace=AXES, inputs=signs)
    X, y = components.source(200).arrays()
    assert np.array_equal(y, X[:, 0] * X[:, 1])
    assert np.array_equal(components.told("teacher")(X), y)
    assert not components.task.has_gaussian_coordinates
    assert cell(inputs=signs).task.has_gaussian_coordinates
    assert cell(subspace=AXES).task.has_gaussian_coordinates


def test_a_sparse_frame_follows_the_seed_and_keeps_the_link():
    one, other = (cell(subspace=SPARSE, seed=seed).task.teacher for seed in (0, 1))
    basis = one.subspace.basis
    assert basis.any(axis=0).tolist() == [True] * 5 + [False] * 7
    assert basis @ basis.T == pytest.approx(np.eye(3))
    assert not np.allclose(basis, other.subspace.basis)
    assert one(np.ones((1, 3)) @ basis) == pytest.approx(cell().task.teacher.label(np.ones((1, 3))))


@pytest.mark.parametrize("alignment", [1, 0.6, 0, -0.6])
@pytest.mark.parametrize("family", [teachers.staircase, teachers.hermite])
def test_a_spike_has_its_strength_and_its_angle(family, alignment):
    teacher = family(D, rng())
    task = Synthetic(teacher, Spiked(9, alignment))
    root = task.whitened(np.eye(D))
    values, vectors = np.linalg.eigh(root @ root.T)
    assert values / values[0] == pytest.approx([1] * (D - 1) + [10])
    cosines = np.abs(teacher.subspace.basis @ vectors[:, -1])
    assert cosines == pytest.approx([abs(alignment), 0, 0][: teacher.k], abs=1e-9)


def test_logistic_labels_have_their_probability_and_their_least_error():
    teacher = teachers.logistic(D, rng(), sharpness=2)
    for task in (Synthetic(teacher), Synthetic(teacher, Spiked())):
        X, y = Stored(task, 40_000).arrays()
        z = (z := X @ teacher.subspace.basis[0]) / z.std()
        for rows in (z < -1, np.abs(z - 0.5) < 0.5):
            chance = special.expit(2 * z[rows]).mean()
            assert np.mean(y[rows] == 1) == pytest.approx(chance, abs=0.015)
    least = integrate.quad(lambda z: 2 * special.expit(-2 * z) * stats.norm.pdf(z), 0, 9)[0]
    scores = data.test_scores(teacher, teacher, rng())
    assert scores == pytest.approx({"test_loss": 0, "test_error": least}, abs=0.005)


def test_a_simulation_draws_its_labels_too():
    teacher = teachers.logistic(D, rng())
    z, y = Simulated(teacher, 40_000).pairs(Subspace(teacher.subspace.basis))
    assert {*y} == {-1, 1}
    assert np.mean(y * teacher.label(z)) == pytest.approx(teacher.variance, abs=0.015)


def test_a_stream_of_a_hundred_million_rows_begins_at_once_with_those_of_a_short_one():
    task = Synthetic(teachers.logistic(D, rng()), Spiked())
    long, short = Stream(task, 10**8), Stream(task, 100)
    (X, y), (few, labels) = next(long.blocks()), next(short.blocks())
    assert np.array_equal(X[:100], few) and np.array_equal(y[:100], labels)
    assert long.memory < 2**22


def test_nested_estimators_and_splitters_are_seeded_and_told_whether_to_whiten():
    def search(shuffle):
        node = {
            "_target_": "sklearn.model_selection.GridSearchCV",
            "estimator": {"_target_": "fpca.FilteredPCA", "whiten": None},
            "param_grid": {"random_state": [1]},
            "cv": {"_target_": "sklearn.model_selection.KFold", "shuffle": shuffle},
        }
        return cell(estimator=node, inputs={"_target_": "fpca.data.Spiked"}).estimator()

    model = search(shuffle=True)
    assert model.estimator.whiten is True and model.param_grid == {"random_state": [1]}
    assert model.cv.random_state == model.estimator.random_state > 0
    assert search(shuffle=False).cv.random_state is None


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: cell(subspace=SPARSE | {"support": 2}), "subspace.support.* from 3 to 12"),
        (lambda: cell(subspace=AXES, teacher=TABLE, d=10), "leave the key subspace out"),
        (lambda: own(D, rng()).placed(Subspace(np.ones((3, D)))), "3 orthonormal rows"),
        (lambda: Spiked(alignment=2), "cosine"),
        (lambda: Spiked(strength=-1), "inputs.strength"),
        (lambda: Synthetic(own(3, rng()), Spiked(alignment=0.5)), "raise d"),
        (
            lambda: Synthetic(teachers.on_axes(teachers.door(D, rng()), None), Rademacher()),
            "constant",
        ),
    ],
)
def test_an_impossible_structure_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()

"""The metrics of a fitted estimator. No estimator scores itself."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fpca import theory
from fpca.core.network import Network
from fpca.core.predictor import Predictor
from fpca.core.rounds import Round
from fpca.core.source import Blocks
from fpca.core.subspace import Subspace, overlap, subspace_error
from fpca.data import Task, scores_on, test_scores
from fpca.data.task import TEST_ROWS
from fpca.estimators import Spectral
from fpca.harness.trial.build import Components
from fpca.harness.trial.probes import storable
from fpca.harness.trial.reduction import Reduction
from fpca.messages.quadrature import matrix_power
from fpca.numerics.types import Array
from fpca.teachers import units

Samples = Iterable[tuple[Array, Array]]
_MAX_Q = 128  # units, for which Q already takes 4 MB in a trace
_OF_A_ROUND = (
    *("eigengap", "top_eigenvalue", "noise_edge", "kept", "threshold"),
    *("loss", "net_size", "candidates_tried", "order", "directions_added"),
)


def score(components: Components, model: Any, n: int) -> dict[str, Any]:
    """Return the numbers and arrays of a fit by name. None stands for one that does not apply."""
    task = components.task
    values = {"eigenvalues": getattr(model, "eigenvalues_", None)}
    values |= Scorer(components, n, is_reused=False)(model) | _units(task, model)
    if np.size(outliers := getattr(model, "outliers_", [])):
        values["set_aside"] = np.mean(outliers)
    filter_ = model.filter if isinstance(model, Spectral) and model.order == 2 else None
    if filter_ is not None and task.teacher and task.is_ideal:
        values["predicted_overlap"] = theory.predicted_overlap(
            task.teacher, filter_, n, task.noise, model.n_components
        )
    values |= _rounds(getattr(model, "rounds_", []), task)
    return values | _stages(getattr(model, "stages_", []))


class Scorer:
    """Gives the scores that a fit on n samples has at each step of a trace, and at its end.

    If it `is_reused`, it draws its rows once and keeps them.
    """

    def __init__(self, components: Components, n: int, is_reused: bool = True) -> None:
        self._components, self._n, self._is_reused = components, n, is_reused
        self._reduction = Reduction(components.task, is_eager=is_reused)
        self._kept: dict[Task | None, Samples] = {}

    def __call__(self, model: Any, is_step: bool = False) -> dict[str, Any]:
        """Return the scores by name. A step of a trace has M and Q, and no `components`."""
        task, small = self._reduction(model)
        values = _of_network(task, small, lambda: next(iter(self._test_rows(task)))[0], is_step)
        values |= _directions(task, small)
        if hasattr(model, "predict"):
            values |= scores_on(task, self._test_rows(task, small), small.predict)
            if (error := self._training_error(model)) is not None:
                values["training_loss"] = error / task.variance
        if is_step:
            values.pop("components", None)
        return values

    def _test_rows(self, task: Task, model: Any = None) -> Samples:
        within = None if self._is_reused else _read_by(model)
        return self._rows(task, lambda: task.test_rows(self._components.rng("test"), within))

    def _training_error(self, model: Any) -> float | None:
        """Return the mean square error on the training rows, or that which a single pass kept."""
        if hasattr(model, "training_mse_"):
            return float(model.training_mse_)
        if not isinstance(source := self._components.source(self._n), Blocks):
            return None
        blocks = self._rows(None, lambda: source.blocks(TEST_ROWS))
        errors = np.concatenate([np.ravel(model.predict(X.copy())) - y for X, y in blocks])
        return float(np.mean(errors**2))

    def _rows(self, key: Task | None, draw: Callable[[], Samples]) -> Samples:
        if self._is_reused and key not in self._kept:
            self._kept[key] = list(draw())
        return self._kept.get(key) or draw()


def leaps(task: Task, cache: Path | None) -> dict[str, Any]:
    """Return the two leaps of the task's link, where its coordinates are Gaussian."""
    teacher = task.standard_teacher
    if not (teacher and teacher.is_low_rank and task.has_gaussian_coordinates):
        return {}
    return theory.leaps(teacher, cache).columns()


def nothing_learned(components: Components, model: Any) -> dict[str, Any]:
    """Return the scores of an estimator that had too few samples to start."""
    task = components.task
    values: dict[str, Any] = {}
    if hasattr(model, "predict"):
        nothing, rng = Subspace.zero(task.d), components.rng("test")
        values |= test_scores(task, lambda X: np.zeros(len(X)), rng, nothing) | {"test_loss": 1.0}
    if hasattr(model, "transform"):
        values["n_components"] = 0
        if task.teacher:
            values |= _angles(task, Subspace.zero(task.d))
    return values


def limits(task: Task, n: int, cache: Path | None) -> dict[str, Any]:
    """Return state evolution's values at this n, or nothing where its assumptions fail."""
    if task.teacher is None or not task.is_ideal:
        return {}
    return theory.optimal(task.teacher, n / task.d, task.noise, cache)


def network_of(model: Any) -> Network | None:
    """Return the network on R^d that the estimator learned, if it learned one."""
    network, predictor = getattr(model, "network_", None), getattr(model, "predictor_", None)
    if isinstance(network, Network):
        return network
    if isinstance(predictor, Predictor) and isinstance(predictor.link, Network):
        projection = predictor.projection
        matrix = np.eye(predictor.inputs) if projection is None else projection
        return predictor.link.after(matrix, predictor.shift)
    return None


def _read_by(model: Any) -> Subspace | None:
    """Return the subspace of x that the predictions are known to depend on, if it is small."""
    if not isinstance(predictor := getattr(model, "predictor_", None), Predictor):
        return None
    rows = predictor.projection
    if rows is None and isinstance(predictor.link, Network):
        rows = predictor.link.weights[0]
    is_small = rows is not None and 2 * len(rows) < predictor.inputs
    return Subspace.spanned_by(rows) if rows is not None and is_small else None


def _of_network(
    task: Task, model: Any, inputs: Callable[[], Array], overlaps: bool
) -> dict[str, Any]:
    """Return a network's `alignment` and, if it states no directions, those of its gradients.

    These are the k leading directions of E[∇F̂∇F̂ᵀ] over the rows that `inputs` gives.
    """
    if not (task.teacher and (network := network_of(model))):
        return {}
    (truth, axes), first = _truth(task), task.whitened(network.weights[0])
    M, total = truth.coordinates(first), np.sum(first**2) or 1.0
    values = {"alignment": np.sum(M**2) / total}
    values |= {f"alignment/{J}": np.sum((M @ axis) ** 2) / total for J, axis in axes.items()}
    if overlaps:
        values["M"] = M
        with np.errstate(over="ignore"):
            values |= {"Q": (first @ first.T).astype(np.float32)} if len(first) <= _MAX_Q else {}
    if hasattr(model, "components_"):
        return values
    # The gradient is the first layer's rows, weighted by the slopes at its units.
    of_units = Network(
        [np.eye(len(first)), *network.weights[1:]], network.biases, network.activation
    )
    slopes = of_units.gradients(inputs() @ network.weights[0].T)
    _, sizes, directions = np.linalg.svd(np.linalg.qr(slopes, mode="r") @ first, False)
    return values | _angles(task, Subspace(directions[sizes > 1e-12 * sizes[0]][: truth.dim]))


def _truth(task: Task) -> tuple[Subspace, dict[int, Array]]:
    """Return U for whitened inputs, and the coordinates of the link in its basis."""
    teacher: Any = task.standard_teacher or task.teacher
    rows = task.whitened(teacher.subspace.basis)
    return Subspace(matrix_power(rows @ rows.T, -0.5) @ rows), teacher.axes


def _angles(task: Task, found: Subspace) -> dict[str, float]:
    truth, axes = _truth(task)
    cosines = truth.coordinates(found.basis)
    values = {"overlap": overlap(truth, found), "subspace_error": subspace_error(truth, found)}
    return values | {f"overlap/{J}": np.sum((cosines @ axis) ** 2) for J, axis in axes.items()}


def _directions(task: Task, model: Any) -> dict[str, Any]:
    """Return the scores of the subspace found. Angles are those of the whitened inputs."""

    def span(rows: Array) -> Subspace:
        if not np.isfinite(rows := np.asarray(rows, dtype=float)).all():  # the fit diverged
            return Subspace.zero(task.d)
        return Subspace.spanned_by(task.whitened(rows))

    values: dict[str, Any] = {}
    rows: Any = getattr(model, "components_", None)
    if np.ndim(rows) == 2 and np.shape(rows)[1] == task.d:
        found = span(rows)
        values |= {"components": rows, "n_components": getattr(model, "n_found_", found.dim)}
        values |= _angles(task, found) if task.teacher else {}
    if task.teacher and hasattr(model, "spectral_components_"):
        values["spectral_overlap"] = overlap(_truth(task)[0], span(model.spectral_components_))
    return values


def _units(task: Task, model: Any) -> dict[str, Any]:
    """Return `n_units` and, for a teacher of one hidden layer, `weight_error`."""
    teacher, network = task.teacher, network_of(model)
    values: dict[str, Any] = {"n_units": network.size} if network else {}
    is_shallow = teacher and isinstance(teacher.link, Network) and len(teacher.widths) == 1
    if teacher and is_shallow and (network or hasattr(model, "predictor_")):
        true = units.distinct_units(teacher.network)
        learned = network.weights[0] if network and network.widths else true[:0]
        if len(true):
            values["weight_error"] = units.weight_error(*map(task.whitened, (true, learned)))
    return values


def _rounds(rounds: list[Round], task: Task) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for index, one in enumerate(rounds):
        own = {name: getattr(one, name) for name in _OF_A_ROUND}
        if not one.candidates_tried:
            del own["loss"], own["candidates_tried"]
        if len(one.spectrum):
            own |= {"spectrum": one.spectrum, "bulk": one.bulk}
            own["subspace_gap"] = task.teacher and one.subspace_gap(task.teacher.k)
        values |= {f"{name}/round_{index}": value for name, value in own.items()}
    if rounds:
        values["rounds"] = len(rounds)
        values["net_size"] = max(one.net_size or 0 for one in rounds) or None
        values["candidates_tried"] = sum(one.candidates_tried for one in rounds) or None
    return values


def _stages(stages: list[Any]) -> dict[str, Any]:
    """Return every stage in four arrays, and the last loss of each kind of stage as a metric."""
    fields = ("name", "loss", "directions", "seconds") if stages else ()
    arrays = {f"stages/{field}": [getattr(stage, field) for stage in stages] for field in fields}
    return arrays | {f"stage_loss/{storable(stage.name)}": stage.loss for stage in stages}

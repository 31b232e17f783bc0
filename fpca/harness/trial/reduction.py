"""A network and its task in the few coordinates that they read, where no score depends on d."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.data import InputLaw, Synthetic, Task
from fpca.estimators.base import Predicting
from fpca.messages.quadrature import gaussian_draws
from fpca.numerics.types import Array
from fpca.theory.sgd import reduced

_FEW = 512  # coordinates, which a block of quasi-random test rows can still cover


class _EvenGaussian(InputLaw):
    """Quasi-random rows of N(0, I), whose sampling error does not hide a run's gap to its limit."""

    def draw(self, n: int, d: int, rng: np.random.Generator) -> Array:
        return gaussian_draws(1, 2 ** math.ceil(math.log2(n)), d, rng)[0, :n]


@dataclass(frozen=True)
class _Fitted:
    network_: Network

    def predict(self, X: Array) -> Array:
        return self.network_(X)


class Reduction:
    """Gives a network on a `task` of Gaussian inputs a smaller twin of the same scores.

    It does so for a network behind a projection, as that of a simulation is. If it `is_eager`, it
    also does so for any network whose first layer is narrow.
    """

    def __init__(self, task: Task, is_eager: bool) -> None:
        self._task, self._is_eager, self._tasks = task, is_eager, dict[int, Task]()
        self._projection: tuple[Array, Array] | None = None

    def __call__(self, model: Any) -> tuple[Task, Any]:
        """Return the task and the model to score, which are those given if there are no smaller."""
        task, teacher = self._task, self._task.teacher
        # Only with this `predict` is a model known to be its `predictor_`.
        is_plain = getattr(type(model), "predict", None) is Predicting.predict
        if not (teacher and task.is_ideal and is_plain) or hasattr(model, "components_"):
            return task, model
        network, rows = model.predictor_.link, model.predictor_.projection
        if type(network) is not Network or model.predictor_.shift is not None:
            return task, model
        subspace, d = teacher.subspace, teacher.k + len(network.weights[0])
        if rows is None and not (self._is_eager and d < task.d):
            return task, model
        if rows is not None:
            network = network.after(self._short(rows, subspace))
            subspace = Subspace(np.eye(teacher.k, network.inputs))
        if d not in self._tasks:
            on_axes = replace(teacher, subspace=Subspace(np.eye(teacher.k, d)))
            self._tasks[d] = Synthetic(on_axes, _EvenGaussian() if d < _FEW else None)
        return self._tasks[d], _Fitted(reduced(network, subspace))

    def _short(self, rows: Array, subspace: Subspace) -> Array:
        """Return the `rows` in a frame that begins with the `subspace`, and remember them."""
        if not (self._projection and self._projection[0] is rows):
            outside: Any = np.linalg.qr(subspace.reject(rows).T, mode="r")
            self._projection = rows, np.hstack([subspace.coordinates(rows), outside.T])
        return self._projection[1]

"""Looking inside scikit-learn's searches and pipelines, so that they lose no metric."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np

from fpca.core.network import Network
from fpca.core.predictor import Predictor
from fpca.numerics.types import Array

_OF_THE_INPUTS = ("components_", "spectral_components_", "network_", "predictor_")
"""The attributes that are written in the coordinates of an estimator's own inputs."""


def unwrapped(model: Any, d: int) -> Any:
    """Return what a fitted `model` has learned, as one estimator that reads the d inputs x.

    That is the best estimator of a search, and a view of the steps of a pipeline or of a regressor
    whose labels are transformed. A `d` of 0 says that the inputs are no affine function of x.
    """
    if hasattr(model, "cv_results_") and hasattr(model, "refit"):
        if not hasattr(model, "best_estimator_"):
            raise ValueError("A search needs refit=true, or it leaves no estimator to score.")
        return unwrapped(model.best_estimator_, d)
    if hasattr(model, "named_steps"):
        return _View(model, [step for _, step in model.steps], d)
    if hasattr(model, "regressor_"):
        return _View(model, [model.regressor_], d, has_other_labels=True)
    return _View(model, [model], d) if _has_other_components(model) else model


def chosen(model: Any) -> dict[str, Any]:
    """Return each parameter that a search within `model` chose, as `chosen.KEY`."""
    return {f"chosen.{key}": _plain(value) for key, value in _choices(model, "")}


def _choices(model: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in getattr(model, "best_params_", {}).items():
        yield prefix + key, value
    if hasattr(model, "best_estimator_"):
        yield from _choices(model.best_estimator_, prefix)
    if hasattr(model, "regressor_"):
        yield from _choices(model.regressor_, f"{prefix}regressor__")
    for name, step in getattr(model, "named_steps", {}).items():
        yield from _choices(step, f"{prefix}{name}__")


def _plain(value: Any) -> Any:
    """Return `value` as a number, a truth value, None or one line of text."""
    if isinstance(value, np.generic):
        return value.item()
    is_scalar = value is None or isinstance(value, str | Integral | Real)
    return value if is_scalar else " ".join(repr(value).split())


def _has_other_components(step: Any) -> bool:
    """Return whether the `components_` of a `step` are scikit-learn's, which can mean anything."""
    homes = (kind.__module__ for kind in type(step).__mro__ if "fit" in vars(kind))
    return hasattr(step, "components_") and any(one.startswith("sklearn.") for one in homes)


class _View:
    """A fitted `whole` with the attributes of its `steps`, of which the later ones win.

    A step's directions and weights are carried back to x through the steps before it. They are
    left out if those steps are not affine, since they then have no meaning in x. The `components_`
    of scikit-learn's own steps are directions only in a linear map that is itself the result.
    """

    def __init__(
        self, whole: Any, steps: list[Any], d: int, has_other_labels: bool = False
    ) -> None:
        self._whole, self.has_other_labels = whole, has_other_labels
        self._steps: list[Any] = []
        self._carried: dict[str, Any] = {}
        affine: tuple[Array, Array] | None = (np.eye(d), np.zeros(d)) if d else None
        for index, step in enumerate(steps, 1):
            if step in (None, "passthrough"):
                continue
            is_last, is_foreign = index == len(steps), _has_other_components(step)
            view = step if is_foreign else unwrapped(step, len(affine[0]) if affine else 0)
            self._steps.insert(0, view)
            self.has_other_labels |= getattr(view, "has_other_labels", False)
            if affine:
                after = _followed_by(step, *affine) if is_foreign or not is_last else None
                if not is_foreign or (is_last and after and after[0].any()):
                    self._carried |= _carried_back(view, *affine, predicts=is_last)
                affine = after
        if self.has_other_labels:  # its network shows directions, but does not predict these labels
            self._carried.pop("predictor_", None)

    def __getattr__(self, name: str) -> Any:
        if name in _OF_THE_INPUTS:
            if name not in self._carried:
                raise AttributeError(name)
            return self._carried[name]
        owners = [self._whole, *self._steps] if name.endswith("_") else [self._whole]
        return getattr(next((one for one in owners if hasattr(one, name)), self._whole), name)


def _followed_by(step: Any, matrix: Array, offset: Array) -> tuple[Array, Array] | None:
    """Return the A and c of x ↦ step(matrix·x + offset), if that map is A·x + c."""
    d = matrix.shape[1]
    checks = np.random.default_rng(0).standard_normal((16, d))
    probe = np.vstack([np.zeros(d), np.eye(d), checks, 100 * checks])
    try:
        with np.errstate(all="ignore"):
            images = np.asarray(step.transform(probe @ matrix.T + offset), dtype=float)
    except (AttributeError, TypeError, ValueError):  # no affine map refuses a number
        return None
    matrix, offset = (images[1 : d + 1] - images[0]).T, images[0]
    error = np.abs(probe @ matrix.T + offset - images).max(axis=0)
    return (matrix, offset) if np.all(error <= 1e-8 * np.abs(images).max(axis=0)) else None


def _carried_back(step: Any, matrix: Array, offset: Array, predicts: bool) -> dict[str, Any]:
    """Return the attributes of a `step` that reads matrix·x + offset, as those of x."""
    found: dict[str, Any] = {
        name: rows @ matrix
        for name in ("components_", "spectral_components_")
        if np.ndim(rows := np.asarray(getattr(step, name, []))) == 2
        and np.shape(rows)[1] == len(matrix)
    }
    network, predictor = getattr(step, "network_", None), getattr(step, "predictor_", None)
    if predicts and isinstance(network, Network):
        found["network_"] = network.after(np.eye(len(matrix)), -offset).after(matrix)
    if predicts and isinstance(predictor, Predictor):
        rows = np.eye(len(matrix)) if predictor.projection is None else predictor.projection
        shift = -offset if predictor.shift is None else predictor.shift - offset
        link = predictor.link.after(np.eye(len(rows)), rows @ shift)
        found["predictor_"] = Predictor(link, rows @ matrix)
    return found

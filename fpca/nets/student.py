"""The student: a small ReLU network behind a linear map, trained by L-BFGS on square loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from fpca.core.activations import activation_named, rounded_relu
from fpca.core.backprop import Pass, views
from fpca.core.network import Network
from fpca.numerics.types import Array

_BLOCK = 2048  # rows whose activations stay in cache
_BIAS_DECAY = 10.0  # relative to the weights, so that a bias is used only where the data ask


@dataclass(frozen=True, eq=False)
class Projected:
    """The function x ↦ link(projection · x), whose two parts are trained together.

    Parameters
    ----------
    link
        The network.
    projection
        A matrix with one row for each input of the link. Without it, the link reads x.
    """

    link: Network
    projection: Array | None = None

    def __call__(self, X: Array) -> Array:
        return self.link(X if self.projection is None else X @ self.projection.T.astype(X.dtype))

    def trained(
        self,
        X: Array,
        y: Array,
        decay: float,
        steps: int,
        rounding: float = 0.0,
        least_gain: float = 0.0,
    ) -> "Projected":
        """Return this student after L-BFGS on mean (F̂ − y)² + decay · ‖parameters‖².

        Parameters
        ----------
        X, y
            The rows, and labels of order 1.
        decay
            The weight of the penalty.
        steps
            The most steps to take.
        rounding
            The width over which each kink is smoothed during training, so that a line search does
            not stall on it.
        least_gain
            Training ends once three steps lower the loss by less than this share of it.
        """
        objective = _Objective(self, X, y, float(decay), float(rounding))
        losses = [math.inf] * 3

        def stop_if_slow(intermediate_result: optimize.OptimizeResult) -> None:
            losses.append(intermediate_result.fun)
            if losses[-4] - losses[-1] < least_gain * losses[-1]:
                raise StopIteration

        with np.errstate(over="ignore", invalid="ignore"):
            end = optimize.minimize(
                objective,
                np.zeros(objective.size),
                jac=True,
                method="L-BFGS-B",
                callback=stop_if_slow if least_gain else None,
                options={"maxiter": steps, "ftol": 1e6 * np.finfo(float).eps, "gtol": 1e-9},
            ).x
        parts, depth = objective.parameters(end), len(self.link.weights)
        projection = None if self.projection is None else parts[-1].astype(float)
        link = Network.from_layers(parts[:depth], self.link.activation)
        return Projected(link, projection)

    def degrees_of_freedom(self, X: Array, decay: float) -> float:
        """Return the degrees of freedom of ridge regression on the network's tangent kernel.

        The kernel is taken on the rows X, with the penalty `decay`. The time grows as len(X)³.
        """
        assert self.projection is not None
        activation = activation_named(self.link.activation)
        forward = Pass(self.link.layers(np.float32), self.projection @ X.T, activation)
        slopes = forward.backward(np.ones(len(X)))
        slopes.append(forward.input_slopes(slopes))
        reads = (read.astype(float) for read in [*forward.inputs, X.T])
        kernel = sum((s.T @ s) * (r.T @ r) for s, r in zip(slopes, reads, strict=True))
        values = np.linalg.eigvalsh(kernel / len(X)).clip(0)
        return float(np.sum(values / (values + decay)))


def random_link(
    inputs: int, widths: Sequence[int], rng: np.random.Generator, activation: str = "relu"
) -> Network:
    """Return a network with random hidden layers of these `widths`, and an output near zero."""
    sizes = [inputs, *widths]
    hidden = [
        rng.standard_normal((units, fan_in)) / math.sqrt(fan_in) * (4 / units) ** 0.25
        for fan_in, units in zip(sizes, widths, strict=False)
    ]
    output = 0.1 * rng.standard_normal(sizes[-1]) / math.sqrt(sizes[-1])
    return Network([*hidden, output], activation=activation)


class _Objective:
    """The penalised loss and its gradient, in coordinates in which it is well conditioned.

    Each matrix is its start plus left · U · right, where left and right undo the two Kronecker
    factors of its Gauss–Newton block. Nearly parallel units and weak directions then move as
    fast as the others.
    """

    def __init__(
        self, student: Projected, X: Array, y: Array, decay: float, rounding: float
    ) -> None:
        self._X, self._y = X.astype(np.float32, copy=False), y.astype(np.float32, copy=False)
        name, self._start = student.link.activation, student.link.layers(np.float32)
        self._activation = rounded_relu(rounding) if name == "relu" else activation_named(name)
        self._depth = len(self._start)
        self._decays = [np.full(layer.shape[1], decay, np.float32) for layer in self._start]
        biases = [_BIAS_DECAY] * (self._depth - 1) + [0]
        for decays, bias in zip(self._decays, biases, strict=True):
            decays[-1] *= bias
        if student.projection is not None:
            self._start.append(student.projection.astype(np.float32))
            self._decays.append(np.full(1, decay, np.float32))
        self.size = sum(part.size for part in self._start)
        self._point, self._gradient = np.zeros((2, self.size), np.float32)
        self._moves = views(self._point, self._start)
        self._slopes = views(self._gradient, self._start)
        self._factors = self._preconditioner(decay)

    def __call__(self, point: Array) -> tuple[float, Array]:
        parts, n = self.parameters(point), len(self._y)
        totals = [decays * part for decays, part in zip(self._decays, parts, strict=True)]
        value = sum(float(np.vdot(pull, part)) for pull, part in zip(totals, parts, strict=True))
        for start in range(0, n, _BLOCK):
            X = self._X[start : start + _BLOCK]
            forward = self._forward(parts, X)
            error = forward.output - self._y[start : start + _BLOCK]
            value += float(error @ error) / n
            slopes = self._backward(parts, forward, error / n)
            for total, slope, read in zip(totals, slopes, [*forward.inputs, X.T], strict=False):
                total += slope @ read.T
        for slope, total, (left, right) in zip(self._slopes, totals, self._factors, strict=True):
            np.matmul(left.T, total if right is None else total @ right.T, out=slope)
        return value, 2 * self._gradient.astype(float)

    def parameters(self, point: Array) -> list[Array]:
        """Return the link's layers at this `point`, and then the projection if there is one."""
        self._point[:] = point
        return [
            start + (left @ move if right is None else left @ move @ right)
            for start, move, (left, right) in zip(
                self._start, self._moves, self._factors, strict=True
            )
        ]

    def _forward(self, parts: list[Array], X: Array) -> Pass:
        z = X @ parts[-1].T if len(parts) > self._depth else X
        return Pass(parts[: self._depth], z.T, self._activation)

    def _backward(self, parts: list[Array], forward: Pass, weights: Array) -> list[Array]:
        slopes = forward.backward(weights)
        return [*slopes, forward.input_slopes(slopes)] if len(parts) > self._depth else slopes

    def _preconditioner(self, decay: float) -> list[tuple[Array, Array | None]]:
        """Return (left, right) for each matrix. The projection needs no right factor."""
        forward = self._forward(self._start, self._X[:_BLOCK])
        slopes = self._backward(self._start, forward, np.ones_like(forward.output))
        damping = 3 * math.sqrt(decay) + 1e-6
        factors: list[tuple[Array, Array | None]] = []
        for slope, read in zip(slopes, forward.inputs, strict=False):
            balance = math.sqrt(np.mean(read**2) / (np.mean(slope**2) + 1e-12))
            factors.append(
                (_whitener(slope, damping / balance), _whitener(read, damping * balance).T)
            )
        return factors + [(_whitener(slope, damping**2), None) for slope in slopes[self._depth :]]


def _whitener(columns: Array, damping: float) -> Array:
    """Return L with Lᵀ(C + damping · I)L = I, where C is the second moment of the `columns`."""
    values, vectors = np.linalg.eigh((columns @ columns.T).astype(float) / columns.shape[1])
    return (vectors / np.sqrt(values.clip(0) + damping)).astype(np.float32)

"""A run of stochastic gradient descent on a network with one hidden layer."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fpca.core.activations import ACTIVATIONS
from fpca.core.backprop import Pass
from fpca.core.network import Network
from fpca.core.source import Blocks
from fpca.dynamics.stages import next_stage
from fpca.numerics import parallel
from fpca.numerics.types import Array

_TINY_STEP = 1e-5  # below this, single precision would round a part of each update away
_PIECE = (4096, 2**18)  # the most rows and entries of X that the inner loop gets at once


@dataclass(frozen=True, eq=False)
class Course:
    """All that fixes a run of SGD on the loss ½·mean (F̂ − y)², except for its samples.

    Attributes
    ----------
    start
        The network before the first step.
    mean, scale
        The network learns the labels (y − mean) / scale.
    n
        The number of samples in the pass.
    step
        The step size, before any cooling.
    batch_size, repeats, gradient_noise, cooling, bias, frozen, unit_rows
        As in `ReusedSGD`.
    """

    start: Network
    mean: float
    scale: float
    n: int
    step: float
    batch_size: int
    repeats: int
    gradient_noise: float
    cooling: float
    bias: bool
    frozen: bool
    unit_rows: bool

    def cooled(self, seen: Array) -> Array:
        """Return the factor on the step size once `seen` samples have been used."""
        if not self.cooling:
            return np.ones(np.shape(seen))
        return np.minimum(1.0, (1 - seen / self.n) / self.cooling)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The two `layers` of every run, after so many `steps` on `seen` samples."""

    steps: int
    seen: int
    layers: list[Array]


class Reader:
    """Hands out the rows of a `source` in order, in pieces of any length."""

    def __init__(self, source: Blocks) -> None:
        self._blocks, self._X, self._y = source.blocks(), np.empty((0, source.d)), np.empty(0)

    def take(self, count: int) -> tuple[Array, Array]:
        """Return the next `count` rows of X and y."""
        pieces = []
        while count:
            if not len(self._y):
                self._X, self._y = next(self._blocks)
            pieces.append((self._X[:count], self._y[:count]))
            self._X, self._y = self._X[count:], self._y[count:]
            count -= len(pieces[-1][1])
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate([X for X, _ in pieces]), np.concatenate([y for _, y in pieces])


class Runs:
    """Runs of one `course` that differ only in their step size, side by side on the same samples.

    Parameters
    ----------
    course
        What the runs share.
    sizes
        The step size of each run.
    rng
        The source of the noise on the gradients.
    """

    def __init__(self, course: Course, sizes: Array, rng: np.random.Generator) -> None:
        self._course, self.sizes, self._rng = course, sizes, rng
        self._dtype = np.float32 if sizes.min() >= _TINY_STEP else np.float64
        self._layers = [one[None].repeat(len(sizes), 0) for one in course.start.layers(self._dtype)]
        self._gemm = linalg.get_blas_funcs("gemm", dtype=self._dtype)
        self._seen, self._losses = 0, np.zeros(len(sizes))

    @property
    def is_over(self) -> bool:
        """Whether the samples are used up, or every run has diverged."""
        return self._seen == self._course.n or not _are_finite(self._layers).any()

    def stages(self, reader: Reader, judges: Callable[[Array], Array] | None) -> Iterator[None]:
        """Make the pass, and pause at its start, at each step that a trace scores, and at its end.

        `judges` takes the numbers of some rows, and says which of them count towards `best`.
        """
        course, size = self._course, self._course.batch_size
        piece = size * math.ceil(min(_PIECE[0], _PIECE[1] / course.start.inputs) / size)
        yield
        while not self.is_over:
            stop = min(size * math.ceil(next_stage(self._steps) / course.repeats), course.n)
            while left := stop - self._seen:
                rows = self._seen + np.arange(min(piece, left - left % size) or left)
                errors = self._learn(*reader.take(len(rows)))
                if judges:
                    self._losses += np.square(errors[:, judges(rows)], dtype=float).sum(axis=1)
            yield

    def snapshot(self) -> Snapshot:
        """Return a copy of the runs as they now are."""
        return Snapshot(self._steps, self._seen, [layer.copy() for layer in self._layers])

    def best(self) -> int:
        """Return the run of least loss on the rows that judge, among those that are stable."""
        is_stable = _are_finite(self._layers) & np.isfinite(self._losses)
        return int(np.where(is_stable, self._losses, np.inf).argmin())

    def network(self, run: int, state: Snapshot) -> Network | None:
        """Return the network that gives y in one `run` of a `state`, or None if it diverged."""
        if not _are_finite(state.layers)[run]:
            return None
        course, layers = self._course, [layer[run] for layer in state.layers]
        network = Network.from_layers(layers, course.start.activation)
        return network.scaled(course.scale, course.mean)

    @property
    def _steps(self) -> int:
        return math.ceil(self._seen / self._course.batch_size) * self._course.repeats

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")
    def _learn(self, X: Array, y: Array) -> Array:
        """Learn from whole batches, or from one that is short.

        Return each run's error on each sample before it was learned from, in the shape (runs, n).
        """
        course, size = self._course, min(self._course.batch_size, len(y))
        batches = X.reshape(-1, size, X.shape[1]).mT
        labels = ((y - course.mean) / course.scale).astype(self._dtype).reshape(-1, 1, size)
        cooled = course.cooled(self._seen + np.arange(0, len(y), size))
        rates = np.outer(cooled, self.sizes / course.batch_size).astype(self._dtype)[..., None]
        errors = np.empty((len(batches), len(self.sizes), size), self._dtype)
        with parallel.own_threads():
            forward = Pass(self._layers, batches[0], ACTIVATIONS[course.start.activation], "F")
            for read in forward.inputs:
                read[..., -1, :] = course.bias  # a bias that reads 0 has no gradient
            for batch, label, rate, error in zip(batches, labels, rates, errors, strict=True):
                self._descend(forward, np.subtract(forward.again(batch), label, out=error), rate)
                for _ in range(1, course.repeats):
                    self._descend(forward, forward.again(batch) - label, rate)
        self._seen += len(y)
        return errors.swapaxes(0, 1).reshape(len(self.sizes), -1)

    def _descend(self, forward: Pass, errors: Array, rates: Array) -> None:
        course, (first, second) = self._course, self._layers
        hidden, output = forward.backward(errors * rates)
        # All runs read the same inputs, so one product in place subtracts all their gradients.
        slopes, weights = hidden.reshape(-1, hidden.shape[-1]), first.reshape(-1, first.shape[-1])
        self._gemm(-1.0, forward.inputs[0], slopes.T, 1.0, weights.T, overwrite_c=True)
        if not course.frozen:
            second -= output @ forward.inputs[1].mT
        if course.gradient_noise:
            spread = rates[..., None] * course.batch_size * course.gradient_noise
            for layer in [first] if course.frozen else self._layers:
                layer -= spread * self._rng.standard_normal(layer.shape[1:])
                layer[..., -1] *= course.bias
        if course.unit_rows:
            rows = first[..., :-1]
            rows /= np.sqrt(np.vecdot(rows, rows))[..., None]


def _are_finite(layers: list[Array]) -> Array:
    return np.all([np.isfinite(layer).all(axis=(1, 2)) for layer in layers], axis=0)

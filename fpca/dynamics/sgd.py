"""A run of stochastic gradient descent on a network with one hidden layer."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from fpca.core.network import Network
from fpca.core.source import Source
from fpca.dynamics.course import Course
from fpca.dynamics.folding import Folding
from fpca.numerics.types import Array

PIECE = 2**20
"""The most entries of X, or of the noise, that the loop gets at once, unless one step has more."""
_WORK = 2**32  # products in one call of the loop, which no signal can interrupt
_TINY_STEP = 1e-5  # below this, single precision would round a part of each update away


class Reader:
    """Hands out the rows of some `blocks` in order, in pieces of any length."""

    def __init__(self, blocks: Iterator[tuple[Array, Array]]) -> None:
        self._blocks, self._X, self._y = blocks, np.empty((0, 0)), np.empty(0)

    def take(self, count: int) -> tuple[Array, Array]:
        """Return the next `count` rows of X and y."""
        pieces = []
        while count:
            self.ready()
            pieces.append((self._X[:count], self._y[:count]))
            self._X, self._y = self._X[count:], self._y[count:]
            count -= len(pieces[-1][1])
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate([X for X, _ in pieces]), np.concatenate([y for _, y in pieces])

    def ready(self) -> int:
        """Return the number of rows that `take` can give without copying them."""
        if not len(self._y):
            self._X, self._y = next(self._blocks)
        return len(self._y)

    def label_moments(self, source: Source) -> tuple[float, float]:
        """Return the mean and the standard deviation of the first blocks whose labels differ."""
        first = None
        for start in range(0, source.n, source.block_rows):
            _, y = self.take(min(source.block_rows, source.n - start))
            first = y if first is None else first
            if np.ptp(labels := np.concatenate([first, y])):
                return float(labels.mean()), float(labels.std())
        raise ValueError("The labels y are constant, so they depend on no direction.")


class Runs:
    """Runs of one `course` that differ only in their step size, side by side on the same samples.

    `sizes` holds the step sizes, and `rng` draws the noise on the gradients. `judges` takes the
    numbers of some rows, and says which of them count towards `best`. A simulation has a `folding`,
    and its start is given in the fixed columns. `compile_seconds` were spent on importing Numba,
    and on compiling the loop or reading it from the cache.
    """

    def __init__(
        self,
        course: Course,
        sizes: Array,
        reader: Reader,
        rng: np.random.Generator,
        judges: Callable[[Array], Array] | None = None,
        folding: Folding | None = None,
    ) -> None:
        began = time.perf_counter()
        from fpca.dynamics import activation, loop, products  # and with them Numba

        self.sizes, self._course, self._reader, self._judges = sizes, course, reader, judges
        self._folding, self._rngs = folding, rng.spawn(2)
        # Weight decay changes a weight by that share of the step.
        least = sizes.min() * min(course.weight_decay or 1, 1)
        self._dtype = dtype = np.float64 if folding or least < _TINY_STEP else np.float32
        self._activation = activation.compiled(course.start.activation, dtype)
        self._loop = loop.compiled(loop.learn, dtype)
        self._rule = loop.StepRule.of(course)

        (W, a), runs = course.start.weights, len(sizes)
        self._columns, width = folding.columns if folding else W.shape[1], len(W)
        W = np.pad(W, [(0, 0), (0, self._columns - W.shape[1])])[None].repeat(runs, 0)
        b, a, c = np.zeros((runs, width), dtype), a.astype(dtype).repeat(runs, 0), np.zeros(runs)
        self._weights: Any = loop.Weights(products.padded(W, dtype), b, a, c.astype(dtype), c)
        batch = (min(course.batch_size, course.n), width)
        self._work = tuple(np.empty(shape, dtype) for shape in (batch, batch, width))
        self._steps, self._losses = 0, np.zeros(runs)
        self.compile_seconds = time.perf_counter() - began
        self._load()
        began = time.perf_counter()  # Numba compiles at the first call, so this takes no step
        self._learn(self._weights, self._rule, range(0), self._errors, folding)
        self.compile_seconds += time.perf_counter() - began

    def through(self, stages: Iterable[int]) -> Iterator[tuple[int, Any]]:
        """Yield each of these steps with a copy of the runs' `Weights`, until all have diverged."""
        for step in stages:
            self._advance(step)
            yield self._steps, self._snapshot()
            if not _are_finite(self._weights).any():
                return

    def best(self) -> int:
        """Return the run of least loss on the rows that judge, among those that are stable."""
        is_stable = _are_finite(self._weights) & np.isfinite(self._losses)
        return int(np.where(is_stable, self._losses, np.inf).argmin())

    def network(self, run: int, weights: Any) -> Network | None:
        """Return the network that gives y in one `run` of `weights`, or None if it diverged.

        That of a simulation reads the coordinates of `Folding.frame`.
        """
        if not _are_finite(weights)[run]:
            return None
        course, (W, b, a, c, _) = self._course, (part[run] for part in weights)
        W = self._folding.framed(W[:, : self._columns]) if self._folding else W[:, : self._columns]
        return Network([W, a], [b, c], course.start.activation).scaled(course.scale, course.mean)

    def _advance(self, until: int) -> None:
        course = self._course
        size = self._weights.W.size
        most = 1 + (PIECE // size if course.gradient_noise else _WORK // size // len(self._work[0]))
        while self._steps < until and _are_finite(self._weights).any():
            if self._steps == self._loaded:
                self._load()
            steps = range(self._steps, min(until, self._loaded, self._steps + most))
            self._learn(self._weights, self._rule, steps, self._errors, self._folding)
            self._steps = steps.stop
            if self._judges and self._steps == self._loaded:
                judged = self._judges(self._first + np.arange(len(self._y)))
                with np.errstate(over="ignore", invalid="ignore"):
                    self._losses += np.square(self._errors[:, judged], dtype=float).sum(axis=1)

    def _snapshot(self) -> Any:
        weights = self._copy()
        if self._course.n <= self._course.batch_size:  # a step on a copy finds the present loss
            ahead, rule = self._copy(), self._rule._replace(gradient_noise=0.0)
            self._learn(ahead, rule, range(1), self._errors.copy(), None)
            weights.loss[:] = ahead.loss
        elif not self._steps:
            weights.loss[:] = math.nan
        return weights

    def _copy(self) -> Any:
        return self._weights._make(part.copy() for part in self._weights)

    def _load(self) -> None:
        """Take the next whole batches. Where a piece ends does not depend on the pauses."""
        course, size = self._course, self._course.batch_size
        self._first = course.seen(self._steps)
        batches = max(min(self._reader.ready(), PIECE // self._columns) // size, 1)
        X, y = self._reader.take(min(batches * size, course.n - self._first))
        with np.errstate(over="ignore"):
            self._X = np.require(X, self._dtype, ["C", "A"]).view()
            self._y = ((y - course.mean) / course.scale).astype(self._dtype)
        self._X.flags.writeable = False  # to Numba, rows that could be written are another type
        self._errors = np.zeros((len(self.sizes), len(y)), self._dtype)
        self._loaded = self._steps + math.ceil(len(y) / size) * course.repeats

    def _learn(
        self, weights: Any, rule: Any, steps: range, errors: Array, folding: Folding | None
    ) -> None:
        noise = self._noise(steps if rule.gradient_noise else range(0))
        self._loop(
            *(weights, self.sizes, rule, self._X, self._y, noise, errors),
            (steps.start, steps.stop, self._first),
            (folding.period, folding.fixed) if folding else (0, 0),
            *(self._activation.ctypes, self._work),
        )

    def _noise(self, steps: range) -> Array:
        """Return the normals for each step and unit: those of W, and then of b, a and c."""
        shape, (of_W, of_others) = (len(steps), self._course.start.size), self._rngs
        if not steps:
            return np.empty((0, 0, 0), self._dtype)
        if self._folding:
            first = self._folding.noise(steps, of_W).reshape(*shape, -1)
        else:
            first = of_W.standard_normal((*shape, self._columns))
        return np.concatenate([first, of_others.standard_normal((*shape, 3))], 2, dtype=self._dtype)


def _are_finite(weights: Any) -> Array:
    """Return which runs single precision can hold, so that divergence is the same in double."""
    W, b, a, c, _ = weights
    sizes = np.c_[W.max(axis=(1, 2)), W.min(axis=(1, 2)), b, a, c]
    return np.abs(sizes).max(axis=1) <= np.finfo(np.float32).max

"""The steps of SGD in machine code. Importing this module imports Numba.

The loop allocates nothing, and no result depends on how a pass is cut into calls.
"""

import math
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

from fpca.dynamics import products
from fpca.dynamics.activation import EXACT_ENOUGH
from fpca.dynamics.course import Course
from fpca.numerics import digests
from fpca.numerics.types import Array

_LATEST = 10  # the training loss is a mean over about the last tenth of the steps


class StepRule(NamedTuple):
    """The settings of `Course` that a step needs, in fixed types."""

    n: int
    batch_size: int
    repeats: int
    cooling: float
    gradient_noise: float
    weight_decay: float
    square: bool
    bias: bool
    frozen: bool
    unit_rows: bool

    @classmethod
    def of(cls, course: Course) -> "StepRule":
        """Return the rule of a `course`."""
        given = vars(course) | {"square": course.loss == "square"}
        return cls(**{name: kind(given[name]) for name, kind in cls.__annotations__.items()})


class Weights(NamedTuple):
    """The networks a·φ(Wx + b) + c, with a leading axis for the runs, and their recent `loss`."""

    W: Array
    b: Array
    a: Array
    c: Array
    loss: Array


@cache
def compiled(function: Any, dtype: type[np.floating]) -> Any:
    """Return `learn` or `bartlett` for one precision. The code is kept on disk, if it can be.

    Each precision, processor and version of this folder has files of its own. Numba looks only at
    one source file, and numbers the entries of a shared index in a way that two workers can mix up.
    """
    sources = digests.hashes(sorted(Path(__file__).parent.glob("[!.]*.py")))
    own = FunctionType(function.__code__, function.__globals__)
    own.__qualname__ += "_" + digests.digest([sources, dtype.__name__, products.PROCESSOR])
    plain, kept = (numba.njit(own, nogil=True, **EXACT_ENOUGH) for _ in range(2))
    with suppress(RuntimeError):  # no folder for the cache can be written
        kept.enable_caching()

    def call(*arguments: Any) -> None:
        nonlocal kept
        try:
            kept(*arguments)
        except (OSError, EOFError, pickle.UnpicklingError):  # a full disk, or a damaged file
            kept = plain
            kept(*arguments)

    return call


# Without Numba's runtime, a view of an array costs no counting of references.
_part = register_jitable(_nrt=False, **EXACT_ENOUGH)
_inlined = register_jitable(_nrt=False, forceinline=True, **EXACT_ENOUGH)


def learn(
    weights: Weights,
    sizes: Array,
    rule: StepRule,
    X: Array,
    y: Array,
    noise: Array,
    errors: Array,
    steps: tuple[int, int, int],
    folding: tuple[int, int],
    activate: Any,
    work: Any,
) -> None:
    """Take steps in each run of `weights`, in place, each with its own one of the step `sizes`.

    X and y are whole batches, and `errors` gets each run's error on each row before it was learned
    from. `noise` holds the normals of each step, if the gradients are noisy. `steps` holds the
    first step, the one after the last, and the number in the pass of the first row of X. `folding`
    holds the steps between two folds, or 0, and the number of columns that a fold leaves alone.
    `work` is two arrays with an entry for each row of a batch and each unit, and one for the units
    alone.
    """
    (first, last, offset), (period, fixed) = steps, folding
    start = first
    while start < last:
        stop = min(last, start - start % period + period) if period else last
        if period and start % period == 0:
            _fold(weights.W, fixed)
        for run in range(len(sizes)):
            if math.isfinite(weights.W[run, 0, 0]):
                span = (first, start, stop, offset)
                _descend(weights, run, sizes[run], rule, X, y, noise, errors, span, activate, work)
        start = stop


@_part
def _descend(
    weights: Weights,
    run: int,
    size: float,
    rule: StepRule,
    X: Array,
    y: Array,
    noise: Array,
    errors: Array,
    span: tuple[int, int, int, int],
    activate: Any,
    work: Any,
) -> None:
    W, b, a, number = weights.W[run], weights.b[run], weights.a[run], weights.W.dtype.type
    (first, start, stop, offset), (values, pulls, of_a) = span, work
    width, d, batch, repeat = len(W), X.shape[1], start // rule.repeats, start % rule.repeats
    is_plain = rule.batch_size == rule.repeats == 1 and not (rule.gradient_noise or rule.unit_rows)
    for step in range(start, stop):
        seen = batch * rule.batch_size
        rows, at = min(rule.batch_size, rule.n - seen), seen - offset
        rate = size * min(1.0, (1 - seen / rule.n) / rule.cooling) if rule.cooling else size
        keep, share = number(1 - rate * rule.weight_decay), number(-rate / rule.batch_size)

        if step == start or not is_plain:
            products.forward(W, X, at, rows, values)
        for i in range(rows):
            for j in range(width):
                values[i, j] += b[j]
        activate(values.ctypes, pulls.ctypes, rows * width)

        of_c, squares = number(0), 0.0
        for j in range(width):
            of_a[j] = 0
        for i in range(rows):
            error = weights.c[run] - y[at + i]
            for j in range(width):
                error += a[j] * values[i, j]
            squares += np.float64(error) ** 2
            if not repeat:
                errors[run, at + i] = error
            pull = share * (error if rule.square else -y[at + i])
            of_c += pull
            for j in range(width):
                own = pulls[i, j] * pull * a[j]  # which held the slope until now
                of_a[j] += pull * values[i, j]
                b[j] += own * rule.bias
                pulls[i, j] = own
        weights.loss[run] += (squares / rows - weights.loss[run]) * _LATEST / (step + _LATEST)

        if is_plain and step + 1 < stop:
            products.advance(W, X, at, pulls, keep, values)
        else:
            products.update(W, X, at, rows, pulls, keep)
        if rule.gradient_noise:
            spread, drawn = number(rate * rule.gradient_noise), noise[step - first]
            for j in range(width):
                for column in range(d):
                    W[j, column] += spread * drawn[j, column]
                b[j] += spread * drawn[j, d] * rule.bias
                of_a[j] += spread * drawn[j, d + 1]
            of_c += spread * drawn[0, d + 2]
        if not rule.frozen:
            for j in range(width):
                a[j] = keep * a[j] + of_a[j]
            weights.c[run] += of_c * rule.bias
        if rule.unit_rows:
            for j in range(width):
                scale = number(1 / math.sqrt(_dot(W[j], W[j])))
                for column in range(d):
                    W[j, column] *= scale if scale else number(np.nan)
        repeat += 1
        if repeat == rule.repeats:
            batch, repeat = batch + 1, 0


@_inlined
def _dot(one: Array, other: Array) -> Any:
    total = one.dtype.type(0)
    for column in range(len(one)):
        total += one[column] * other[column]
    return total


@_part
def _fold(W: Array, fixed: int) -> None:
    """Reflect the columns after the `fixed` ones, until the units of all runs form a triangle."""
    runs, width, d = W.shape
    units = W.reshape(runs * width, d)
    for j in range(runs * width):
        normal = units[j, fixed + j :]
        length = math.copysign(math.sqrt(_dot(normal, normal)), normal[0])
        if not math.isfinite(length):  # the run has diverged, and must not spoil the others
            W[j // width, 0, 0] = np.nan
        elif abs(length) > 1e-150:  # a unit that has decayed further has nothing left to fold
            normal[0] += length
            inverse = 1 / (length * normal[0])
            for other in range(j + 1, runs * width):
                row = units[other, fixed + j :]
                factor = _dot(row, normal) * inverse
                for column in range(len(normal)):
                    row[column] -= factor * normal[column]
        for column in range(len(normal)):
            normal[column] = 0
        normal[0] = -length


def bartlett(X: Array, given: int, fresh: int, d: int, places: Array, rng: Any) -> None:
    """Draw Gaussian vectors of R^d as short rows, into the zeros after the `given` columns of X.

    Each has normals up to the column `fresh`, and one more for each vector that has a place before
    it in its block. Then comes the length of what is left of it.
    """
    for i in range(len(X)):
        last = min(fresh + places[i], d)
        for column in range(given, last):
            X[i, column] = rng.standard_normal()
        if last < d:
            X[i, last] = math.sqrt(2 * rng.standard_gamma((d - last) / 2))

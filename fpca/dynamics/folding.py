"""SGD on Gaussian rows of R^d that are never drawn, in exactly the law of the real run.

A step treats all directions alike, and a fresh row is as likely in one frame as in another. So the
run is kept in a frame that moves with it. Its columns are:

- those that are fixed: the teacher's k directions, and then the span of the start;
- one for each unit, in which the rest of the weights form a triangle;
- one for each Gaussian vector in a block of steps. There the vectors form Bartlett's triangle: the
  i-th has i normals, and then the length of what is left of it, whose square is χ².

The steps on these short rows are the ordinary ones. After each block, reflections *fold* the
weights back into their triangle, which frees the last columns for the next block.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.numerics.types import Array

_BLOCK = 8  # the fewest rows between two folds. With more units, there is a row for each.


@dataclass(frozen=True)
class Folding:
    """The columns in which some `runs` of one `width` are simulated, side by side.

    The inputs have `d` dimensions, of which the labels depend on `k`. The runs share their start,
    and take `repeats` steps on each `batch` of rows. If SGD `is_noisy`, each step adds a Gaussian
    vector to each unit.
    """

    d: int
    k: int
    width: int
    runs: int
    batch: int
    repeats: int
    is_noisy: bool

    @property
    def fixed(self) -> int:
        """The number of columns that no fold changes."""
        return min(self.k + self.width, self.d)

    @property
    def columns(self) -> int:
        """The length of a short row. Where that would reach d, nothing is ever folded."""
        noises = self.is_noisy * self.width * self.repeats
        return min(self._fresh + self._batches * self.batch + noises, self.d)

    @property
    def period(self) -> int:
        """The number of steps between two folds, or 0 if there are none."""
        return self._batches * self.repeats * (self.columns < self.d)

    @property
    def at_once(self) -> int:
        """The number of short rows that fit in the processor's cache."""
        return max(2**17 // self.columns, 1)

    def rows(self, z: Array, first: int, rng: np.random.Generator) -> Array:
        """Return the short rows that have the coordinates z, from number `first` of the pass."""
        places = np.arange(first, first + len(z)) % (self._batches * self.batch)
        return self._drawn(z, places, rng)

    def noise(self, steps: range, rng: np.random.Generator) -> Array:
        """Return a short Gaussian vector for each of the `steps` and each unit."""
        units = np.arange(steps.start * self.width, steps.stop * self.width)
        places = self.batch + units % (self.repeats * self.width)
        return self._drawn(np.empty((len(units), 0)), places, rng)

    def frame(self, subspace: Subspace, start: Network, rng: np.random.Generator) -> Array:
        """Return orthonormal rows in R^d: the fixed directions, and a random one for each unit."""
        first = start.weights[0]
        spanning = np.vstack([subspace.basis, first, rng.standard_normal(first.shape)])
        frame, triangle = np.linalg.qr(spanning.T)
        return (frame * np.where(np.diag(triangle) < 0, -1, 1)).T

    def framed(self, W: Array) -> Array:
        """Return the first layer W of one run in the coordinates of `frame`."""
        rest: Any = np.linalg.qr(W[:, self.fixed :].T, mode="r")
        return np.hstack([W[:, : self.fixed], rest.T])

    @property
    def _fresh(self) -> int:
        return self.fixed + self.runs * self.width

    @property
    def _batches(self) -> int:
        rows = max(self.runs * self.width, _BLOCK)
        return 1 if self.is_noisy else math.ceil(rows / self.batch)

    def _drawn(self, given: Array, places: Array, rng: np.random.Generator) -> Array:
        from fpca.dynamics import loop

        X = np.zeros((len(given), self.columns))
        X[:, : given.shape[1]] = given
        fresh = self._fresh if self.period else self.d
        loop.compiled(loop.bartlett, np.float64)(X, given.shape[1], fresh, self.d, places, rng)
        return X

"""Sources that draw a task's rows, either again at each use or once, to store them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fpca.core.source import Blocks, Source
from fpca.data.noise import LabelNoise, as_label_noise
from fpca.data.task import Task, as_task
from fpca.numerics import checks
from fpca.numerics.seeding import seeded
from fpca.numerics.types import Array
from fpca.teachers import Teacher


class Drawn(Source):
    """A source of n training samples of a task. Nothing is drawn until it is asked for.

    It takes the parameters of `Stream`. Its `drawing_seconds` are no part of an estimator's time.
    """

    def __init__(
        self,
        task: Task | Teacher,
        n: int,
        noise: LabelNoise | float | None = None,
        seed: np.random.SeedSequence | int = 0,
    ) -> None:
        self.task = as_task(task)
        self.n, self.d = checks.whole("n", n), self.task.d
        if self.n > self.task.max_rows:
            raise ValueError(
                f"n={self.n:,} is more than the {self.task.max_rows:,} rows that the table has "
                f"for training: keep samples at or below {self.task.max_rows}, or use samples=all."
            )
        self.noise = as_label_noise(self.task.noise if noise is None else noise)
        self.seed = (
            seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        )
        self.drawing_seconds = 0.0

    def _sequence(self, *key: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed.entropy, spawn_key=(*self.seed.spawn_key, *key))

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(self._sequence(*key)))

    def _corrupted(self, y: Array, *key: int) -> Array:
        return self.noise.corrupt(y, self._generator(*key, 1))

    @contextmanager
    def _drawing(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.drawing_seconds += time.perf_counter() - start


class Stream(Drawn, Blocks):
    """A source that draws each block of rows from its own seed, so memory does not grow with n.

    Parameters
    ----------
    task
        The task. A teacher stands for its task on N(0, I).
    n
        The number of samples.
    noise
        Takes the place of the task's own label noise. A number stands for Gaussian noise of that
        standard deviation.
    seed
        The same seed gives the same samples.
    """

    @property
    def memory(self) -> int:
        """The bytes that the source needs."""
        return 3 * 8 * min(self.n, self.block_rows) * self.d

    def block(self, start: int, stop: int) -> tuple[Array, Array]:
        """Return rows `start` to `stop` of X and y."""
        # A user's law may draw from a global generator, and must give the same rows each time too.
        with self._drawing(), seeded(self._sequence(start, 2)):
            X, y = self.task.training_rows(start, stop, self._generator(start))
            return X, self._corrupted(y, start)


class Stored(Stream):
    """A source that holds all its rows in memory, so that any estimator can use them.

    It takes the parameters of `Stream`, and has the same rows.
    """

    in_memory = True

    @property
    def memory(self) -> int:
        """The bytes that the source needs."""
        return 8 * self.n * (self.d + 1) + super().memory

    def arrays(self) -> tuple[Array, Array]:
        """Return X, of shape (n, d), and y."""
        if self.n <= self.block_rows:
            return self.block(0, self.n)
        X, y = np.empty((self.n, self.d)), np.empty(self.n)
        for start, block in zip(range(0, self.n, self.block_rows), self.blocks(), strict=True):
            rows = slice(start, start + self.block_rows)
            X[rows], y[rows] = block
        return X, y

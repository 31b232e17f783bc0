"""Rows as the rivals' optimisers want them, and the rows on which the rivals tune themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fpca.core.network import Network
from fpca.core.source import Rows
from fpca.estimators.specimens import groups_of
from fpca.numerics.types import Array

_FOLDS = 3
_ENOUGH_HELD_OUT = 400  # rows


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows in single precision, with labels of mean 0 and variance 1.

    `groups` holds the number of each row's specimen. Hold rows out by these numbers.
    """

    X: Array
    y: Array
    groups: Array
    mean: float
    scale: float

    @classmethod
    def of(cls, rows: Rows) -> "Problem":
        mean, scale = float(rows.y.mean()), float(rows.y.std())
        y = ((rows.y - mean) / scale).astype(np.float32)
        return cls(rows.X.astype(np.float32, copy=False), y, groups_of(rows), mean, scale)

    @property
    def distinct(self) -> int:
        """The number of specimens."""
        return int(self.groups.max()) + 1

    def split(self, count: int) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """Return the rows to train on, and those of the first `count` specimens."""
        held: Any = self.groups < count
        rest: Any = ~held
        if self.distinct == len(self.y):  # slices need no second copy of X
            held, rest = slice(count), slice(count, None)
        return (self.X[rest], self.y[rest]), (self.X[held], self.y[held])

    def parts(self) -> Iterator["Problem"]:
        """Yield the rows to search on: a few, since more seldom change the end, and then many."""
        few = max(4096, 64 * self.X.shape[1])
        for count in (few, 8 * few)[: 1 + (len(self.y) > few)]:
            yield replace(self, X=self.X[:count], y=self.y[:count], groups=self.groups[:count])

    def unscaled(self, network: Network) -> Network:
        """Return the network that gives the original labels."""
        return network.scaled(self.scale, self.mean)


def folds(groups: Array, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Return the training rows and the held-out rows of each fold of threefold cross-validation.

    Rows of the same one of `groups` stay together. If one fold holds out enough rows to choose
    among a few settings, the others are left out.
    """
    count = int(groups.max()) + 1
    parts = np.array_split(rng.permutation(count), min(_FOLDS, count))
    parts = parts[:1] if len(parts[0]) >= _ENOUGH_HELD_OUT else parts
    held = [np.isin(groups, part) for part in parts]
    return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held]

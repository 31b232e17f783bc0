"""Sources: the two things that Algorithm 1 asks of its data, which are pairs and moments."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from fpca.core.edge import WeightLaw
from fpca.core.filtering import Filter
from fpca.core.moment import LARGE_D, ImplicitMoment, Moment, add_outer_products
from fpca.core.subspace import Subspace
from fpca.numerics import parallel
from fpca.numerics.tails import Shortening, heavy_tailed
from fpca.numerics.types import Array

Weigher: TypeAlias = Callable[[Array, Array], Array]
"""A function from a block of pairs (Π_V x, y) to its weights, with one row for each filter."""

MAX_PAIRS = 2**17
"""Candidates are scored and thresholds set on at most this many pairs. Moments use all n rows."""
_FEW_ENTRIES = 1000  # heavy tails can go unnoticed in fewer


class Source(ABC):
    """A supply of n labelled samples in R^d."""

    n: int
    d: int
    in_memory = False
    """Whether all rows are held at once, as refinement needs."""
    moments_per_round: float = math.inf

    @property
    def block_rows(self) -> int:
        """The number of rows that are read at once."""
        return min(max(2**22 // self.d, 64), 8192)

    @cached_property
    def gaussian(self) -> bool:
        """Whether x passes for standard Gaussian, so that the noise edge needs no permutations."""
        return True

    @abstractmethod
    def pairs(self, subspace: Subspace) -> tuple[Array, Array]:
        """Return (Π_V x, y) for at most `MAX_PAIRS` of the samples, V being `subspace`."""

    @abstractmethod
    def moments(self, subspace: Subspace, weigh: Weigher) -> Sequence[Moment | ImplicitMoment]:
        """Return the filtered moment off `subspace` for each row of weights that `weigh` gives."""

    def for_rounds(self, rounds: int | None) -> "Source":
        """Return the source to use for this many rounds, which is None if it is not known."""
        return self

    def check(self, filters: Sequence[Filter]) -> None:  # noqa: B027
        """Refuse filters whose moments this source cannot give."""


class Latent(Source):
    """A source that draws x ~ N(0, I) only in the `subspace` on which the labels depend.

    That subspace serves to simulate a method which treats all directions alike, and for no more.
    """

    subspace: Subspace

    @abstractmethod
    def completed(
        self, complete: Callable[[Array, int, np.random.Generator], Array], rows: int
    ) -> Iterator[tuple[Array, Array]]:
        """Yield all the samples, in blocks of at most so many `rows`.

        `complete` makes a block's X from its coordinates in the subspace, the number of its first
        row, and a generator.
        """


class Blocks(Source):
    """A source that reads its rows block by block, so that no step copies them all.

    Where the rows have heavy tails, the long ones are shortened before they enter a moment.
    """

    whitened = False
    """Whether the rows have exactly the identity as their sample covariance."""

    @abstractmethod
    def block(self, start: int, stop: int) -> tuple[Array, Array]:
        """Return the rows of X and y from `start` to `stop`."""

    @cached_property
    def norms(self) -> Array:
        """‖x‖² for the rows by which the tails are judged."""
        return parallel.squared_norms(next(self.blocks())[0])

    @cached_property
    def gaussian(self) -> bool:
        """Whether the rows pass for standard Gaussian, and are enough to tell."""
        return self.n * self.d >= _FEW_ENTRIES and not self._heavy

    @cached_property
    def _heavy(self) -> bool:
        return heavy_tailed(self.norms, self.d, self.whitened)

    @cached_property
    def _shortening(self) -> Shortening | None:
        return None if self.gaussian or not self._heavy else Shortening.of(self.norms, self.d)

    def blocks(self, most: int | None = None) -> Iterator[tuple[Array, Array]]:
        """Yield every block, or evenly spaced ones that hold at most `most` rows."""
        starts = np.arange(0, self.n, self.block_rows)
        if most is not None and self.n > most:
            starts = starts[np.linspace(0, len(starts) - 1, most // self.block_rows, dtype=int)]
        for start in map(int, starts):
            yield self.block(start, min(start + self.block_rows, self.n))

    def pairs(self, subspace: Subspace) -> tuple[Array, Array]:
        parts = [(subspace.coordinates(X), y) for X, y in self.blocks(MAX_PAIRS)]
        return np.vstack([z for z, _ in parts]), np.concatenate([y for _, y in parts])

    def moments(self, subspace: Subspace, weigh: Weigher) -> Sequence[Moment | ImplicitMoment]:
        totals: dict[int, Array] = {}
        laws: dict[int, WeightLaw] = {}
        for X, y in self.blocks():
            factors = self._shortening(parallel.squared_norms(X)) if self._shortening else 1
            for i, weights in enumerate(weigh(subspace.coordinates(X), y)):
                if i in laws:
                    laws[i] += WeightLaw.of(weights)
                else:
                    laws[i], totals[i] = WeightLaw.of(weights), np.zeros((self.d,) * 2, order="F")
                add_outer_products(totals[i], X, weights * factors)
        return [Moment.from_sum(totals[i], subspace, laws[i], self.whitened) for i in laws]


class Rows(Blocks):
    """Samples that are held in memory. They are never written to.

    Parameters
    ----------
    X, y
        The inputs, in single or double precision, and their labels.
    whitened
        Whether X has exactly the identity as its sample covariance.

    Attributes
    ----------
    dense
        Whether moments are formed as d × d matrices, as their whole spectrum needs.
    original
        X and y as the user gave them, before whitening and shuffling.
    order
        The row of `original` that each row came from, or None if they were not shuffled.
    """

    in_memory = True

    def __init__(self, X: Array, y: Array, whitened: bool = False) -> None:
        self.X, self.y, self.whitened = X, y, whitened
        self.n, self.d = X.shape
        self.dense = self.d <= LARGE_D
        self.original = (X, y)
        self.order: Array | None = None
        self._projected: tuple[Subspace, Array] | None = None

    @cached_property
    def norms(self) -> Array:
        """‖x‖² for every row."""
        return parallel.squared_norms(self.X)

    @cached_property
    def single(self) -> Array:
        """X in single precision, which halves the time of a product. It is copied at most once.

        This is X itself if its numbers are too large or too small for that precision.
        """
        if self.X.dtype == np.float32 or not 1e-12 < self.norms.max() < 1e12:
            return self.X
        single = np.empty(self.X.shape, np.float32)
        parallel.over_blocks(lambda rows: np.copyto(single[rows], self.X[rows]), single)
        return single

    def block(self, start: int, stop: int) -> tuple[Array, Array]:
        return self.X[start:stop], self.y[start:stop]

    def pairs(self, subspace: Subspace) -> tuple[Array, Array]:
        z = self.coordinates(subspace)
        if self.n <= MAX_PAIRS:
            return z, self.y
        chosen = np.linspace(0, self.n - 1, MAX_PAIRS, dtype=int)
        return z[chosen], self.y[chosen]

    def moments(self, subspace: Subspace, weigh: Weigher) -> Sequence[Moment | ImplicitMoment]:
        return [self.moment(row, subspace) for row in weigh(self.coordinates(subspace), self.y)]

    def moment(self, weights: Array, subspace: Subspace) -> Moment | ImplicitMoment:
        """Return the moment off `subspace` in which each row has the given weight."""
        law, factors = WeightLaw.of(weights), self.shortened(weights)
        if not self.dense:
            return ImplicitMoment(self.single, factors, subspace, law, self.whitened)
        total = np.zeros((self.d, self.d), order="F")
        add_outer_products(total, self.X, factors)
        return Moment.from_sum(total, subspace, law, self.whitened)

    def shortened(self, weights: Array) -> Array:
        """Return the factors of xxᵀ: the `weights`, lowered on the long rows of a heavy tail."""
        return weights * self._shortening(self.norms) if self._shortening else weights

    def coordinates(self, subspace: Subspace) -> Array:
        """Return Π_V x for every row, V being `subspace`."""
        if not (self._projected and self._projected[0] is subspace):
            z = parallel.times(self.X, subspace.basis.T) if subspace.dim else self.X[:, :0]
            self._projected = (subspace, z.astype(float, copy=False))
        return self._projected[1]

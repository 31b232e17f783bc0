"""The exact law of a filtered moment, drawn without its rows.

A row's weight depends on x only through z, its projection on U + V. Write x = z + g. Over the r
rows that share a weight, with Σ zzᵀ = RᵀR, the g are independent Gaussians, so the rows can be
rotated into (R, G) stacked on (0, T): G is Gaussian and TᵀT is Wishart with the remaining degrees
of freedom. These at most d rows have the same Σ xxᵀ, in law, as the r real ones.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fpca.core.context import Context
from fpca.core.edge import WeightLaw
from fpca.core.filtering import Filter, name_of
from fpca.core.moment import Moment, add_outer_products
from fpca.core.source import MAX_PAIRS, Latent, Source, Weigher
from fpca.core.subspace import Subspace
from fpca.data.rows import Drawn
from fpca.numerics.types import Array
from fpca.teachers import Teacher

MAX_VALUES = 16
_LABELS = 2**14  # drawn at once for a run of SGD


class Simulated(Drawn, Latent):
    """A source that gives a filtered moment, or a run of SGD, its exact law without the rows.

    Each round has fresh samples, which all count in n, and gets one moment from them, for one
    filter of at most 16 values. The inputs must be N(0, I). It takes the parameters of `Stream`.
    """

    moments_per_round = 1
    _rounds: int | None = 1

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if self.task.teacher is None or not self.task.is_ideal:
            raise ValueError(
                "source=simulated is exact only for inputs=gaussian and a teacher that depends on "
                "its k directions alone: use source=rows or source=stream."
            )
        self.teacher: Teacher = self.task.teacher
        self.subspace = self.teacher.subspace

    @property
    def memory(self) -> int:
        """The bytes that the source needs for a moment."""
        return 8 * (5 * self.d**2 + 8 * MAX_PAIRS * self.teacher.k)

    def for_rounds(self, rounds: int | None) -> Source:
        """Share n equally among the rounds or, if their number is unknown, as n/2, n/4, …"""
        self._rounds = rounds
        return self

    def check(self, filters: Sequence[Filter]) -> None:
        if len(filters) > 1:
            raise ValueError(
                "source=simulated draws one moment from each round's samples, so it cannot choose "
                "among a family of filters: use filter=quantile, or source=stream."
            )
        residual = 3 * np.random.default_rng(0).standard_normal(1000)
        _distinct(filters[0](residual, Context.of_labels(residual)), name_of(filters[0]))

    def pairs(self, subspace: Subspace) -> tuple[Array, Array]:
        span = self._span(subspace)
        latent, y = next(self._latent_blocks(span, subspace.dim))
        return latent @ span.coordinates(subspace.basis).T, y

    def moments(self, subspace: Subspace, weigh: Weigher) -> list[Moment]:
        span = self._span(subspace)
        to_subspace = span.coordinates(subspace.basis).T
        counts: dict[float, int] = defaultdict(int)
        scatters: dict[float, Array] = defaultdict(lambda: np.zeros((span.dim, span.dim)))
        for latent, y in self._latent_blocks(span, subspace.dim):
            (weights,) = weigh(latent @ to_subspace, y)
            for value in _distinct(weights, "this filter"):
                rows = weights == value
                counts[value] += int(np.count_nonzero(rows))
                if value:
                    kept = latent.compress(rows, axis=0)
                    scatters[value] += kept.T @ kept
        total = np.zeros((self.d, self.d), order="F")
        rng = self._generator(subspace.dim, 2)
        frame = np.vstack([span.basis, span.complement.basis])
        for value, scatter in scatters.items():
            with self._drawing():
                equivalent = _equivalent_rows(scatter, counts[value], self.d, rng) @ frame
            add_outer_products(total, equivalent, np.full(len(equivalent), value))
        values = sorted(counts)
        law = WeightLaw(np.array(values), np.array([counts[value] for value in values]))
        return [Moment.from_sum(total, subspace, law)]

    def completed(
        self, complete: Callable[[Array, int, np.random.Generator], Array], rows: int
    ) -> Iterator[tuple[Array, Array]]:
        for start in range(0, self.n, _LABELS):
            with self._drawing():
                shape = (min(_LABELS, self.n - start), self.teacher.k)
                z, rng = self._generator(start).standard_normal(shape), self._generator(start, 2)
                y = self._corrupted(self.teacher.sample(z, self._generator(start, 0)), start)
            for first in range(0, len(y), rows):
                with self._drawing():
                    X = complete(z[first : first + rows], start + first, rng)
                yield X, y[first : first + rows]

    def _span(self, subspace: Subspace) -> Subspace:
        """Return U + V, with U's basis first."""
        span = self.teacher.subspace
        for direction in subspace.basis:
            if np.linalg.norm(span.reject(direction)) > 1e-7:
                span = span.extend(direction)
        return span

    def _latent_blocks(self, span: Subspace, m: int) -> Iterator[tuple[Array, Array]]:
        n = self.n // (self._rounds or 2 ** (m + 1))
        for start in range(0, max(n, 1), MAX_PAIRS):
            with self._drawing():
                shape = (min(MAX_PAIRS, n - start), span.dim)
                latent = self._generator(m, 0, start).standard_normal(shape)
                y = self.teacher.sample(
                    latent[:, : self.teacher.k], self._generator(m, 0, start, 0)
                )
                y = self._corrupted(y, m, 0, start)
            yield latent, y


def _distinct(weights: Array, name: str) -> Array:
    values = np.unique(weights)
    if len(values) > MAX_VALUES:
        raise ValueError(
            f"source=simulated is exact only for a filter with at most {MAX_VALUES} values, and "
            f"{name} has more: use filter=quantile or lipschitz, or source=stream."
        )
    return values


def _equivalent_rows(scatter: Array, count: int, d: int, rng: np.random.Generator) -> Array:
    """Return rows whose Σ xxᵀ has the law of `count` Gaussian rows with the given latent Σ zzᵀ."""
    j, size = len(scatter), min(count, d)
    rank = min(j, count)
    values, vectors = np.linalg.eigh(scatter)
    # Bartlett's triangular factor, whose first j columns the latent samples have already fixed.
    rows = np.triu(rng.standard_normal((size, d)))
    rest = np.arange(rank, size)
    rows[rest, rest] = np.sqrt(rng.chisquare(count - rest))
    rows[:rank, :j] = (vectors * np.sqrt(values.clip(0))).T[-rank:]
    return rows

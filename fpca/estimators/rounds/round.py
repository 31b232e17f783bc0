"""The steps of one round of Algorithm 1, and the record that they leave."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from fpca.core.context import Context
from fpca.core.filtering import AnyFilter, family_of, name_of, stated
from fpca.core.labels import suspects
from fpca.core.links.protocol import Link
from fpca.core.network import Network
from fpca.core.rounds import Round
from fpca.core.source import Rows, Source
from fpca.core.spectrum import Spectrum
from fpca.core.subspace import Subspace
from fpca.estimators.rounds.detection import Detection, clearest
from fpca.estimators.rounds.first_moment import rising_direction
from fpca.estimators.rounds.higher_orders import (
    affordable_rows,
    has_a_chance,
    may_hide_a_leap,
    rank_filters,
    tested_tensor,
)
from fpca.nets import FiniteNet, Net
from fpca.numerics.types import Array

_NO_ACCIDENT = 2.0  # a significance that a false direction seldom reaches


class Search:
    """One round's search through candidates over V.

    Parameters
    ----------
    source
        The samples.
    subspace
        V.
    rng
        The generator that the net and the filter get.
    sharp
        Whether to try further filters for a sharper direction, once one is beyond doubt.
    first
        The search of round 0, unless this is it.

    Attributes
    ----------
    z, y
        The pairs (Π_V x, y) on which candidates are scored.
    best
        The candidate of least loss so far.
    clearest
        The spectrum that stood out most from noise so far.
    record
        What the round has tried.
    """

    def __init__(
        self,
        source: Source,
        subspace: Subspace,
        rng: np.random.Generator,
        sharp: bool,
        first: "Search | None" = None,
    ) -> None:
        self.source, self.subspace, self.rng, self.sharp = source, subspace, rng, sharp
        self.z, self.y = source.pairs(subspace)
        self.best: Link = Network.constant(0, subspace.dim)
        self.record = Round(subspace.dim)
        self.clearest: Spectrum | None = None
        self.first = first

    def candidates(self, net: Net, count: int) -> Sequence[Link]:
        """Return the first `count` candidates of the `net`, and record the best of them."""
        context = Context(self.subspace, self.z, rng=self.rng)
        found = list(islice(net(self.z, self.y, context), count))
        if found:
            losses = [self.loss(candidate) for candidate in found]
            self.record.loss, self.best = min(losses), found[int(np.argmin(losses))]
        if isinstance(net, FiniteNet):  # it scores all its members, to yield them best first
            self.record.net_size = net.size(self.subspace.dim)
        self.record.candidates_tried = self.record.net_size or len(found)
        return found

    def loss(self, candidate: Link) -> float:
        """Return the candidate's square loss, relative to the variance of the labels."""
        variance = np.var(self.y)
        return float(np.mean((self.y - candidate(self.z)) ** 2) / variance) if variance else np.inf

    @cached_property
    def trusted(self) -> Array:
        """A mask of the pairs whose labels do not look wrong."""
        return ~suspects(self.y)

    def residuals(self, candidate: Link) -> Array:
        """Return the candidate's residuals on the `trusted` pairs."""
        return self.y[self.trusted] - candidate(self.z[self.trusted])

    def spectrum(self, candidate: Link, family: AnyFilter, level: float) -> Spectrum:
        """Return the spectrum of M = Π_V⊥ · mean[h(y − F̂(Π_V x))·(xxᵀ − I)] · Π_V⊥.

        F̂ is the `candidate` and h the clearest filter of the `family`. Noise alone clears the edge
        with the probability `level`.
        """

        def residual(z: Array, y: Array) -> Array:
            return y - candidate(z)

        V, pairs = self.subspace, (self.z, self.y)
        found = clearest(self.source, V, residual, family, level, self.rng, pairs, self.sharp)
        if not self.clearest or found.spectrum.significance >= self.clearest.significance:
            self.clearest = found.spectrum
            self._write(found)
        return found.spectrum

    def accept(self, spectrum: Spectrum, count: int = 1) -> Array:
        """Return the `count` leading directions of the `spectrum`, as rows."""
        return self.added(spectrum.directions(count), 2)

    def other_orders(
        self, family: AnyFilter, max_order: int | None, level: float, most: int
    ) -> Array:
        """Return at most `most` directions, as rows, from the lowest order that shows any.

        The orders are 1, in round 0, and then 3 to `max_order`. They need rows in memory, and a
        `family` that leaves them shares of the `level`.
        """
        rows, V, family = self.source, self.subspace, family_of(family)
        if not (max_order and isinstance(rows, Rows) and self.record.candidates_tried):
            return V.basis[:0]
        first, higher = family.first_moment_share, family.tensor_share
        if first and not V.dim and (found := rising_direction(rows, level * first, self.rng)).dim:
            return self.added(found.basis, 1)
        orders = [q for q in range(3, max_order + 1) if has_a_chance(rows.n, rows.d, V.dim, q)]
        if higher and orders and self._needs_a_tensor():
            for order in orders:
                if len(directions := self._tensor(rows, order, level * higher / len(orders), most)):
                    return self.added(directions, order)
        return V.basis[:0]

    def added(self, directions: Array, order: int) -> Array:
        """Record that the moment of this `order` gave these `directions`, and return them."""
        self.record.directions_added, self.record.order = len(directions), order
        return directions

    def _needs_a_tensor(self) -> bool:
        # Where round 0 only just saw its direction, more lie under the edge, as those of parity do.
        first = self.first and self.first.clearest
        if first and first.significance > _NO_ACCIDENT and first.is_rough:
            return False
        return may_hide_a_leap(self.y[self.trusted], self.residuals(self.best))

    def _tensor(self, rows: Rows, order: int, level: float, most: int) -> Array:
        """Return the directions of the residuals' tensor, from the rows that the budget allows."""
        V, z = self.subspace, rows.coordinates(self.subspace)
        residual = rows.y - self.best(z)
        count = affordable_rows(rows.n, rows.d, V.dim, order, levels=len(np.unique(residual)))
        if count < rows.n:
            self.record.budgeted[order] = count
            if not count:
                return V.basis[:0]
            used = np.linspace(0, rows.n - 1, count, dtype=int)
            rows, z, residual = Rows(rows.X[used], rows.y[used]), z[used], residual[used]
        found = tested_tensor(rows, V, rank_filters(residual, z), order, level, most, exact=False)
        return found.directions if found.passed else V.basis[:0]

    def _write(self, found: Detection) -> None:
        record, spectrum, h = self.record, found.spectrum, found.filter
        record.filter = name_of(h)
        record.kept, record.n = spectrum.moment.weights.kept, spectrum.moment.weights.n
        record.separates = len(spectrum.moment.weights.values) > 1
        record.threshold = (
            threshold(found.context) if (threshold := stated(h, "threshold")) else None
        )
        record.spectrum = spectrum.eigenvalues[::-1] if spectrum.complete else np.zeros(0)
        record.top_eigenvalue, record.bulk = float(spectrum.leading(1)[0]), spectrum.bulk
        record.noise_edge, record.eigengap = spectrum.noise_edge, spectrum.gap

"""The spectrum of a filtered moment, judged against its noise edge."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from fpca.core.edge import Edge, permutation_edge, upper_edge
from fpca.core.moment import ImplicitMoment, Moment, products
from fpca.core.tridiagonal import Lanczos
from fpca.numerics.types import Array

UPPER_SHARE = 0.9
"""The top's share of the level: a filter that favours large residuals signals there."""
_FAR_OUT = 0.5  # the gap, as a share of the edge, from which a direction is fairly accurate
_ANGLE = 0.03  # how much of the bulk may be left in a Lanczos vector
_RESOLUTION = 5.0  # the least gap that Lanczos must find, in units of the edge's fluctuation
_STEPS = (8, 300)


class Spectrum:
    """The eigenvalues of a moment and, on request, the few eigenvectors that lead.

    Signal can lie at either end, so eigenvalues are ranked by how far they lie beyond the nearer
    edge, in units of that edge's own fluctuation.

    Parameters
    ----------
    moment
        The filtered moment. Of an `ImplicitMoment`, only the ends of the spectrum are found.
    level
        The probability that noise passes an edge.
    top_only
        Whether to ignore the lower end, and spend the whole level on the upper one.
    waits
        Whether the eigenvalues are left for `together` to find.

    Attributes
    ----------
    eigenvalues
        In ascending order. They are all the eigenvalues if `complete` is true.
    bulk
        The lower and the upper noise edge.
    significance
        The leading eigenvalue's distance beyond its edge, in units of the fluctuation.
    """

    def __init__(
        self,
        moment: Moment | ImplicitMoment,
        level: float,
        top_only: bool = False,
        waits: bool = False,
    ) -> None:
        self.moment, self._top_only = moment, top_only
        self._d = moment.subspace.basis.shape[1] - moment.subspace.dim
        self._chances = (level * (1 - UPPER_SHARE), level * (1 if top_only else UPPER_SHARE))
        self._edges = [
            upper_edge(law, self._d, whitened=moment.whitened)
            for law in (-moment.weights, moment.weights)
        ]
        low, high = map(Edge.exceeded_with, self._edges, self._chances)
        self.bulk = (-low, high)
        self._reduction = moment.reduction()
        if not waits:
            self._solve(1)

    @classmethod
    def together(
        cls, tests: Sequence[tuple[ImplicitMoment, float, bool]], rival: float
    ) -> list["Spectrum"]:
        """Return the spectra of moments of the same rows, whose steps share each reading of them.

        Each of the `tests` is a moment, its level and `top_only`. Of a moment that clearly falls
        short of the significance `rival`, the ends are found only roughly.
        """
        spectra = [cls(*test, waits=True) for test in tests]
        runs = {test[0]: one._unsettled(1, rival) for test, one in zip(tests, spectra, strict=True)}
        while due := {moment: one for moment, run in runs.items() if (one := next(run, None))}:
            images = products(list(due), [one.vector for one in due.values()])
            for one, image in zip(due.values(), images, strict=True):
                one.step(image)
        return spectra

    @property
    def complete(self) -> bool:
        """Whether every eigenvalue was computed."""
        return self._reduction.complete

    @property
    def clears_edge(self) -> bool:
        """Whether an eigenvalue lies beyond a noise edge."""
        return self.significance > 0

    @property
    def noise_edge(self) -> float:
        """The edge at the leading eigenvalue's end."""
        return float(self.bulk[self._ends[self._order[0]]])

    @property
    def gap(self) -> float:
        """How far the leading eigenvalue lies beyond its edge; it is negative inside the bulk."""
        gap = abs(float(self.leading(1)[0]) - self.noise_edge)
        return gap if self.clears_edge else -gap

    @property
    def is_rough(self) -> bool:
        """Whether the leading eigenvalue is so near its edge that its direction is inaccurate.

        The `significance` cannot tell, since at a fixed n/d it grows with d.
        """
        return self.gap < _FAR_OUT * abs(self.noise_edge)

    def leading(self, count: int) -> Array:
        """Return the `count` leading eigenvalues."""
        return self.eigenvalues[self._order[:count]]

    def directions(self, count: int) -> Array:
        """Return the `count` leading eigenvectors, as orthonormal rows in R^d."""
        if not self.complete:
            self._solve(count)
        return self._reduction.lift(np.linalg.qr(self._vectors(count))[0])

    def widen(self, permuted: Iterable[Moment | ImplicitMoment]) -> None:
        """Move each edge that is cleared out to where permutations put it, for x of any law.

        `permuted` is an endless supply of this moment with its weights shuffled among the rows.
        """
        bulk = list(self.bulk)
        ends = (self._extremes(moment) for moment in permuted)
        for end, draws in enumerate(tee(ends)):
            sign = 2 * end - 1
            observed, edge = sign * self.eigenvalues[-end], sign * bulk[end]
            if observed > edge and (end or not self._top_only):
                found = permutation_edge(
                    (sign * pair[end] for pair in draws), observed, self._chances[end]
                )
                # A draw that ties with the observed value may differ from it by round-off.
                bulk[end] = sign * max(edge, found + 1e-6 * abs(found))
        self.bulk = (bulk[0], bulk[1])
        self._rank()

    def _extremes(self, moment: Moment | ImplicitMoment) -> Array:
        """Return the ends of a permuted spectrum, precisely enough to compare with this one's."""
        reduction = moment.reduction()
        if not isinstance(reduction, Lanczos):
            return _eigenvalues(reduction.bands)[[0, -1]]
        observed = self.eigenvalues[[0, -1]]
        tested = [observed[0] < self.bulk[0] and not self._top_only, observed[1] > self.bulk[1]]
        reduction.advance(_STEPS[0])
        while True:
            ends, steps = _eigenvalues(reduction.bands)[[0, -1]], len(reduction.bands[0])
            # Twice the gap at which an eigenvalue could still hide, by the bound in `_steps`.
            hidden = 2 * np.ptp(ends) * (math.log(4 * self._d) / 4 / steps) ** 2
            gaps = ((observed - ends) * [-1, 1])[tested]
            if reduction.complete or steps >= self._steps() or (gaps > hidden).all():
                return ends
            reduction.advance(2)

    def _solve(self, count: int) -> None:
        """Rank the eigenvalues, after enough steps to settle the `count` leading ones."""
        for reduction in self._unsettled(count):
            reduction.advance(1)

    def _unsettled(self, count: int, rival: float = -math.inf) -> Iterator[Lanczos]:
        """Yield the reduction for each step that `_solve` needs, and rank the eigenvalues."""
        reduction, wanted = self._reduction, max(_STEPS[0], 2 * count)
        while True:
            if isinstance(reduction, Lanczos):
                while len(reduction.bands[0]) < wanted and not reduction.complete:
                    yield reduction
            self.eigenvalues: Array = _eigenvalues(reduction.bands)
            self._rank()
            if not isinstance(reduction, Lanczos) or reduction.complete:
                return
            residuals = reduction.remainder * np.abs(self._vectors(count)[-1])
            values = self.leading(count)
            beyond = np.maximum(values - self.bulk[1], self.bulk[0] - values)
            settled = (residuals < _ANGLE * beyond).all()
            # An eigenvalue that has emerged gets twice the steps, so that its vector converges.
            allowed = self._steps() * (2 if beyond.min() > 0 else 1) + 4 * (count - 1)
            scale, taken = self._edges[self._ends[self._order[0]]].scale, len(self.eigenvalues)
            has_lost = taken >= self._steps(rival) and beyond[0] + residuals[0] < rival * scale
            if settled or has_lost or taken >= allowed:
                return
            wanted = taken + 1 + taken // 16

    def _steps(self, significance: float = 0) -> int:
        """Return the steps after which an eigenvalue so far outside the bulk must have emerged."""
        # By the Kaniel–Paige bound, its weight 1/d grows by exp(4√(gap/width)) in each step.
        scale = self._edges[1].scale or self._edges[0].scale
        if not scale:
            return _STEPS[0]
        width = self._edges[0].centre + self._edges[1].centre
        gap = max(significance, _RESOLUTION) * scale
        steps = math.log(4 * self._d) / 4 * math.sqrt(abs(width) / gap)
        return int(np.clip(steps, *_STEPS))

    def _rank(self) -> None:
        beyond = np.array([self.bulk[0] - self.eigenvalues, self.eigenvalues - self.bulk[1]])
        scales = np.array([[0 if self._top_only else self._edges[0].scale], [self._edges[1].scale]])
        scores = np.divide(beyond, scales, out=np.full_like(beyond, -np.inf), where=scales > 0)
        self._order = np.argsort(scores.max(axis=0), kind="stable")[::-1]
        self._ends = (scores[1] >= scores[0]).astype(int)
        self.significance = float(scores.max())

    def _vectors(self, count: int) -> Array:
        """Return the leading eigenvectors of the tridiagonal form, as columns."""
        chosen, bands = self._order[:count], self._reduction.bands
        # One call for each run of neighbours, which keeps the vectors of equal eigenvalues apart.
        ascending = np.sort(chosen)
        runs = np.split(ascending, np.flatnonzero(np.diff(ascending) > 1) + 1)
        parts = [
            linalg.eigh_tridiagonal(*bands, select="i", select_range=run[[0, -1]])[1]
            for run in runs
        ]
        return np.hstack(parts)[:, np.searchsorted(ascending, chosen)]


def may_exceed(moment: Moment | ImplicitMoment, level: float, significance: float) -> bool:
    """Return False if the top of the `moment`'s spectrum surely falls short of this `significance`.

    The edge is that of `Spectrum(moment, level, top_only=True)`.
    """
    if isinstance(moment, ImplicitMoment) or not math.isfinite(significance):
        return True
    edge = upper_edge(moment.weights, len(moment.matrix), whitened=moment.whitened)
    return not lies_below(moment.matrix, edge.exceeded_with(level) + significance * edge.scale)


def lies_below(matrix: Array, bound: float) -> bool:
    """Return whether every eigenvalue of a symmetric `matrix` is less than `bound`.

    That is so exactly if bound·I − matrix has a Cholesky factor, which costs far less than the
    eigenvalues. Only the lower triangle is read.
    """
    shifted = -matrix
    shifted.flat[:: len(matrix) + 1] += bound
    return not lapack.dpotrf(shifted, lower=True, clean=False, overwrite_a=True)[1]


def _eigenvalues(bands: tuple[Array, Array]) -> Array:
    return linalg.eigvalsh_tridiagonal(*bands, lapack_driver="sterf")

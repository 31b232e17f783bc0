"""The test of a round: does any filtered moment of the residuals stand out from noise?"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fpca.core.context import Context
from fpca.core.filtering import AnyFilter, Filter, family_of, name_of, stated
from fpca.core.moment import ImplicitMoment, Moment
from fpca.core.source import Rows, Source
from fpca.core.spectrum import Spectrum, may_exceed
from fpca.core.subspace import Subspace
from fpca.numerics.types import Array

_BEYOND_DOUBT = 5.0  # the significance at which no further group of filters is tried
_PERMUTATIONS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Detection:
    """The `spectrum` of the clearest moment, with the `filter` and the `context` that gave it."""

    spectrum: Spectrum
    filter: Filter
    context: Context

    @property
    def clears_edge(self) -> bool:
        """Whether an eigenvalue lies beyond the noise edge."""
        return self.spectrum.clears_edge

    def directions(self, count: int) -> Array:
        """Return the `count` leading eigenvectors as rows, whether or not they clear the edge."""
        return self.spectrum.directions(count)


def clearest(
    source: Source,
    subspace: Subspace,
    residual: Callable[[Array, Array], Array],
    family: AnyFilter,
    level: float,
    rng: np.random.Generator,
    pairs: tuple[Array, Array] | None = None,
    sharp: bool = False,
) -> Detection:
    """Return the family's clearest moment Π_V⊥ · mean[h(residual)·(xxᵀ − I)] · Π_V⊥.

    Where x does not pass for Gaussian, an eigenvalue must also beat permutations of the weights.

    Parameters
    ----------
    source
        The samples.
    subspace
        V.
    residual
        The function from pairs (Π_V x, y) to their residuals.
    family
        The filters h, whose `plan` divides the `level` among them.
    level
        The probability that noise alone clears an edge.
    rng
        The generator for permutations, and for filters that draw.
    pairs
        The result of `source.pairs(subspace)`, if it is at hand.
    sharp
        Whether to go on through the plan until the direction is accurate, and not just certain.
    """
    sample_z, sample_y = pairs or source.pairs(subspace)
    context = Context(subspace, sample_z, residual(sample_z, sample_y), rng)

    def weigh(filters: Sequence[Filter], z: Array, y: Array) -> Array:
        values = context.sample if y is sample_y else residual(z, y)
        return weights_by_filter(filters, values, replace(context, z=z))

    def permuted(h: Filter) -> Iterator[Moment | ImplicitMoment]:
        while True:
            yield from source.moments(
                subspace,
                lambda z, y: rng.permuted(
                    weigh([h], z, y).repeat(_PERMUTATIONS_AT_ONCE, 0), axis=1
                ),
            )

    best: Detection | None = None
    lead = -math.inf
    for group in family_of(family).plan(context):
        filters, shares = zip(*group, strict=True)
        moments = source.moments(subspace, lambda z, y: weigh(filters, z, y))  # noqa: B023
        ends = [bool(stated(h, "top_only")) for h in filters]
        tests = list(zip(moments, [level * share for share in shares], ends, strict=True))
        implicit = [(M, *test[1:]) for test in tests if isinstance(M := test[0], ImplicitMoment)]
        solved = {one.moment: one for one in Spectrum.together(implicit, lead)}
        for h, (moment, chance, top_only) in zip(filters, tests, strict=True):
            if top_only and not may_exceed(moment, chance, lead):
                continue
            spectrum = solved.get(moment) or Spectrum(moment, chance, top_only)
            if spectrum.clears_edge and not source.gaussian:
                spectrum.widen(permuted(h))
                if spectrum.clears_edge:  # more permutations would change no decision
                    return Detection(spectrum, h, context)
            if not best or spectrum.significance > lead:
                best, lead = Detection(spectrum, h, context), spectrum.significance
        if best and lead > _BEYOND_DOUBT and not (sharp and best.spectrum.is_rough):
            break
    assert best is not None
    return best


def leading_directions(X: Array, weights: Array, count: int, off: Subspace | None = None) -> Array:
    """Return the top eigenvectors of the mean of w·xxᵀ, as orthonormal rows.

    X is not copied, and at large d no d × d matrix is formed.

    Parameters
    ----------
    X
        White rows, in single or double precision.
    weights
        One weight for each row, such as `weights_of(Matched(), residual)`.
    count
        How many directions to return. There are fewer only if fewer dimensions are left.
    off
        A subspace to which the directions must be orthogonal.
    """
    d = X.shape[1]
    off = off or Subspace.zero(d)
    count = min(count, d - off.dim)
    if count < 1:
        return np.zeros((0, d))
    rows = Rows(X, weights)
    rows.single = X  # one moment would not repay a copy
    moment = rows.moment(np.asarray(weights, dtype=float), off)
    return Spectrum(moment, 0.5, top_only=True).directions(count)


def weights_by_filter(filters: Sequence[Filter], residual: Array, context: Context) -> Array:
    """Return a row of weights for each of the `filters`, or refuse one that gives no such row."""
    weights = np.empty((len(filters), len(residual)))
    for h, row in zip(filters, weights, strict=True):
        given = np.asarray(h(residual, context), dtype=float)
        if given.shape != row.shape or not np.isfinite(given).all():
            raise ValueError(f"The filter {name_of(h)} must give a finite weight per row.")
        row[:] = given
    return weights

"""Filters: functions from the residuals and the round's context to the weights h(residual).

A filter may state its printed name in `label`, and in `csq` whether its moment is a correlational
query. One that sets `top_only` is tested at the upper end of the spectrum alone. One with a method
`threshold(context)` has that number recorded with its round.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from fpca.core.context import Context
from fpca.core.filtering import Filter, FilterFamily
from fpca.core.labels import rank_means
from fpca.numerics import checks
from fpca.numerics.types import Array

_KNOTS = np.r_[0, special.expit(np.linspace(-9, 0, 256))]  # ranks from an end, and denser near it


@dataclass(frozen=True)
class Identity:
    """The lecture's first attempt, h(r) = r. The fan and parity defeat it."""

    label = "identity filter"
    csq = True

    def __call__(self, residual: Array, context: Context) -> Array:
        return residual


@dataclass(frozen=True)
class Square:
    """The lecture's second attempt, h(r) = r²."""

    label = "square filter"
    csq = False

    def __call__(self, residual: Array, context: Context) -> Array:
        return residual**2


@dataclass(frozen=True)
class Lipschitz:
    """The filter of Chen, Klivans and Meka (2022): h(r) = 1[|r| ≥ τ] with τ = Λ√(2(k − m)).

    Parameters
    ----------
    lipschitz
        Λ, the teacher's Lipschitz constant.
    k
        The number of relevant directions.
    """

    label = "Lipschitz threshold"
    csq = False

    lipschitz: float
    k: int

    def __post_init__(self) -> None:
        checks.positive("filter.lipschitz", self.lipschitz)
        checks.whole("filter.k", self.k)

    def threshold(self, context: Context) -> float:
        """Return τ for this round."""
        left = self.k - context.m
        return self.lipschitz * math.sqrt(2 * left) if left > 0 else math.inf

    def __call__(self, residual: Array, context: Context) -> Array:
        return (np.abs(residual) >= self.threshold(context)).astype(float)


@dataclass(frozen=True)
class Quantile:
    """The filter h(r) = 1[|r| > τ], which keeps the rows with the largest residuals.

    Parameters
    ----------
    keep
        The share of rows to keep, which sets τ. Equal residuals are kept or dropped together. Where
        that would keep nearly none or nearly all, as of the labels ±1, the residuals τ and −τ may
        be treated differently. So the filter splits any labels that are not constant. Noise breaks
        those ties, so noisy labels ±1 need `Adaptive`.
    """

    label = "quantile threshold"
    csq = False

    keep: float = 0.1

    def __post_init__(self) -> None:
        checks.positive("filter.keep", self.keep, below=1)

    def threshold(self, context: Context) -> float:
        """Return τ for this round."""
        return context.quantile(1 - self.keep, absolute=True)

    def __call__(self, residual: Array, context: Context) -> Array:
        tau = self.threshold(context)
        cuts: list[Callable[[Array], Array]] = [
            lambda r: np.abs(r) > tau,
            lambda r: np.abs(r) >= tau,
            lambda r: (r >= tau) | (r < -tau),
            lambda r: (r > tau) | (r <= -tau),
            lambda r: np.abs(r) != tau,
        ]

        def fault(cut: Callable[[Array], Array]) -> float:
            """It is 0 if the cut keeps a fair share, and otherwise least for the most even cut."""
            share = float(np.mean(cut(context.sample)))
            is_fair = self.keep / 4 <= share <= (3 + self.keep) / 4
            return 0 if is_fair else 1 - share * (1 - share)

        chosen = context.once(self, lambda: min(cuts, key=fault))
        return chosen(residual).astype(float)


@dataclass(frozen=True)
class Smooth:
    """The filter h(r) = 1 − 1/(1 − b + b·t²), where t is the standardised residual.

    The best filter is 1 − 1/E[s² | r] along a relevant direction s (Mondelli and Montanari, 2019;
    Luo, Alghamdi and Lu, 2019). This is that filter when t² explains the share b of s². Suspect
    residuals take no part in the centre or the scale.

    Parameters
    ----------
    b
        A number between 0 and 1.
    centre
        The quantile of the residuals from which t is measured.
    """

    label = "smooth filter"
    csq = False
    top_only = True

    b: float
    centre: float = 0.5

    def __post_init__(self) -> None:
        checks.positive("filter.b", self.b, below=1)

    def __call__(self, residual: Array, context: Context) -> Array:
        trusted = context.trusted
        # A residual itself: from halfway between two classes, both would get the same weight.
        centre = trusted.ordered()[int(self.centre * (len(trusted.sample) - 1))]
        spread = np.mean((trusted.sample - centre) ** 2)
        if spread == 0:
            return np.zeros(len(residual))
        return 1 - 1 / (1 - self.b + self.b / spread * (residual - centre) ** 2)


@dataclass(frozen=True)
class Ranked:
    """The `Smooth` filter, with t the Gaussian magnitude that has the same rank as the residual.

    It sees only the order of the residuals. With `centre=0` and b near 1 it is the best filter for
    every increasing function of |s|, whether that is bounded, discrete or tied.

    Parameters
    ----------
    b
        The share of s² that t² explains, between 0 and 1.
    centre
        The rank, from 0 to 1, at which t is zero. t grows with the distance from it.
    inward
        Whether t grows towards `centre` instead, as it does for a link that dies away.
    """

    label = "rank filter"
    csq = False
    top_only = True

    b: float
    centre: float = 0.5
    inward: bool = False

    def __post_init__(self) -> None:
        checks.positive("filter.b", self.b, below=1)

    def __call__(self, residual: Array, context: Context) -> Array:
        ordered = context.ordered()
        places = (_KNOTS * len(ordered)).astype(int)
        knots = np.unique(ordered[np.r_[places, -1 - places]])
        if len(knots) == 1:
            return np.zeros(len(residual))
        squares = rank_means(ordered, knots, _squares_by_rank(self.centre, self.inward))
        return np.interp(residual, knots, 1 - 1 / (1 - self.b + self.b * squares))


@dataclass(frozen=True)
class Guarded:
    """Another `filter`, applied as if the suspect residuals were absent. They get the weight 0."""

    csq = False
    top_only = True

    filter: Filter

    def __call__(self, residual: Array, context: Context) -> Array:
        return np.where(context.suspects(residual), 0.0, self.filter(residual, context.trusted))


@dataclass(frozen=True)
class Matched:
    """The one filter that best suits the law of the residuals. Suspect residuals get no weight."""

    label = "matched filter"
    csq = False
    top_only = True

    def __call__(self, residual: Array, context: Context) -> Array:
        return Guarded(self.chosen(context.trusted))(residual, context)

    @staticmethod
    def chosen(context: Context) -> Filter:
        """Return the filter for the sample of this `context`. The choice never looks at x."""
        # Residuals that crowd against a bound, as those of |s| do, pin s down near that bound.
        for end in (0, 1):
            bound, next_to, median, far = (
                context.quantile(abs(end - level)) for level in (0.01, 0.05, 0.5, 0.99)
            )
            body = abs(median - bound)
            if abs(far - median) > 1.3 * body and abs(next_to - bound) <= 0.15 * body:
                return Ranked(0.95, centre=end)
        return Smooth(0.5)


@dataclass(frozen=True)
class Adaptive(FilterFamily):
    """The family from which the default estimator takes the clearest moment in each round.

    Between them, the members expect a large relevant coordinate at the top, at the bottom, at both
    ends or in the middle of the labels' range, so that they see links of any shape.
    """

    label = "adaptive filter"
    csq = False
    share = 0.73
    """The share of `level` that the family's second moments spend."""
    first_moment_share, tensor_share, refinement_share = 0.12, 0.05, 0.10
    variants = 2  # with and without the suspect residuals
    quickest = Matched()

    def __iter__(self) -> Iterator[Filter]:
        yield from (Smooth(0.5), Smooth(0.1), Ranked(0.75), Ranked(0.6, inward=True))
        yield from (Ranked(0.95, 0), Ranked(0.95, 1), Ranked(0.65, 0.25), Ranked(0.65, 0.75))

    def plan(self, context: Context) -> list[list[tuple[Filter, float]]]:
        """Return the best-matched member, and then the others.

        Where some residuals are suspect, each member is tried with and without them, since a true
        tail can look wrong.
        """
        main = Matched.chosen(context.trusted)
        # Once a candidate is subtracted, a large coordinate shows at one end or at both.
        pool: Iterable[Filter] = self
        if context.m:
            pool = [Smooth(0.1), Ranked(0.65, 0.25), Ranked(0.65, 0.75)]
        first: list[Filter] = [main]
        rest: list[Filter] = [h for h in pool if h != main]
        if context.suspects(context.sample).any():
            first, rest = [Guarded(main), Matched.chosen(context)], [*map(Guarded, rest), *rest]
            rest = [h for h in rest if h not in first]
        return [[(h, self.share / 2 / len(group)) for h in group] for group in (first, rest)]


@cache
def _squares_by_rank(centre: float, inward: bool) -> Array:
    """Return the χ² quantile that goes with the distance from `centre`, on steps of the rank."""
    distance = np.abs((np.arange(4096) + 0.5) / 4096 - centre)
    nearer = np.minimum(centre + distance, 1) - np.maximum(centre - distance, 0)
    return special.ndtri(np.clip(nearer if inward else 1 - nearer, 1e-4, 1) / 2) ** 2

"""The two leaps of a link, which give the power of d in the samples that it needs.

Let V be the directions found so far, and z⊥ the other coordinates. The next correlational order is
the least q at which E[y·He_q(z⊥) | z_V] is not zero, and the next generative order is the least at
which E[He_q(z⊥) | y, z_V] is not. That tensor's span joins V, until V holds every direction. The
largest order on the way is the information leap (Abbe, Boix-Adserà and Misiakiewicz, 2023) or the
generative leap (Damian, Lee and Bruna, 2025).

The first bounds CSQ methods. The second bounds low-degree polynomials (Damian, Lee and Bruna) and
statistical queries (Damian, Pillaud-Vivien, Lee and Bruna, 2024, for k = 1; Diakonikolas and
others, 2025, for any k).
"""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy.sparse.csgraph import connected_components

from fpca.numerics.checks import MAX_WIDTH
from fpca.numerics.types import Array
from fpca.teachers import Teacher, embed, links
from fpca.teachers.directions import used_directions
from fpca.theory.cache import remembered
from fpca.theory.coefficients import Coefficients, Filters, Known

Label: TypeAlias = Callable[[Array], Array]

SURE_ORDER = 8
"""Orders up to this one are always tried, and higher ones where few directions are left."""
ABOVE, UNKNOWN = f"above {SURE_ORDER}", "unknown"
MAX_K = 16
"""No tensor is measured for a link with more directions."""

_FEW_POINTS, _POINTS, _MOST_POINTS = 2**15, 2**18, 2**20
_MOST_ORDER = 16
_MOST_ENTRIES, _MOST_ENTRIES_BEYOND = 7000, 200  # of a tensor up to `SURE_ORDER`, and beyond it
_CLEAR = 3.0  # a tensor must exceed what the lower orders could hide by this factor
_COARSEST = 0.01  # the largest share of the variance that a tensor which counts as zero may hide
_WAVES = 10
_HIGHEST_TYPICAL = 26  # a link whose variance lies above this order hides its low ones in round-off
_MOST_TERMS = 64  # the most coordinates that are searched for separate terms
_BOUNDED = (
    "The first is a bound for bounded queries. An unbounded one, such as the identity filter's "
    "moment, can see sooner."
)


@dataclass(frozen=True)
class Leaps:
    """A link's two leaps. Each is a whole number, or the words "above 8" or "unknown".

    Attributes
    ----------
    information
        CSQ methods need about d^(leap/2) samples, and at least d.
    generative
        The same for any method of statistical queries or of low-degree polynomials.
    beyond_mean
        The number of directions on which random labels depend, and their mean does not. The
        information leap is only about those of the mean.
    """

    information: int | str
    generative: int | str
    beyond_mean: int = 0

    def columns(self) -> dict[str, int | str]:
        """Return what a run logs: each leap that is a number, and both as words."""
        both = {"information": self.information, "generative": self.generative}
        named = {f"teacher.{name}_leap": q for name, q in both.items() if isinstance(q, int)}
        return {"teacher.leaps": f"{self.information}, {self.generative}", **named}

    def __str__(self) -> str:
        csq, best = _samples(self.information), _samples(self.generative)
        meaning = f"CSQ methods need {csq} samples, and the best known methods {best}."
        if self.information == UNKNOWN or self.generative == UNKNOWN:
            meaning = (
                "A leap is unknown if the link has too many directions, or too faint a part, for "
                "it to be measured.\nA leap q costs about d^(q/2) samples, and at least d."
            )
        elif self.information not in (1, 2):
            meaning += f"\n{_BOUNDED}"
        if self.beyond_mean:
            meaning += (
                "\nThe information leap is about the directions of the labels' mean.\n"
                f"The generative leap is also about {self.beyond_mean} more that they depend on."
            )
        return f"Information leap {self.information}, generative leap {self.generative}\n{meaning}"


def exponent(leap: float) -> float:
    """Return the power of d in the samples that a leap costs."""
    return max(1.0, leap / 2)


def leaps(teacher: Teacher, cache: Path | None = None) -> Leaps:
    """Return the information leap and the generative leap of a teacher, for Gaussian inputs.

    They come from calls of its link and of its `draw`, and depend on neither d nor the noise. A
    process computes them once for each link. For random labels, the information leap is that of
    their mean.

    Orders up to 8 are tried for up to 8 directions, and up to 16 where at most 3 are left. Beyond
    16 directions a leap is "unknown", unless the link is a sum of smaller terms on at most 64
    separate coordinates, or one even ReLU layer without biases, whose weights give every order.

    No number of calls proves that a tensor is zero. One counts as zero if it is within 25 standard
    errors, and if those could hide at most 1% of the variance. The term 0.001·z is found beside
    He₄(z), but the low orders of sin(8z) hold under 1e-14 of its variance, so its information leap
    is "unknown". So were the leaps of 2 of 60 teachers from `shallow` and `deep`, and those of a
    `shallow` of width 8, each of which had a faint direction.
    """

    def compute() -> dict[str, int | str]:
        # The points reach far into the tails, where a link that no sample troubles may overflow.
        with suppress(ValueError), np.errstate(all="ignore"):
            return asdict(_leaps(teacher))
        return asdict(Leaps(UNKNOWN, UNKNOWN))

    return Leaps(**remembered("leaps", teacher, compute, cache))


def _leaps(teacher: Teacher) -> Leaps:
    if not teacher.draw and (order := _order_of_even_layer(teacher.link)):
        # An even link has no tensor of order 1, and E[y²·(‖z‖² − k)] = 2·E y² for a ReLU network.
        return Leaps(order, 2)
    rng = np.random.default_rng(0)
    if teacher.draw:
        return _of_random_labels(teacher, rng)
    information = _of_sum(teacher.label, teacher.k, _identity, rng)
    enough = information if isinstance(information, int) else None  # y is one of the filters
    return Leaps(information, _of_sum(teacher.label, teacher.k, _waves, rng, enough))


def _of_random_labels(teacher: Teacher, rng: np.random.Generator) -> Leaps:
    """Return the leaps of a teacher that draws its labels.

    Their mean is known exactly, and their luck can hide from the sampling what the mean shows. So
    the generative leap is unknown where it comes out above the bound that the mean gives.
    """
    mean = embed(teacher.link, teacher.k, rng)  # without the directions that only `draw` reads
    information = bound = _of_sum(mean.label, mean.k, _identity, rng)
    leap = partial(_leap, partial(teacher.sample, rng=rng), teacher.k, _waves, rng)
    if beyond := teacher.k - mean.k:
        rest = leap(start=used_directions(links.Function(teacher.label, teacher.k)))
        is_known = isinstance(rest, int) and isinstance(information, int)
        bound = max(rest, information) if is_known else UNKNOWN
    # Every filter of a label with two values is linear in it.
    if bound == 1 or len(np.unique(teacher.sample(links.probe_points(teacher.k), rng))) == 2:
        return Leaps(information, bound, beyond)
    found = leap()
    is_hidden = isinstance(bound, int) and not (isinstance(found, int) and found <= bound)
    return Leaps(information, UNKNOWN if is_hidden else found, beyond)


def _of_sum(
    label: Label, k: int, filters: Filters, rng: np.random.Generator, enough: int | None = None
) -> int | str:
    """Return the leap of a link, from those of its terms if it is a sum on separate coordinates.

    A tensor of order 2 or more keeps the terms apart, so the leap is then the largest of theirs.
    At order 1 they merge into one direction, and the whole link must be measured.
    """
    if enough == 1:
        return 1
    if terms := _terms(label, k, rng):
        found = [_leap(*term, filters, rng, enough) for term in terms]
        if words := [word for word in (ABOVE, UNKNOWN) if word in found]:
            return words[0]
        if max(found) != 1:
            return max(found)
    return _leap(label, k, filters, rng, enough)


def _terms(label: Label, k: int, rng: np.random.Generator) -> list[tuple[Label, int]]:
    """Return each term of a link that is a sum on separate coordinates, with its own k.

    Any other link has none.
    """
    if not 1 < k <= _MOST_TERMS:
        return []
    z, other = 1.5 * rng.standard_normal((2, 2**13, k))
    tolerance = 1e-9 * np.ptp(label(z))

    def swapped(coordinates: Array, rows: int = 256) -> Array:
        mixed = np.where(np.isin(np.arange(k), coordinates), other[:rows], z[:rows])
        return label(mixed) - label(z[:rows])

    singles, joined = [swapped(np.array([i])) for i in range(k)], np.zeros((k, k))
    for i, j in itertools.combinations(range(k), 2):
        joined[i, j] = np.abs(swapped(np.array([i, j])) - singles[i] - singles[j]).max() > tolerance
    count, names = connected_components(joined, directed=False)
    groups = [np.flatnonzero(names == name) for name in range(count)]
    # Two terms may meet so rarely that only many points show it.
    rest = label(other) - label(z) - sum(swapped(one, len(z)) for one in groups)
    if count == 1 or np.abs(rest).max() > tolerance:
        return []

    def term(coordinates: Array, points: Array) -> Array:
        whole = np.zeros((len(points), k))
        whole[:, coordinates] = points
        return label(whole)

    terms: dict[bytes, tuple[Label, int]] = {}  # those that are alike are measured once
    for one in groups:
        values = np.round(np.diff(term(one, z[:, : len(one)])) / (1e3 * tolerance)) + 0.0
        terms[values.tobytes()] = partial(term, one), len(one)
    return list(terms.values())


def _leap(
    label: Label,
    k: int,
    filters: Filters,
    rng: np.random.Generator,
    enough: int | None = None,
    start: Array | None = None,
) -> int | str:
    """Return the least order whose tensors, with those of lower orders, reveal all k directions.

    `enough` is an order that is known to do so, and the rows `start` are known beforehand. A tensor
    that is seen is surely not zero, so a few points can prove a leap of 1. It takes many more to
    say that a tensor is zero.
    """
    if k > MAX_K:
        return UNKNOWN
    known = Known.exactly(np.zeros((0, k)) if start is None else start)
    measure = partial(Coefficients, label, filters, rng=rng)
    if _climb(partial(measure, points=_FEW_POINTS), known, enough=2) == 1:
        return 1
    found = _climb(partial(measure, points=_POINTS), known, enough)
    if found == UNKNOWN and k <= MAX_K // 2:
        return _climb(partial(measure, points=_MOST_POINTS), known, enough)
    return found


def _climb(measure: Callable[[Known], Coefficients], known: Known, enough: int | None) -> int | str:
    """Add the span of the first tensor that is not zero to V, until V holds every direction."""
    leap = 1
    while known.left:
        coefficients, order, hidden, is_doubtful = measure(known), 1, 0.0, False
        while not (tensor := coefficients.tensor(order)).known:
            hidden = max(hidden, tensor.resolution)
            is_doubtful |= tensor.size > tensor.resolution / _CLEAR
            if order >= leap and (is_doubtful or hidden > _COARSEST):
                return _unresolved(order, coefficients)
            order += 1
            if order == enough:
                return order
            if not _is_affordable(order, known.left):
                return _unresolved(max(leap, order), coefficients)
        if order > leap and tensor.size < math.sqrt(hidden) / 10:
            return UNKNOWN  # so tiny a tensor may be one of a rising series, as in sin(7z)
        if order > leap and tensor.size < _CLEAR * hidden:
            return _unresolved(order, coefficients)
        known, leap = tensor.known, max(leap, order)
    return leap


def _unresolved(least: int, coefficients: Coefficients) -> str:
    """Return the words for a leap below which no tensor was seen up to the order `least`."""
    is_sure = least > SURE_ORDER and coefficients.typical_order() < _HIGHEST_TYPICAL
    return ABOVE if is_sure else UNKNOWN


def _is_affordable(order: int, left: int) -> bool:
    entries = math.comb(order + left - 1, order)
    most = _MOST_ENTRIES if order <= SURE_ORDER else _MOST_ENTRIES_BEYOND
    return order <= _MOST_ORDER and entries <= most


def _identity(y: Array, pilot: Array) -> Array:
    """Return the one filter of a correlational query."""
    return y[:, None]


def _waves(y: Array, pilot: Array) -> Array:
    """Return cosines of each label's rank among the pilot's, which stand for all filters."""
    step = 1e-9 * pilot.std() + 1e-300  # round-off must not part labels that tie
    levels = np.linspace(0, np.pi, 65)
    knots = np.round(np.quantile(pilot, levels / np.pi, axis=1, method="nearest").T / step)
    ranks = [np.interp(*row, levels) for row in zip(np.round(y / step), knots, strict=True)]
    waves = [np.ones(y.shape), first := np.cos(ranks)]
    for _ in range(_WAVES - 1):
        waves.append(2 * first * waves[-1] - waves[-2])
    return np.stack(waves[1:], axis=1)


def _order_of_even_layer(link: object) -> int | None:
    """Return q if the link is Σ aᵢ·|wᵢ·z|, and its first tensor has the order q and full span.

    For unit vectors wᵢ, the tensor of an even order q is a multiple of Σ aᵢ·wᵢ^⊗q. The Gram matrix
    of its unfolding is Σ aᵢaⱼ·(wᵢ·wⱼ)^(q−1)·wᵢwⱼᵀ. While the lower tensors are zero, a Chebyshev
    polynomial can stand for that power, and round-off then hides no order, however high.
    """
    if not links.is_one_relu_layer(link) or link.biases[0].any():
        return None
    norms = np.linalg.norm(link.weights[0], axis=1)
    units, pulls = link.weights[0] / (norms[:, None] + 1e-300), link.weights[1].T * link.weights[0]
    size = float(np.sum(pulls**2))
    if len(units) > MAX_WIDTH or np.sum(pulls.sum(axis=0) ** 2) > 1e-24 * size:
        return None
    cosines = units @ units.T
    double, before, chebyshev = 4 * cosines**2 - 2, cosines, cosines
    for order in range(2, len(units) + 2, 2):
        sizes = np.linalg.eigvalsh(pulls.T @ chebyshev @ pulls)
        if sizes[-1] > 1e-7 * size:
            return order if sizes[0] > 1e-7 * size else None
        before, chebyshev = chebyshev, double * chebyshev - before
    return None


def _samples(leap: int | str) -> str:
    if isinstance(leap, str):
        return f"more than d^{exponent(SURE_ORDER):g}"
    return f"about d^{exponent(leap):g}".removesuffix("^1")

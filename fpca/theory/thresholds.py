"""The n/d from which a teacher can be seen, and from which it can be learned."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fpca.core.filters import (
    Adaptive,
    AnyFilter,
    Filter,
    Identity,
    Lipschitz,
    Quantile,
    Square,
    members,
)
from fpca.core.network import Network
from fpca.data.noise import LabelNoise, as_label_noise
from fpca.messages.quadrature import FEW_POINTS, MAX_K
from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.theory.evolution import evolve
from fpca.theory.filters import best_filter
from fpca.theory.information import Information
from fpca.theory.population import populations
from fpca.theory.transition import critical_ratio

_MOST_REPEATS = 1000
_RESOLVED = 1e7  # the quadrature cannot tell a filter's threshold above this from infinity
_RESOLVED_IF_RANDOM = 1e3  # the same where labels are drawn, and their luck passes for a signal
_ASSUMPTIONS = """\
Each value is n/d ± its Monte Carlo standard error, for Gaussian inputs as d → ∞.
0 means that any n ∝ d is enough, and ∞ that none is."""


@dataclass(frozen=True)
class Thresholds:
    """The samples that a teacher needs, as values of n/d for d → ∞.

    A value is 0 if any n proportional to d is enough, and infinite if none is.

    Attributes
    ----------
    weak
        The n/d from which some direction can be seen.
    strong
        The n/d from which message passing reaches the chosen test loss.
    directions
        For each of the k directions, the n/d from which its overlap is above zero.
    halfway
        For each direction, the n/d at which its overlap reaches ½.
    filters
        For each filter, by its name in a config, the n/d from which an eigenvalue of its moment
        leaves the noise.
    """

    weak: float
    strong: float
    directions: tuple[float, ...]
    halfway: tuple[float, ...]
    filters: dict[str, float]


@dataclass(frozen=True)
class Limits(Thresholds):
    """A teacher's `Thresholds` with their errors. Printed, it is the text of `fpca limit`.

    Attributes
    ----------
    errors
        The Monte Carlo standard error of each threshold.
    level
        The test loss that `strong` refers to.
    """

    errors: Thresholds
    level: float

    def __str__(self) -> str:
        errors = self.errors
        rows: list[tuple[str, ...]] = [
            ("Message passing that is told the link", "n/d"),
            ("  sees a direction (weak threshold)", _number(self.weak, errors.weak)),
            (f"  reaches a test loss of {self.level:g}", _number(self.strong, errors.strong)),
        ]
        seen = map(_number, self.directions, errors.directions)
        halfway = map(_number, self.halfway, errors.halfway)
        rows += [("", ""), ("Each direction", "is seen from", "is half learned from")]
        rows += [(f"  {i}", *pair) for i, pair in enumerate(zip(seen, halfway, strict=True), 1)]
        if self.filters:
            rows += [("", ""), ("One moment with the filter", "sees a direction from")]
        for name, ratio in self.filters.items():
            mark = " (told the link)" * (name == "best")
            rows.append((f"  {name}{mark}", _number(ratio, errors.filters[name])))
        lines = [f"{first:<40}" + "".join(f"{cell:<20}" for cell in rest) for first, *rest in rows]
        return "\n".join([*map(str.rstrip, lines), "", _ASSUMPTIONS])


def limits(
    teacher: Teacher,
    level: float = 1e-3,
    noise: float | LabelNoise = 0.0,
    *,
    repeats: int = 3,
    filters: bool = True,
    own: Mapping[str, AnyFilter] | None = None,
) -> Limits:
    """Return the least n/d at which efficient methods can see and learn `teacher`.

    The values come from state evolution, which needs only samples of the label. They hold as
    d → ∞, for Gaussian inputs and a method that knows the link (Barbier, Krzakala, Macris, Miolane
    and Zdeborová, 2019; Troiani, Dandi, Defilippis, Zdeborová, Loureiro and Krzakala, 2025).

    Parameters
    ----------
    teacher
        Any teacher with at most 8 directions.
    level
        The test loss that `strong` refers to.
    noise
        The standard deviation of Gaussian label noise, or any `LabelNoise`.
    repeats
        How many independent estimates are averaged. Four times as many halve the errors.
    filters
        Whether to compute the filters' thresholds too.
    own
        Further filters by name, whose thresholds follow those of the built-in ones.
    """
    checks.positive("level", level, below=1)
    repeats = checks.whole("repeats", repeats, least=2, most=_MOST_REPEATS)
    if teacher.k > MAX_K:
        raise ValueError(
            f"Limits are computed for at most {MAX_K} directions, and this teacher has "
            f"k={teacher.k}. Use a narrower teacher, or teacher.rank for one from a file."
        )
    k, noise, estimates = teacher.k, as_label_noise(noise), []
    for seed in range(repeats):
        curve = evolve(Information(teacher, noise, seed))
        seen, halfway = curve.thresholds, curve.ratios_for_overlap(0.5)
        named = _filter_thresholds(teacher, noise, seed, seen[0], own or {}) if filters else {}
        estimates.append([curve.ratio_for_loss(level), *seen, *halfway, *named.values()])

    def arranged(strong: float, *rest: float) -> Thresholds:
        of_filters = dict(zip(named, rest[2 * k :], strict=True))
        return Thresholds(rest[0], strong, rest[:k], rest[k : 2 * k], of_filters)

    means, errors = zip(*map(_mean_and_error, np.transpose(estimates)), strict=True)
    return Limits(**vars(arranged(*means)), errors=arranged(*errors), level=level)


def _filter_thresholds(
    teacher: Teacher, noise: LabelNoise, seed: int, weak: float, own: Mapping[str, AnyFilter]
) -> dict[str, float]:
    families: dict[str, AnyFilter] = {"identity": Identity(), "square": Square()}
    if teacher.lipschitz_is_exact or isinstance(teacher.link, Network):
        families["lipschitz"] = Lipschitz(teacher.lipschitz, teacher.k)
    families |= {"quantile": Quantile(), "adaptive": Adaptive()}
    if math.isinf(weak):  # then no filter sees anything, and its estimate would be noise
        return dict.fromkeys([*families, "best", *own], math.inf)
    # The best filter has fitted the error of its own points, so no repeat shares their seed.
    families |= {"best": best_filter(teacher, noise, 2 * FEW_POINTS, _MOST_REPEATS), **own}
    population = populations(teacher, noise, FEW_POINTS, seed)

    def threshold(filter: Filter) -> float:
        ratio = critical_ratio(population(filter))
        return ratio if ratio < (_RESOLVED_IF_RANDOM if teacher.draw else _RESOLVED) else math.inf

    return {name: min(map(threshold, members(family))) for name, family in families.items()}


def _mean_and_error(estimates: Array) -> tuple[float, float]:
    """Return the mean and the standard error of some numbers, which may be infinite."""
    finite = estimates[np.isfinite(estimates)]
    if len(finite) < len(estimates):  # where the estimates disagree, no error can be stated
        return float(np.median(estimates)), math.inf if len(finite) else 0.0
    return float(finite.mean()), float(finite.std(ddof=1) / math.sqrt(len(finite)))


def _number(value: float, error: float) -> str:
    """Return "value ± error" with up to four digits, or mark a value whose error is too large."""
    if error > value / 3 or math.isinf(error):
        return f"{float(f'{value:.2g}'):,.10g} (unsure)".replace("inf", "∞")
    if value == 0 or math.isinf(value):
        return "∞" if value else "0"
    place = math.floor(math.log10(max(error, 10 ** (math.floor(math.log10(value)) - 3))))
    value, error = round(value, -place), max(round(error, -place), 10**place)
    return f"{value:,.{max(-place, 0)}f} ± {error:,.{max(-place, 0)}f}"

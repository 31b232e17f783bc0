"""The n/d from which a teacher can be seen, and from which it can be learned."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fpca.core.filtering import AnyFilter, Filter, members
from fpca.core.filters import Adaptive, Identity, Lipschitz, Quantile, Square
from fpca.core.network import Network
from fpca.data.noise import LabelNoise, as_label_noise
from fpca.messages.quadrature import FEW_POINTS, MAX_K
from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.theory.evolution import evolve
from fpca.theory.exponents import Leaps, leaps
from fpca.theory.filters import best_filter
from fpca.theory.information import Information
from fpca.theory.population import populations
from fpca.theory.scores import checked, curves
from fpca.theory.transition import critical_ratio

_REPEATS, _MOST_REPEATS = 3, 1000
_TOO_WIDE = f"Thresholds are computed for at most {MAX_K} directions, and this link has more."
_RESOLVED = 1e7  # the quadrature cannot tell a filter's threshold above this from infinity
_RESOLVED_IF_RANDOM = 1e3  # the same where labels are drawn, and their luck passes for a signal
_UNSHOWN = 2e-3  # the relative bias of state evolution that a coarser estimate may share
_ASSUMPTIONS = """\
Each value is n/d ± its error from sampling and from finite steps, for Gaussian inputs as d → ∞.
0 means that any n ∝ d is enough, and ∞ that none is."""
_UNKNOWN = "A value is unknown where the signal is too faint for the sampling to tell it from none."


@dataclass(frozen=True)
class Thresholds:
    """The samples that a teacher needs, as values of n/d for d → ∞.

    A value is 0 if any n proportional to d is enough, and infinite if none is. It is NaN if
    the sampling cannot tell.

    Attributes
    ----------
    weak
        The n/d from which some direction can be seen.
    strong
        The n/d from which the test loss is at the chosen level.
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
    """A teacher's `Thresholds` with their errors. Printed, it is a table.

    Attributes
    ----------
    errors
        The error of each threshold: its standard error, together with an estimate of its bias.
    level
        The test loss that `strong` refers to.
    statistical
        Whether they are for a method of unlimited time.
    """

    errors: Thresholds
    level: float
    statistical: bool = False

    def __str__(self) -> str:
        return _table([self])


@dataclass(frozen=True)
class Assessment:
    """All that theory says of a teacher. Printed, it is the text of `fpca limit`.

    It also has the fields of `Limits`, which are those of `efficient`.

    Attributes
    ----------
    leaps
        The two leaps.
    efficient, statistical
        The limits of efficient methods and of unlimited time, or None beyond 8 directions.
    """

    leaps: Leaps
    efficient: Limits | None
    statistical: Limits | None

    def __getattr__(self, name: str) -> Any:
        if name not in {field.name for field in fields(Limits)}:
            raise AttributeError(f"An Assessment has no attribute {name!r}.")
        if self.efficient is None:
            raise AttributeError(f"There is no {name}. {_TOO_WIDE}")
        return getattr(self.efficient, name)

    def __str__(self) -> str:
        if not (self.efficient and self.statistical):
            return f"{self.leaps}\n\n{_TOO_WIDE}"
        return f"{self.leaps}\n\n{_table([self.efficient, self.statistical])}"


def assess(
    teacher: Teacher,
    level: float = 1e-3,
    noise: float | LabelNoise = 0.0,
    own: Mapping[str, AnyFilter] | None = None,
) -> Assessment:
    """Return the two leaps and the two limits of `teacher`. The arguments are those of `limits`."""
    checks.positive("level", level, below=1)
    if teacher.k > MAX_K:
        return Assessment(leaps(teacher), None, None)
    return Assessment(leaps(teacher), *_limits(teacher, level, noise, _REPEATS, own or {}, True))


def limits(
    teacher: Teacher,
    level: float = 1e-3,
    noise: float | LabelNoise = 0.0,
    *,
    statistical: bool = False,
    repeats: int = _REPEATS,
    filters: bool = True,
    own: Mapping[str, AnyFilter] | None = None,
) -> Limits:
    """Return the least n/d at which `teacher` can be seen and learned.

    The values come from state evolution, which needs only samples of the label. They hold as
    d → ∞, for Gaussian inputs and a method that knows the link (Barbier, Krzakala, Macris, Miolane
    and Zdeborová, 2019; Troiani, Dandi, Defilippis, Zdeborová, Loureiro and Krzakala, 2025).

    Each error joins the standard error, the distance to the coarser estimate and, except for a
    filter, 0.2% of the value. A signal within five standard errors of zero counts as zero. The loss
    is continued as d/n beyond n/d = 20k for a link with jumps, and beyond 100k for random labels,
    once every overlap has passed 0.98. For those labels, a filter's threshold above 1,000 is
    infinite.

    Parameters
    ----------
    teacher
        Any teacher with at most 8 directions.
    level
        The test loss that `strong` refers to.
    noise
        The standard deviation of Gaussian label noise, or any `LabelNoise`.
    statistical
        Whether the limit is for a method of unlimited time, and not for efficient ones. It has no
        filters.
    repeats
        How many independent estimates are averaged. One more, at half the resolution, shows their
        bias.
    filters
        Whether to compute the filters' thresholds too.
    own
        Further filters by name, whose thresholds follow those of the built-in ones.
    """
    checks.positive("level", level, below=1)
    repeats = checks.whole("repeats", repeats, least=2, most=_MOST_REPEATS)
    extra = (own or {}) if filters and not statistical else None
    return _limits(checked(teacher), level, noise, repeats, extra, statistical)[-1]


def _limits(
    teacher: Teacher,
    level: float,
    noise: float | LabelNoise,
    repeats: int,
    own: Mapping[str, AnyFilter] | None,
    statistical: bool,
) -> list[Limits]:
    """Return the efficient limits, with filters unless `own` is None, and then the statistical."""
    k, noise, named = teacher.k, as_label_noise(noise), {}
    estimates: list[list[list[float]]] = [[] for _ in range(1 + statistical)]
    for seed in range(repeats + 1):
        information = Information(teacher, noise, seed, coarseness=1 + (seed == repeats))
        both = curves(evolve(information), statistical)
        for rows, curve in zip(estimates, both, strict=True):
            seen, ratios = curve.thresholds, curve.ratios_for_overlap(0.5)
            ratios = np.r_[curve.ratio_for_loss(level), ratios]
            ratios[np.isinf(ratios) & np.isnan(seen).any()] = np.nan
            rows.append([*ratios, *seen])
        if own is not None:
            named = _filter_thresholds(information, seed, both[0].thresholds[0], own)
            estimates[0][-1] += named.values()

    def arranged(values: Array) -> Thresholds:
        strong, *rest = values.tolist()
        of_filters = dict(zip(named, rest[2 * k :], strict=False))
        return Thresholds(rest[k], strong, tuple(rest[k : 2 * k]), tuple(rest[:k]), of_filters)

    found = []
    for place, rows in enumerate(estimates):
        means, errors = np.transpose([_mean_and_error(one) for one in np.transpose(rows)])
        followed = np.isfinite(means) & (np.arange(len(means)) <= 2 * k)
        errors[followed] = np.hypot(errors, _UNSHOWN * means)[followed]
        values = vars(arranged(means))
        found.append(Limits(**values, errors=arranged(errors), level=level, statistical=place > 0))
    return found


def _filter_thresholds(
    information: Information, seed: int, weak: float, own: Mapping[str, AnyFilter]
) -> dict[str, float]:
    teacher, noise = information.teacher, information.noise
    size = FEW_POINTS // information.coarseness**2
    families: dict[str, AnyFilter] = {"identity": Identity(), "square": Square()}
    if teacher.lipschitz_is_exact or isinstance(teacher.link, Network):
        families["lipschitz"] = Lipschitz(teacher.lipschitz, teacher.k)
    families |= {"quantile": Quantile(), "adaptive": Adaptive()}
    if not math.isfinite(weak):  # then no filter sees anything, and its estimate would be noise
        return dict.fromkeys([*families, "best", *own], weak)
    # The best filter has fitted the error of its own points, so no repeat shares their seed.
    families |= {"best": best_filter(teacher, noise, 2 * size, _MOST_REPEATS + 1), **own}
    population = populations(teacher, noise, size, seed)

    def threshold(filter: Filter) -> float:
        ratio = critical_ratio(population(filter))
        return ratio if ratio < (_RESOLVED_IF_RANDOM if teacher.draw else _RESOLVED) else math.inf

    return {name: min(map(threshold, members(family))) for name, family in families.items()}


def _mean_and_error(estimates: Array) -> tuple[float, float]:
    """Return the mean of all estimates but the last, which is coarser, and that mean's error.

    The bias of cells and strides about doubles with their width. So the distance to the coarser
    estimate measures it, and is added to the standard error. An estimate may be infinite or NaN.
    """
    fine, coarse = estimates[:-1], estimates[-1]
    if not (finite := np.isfinite(fine)).all():  # where they disagree, no error can be stated
        middle = float(np.sort(fine)[len(fine) // 2])
        return middle, middle if math.isnan(middle) else math.inf if finite.any() else 0.0
    bias = coarse - fine.mean() if math.isfinite(coarse) else np.ptp(fine)
    return float(fine.mean()), math.sqrt(fine.var(ddof=1) / len(fine) + bias**2)


def _table(columns: list[Limits]) -> str:
    """Return the text of some limits of one teacher, side by side."""
    first = columns[0]

    def row(words: str, name: str, place: int | None = None) -> tuple[str, ...]:
        pairs = [(getattr(one, name), getattr(one.errors, name)) for one in columns]
        return words, *(_number(*(x if place is None else x[place] for x in two)) for two in pairs)

    kinds = ["in unlimited time" if one.statistical else "efficiently" for one in columns]
    rows = [
        ("A method that is told the link", *kinds),
        row("  sees a direction (weak threshold)", "weak"),
        row(f"  reaches a test loss of {first.level:g}", "strong"),
    ]
    k = len(first.directions)
    rows += [row(f"  sees direction {i + 1}", "directions", i) for i in range(1, k)]
    rows += [row(f"  half learns direction {i + 1}", "halfway", i) for i in range(k)]
    if first.filters:
        rows += [("", ""), ("One moment with the filter", "sees a direction from")]
    for name, ratio in first.filters.items():
        mark = " (told the link)" * (name == "best")
        rows.append((f"  {name}{mark}", _number(ratio, first.errors.filters[name])))
    lines = [f"{words:<40}" + "".join(f"{cell:<20}" for cell in rest) for words, *rest in rows]
    notes = [_ASSUMPTIONS, *[_UNKNOWN] * any("unknown" in cells[1:] for cells in rows)]
    return "\n".join([*map(str.rstrip, lines), "", *notes])


def _number(value: float, error: float) -> str:
    """Return "value ± error" with up to four digits, or mark a value whose error is too large."""
    if math.isnan(value):
        return "unknown"
    if error > value / 3 or math.isinf(error):
        return f"{float(f'{value:.2g}'):,.10g} (unsure)".replace("inf", "∞")
    if value == 0 or math.isinf(value):
        return "∞" if value else "0"
    place = math.floor(math.log10(max(error, 10 ** (math.floor(math.log10(value)) - 3))))
    value, error = round(value, -place), max(round(error, -place), 10**place)
    return f"{value:,.{max(-place, 0)}f} ± {error:,.{max(-place, 0)}f}"

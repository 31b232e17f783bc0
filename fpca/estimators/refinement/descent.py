"""Gauss–Newton descent on a fit: a `Tangent`'s steps, a `Schedule`, and a rule for stopping."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fpca.core.links.polynomial import Polynomial
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.tangent import Iterate, Tangent
from fpca.numerics import parallel
from fpca.numerics.types import Array

_MOST_STEPS = 80
_MOST_FREEDOM = 0.93  # nearer to interpolation, the leverages are too rough to judge a fit
_RELAXING = 3  # a full step divides the damping by this
_IDLE = (1e-6, 1e-3)  # the bounds on how little the link may read a direction that it keeps
_MOST_ROUNDING = 0.3  # a kink that is rounder is no longer told from a curve
_SINGLE = 1e-9  # the noise below which single precision does not do
_USUAL_SIZE = 8  # ‖V‖² + ‖θ‖² for each direction, beyond which the prior widens to fit the link


def descend(
    data: Dataset, fit: Fit, noise: float, low: float, near: bool = False, effort: float = 1
) -> Fit:
    """Return the fit of least loss on the way down from `fit`.

    Parameters
    ----------
    data, fit
        The rows, and the directions and the link at which to start.
    noise
        The variance that the labels are first assumed to have around the link.
    low
        The loss at which to stop.
    near
        Whether the start is near its minimum, so that the kinks need less rounding.
    effort
        A factor on the patience, and on the most steps.
    """
    settings = data.settings
    width = (settings.near_rounding if near else settings.rounding) * math.sqrt(data.d / data.n)
    least = 0.0 if isinstance(fit.link, Polynomial) else data.least_noise(fit.k)  # it has no steps
    fits = steps(data, fit, Schedule(data, max(noise, least), least, width))
    patience = max(effort, 1) * settings.descent_patience
    tried = itertools.islice(fits, round(effort * _MOST_STEPS))
    return min(until_stalled(tried, low, patience, settings.cooling), key=lambda one: one.loss)


@dataclass(frozen=True, eq=False)
class Schedule:
    """The variance σ² that the labels are taken to have around the link, and what follows from it.

    Attributes
    ----------
    data
        The rows.
    noise, least
        σ², and the value below which it does not fall.
    width
        The distance over which kinks are rounded, in units of σ.
    damping
        What is added to the weight decay to shorten a step, as in Levenberg's method.
    """

    data: Dataset
    noise: float
    least: float
    width: float
    damping: float = 0.0

    @property
    def rounding(self) -> float:
        """The distance over which kinks are rounded, so that rows can cross them."""
        return min(_MOST_ROUNDING, self.width * math.sqrt(self.noise))

    def decay(self, point: Iterate) -> float:
        """Return the weight decay, which is σ²·d unless the link needs large weights."""
        return self.noise * self.data.d * min(1, _USUAL_SIZE * len(point.V) / point.size)

    def balanced(self, point: Iterate) -> Iterate:
        """Return the same function without idle directions, in the precision that σ² needs."""
        idle = float(np.clip(0.1 * math.sqrt(self.noise), *_IDLE))
        link, V = point.link.balanced(point.V, idle)
        X, dtype = (self.data.exact, float) if self.noise < _SINGLE else (self.data.X, np.float32)
        return Iterate(V, link, np.ascontiguousarray(parallel.times(X, V.T).T, dtype))

    def after(self, residuals: Array, inflation: Array, caution: float) -> "Schedule":
        """Return the schedule after a step. σ² follows the `residuals` down, and never rests."""
        rise = caution * self.data.d * max(self.noise, float(np.mean(residuals**2)))
        damping = self.damping + rise if rise else self.damping / _RELAXING
        seen = float(np.mean(residuals**2 * inflation))
        noise = min(seen, self.data.settings.cooling * self.noise) + 1e-30
        return replace(self, noise=max(noise, self.least), damping=damping)


def steps(data: Dataset, start: Fit, schedule: Schedule) -> Iterator[Fit]:
    """Yield the fit before each step, without end. The caller decides when to stop."""
    point, tangent = Iterate(start.projection, start.trainable, np.empty(0)), None
    while True:
        point = schedule.balanced(point)
        tangent = Tangent(data, point, schedule.rounding, schedule.decay(point), tangent)
        yield tangent.fit(schedule.least)
        point, residuals, caution = tangent.step(schedule.damping)
        schedule = schedule.after(residuals, tangent.inflation, caution)


def until_stalled(fits: Iterable[Fit], low: float, patience: float, gain: float) -> Iterator[Fit]:
    """Yield the `fits` until one has a `low` loss, or they stall, or they begin to interpolate.

    They stall if `patience` of them do not lower the loss by the factor `gain`. A fit with little
    freedom, whose progress is steadier, has half that patience.
    """
    stalled, mark = 0, math.inf
    for index, fit in enumerate(fits):
        if index and fit.freedom > _MOST_FREEDOM:
            return
        yield fit
        level = fit.noise / (1 - fit.freedom) ** 2  # `loss` rises too fast with the freedom
        stalled, mark = (0, level) if level < gain * mark else (stalled + 1, mark)
        if fit.loss <= low or stalled >= patience * min(1, 0.5 + 2 * fit.freedom):
            return

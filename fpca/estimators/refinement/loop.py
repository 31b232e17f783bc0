"""Refinement as one loop: each family of links tries to beat the best fit so far."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from fpca.core.subspace import Subspace
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.families import FAMILIES, Family, refit
from fpca.estimators.refinement.grow import (
    Belief,
    better_belief,
    directions_of_the_spread,
    further_direction,
    leaves_noise,
    outside,
)
from fpca.estimators.refinement.judge import Fit, judge
from fpca.estimators.refinement.screen import directions_of, first_outliers, screened, trusting
from fpca.estimators.refinement.shrink import on_principal_axes, shrink
from fpca.numerics.types import Array

MORE_ROWS = 8
"""A second search has this many times the rows of the first."""
MOST_SLOPES = 2**26
"""The most entries of a Jacobian, which limits the rows of the last descent."""
_EFFORT = {False: 2.5, True: 0.125}  # of the last descent, by whether it has more rows to read
_NEAR_MISS = 0.5  # the level of the edge that a first direction must clear, where rows are plenty

Step = tuple[str, Dataset, Fit]
"""The name of what was tried, the rows, and the best fit on them so far."""


def search(data: Dataset, best: Fit, belief: Belief) -> Generator[Step, None, Fit]:
    """Yield a step for each family that has a turn, and return the best fit.

    Near the limit, message passing succeeds by chance, and a belief that has gone astray stays so.
    So while the best fit is poor, the families that draw their links begin again, at random.
    On a real table, a poor fit is usually the best there is.
    """
    families = [family for family in FAMILIES if family.is_basic or data.options.growth]
    for _ in range(data.settings.attempts):
        for family in families:
            if best.loss > data.options.low and family.suits(data, best, belief):
                data = trusting(data, best)
                best, belief = _turn(data, family, best, belief)
                yield family.name, data, best
        if best.loss <= data.settings.poor_loss or data.is_misshapen or not len(belief.errors):
            break
        families = [family for family in families if family.is_random]
        guess = Subspace.random(1, data.d, data.rng).basis
        belief = Belief.of(data, np.vstack([data.options.firm, guess]))
    return best


def _turn(data: Dataset, family: Family, best: Fit, belief: Belief) -> tuple[Fit, Belief]:
    """Return the best fit and the best belief, once the `family` has tried to improve on them."""
    fit, later = family.fit(data, best, belief)
    if fit is not best and fit.loss < data.settings.shrinkable * best.loss:
        fit = screened(data, shrink(data, fit, refit))
        best = judge(data, best, replace(fit, leaves_noise=leaves_noise(data, fit)))
    return best, better_belief(data, belief, later)


def refine(data: Dataset, start: Array) -> Iterator[Step]:
    """Search from the directions `start` on a part of the rows, and finish on all of them.

    A larger part follows if the first shows nothing, or all rows show a further direction.
    """
    outliers = first_outliers(data, start)
    data = data.standardised(~outliers)
    # A weak fit is better than none, unless it would displace the firm directions.
    is_supported = data.is_ideal and len(start) > len(data.options.firm)
    best = replace(Fit.mean(data, outliers), is_supported=is_supported)
    directions, few = _first_directions(data, start, outliers), data.settings.rows(data.d)
    for count in (few, MORE_ROWS * few):
        part = data.first(count)
        best = yield from search(part, best.on(part), Belief.of(part, directions))
        best = _polished(data, best)
        yield "polish", data, best
        if data.n < 2 * count or best.loss <= data.options.low or not best.is_white:
            break
        if best.k:
            if not len(further := further_direction(data, best, data.settings.test_level)):
                break
            directions = np.vstack([on_principal_axes(data, best)[0].projection, further])
    if len(unread := directions_of_the_spread(data, best)):
        yield "spread", data, replace(best, unread=unread)


def _first_directions(data: Dataset, start: Array, outliers: Array) -> Array:
    """Return the `start` and the direction of any rare true labels, or else a near miss.

    There are none if the rows are too few for a network, or too many for a miss to be near. With
    few to spare only an exact fit is believed, which a real table does not give.
    """
    if data.n <= data.d + data.settings.spare_rows * data.is_misshapen:
        return start[:0]
    rare = data.far & ~(data.faint | outliers)
    directions = np.vstack([start, outside(directions_of(data, rare), start)])
    if len(directions):
        return directions
    found = data.detect(data.y, start, _NEAR_MISS)
    return found.directions(1) if found.clears_edge or not data.is_plenty else start


def _polished(data: Dataset, fit: Fit) -> Fit:
    """Return the fit on all rows, after it has trained on as many as memory allows."""
    has_more_rows = data.n > len(fit.residuals)
    whole = screened(data, fit.on(data))
    is_done = whole.loss <= data.floor or (whole.loss <= data.options.low and not has_more_rows)
    if is_done or not (has_more_rows or fit.is_descended):
        return whole
    part = trusting(data, whole).first(MOST_SLOPES // len(getattr(fit.link, "parameters", [0])))
    again = refit(part, fit, _EFFORT[has_more_rows], min(fit.loss, data.options.low) / 2)
    return judge(data, whole, screened(data, again.on(data)))

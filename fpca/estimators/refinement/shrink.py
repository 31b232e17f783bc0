"""The smallest fit that the rows support. Without noise, this is what makes a fit exact."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fpca.core.links.kinks import Kinks, kinks_of, one_fewer
from fpca.core.links.polynomial import Polynomial
from fpca.core.links.regression import Regression, least_squares
from fpca.core.links.trainable import Trainable
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.descent import descend
from fpca.estimators.refinement.grow import further_direction
from fpca.estimators.refinement.judge import Fit, Refit, judge
from fpca.numerics import parallel
from fpca.numerics.types import Array

_ROWS = 2048  # on which candidates are screened
_TRIES = 3  # layers from which to descend
_REPLACEABLE = 30  # times the loss that its freedom costs, a direction's effect may be an overfit
_IDLE = 0.1  # the share of the loss below which the effects of several directions go at once
_MOST_TERMS = {4: 350, 8: 70}  # of a polynomial, up to each degree; each term needs three rows
_LINK_STEPS, _LINK_PRECISION = 3, 1e-4  # of kinks on fixed directions
_KINK_LEVEL = 0.05  # a false further direction only costs one descent


def shrink(data: Dataset, fit: Fit, refit: Refit) -> Fit:
    """Return the `fit` with as small a link, and as few directions, as the rows support.

    A ReLU layer whose residuals show a further direction gets a kink there, and shrinks again.
    """
    if fit.is_white:
        fit = _smallest_link(data, fit)
        while (more := judge(data, fit, _with_another_kink(data, fit))) is not fit:
            fit = _smallest_link(data, more)
    elif data.options.knows_k and fit.k > data.options.most:
        fit = refit(data, _along(on_principal_axes(data, fit)[0], np.arange(data.options.most)))
    return _fewest_directions(data, fit, refit)


def _fewest_directions(data: Dataset, full: Fit, refit: Refit) -> Fit:
    """Drop the least used directions for as long as the fit is not clearly worse than `full`."""
    fit, cost = full, data.d / data.n
    while fit.k > 1:
        fit, effects = on_principal_axes(data, fit)
        bar = max(effects[1:].min(), fit.loss * min(cost, _IDLE))
        if bar > _REPLACEABLE * fit.loss * max(fit.freedom, cost) + data.floor:
            break
        cut = _along(fit, np.r_[True, effects[1:] > bar])
        # Training can lead a deep link astray, so the cut link also competes as it is.
        lost = fit.link(fit.coordinates(data)) - cut.link(cut.coordinates(data))
        fewer = judge(data, refit(data, cut), replace(cut, residuals=fit.residuals + lost))
        if judge(data, full, fewer) is full:
            break
        fit = fewer
    return fit


def _along(fit: Fit, axes: Array) -> Fit:
    kept = np.eye(fit.k)[axes]
    return replace(fit, projection=kept @ fit.projection, link=fit.link.after(kept.T))


def on_principal_axes(data: Dataset, fit: Fit) -> tuple[Fit, Array]:
    """Return the same fit on orthonormal directions, the most used first, and their effects.

    The axes are the eigenvectors of E ∇F∇Fᵀ. An axis's effect is half the mean square change of
    the prediction when its coordinate is replaced by that of another row. The user's own columns
    count in units of their spread, so on them the directions are orthonormal only in those units.
    """
    spreads = 1 if fit.is_white else data.original[data.order[:_ROWS]].std(axis=0) + 1e-150
    frame, triangle = np.linalg.qr((fit.projection * spreads).T)
    fit = replace(
        fit,
        projection=frame.T / spreads * fit.projection.any(axis=0),
        link=fit.link.after(triangle.T),
    )
    z = fit.coordinates(data, slice(_ROWS // math.ceil(fit.k / 8)))
    gradients = fit.link.gradients(z)
    axes = np.linalg.eigh(gradients.T @ gradients)[1][:, ::-1]
    link, z = fit.link.after(axes), z @ axes
    swaps = (np.where(row, np.roll(z, 1, axis=0), z) for row in np.eye(fit.k, dtype=bool))
    values = link(z)
    effects = np.array([np.mean((link(other) - values) ** 2) / 2 for other in swaps])
    return replace(fit, projection=axes.T @ fit.projection, link=link), effects


def _smallest_link(data: Dataset, fit: Fit) -> Fit:
    """Descend from the smallest links whose loss on the present directions is near the fit's."""
    fit = on_principal_axes(data, fit)[0]
    (z, y), smaller = _pairs(data, fit), []
    slack = fit.loss * (fit.freedom + 0.01) + data.least_noise(fit.k) + 1e-13
    bar = _loss(fit.trainable, z, y) + slack
    for link in itertools.chain(_polynomials(z, y, bar), _merged(fit, z, y, bar)):
        smaller.append(small := _descended(data, replace(fit, link=link)))
        if small.loss <= data.floor:
            break
    return functools.reduce(functools.partial(judge, data), [*smaller, fit])


def _polynomials(z: Array, y: Array, bar: float) -> Iterator[Trainable]:
    """Yield the least-squares polynomial of the lowest degree that passes the `bar`, if any."""
    k, n = z.shape
    for degree in range(1, max(_MOST_TERMS) + 1):
        room = max(terms for top, terms in _MOST_TERMS.items() if degree <= top)
        if math.comb(k + degree, k) > min(n / 3, room):
            return
        zero = Polynomial.zero(k, degree)
        if _loss(link := zero.moved(least_squares(zero.at(z).jacobian(), y)), z, y) <= bar:
            yield link
            return


def _merged(fit: Fit, z: Array, y: Array, bar: float) -> Iterator[Trainable]:
    """Yield the smallest few forms of the fit's ReLU layer that pass the `bar`, if it is one.

    Each comes from the next larger one, by merging the two kinks that matter least.
    """
    found: list[tuple[Trainable, float]] = []
    units, weights = kinks_of(fit.trainable)
    crossed = np.ptp(np.sign(units[:, :-1] @ z + units[:, -1:]), axis=1) > 0
    units, weights = units[crossed], weights[crossed]
    while len(units):
        kinks: Trainable = Kinks.fitted(units, z, y)
        if (loss := _loss(kinks, z, y)) > bar:
            kinks = _trained(kinks, z, y)
            (units, weights), loss = kinks_of(kinks), _loss(kinks, z, y)
        if loss > bar and found:
            break
        found.append((kinks, loss))
        units, weights = one_fewer(units, weights)
    yield from [kinks for kinks, loss in reversed(found) if loss <= bar][:_TRIES]


def _with_another_kink(data: Dataset, fit: Fit) -> Fit:
    """Return a ReLU layer with one more kink, across a further direction of its residuals."""
    if fit.loss <= data.floor or not len(units := kinks_of(fit.trainable)[0]):
        return fit
    new = further_direction(data, fit, _KINK_LEVEL)
    if not len(new) and fit.loss <= data.options.low and fit.k < min(len(units) + 1, data.most):
        new = _pull(data, fit, units)
    if not len(new):
        return fit
    more = replace(fit, projection=np.vstack([fit.projection, new]))
    units = np.vstack([np.insert(units, -1, 0, axis=1), np.eye(fit.k + 2)[-2]])
    z, y = _pairs(data, more)
    return _descended(data, replace(more, link=_trained(Kinks.fitted(units, z, y), z, y)))


def _pull(data: Dataset, fit: Fit, units: Array) -> Array:
    """Return the direction in which the `units` would most like to leave the present ones."""
    z = fit.coordinates(data)
    sides = np.linalg.qr(np.c_[z @ units[:, :-1].T > -units[:, -1], np.ones(data.n)])[0]
    residuals = (data.y - fit.link(z)) * ~fit.outliers
    pulls = parallel.transposed_times(data.X, sides * residuals[:, None] / fit.loss**0.5)
    return np.linalg.svd(pulls.T, full_matrices=False)[2][:1]


def _descended(data: Dataset, fit: Fit) -> Fit:
    return descend(data, fit, fit.noise, data.floor, near=True)


def _trained(link: Trainable, z: Array, y: Array) -> Trainable:
    """Return the link after a few steps on the fixed columns z."""
    regression = Regression(link, _LINK_PRECISION * len(y))
    for _ in range(_LINK_STEPS):
        regression.step(z, y, np.ones(len(y)), 0)
    return regression.link


def _loss(link: Trainable, z: Array, y: Array) -> float:
    return float(np.mean((y - link.at(z).values) ** 2))


def _pairs(data: Dataset, fit: Fit) -> tuple[Array, Array]:
    """Return z as columns, and y, for the first rows that the fit keeps."""
    rows = np.flatnonzero(~fit.outliers[:_ROWS])
    return np.ascontiguousarray(fit.coordinates(data, slice(_ROWS))[rows].T), data.y[rows]

"""Kernel ridge regression in a metric that is learned from the labels.

The metric is the outer product of the fit's own gradients, as in the recursive feature machine of
Radhakrishnan, Beaglehole, Pandit and Belkin (2024). It stretches the directions along which the
labels change. Small fits choose it, and one large fit then uses it.
"""

import math

import numpy as np

from fpca.core.links.kernels import KernelLink, gradient_metric, of_length
from fpca.core.links.leave_one_out import KernelRidge, Landmarks, LinearRidge
from fpca.core.network import Network
from fpca.numerics.types import Array

_LENGTHS = (0.125, 0.5, 2.0)  # of the kernel, relative to the rows' distance from their mean
_LEARNED_LENGTH = 0.5
_SEARCH_ROWS, _SEARCH_LANDMARKS = 2048, 128  # of the small fits
_MOST_ROWS, _LANDMARKS = 2**15, (192, 640)  # of the large fit, where half the rows are landmarks
_MOST_AXES = 128  # the kernel reads this many principal components
_STEPS = 2
_FLOOR = 0.02  # the share of the metric that stays equal in all directions
_FOLDS = 3
_FEWEST_ROWS = 40  # for a metric to be learned


def learned_kernel(Z: Array, linear: LinearRidge) -> tuple[KernelLink | Network, Array]:
    """Return a link with Matérn's kernel, and each row's residual in a fit without its label.

    Where a small fit does not beat the linear one, that is returned in its place.

    Parameters
    ----------
    Z
        Standardised rows, in random order.
    linear
        Ridge regression on all of them, which also holds the labels.
    """
    few, axes, optimism = _first(Z, linear, _SEARCH_ROWS), linear.axes[:_MOST_AXES], 1.0
    if not len(axes):
        return linear.link(), linear.residuals
    metrics = [of_length(axes, few[0], length) for length in _LENGTHS]
    loss, metric = min(((_fit(*few, one).loss, one) for one in metrics), key=lambda pair: pair[0])
    if len(Z) >= _FEWEST_ROWS and len(axes) > 1:
        learned_loss, learned = _cross_fitted(*few, metric, axes)
        if learned_loss < loss:
            loss, metric = learned_loss, learned
            optimism = max(1, loss / _fit(*few, metric).loss)
    if loss >= few[1].loss:
        return linear.link(), linear.residuals
    fit = _fit(*_first(Z, linear, _MOST_ROWS), metric, int(np.clip(len(Z) // 2, *_LANDMARKS)))
    link, seen = fit.link(), fit.residuals()
    residuals = np.hstack([seen, linear.y[len(seen) :] - link(Z[len(seen) :])])
    residuals[:_SEARCH_ROWS] *= math.sqrt(optimism)
    return link, residuals


def _cross_fitted(Z: Array, linear: LinearRidge, start: Array, axes: Array) -> tuple[float, Array]:
    """Return the loss of a learned metric, and that metric.

    A metric that has seen a row's label flatters even its leave-one-out residual. So each fold is
    judged in a metric that was learned without it, and the result is their mean square.
    """
    folds, residuals, metrics = np.arange(len(Z)) % _FOLDS, np.empty(len(Z)), []
    for fold in range(_FOLDS):
        metrics.append(_learned(Z[folds != fold], linear.y[folds != fold], start, axes))
        residuals[folds == fold] = _fit(Z, linear, metrics[-1]).residuals()[folds == fold]
    stacked = np.vstack(metrics) @ axes.T / math.sqrt(_FOLDS)
    return float(np.mean(residuals**2)), np.linalg.qr(stacked, mode="r") @ axes


def _learned(Z: Array, y: Array, metric: Array, axes: Array) -> Array:
    linear = LinearRidge(Z, y)
    for _ in range(_STEPS):
        gradients = _fit(Z, linear, metric).link().gradients(Z) @ axes.T
        metric = of_length(gradient_metric(gradients, _FLOOR) @ axes, Z, _LEARNED_LENGTH)
    return metric


def _first(Z: Array, linear: LinearRidge, count: int) -> tuple[Array, LinearRidge]:
    return Z[:count], linear if len(Z) <= count else LinearRidge(Z[:count], linear.y[:count])


def _fit(
    Z: Array, linear: LinearRidge, metric: Array, landmarks: int = _SEARCH_LANDMARKS
) -> KernelRidge:
    return KernelRidge(Z, linear, Landmarks("matern", metric, Z[:landmarks]))

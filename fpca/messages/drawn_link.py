"""The channel of random labels whose law is known, but only through a function that draws them."""

import math
from collections.abc import Callable

import numpy as np

from fpca.messages.channel import Posterior
from fpca.messages.known_link import (
    LabelCells,
    Noise,
    blocks,
    log_density_ratio,
    moments,
    monomials,
)
from fpca.messages.quadrature import gaussian_draws, matrix_power
from fpca.numerics.types import Array

_LABELS = 2**22  # drawn in all, to count how often each cell occurs at each point
_AT_ONCE = 2**18
_VARIANCE = 2.0  # of the points, so that rows in the tails have some near them
_LEAST_POINTS = 30  # under a typical row's prior


class DrawnLink:
    """The channel y ~ P(y | z) with noise, for any function that draws y.

    The chance of each cell of labels is counted once, at a few thousand points z. A row's posterior
    weighs those points by its prior and by the chance of its own cell. A prior that is too narrow
    to cover enough points is widened first. That wastes some of each label, and more as k grows.

    Parameters
    ----------
    draw, k, noise
        The function of rows z in R^k and a generator, and what happens to its labels.
    y
        The labels.
    rng
        Fixes the draws.
    """

    def __init__(
        self,
        draw: Callable[[Array, np.random.Generator], Array],
        k: int,
        noise: Noise,
        y: Array,
        rng: np.random.Generator,
    ) -> None:
        cells = LabelCells(lambda z: draw(z, rng), k, noise, rng, _AT_ONCE)
        size = 2 ** min(9 + k, 13)
        points = math.sqrt(_VARIANCE) * gaussian_draws(1, size, k, rng)[0]
        z, places = np.tile(points, (_AT_ONCE // size, 1)), np.arange(_AT_ONCE) % size
        counts = np.outer(cells.mass, np.ones(size)).ravel()  # no label is impossible anywhere
        for _ in range(_LABELS // _AT_ONCE):
            drawn = cells.of(noise.corrupt(draw(z, rng), rng))
            counts += np.bincount(drawn * size + places, minlength=len(counts))
        chances = counts.reshape(-1, size) / (_LABELS // size + 1)
        self._likelihoods = (chances / cells.mass[:, None]).astype(np.float32)
        self._cell, self._monomials = cells.of(y), monomials(points)
        self._least_variance = _VARIANCE / 2 * (_LEAST_POINTS / size) ** (2 / k)

    def observe(self, means: Array, covariance: Array) -> Posterior:
        """Return the posterior when row i has the prior z ~ N(means[i], covariance).

        The log-likelihood is that of each label's cell, less that under the labels' own law.
        """
        (n, k), (values, vectors) = means.shape, np.linalg.eigh(covariance)
        wide = (vectors * values.clip(self._least_variance)) @ vectors.T
        terms = log_density_ratio(means, wide, _VARIANCE)
        before, after = np.empty((2, *terms.shape))
        for rows in blocks(np.ones(n, bool)):
            weights = terms[rows] @ self._monomials
            weights -= weights.max(axis=1, keepdims=True)
            np.exp(weights.clip(-30, out=weights), out=weights)  # denormal numbers are slow
            before[rows] = weights @ self._monomials.T
            after[rows] = (weights * self._likelihoods[self._cell[rows]]) @ self._monomials.T
        # The points' own error is the same before and after the label, so it cancels in the change.
        (start, spread), (end, left) = moments(before, k), moments(after, k)
        precision = matrix_power(wide, -1)
        curvature = precision @ (spread - left).mean(axis=0) @ precision
        likelihood = float(np.log(after[:, 0] / before[:, 0] + 0.01).mean())
        slopes = (end - start) @ precision
        return Posterior.from_slopes(means, covariance, slopes, curvature, likelihood)

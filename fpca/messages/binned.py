"""The law of a label given z, and each row's posterior over z, by quadrature on a grid.

Labels are cut into bins, so the likelihood is one table of bins by grid points. A row's prior is
a product over the axes, so the sums over the grid are matrix products, one set for each bin.
"""

import itertools
from functools import cache

import numpy as np

from fpca.messages.channel import Posterior
from fpca.messages.harmonics import SparseLink, harmonics
from fpca.numerics.types import Array

_POINTS = {1: 128, 2: 64, 3: 22, 4: 12}  # on each axis
_EXTENT = {1: 4.2, 2: 4.2, 3: 3.8, 4: 3.3}
_BINS = {1: 48, 2: 32, 3: 20, 4: 14}
_OUTLIERS = 1e-4
_NOISE_STEP = 0.1
_REALIGN_EVERY = 10  # steps


class Lattice:
    """Points in R^k, as pairs of a point on the first axes and a point on the others."""

    def __init__(self, k: int) -> None:
        self.axis = np.linspace(-_EXTENT[k], _EXTENT[k], _POINTS[k], dtype=np.float32)
        self.split = k // 2
        self.left, self.right, self.points = (
            np.array(list(itertools.product(self.axis, repeat=axes)), np.float32)
            for axes in (self.split, k - self.split, k)
        )
        self.features = harmonics(k)(self.points).astype(np.float32)
        self.radial = np.array([np.ones(len(self.points)), np.sum(self.points**2, axis=1)], "f4")
        self.least_variance = float(0.55 * (self.axis[1] - self.axis[0])) ** 2
        """Of a Gaussian that the grid still resolves."""

    def prior(self, means: Array, variances: Array) -> tuple[Array, Array]:
        """For each row, the weights of `left` and of `right` under N(mean, diag(variances))."""
        centres = means.clip(self.axis[0], self.axis[-1]).astype(np.float32).T[:, :, None]
        exponents = (self.axis - centres) ** 2 / (-2 * variances).astype(np.float32)[:, None, None]
        # Cut off above the denormal numbers, on which arithmetic is slow.
        axes = np.exp(np.maximum(exponents, np.float32(-16)))
        axes /= axes.sum(axis=2, keepdims=True)
        return _outer(axes[: self.split], len(means)), _outer(axes[self.split :], len(means))


grid = cache(Lattice)


class Binned:
    """The channel y = f(z) + noise of variance σ₀² + σ₁²‖z‖², with f learned from 0 as it goes.

    It uses the whole law of a label given ω, and so sees links whose mean given ω is still flat.

    Parameters
    ----------
    y
        The labels, of variance 1.
    k
        The number of coordinates, at most 4.
    rng
        Draws the signs from which the link's evidence is judged.
    ignored
        A mask of the rows whose labels may be wrong. They say nothing of z.
    """

    def __init__(self, y: Array, k: int, rng: np.random.Generator, ignored: Array) -> None:
        self.grid, self.link, self._rng = grid(k), SparseLink(k), rng
        self._order = np.flatnonzero(~ignored)[np.argsort(y[~ignored], kind="stable")]
        self._frame, self._steps = np.eye(k), 0
        y = y[self._order] - np.median(y[self._order])
        cuts = _cuts(y, _BINS[k])
        self._edges = ((y[cuts - 1] + y[cuts]) / 2).astype(np.float32)[:, None]
        self._bins = [slice(*ends) for ends in itertools.pairwise([0, *cuts, len(y)])]
        shares = np.diff([0, *cuts, len(y)]) / len(y)
        self._entropy = -float(shares @ np.log(shares))
        repeats = [np.unique(y[rows], return_counts=True)[1].max() - 1 for rows in self._bins]
        self._ties = np.maximum(np.array(repeats) / len(y), _OUTLIERS)
        # A smooth link cannot explain tied labels, so a bin may hold their share whatever z is.
        self._free = np.maximum(self._ties / 2, _OUTLIERS)
        self._log_noise = np.log([0.05, 1 / k])
        self._momentum, self._power = np.zeros(2), np.zeros(2)

    def observe(self, means: Array, covariance: Array) -> Posterior:
        """Return the posterior when row i has the prior z ~ N(means[i], covariance).

        The link learns from it. The log-likelihood is that of each label's bin, less that under
        the labels' own law.
        """
        own = self._frame.T @ covariance @ self._frame
        is_skew = np.abs(np.triu(own, 1)).max() > 0.1 * own.diagonal().mean()
        if is_skew and self._steps % _REALIGN_EVERY == 1:
            rotation = np.linalg.eigh(own)[1]  # the grid needs a diagonal covariance
            self.link.rotate(rotation)
            self._frame, own = self._frame @ rotation, rotation.T @ own @ rotation
        self._steps += 1
        variances = own.diagonal().clip(self.grid.least_variance)
        centres = means[self._order] @ self._frame
        found = self._on_grid(centres, variances)
        back, slopes = self._frame / variances, np.zeros(means.shape)
        slopes[self._order] = (found.means - centres) @ back.T
        curvature = back @ (np.diag(variances) - found.covariance) @ back.T
        curvature *= len(centres) / len(means)
        return Posterior.from_slopes(means, covariance, slopes, curvature, found.log_likelihood)

    def _on_grid(self, means: Array, variances: Array) -> Posterior:
        """Return the posterior of the sorted rows under the priors N(mean, diag(variances))."""
        grid, n = self.grid, len(means)
        noise = np.exp(self._log_noise).astype(np.float32)
        scale = np.sqrt(noise @ grid.radial)
        t = (self._edges - grid.features @ self.link.coefficients.astype(np.float32)) / scale
        # A cubic inside tanh matches the Gaussian's distribution function, at a tenth of its cost.
        squares = t * t
        below = np.tanh(t * (0.8 + 0.04 * squares))
        density = (1 - below * below) * (0.4 + 0.06 * squares)
        table = np.diff(below, axis=0, prepend=np.float32(-1), append=np.float32(1)) / 2
        table *= 1 - float(self._free.sum())
        table += self._free[:, None].astype(np.float32)

        left, right = grid.prior(means, variances)
        tables = table.reshape(len(table), len(grid.left), len(grid.right))
        over_left, over_right = np.empty_like(left), np.empty_like(right)
        for rows, likelihood in zip(self._bins, tables, strict=True):
            np.matmul(right[rows], likelihood.T, out=over_left[rows])
            np.matmul(left[rows], likelihood, out=over_right[rows])
        over_left *= left
        over_right *= right
        evidence = over_left.sum(axis=1, keepdims=True)
        expected = np.hstack([over_left @ grid.left, over_right @ grid.right]) / evidence

        # The log-likelihood's gradient in each entry of the table, and the same with random signs.
        left /= evidence
        signed = left * self._rng.choice(np.array([-1, 1], np.float32), (n, 1))
        both = np.empty((2, *tables.shape), np.float32)
        for weights, sums in zip((left, signed), both, strict=True):
            for rows, out in zip(self._bins, sums, strict=True):
                np.dot(weights[rows].T, right[rows], out=out)  # `matmul` is slow on a single row
        pull, null = both.reshape(2, *table.shape)
        mass = np.einsum("bj,bj->j", pull, table)
        second_moment = grid.points.T @ (grid.points * mass[:, None])
        by_edge, null = (np.diff(slopes, axis=0) * density for slopes in (pull, null))
        self.link.update(*(np.array([by_edge.sum(0), null.sum(0)]) / scale @ grid.features))
        self._adapt_noise(noise * (grid.radial @ (np.einsum("bj,bj->j", by_edge, t) / scale**2)))
        self._free = (self._free * pull.sum(axis=1) / n).clip(_OUTLIERS, self._ties)
        return Posterior(
            expected.astype(float),
            (second_moment - expected.T @ expected).astype(float) / n,
            float(np.log(evidence).mean()) + self._entropy,
        )

    def _adapt_noise(self, gradient: Array) -> None:
        """One step of Adam, uphill."""
        self._momentum += 0.3 * (gradient - self._momentum)
        self._power = np.maximum(0.95 * self._power, gradient**2)
        self._log_noise += _NOISE_STEP * self._momentum / np.sqrt(self._power + 1e-12)
        self._log_noise = self._log_noise.clip(-8, 3)


def _cuts(y: Array, bins: int) -> Array:
    """Where sorted labels start a new bin: between equal counts and equal widths. Ties stay."""
    position = np.searchsorted(y, y) / len(y) + (y - y[0]) / (y[-1] - y[0])
    return np.flatnonzero(np.diff(np.floor(position * bins / 2))) + 1


def _outer(axes: Array, rows: int) -> Array:
    product = np.ones((rows, 1), np.float32)
    for axis in axes:
        product = (product[:, :, None] * axis[:, None, :]).reshape(rows, -1)
    return product

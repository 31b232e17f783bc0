"""The channel of a link that is known, but only as a function that can be called."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from fpca.messages.channel import Posterior, weighted_moments
from fpca.messages.quadrature import cell_starts, gaussian_draws, matrix_power
from fpca.numerics.types import Array

_CELLS = 64
_LEAST_EFFECTIVE_DRAWS = 20  # of a cell, for a row to rely on them
_MOST_CELL_CHANCE = 0.25  # above it, a cell is too coarse for what the row already knows
_DRAW_SETS = 256
_NEIGHBOURS = 0.25  # the share of a row's draws that its kernel reaches
_FURTHEST = 6.0  # prior standard deviations by which a label may move its z
_BLOCK = 512  # rows that are weighed at once


class Noise(Protocol):
    """What happens to a clean label, as in `fpca.data.LabelNoise`."""

    @property
    def noise(self) -> float:
        """The standard deviation of the added noise."""

    @property
    def outliers(self) -> float:
        """The chance that a label is replaced."""

    @property
    def law(self) -> Any:
        """The shape of the added noise, with `draw` and `log_density`."""

    def outlier_density(self, y: Array) -> Array:
        """Return the density at each label y of the law from which outliers are drawn."""

    def corrupt(self, y: Array, rng: np.random.Generator) -> Array:
        """Return the clean labels y as an estimator sees them."""


class LabelCells:
    """Draws of z ~ N(0, I), grouped by their label, so that each group samples z given y.

    Parameters
    ----------
    link, k, noise
        The link on R^k, which may be random, and what happens to its labels.
    rng
        Fixes the draws.
    size
        The number of draws, a power of two.

    Attributes
    ----------
    edges
        Cell j holds the labels from edges[j] up to, but not including, edges[j + 1].
    draws, mass
        Each cell's draws, and their share of all.
    is_one_label
        For each cell, whether all its labels are equal.
    """

    def __init__(
        self,
        link: Callable[[Array], Array],
        k: int,
        noise: Noise,
        rng: np.random.Generator,
        size: int,
    ) -> None:
        z = gaussian_draws(1, size, k, rng)[0]
        labels = noise.corrupt(link(z), rng)
        order = np.argsort(labels)
        labels = labels[order]
        cuts = np.flatnonzero(cell_starts(labels, _CELLS, least=size // 512))[1:]
        self.is_one_label = labels[np.r_[0, cuts]] == labels[np.r_[cuts, size] - 1]
        # An edge hugs a group of equal labels, since no other label belongs with them.
        below, above = labels[cuts - 1], labels[cuts]
        edges = np.where(self.is_one_label[1:], above - 1e-9 * np.abs(above), (below + above) / 2)
        edges = np.where(self.is_one_label[:-1], below + 1e-9 * (above - below), edges)
        self.edges = np.r_[-np.inf, edges, np.inf]
        # In the order of the Sobol sequence, any first part of a cell is evenly spread too.
        self.draws = [z[np.sort(members)] for members in np.split(order, cuts)]
        self.mass = np.array([len(draws) / size for draws in self.draws])

    def of(self, y: Array) -> Array:
        """Return the cell of each label."""
        return np.searchsorted(self.edges, y, side="right") - 1


class KnownLink:
    """The channel y = link(z) with noise, for any link.

    While a row's prior is wide, its posterior is found by reweighting shared draws that have about
    its label. Once the prior is narrow, the row draws from it and keeps the draws whose labels are
    nearest its own. One Kalman step then covers the distance that is left, which makes the result
    exact where the link is linear (Frei and Künsch, 2013).

    Parameters
    ----------
    link, k, noise
        The link on R^k, and what happens to its labels.
    y
        The labels.
    rng
        Fixes the draws.
    """

    def __init__(
        self,
        link: Callable[[Array], Array],
        k: int,
        noise: Noise,
        y: Array,
        rng: np.random.Generator,
    ) -> None:
        self._link, self._noise, self._y, self._rng = link, noise, y, rng
        self._per_cell = 1024 if k < 4 else 2048
        self._cells = LabelCells(link, k, noise, rng, _CELLS * self._per_cell)
        self._cell = self._cells.of(y)
        self._groups = [
            (rows, monomials(self._cells.draws[cell][: self._per_cell]))
            for cell in np.unique(self._cell)
            for rows in blocks(self._cell == cell)
        ]
        self._sets = gaussian_draws(_DRAW_SETS, 64 if k <= 2 else 128, k, rng)

    def observe(self, means: Array, covariance: Array) -> Posterior:
        """Return the posterior when row i has the prior z ~ N(means[i], covariance).

        The log-likelihood is that of each label's cell, less that under the labels' own law.
        """
        n, k = means.shape
        if math.sqrt(np.linalg.det(covariance)) * self._per_cell > 3:
            found, spreads, chances, is_sound = self._from_cells(means, covariance)
        else:  # hardly any draw of a cell lies under so narrow a prior
            found, spreads, chances = np.empty((n, k)), np.empty((n, k, k)), np.empty(n)
            is_sound = np.zeros(n, bool)
        root = matrix_power(covariance, 0.5)
        for rows in blocks(~is_sound):
            shift, spread, chances[rows] = self._from_prior(rows, means[rows], root)
            found[rows], spreads[rows] = means[rows] + shift @ root, root @ spread @ root
        ratios = chances / self._cells.mass[self._cell]
        return Posterior(found, spreads.mean(axis=0), float(np.log(ratios + 0.01).mean()))

    def _from_cells(self, means: Array, covariance: Array) -> tuple[Array, ...]:
        """Return the rows' means and covariances, their cells' chances, and where these hold."""
        n, terms = len(means), log_density_ratio(means, covariance)
        sums, squares, counts = np.empty(terms.shape), np.empty(n), np.empty(n)
        for rows, draws in self._groups:
            weights = terms[rows] @ draws
            np.exp(weights.clip(-30, 30, out=weights), out=weights)  # denormal numbers are slow
            sums[rows], squares[rows] = weights @ draws.T, np.vecdot(weights, weights)
            counts[rows] = weights.shape[1]
        totals = sums[:, 0]
        chances = self._cells.mass[self._cell] * totals / counts
        is_sound = (totals**2 > _LEAST_EFFECTIVE_DRAWS * squares) & (totals > 1e-6)
        is_sound &= self._cells.is_one_label[self._cell] | (chances < _MOST_CELL_CHANCE)
        return *moments(sums, means.shape[1]), chances, is_sound

    def _from_prior(self, rows: Array, means: Array, root: Array) -> tuple[Array, Array, Array]:
        """Return each row's mean and covariance of ξ = root⁻¹(z − mean), and its cell's chance."""
        noise, y, k = self._noise, self._y[rows, None], len(root)
        xi = self._sets[self._rng.integers(_DRAW_SETS, size=len(rows))]
        clean = self._link((xi @ root + means[:, None]).reshape(-1, k)).reshape(xi.shape[:2])
        seen = clean + noise.noise * noise.law.draw(self._sets.shape[1], self._rng)
        low, high = (self._cells.edges[self._cell[rows, None] + side] for side in (0, 1))
        chances = np.mean((low <= seen) & (seen < high), axis=1)

        gaps, spread = clean - y, clean.std(axis=1)
        nearest = int(_NEIGHBOURS * gaps.shape[1])
        widths = 0.5 * np.partition(np.abs(gaps), nearest, axis=1)[:, nearest]
        widths = np.maximum(widths * (spread > 2 * noise.noise), noise.noise or 1e-12)
        logs = noise.law.log_density(gaps / widths[:, None])
        weights = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-30))
        centre, joint = weighted_moments(np.dstack([xi, gaps]), weights)

        added = widths**2 - noise.noise**2  # what the kernel has added to the real noise
        gain = added / (
            added * (joint[:, k, k] + 1e-6 * spread**2) + (noise.noise * widths) ** 2 + 1e-99
        )
        slopes = joint[:, :k, k] * gain[:, None]
        shift = centre[:, :k] - slopes * centre[:, k:]
        shift *= _FURTHEST / np.linalg.norm(shift, axis=1, keepdims=True).clip(_FURTHEST)
        left = joint[:, :k, :k] - slopes[:, :, None] * joint[:, None, k, :k]
        if noise.outliers:
            # Where the noise is too narrow for the draws to resolve, Student's t with 3 degrees
            # of freedom stands in for the law of a genuine label.
            variance = spread**2 + noise.noise**2 + 1e-24
            density = 2 / math.pi / np.sqrt(variance) / (1 + gaps.mean(axis=1) ** 2 / variance) ** 2
            resolved = np.exp(logs.clip(-200)).mean(axis=1) / widths
            genuine = (1 - noise.outliers) * np.where(added > 0, density, resolved)
            stray = noise.outliers * noise.outlier_density(y[:, 0])
            belief = (genuine / (genuine + stray + 1e-300))[:, None, None]
            doubt = (1 - belief) * (np.eye(k) + belief * shift[:, :, None] * shift[:, None])
            shift, left = belief[:, 0] * shift, belief * left + doubt
        return shift, left, chances


def blocks(is_chosen: Array) -> list[Array]:
    """Return the indices of the chosen rows, in groups that are small enough to weigh at once."""
    rows = np.flatnonzero(is_chosen)
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]


def monomials(z: Array) -> Array:
    """Return 1, each coordinate and each product of two coordinates, with a column for each z."""
    left, right = np.triu_indices(z.shape[1])
    return np.vstack([np.ones(len(z)), z.T, (z[:, left] * z[:, right]).T]).astype(np.float32)


def log_density_ratio(means: Array, covariance: Array, variance: float = 1.0) -> Array:
    """Return log N(z; means[i], covariance)/N(z; 0, variance·I), as factors on `monomials`."""
    (n, k), precision = means.shape, np.linalg.inv(covariance)
    left, right = np.triu_indices(k)
    pulls = means @ precision
    constants = np.sum(means * pulls, axis=1) + np.linalg.slogdet(covariance / variance)[1]
    curvature = (np.eye(k) / variance - precision)[left, right] / (1 + (left == right))
    return np.c_[-constants / 2, pulls, np.tile(curvature, (n, 1))].astype(np.float32)


def moments(sums: Array, k: int) -> tuple[Array, Array]:
    """Return each row's mean and covariance of z, from its weighted sums of `monomials`."""
    left, right = np.triu_indices(k)
    averages, second = sums[:, 1:] / sums[:, :1], np.empty((len(sums), k, k))
    second[:, left, right] = second[:, right, left] = averages[:, k:]
    return averages[:, :k], second - averages[:, :k, None] * averages[:, None, :k]

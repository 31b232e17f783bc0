"""How much one label reveals about z, when a part of z is already known.

At the overlap Q, z = ω + V^½ξ with V = I − Q, where ω ~ N(0, Q) is known and ξ ~ N(0, I) is not.
State evolution needs E[ξ | y, ω]. Here it comes from samples alone: for each ω, many ξ are drawn,
sorted by their label and averaged in cells. Each average is taken twice, from independent halves
of the draws, so that the product of the two has no bias from their sampling error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import integrate, sparse

from fpca.data.noise import LabelNoise
from fpca.messages.quadrature import Rule, cell_starts, gaussian_draws, matrix_power, weighted_draws
from fpca.numerics.types import Array
from fpca.teachers import Teacher

SIGNIFICANT = 5.0
"""The standard errors from which a gain counts as real."""
_LOSS_PAIRS = 2**14
_POWER_STEPS = 25
# Under noise, each pair of cells costs time. These are the most cells, and the draws of the noise
# for each cell over all ω, first at any overlap and then at none.
_NOISY_CELLS, _NOISE_STRATA = (16, 100), (512, 128)
_FEWEST_ROWS = 32
_MORE_DRAWS = 8  # the factor on the draws where labels are random


@dataclass(frozen=True)
class Budget:
    """The size of one Monte Carlo estimate.

    It draws so many `rows` ω, and so many `draws` ξ for each, whose labels it cuts into about so
    many `cells`. Fewer than 32 rows serve only at zero overlap, where ω is 0.
    """

    rows: int
    draws: int
    cells: int


@dataclass(frozen=True, eq=False)
class Conditional:
    """The conditional mean E[φ(ξ) | y, ω] of some features φ, estimated twice.

    `mass` is the probability of each pair of ω and y, of shape (rows, labels). The independent
    estimates `first` and `second` have a further axis for the features.
    """

    mass: Array
    first: Array
    second: Array

    def second_moment(self) -> Array:
        """Return E[m mᵀ], where m is the conditional mean."""
        products = ((self.first * self.mass[..., None]).mT @ self.second).sum(axis=0)
        return (products + products.T) / 2

    def error(self) -> float:
        """Return the size of the eigenvalues that `second_moment` has from sampling alone."""
        # The halves' difference holds no signal, and that of another row is independent of it.
        noise = (self.first - self.second) * np.sqrt(self.mass / 2)[..., None]
        null = noise.mT @ np.roll(noise, 1, axis=0)
        null = (null + null.mT) / 2
        return math.sqrt(np.linalg.eigvalsh((null @ null).sum(axis=0))[-1])

    def rows(self, chosen: slice) -> "Conditional":
        """Return the part that belongs to some of the ω."""
        return Conditional(self.mass[chosen], self.first[chosen], self.second[chosen])


class Information:
    """Monte Carlo estimates for one link, which reuse their draws from one overlap to the next.

    `coarseness` is a power of two that divides the draws and the cells of every budget.
    """

    def __init__(self, teacher: Teacher, noise: LabelNoise, seed: int, coarseness: int = 1) -> None:
        self.teacher, self.noise, self._seed, self.coarseness = teacher, noise, seed, coarseness
        self.is_noiseless = not (noise.noise or teacher.draw)
        self.k = k = teacher.k
        self._rng = np.random.default_rng(seed)
        self._draws = cache(self._new_draws)
        self._noise_draws = cache(self._new_noise_draws)
        self._pairs = np.split(gaussian_draws(1, _LOSS_PAIRS, 3 * k, self._rng)[0], 3, axis=1)
        self._variance = self._variance_left(np.eye(k)) or teacher.variance

    def loss(self, V: Array) -> float:
        """Return E Var[F | ω] / Var F, the least test loss when z has the covariance V left."""
        return self._variance_left(V) / self._variance

    def gain(self, V: Array, budget: Budget) -> tuple[Array, float]:
        """Return G = E[m mᵀ] with m = E[ξ | y, ω], and the sampling error of its eigenvalues."""
        means = self._conditional(V, budget, lambda xi: xi)
        return means.second_moment(), means.error()

    def instability(self, V: Array, unseen: Array, budget: Budget) -> tuple[float, float, Array]:
        """Return how fast a small overlap grows in the span of the orthonormal columns `unseen`.

        A step multiplies such an overlap M by n/d times the map M ↦ E[A M A], with
        A = E[ξξᵀ − I | y, ω]. The results are the map's top eigenvalue, its sampling error, and
        the M that grows fastest, in the basis `unseen`.
        """
        size = unseen.shape[1]
        left, right = np.triu_indices(size)
        entry = np.zeros((size, size), int)
        entry[left, right] = entry[right, left] = np.arange(len(left))

        def squares(xi: Array) -> Array:
            part = xi @ unseen
            return part[:, left] * part[:, right] - (left == right)

        means = self._conditional(V, budget, squares)
        # M is chosen on some rows and its growth measured on the others, or noise would add to it.
        folds = [means.rows(slice(start, None, 2)) for start in (0, 1)]
        operators = [fold.second_moment()[entry[:, :, None, None], entry] for fold in folds]
        rate, variance = 0.0, 0.0
        for fold, operator in zip(folds, operators[::-1], strict=True):
            root = matrix_power(_fastest(operator), 0.5)
            first, second = (
                (root @ half[..., entry] @ root).reshape(*fold.mass.shape, -1)
                for half in (fold.first, fold.second)
            )
            along = Conditional(fold.mass, first, second)
            rate += float(np.trace(along.second_moment()))
            variance += size * along.error() ** 2
        return rate, math.sqrt(variance), _fastest(operators[0] + operators[1])

    def _variance_left(self, V: Array) -> float:
        known, rest = self._pairs[0] @ matrix_power(np.eye(self.k) - V, 0.5), matrix_power(V, 0.5)
        one, other = (self.teacher.label(known + xi @ rest) for xi in self._pairs[1:])
        return float(np.mean((one - other) ** 2) / 2)

    def _conditional(self, V: Array, budget: Budget, of: Callable[[Array], Array]) -> Conditional:
        known, xi = self._draws(budget)
        z = xi @ matrix_power(V, 0.5)
        z += (known.points @ matrix_power(np.eye(self.k) - V, 0.5))[:, None]
        labels = self._labels(z.reshape(-1, self.k)).reshape(xi.shape[:2])
        most = _NOISY_CELLS[budget.rows < _FEWEST_ROWS] if self.noise.noise else budget.cells
        cells = min(budget.cells, most) // self.coarseness
        seen = self._corrupted(budget, *_by_cell(labels, of(xi.reshape(-1, self.k)), cells))
        return Conditional(seen.mass * budget.rows * known.mass[:, None], seen.first, seen.second)

    def _labels(self, z: Array) -> Array:
        """Return the label of each row of z. Neighbours ±ξ share their luck, which so cancels."""
        if not (draw := self.teacher.draw):
            return self.teacher.label(z)
        sides = [draw(z[side::2], np.random.default_rng([self._seed, 1])) for side in (0, 1)]
        return np.stack(sides, axis=1).ravel()

    def _corrupted(
        self, budget: Budget, clean: Conditional, values: Array, spreads: Array
    ) -> Conditional:
        """Return the conditional means given a noisy label, from those given the clean `values`."""
        mass, first, second = clean.mass, clean.first, clean.second
        density = len(mass) * mass / (math.sqrt(3) * spreads + 1e-300)
        if scale := self.noise.noise:
            rows, width = values.shape
            copies = _NOISE_STRATA[rows < _FEWEST_ROWS] // rows
            draws = self._noise_draws(budget, copies, width)
            seen = np.tile(values, copies) + scale * draws
            distances = (seen[:, :, None] - values[:, None]) / scale
            joint = np.exp(self.noise.law.log_density(distances).clip(-200)) * mass[:, None]
            total = joint.sum(axis=2, keepdims=True)
            first, second = (joint @ half / total for half in (first, second))
            # The sum over cells overstates the density where a cell is wider than the noise.
            most = np.tile(np.where(spreads > scale, density, np.inf), copies)
            density = np.minimum(most, rows * total[..., 0] / scale)
            values, mass = seen, np.tile(mass, copies) / copies
        if share := self.noise.outliers:
            # A label counts as far as it is believed to be genuine.
            stray = self.noise.outlier_density(values)
            genuine = (1 - share) * density
            mass = mass * (1 - share) * genuine / (genuine + share * stray + 1e-300)
        return Conditional(mass, first, second)

    def _new_draws(self, budget: Budget) -> tuple[Rule, Array]:
        rows, size = budget.rows, budget.draws // (2 * self.coarseness)
        known = Rule(np.zeros((rows, self.k)), np.full(rows, 1 / rows))
        if rows >= _FEWEST_ROWS:
            known = weighted_draws(rows, self.k, self._rng)
        size *= _MORE_DRAWS // 2 if self.teacher.draw else 1
        halves = gaussian_draws(2 * rows, size, self.k, self._rng)
        if self.teacher.draw:
            halves = np.stack([halves, -halves], axis=2)
        return known, halves.reshape(rows, -1, self.k)

    def _new_noise_draws(self, budget: Budget, copies: int, width: int) -> Array:
        """Return quantiles of the noise for some copies of each cell, as (rows, copies · width).

        Over the rows and copies, each cell has one from every stratum, as wide as the row's weight.
        """
        mass = np.repeat(self._draws(budget)[0].mass / copies, copies)
        order = self._rng.random((len(mass), width)).argsort(axis=0)
        within = (self._rng.random(order.shape).argsort(axis=1) + 0.5) / width
        levels = np.empty(order.shape)
        np.put_along_axis(levels, order, mass[order].cumsum(axis=0) - within * mass[order], axis=0)
        values = np.sinh(np.linspace(-8, 8, 4001))
        density = np.exp(self.noise.law.log_density(values))
        below = integrate.cumulative_trapezoid(density, values, initial=0)
        return np.interp(levels * below[-1], below, values).reshape(budget.rows, -1)


def _fastest(operator: Array) -> Array:
    """Return the positive semidefinite M of unit norm on which `operator` is largest."""
    M = np.eye(len(operator))
    for _ in range(_POWER_STEPS):  # from I, so that directions that tie all stay in M
        M = np.einsum("ijkl,jk->il", operator, M) + 1e-30 * M
        M /= np.linalg.norm(M)
    return matrix_power(M @ M, 0.5)


def _by_cell(labels: Array, features: Array, cells: int) -> tuple[Conditional, Array, Array]:
    """Return the features' means given the label, the labels at which they hold, and cells' widths.

    Within a cell each feature is fitted by a line in the label. The cell is then replaced by two
    labels, one standard deviation to either side of its mean, which keeps its first two moments.
    """
    rows, size = labels.shape
    order = np.argsort(labels, axis=1)
    ranked = np.take_along_axis(labels, order, axis=1)
    # Both halves must fall in each cell, and only on a line do their draws alternate.
    starts = cell_starts(ranked, cells, 8 if features.shape[1] == 1 else max(8, size // 1024))
    within = np.cumsum(starts, axis=1) - 1
    width = int(within[:, -1].max()) + 1
    within += width * np.arange(rows)[:, None]
    lowest = np.zeros(rows * width)
    lowest[within[starts]] = ranked[starts]
    cell = np.empty_like(within)
    np.put_along_axis(cell, order, within, axis=1)
    offsets = (labels - lowest[cell]).ravel()
    cell[:, size // 2 :] += rows * width  # the second half of the draws has sums of its own

    def sums(weights: Array, of: Array) -> Array:
        summed = sparse.csc_array((weights, *places), (2 * rows * width, cell.size)) @ of
        return summed.reshape(2, rows, width, -1)

    ones, places = np.ones(cell.size), (cell.ravel(), np.arange(cell.size + 1))
    counts, offset, square = (
        np.bincount(places[0], weights, 2 * rows * width).reshape(2, rows, width, 1)
        for weights in (ones, offsets, offsets**2)
    )
    total, each = counts.sum(axis=0).clip(1), counts.clip(1)
    centre = offset.sum(axis=0) / total
    spread = np.sqrt((square.sum(axis=0) / total - centre**2).clip(0))
    means = sums(ones, features) / each
    slopes = (sums(offsets, features) - means * offset) / each / (spread + 1e-300)
    centre += lowest.reshape(rows, width, 1)

    def either_side(middle: Array, step: Array | float) -> Array:
        return np.concatenate([middle - step, middle + step], axis=-2)

    mass = either_side(counts.sum(axis=0), 0)[..., 0] / (2 * labels.size)
    values, spreads = either_side(centre, spread)[..., 0], either_side(spread, 0)[..., 0]
    halves = either_side(means, slopes)
    halves -= rows * mass[:, None] @ halves  # each feature has mean 0, which noisy labels expose
    return Conditional(mass, *halves), values, spreads

"""The Hermite coefficients of a label in the unknown directions, given the known ones.

With V known, and z⊥ the other coordinates, the tensor of order q is E[h(y)·He_q(z⊥) | z_V]. It is
estimated at some values of z_V, several times over from independent quasi-random points. Products
of two different estimates then measure its size without bias, and their spread gives the error.
Each estimate has its own V, from its own earlier tensors, so that spread includes the error in V.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self, TypeAlias

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy import special

from fpca.messages.quadrature import matrix_power, shifted_draws
from fpca.numerics.types import Array

Filters: TypeAlias = Callable[[Array, Array], Array]
"""A map from labels (rows, points) to h(y), of shape (rows, filters, points).

Its second argument holds other labels of the same rows, from which it may take statistics.
"""

_ESTIMATES = 15
_ROWS, _ROW_WIDTH = 32, 1.2  # the number of values of z_V, and their standard deviation
_SIGNIFICANT = 25.0  # standard errors from which a size counts; a squared error has a long tail
_ROUND_OFF = 1e-14  # of the variance of h(y)
_STRONG = 0.25  # the share of the largest size from which a direction is strong
_BLUR = 100.0  # times the error in V
_NUDGE = 0.95  # the correlation of a point with its nudged copy
_LEAST_BLUR, _MOST_BLUR = 1e-3, 0.5


@dataclass(frozen=True, eq=False)
class Known:
    """The directions that have been found.

    For each estimate, `bases` holds a k × k rotation whose first `dim` rows span its V. That V is
    wrong by about the angle `error`.
    """

    bases: Array
    dim: int = 0
    error: float = 0.0

    @classmethod
    def exactly(cls, rows: Array) -> Self:
        """Return the V that these independent rows span, of which there may be none."""
        basis = np.linalg.qr(rows.T, mode="complete")[0].T
        return cls(np.tile(basis, (_ESTIMATES, 1, 1)), len(rows))

    @property
    def left(self) -> int:
        """The number of directions that are still unknown."""
        return self.bases.shape[1] - self.dim

    def extended(self, axes: Array, tilts: Array) -> "Known":
        """Return V with more directions.

        `axes` is a rotation of the unknown coordinates, whose first columns join V. `tilts` holds
        each estimate's angles from those columns to the others, as (estimates, others, new).
        """
        count, _, new = tilts.shape
        turns = np.tile(np.eye(self.left), (count, 1, 1))
        turns[:, :new, new:], turns[:, new:, :new] = tilts.mT, -tilts
        bases = self.bases.copy()
        bases[:, self.dim :] = (
            matrix_power(turns @ turns.mT, -0.5) @ turns @ axes.T @ bases[:, self.dim :]
        )
        return Known(bases, self.dim + new, math.sqrt(self.error**2 + np.sum(tilts**2) / count))


@dataclass(frozen=True, eq=False)
class MeasuredTensor:
    """What was measured of one tensor. Sizes are shares of the variance that z⊥ gives to h(y).

    `size` is its squared norm along its strongest direction, and a tensor of zeros could have been
    given up to `resolution`. `known` is V with its strong directions, or None if it may be zero.
    """

    size: float
    resolution: float
    known: Known | None


class Coefficients:
    """Labels at quasi-random points around some values of z_V, which give a tensor of any order.

    A label without noise reveals any error in V, and so would seem to reveal new directions. So
    z_V is blurred by Gaussian noise that is much wider than that error. A convolution with a
    Gaussian has an inverse, so the blur makes no tensor zero that was not zero before.

    The `label` of a row may be random. It is computed at a number of `points` that is a power of 2.
    """

    def __init__(
        self,
        label: Callable[[Array], Array],
        filters: Filters,
        known: Known,
        points: int,
        rng: np.random.Generator,
    ) -> None:
        blur = min(max(_BLUR * known.error, _LEAST_BLUR), _MOST_BLUR)
        z = _points(known, blur, points, rng)
        m, (_, rows, size, k) = known.dim, z.shape

        def labels(points: Array, basis: Array) -> Array:
            return label(points.reshape(-1, k) @ basis).reshape(rows, -1)

        # One set serves only to centre and scale the filters, which so add no bias.
        spare, z = z[0], z[1:]
        pilot = labels(spare, known.bases[0])
        spare[..., m:] = rng.permuted(spare[..., m:], axis=1)
        h = filters(pilot, pilot)
        moves = filters(labels(spare, known.bases[0]), pilot) - h
        variances = np.linalg.eigvalsh(moves @ moves.mT)[:, -1] / (2 * size)
        centre, scales = h.mean(axis=2, keepdims=True), rows * (variances + variances.mean()) / 2

        # The square of an error in V is the same in every estimate, so no spread shows it. Its
        # effect is small beside the variance that z⊥ gives, and smaller still beside the blur's.
        tilt = (known.error / blur) ** 2
        all_to_unknown = 2 * h.var(axis=2).mean() / (np.mean(moves**2) + 1e-300)
        self._known, self._bias = known, 2 * tilt * min(1, 2 * tilt * all_to_unknown)

        # Wide draws reach the tails, where high orders lie. Each set has its own width, so that no
        # jump of the link falls at the same place among the points of every set.
        widths = np.sqrt(1 + rng.uniform(6, 8, (len(z), 1, 1)) / (known.left + 1))
        squares = np.sum(z[..., m:] ** 2, axis=-1)
        mass = widths**known.left * np.exp((1 - widths**2) * squares / 2) / size
        mass /= np.sqrt(scales[:, None] + 1e-300)
        z[..., m:] *= widths[..., None]
        self._weighted = [
            (filters(labels(one, basis), pilot) - centre) * weights[:, None]
            for one, basis, weights in zip(z, known.bases, mass, strict=True)
        ]
        self._unknown = np.moveaxis(z[..., m:], -1, 1).copy()
        self._at = lambda i, points: filters(labels(points, known.bases[i]), pilot) - centre
        self._z, self._rng = z, rng

    def typical_order(self) -> float:
        """Return about the order at which most of the variance lies, however high that is.

        A nudge of z⊥ with the correlation ρ leaves a term of order q with the correlation ρ^q.
        """
        sums, m = np.zeros(2), self._known.dim
        for i, (z, weighted) in enumerate(zip(self._z, self._weighted, strict=True)):
            nudged = _NUDGE * z + math.sqrt(1 - _NUDGE**2) * self._rng.standard_normal(z.shape)
            nudged[..., :m] = z[..., :m]
            sums += [np.sum(weighted * self._at(i, points)) for points in (nudged, z)]
        return math.log(max(sums[0] / sums[1], 1e-9), _NUDGE)

    def tensor(self, order: int) -> MeasuredTensor:
        """Return the size and the span of the tensor of this order."""
        pairs = zip(self._weighted, self._unknown, strict=True)
        estimates = np.array([_unfolded(weighted, z, order) for weighted, z in pairs])
        gram, noise = _gram(estimates)
        sizes, axes = np.linalg.eigh(gram)
        resolution = _SIGNIFICANT * noise + order * self._bias + _ROUND_OFF
        # A weak direction would add a large error to V, which matters only if others are left.
        least = resolution if sizes[0] > resolution else max(resolution, _STRONG * sizes[-1])
        new = int(np.sum(sizes > least))
        if not new:
            return MeasuredTensor(sizes[-1], resolution, None)
        sizes, axes, mean = sizes[::-1], axes[:, ::-1], estimates.mean(axis=0)
        tilts = axes[:, new:].T @ (estimates - mean) @ (mean.T @ axes[:, :new] / sizes[:new])
        return MeasuredTensor(sizes[0], resolution, self._known.extended(axes, tilts))


def _points(known: Known, blur: float, count: int, rng: np.random.Generator) -> Array:
    """Return points (z_V, z⊥) as (sets, rows, points, k). A row has one z_V, up to `blur`."""
    m, k, sets = known.dim, known.dim + known.left, _ESTIMATES + 1
    rows, mirrors = (_ROWS, [1, -1]) if m else (1, [1])
    z = shifted_draws(sets * rows, count // (len(mirrors) * sets * rows), k, rng)
    # With a mirror image of each point in z⊥, the blur adds no error to an odd order.
    z = np.hstack([z * np.where(np.arange(k) < m, 1, sign) for sign in mirrors])
    z = z.reshape(sets, rows, -1, k)
    z[..., :m] = blur * z[..., :m] + _ROW_WIDTH * shifted_draws(1, rows, k, rng)[0, :, None, :m]
    return z


def _gram(estimates: Array) -> tuple[Array, float]:
    """Return TTᵀ without bias from independent `estimates` of T, and its error if T is zero."""
    (count, size, _), mean = estimates.shape, estimates.mean(axis=0)
    errors, pairs = (estimates - mean).reshape(count * size, -1), count * (count - 1)
    products = (errors @ errors.T).reshape(count, size, count, size)
    crossed = products * (1 - np.eye(count))[:, None, :, None]
    crossed = (crossed + crossed.swapaxes(1, 3)) / 2
    variance = 2 * np.linalg.eigvalsh(np.einsum("aibj,akbj->ik", crossed, crossed))[-1]
    return mean @ mean.T - np.einsum("aiaj", products) / pairs, math.sqrt(variance) / pairs


def _unfolded(weighted: Array, z: Array, order: int) -> Array:
    """Return the sum of weighted·He_q(z) over the points, with a row for each coordinate of z.

    `weighted` has the shape (rows, filters, points), and z has (coordinates, rows, points). The
    result has the Gram matrix of the tensor's unfolding, but holds no entry twice in a row.
    """
    table = np.moveaxis(hermevander(z, order), -1, 0)

    def products(coordinates: range, degree: int) -> Array:
        found = np.ones((len(_powers(len(coordinates), degree)), *z.shape[1:]))
        for row, powers in zip(found, _powers(len(coordinates), degree), strict=True):
            for i, q in zip(coordinates, powers, strict=True):
                if q:
                    row *= table[q, i]
        return found.swapaxes(0, 1)

    # A matrix product joins the polynomials in one half of the coordinates to those in the other.
    half, (rows, filters, points) = len(z) // 2, weighted.shape
    sums, names = [], []
    for degree in range(order + 1 if half else 1):
        first = weighted[:, :, None] * products(range(half), degree)[:, None]
        second = products(range(half, len(z)), order - degree)
        sums.append((first.reshape(rows, -1, points) @ second.mT).reshape(rows * filters, -1))
        seconds = _powers(len(z) - half, order - degree)
        names += [one + other for one in _powers(half, degree) for other in seconds]
    # Sorted, the powers that hold coordinate i are those of order q − 1, in turn, with i added.
    ranks = np.lexsort(np.transpose(names))
    powers = np.array(names)[ranks]
    coefficients = np.hstack(sums)[:, ranks] / np.sqrt(special.factorial(powers).prod(axis=1))
    return np.array([(coefficients * np.sqrt(q / order))[:, q > 0].ravel() for q in powers.T])


@cache
def _powers(coordinates: int, degree: int) -> list[tuple[int, ...]]:
    """Return each way to share the `degree` among the `coordinates`."""
    if not coordinates:
        return [] if degree else [()]
    rest = coordinates - 1
    return [(q, *others) for q in range(degree + 1) for others in _powers(rest, degree - q)]

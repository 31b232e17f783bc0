"""Expectations over a standard Gaussian in few dimensions, as sums over well-spread points."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy import special

from fpca.numerics.types import Array

MAX_K = 8
"""The most coordinates of a known link over which draws still give a sound posterior."""
POINTS = 2**21
FEW_POINTS = 2**17
"""Enough for three decimals of an overlap, and quick enough to use at each n of a run."""
_MAX_ENTRIES = 2**23
_REACH = 8.0  # beyond the typical radius, where the Gaussian has less than 1e-15 of its mass
_BITS = 30
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Rule:
    """A quadrature rule, which approximates E f(z) by `mass @ f(points)`."""

    points: Array
    mass: Array

    def sample(self, values: Array) -> Array:
        """Return equally likely values with the law of `values`, which are given at the points."""
        levels = (np.arange(len(values)) + 0.5) / len(values)
        order = np.argsort(values)
        return values[order[np.searchsorted(np.cumsum(self.mass[order]), levels)]]


@lru_cache(maxsize=2)
def gaussian_rule(dims: int, size: int = POINTS, seed: int = 0) -> Rule:
    """Return a rule for N(0, I) in `dims` dimensions, with at most `size` points.

    It is a lattice in one or two dimensions, and quasi-Monte Carlo in more. `seed` shifts it. The
    radii are evenly spaced and weighted by their density, so that the far tails, where the
    lecture's threshold lies, have as many points as the bulk.
    """
    size = min(size, 2 ** int(math.log2(_MAX_ENTRIES / dims)))
    index = np.arange(size)
    fraction = (index + (0.5 + seed * _GOLDEN) % 1) / size
    if dims == 1:
        directions = (-1.0) ** index[:, None]
    elif dims == 2:
        # Neighbours are a quarter turn apart, so that no direction has more than its share.
        angles = np.pi / 2 * (_GOLDEN * (index // 4) + index % 4) + seed
        directions = np.c_[np.cos(angles), np.sin(angles)]
    else:
        from scipy.stats import qmc  # slow to import

        cube = qmc.Sobol(dims + 1, seed=seed).random(size).clip(1e-12, 1 - 1e-12)
        fraction, directions = cube[:, 0], special.ndtri(cube[:, 1:])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    radii = fraction * (math.sqrt(dims) + _REACH)
    mass = special.softmax((dims - 1) * np.log(radii) - radii**2 / 2)
    return Rule(radii[:, None] * directions, mass)


def shifted_draws(sets: int, size: int, dims: int, rng: np.random.Generator) -> Array:
    """Return independent sets of equally weighted draws from N(0, I), as (sets, size, dims).

    Each set is a Sobol net under its own random digital shift. So it covers space more evenly than
    independent draws do, and a mean over it has no bias. `size` must be a power of two.
    """
    from scipy.stats import qmc  # slow to import

    net = qmc.Sobol(dims, bits=_BITS, seed=rng).random(size) * 2**_BITS
    digits = net.astype(np.int32) ^ rng.integers(2**_BITS, size=(sets, 1, dims), dtype=np.int32)
    return special.ndtri((digits + 0.5) / 2**_BITS)


def gaussian_draws(sets: int, size: int, dims: int, rng: np.random.Generator) -> Array:
    """Return `shifted_draws`, with each set moved to have mean 0 and covariance I exactly."""
    draws = shifted_draws(sets, size, dims, rng)
    draws -= draws.mean(axis=1, keepdims=True)
    return draws @ matrix_power(draws.mT @ draws / size, -0.5)


def weighted_draws(size: int, dims: int, rng: np.random.Generator) -> Rule:
    """Return a rule of a few random points for N(0, I), which has its first two moments exactly.

    It is a lattice under a random shift, spread wider than the law and weighted back. The weights
    vanish at the lattice's borders, which makes its error on a smooth function far smaller than
    that of equally weighted draws. `size` must be a power of two.
    """
    draws = special.ndtri((_lattice(size, dims) + rng.random(dims)) % 1)
    mass = special.softmax(-np.vecdot(draws, draws) / (2 * dims))  # for the variance 1 + 1/dims
    draws -= mass @ draws
    return Rule(draws @ matrix_power((draws.T * mass) @ draws, -0.5), mass)


@cache
def _lattice(size: int, dims: int) -> Array:
    """Return the points i·(1, a, a², …)/size mod 1, for the a that spreads them most evenly."""
    steps = ([pow(a, j, size) for j in range(dims)] for a in range(1, size // 2, 2))
    lattices = (np.outer(np.arange(size), step) / size % 1 for step in steps)
    return min(lattices, key=lambda u: np.prod(2 - 6 * u * (1 - u), axis=1).sum())


def matrix_power(matrices: Array, exponent: float) -> Array:
    """Return a power of a positive semidefinite matrix, or of each matrix in a stack."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * values.clip(1e-300)[..., None, :] ** exponent) @ vectors.mT


def cell_starts(labels: Array, cells: int, least: int = 8) -> Array:
    """Cut sorted labels into about `cells` cells, and return True where each cell starts.

    The labels run along the last axis. Cells hold a multiple of `least` labels, and fewest in the
    tails, as those of the best quantiser of a Gaussian do. Equal labels are never parted, and a
    group of them that covers a cut gets a cell of its own.
    """
    size = labels.shape[-1]
    places = np.arange(size)
    ranks = ((places // least + 0.5) * least / size).clip(max=1 - 0.5 / size)
    cell = np.floor(cells * special.ndtr(special.ndtri(ranks) / math.sqrt(3))).astype(np.int16)
    starts = np.ones(labels.shape, bool)
    differs = labels[..., 1:] != labels[..., :-1]
    if differs.all():
        starts[..., 1:] = cell[1:] != cell[:-1]
        return starts
    # The cells in which each label's group of equals begins and ends.
    first = np.maximum.accumulate(np.where(np.insert(differs, 0, True, -1), cell, 0), -1)
    ends = np.where(np.insert(differs, size - 1, True, -1), cell, cells)
    last = np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]
    starts[..., 1:] = differs & (first[..., :-1] != last[..., 1:])
    return starts

"""A net of unit vectors: the faces of a cube, cut at equal angles and pushed out to the sphere."""

import itertools
import math

import numpy as np

from fpca.numerics.types import Array


def count(m: int, spacing: float) -> int:
    """Return how many vectors `points` gives, without making them."""
    return int(2 * m * _cuts(spacing) ** (m - 1))


def points(m: int, spacing: float) -> Array:
    """Return unit vectors in R^m, as rows. In the plane they are at most `spacing` apart."""
    cuts = _cuts(spacing)
    slopes = np.tan((np.arange(cuts) + 0.5) * np.pi / (2 * cuts) - np.pi / 4)
    face = np.array(list(itertools.product(slopes, repeat=m - 1)))
    cube = np.vstack([np.insert(face, axis, side, axis=1) for axis in range(m) for side in (1, -1)])
    return cube / np.linalg.norm(cube, axis=1, keepdims=True)


def covering_radius(m: int, spacing: float) -> float:
    """Return an angle within which every unit vector in R^m has one of the `points`."""
    return spacing * math.sqrt((m - 1) / 2)


def _cuts(spacing: float) -> int:
    return math.ceil(math.pi / (2 * spacing))

"""Finding the directions on which a function depends, from its values alone.

The search keeps a set of directions that may be unused. It moves points along them, and ends when
no label changes. Wherever one does, the function has a slope or a jump. The slope, or the normal of
the surface on which it jumps, is a used direction, and is taken out of the set.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from fpca.numerics.types import Array
from fpca.teachers.links import Function, probe_points

_LEAST_CHANGE = 1e-5  # of the labels' spread; the errors of numerical slopes stay below it
_STEPS = (1e-6, 1e-3)  # the short one suits fast ripples, and the long one a large mean
_LEAST_DIFFERENCE = 1e-10  # of the values; two smaller differences can agree by round-off alone
_BISECTIONS = 52


def used_directions(link: Function) -> Array:
    """Return orthonormal rows that span the directions on which the `link` depends.

    They are rows of the identity wherever that is possible.
    """
    axes = np.eye(link.inputs)
    z = probe_points(link.inputs)
    # The wider points find a direction that matters only in the tails.
    points = np.stack([z, 3 * z])
    labels = np.stack([link(part) for part in points])
    margins = _LEAST_CHANGE * labels.std(axis=1, keepdims=True) + 1e-14 * np.abs(labels)

    def changes(directions: Array) -> tuple[Array, Array]:
        """Return the points whose label changes in a move along the directions, and their moves."""
        moves = (points[:, ::-1] - points) @ directions.T @ directions
        has_changed = np.abs(np.stack([link(part) for part in points + moves]) - labels) > margins
        return points[has_changed], moves[has_changed]

    read = unused = axes[[len(changes(axis[None])[0]) > 0 for axis in axes]]
    if len(read) <= 1:
        return read if len(read) else axes
    while len(unused):
        starts, moves = (part[: 2 * len(unused) + 32] for part in changes(unused))
        if not len(starts):
            return linalg.null_space(unused @ read.T).T @ read
        normals = _slopes(link, starts, unused)
        if not len(normals):
            normals = _normals_of_jumps(link, starts, moves, unused)
        if not len(normals):  # the link is too rough to measure, so every coordinate stays
            break
        _, sizes, turned = np.linalg.svd(normals)
        unused = turned[np.count_nonzero(sizes > 1e-2 * sizes[0]) :] @ unused
    return read


def _slopes(function: Callable[[Array], Array], points: Array, directions: Array) -> Array:
    """Return the function's gradient along the `directions`, at the points where it is clear.

    It is clear where two lengths of step agree on it, which they do not across a kink or a jump.
    """

    def differences(step: float) -> Array:
        changes = [function(points + move) - function(points - move) for move in step * directions]
        return np.transpose(changes) / step

    round_off = _LEAST_DIFFERENCE * np.abs(function(points)).mean()
    for step in _STEPS:
        near, far = differences(step), differences(2.7 * step)
        is_clear = np.linalg.norm(far - near, axis=1) < 1e-6 * np.linalg.norm(near, axis=1)
        is_clear &= step * np.linalg.norm(near, axis=1) > round_off
        if is_clear.any():
            return near[is_clear] / np.linalg.norm(near[is_clear], axis=1, keepdims=True)
    return near[:0]


def _normals_of_jumps(link: Function, starts: Array, moves: Array, directions: Array) -> Array:
    """Return the normals of the surfaces on which the link jumps, between each start and its end.

    The share of a move that leads up to the surface is a smooth function of where the move starts,
    and its gradient is normal to the surface.
    """

    def share(points: Array) -> Array:
        first, last = link(points), link(points + moves)
        low = np.zeros(len(points))
        for width in 0.5 ** np.arange(1, _BISECTIONS):
            y = link(points + (low + width)[:, None] * moves)
            low += width * (np.abs(y - first) < np.abs(y - last))
        return low

    return _slopes(share, starts, directions)

"""A net over the directions of the hidden units alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fpca.nets.enumerated import Enumerated
from fpca.numerics.types import Array

_RIDGE = 1e-10  # for repeated and dead units, whose Gram matrix is singular


@dataclass(frozen=True, kw_only=True)
class Directions(Enumerated):
    """The net that lists only the hidden units, and fits the output weights by least squares.

    It is far smaller than `Grid` at the same resolution.

    Parameters
    ----------
    k
        The largest dimension of V.
    widths
        The number of units in each hidden layer.
    resolution
        The angle between neighbouring hidden units, in radians.
    budget
        The most members that the net may have.
    """

    budget: float = 2e7

    def _output_count(self) -> int:
        return 1

    def _score(self, gram: Array, cross: Array) -> Iterator[tuple[Array, Array]]:
        outputs = np.linalg.solve(gram + _RIDGE * np.eye(gram.shape[1]), cross[:, :, None]).mT
        yield -np.sum(outputs * cross[:, None], axis=2), outputs

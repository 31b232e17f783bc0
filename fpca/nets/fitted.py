"""A candidate by training, in place of a search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fpca.core.backprop import Pass
from fpca.core.context import Context
from fpca.core.labels import suspects
from fpca.core.network import Network
from fpca.nets.student import Projected, random_link
from fpca.numerics import checks
from fpca.numerics.types import Array

_MAX_ROWS = 2**13
_STEPS = 80
_LEAST_GAIN = 0.01  # on a rough V the loss levels off within a few steps, and the rest overfit
_RIDGE = 1e-3
_FURTHEST_KINK = 2.3  # 1% of Gaussian rows lie beyond it


@dataclass(frozen=True)
class Fitted:
    """The net whose one candidate is a ReLU network with biases, trained on the pairs (Π_V x, y).

    If some labels look wrong, then one student is trained with them and one without. The
    one with the smaller absolute error is kept, so a true tail is learned and outliers are not.

    Parameters
    ----------
    widths
        The number of units in each hidden layer.
    """

    widths: Sequence[int] = (48,)

    def __post_init__(self) -> None:
        checks.widths("net.widths", self.widths)

    def __call__(self, z: Array, y: Array, context: Context) -> Iterator[Network]:
        if context.m:
            stride = -(-len(y) // _MAX_ROWS)
            z, y = z[::stride], y[::stride]
        near = ~suspects(y)
        students = [self._trained(z[near], y[near], context.rng)]
        if not near.all():
            students.append(self._trained(z, y, context.rng))
            students.sort(key=lambda student: float(np.abs(y - student(z)).sum()))
        yield students[0]

    def _trained(self, z: Array, y: Array, rng: np.random.Generator) -> Network:
        mean, scale, m = y.mean(), y.std(), z.shape[1]
        if m == 0 or scale == 0:
            return Network.constant(mean, m)
        y = (y - mean) / scale
        student = Projected(_start(z, y, self.widths, rng))
        link = student.trained(z, y, 0.1 / len(y), _STEPS, least_gain=_LEAST_GAIN).link
        return link.scaled(scale, mean)


def _start(z: Array, y: Array, widths: Sequence[int], rng: np.random.Generator) -> Network:
    """Return random hidden layers, with the output layer that ridge regression gives them.

    A third of the first layer's kinks are spread away from the origin, since training is slow to
    move a kink into a tail.
    """
    layers = random_link(z.shape[1], widths, rng).layers(np.float32)
    first, length, shifted = layers[0], (4 / widths[0]) ** 0.25, widths[0] // 3
    first *= length / np.linalg.norm(first, axis=1, keepdims=True)
    first[:shifted, -1] = length * np.linspace(-_FURTHEST_KINK, 0, shifted, endpoint=False)
    features = Pass(layers, z.T).inputs[-1].astype(float)
    gram = features @ features.T / len(y) + _RIDGE * np.eye(len(features))
    layers[-1] = np.linalg.solve(gram, features @ y / len(y))[None]
    return Network.from_layers(layers)

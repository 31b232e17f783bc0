"""What fixes a run of SGD. The compiled loop, the simulation and the ODE all read it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.numerics.types import Array


@dataclass(frozen=True, eq=False)
class Course:
    """All that fixes a run of SGD, except for its samples.

    From the network `start`, it learns the labels (y − `mean`) / `scale` in a pass over `n`
    samples. `step` is the step size before any cooling. The other fields are as in `ReusedSGD`.
    """

    start: Network
    mean: float
    scale: float
    n: int
    step: float
    batch_size: int
    repeats: int
    gradient_noise: float
    cooling: float
    bias: bool
    frozen: bool
    unit_rows: bool
    loss: str = "square"
    weight_decay: float = 0.0

    @property
    def steps(self) -> int:
        """The number of steps in the pass."""
        return math.ceil(self.n / self.batch_size) * self.repeats

    def seen(self, steps: int) -> int:
        """Return the number of samples that so many `steps` have used."""
        return min(math.ceil(steps / self.repeats) * self.batch_size, self.n)


def random_layers(
    width: int, d: int, norms: Sequence[float], unit_rows: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return a Gaussian first layer and a second of alternating signs, of about these `norms`."""
    first, second = (norm / math.sqrt(width) for norm in norms)
    hidden = rng.normal(0, first / math.sqrt(d), (width, d))
    return hidden / _lengths(hidden) if unit_rows else hidden, second * (-1.0) ** np.arange(width)


def tilted(rows: Array, subspace: Subspace, overlap: float) -> Array:
    """Return the `rows` turned towards the `subspace` until their squared cosine is `overlap`."""
    parts = np.abs(subspace.coordinates(rows)) @ subspace.basis, subspace.reject(rows)
    inside, outside = (part / _lengths(part).clip(1e-300) for part in parts)
    return _lengths(rows) * (math.sqrt(overlap) * inside + math.sqrt(1 - overlap) * outside)


def _lengths(rows: Array) -> Array:
    return np.linalg.norm(rows, axis=1, keepdims=True)

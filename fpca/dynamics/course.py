"""What fixes a run of SGD. The compiled loop, the simulation and the ODE all read it."""

import math
from dataclasses import dataclass

from fpca.core.network import Network


@dataclass(frozen=True, eq=False)
class Course:
    """All that fixes a run of SGD, except for its samples.

    Attributes
    ----------
    start
        The network before the first step.
    mean, scale
        The network learns the labels (y − mean) / scale.
    n
        The number of samples in the pass.
    step
        The step size, before any cooling.
    batch_size, repeats, gradient_noise, cooling, bias, frozen, unit_rows, loss, weight_decay
        As in `ReusedSGD`.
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

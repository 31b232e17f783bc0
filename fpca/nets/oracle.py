"""The candidate that the lecture's analysis assumes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpca.core.context import Context
from fpca.core.network import Network
from fpca.numerics.types import Array

_STEP = 1e-2  # wide enough for a difference quotient to feel a jump


@dataclass(frozen=True)
class Oracle:
    """The net whose one candidate is the true F(Π_V x). It is a reference, not a learner.

    Parameters
    ----------
    teacher
        F, as a `Teacher`, a `Network` or any function of (n, d) rows.
    """

    teacher: Any

    def __call__(self, z: Array, y: Array, context: Context) -> Iterator[Any]:
        truth, frame = self.teacher, context.subspace.basis.T
        if isinstance(getattr(truth, "link", None), Network):
            truth = truth.network
        elif hasattr(truth, "label"):  # a teacher reads only its own k coordinates
            truth, frame = truth.label, truth.subspace.basis @ frame
        if not isinstance(truth, Network):
            truth = TrueLink(truth, np.eye(len(frame)), np.zeros(len(frame)))
        yield truth.after(frame)


@dataclass(frozen=True, eq=False)
class TrueLink:
    """The link z ↦ function(matrix · z + offset). It holds code, so it cannot be saved."""

    function: Callable[[Array], Array]
    matrix: Array
    offset: Array

    @property
    def inputs(self) -> int:
        """The number of coordinates that it reads."""
        return int(self.matrix.shape[1])

    def __call__(self, z: Array) -> Array:
        return np.asarray(self.function(z @ self.matrix.T + self.offset), dtype=float)

    def gradients(self, z: Array) -> Array:
        """Return the gradient at each row of z, by central differences."""
        steps = _STEP * np.eye(self.inputs)
        return np.array([self(z + step) - self(z - step) for step in steps]).T / (2 * _STEP)

    def after(self, matrix: Array, shift: Array | None = None) -> "TrueLink":
        """Return the link x ↦ self(matrix · (x − shift))."""
        product = self.matrix @ matrix
        return TrueLink(
            self.function, product, self.offset - (0 if shift is None else product @ shift)
        )

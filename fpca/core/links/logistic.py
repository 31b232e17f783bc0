"""The mean of a label that takes two values, as in logistic regression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fpca.core.links.gated import Gated
from fpca.core.links.polynomial import Polynomial
from fpca.core.links.trainable import Evaluation, Trainable
from fpca.core.network import Network
from fpca.numerics.types import Array

INNER_KINDS: dict[str, Any] = {"network": Network, "polynomial": Polynomial, "gated": Gated}
"""The links that can be saved inside a `Logistic`, by the name under which they are."""
_PREFIX = "inner."


@dataclass(frozen=True, eq=False)
class Logistic(Trainable):
    """The link z ↦ centre + radius · tanh(inner(z)), for the labels centre ± radius.

    `inner` is half the log-odds of the label centre + radius.
    """

    inner: Trainable
    centre: float
    radius: float

    @property
    def inputs(self) -> int:
        return self.inner.inputs

    @property
    def parameters(self) -> Array:
        return self.inner.parameters

    @property
    def groups(self) -> Array | None:
        return self.inner.groups

    def with_parameters(self, parameters: Array) -> Self:
        return replace(self, inner=self.inner.with_parameters(parameters))

    def at(self, columns: Array, rounding: float = 0.0, own: Array | None = None) -> Evaluation:
        inner = self.inner.at(columns, rounding, own)
        signs = np.tanh(inner.values)
        slopes = self.radius * (1 - signs * signs)
        return Evaluation(
            self.centre + self.radius * signs,
            lambda: inner.gradients() * slopes,
            lambda: inner.jacobian() * slopes,
        )

    def after(self, matrix: Array, shift: Array | None = None) -> Self:
        return replace(self, inner=self.inner.after(matrix, shift))

    def balanced(self, projection: Array, idle: float) -> tuple[Self, Array]:
        inner, projection = self.inner.balanced(projection, idle)
        return replace(self, inner=inner), projection

    def finished(self, tolerance: float = 0.0) -> Self:
        inner = self.inner.finished()
        assert isinstance(inner, Trainable)
        return replace(self, inner=inner)

    def scaled(self, factor: float, offset: float = 0.0) -> Self:
        """Return the link factor · self + offset."""
        return replace(self, centre=factor * self.centre + offset, radius=factor * self.radius)

    def arrays(self) -> dict[str, Array]:
        """Return the named arrays from which `from_arrays` builds the link again."""
        inner = self.inner.finished()
        kind = next(name for name, cls in INNER_KINDS.items() if isinstance(inner, cls))
        own = {"kind": kind, "centre": self.centre, "radius": self.radius}
        named = own | {_PREFIX + name: array for name, array in inner.arrays().items()}
        return {name: np.asarray(value) for name, value in named.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Build the link from the result of `arrays`."""
        own = {key.removeprefix(_PREFIX): arrays[key] for key in arrays if key.startswith(_PREFIX)}
        inner = INNER_KINDS[str(arrays["kind"])].from_arrays(own)
        return cls(inner, float(arrays["centre"]), float(arrays["radius"]))

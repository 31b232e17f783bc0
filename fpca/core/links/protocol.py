"""What every link offers, whatever its family."""

from collections.abc import Mapping
from typing import Protocol, Self

from fpca.numerics.types import Array


class Link(Protocol):
    """A learned function of a few coordinates z."""

    @property
    def inputs(self) -> int:
        """The number of coordinates that it reads."""

    def __call__(self, z: Array, /) -> Array:
        """Return its value at each row of z."""

    def gradients(self, z: Array, /) -> Array:
        """Return its gradient at each row of z."""

    def after(self, matrix: Array, shift: Array | None = None) -> Self:
        """Return the link x ↦ self(matrix · (x − shift))."""

    def scaled(self, factor: float, offset: float = 0.0) -> Self:
        """Return the link factor · self + offset."""

    def arrays(self) -> dict[str, Array]:
        """Return the named arrays from which `from_arrays` builds it again."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Build the link from the result of `arrays`."""

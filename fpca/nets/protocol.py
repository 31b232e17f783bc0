"""What Algorithm 1 asks of a net."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeAlias, runtime_checkable

from fpca.core.context import Context
from fpca.core.network import Network
from fpca.numerics.types import Array

Net: TypeAlias = Callable[[Array, Array, Context], Iterable[Network]]
"""A function from pairs (z, y) to candidate networks on z, which is Π_V x in the basis of V."""


@runtime_checkable
class FiniteNet(Protocol):
    """A net that can be counted before it is searched, on subspaces of up to k dimensions."""

    @property
    def k(self) -> int:
        """The largest dimension of V that the net is meant for."""

    @property
    def resolution(self) -> float:
        """The spacing between neighbouring members."""

    def size(self, m: int) -> int:
        """Return the number of members on a subspace of dimension m."""

    def check_budget(self) -> None:
        """Raise a `ValueError` if the net is too large to search."""

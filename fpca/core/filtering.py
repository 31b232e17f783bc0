"""What a round asks of any filter or family of filters, built in or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fpca.core.context import Context
from fpca.numerics.types import Array

Filter: TypeAlias = Callable[[Array, Context], Array]
AnyFilter: TypeAlias = Filter | Iterable[Filter]


class FilterFamily(ABC):
    """The filters among which a round chooses, and how it spends its level on them.

    The level is the probability that noise alone gives a direction. The three shares below and
    those of the `plan` add up to at most 1. A test whose share is 0 is not made.

    Attributes
    ----------
    first_moment_share
        The share of the level for the first moment.
    tensor_share
        The share for the orders from 3 up. A family that has one leaves the filters of those orders
        to the round, which takes functions of the residuals' ranks.
    refinement_share
        The share for the tests by which refinement starts without a direction.
    variants
        The most moments that a `plan` makes of each member, which sets a round's memory.
    """

    first_moment_share = tensor_share = refinement_share = 0.0
    variants = 1

    @abstractmethod
    def __iter__(self) -> Iterator[Filter]: ...

    @property
    def quickest(self) -> AnyFilter:
        """What refinement uses to look for further directions."""
        return self

    def plan(self, context: Context) -> list[list[tuple[Filter, float]]]:
        """Return groups of filters with their shares of the level, the likeliest group first.

        A round skips the later groups once a direction is beyond doubt. The plan may depend on the
        residuals and not on x, so it costs none of the level.
        """
        members = list(self)
        return [[(h, 1 / len(members)) for h in members]]


@dataclass(frozen=True)
class _Listed(FilterFamily):
    members: list[Filter]

    def __iter__(self) -> Iterator[Filter]:
        return iter(self.members)


def family_of(given: AnyFilter) -> FilterFamily:
    """Return the family that is `given`. The members of a list share the level equally."""
    if isinstance(given, FilterFamily):
        return given
    found = list(given) if isinstance(given, Iterable) else [given]
    if not found or not all(callable(member) for member in found):
        raise ValueError(
            "filter must be a callable such as fpca.core.filters.Quantile(keep=0.1), "
            f"or a list of them, not {given!r}."
        )
    return _Listed(found)


def members(given: AnyFilter) -> list[Filter]:
    """Return the filters among which a round chooses."""
    return list(family_of(given))


def name_of(filter: AnyFilter) -> str:
    """Return the name by which messages and records refer to a filter."""
    return stated(filter, "__name__") or repr(filter)


def stated(filter: AnyFilter, name: str) -> Any:
    """Return the filter's attribute `name`, or None. A `partial` has those of its function."""
    return getattr(filter, name, getattr(getattr(filter, "func", None), name, None))


def is_csq(family: AnyFilter) -> bool | None:
    """Return whether all members are correlational queries, or None if that is not stated."""
    classes = [stated(h, "csq") for h in (family if isinstance(family, Iterable) else [family])]
    return False if False in classes else None if None in classes else True


def weights_of(filter: Filter, residual: Array) -> Array:
    """Return the filter's weight for each `residual`, where these are the whole sample."""
    residual = np.asarray(residual, dtype=float)
    return filter(residual, Context.of_labels(residual))

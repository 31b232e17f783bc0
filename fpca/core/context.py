"""What a round tells its net and its filter."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from fpca.core.labels import Suspects
from fpca.core.subspace import Subspace
from fpca.numerics.types import Array

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Context:
    """The state of a round, which its filter and its net may read.

    A filter may meet the residuals block by block. So it should take every statistic, such as a
    scale or a quantile, from here.

    Parameters
    ----------
    subspace
        V, the part found so far.
    z
        Π_V x in the basis of V, with one row for each residual or label at hand.
    sample
        The round's residuals, or an even part of them when n is large.
    rng
        A generator, which an estimator seeds from its `random_state`.
    """

    subspace: Subspace
    z: Array
    sample: Array = field(default_factory=lambda: np.zeros(0))
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    _cache: dict[Any, Any] = field(default_factory=dict, repr=False)  # shared by the blocks

    @classmethod
    def of_labels(cls, y: Array) -> "Context":
        """Return the context of round 0, where V is empty and the residuals are the labels y."""
        return cls(Subspace.zero(0), np.zeros((len(y), 0)), y)

    @property
    def m(self) -> int:
        """The dimension of V."""
        return self.subspace.dim

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return `compute()`, which is called only for the first block that asks for this `key`."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    @property
    def suspects(self) -> Suspects:
        """The rule that marks the residuals that may come from wrong labels."""
        return self.once("suspects", lambda: Suspects.among(self.sample))

    @property
    def trusted(self) -> "Context":
        """This context, with the suspects left out of its sample."""
        kept = self.once("trusted", lambda: self.sample[~self.suspects(self.sample)])
        cache: dict[Any, Any] = self.once("trusted cache", dict)
        return replace(self, sample=kept if len(kept) else self.sample, _cache=cache)

    def ordered(self, *, absolute: bool = False) -> Array:
        """Return the sample, or its magnitudes if `absolute`, in ascending order."""
        sample = self.sample
        return self.once(
            ("ordered", absolute), lambda: np.sort(abs(sample) if absolute else sample)
        )

    def quantile(self, level: float, *, absolute: bool = False) -> float:
        """Return the quantile `level` of the sample, or of its magnitudes if `absolute`."""
        if not 0 <= level <= 1:
            raise ValueError(f"The level of a quantile must lie between 0 and 1, not {level!r}.")
        values = self.ordered(absolute=absolute)
        place = level * (len(values) - 1)
        low, high = values[int(place)], values[min(int(place) + 1, len(values) - 1)]
        return float(low + (high - low) * (place % 1))

"""A learned function of x, which is saved as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fpca.core.links.kernels import KernelLink
from fpca.core.links.logistic import INNER_KINDS, Logistic
from fpca.core.links.protocol import Link
from fpca.core.network import Network
from fpca.numerics.types import Array

_KINDS: dict[str, type[Link]] = INNER_KINDS | {"kernel": KernelLink, "logistic": Logistic}
_PREFIX = "link."


@dataclass(frozen=True, eq=False)
class Predictor:
    """The function x ↦ link(projection · (x − shift)).

    Parameters
    ----------
    link
        A `Network`, a `Polynomial`, a `Gated` sum, a `Logistic` of one, or a `KernelLink`.
    projection
        A matrix of shape (link.inputs, d). Without it, the link reads all of x.
    shift
        A vector of length d. Without it, nothing is subtracted.
    """

    link: Link
    projection: Array | None = None
    shift: Array | None = None

    @property
    def inputs(self) -> int:
        """The number of columns that X must have."""
        return self.link.inputs if self.projection is None else self.projection.shape[1]

    def predict(self, X: ArrayLike) -> Array:
        """Return the prediction for each row of X."""
        z = np.asarray(X, dtype=float)
        if z.ndim != 2 or z.shape[1] != self.inputs:
            raise ValueError(f"X has shape {z.shape}, but this model needs (n, {self.inputs}).")
        if self.shift is not None:
            z = z - self.shift
        return self.link(z if self.projection is None else z @ self.projection.T)

    def arrays(self) -> dict[str, Array]:
        """Return named arrays that `numpy.savez` can write without pickle."""
        kind = next(name for name, cls in _KINDS.items() if isinstance(self.link, cls))
        named = {"kind": np.array(kind), "projection": self.projection, "shift": self.shift}
        named |= {_PREFIX + name: array for name, array in self.link.arrays().items()}
        return {name: array for name, array in named.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Predictor":
        """Build a predictor from the result of `Predictor.arrays` or of `Network.arrays`."""
        if "kind" not in arrays:
            return cls(Network.from_arrays(arrays))
        if (kind := str(arrays["kind"])) not in _KINDS:
            raise ValueError(f"This version of fpca cannot read a model of the kind {kind!r}.")
        own = {key.removeprefix(_PREFIX): arrays[key] for key in arrays if key.startswith(_PREFIX)}
        return cls(_KINDS[kind].from_arrays(own), arrays.get("projection"), arrays.get("shift"))

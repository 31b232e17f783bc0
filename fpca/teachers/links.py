"""Links that are plain functions, and the measurements that place any link on a common scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeGuard

import numpy as np
from scipy import special

from fpca.core.network import Network
from fpca.numerics.types import Array

ROUND_OFF = 1e-13
"""A network's value below this share of its norm product is taken to be zero."""
LEAST_SHARE = 1e-3
"""A link must vary on this share of the inputs, so that a test meets about ten such rows."""

_PROBES = 4096

Draw: TypeAlias = Callable[[Array, np.random.Generator], Array]
"""A function from rows z and a generator to one random label for each row."""


@dataclass(frozen=True, eq=False)
class Function:
    """The link z ↦ factor · function(matrix · z), for a function that the user wrote.

    It reads k = `inputs` coordinates, and a `matrix` of None is the identity. `name` is what the
    function is called in a message.
    """

    function: Callable[..., Array]
    inputs: int
    factor: float = 1.0
    matrix: Array | None = None
    name: str = "link"

    def __call__(self, z: Array, *rng: np.random.Generator) -> Array:
        """Return the value at each row of z. A function that draws labels takes `rng` too."""
        # The function gets a copy, since it may write to its argument.
        own = np.array(z, dtype=float) if self.matrix is None else z @ self.matrix.T
        try:
            y = np.asarray(self.function(own, *rng))
        except IndexError as error:
            raise ValueError(
                f"The {self.name} reads more than its k={self.inputs} coordinates: {error}."
            ) from error
        if y.shape not in ((len(z),), (len(z), 1)) or y.dtype.kind not in "biuf":
            raise ValueError(
                f"A {self.name} must return one real number for each row of z. For z of shape "
                f"{z.shape}, this one returned {y.dtype} of shape {y.shape}. "
                "Coordinate i is z[:, i]."
            )
        if not np.isfinite(y).all():
            row = z[np.isfinite(y).ravel().argmin()]
            raise ValueError(f"The {self.name} is NaN or infinite at z = {row.round(3).tolist()}.")
        return self.factor * y.ravel().astype(float, copy=False)

    def scaled(self, factor: float) -> "Function":
        """Return this link times `factor`."""
        return replace(self, factor=self.factor * factor)

    def after(self, matrix: Array) -> "Function":
        """Return the link x ↦ F(matrix · x)."""
        both = matrix if self.matrix is None else self.matrix @ matrix
        return replace(self, inputs=matrix.shape[1], matrix=both)


def probe_points(k: int) -> Array:
    """Return the same few thousand points of N(0, I) in R^k at every call."""
    return np.random.default_rng(0).standard_normal((_PROBES, k))


def is_one_relu_layer(link: object) -> TypeGuard[Network]:
    """Return whether the link is a ReLU network with one hidden layer."""
    return isinstance(link, Network) and link.activation == "relu" and len(link.widths) == 1


def moments(link: Network | Function, blocks: int = 16) -> tuple[float, float, float]:
    """Return E F, Var F and E F² under N(0, I), from `blocks` of quasi-random points or a formula.

    For one ReLU layer without biases, E F² is the arc-cosine kernel (Cho and Saul, 2009).
    """
    if is_one_relu_layer(link) and not any(map(np.any, link.biases)):
        rows, (out,) = link.weights
        norms = np.linalg.norm(rows, axis=1)
        unit = rows / np.where(norms > 0, norms, 1)[:, None]
        cos = np.clip(unit @ unit.T, -1, 1)
        kernel = (np.sqrt(1 - cos**2) + (np.pi - np.arccos(cos)) * cos) / (2 * np.pi)
        mean = float(out @ norms) / math.sqrt(2 * math.pi)
        square = float((out * norms) @ kernel @ (out * norms))
        return mean, square - mean**2, square
    y = _quasi_random_values(link, blocks)
    return float(y.mean()), float(y.var()), float(np.mean(y**2))


def flaw(link: Network | Function) -> str | None:
    """Return why no fit to the link could be scored, or None if it varies enough."""
    z = probe_points(link.inputs)
    y = link(z)
    if _varying_share(link, y) > 10 * LEAST_SHARE:
        is_swamped = np.ptp(y) < 1e-9 * np.abs(y).max()
        return "varies so little beside its mean that round-off hides it" if is_swamped else None
    if (share := _varying_share(link, _quasi_random_values(link))) >= LEAST_SHARE:
        return None
    if share or _varying_share(link, link(np.vstack([3 * z, 10 * z]))):
        often = f"about 1 input in {1 / share:,.0f}" if share else "inputs far out in the tails"
        return (
            f"is too rarely non-zero, or far from its usual value: only on {often}. To score a "
            f"fit on the test rows, that must happen on 1 in {1 / LEAST_SHARE:,.0f}"
        )
    if np.abs(y).max() <= _round_off(link):
        return "is identically zero, so there is nothing to learn"
    return "is constant, so it depends on no direction"


def _varying_share(link: Network | Function, y: Array) -> float:
    """Return the share of the values y that lie off their median, beside the furthest of them."""
    distances = np.abs(y - np.median(y))
    return float(np.mean(distances > max(1e-3 * distances.max(), _round_off(link))))


def _round_off(link: Network | Function) -> float:
    return ROUND_OFF * link.norm_product if isinstance(link, Network) else 0


def _quasi_random_values(link: Network | Function, blocks: int = 16) -> Array:
    from scipy.stats import qmc  # slow to import, and most built-in teachers do without it

    sobol = qmc.Sobol(link.inputs, seed=0)
    points = (sobol.random(_PROBES).clip(1e-12, 1 - 1e-12) for _ in range(blocks))
    return np.concatenate([link(special.ndtri(block)) for block in points])

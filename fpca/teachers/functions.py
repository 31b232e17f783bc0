"""The teachers that are not networks: any link, and the built-in ones, which have E F² = 1."""

import inspect
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from fpca.formula import Formula
from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.teachers.embedding import embed
from fpca.teachers.teacher import Teacher

MAX_ORDER = 12
_ONE_ARRAY_EACH = "A link takes one array for each coordinate, as lambda z1, z2: z1 * z2 does."
_MEDIAN_MAGNITUDE = 0.6745  # of a standard Gaussian, so that the door's two labels are as common


def formula(
    d: int, rng: np.random.Generator, link: str | Callable[..., Array], scaled: bool = True
) -> Teacher:
    """Return the teacher of any link.

    The `link` is a `Formula` in z1, z2, … as text, a function that takes one array for each
    coordinate, or a `Network`. If it is `scaled`, then E F² = 1.
    """
    if hasattr(link, "inputs") and callable(link):
        return embed(link, d, rng, scaled=scaled)
    function = link if callable(link) else Formula.of_link(str(link))
    if isinstance(function, Formula):
        k = len(function.variables)
    elif isinstance(function, np.ufunc):
        k = function.nin
    else:
        parameters = inspect.signature(function).parameters.values()
        k = sum(one.default is one.empty and one.kind < one.VAR_POSITIONAL for one in parameters)

    def on_rows(z: Array) -> Array:
        try:
            return function(*z.T)
        except IndexError as error:
            raise ValueError(f"{_ONE_ARRAY_EACH} This one raised: {error}.") from error

    if not k:
        raise ValueError(_ONE_ARRAY_EACH)
    text = function.text if isinstance(function, Formula) else ""
    return embed(on_rows, d, rng, k=k, scaled=scaled, description=text)


def hermite(d: int, rng: np.random.Generator, order: int = 3) -> Teacher:
    """Return the teacher He_q(z), the probabilists' Hermite polynomial of degree q = `order` ≤ 12.

    Its information exponent is q (Ben Arous, Gheissari and Jagannath, 2021), and k = 1.
    """
    q = _order(order)

    def link(z: Array) -> Array:
        return special.eval_hermitenorm(q, z[:, 0])

    words = f"He{q}(z)"
    return embed(link, d, rng, k=1, mean=0, second_moment=math.factorial(q), description=words)


def product(d: int, rng: np.random.Generator, order: int = 2) -> Teacher:
    """Return the teacher z₁z₂⋯z_k, with k = `order` ≤ 12."""
    k = _order(order)
    words = f"product of {k} coordinates"
    return embed(lambda z: z.prod(axis=1), d, rng, k=k, mean=0, second_moment=1, description=words)


def staircase(d: int, rng: np.random.Generator, order: int = 3) -> Teacher:
    """Return the teacher z₁ + z₁z₂ + … + z₁⋯z_k, with k = `order` ≤ 12.

    Each term reveals one more direction (Abbe, Boix-Adserà and Misiakiewicz, 2022).
    """
    k = _order(order)

    def link(z: Array) -> Array:
        return z.cumprod(axis=1).sum(axis=1)

    return embed(link, d, rng, k=k, mean=0, second_moment=k, description=f"staircase of {k} steps")


def sign_product(d: int, rng: np.random.Generator, order: int = 2) -> Teacher:
    """Return the teacher sign(z₁z₂⋯z_k), with k = `order` ≤ 12, whose labels are ±1."""
    k = _order(order)

    def link(z: Array) -> Array:
        return np.copysign(1.0, z.prod(axis=1))

    words = f"sign of a product of {k} coordinates"
    return embed(link, d, rng, k=k, mean=0, second_moment=1, description=words)


def door(d: int, rng: np.random.Generator) -> Teacher:
    """Return the teacher sign(|z| − 0.6745), whose labels are ±1 (Barbier et al., 2019)."""

    def link(z: Array) -> Array:
        return np.copysign(1.0, np.abs(z[:, 0]) - _MEDIAN_MAGNITUDE)

    mean = 4 * special.ndtr(-_MEDIAN_MAGNITUDE) - 1
    return embed(link, d, rng, k=1, mean=mean, second_moment=1, description="sign(|z| − 0.6745)")


def masked(d: int, rng: np.random.Generator, order: int = 3, mask: int = 4) -> Teacher:
    """Return the teacher sign(z₁⋯z_q)·He_m(z_{q+1}), with q = `order`, m = `mask` and k = q + 1.

    Its information leap is q + m. The size of a label reveals the last direction, and so a method
    that filters the labels meets only the order q. Both q and m run from 1 to 12.
    """
    q, m = _order(order), checks.whole("teacher.mask", mask, most=MAX_ORDER)

    def link(z: Array) -> Array:
        return np.copysign(1.0, z[:, :q].prod(axis=1)) * special.eval_hermitenorm(m, z[:, q])

    words = f"sign of a product of {q} coordinates, times He{m} of another"
    return embed(link, d, rng, k=q + 1, mean=0, second_moment=math.factorial(m), description=words)


def logistic(d: int, rng: np.random.Generator, sharpness: float = 4.0) -> Teacher:
    """Return the teacher of random labels ±1, with P(y = 1) = sigmoid(`sharpness`·z) and k = 1.

    Its link is E[y | z] = tanh(`sharpness`·z / 2). The larger `sharpness` is, the surer each label.
    """
    slope = checks.positive("teacher.sharpness", sharpness) / 2

    def link(z: Array) -> Array:
        return np.tanh(slope * z[:, 0])

    def draw(z: Array, rng: np.random.Generator) -> Array:
        return np.copysign(1.0, link(z) - rng.uniform(-1, 1, len(z)))

    words = f"logistic labels of sharpness {sharpness:g}"
    return embed(link, d, rng, k=1, draw=draw, lipschitz=slope, mean=0, description=words)


def _order(order: int) -> int:
    return checks.whole("teacher.order", order, most=MAX_ORDER)

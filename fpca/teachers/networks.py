"""The built-in teachers that are networks. Each is scaled to E F² = 1."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from fpca.core.network import Network
from fpca.numerics import checks
from fpca.numerics.checks import MAX_WIDTH
from fpca.teachers.embedding import embed
from fpca.teachers.links import flaw, is_one_relu_layer
from fpca.teachers.teacher import Teacher

_MAX_PATTERNS = 12  # widths up to this have their 2^width linear pieces listed
_REDRAWS = 200


def absolute(d: int, rng: np.random.Generator) -> Teacher:
    """Return the teacher |z| = ReLU(z) + ReLU(−z) of phase retrieval, with k = 1."""
    return embed(Network([[[1], [-1]], [[1, 1]]]), d, rng, lipschitz=1, description="|z|")


def shallow(d: int, rng: np.random.Generator, width: int = 4, activation: str = "relu") -> Teacher:
    """Return a teacher of one hidden layer with Gaussian weights, with k = `width`."""
    return deep(d, rng, [checks.whole("teacher.width", width, most=MAX_WIDTH)], activation)


def deep(
    d: int, rng: np.random.Generator, widths: Sequence[int] = (4, 6, 4), activation: str = "relu"
) -> Teacher:
    """Return a teacher with hidden layers of the given `widths`, with k = widths[0].

    The weights are Gaussian with variance 1 / inputs, so that no layer saturates a smooth
    `activation`. The scale of a ReLU layer makes no difference, and its variance is 1.
    """
    sizes = checks.widths("teacher.widths", widths)
    shapes = list(zip([*sizes, 1], [sizes[0], *sizes], strict=True))
    for _ in range(_REDRAWS):
        layers = [rng.standard_normal(shape) for shape in shapes]
        if activation != "relu":
            layers = [layer / math.sqrt(layer.shape[1]) for layer in layers]
        link = Network(layers, activation=activation)
        if not flaw(link):
            words = f"{activation} network of widths {sizes}"
            return embed(link, d, rng, lipschitz=_steepest_piece(link), description=words)
    raise ValueError(
        f"Every draw with widths {sizes} was zero nearly everywhere: widen the layers."
    )


def committee(
    d: int, rng: np.random.Generator, width: int = 4, activation: str = "relu"
) -> Teacher:
    """Return the teacher φ(z₁) − φ(z₂) + φ(z₃) − …, with k = `width` and φ the `activation`.

    It is a soft committee machine (Saad and Solla, 1995) whose units alternate in sign.
    """
    k = checks.whole("teacher.width", width, most=MAX_WIDTH)
    link = Network([np.eye(k), (-1.0) ** np.arange(k)], activation=activation)
    lipschitz = math.sqrt(k) if activation == "relu" else None
    words = f"committee of {k} {activation} units"
    return embed(link, d, rng, lipschitz=lipschitz, description=words)


def fan(d: int, rng: np.random.Generator, order: int = 4) -> Teacher:
    """Return a teacher of 2q ReLU units at equal angles in a plane, with alternating signs.

    The link is Σⱼ (−1)ʲ ReLU(z₁ cos(πj/q) + z₂ sin(πj/q)), so k = 2. Its Hermite coefficients of
    degree below q = `order` vanish (Diakonikolas, Kane, Kontonis and Zarifis, 2020). The order must
    be 1 or even, since any other gives zero.
    """
    q = _order("fan", order, most=MAX_WIDTH // 2)
    j = np.arange(1, 2 * q + 1)
    link = Network([np.c_[np.cos(np.pi * j / q), np.sin(np.pi * j / q)], (-1.0) ** j])
    lipschitz = 1 / math.cos(math.pi / (2 * q)) if q > 1 else 1
    return embed(link, d, rng, lipschitz=lipschitz, description=f"fan of order {q}")


def parity(d: int, rng: np.random.Generator, order: int = 4) -> Teacher:
    """Return the teacher Σ (Π wᵢ)·ReLU(w·z/√k), over the corners w of the cube {±1}^k.

    Its Hermite coefficients of degree below k = `order` vanish (Goel, Gollakota, Jin, Karmalkar
    and Klivans, 2020). The order must be 1 or even, since any other gives zero.
    """
    k = _order("parity", order, most=int(math.log2(MAX_WIDTH)))
    corners = np.array(list(itertools.product((1.0, -1.0), repeat=k)))
    link = Network([corners / math.sqrt(k), corners.prod(axis=1)])
    return embed(link, d, rng, description=f"parity of order {k}")


def _order(family: str, order: int, most: int) -> int:
    order = checks.whole("teacher.order", order, most=most)
    if order % 2 and order > 1:
        raise ValueError(
            f"The {family} teacher is identically zero at the odd order {order}: "
            f"use teacher.order={order - 1} or {order + 1}."
        )
    return order


def _steepest_piece(link: Network) -> float | None:
    """Return Λ for one ReLU layer of independent units, where every activation pattern occurs."""
    if not is_one_relu_layer(link) or link.size > _MAX_PATTERNS:
        return None
    patterns = np.array(list(itertools.product((0, 1), repeat=link.size)))
    return float(np.linalg.norm(patterns * link.weights[1] @ link.weights[0], axis=1).max())

"""Links drawn at random from many families, so that no estimator can be tuned to a few teachers.

Published results name links by their number, so the draws in this file must never change.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import special

from fpca.core.network import Network
from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.teachers import links
from fpca.teachers.embedding import embed
from fpca.teachers.links import Function
from fpca.teachers.teacher import Teacher

MAX_K = 6
LEAST_EFFECT = 3e-3
"""A predictor that misses a link's weakest direction has at least this test loss."""
_LEAST_VARIANCE = 0.1  # of E F²
_ACTIVATIONS = ("relu", "tanh", "erf", "gelu")
_GATES: dict[str, Callable[[Array], Array]] = {
    "sigmoid": lambda t: special.expit(2 * t),
    "tanh": np.tanh,
    "relu": lambda t: np.maximum(t, 0),
    "step": lambda t: t > 0,
}

Drawn: TypeAlias = tuple[Network | Function, str]
"""A link and its description."""


def random_link(d: int, rng: np.random.Generator, link: int | None = None) -> Teacher:
    """Return a teacher whose link is drawn from the families in `FAMILIES`, with k from 1 to 6.

    The family and k are uniform, except that a sum of two parts has k ≥ 2. The link is then drawn
    again until its variance is a tenth of E F², and missing its weakest direction costs a test loss
    of 0.003. Half of the networks, gates and maxima have biases.

    A whole number for `link` names the same link at every `d` and in every release. Without one,
    `rng` draws the number.
    """
    number = int(rng.integers(2**31))
    if link is not None:
        number = checks.whole("teacher.link", link, least=0)
    own = np.random.default_rng(number)
    family = FAMILIES[own.integers(len(FAMILIES))]
    k = int(own.integers(2 if family is strong_and_weak else 1, MAX_K + 1))
    drawn, words = _proper(family, k, own)
    return embed(drawn, d, rng, description=f"link {number}, k = {k}: {words}")


def polynomial(k: int, rng: np.random.Generator) -> Drawn:
    """Draw a sum of a few products of Hermite polynomials, of total degree 2, 3 or 4."""
    degree = int(rng.integers(2, 5))
    terms = [rng.multinomial(degree, np.full(k, 1 / k))]
    least = int(rng.integers(1, 4))
    while len(terms) < least or not np.any(terms, axis=0).all():
        terms.append(rng.multinomial(rng.integers(1, degree + 1), np.full(k, 1 / k)))
    powers = np.unique(terms, axis=0)
    weights = _signed(len(powers), rng) / np.sqrt(special.factorial(powers).prod(axis=1))

    def link(z: Array) -> Array:
        factors = (
            [special.eval_hermitenorm(q, z[:, i]) for i, q in enumerate(term) if q]
            for term in powers
        )
        return weights @ np.array([math.prod(term) for term in factors])

    return Function(link, k), f"polynomial of degree {degree} with {len(powers)} term(s)"


def shallow_network(k: int, rng: np.random.Generator) -> Drawn:
    """Draw a network with one hidden layer of k to k + 3 units."""
    return _network([k, int(rng.integers(k, k + 4))], rng)


def deep_network(k: int, rng: np.random.Generator) -> Drawn:
    """Draw a network with two or three hidden layers, the later ones of 3 to 6 units."""
    later = rng.integers(3, 7, size=rng.integers(1, 3))
    return _network([k, int(rng.integers(k, k + 4)), *map(int, later)], rng)


def gates(k: int, rng: np.random.Generator) -> Drawn:
    """Draw a sum of terms gate(a·z + b) · (v·z), as few as can span k directions or one more."""
    count = math.ceil(k / 2) + int(rng.integers(2))
    name = str(rng.choice(list(_GATES)))
    keys, values = _unit_rows(count, k, rng), _unit_rows(count, k, rng)
    biases, weights = _biases(count, rng), _signed(count, rng)

    def link(z: Array) -> Array:
        return (_GATES[name](z @ keys.T + biases) * (z @ values.T)) @ weights

    return Function(link, k), f"{count} {name} gate(s){_with(biases)}"


def maximum(k: int, rng: np.random.Generator) -> Drawn:
    """Draw the maximum of k + 1 to k + 3 affine functions, or of their magnitudes."""
    count, magnitudes = k + int(rng.integers(1, 4)), bool(rng.integers(2))
    rows, biases = rng.standard_normal((count, k)) / math.sqrt(k), _biases(count, rng)

    def link(z: Array) -> Array:
        pieces = rows @ z.T + biases[:, None]
        return (np.abs(pieces) if magnitudes else pieces).max(axis=0)

    kind = "magnitudes" if magnitudes else "linear pieces"
    return Function(link, k), f"maximum of {count} {kind}{_with(biases)}"


def strong_and_weak(k: int, rng: np.random.Generator) -> Drawn:
    """Draw two links on separate coordinates, and add 0.15 to 0.4 of the second to the first."""
    split, share = int(rng.integers(1, k)), rng.uniform(0.15, 0.4)
    (strong, first), (weak, second) = (
        _proper(FAMILIES[rng.integers(len(FAMILIES) - 1)], size, rng) for size in (split, k - split)
    )
    spreads = [part(links.probe_points(part.inputs)).std() for part in (strong, weak)]

    def link(z: Array) -> Array:
        return strong(z[:, :split]) / spreads[0] + share * weak(z[:, split:]) / spreads[1]

    return Function(link, k), f"({first}) + {share:.2f} ({second})"


FAMILIES = (polynomial, shallow_network, deep_network, gates, maximum, strong_and_weak)
"""The families. Each is a function from k and a generator to a link and its description."""


def _proper(
    family: Callable[[int, np.random.Generator], Drawn], k: int, rng: np.random.Generator
) -> Drawn:
    """Draw from the family until the link varies enough along each of its k directions."""
    while True:
        link, words = family(k, rng)
        y = link(links.probe_points(k))
        if y.var() > _LEAST_VARIANCE * np.mean(y**2) and _weakest_effect(link) >= LEAST_EFFECT:
            return link, words


def _weakest_effect(link: Network | Function) -> float:
    """Return the total effect (Jansen, 1999) of the link's flattest direction, over E F².

    That is half the mean square change in F when z is drawn again along the direction.
    """
    z = links.probe_points(link.inputs)
    # The step is long so that a jump counts as a slope.
    slopes = np.array([link(z + move) - link(z - move) for move in 0.1 * np.eye(link.inputs)])
    weakest = np.linalg.svd(slopes, full_matrices=False)[0][:, -1:]
    y, moved = link(z), link(z + (z[::-1] - z) @ weakest @ weakest.T)
    return float(np.mean((moved - y) ** 2) / (2 * np.mean(y**2)))


def _network(sizes: list[int], rng: np.random.Generator) -> Drawn:
    activation, has_biases = str(rng.choice(_ACTIVATIONS)), bool(rng.integers(2))
    gain = rng.uniform(1, 2)
    hidden = [gain * _unit_rows(units, sizes[i], rng) for i, units in enumerate(sizes[1:])]
    biases = [has_biases * 0.5 * rng.standard_normal(units) for units in sizes[1:]]
    link = Network([*hidden, _signed(sizes[-1], rng)], [*biases, 0], activation)
    return link, f"{activation} network of widths {sizes[1:]}{_with(biases[0])}"


def _unit_rows(count: int, k: int, rng: np.random.Generator) -> Array:
    rows = rng.standard_normal((count, k))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _signed(count: int, rng: np.random.Generator) -> Array:
    return rng.choice([-1, 1], count) * rng.uniform(0.5, 1.5, count)


def _biases(count: int, rng: np.random.Generator) -> Array:
    """Draw biases that are all zero in half the links."""
    return int(rng.integers(2)) * 0.5 * rng.standard_normal(count)


def _with(biases: Array) -> str:
    return " with biases" if biases.any() else ""

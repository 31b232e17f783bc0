"""Probes that compare a fit, or its teacher, with the bounds of the lecture's lemmas.

A study lists them under `probes`. Each takes (teacher, fitted estimator, generator), and returns
numbers and arrays by name.
"""

import math
from typing import Any

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.messages.quadrature import FEW_POINTS
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.theory.bounds import anti_concentration_bound, disagreement_bound, eigenvalue_bound
from fpca.theory.population import residuals

_DRAWS = 2**19


def lipschitz(teacher: Teacher, model: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Return the teacher's Lipschitz constant Λ, or an upper bound if Λ is not known."""
    return {"lipschitz": teacher.lipschitz}


def tails(teacher: Teacher, model: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Return, at some levels s, the share of fresh samples with |F| ≥ s and Lemma 4's bound."""
    levels, sigma = np.linspace(0.25, 3.5, 14), _residual_size(teacher, np.zeros((0, teacher.d)))
    fresh = np.abs(teacher.label(rng.standard_normal((_DRAWS, teacher.k))))
    return {
        "level": levels,
        "tail": [np.mean(fresh >= level) for level in levels],
        "tail_bound": anti_concentration_bound(levels, teacher.k, teacher.lipschitz, sigma),
    }


def eigenvalue_bounds(teacher: Teacher, model: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Return Lemma 7's bound on each round's top eigenvalue, given the earlier directions."""
    bounds = {}
    for m in range(min(len(model.spectral_components_) + 1, teacher.k)):
        sigma = _residual_size(teacher, model.spectral_components_[:m])
        bounds[f"eigenvalue_bound/round_{m}"] = eigenvalue_bound(
            teacher.k, m, teacher.lipschitz, sigma
        )
    return bounds


def direction_errors(teacher: Teacher, model: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Return the sine of the angle between each round's direction and U."""
    errors = np.linalg.norm(teacher.subspace.reject(model.spectral_components_), axis=1)
    return {f"direction_error/round_{m}": error for m, error in enumerate(errors)}


def disagreement(
    teacher: Teacher, model: Any, rng: np.random.Generator, threshold: float = 1.0
) -> dict[str, Any]:
    """Return P(|F| > τ, |F′| ≤ τ) at τ = `threshold`, and Lemma 8's bound on it, for several α.

    F′ is F with each layer moved by α in a random direction. The result is the mean over that
    move and its opposite.
    """
    link, alphas = teacher.link, np.geomspace(1e-3, 1e-1, 7)
    if not isinstance(link, Network):
        raise ValueError("The probe `disagreement` moves a network's layers: use such a teacher.")
    moves = [rng.standard_normal(layer.shape) for layer in link.weights]
    moves = [move / np.linalg.norm(move, 2) for move in moves]
    z = rng.standard_normal((_DRAWS, teacher.k))
    above = z[np.abs(link(z)) > threshold]

    def chance(step: float) -> float:
        layers = [layer + step * move for layer, move in zip(link.weights, moves, strict=True)]
        return float(np.sum(np.abs(Network(layers, link.biases)(above)) <= threshold)) / _DRAWS

    return {
        "alpha": alphas,
        "disagreement": [(chance(alpha) + chance(-alpha)) / 2 for alpha in alphas],
        "disagreement_bound": disagreement_bound(link, alphas, threshold),
    }


def _residual_size(teacher: Teacher, found: Array) -> float:
    """Return the root mean square of F(x) − F(Π_V x), where the rows `found` span V."""
    _, rule, residual = residuals(teacher, Subspace(found), size=FEW_POINTS)
    return math.sqrt(rule.mass @ residual**2)

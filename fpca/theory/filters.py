"""The scalar filter that sees a teacher from the least n/d."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import ClassVar

import numpy as np

from fpca.core.context import Context
from fpca.data.noise import LabelNoise, as_label_noise
from fpca.messages.quadrature import POINTS
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.theory.population import Population, labelled_rule

_STARTS, _STEPS = 16, 100


@dataclass(frozen=True, eq=False)
class BestFilter:
    """The filter T(y) = 1 − 1/E[(u·s)² | y], where s holds the coordinates of x in U.

    The unit vector u is the one whose (u·s)² the label predicts best. No scalar filter sees the
    teacher from a smaller n/d (Mondelli and Montanari, 2019, for k = 1; Kovačević, Zhang and
    Mondelli, 2025, for any k). It aims at one direction and may miss the others, and it finds
    nothing where no second moment holds a signal, as on `logistic`. Use `best_filter` to make one.

    Attributes
    ----------
    critical_ratio
        The n/d from which it sees the teacher. This is δ_c, where 1/δ_c = E[(E[(u·s)² | y] − 1)²].
    labels, variances
        Some labels in ascending order, and E[(u·s)² | y] at each.
    """

    label: ClassVar[str] = "best filter, told the link"
    csq: ClassVar[bool] = False
    top_only: ClassVar[bool] = True

    critical_ratio: float
    labels: Array = field(repr=False)
    variances: Array = field(repr=False)

    def __call__(self, residual: Array, context: Context) -> Array:
        return 1 - 1 / np.interp(residual, self.labels, self.variances)


@lru_cache(maxsize=8)
def best_filter(
    teacher: Teacher, noise: float | LabelNoise = 0.0, size: int = POINTS, seed: int = 0
) -> BestFilter:
    """Return the scalar filter that sees a teacher from the least n/d. See `BestFilter`.

    The parameters are those of `population`.
    """
    noise = as_label_noise(noise)
    rule, y = labelled_rule(teacher.sample, teacher.k, noise, size, seed)
    # Outside a lattice the error in a narrow atom would pass for signal, so atoms are then wider.
    dims = 3 if teacher.draw else teacher.k + bool(noise.noise)
    spacing = {1: 1 / 32 if noise.outliers else 1 / 128, 2: 1 / 32}.get(dims, 1 / 5)
    spacing *= (POINTS / size) ** 0.5
    # Atoms must be finest in the tails of the genuine labels, and not in those of the outliers.
    genuine = rule.mass * (np.arange(len(y)) < len(y) / (2 if noise.outliers else 1))
    law = Population.pooled(y, rule.points, rule.mass, spacing, genuine / genuine.sum())
    directions = np.random.default_rng(0).standard_normal((_STARTS, teacher.k))
    variances = max(
        (_ascend(law, u / np.linalg.norm(u)) for u in directions),
        key=lambda variances: law.mass @ (variances - 1) ** 2,
    )
    signal = float(law.mass @ (variances - 1) ** 2)
    return BestFilter(1 / signal if signal else math.inf, law.values, variances)


def _ascend(law: Population, u: Array) -> Array:
    """Return E[(u·s)² | y] at a local maximum of its variance, by improving u and T in turn."""
    for _ in range(_STEPS):
        u = np.linalg.eigh(law.weighted_scatter(law.scatter @ u @ u - 1))[1][:, -1]
    return law.scatter @ u @ u

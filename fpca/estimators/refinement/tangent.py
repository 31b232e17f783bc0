"""A fit's linearisation in its directions V and its link's parameters θ, and the step from it.

The step lowers Σ (yᵢ − link(V·xᵢ))² + λ(‖V‖² + ‖θ‖²). The same linearisation gives the residual
that each row would have if it were left out, so no row has to be held out to judge a fit.
"""

import math
from typing import NamedTuple

import numpy as np

from fpca.core.links.polynomial import Polynomial
from fpca.core.links.regression import Linearised, inverse_factor
from fpca.core.links.trainable import Trainable
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.judge import Fit, optimism
from fpca.estimators.refinement.screen import doubtful
from fpca.numerics import parallel
from fpca.numerics.types import Array

_CONJUGATE_STEPS, _CONJUGATE_TOLERANCE = 40, 0.003  # a step need not be exact to be good
_STEP_SIZES = {1.0: 0.0, 0.4: 0.3, 0.15: 1.5}
"""The sizes of the line search, each with the caution that it asks of the next step."""


class Iterate(NamedTuple):
    """The function x ↦ link(V·x), with the coordinates z = V·x of the rows as columns."""

    V: Array
    link: Trainable
    z: Array

    @property
    def size(self) -> float:
        """‖V‖² + ‖θ‖²."""
        return float(np.sum(self.V**2) + np.sum(self.link.parameters**2))


class Tangent:
    """The linearised fit, whose row i has the features gᵢ ⊗ xᵢ and Jᵢ, the derivatives in V and θ.

    For white rows, the block of V acts like a k × k matrix C times the identity, where
    C = λI + Σ gᵢgᵢᵀ/sᵢ and sᵢ = 1 + ‖xᵢ‖²·gᵢᵀC⁻¹gᵢ (El Karoui, 2013). A few sweeps solve that.

    Parameters
    ----------
    data, point
        The rows, and where to linearise.
    rounding, decay
        The distance over which kinks are rounded, and λ.
    earlier
        The tangent of the last step, whose s is a good first guess.

    Attributes
    ----------
    spread, inflation
        1 / (1 − leverage) from V alone, which is s, and from V and θ together.
    """

    def __init__(
        self,
        data: Dataset,
        point: Iterate,
        rounding: float,
        decay: float,
        earlier: "Tangent | None",
    ) -> None:
        self._data, self._point, self._rounding, self._decay = data, point, rounding, decay
        now = point.link.at(point.z, rounding)
        spread, sweeps = (earlier.spread, 2) if earlier else (np.ones(data.n), 8)
        self._outliers = doubtful(data, (data.y - now.values) * spread, spread)
        self._residuals = (data.y - now.values) * ~self._outliers
        G, J = self._G, self._J = now.gradients(), now.jacobian()
        G[:, self._outliers] = J[:, self._outliers] = 0
        for _ in range(sweeps):
            self._curvature = (G / spread) @ G.T
            factor = inverse_factor(self._curvature, decay)
            self._response = data.norms * (factor.T @ factor @ G)
            spread = 1 + np.sum(G * self._response, axis=0)
        self._model = Linearised(J * (spread**-0.5).astype(J.dtype), decay)
        self.spread: Array = spread
        self.inflation = spread / (1 - self._model.leverages(self._model.jacobian).clip(0, 0.99))

    def fit(self, least: float) -> Fit:
        """Return the fit, with each row's residual at the z that it would have if left out.

        The residuals are scaled up by their optimism, and to a loss of at least `least`.
        """
        (V, link, z), r = self._point, self._residuals
        freedom = float(np.mean(1 - 1 / self.inflation))
        unseen = self._data.y - link.at(z - (self._response * r).astype(z.dtype)).values
        unseen += r * (self.inflation - self.spread)
        factor, kept = optimism(link, freedom), ~self._outliers
        if isinstance(link, Polynomial):
            # It errs beyond the rows by its posterior variance, and its tails triple each degree.
            factor *= 1 + 3 ** (link.degree - 3) * float(np.sum(self._model.factor**2))
        unseen[kept] *= math.sqrt(max(factor, least / (np.mean(unseen[kept] ** 2) + 1e-300)))
        return Fit(V, link, unseen, self._outliers, freedom)

    def step(self, damping: float) -> tuple[Iterate, Array, float]:
        """Return the next point, its residuals, and the caution that the line search asks for.

        The caution is 0 after a full step. If no size lowers the cost, the point stays.
        """
        point, r = self._point, self._residuals
        (dV, change, dz), cost = self._direction(damping), r @ r + self._decay * point.size
        for size, caution in _STEP_SIZES.items():
            moved = Iterate(
                point.V + size * dV, point.link.moved(size * change), point.z + size * dz
            )
            new = (self._data.y - moved.link.at(moved.z, self._rounding).values) * ~self._outliers
            if new @ new + self._decay * moved.size < cost:
                return moved, new, caution
        return point, r, caution

    def _direction(self, damping: float) -> tuple[Array, Array, Array]:
        """Return the changes of V, of θ and of z that best explain the residuals.

        Conjugate gradients solve for them, with the two blocks as the preconditioner.
        """
        X, G, J, (V, link, _) = self._data.X, self._G, self._J, self._point
        size, ridge = V.size, self._decay + damping
        first = inverse_factor(self._curvature, ridge).astype(G.dtype)
        first, second = first.T @ first, self._model.solver(damping)

        def back(values: Array) -> Array:
            along = parallel.transposed_times(X, (G * values).T).T
            return np.concatenate([along.ravel(), J @ values])

        def conditioned(vector: Array) -> Array:
            along = first @ vector[:size].reshape(V.shape)
            return np.concatenate([along.ravel(), second(vector[size:])])

        scale = float(np.linalg.norm(self._residuals)) + 1e-300
        pull = self._decay / scale * np.concatenate([V.ravel(), link.parameters])
        rest = back((self._residuals / scale).astype(G.dtype)) - pull.astype(G.dtype)
        step, dz, direction = np.zeros_like(rest), np.zeros_like(G), conditioned(rest)
        power = start = float(rest @ direction)
        for _ in range(_CONJUGATE_STEPS):
            if not power > _CONJUGATE_TOLERANCE * start:
                break
            shift = parallel.times(X, direction[:size].reshape(V.shape).T).T
            image = back((G * shift).sum(axis=0) + direction[size:] @ J) + ridge * direction
            length = power / float(direction @ image)
            step, dz, rest = step + length * direction, dz + length * shift, rest - length * image
            turned = conditioned(rest)
            power, old = float(rest @ turned), power
            direction = turned + power / old * direction
        step = scale * step.astype(float)
        return step[:size].reshape(V.shape), step[size:], scale * dz

"""Gauss–Newton steps on the directions V and the link's parameters θ together.

They minimise Σ (yᵢ − link(V·xᵢ))² + λ(‖V‖² + ‖θ‖²), where λ = σ²·d falls with the noise σ² that the
residuals show. The same linearisation gives the residual that each row would have if it were left
out, so no row has to be held out to judge a fit.
"""

import math

import numpy as np

from fpca.core.links.polynomial import Polynomial
from fpca.core.links.regression import Linearised, inverse_factor
from fpca.core.links.trainable import Evaluation, Trainable
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.judge import Fit, optimism
from fpca.estimators.refinement.screen import doubtful
from fpca.numerics import parallel
from fpca.numerics.types import Array

_MOST_STEPS = 80
_CONJUGATE_STEPS, _CONJUGATE_TOLERANCE = 40, 0.003  # a step need not be exact to be good
_STEP_SIZES = {1.0: 0.0, 0.4: 0.3, 0.15: 1.5}
"""The sizes of the line search, and how far each raises the damping, in units of σ²·d."""
_RELAXING = 3  # a full step divides the damping by this
_FASTEST_COOLING, _LAG = 0.3, 10  # the noise falls no faster, unless it is so many times too high
_IDLE = (1e-6, 1e-3)  # the bounds on how little the link may read a direction that it keeps
_MOST_FREEDOM = 0.93  # nearer to interpolation, the leverages are too rough to judge a fit
_MOST_ROUNDING = 0.3  # a kink that is rounder is no longer told from a curve
_SINGLE = 1e-9  # the noise below which single precision does not do
_BALANCE_EVERY = 4  # steps
_USUAL_SIZE = 8  # ‖V‖² + ‖θ‖² for each direction, beyond which the prior widens to fit the link


def descend(
    data: Dataset, fit: Fit, noise: float, low: float, near: bool = False, effort: float = 1
) -> Fit:
    """Return the fit of least loss on the way down from `fit`.

    Parameters
    ----------
    data, fit
        The rows, and the directions and the link at which to start.
    noise
        The variance that the labels are first assumed to have around the link. It sets the weight
        decay and the rounding of kinks.
    low
        The loss at which to stop.
    near
        Whether the start is near its minimum, so that the kinks need less rounding.
    effort
        A factor on the patience, and on the most steps.
    """
    settings, V, link, spread = data.settings, fit.projection, fit.trainable, np.ones(data.n)
    width = (settings.near_rounding if near else settings.rounding) * math.sqrt(data.d / data.n)
    best, damping, stalled, mark = None, 0.0, 0, math.inf
    least = 0.0 if isinstance(link, Polynomial) else data.least_noise(len(V))  # it has no steps
    for step in range(steps := round(effort * _MOST_STEPS)):
        noise = max(noise, least)
        if step % _BALANCE_EVERY == 0 or noise < _SINGLE:
            link, V = link.balanced(V, float(np.clip(0.1 * math.sqrt(noise), *_IDLE)))
            X, dtype = (data.exact, np.float64) if noise < _SINGLE else (data.X, np.float32)
            z: Array = np.ascontiguousarray(parallel.times(X, V.T).T, dtype)
        rounding = min(_MOST_ROUNDING, width * math.sqrt(noise))
        decay = noise * data.d * min(1, _USUAL_SIZE * len(V) / _size(V, link))
        tangent = _Tangent(data, link.at(z, rounding), decay, spread, sweeps=2 if step else 8)
        fit, spread, r = tangent.judged(V, link, z, least), tangent.spread, tangent.residuals
        if best and fit.freedom > _MOST_FREEDOM:
            break
        best = fit if not best or fit.loss < best.loss else best
        level = fit.noise / (1 - fit.freedom) ** 2  # `loss` rises too fast with the freedom
        stalled, mark = (0, level) if level < settings.cooling * mark else (stalled + 1, mark)
        patience = max(effort, 1) * settings.descent_patience * min(1, 0.5 + 2 * fit.freedom)
        if best.loss <= low or stalled >= patience or step == steps - 1:
            break

        dV, change, dz = tangent.step(V, link.parameters, damping)
        cost = r @ r + decay * _size(V, link)
        for size in _STEP_SIZES:
            moved = link.moved(size * change)
            new = (data.y - moved.at(z + size * dz, rounding).values) * ~fit.outliers
            if new @ new + decay * _size(V + size * dV, moved) < cost:
                V, link, z, r = V + size * dV, moved, z + size * dz, new
                break
        rise = _STEP_SIZES[size] * data.d * max(noise, float(np.mean(r**2)))
        damping = damping + rise if rise else damping / _RELAXING
        seen = float(np.mean(r * r * tangent.inflation))
        cooled = max(seen, min(_FASTEST_COOLING * noise, _LAG * seen))
        noise = min(cooled, settings.cooling * noise) + 1e-30
    assert best is not None
    return best


def _size(V: Array, link: Trainable) -> float:
    return float(np.sum(V**2) + np.sum(link.parameters**2))


class _Tangent:
    """The linearised fit, whose row i has the features gᵢ ⊗ xᵢ and Jᵢ, the derivatives in V and θ.

    For white rows, the block of V acts like a k × k matrix C times the identity, where
    C = λI + Σ gᵢgᵢᵀ/sᵢ and sᵢ = 1 + ‖xᵢ‖²·gᵢᵀC⁻¹gᵢ (El Karoui, 2013). A few `sweeps` solve that.

    Attributes
    ----------
    residuals
        y − ŷ, or 0 where the label is doubtful.
    spread, inflation
        1 / (1 − leverage) from V alone, which is s, and from V and θ together.
    """

    def __init__(
        self, data: Dataset, now: Evaluation, decay: float, spread: Array, sweeps: int
    ) -> None:
        self._data, self._decay = data, decay
        self._outliers = doubtful(data, (data.y - now.values) * spread, spread)
        self.residuals = (data.y - now.values) * ~self._outliers
        G, J = self._G, self._J = now.gradients(), now.jacobian()
        if self._outliers.any():
            G, J = self._G, self._J = G * ~self._outliers, J * ~self._outliers
        for _ in range(sweeps):
            self._curvature = (G / spread) @ G.T
            factor = inverse_factor(self._curvature, decay)
            self._response = data.norms * (factor.T @ factor @ G)
            spread = 1 + np.sum(G * self._response, axis=0)
        self._model = Linearised(J * (spread**-0.5).astype(J.dtype), decay)
        self.spread, self.inflation = (
            spread,
            spread / (1 - self._model.leverages(self._model.jacobian).clip(0, 0.99)),
        )

    def judged(self, V: Array, link: Trainable, z: Array, least: float) -> Fit:
        """Return the fit, with each row's residual at the z that it would have if left out.

        The residuals are scaled up by their optimism, and to a loss of at least `least`.
        """
        r, freedom = self.residuals, float(np.mean(1 - 1 / self.inflation))
        unseen = self._data.y - link.at(z - (self._response * r).astype(z.dtype)).values
        unseen += r * (self.inflation - self.spread)
        factor, kept = optimism(link, freedom), ~self._outliers
        if isinstance(link, Polynomial):
            # It errs beyond the rows by its posterior variance, and its tails triple each degree.
            factor *= 1 + 3 ** (link.degree - 3) * float(np.sum(self._model.factor**2))
        unseen[kept] *= math.sqrt(max(factor, least / (np.mean(unseen[kept] ** 2) + 1e-300)))
        return Fit(V, link, unseen, self._outliers, freedom)

    def step(self, V: Array, parameters: Array, damping: float) -> tuple[Array, Array, Array]:
        """Return the changes of V, of the link's `parameters` and of z that best explain the rest.

        Conjugate gradients solve for them, with the two blocks as the preconditioner.
        """
        X, G, J, size, ridge = self._data.X, self._G, self._J, V.size, self._decay + damping
        first = inverse_factor(self._curvature, ridge).astype(G.dtype)
        first, second = first.T @ first, self._model.solver(damping)

        def back(values: Array) -> Array:
            along = parallel.transposed_times(X, (G * values).T).T
            return np.concatenate([along.ravel(), J @ values])

        def conditioned(vector: Array) -> Array:
            along = first @ vector[:size].reshape(V.shape)
            return np.concatenate([along.ravel(), second(vector[size:])])

        scale = float(np.linalg.norm(self.residuals)) + 1e-300
        pull = self._decay / scale * np.concatenate([V.ravel(), parameters])
        rest = back((self.residuals / scale).astype(G.dtype)) - pull.astype(G.dtype)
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

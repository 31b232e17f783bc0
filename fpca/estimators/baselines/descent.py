"""L-BFGS on the directions and the link together, under a weight decay that falls with the loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.estimators.baselines.problem import Problem
from fpca.nets.student import Projected, random_link
from fpca.numerics.types import Array

UNINFORMATIVE = 0.7
"""A fit whose expected loss is above this has found next to nothing."""

_SAMPLED_ROWS = 4096  # enough to average a link's gradients, or to start a link
_LINK_FREEDOM = 12  # what a direction adds to the link's degrees of freedom, beside its own d
_MOST_STAGES = 12
_STEPS = 120  # of L-BFGS in a stage
_HELD_OUT = (0.025, 0.1)  # the least and the greatest share of the rows
_FEW_ROWS = 50  # too few to test a direction on
_MANY_ROWS = 200  # for each degree of freedom of a direction
_LINK_CAN_INTERPOLATE = 640  # rows


@dataclass(frozen=True, eq=False)
class JudgedFit:
    """A trained student, with what is needed to compare it with others.

    It reads the orthonormal `directions`, the most used first. `link` is the same function of those
    coordinates, with the mean square derivatives `slopes`. `loss` is expected on fresh rows, and
    `score`, which ranks fits, adds a charge for each direction and for the link's size.
    """

    student: Projected
    directions: Array
    link: Network
    slopes: Array
    loss: float
    score: float


class Descent:
    """Trains students on the white rows of a `problem`, until the expected loss is at the `goal`.

    With `hold_out`, some rows are kept from training, to judge the fits.
    """

    def __init__(
        self, problem: Problem, goal: float, rng: np.random.Generator, hold_out: bool = True
    ) -> None:
        n, d = problem.distinct, problem.X.shape[1]
        self.goal, self.rng, self.freedom_per_direction = goal, rng, d + _LINK_FREEDOM
        # A few rows expose a fit that merely interpolates. Under 3d rows, none can be spared.
        fewest = _HELD_OUT[0] * n if n >= 3 * d else 0
        spare = np.clip(n - 8 * self.freedom_per_direction, fewest, _HELD_OUT[1] * n)
        held = int(spare) if hold_out else 0
        (self.X, self.y), self.held_out = problem.split(held)
        self.n = n - held  # the training rows, of which copies count as one

    def started(
        self, directions: Array, widths: Sequence[int], activation: str, loss: float
    ) -> JudgedFit:
        """Train a new link on frozen `directions`, and then both. `loss` sets the first decay."""
        z, y = self.X[:_SAMPLED_ROWS] @ directions.T, self.y[:_SAMPLED_ROWS]
        student = Projected(random_link(len(directions), widths, self.rng, activation))
        link = student.trained(z, y, 0.1 * self._decay(loss), _STEPS // 3).link
        return self.annealed(Projected(link, directions), loss)

    def annealed(self, student: Projected, loss: float) -> JudgedFit:
        """Train while the loss falls, each time under the weight decay that suits the last loss."""
        loss *= 0.3
        best = fit = self._stage(student, loss)
        for _ in range(_MOST_STAGES):
            if fit.loss <= self.goal:
                break
            loss = float(np.clip(fit.loss, loss / 10, loss / 2))
            fit = self._stage(fit.student, loss)
            if not fit.loss < 0.8 * best.loss:
                return fit if fit.loss * (1 + self._link_charge(fit.link)) < best.loss else best
            best = fit
        return best

    def finished(self, fit: JudgedFit) -> JudgedFit:
        """Train on all rows a fit that was made on a part of them."""
        if fit.loss <= self.goal:
            return self._stage(fit.student, 0.3 * fit.loss, _STEPS // 4)
        fit = self.annealed(fit.student, fit.loss)
        many_rows = self.n >= _MANY_ROWS * self.freedom_per_direction
        if not (many_rows and self.goal < fit.loss < UNINFORMATIVE):
            return fit
        # Label noise keeps the loss high, and kinks that are rounded to match it leave a bias that
        # no n removes. So the last stage rounds them only as far as the sampling error.
        decay = self._decay(fit.loss)
        student = fit.student.trained(self.X, self.y, decay, _STEPS, 2 * math.sqrt(decay))
        return self._judged(student, decay)

    def _stage(self, student: Projected, loss: float, steps: int = _STEPS) -> JudgedFit:
        decay, rounding = self._decay(loss), min(0.1, 2 * math.sqrt(loss))
        return self._judged(student.trained(self.X, self.y, decay, steps, rounding), decay)

    def _decay(self, loss: float) -> float:
        """Return the decay of a Gaussian prior on unit directions, if `loss` were label noise."""
        return min(loss, 1) * self.freedom_per_direction / self.n

    def _link_charge(self, link: Network) -> float:
        """Return the share of the loss that this link could lose just by fitting noise."""
        return min(0.25, sum(layer.size for layer in link.weights) / (2 * self.n))

    def _judged(self, student: Projected, decay: float) -> JudgedFit:
        """Expect the worse of the held-out loss and that of generalised cross-validation."""
        assert student.projection is not None
        gradients = student.link.gradients(self.X[:_SAMPLED_ROWS] @ student.projection.T)
        outer_product = gradients.T @ gradients / len(gradients)
        if self.n <= _LINK_CAN_INTERPOLATE:
            freedom = student.degrees_of_freedom(self.X, decay)
        else:  # with many rows, the directions' freedom is all that counts
            values = np.linalg.eigvalsh(outer_product).clip(0)
            freedom = self.freedom_per_direction * float(np.sum(values / (values + decay)))
        used = freedom / self.n
        loss = _loss(student, self.X, self.y) / max(1 - used, 1e-3) ** 2
        loss = max(loss, _loss(student, *self.held_out), 1e-12)

        basis, triangle = np.linalg.qr(student.projection.T)
        slopes, vectors = np.linalg.eigh(triangle @ outer_product @ triangle.T)
        directions = (basis @ vectors).T[::-1]
        link = student.link.after(student.projection @ directions.T)
        score = loss * (1 + 2 * used + self._link_charge(link))
        return JudgedFit(student, directions, link, slopes[::-1], loss, score)


def pruned(descent: Descent, fit: JudgedFit) -> JudgedFit:
    """Drop the weakest directions of `fit`, for as long as it is no worse for losing them."""
    while len(fit.directions) > 1 and _last_is_weak(descent, fit):
        idle = fit.slopes < 0.01 * fit.loss
        count = max(1, len(fit.directions) - max(1, idle.sum()))
        smaller = descent.annealed(_restricted(fit, count), fit.loss)
        if smaller.score > fit.score and not idle.any() and _last_is_needed(descent, fit):
            break
        fit = smaller
    return fit


def _last_is_weak(descent: Descent, fit: JudgedFit) -> bool:
    """Judge by slope and by effect, since kinks that nearly cancel are steep but change little."""
    X = descent.X[:_SAMPLED_ROWS]
    own, swapped = _swapping_last(fit, X, np.roll(np.arange(len(X)), 1))
    return bool(min(fit.slopes[-1], np.mean((own - swapped) ** 2)) < 30 * fit.loss)


def _last_is_needed(descent: Descent, fit: JudgedFit) -> bool:
    """Say whether the loss rises by more than chance when that coordinate comes from another row.

    A wider fit can also win by a luckier descent, which says nothing of the direction.
    """
    X, y = descent.held_out if len(descent.held_out[1]) >= _FEW_ROWS else (descent.X, descent.y)
    own, swapped = _swapping_last(fit, X, descent.rng.permutation(len(y)))
    rises = (swapped - y) ** 2 - (own - y) ** 2
    sure_rise = rises.mean() - 1.5 * rises.std() / math.sqrt(len(y))
    return bool(sure_rise > 8 * fit.loss * descent.freedom_per_direction / descent.n)


def _swapping_last(fit: JudgedFit, X: Array, others: Array) -> tuple[Array, Array]:
    """Predict as usual, and with each row's last coordinate taken from its row in `others`."""
    z = X @ fit.directions.T.astype(np.float32)
    return fit.link(z), fit.link(np.column_stack([z[:, :-1], z[others, -1]]))


def _restricted(fit: JudgedFit, count: int) -> Projected:
    """Keep the `count` leading directions, with the norm still shared between the layers."""
    assert fit.student.projection is not None
    kept = Subspace(fit.directions[:count])
    left, sizes, right = np.linalg.svd(kept.coordinates(fit.student.projection), False)
    return Projected(fit.student.link.after(left), sizes[:, None] * right @ kept.basis)


def _loss(student: Projected, X: Array, y: Array) -> float:
    return float(np.sum((student(X) - y) ** 2)) / max(len(y), 1)

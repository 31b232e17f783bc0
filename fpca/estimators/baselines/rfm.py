"""The recursive feature machine."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import linalg

from fpca.core.links.kernels import KERNELS, KernelLink, gradient_metric, of_length, row_blocks
from fpca.core.predictor import Predictor
from fpca.core.source import Rows, Source
from fpca.estimators.base import Predicting, Projecting
from fpca.estimators.baselines.problem import Problem
from fpca.estimators.specimens import groups_of
from fpca.numerics import checks, copies
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array
from fpca.schema.names import unknown

_Setting: TypeAlias = tuple[float, float]  # the kernel's length, and the penalty

_LENGTHS = {"laplace": 5.0, "matern": 1.0, "rbf": 0.5}  # over the rows' distance from their mean
_FIRST_RIDGES, _LEAST_RIDGE = (3e-3, 0.1, 1.0), 1e-7
_MOVES = ((1, 0.1), (2, 1), (1, 10), (0.5, 1))  # factors on the length and the penalty, in turn
_FLOOR = 1e-3  # the share of the metric that stays equal in all directions
_HELD_OUT = 50, 1000  # a tenth of the rows is held out, within these bounds and at most a fifth
_HEAT = 4  # steps, after which half of the runners leave the race
_PLATEAU = 0.7  # of the loss of a constant, above which the directions may not be found yet
_PATIENCE, _PROGRESS = 6, 0.98  # a runner stops after so many steps without this gain


@dataclass(eq=False, repr=False)
class RFM(Predicting, Projecting):
    """The recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin (2024).

    It fits kernel ridge regression, measures distance by the mean outer product of that fit's
    gradients, and repeats. Each kernel and power enters a race on held-out rows, which also
    chooses the bandwidth and the penalty at each step, and the number of steps. The winner is then
    repeated on all rows. A fit that learns its rows by heart can find the directions many steps
    later, so the runners of the first power are not tuned or stopped while their loss is high.

    Labels with heavy tails, such as those of He₄, make the held-out loss a poor guide.

    Parameters
    ----------
    kernels
        The kernels to try: the authors' 'laplace', 'matern', or 'rbf', which suits smooth links.
    powers
        The powers of the outer product to try. The authors' is 1.
    steps
        The most fits in turn. With 1, this is plain kernel ridge regression.
    landmarks
        Each fit is exact up to twice this n, since that is quicker. Past it, the predictor is
        spanned by this many rows.
    n_components
        The number of directions in `components_`, which do not affect the predictions. None cuts
        the outer product's eigenvalues at their largest ratio.
    whiten
        Whether to make X white first. 'scale' only gives each column mean 0 and variance 1.
    random_state
        The seed that chooses the held-out rows and the landmarks.

    Attributes
    ----------
    components_
        The leading eigenvectors of the last outer product, as rows in the coordinates of X.
    kernel_, power_, steps_
        What the race chose.
    predictor_
        The learned function, as a `Predictor`.
    """

    label = "RFM"
    csq = False

    kernels: Sequence[str] = ("laplace", "rbf")
    powers: Sequence[float] = (1.0, 0.5)
    steps: int = 40
    landmarks: int = 2000
    n_components: int | None = None
    whiten: bool | str = True
    random_state: Any = 0

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        if isinstance(self.kernels, str) or not len(self.kernels):
            raise ValueError(f"kernels must be a list such as ['laplace'], not {self.kernels!r}.")
        for name in (name for name in self.kernels if name not in _LENGTHS):
            raise ValueError(unknown("kernel", str(name), _LENGTHS))
        checks.positives("powers", self.powers)
        checks.whole("steps", self.steps)
        if self.n_components is not None:
            checks.whole("n_components", self.n_components)
        count, d = min(2 * checks.whole("landmarks", self.landmarks), source.n), source.d
        return Cost(8 * (count * (6 * count + 2048) + 6 * source.n * d + 16 * d**2))

    def _fit(self, rows: Rows) -> None:
        self.preflight(rows)
        if self.n_components is not None:
            checks.whole("n_components", self.n_components, most=self.n_features_in_)
        order = self._rng().permutation(rows.n)
        groups = copies.renumbered(groups_of(rows)[order])
        problem = Problem(rows.X[order], rows.y[order], groups, 0.0, 1.0)
        self.kernel_, self.power_, settings = self._race(problem)
        metric, self.steps_ = np.eye(rows.d), len(settings)
        for setting in settings:
            (link,) = _fits(problem.X, problem.y, self.kernel_, metric, [setting], self.landmarks)
            metric = gradient_metric(link.gradients(problem.X), _FLOOR, self.power_)
        sizes = np.linalg.norm(metric[::-1], axis=1)
        count = int(self.n_components or 1 + np.argmax(np.r_[sizes[:-1] / sizes[1:], 1]))
        self.components_ = self._components((metric[::-1] / sizes[:, None])[:count], count)
        if self._whitening:
            link = link.after(self._whitening.matrix.T, self._whitening.shift)
        self.predictor_ = Predictor(link)

    def _race(self, problem: Problem) -> tuple[str, float, list[_Setting]]:
        """Return the kernel, the power and each step's setting that lead to the least loss."""
        count = math.ceil(min(np.clip(problem.distinct / 10, *_HELD_OUT), problem.distinct / 5))
        train, held_out = problem.split(count)
        plateau = _PLATEAU * np.mean((held_out[1] - train[1].mean()) ** 2)
        left = runners = [
            _Runner(kernel, float(power), np.eye(problem.X.shape[1]), [], [])
            for power, kernel in itertools.product(self.powers, self.kernels)
        ]

        def waits(one: _Runner) -> bool:
            return one.power == self.powers[0] and min(one.losses, default=math.inf) > plateau

        for step in range(1, int(self.steps) + 1):
            for runner in left:
                runner.step(train, held_out, self.landmarks, is_tuned=not waits(runner))
            left = [one for one in left if waits(one) or not one.has_stalled]
            if step % _HEAT == 0 and min(min(one.losses) for one in runners) < plateau:
                left = sorted(left, key=lambda one: min(one.losses))[: math.ceil(len(left) / 2)]
        best = min(runners, key=lambda one: min(one.losses))
        return best.kernel, best.power, best.settings[: 1 + int(np.argmin(best.losses))]


@dataclass(eq=False)
class _Runner:
    """One kernel and power, with the next metric, and each step's setting and held-out loss."""

    kernel: str
    power: float
    metric: Array
    settings: list[_Setting]
    losses: list[float]

    @property
    def has_stalled(self) -> bool:
        before = min(self.losses[:-_PATIENCE], default=math.inf)
        return min(self.losses) >= _PROGRESS * before

    def step(
        self, train: tuple[Array, Array], held: tuple[Array, Array], landmarks: int, is_tuned: bool
    ) -> None:
        """Fit with the last setting and with one of its neighbours, and go on from the better."""
        tried = [(_LENGTHS[self.kernel], ridge) for ridge in _FIRST_RIDGES]
        if self.settings:
            (length, ridge), move = self.settings[-1], _MOVES[len(self.settings) % len(_MOVES) - 1]
            tried = [(length, ridge), (length * move[0], max(ridge * move[1], _LEAST_RIDGE))]
        links = list(
            _fits(*train, self.kernel, self.metric, tried[: None if is_tuned else 1], landmarks)
        )
        losses = [float(np.mean((link(held[0]) - held[1]) ** 2)) for link in links]
        best = int(np.argmin(losses))
        self.settings.append(tried[best])
        self.losses.append(losses[best])
        self.metric = gradient_metric(links[best].gradients(train[0]), _FLOOR, self.power)


def _fits(
    X: Array, y: Array, kernel: str, metric: Array, settings: list[_Setting], landmarks: int
) -> Iterator[KernelLink]:
    """Yield kernel ridge regression under each setting. The first rows are its landmarks."""
    mean, zeros = float(y.mean()), np.zeros(len(metric))
    for length, alike in itertools.groupby(settings, key=lambda setting: setting[0]):
        scaled = of_length(metric, X, length)
        points = X @ scaled.T
        centres = points if len(X) <= 2 * landmarks else points[: int(landmarks)]
        gram, right, identity = KERNELS[kernel](centres, centres), y - mean, np.eye(len(centres))
        if is_partial := len(centres) < len(X):  # in a basis whose kernel norm is the plain one
            root = np.linalg.cholesky(gram + _LEAST_RIDGE * identity)
            gram, right = np.zeros(gram.shape), np.zeros(len(centres))
            for rows in row_blocks(len(X), len(centres)):
                values = KERNELS[kernel](centres, points[rows])
                values = linalg.solve_triangular(root, values, lower=True, check_finite=False)
                gram += values @ values.T
                right += values @ (y[rows] - mean)
        for _, ridge in alike:
            factor = linalg.cho_factor(gram + ridge * identity, check_finite=False)
            weights = linalg.cho_solve(factor, right, check_finite=False)
            if is_partial:
                weights = linalg.solve_triangular(root.T, weights, check_finite=False)
            yield KernelLink(kernel, scaled, zeros, centres, weights, zeros, mean)

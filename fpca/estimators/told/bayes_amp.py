"""Bayes-optimal message passing, which shows at finite d what the limit promises as d → ∞."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from fpca.core.source import Rows
from fpca.data.noise import LabelNoise
from fpca.estimators.base import Staged
from fpca.estimators.told.base import Told, ToldLaw
from fpca.messages.channel import Channel
from fpca.messages.drawn_link import DrawnLink
from fpca.messages.iteration import Fields, State, gaussian_prior, pass_messages
from fpca.messages.known_link import KnownLink
from fpca.messages.quadrature import gaussian_draws, matrix_power
from fpca.numerics import checks
from fpca.numerics.types import Array

_FIRST_OVERLAP = 0.1  # the overlap that a later start assumes, so that it moves off at once
_CAUTIONS = (1.0, 1.3, 1.15, 1.5)  # the factors on V of later starts; 1 is Bayes-optimal
_NEAR_PEAK = 0.05  # log-likelihoods that differ by less are equal within their sampling error
_LOST = 0.6  # a start is given up when its log-likelihood falls this far below its peak
_EXACT = 1e-6  # the test loss at which a fit without noise is finished
_AGREEMENT = 0.25  # the relative square difference within which two starts agree
_DRAWS, _BLOCK = 128, 512


@dataclass(eq=False, repr=False)
class BayesAMP(RegressorMixin, Told, Staged):  # type: ignore[misc]
    """Approximate message passing that is told the link and the noise.

    Use it to see how well a method could do at your d if it did not have to learn the link. As
    d → ∞ its loss follows `fpca.theory.optimal_curve` (Barbier, Krzakala, Macris, Miolane and
    Zdeborová, 2019; Aubin and others, 2018).

    It begins with the plain iteration, whose steps `fpca.theory.amp_limit` predicts. At finite d
    that can become sure of a wrong answer. So damped runs from new random starts follow, until one
    has a loss of 1e-6 or three agree. Most of them overstate their own uncertainty, which makes
    them slower to settle. The run that best predicts each label from the other rows is kept.

    On a network with one very weak direction, every start may miss it. The loss then stays far
    above the limit, and the fit takes over ten times as long. Random labels are known only by how
    often each of about 64 ranges occurs at up to 8,192 points z. So the fit falls short where they
    are nearly exact, and at a high overlap from k = 3 up: on a staircase its loss was 1.4 times the
    limit's at k = 3, and 3.6 times at k = 4. Additive randomness loses nothing as `noise`.

    `staged_fit` yields each step. After the plain iteration, the fit is the best state so far.

    Parameters
    ----------
    link
        A teacher's `link`, or any function from rows of shape (n, k) to n clean labels.
    noise
        The standard deviation of Gaussian label noise, or any `LabelNoise`.
    n_components
        k, which is at most 8. It is needed only if `link` is a plain function.
    starts
        The most damped runs.
    steps
        The most steps from each start.
    whiten
        Whether to give X the mean 0 and the covariance I first.
    random_state
        The seed for the starts and the draws.
    draw
        The teacher's `draw`, if its labels are random. The link is then their mean.

    Attributes
    ----------
    components_
        k orthonormal rows, in the coordinates of X.
    covariance_
        The k × k covariance of a fresh z around its estimate.
    n_iter_
        The number of steps, over all starts.
    stop_reason_
        Why no further start was made, in words.
    """

    label = "Message passing, told the link"

    link: Any = None
    noise: float | LabelNoise = 0.0
    n_components: int | None = None
    starts: int = 8
    steps: int = 500
    whiten: bool = True
    random_state: Any = 0
    draw: Any = None

    def predict(self, X: ArrayLike) -> Array:
        """Return the posterior mean of the clean label of each row of X."""
        means = self._whitened(X) @ self._projection.T
        return _label_moments(self._told, means, self.covariance_)[0]

    def _fit(self, rows: Rows) -> None:
        for _ in self._stages(rows):
            pass

    def _stages(self, rows: Rows) -> Iterator[int]:
        starts, steps = checks.whole("starts", self.starts), checks.whole("steps", self.steps)
        self._told, rng = self._model(rows), self._rng()
        model, y = self._told, self._told.snapped(rows.y)
        channel: Channel = (
            DrawnLink(model.sample, model.k, model.noise, y, rng)
            if model.draw
            else KnownLink(model.link, model.k, model.noise, y, rng)
        )
        fresh = rng.standard_normal((_BLOCK, rows.d))
        plain = _Start(overlap=model.k / (rows.d + model.k), caution=1.0, damping=0.0)
        later = (_Start(_FIRST_OVERLAP, caution, 0.5) for caution in itertools.cycle(_CAUTIONS))
        attempts: list[_Attempt] = []
        self.stop_reason_, self.n_iter_ = None, 0
        for start in [plain, *itertools.islice(later, starts)]:
            before = self.n_iter_
            record = max((one.likelihood for one in attempts), default=-math.inf)
            for step in itertools.islice(_run(rows.X, y, model, channel, start, rng), steps + 1):
                self.n_iter_ = before + step.number
                if step.state.posterior.log_likelihood > record:
                    self._hold(step.state)
                yield self.n_iter_
            attempts.append(_Attempt.of(step.kept, model, fresh))
            best = max(attempts, key=lambda one: one.likelihood)
            if step.is_exact:
                best, self.stop_reason_ = attempts[-1], "the fit is exact"
            elif sum(best.agrees_with(one) for one in attempts) >= 3:
                self.stop_reason_ = "three starts agree"
            elif step.number == steps and best is attempts[-1]:
                self.stop_reason_ = "the best start still gained when its steps ran out"
            self._hold(best.state)
            if self.stop_reason_:
                return
        self.stop_reason_ = "every start was used"

    def _hold(self, state: State) -> None:
        """Make `state` the fit."""
        self._projection, self.covariance_ = state.projection, state.covariance
        self.components_ = self._components(state.projection, self._told.k)


class _Start(NamedTuple):
    """The overlap that a start assumes, its factor on V, and the share of old fields it keeps."""

    overlap: float
    caution: float
    damping: float


class _Step(NamedTuple):
    """The steps of a start so far, its present state and its best, and whether that is exact."""

    number: int
    state: State
    kept: State
    is_exact: bool


@dataclass(frozen=True, eq=False)
class _Attempt:
    """The result of one start, with the mean and variance that it gives to some fresh labels."""

    state: State
    means: Array
    variances: Array

    @classmethod
    def of(cls, state: State, model: ToldLaw, fresh: Array) -> Self:
        """Return the attempt that ended in `state`, given the `fresh` rows of X."""
        return cls(state, *_label_moments(model, fresh @ state.projection.T, state.covariance))

    @property
    def likelihood(self) -> float:
        """The mean log-likelihood of a label, as the other rows predict it."""
        return self.state.posterior.log_likelihood

    def agrees_with(self, other: "_Attempt") -> bool:
        """Return whether the predictions differ little, relative to their spread and error."""
        scale = min(self.variances.mean(), self.means.var())
        return bool(np.mean((self.means - other.means) ** 2) <= _AGREEMENT * scale)


def _run(
    X: Array, y: Array, model: ToldLaw, channel: Channel, start: _Start, rng: np.random.Generator
) -> Iterator[_Step]:
    """Yield the steps from one random start, until it is exact or no longer gains."""
    k, d = model.k, X.shape[1]
    projection = rng.standard_normal((k, d)) * math.sqrt(start.overlap / d)
    V, prior = (1 - start.overlap) * np.eye(k), partial(_frame_prior, start.caution)
    states = pass_messages(X, channel, projection, V, prior, start.damping)
    # A random start has the overlap 1/d, which grows by a factor at each step. Near the weak
    # threshold a run may also wander for long before it finds the teacher.
    patience = (10 + 4 * math.log(d)) * (1 if start.caution == 1 else 3)
    kept, peak, reached, last_gain = next(states), -math.inf, np.full(2, -math.inf), 0
    yield _Step(0, kept, kept, False)
    for step, state in enumerate(states, 1):
        is_exact, likelihood = _is_exact(model, state, y), state.posterior.log_likelihood
        peak = max(peak, likelihood)
        if is_exact or likelihood > peak - _NEAR_PEAK:
            kept = state
        yield _Step(step, state, kept, is_exact)
        progress = np.array([likelihood, -np.linalg.slogdet(state.covariance)[1] / k])
        if np.any(progress > reached + _NEAR_PEAK):
            reached, last_gain = np.maximum(reached, progress), step
        if is_exact or step - last_gain > patience or not likelihood > peak - _LOST:
            return


def _frame_prior(caution: float, fields: Fields) -> tuple[Array, Array]:
    """Return the prior's step for orthonormal directions, with V/(1 − V) times `caution`.

    The Gaussian prior gives WᵀW/d = I − V only as d → ∞. At finite d the labels of a steep link
    correct the length of W very slowly, so the equality is imposed as V becomes small.
    """
    gain, V = gaussian_prior(fields)
    W, (values, vectors) = fields.B @ gain, np.linalg.eigh(V)
    gram = W.T @ W / len(W) + 1e-9 * np.eye(len(V))
    wanted = gram + (1 - values[-1]) ** 4 * (np.eye(len(V)) - V - gram)
    gain = gain @ matrix_power(gram, -0.5) @ matrix_power(wanted, 0.5)
    return gain, (vectors * (caution * values / (1 + (caution - 1) * values))) @ vectors.T


def _is_exact(model: ToldLaw, state: State, y: Array) -> bool:
    """Return whether the other rows predict each genuine label, and leave no doubt about it."""
    if model.noise.noise or model.draw or np.linalg.eigvalsh(state.covariance)[0] > 100 * _EXACT:
        return False
    errors = np.sort((model.link(state.means) - y) ** 2)
    genuine = errors[: math.ceil(len(y) * (1 - model.noise.outliers) ** 3)]
    doubt = _label_moments(model, state.means[:32], state.covariance)[1]
    return bool(max(genuine.mean(), doubt.mean()) < _EXACT * model.variance)


def _label_moments(model: ToldLaw, means: Array, covariance: Array) -> tuple[Array, Array]:
    """Return the mean and variance of row i's clean label, if z ~ N(means[i], covariance)."""
    moves = gaussian_draws(1, _DRAWS, model.k, np.random.default_rng(0))[0]
    moves = moves @ matrix_power(covariance, 0.5)
    moments = []
    for block in np.array_split(means, math.ceil(len(means) / _BLOCK)):
        labels = model.link((block[:, None] + moves).reshape(-1, model.k)).reshape(len(block), -1)
        moments.append([labels.mean(axis=1), labels.var(axis=1)])
    mean, variance = np.hstack(moments)
    return mean, variance

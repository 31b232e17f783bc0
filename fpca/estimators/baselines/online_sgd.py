"""Stochastic gradient descent on square loss, in one pass over the samples."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from fpca.core.activations import activation_named
from fpca.core.network import Network
from fpca.core.source import Blocks, Rows, Source
from fpca.dynamics.sgd import Course, Reader, Runs, Snapshot
from fpca.estimators.base import Predicting, Staged
from fpca.estimators.baselines.kernel import Ridge
from fpca.numerics import checks, copies
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_STEPS = 2.0 ** np.arange(-8, -1)
_JUDGED = 0.1  # the last share of the pass, on which the step sizes are compared
_MOST_STAGES = 70  # in a pass over 10⁸ samples
_MOST = {"gradient_noise": 1000, "step_exponent": 8, "cooling": 1, "ridge_share": 1}
_OF_THE_COURSE = ("gradient_noise", "cooling", "bias", "frozen", "unit_rows")


class OnlineSGD(Predicting, Staged):
    """A network with one hidden layer, trained by SGD that sees each sample once.

    Each step subtracts the step size times the gradient of ½·mean (F̂ − y)² over a batch. The
    defaults make a strong rival. The other settings give SGD as Saad and Solla (1995) or Ben Arous,
    Gheissari and Jagannath (2021) analyse it.

    Unless `step` is given, several step sizes run side by side on the same pass. The one that is
    kept has the least loss on the last tenth of the distinct rows. Each batch is scored before it
    is learned from, so tuning takes no samples. `staged_fit` then shows the run that was kept.

    Parameters
    ----------
    width
        The number of hidden units.
    batch_size
        The number of samples in each step. None takes one step on all of them.
    gradient_noise
        The standard deviation of Gaussian noise on each entry of each gradient.
    step
        The step size. None tunes it.
    whiten
        Whether to make X white first. A source is never whitened.
    random_state
        The seed of the start and of the noise.
    step_exponent
        A given `step` is divided by d to this power.
    cooling
        The last share of the pass, over which the step falls to zero. 0 keeps it constant.
    activation
        'relu', 'tanh', 'erf' or 'gelu'.
    bias
        Whether the layers have biases.
    frozen
        Whether the second layer stays as it starts.
    unit_rows
        Whether each row of the first layer has norm 1, at the start and after each step.
    start_norms
        The norm of each layer at the start. The first layer is Gaussian, and the weights of the
        second are equal in size and alternate in sign.
    standardise
        Whether the network learns labels of mean 0 and variance 1, or y as it is.
    ridge_share
        The last share of the samples, which SGD leaves for a ridge regression that then replaces
        the second layer.

    Attributes
    ----------
    network_
        The learned `Network`. It gives the mean label if every step size diverged.
    predictor_
        The same function, as a `Predictor`.
    step_
        The step size, as chosen or after the division by a power of d.
    n_samples_seen_
        The number of samples used so far.
    course_
        The start and the rule of the run, or None if whitening or ridge took part in it.
    stop_reason_
        'diverged', or None.
    """

    label = "Online SGD"
    csq = True
    repeats = 1
    _dtypes = (np.float64, np.float32)

    def __init__(
        self,
        width: int = 128,
        batch_size: int | None = 8,
        gradient_noise: float = 0.0,
        step: float | None = None,
        whiten: bool = True,
        random_state: Any = 0,
        *,
        step_exponent: float = 0.0,
        cooling: float = 0.3,
        activation: str = "relu",
        bias: bool = True,
        frozen: bool = False,
        unit_rows: bool = False,
        start_norms: Sequence[float] = (3.0, 3.0),
        standardise: bool = True,
        ridge_share: float = 0.0,
    ) -> None:
        self.width = width
        self.batch_size = batch_size
        self.gradient_noise = gradient_noise
        self.step = step
        self.whiten = whiten
        self.random_state = random_state
        self.step_exponent = step_exponent
        self.cooling = cooling
        self.activation = activation
        self.bias = bias
        self.frozen = frozen
        self.unit_rows = unit_rows
        self.start_norms = start_norms
        self.standardise = standardise
        self.ridge_share = ridge_share

    def fit_source(self, source: Source) -> Self:
        """Learn from a `source` of rows, such as a stream, in memory that does not grow with n."""
        with self._all_or_nothing():
            self.n_features_in_ = source.d
            self._fit(source)
        return self

    def staged_fit_source(self, source: Source) -> Iterator[int]:
        """Do as `fit_source` does, and yield the steps so far as `staged_fit` does."""
        with self._all_or_nothing():
            self.n_features_in_ = source.d
            yield from self._stages(source)

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        if not isinstance(source, Blocks):
            raise ValueError("SGD learns from the rows themselves: use source=rows or stream.")
        self._check()
        if self._for_ridge(source) == source.n:
            raise ValueError(f"ridge_share leaves SGD none of the {source.n} samples.")
        width, runs = int(self.width), len(_STEPS) if self.step is None else 1
        held = min(int(self.batch_size or source.n) + self._for_ridge(source), source.n)
        networks = (16 + 4 * _MOST_STAGES * (runs > 1)) * runs * width * source.d
        rows = 32 * held * (source.d + runs * width)
        return Cost(networks + rows + 40 * source.n * source.in_memory)

    def _check(self) -> None:
        checks.whole("width", self.width)
        activation_named(self.activation)
        if self.batch_size is not None:
            checks.whole("batch_size", self.batch_size)
        if self.step is not None:
            checks.positive("step", self.step)
        elif self.batch_size is None or self.ridge_share or self.step_exponent:
            raise ValueError(
                "Give a step: it is not tuned with step_exponent, ridge_share or batch_size=None."
            )
        for name, most in _MOST.items():
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= most):
                raise ValueError(f"{name} must be a number from 0 to {most}, not {value!r}.")
        for name in ("bias", "frozen", "unit_rows", "standardise"):
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        if len(checks.positives("start_norms", self.start_norms)) != 2:
            raise ValueError(f"start_norms needs one norm for each layer, not {self.start_norms}.")

    def _fit(self, rows: Source) -> None:
        for _ in self._stages(rows, every=False):
            pass

    def _stages(self, rows: Any, every: bool = True) -> Iterator[int]:
        self.preflight(rows)
        # A teacher drawn from the same seed would otherwise lie along the first rows of the start.
        rng, reader = self._rng().spawn(1)[0], Reader(rows)
        course = self._course(rows, rng)
        runs = Runs(course, _STEPS if self.step is None else np.array([course.step]), rng)
        stages = runs.stages(reader, _late(rows) if self.step is None else None)
        states: Iterable[Snapshot] = (runs.snapshot() for _ in stages if every or runs.is_over)
        if self.step is None:  # which run to show is known only at the end
            states = list(states)
        best = runs.best()
        self.step_ = float(runs.sizes[best])
        is_all = not (self._whitening or self.ridge_share)
        self.course_ = replace(course, step=self.step_) if is_all else None
        for state in states:
            network = runs.network(best, state)
            self._show(network or Network.constant(course.mean, rows.d), state.seen)
            self.stop_reason_ = None if network else "diverged"
            yield state.steps
        if network and self.ridge_share:
            self._show(_with_ridge(network, *reader.take(rows.n - course.n)), rows.n)
            yield state.steps + 1

    def _show(self, network: Network, seen: int) -> None:
        if self._whitening:
            network = network.after(self._whitening.matrix.T, self._whitening.shift)
        self.network_, self.n_samples_seen_ = network, seen

    def _course(self, source: Blocks, rng: np.random.Generator) -> Course:
        n, d, width = source.n - self._for_ridge(source), source.d, int(self.width)
        batch = n if self.batch_size is None else int(self.batch_size)
        first, second = (norm / math.sqrt(width) for norm in self.start_norms)
        hidden = rng.normal(0, first / math.sqrt(d), (width, d))
        if self.unit_rows:
            hidden /= np.linalg.norm(hidden, axis=1, keepdims=True)
        start = Network([hidden, second * (-1.0) ** np.arange(width)], None, self.activation)
        mean, scale = _label_moments(source) if self.standardise else (0.0, 1.0)
        step = math.nan if self.step is None else self.step / d**self.step_exponent
        rule = {name: getattr(self, name) for name in _OF_THE_COURSE}
        return Course(start, mean, scale, n, step, batch, int(self.repeats), **rule)

    def _for_ridge(self, source: Source) -> int:
        return math.ceil(self.ridge_share * source.n)


class ReusedSGD(OnlineSGD):
    """`OnlineSGD` that takes several steps on each batch before it moves on to the next.

    A later step sees weights that already depend on the batch's labels, so it is not linear
    in them. That takes SGD past the CSQ bound, as Arnaboldi, Dandi, Krzakala, Pesce and Stephan
    (2024) show for a variant with two steps on each sample. It has the attributes of `OnlineSGD`.

    Parameters
    ----------
    repeats
        The number of steps on each batch.
    width, batch_size, gradient_noise, step, whiten, random_state
        As in `OnlineSGD`.
    step_exponent, cooling, activation, bias, frozen, unit_rows
        As in `OnlineSGD`.
    start_norms, standardise, ridge_share
        As in `OnlineSGD`.
    """

    label = "SGD, batches reused"
    csq = False

    def __init__(
        self,
        repeats: int = 4,
        width: int = 128,
        batch_size: int | None = 8,
        gradient_noise: float = 0.0,
        step: float | None = None,
        whiten: bool = True,
        random_state: Any = 0,
        *,
        step_exponent: float = 0.0,
        cooling: float = 0.3,
        activation: str = "relu",
        bias: bool = True,
        frozen: bool = False,
        unit_rows: bool = False,
        start_norms: Sequence[float] = (3.0, 3.0),
        standardise: bool = True,
        ridge_share: float = 0.0,
    ) -> None:
        super().__init__(
            *(width, batch_size, gradient_noise, step, whiten, random_state),
            step_exponent=step_exponent,
            cooling=cooling,
            activation=activation,
            bias=bias,
            frozen=frozen,
            unit_rows=unit_rows,
            start_norms=start_norms,
            standardise=standardise,
            ridge_share=ridge_share,
        )
        self.repeats = repeats

    def _check(self) -> None:
        checks.whole("repeats", self.repeats, least=2)
        super()._check()


def _label_moments(source: Blocks) -> tuple[float, float]:
    """Return the mean and the standard deviation of the first blocks whose labels differ."""
    first = None
    for _, y in source.blocks():
        first = y if first is None else first
        if np.ptp(labels := np.concatenate([first, y])):
            return float(labels.mean()), float(labels.std())
    raise ValueError("The labels y are constant, so they depend on no direction.")


def _late(source: Blocks) -> Callable[[Array], Array]:
    """Return a test of whether rows, given by their numbers, judge the step sizes.

    A copy of an earlier row never does, since a run that had memorised the row would look best.
    """
    if not isinstance(source, Rows):
        return lambda rows: rows >= math.floor((1 - _JUDGED) * source.n)
    groups = copies.groups(*source.original)[slice(None) if source.order is None else source.order]
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    is_late = np.zeros(source.n, bool)
    is_late[firsts[math.floor((1 - _JUDGED) * len(firsts)) :]] = True
    return is_late.__getitem__


def _with_ridge(network: Network, X: Array, y: Array) -> Network:
    """Return the `network` with the second layer that ridge regression fits on its features."""
    first, bias = network.weights[0], network.biases[0]
    features = activation_named(network.activation)(X @ first.T + bias)
    linear = Ridge(whiten=False).fit(features, y).network_
    return Network([first, *linear.weights], [bias, *linear.biases], network.activation)

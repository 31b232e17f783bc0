"""Stochastic gradient descent, in one pass over the samples."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from fpca.core.activations import activation_named
from fpca.core.network import Network
from fpca.core.predictor import Predictor
from fpca.core.source import Blocks, Latent, Rows, Source
from fpca.core.subspace import Subspace
from fpca.dynamics.course import Course, random_layers, tilted
from fpca.dynamics.folding import Folding
from fpca.dynamics.sgd import PIECE, Reader, Runs
from fpca.dynamics.stages import stages
from fpca.estimators.base import Predicting, Staged
from fpca.estimators.baselines.kernel import Ridge
from fpca.estimators.specimens import groups_of
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_STEPS = 2.0 ** np.arange(-8, -1)
_JUDGED = 0.1  # the last share of the pass, on which the step sizes are compared
_MOST = {"gradient_noise": 1000, "step_exponent": 8, "cooling": 1, "ridge_share": 1}
_MOST |= {"weight_decay": 10**6}
_FLAGS = ("bias", "frozen", "unit_rows")
_OF_THE_COURSE = (*_FLAGS, "gradient_noise", "cooling", "loss", "weight_decay")


@dataclass(eq=False, repr=False)
class OnlineSGD(Predicting, Staged):
    """A network with one hidden layer, trained by SGD that sees each sample once.

    Each step subtracts the step size times the gradient of the mean `loss` over a batch. The
    defaults make a strong rival. The other settings give SGD as Saad and Solla (1995) or Ben Arous,
    Gheissari and Jagannath (2021) analyse it. The CSQ bound needs `gradient_noise`, whose absence
    favours this rival. On real rows it works in single precision, unless the step, or its product
    with the weight decay, is below 1e-5.

    Unless `step` is given, several step sizes run side by side on the same pass. The one that is
    kept has the least square loss on the last tenth of the distinct rows. Each batch is scored
    before it is learned from, so tuning takes no samples. `staged_fit` shows the run that was kept.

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
        'relu', 'tanh', 'erf', 'gelu' or a formula in u.
    bias
        Whether the layers have biases, which start at zero.
    frozen
        Whether the second layer stays as it starts.
    unit_rows
        Whether each row of the first layer has norm 1, at the start and after each step. The
        gradient is not projected first.
    start_norms
        The norm of each layer at the start. The first layer is Gaussian, and the weights of the
        second are equal in size and alternate in sign.
    standardise
        Whether the labels are centred and scaled, by the moments of the first block of rows.
    ridge_share
        The last share of the samples, which SGD leaves for a ridge regression that then replaces
        the second layer.
    loss
        'square' for ½·(F̂ − y)², or 'correlation' for −y·F̂.
    weight_decay
        The λ of a penalty ½·λ·‖weights‖² on each layer that is trained. Biases do not decay.
    start_overlap
        Each unit's squared cosine with `subspace` at the start, where its coordinates in it are
        positive. None leaves the start random.
    subspace
        The teacher's `Subspace`, which must be told for `start_overlap` and serves nothing else.

    Attributes
    ----------
    network_, predictor_
        The learned `Network` and `Predictor`. They give the mean label if every step size diverged.
    step_
        The step size, as chosen or after the division by a power of d.
    n_samples_seen_
        The number of samples used so far.
    training_mse_
        The mean square error on the latest batches, each just before a step on it. If one batch
        holds all the samples, it is that of the present network.
    course_
        The start and the rule of the run, or None if whitening or ridge took part in it.
    compile_seconds_
        The part of the fit's time that went to Numba, and that `fit_seconds` leaves out.
    stop_reason_
        'diverged' if the weights outgrew single precision, or None.
    """

    label = "Online SGD"
    csq = True
    repeats = 1
    _dtypes = (np.float64, np.float32)

    width: int = 128
    batch_size: int | None = 8
    gradient_noise: float = 0.0
    step: float | None = None
    whiten: bool = True
    random_state: Any = 0
    _: KW_ONLY
    step_exponent: float = 0.0
    cooling: float = 0.3
    activation: str = "relu"
    bias: bool = True
    frozen: bool = False
    unit_rows: bool = False
    start_norms: Sequence[float] = (3.0, 3.0)
    standardise: bool = True
    ridge_share: float = 0.0
    loss: str = "square"
    weight_decay: float = 0.0
    start_overlap: float | None = None
    subspace: Subspace | None = None

    @property
    def network_(self) -> Network:  # type: ignore[override]
        """The learned network on R^d. A simulation builds it only when it is asked for."""
        predictor: Any = vars(self).get("predictor_")
        if predictor is None:
            raise AttributeError("network_ exists only after a fit.")
        frame = predictor.projection
        return predictor.link if frame is None else predictor.link.after(frame)

    def fit_source(self, source: Source) -> Self:
        """Learn from a stream of rows or from a simulation, in memory that does not grow with n."""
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
        if not isinstance(source, Blocks | Latent):
            raise ValueError("This source gives SGD nothing: use source=rows, stream or simulated.")
        self._check()
        if self._for_ridge(source) == source.n:
            raise ValueError(f"ridge_share leaves SGD none of the {source.n} samples.")
        self._check_start(source.d)
        width, runs, folding = int(self.width), len(self._sizes(source.d)), self._folding(source)
        d, steps = folding.columns if folding else source.d, source.n * int(self.repeats)
        held = min(int(self.batch_size or source.n) + self._for_ridge(source), source.n)
        kept = 4 + (runs > 1) * len(list(stages(steps)))
        networks = (8 if folding else 4) * kept * runs * width * d
        frame = 40 * (folding.fixed + width) * source.d if folding else 0
        rows = 32 * held * (d + width) + 24 * PIECE
        return Cost(networks + frame + rows + 40 * source.n * source.in_memory)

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
        for name in (*_FLAGS, "standardise"):
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        if self.loss not in ("square", "correlation"):
            raise ValueError(f"loss must be square or correlation, not {self.loss!r}.")
        if len(checks.positives("start_norms", self.start_norms)) != 2:
            raise ValueError(f"start_norms needs one norm for each layer, not {self.start_norms}.")

    def _check_start(self, d: int) -> None:
        if (overlap := self.start_overlap) is None:
            return
        if isinstance(overlap, bool) or not (isinstance(overlap, Real) and 0 <= overlap <= 1):
            raise ValueError(f"start_overlap must be a number from 0 to 1, not {overlap!r}.")
        if self._whitening:
            raise ValueError("start_overlap would not hold after whitening: set whiten to false.")
        if not isinstance(self.subspace, Subspace) or self.subspace.basis.shape[1] != d:
            raise ValueError(f"start_overlap needs subspace=teacher.subspace, with d={d}.")
        if self.subspace.dim == d and overlap < 1:
            raise ValueError(f"The teacher reads all {d} directions, so every overlap is 1.")

    def _fit(self, rows: Source) -> None:
        for _ in self._stages(rows, every=False):
            pass

    def _stages(self, rows: Any, every: bool = True) -> Iterator[int]:
        self.preflight(rows)
        # A teacher drawn from the same seed would otherwise lie along the first rows of the start.
        rng, folding, frame = self._rng().spawn(1)[0], self._folding(rows), None
        blocks = partial(rows.completed, folding.rows, folding.at_once) if folding else rows.blocks
        course = short = self._course(rows, Reader(blocks()), rng)
        if folding:
            frame = folding.frame(rows.subspace, course.start, rng)
            short = replace(course, start=course.start.after(frame[: folding.fixed].T))
        reader, judges = Reader(blocks()), _late(rows) if self.step is None else None
        runs = Runs(short, self._sizes(rows.d), reader, rng, judges, folding)
        self.compile_seconds_ = runs.compile_seconds
        states: Iterable[Any] = runs.through(stages(course.steps) if every else [course.steps])
        if self.step is None:  # which run to show is known only at the end
            states = list(states)
        best = runs.best()
        self.step_ = float(runs.sizes[best])
        is_all = not (self._whitening or self.ridge_share)
        self.course_ = replace(course, step=self.step_) if is_all else None
        for steps, weights in states:
            network = runs.network(best, weights)
            constant = Network.constant(course.mean, rows.d if frame is None else len(frame))
            loss = float(weights.loss[best]) * course.scale**2 if network else math.inf
            self._show(network or constant, frame, course.seen(steps), loss)
            self.stop_reason_ = None if network else "diverged"
            yield steps
        if network and self.ridge_share:
            X, y = reader.take(rows.n - course.n)
            if folding:  # the short rows belong to a block of steps, and ridge needs whole ones
                X = np.c_[X[:, : folding.k], rng.normal(size=(len(y), network.inputs - folding.k))]
            network = _with_ridge(network, X, y)
            self._show(network, frame, rows.n, float(np.mean((network(X) - y) ** 2)))
            yield steps + 1

    def _show(self, network: Network, frame: Array | None, seen: int, loss: float) -> None:
        if self._whitening:
            network = network.after(self._whitening.matrix.T, self._whitening.shift)
        self.predictor_ = Predictor(network, frame)
        self.n_samples_seen_, self.training_mse_ = seen, loss

    def _course(self, source: Source, reader: Reader, rng: np.random.Generator) -> Course:
        n, d = source.n - self._for_ridge(source), source.d
        batch = n if self.batch_size is None else int(self.batch_size)
        hidden, output = random_layers(int(self.width), d, self.start_norms, self.unit_rows, rng)
        if self.start_overlap is not None and self.subspace:
            hidden = tilted(hidden, self.subspace, self.start_overlap)
        start = Network([hidden, output], None, self.activation)
        mean, scale = reader.label_moments(source) if self.standardise else (0.0, 1.0)
        rule = {name: getattr(self, name) for name in _OF_THE_COURSE}
        return Course(start, mean, scale, n, self._sizes(d)[0], batch, int(self.repeats), **rule)

    def _sizes(self, d: int) -> Array:
        return _STEPS if self.step is None else np.array([self.step / d**self.step_exponent], float)

    def _folding(self, source: Source) -> Folding | None:
        if not isinstance(source, Latent):
            return None
        n, runs = source.n - self._for_ridge(source), len(self._sizes(source.d))
        steps = min(int(self.batch_size or n), n), int(self.repeats), bool(self.gradient_noise)
        return Folding(source.d, source.subspace.dim, int(self.width), runs, *steps)

    def _for_ridge(self, source: Source) -> int:
        return math.ceil(self.ridge_share * source.n)


@dataclass(eq=False, repr=False)
class _Repeating:
    """As the last base of `ReusedSGD`, this puts its own parameter first."""

    repeats: int = 4


@dataclass(eq=False, repr=False)
class ReusedSGD(OnlineSGD, _Repeating):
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
    start_norms, standardise, ridge_share, loss, weight_decay, start_overlap, subspace
        As in `OnlineSGD`.
    """

    label = "SGD, batches reused"
    csq = False

    def _check(self) -> None:
        checks.whole("repeats", self.repeats, least=2)
        super()._check()


def _late(source: Source) -> Callable[[Array], Array]:
    """Return a test of whether rows, given by their numbers, judge the step sizes.

    A copy of an earlier row never does, since a run that had memorised the row would look best.
    """
    if not isinstance(source, Rows):
        return lambda rows: rows >= math.floor((1 - _JUDGED) * source.n)
    firsts = np.unique(groups_of(source), return_index=True)[1]
    is_late = np.zeros(source.n, bool)
    is_late[firsts[math.floor((1 - _JUDGED) * len(firsts)) :]] = True
    return is_late.__getitem__


def _with_ridge(network: Network, X: Array, y: Array) -> Network:
    """Return the `network` with the second layer that ridge regression fits on its features."""
    first, bias = network.weights[0], network.biases[0]
    features = activation_named(network.activation)(X @ first.T + bias)
    linear = Ridge(whiten=False).fit(features, y).network_
    return Network([first, *linear.weights], [bias, *linear.biases], network.activation)

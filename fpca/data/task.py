"""Tasks: where training rows and test rows come from, and the scores on the test rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fpca.core.subspace import Subspace
from fpca.data.inputs import Gaussian, InputLaw
from fpca.data.noise import LabelNoise
from fpca.numerics import checks, copies
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.teachers.links import probe_points

TEST_ROWS = 10_000
_TEST_BLOCK = 2_000


class Task(ABC):
    """A regression problem. Sources draw its training rows, and scores use its test rows.

    Attributes
    ----------
    d
        The number of columns of X.
    noise
        What happens to the training labels. Test labels stay clean.
    teacher
        The function that gives x its clean label, or None if it is not known.
    standard_teacher
        The teacher as it was given, whose link reads coordinates of covariance I.
    max_rows
        The number of training rows that there are.
    is_isotropic
        Whether x is known to have mean 0 and covariance I.
    has_gaussian_coordinates
        Whether z is Gaussian, as the leaps assume. For a random subspace that holds under any
        inputs, as d grows.
    is_ideal
        Whether x ~ N(0, I) and y depends on the teacher's subspace alone, as the theory and the
        simulation assume.
    description
        A few words on the task, which are logged with each run.
    variance
        The variance of all its clean labels.
    columns
        The name of each column of X, if they have names.
    """

    d: int
    noise: LabelNoise
    variance: float
    teacher: Teacher | None = None
    standard_teacher: Teacher | None = None
    max_rows: float = math.inf
    is_isotropic = False
    has_gaussian_coordinates = False
    is_ideal = False
    description = ""
    columns: tuple[str, ...] = ()

    @abstractmethod
    def training_rows(self, start: int, stop: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the rows from `start` to `stop` and their labels before any noise."""

    @abstractmethod
    def test_rows(
        self, rng: np.random.Generator, within: Subspace | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield blocks of rows that no estimator has seen, with their clean labels.

        `within` promises that the predictor under test depends on x through that subspace alone.
        """

    def whitened(self, directions: Array) -> Array:
        """Return the rows of `directions` in coordinates in which x has covariance I."""
        return directions


class Synthetic(Task):
    """The task of learning a teacher from random inputs.

    Where the inputs are not isotropic, the teacher keeps its subspace, and its coordinates are
    rescaled to have covariance I. So the link keeps its Hermite coefficients and moments, where He₃
    would otherwise gain a linear part. A network from a file is never rescaled.

    By default the `inputs` are N(0, I), and there is no `noise`.
    """

    teacher: Teacher

    def __init__(
        self, teacher: Teacher, inputs: InputLaw | None = None, noise: LabelNoise | None = None
    ) -> None:
        self.inputs = (inputs or Gaussian()).beside(teacher.subspace)
        self.noise, self.variance = noise or LabelNoise(), teacher.variance
        self.teacher = self.standard_teacher = teacher
        self.d, self.description = teacher.d, teacher.description
        self.is_isotropic = self.inputs.is_isotropic(self.d)
        self.has_gaussian_coordinates = self.inputs.is_gaussian or not teacher.is_placed
        self.is_ideal = self.inputs == Gaussian() and teacher.is_low_rank
        if not self.is_isotropic:
            basis = self.whitened(teacher.subspace.basis)
            self.teacher = teacher.standardised(basis @ basis.T)
        # The mean of random labels may be constant by design, if z sets only their spread.
        is_flat = teacher.draw and not np.ptp(teacher.label(probe_points(teacher.k)))
        if not (self.is_ideal or is_flat):
            self._check_labels_vary()

    def training_rows(self, start: int, stop: int, rng: np.random.Generator) -> tuple[Array, Array]:
        X = self.inputs.draw(stop - start, self.d, rng)
        if self.teacher.draw:
            # With a stream of their own, the first labels do not depend on how many rows follow.
            return X, self.teacher.draw(self.teacher.subspace.coordinates(X), rng.spawn(1)[0])
        return X, self.teacher(X)

    def test_rows(
        self, rng: np.random.Generator, within: Subspace | None = None
    ) -> Iterator[tuple[Array, Array]]:
        span = None
        if within is not None and self.is_ideal:
            # Only x's part in the two subspaces matters, and at large d it is far cheaper to draw.
            span = Subspace.spanned_by(np.vstack([self.teacher.subspace.basis, within.basis]))
        for _ in range(TEST_ROWS // _TEST_BLOCK):
            X = self.inputs.draw(_TEST_BLOCK, span.dim if span else self.d, rng)
            X = X @ span.basis if span else X
            yield X, self.teacher(X)

    def whitened(self, directions: Array) -> Array:
        return self.inputs.whitened(directions)

    def _check_labels_vary(self) -> None:
        rng, y = np.random.default_rng(0), np.empty(0)
        while len(y) < TEST_ROWS:
            y = np.r_[y, self.teacher(self.inputs.draw(100, self.d, rng))]
            if np.ptp(y) > 1e-9 * math.sqrt(self.variance):
                return
        raise ValueError(
            "The teacher is constant on these inputs, as |z| is where z is one sign, so there is "
            "nothing to learn: choose other inputs, another subspace or another teacher."
        )


class Table(Task):
    """The task of predicting one column of a table from the others.

    The rows are shuffled once. Some are held out for the test, and a training set of size n is
    the first n of the rest, so the training sets of a learning curve are nested. The rows of a
    specimen all lie on one side, so that remembering it never passes for predicting it.

    Parameters
    ----------
    X, y
        The inputs, of shape (rows, d), and the labels.
    rng
        Shuffles the rows.
    held_out
        The share of the rows that is held out.
    noise
        What happens to the training labels, in the units of y. By default nothing does.
    description
        A few words on the table and its source, which are logged with each run.
    columns
        The name of each column of X.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        rng: np.random.Generator,
        held_out: float = 0.2,
        noise: LabelNoise | None = None,
        description: str = "",
        columns: Sequence[str] = (),
    ) -> None:
        self.X, self.y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
        if self.X.ndim != 2 or self.y.shape != (len(self.X),):
            raise ValueError(
                f"A table needs X of shape (rows, d) and y of shape (rows,), "
                f"not {self.X.shape} and {self.y.shape}."
            )
        rows, self.d = self.X.shape
        if not self.d:
            raise ValueError("The table has no column of inputs.")
        count = max(2, round(rows * checks.positive("teacher.held_out", held_out, below=1)))
        if rows - count < 2:
            raise ValueError(f"The table has {rows} rows, too few to hold {count} of them out.")
        if np.ptp(self.y) == 0:
            raise ValueError("The table's labels are all equal, so there is nothing to learn.")
        self.noise, self.description = noise or LabelNoise(), description
        self.columns = tuple(columns)
        self.variance, self.max_rows = float(self.y.var()), rows - count
        order = rng.permutation(rows)
        is_held_out = self._choose(count, order)[order]
        self._held_out, self._training = order[is_held_out], order[~is_held_out]

    def training_rows(self, start: int, stop: int, rng: np.random.Generator) -> tuple[Array, Array]:
        rows = self._training[start:stop]
        return self.X[rows], self.y[rows]

    def test_rows(
        self, rng: np.random.Generator, within: Subspace | None = None
    ) -> Iterator[tuple[Array, Array]]:
        for start in range(0, len(self._held_out), _TEST_BLOCK):
            rows = self._held_out[start : start + _TEST_BLOCK]
            yield self.X[rows], self.y[rows]

    def _choose(self, count: int, order: Array) -> Array:
        """Return a mask of at most `count` rows, which takes whole groups in a random `order`."""
        groups = copies.groups(self.X, self.y)
        if repeats := len(groups) - 1 - groups.max():
            note = (
                f"Repeats of an x stay with it in the split: {repeats:,} of {len(groups):,} rows."
            )
            self.description = f"{self.description} {note}".strip()
        sizes = np.bincount(groups, minlength=len(order))[order]
        fits = (sizes > 0) & (sizes <= count)
        if not fits.any():
            raise ValueError(
                f"The table has only {groups.max() + 1} distinct rows, and each has more copies "
                f"than the {count} rows that are held out: raise teacher.held_out."
            )
        return np.isin(groups, order[fits][sizes[fits].cumsum() <= count])


def as_task(task: Task | Teacher) -> Task:
    """Return the task itself or, for a teacher, the task of learning it from N(0, I)."""
    return task if isinstance(task, Task) else Synthetic(task)


def test_scores(
    task: Task | Teacher,
    predict: Callable[[Array], Array],
    rng: np.random.Generator,
    subspace: Subspace | None = None,
) -> dict[str, float]:
    """Return `test_loss` and, if the labels are ±1, `test_error`.

    The loss is E(F̂ − F)² / Var F, so the best constant scores 1. On a table, F is the label. The
    error is the share of wrong signs, where a prediction of exactly zero is half wrong. For random
    labels it is the chance of a wrong sign, which even F itself cannot bring to zero.

    The test rows come from the `task`, for which a teacher may stand, and `rng` draws them. If
    `predict` depends on x through a `subspace` alone, giving that saves time at large d.
    """
    task = as_task(task)
    return scores_on(task, task.test_rows(rng, subspace), predict)


def scores_on(
    task: Task, blocks: Iterable[tuple[Array, Array]], predict: Callable[[Array], Array]
) -> dict[str, float]:
    """Return the scores of `test_scores` on `blocks` that `task.test_rows` has yielded."""
    pairs = [(np.ravel(predict(X)), y) for X, y in blocks]
    guesses, y = (np.concatenate(column) for column in zip(*pairs, strict=True))
    if guesses.shape != y.shape:
        raise ValueError("predict(X) must return one number for each input that it is given.")
    # A few test labels may all be equal, and the variance of the whole task then stands in.
    variance = y.var() if np.ptp(y) else task.variance
    scores = {"test_loss": float(np.mean((guesses - y) ** 2) / variance)}
    if np.all(np.abs(y) == 1) or (task.teacher and task.teacher.draws_signs):
        scores["test_error"] = float(np.mean(1 - np.sign(guesses) * y)) / 2
    return scores


def test_loss(
    task: Task | Teacher,
    predict: Callable[[Array], Array],
    rng: np.random.Generator,
    subspace: Subspace | None = None,
) -> float:
    """Return the test loss alone. The parameters are those of `test_scores`."""
    return test_scores(task, predict, rng, subspace)["test_loss"]

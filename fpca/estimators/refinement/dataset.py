"""The rows as refinement sees them, with what the user chose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpca.core.filtering import AnyFilter, family_of
from fpca.core.labels import Suspects, lone_zeros
from fpca.core.source import Rows
from fpca.core.subspace import Subspace
from fpca.estimators.refinement.settings import Settings
from fpca.estimators.rounds.detection import Detection, clearest
from fpca.estimators.whitening.whiteness import has_gaussian_columns
from fpca.numerics.types import Array

_BY_ROW = ("X", "exact", "norms", "order", "y", "far", "stuck", "faint", "zero", "cleared")
_ROWS_PER_LEVEL, _JUDGED_ROWS = 8, 1000  # labels are discrete if so many share each, in so many


@dataclass(frozen=True, eq=False)
class Options:
    """What the user chose, and what Algorithm 1 settled.

    Attributes
    ----------
    filter
        The filter, or the family, that finds further directions in the residuals.
    most
        The most directions that a network may read.
    knows_k
        Whether the user declared that number, so that it binds a kernel too.
    low
        The loss, relative to the variance of y, at which the search stops.
    level
        The chance that refinement's own tests take pure noise for a signal.
    firm
        Directions that a tensor found. Their links are hard, so a poor fit keeps them unread.
    messages, growth, settings
        See `FilteredPCA`.
    """

    filter: AnyFilter
    most: int
    knows_k: bool
    low: float
    level: float
    firm: Array
    messages: bool = True
    growth: bool = True
    settings: Settings = Settings()  # noqa: RUF009


@dataclass(frozen=True, eq=False)
class Dataset:
    """White rows, in random order, with labels of mean 0 and variance 1.

    Attributes
    ----------
    X, exact
        The inputs in single precision, and in the precision in which they were given.
    norms
        ‖x‖² for each row.
    original, order
        The user's own columns, and the row of them that each row came from.
    y
        The labels, less `mean` and over `scale`.
    far, stuck
        Masks of the labels that look wrong by themselves. See `Suspects`.
    faint
        A mask of those that are as often true: a tail without a gap, and zeros among the other
        labels. Only directions can cast doubt on them.
    zero, cleared
        Masks of the labels that are exactly 0, and of all that must not be set aside.
    is_ideal, is_gaussian
        Whether the rows pass for independent draws from N(0, I) as the user gave them, and once
        they are white. Too few rows to tell pass for neither.
    is_misshapen
        Whether the user's columns are evidently not Gaussian. Whitening mixes them, after which
        even discrete rows could pass.
    """

    X: Array
    exact: Array
    norms: Array
    original: Array
    order: Array
    y: Array
    far: Array
    stuck: Array
    faint: Array
    zero: Array
    cleared: Array
    is_ideal: bool
    is_gaussian: bool
    is_misshapen: bool
    options: Options
    rng: np.random.Generator
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, rows: Rows, options: Options, rng: np.random.Generator) -> "Dataset":
        """Return these white `rows`, with the labels standardised by those that are not far out."""
        y, suspects, lone = rows.y, Suspects.among(rows.y), lone_zeros(rows.y)
        far, stuck = suspects.far(y) | suspects.in_the_tail(y), np.isin(y, suspects.stuck) | lone
        zero, glaring = y == 0, suspects.far(y) | lone
        faint = (far & ~stuck | stuck & zero) & ~glaring
        order = np.arange(rows.n) if rows.order is None else rows.order
        inputs = rows.single, rows.X, rows.norms, rows.original[0], order
        masks = far, stuck, faint, zero, zero | faint
        is_misshapen = not (is_ideal(rows) or has_gaussian_columns(rows.original[0]))
        law = is_ideal(rows), rows.gaussian and not is_misshapen, is_misshapen
        return cls(*inputs, y, *masks, *law, options, rng).standardised(~glaring)

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def d(self) -> int:
        """The number of white columns."""
        return int(self.X.shape[1])

    @property
    def settings(self) -> Settings:
        """The numbers that steer refinement."""
        return self.options.settings

    @property
    def most(self) -> int:
        """The most directions to carry. n rows determine at most n/d, and one more may be idle."""
        return min(self.options.most, self.n // self.d + 1)

    @property
    def is_plenty(self) -> bool:
        """Whether the rows are so many that a filtered moment shows all there is to find."""
        return self.n >= self.settings.plenty_ratio * self.d

    @property
    def floor(self) -> float:
        """The loss at which a fit is exact, up to the round-off of the inputs' precision."""
        return 1e-11 if self.exact.dtype == np.float32 else 1e-24

    @cached_property
    def levels(self) -> Array:
        """The distinct labels in ascending order, if they are few. Otherwise there are none."""
        values = np.unique(self.y)
        return values if len(values) <= min(self.n, _JUDGED_ROWS) / _ROWS_PER_LEVEL else values[:0]

    def least_noise(self, k: int) -> float:
        """Return the variance that labels of a few levels keep around a fit on k directions."""
        step = float(np.median(np.diff(self.levels))) if len(self.levels) > 1 else 0.0
        return self.settings.step_loss * step**2 * k * self.d / max(self.n, 4 * k * self.d)

    def first(self, count: int) -> "Dataset":
        """Return the first `count` rows."""
        return replace(self, **{name: getattr(self, name)[:count] for name in _BY_ROW})

    def standardised(self, used: Array) -> "Dataset":
        """Return the same rows, on the scale on which the labels `used` are standard."""
        mean, scale = float(self.y[used].mean()), float(self.y[used].std() or self.y.std())
        y = (self.y - mean) / scale
        return replace(self, y=y, mean=self.mean + self.scale * mean, scale=self.scale * scale)

    def with_at_most(self, count: int) -> "Dataset":
        """Return the same rows, for fits of at most `count` directions."""
        return replace(self, options=replace(self.options, most=count))

    def labelled(self, labels: Array) -> Rows:
        """Return the white rows with other `labels`."""
        rows = Rows(self.X, labels)
        rows.norms, rows.single = self.norms, self.X
        return rows

    def detect(self, residuals: Array, known: Array, level: float) -> Detection:
        """Return the clearest filtered moment of the `residuals`, off the directions `known`."""
        family, off = self.options.filter, Subspace.zero(self.d)
        if len(known):
            family, off = family_of(family).quickest, Subspace.spanned_by(known)
        rows = self.labelled(self.scale * residuals)
        return clearest(rows, off, lambda z, y: y, family, level, self.rng)


def is_ideal(rows: Rows) -> bool:
    """Return whether the user's rows pass for independent draws from N(0, I) as they are."""
    return rows.gaussian and rows.original[0] is rows.X

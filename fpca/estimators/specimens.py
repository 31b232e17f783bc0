"""The rows from which to learn: one for each specimen, and none with a grossly wrong input."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fpca.core.labels import BODY, FIRST_FENCE, suspects
from fpca.core.source import Rows
from fpca.numerics import copies
from fpca.numerics.types import Array

_FEW_MIXED = 0.1  # the share of specimens in both classes, below which they keep their first label
_SAMPLED_ROWS = 512  # which show the few columns that are worth sorting
_FEWEST_VALUES = 8  # off the median, without which a column has no scale
_LEAST_GAP = 5.0  # the factor by which a wrong entry lies further out than every other
_FEW_ROWS = 70  # the factor is twice that on so many rows, which can hide a heavy tail
_RANK_SIGMAS = 3.3  # the mean rank of random rows is further off once in a thousand


def groups_of(rows: Rows) -> Array:
    """Return each row's specimen, numbered from 0 in the order of first appearance.

    It is judged on the user's own columns, since whitening hides that they are discrete.
    """
    groups = copies.groups(*rows.original)
    return groups if rows.order is None else copies.renumbered(groups[rows.order])


def averaged(rows: Rows) -> tuple[Rows, Array]:
    """Return a row for each specimen with its mean label, and the place of each of the `rows`.

    A specimen's labels that look wrong get a row of their own, so they do not spoil its others.
    Two classes stay two if few specimens disagree, since such labels have a law of their own.
    """
    groups = copies.groups(rows.X, rows.y)
    if groups.max() + 1 == rows.n:
        return rows, groups
    groups = copies.renumbered(2 * groups + (suspects(rows.y) & (rows.y != 0)))
    firsts = np.unique(groups, return_index=True)[1]
    y = copies.means(groups, rows.y)[firsts]
    if len(np.unique(rows.y)) == 2 and np.mean(y != rows.y[firsts]) < _FEW_MIXED:
        y = rows.y[firsts]
    return (Rows(rows.X[firsts], y), groups) if np.ptp(y) else (rows, np.arange(rows.n))


@dataclass(frozen=True, eq=False)
class Fences:
    """The distance from each column's median, beyond which its entries are wrong.

    Such entries lie beyond a gap, which must be wider in a column with a heavier tail, and their
    labels are like those of the other rows. A true extreme that matters would show in its label.

    Parameters
    ----------
    columns
        The columns that have wrong entries.
    medians, reaches
        The median of each, and the furthest from it that a right entry may lie.
    """

    columns: Array
    medians: Array
    reaches: Array

    @classmethod
    def of(cls, X: Array, y: Array) -> "Fences":
        """Return the fences of the rows X with the labels y."""
        sample = X[:: max(1, len(X) // _SAMPLED_ROWS)].astype(float)
        medians, reaches = np.median(sample, axis=0), np.full(X.shape[1], math.inf)
        bodies = np.quantile(np.abs(sample - medians), BODY, axis=0, method="lower")
        furthest = np.maximum(X.max(axis=0) - medians, medians - X.min(axis=0))
        for j in np.flatnonzero(furthest / FIRST_FENCE > bodies):
            reaches[j] = _reach(np.abs(X[:, j] - medians[j]), y)
        columns = np.flatnonzero(reaches < math.inf)
        return cls(columns, medians[columns], reaches[columns])

    def wrong(self, X: Array) -> Array:
        """Return a mask of the entries of the `columns` of X that lie beyond the fences."""
        return np.abs(X[:, self.columns] - self.medians) > self.reaches

    def confirmed(self, X: Array, y: Array, predict: Callable[[Array], Array]) -> "Fences":
        """Return the fences without those whose entries in X help to `predict` the labels y."""
        raw, mended = (np.abs(y - predict(rows)) for rows in (X, self.mended(X)))
        kept = [not 2 * raw[rows].sum() < mended[rows].sum() for rows in self.wrong(X).T]
        return Fences(self.columns[kept], self.medians[kept], self.reaches[kept])

    def mended(self, X: Array) -> Array:
        """Return X with its column's median in place of each wrong entry."""
        if (wrong := self.wrong(X)).any():
            X = X.copy()
            X[:, self.columns] = np.where(wrong, self.medians, X[:, self.columns])
        return X


@dataclass(frozen=True, eq=False)
class Intake:
    """What became of the user's rows on their way to a fit.

    Parameters
    ----------
    places
        The row that each of the user's became. Those that were left out come last.
    fences, X, y
        The fences, if any row was left out for lying beyond them, and those rows.
    """

    places: Array
    fences: Fences | None
    X: Array
    y: Array

    @classmethod
    def of(cls, given: Rows, screens: bool) -> tuple["Intake", Rows]:
        """Return the intake, and a row for each specimen, since a second would pass for fresh.

        If it `screens`, the rows with a wrong input are left out, unless they are most of the rows.
        """
        rows, places = averaged(given)
        if screens:
            fences = Fences.of(rows.X, rows.y)
            out = fences.wrong(rows.X).any(axis=1)
            if 0 < out.mean() < 0.5 and np.ptp(rows.y[~out]):
                places = np.argsort(np.argsort(out, kind="stable"))[places]
                intake = cls(places, fences, rows.X[out], rows.y[out])
                return intake, Rows(rows.X[~out], rows.y[~out])
        return cls(places, None, np.empty(0), np.empty(0)), rows

    def verdict(
        self, set_aside: Array, predict: Callable[[Array], Array]
    ) -> tuple[Fences | None, Array]:
        """Return the fences that a fit confirms, and a mask of the user's rows that are wrong.

        `set_aside` is the fit's own mask, on the rows that it learned from.
        """
        if self.fences is None:
            return None, set_aside[self.places]
        fences = self.fences.confirmed(self.X, self.y, predict)
        return fences, np.r_[set_aside, fences.wrong(self.X).any(axis=1)][self.places]


def _reach(distances: Array, y: Array) -> float:
    """Return the fence of a column whose entries lie at these `distances` from its median."""
    ordered = np.sort(distances)
    tied = int(np.searchsorted(ordered, 0, side="right"))
    if len(y) - tied < _FEWEST_VALUES:
        return math.inf
    body = ordered[max(int(BODY * (len(y) - 1)), (tied + len(y) - 1) // 2)]
    least = _LEAST_GAP * (1 + _FEW_ROWS / len(y))
    with np.errstate(over="ignore"):
        bars = np.maximum(FIRST_FENCE * body, ordered * np.maximum(least, ordered / body))
    if not len(gaps := np.flatnonzero(ordered[1:] > bars[:-1])):
        return math.inf
    reach = float(bars[gaps[0]])
    theirs, others = y[distances > reach], np.sort(y[distances <= reach])
    ranks = sum(np.searchsorted(others, theirs, side) for side in ("left", "right"))  # type: ignore[call-overload]
    lead = abs(np.mean(ranks) / len(others) - 1)  # it is 1 if their labels lie beyond all others
    is_ordinary = lead < min(1, _RANK_SIGMAS / math.sqrt(3 * len(theirs)))
    return reach if is_ordinary and others[0] < others[-1] else math.inf

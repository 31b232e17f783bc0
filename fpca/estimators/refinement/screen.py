"""The screen for wrong labels, which covers up to about 15% of the rows.

A label is set aside only if it looks wrong among the others, lies far from the fit, and its like
show no dependence on x. The second rule keeps the true tails of He₄, which the fit foresees. The
third keeps the rare large labels of relu(x₁) + 20·relu(x₀ − 2).
"""

from dataclasses import replace

import numpy as np

from fpca.core.filters import Identity
from fpca.core.links.polynomial import hermite_basis
from fpca.core.subspace import Subspace
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.rounds.detection import clearest
from fpca.estimators.rounds.first_moment import rising_direction
from fpca.numerics import parallel
from fpca.numerics.types import Array

_UNFORESEEN = 0.7  # a fit foresees a far label if it leaves less than this share of it
_CONTAMINATED = (3, 0.004)  # so many gross errors, and such a share, imply small ones too
_STUCK_MISS = 2.0  # a stuck value is harmless if the fit misses it by less, in mean square
_MOST_WRONG = 0.25  # the share of the residuals that may lie beyond a gap
_ROUND_OFF = 1e4  # no square residual stands out that is less than this multiple of the floor
_FEW_LEFT = 0.4  # so small a share of the marked rows passes for random even if none is
_TESTABLE = 8  # rows of a true tail, which stand out even along a rough direction
_MOST_AXES, _MOST_DRAWN = 4, 200  # of a fit, and of rows, in the test of dependence


def doubtful(data: Dataset, residuals: Array, variances: Array | float = 1.0) -> Array:
    """Return a mask of the labels that a fit with these `residuals` should train without.

    Such a label looks wrong by itself, and lies far from the fit in units of the root of its row's
    `variances`. Where there are several gross errors, any label may be wrong.
    """
    gross = data.far & ~data.cleared & (np.abs(residuals) > _UNFORESEEN * np.abs(data.y))
    stuck, (fewest, share) = data.stuck & ~data.cleared, _CONTAMINATED
    suspect: Array = (gross | (gross.sum() >= max(fewest, share * data.n))) & ~data.cleared
    if not (suspect.any() or stuck.any()):
        return suspect
    squares, bar = residuals**2 / variances, data.settings.outlier_distance**2
    # The usual square is the mean of the most rows of which none is twice too far from that mean.
    ordered = np.sort(squares[~(gross | stuck)])
    means = np.cumsum(ordered) / np.arange(1, len(ordered) + 1) + _ROUND_OFF * data.floor
    least = int((1 - _MOST_WRONG) * len(ordered))
    gaps = np.flatnonzero(ordered[least:] > 4 * bar * means[least:])
    usual = means[least + gaps[0] - 1] if len(gaps) else means[-1]
    wrong = suspect & (squares > bar * usual) & ~data.zero
    for tied in (stuck & data.zero, stuck & ~data.zero):
        wrong |= tied & (squares[tied].sum() > _STUCK_MISS * usual * tied.sum())
    return wrong


def first_outliers(data: Dataset, start: Array) -> Array:
    """Return a mask of the labels that are set aside before any link has been fitted.

    A heavy tail is noise if it has rows enough for a test, and they do not stand out along the
    directions `start`. It would own the variance by which every fit is measured.
    """
    glaring = (data.far | data.stuck & data.zero) & ~data.faint
    outliers, tail = screened(data, Fit.mean(data, glaring)).outliers, data.far & data.faint
    if len(start) and tail.sum() >= _TESTABLE:
        tail[_signal(data, tail, start[:_MOST_AXES])] = False
        return outliers | tail & (tail.sum() >= _TESTABLE)
    return outliers


def screened(data: Dataset, fit: Fit) -> Fit:
    """Return the `fit` with its outliers: the doubtful labels that do not depend on x."""
    known = fit.projection[:_MOST_AXES] if fit.is_white else np.zeros((0, data.d))
    cleared = data.zero & ~data.stuck | data.faint & (fit.k == 0)
    stuck = data.stuck & ~data.zero
    # Gross errors cast doubt on the other labels, so they are examined first.
    for kind in (stuck, data.zero, data.far & ~data.stuck, ~(data.far | data.stuck)):
        if (doubted := doubtful(replace(data, cleared=cleared), fit.residuals) & kind).any():
            cleared[_signal(data, doubted, known)] = True
    tail, wrong = data.far & data.faint, doubtful(replace(data, cleared=cleared), fit.residuals)
    # On a real table, a few true labels of a tail show no dependence that the test could see.
    if not data.is_gaussian and 0 < np.sum(tail & wrong) < _TESTABLE:
        wrong = doubtful(replace(data, cleared=cleared | tail), fit.residuals)
    return replace(fit, outliers=wrong)


def trusting(data: Dataset, fit: Fit) -> Dataset:
    """Return the rows on which no new link may set aside a suspect or zero label that `fit` keeps.

    Other labels are screened anew for each link. Those that a rough fit misses depend on x, and
    would otherwise shield the wrong labels among them from every better fit.
    """
    suspect = data.far | data.stuck & doubtful(replace(data, cleared=data.zero), fit.residuals)
    return replace(data, cleared=(data.zero | suspect) & ~fit.outliers)


def directions_of(data: Dataset, marked: Array) -> Array:
    """Return a direction along which the `marked` rows stand out as one row, or else no row."""
    indicator, level = data.labelled(marked.astype(float)), data.settings.test_level
    if not marked.any():
        return np.zeros((0, data.d))
    if (first := rising_direction(indicator, level, data.rng)).dim:
        return first.basis
    second = clearest(indicator, first, lambda z, y: y, Identity(), level, data.rng)
    return second.directions(1)[: int(second.clears_edge)]


def _signal(data: Dataset, marked: Array, known: Array) -> Array:
    """Return the numbers of the `marked` rows whose inputs show their labels to be true.

    Wrong labels fall on rows at random. So the marked rows' first and second moments are tested,
    along the directions `known` and any that they show themselves. If they stand out, the rows that
    stand out most are true, up to where the others pass. If few are left by then, all are true.
    """
    level, rows = data.settings.test_level, np.flatnonzero(marked)
    shown = directions_of(data, marked)
    if not len(directions := np.vstack([known, shown])):
        return rows[:0]
    z = parallel.times(data.X, Subspace.spanned_by(directions).basis.T)
    features = np.linalg.qr(hermite_basis(z.shape[1], 2)(z.T).T)[0][:, 1:]
    scores = features[rows] @ features[rows].sum(axis=0)
    rows = rows[np.argsort(scores)]
    if len(shown):  # the dependence is proven, so the others must keep no trace of it
        passes = np.cumsum(np.sort(scores)) <= 0
    else:
        draws = data.rng.integers(data.n, size=(round(1 / level), min(len(rows), _MOST_DRAWN)))
        edge = np.sum(features[draws].sum(axis=1) ** 2, axis=1).max() / draws.shape[1]
        sizes = np.sum(np.cumsum(features[rows], axis=0) ** 2, axis=1)
        passes = sizes <= edge * np.arange(1, len(rows) + 1)
    passing = np.flatnonzero(passes).max(initial=-1) + 1
    return rows[passing:] if passing > _FEW_LEFT * len(rows) else rows

"""More directions: what is known of them so far, and where the residuals point."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import spatial, special

from fpca.core.source import Rows
from fpca.core.subspace import Subspace
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.rounds.first_moment import rising_direction
from fpca.numerics import parallel
from fpca.numerics.types import Array

_FIRST_OVERLAP = 0.3  # squared, as assumed of a direction that comes from a filtered moment
_IDLE = 0.8  # a direction with more of its variance unexplained has found nothing yet
_ANY_LEVEL = 0.05  # it only ranks the filters, since a spare direction need not clear the edge
_OWN_ERROR = 0.5  # the tangent of the angle by which a fitted direction may be off
_USUAL_SQUARE = 0.01  # the least median square of noise, as a share of its mean square
_NEIGHBOURS = 8
_KURTOSIS = 3.3  # the most that passes for noise, whose own is 3


@dataclass(frozen=True, eq=False)
class Belief:
    """A state of message passing: z lies around projection · x, with the variances `errors`.

    Attributes
    ----------
    projection
        One row for each direction, the best known first.
    errors
        The share of each direction's variance that is unexplained.
    residuals
        Each label, less its mean given this state.
    means
        Each training row's expected z according to the other rows.
    information
        The log-likelihood of a label given its mean, less that given nothing.
    loss
        The mean square of the residuals that are not doubtful.
    """

    projection: Array
    errors: Array
    residuals: Array
    means: Array
    information: float = 0.0
    loss: float = 1.0

    @classmethod
    def of(cls, data: Dataset, directions: Array, overlap: float = _FIRST_OVERLAP) -> "Belief":
        """Return the belief in `directions` that have this square `overlap` with the true ones."""
        projection, errors = overlap**0.5 * directions, np.full(len(directions), 1 - overlap)
        return cls(projection, errors, data.y, parallel.times(data.X, projection.T))

    @property
    def active(self) -> int:
        """The number of directions that have found something. It is at least 1."""
        return max(1, int(np.sum(self.errors < _IDLE)))


def grow(data: Dataset, belief: Belief, count: int) -> Belief:
    """Return the `belief` cut or extended to `count` directions.

    New ones are the leading directions of the filtered moment of its residuals.
    """
    if (missing := count - len(belief.errors)) > 0:
        found = data.detect(belief.residuals, belief.projection, _ANY_LEVEL)
        return _extended(data, belief, found.directions(missing))
    projection, errors = belief.projection[:count], belief.errors[:count]
    return replace(belief, projection=projection, errors=errors, means=belief.means[:, :count])


def better_belief(data: Dataset, old: Belief, new: Belief) -> Belief:
    """Return the belief that holds more information, with any firm direction that it has lost."""
    if new.information <= old.information:
        return old
    lost = outside(data.options.firm, new.projection[: new.active])
    return _extended(data, grow(data, new, new.active), lost) if len(lost) else new


def leaves_noise(data: Dataset, fit: Fit) -> bool:
    """Return whether the rows are many, and the fit's residuals show no sign of a better network.

    The signs are heavy tails, agreement between neighbours in z, and a further direction.
    """
    settings = data.settings
    ratio = settings.plenty_ratio if len(data.levels) == 2 else settings.noise_ratio
    if not fit.is_white or not fit.is_sure or data.n < ratio * data.d:
        return False
    rows = np.flatnonzero(~fit.outliers[: settings.search_rows])
    edge = -special.ndtri(settings.test_level)
    residuals = fit.residuals[rows] / math.sqrt(np.mean(fit.residuals[rows] ** 2) + data.floor)
    if np.mean(residuals**4) > _KURTOSIS + edge * math.sqrt(24 / len(rows)):
        return False
    z = fit.coordinates(data, slice(settings.search_rows))[rows]
    near = spatial.KDTree(z).query(z, min(_NEIGHBOURS + 1, len(z)), eps=1)[1][:, 1:]
    if np.mean(residuals[:, None] * residuals[near]) > edge * math.sqrt(2 / near.size):
        return False
    return not len(further_direction(data, fit, settings.test_level))


def further_direction(data: Dataset, fit: Fit, level: float) -> Array:
    """Return the residuals' leading direction as one row, or no row if it is within the edge."""
    if fit.k >= data.most:
        return fit.projection[:0]
    found = data.detect(np.where(fit.outliers, 0, fit.residuals), fit.projection, level)
    return found.directions(1) if found.clears_edge else fit.projection[:0]


def directions_of_the_spread(data: Dataset, fit: Fit) -> Array:
    """Return the white directions, beside those of the `fit`, on which its residuals depend.

    They belong to U although the mean label ignores them. The test would find false ones on rows
    that are not Gaussian, and where most residuals are the fit's own error, as beside a jump.
    Two classes have no spread but what their mean sets, and without a link the rounds have spoken.
    """
    known, usual = fit.projection, np.median(fit.residuals[~fit.outliers] ** 2)
    is_noise = usual > max(_USUAL_SQUARE * fit.loss, data.options.low)
    is_testable = data.is_gaussian and is_noise and fit.is_sure
    is_settled = fit.k >= data.most or len(data.levels) == 2 or (data.is_ideal and not fit.k)
    if is_settled or not is_testable:
        return np.zeros((0, data.d))
    if not fit.is_white:
        z = fit.coordinates(data)
        known = np.linalg.lstsq(data.X, (z - z.mean(axis=0)).astype(data.X.dtype))[0].T
    wider = replace(fit, projection=known.astype(float))
    for look in (_rising_spread, further_direction):
        while wider.k < data.most and len(new := look(data, wider, data.settings.test_level)):
            wider = replace(wider, projection=np.vstack([wider.projection, new]))
    return wider.projection[fit.k :]


def _rising_spread(data: Dataset, fit: Fit, level: float) -> Array:
    """Return a further direction along which the residuals grow, which a second moment misses."""
    known, kept = Subspace.spanned_by(fit.projection), ~fit.outliers
    X, sizes, others = data.X[kept], np.abs(fit.residuals[kept]), known.complement.basis
    found = rising_direction(Rows(X @ others.T, sizes), level, data.rng).basis @ others
    # A spread that grows along a known direction also grows a little along that direction's error.
    slope = (sizes - sizes.mean()) @ X
    return found[np.abs(found @ slope) > _OWN_ERROR * np.linalg.norm(known.basis @ slope)]


def outside(directions: Array, known: Array) -> Array:
    """Return the part of the span of `directions` that the rows `known` have largely missed."""
    if not (len(directions) and len(known)):
        return directions
    _, sines, axes = np.linalg.svd(Subspace.spanned_by(known).reject(directions), False)
    return axes[sines**2 > 1 - _FIRST_OVERLAP]


def _extended(data: Dataset, belief: Belief, directions: Array) -> Belief:
    new = Belief.of(data, directions)
    projection = np.vstack([belief.projection, new.projection])
    errors, means = np.r_[belief.errors, new.errors], np.c_[belief.means, new.means]
    return replace(belief, projection=projection, errors=errors, means=means)

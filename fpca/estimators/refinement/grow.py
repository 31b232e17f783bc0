"""More directions: what is known of them so far, and where the residuals point."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import spatial, special

from fpca.core.subspace import Subspace
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.judge import Fit
from fpca.numerics import parallel
from fpca.numerics.types import Array

_FIRST_OVERLAP = 0.3  # squared, as assumed of a direction that comes from a filtered moment
_IDLE = 0.8  # a direction with more of its variance unexplained has found nothing yet
_FOUND = 0.25  # with less, it is found
_ANY_LEVEL = 0.05  # it only ranks the filters, since a spare direction need not clear the edge
_NEIGHBOURS = 8
_KURTOSIS = 3.3  # the most that passes for noise, whose own is 3
_MOST_FREEDOM = 0.25  # with more, the residuals are mostly the fit's own error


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
        Each training row's expected z according to the other rows, if that is known.
    information
        The log-likelihood of a label given its mean, less that given nothing.
    loss
        The mean square of the residuals that are not doubtful.
    """

    projection: Array
    errors: Array
    residuals: Array
    means: Array | None = None
    information: float = 0.0
    loss: float = 1.0

    @classmethod
    def rough(cls, directions: Array, residuals: Array) -> "Belief":
        """Return the belief that suits the leading `directions` of a filtered moment."""
        errors = np.full(len(directions), 1 - _FIRST_OVERLAP)
        return cls(_FIRST_OVERLAP**0.5 * directions, errors, residuals)

    @property
    def found(self) -> int:
        """The number of directions that are known well enough for a link to rest on them."""
        return int(np.sum(self.errors < _FOUND))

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
    means = None if belief.means is None else belief.means[:, :count]
    return replace(belief, projection=projection, errors=errors, means=means)


def better_belief(data: Dataset, old: Belief, new: Belief) -> Belief:
    """Return the belief that holds more information, with any firm direction that it has lost."""
    if new.information <= max(old.information, data.settings.blind_information):
        return old
    lost = outside(data.options.firm, new.projection[: new.active])
    return _extended(data, grow(data, new, new.active), lost) if len(lost) else new


def leaves_noise(data: Dataset, fit: Fit) -> bool:
    """Return whether the rows are many, and the fit's residuals show no sign of a better network.

    The signs are heavy tails, agreement between neighbours in z, and a further direction.
    """
    settings = data.settings
    ratio = settings.plenty_ratio if len(data.levels) == 2 else settings.noise_ratio
    if not fit.is_white or fit.freedom > _MOST_FREEDOM or data.n < ratio * data.d:
        return False
    rows, edge = (
        np.flatnonzero(~fit.outliers[: settings.search_rows]),
        -special.ndtri(settings.test_level),
    )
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


def outside(directions: Array, known: Array) -> Array:
    """Return the part of the span of `directions` that the rows `known` have largely missed."""
    if not (len(directions) and len(known)):
        return directions
    _, sines, axes = np.linalg.svd(Subspace.spanned_by(known).reject(directions), False)
    return axes[sines**2 > 1 - _FIRST_OVERLAP]


def _extended(data: Dataset, belief: Belief, directions: Array) -> Belief:
    new, means = Belief.rough(directions, belief.residuals), belief.means
    means = None if means is None else np.c_[means, parallel.times(data.X, new.projection.T)]
    projection, errors = (
        np.vstack([belief.projection, new.projection]),
        np.r_[belief.errors, new.errors],
    )
    return replace(belief, projection=projection, errors=errors, means=means)

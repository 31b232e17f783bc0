"""A step of refinement, in the form that users get."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fpca.core.links.protocol import Link
from fpca.core.subspace import Subspace
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.grow import outside
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.shrink import on_principal_axes
from fpca.numerics.types import Array


@dataclass(frozen=True)
class Stage:
    """What a stage of refinement left behind.

    Attributes
    ----------
    name
        The family of links that it tried, or "polish", or "spread" if it added directions that
        set only the spread of the labels.
    loss
        The best fit's estimated square loss on fresh labels, relative to the variance of y.
    directions
        The number of directions that the best fit reads.
    seconds
        The time that the stage took.
    """

    name: str
    loss: float
    directions: int
    seconds: float


def reported_loss(data: Dataset, fit: Fit) -> float:
    """Return the estimated loss of the `finished` fit, which counts the zeros that it set aside."""
    if not (share := _zero_share(data, fit)):
        return fit.loss
    used = data.zero | ~fit.outliers
    y, residuals = data.y[used] + data.mean / data.scale, fit.residuals[used]
    return float(np.mean((y - (1 - share) * (y - residuals)) ** 2) / y.var())


def _zero_share(data: Dataset, fit: Fit) -> float:
    """Return the chance of a label of 0 whatever x is. The link was learned without those.

    It is fitted by least squares, so a zero at which the link is near 0 anyway counts for nothing.
    """
    squares = (data.y + data.mean / data.scale - fit.residuals) ** 2
    lost = squares[fit.outliers & data.zero].sum()
    return float(lost and lost / squares[data.zero | ~fit.outliers].sum())


def finished(
    data: Dataset, fit: Fit, start: Subspace, unwhitened: Callable[[Array], Array]
) -> tuple[Link, Subspace]:
    """Return a fit's link on the labels' own scale, and the directions that the data support.

    These may be more than the link reads. On Gaussian rows, the rounds have shown that the labels
    depend on the `start`, even where their mean does not seem to. The directions are white if
    the fit is, and otherwise in the user's columns, to which `unwhitened` takes white ones.
    """
    unread = data.options.firm[: data.options.most * (fit.loss > data.settings.poor_loss)]
    if fit.k:
        fit = on_principal_axes(data, fit)[0]
        unread = outside(unread, fit.projection) if fit.is_white else fit.projection[:0]
    elif data.is_ideal:
        unread = start.basis
    if fit.unread is not None:
        spread = outside(fit.unread, unread) if fit.is_white else unwhitened(fit.unread)
        unread = np.vstack([unread, spread])
    basis = np.vstack([fit.projection, unread[: max(data.options.most - fit.k, 0)]])
    frame, triangle = np.linalg.qr(basis.T)
    # A linear part within the sampling error is not worth a unit.
    link = fit.link.finished(math.sqrt(fit.loss * fit.freedom)).after(triangle.T[: fit.k])
    share = 1 - _zero_share(data, fit)
    return link.scaled(share * data.scale, share * data.mean), Subspace(frame.T)

"""A step of refinement, in the form that users get."""

import math
from dataclasses import dataclass

import numpy as np

from fpca.core.links.protocol import Link
from fpca.core.subspace import Subspace
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.grow import outside
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.shrink import on_principal_axes


@dataclass(frozen=True)
class Stage:
    """What a stage of refinement left behind.

    Attributes
    ----------
    name
        The family of links that it tried, or "polish".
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


def finished(data: Dataset, fit: Fit, start: Subspace) -> tuple[Link, Subspace]:
    """Return a fit's link on the labels' own scale, and the directions that the data support.

    These may be more than the link reads. On Gaussian rows, the rounds have shown that the labels
    depend on the `start`, even where their mean does not seem to.
    """
    unread = data.options.firm[: data.options.most * (fit.loss > data.settings.poor_loss)]
    if fit.k:
        fit = on_principal_axes(data, fit)[0]
        unread = outside(unread, fit.projection) if fit.is_white else fit.projection[:0]
    elif data.is_ideal:
        unread = start.basis
    basis = np.vstack([fit.projection, unread[: max(data.options.most - fit.k, 0)]])
    frame, triangle = np.linalg.qr(basis.T)
    # A linear part within the sampling error is not worth a unit.
    link = fit.link.finished(math.sqrt(fit.loss * fit.freedom)).after(triangle.T[: fit.k])
    return link.scaled(data.scale, data.mean), Subspace(frame.T)

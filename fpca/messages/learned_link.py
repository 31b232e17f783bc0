"""The channels of a link that is learned while the messages pass.

A row's prior mean ω does not depend on its own label. So regression of y on ω gives the law of a
label given ω, which is all that message passing needs, and it takes no integral over z.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from fpca.core.links.logistic import Logistic
from fpca.core.links.polynomial import Polynomial
from fpca.core.links.regression import Regression
from fpca.core.links.trainable import Trainable
from fpca.messages.channel import Posterior
from fpca.numerics.types import Array

_LINK_ROWS = 3000  # more add nothing to a link of a few hundred parameters
_FIRST_STEPS = 5  # of the link, before the first message
_ROUNDING = 2.0  # how far the link's kinks are rounded, in units of the root of the loss
_DOF = 8  # of Student's law
_OUTWARD = 2.0
"""Before any evidence, the variance is taken to grow this fast with ‖Vω‖².

This is what pulls an idle direction towards a hidden one, as a filtered moment does. If it is much
weaker, the noise of the link's own gradient drowns that pull.
"""
_PROFILE_PRECISION = 30.0  # of the prior on how the variance departs from that
_LEAST_VARIANCE = 0.03  # as a share of the loss, so that a flat part cannot drown the other rows
_LEAST_WEIGHT = 0.01  # of a row whose class the link is sure of, which keeps its target finite


class LearnedLink(ABC):
    """A channel whose mean given ω is a link, which takes a Gauss–Newton step with each message.

    Parameters
    ----------
    y
        The labels, of mean 0 and variance 1.
    link
        The first guess at the mean, on the coordinates ω.

    Attributes
    ----------
    residuals, variances
        Each label less its mean had its row been left out, and its variance.
    loss
        The mean square residual of the rows that are used.
    rounding
        The distance over which the link's kinks were rounded in the last step.
    """

    def __init__(self, y: Array, link: Trainable) -> None:
        self._y, self._mean, self._steps = y, Regression(link), _FIRST_STEPS
        self.variances = np.ones(len(y))
        self.residuals, self.loss, self.rounding = y, 1.0, 1.0

    @property
    def link(self) -> Trainable:
        """The mean of y given ω, as it now stands."""
        return self._mean.link

    def observe(self, means: Array, covariance: Array) -> Posterior:
        """Return the posterior when row i has the prior z ~ N(means[i], covariance).

        The link takes a step first. The log-likelihood is relative to a law that ignores ω.
        """
        columns = np.ascontiguousarray(means.T, np.float32)
        for _ in range(self._steps):
            self.rounding = min(1.0, _ROUNDING * math.sqrt(self.loss))
            slopes, curvature, log_likelihood = self._step(columns, covariance)
        self._steps = 1
        return Posterior.from_slopes(means, covariance, slopes.T, curvature, log_likelihood)

    @abstractmethod
    def _step(self, columns: Array, covariance: Array) -> tuple[Array, Array, float]:
        """Improve the link. Return the log-likelihood's slopes in ω, its curvature, and itself."""


class TwoClasses(LearnedLink):
    """The channel in which y takes two values, and a link gives half their log-odds.

    The link learns by iteratively reweighted least squares, as in logistic regression.
    """

    def __init__(self, y: Array, inner: Trainable) -> None:
        super().__init__(y, inner)
        self._centre, self._radius = float(y.max() + y.min()) / 2, float(np.ptp(y)) / 2
        self._signs = np.sign(y - self._centre)
        self._null = float(np.mean(np.log1p(self._signs * self._signs.mean())))

    @property
    def link(self) -> Trainable:
        return Logistic(self._mean.link, self._centre, self._radius)

    def _step(self, columns: Array, covariance: Array) -> tuple[Array, Array, float]:
        signs, rows = self._signs, slice(_LINK_ROWS)
        odds = self._mean.link.at(columns[:, rows], self.rounding).values
        weights = np.maximum(1 - np.tanh(odds) ** 2, _LEAST_WEIGHT)
        wanted = odds + (signs[rows] - np.tanh(odds)) / weights
        odds, gradients = self._mean.unseen(columns, wanted, weights, self.rounding)
        means = np.tanh(odds)
        self.residuals = self._radius * (signs - means)
        self.loss = float(np.mean(self.residuals**2))
        curvature = (1 - means**2) * gradients @ gradients.T / len(signs)
        log_likelihood = math.log(2) - float(np.mean(np.logaddexp(0, -2 * signs * odds)))
        return (signs - means) * gradients, curvature, log_likelihood - self._null


class Heteroscedastic(LearnedLink):
    """The channel in which y given ω follows Student's law, whose variance is learned too.

    That variance is (a + b·∇mᵀV∇m) · (t + √(1 + t²)). The first factor adds what the uncertainty V
    of z does to the mean m, and the profile t is a quadratic in ω. `doubtful` returns a mask of the
    rows to leave out, given the residuals and their variances.
    """

    def __init__(
        self, y: Array, link: Trainable, doubtful: Callable[[Array, Array], Array]
    ) -> None:
        super().__init__(y, link)
        self._doubtful, used = doubtful, ~doubtful(y, self.variances)
        self._profile = Regression(Polynomial.zero(link.inputs, 2), _PROFILE_PRECISION, False)
        self._scales, self._learned = np.array([1.0, 0.5]), np.zeros(len(y))
        self._weights, self._null = used / (1 + y**2 / _DOF), _null_deviances(y, used)

    def _step(self, columns: Array, covariance: Array) -> tuple[Array, Array, float]:
        rows = slice(_LINK_ROWS)
        values, gradients = self._mean.unseen(
            columns, self._y[rows], self._weights[rows], self.rounding
        )
        self.residuals = self._y - values
        squares, outward = self.residuals**2, _OUTWARD * covariance @ covariance @ columns
        profile = (outward * columns).sum(axis=0)
        profile += self._learned - profile.mean()
        stretch, propagated = np.hypot(1, profile), (covariance @ gradients * gradients).sum(axis=0)
        parts = np.array([np.ones(len(squares)), propagated]) * (profile + stretch)
        variances = self._scales @ parts
        used = ~self._doubtful(self.residuals, variances)
        for _ in range(2):
            seen = parts @ (used * _trust(squares / variances) * squares / variances**2)
            self._scales *= (seen + 1e-12) / (parts @ (used / variances) + 1e-12)
            self._scales = np.maximum(self._scales, [1e-10 + _LEAST_VARIANCE * self.loss, 1e-2])
            variances = self._scales @ parts

        # One step of Fisher scoring improves the profile.
        ratios, information = squares / variances, _DOF / (_DOF + 3)
        trust = used * _trust(ratios)
        excess = trust * ratios - used
        wanted, weights = (
            self._learned + stretch * excess / information,
            information / 2 / stretch**2,
        )
        self._learned, profile_slopes = self._profile.unseen(columns, wanted[rows], weights[rows])

        self._weights, self.variances = trust / variances, variances
        self.loss = float(np.mean(squares[used]))
        slopes = self._weights * self.residuals * gradients
        slopes += excess / 2 / stretch * (2 * outward + profile_slopes)
        log_likelihood = float(np.mean((self._null - _deviances(squares, variances))[used])) / 2
        return slopes, slopes @ slopes.T / len(squares), log_likelihood


def _trust(ratios: Array) -> Array:
    """Return the weight that Student's law gives a square of these `ratios` to its variance."""
    return (_DOF + 1) / (_DOF + ratios)


def _deviances(squares: Array, variances: Array | float) -> Array:
    return np.log(variances) + (_DOF + 1) * np.log1p(squares / variances / _DOF)


def _null_deviances(y: Array, used: Array) -> Array:
    """Return each label's deviance under the Student's law that best fits the labels `used`."""
    variance, centre = 1.0, np.median(y)
    for _ in range(8):
        trust = used * _trust((y - centre) ** 2 / variance)
        centre = trust @ y / trust.sum()
        variance = trust @ (y - centre) ** 2 / trust.sum() + 1e-12
    return _deviances((y - centre) ** 2, variance)

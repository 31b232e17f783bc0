"""A channel is the law of a label given z. It turns each row's prior over z into a posterior."""

from dataclasses import dataclass
from typing import Protocol

from fpca.numerics.types import Array


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the labels say about the rows' z.

    Attributes
    ----------
    means
        E[z | y] for each row, of shape (n, k).
    covariance
        Cov[z | y], averaged over the rows.
    log_likelihood
        The mean log-likelihood of a row's label under that row's prior. A channel may subtract any
        constant from it.
    """

    means: Array
    covariance: Array
    log_likelihood: float

    @classmethod
    def from_slopes(
        cls, means: Array, covariance: Array, slopes: Array, curvature: Array, log_likelihood: float
    ) -> "Posterior":
        """Return the posterior for the priors N(means[i], covariance), by Tweedie's formula.

        `slopes` holds the derivative of each row's log-likelihood in its mean, and `curvature` is
        minus the average second derivative.
        """
        left = covariance - covariance @ curvature @ covariance
        return cls(means + slopes @ covariance, left, log_likelihood)


class Channel(Protocol):
    """The labels of n rows, together with their law given z. It may learn that law as it goes."""

    def observe(self, means: Array, covariance: Array) -> Posterior:
        """Return the posterior when row i has the prior z ~ N(means[i], covariance)."""


def weighted_moments(draws: Array, weights: Array) -> tuple[Array, Array]:
    """Return each row's weighted mean and covariance of the draws, as (n, k) and (n, k, k).

    `weights` has the shape (n, m) and need not sum to 1. `draws` has the shape (n, m, k), or
    (m, k) if all rows share them.
    """
    totals = weights.sum(axis=1, keepdims=True, dtype=float)
    if draws.ndim == 2:
        m, k = draws.shape
        squares = (draws[:, :, None] * draws[:, None]).reshape(m, -1)
        means, second = weights @ draws / totals, (weights @ squares / totals).reshape(-1, k, k)
        return means, second - means[:, :, None] * means[:, None]
    shares = (weights / totals).astype(draws.dtype)[:, None]
    means = shares @ draws
    centred = draws - means
    return means[:, 0].astype(float), ((centred.mT * shares) @ centred).astype(float)

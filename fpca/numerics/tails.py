"""Whether rows have Gaussian tails, and how to shorten the long ones if they do not."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from fpca.numerics.types import Array

_SIGMAS, _FALSE_ALARM = 3.3, 1e-3


def heavy_tailed(norms: Array, d: int, whitened: bool = False) -> bool:
    """Return whether the lengths of rows vary more than those of standard Gaussian rows do.

    The variance of ‖x‖² is the multivariate kurtosis of Mardia (1970). It is raised by heavy
    tails, by sparse columns and by correlations, which are what moves the noise edge outwards.

    Parameters
    ----------
    norms
        ‖x‖² for each row.
    d
        The number of columns.
    whitened
        Whether the rows have exactly the identity as their sample covariance.
    """
    n = len(norms)
    if not norms.max() < 1e100:
        return True
    variance, longest = 2.0 * d, special.chdtri(d, _FALSE_ALARM / n)
    if whitened and n > d + 1:  # ‖x‖²/(n − 1) then has a beta law
        variance *= (n - 1 - d) / (n + 1)
        longest = (n - 1) * special.betainccinv(d / 2, (n - 1 - d) / 2, _FALSE_ALARM / n)
    return bool(
        norms.var() > variance * (1 + _SIGMAS * math.sqrt((2 + 12 / d) / n))
        or norms.max() > longest
        or abs(norms.mean() - d) > _SIGMAS * math.sqrt(2 * d / n)
    )


@dataclass(frozen=True)
class Shortening:
    """Factors that cut each ‖x‖² down to `cap`, and then restore its mean by `gain`.

    Without them a few long rows would own the top of every spectrum. They depend on x alone, so
    a permutation test stays exact.
    """

    cap: float
    gain: float

    @classmethod
    def of(cls, norms: Array, d: int) -> "Shortening":
        """Return the shortening that suits rows in R^d with these squared `norms`."""
        if not norms.any():
            return cls(1.0, 1.0)
        cap = float(np.quantile(norms[norms > 0], 0.75)) * (1 + 4 / d)
        return cls(cap, d / float(np.minimum(norms, cap).mean()))

    def __call__(self, norms: Array) -> Array:
        """Return the factor of xxᵀ for each row, given its ‖x‖²."""
        return self.gain * self.cap / np.maximum(norms, self.cap)

"""Tests of whether rows can be taken as they are. Each raises a false alarm once in a thousand."""

import math

import numpy as np
from scipy import linalg, special

from fpca.core.moment import add_outer_products
from fpca.core.spectrum import lies_below
from fpca.core.subspace import Subspace
from fpca.core.tridiagonal import Lanczos
from fpca.numerics import parallel
from fpca.numerics.types import Array

_FALSE_ALARM = 1e-3
_LANCZOS_STEPS = 16
_SHAPE_ROWS = 2048


def is_chi_square(statistic: float, degrees: float) -> bool:
    """Return whether the `statistic` is small enough for a χ² law with these `degrees`."""
    return bool(special.chdtrc(degrees, statistic) > _FALSE_ALARM)


def second_moment(Z: Array, weights: Array) -> Array:
    """Return the mean of w·zzᵀ over the rows z, in double precision."""
    total = np.zeros((Z.shape[1],) * 2, order="F")
    step = len(Z) if Z.dtype == float else 4096
    for rows in (slice(start, start + step) for start in range(0, len(Z), step)):
        add_outer_products(total, Z[rows].astype(float, copy=False), weights[rows])
    return total / len(Z)


def looks_uncorrelated(covariance: Array, n: int) -> bool:
    """Return whether the `covariance` of n rows has the spectrum that independent columns give.

    The sum of squared correlations is the test of Schott (2005). The extreme eigenvalues must
    also lie within the edges of Marchenko and Pastur (1967), with room for their fluctuation.
    """
    d, spread = len(covariance), np.sqrt(np.diag(covariance))
    if d == 1:
        return True
    correlation = covariance / np.outer(spread, spread)
    if not is_chi_square((n - 1) * (np.sum(correlation**2) - d) / 2, d * (d - 1) // 2):
        return False
    ratio, slack = math.sqrt(d / n), 1.5 * d ** (-1 / 6) / math.sqrt(n)
    floor = max(1 - ratio - slack, 1e-3) ** 2
    return lies_below(correlation, (1 + ratio + slack) ** 2) and (
        n <= d + 10 or lies_below(-correlation, -floor)
    )


def looks_white(Z: Array, weights: Array) -> bool:
    """Return whether the mean of w·zzᵀ passes for that of white rows, without forming it.

    On white Gaussian rows, Lanczos steps yield a bidiagonal factor whose entries are independent
    χ variables (Dumitriu and Edelman, 2002). Correlations inflate those beside the diagonal, and
    an outlying eigenvalue throws some entry far off.
    """
    n, d = Z.shape
    lanczos = Lanczos(lambda v: parallel.scatter_times(Z, weights, v), Subspace.zero(d))
    lanczos.advance(min(_LANCZOS_STEPS, n // 2))
    diagonal, beside = lanczos.bands
    try:
        factor = linalg.cholesky_banded([diagonal, np.r_[beside, 0]], lower=True) ** 2
    except linalg.LinAlgError:
        return False
    steps = np.arange(len(diagonal))
    degrees = np.r_[n - steps, d - 1 - steps[:-1]]
    deviations = (np.r_[factor[0], factor[1, :-1]] - degrees) / np.sqrt(2 * degrees)
    return is_chi_square(np.sum(deviations**2), len(degrees)) and is_chi_square(
        factor[1].sum(), max(degrees[len(steps) :].sum(), 1)
    )


def has_gaussian_columns(X: Array) -> bool:
    """Return whether the columns that vary have the skewness and the kurtosis of a Gaussian."""
    Z = X[:: max(1, len(X) // _SHAPE_ROWS)].astype(float)
    Z = Z[:, np.ptp(Z, axis=0) > 0]
    Z = (Z - Z.mean(axis=0)) / np.ptp(Z, axis=0)
    Z /= Z.std(axis=0)
    skewness, excess = np.mean(Z**3, axis=0), np.mean(Z**4, axis=0) - 3
    return is_chi_square(len(Z) * np.sum(skewness**2 / 6 + excess**2 / 24), 2 * Z.shape[1])


def looks_shuffled(Z: Array, y: Array) -> bool:
    """Return whether the labels y and the standardised rows Z show no sign of being sorted."""
    n = len(y)
    ordered = np.sort(y)
    ranks = (np.searchsorted(ordered, y) + np.searchsorted(ordered, y, side="right") - n) / n
    trend = np.arange(n) - (n - 1) / 2
    ranks, trend = ranks / np.linalg.norm(ranks), trend / np.linalg.norm(trend)
    extremes = (ranks**2 - 1 / n) / (np.linalg.norm(ranks**2 - 1 / n) + 1e-9)
    of_labels = [ranks @ trend, ranks[1:] @ ranks[:-1], extremes @ trend]
    drift = parallel.transposed_times(Z, trend).astype(float)
    return is_chi_square(n * np.sum(np.square(of_labels)), 3) and is_chi_square(
        drift @ drift, len(drift)
    )

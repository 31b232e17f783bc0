"""Three matrices that decorrelate standardised columns, for plenty, few and too few rows.

Undoing a sample covariance also undoes its noise, which bends every row towards the others and
costs about d further samples. So it is done in full only where nothing thriftier fits.
"""

import math
from typing import Any

import numpy as np
from scipy import linalg, sparse, special

from fpca.numerics.types import Array

_RANK_TOLERANCE = 1e-10  # of a correlation matrix's eigenvalues; float32 round-off lies below it
_MOST_PARENTS = 6


def exact_inverse_root(correlation: Array) -> Array:
    """Return W with Wᵀ · `correlation` · W = I. Redundant columns are dropped."""
    values, vectors = linalg.eigh(correlation, driver="evd")
    independent = values > _RANK_TOLERANCE * values[-1]
    return vectors[:, independent] / np.sqrt(values[independent])


def sparse_inverse_root(correlation: Array, n: int) -> Any:
    """Return the W that subtracts from each column its regression on a few earlier columns.

    This is the modified Cholesky factor of Pourahmadi (1999), with the regressors chosen by
    forward selection. It needs only a few rows for each one that it chooses. The result is a
    sparse array, or None if some column is a combination of others.

    Parameters
    ----------
    correlation
        The sample correlation matrix.
    n
        The number of rows behind it.
    """
    d = len(correlation)
    threshold = special.chdtri(1, 1 / d**2) / n  # noise gives one false parent in two matrices
    factor, variances = np.eye(d), np.ones(d)
    growing, parents = np.arange(d), np.zeros((d, 0), dtype=int)
    for _ in range(min(_MOST_PARENTS, n // 4)):
        left = sparse.csr_array(factor)[growing] @ correlation
        left *= left
        left *= np.arange(d) < growing[:, None]
        grows = left.max(axis=1) / variances[growing] > -math.expm1(-threshold)
        if not grows.any():
            break
        growing, parents = growing[grows], np.c_[parents, left.argmax(axis=1)][grows]
        targets = correlation[growing[:, None], parents]
        among = correlation[parents[:, :, None], parents[:, None]]
        slopes = (np.linalg.pinv(among, hermitian=True) @ targets[:, :, None])[:, :, 0]
        factor[growing[:, None], parents] = -slopes
        variances[growing] = 1 - np.sum(slopes * targets, axis=1)
        if variances.min() < 1e-6:
            return None
    return sparse.csr_array(factor).T @ sparse.diags_array(variances**-0.5)


def shrunk_inverse_root(Z: Array) -> Array:
    """Return the W that whitens by a covariance shrunk towards I (Ledoit and Wolf, 2004).

    Only the span of the standardised rows Z is kept, so W has at most as many columns as Z has
    rows.
    """
    n, d = Z.shape
    _, singular, axes = linalg.svd(Z.astype(float, copy=False), full_matrices=False)
    values = singular**2 / n
    noise = (np.mean(np.vecdot(Z, Z).astype(float) ** 2) - values @ values) / n
    distance = values @ values - values.sum() ** 2 / d
    share = float(np.clip(noise / distance, 0, 1)) if distance > 0 else 1.0
    kept = values > _RANK_TOLERANCE * values[0]
    shrunk = (1 - share) * values[kept] + share
    return axes[kept].T / np.sqrt(shrunk * np.mean(values[kept] / shrunk))

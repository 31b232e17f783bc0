"""Ridge regression on the user's own columns, alone or with a kernel.

These suit real tables, whose labels need not depend on a few directions of a Gaussian. They read
the columns as they were given, since whitening would distort ridge's prior and the kernel's metric.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fpca.core.links.kernels import KernelLink
from fpca.core.links.leave_one_out import LinearRidge
from fpca.core.network import Network
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.learned_kernel import learned_kernel
from fpca.estimators.refinement.screen import doubtful
from fpca.numerics.types import Array

_RIDGE_SHARE = 0.9  # of the level; the other families share the rest
_PERMUTED_LABELS = 2**20  # the test uses fewer permutations where they would hold more than this
_MOST_PERMUTATIONS = 999
_SCREENINGS = 3  # fits, each without the labels that the last one doubted

Solver = Callable[[Array, Array], tuple[Network | KernelLink, Array]]
"""A function from standard columns and their labels to a link and its leave-one-out residuals."""


def ridge(data: Dataset) -> Fit:
    """Return ridge regression, which counts as supported if it beats permuted labels."""
    fits: list[LinearRidge] = []

    def solver(Z: Array, y: Array) -> tuple[Network, Array]:
        fits.append(LinearRidge(Z, y))
        return fits[-1].link(), fits[-1].residuals

    fit, level = _fitted(data, solver), _RIDGE_SHARE * data.options.level
    return replace(fit, is_supported=_beats_noise(fits[-1], data.rng, level))


def kernel(data: Dataset) -> Fit:
    """Return ridge regression with a kernel on all columns."""
    return _fitted(data, lambda Z, y: learned_kernel(Z, LinearRidge(Z, y)))


def kernel_along(data: Dataset, start: Fit) -> Fit:
    """Return ridge regression with a kernel along the directions of `start`.

    Those were learned from the same labels, and so flatter its residuals. On the same rows, its
    loss is therefore taken to be no less than that of `start`, and grows with their freedom.
    """
    fit = kernel(replace(data, original=data.original @ start.projection.T))
    freedom = min(fit.k * max(data.d - fit.k, 0) / data.n, 0.5)
    loss = max(fit.loss, start.noise if len(start.residuals) == data.n else 0) / (1 - freedom) ** 2
    residuals = fit.residuals * math.sqrt(loss / (fit.loss + 1e-300))
    projection = fit.projection @ start.projection
    return replace(fit, projection=projection, residuals=residuals, freedom=freedom)


def _fitted(data: Dataset, solver: Solver) -> Fit:
    """Apply the `solver` to the standardised columns, and return a fit on what its link reads."""
    Z = data.original[data.order].astype(float, copy=False)
    mean, span = Z.mean(axis=0), np.ptp(Z, axis=0)
    Z -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    scales = np.divide(1, spread, out=np.zeros(len(mean)), where=span > 1e-14 * np.abs(mean))
    Z *= scales

    residuals, outliers = data.y.copy(), doubtful(data, data.y)
    for _ in range(_SCREENINGS):
        used = ~outliers
        link, residuals[used] = solver(Z[used], data.y[used])
        residuals[outliers] = data.y[outliers] - link(Z[outliers])
        if np.array_equal(outliers := doubtful(data, residuals), ~used):
            break

    read = link.weights[0] if isinstance(link, Network) else np.vstack([link.slope, link.metric])
    _, sizes, axes = np.linalg.svd(read / (np.abs(read).max(axis=1)[:, None] + 1e-300), False)
    axes = axes[sizes >= 1e-10 * sizes[0]]
    projection = axes * scales
    link = link.after(axes.T, projection @ mean)
    return Fit(projection, link, residuals, outliers, is_white=False)


def _beats_noise(linear: LinearRidge, rng: np.random.Generator, level: float) -> bool:
    """Test the linear fit against fits to permuted labels, which is exact for any law of x."""
    n, labels = len(linear.y), linear.y
    count = min(max(_PERMUTED_LABELS // n, math.ceil(2 / level) - 1), _MOST_PERMUTATIONS)
    blocks = np.array_split(np.arange(count), min(count, 1 + count * n // _PERMUTED_LABELS))
    permuted = (rng.permuted(np.tile(labels, (len(block), 1)), axis=1) for block in blocks)
    own = linear.evidence(labels[None])[0]
    beaten = sum(int(np.sum(linear.evidence(others) < own - 1e-9)) for others in permuted)
    return count - beaten < max(1, math.floor(level * (count + 1)))

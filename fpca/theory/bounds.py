"""The lecture's inequalities, with explicit constants."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fpca.core.network import Network
from fpca.numerics.types import Array


def second_moment_bound(level: ArrayLike, sigma: float, most: float) -> Array:
    """Return Claim 1's lower bound (σ² − t²)/M² on P(|Z| ≥ t).

    It holds for t = `level` if |Z| ≤ M = `most` and E Z² ≥ σ², where σ = `sigma`.
    """
    return np.maximum(sigma**2 - np.square(level), 0) / most**2


def anti_concentration_bound(level: ArrayLike, k: int, lipschitz: float, sigma: float = 1) -> Array:
    """Return Lemma 4's lower bound erfc(√k·s/σ)·σ²/(2kΛ²) on P(|F| ≥ s), at s = `level`.

    It holds for any positively homogeneous F on R^k with |F(z)| ≤ Λ‖z‖ and E F² ≥ σ², where Λ is
    `lipschitz` and σ is `sigma`. The proof applies Claim 1 on the unit sphere at t = σ/√(2k), and
    multiplies by the chance that the radius exceeds s/t.
    """
    t = sigma / math.sqrt(2 * k)
    on_sphere = second_moment_bound(t, sigma / math.sqrt(k), lipschitz)
    return on_sphere * special.erfc(np.divide(level, t * math.sqrt(2)))


def eigenvalue_bound(k: int, m: int, lipschitz: float, sigma: float = 1) -> float:
    """Return Lemma 7's lower bound on the top eigenvalue of round m, if E r² ≥ `sigma`².

    A row that passes τ = Λ√(2(k − m)) adds at least k − m to the trace over the k − m directions
    left. So the top eigenvalue is at least P(|r| ≥ τ), which Lemma 4 bounds.
    """
    return float(anti_concentration_bound(lipschitz * math.sqrt(2 * (k - m)), k, lipschitz, sigma))


def disagreement_bound(network: Network, alpha: ArrayLike, threshold: float) -> Array:
    """Return Lemma 8's upper bound on P(|F| > τ, |F′| ≤ τ), at τ = `threshold`.

    F is the `network`, and each layer of F′ lies within α = `alpha` of that of F in operator norm.
    Neither has biases, so on the unit sphere they differ by at most η = Π(‖Wᵢ‖ + α) − Π‖Wᵢ‖.
    Along a ray they disagree only if τ/‖x‖ falls between their two values. The chance of that is
    at most η times the peak density of τ/‖x‖, which is linear in α for small α.
    """
    norms = [np.linalg.norm(layer, 2) for layer in network.weights]
    eta = np.prod(np.add.outer(alpha, norms), axis=-1) - math.prod(norms)
    j = min(network.inputs, 2 * len(network.weights[0]))  # the dimensions that either one reads
    # r² times the density of χ_j, at its peak r² = j + 1.
    log_peak = (j + 1) / 2 * (math.log(j + 1) - 1) - (j / 2 - 1) * math.log(2) - math.lgamma(j / 2)
    return np.minimum(eta * math.exp(log_peak) / threshold, 1)

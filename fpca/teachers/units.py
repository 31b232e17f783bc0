"""How far a learned network's hidden units lie from a teacher's."""

import numpy as np

from fpca.core.activations import activation_named
from fpca.core.network import Network
from fpca.numerics.types import Array

_SAME = 1e-9  # units closer than this are one, and a lesser share of the weight is none


def distinct_units(network: Network) -> Array:
    """Return the first-layer weights of the units that a learner of `network` must find, as rows.

    The network has one hidden layer. Where φ(t) and φ(−t) differ only by a sign or a linear term,
    as for each named activation, two units that are opposite count as one. They count as none if
    they cancel to a linear function. ReLU units count as one if they differ only in scale.
    """
    affine, weights = np.c_[network.weights[0], network.biases[0]], network.weights[1][0]
    used = network.weights[0].any(axis=1)
    affine, weights = affine[used], weights[used]
    if network.activation == "relu":
        norms = np.linalg.norm(affine, axis=1)
        affine, weights = affine / norms[:, None], weights * norms
    sign = _mirror_sign(network.activation)
    units, least = [], _SAME * np.abs(weights).sum()
    while len(affine):
        same, opposite = (np.abs(affine - s * affine[0]).max(axis=1) < _SAME for s in (1, -1))
        opposite &= bool(sign)
        if abs(weights[same].sum() + sign * weights[opposite].sum()) > least:
            units.append(affine[0, :-1])
        affine, weights = affine[~(same | opposite)], weights[~(same | opposite)]
    return np.reshape(units, (-1, network.inputs))


def weight_error(true: Array, learned: Array) -> float:
    """Return the largest sine between a row of `true` and the row of `learned` matched to it.

    No two rows share a match, and the matching has the least sum of squared sines. The result is 1
    if there are too few learned rows.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    learned = learned[learned.any(axis=1)]
    if len(learned) < len(true):
        return 1.0
    true, learned = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (true, learned))
    cosines = true @ learned.T
    rows, matches = linear_sum_assignment(cosines**2, maximize=True)
    # From the residual, since a cosine cannot resolve angles below 1e-8.
    residuals = true - cosines[rows, matches, None] * learned[matches]
    return min(1.0, float(np.linalg.norm(residuals, axis=1).max()))


def _mirror_sign(activation: str) -> int:
    """Return the sign s for which φ(−t) − s·φ(t) is linear in t, or 0 if there is none."""
    values = activation_named(activation)(np.linspace(-4, 4, 64))
    bends = {sign: np.abs(np.diff(values[::-1] - sign * values, 2)).max() for sign in (-1, 1)}
    return next((sign for sign in bends if bends[sign] < _SAME * np.ptp(values)), 0)

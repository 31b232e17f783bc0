"""What state evolution predicts for a run: where it ends, and each step on the way."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from fpca.data.noise import LabelNoise, as_label_noise
from fpca.messages.quadrature import MAX_K
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.theory import evolution
from fpca.theory.cache import remembered
from fpca.theory.curve import Curve
from fpca.theory.information import SIGNIFICANT, Budget, Information

_BUDGET = Budget(64, 4096, 24)
_FAINT = 0.015  # below this overlap, what it adds to the gain is lost in the sampling error
_LEAST_VARIANCE = 1e-8
_SETTLED = 1e-3  # the relative change in each precision at which the recursion is at rest


def optimal(
    teacher: Teacher, ratio: float, noise: float | LabelNoise = 0.0, cache: Path | None = None
) -> dict[str, Any]:
    """Return `optimal_overlap` and `optimal_test_loss` at n/d = `ratio`, and `optimal_curve`.

    These are the values that a run logs. The last is the whole curve, as rows of n/d, overlap and
    test loss. The result is empty for a teacher of more than 8 directions.

    Parameters
    ----------
    ratio
        n/d, the number of samples for each dimension.
    teacher, noise, cache
        As for `optimal_curve`.
    """
    if teacher.k > MAX_K:
        return {}
    found = optimal_curve(teacher, noise, cache)
    return {
        "optimal_overlap": float(found.overlap(ratio)),
        "optimal_test_loss": float(found.test_loss(ratio)),
        "optimal_curve": found.table(),
    }


def optimal_curve(
    teacher: Teacher, noise: float | LabelNoise = 0.0, cache: Path | None = None
) -> Curve:
    """Return the least test loss and the largest overlap at each n/d, by state evolution.

    A process computes the curve once for each link and noise, whatever d and the frame are. It is
    one Monte Carlo estimate, whereas `limits` averages several.

    Parameters
    ----------
    teacher
        Any teacher with at most 8 directions.
    noise
        The standard deviation of Gaussian label noise, or any `LabelNoise`.
    cache
        A folder in which processes share their curves. It is safe to delete.
    """
    noise = as_label_noise(noise)

    def compute() -> dict[str, Any]:
        found = evolution.evolve(Information(teacher, noise, seed=0))
        return {name: values.tolist() for name, values in asdict(found).items()}

    shape = noise.law.log_density(np.linspace(-5, 5, 21)).tolist()
    stored = remembered(f"curve {noise.noise} {noise.outliers} {shape}", teacher, compute, cache)
    return Curve(**{name: np.array(values) for name, values in stored.items()})


def amp_limit(
    teacher: Teacher, n: int, steps: Array, noise: float | LabelNoise = 0.0
) -> dict[str, Array]:
    """Return `predicted_overlap` and `predicted_test_loss` of `BayesAMP` after each of the `steps`.

    The recursion starts from the overlap k/d of a random guess. Where the weak threshold is above
    zero, only that overlap sets a run moving, so the run's luck makes it rise earlier or later.
    The result is empty for a teacher of more than 8 directions.

    Parameters
    ----------
    teacher
        The function that labels x ~ N(0, I).
    n
        The number of samples.
    steps
        The numbers of steps.
    noise
        The standard deviation of Gaussian label noise, or any `LabelNoise`.
    """
    if teacher.k > MAX_K:
        return {}
    information = Information(teacher, as_label_noise(noise), seed=0)
    left, vectors = (
        np.full(teacher.k, teacher.d / (teacher.d + teacher.k)),
        np.eye(teacher.k),
    )  # those of V
    path, before = [], np.zeros(teacher.k)
    for _ in range(int(np.max(steps)) + 1):
        path.append((1 - left.mean(), information.loss((vectors * left) @ vectors.T)))
        if np.allclose(1 / left - 1, before, rtol=_SETTLED, atol=1e-9):
            break
        before, gain = 1 / left - 1, _gain(information, left, vectors)
        precisions, turn = np.linalg.eigh(n / teacher.d * gain / np.sqrt(np.outer(left, left)))
        left, vectors = (1 / (1 + precisions.clip(0))).clip(_LEAST_VARIANCE), vectors @ turn
    overlap, loss = np.array(path)[np.minimum(steps, len(path) - 1).astype(int)].T
    return {"predicted_overlap": overlap, "predicted_test_loss": loss}


def _gain(information: Information, left: Array, vectors: Array) -> Array:
    """Return G in the basis `vectors`, where V has those eigenvectors and the eigenvalues `left`.

    G is linear in a faint overlap, so it is measured at a larger one and at none, and interpolated.
    """

    def measured(overlaps: Array) -> tuple[Array, float]:
        gain, error = information.gain((vectors * (1 - overlaps)) @ vectors.T, _BUDGET)
        return vectors.T @ gain @ vectors, error

    overlaps = 1 - left
    raised = measured(overlaps.clip(_FAINT))[0]
    if overlaps.min() >= _FAINT:
        return raised
    gain, error = measured(overlaps * (overlaps >= _FAINT))
    values, axes = np.linalg.eigh(gain)
    gain = (axes * values * (values > SIGNIFICANT * error)) @ axes.T
    shares = np.sqrt(overlaps / overlaps.clip(_FAINT))
    return gain + np.outer(shares, shares) * (raised - gain)

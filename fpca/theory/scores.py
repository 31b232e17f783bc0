"""What state evolution predicts for a run: where it ends, and each step on the way."""

import math
from dataclasses import replace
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
from fpca.theory.exponents import ABOVE, leaps
from fpca.theory.information import SIGNIFICANT, Budget, Information
from fpca.theory.statistical import statistical_curve

_BUDGET = Budget(64, 4096, 24)
_FAINT = 0.015  # below this overlap, what it adds to the gain is lost in the sampling error
_LEAST_VARIANCE = 1e-8
_SETTLED = 1e-3  # the relative change in each precision at which the recursion is at rest


def optimal(
    teacher: Teacher, ratio: float, noise: float | LabelNoise = 0.0, cache: Path | None = None
) -> dict[str, Any]:
    """Return both limits at n/d = `ratio`, as the values that a run logs.

    They are `optimal_overlap`, `optimal_overlap/J` and `optimal_test_loss` for efficient methods,
    and `statistical_overlap` and `statistical_test_loss` for a method of unlimited time.
    `optimal_curve` and `statistical_curve` hold rows of n/d, overlap and test loss. The result is
    empty for a teacher of more than 8 directions, and lacks a limit that the sampling cannot tell.
    """
    if teacher.k > MAX_K:
        return {}
    stored = _stored(teacher, noise, cache, statistical=True)
    values: dict[str, Any] = {}
    for name in ("optimal", "statistical"):
        curve = Curve(**{field: np.array(column) for field, column in stored[name].items()})
        if math.isnan(curve.thresholds[0]):
            continue
        values[f"{name}_overlap"] = float(curve.overlap(ratio))
        values[f"{name}_test_loss"] = float(curve.test_loss(ratio))
        values[f"{name}_curve"] = curve.table()
        if name == "optimal":
            # The nearest fixed points give the axes of Q, and the smooth curve its eigenvalues.
            entries = np.reshape(stored["logarithms"], (-1, teacher.k**2)).T
            near = [np.interp(ratio, stored["ratios"], entry) for entry in entries]
            vectors = np.linalg.eigh(np.reshape(near, (teacher.k, -1)))[1][:, ::-1]
            overlaps = curve.each_overlap(np.array([ratio]))[0]
            for number, axis in teacher.axes.items():
                values[f"optimal_overlap/{number}"] = float((axis @ vectors) ** 2 @ overlaps)
    return values


def optimal_curve(
    teacher: Teacher,
    noise: float | LabelNoise = 0.0,
    cache: Path | None = None,
    *,
    statistical: bool = False,
) -> Curve:
    """Return the least test loss and the largest overlap at each n/d, by state evolution.

    A process computes the curve once for each link and noise, whatever d and the frame are. It is
    one Monte Carlo estimate, whereas `limits` averages several.

    The teacher may have at most 8 directions. The curve is for efficient methods or, if it is
    `statistical`, for a method of unlimited time.
    """
    stored = _stored(checked(teacher), noise, cache, statistical)
    columns = stored["statistical" if statistical else "optimal"]
    return Curve(**{field: np.array(column) for field, column in columns.items()})


def checked(teacher: Teacher) -> Teacher:
    """Return the `teacher`, or refuse one that has too many directions for state evolution."""
    if teacher.k > MAX_K:
        raise ValueError(
            f"Limits are computed for at most {MAX_K} directions, and this teacher has "
            f"k={teacher.k}. Use a narrower teacher, or teacher.rank for one from a file."
        )
    return teacher


def curves(
    path: evolution.FixedPoints, statistical: bool, cache: Path | None = None
) -> list[Curve]:
    """Return the curve of efficient methods, and then the `statistical` one if it is asked for.

    A direction that state evolution never sees may only be too faint for the sampling. Its
    threshold is infinite if a generative leap above 2 says so, and otherwise NaN. With unlimited
    time, no threshold is infinite.
    """
    found = [path.curve, *([statistical_curve(path)] if statistical else [])]
    for place, curve in enumerate(found):
        if np.isinf(curve.thresholds).any():
            leap = leaps(path.information.teacher, cache).generative
            if place or not (leap == ABOVE or (isinstance(leap, int) and leap > 2)):
                unseen = np.where(np.isinf(curve.thresholds), np.nan, curve.thresholds)
                found[place] = replace(curve, thresholds=unseen)
    return found


def _stored(
    teacher: Teacher, noise: float | LabelNoise, cache: Path | None, statistical: bool
) -> Any:
    noise = as_label_noise(noise)

    def compute() -> dict[str, Any]:
        path = evolution.evolve(Information(teacher, noise, seed=0))
        found = zip(("optimal", "statistical"), curves(path, statistical, cache), strict=False)
        return {
            "ratios": path.ratios.tolist(),
            "logarithms": [state.logarithm.tolist() for state in path.states],
            **{name: {key: v.tolist() for key, v in vars(one).items()} for name, one in found},
        }

    shape = noise.law.log_density(np.linspace(-5, 5, 21)).tolist()
    question = f"curve {statistical} {noise.noise} {noise.outliers} {shape}"
    return remembered(question, teacher, compute, cache)


def amp_limit(
    teacher: Teacher, n: int, steps: Array, noise: float | LabelNoise = 0.0
) -> dict[str, Array]:
    """Return `predicted_overlap` and `predicted_test_loss` of `BayesAMP` after each of the `steps`.

    The recursion starts from the overlap k/d of a random guess. Where the weak threshold is above
    zero, only that overlap sets a run moving, so the run's luck makes it rise earlier or later.
    With several directions the plain iteration often loses its way, and a damped run reaches the
    predicted end later. Where the threshold is zero, runs at d = 1,500 stay within 0.04 of the
    predicted overlap.

    The run has `n` samples. The result is empty for a teacher of more than 8 directions.
    """
    if teacher.k > MAX_K:
        return {}
    information = Information(teacher, as_label_noise(noise), seed=0)
    left = np.full(teacher.k, teacher.d / (teacher.d + teacher.k))  # the eigenvalues of V
    vectors = np.eye(teacher.k)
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

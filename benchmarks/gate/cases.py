"""The fits of the gate. Each half has its own seeds, links and tables.

The saved fits name these cases, so a case must never change: add a new one instead.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special
from sklearn import datasets

from fpca import teachers, theory
from fpca.numerics.types import Array

D, FRESH_ROWS = 60, 20_000
HALVES = ("tuning", "held-out")
_FIRST_SEED = {"tuning": 1000, "held-out": 100}
_FIRST_LINK = {"tuning": 1000, "held-out": 300}
_LIMITS = Path(__file__).with_name("limits.json")
_HIGHEST_LIMIT = 16  # random links that need more have jumps, and take minutes

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Sample:
    """Training rows, and fresh ones with their mean and drawn labels. `basis` spans U, if known."""

    X: Array
    y: Array
    fresh: Array
    means: Array
    labels: Array
    basis: Array | None = None


@dataclass(frozen=True)
class Case:
    """A fit on the sample that `draw` makes from the `seed`. It wins with a loss below `goal`."""

    group: str
    name: str
    seed: int
    goal: float
    draw: Callable[[np.random.Generator], Sample]


TEACHERS = {  # each near the n/d that it needs
    "abs": (teachers.absolute, 1.6),
    "shallow": (teachers.shallow, 5.25),
    "deep": (teachers.deep, 14),
    "fan 4": (teachers.fan, 6),
    "fan 8": (partial(teachers.fan, order=8), 9.5),
    "fan 16": (partial(teachers.fan, order=16), 15),
    "parity": (teachers.parity, 35),
    "hermite 3": (teachers.hermite, 1.9),
    "hermite 4": (partial(teachers.hermite, order=4), 2.2),
    "product 2": (teachers.product, 2.6),
    "product 3": (partial(teachers.product, order=3), 6),
    "staircase": (teachers.staircase, 3.75),
}
KINDS: dict[str, dict[str, tuple[int, Function]]] = {
    "tuning": {
        "sin 2z": (1, lambda z: np.sin(2 * z[:, 0])),
        "sin + cos": (2, lambda z: np.sin(1.5 * z[:, 0]) + np.cos(2 * z[:, 1])),
        "z sin z": (2, lambda z: z[:, 0] * np.sin(1.5 * z[:, 1])),
        "norm 3": (3, lambda z: np.linalg.norm(z, axis=1)),
        "bump 2": (2, lambda z: np.exp(-np.sum(z**2, axis=1) / 2)),
        "ratio": (2, lambda z: z[:, 0] / (1 + z[:, 1] ** 2)),
        "Li's ratio": (2, lambda z: z[:, 0] / (0.5 + (z[:, 1] + 1.5) ** 2)),
        "median 3": (3, lambda z: np.median(z, axis=1)),
        "range 3": (3, lambda z: np.ptp(np.c_[z, 0 * z[:, 0]], axis=1)),
        "exp": (1, lambda z: np.exp(z[:, 0])),
        "log-sum-exp": (3, lambda z: special.logsumexp(2 * z, axis=1)),
        "z exp": (2, lambda z: z[:, 0] * np.exp(z[:, 1] / 2)),
    },
    "held-out": {
        "cos 2.5z": (1, lambda z: np.cos(2.5 * z[:, 0] + 0.5)),
        "sin sin": (2, lambda z: np.sin(z[:, 0]) * np.sin(z[:, 1] + 1)),
        "z + sin": (2, lambda z: z[:, 0] + np.sin(3 * z[:, 1])),
        "norm 2": (2, lambda z: np.linalg.norm(z - 0.5, axis=1)),
        "log norm": (3, lambda z: np.log1p(np.sum(z**2, axis=1))),
        "Cauchy bump": (2, lambda z: 1 / (1 + np.sum(z**2, axis=1))),
        "soft ratio": (3, lambda z: z[:, 0] / np.sqrt(1 + z[:, 1] ** 2 + z[:, 2] ** 2)),
        "second of 4": (4, lambda z: np.sort(z, axis=1)[:, 2]),
        "least size": (2, lambda z: np.abs(z).min(axis=1)),
        "cosh": (1, lambda z: np.cosh(z[:, 0])),
        "two exps": (2, lambda z: np.exp(0.8 * z[:, 0]) - np.exp(-0.6 * z[:, 1])),
        "softmax": (3, lambda z: special.softmax(np.c_[2 * z, 0 * z[:, 0]], axis=1)[:, 0]),
    },
}
CLASSES: dict[str, tuple[int, Function]] = {
    "halfspace": (1, lambda z: np.sign(z[:, 0])),
    "two halfspaces": (2, lambda z: np.sign(z.min(axis=1) + 0.5)),
    "majority": (3, lambda z: np.sign(np.sign(z).sum(axis=1))),
    "ball": (2, lambda z: np.sign(np.sum(z**2, axis=1) - 1.4)),
}
TABLES = {
    "tuning": ("diabetes", "wine", "breast_cancer", "longley", "stackloss", "ccard", "strikes"),
    "held-out": ("iris", "anes96", "modechoice", "star98", "engel", "scotland", "statecrime"),
}


def cases(half: str) -> Iterator[Case]:
    """Yield the cases of one of the `HALVES`."""
    seeds = range(_FIRST_SEED[half], _FIRST_SEED[half] + 4)
    for name, (family, ratio) in TEACHERS.items():
        yield from (Case("teachers", name, s, 1e-3, partial(_rows, family, ratio)) for s in seeds)
    for link in range(_FIRST_LINK[half], _FIRST_LINK[half] + 24):
        family = partial(teachers.random_link, link=link)
        if (limit := _limit(f"link {link}", family, 1e-3)) < _HIGHEST_LIMIT:
            for factor in (1.5, 3):
                draw = partial(_rows, family, factor * limit)
                yield Case(f"links at {factor}", f"link {link}", link, 1e-3, draw)
    for group, links, goal, factor, count in (
        ("kinds", KINDS[half], 0.01, 2, 2),
        ("classes", CLASSES, 0.2, 1.3, 4),
    ):
        for name, (k, function) in links.items():
            family = partial(teachers.embed, function, k=k)
            draw = partial(_rows, family, factor * _limit(name, family, goal))
            yield from (Case(group, name, seed, goal, draw) for seed in seeds[:count])
    for name, (goal, draw) in _ROUGH.items():
        yield from (Case("rough", name, seed, goal, draw) for seed in seeds[:2])
    for name in TABLES[half]:
        yield from (Case("tables", name, seed, 0.5, partial(_table, name)) for seed in seeds[:2])
    for d, n in ((10, 100), (60, 150), (30, 900)):
        yield from (
            Case("noise", f"{n} x {d}", seed, 1.05, partial(_noise, d, n)) for seed in seeds
        )


def _limit(name: str, family: Callable[..., teachers.Teacher], goal: float) -> float:
    """Return the n/d at which message passing that is told the link reaches the loss `goal`."""
    known = json.loads(_LIMITS.read_text())
    if name not in known:
        teacher = family(D, np.random.default_rng(0))
        limit = theory.limits(teacher, goal, repeats=2, filters=False).strong
        known[name] = round(min(limit, 1e6), 2)
        _LIMITS.write_text(json.dumps(known, indent=0) + "\n")
    return known[name]


def _rows(family, ratio, rng, d=D, inputs=None, labels=None, copies=1) -> Sample:
    teacher, n = family(d, rng), round(ratio * d)
    X = (inputs or np.random.Generator.standard_normal)(rng, (n + FRESH_ROWS, d))
    means = teacher(X)
    y = labels(means, rng) if labels else means
    train = rng.permutation(np.tile(np.arange(n), copies))
    return Sample(X[train], y[train], X[n:], means[n:], y[n:], teacher.subspace.basis)


def _table(name: str, rng: np.random.Generator) -> Sample:
    if hasattr(datasets, f"load_{name}"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    else:
        from statsmodels import api

        loaded = getattr(api.datasets, name).load_pandas()
        X, y = (
            loaded.exog.to_numpy(float),
            loaded.endog.to_numpy(float).reshape(len(loaded.exog), -1)[:, 0],
        )
    test, train = np.split(rng.permutation(len(y)), [len(y) // 4])
    return Sample(X[train], y[train], X[test], y[test], y[test])


def _noise(d: int, n: int, rng: np.random.Generator) -> Sample:
    X, y = rng.standard_normal((n + FRESH_ROWS, d)), rng.standard_normal(n + FRESH_ROWS)
    return Sample(X[:n], y[:n], X[n:], y[n:], y[n:])


def _replaced(share: float, values: Callable[[np.random.Generator, int], Array | float]):
    return lambda y, rng: np.where(rng.random(len(y)) < share, values(rng, len(y)), y)


def _noisy(size: float):
    return lambda y, rng: y + size * rng.standard_normal(len(y))


def _on(k: int, function: Function):
    return partial(teachers.embed, function, k=k)


def _rough(goal: float, family, ratio: float, **changes):
    return goal, partial(_rows, family, ratio, **changes)


_GROSS = _replaced(0.05, lambda rng, n: 30 * rng.standard_normal(n))
_TANH = partial(teachers.shallow, width=3, activation="tanh")
_ROUGH = {
    "outliers, fan": _rough(1e-3, teachers.fan, 12, labels=_GROSS),
    "outliers, shallow": _rough(1e-3, teachers.shallow, 10, labels=_GROSS),
    "outliers, hermite": _rough(1e-3, teachers.hermite, 4, labels=_GROSS),
    "sentinel": _rough(1e-3, teachers.product, 6, labels=_replaced(0.05, lambda rng, n: -999)),
    "stuck": _rough(1e-3, teachers.fan, 14, labels=_replaced(0.05, lambda rng, n: 0.7)),
    "noise, abs": _rough(0.2, teachers.absolute, 20, d=10, labels=_noisy(0.5)),
    "noise, fan": _rough(0.02, teachers.fan, 30, labels=_noisy(0.3)),
    "noise, tanh": _rough(0.01, _TANH, 15, labels=_noisy(0.1)),
    "Student noise": _rough(
        0.03, teachers.product, 12, labels=lambda y, rng: y + 0.2 * rng.standard_t(3, len(y))
    ),
    "logistic": _rough(
        0.1,
        _on(1, lambda z: np.tanh(z[:, 0])),
        50,
        d=10,
        labels=lambda y, rng: (
            np.sign(y / np.abs(y).max() - rng.uniform(-1, 1, len(y))) * np.abs(y).max()
        ),
    ),
    "Poisson": _rough(
        0.1,
        _on(1, lambda z: np.exp(0.7 * z[:, 0])),
        50,
        d=10,
        labels=lambda y, rng: rng.poisson(3 * y) / 3,
    ),
    "Student inputs": _rough(
        1e-3, teachers.fan, 13, inputs=lambda rng, shape: rng.standard_t(5, shape) * 0.6**0.5
    ),
    "binary inputs": _rough(
        1e-3, teachers.shallow, 10, inputs=lambda rng, shape: rng.choice([-1.0, 1.0], shape)
    ),
    "correlated inputs": _rough(
        1e-3,
        teachers.product,
        6,
        inputs=lambda rng, shape: (
            0.8 * rng.standard_normal(shape) + 0.6 * rng.standard_normal((shape[0], 1))
        ),
    ),
    "rare unit": _rough(
        1e-3, _on(2, lambda z: np.maximum(z[:, 1], 0) + 20 * np.maximum(z[:, 0] - 2, 0)), 500, d=10
    ),
    "rare step": _rough(0.1, _on(2, lambda z: z[:, 1] + 30 * (z[:, 0] > 2)), 500, d=10),
    "copies": _rough(0.02, _on(1, lambda z: z[:, 0]), 20, d=10, labels=_noisy(0.2), copies=2),
    "plenty, deep": _rough(1e-3, teachers.deep, 50),
    "plenty, smooth": _rough(1e-3, partial(teachers.deep, activation="tanh"), 50),
}

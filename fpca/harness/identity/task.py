"""A user's task, known by its values. Those cover whatever its teacher or its laws have read."""

import json
import math

import numpy as np

from fpca.harness.trial.build import Components
from fpca.numerics import parallel
from fpca.teachers.links import probe_points

_ENTRIES = 2**16
_ROUND_OFF = {True: 1e-10, False: 1e-6}
"""How far values may differ on one machine, and on two, whose single precision may differ."""


def values(components: Components) -> str:
    """Return a few numbers, as text, that sum up drawn rows and labels, or a whole table."""
    task, rng = components.task, np.random.default_rng(0)
    is_table = math.isfinite(task.max_rows)
    with parallel.own_threads(), components.seeded("data"):
        rows = int(task.max_rows) if is_table else max(_ENTRIES // task.d, 4)
        X, y = task.training_rows(0, rows, rng)
        arrays = [X, y, task.noise.corrupt(y.copy(), rng)]
        if task.teacher:
            arrays.append(task.teacher.label(probe_points(task.teacher.k)))
        if is_table:
            arrays += map(np.concatenate, zip(*task.test_rows(rng), strict=True))
    found = []
    for array in (np.reshape(one, (len(one), -1)) for one in arrays):
        # Each column counts alike, whatever its unit, and no entry hides the others.
        sizes = np.abs(array).max(axis=0) + np.finfo(float).tiny
        left, right = map(np.random.default_rng(1).standard_normal, array.shape)
        found += [left @ array @ (right / sizes) / array.size**0.5, np.log(sizes) @ right]
    return json.dumps(found)


def agree(one: str, other: str, is_one_machine: bool) -> bool:
    """Return whether two results of `values` differ by no more than round-off."""
    first, second, margin = json.loads(one), json.loads(other), _ROUND_OFF[is_one_machine]
    return len(first) == len(second) and np.allclose(first, second, margin, margin)

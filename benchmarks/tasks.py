"""Drawing the rows of a task, beside NumPy's own draw followed by the link."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.timing import Row, best_of
from fpca import data, teachers
from fpca.numerics.types import Array

Draw = Callable[[np.random.Generator, tuple[int, int]], Array]

_TARGET = 1 / 1.5
_PLAIN: dict[data.InputLaw, Draw] = {
    data.Gaussian(): lambda rng, shape: rng.standard_normal(shape),
    data.Correlated(): lambda rng, shape: rng.standard_normal(shape),
    data.PowerLaw(): lambda rng, shape: rng.standard_normal(shape),
    data.Spiked(): lambda rng, shape: rng.standard_normal(shape),
    data.Rademacher(): lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    data.Uniform(): lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
    data.Student(): lambda rng, shape: rng.standard_t(5, shape),
}
"""NumPy's draw for each law. The anisotropic laws are held to the time of N(0, I)."""


def rows() -> Iterator[Row]:
    """Yield a row for each input law and each kind of teacher, with a small and a large d."""
    rng = np.random.default_rng(0)
    for family, d, n in ((teachers.fan, 30, 50_000), (teachers.hermite, 1000, 4000)):
        for law in _PLAIN:
            yield _row(family(d, rng), law, n)
        yield _row(teachers.logistic(d, rng), data.Gaussian(), n)
        yield _row(teachers.masked(d, rng), data.Gaussian(), n)
        yield _row(
            teachers.on_support(family(d, rng), rng), data.Gaussian(), n, " on 8 coordinates"
        )
        parity = teachers.on_axes(teachers.product(d, rng, 3), rng)
        yield _row(parity, data.Rademacher(), n, " on the axes")


def _row(teacher: teachers.Teacher, law: data.InputLaw, n: int, place: str = "") -> Row:
    source, rng = data.Stored(data.Synthetic(teacher, law), n), np.random.default_rng(0)
    ours = best_of(source.arrays)
    theirs = best_of(
        lambda: teacher.sample(_PLAIN[law](rng, (n, teacher.d)) @ teacher.subspace.basis.T, rng)
    )
    work = f"{n:,} rows of {type(law).__name__}, d = {teacher.d:,}, {teacher.description}{place}"
    return Row(work, "NumPy's draw and the link", ours, theirs, round(_TARGET, 2))

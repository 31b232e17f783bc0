"""The steps at which a fit is looked at while it trains."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fpca.numerics import checks

_EVERY_STEP = 10  # up to this one
_per_decade = ContextVar("per_decade", default=8)


@contextmanager
def per_decade(count: int) -> Iterator[None]:
    """Let the staged fits that run in this block pause at `count` steps a decade, and not at 8.

    `True` and `False`, which the key `trace` may also be, change nothing.
    """
    count = _per_decade.get() if isinstance(count, bool) else count
    token = _per_decade.set(checks.whole("The steps in a decade of a trace", count))
    try:
        yield
    finally:
        _per_decade.reset(token)


def next_stage(step: int) -> int:
    """Return the first step after `step` that a trace scores.

    The grid is even in the logarithm, and does not depend on the length of the fit. So all seeds
    and all sample sizes are scored at the same steps.
    """
    if step < _EVERY_STEP:
        return step + 1
    index = math.floor(_per_decade.get() * math.log10(step + 0.5)) + 1
    return round(10 ** (index / _per_decade.get()))


def stages(last: int) -> Iterator[int]:
    """Yield the steps that a trace scores in a fit of `last` steps, from 0 to that one."""
    step = 0
    while step < last:
        yield step
        step = next_stage(step)
    yield last

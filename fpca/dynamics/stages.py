"""The steps at which a fit is looked at while it trains."""

import math

_EVERY_STEP = 10  # up to this one
_PER_DECADE = 8


def next_stage(step: int) -> int:
    """Return the first step after `step` that a trace scores.

    The grid is even in the logarithm, and does not depend on the length of the fit. So all seeds
    and all sample sizes are scored at the same steps.
    """
    if step < _EVERY_STEP:
        return step + 1
    index = math.floor(_PER_DECADE * math.log10(step + 0.5)) + 1
    return round(10 ** (index / _PER_DECADE))

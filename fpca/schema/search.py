"""The rule by which `samples=search` chooses a seed's next sample size.

A search climbs from its least size until a fit succeeds, and then halves, on a logarithmic scale,
the bracket between that success and the failure below it. It climbs, and does not start in the
middle of its range, because a fit costs more as n grows. Where the score improves gently with n,
it skips ahead to the bracket that a power law predicts, which saves the dearest fits. It still
tries only sizes that plain bisection could try. So all seeds share one grid, and the interval of
n* can allow for that grid's spacing.

The rule depends only on the outcomes so far. An interrupted search therefore resumes where it
stopped, and a finer tolerance continues from the points of a coarser one.

At the default settings, a seed needs at most 14 fits. A smaller sample is the beginning of a larger
one.
"""

import itertools
import math
from collections.abc import Mapping
from functools import cache

_FAR = 64  # this far below the largest size, fits are cheap and the climb takes double steps
_AIMED = 3  # fits off the rungs of the climb, after which a power law has had its chance
_STEEPEST = 3.0  # a larger exponent belongs to a jump, of which a power law says nothing


def next_size(
    outcomes: Mapping[int, bool],
    low: int,
    high: int,
    tolerance: float,
    shortfalls: Mapping[int, float] | None = None,
) -> int | None:
    """Return the next n to fit, or None if the search is over.

    `outcomes` says whether the seed succeeded at each n that it has tried, and `shortfalls` gives
    the `metrics.shortfall` where it is known. Only sizes from `low` to `high` count. The search
    ends with a success at `low`, a failure at `high`, or a success within the share `tolerance` of
    a failure below it.
    """
    if not 1 <= low <= high:
        raise ValueError(f"A search needs 1 ≤ low ≤ high, but low is {low} and high is {high}.")
    if not tolerance > 0:
        raise ValueError(f"The tolerance of a search must be positive, not {tolerance}.")
    tried = {n: passed for n, passed in outcomes.items() if low <= n <= high}
    success = min((n for n, passed in tried.items() if passed), default=None)
    failures = sorted(n for n in tried if success is None or n < success)
    if success == low:
        return None
    if not failures:
        return low if success is None else max(low, success // 2)

    failure, rungs = failures[-1], _rungs(low, high)
    if failure == high or (success and _is_narrow(failure, success, tolerance)):
        return None
    crossing = _crossing([*failures, success] if success else failures, shortfalls or {})
    below, above = next(pair for pair in itertools.pairwise(rungs) if pair[1] > failure)
    aims = crossing < math.log(above) and len(tried.keys() - rungs) < _AIMED

    # Follow the bisection from the rungs down, and let the power law stand in for its fits.
    ceiling = success or math.inf
    untried = [above] if above < ceiling else []
    while not _is_narrow(below, above, tolerance):
        middle = _middle(below, above)
        if failure < middle < ceiling:
            untried.append(middle)
        passes = middle > failure and (middle >= ceiling or math.log(middle) >= crossing)
        below, above = (below, middle) if passes else (middle, above)
    return untried[-1 if aims else 0]


@cache
def most_fits(low: int, high: int, tolerance: float) -> int:
    """Return a number of fits that a new search never exceeds.

    The arguments are those of `next_size`.
    """

    def halvings(below: int, above: int) -> int:
        if _is_narrow(below, above, tolerance):
            return 0
        middle = _middle(below, above)
        return 1 + max(halvings(below, middle), halvings(middle, above))

    brackets = enumerate(itertools.pairwise(_rungs(low, high)), 2)
    most = max((climbs + _AIMED + halvings(*pair) for climbs, pair in brackets), default=1)
    return min(most, high - low + 1)


def _middle(below: int, above: int) -> int:
    return min(max(round(math.sqrt(below * above)), below + 1), above - 1)


def _is_narrow(below: int, above: int, tolerance: float) -> bool:
    return above <= max(below * (1 + tolerance), below + 1)


def _rungs(low: int, high: int) -> list[int]:
    rungs = [low]
    while rungs[-1] < high:
        rungs.append(min(high, rungs[-1] * (4 if rungs[-1] * _FAR < high else 2)))
    return rungs


def _crossing(sizes: list[int], shortfalls: Mapping[int, float]) -> float:
    """Return the log n at which a power law through the last two `sizes` has a shortfall of 1.

    It is infinite if no gentle power law passes through them.
    """
    known = [n for n in sizes[-2:] if 0 < shortfalls.get(n, 0) < math.inf]
    if len(known) < 2:
        return math.inf
    small, large = known
    exponent = math.log(shortfalls[small] / shortfalls[large]) / math.log(large / small)
    if not 0 < exponent <= _STEEPEST:
        return math.inf
    return math.log(large) + math.log(shortfalls[large]) / exponent

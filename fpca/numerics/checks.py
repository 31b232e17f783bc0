"""Checks of scalar settings, with messages that name the setting."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real

MAX_WIDTH = 1024
MAX_DEPTH = 32


def whole(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """Return the setting `name` as an int, or refuse a `value` outside `least` to `most`."""
    number = _as_float(value)
    if not (number.is_integer() and least <= number <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,.0f}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(number)


def positive(name: str, value: object, below: float = math.inf) -> float:
    """Return the setting `name` as a float, or refuse a `value` not between 0 and `below`."""
    number = _as_float(value)
    if not 0 < number < below:
        span = "a positive number" if below == math.inf else f"a number between 0 and {below:g}"
        raise ValueError(f"{name} must be {span}, not {value!r}.")
    return number


def positives(name: str, value: object) -> list[float]:
    """Return the setting `name`, one positive number or several, as a list."""
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    if not (listed := list(value) if is_list else [value]):  # type: ignore[call-overload]
        raise ValueError(f"{name} needs at least one value.")
    return [positive(f"Each of {name}", one) for one in listed]


def widths(name: str, value: object) -> list[int]:
    """Return the setting `name` as the sizes of hidden layers, or refuse its `value`."""
    if isinstance(value, str) or not isinstance(value, Sequence) or not value:
        raise ValueError(f"{name} must be a list such as [4,6,4], not {value!r}.")
    whole(f"The length of {name}", len(value), most=MAX_DEPTH)
    return [whole(f"Each of {name}", width, most=MAX_WIDTH) for width in value]


def _as_float(value: object) -> float:
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan

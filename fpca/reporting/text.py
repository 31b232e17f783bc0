"""Numbers and lists as printed words. The words for settings are in `fpca.schema.series`."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any


def literal(text: object) -> str:
    """Return `text` with its dollars escaped, so that no part of it is read as mathematics."""
    return str(text).replace("$", r"\$")


def listed(names: Iterable[str]) -> str:
    """Return `names` as 'A, B and C', or with semicolons if some hold commas."""
    *others, last = names
    joint = "; " if any("," in name for name in others) else ", "
    return f"{joint.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Return a `count` with its `noun`, such as '1 seed' or '5 seeds'."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    """Return `value` to three significant digits, or with every digit if it is a count."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if 999.5 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    digits = f"{value:.2e}" if 0 < abs(value) < 1e-3 else f"{value:.3g}"
    return re.sub(r"\.?0*e\+?(-?)0*", r"e\1", digits)


def measured(value: float) -> str:
    """Return `value` like `number`, but with the trailing zeros that make a column line up."""
    if 0.1 <= abs(value) < 9.995:
        return f"{value:.2f}"
    return f"{value:.1f}" if 9.995 <= abs(value) < 99.95 else number(value)


def bounded(value: float, bound: str) -> str:
    """Return `value` in words, with its sign if it is only a `bound`."""
    if bound == "?":
        return "censored"
    return f"{bound.replace('<', '≤')} {measured(value)}".strip()


def span(values: Iterable[float], bounds: Iterable[str] = ()) -> str:
    """Return the range of some `values`, such as '1.20 to 3.05', with their `bounds` if any."""
    values = list(values)
    ends = sorted(zip(values, list(bounds) or [""] * len(values), strict=True))
    return " to ".join(dict.fromkeys(bounded(*end) for end in (ends[0], ends[-1])))


def estimate(row: Mapping[str, Any]) -> list[str]:
    """Return the parts of a summary's `row`: 'value', '[low, high]' and '(2 failed)'."""
    parts = [bounded(row["value"], row["bound"])]
    if not (row["bound"] or math.isnan(row["low"]) or row["low"] == row["high"]):
        parts.append(f"[{measured(row['low'])}, {measured(row['high'])}]")
    return [*parts, f"({row['failed']} failed)"] if row["failed"] else parts

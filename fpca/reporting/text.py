"""Numbers and lists as printed words. The words for settings are in `fpca.schema.series`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import accumulate
from typing import Any

_BOUNDS = {"": "{}", ">": "> {}", "<": "≤ {}", "?": "unknown"}


def literal(text: object) -> str:
    """Return `text` with its dollars escaped, so that no part of it is read as mathematics."""
    return str(text).replace("$", r"\$")


def listed(names: Iterable[str], most: float = math.inf, joint: str = "and") -> str:
    """Return `names` as 'A, B and C', or with semicolons if some hold commas outside brackets.

    Of more than `most`, the last are only counted.
    """
    if len(names := list(names)) > most:
        names[int(most) - 1 :] = [f"{len(names) - int(most) + 1} more"]
    *others, last = names or [""]
    comma, end = ("; ", ";") if any(head(name) != name for name in names) else (", ", "")
    return f"{comma.join(others)}{end} {joint} {last}" if others else last


def head(name: str) -> str:
    """Return a `name` up to its first comma outside brackets, as 'fan' of 'fan, order 4'."""
    depths = accumulate((char in "([") - (char in ")]") for char in name)
    ends = (i for i, depth in enumerate(depths) if not depth and name.startswith(", ", i))
    return name[: next(ends, None)]


def bracketed(name: str) -> str:
    """Return a `name` such as 'fan, order 4' as 'fan (order 4)', which can stand in a sentence."""
    start = head(name)
    opened = f"{start[:-1]}, " if re.search(r" \(.*\)$", start) else f"{start} ("
    return name if start == name else f"{opened}{name[len(start) + 2 :]})"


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


def measured(value: float, is_exponent: bool = False) -> str:
    """Return `value` like `number`, but with the trailing zeros that make a column line up."""
    if 0.1 <= abs(value) < 9.995 or (is_exponent and math.isfinite(value)):
        return f"{value:z.2f}"
    return f"{value:.1f}" if 9.995 <= abs(value) < 99.95 else number(value)


def span(values: Iterable[float]) -> str:
    """Return the range of some `values`, such as '1.2 to 3.05'."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(number, (ordered[0], ordered[-1]))))


def spread(summary: Any, unit: Any = 1) -> str:
    """Return the range of a `summary` over a `unit`, as far as tested sizes and bounds leave it."""
    if len(summary) == 1 and not summary["bound"].any():
        return estimate(summary.iloc[0], unit if isinstance(unit, int) else max(unit))
    low, high = (summary[end].fillna(summary["value"]) / unit for end in ("below", "above"))
    if ">" in (bounds := set(summary["bound"])):
        return "unknown" if "<" in bounds else f"at least {number(low.min())}"
    return f"at most {number(high.max())}" if "<" in bounds else span([*low, *high])


def estimate(row: Mapping[str, Any], unit: float = 1) -> str:
    """Return a summary's `row` over a `unit`, such as '1.06 [0.98, 1.12] (2 failed)'.

    A value that is only known to lie between two tested sizes is given as those.
    """
    form = partial(measured, is_exponent="fitted on" in row)
    value, low, high = (row[key] / unit for key in ("value", "low", "high"))
    said = _BOUNDS[row["bound"]].format(form(value))
    if row.get("below", 0) > 0:
        said = span([row["below"] / unit, row["above"] / unit])
    elif not row["bound"] and (low < high or "fitted on" in row):
        said += f" [{form(low)}, {form(high)}]"
    return said + f" ({row['failed']} failed)" * bool(row["failed"])


def each(summary: Any, words: str, form: Callable[[Any], str] = estimate) -> str:
    """Return the known estimates of a `summary` as a list, as '3.1 [2.2, 3.8] on fan (order 4)'.

    `words` follow each, and name columns in braces, as in "on {target}". `form` may be `power`.
    """
    known = summary[summary["bound"] != "?"].map(lambda x: bracketed(x) if type(x) is str else x)
    return listed(f"{form(row)} {words.format_map(row)}" for row in known.to_dict("records"))


def power(row: Mapping[str, Any], maths: bool = False) -> str:
    """Return a `row` of exponents as 'd^1.06 [0.98, 1.12]', or with its power as `maths`."""
    return re.sub(r"^\S+", r"$d^{\g<0>}$" if maths else r"d^\g<0>", estimate({**row, "failed": 0}))

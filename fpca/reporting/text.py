"""Numbers and lists as printed words. The words for settings are in `fpca.schema.series`."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any


def literal(text: object) -> str:
    """Return `text` with its dollars escaped, so that no part of it is read as mathematics."""
    return str(text).replace("$", r"\$")


def listed(names: Iterable[str], most: float = math.inf, joint: str = "and") -> str:
    """Return `names` as 'A, B and C', or with semicolons if some hold commas outside brackets.

    Of more than `most`, the last are only counted.
    """
    *others, last = names = list(names)
    if len(names) > most:
        others, last = names[: int(most) - 1], f"{len(names) - int(most) + 1} more"
    comma, end = ("; ", ";") if any(head(name) != name for name in names) else (", ", "")
    return f"{comma.join(others)}{end} {joint} {last}" if others else last


def each(summary: Any, words: str, form: Any = None) -> str:
    """Return the known estimates of a `summary` as a list, as '3.1 [2.2, 3.8] on fan (order 4)'.

    `words` follow each, and name columns in braces, as in "on {target}". `form` may be `power`.
    """
    said = []
    for row in summary[summary["bound"] != "?"].to_dict("records"):
        own = {key: bracketed(one) if isinstance(one, str) else one for key, one in row.items()}
        said.append(f"{form(row) if form else ' '.join(estimate(row))} {words.format_map(own)}")
    return listed(said) if said else ""


def head(name: str) -> str:
    """Return a `name` up to its first comma outside brackets, as 'fan' of 'fan, order 4'."""
    depths = accumulate((char in "([") - (char in ")]") for char in name)
    ends = (i for i, depth in enumerate(depths) if not depth and name.startswith(", ", i))
    return name[: next(ends, None)]


def bracketed(name: str) -> str:
    """Return a `name` such as 'fan, order 4' as 'fan (order 4)', which can stand in a sentence."""
    start = head(name)
    return name if start == name else f"{start} ({name[len(start) + 2 :]})"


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
    return "unknown" if bound == "?" else f"{bound.replace('<', '≤')} {measured(value)}".strip()


def span(values: Iterable[float]) -> str:
    """Return the range of some `values`, such as '1.2 to 3.05'."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(number, (ordered[0], ordered[-1]))))


def spread(summary: Any, unit: Any = 1) -> str:
    """Return the range of a `summary` over a `unit`, as far as tested sizes and bounds leave it."""
    if len(summary) == 1 and not summary["bound"].any():
        return " ".join(estimate(summary.iloc[0], unit if isinstance(unit, int) else max(unit)))
    low, high = (summary[end].fillna(summary["value"]) / unit for end in ("below", "above"))
    if ">" in (bounds := set(summary["bound"])):
        return "unknown" if "<" in bounds else f"at least {number(low.min())}"
    return f"at most {number(high.max())}" if "<" in bounds else span([*low, *high])


def estimate(row: Mapping[str, Any], unit: float = 1) -> list[str]:
    """Return the parts of a summary's `row` over a `unit`: 'value', '[low, high]', '(2 failed)'.

    A value that is only known to lie between two tested sizes is given as those.
    """
    form = _exponent if "fitted on" in row else measured
    value, low, high = (row[key] / unit for key in ("value", "low", "high"))
    parts = [bounded(value, row["bound"]) if row["bound"] else form(value)]
    if row.get("below", 0) > 0:
        parts = [span([row["below"] / unit, row["above"] / unit])]
    elif not row["bound"] and (low < high or "fitted on" in row):
        parts.append(f"[{form(low)}, {form(high)}]")
    return [*parts, f"({row['failed']} failed)"] if row["failed"] else parts


def power(row: Mapping[str, Any], maths: bool = False) -> str:
    """Return a `row` of exponents as 'd^1.06 [0.98, 1.12]', or with its power as `maths`."""
    value, *others = estimate(row)
    return " ".join([f"$d^{{{value}}}$" if maths else f"d^{value}", *others[:1]])


def _exponent(value: float) -> str:
    return f"{value:z.2f}" if math.isfinite(value) else number(value)

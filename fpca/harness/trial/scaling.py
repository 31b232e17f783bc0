"""Settings that are typed as a formula in d, and become numbers when their target is built."""

import inspect
import re
from numbers import Real
from typing import Any

from fpca.formula import is_scaled, scaled


def at(d: int, given: Any, parameter: inspect.Parameter | None) -> Any:
    """Return the `given` of a keyword, with a number in place of each formula in `d`.

    The keyword's `parameter` decides what is a formula. If its annotation or its default shows that
    it takes text, nothing is, and so a column may be called d. If it shows neither text nor
    numbers, a formula needs some arithmetic. The result is rounded only for an annotated `int`.
    """
    if isinstance(given, list):
        return [at(d, item, parameter) for item in given]
    if type(given) is dict:
        return {key: at(d, item, None) for key, item in given.items()}
    if not is_scaled(given):
        return given
    default = parameter.default if parameter else None
    types = set(re.findall(r"\b(int|float|str)\b", str(parameter.annotation) if parameter else ""))
    is_numeric = bool(types - {"str"}) or isinstance(default, Real)
    if not is_numeric and (types or isinstance(default, str) or given.isalpha()):
        return given
    try:
        found = scaled(given, d)
    except ValueError:
        if is_numeric:
            raise
        return given
    is_whole = found == round(found) and "float" not in types and not isinstance(default, float)
    return round(found) if is_whole or types - {"str"} == {"int"} else found

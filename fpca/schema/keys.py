"""The table of top-level keys. A new key takes one row of `KEYS`.

A key that no cell of a command uses is refused. One command may have 20,000 cells.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from fpca.numerics import checks
from fpca.schema import metrics
from fpca.schema.names import unknown

MAX_D = 100_000
MAX_N = 10**12
MAX_RUNGS = 500
_MAX_STUDY_NAME = 200
_FINEST_TOLERANCE = 1e-3
_DENSEST_TRACE = 1000

Kind = Literal["group", "setting", "plan", "text"]
Role = Literal["task", "method"]


def show(value: Any) -> str:
    """Return `value` as one would type it in an override."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(show, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def number(value: Any) -> int | float | None:
    """Return `value` as a number that is free of round-off, or None if it is no number."""
    if isinstance(value, bool):
        return None
    try:
        return value if isinstance(value, int) else float(f"{float(value):.13g}")
    except (TypeError, ValueError):
        return None


def component(key: str, value: Any) -> dict[str, Any]:
    """Return the `value` of `key` if it names a function or class to call."""
    if not (isinstance(value, dict) and isinstance(value.get("_target_"), str)):
        raise ValueError(f"The config of {key} needs a line `_target_: module.Name`.")
    return value


def switch(key: str, value: Any) -> bool:
    """Return the `value` of `key` if it is true or false."""
    if not isinstance(value, bool):
        raise ValueError(f"{key} must be true or false, not {show(value)}.")
    return value


def _whole(key: str, value: Any, least: int, most: int) -> int:
    """Return the `value` of `key`, which may be typed as 1e3, as an int from `least` to `most`."""
    parsed = number(value)
    if parsed is None or not math.isfinite(parsed):
        return checks.whole(key, value, least, most)
    try:
        return checks.whole(key, int(parsed) if parsed == int(parsed) else parsed, least, most)
    except ValueError as error:
        nearest = min(max(round(parsed), least), most)
        raise ValueError(f"{error} The nearest is {nearest}.") from None


def _size(key: str, value: Any, below: float, rule: str) -> float:
    """Return the `value` of `key` as a float from 0 to `below`. The error states the `rule`."""
    parsed = number(value)
    if parsed is None or not 0 <= parsed < below:
        raise ValueError(f"{key} is {rule}, not {show(value)}.")
    return abs(float(parsed))


def _mapping(key: str, value: Any, example: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"{key} must be a mapping such as {example}, not {show(value)}.")
    return value or {}


def _samples(key: str, value: Any) -> list[int] | str:
    """Return distinct sizes in increasing order, or the word `search` or `all`."""
    if isinstance(value, str) and value.isalpha():
        if value not in ("search", "all"):
            raise ValueError(unknown(f"value of {key}", value, ["search", "all"]))
        return value
    values = value if isinstance(value, list) else [value]
    if not 0 < len(values) <= MAX_RUNGS:
        raise ValueError(f"{key} must list 1 to {MAX_RUNGS} values of n, not {len(values)}.")
    return sorted({_whole(f"Each n in {key}", n, 1, MAX_N) for n in values})


def _search(key: str, value: Any) -> dict[str, float]:
    given = _mapping(key, value, "{low: 1, high: 512, tolerance: 0.1}")
    low, high, tolerance = (
        checks.positive(f"{key}.{name}", number(given.get(name)) or given.get(name))
        for name in ("low", "high", "tolerance")
    )
    if low > high:
        raise ValueError(f"{key}.low={show(low)} is above {key}.high={show(high)}.")
    if not _FINEST_TOLERANCE <= tolerance <= 1:
        raise ValueError(
            f"{key}.tolerance is a share of n, so it must be from {_FINEST_TOLERANCE} to 1, "
            f"such as 0.1, not {show(tolerance)}."
        )
    return {"low": low, "high": high, "tolerance": tolerance}


def _levels(key: str, value: Any) -> dict[str, float]:
    given = _mapping(key, value, "{overlap: 0.8}")
    try:
        return {
            name: metrics.checked_level(name, number(level) or level)
            for name, level in given.items()
            if level is not None
        }
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _probes(key: str, value: Any) -> dict[str, Any]:
    given = _mapping(key, value, "{name: {_target_: module.function}}")
    return {name: component(f"{key}.{name}", probe) for name, probe in given.items()}


def _trace(key: str, value: Any) -> bool | int:
    """Return false, true, or the number of steps to score in each decade."""
    if number(value) is None:
        return switch(key, value)
    return _whole(f"{key}, as the steps to score in each decade,", value, 1, _DENSEST_TRACE)


def _text(_key: str, value: Any) -> str:
    return str(value or "").strip()


def _study(key: str, value: Any) -> str:
    if not 0 < len(name := _text(key, value)) <= _MAX_STUDY_NAME:
        raise ValueError(f"{key} must be a name of 1 to {_MAX_STUDY_NAME} characters.")
    return name


_seed = partial(_whole, least=0, most=2**32 - 1)
_dimension = partial(_whole, least=1, most=MAX_D)
_deviation = partial(_size, below=math.inf, rule="a standard deviation, so it must be 0 or more")
_share = partial(
    _size,
    below=1,
    rule="a share of the labels, so it must be at least 0 and less than 1, such as 0.02",
)


@dataclass(frozen=True)
class Key:
    """What one top-level key is.

    Attributes
    ----------
    kind
        A `group` chooses an option, which has a YAML file, and a `setting` holds a value. Those two
        make up a cell and are among its stored settings. A key of the `plan` says what to compute
        of a cell, and changes no result. `text` belongs to a whole command.
    role
        Whether it says what is to be learned (`task`), or how (`method`), or neither.
    name
        What tables and figures call it.
    default
        Its value or, for a group, the name of its option.
    meaning
        What it is for, as the reference prints it.
    check
        Takes the key and a value. It returns that value in its one spelling, or raises `ValueError`
        with the mistake.
    """

    kind: Kind
    role: Role | None
    name: str
    default: Any
    meaning: str
    check: Callable[[str, Any], Any] = component


KEYS: dict[str, Key] = {
    "teacher": Key("group", "task", "teacher", "fan",
        "The function to learn, or a table. `link=FORMULA` stands for `teacher=formula`."),
    "estimator": Key("group", "method", "estimator", "filtered_pca", "The method."),
    "filter": Key("group", "method", "filter", "adaptive",
        "How much each sample counts in a moment. An estimator may have its own default."),
    "net": Key("group", "method", "net", "fitted",
        "The candidates over the subspace found so far. An estimator may have its own default."),
    "source": Key("group", None, "source", "rows", "Whether rows are kept, streamed or simulated."),
    "subspace": Key("group", "task", "subspace", "random", "Where the teacher's subspace lies."),
    "inputs": Key("group", "task", "inputs", "gaussian", "The law of x."),
    "noise_law": Key("group", "task", "noise law", "gaussian", "The shape of the label noise."),
    "d": Key("setting", "task", "d", 30,
        f"The dimension of x, up to {MAX_D:,}. A table brings its own.", _dimension),
    "seed": Key("setting", None, "seed", 0,
        "The teacher, the training data, the test data and the estimator each draw from their own "
        "stream of this seed. So all methods meet the same data.", _seed),
    "noise": Key("setting", "task", "noise", 0.0,
        "The standard deviation of the label noise.", _deviation),
    "outliers": Key("setting", "task", "outliers", 0.0,
        "The share of the training labels that are replaced by outliers.", _share),
    "probes": Key("setting", None, "probes", {}, "Your own measurements of each fit.", _probes),
    "samples": Key("plan", None, "samples", "${ladder:${d},2,512,2}",
        f"Up to {MAX_RUNGS} values of n, each at most 10¹². `all` is all the training rows of a "
        "table, and `search` looks for the least n that succeeds.", _samples),
    "search": Key("plan", None, "search", {"low": 1.0, "high": 512.0, "tolerance": 0.1},
        "The least and the largest n of a search, as multiples of d, and the share of n* within "
        f"which it ends, from {_FINEST_TOLERANCE} to 1.", _search),
    "stop_when": Key("plan", None, "stop when", {},
        "A run ends once a fit meets each of these levels whose metric it has.", _levels),
    "trace": Key("plan", None, "trace", False,
        "Whether a fit is scored while it trains, or at how many steps of each decade. It changes "
        "no result, and finished fits that lack such a trace are computed again.", _trace),
    "study": Key("text", None, "study", "scratch",
        "The name under which the runs are kept. A study file gives its own name.", _study),
    "description": Key("text", None, "description", "", "The study's text in the UI.", _text),
}  # fmt: skip


def of_kind(*kinds: Kind) -> tuple[str, ...]:
    """Return the top-level keys of the given `kinds`, in the table's order."""
    return tuple(name for name, key in KEYS.items() if key.kind in kinds)


def of_role(role: Role) -> tuple[str, ...]:
    """Return the top-level keys that belong to the task, or those that belong to the method."""
    return tuple(name for name, key in KEYS.items() if key.role == role)


def role(dotted: str) -> Role | None:
    """Return whether a key such as `teacher.order` belongs to the task, the method or neither."""
    return key.role if (key := KEYS.get(dotted.partition(".")[0])) else None


GROUPS = of_kind("group")

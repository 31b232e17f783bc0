"""The keywords of `fpca.sweep` as the content of a study file.

An object becomes the node that a YAML file would hold: its class or function as `_target_`, and
its parameters as keys. What no such node can say stays an object, behind a token.
"""

import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Set, ValuesView
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import FunctionType
from typing import Any

import numpy as np

from fpca.harness.config.study import Quoted
from fpca.harness.identity import live, sources
from fpca.harness.identity.fingerprint import Fingerprint, definition
from fpca.harness.spec import STATEMENTS, is_token
from fpca.schema.keys import GROUPS, show

_GIVEN = {"teacher": 2, "subspace": 2, "source": 3, "filter": 2, "net": 3, "probes": 3}
"""How many arguments fpca itself gives to the function or class under each key."""
_MADE = ("teacher", "subspace", "source", "estimator", "inputs", "noise_law")
"""The keys under which a function makes the object, and is not itself the object."""
_SCALARS = (type(None), bool, int, float, str)
_LONGEST_NAME = 80


def content(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `keywords` as plain values. In a key without dots, two underscores are a dot."""
    found = {}
    for name, value in keywords.items():
        key = name if "." in name else name.replace("__", ".")
        key = re.sub(r"^launcher\.", "hydra.launcher.", re.sub("^launcher$", "hydra/launcher", key))
        if key == "probes" and not isinstance(value, Mapping | str | None):
            listed = list(value) if isinstance(value, list | tuple) else [value]
            value = {getattr(one, "func", one).__name__.strip("<>"): one for one in listed}
            if len(value) < len(listed):
                raise ValueError("Two probes have one name: give them as {NAME: function}.")
        found[key] = _values(key, value)
    return found


def typed(value: Any) -> str:
    """Return what `content` made as Python spells it, with the name of each object."""
    if isinstance(value, list):
        return f"[{', '.join(map(typed, value))}]"
    if not isinstance(value, dict):
        return live.known[value].name if is_token(value) else repr(value)
    call = str(value.get("_target_", "dict"))
    words = [f"{k.replace('.', '__')}={typed(v)}" for k, v in value.items() if k[:1] != "_"]
    name = typed(call) if is_token(call) else call.rpartition(".")[2]
    return f"{name}({', '.join(words).replace('hydra/launcher=', 'launcher=')})" if words else name


def _values(key: str, value: Any) -> Any:
    """Return the one or several values of a `key`, or its alternatives."""
    is_nested = key not in GROUPS and "." not in key
    if isinstance(value, Mapping):
        if "_target_" in value:
            return _plain(dict(value))
        if key == "probes":
            return {name: _component(key, one) for name, one in value.items()}
        return content(value) if is_nested else _plain(dict(value))
    is_array = getattr(value, "ndim", 0) == 1
    if is_array or isinstance(value, list | tuple | range | Set | ValuesView | Iterator):
        return [_values(key, one) for one in value]
    if isinstance(value, PurePath):
        return Quoted(value)
    is_component = key in GROUPS or key in ("link", "teacher.link")
    return _component(key.removeprefix("teacher."), value) if is_component else _plain(value)


def _component(key: str, value: Any) -> Any:
    """Return the node of an object that is the whole of a group, a link or a probe."""
    if type(value) in _SCALARS or isinstance(value, str | dict):
        return _plain(value)
    if key == "teacher" and _is_frame(value):
        from fpca.tables import table

        return _call(table, {"path": value}, key)
    if isinstance(value, partial) and not value.args:
        return _call(value.func, value.keywords, key)
    if isinstance(value, type | FunctionType):
        return _call(value, {}, key)
    if key == "link":
        return _token(value)
    return (key != "teacher" and _instance(value)) or {"_target_": _token(value)}


def _call(call: Callable[..., Any], given: Mapping[str, Any], key: str) -> dict[str, Any]:
    """Return the node of a class or a function, with the keywords `given` and its defaults."""
    is_class, parameters = isinstance(call, type), list(_parameters(call).values())
    if key == "teacher" and not any(p.name == "d" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise ValueError("A teacher's function takes d and rng. Give a function of z as link.")
    ours = 0 if is_class and key not in _MADE else _GIVEN.get(key, 0)
    own = [one for one in parameters[ours:] if one.kind is not one.POSITIONAL_ONLY]
    defaults = {one.name: one.default for one in own if one.default is not one.empty}
    defaults = {name: one for name, one in defaults.items() if type(one) is not object}  # a mark
    is_whole = len(defaults) == sum(one.default is not one.empty for one in parameters)
    node = {"_target_": _importable(call) or _token(call, defaults=not is_whole)}
    form = {} if is_class or key in _MADE else {"_partial_": True}
    return node | form | _keywords(call, defaults | dict(given))


def _instance(value: Any) -> dict[str, Any] | None:
    """Return the node that builds an object again from its parameters, if any does so exactly."""
    with suppress(Exception):
        if hasattr(value, "get_params"):
            from sklearn.base import clone

            value, given = clone(value), value.get_params(deep=False)
        else:
            given = {name: getattr(value, name) for name in _parameters(type(value))}
        is_exact = Fingerprint(type(value)(**given)).digest == Fingerprint(value).digest
        if is_exact and not given.keys() & STATEMENTS:  # those would not be passed on
            return {"_target_": _importable(type(value)) or _token(type(value))} | _keywords(
                type(value), given
            )
    return None


def _keywords(call: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of a node. A `random_state` that has its default is left to the seed."""
    seed = _parameters(call).get("random_state")
    is_unset = seed is not None and given.get("random_state", seed.default) == seed.default
    return {key: _plain(one) for key, one in given.items() if key != "random_state" or not is_unset}


def _plain(value: Any) -> Any:
    """Return a parameter's value as a config can hold it."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, np.number | np.bool_ | np.str_) and type(value.item()) in _SCALARS:
        return value.item()
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: _plain(one) for key, one in value.items()}
    is_step = type(value) is tuple and any(hasattr(one, "get_params") for one in value)
    if type(value) is list or is_step:
        return list(map(_plain, value))
    is_value = isinstance(value, type | FunctionType | partial | tuple | range) or _is_frame(value)
    return (not is_value and _instance(value)) or _token(value)


def _token(value: Any, defaults: bool = True) -> str:
    return live.token(value, _name(value), defaults)


def _name(value: Any) -> str:
    """Return words that tell an object from others, and that an edit of its code leaves alone."""
    if type(value) in _SCALARS or isinstance(value, PurePath | range | np.generic):
        return show(value)
    if isinstance(value, tuple | list):
        return _shortened(f"[{','.join(map(_name, value))}]")
    if isinstance(value, partial):
        return _with(_name(value.func), dict(enumerate(value.args)) | value.keywords)
    if isinstance(value, FunctionType):
        is_lambda = value.__name__ == "<lambda>"
        text = value.__name__ if not is_lambda else definition(value) or _by_digest("lambda", value)
        held = inspect.getclosurevars(value).nonlocals
        return _with(text, {name: one for name, one in held.items() if not callable(one)})
    if isinstance(name := getattr(value, "__name__", None), str):
        return name
    if _is_frame(value):
        return _by_digest(str(value.attrs.get("name", "data frame")), value)
    state = getattr(value, "__dict__", {})
    if all(type(one) in _SCALARS for one in state.values()) and state:
        return _with(type(value).__name__, state)
    return _by_digest(type(value).__name__, state or value)


def _with(name: str, values: Mapping[Any, Any]) -> str:
    listed = ", ".join(f"{key}={_name(one)}" for key, one in values.items())
    return _shortened(f"{name} ({listed})" if listed else name)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else _by_digest(f"{name[:_LONGEST_NAME]}…", name)


def _by_digest(name: str, value: Any) -> str:
    return f"{name} {Fingerprint(value).digest[:6]}"


def _importable(call: Any) -> str | None:
    """Return the shortest dotted name of a library's function or class, or else None."""
    module, name = getattr(call, "__module__", None), getattr(call, "__qualname__", "")
    if not module or sources.is_users(module):
        return None
    parts = module.split(".")
    homes = [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
    homes.insert(1, "fpca.baselines")
    found = (home for home in homes if getattr(sys.modules.get(home), name, None) is call)
    return next((f"{home}.{name}" for home in found), None)


def _parameters(call: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    with suppress(ValueError):  # compiled code may declare none
        return inspect.signature(call).parameters
    return {}


def _is_frame(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))

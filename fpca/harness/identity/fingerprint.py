"""A digest of a Python object as it is loaded: its code, its state, and all that those refer to.

It is the same in each process that defines the object alike. So it leaves out addresses, file
names, line numbers and docstrings, which a pickle would hold.
"""

import ast
import copyreg
import dis
import hashlib
import inspect
import linecache
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from fpca.harness.identity import sources
from fpca.numerics import seeding
from fpca.numerics.digests import digest

_SCALARS = (type(None), bool, int, float, complex, str, type(...))


class Fingerprint:
    """What one walk through an object has found.

    Its `digest` changes with anything that the `value` holds or refers to, but with a function's
    own `defaults` only if those count. `modules` are the user's from which it has code. `imports`
    are the libraries that it refers to, and the modules that its code imports as it runs.
    """

    def __init__(self, value: Any, defaults: bool = True) -> None:
        self.modules: set[str] = set()
        self.imports: set[str] = set()
        self._texts: list[str] = []
        self._seen: dict[int, tuple[Any, str]] = {}
        self._bare = None if defaults else value
        try:
            self.digest = digest(self._of(value))
        except RecursionError:
            raise ValueError(f"{type(value).__name__} is nested too deeply to be swept.") from None

    @property
    def source(self) -> str:
        """The text of the user's functions and classes, with the modules and numbers they read."""
        texts = list(dict.fromkeys(filter(None, self._texts)))
        whole = [one for one in texts if not any(one != other and one in other for other in texts)]
        return "\n\n".join(whole) + "\n"

    def _of(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            parts = [self._of(part) for part in self._parts(value)]
            is_set = isinstance(value, set | frozenset)
            self._seen[id(value)] = value, digest(sorted(parts) if is_set else parts)
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        yield type(value).__name__
        if type(value) in (list, tuple, set, frozenset):
            yield from value
        elif type(value) is dict:
            yield from value.items()
        elif isinstance(value, bytes | bytearray):
            yield hashlib.sha256(value).hexdigest()
        elif isinstance(value, np.ndarray) and not (value.dtype.hasobject or np.ma.isMA(value)):
            yield from (str(value.dtype), value.shape, value.tobytes())
        elif any(value is one for one in seeding.generators()):
            return  # each fit seeds it, and each of SciPy's distributions holds it
        elif str(type(value).__module__).startswith(("IPython", "ipykernel")):
            return  # a magic within a function leads to the whole kernel
        elif isinstance(value, CodeType):
            yield from _instructions(value)
        elif isinstance(value, ModuleType):
            yield _members(value) if self._is_users(value.__name__) else value.__name__
        elif isinstance(value, FunctionType):
            yield from self._of_function(value)
        elif isinstance(value, type):
            yield value.__qualname__
            if self._is_users(value.__module__):
                yield from (value.__bases__, _members(value))
                self._texts.append(definition(value))
            else:
                yield value.__module__
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, property):
            yield from (value.fget, value.fset)
        elif isinstance(value, cached_property):
            yield value.func
        elif isinstance(value, staticmethod | classmethod) or "__wrapped__" in _state(value):
            yield value.__wrapped__  # not what a cache or a compiler keeps beside the function
        elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            yield from (str(value.dtype), value.detach().cpu().to_dense().double().numpy())
        elif (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
            yield from (list(value), list(value.index.names), list(map(str, value.dtypes)))
            yield pandas.util.hash_pandas_object(value).to_numpy()
        else:
            yield type(value)
            reduce = copyreg.dispatch_table.get(type(value), lambda one: one.__reduce_ex__(4))
            try:
                pickled = reduce(value)
            except Exception:  # a lock or a connection, or something that holds one
                yield dict(value) if isinstance(value, Mapping) else _state(value)
            else:
                yield from (list(one) if isinstance(one, Iterator) else one for one in pickled)

    def _of_function(self, function: FunctionType) -> Iterator[Any]:
        code, scope = function.__code__, function.__globals__
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is not yet filled
                yield cell.cell_contents
        if not self._is_users(scope.get("__name__", "__main__")):
            yield from (scope["__name__"], code.co_qualname)
            return
        yield from (code, vars(function))
        if function is not self._bare:
            yield from (function.__defaults__, function.__kwdefaults__)
        steps = list(_steps(code))
        for index, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, names = (one.argval for one in steps[index - 2 : index])
                package = str(scope.get("__package__")).rsplit(".", level - 1)[: bool(level)]
                for name in names or [""]:
                    self.imports.add(".".join(filter(None, [*package, step.argval, name])))
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                yield (value := scope[step.argval])
                if isinstance(value, ModuleType):
                    self._texts.append(f"import {value.__name__} as {step.argval}")
                elif isinstance(value, int | float):
                    self._texts.append(f"{step.argval} = {value}")
        self._texts.append(definition(function))

    def _is_users(self, module: str) -> bool:
        is_users = sources.is_users(module)
        (self.modules if is_users else self.imports).add(module)
        return is_users


def definition(value: type | FunctionType) -> str:
    """Return the text that defines a class or a function, or "" if Python has not kept it."""
    # `inspect` finds no class that a notebook's cell defines, and gives a lambda's whole statement.
    functions = vars(value).values() if isinstance(value, type) else [value]
    for code in (one.__code__ for one in functions if isinstance(one, FunctionType)):
        text = "".join(linecache.getlines(code.co_filename))
        places = [(line, column) for line, _, column, end in code.co_positions() if end]
        name = value.__name__ if isinstance(value, type) else code.co_name
        for node in _definitions(text):
            start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
            is_around = places and all(start <= one <= end for one in places)
            if is_around and getattr(node, "name", "<lambda>") == name:
                if isinstance(node, ast.Lambda):
                    return ast.unparse(node)
                first = min(one.lineno for one in [node, *node.decorator_list])
                return "\n".join(text.split("\n")[first - 1 : node.end_lineno])
    with suppress(OSError, TypeError):
        return inspect.getsource(value) if isinstance(value, type) else ""
    return ""


@lru_cache(maxsize=64)
def _definitions(text: str) -> list[Any]:
    """Return the classes and functions that a `text` defines, the innermost first."""
    with suppress(SyntaxError, ValueError):
        kinds = ast.ClassDef | ast.FunctionDef | ast.Lambda
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, kinds)][::-1]
    return []


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of `code`, and of the functions and classes within it."""
    yield from (one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG")
    for inner in code.co_consts:
        yield from _steps(inner) if isinstance(inner, CodeType) else ()


def _instructions(code: CodeType) -> Iterator[Any]:
    yield code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable
    for step in dis.get_instructions(code):
        is_constant = step.opcode in dis.hasconst
        yield step.opname, code.co_consts[step.arg or 0] if is_constant else step.argval


def _members(owner: type | ModuleType) -> dict[str, Any]:
    """Return what a class or a module defines, less the books that Python keeps in it."""
    return {
        name: one
        for name, one in vars(owner).items()
        if callable(one) or not name.startswith(("__", "_abc_"))
    }


def _state(value: Any) -> dict[str, Any]:
    return state if isinstance(state := getattr(value, "__dict__", None), dict) else {}

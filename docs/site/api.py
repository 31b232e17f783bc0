"""The reference of the Python API, from the docstrings. A public name without one is an error."""

import ast
import inspect
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.ext.napoleon import Config, NumpyDocstring
from sphinx.pycode import ModuleAnalyzer
from sphinx.util import logging

from docs.site import ROOT
from docs.site.markup import directive, heading, plain, summary, table

PUBLIC: dict[str, list[str]] = {
    "fpca": ["fpca.reporting.study.Study", "fpca.harness.limit.Limit"],
    "fpca.baselines": [],
    "fpca.estimators.told": [],
    "fpca.estimators.refinement": [],
    "fpca.core.filters": [],
    "fpca.core.filtering": [],
    "fpca.nets": ["fpca.core.context.Context"],
    "fpca.core.network": [],
    "fpca.core.predictor": ["fpca.core.links.protocol.Link"],
    "fpca.core.subspace": [],
    "fpca.plot": ["fpca.core.rounds.Round"],
    "fpca.teachers": [],
    "fpca.data": ["fpca.core.source.Source"],
    "fpca.tables": [],
    "fpca.theory": [],
    "fpca.store": [],
    "fpca.reporting": ["fpca.reporting.figures.panel.Panel"],
    "fpca.reporting.overview": [],
    "fpca.reporting.text": [],
}
"""The public modules, each with the classes from elsewhere that its callers are handed."""

_SECTIONS = Config(
    napoleon_custom_sections=[("Attributes", "params_style")],
    napoleon_use_param=False,  # which would repeat the text that several parameters share
)
_LOG = logging.getLogger(__name__)


def resolve(path: str) -> Any:
    """Return what a dotted `path` names. A function comes before a module of the same name."""
    parent, _, name = path.rpartition(".")
    if parent and hasattr(holder := resolve(parent), name):
        return getattr(holder, name)
    return import_module(path)


def public_names(name: str) -> list[str]:
    """Return the dotted paths that the page of a public module shows.

    They are those in its `__all__`, or else its classes and functions, and then what it hands out.
    """
    module = import_module(name)
    own = getattr(module, "__all__", None) or [
        one
        for one, value in vars(module).items()
        if one[0] != "_" and getattr(value, "__module__", None) == name
    ]
    paths = [*(f"{name}.{one}" for one in own), *PUBLIC[name]]
    return [path for path in paths if not inspect.ismodule(resolve(path))]


def members(cls: type) -> dict[str, bool]:
    """Return whether each public member of `cls` has a docstring, leaving out other libraries'.

    A plain attribute or a `__call__` without one is left out too, since the class's describes it.
    """
    found: dict[str, bool] = {}
    for base in (base for base in cls.__mro__ if _package(base) == "fpca"):
        for name, value in vars(base).items():
            is_method = isinstance(value, property | cached_property) or inspect.isroutine(value)
            if is_method and _package(_function(getattr(base, name))) == "fpca":
                holders = (getattr(one, name) for one in cls.__mro__ if name in vars(one))
                found[name] = any(one.__doc__ for one in holders)
        found |= dict.fromkeys(_described(base.__module__, base.__qualname__), True)
    return {
        name: has for name, has in found.items() if name[0] != "_" or (has and name == "__call__")
    }


def docstring(path: str) -> str:
    """Return the docstring of a module, a class, a function, a constant or a type alias."""
    value = resolve(path)
    if inspect.ismodule(value) or _is_definition(value):
        text = value.__doc__ or ""
        return "" if text.startswith(f"{value.__name__}(") else text  # a dataclass's signature
    return _described(_home(path), "").get(path.rpartition(".")[2], "")


def undocumented() -> Iterator[str]:
    """Yield each public name that has no docstring."""
    for name in PUBLIC:
        for path in [name, *public_names(name)]:
            if not docstring(path):
                yield path
            if inspect.isclass(value := resolve(path)):
                yield from (f"{path}.{member}" for member, has in members(value).items() if not has)


def _package(value: Any) -> str:
    return (getattr(value, "__module__", None) or "").partition(".")[0]


def _function(member: Any) -> Any:
    """Return the function behind a property or a decorator."""
    return inspect.unwrap(getattr(member, "fget", None) or getattr(member, "func", member))


def _is_definition(value: Any) -> bool:
    return inspect.isclass(value) or inspect.isfunction(_function(value))


def _described(module: str, owner: str) -> dict[str, str]:
    """Return the strings that follow the assignments of a class, or of the module itself."""
    found = ModuleAnalyzer.for_module(module).find_attr_docs()
    return {name: "\n".join(lines) for (one, name), lines in found.items() if one == owner}


def _home(path: str) -> str:
    """Return the module that assigns a constant, which its package may only import."""
    module, _, name = path.rpartition(".")
    tree = ast.parse(inspect.getsource(import_module(module)))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and name in (one.name for one in node.names):
            return _home(f"{node.module}.{name}")
    return module


def pages() -> dict[str, str]:
    """Return the list of the public modules and a page for each, by file name."""
    rows = [(f"`{name}`", summary(import_module(name).__doc__)) for name in PUBLIC]
    index = [
        heading("Python API"),
        table(rows),
        directive("toctree::", "\n".join(PUBLIC), hidden=""),
    ]
    return {"reference/api.rst": "\n".join(index)} | {
        f"reference/{name}.rst": "\n".join(_page(name)) for name in PUBLIC
    }


def _page(name: str) -> Iterator[str]:
    paths = public_names(name)
    yield heading(name)
    yield directive(f"automodule:: {name}")
    yield table([(f":py:obj:`~{path}`", summary(docstring(path))) for path in paths])
    for path in paths:
        module, _, short = path.rpartition(".")
        yield directive(f"currentmodule:: {module}")
        if inspect.isclass(value := resolve(path)):
            listed = ", ".join(members(value))
            # An attribute's docstring is a base's where it has none, which autodoc does not count.
            options = {"members": listed, "undoc-members": ""} if listed else {}
            yield directive(f"autoclass:: {path}", **options)
        elif _is_definition(value):
            yield directive(f"autofunction:: {path}")
        else:
            yield directive(f"py:data:: {short}", plain(docstring(path)))


def source_of(value: Any) -> tuple[str, int] | None:
    """Return the file and line of the package at which `value` is defined, if there is one."""
    value = _function(value)
    try:
        path = "fpca" / Path(inspect.getfile(value)).resolve().relative_to(ROOT / "fpca")
        return path.as_posix(), max(inspect.getsourcelines(value)[1], 1)
    except (TypeError, ValueError, OSError):
        return None


def source_address(_domain: str, info: dict[str, str]) -> str | None:
    """Return where the link [source] of an entry leads, from a page of the reference."""
    try:
        found = source_of(resolve(f"{info['module']}.{info['fullname']}"))
    except ImportError:  # an attribute of instances
        return None
    return found and "../source/{}.html#line-{}".format(*found)


def _convert(_app: Sphinx, _kind: str, _name: str, _value: Any, _options: Any, lines: list) -> None:
    """Escape the prose of a docstring, leave its code alone, and lay out NumPy's sections."""
    paragraphs, depth = "\n".join(lines).split("\n\n"), None
    for index, text in enumerate(paragraphs):
        if depth is not None and text.startswith(" " * (depth + 1)):
            continue
        last = text.rpartition("\n")[2]
        depth = len(last) - len(last.lstrip()) if text.endswith("::") else None
        if ">>> " not in text:
            paragraphs[index] = plain(text)
    # Napoleon's own extension would take the words before a property's colon for its type.
    lines[:] = NumpyDocstring("\n\n".join(paragraphs), _SECTIONS, what="function").lines()


def _check(_app: Sphinx) -> None:
    for name in undocumented():
        _LOG.warning("The public name %s has no docstring.", name)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register this extension."""
    app.connect("builder-inited", _check)
    app.connect("autodoc-process-docstring", _convert)
    return {"parallel_read_safe": True}

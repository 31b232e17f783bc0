"""Digests of code, which say whether a stored result still holds.

The unit is a whole module. Its comments, docstrings and layout do not count.
"""

import ast
import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
_BOOKKEEPING = (
    *(
        "store",
        "reporting",
        "schema",
        "config",
        "running",
        "identity",
        "conf",
        "experiments",
        "reports",
    ),
    *("api.py", "cli.py", "commands.py", "plot.py", "rerun.py", "limit.py", "picture.py"),
)
"""The folders and files of `fpca`, `fpca.harness` and its `trial` that change no number."""


@dataclass(frozen=True)
class PythonFile:
    """A Python file, as it was when this process first read it.

    Parameters
    ----------
    text
        Its bytes.
    digest
        A digest of its code.
    imports
        The modules that it may import, anywhere in it. Relative ones begin with dots.
    """

    text: bytes
    digest: str
    imports: frozenset[str]


def digest(value: Any) -> str:
    """Return 16 hexadecimal digits that stand for a `value` made of lists, mappings and scalars."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@cache
def source(path: Path) -> PythonFile:
    """Return the Python file at `path`. It is read once, as Python imports it once."""
    text, imports = path.read_bytes(), set[str]()
    try:
        code = _spelled(ast.parse(text, str(path)), imports)
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"Cannot read {path}: {type(error).__name__}: {error}") from error
    return PythonFile(text, digest(code), frozenset(imports))


@cache
def of_fpca(package: Path = PACKAGE) -> str:
    """Return one digest of all the modules of fpca's `package` that can change a number."""
    parents = (package, package / "harness", package / "harness/trial")
    left_out = {parent / name for parent in parents for name in _BOOKKEEPING}
    paths = sorted(one for one in package.rglob("[!.]*.py") if not left_out & {one, *one.parents})
    names = [str(path.relative_to(package)) for path in paths]
    # Parsing them takes half a second, so the answer is kept beside Python's own bytecode.
    kept = package / "__pycache__" / f"{digest([names, hashes([*paths, Path(__file__)])])}.digest"
    with suppress(OSError):
        if found := kept.read_text():
            return found
    found = digest([names, [source(path).digest for path in paths]])
    with suppress(OSError):
        kept.write_text(found)
    return found


def hashes(paths: Iterable[Path]) -> list[str]:
    """Return a digest of the bytes of each file."""
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]


def _spelled(node: Any, imports: set[str]) -> Any:
    """Return a syntax tree as lists, and collect its `imports`.

    Unlike `ast.dump`, the result is the same in each version of Python.
    """
    if isinstance(node, list):
        return [_spelled(item, imports) for item in node if not _is_filler(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        parts = [one for one in node.values if getattr(one, "value", None) != ""]
        texts = [one.value if isinstance(one, ast.Constant) else None for one in parts]
        values = [one for one in parts if not isinstance(one, ast.Constant)]
        return [texts, _spelled(values, imports)]
    if isinstance(node, ast.Import):
        imports.update(alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        start = "." * node.level + f"{node.module}." * bool(node.module)
        imports.update(start + alias.name for alias in node.names)
    fields = {
        name: spelled
        for name, value in ast.iter_fields(node)
        if value is not None and (spelled := _spelled(value, imports))
    }
    return [type(node).__name__, fields]


def _is_filler(node: Any) -> bool:
    """Return whether `node` is a statement that does nothing, as a docstring or `pass`."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Pass)

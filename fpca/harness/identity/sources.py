"""The user's plug-ins behind a cell, and the libraries that those import."""

import importlib
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from types import ModuleType

from fpca.numerics.digests import digest, hashes, of_fpca, source

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages())


@dataclass(frozen=True)
class Places:
    """Where the user's files are.

    The command was given in `start`, plug-ins may lie in `folders`, and its process imports from
    `path`.
    """

    start: Path = Path()
    folders: tuple[Path, ...] = ()
    path: tuple[str, ...] = ()


places = Places()
sweeps = 0
"""The number of times that this process has begun afresh."""
_earlier: dict[str, ModuleType] = {}
_hidden: dict[str, ModuleType] = {}


@contextmanager
def afresh() -> Iterator[None]:
    """Import plug-ins anew within the block, and then restore the import path and the modules.

    So a plug-in's code is that of its files, whatever a notebook has imported before.
    """
    global sweeps
    sweeps += 1
    source.cache_clear()
    imported.cache_clear()
    importlib.invalidate_caches()
    if of_fpca.cache_info().currsize and of_fpca() != of_fpca.__wrapped__():
        raise ValueError("fpca's own code has changed since it was imported: restart Python.")
    path = list(sys.path)
    _earlier.update(sys.modules)
    try:
        yield
    finally:
        for top in {name.partition(".")[0] for name in list(sys.modules)}:
            if top not in _earlier or top in _hidden:
                _unload(top)
        sys.modules.update(_hidden)
        sys.path[:] = path
        _earlier.clear()
        _hidden.clear()


def use(given: Places) -> None:
    """Take the user's files from the `given` places, and let Python import plug-ins from there."""
    global places
    places = given
    # At the end, so that a user's `signal.py` or `random.py` cannot break a library.
    folders = dict.fromkeys([*places.path, *map(str, places.folders)])
    sys.path.extend(folder for folder in folders if folder not in sys.path)


def name_of(path: Path) -> str:
    """Return `path` relative to the first plug-in folder, or folder of Python's, that holds it."""
    roots = (*places.folders, *(Path(root) for root in sys.path if root), path.parent)
    return str(path.relative_to(next(root for root in roots if path.is_relative_to(root))))


def find(name: str) -> Path | None:
    """Return the file called `name` in a plug-in folder, if there is one."""
    return next((path for root in places.folders if (path := root / name).is_file()), None)


@cache
def imported(module: str, near: tuple[Path, ...] = ()) -> tuple[frozenset[Path], frozenset[str]]:
    """Return the user's files and the libraries that importing `module` may load.

    Its name may go on to a function or class. The user expects it in one of the folders `near`.
    """
    files, libraries = set[Path](), set[str]()
    pending = [(module, near)]
    while pending:
        name, beside = pending.pop()
        top, *rest = name.lstrip(".").split(".")
        if dots := len(name) - len(name.lstrip(".")):
            found = [Path(os.path.normpath(one / ("../" * (dots - 1)))) for one in beside]
            rest = [top, *rest]
        elif top == "fpca" or top in sys.stdlib_module_names:
            continue
        elif not (found := _present_locations(top)) or is_installed(found[0]):
            libraries.add(top)  # one that is optional may be installed later
            continue
        else:
            _check_unique(top, found[0], beside)
        for path in {path for place in found for path in _modules(place, rest)} - files:
            files.add(path)
            _drop_old_bytecode(path)
            pending += [(one, (path.parent,)) for one in source(path).imports]
    return frozenset(files), frozenset(libraries)


@cache
def library(name: str) -> str:
    """Return the version of the installed module `name`, and a digest of all that it requires."""
    place = next(iter(_locations(name)), None)
    if place is None:
        return "absent"
    records = _records(place.parent).items()
    own = [one for one, listed in records if f"\n{name}/" in listed or f"\n{name}." in listed]
    # A library from an index changes with its version. One from a folder may keep the same.
    is_released = own and not any(one.read_text("direct_url.json") for one in own)
    files = _modules(place, []) if is_released or place.is_file() else sorted(place.rglob("*.py"))
    required: dict[str, str] = {}
    pending = list(own)
    while pending:
        lines = (line for line in pending.pop().requires or () if ";" not in line)  # no extras
        for other in {re.split(r"[^\w.-]", line)[0] for line in lines} - required.keys():
            with suppress(metadata.PackageNotFoundError):
                pending.append(metadata.distribution(other))
                required[other] = pending[-1].version
    return " ".join([*(one.version for one in own), digest([hashes(files), required])[:8]])


def is_users(module: str) -> bool:
    """Return whether a `module` that has been imported is the user's own, and not a library."""
    top = module.partition(".")[0]
    if top == "fpca" or top in sys.stdlib_module_names:
        return False
    own = vars(sys.modules[top]) if top in sys.modules and top != "__main__" else {}
    place = next(iter(own.get("__path__", ())), own.get("__file__"))
    return not (place and is_installed(Path(place)))


def is_installed(path: Path) -> bool:
    """Return whether the top-level module or package at `path` came from an installer."""
    is_usual = str(path).startswith(_INSTALLED) or path.parent.name.endswith("-packages")
    return is_usual or (path.parent not in places.folders and any(path.parent.glob("*.dist-info")))


def _unload(top: str) -> dict[str, ModuleType]:
    """Forget the user's package `top`, and return its modules. Compiled code has to stay."""
    if not is_users(top):
        return {}
    own = {name: one for name, one in list(sys.modules.items()) if name.partition(".")[0] == top}
    files = [file for one in own.values() if (file := getattr(one, "__file__", None))]
    if top == "__main__" or not files or not all(file.endswith(".py") for file in files):
        return {}
    return {name: sys.modules.pop(name) for name in own}


def _present_locations(top: str) -> list[Path]:
    """Return `_locations`, without regard to an import that came before the sweep."""
    if top in _earlier and top not in _hidden and _locations(top):
        _hidden.update(_unload(top))
        if not _locations(top):  # only the loaded module knows where it lies
            sys.modules.update({k: v for k, v in _hidden.items() if k.partition(".")[0] == top})
    return _locations(top)


def _drop_old_bytecode(path: Path) -> None:
    """Python would miss an edit that kept a file's size and came within a second of the last."""
    with suppress(OSError):
        if (kept := Path(cache_from_source(str(path)))).stat().st_mtime <= path.stat().st_mtime:
            kept.unlink()


def _locations(name: str) -> list[Path]:
    """Return the file, or the folders, of the top-level module `name`."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return []
    found = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return [Path(place) for place in found or () if place]


def _modules(place: Path, names: list[str]) -> Iterator[Path]:
    """Yield the files that Python runs to import the member `names` of the module at `place`."""
    for path in (place, place.with_name(f"{place.name}.py"), place / "__init__.py"):
        if path.suffix == ".py" and path.is_file():
            yield path
    if names and names[0] and place.is_dir():
        yield from _modules(place / names[0], names[1:])


def _check_unique(module: str, taken: Path, near: Iterable[Path]) -> None:
    """Refuse a `module` that lies in one of the folders `near` while Python takes it elsewhere."""
    own = (folder / module for folder in near if folder in places.folders)
    meant = (path for place in own for path in _modules(place, []))
    first, second = next(meant, None), next(_modules(taken, []), None)
    if first and second and not first.samefile(second):
        raise ValueError(
            f"{name_of(first)} and {name_of(second)} are both the module {module}, and Python "
            "would take the second for both: rename one of them."
        )


@cache
def _records(folder: Path) -> dict[metadata.Distribution, str]:
    """Return the list of files of each distribution in `folder`."""
    # `metadata.packages_distributions` would take half a second.
    found = map(metadata.Distribution.at, sorted(folder.glob("*.dist-info")))
    return {one: f"\n{one.read_text('RECORD')}" for one in found}

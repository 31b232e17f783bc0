"""What makes two cells the same: their settings, their code, and all that their plug-ins read.

A cell's key covers its settings and its code. The libraries, files and folders that its plug-ins
use are recorded with its run, and that run is used again only while all of them are unchanged.
"""

import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fpca.harness.config.spec import Spec, is_path, mapped, nodes
from fpca.harness.running import reads, sources
from fpca.numerics import digests
from fpca.numerics.digests import digest
from fpca.schema.keys import show
from fpca.store import Cell, Run

_BUNDLED = ("sklearn:", "statsmodels:")
"""A path that starts so names a table within that package, and no file."""
_LOGGED = ("filtered-pca", "numpy", "scipy", "scikit-learn", "hydra-core", "mlflow")
_UNWATCHED = ("fpca", "sklearn")

_keyed: set[Path] = set()
"""The user's Python files that are in the key of some cell of this process."""


def identify(spec: Spec) -> Cell:
    """Return the cell that `spec` stands for, given the files and the code as they are now."""
    settings: dict[str, Any] = dict(spec.choices)
    content: dict[str, Any] = {}
    versions: dict[str, str] = {}
    for key, value in spec.leaves():
        content[key] = mapped(value, _by_content, key)
        owner, _, last = key.rpartition(".")
        if last == "_target_":
            files = _imported(key, value)[0]
            _keyed.update(files)
            code = digest([value, sorted([one.name, digests.source(one).digest] for one in files)])
            if owner in spec.choices or owner.rpartition(".")[0] == "probes":
                versions[f"{owner}={settings[owner]}" if owner in settings else owner] = code
                settings |= {} if value.startswith("fpca.") else {f"{owner}.code": code}
            else:  # a part of a search or of a pipeline
                versions[value], settings[owner] = code, value
        elif last != "_partial_":
            # NaN becomes text too, since as a number it is not equal to itself.
            is_scalar = not isinstance(value, list | dict) and value == value
            settings[key] = value if is_scalar else show(value)
            if is_path(key) and show(content[key]) != show(value):
                text = content[key] if is_scalar else digest(content[key])
                settings[key.removesuffix("path") + "sha256"] = text
    key = digest([spec.choices, content, versions, digests.of_fpca()])
    versions |= _by_name("library", _code(spec)[1])
    return Cell(key=key, code=digests.of_fpca(), settings=settings, versions=versions)


def anchored(config: dict[str, Any]) -> Any:
    """Return `config` with absolute paths, which hold in any working directory."""
    return mapped(config, lambda key, one: _file(key, one) or one)


def targets(config: dict[str, Any]) -> dict[str, str]:
    """Return the name of each function or class that a cell's `config` calls, by its key."""
    return {key[1:]: str(one) for key, one in nodes("", config) if key.endswith("._target_")}


def watching(spec: Spec, cache: Path | None = None) -> AbstractContextManager[None]:
    """Return the context within which the plug-ins of `spec` must be imported and run.

    What is read in the folder `cache` is fpca's own, and does not count.
    """
    if not _has_plugin(spec):
        return nullcontext()
    own = _code(spec)[0]
    _count_strings(own)
    texts = [one for key, one in _strings(spec) if not (key == "_target_" or _file(key, one))]
    reads.watch().name(texts, {sources.places.start, *(path.parent for path in own)})
    return reads.watch().on(cache)


def used(spec: Spec) -> dict[str, str]:
    """Return the version of each further file, folder and library that the cell has used so far."""
    if not _has_plugin(spec):
        return {}
    loaded = _loaded(spec)
    _count_strings(loaded)
    in_keys = {*map(str, _keyed - loaded), *(_file(*pair) for pair in _strings(spec))}
    found = {
        f"{kind}:{_relative(path)}": one
        for (kind, path), one in reads.watch().seen().items()
        if path not in in_keys
    }
    if found:  # another copy of a plug-in may find other files beside itself
        found |= _by_name("place", filter(_place, targets(spec.config).values()))
    for module in loaded:
        for name in sources.imports_of(module):
            found |= _by_name("library", sources.imported(name, (module.parent,))[1])
    return found


def changed(run: Run) -> list[str]:
    """Return, in words, each library, file and folder that `run` used and that has changed."""
    found = []
    for key, then in run.versions.items():
        kind, _, name = key.partition(":")
        if kind in reads.VERSIONS:
            now = reads.VERSIONS[kind](os.path.normpath(sources.places.start / name))
        else:
            now = _BY_NAME[kind](name) if kind in _BY_NAME else then
        found += [f"the {kind} {'of ' * (kind == 'place')}{name}"] * (now != then)
    return found


def plugin_texts(spec: Spec) -> dict[str, bytes]:
    """Return the text of each Python file of the user's that the cell uses, by relative name."""
    paths = _code(spec)[0] | (_loaded(spec) if _has_plugin(spec) else set())
    return {sources.name_of(path): digests.source(path).text for path in paths}


def provenance() -> dict[str, str]:
    """Return the tags that name the versions of Python, the libraries and the checkout."""
    found = {f"version.{name}": version(name) for name in _LOGGED}
    found["version.python"] = platform.python_version()
    checkout = digests.PACKAGE.parent
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "rev-parse", "HEAD"]
        answer = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
        if not answer.returncode:
            found["mlflow.source.git.commit"] = answer.stdout.strip()
    return found


def _has_plugin(spec: Spec) -> bool:
    return any(name.partition(".")[0] not in _UNWATCHED for name in targets(spec.config).values())


def _imported(key: str, target: str) -> tuple[frozenset[Path], frozenset[str]]:
    near = (folder for folder in sources.places.folders if folder.name == key.partition(".")[0])
    return sources.imported(target, tuple(near))


def _code(spec: Spec) -> tuple[set[Path], set[str]]:
    """Return the user's files and the libraries that the targets of `spec` import."""
    files, libraries = zip(*(_imported(*one) for one in targets(spec.config).items()), strict=True)
    return set().union(*files), set().union(*libraries)


def _loaded(spec: Spec) -> set[Path]:
    """Return the further Python files of the user's that the cell may have run."""
    own, loaded = _code(spec)[0], set()
    # Another cell's plug-in counts only for code that could import it without saying so.
    left_out = own if any(digests.source(path).imports_by_name for path in own) else _keyed
    for path in reads.watch().modules() - left_out:
        with suppress(ValueError, OSError):  # it is no code, and so counts as data
            digests.source(path)
            loaded.add(path)
    return loaded


def _count_strings(files: set[Path]) -> None:
    for path in files:
        reads.watch().name(digests.source(path).strings, {sources.places.start, path.parent})


def _strings(spec: Spec) -> list[tuple[str, str]]:
    """Return each text in the config of `spec`, with the last key that leads to it."""
    found: list[tuple[str, Any]] = []
    mapped(spec.config, lambda *pair: found.append(pair))
    return [(key, value) for key, value in found if isinstance(value, str)]


def _relative(path: str) -> str:
    """Return `path` as it still holds after the user's folders have moved together."""
    start = sources.places.start
    return path if os.path.commonpath([path, start]) == "/" else os.path.relpath(path, start)


def _place(target: str) -> str:
    """Return where the user's module of a `target` lies, or "" if it is not the user's."""
    files = sources.imported(target.partition(".")[0])[0]
    return " ".join(sorted({_relative(str(path.parent)) for path in files}))


_BY_NAME: dict[str, Callable[[str], str]] = {"library": sources.library, "place": _place}


def _by_name(kind: str, names: Iterable[str]) -> dict[str, str]:
    return {f"{kind}:{name}": _BY_NAME[kind](name) for name in sorted(names)}


def _file(key: str, value: Any) -> str | None:
    """Return the absolute path of the file that the `value` of a path's `key` names, if any."""
    if not (is_path(key) and isinstance(value, str)) or value.startswith(_BUNDLED):
        return None
    path = Path(value).expanduser().resolve()
    # A key such as `filepath` may also name a folder, or a file that is yet to be written.
    if not path.is_file() and key.replace("_", ".").rpartition(".")[2] == "path":
        raise ValueError(f"{key}: there is no file {value}.")
    return str(path) if path.is_file() else None


def _by_content(key: str, value: Any) -> Any:
    return reads.content(path) if (path := _file(key, value)) else value

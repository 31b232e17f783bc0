"""What makes two cells the same: their settings, their code, and the files of their plug-ins.

A cell's key covers its settings and its code. The libraries and files that its plug-ins use are
recorded with its run, and that run is used again only while all of them are unchanged.
"""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fpca.harness.identity import live, reads, sources
from fpca.harness.spec import OBJECT_MARK, Spec, is_path, is_token, mapped, scalars
from fpca.numerics import digests
from fpca.numerics.digests import digest
from fpca.schema.keys import role, show
from fpca.store import Cell, Run

_NO_FILES = ("sklearn:", "statsmodels:", OBJECT_MARK)
"""A path that starts so names a table within that package, or a data frame."""
_LOGGED = ("filtered-pca", "numpy", "scipy", "scikit-learn", "hydra-core", "mlflow")
_TRUSTED = ("fpca", "sklearn")
_PRESENT = "present"
_LINK = ("teacher.link", str)
_VERSIONS: dict[str, Callable[[str], str]] = {
    "file": lambda name: reads.file(_absolute(name)),
    "folder": lambda name: reads.folder(_absolute(name), sources.sweeps),
    "library": sources.library,
    "behaviour": lambda name: _PRESENT,  # until `witness` finds that it has changed
}
"""For each kind of thing on which a run depends, the function from a name to its version."""

keyed: set[str] = set()
"""The files that are in the key of some cell of the present sweep."""


def identify(spec: Spec) -> Cell:
    """Return the cell that `spec` stands for, given the files and the code as they are now."""
    settings: dict[str, Any] = dict(spec.choices)
    content: dict[str, Any] = {}
    versions: dict[str, str] = {}
    for key, value in spec.leaves():
        content[key] = mapped(value, _by_content, key)
        owner, _, last = key.rpartition(".")
        if last == "_target_":
            code, name = _digest(key, value), _named(key, value)
            if owner in spec.choices or owner.rpartition(".")[0] == "probes":
                versions[f"{owner}={settings[owner]}" if owner in settings else owner] = code
                settings |= {} if value.startswith("fpca.") else {f"{owner}.code": code}
            else:  # a link, or a part of a search or of a pipeline
                versions[name], settings[owner] = code, name
        elif last != "_partial_":
            # NaN becomes text too, since as a number it is not equal to itself.
            is_scalar = not isinstance(value, list | dict) and value == value
            settings[key] = _named(key, value) if is_scalar else show(mapped(value, _named))
            if is_path(key) and show(content[key]) != show(value):
                text = content[key] if is_scalar else digest(content[key])
                settings[key.removesuffix("path") + "sha256"] = text
            versions |= {_named(key, one): _digest(key, one) for _, one in targets({key: value})}
    key = digest([spec.choices, content, versions, digests.of_fpca()])
    libraries = sorted(f"library:{name}" for name in _code(spec)[1])
    versions |= {name: _now(name) for name in [*libraries, *filter(None, behaviours(spec))]}
    return Cell(key=key, code=digests.of_fpca(), settings=settings, versions=versions)


def anchored(config: dict[str, Any]) -> Any:
    """Return `config` with absolute paths, which hold in any working directory."""
    return mapped(config, lambda key, one: _file(key, one) or one)


def targets(config: dict[str, Any]) -> list[tuple[str, str]]:
    """Return each function, class or object that a cell's `config` names, with its key."""
    pairs = (pair for top in config.items() for pair in scalars(*top))
    return [(key, str(one)) for key, one in pairs if key.endswith("._target_") or is_token(one)]


def objects(spec: Spec) -> list[live.Live]:
    """Return the Python objects that the cell holds."""
    names = dict.fromkeys(name for _, name in targets(spec.config))
    return [live.known[name] for name in names if is_token(name)]


def behaviours(spec: Spec) -> tuple[str, str]:
    """Return names for the plug-ins of the cell's task and for those of its method, or ""."""
    parts: tuple[list[str], list[str]] = [], []
    for key, name in targets(spec.config):
        if live.known[name].modules if is_token(name) else name.partition(".")[0] not in _TRUSTED:
            parts[role(key) != "task"].append(_named(key, name))
    names = (", ".join(dict.fromkeys(one)) for one in parts)
    of_task, of_method = (f"behaviour:{name}" if name else "" for name in names)
    return of_task, of_method


def watching(spec: Spec, cache: Path | None = None) -> AbstractContextManager[None]:
    """Return the context within which the plug-ins of `spec` must be imported and run.

    What is read in the folder `cache` is fpca's own, and does not count.
    """
    return reads.watching(cache) if any(behaviours(spec)) else nullcontext()


def used(spec: Spec, store: Path) -> dict[str, str]:
    """Return the version of each file that the cell's plug-ins have opened or its settings name.

    A named file or folder to which they write is a place for output, and does not count. Nor does
    a folder that holds the `store` or the working directory.
    """
    if not any(behaviours(spec)):
        return {}
    found = {
        f"file:{_relative(path)}": then
        for path, then in list(reads.opened.items())
        if path not in keyed and (then == reads.ABSENT or os.path.exists(path))
    }
    texts = [one for _, one in scalars("", spec.config) if isinstance(one, str)]
    changing = [f"{one}/" for one in (*reads.written, store, sources.places.start)]
    for path in {_absolute(os.path.expanduser(one)) for one in texts}:
        is_output = any(one.startswith(f"{path.rstrip('/')}/") for one in changing)
        if os.path.exists(path) and not (is_output or path in keyed):
            name = f"{'folder' if os.path.isdir(path) else 'file'}:{_relative(path)}"
            found.setdefault(name, _now(name))
    return found


def changed(run: Run) -> list[str]:
    """Return, in words, each thing that `run` depends on and that has changed."""
    names = (one for one in run.versions if one.partition(":")[0] in _VERSIONS)
    return [in_words(name) for name in names if _now(name) != run.versions[name]]


def in_words(name: str) -> str:
    """Return the `name` of one of a run's versions for a sentence."""
    return f"the {name.replace(':', ' of ' if name.startswith('behaviour') else ' ', 1)}"


def plugin_texts(spec: Spec) -> dict[str, bytes]:
    """Return the user's source text that the cell uses, by the relative name of a file for it."""
    loaded = (one for one in list(reads.opened) if one.endswith(".py") and one not in keyed)
    paths = _code(spec)[0] | set(map(Path, loaded if any(behaviours(spec)) else ()))
    texts = {sources.name_of(path): _text(path) for path in paths if path.is_file()}
    held = {one.token.removeprefix(OBJECT_MARK): one.source for one in objects(spec) if one.source}
    return texts | {f"objects/{k.replace(':', '_')}.py": one.encode() for k, one in held.items()}


@cache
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


def _text(path: Path) -> bytes:
    return digests.source(path).text if str(path) in keyed else path.read_bytes()


def _now(name: str) -> str:
    kind, _, rest = name.partition(":")
    return _VERSIONS[kind](rest)


def _named(_key: str, value: Any) -> Any:
    return live.known[value].name if is_token(value) else value


def _digest(key: str, target: str) -> str:
    """Return the version of the code of a `target`."""
    files = _imported(key, target)[0]
    keyed.update(map(str, files))
    return digest([target, sorted([one.name, digests.source(one).digest] for one in files)])


def _imported(key: str, target: str) -> tuple[set[Path], set[str]]:
    """Return the user's files and the libraries that a `target` imports."""
    near = tuple(one for one in sources.places.folders if one.name == key.partition(".")[0])
    modules = live.known[target].imports if is_token(target) else [target]
    return _joined([sources.imported(module, near) for module in modules])


def _code(spec: Spec) -> tuple[set[Path], set[str]]:
    return _joined([_imported(*one) for one in targets(spec.config)])


def _joined(pairs: list[Any]) -> tuple[set[Path], set[str]]:
    return set().union(*(one[0] for one in pairs)), set().union(*(one[1] for one in pairs))


def _absolute(name: str) -> str:
    return os.path.normpath(sources.places.start / name)


def _relative(path: str) -> str:
    """Return `path` as it still holds after the user's folders have moved together."""
    start = sources.places.start
    return path if os.path.commonpath([path, start]) == "/" else os.path.relpath(path, start)


def _file(key: str, value: Any) -> str | None:
    """Return the absolute path of the file that the `value` of a path's `key` names, if any."""
    if not (is_path(key) and isinstance(value, str)) or value.startswith(_NO_FILES):
        return None
    path = Path(value).expanduser().resolve()
    # A key such as `filepath` may also name a folder, or a file that is yet to be written.
    if not path.is_file() and key.replace("_", ".").rpartition(".")[2] == "path":
        raise ValueError(f"{key}: there is no file {value}.")
    return str(path) if path.is_file() else None


def _by_content(key: str, value: Any) -> Any:
    """Return a `value` as a cell's key takes it: a file by its bytes, a link without spaces."""
    if path := _file(key, value):
        keyed.add(path)
        return reads.content(path)
    return re.sub(r" *([^\w. ]) *", r"\1", value) if (key, type(value)) == _LINK else value

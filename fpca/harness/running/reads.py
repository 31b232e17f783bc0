"""The files and folders that plug-ins may have read. Where there is a doubt, a path counts.

Python reports each file that it opens, runs or lists, in any thread. It does not report what
compiled code reads, nor a look for a file that is not there. But the name of such a file either
passes through Python's functions for paths, which are wrapped here, or stands in the text of the
plug-in or its config. So all of those count too.

What the process has seen counts for each of its cells that has a plug-in, since one cell may take
from a cache what another has read.
"""

import fnmatch
import functools
import glob
import hashlib
import itertools
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from stat import S_ISDIR, S_ISREG
from typing import Any

from fpca.harness.config.catalog import built_in
from fpca.harness.running import sources
from fpca.numerics import digests
from fpca.numerics.digests import digest

EDITED = "edited while it was in use"
_LARGE = 2**28
"""Beyond this many bytes, files are known by their sizes and times, and not by their contents."""
_MOST_FILES = 10_000
"""The most files that are looked at for one folder or pattern that a text names."""
_SYSTEM = ("bin/", "lib/", "lib64/", "etc/")
_FILE_NAME = re.compile(r"[^\s'\"]*\.[A-Za-z]\w*(?![^\s'\"])")
_BLANK = re.compile(r"\*|\{[^{}]*\}|%\d*[ds]|^(?=\.\w+$)")

Stamp = tuple[int, int] | str


class Watch:
    """What the plug-ins of this process have read and written. `watch` gives the only one."""

    def __init__(self) -> None:
        self._files: dict[str, Stamp] = {}
        self._folders: dict[tuple[str, str], str] = {}
        self._named: set[tuple[str, Path]] = set()
        self._written: set[str] = set()
        self._is_on, self._local = False, threading.local()
        roots = {"/", "/usr", sys.prefix, sys.base_prefix}
        shipped = map(built_in, ("conf", "experiments", "reports"))
        installed = (root for root in sys.path if root and sources.is_installed(Path(root, "_")))
        self._ignored: tuple[str, ...] = (
            *("/proc/", "/sys/", "/usr/share/"),
            *(os.path.join(root, name) for root in roots for name in _SYSTEM),
            *(f"{folder}/" for folder in (digests.PACKAGE, *shipped, *installed)),
        )
        sys.addaudithook(self._hear)
        for name in ("stat", "lstat", "access"):
            self._wrap(os, name, "look")
        for owner, name in ((os, "fspath"), (os.path, "join"), (PurePath, "__str__")):
            self._wrap(owner, name, "spell")

    @contextmanager
    def on(self, ignored: Path | None = None) -> Iterator[None]:
        """Note what is read and written within the block, except in the folder `ignored`."""
        before = self._is_on, self._ignored
        self._is_on, self._ignored = True, self._ignored + (f"{ignored}/",) * bool(ignored)
        try:
            yield
        finally:
            self._is_on, self._ignored = before

    def name(self, texts: Iterable[str], near: Iterable[Path]) -> None:
        """Count what each of the `texts`, or a file's name within it, may stand for.

        That is a file, a folder with all that is in it, or the files that fit a template such as
        `part_{}.h5`. Relative names are tried in each of the folders `near`.
        """
        fresh = set(itertools.product(filter(str.isprintable, texts), near)) - self._named
        self._named |= fresh
        for text, folder in fresh:
            names = _FILE_NAME.findall(text)
            for name in {text, *names}:
                path = os.path.normpath(folder / os.path.expanduser(name))
                if os.path.isdir(path) and not _holds_us(path):
                    self._note("files", path)
                elif name in names and _BLANK.search(name):
                    self._note("files", folder / os.path.expanduser(_BLANK.sub("*", name)))
                elif name in names or os.path.isfile(path):
                    self._note("look", path)

    def seen(self) -> dict[tuple[str, str], str]:
        """Return the version of all that has been read, by its kind in `VERSIONS` and its path."""
        found, written = {}, list(self._written)
        for (kind, path), version in list(self._folders.items()):
            # A folder or a template that is only named, and written to, is a place for output.
            outputs = (fnmatch.filter(written, _glob(path) + end) for end in ("", "/*"))
            if kind == "folder" or not any(outputs):
                found[kind, path] = version
        for path, stamp in list(self._files.items()):
            found["file", path] = file(path) if stamp == _stamp(path) else EDITED
        return {key: version for key, version in found.items() if not self._is_temporary(key[1])}

    def modules(self) -> set[Path]:
        """Return the Python files among those that have been read."""
        return {Path(path) for path in list(self._files) if path.endswith(".py")}

    def _is_temporary(self, path: str) -> bool:
        """Return whether this process made `path`, or a folder above it, and that has gone."""
        made = self._written.intersection([path, *map(str, PurePath(path).parents)])
        return not all(map(os.path.exists, made))

    def _wrap(self, owner: Any, name: str, action: str) -> None:
        """Make a function of `owner` note the path that it looks for, or that it returns."""
        function = getattr(owner, name)

        @functools.wraps(function)
        def noting(*arguments: Any, **keywords: Any) -> Any:
            if self._is_on and action == "look" and arguments:
                self._note(action, arguments[0])
            result = function(*arguments, **keywords)
            if self._is_on and action == "spell":
                self._note(action, result)
            return result

        setattr(owner, name, noting)
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([noting] if function in able else [])

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_on:
            return
        if event == "open":
            # np.memmap opens its file for both reading and writing.
            is_write = arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
            self._note("write" if is_write else "read", arguments[0])
        elif event == "exec" and not (name := arguments[0].co_filename).startswith("<"):
            self._note("read", name)
        elif event in ("sqlite3.connect", "ctypes.dlopen", "import"):
            self._note("read", arguments[event == "import"])  # that names only compiled modules
        elif event in ("os.mkdir", "os.rename"):
            self._note("write", arguments[event == "os.rename"])
        elif event in ("os.listdir", "os.scandir"):
            # Each import lists the folders of Python's path, which is no read of the plug-in's.
            caller = sys._getframe(1).f_globals.get("__name__", "")
            self._note("folder", None if "importlib" in caller else arguments[0] or ".")

    def _note(self, action: str, name: Any) -> None:
        """Note that code does one `action` to the path `name`.

        It may `read` it, `write` it, `look` for it or only `spell` it, and it may list a `folder`
        or name its `files`.
        """
        is_own = getattr(self._local, "is_busy", False)
        if is_own or not isinstance(name, str | bytes | os.PathLike):
            return
        self._local.is_busy = True
        try:
            path = os.path.abspath(os.fsdecode(name))
            if f"{path}/".startswith(self._ignored) or "/__pycache__" in path:
                return
            if threading.current_thread().name == "fpca-store":
                return
            if action == "write":
                self._written.add(path)
                self._files.pop(path, None)
            elif action in VERSIONS:
                self._folders[action, path] = VERSIONS[action](path)
            elif path not in self._files and (action == "read" or path not in self._written):
                stamp = _stamp(path)
                # Python also spells pieces of paths, and looks at every folder above its own.
                is_idle = stamp in ("absent", "a folder") if action == "spell" else _holds_us(path)
                if not (is_idle or (stamp == "a folder" and _is_output(path))):
                    self._files[path] = stamp
        except (OSError, ValueError):  # it would be raised in the user's code
            pass
        finally:
            self._local.is_busy = False


watch = functools.cache(Watch)  # an audit hook cannot be removed, so there is only ever one


def file(path: str) -> str:
    """Return the version of the file at `path`. That of a Python file ignores its comments."""
    if isinstance(stamp := _stamp(path), str):
        return stamp
    if path.endswith(".py"):
        with suppress(ValueError, OSError):
            return digests.source(Path(path)).digest
    return digest(stamp) if stamp[0] > _LARGE else content(path)


def content(path: str) -> str:
    """Return a digest of the bytes of the file at `path`."""
    return _content(path, _stamp(path))


@functools.cache
def listing(path: str) -> str:
    """Return a digest of the names in the folder at `path`."""
    return digest(_entries(path))


@functools.cache
def matching(pattern: str) -> str:
    """Return a digest of the files that fit a `pattern`, or lie in a folder that does."""
    found = (one for match in sorted(glob.glob(_glob(pattern))) for one in _tree(match))
    stamps = {path: _stamp(path) for path in itertools.islice(found, _MOST_FILES)}
    is_large = sum(one[0] for one in stamps.values() if isinstance(one, tuple)) > _LARGE
    start = os.path.dirname(pattern.partition("*")[0])
    versions = stamps if is_large else {path: file(path) for path in stamps}
    return digest({os.path.relpath(path, start): one for path, one in versions.items()})


VERSIONS: dict[str, Callable[[str], str]] = {"file": file, "folder": listing, "files": matching}
"""For each kind of thing that is read, the function from its path to its present version."""


def _holds_us(path: str) -> bool:
    """Return whether `path` is a folder such as "." or "/", of which no plug-in reads it all."""
    own = (*sources.places.folders, *sys.path, os.path.expanduser("~"), tempfile.tempdir or "/tmp")
    return any(f"{folder}/".startswith(f"{path.rstrip('/')}/") for folder in own)


def _glob(pattern: str) -> str:
    """Return a `pattern` for `glob` in which only the star is special."""
    return "*".join(map(glob.escape, pattern.split("*")))


def _stamp(path: str) -> Stamp:
    """Return the size and the time of a file, or else a word for what is at `path`."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return "absent"
    if S_ISREG(status.st_mode):
        return (status.st_size, status.st_mtime_ns) if status.st_size else "empty"
    return "a folder" if S_ISDIR(status.st_mode) else "a device"


@functools.cache
def _content(path: str, _stamp: Stamp) -> str:
    try:
        with open(path, "rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()[:12]
    except PermissionError:
        return "unreadable"


def _entries(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(name for name in os.listdir(folder) if not _is_output(f"{folder}/{name}"))
    return []


def _tree(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        for name in _entries(path):
            yield from _tree(f"{path}/{name}")
    elif not _is_output(path):
        yield path


def _is_output(path: str) -> bool:
    """Return whether Python or fpca made what is at `path`: a store, a report or an export."""
    name = os.path.basename(path)
    if re.fullmatch(r"__pycache__|fpca-store|fpca-reports|rerun-[0-9a-f]{8}.*|mlflow\.db.*", name):
        return True
    if name.endswith(".csv"):
        return _start(path).startswith(b"run_id,teacher,estimator,")
    is_report = b'name="generator" content="fpca"' in _start(f"{path}/index.html")
    return is_report or os.path.exists(f"{path}/mlflow.db")


def _start(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as opened:
        return opened.read(512)
    return b""

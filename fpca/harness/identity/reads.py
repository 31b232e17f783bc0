"""The files that plug-ins open for reading from Python, which one audit event shows.

What a sweep's process has read counts for each of its cells that has a plug-in, since one cell may
take from a cache what another has read.
"""

import hashlib
import itertools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from fpca.harness.identity import sources
from fpca.numerics import digests

EDITED, ABSENT = "edited while it was in use", "absent"
_LARGE = 2**28  # bytes, beyond which a file is known by its size and time
_MOST_FILES = 10_000  # that count in one folder

opened: dict[str, str] = {}
"""The version that each file had when it was opened, by its path."""
written: set[str] = set()
_ignored: list[tuple[str, ...]] = []
_hearing = threading.local()


@contextmanager
def watching(cache: Path | None = None) -> Iterator[None]:
    """Note the files that any thread opens within the block, except those in the folder `cache`."""
    _listen()
    system = (f"{root}/{name}" for root in ("", "/usr", sys.prefix) for name in ("lib", "etc"))
    installed = (root for root in sys.path if root and sources.is_installed(Path(root, "_")))
    roots = ("/proc", "/sys", "/usr/share", digests.PACKAGE, cache, *system, *installed)
    script = getattr(sys.modules["__main__"], "__file__", None)  # each warning quotes it
    _ignored.append(tuple(f"{root}/" for root in (*roots, script) if root))
    try:
        yield
    finally:
        _ignored.pop()


def file(path: str) -> str:
    """Return the version of the file at `path`. That of a Python file ignores its comments."""
    if not os.path.isfile(path):
        return ABSENT
    with suppress(ValueError, OSError):
        if path.endswith(".py"):
            return digests.source(Path(path)).digest
    stamp = _stamp(path)
    return digests.digest(stamp) if stamp[0] > _LARGE else content(path)


def content(path: str) -> str:
    """Return a digest of the bytes of the file at `path`."""
    return _content(path, _stamp(path))


@cache
def folder(path: str, _sweep: int) -> str:
    """Return a digest of the files below the folder `path`, which is taken once in a sweep."""
    found = (one for one in Path(path).rglob("*") if one.is_file() and one.suffix != ".pyc")
    paths = list(map(str, itertools.islice(found, _MOST_FILES)))
    version = _stamp if sum(_stamp(one)[0] for one in paths) > _LARGE else file
    return digests.digest({os.path.relpath(one, path): version(one) for one in paths})


@cache
def _listen() -> None:
    sys.addaudithook(_hear)  # It cannot be removed, and does nothing outside `watching`.


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _ignored or getattr(_hearing, "is_busy", False):
        return
    _hearing.is_busy = True
    with suppress(OSError, ValueError, TypeError, IndexError):  # else the user's code would get it
        path, flags = os.path.abspath(os.fsdecode(arguments[0])), arguments[2]
        path = source_from_cache(path) if "/__pycache__/" in path else path
        is_device = path.startswith("/dev/") and not path.startswith("/dev/shm/")  # a scratch disk
        if is_device or f"{path}/".startswith(_ignored[-1]) or os.path.isdir(path):
            pass
        elif flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            written.add(path)
            if opened.get(path) == ABSENT:  # it is a cache of the plug-in's own
                del opened[path]
        elif path not in written and opened.setdefault(path, now := file(path)) != now:
            opened[path] = EDITED
    _hearing.is_busy = False


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=_MOST_FILES)
def _content(path: str, _stamp: tuple[int, int]) -> str:
    with suppress(PermissionError), open(path, "rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()[:12]
    return "unreadable"

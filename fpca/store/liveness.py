"""Making sure that one process computes a run, and noticing when that process has died.

A process holds a file lock on its run, which the kernel frees however the process ends. Machines
that share a server share no locks, so there the owner also keeps a heartbeat in the run's tags.
"""

import atexit
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from filelock import Timeout

from fpca.store.location import Location
from fpca.store.records import HEARTBEAT, OWNER, Run
from fpca.store.retries import StoreError

BEAT, STALE = 10.0, 90.0


class Busy(Exception):
    """A living process is computing the run."""


@contextmanager
def locked(location: Location, name: str) -> Iterator[None]:
    """Hold the lock of this `name`, such as a run's id, at `location`, or raise `Busy`."""
    try:
        held = location.lock(name).acquire(blocking=False)
    except Timeout:
        raise Busy from None
    with held:
        yield


def beats_elsewhere(location: Location, run: Run) -> bool:
    """Return whether a process that does not see our locks has lately been computing `run`."""
    if location.database or run.status != "RUNNING":
        return False
    is_here = run.marks.get(OWNER, "").startswith(host(location))
    return not is_here and time.time() - float(run.marks.get(HEARTBEAT, 0)) < STALE


def beat(sign: Callable[[], object], until: threading.Event) -> None:
    """Give a `sign` of life every few seconds, from another thread, `until` that event is set."""

    def repeat() -> None:
        while not until.wait(BEAT):
            with suppress(OSError):
                sign()

    threading.Thread(target=repeat, name="fpca-store", daemon=True).start()


@cache
def keep_other_machines_out(location: Location) -> None:
    """Reserve an SQLite store on a network disk for this machine, until the process ends.

    Such disks do not reliably share file locks, so two machines that write at once can corrupt
    the database. Each writing process therefore keeps touching a file that names its machine.

    If another machine has touched such a file lately, `StoreError` is raised.
    """
    if not (kind := location.network_disk):
        return
    machine, folder = socket.gethostname(), location.locks()
    own = folder / f"writer@{machine}@{os.getpid()}"
    own.touch()  # before looking, so that two that start together cannot both miss the other
    for mark in folder.glob("writer@*"):
        other = mark.name.split("@")[1]
        try:
            age = own.stat().st_mtime - mark.stat().st_mtime  # both by the disk's clock
        except FileNotFoundError:
            continue
        if age > STALE:
            mark.unlink(missing_ok=True)
        elif other != machine:
            own.unlink()
            raise StoreError(
                f"{location} is on a network disk ({kind}), and {other} is writing to it. Two "
                "machines at once can corrupt SQLite. Use an MLflow server, or give each machine "
                f"a store of its own and join them with `fpca merge`. A machine that has crashed "
                f"is forgotten after {STALE:.0f} s."
            )
    beat(own.touch, until=threading.Event())
    atexit.register(own.unlink, missing_ok=True)


def host(location: Location) -> str:
    """Return a name that is the same for all processes that see the same locks."""
    folder = location.locks().stat()
    return f"{socket.gethostname()}:{folder.st_dev}:{folder.st_ino}:"

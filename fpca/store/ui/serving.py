"""The MLflow UI on a store, and the links into it."""

import os
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress

from filelock import Timeout

from fpca.store.location import Location
from fpca.store.records import FORMAT
from fpca.store.store import Store
from fpca.store.table import natural
from fpca.store.ui import server, views
from fpca.store.ui.overview import Summariser, refresh

_PORTS = range(5100, 5400)  # clear of 5000, which macOS holds, and of those that browsers refuse
_PAUSE, _REST = 2.0, 5  # between looks at the store: in seconds, and as a multiple of a look
_PLAIN = "These links are plain, since fpca cannot prepare views for this version of MLflow."


def link(store: Store, study: str, run_ids: Iterable[str]) -> str:
    """Return a link to some runs of `study`, which works while `fpca ui` has its usual port."""
    experiment, root = store.experiment(study), _root(store.location, usual_port(store.location))
    listed = ", ".join(f"'{run_id}'" for run_id in sorted(set(run_ids)))
    search = f"attributes.run_id IN ({listed})"
    return root + views.runs_page(store.location, experiment, searchFilter=search)


def renew(store: Store, study: str, digest: Summariser) -> None:
    """Bring what the UI shows of `study` up to date after a sweep.

    The answer costs more than a quick sweep. So it is left to `fpca ui`, and `digest` makes it only
    for a tracking server, whose UI nothing of ours watches.
    """
    with store.retries.short():
        refresh(store, [study], digest if store.location.is_server else None)


def hint(store: Store, study: str) -> str:
    """Return the lines of links with which a sweep of `study` begins."""
    port = _port_in_use(store.location)
    lines = _links(store, [study], _root(store.location, port or usual_port(store.location)))
    return lines if port or store.location.is_server else f"Once `fpca ui` runs, see\n{lines}"


def serve(
    store: Store, port: int | None, ready: Callable[[str], None], digest: Summariser | None = None
) -> None:
    """Serve the UI on loopback until interrupted. For a tracking server, only give its links.

    Without a `port`, it takes the store's usual one or else any free one. `ready` is called with
    the lines of links once they work, and `digest` keeps each study's overview up to date.
    """
    location = store.location
    if location.is_server:
        refresh(store, _studies(store), digest, figure=True)
        return ready(_links(store, _studies(store), _root(location, 0)))
    with server.listen(port, usual_port(location)) as listener, ExitStack() as stack:
        port = listener.getsockname()[1]
        store.client  # noqa: B018  (it upgrades an old database safely, which the server would not)
        is_alive = stack.enter_context(server.serving(location, listener))
        with suppress(OSError):  # sweeps find the port by a lock, which the kernel always frees
            stack.enter_context(location.lock(f"ui-{usual_port(location)}-{port}"))
        refresh(store, _studies(store), digest)
        ready(_links(store, _studies(store), _root(location, port)))
        # The figures take seconds and are out of sight at first, so the links do not wait.
        _watch(store, digest, is_alive)
    raise OSError("The MLflow server has stopped.")


def usual_port(location: Location) -> int:
    """Return the port that a store's UI prefers. It follows from its path, so links stay valid."""
    return _PORTS[zlib.crc32(os.fsencode(str(location))) % len(_PORTS)]


def _watch(store: Store, digest: Summariser | None, is_alive: Callable[[], bool]) -> None:
    """Follow the runs that are added, deleted or killed, for as long as the server `is_alive`."""
    database, seen = store.location.database, None
    while is_alive():
        start = time.thread_time()
        store.reap()
        changed = database.stat().st_mtime_ns if database else time.time()
        if changed != seen:
            refresh(store, _studies(store)[::-1], digest, figure=True)
        # The first look is long only because of its imports.
        time.sleep(max(_PAUSE, _REST * (time.thread_time() - start) if seen else 0))
        seen = changed


def _studies(store: Store) -> list[str]:
    """Return the studies that this release can read, the newest last."""
    studies = sorted(store.studies().values(), key=lambda one: natural(one.id))
    return [one.name for one in studies if one.format <= FORMAT]


def _links(store: Store, studies: list[str], root: str) -> str:
    experiments = store.studies()
    lines = [
        f"{study}, {name}: {root}{page}"
        for study in studies
        for name, page in views.pages(store.location, experiments[study])
    ]
    notice = [] if views.are_understood(store.location) else [_PLAIN]
    return "\n".join(notice + lines) if lines else f"MLflow: {root}"


def _root(location: Location, port: int) -> str:
    return str(location).rstrip("/") if location.is_server else f"http://{server.HOST}:{port}"


def _port_in_use(location: Location) -> int | None:
    for path in location.locks().glob(f"ui-{usual_port(location)}-*"):
        try:
            with location.lock(path.name).acquire(blocking=False):
                continue
        except Timeout:
            return int(path.name.rpartition("-")[2])
    return None

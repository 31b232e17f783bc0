"""Writing one run, so that a crash at any moment loses at most the point in hand."""

import io
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fpca.store import liveness
from fpca.store.location import redact, replacing
from fpca.store.plan import Plan, Point
from fpca.store.records import HEARTBEAT, MAX_NAME, OWNER, Run, encode, encode_versions
from fpca.store.store import Store, artifact_name
from fpca.store.ui import presentation

if TYPE_CHECKING:
    from fpca.numerics.types import Array

_SETTLE = 0.3  # seconds in which a rival's claim on a server shows


class Writer:
    """Adds results to one run. Get one from `claim`, which allows only one at a time.

    Its `run` is kept up to date as results are added.
    """

    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run = store, run

    def begin(self) -> None:
        """Log the run's parameters, and any values that a crash kept out of its curves."""
        points = [] if self.run.status == "FINISHED" else self.run.points.values()
        params = {} if self.run.points else self.new_params()
        self.store.client.log(self.run, params=params, metrics=presentation.curves(points))

    def new_params(self) -> dict[str, str]:
        """Return the parameters that MLflow lacks. It refuses another value for one that it has."""
        logged = self.store.reader.params(self.run.id)
        params = presentation.params(self.run.cell)
        return {key: text for key, text in params.items() if key not in logged}

    def point(self, point: Point, **bundles: "dict[str, Array]") -> None:
        """Save the outcome of one fit, with each of its `bundles` of arrays as a file.

        The files come first, and `point` counts only once its record is written after them.
        """
        point = replace(point, traced=self.run.plan.trace or bool(point.trace))
        self.files({artifact_name(name, point.n): _npz(one) for name, one in bundles.items()})
        self.store.client.log(self.run, tags=encode(point))
        self.run.points[point.n] = point
        if curves := presentation.curves([point]):
            self.store.client.log(self.run, metrics=curves)

    def failure(self, n: int, error: str, traceback: str) -> None:
        """Record that the fit at `n` raised `error`, and keep its `traceback` as an artifact."""
        self.files({f"errors/n_{n}.txt": redact(traceback).encode()})
        self.point(Point(n, error=redact(error)))

    def depends(self, versions: dict[str, str]) -> None:
        """Record the digest of each module or file, by name, that the run has turned out to use."""
        if versions.items() - self.run.versions.items():
            self.store.client.log(self.run, tags=encode_versions(self.run.versions | versions))
            self.run.versions |= versions

    def files(self, contents: dict[str, bytes]) -> None:
        """Save artifacts, given as their contents by their relative paths."""
        if folder := self.store.folder(self.run):
            return _write(folder, contents)
        with tempfile.TemporaryDirectory() as scratch:
            _write(Path(scratch), contents)
            self.store.client.log_artifacts(self.run.id, scratch)

    def end(self, status: str) -> None:
        """Log the run's summary for the UI, and end it as FINISHED, FAILED or KILLED."""
        self.store.client.log(self.run, **presentation.outcome(self.run))
        self.mark()
        self.store.client.set_terminated(self.run.id, status)

    def mark(self) -> None:
        """Begin the run's name with the mark that is due, and keep what people have called it."""
        now = self.store.run(self.run.id)
        if (title := presentation.mark(self.run) + now.name) != now.title:
            self.store.client.update_run(now.id, name=title[:MAX_NAME])


@contextmanager
def claim(store: Store, run_id: str, plan: Plan) -> Iterator[Writer | None]:
    """Yield the only writer of the run `run_id`, or None if it is deleted or fulfils `plan`.

    It raises `Busy` if another process is computing the run.
    """
    with store.unowned(run_id) as run:
        if run.is_deleted or run.fulfils(plan):
            yield None
            return
        with _owning(store, run):
            writer = Writer(store, replace(run, plan=replace(run.plan, trace=plan.trace)))
            try:
                writer.begin()
                yield writer
            except BaseException as error:
                # If this fails too, the next command reaps the run.
                with suppress(OSError), store.retries.short():
                    writer.end("FAILED" if isinstance(error, Exception) else "KILLED")
                raise
            writer.end("FAILED" if plan.left(run.points) else "FINISHED")


@contextmanager
def _owning(store: Store, run: Run) -> Iterator[None]:
    """Mark `run` as RUNNING in this process for the block. Its lock must be held."""
    client = store.client
    if store.location.database:
        client.update_run(run.id, status="RUNNING")
        yield
        return
    owner, done = f"{liveness.host(store.location)}{os.getpid()}", threading.Event()
    client.log(run, tags={OWNER: owner, HEARTBEAT: str(time.time())})
    client.update_run(run.id, status="RUNNING")
    time.sleep(_SETTLE)
    if client.run(run.id).marks[OWNER] != owner:
        raise liveness.Busy
    liveness.beat(lambda: client.log(run, tags={HEARTBEAT: str(time.time())}), until=done)
    try:
        yield
    finally:
        done.set()


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    for name, content in contents.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)


def _npz(arrays: "dict[str, Array]") -> bytes:
    import numpy as np

    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()

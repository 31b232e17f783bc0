"""Computing one cell, in whichever process a launcher gives it."""

import logging
import os
import platform
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from fpca.harness.identity import dependencies, live, reads, sources, task
from fpca.harness.running import cells, lifeline, memory, preflight
from fpca.harness.spec import Spec
from fpca.harness.trial import fitting, picture
from fpca.harness.trial.build import Components
from fpca.numerics import parallel
from fpca.numerics.digests import digest
from fpca.numerics.types import Array
from fpca.store import Location, Point, Store, redact
from fpca.store.liveness import Busy
from fpca.store.records import MACHINE, TASK
from fpca.store.writer import Writer, claim

log = logging.getLogger(__name__)
LOG_FORMAT = "[%(asctime)s][%(name)s][%(levelname)s] - %(message)s"
_POLL = 1.0
# Accelerate, which NumPy uses on macOS, heeds only the last, and only if it is set at the start.
_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    "VECLIB_MAXIMUM_THREADS",
)


@dataclass(frozen=True)
class WorkerSetup:
    """What a worker must know of its sweep.

    `logs` is the folder of the sweep's log, and `threads` the worker's share of the cores.
    """

    location: Location
    places: sources.Places
    logs: Path
    threads: int = 1


@dataclass(frozen=True)
class Job:
    """One cell, as it is handed to the process that computes it.

    `key` is the identity that the cell had when the sweep began. It needs at most so many `fits`,
    and so many bytes of `memory`. With `wait`, it waits for another process that is computing the
    cell.
    """

    run_id: str
    name: str
    key: str
    spec: Spec
    fits: int
    memory: int
    objects: Sequence[live.Live] = ()
    wait: bool = False


@dataclass(frozen=True)
class Outcome:
    """How a job ended.

    If it was `busy`, another process was computing the cell, and nothing was done. `error` is a
    fault of the job as a whole, since those of single fits are in the store.
    """

    busy: bool = False
    error: str | None = None


def work(setup: WorkerSetup, job: Job) -> Outcome:
    """Compute `job` in this process, which is prepared by `setup` on the first call."""
    for one in job.objects:
        live.known.setdefault(one.token, one)
    return perform(_join(setup), job)


def machine() -> str:
    """Return a digest that stands for this machine, on which a fit repeats to the last digit."""
    return digest([platform.node(), platform.machine()])


def thread_limits(share: int) -> dict[str, str]:
    """Return the environment that holds BLAS to `share` threads, or to the user's lower limit."""
    asked = [os.environ.get(name, "") for name in _THREAD_VARIABLES]
    threads = min([share, *(int(text) for text in asked if text.isdigit() and int(text))])
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


def perform(store: Store, job: Job, advance: Callable[[], None] = lambda: None) -> Outcome:
    """Compute `job` and write it to `store`, calling `advance` after each fit."""
    while True:
        try:
            with claim(store, job.run_id, job.spec.plan) as writer:
                if writer:
                    _compute(writer, job, advance)
            return Outcome()
        except Busy:
            if not job.wait:
                return Outcome(busy=True)
            time.sleep(_POLL)
        except Exception as error:
            log.info("%s: %s", job.name, redact(traceback.format_exc()))
            return Outcome(error=_summary(error))


def record_death(store: Store, job: Job, cause: str) -> Outcome:
    """Record in `store` that the worker of `job` died of `cause` at the n that it was fitting."""
    try:
        with claim(store, job.run_id, job.spec.plan) as writer:
            if writer is None:
                return Outcome()
            left = job.spec.plan.left(writer.run.points)
            for n in ([n for n in left if n not in writer.run.points] or left)[:1]:
                writer.failure(n, cause, cause)
            raise ChildProcessError(cause)  # ends the run as FAILED
    except (Busy, OSError):
        return Outcome(error=cause)


def attempt(spec: Spec, components: Components, n: int, cache: Path | None = None) -> Point:
    """Return the outcome of a fit at `n` that is not to be stored."""
    try:
        return _fit(spec, components, n, cache).point
    except (Exception, SystemExit) as error:
        return Point(n, error=_summary(error))
    finally:
        lifeline.check()


def _fit(spec: Spec, components: Components, n: int, shared: Path | None) -> fitting.Trial:
    # A threaded BLAS rounds differently for each number of threads, and so of workers. Within
    # this block the cores go to fpca's own threads, whose results do not depend on their number.
    with parallel.own_threads(), dependencies.watching(spec, shared):
        return fitting.run(components, n, shared)


def _compute(writer: Writer, job: Job, advance: Callable[[], None]) -> None:
    """Fit each n that the plan asks for. A search chooses it from the points before."""
    spec, points = job.spec, writer.run.points
    cell = dependencies.identify(spec)
    if cell.key != job.key or dependencies.changed(writer.run):
        raise ValueError("Its code or files changed after the sweep began: run the command again.")
    marks, home = writer.run.marks, writer.store.location.home
    if TASK in marks and not task.agree(marks[TASK], cells.task_values(spec, cell), False):
        raise ValueError(
            "Its task is not the one with which the sweep began. A teacher must take its "
            "randomness from rng, and what it reads must be the same in every process."
        )
    if any(dependencies.behaviours(spec)):
        is_only_here = not points or marks.get(MACHINE) == machine()
        writer.store.client.log(
            writer.run, tags={MACHINE: machine() if is_only_here else "several"}
        )
    components = cells.components(spec, cell)
    saved: set[str] = set()
    _save_inputs(writer, spec, saved)
    arrays: dict[int, dict[str, Array]] = {}
    tried: set[int] = set()
    limit = memory.limit()
    while n := next((n for n in spec.plan.left(points) if n not in tried), None):
        tried.add(n)
        try:
            if job.memory > limit[0]:  # a cluster's node may have less than was known at the start
                with dependencies.watching(spec):
                    preflight.check(spec, components, n, limit)
            result = _fit(spec, components, n, home / "limits")
            used = dependencies.used(spec, home)
        except (Exception, SystemExit) as error:
            lifeline.check()
            writer.failure(n, _summary(error), traceback.format_exc())
            log.info("%s n=%d: %s", job.name, n, redact(traceback.format_exc()))
        else:
            lifeline.check()
            _check_searchable(spec, result.point.metrics)
            then = writer.run.versions
            if used.items() - then.items():
                _save_inputs(writer, spec, saved)
                # A run whose fits saw two versions of a file agrees with neither.
                mixed = (name for name in used if then.get(name, used[name]) != used[name])
                writer.depends(used | dict.fromkeys(mixed, reads.EDITED))
            writer.point(result.point, **result.bundles)
            arrays[n] = result.bundles.get("arrays", {})
            log.info("%s n=%d: finished", job.name, n)
        advance()
    for n in points.keys() - arrays.keys():
        if "fit_seconds" in points[n].metrics:
            with suppress(OSError):  # the user may have deleted the artifacts
                arrays[n] = writer.store.arrays(job.run_id, n)
    if png := picture.spectra(arrays):
        writer.files({"spectra.png": png})


def _check_searchable(spec: Spec, metrics: dict[str, float]) -> None:
    """End a search at once if a real fit has none of the metrics that would make it a success."""
    if spec.search and "fit_seconds" in metrics and not spec.stop_when.keys() & metrics.keys():
        raise ValueError(
            f"This fit has no {' or '.join(spec.stop_when)}, so its search could never succeed: "
            "add a level that it has to stop_when, such as test_loss."
        )


def _save_inputs(writer: Writer, spec: Spec, saved: set[str]) -> None:
    """Save the config and the text of the plug-ins, less the files named in `saved`."""
    files = {f"code/{name}": text for name, text in dependencies.plugin_texts(spec).items()}
    files["config.yaml"] = redact(spec.yaml()).encode()
    if fresh := {name: content for name, content in files.items() if name not in saved}:
        writer.files(fresh)
        saved.update(fresh)


def _summary(error: BaseException) -> str:
    return redact(f"{type(error).__name__}: {fitting.gist(error)}".strip())[:500]


@cache
def _join(setup: WorkerSetup) -> Store:
    sources.use(setup.places)
    os.environ.update(thread_limits(setup.threads))  # for libraries that are loaded later
    threadpool_limits(int(os.environ["OMP_NUM_THREADS"]))
    logging.basicConfig(
        filename=setup.logs / "fpca.log",
        format=LOG_FORMAT,
        level=logging.INFO,
    )
    logging.captureWarnings(True)
    return Store(setup.location)

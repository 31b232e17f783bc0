"""A sweep from start to end: check every cell, enter them in the store, compute what is left."""

import logging
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from fpca.harness.config import hydra_api
from fpca.harness.config.request import Request
from fpca.harness.identity import dependencies, sources
from fpca.harness.running import cells, display, launchers, lifeline, witness
from fpca.harness.running.cells import PlannedCell
from fpca.harness.running.display import Ending
from fpca.harness.running.job import LOG_FORMAT, Job, WorkerSetup
from fpca.store import Run, Store, locate, open_store, redact, versions
from fpca.store.records import BATCH, TASK
from fpca.store.schedule import Entry, schedule
from fpca.store.ui import serving
from fpca.store.ui.overview import Summariser
from fpca.store.writer import Writer

log = logging.getLogger(__name__)
Stale = list[tuple[Run, str]]


def survey(request: Request, force: bool = False) -> tuple[list[PlannedCell], Store | None, Stale]:
    """Return the checked cells of `request`, the store if there is one, and its stale runs.

    Nothing is stored. With `force`, the cells are checked as though the store held none of them.
    """
    launcher = launchers.choose(request.config.hydra)
    planned, location = cells.distinct(request), locate(request.store)
    launcher.check(location)
    store = open_store(request.store) if location.exists else None
    stale: Stale = []
    if store and request.study in store.studies() and not force:
        changes = cells.match(planned, history := store.history(request.study))
        with _quietly():
            stale = witness.examine(planned, versions.latest(history), location.home / "limits")
        display.changes(sorted({*changes, *(dependencies.in_words(part) for _, part in stale)}))
    with display.Bar("Checking", len(planned), transient=True) as bar:
        cells.check(planned, launcher.memory_limit(), bar.advance)
    if type(launcher) is not launchers.Serial:
        for one in (one for cell in planned for one in dependencies.objects(cell.spec)):
            one.packed  # noqa: B018  (it refuses an object that cannot be sent)
    is_traced = "trace" in request.typed and any(one.spec.plan.trace for one in planned)
    if is_traced and not any(one.is_staged for one in planned):
        raise ValueError(
            "trace=true has no effect, since no estimator in this command has the method "
            "staged_fit: leave it out, or use one that has, such as estimator=adamw."
        )
    display.tables(planned)
    return planned, store, stale


def run(request: Request, command: str, force: bool, multirun: bool, digest: Summariser) -> Ending:
    """Compute what is left of `request` or, with `force`, all of it.

    The `command` line or call is recorded with the runs. With `multirun` the log goes to
    `hydra.sweep.dir`, and else to `hydra.run.dir`. `digest` makes the study's overview for the UI.
    """
    planned, store, stale = survey(request, force)
    with lifeline.importing():
        store = store or open_store(request.store, create=True)
        if not all(one.is_done for one in planned):
            store.client  # noqa: B018  (it imports MLflow)
    for old, part in stale:
        Writer(store, old).depends({part: f"as in {old.marks[BATCH]}"})
    _enter(store, request, planned, redact(command), force)
    left = sorted((one for one in planned if not one.is_done), key=_turn)
    display.opening(request.study, len(planned), len(left))
    print(serving.hint(store, request.study), flush=True)
    errors: dict[str, str] = {}
    logs = Path()
    if left:
        try:
            with hydra_api.job(request.config, multirun, logs=not lifeline.is_a_guest) as logs:
                errors = _compute(request, store, list(map(_job, left)), logs)
        finally:
            with suppress(OSError), store.retries.short():
                store.reap()
        latest = {run.id: run for run in store.history(request.study)}
        for one in left:
            one.run = latest.get(one.run.id) if one.run else None
    serving.renew(store, request.study, digest)
    display.remarks(planned)
    return Ending(store, planned, display.failures(planned, errors), logs / "fpca.log")


def _enter(
    store: Store, request: Request, planned: list[PlannedCell], command: str, force: bool
) -> None:
    shared, batch = dependencies.provenance() | {"mlflow.source.name": command}, uuid.uuid4().hex

    def entry(one: PlannedCell) -> Entry:
        tags = {"code": one.cell.code, "overrides": redact(" ".join(one.spec.overrides))}
        tags |= {BATCH: one.batch or batch[:8]} if any(one.behaviours) else {}
        tags |= {TASK: one.task} if one.task else {}
        plan = replace(one.spec.plan, command=command, time=time.time())
        return Entry(one.cell, plan, one.name, shared | tags)

    with display.Bar("Scheduling", len(planned), transient=True) as bar:
        runs = schedule(
            *(store, request.study, request.description, list(map(entry, planned))),
            force=force,
            advance=bar.advance,
            reusable=lambda run: not dependencies.changed(run),
        )
    for one, run in zip(planned, runs, strict=True):
        one.run = run


def _turn(planned: PlannedCell) -> tuple[bool, int]:
    """Return the key by which cells take their turns.

    They go seed by seed, so that a half-finished sweep has every curve. Cells that went wrong
    before come last, so that one that kills its process blocks no other.
    """
    went_wrong = planned.run is not None and planned.run.status in ("FAILED", "KILLED")
    return went_wrong, planned.spec.config["seed"]


def _job(planned: PlannedCell) -> Job:
    assert planned.run
    size = planned.cost.memory if planned.cost else 0
    run_id, spec, objects = planned.run.id, planned.spec, dependencies.objects(planned.spec)
    return Job(run_id, planned.name, planned.cell.key, spec, planned.fits_left, size, objects)


@contextmanager
def _quietly() -> Iterator[None]:
    """Send the warnings of fits to the log, if there is one."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda *one: log.info("%s", warnings.formatwarning(*one[:4]))
        yield


@contextmanager
def _logging(folder: Path) -> Iterator[None]:
    """Log to a file in `folder`, without touching the logging of a program that has called us."""
    if not lifeline.is_a_guest:  # Hydra has set it up
        logging.raiseExceptions = False  # a full disk must not bury its own message in tracebacks
        return (yield)
    own, handler = logging.getLogger("fpca"), logging.FileHandler(folder / "fpca.log")
    handler.setFormatter(logging.Formatter(LOG_FORMAT))
    level, propagates = own.level, own.propagate
    own.addHandler(handler)
    own.setLevel(logging.INFO)
    own.propagate = False
    try:
        yield
    finally:
        own.removeHandler(handler)
        own.setLevel(level)
        own.propagate = propagates
        handler.close()


def _compute(request: Request, store: Store, jobs: list[Job], logs: Path) -> dict[str, str]:
    """Run the jobs, and return the error of each run whose job went wrong as a whole."""
    launcher, errors = launchers.choose(request.config.hydra), {}
    setup = WorkerSetup(store.location, sources.places, logs)
    unreported = {job.run_id: job.fits for job in jobs}
    with (
        _logging(logs),
        _quietly(),
        display.Bar(request.study, sum(unreported.values()), "fits") as bar,
    ):

        def advance(job: Job, fits: int = 1) -> None:
            unreported[job.run_id] -= fits
            bar.advance(fits)

        while jobs:
            results, jobs = launcher.launch(store, setup, jobs, advance), []
            with closing(results):
                for job, outcome in results:
                    if outcome.busy:
                        jobs.append(replace(job, wait=True))
                        continue
                    advance(job, unreported[job.run_id])
                    if outcome.error:
                        errors[job.run_id] = outcome.error
    return errors

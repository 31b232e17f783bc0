"""A sweep from start to end: check every cell, enter them in the store, compute what is left."""

import logging
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from fpca.harness.config import hydra_api
from fpca.harness.config.request import Request
from fpca.harness.running import cells, display, identity, launchers, lifeline, sources
from fpca.harness.running.cells import PlannedCell
from fpca.harness.running.job import Job, WorkerSetup
from fpca.store import Store, locate, open_store, redact
from fpca.store.schedule import Entry, schedule
from fpca.store.ui import serving
from fpca.store.ui.overview import Summariser


def survey(request: Request, force: bool = False) -> tuple[list[PlannedCell], Store | None]:
    """Return the checked cells of `request`, and the store if there is one. Nothing is created.

    With `force`, the cells are checked as though the store held none of them.
    """
    launcher = launchers.choose(request.config.hydra)
    planned, location = cells.distinct(request), locate()
    launcher.check(location)
    store = open_store() if location.exists else None
    if not force:
        display.changes(cells.match(planned, store, request.study))
    with display.Bar("Checking", len(planned), transient=True) as bar:
        cells.check(planned, launcher.memory_limit(), bar.advance)
    is_traced = "trace" in request.typed and any(one.spec.plan.trace for one in planned)
    if is_traced and not any(one.is_staged for one in planned):
        raise ValueError(
            "trace=true has no effect, since no estimator in this command has the method "
            "staged_fit: leave it out, or use one that has, such as estimator=adamw."
        )
    display.tables(planned)
    return planned, store


def run(request: Request, command: str, force: bool, multirun: bool, digest: Summariser) -> bool:
    """Compute `request`, print how it went, and return whether every cell finished.

    Parameters
    ----------
    request
        The cells to compute.
    command
        The command line, which is recorded with the runs.
    force
        Whether finished cells are computed again.
    multirun
        Whether the log goes to `hydra.sweep.dir`, or else to `hydra.run.dir`.
    digest
        Makes the study's overview for the UI.
    """
    planned, store = survey(request, force)
    with lifeline.importing():
        store = store or open_store(create=True)
        if not all(one.is_done for one in planned):
            store.client  # noqa: B018  (it imports MLflow)
    _enter(store, request, planned, redact(command), force)
    left = sorted((one for one in planned if not one.is_done), key=_turn)
    display.opening(request.study, len(planned), len(left))
    errors: dict[str, str] = {}
    logs = Path()
    if left:
        try:
            with hydra_api.job(request.config, multirun) as logs:
                errors = _compute(request, store, list(map(_job, left)), logs)
        finally:
            with suppress(OSError), store.retries.short():
                store.reap()
        latest = {run.id: run for run in store.history(request.study)}
        for one in left:
            one.run = latest.get(one.run.id) if one.run else None
    display.closing(request.study, planned, errors, store, logs / "fpca.log")
    if any(one.is_done for one in planned):
        print(serving.hint(store, request.study, digest))
    return all(one.is_done for one in planned)


def _enter(
    store: Store, request: Request, planned: list[PlannedCell], command: str, force: bool
) -> None:
    shared = identity.provenance() | {"mlflow.source.name": command}
    entries = [
        Entry(
            one.cell,
            replace(one.spec.plan, command=command, time=time.time()),
            one.name,
            shared | {"code": one.cell.code, "overrides": redact(" ".join(one.spec.overrides))},
        )
        for one in planned
    ]
    with display.Bar("Scheduling", len(planned), transient=True) as bar:
        runs = schedule(
            *(store, request.study, request.description, entries),
            force=force,
            advance=bar.advance,
            reusable=cells.is_reusable,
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
    return Job(
        planned.run.id, planned.name, planned.cell.key, planned.spec, planned.fits_left, size
    )


def _compute(request: Request, store: Store, jobs: list[Job], logs: Path) -> dict[str, str]:
    """Run the jobs, and return the error of each run whose job went wrong as a whole."""
    launcher, errors = launchers.choose(request.config.hydra), {}
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk must not bury its own message in tracebacks
    setup = WorkerSetup(store.location, sources.places, logs)
    unreported = {job.run_id: job.fits for job in jobs}
    with display.Bar(request.study, sum(unreported.values())) as bar:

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

"""Entering a study in the store, and its cells as SCHEDULED runs, before any is computed."""

import uuid
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, replace

from fpca.store import records, versions
from fpca.store.plan import Plan
from fpca.store.records import FORCED, MAX_TEXT, Cell, Experiment, Run, encode
from fpca.store.retries import StoreError
from fpca.store.store import Store
from fpca.store.ui import presentation, views


@dataclass(frozen=True)
class Entry:
    """A cell that a command asks for, with the `name` and the `tags` that people see in the UI."""

    cell: Cell
    plan: Plan
    name: str
    tags: dict[str, str]


def schedule(
    store: Store,
    study: str,
    description: str,
    entries: list[Entry],
    force: bool = False,
    advance: Callable[[], None] = lambda: None,
    reusable: Callable[[Run], bool] = lambda run: True,
) -> list[Run]:
    """Return a run for each entry: the one that its cell already has, or else a new one.

    The `study` is made if it is new, and an empty `description` leaves its own. A stored run must
    still be `reusable`. With `force`, every cell gets a new run, except that the runs of an
    interrupted forced sweep are resumed. `advance` is called after each entry.
    """
    with store.location.lock("schedule"):
        experiment = prepare(store, study)
        begun = "" if experiment.description else f"Begun by `{entries[0].plan.command}`."
        describe(store, experiment, description or begun)
        recorded = store.recorded(study)
        history = versions.surviving(recorded)
        usable = known(history, {entry.cell.key for entry in entries}, reusable)
        forced = {}
        if force:
            forced[FORCED] = mark = _interrupted_force(list(usable.values())) or uuid.uuid4().hex
            usable = {key: run for key, run in usable.items() if run.marks.get(FORCED) == mark}
        computed = {run.cell.key for run in recorded if run.points}
        newest = {run.id: run for run in versions.latest(history)}
        cells = presentation.cells_by_age(newest.values()) + [entry.cell for entry in entries]
        listings = presentation.listings(cells)[len(newest) :]
        runs = []
        for entry, listing in zip(entries, listings, strict=True):
            if run := usable.get(entry.cell.key):
                run = _replan(store, _restate(store, run, entry), entry.plan, run.id in newest)
            else:
                redone = {records.REDONE: "true"} if entry.cell.key in computed else {}
                run = _create(store, experiment.id, entry, forced | redone | listing)
            runs.append(run)
            advance()
        views.save(store, experiment, versions.latest([*history, *runs]))
        if store.location.database:
            return runs
        return _defer(store, study, runs, seen={run.id for run in history})


def known(
    history: list[Run], keys: Container[str], reusable: Callable[[Run], bool]
) -> dict[str, Run]:
    """Return the run that a sweep goes on with for each of the cells' `keys` that has one.

    That is the cell's newest run in `history`, if it is `reusable`. An older one never is.
    """
    newest = {run.cell.key: run for run in history if run.cell.key in keys}
    return {key: run for key, run in newest.items() if reusable(run)}


def prepare(store: Store, study: str) -> Experiment:
    """Return the experiment of `study`, ready for records of the present format.

    It is made if it is new. An experiment of that name that another tool made is joined.
    """
    if study in store.studies() and (present := store.experiment(study)).format == records.FORMAT:
        return present
    client = store.client
    found = client.get_experiment_by_name(study)
    if found and found.lifecycle_stage == "deleted":
        # It would block the name for ever. It can be renamed only while it is active.
        client.restore_experiment(found.experiment_id)
        client.rename_experiment(found.experiment_id, f"{study} (deleted {found.experiment_id})")
        client.delete_experiment(found.experiment_id)
        found = None
    tags = {records.FORMAT_TAG: str(records.FORMAT)}
    if not found:
        root = None if store.location.is_server else store.location.artifacts.as_uri()
        portable = {records.PORTABLE: "true"} if store.location.database else {}
        try:
            client.create_experiment(study, root, views.EXPERIMENT_TAGS | tags | portable)
        except StoreError:
            if not client.get_experiment_by_name(study):  # else another machine was first
                raise
        found = client.get_experiment_by_name(study)
    for key, value in (views.EXPERIMENT_TAGS | found.tags | tags).items():
        if found.tags.get(key) != value:
            client.set_experiment_tag(found.experiment_id, key, value)
    return store.experiment(study)


def describe(store: Store, experiment: Experiment, given: str) -> None:
    """Put the text that a command has `given` into the description of `experiment`.

    What people have written in the UI is kept. A new text takes the place of the one given before,
    or goes first if that one has been edited.
    """
    shown, before = experiment.description, experiment.tags.get(records.GIVEN)
    given = given[:MAX_TEXT].strip()
    if not given or given == before:
        return
    if before and before in shown:
        text = shown.replace(before, given, 1)
    else:
        text = shown if given in shown else f"{given}\n\n{shown}".strip()
    # This drops the summary of the results, which the end of the sweep writes anew.
    if text != shown and len(text) <= MAX_TEXT:
        store.client.set_experiment_tag(experiment.id, records.DESCRIPTION, text)
    store.client.set_experiment_tag(experiment.id, records.GIVEN, given)


def _interrupted_force(runs: list[Run]) -> str | None:
    """Return the mark of an earlier `--force` that has left some of `runs` unfinished."""
    return next(
        (run.marks[FORCED] for run in runs if FORCED in run.marks and run.has_pending), None
    )


def _create(store: Store, experiment: str, entry: Entry, tags: dict[str, str]) -> Run:
    tags = tags | {key: text[:MAX_TEXT] for key, text in entry.tags.items()}
    tags |= encode(entry.cell) | encode(entry.plan)
    run = store.client.create(experiment, entry.name, tags)
    store.client.update_run(run.id, status="SCHEDULED")
    return replace(run, status="SCHEDULED")


def _restate(store: Store, run: Run, entry: Entry) -> Run:
    """Return `run` with the words of `entry`, such as a label or a file's name that has changed."""
    cell = replace(run.cell, settings=entry.cell.settings, facts=run.cell.facts | entry.cell.facts)
    if cell != run.cell:
        store.client.log(run, tags=encode(cell))
    return replace(run, cell=cell)


def _replan(store: Store, run: Run, plan: Plan, is_newest: bool) -> Run:
    """Return `run` with the new `plan`, which is stored only if it changes anything."""
    old = run.plan
    plan = plan.joined(old) if run.points else plan

    def effect(plan: Plan) -> object:
        sizes = [(n, one, plan.is_searched(n)) for n, one in plan.statuses(run.points).items()]
        return plan.stop_when, plan.search, plan.left(run.points), sizes

    if not (is_newest and effect(plan) == effect(old)):
        store.client.log(run, tags=encode(plan))
    return replace(run, plan=plan)


def _defer(store: Store, study: str, runs: list[Run], seen: set[str]) -> list[Run]:
    """Give way to older runs that another machine made for the same cells meanwhile."""
    fresh = [run for run in store.history(study) if run.id not in seen]
    fresh.sort(key=Run.age, reverse=True)
    oldest = {run.cell.key: run for run in fresh}
    chosen = {run.id: oldest[run.cell.key] for run in runs if run.id not in seen}
    for run in fresh:
        if run.id in chosen and chosen[run.id].id != run.id:
            with suppress(StoreError):
                store.client.delete_run(run.id)
    return [chosen.get(run.id, run) for run in runs]

"""Whether a user's task and method still do what they did when their runs were stored.

Code and files do not show all that a plug-in depends on, such as a database or the environment. So
a task is compared by its values, and a method repeats its cheapest stored fit. The runs that one
sweep computes are a batch, and stand or fall together. They join an earlier batch if that has just
been found to hold.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fpca.harness.identity import dependencies, task
from fpca.harness.running import cells, job
from fpca.harness.running.cells import PlannedCell
from fpca.schema.keys import role
from fpca.store import Cell, Point, Run
from fpca.store.records import BATCH, MACHINE, TASK

_FEW_SECONDS = 3.0
_RELATIVE, _ABSOLUTE = 1e-6, 1e-9
"""Two numbers agree if they differ by less than either of these."""


def examine(planned: list[PlannedCell], stored: list[Run], cache: Path) -> list[tuple[Run, str]]:
    """Return each of the `stored` runs that is stale, with the name of the part that has changed.

    `stored` is the newest run of each cell of the study. Each `planned` cell loses its run if that
    is stale, and learns which batch it joins. Processes share limits in the folder `cache`.
    """
    methods: dict[tuple[object, str], list[PlannedCell]] = {}
    changed: set[tuple[str, str]] = set()
    for one in _computed([one for one in planned if any(one.behaviours)], stored):
        assert one.run
        batch, of_task = one.run.marks[BATCH], one.behaviours[0]
        methods.setdefault((_method(one.cell), batch), []).append(one)
        if of_task and (of_task, batch) not in changed and not _has_its_task(one, one.run):
            changed.add((of_task, batch))
    holding: dict[object, str] = {}
    for (method, batch), group in methods.items():
        group = [one for one in group if (one.behaviours[0], batch) not in changed]
        if group and (of_method := group[0].behaviours[1], batch) not in changed:
            holds = _holds(group, cache) if of_method else True
            holding |= {method: batch} if holds else {}
            changed |= {(of_method, batch)} if holds is False else set()
    stale = [
        (run, part)
        for part, batch in sorted(changed)
        for run in stored
        if run.marks.get(BATCH) == batch and part in run.versions
    ]
    gone = {run.id for run, _ in stale}
    for one in planned:
        one.run = None if one.run and one.run.id in gone else one.run
        one.batch = holding.get(_method(one.cell), "")
    return stale


def largest_difference(then: dict[str, float], now: dict[str, float]) -> str | None:
    """Return the name of the number that differs most, or None if all agree. No time counts."""

    def excess(name: str) -> float:
        one, other = then[name], now.get(name)
        if other is None or not (math.isfinite(one) and math.isfinite(other)):
            return 0.0 if str(other) == str(one) else math.inf
        return abs(one - other) / max(_RELATIVE * abs(one), _ABSOLUTE)

    worst = max((name for name in then if not name.endswith("seconds")), key=excess, default=None)
    return worst if worst and excess(worst) > 1 else None


def _computed(planned: list[PlannedCell], stored: list[Run]) -> Iterator[PlannedCell]:
    """Yield the cells that have results. For one that has none, another seed may stand in."""
    seeds = {_without_seed(run.cell): run for run in stored if _has_results(run)}
    for one in planned:
        if one.run and _has_results(one.run):
            seeds.pop(_without_seed(one.cell), None)
            yield one
    for one in planned:
        if run := seeds.pop(_without_seed(one.cell), None):
            spec = replace(one.spec, config=one.spec.config | {"seed": run.cell.settings["seed"]})
            cell = dependencies.identify(spec)
            if cell.key == run.cell.key and not dependencies.changed(run):
                yield PlannedCell(spec, cell, run.name, run)


def _has_its_task(one: PlannedCell, run: Run) -> bool:
    with cells.named(one):
        now = cells.task_values(one.spec, one.cell)
    return task.agree(run.marks.get(TASK, "[]"), now, run.marks.get(MACHINE) == job.machine())


def _holds(group: list[PlannedCell], cache: Path) -> bool | None:
    """Return whether the cheapest fit in `group` is as it was, or None if that cannot be told."""
    fits = [
        (point.metrics.get("fit_seconds", math.inf), one, point)
        for one in group
        if one.run and one.run.marks.get(MACHINE) == job.machine()
        for point in one.run.points.values()
    ]
    if not fits or (cheapest := min(fits, key=lambda fit: fit[0]))[0] > _FEW_SECONDS:
        return None
    _, one, stored = cheapest
    spec = replace(one.spec, config=one.spec.config | {"trace": stored.traced})

    def again() -> Point:
        with cells.named(one):
            return job.attempt(spec, cells.components(spec, one.cell), stored.n, cache)

    if (first := again()).error:
        return None
    if not largest_difference(stored.metrics, first.metrics):
        return True
    # A method that no seed controls differs every time, which shows no change.
    return None if largest_difference(first.metrics, again().metrics) else False


def _has_results(run: Run) -> bool:
    return BATCH in run.marks and any(not point.error for point in run.points.values())


def _method(cell: Cell) -> object:
    return frozenset(pair for pair in _without_seed(cell) if role(pair[0]) != "task")


def _without_seed(cell: Cell) -> frozenset[tuple[str, object]]:
    return frozenset(pair for pair in cell.settings.items() if pair[0] != "seed")

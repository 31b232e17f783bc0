"""What a request leaves to do: its distinct cells, set against the store and checked."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fpca.harness.config.request import Request
from fpca.harness.identity import dependencies, sources, task
from fpca.harness.running import facts, preflight
from fpca.harness.spec import Spec
from fpca.harness.trial.build import Components
from fpca.numerics import parallel
from fpca.numerics.cost import Cost
from fpca.schema import search, series
from fpca.schema.keys import role
from fpca.store import Cell, Run
from fpca.store.schedule import known

_STAGED = ("staged_fit", "staged_fit_source")
_tasks: dict[str, str] = {}


@dataclass
class PlannedCell:
    """One cell of a command, with what is known of it so far.

    `cost` is that of its largest fit, or None if nothing is left to do. It `is_staged` if its
    estimator can be traced. `task` holds a few values of a user's own task, and `batch` names the
    stored runs that vouch for its method.
    """

    spec: Spec
    cell: Cell
    name: str = ""
    run: Run | None = None
    cost: Cost | None = None
    is_staged: bool = False
    task: str = ""
    batch: str = ""

    @property
    def behaviours(self) -> tuple[str, str]:
        """Names for the plug-ins of its task and for those of its method, or ""."""
        return dependencies.behaviours(self.spec)

    @property
    def left(self) -> list[int]:
        """The sample sizes that are known to need a fit. A search knows only its next one."""
        return self.spec.plan.left(self.run.points if self.run else {})

    @property
    def is_done(self) -> bool:
        """Whether its run holds all that the command asks for."""
        return self.run is not None and self.run.fulfils(self.spec.plan)

    @property
    def fits_left(self) -> int:
        """The most fits that it may still need."""
        if not (self.spec.search and self.left):
            return len(self.left)
        done = len(self.run.points) if self.run else 0
        return max(search.most_fits(**self.spec.search) - done, len(self.left))

    @property
    def largest_n(self) -> int:
        """The largest sample size that it may still fit."""
        if self.spec.search:
            return int(self.spec.search["high"])
        return max(self.left or self.spec.samples[:1])


def distinct(request: Request) -> list[PlannedCell]:
    """Return one cell for each identity in `request`, with the samples of all that share it."""
    sources.use(sources.Places(Path.cwd(), request.catalog.python_path, tuple(sys.path)))
    dependencies.keyed.clear()
    found: dict[str, PlannedCell] = {}
    for spec in request.specs:
        cell = dependencies.identify(spec)
        spec = replace(spec, config=dependencies.anchored(spec.config))
        planned = found.setdefault(cell.key, PlannedCell(spec, cell))
        planned.spec = _joined(planned.spec, spec)
    cells = list(found.values())
    names = series.run_names([planned.cell.settings for planned in cells], request.typed)
    for planned, name in zip(cells, names, strict=True):
        planned.name = name
    _check_apart(cells)
    return cells


def match(cells: list[PlannedCell], history: list[Run]) -> list[str]:
    """Give each of the `cells` the run that it has in the `history` of its study, if it has one.

    Return the libraries and files whose change keeps some run from being used.
    """
    changes: set[str] = set()

    def is_unchanged(run: Run) -> bool:
        changes.update(found := dependencies.changed(run))
        return not found

    runs = known(history, {one.cell.key for one in cells}, is_unchanged)
    for planned in cells:
        planned.run = runs.get(planned.cell.key)
    return sorted(changes)


def check(cells: list[PlannedCell], limit: tuple[float, str], advance: Callable[[], None]) -> None:
    """Check each of the `cells` that is not done, or raise `ValueError` with the first mistake.

    The cells get their cost and their facts. `limit` is as `memory.limit` gives it, and `advance`
    is called after each cell.
    """
    for planned in cells:
        spec = planned.spec
        with named(planned):
            if not planned.is_done:
                built = components(spec, planned.cell)
                with dependencies.watching(spec):
                    planned.cost = preflight.check(spec, built, planned.largest_n, limit)
                    found, model = facts.of(spec, built), built.estimator()
                if planned.behaviours[0]:
                    planned.task = task_values(spec, planned.cell)
                planned.is_staged = any(hasattr(model, name) for name in _STAGED)
            elif planned.run:
                found = planned.run.cell.facts | facts.stated(spec)
                planned.is_staged = any(point.trace for point in planned.run.points.values())
        planned.cell = replace(planned.cell, facts=found)
        advance()


@contextmanager
def named(planned: PlannedCell) -> Iterator[None]:
    """Turn any error within the block into a `ValueError` that names the cell."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: " * (not isinstance(error, ValueError))
        raise ValueError(f"[{planned.name}] {cause}{error}") from error


def task_values(spec: Spec, cell: Cell) -> str:
    """Return the values by which the task of `spec` is known. A sweep draws each task once."""
    posed = str([pair for pair in spec.config.items() if role(pair[0]) == "task"])
    if (key := f"{sources.sweeps} {spec.config['seed']} {posed}") not in _tasks:
        with dependencies.watching(spec):
            _tasks[key] = task.values(components(spec, cell))
    return _tasks[key]


def components(spec: Spec, cell: Cell) -> Components:
    """Return the builder of the teacher, the data and the estimator of `spec`, which is `cell`."""
    teacher = [item for item in cell.settings.items() if item[0].startswith("teacher.")]
    # With fpca's own threads, the teacher has the same bits in every process.
    with parallel.own_threads(), dependencies.watching(spec):
        return Components(spec, f"{sources.sweeps} {teacher}")


def _joined(one: Spec, other: Spec) -> Spec:
    """Return the spec that does the work of two specs of one cell."""
    if one.stated != other.stated:
        raise ValueError(
            f"The cell {' '.join(other.overrides)} is asked for twice, with another label or "
            "csq: a cell has only one of each."
        )
    config = one.config | {"trace": one.config["trace"] or other.config["trace"]}
    one, other = replace(one, config=config), replace(other, config=config)
    if (one.search or other.search) and one.plan != other.plan:
        raise ValueError(
            f"The cell {' '.join(other.overrides)} is asked for twice, and at least once as a "
            "search: give it one setting of samples, search and stop_when."
        )
    return replace(
        one,
        samples=sorted({*one.samples, *other.samples}),
        stop_when=one.stop_when if one.stop_when == other.stop_when else {},
    )


def _check_apart(cells: list[PlannedCell]) -> None:
    """Refuse cells that differ only in their code, since each would replace the other."""
    seen = set()
    for planned in cells:
        settings = planned.cell.settings
        plain = frozenset(item for item in settings.items() if not item[0].endswith(".code"))
        if plain in seen:
            raise ValueError(
                f"[{planned.name}] Two cells differ only in their code, so tables could not "
                "tell them apart: give each target a name or a YAML file of its own."
            )
        seen.add(plain)

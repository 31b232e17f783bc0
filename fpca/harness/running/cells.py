"""What a request leaves to do: its distinct cells, set against the store and checked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fpca.harness.config.request import Request
from fpca.harness.config.spec import Spec
from fpca.harness.running import facts, identity, preflight, sources
from fpca.harness.trial.build import Components
from fpca.numerics import parallel
from fpca.numerics.cost import Cost
from fpca.schema import search, series
from fpca.store import Cell, Run, Store
from fpca.store.schedule import known

_STAGED = ("staged_fit", "staged_fit_source")


@dataclass
class PlannedCell:
    """One cell of a command, with what is known of it so far.

    Parameters
    ----------
    spec
        How to compute it.
    cell
        Its identity.
    name
        The name of its run.
    run
        The run that it has in the store, if any.
    cost
        What its largest fit needs, or None if nothing is left to do.
    is_staged
        Whether its estimator can be traced.
    """

    spec: Spec
    cell: Cell
    name: str = ""
    run: Run | None = None
    cost: Cost | None = None
    is_staged: bool = False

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
    sources.use(sources.Places(Path.cwd(), request.catalog.python_path))
    found: dict[str, PlannedCell] = {}
    for spec in request.specs:
        cell = identity.identify(spec)
        spec = replace(spec, config=identity.anchored(spec.config))
        planned = found.setdefault(cell.key, PlannedCell(spec, cell))
        planned.spec = _joined(planned.spec, spec)
    cells = list(found.values())
    names = series.run_names([planned.cell.settings for planned in cells], request.typed)
    for planned, name in zip(cells, names, strict=True):
        planned.name = name
    _check_apart(cells)
    return cells


def is_reusable(run: Run) -> bool:
    """Return whether all that the plug-ins of `run` used is as it was then."""
    return not identity.changed(run)


def match(cells: list[PlannedCell], store: Store | None, study: str) -> list[str]:
    """Give each of the `cells` the run that it has in the `study` of `store`, if it has one.

    Return the libraries, files and folders whose change keeps some run from being used.
    """
    changes: set[str] = set()

    def is_unchanged(run: Run) -> bool:
        changes.update(found := identity.changed(run))
        return not found

    if store and study in store.studies():
        runs = known(store.history(study), {one.cell.key for one in cells}, is_unchanged)
        for planned in cells:
            planned.run = runs.get(planned.cell.key)
    return sorted(changes)


def check(cells: list[PlannedCell], limit: tuple[float, str], advance: Callable[[], None]) -> None:
    """Check each of the `cells` that is not done, or raise `ValueError` with the first mistake.

    Parameters
    ----------
    cells
        The cells, which get their cost and their facts.
    limit
        The bytes that a cell may use, and what sets that limit.
    advance
        Called after each cell.
    """
    for planned in cells:
        spec = planned.spec
        try:
            if not planned.is_done:
                built = components(spec, planned.cell)
                with identity.watching(spec):
                    planned.cost = preflight.check(spec, built, planned.largest_n, limit)
                    found, model = facts.of(spec, built), built.estimator()
                planned.is_staged = any(hasattr(model, name) for name in _STAGED)
            elif planned.run:
                found = planned.run.cell.facts | facts.stated(spec)
                planned.is_staged = any(point.trace for point in planned.run.points.values())
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: " * (not isinstance(error, ValueError))
            raise ValueError(f"[{planned.name}] {cause}{error}") from error
        planned.cell = replace(planned.cell, facts=found)
        advance()


def components(spec: Spec, cell: Cell) -> Components:
    """Return the builder of the teacher, the data and the estimator of `spec`, which is `cell`."""
    teacher = [item for item in cell.settings.items() if item[0].startswith("teacher.")]
    # With fpca's own threads, the teacher has the same bits in every process.
    with parallel.own_threads(), identity.watching(spec):
        return Components(spec, str(teacher))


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
                f"[{planned.name}] Two cells differ only in a `_target_`, so tables could not "
                "tell them apart: give each target a YAML file of its own."
            )
        seen.add(plain)

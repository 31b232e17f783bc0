"""What the commands print."""

import html
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rich import box, progress
from rich.console import Console
from rich.table import Table

from fpca.schema.names import listed
from fpca.store import Run, Store, version_note

if TYPE_CHECKING:  # it imports NumPy and SciPy, which `fpca status` does not need
    from fpca.harness.running.cells import PlannedCell

_STATES = ("finished", "failed", "interrupted", "running", "pending")
_CURVES = ("test_loss", "test_error", "overlap", "subspace_error", "n_components", "fit_seconds")
_LOG_EVERY, _DRAW_EVERY = 30, 0.5  # seconds


class Bar:
    """A progress bar with the time left. In a log file it is a line now and then.

    It counts to a `total` of some `unit`. If it is `transient`, it vanishes when it is done.
    """

    def __init__(
        self, title: str, total: int, unit: str = "cells", transient: bool = False
    ) -> None:
        self._console = _console(stderr=True)
        self._progress = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn(unit),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=transient,
            speed_estimate_period=24 * 3600,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._task = self._progress.add_task(title, total=total)
        self._logged, self._unit = time.monotonic(), unit
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        self._in_notebook, self._transient = hasattr(shell, "kernel"), transient
        self._output: Any = None

    def __enter__(self) -> Self:
        self._progress.start()
        if self._in_notebook and not self._transient:
            self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._progress.stop()
        if self._output:
            self._draw(is_over=True)

    def advance(self, steps: int = 1) -> None:
        """Count more `steps` as done."""
        self._progress.advance(self._task, steps)
        waited = time.monotonic() - self._logged
        if self._in_notebook and waited > _DRAW_EVERY:
            self._draw()
        elif not self._console.is_terminal and waited > _LOG_EVERY:
            self._console.print(self._words())

    def _words(self) -> str:
        self._logged, (task,) = time.monotonic(), self._progress.tasks
        left = f", {timedelta(seconds=rest)} left" if (rest := task.time_remaining) else ""
        return f"{task.description}: {task.completed:.0f}/{task.total} {self._unit}{left}"

    def _draw(self, is_over: bool = False) -> None:
        """Show it in a notebook, as plain HTML, which needs no widgets."""
        (task,), words = self._progress.tasks, self._words()
        bar = f'<progress value="{task.completed}" max="{task.total}"></progress>'
        shown = {"text/html": f"{bar} {html.escape(words)}", "text/plain": words}
        if self._output:
            self._output.update(
                {"text/plain": ""} if is_over and self._transient else shown, raw=True
            )
        else:
            self._output = sys.modules["IPython.display"].display(shown, raw=True, display_id=True)


@dataclass(frozen=True)
class Ending:
    """How a sweep ended.

    Each of its `cells` has its run, unless someone has deleted that. `failures` has a line on each
    cell that failed.
    """

    store: Store
    cells: "list[PlannedCell]"
    failures: list[str]
    log: Path

    @property
    def advice(self) -> str:
        """What to do about the failures."""
        return (
            f"{len(self.failures)} of {count(len(self.cells))} failed; the same command "
            f"retries them. Tracebacks are in each run's artifacts and in {self.log}"
        )

    def traceback(self) -> str:
        """Return the traceback of the first fit that failed, or "" if there is none."""
        for run in (one.run for one in self.cells if one.run):
            for n in (n for n, point in run.points.items() if point.error):
                with suppress(OSError), self.store.artifact(run.id, f"errors/n_{n}.txt") as path:
                    return path.read_text()
        return ""


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print the `rows` as a table under its `header`."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        grid.add_column(str(name), overflow="fold")
    for row in rows:
        grid.add_row(*map(_text, row))
    console = _console()
    with console.capture() as drawn:
        console.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)


def changes(names: list[str]) -> None:
    """Print the `names` of what has changed since some stored runs used it, if anything has."""
    if names:
        print(f"Some stored runs are out of date, after a change to {listed(names)}.", flush=True)


def tables(cells: "list[PlannedCell]") -> None:
    """Print how each table of real data among the `cells` was read."""
    facts = (one.cell.facts for one in cells if "teacher.held_out" in one.cell.settings)
    for text in dict.fromkeys(one.get("teacher.description") for one in facts):
        print(text, flush=True)


def opening(study: str, cells: int, left: int) -> None:
    """Print how many `cells` the `study` has, and how many are `left`."""
    print(f"{study}: {count(cells)}, {cells - left} done, {left} left.", flush=True)


def failures(cells: "list[PlannedCell]", errors: dict[str, str]) -> list[str]:
    """Return a line on each of the `cells` that failed, given the `errors` of whole jobs by run."""
    return [
        f"FAILED {one.name}: "
        + (errors.get(one.run.id) or _causes(one.run, one.left) or "It was interrupted.")
        for one in cells
        if one.run and not one.is_done
    ]


def remarks(cells: "list[PlannedCell]") -> None:
    """Print how many runs of the `cells` were deleted, and why any trace has no ODE."""
    if deleted := sum(one.run is None for one in cells):
        runs, them = ("1 run was", "it") if deleted == 1 else (f"{deleted:,} runs were", "them")
        print(f"{runs} deleted during the sweep. The same command computes {them} again.")
    points = (point for one in cells if one.run for point in one.run.points.values())
    for reason in filter(None, dict.fromkeys(point.notes.get("no_ode") for point in points)):
        print(reason)


def closing(study: str, ending: Ending) -> None:
    """Print a single run's curve, every failure, and what to do next."""
    cells = ending.cells
    if len(cells) == 1 and cells[0].run:
        _curve(cells[0].run, cells[0].spec.samples or sorted(cells[0].run.points))
    if ending.failures:
        print(*ending.failures, ending.advice, sep="\n", file=sys.stderr)
    else:
        name = "-- " * study.startswith("-") + shlex.quote(study)
        commands = f"`fpca report {name}` or `fpca export {name}`"
        print(f"Finished, in {ending.store.location}. See {commands}.", flush=True)


def plan(study: str, cells: "list[PlannedCell]") -> None:
    """Print what the `cells` of the `study` still need, with a line for all seeds of a setting."""
    from fpca.harness.running import memory  # it imports joblib, and so NumPy

    groups: dict[str, list[PlannedCell]] = {}
    for one in cells:
        groups.setdefault(one.name.removesuffix(f" seed={one.spec.config['seed']}"), []).append(one)
    rows = []
    for name, group in groups.items():
        costs = [one.cost for one in group if one.cost]
        done = sum(one.is_done for one in group)
        fits = sum(one.fits_left for one in group)
        largest = max((one.largest_n for one in group if one.left), default=None)
        net = max((cost.net_size or 0 for cost in costs), default=0) or None
        size = memory.size(max(cost.memory for cost in costs)) if costs else None
        rows.append([name, done, len(group) - done, fits, largest, net, size])
    table(["cells", "done", "left", "fits left", "largest n", "net size", "memory"], rows)
    opening(study, len(cells), sum(not one.is_done for one in cells))


def status(studies: dict[str, list[Run]], detailed: bool) -> None:
    """Print how many runs of the `studies` are in each state and, if `detailed`, what is amiss."""
    counts = {study: Counter(run.state for run in runs) for study, runs in studies.items()}
    table(
        ["study", *_STATES],
        [[study, *(count[state] for state in _STATES)] for study, count in counts.items()],
    )
    for study, runs in studies.items():
        if note := version_note(runs):
            print(f"{study}: {note}")
        notable = [run for run in runs if detailed and run.state not in ("finished", "pending")]
        for run in notable:
            left = run.plan.left(run.points)
            print(f"{run.state}: {run.name} ({len(left)} n left) {_causes(run, left)}".strip())


def _curve(run: Run, samples: list[int]) -> None:
    points = [run.points[n] for n in samples if n in run.points]
    names = [name for name in _CURVES if any(name in point.metrics for point in points)]
    rows = [[one.n, *map(one.metrics.get, names), one.stop_reason or one.error] for one in points]
    table(["n", *names, "stop reason"], rows)


def _causes(run: Run, samples: list[int]) -> str:
    sizes: dict[str, list[str]] = {}
    for n in samples:
        if n in run.points and (error := run.points[n].error):
            sizes.setdefault(error, []).append(str(n))
    return "; ".join(f"at n={','.join(ns)}: {error}" for error, ns in sizes.items())


def count(cells: int) -> str:
    """Return a number of `cells` in words."""
    return f"{cells:,} cell" + "s" * (cells != 1)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:,.0f}" if 1e3 <= value < 1e9 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def _console(stderr: bool = False) -> Console:
    console = Console(
        stderr=stderr,
        markup=False,
        highlight=False,
        emoji=False,
        force_jupyter=False,
        force_terminal=False if "ipykernel" in sys.modules else None,
    )
    if not console.is_terminal:
        console.width = 200
    return console

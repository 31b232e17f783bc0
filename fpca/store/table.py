"""Runs as tidy rows, one for each (run, n)."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fpca.store.outputs import Outputs, digest
from fpca.store.plan import Point
from fpca.store.records import Run
from fpca.store.versions import code_labels

if TYPE_CHECKING:
    import pandas as pd

LEADING = ["run_id", "teacher", "estimator", "filter", "net", "d", "seed", "n"]
_STAGE = "stage_loss/"
_CLOCKS = ("step", "samples_seen")


def frame(runs: list[Run], traces: bool = False) -> "pd.DataFrame":
    """Return `Store.table` of `runs` or, with `traces`, `Store.traces`."""
    import pandas as pd  # slow, and an export has no need of it

    settings, metrics, columns = _columns(runs, traces)
    table = pd.DataFrame(list(_rows(runs, traces)), columns=[*columns, "status", "error"])
    plans = sorted((run.plan for run in runs), key=lambda plan: plan.time)
    commands = [command for plan in plans for command in plan.earlier]
    commands += [plan.command for plan in plans]
    table.attrs.update(settings=settings, metrics=metrics, commands=list(dict.fromkeys(commands)))
    return table


def export(runs: list[Run], path: Path, traces: bool = False, stages: bool = False) -> int:
    """Write the finished rows of `runs` to the CSV file `path`, and return their number.

    A value that a row lacks is empty, and one that is NaN reads `nan`. A file at `path` is replaced
    only if it is an unchanged export, and only once the new one is whole.

    With `traces`, there is a row for each step of each trace, in place of one for each fit.
    `stages` adds the loss after each stage of refinement.
    """
    rows = [row for row in _rows(runs, traces) if row["status"] == "finished"]
    columns = [one for one in _columns(runs, traces)[2] if stages or not one.startswith(_STAGE)]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(as_text, columns))
    writer.writerows(map(as_text, map(row.get, columns)) for row in rows)
    content = text.getvalue().encode()
    if path.is_fifo() or path.is_char_device():
        path.write_bytes(content)
        return len(rows)
    target = Path(os.path.realpath(path))
    outputs, held = Outputs(target.parent, "export"), digest(target) or ""
    # An export may since have become the table that these runs learn from.
    used = (str(v) for run in runs for k, v in run.cell.settings.items() if k.endswith("sha256"))
    if held.startswith(tuple(used)) or not outputs.may_replace(target.name, content):
        raise ValueError(
            f"Nothing was written, since {path} is in the way: fpca replaces only an export of its "
            "own that nobody has changed or learned from. Move it, or choose another --out."
        )
    outputs.write({target.name: content})
    return len(rows)


def as_text(value: Any) -> Any:
    """Return `value` as a CSV cell that a spreadsheet will not take for a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def natural(value: Any) -> tuple[float, list[Any]]:
    """Return a sort key for numbers, and for text in which "order 4" precedes "order 16"."""
    if not isinstance(value, str):
        return (-math.inf if value is None or math.isnan(value) else float(value)), []
    return math.inf, [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", value))]


def _rows(runs: list[Run], traces: bool) -> Iterator[dict[str, Any]]:
    codes = code_labels(runs)
    for run in sorted(runs, key=lambda run: natural(str(sorted(run.cell.settings.items())))):
        shared = {"run_id": run.id, "code": codes[run.id], **run.cell.settings, **run.cell.facts}
        shared |= _levels(run) | {"loss_scale": run.cell.loss_scale}
        for n, status in run.plan.statuses(run.points).items():
            point = run.points[n] if status in ("finished", "failed") else Point(n)
            row = point.notes | shared | {"n": n, "searched": run.plan.is_searched(n)}
            row |= {"status": status, "stop_reason": point.stop_reason, "error": point.error}
            yield from (scores | row for scores in (_steps(point) if traces else [point.metrics]))


def _steps(point: Point) -> Iterator[dict[str, float]]:
    for values in zip(*point.trace.values(), strict=True):
        yield dict(zip(point.trace, values, strict=True))


def _levels(run: Run) -> dict[str, float]:
    return {f"stop_when.{name}": level for name, level in run.plan.stop_when.items()}


def _columns(runs: list[Run], traces: bool) -> tuple[list[str], list[str], list[str]]:
    """Return the names of the settings, of the metrics, and of all columns."""
    axes, points = LEADING[1:-1], [point for run in runs for point in run.points.values()]
    settings = axes + [key for key in _names(run.cell.settings for run in runs) if key not in axes]
    measured = _names(point.trace if traces else point.metrics for point in points)
    clocks = _CLOCKS if traces else ()
    metrics = [name for name in measured if name not in clocks]
    facts = [*_names(run.cell.facts for run in runs), "loss_scale"]
    plans = ["searched", *_names(map(_levels, runs))]
    notes = ["stop_reason", *_names(point.notes for point in points)]
    columns = [*LEADING, *clocks, *settings, *facts, *plans, "code", *notes, *metrics]
    return settings, metrics, list(dict.fromkeys(columns))


def _names(mappings: Iterable[dict[str, Any]]) -> list[str]:
    return sorted(set().union(*mappings), key=natural)

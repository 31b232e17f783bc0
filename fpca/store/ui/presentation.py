"""What the UI shows of a run. It follows from the records, so it can be renewed at any time."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from fpca.schema import metrics, series
from fpca.schema.keys import show
from fpca.store.plan import Point
from fpca.store.records import DRAWN, LISTED, MAX_NAME, MAX_TEXT, SHOWN, Cell, Run, checksum
from fpca.store.versions import generations

if TYPE_CHECKING:
    from fpca.store.client import Value

COLOUR = "mlflow.runColor"
FLOORS = {"test_loss": 1e-5, "subspace_error": 1e-4}  # MLflow labels a tick below 1e-6 as "0"
TRACED = ("alignment", "overlap", "test_loss")
REPLACED = {"current": "no", "method": "(replaced)"}
_DARKEST = 0.15  # the luminance at which a line still stands out in the dark theme
_ROOM = 60  # characters at the end of a name, for its scale and its version


def params(cell: Cell) -> dict[str, str]:
    """Return the MLflow parameters of `cell`."""
    values = cell.settings | cell.facts | {"loss_scale": cell.loss_scale}
    return {key: show(value)[:MAX_TEXT] for key, value in values.items()}


def curves(points: Collection[Point]) -> "list[Value]":
    """Return the metrics of `points`, each with its n as the step, and the values of each trace."""
    values = charted(points)
    for point in points:
        for name, value in point.metrics.items():
            values += _line(name, [value], [point.n])
        for name in point.trace.keys() - {"step"}:
            values += _line(f"trace/{name}/n_{point.n}", point.trace[name], point.trace["step"])
    return values


def charted(points: Collection[Point]) -> "list[Value]":
    """Return what only the charts need of `points`: their n, and the errors that have a floor."""
    values: list[Value] = [("n", point.n, point.n) for point in points]
    for point in points:
        for name in FLOORS.keys() & point.metrics:
            values += _line(chart_key(name), [point.metrics[name]], [point.n], FLOORS[name])
    return values


def chart_key(metric: str) -> str:
    """Return the name of what a chart of `metric` against n draws."""
    return metric + "/floored" * (metric in FLOORS)


def trace_prefix(runs: Iterable[Run]) -> str:
    """Return how the names begin under which each of `runs` has the trace of its largest n.

    MLflow cannot take a value back. So once a run gains a larger n, all move to `trace2/`.
    """
    marked = ((run, run.marks[DRAWN].split("/")) for run in runs if DRAWN in run.marks)
    numbers = (int(name[5:] or 1) + (int(n) != _longest(run).n) for run, (name, n) in marked)
    return "trace/" if (number := max(numbers, default=1)) == 1 else f"trace{number}/"


def drawing(run: Run, prefix: str) -> dict[str, Any] | None:
    """Return the arguments of `Client.log` that give `run` its line in the traces, if it is due."""
    point = _longest(run)
    if not point.trace or run.marks.get(DRAWN) == f"{prefix}{point.n}":
        return None
    values = []
    for name in (one for one in point.trace if one.removeprefix("predicted_") in TRACED):
        floor = FLOORS.get(name.removeprefix("predicted_"), -math.inf)
        values += _line(prefix + name, point.trace[name], point.trace["step"], floor)
    return {"tags": {DRAWN: f"{prefix}{point.n}"}, "metrics": values}


def legend(run: Run) -> str:
    """Return the name of `run`, with the method, d and seed first if it has a line of its own."""
    own, words = run.cell.settings, run.name.split(" ")
    is_alone = run.plan.search or _longest(run).trace
    if not is_alone or words[:2] != [own["teacher"], own["estimator"]]:
        return run.name
    first = [words.pop(1), f"d={own['d']}", f"seed={own['seed']}"]
    return " ".join(first + [one for one in words if one not in first[1:]])


def cells_by_age(runs: Iterable[Run]) -> list[Cell]:
    """Return the cells of `runs`, the oldest first, with the versions of all that they used."""
    return [replace(run.cell, versions=run.versions) for run in sorted(runs, key=Run.age)]


def listings(cells: list[Cell]) -> list[dict[str, str]]:
    """Return, for each of `cells`, the tags by which the views name, group and colour its run.

    Cells share a name only if they differ in nothing but the seed. Versions and colours follow the
    order of `cells`, so later cells do not change those of earlier ones.
    """
    methods = [series.method_of(cell.settings, cell.facts) for cell in cells]
    found = series.series_of([cell.settings for cell in cells], methods)
    is_mixed = len({cell.loss_scale for cell in cells}) > 1
    is_alone = len({one.method for one in found}) == 1
    names = [
        _name(one, is_alone)[: MAX_TEXT - _ROOM] + f", loss over {cell.loss_scale}" * is_mixed
        for cell, one in zip(cells, found, strict=True)
    ]
    members: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        members[name].append(index)
    for indices in members.values():
        numbers = generations(cells[i].versions | {"": cells[i].code} for i in indices)
        if max(numbers) > 1:
            for index, number in zip(indices, numbers, strict=True):
                names[index] += f", version {number}"
    colours: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for name, one in dict(zip(names, found, strict=True)).items():
        # The UI has no markers, so a method's colour in a report serves only its first series.
        colours[name] = min((_visible(colour) for colour, _ in one.looks), key=uses.__getitem__)
        uses[colours[name]] += 1
    return [listed({"method": name, "current": "yes", COLOUR: colours[name]}) for name in names]


def listed(tags: dict[str, str]) -> dict[str, str]:
    """Return the `tags` of a listing with their digest, which tells whether a run has them."""
    return tags | {LISTED: checksum(tags)}


def mark(run: Run, is_replaced: bool = False) -> str:
    """Return what the name of `run` begins with in the UI."""
    has_failed = "failed" in run.plan.statuses(run.points).values()
    return "(replaced) " if is_replaced else "(failed) " if has_failed else ""


def outcome(run: Run) -> dict[str, Any]:
    """Return the arguments of `Client.log` that sum up `run` at its largest n.

    The UI shows each metric's value at its last step. So that no value from a smaller n shows, a
    metric that the last fit lacks is ended with NaN. For a fit that failed, that is every metric.
    """
    statuses = run.plan.statuses(run.points)
    tried = [run.points[n] for n in statuses if statuses[n] in ("finished", "failed")]
    failed, last = [point for point in tried if point.error], tried[-1] if tried else Point(0)
    measured = {name for point in tried for name in point.metrics}
    criterion = next(iter(metrics.criteria(run.plan.stop_when, measured)), None)
    least = next((one.n for one in tried if criterion and criterion.is_met(one.metrics)), None)
    if failed:
        result = f"failed at n = {failed[0].n}: {failed[0].error}"
    elif least:
        result = f"n* {'≤' if least == tried[0].n else '='} {least}"
    else:
        result = f"n* > {last.n}" if criterion else "not judged" if tried else "no result yet"
    tags = {"result": result, "success": str(criterion or "none")}
    tags["metrics_shown_at"] = f"n = {last.n}" if tried else "no n yet"
    if any(point.stop_reason for point in tried):
        tags["stop_reason"] = last.stop_reason or ""
    for key in {key for point in tried for key in point.notes}:
        tags[tag_name(key)] = show(last.notes.get(key, ""))
    summary = _summary(last, least, is_sound=not failed) if tried else []
    tags[SHOWN] = checksum([FLOORS, tags, summary])
    # Just before n, where no chart draws it, and a retry at n comes after it.
    step = last.n if last.n - 1 in run.points else last.n - 1
    ended = {key for name in measured - last.metrics.keys() for key in (name, chart_key(name))}
    return {
        "tags": {key: text[:MAX_TEXT] for key, text in tags.items()},
        "summary": summary,
        "metrics": [(name, math.nan, step) for name in sorted(ended)],
    }


def tag_name(note: str) -> str:
    """Return the name of the tag that shows a `note`, in the few characters that MLflow allows."""
    return re.sub(r"[^\w.\- ]", "_", note)[:MAX_NAME]


def _line(
    name: str, values: list[float], steps: list[float], floor: float = -math.inf
) -> "list[Value]":
    # MLflow would turn infinity into 1.8e308, which flattens the rest of its chart.
    shown = (math.nan if math.isinf(one) else max(one, floor) for one in values)
    return [(name, one, int(step)) for one, step in zip(shown, steps, strict=True)]


def _name(one: series.Series, is_alone: bool) -> str:
    # A legend cuts a name short, so the lines of a study's only method begin with their settings.
    settings = one.typed.removeprefix(f"{one.method}, ")
    return f"{settings}, {one.method}" if is_alone and one.settings else one.typed


def _longest(run: Run) -> Point:
    traced = (point for point in run.points.values() if point.trace.get("step"))
    return max(traced, key=lambda point: point.n, default=Point(0))


@cache
def _visible(colour: str) -> str:
    rgb = bytes.fromhex(colour[1:])
    red, green, blue = ((one / 255) ** 2.2 for one in rgb)
    if 0.2126 * red + 0.7152 * green + 0.0722 * blue >= _DARKEST:
        return colour
    return _visible(f"#{bytes(min(one + 1 + one // 20, 255) for one in rgb).hex()}")


def _summary(last: Point, least: int | None, is_sound: bool) -> "list[Value]":
    """Return the table's numbers: the `least` n that succeeded, and the `last` n with its scores.

    None has an exponent, since a narrow column would show 8.5e-8 as 8.5.
    """
    scores = last.metrics if is_sound else {}
    loss = scores.get("test_loss", math.nan)
    numbers = {
        "n_star": least if least and is_sound else math.nan,
        "final_n": last.n,
        "final_log10_loss": round(math.log10(max(loss, 1e-99)), 2) if loss < math.inf else math.nan,
        "final_overlap": round(scores.get("overlap", math.nan), 3),
    }
    return [(name, float(value), 0) for name, value in numbers.items()]

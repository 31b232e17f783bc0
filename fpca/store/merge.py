"""Copying another store's results into this one."""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Container
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from fpca.store import records
from fpca.store.liveness import Busy
from fpca.store.location import FOLDER, VARIABLE, Location, locate
from fpca.store.plan import Point
from fpca.store.records import Run, encode, encode_versions
from fpca.store.schedule import describe, prepare
from fpca.store.store import Store, open_store, reach
from fpca.store.ui import overview, presentation
from fpca.store.versions import agree, current, version_note
from fpca.store.writer import Writer

_CREDENTIALS = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
_OF_A_POINT = re.compile(r"n_(\d+)\.\w+")

Progress = Callable[[str, int], AbstractContextManager[Any]]


def merge(
    source: str,
    studies: list[str] | None = None,
    progress: Progress | None = None,
    into: Store | None = None,
    digest: overview.Summariser | None = None,
) -> str:
    """Copy the runs that count in another store, with their artifacts, and say what was copied.

    A cell that both stores have stays one run, which gains the sample sizes that it lacked,
    unless one store has corrected it. A result is committed only after its files, so an interrupted
    merge is finished by repeating it.

    Replaced and deleted runs are not copied, and a cell that is being computed here is left for the
    next merge. A copy has a new id, and the tag `merged_from`. Of two runs with different code,
    both are kept, and the one that was asked for later counts.

    `source` may also be a folder that holds a `fpca-store`, and is only read. By default all its
    `studies` go `into` the store that the commands use. `progress` makes a bar from a study's name
    and its number of runs, and `digest` makes its overview for the UI.
    """
    theirs = _open_source(source, into.location if into else locate())
    names = [theirs.experiment(name).name for name in dict.fromkeys(studies or theirs.studies())]
    if not names:
        raise ValueError(f"The store at {theirs.location} holds no study of fpca's.")
    ours = into or open_store(create=True)
    accounts = [_merge_study(theirs, ours, name, progress) for name in names]
    overview.refresh(ours, names, digest)
    return "\n".join(accounts)


def _open_source(source: str, destination: Location) -> Store:
    location = locate(source)
    if not location.exists and (inner := locate(Path(source, FOLDER))).exists:
        location = inner
    if not location.exists:
        raise ValueError(f"There is no store at {location}.")
    if str(location) == str(destination):
        raise ValueError(f"{location} is this store. Set {VARIABLE} to the store to copy into.")
    shared = [name for name in _CREDENTIALS if os.environ.get(name)]
    if shared and location.is_server and destination.is_server:
        raise ValueError(
            f"MLflow would send {shared[0]} to both servers. Merge into a folder first, and from "
            "there into the other server."
        )
    return reach(location)


def _merge_study(theirs: Store, ours: Store, study: str, progress: Progress | None) -> str:
    counts: Counter[str] = Counter()
    offered = sorted((run for run in theirs.runs(study) if run.points), key=Run.age)
    shown = progress(study, len(offered)) if progress else nullcontext()
    with ours.location.lock("schedule"), shown as bar:
        experiment = prepare(ours, study)
        if not experiment.description:
            describe(ours, experiment, theirs.experiment(study).description)
        history = ours.history(study)
        counted = current(history)
        known: dict[str, list[Run]] = defaultdict(list)
        for run in reversed(history):
            known[run.cell.key].append(run)
        cells = presentation.cells_by_age(counted) + presentation.cells_by_age(offered)
        for run, listing in zip(offered, presentation.listings(cells)[len(counted) :], strict=True):
            same = (one for one in known[run.cell.key] if agree(one.versions, run.versions))
            own = next(same, None)
            if own and own.corrects(run):
                counts["left out, since we have corrected them"] += 1
            elif own and not run.corrects(own) and _is_up_to_date(own, run):
                counts["already here"] += 1
            else:
                if not own or run.corrects(own):
                    own = _create(theirs, run, ours, experiment.id, listing, after=own)
                try:
                    counts["without their files"] += not _fill(theirs, run, ours, own.id)
                    counts["extended" if own.points else "copied"] += 1
                except Busy:
                    counts["being computed here, and left for the next merge"] += 1
            if bar:
                bar.advance()
    return _account(study, counts, counted, ours.runs(study))


def _is_up_to_date(own: Run, run: Run) -> bool:
    # A merge that was killed may have committed every point, but not yet the status.
    has_ended = own.status == "FINISHED" or bool(own.plan.left(own.points))
    return has_ended and not _lacking(own, run)


def _lacking(own: Run, run: Run) -> list[Point]:
    """Return the points of `run` that `own` has not tried, or has without a result or a trace."""

    def worth(point: Point | None) -> tuple[bool, ...]:
        return () if point is None else (not point.error, bool(point.trace))

    return [point for n, point in run.points.items() if worth(point) > worth(own.points.get(n))]


def _create(
    theirs: Store, run: Run, ours: Store, experiment: str, tags: dict[str, str], after: Run | None
) -> Run:
    """Return a copy of `run` without results, which is planned `after` the run that it corrects."""
    plan = replace(run.plan, time=max(run.plan.time, after.plan.time + 1e-3 if after else 0))
    marks = {key: run.marks[key] for key in records.LASTING if key in run.marks}
    tags = theirs.tags(run.id) | tags | marks
    tags |= {"merged_from": run.id, records.MERGED: str(time.time())}
    tags |= encode(run.cell) | encode(plan) | encode_versions(run.versions)
    return ours.client.create(experiment, run.name, tags, at=run.created)


def _fill(theirs: Store, run: Run, ours: Store, own_id: str) -> bool:
    """Add to our run the points that it lacks, and return whether their files were there."""
    with ours.unowned(own_id) as own:
        points, writer = {point.n: point for point in _lacking(own, run)}, Writer(ours, own)
        has_files = _copy_files(theirs, run, writer, points)
        writer.depends(run.versions)
        own.plan, own.points = own.plan.joined(run.plan), own.points | points
        shown = presentation.outcome(own)
        shown["metrics"] += presentation.curves(own.points.values())
        shown["tags"] |= encode(own.plan)
        for point in points.values():
            shown["tags"] |= encode(point)
        ours.client.log(own, params=writer.new_params(), **shown)
        left = [own.plan.statuses(own.points)[n] for n in own.plan.left(own.points)]
        status = "FINISHED" if not left else "FAILED" if set(left) == {"failed"} else "KILLED"
        seconds = sum(point.metrics.get("fit_seconds", 0) for point in own.points.values())
        ours.client.set_terminated(own.id, status, own.created + round(1000 * seconds))
        return has_files


def _copy_files(theirs: Store, run: Run, writer: Writer, sizes: Container[int]) -> bool:
    """Copy the files of each n in `sizes`, and return whether `run` has its files.

    Files that belong to no n, such as the config, are copied only to a run without results.
    """
    local = theirs.folder(run)
    if local and not local.exists():
        return False
    with nullcontext(local) if local else theirs.artifact(run.id) as folder:
        for path in sorted(folder.rglob("*")):
            size = _OF_A_POINT.fullmatch(path.name)
            is_wanted = int(size[1]) in sizes if size else not writer.run.points
            name = path.relative_to(folder).as_posix()
            if is_wanted and name != overview.FIGURE and path.is_file() and not path.is_symlink():
                writer.files({name: path.read_bytes()})
    return True


def _account(study: str, counts: Counter[str], before: list[Run], after: list[Run]) -> str:
    replaced = {run.id for run in before} - {run.id for run in after}
    counts["of ours replaced by a later run of the same settings"] = len(replaced)
    parts = [f"{count:,} {what}" for what, count in counts.items() if count and what != "copied"]
    copied = f"{counts['copied']:,} run{'s' * (counts['copied'] != 1)} copied"
    return f"{study}: {', '.join([copied, *parts])}. {version_note(after) or ''}".strip()

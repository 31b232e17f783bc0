"""Keeping what the UI shows of a study up to date: its views, its runs and its overview.

The overview is the answer, the table of n* and a figure, which come from `fpca.reporting`. It is
part of the study's description, where checksums tell it from the paragraphs that people wrote.
An experiment has no artifacts, so the figure is kept among those of the study's oldest run.
"""

import io
import logging
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from fpca.store import records, versions
from fpca.store.records import LISTED, MAX_NAME, MAX_TEXT, SHOWN, SUMMED_UP, Run, checksum
from fpca.store.store import Store
from fpca.store.ui import presentation, views
from fpca.store.writer import Writer

FIGURE = "study/overview.png"
# The UI can neither scale a picture nor scroll the overview, which must fit a window of 800 pixels.
_ROOM, _WIDEST, _LEAST, _LINE = 660, 900, 150, 22  # pixels
_LETTERS = 140  # in a line
_WORTH_A_WORD = 200  # runs to update, which takes several seconds
log = logging.getLogger(__name__)

Summariser = Callable[..., Any]
"""`fpca.reporting.digest`. It takes a study's table, `Store.arrays` and whether to draw a `figure`.
Its result holds the `answer` and the table in `markdown`, and the figure as `png`."""


def refresh(
    store: Store, studies: Iterable[str], digest: Summariser | None = None, figure: bool = False
) -> None:
    """Bring all that the UI shows of `studies` up to date. Only what has changed is written.

    Without `digest`, an overview that is out of date is only removed. Its `figure` takes seconds.
    """
    for study in studies:
        try:
            recorded = store.recorded(study)
            history = versions.surviving(recorded)
            counted = versions.current(history)
            listed = {run.id: run for run in (*counted, *versions.latest(history))}
            views.save(store, store.experiment(study), list(listed.values()))
            _relist(store, [run for run in recorded if not run.is_deleted], listed)
            _publish(store, study, counted, digest, figure)
        except Exception as error:  # the runs are worth showing without them, as on a full disk
            log.warning("The views of %s are not up to date: %s", study, error)


def _relist(store: Store, runs: list[Run], listed: dict[str, Run]) -> None:
    """Update the tags and the names of `runs`, of which all but the `listed` are replaced."""
    listings = presentation.listings(presentation.cells_by_age(listed.values()))
    by_id = dict(zip(sorted(listed, key=lambda one: listed[one].age()), listings, strict=True))
    prefix = presentation.trace_prefix(listed.values())
    changes: list[tuple[Run, dict[str, Any]]] = []
    for run in runs:
        tags = by_id.get(run.id) or presentation.listed(presentation.REPLACED)
        if tags[LISTED] != run.marks.get(LISTED):
            changes.append((run, {"tags": tags}))
        title = (presentation.mark(run, run.id not in listed) + presentation.legend(run))[:MAX_NAME]
        if title != run.title and store.run(run.id).title == run.title:  # unless just renamed
            store.client.update_run(run.id, name=title)
        if run.status in ("SCHEDULED", "RUNNING"):  # its own process will sum it up
            continue
        if (shown := presentation.outcome(run))["tags"][SHOWN] != run.marks.get(SHOWN):
            shown["metrics"] += presentation.charted(run.points.values())
            changes.append((run, shown | {"params": Writer(store, run).new_params()}))
        if run.id in listed and (line := presentation.drawing(run, prefix)):
            changes.append((run, line))
    if (count := len({run.id for run, _ in changes})) > _WORTH_A_WORD:
        log.warning("Updating what the UI shows of %d runs.", count)
    for run, change in changes:
        store.client.log(run, **change)


def _publish(
    store: Store, study: str, runs: list[Run], digest: Summariser | None, figure: bool
) -> None:
    """Make the overview in the description of `study` that of its `runs` that count."""
    results = {
        run.id: [run.plan.statuses(run.points), vars(run.plan), run.cell.facts] for run in runs
    }
    stamp, experiment = checksum(results), store.experiment(study)
    shown, keeper = experiment.summary, min(runs, key=Run.age, default=None)
    # A summary with its figure will also do where none is asked for.
    fresh = {checksum([stamp, shown, drawn]) for drawn in (figure, True)}
    if keeper and shown and fresh & set(experiment.tags[SUMMED_UP].split()[:1]):
        folder = store.folder(keeper)
        if "![Overview]" not in shown or not folder or (folder / FIGURE).exists():
            return
    parts = []
    try:
        if digest and keeper and any(run.points for run in runs):
            made = digest(store.table(study), store.arrays, figure=figure)
            parts = [part.strip() for part in (made.answer, made.markdown) if part]
            if made.png and (png := _fitted(made.png, "\n".join([*parts, experiment.description]))):
                Writer(store, keeper).files({FIGURE: png})
                address = urlencode({"run_uuid": keeper.id, "path": FIGURE, "v": stamp})
                parts.append(f"![Overview](get-artifact?{address})")
    finally:  # no overview is better than an old one
        _describe(store, study, parts, stamp, figure)


def _describe(store: Store, study: str, parts: list[str], stamp: str, figure: bool) -> None:
    """Put the `parts` above what people wrote, and leave out the last ones if they do not fit."""
    experiment = store.experiment(study)
    while len(text := "\n\n".join([*parts, experiment.description]).strip()) > MAX_TEXT and parts:
        parts.pop()
    if summary := "\n\n".join(parts):
        # The older checksums stay, since someone may save a text that they opened long ago.
        sums = map(checksum, [[stamp, summary, figure], *map(str.strip, summary.split("\n\n"))])
        known = dict.fromkeys([*sums, *experiment.tags.get(SUMMED_UP, "").split()])
        views.tag(store, experiment, SUMMED_UP, " ".join(known)[:MAX_TEXT])
    views.tag(store, experiment, records.DESCRIPTION, text)


def _fitted(png: bytes, text: str) -> bytes | None:
    """Return the picture `png` in the room that `text` leaves it, unless that is too little."""
    from PIL import Image

    lines = sum(1 + len(line) // _LETTERS for line in text.replace("&emsp;", " ").splitlines())
    if (height := _ROOM - _LINE * lines) < _LEAST:
        return None
    picture, buffer = Image.open(io.BytesIO(png)), io.BytesIO()
    picture.thumbnail((_WIDEST, height), Image.Resampling.LANCZOS)
    picture.save(buffer, "png")
    return buffer.getvalue()

"""Keeping what the UI shows of a study up to date: its views, its runs and its overview.

The overview is the answer, the table of n* and a figure, which come from `fpca.reporting`. It is
part of the study's description, where hidden marks keep it apart from the text that people wrote.
An experiment has no artifacts, so the figure is kept among those of the study's oldest run.
"""

import html
import io
import logging
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

from fpca.store import versions
from fpca.store.records import (
    DESCRIPTION,
    FORMAT,
    LISTED,
    MAX_NAME,
    MAX_TEXT,
    SHOWN,
    Run,
)
from fpca.store.store import Store
from fpca.store.ui import presentation, views
from fpca.store.writer import Writer

SUMMARY_MARKS = ("<!-- fpca rewrites the text from here -->", "<!-- to here -->")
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
    """Bring all that the UI shows of some studies up to date. Only what has changed is written.

    Parameters
    ----------
    store
        The store.
    studies
        The names of the studies.
    digest
        Makes a study's overview. Without it, one that is out of date is only removed.
    figure
        Whether the overview is to have its figure, which takes seconds.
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
    ids = [run.id for run in sorted(listed.values(), key=Run.age)]
    listings = presentation.listings(presentation.cells_by_age(listed.values()))
    by_id, changes = dict(zip(ids, listings, strict=True)), []
    for run in runs:
        tags = by_id.get(run.id) or presentation.listed({"current": "no"})
        shown = presentation.outcome(run)
        has_ended = run.status not in ("SCHEDULED", "RUNNING")  # else its own process sums it up
        if has_ended and shown["tags"][SHOWN] != run.marks.get(SHOWN):
            changes.append((run, shown | {"tags": shown["tags"] | tags}))
        elif tags[LISTED] != run.marks.get(LISTED):
            changes.append((run, {"tags": tags}))
        if (presentation.mark(run, run.id not in listed) + run.name)[:MAX_NAME] != run.title:
            Writer(store, run).mark(run.id not in listed)
    if len(changes) > _WORTH_A_WORD:
        log.warning("Updating what the UI shows of %d runs.", len(changes))
    for run, change in changes:
        # An older run gains the parameters that it lacks, so that a search for them finds it.
        params = Writer(store, run).new_params() if run.cell.format < FORMAT else {}
        store.client.log(run, params=params, **change)


def _publish(
    store: Store, study: str, runs: list[Run], digest: Summariser | None, figure: bool
) -> None:
    """Make the overview in the description of `study` that of its `runs` that count."""
    results = {
        run.id: [run.plan.statuses(run.points), vars(run.plan), run.cell.facts] for run in runs
    }
    stamp, shown = presentation.digest([FORMAT, results]), store.experiment(study).summary
    keeper = min(runs, key=Run.age, default=None)
    if keeper and stamp in shown:
        folder = store.folder(keeper)
        is_lost = "![Overview]" in shown and folder and not (folder / FIGURE).exists()
        if not is_lost and (not figure or f"{stamp} drawn" in shown):
            return
    parts = []
    try:
        if digest and keeper and any(run.points for run in runs):
            made = digest(store.table(study), store.arrays, figure=figure)
            parts = [f"<!-- {stamp}{' drawn' * figure} -->", made.answer, made.markdown]
            text = "\n".join([made.answer, made.markdown, store.experiment(study).description])
            if made.png and (png := _fitted(made.png, text)):
                Writer(store, keeper).files({FIGURE: png})
                address = urlencode({"run_uuid": keeper.id, "path": FIGURE, "v": stamp})
                parts.append(f"![Overview](get-artifact?{address})")
    finally:  # no overview is better than an old one
        _describe(store, study, parts)


def _describe(store: Store, study: str, parts: list[str]) -> None:
    """Put the `parts` above what people wrote, and leave out the last ones if they do not fit."""
    experiment = store.experiment(study)
    for count in range(len(parts), -1, -1):
        marked = [SUMMARY_MARKS[0], *parts[:count], SUMMARY_MARKS[1]] if count else []
        text = "\n\n".join(filter(None, [*marked, experiment.description]))
        if len(text) <= MAX_TEXT:
            if text != experiment.tags.get(DESCRIPTION, ""):
                store.client.set_experiment_tag(experiment.id, DESCRIPTION, text)
            return


def _fitted(png: bytes, text: str) -> bytes | None:
    """Return the picture `png` in the room that `text` leaves it, unless that is too little."""
    from PIL import Image

    lines = sum(1 + len(line) // _LETTERS for line in html.unescape(text).splitlines())
    if (height := _ROOM - _LINE * lines) < _LEAST:
        return None
    picture, buffer = Image.open(io.BytesIO(png)), io.BytesIO()
    picture.thumbnail((_WIDEST, height), Image.Resampling.LANCZOS)
    picture.save(buffer, "png")
    return buffer.getvalue()

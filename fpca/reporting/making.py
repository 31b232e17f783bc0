"""Making a report by the name of its script or its study, as the command does."""

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from fpca.reporting.figures import venues
from fpca.reporting.output import Written
from fpca.reporting.report import Report
from fpca.reporting.scripts import Script, built_in, find
from fpca.reporting.study import Study
from fpca.store import NoStore, open_store


def script(study: str) -> Callable[[Callable[[Report], None]], Script]:
    """Mark a function as a report on `study`.

    Its file then runs as `fpca report FILE`, and as `python FILE` with the default options. In a
    notebook, give it to `make_report`, or as the `script` of a study's `figure` or `report`.
    """

    def mark(build: Callable[[Report], None]) -> Script:
        program = getattr(sys.modules["__main__"], "__file__", None)
        if build.__module__ == "__main__" and build.__code__.co_filename == program:
            print(make_report(sys.argv[0], options=sys.argv[1:]).index)
        return Script(study, build)

    return mark


def make_report(
    name: str | Script,
    venue: str = "icml",
    out: Path | str | None = None,
    options: Sequence[str] = (),
) -> Written:
    """Run a report script on the store, and write its figures and tables.

    `name` is a script, its path, or a study, which gets an overview if it has no script. `venue`
    gives the widths and type sizes, and the folder `out` is by default fpca-reports/NAME. Each of
    the `options` is `study=NAME`, a success level such as `overlap=0.9`, an axis such as
    `axis=n/d^1.5`, or a setting such as `d=16,32`, which keeps only those runs.
    """
    venues.find(venue)
    if wrong := [one for one in options if not re.match("(?!(out|venue|script)=).+=", one)]:
        raise ValueError(f"A report's options are KEY=VALUE, such as d=16, and not {wrong[0]!r}.")
    chosen = dict(option.split("=", 1) for option in options)
    found, held = find(name), list[str]()
    study = chosen.pop("study", found.study)
    with suppress(NoStore):
        held += (store := open_store()).studies()
    if study in held and (opened := Study(study, store)).has_results:
        return opened.report(out, venue, name, **chosen)
    is_known = study in held or found.name or found is name
    if not is_known and (near := get_close_matches(study, [*held, *built_in()], 1)):
        raise ValueError(f"There is no study or report {study!r}. Did you mean {near[0]!r}?")
    command = ["sweep", study] if study in built_in() else ["run", f"study={study}"]
    raise ValueError(f"The study {study!r} has no results yet. Run: fpca {shlex.join(command)}")

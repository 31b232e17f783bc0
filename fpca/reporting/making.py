"""Making a report by the name of its script or its study, as the command does."""

import shlex
import sys
from collections.abc import Callable, Sequence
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

    Parameters
    ----------
    name
        A script, its path, or the name of a study. A study without a script gets an overview.
    venue
        Whose widths and type sizes to use, such as icml, neurips, aistats or slides.
    out
        The folder to write to. By default it is fpca-reports/NAME.
    options
        `study=NAME`, success levels such as `overlap=0.9`, an axis such as `axis=n/d^1.5`, and
        settings such as `d=16,32`, which keep only those runs.
    """
    venues.find(venue)
    if malformed := [option for option in options if "=" not in option]:
        raise ValueError(f"A report's options are KEY=VALUE, not {malformed[0]!r}.")
    chosen = dict(option.split("=", 1) for option in options)
    found = name if isinstance(name, Script) else find(name)
    study, is_known = chosen.pop("study", found.study), bool(found.name) or found is name
    try:
        store = open_store()
    except NoStore:
        raise _nothing_yet(study, [], is_known) from None
    if study not in store.studies():
        raise _nothing_yet(study, list(store.studies()), is_known)
    opened = Study(study, store)
    if not opened.has_results:
        raise _nothing_yet(study, [], known=True)
    command = (
        ""
        if isinstance(name, Script)
        else shlex.join(["fpca", "report", name, "--venue", venue, *options])
    )
    return opened.write(found, venue, out, chosen, command)


def _nothing_yet(study: str, held: list[str], known: bool) -> ValueError:
    near = [] if known else get_close_matches(study, [*held, *built_in()], 1)
    if near:
        return ValueError(f"There is no study or report {study!r}. Did you mean {near[0]!r}?")
    command = ["sweep", study] if study in built_in() else ["run", f"study={study}"]
    return ValueError(f"The study {study!r} has no results yet. Run: fpca {shlex.join(command)}")

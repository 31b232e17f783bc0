"""Finding a report script, and running it on the store."""

import runpy
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from importlib import resources
from pathlib import Path

from fpca.reporting.figures.venues import VENUES
from fpca.reporting.output import Written, folder_name, write
from fpca.reporting.report import Report
from fpca.reporting.summaries.tidy import tidy
from fpca.store import NoStore, open_store
from fpca.store.ui import serving

_ANY_STUDY = "overview"


@dataclass(frozen=True)
class Script:
    """A report's function `build`, and the `study` that it reads unless told another."""

    study: str
    build: Callable[[Report], None]


def script(study: str) -> Callable[[Callable[[Report], None]], Script]:
    """Mark a function as a file's report on `study`.

    The file then runs as `fpca report FILE`, and as `python FILE` with the default options.
    """

    def mark(build: Callable[[Report], None]) -> Script:
        if build.__module__ == "__main__":
            print(make_report(sys.argv[0], options=sys.argv[1:]).index)
        return Script(study, build)

    return mark


def make_report(
    name: str, venue: str = "icml", out: Path | str | None = None, options: Sequence[str] = ()
) -> Written:
    """Run a report script on the store, and write its figures and tables.

    Parameters
    ----------
    name
        The path of a script, or the name of a study. A study without a script gets an overview.
    venue
        Whose widths and type sizes to use: icml, neurips, iclr, jmlr or slides.
    out
        The folder to write to. By default it is fpca-reports/NAME.
    options
        `study=NAME`, success levels such as `overlap=0.9`, an axis such as `axis=n/d^1.5`, and
        settings such as `d=16,32`, which keep only those runs.
    """
    if venue not in VENUES:
        raise ValueError(f"Unknown venue {venue!r}: choose one of {', '.join(VENUES)}.")
    if malformed := [option for option in options if "=" not in option]:
        raise ValueError(f"A report's options are KEY=VALUE, not {malformed[0]!r}.")
    chosen = dict(option.split("=", 1) for option in options)
    path = _find(name)
    found = _load(path or _built_in()[_ANY_STUDY])
    study = chosen.pop("study", found.study if path else name)
    try:
        store = open_store()
    except NoStore:
        raise _nothing_yet(study, [], known=path is not None) from None
    if study not in store.studies():
        raise _nothing_yet(study, list(store.studies()), known=path is not None)
    table = tidy(study, store)
    if not table["status"].isin(["finished", "failed"]).any():
        raise _nothing_yet(study, [], known=True)
    label = path.stem if path and path.stem != _ANY_STUDY else study
    folder = Path(out) if out else Path("fpca-reports", folder_name(label))
    command = shlex.join(["fpca", "report", name, "--venue", venue, *options])
    # From Matplotlib's defaults, so that a user's own settings do not change the bytes.
    with VENUES[venue].styled():
        report = Report(table, store.arrays, VENUES[venue], chosen, partial(store.traces, study))
        found.build(report)
        return write(report, folder, study, command, partial(serving.link, store, study))


def _built_in() -> dict[str, Path]:
    folder = Path(str(resources.files("fpca.reports")))
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def _find(name: str) -> Path | None:
    """Return the script at a path, in the user's own `reports` folder, or among the built-in."""
    if name.endswith(".py"):
        if not Path(name).is_file():
            raise ValueError(f"There is no report script {name}.")
        return Path(name)
    own = Path("reports", f"{name}.py")
    return own if own.is_file() else _built_in().get(name)


def _load(path: Path) -> Script:
    scripts = [value for value in runpy.run_path(str(path)).values() if isinstance(value, Script)]
    if len(scripts) != 1:
        raise ValueError(f"{path} must hold one function marked with @script(STUDY).")
    return scripts[0]


def _nothing_yet(study: str, held: list[str], known: bool) -> ValueError:
    near = [] if known else get_close_matches(study, [*held, *_built_in()], 1)
    if near:
        return ValueError(f"There is no study or report {study!r}. Did you mean {near[0]!r}?")
    command = ["sweep", study] if study in _built_in() else ["run", f"study={study}"]
    return ValueError(f"The study {study!r} has no results yet. Run: fpca {shlex.join(command)}")

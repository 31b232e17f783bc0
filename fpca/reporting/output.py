"""Writing a report: its figures and tables, their LaTeX, and one page that shows them all."""

import itertools
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from fpca.reporting import text
from fpca.reporting.figures import markup
from fpca.reporting.figures.exhibit import Exhibit
from fpca.reporting.figures.table import Tabular
from fpca.reporting.report import Report
from fpca.reporting.summaries.defaults import LOSS_SCALE
from fpca.reporting.summaries.tidy import settings
from fpca.schema import metrics, series
from fpca.store.outputs import Outputs

_SHOWN = 6
_PAGE = "index.html"
_FILTERS = (markup.latex, markup.latex_numbers, markup.latex_caption, markup.html_caption)
_RENEW = "No line or ranking mixes them. Sweep again to renew them, or choose one with"
_NO_LETTERS = "A name has letters that the fonts lack, so give it a `label` in Latin or Greek ones."


@dataclass(frozen=True, eq=False)
class Written:
    """The files of a report, and what its reader should know."""

    index: Path
    """The page that shows everything."""
    answer: str
    """The sentence that answers the study."""
    figures: list[Path]
    """The PDFs, the main one first. Each has a PNG, a CSV and a .tex file beside it."""
    summary: pd.DataFrame
    """The first table."""
    notes: list[str]
    """What is missing, failed or mixed."""


def write(
    report: Report,
    folder: Path,
    study: str,
    command: str,
    link: Callable[[Sequence[str]], str] | None = None,
) -> Written:
    """Write the exhibits of a `report` on `study` into `folder`, in place of its earlier report.

    `command` is the one that makes the report again, and `link` gives the address at which the UI
    shows some runs. If the names of its files are taken, the report goes into a subfolder.
    """
    exhibits = [exhibit for exhibit in report.exhibits if exhibit.is_used]
    figures = [figure for figure in report.figures if figure in exhibits]
    notes = _notes(report.runs, study) + report.notes
    notes += dict.fromkeys(advice for exhibit in exhibits for advice in exhibit.values("advice"))
    notes += [_why_empty(one, report.runs) for one in report.exhibits if one not in exhibits]
    names = [exhibit.name for exhibit in exhibits]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"Two figures or tables are named {repeated[0]!r}: rename one.")
    # Aside at first, so that a report that fails leaves the earlier one whole.
    with tempfile.TemporaryDirectory() as aside, report.venue.styled():
        for exhibit in exhibits:
            exhibit.save(Path(aside))
            # With the study's name, since one manuscript may take exhibits from several.
            label = re.sub("[^A-Za-z0-9_:]", "-", f"{study}:{exhibit.name}")
            path = Path(aside, f"{exhibit.name}.tex")
            _render(f"{exhibit.kind}.tex", path, exhibit=exhibit, label=label, venue=report.venue)
        notes += [_NO_LETTERS] * any(figure.canvas.lacks_letters for figure in figures)
        _render(
            _PAGE,
            Path(aside, _PAGE),
            study=study,
            answer=report.answer,
            about=report.runs.attrs["description"].partition("\n\n")[0],
            exhibits=sorted(exhibits, key=lambda exhibit: exhibit not in figures[:1]),
            narrow={one.name: one.for_a_phone().address() for one in figures if one.wide},
            notes=notes,
            commands=[*report.runs.attrs["commands"], command],
            link=link,
        )
        files = {path.name: path.read_bytes() for path in sorted(Path(aside).iterdir())}
    placed, said = _place(files, folder, study)
    tables = [exhibit.cells for exhibit in exhibits if isinstance(exhibit, Tabular)]
    paths = [placed[f"{figure.name}.pdf"] for figure in figures]
    summary = (tables or [pd.DataFrame()])[0]
    return Written(placed[_PAGE], report.answer, paths, summary, notes + said)


def folder_name(study: str) -> str:
    """Return a name for the folder of `study` that stays inside its parent."""
    return study.replace("/", "_").lstrip(".") or "study"


def _place(files: dict[str, bytes], folder: Path, study: str) -> tuple[dict[str, Path], list[str]]:
    """Write the `files` of a report, and return their paths and notes on what was in their way."""
    owner, notes = f"report of {study}", []
    outputs = Outputs(folder, owner)
    # Its files name one another, so they move together.
    if taken := outputs.strangers(files):
        places = (folder / (folder_name(study) + f"-{i}" * (i > 1)) for i in itertools.count(1))
        others = (Outputs(at, owner) for at in places if at.is_dir() or not os.path.lexists(at))
        outputs = next(one for one in others if not one.strangers(files))
        notes.append(
            f"This report is in {outputs.folder}, since {folder} holds files of yours, of another "
            f"study or of an earlier release: {text.listed(taken, _SHOWN)}."
        )
    placed = outputs.write(files)
    for name in (name for name in placed if placed[name].name != name):
        edited, new = outputs.folder / name, placed[name].name
        notes.append(f"{edited} was edited, so it stays, and its new version is {new}.")
    for edited in outputs.remove_all_but(placed):
        notes.append(f"{edited} was edited, so it stays, though the report has dropped it.")
    return placed, notes


def _why_empty(exhibit: Exhibit, runs: pd.DataFrame) -> str:
    name, why = series.words(exhibit.name), "this study has no runs of the kind it shows"
    if (runs["status"] == "pending").any():
        return f"There are no results yet for {name}."
    held = {column.partition("/")[0] for column in runs if runs[column].notna().any()}
    if (metric := exhibit.data.attrs.get("metric", "n")).partition("/")[0] not in held:
        why = f"no run of this study measures {metrics.label(metric)}"
    elif exhibit.run_ids:
        why = "an exponent needs five seeds and two known values"
        why = why if "fitted on" in exhibit.data else "all its values are censored"
    return f"The {exhibit.kind} '{name}' is left out: {why}."


def _notes(runs: pd.DataFrame, study: str) -> list[str]:
    notes = []
    for status, verb in (("pending", "are missing"), ("failed", "failed, and count as failures")):
        rows = runs[runs["status"] == status]
        counts = rows.groupby(["method", "target", "d"]).size()
        if places := [f"{m} on {t} at d = {d} ({count})" for (m, t, d), count in counts.items()]:
            listed = text.listed(places, _SHOWN)
            notes.append(f"{len(rows)} of {len(runs)} points {verb}: {listed}.")
    if notes:
        again = "; ".join(runs.attrs["commands"]) or f"fpca sweep {study}"
        notes.append(f"To compute them, run: {again}")
    if "stop_reason" in runs and len(diverged := runs[runs["stop_reason"] == "diverged"]):
        count = f"{len(diverged)} of {len(runs)} fits diverged, and predict the mean"
        notes.append(f"{count}: {text.listed(diverged['method'].unique(), _SHOWN)}.")
    for reason, rows in runs.groupby("no_ode") if "no_ode" in runs else ():
        notes.append(f"Some traces of {text.listed(rows['method'].unique())} have no ODE. {reason}")
    if len(growing := runs["target"][runs["k_grows"]].unique()):
        notes.append(f"Theory assumes a fixed k, so none is shown for {text.listed(growing)}.")
    done = runs[runs["status"] != "pending"]
    for column in filter(series.is_version, [*settings(runs), "code"]):
        owner = ["method", "target"] if column == "code" else [column.split(".")[0]]
        kinds = done.groupby([c for c in owner if c in done] or ["method"])[column]
        if versions := sorted(done[column][kinds.transform("nunique") > 1].dropna().unique()):
            what = "code" if column == "code" else series.words(column.rpartition(".")[0])
            choices = " or ".join(f"{column}={version}" for version in versions)
            mixed = f"The runs come from {len(versions)} versions of the {what}"
            notes.append(f"{mixed}. {_RENEW} {choices}.")
    if LOSS_SCALE in done and done[LOSS_SCALE].nunique() > 1:
        mixed = "Older runs divide the test loss by E F², and newer ones by Var F"
        notes.append(f"{mixed}. {_RENEW} {LOSS_SCALE}=variance.")
    if unstated := sorted(set(done["method"][done["class"] == series.UNSTATED])):
        advice = "To have it printed, put `csq: true` or `csq: false` in the method's YAML file."
        notes.append(f"The class of {text.listed(unstated)} is not stated. {advice}")
    return notes


def _render(template: str, path: Path, **values: object) -> None:
    options: Any = {"trim_blocks": True, "keep_trailing_newline": True, "autoescape": True}
    loader = PackageLoader("fpca.reporting")
    environment = Environment(loader=loader, undefined=StrictUndefined, **options)
    environment.filters |= {one.__name__: one for one in _FILTERS}
    if template.endswith(".tex"):  # which has its own use for braces and percent signs
        environment = environment.overlay("<%", "%>", "<<", ">>", "<#", "#>", autoescape=False)
    path.write_text(environment.get_template(template).render(values), "utf-8", newline="\n")

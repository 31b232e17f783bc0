"""Keep the manual's measured results equal to those of the reports.

`python -m docs.results.refresh zoo tables` reports on those studies from the store, and keeps what
the pages show of each in docs/results/STUDY. With or without a study, it then fills the pages'
regions from the kept files. A region names what it shows and, after a semicolon, what it links to:

    <!-- results zoo: answer zoo.png multiples.csv; links.csv -->
    <!-- end -->

A region with a semicolon also gives the commands that made the runs, unless that was the study's
plain sweep. The region `gate` is filled from the fits that the gate has saved.
"""

import csv
import html
import io
import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
from PIL import Image

import fpca
from benchmarks.gate.results import summary
from fpca.reporting import scripts, text
from fpca.reporting.study import Study

ROOT = Path(__file__).resolve().parents[2]
KEPT = ROOT / "docs/results"
PAGES = (ROOT / "docs/results.md", ROOT / "README.md")
GATE = ROOT / "benchmarks/gate/held-out.csv"
REGION = re.compile(r"(?s)(<!-- results (\w+):([^>]*)-->\n).*?(<!-- end -->)")
_DPI, _SHOWN_DPI = 200, 120


def wanted() -> dict[str, set[str]]:
    """Return the names of the figures and tables that the pages take from each study."""
    names = defaultdict(set)
    for page in PAGES:
        for _, study, items, _ in REGION.findall(page.read_text("utf-8")):
            names[study].update(re.findall(r"\w+\.\w+", items))
    return {study: own for study, own in names.items() if study != "gate"}


def files_of(study: Study, names: Iterable[str]) -> dict[str, bytes]:
    """Return the answer of the report on a finished `study`, and its files of these `names`.

    The answer also counts any fits that failed. Further text files hold the words of each figure,
    and the commands that made the runs, without their launcher.
    """
    runs = study.runs
    if (runs["status"] == "pending").any():
        raise ValueError(f"The study {study.name} is unfinished: sweep it again.")
    if (runs.groupby("method")["code"].nunique() > 1).any():
        raise ValueError(f"In {study.name}, a method has runs of two versions: sweep it again.")
    example, report = ROOT / "examples" / f"{study.name}.py", study.draft()
    with report.venue.styled():
        scripts.find(example if example.exists() else study.name)(report)
    files = {"answer.txt": f"{report.answer}{_failures(runs)}\n".encode()}
    commands = (re.sub(r" hydra/launcher=\w+", "", one) for one in runs.attrs["commands"])
    files["commands.txt"] = "".join(f"{one}\n" for one in dict.fromkeys(commands)).encode()
    exhibits = {exhibit.name: exhibit for exhibit in report.exhibits if exhibit.is_used}
    for name in names:
        if (exhibit := exhibits.get(Path(name).stem)) is None:
            raise ValueError(f"The report on {study.name} has no {name}.")
        if name.endswith(".csv"):
            files[name] = exhibit.cells.to_csv(index=False, lineterminator="\n").encode()
        else:
            files[name] = _small(exhibit.finish().png(_DPI))
            files[f"{exhibit.name}.txt"] = f"{exhibit.heading}\n".encode()
    return files


def keep(study: Study) -> None:
    """Replace the kept files of `study` with those of its present report."""
    files, folder = files_of(study, wanted()[study.name]), KEPT / study.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)


def filled(page: Path) -> str:
    """Return the text of `page`, with each region made anew from the kept files."""

    def fill(region: re.Match[str]) -> str:
        start, study, items, end = region.groups()
        blocks = [_gate()] if study == "gate" else _blocks(KEPT / study, items, page)
        return "\n".join([start, *(f"{block}\n" for block in blocks), end])

    return REGION.sub(fill, page.read_text("utf-8"))


def _failures(runs: pd.DataFrame) -> str:
    failed = runs["method"][runs["status"] == "failed"]
    if failed.empty:
        return ""
    fits = text.counted(len(failed), "fit")
    return f" An error ended {fits} of {text.listed(failed.unique())}."


def _small(png: bytes) -> bytes:
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    few = picture.quantize(method=Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    few.save(file := io.BytesIO(), "png", optimize=True)
    return file.getvalue()


def _blocks(folder: Path, items: str, page: Path) -> Iterator[str]:
    if not folder.exists():
        yield "This study has not been run on the present release."
        return
    shown, has_sources, linked = items.partition(";")
    address = Path(os.path.relpath(folder, page.parent)).as_posix()
    for name in shown.split():
        path = folder / name
        if path.suffix == ".csv":
            yield _table(csv.reader(path.read_text("utf-8").splitlines()))
            continue
        words = path.with_suffix(".txt").read_text("utf-8").strip()
        if name == "answer":
            yield _literal(words)
            continue
        with Image.open(path) as picture:
            width = picture.width * _SHOWN_DPI // _DPI
        yield f'<img src="{address}/{name}" width="{width}" alt="{_plain(words)}">'
    if has_sources:
        yield " ".join(_sources(folder, address, linked.split()))


def _sources(folder: Path, address: str, names: list[str]) -> Iterator[str]:
    commands = (folder / "commands.txt").read_text("utf-8").splitlines()
    if commands != [f"fpca sweep {folder.name}"]:
        yield f"Made by {' and '.join(f'`{one}`' for one in commands)}."
    yield f"Numbers: {', '.join(f'[{name}]({address}/{name})' for name in names)}."


def _gate() -> str:
    counts = summary(pd.read_csv(GATE)).drop(columns="seconds")
    return _table([["cases", *counts], *counts.astype(int).itertuples()])


def _table(lines: Iterable[Iterable[object]]) -> str:
    head, *body = ([_literal(str(cell)) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *body))


def _literal(words: str) -> str:
    """Return `words` with the signs escaped that Markdown would read."""
    return re.sub(r"[\\`*_|$]", r"\\\g<0>", words).replace("<", "&lt;")


def _plain(heading: str) -> str:
    """Return a figure's `heading` without the marks of its mathematics, for an attribute."""
    return html.escape(re.sub(r"[$\\{}]|\^(?=\*)", "", heading))


def main(studies: list[str]) -> None:
    """Renew the files of the `studies`, and fill the pages."""
    for name in studies:
        if name not in (known := wanted()):
            raise ValueError(f"No page shows {name}. They show {', '.join(sorted(known))}.")
        keep(fpca.open_study(name))
    for page in PAGES:
        page.write_text(filled(page), "utf-8")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (ValueError, FileNotFoundError) as error:
        sys.exit(str(error))

"""Report scripts, and where they are found."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import TypeAlias

from fpca.reporting.report import Report

_ANY_STUDY = "overview"

AnyScript: TypeAlias = Callable[[Report], None] | str | Path
"""A function that fills a report, or the name or the path of a file that has one."""


@dataclass(frozen=True)
class Script:
    """The function `build`, which fills a report on `study` unless it is told another.

    `name` is that of its file, or "" if it suits any study or has no file.
    """

    study: str
    build: Callable[[Report], None]
    name: str = ""

    def __call__(self, report: Report) -> None:
        """Add its figures and tables to the `report`."""
        self.build(report)


def find(name: AnyScript) -> Script:
    """Return a function, or the script at a path, in the folder `reports` or among the built-in.

    For any other name it is the overview of the study of that name.
    """
    if callable(name):
        return name if isinstance(name, Script) else Script("", name)
    is_path = str(name).endswith(".py")
    if not (path := Path(name if is_path else f"reports/{name}.py")).is_file():
        if is_path:
            raise ValueError(f"There is no report script {name}.")
        if name not in built_in():
            return replace(find(built_in()[_ANY_STUDY]), study=str(name))
        path = built_in()[str(name)]
    found = [value for value in runpy.run_path(str(path)).values() if isinstance(value, Script)]
    if len(found) != 1:
        raise ValueError(f"{path} must hold one function marked with @script(STUDY).")
    return replace(found[0], name="" if path.stem == _ANY_STUDY else path.stem)


def built_in() -> dict[str, Path]:
    """Return the file of each built-in script, by name."""
    folder = Path(str(resources.files("fpca.reports")))
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}

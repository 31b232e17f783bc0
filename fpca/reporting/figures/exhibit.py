"""What figures and tables share: a name, a caption, and the numbers behind them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from fpca.reporting import text
from fpca.reporting.summaries import limits
from fpca.reporting.summaries.defaults import is_default
from fpca.reporting.summaries.groups import RECORDS
from fpca.schema import series
from fpca.store import as_text, natural

_SAID_ELSEWHERE = ("estimator", "filter", "net", "seed", "round", "step")
_TOLD = {"k": "k", "lipschitz": "the Lipschitz constant"}
_WHITENED = {True: "whitened the inputs", "scale": "standardised each input"}
_GRIDS = ("estimator.param_grid.", "estimator.param_distributions.")
_PARTS = (*_GRIDS, "estimator.estimator", "estimator.steps.", "estimator._args_", "estimator.cv")
"""The beginnings of the keys that spell out a search or a pipeline of scikit-learn."""
_MOST_LISTED = 6  # a setting with more values is given by its range


class Exhibit(ABC):
    """A figure or a table. Its `name` names its files.

    Its `heading` is the script's own part of its caption, and may hold $mathematics$.
    """

    kind: str

    def __init__(self, name: str, heading: str) -> None:
        if not name.replace("_", "").replace("-", "").isalnum():
            raise ValueError(f"{name!r} names files, so it may hold only letters, digits, - and _.")
        self.name, self.heading = name, heading
        self.wanted: set[str] = set()
        """The metrics that it was asked to show."""
        self.is_open = False
        """Whether the page shows it unfolded, although it is not the main figure."""

    @property
    @abstractmethod
    def data(self) -> pd.DataFrame:
        """The numbers that it shows."""

    @property
    @abstractmethod
    def explained(self) -> list[str]:
        """Sentences that explain its marks."""

    @property
    @abstractmethod
    def intervals(self) -> str:
        """What shows its intervals, such as 'Bars'. It is empty if nothing does."""

    @property
    def is_used(self) -> bool:
        """Whether it shows anything."""
        return bool(self.run_ids)

    @property
    def run_ids(self) -> list[str]:
        """The runs from which its numbers come."""
        return sorted({run for runs in self.values("run_ids") for run in runs.split()})

    @property
    def caption(self) -> str:
        """The script's own words, and then all that is needed to judge the numbers."""
        sentences = [self.heading, *map(text.literal, self._statistics()), *self.explained]
        theories = {limits.THE_LIMIT: "the limit holds", limits.THE_LEAPS: "the exponents hold"}
        holds = text.listed([theories[said] for said in theories if said in sentences] or [""])
        if holds and any(limits.has_basis(row["settings"]) for row in self._distinct):
            sentences.append(
                f"Where U is not random, {holds} only for {limits.IGNORING_THE_BASIS}."
            )
        sentences += map(text.literal, [*self._task(), *self._methods()])
        return " ".join(dict.fromkeys(sentences))

    @property
    def notes(self) -> list[str]:
        """Advice for the page and the terminal. It is whole once the exhibit has been saved."""
        return self.values("advice")

    def values(self, column: str) -> list[Any]:
        """Return the distinct values in a `column` of its numbers."""
        return list(self.data[column].dropna().unique()) if column in self.data else []

    def save(self, folder: Path) -> None:
        """Write its files into `folder`. The CSV has a column for each setting that varies."""
        rows = self.data.reset_index(drop=True)
        cells = pd.DataFrame(list(held := rows.get("settings", rows[:0]).dropna()), held.index)
        rows = rows.drop(columns=[*RECORDS, "color", "marker"], errors="ignore")
        for key in (key for key in cells if cells[key].nunique() > 1):
            rows[key] = rows[key].fillna(cells[key]) if key in rows else cells[key]
        rows = rows.map(as_text).rename(columns=as_text)
        rows.to_csv(folder / f"{self.name}.csv", index=False, lineterminator="\n")

    @property
    def _measured(self) -> pd.DataFrame:
        """The rows of its numbers that come from runs, and not from theory."""
        data = self.data
        return data.dropna(subset="record") if "record" in data else data[:0]

    @property
    def _distinct(self) -> list[dict[str, Any]]:
        """One of the measured rows for each series and each value of the settings."""
        rows = self._measured.reindex(columns=["method", "record", "settings", "whitened"])
        found = {(row["record"], *row["settings"].items()): row for row in rows.to_dict("records")}
        return list(found.values())

    def _statistics(self) -> list[str]:
        said = self.values("statistic") + [one for many in self.values("remarks") for one in many]
        if "interval" in (rows := self._measured):
            kinds = rows["interval"][rows["low"].notna()].dropna().unique()
            said += [f"{self.intervals} are 95% {kind}." for kind in kinds if self.intervals]
            if len(kinds) and (rows["low"].isna() & (rows["bound"] == "")).any():
                said.append("A value without an interval has too few seeds for one.")
            if rows["failed"].any():
                said.append("Failed runs count, with the worst score.")
        return said

    def _task(self) -> list[str]:
        """Return a sentence that gives the seeds, and the settings of the task."""
        targets = self.values("target")
        facts = [f"teacher {targets[0]}"] if len(targets) == 1 else []
        cells = [row["settings"] for row in self._distinct]
        others = ("teacher", "probes", *_SAID_ELSEWHERE)
        keys = {key for cell in cells for key in cell}
        facts += _unusual(cells, {key for key in keys if key.partition(".")[0] in others})
        if counts := [len(self.values("seed"))] if "seed" in self.data else self.values("seeds"):
            least = f"{min(counts):g} to " if len(counts) > 1 else ""
            facts.append(least + text.counted(int(max(counts)), "seed"))
        return [f"Settings: {'; '.join(facts)}."] if facts else []

    def _methods(self) -> list[str]:
        """Return a sentence for each group of methods that share what the legend does not say."""
        cells: dict[str, list[series.Values]] = defaultdict(list)
        named: dict[str, set[str]] = defaultdict(lambda: set(_SAID_ELSEWHERE))
        for row in self._distinct:
            cell = row["settings"]
            cells[row["method"]].append(cell)
            named[row["method"]] |= {key for key, _ in row["record"].settings}
            named[row["method"]] |= {key for key in cell if not series.of_method(key)}
            named[row["method"]] |= {key for key in cell if _is_a_part(key, cell[key])}
        holders: dict[str, list[str]] = defaultdict(list)
        for method, own in cells.items():
            for phrase in [*_unusual(own, named[method]), *_tuned(own[0])]:
                holders[phrase].append(method)
        groups: dict[str, list[str]] = defaultdict(list)
        for phrase, methods in holders.items():
            groups[
                "All methods" if len(methods) == len(cells) > 1 else text.listed(methods)
            ].append(phrase)
        said = [f"{methods}: {'; '.join(phrases)}." for methods, phrases in groups.items()]
        for way, words in _WHITENED.items():
            if did := {row["method"]: None for row in self._distinct if row["whitened"] == way}:
                said.append(f"{text.listed(did)} {words}.")
        return said


def _is_a_part(key: str, value: object) -> bool:
    """Return whether a setting only spells out a search or a pipeline, and tells it nothing."""
    return key.startswith(_PARTS) and not str(value).startswith("told:")


def _tuned(cell: series.Values) -> list[str]:
    """Return a phrase that names the parameters among which the search of a `cell` chose."""
    names = [key.split(".")[2].rpartition("__")[2] for key in cell if key.startswith(_GRIDS)]
    names = list(dict.fromkeys(map(series.words, names)))
    return [f"tuned over {text.listed(names)}"] if names else []


def _unusual(cells: list[series.Values], without: Collection[str]) -> list[str]:
    """Return in words all values of each setting of the `cells` that is not always its default.

    The dimension is always given, and so is what a method was told. The keys `without` are not.
    """
    said = []
    for key in dict.fromkeys(key for cell in cells for key in cell if key not in without):
        holders = [cell for cell in cells if key in cell and not series.is_version(key)]
        values = sorted({cell[key] for cell in holders}, key=natural)
        told = [str(one).removeprefix("told:") for one in values if str(one).startswith("told:")]
        if told:
            learned = (name for name in told if name not in series.TOLD_THE_LINK)
            said += [f"told {_TOLD.get(name, f'the {name}')}" for name in learned]
        elif key != "d" and all(is_default(key, cell) for cell in holders):
            continue
        elif len(values) > _MOST_LISTED and not isinstance(values[-1], str):
            said.append(f"{series.phrase(key, values[0])} to {text.number(values[-1])}")
        else:
            said.append(series.phrase(key, *values))
    return list(dict.fromkeys(said))

"""What figures and tables share: a name, a caption, and the numbers behind them."""

from collections import defaultdict
from collections.abc import Callable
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
_DESCRIBING = ["series", "method", "record", "settings", "whitened"]
_TOLD = {"k": "k", "lipschitz": "the Lipschitz constant"}
_WHITENED = {True: "whitened the inputs", "scale": "standardised each input"}
_MOST_WORDS = 12  # that a caption spends on the settings of methods
_MOST_LISTED = 6  # a setting with more values is given by its range


class Exhibit:
    """A figure or a table. Its `name` names its files.

    Its `heading` is the script's own part of its caption, and may hold $mathematics$.
    """

    kind: str
    data: pd.DataFrame
    """The numbers that it shows."""
    explained: list[str]
    """Sentences that explain its marks."""

    def __init__(self, name: str, heading: str) -> None:
        if not name.replace("_", "").replace("-", "").isalnum():
            raise ValueError(f"{name!r} names files, so it may hold only letters, digits, - and _.")
        self.name, self.heading = name, heading
        self.is_open = False
        """Whether the page shows it unfolded, although it is not the main figure."""

    @property
    def is_used(self) -> bool:
        """Whether it shows any value."""
        return bool(self.run_ids) and self.values("bound") != ["?"]

    @property
    def run_ids(self) -> list[str]:
        """The runs from which its numbers come."""
        return sorted({run for runs in self.values("run_ids") for run in runs.split()})

    @property
    def caption(self) -> str:
        """The script's own words, and a few sentences on what was drawn."""
        said = [self.heading, *map(text.literal, self.values("statistic")), *self.explained]
        said += ["Failed runs count, with the worst score."] * any(self.values("failed"))
        cells = list(self._measured["settings"])
        if {limits.THE_LIMIT, limits.THE_LEAPS} & set(said) and any(map(limits.has_basis, cells)):
            said.append(f"Here theory holds only for {limits.IGNORING_THE_BASIS}.")
        methods = self._by_method(_given, _settings)
        if len(" ".join(methods).split()) > _MOST_WORDS:
            methods = self._by_method(_given)
        return " ".join(dict.fromkeys([*said, *map(text.literal, self._task(cells) + methods)]))

    @property
    def details(self) -> str:
        """All the settings of its methods, for the page and for a comment in LaTeX."""
        return " ".join(self._by_method(_settings))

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
        return self.data.reindex(columns=_DESCRIBING).dropna(subset="record")

    def _task(self, cells: list[series.Values]) -> list[str]:
        """Return a sentence that gives the seeds, and the settings of the task of the `cells`."""
        targets = self.values("target")
        facts = [f"teacher {targets[0]}"] if len(targets) == 1 else []
        others = ("teacher", "probes", *_SAID_ELSEWHERE)
        facts += _unusual(cells, lambda key: key.partition(".")[0] not in others)
        if counts := [len(self.values("seed"))] if "seed" in self.data else self.values("seeds"):
            facts.append(f"{text.span(counts)} seed{'s' * bool(max(counts) > 1)}")
        return [f"Settings: {'; '.join(facts)}."] if facts else []

    def _by_method(self, *phrases: Callable[[pd.DataFrame], list[str]]) -> list[str]:
        """Return a sentence for each group of methods that share some of the `phrases`."""
        holders, groups = defaultdict(list), defaultdict(list)
        for method, rows in (methods := self._measured.groupby("method", sort=False)):
            for words in (words for phrase in phrases for words in phrase(rows)):
                holders[words].append(str(method))
        for words, own in holders.items():
            is_all = len(own) == len(methods) > 1
            groups["All methods" if is_all else text.listed(own)].append(words)
        return [f"{who}: {'; '.join(said)}." for who, said in groups.items()]


def _given(rows: pd.DataFrame) -> list[str]:
    """Return what the method of some `rows` was told, and what it did to its inputs."""
    values = dict.fromkeys(str(value) for cell in rows["settings"] for value in cell.values())
    told = [one[5:] for one in values if one[:5] == "told:" and one[5:] not in series.TOLD_THE_LINK]
    whitened = [words for way, words in _WHITENED.items() if way in set(rows["whitened"])]
    return [f"told {_TOLD.get(name, f'the {name}')}" for name in told] + whitened


def _settings(rows: pd.DataFrame) -> list[str]:
    """Return those settings of the method of some `rows` that its name does not give."""
    named = {key for one in set(rows["record"]) for key, _ in one.settings} | set(_SAID_ELSEWHERE)
    return _unusual(list(rows["settings"]), lambda key: key not in named and series.of_method(key))


def _unusual(cells: list[series.Values], is_wanted: Callable[[str], bool]) -> list[str]:
    """Return in words d and each other wanted setting of the `cells` that leaves its default."""
    said, cells = [], list({id(cell): cell for cell in cells}.values())
    for key in filter(is_wanted, dict.fromkeys(key for cell in cells for key in cell)):
        holders = [cell for cell in cells if key in cell and not series.is_version(key)]
        values = sorted({one[key] for one in holders if str(one[key])[:5] != "told:"}, key=natural)
        if not values or (key != "d" and all(is_default(key, cell) for cell in holders)):
            continue
        is_range = len(values) > _MOST_LISTED and not isinstance(values[-1], str)
        words = series.phrase(key, *values[: 1 if is_range else None])
        said.append(f"{words} to {text.number(values[-1])}" if is_range else words)
    return list(dict.fromkeys(said))

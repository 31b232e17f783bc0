"""A study file as grids, and grids as the overrides of each cell."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fpca.harness.config import overrides, yaml_file
from fpca.harness.config.composer import Composer
from fpca.harness.config.overrides import MAX_CELLS, Axes, Axis
from fpca.harness.spec import mapped
from fpca.schema.keys import GROUPS, KEYS, of_kind

_HYDRAS_GRID = "hydra.sweeper.params"
_NESTED_GRIDS = ("grid", _HYDRAS_GRID)


class Quoted(str):
    """A value that a study puts in quotes. It is one text, whatever signs it holds."""


class StudyReader:
    """Reads a study. The whole file is a grid, and a grid may hold lists of alternative grids.

    Alternatives may be nested. A key that no cell uses is refused, unless the command line chooses
    other options or `samples`.
    """

    def __init__(self, composer: Composer) -> None:
        self.composer, self.catalog = composer, composer.catalog
        self._reading: list[Path] = []

    def read(self, path: Path) -> list[Axes]:
        """Return the grids of the study file at `path`, which is named after it by default."""
        return _cross([{"study": Axis((path.stem,))}], self._file(path))

    def include(self, grids: list[Axes], typed: Axes) -> tuple[list[Axes], Axes]:
        """Cross `grids` with the files that `typed` chooses in the user's own config groups.

        That is Hydra's `+experiment=a,b`. The other typed axes are returned with the grids.
        """
        chosen = {key: axis for key, axis in typed.items() if self._is_own_group(key)}
        for key, axis in chosen.items():
            grids = _cross(grids, self._options(key, axis.values))
        return grids, {key: axis for key, axis in typed.items() if key not in chosen}

    def _is_own_group(self, key: str) -> bool:
        is_other = key in KEYS or key.startswith("hydra") or not key.isidentifier()
        return not is_other and bool(self.catalog.options(key))

    def _options(self, group: str, names: tuple[Any, ...]) -> list[Axes]:
        return [grid for name in names for grid in self._file(self.catalog.option(group, name))]

    def _file(self, path: Path) -> list[Axes]:
        if path in self._reading:
            raise ValueError(f"{path} includes itself.")
        content = yaml_file.read(path, Quoted)
        self._reading.append(path)
        try:
            if not content:
                raise ValueError("The file holds no settings.")
            base = _choices(content.pop("defaults", None) or [])
            return _cross(self.grids(base), self.grids(content))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        finally:
            self._reading.pop()

    def grids(self, mapping: dict[Any, Any]) -> list[Axes]:
        """Return the grids that the content of a study file stands for."""
        own: Axes = {}
        nested = []
        for name, value in _entries(mapping):
            key = name.lstrip("+")
            is_inline = isinstance(value, dict) or _is_alternatives(key, value)
            if not is_inline and self._is_own_group(key):
                nested.append(self._options(key, self._values(key, value)))
            elif key in _NESTED_GRIDS or _is_alternatives(key, value):
                # Hydra reads an axis in quotes too.
                value = _unquoted(value) if key == _HYDRAS_GRID else value
                parts = value if isinstance(value, list) else [value or {}]
                if not parts or not all(isinstance(part, dict) for part in parts):
                    raise ValueError(f"{key} must hold `key: values` lines, or a list of such.")
                nested.append([grid for part in parts for grid in self.grids(part)])
            elif key in own:
                raise ValueError(f"The key {key} is given twice.")
            else:
                own[key] = Axis(self._values(key, value), add=name != key)
        grids = [overrides.with_link(own)]
        for alternatives in nested:
            grids = _cross(grids, alternatives)
        return grids

    def _values(self, key: str, value: Any) -> tuple[Any, ...]:
        if type(value) is str and key not in of_kind("text"):
            return overrides.values(key, value, self.catalog)
        value = _unquoted(value)
        if not isinstance(value, list) or key.startswith("hydra."):
            return (value,)
        # A list is an axis if it is nested more deeply than one value of its key.
        usual = [[]] if key == "samples" else self.composer.defaults.get(key, {}).values()
        is_axis = _depth(value) > max(map(_depth, usual), default=0)
        return tuple(value) if is_axis else (value,)


def override(grids: list[Axes], typed: Axes) -> list[Axes]:
    """Return `grids` with each `typed` axis replaced. An option selects the grids that name it."""
    for key, axis in typed.items():
        named = [value for grid in grids if key in grid for value in grid[key].values]
        replaced = []
        for grid in grids:
            kept = axis.values
            if key in GROUPS and key in grid:
                kept = tuple(v for v in kept if v in grid[key].values or v not in named)
            if kept or not axis.values:
                rest = {name: old for name, old in grid.items() if name != key}
                replaced.append(rest | {key: replace(axis, values=kept)})
        grids = replaced
    return grids


def cells(grids: list[Axes]) -> list[Axes]:
    """Return each point of each of the `grids`, as axes of one value each."""
    for key in (key for grid in grids for key, axis in grid.items() if not axis.values):
        raise ValueError(f"{key} is given no values, so the sweep has no cells.")
    _limit(sum(math.prod(len(axis.values) for axis in grid.values()) for grid in grids))
    return [
        {key: replace(grid[key], values=(value,)) for key, value in zip(grid, point, strict=True)}
        for grid in grids
        for point in itertools.product(*(axis.values for axis in grid.values()))
    ]


def _entries(mapping: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each key with its value. Nested settings of a component or of Hydra get dotted keys."""
    for name, value in mapping.items():
        key = f"{prefix}{name}"
        is_hydras = key.split(".")[0] == "hydra" and key not in _NESTED_GRIDS
        opens = key in (*GROUPS, "search") or is_hydras
        if opens and isinstance(value, dict) and "_target_" not in value:
            yield from _entries(value, f"{key}.")
        else:
            yield key, value


def _unquoted(node: Any) -> Any:
    return mapped(node, lambda _, value: str(value) if isinstance(value, Quoted) else value)


def _depth(value: Any) -> int:
    """Return how deeply lists are nested in `value`."""
    if isinstance(value, list):
        return 1 + max(map(_depth, value), default=0)
    return int(value == "${told:widths}")


def _is_alternatives(key: str, value: Any) -> bool:
    is_mappings = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    return is_mappings and key not in (*GROUPS, "link") and "." not in key


def _choices(defaults: Any) -> dict[str, Any]:
    """Return the options that a Hydra defaults list chooses."""
    choices: dict[str, Any] = {}
    for entry in defaults if isinstance(defaults, list) else [defaults]:
        if isinstance(entry, dict):
            choices |= {str(key).split()[-1].lstrip("/"): value for key, value in entry.items()}
        elif entry not in ("config", "/config", "_self_"):
            raise ValueError(f"defaults may hold config, _self_ and group choices, not {entry!r}.")
    return choices


def _cross(outer: list[Axes], inner: list[Axes]) -> list[Axes]:
    _limit(len(outer) * len(inner))
    return [one | other for one in outer for other in inner]


def _limit(count: int) -> None:
    if count > MAX_CELLS:
        raise ValueError(
            f"The sweep has {count:,} cells, more than the limit of {MAX_CELLS:,}: "
            "shorten an axis, such as seed."
        )

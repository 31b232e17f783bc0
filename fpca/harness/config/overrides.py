"""Hydra's override grammar, read into the values that a key takes."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from fpca.harness.config import hydra_api, yaml_file
from fpca.harness.config.catalog import Catalog
from fpca.harness.spec import STATED, is_path
from fpca.schema.keys import number, of_kind

MAX_CELLS = 20_000
_FREE_TEXT = (*of_kind("text"), *(key for key in STATED if key.endswith(".label")))
_MEANT_AS_GRAMMAR = re.compile(r"^[\[{]|^(range|choice|glob)\s*\(")


@dataclass(frozen=True)
class Axis:
    """The values that one key takes in a sweep.

    With `add`, the key came with `+`, and so may be one that no YAML file has. A `typed` axis came
    from the command line.
    """

    values: tuple[Any, ...]
    add: bool = False
    typed: bool = False


Axes = dict[str, Axis]
"""The axes of one grid, by key. Its cells are all combinations of their values."""


def parse(arguments: list[str], catalog: Catalog) -> Axes:
    """Return the axes that the command line's `arguments`, each `KEY=VALUE`, set."""
    grid: Axes = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        key = name.lstrip("+~")
        if name.startswith("~"):
            text = "null"
        elif not (equals and key):
            raise ValueError(f"{argument!r} is not an override: write KEY=VALUE, as in d=50.")
        if key in grid:
            raise ValueError(f"The key {key} is given twice: for several values, write {key}=A,B.")
        grid[key] = Axis(values(key, text, catalog), add=name.startswith("+"), typed=True)
    return with_link(grid)


def with_link(grid: Axes) -> Axes:
    """Return `grid` with its key `link` spelled out, as the teacher `formula` and its setting."""
    if "link" in grid:
        if grid.get("teacher", Axis(("formula",))).values != ("formula",):
            raise ValueError("link chooses teacher=formula: leave out either link or teacher.")
        grid = {"teacher": replace(grid["link"], values=("formula",))} | grid
    return {"teacher." * (key.split(".")[0] == "link") + key: one for key, one in grid.items()}


def values(key: str, text: str, catalog: Catalog) -> tuple[Any, ...]:
    """Return the values of `key` that `text` stands for, as in `8,12` or `range(5)`."""
    is_quoted = text.startswith(("'", '"'))
    if "${" in text and not is_quoted and not text.startswith("["):
        return (text,)  # the grammar has no nested interpolations
    if key in _FREE_TEXT and not is_quoted and text != "null":
        return (text,)
    options = sorted(catalog.options(key)) if text.startswith("glob(") else []
    try:
        yaml_file.check_numerals(text, in_yaml=False)
        found = hydra_api.parse_values(text, options, MAX_CELLS + 1)
    except hydra_api.NotInGrammar as error:
        if is_path(key):  # with accents or brackets that the grammar refuses
            return tuple(part.strip() for part in text.split(","))
        if (parts := _formulas(text)) is not None:
            return tuple(parts)
        raise ValueError(
            f"Cannot read {key}={text}: write a list as [1,2], several values as 1,2, and text "
            "in quotes."
        ) from error
    except ValueError as error:
        raise ValueError(f"Cannot read {key}={text}: {error}") from error
    if len(found) > MAX_CELLS:
        raise ValueError(f"{key}={text} has more values than the limit of {MAX_CELLS:,} cells.")
    return tuple(found)


def _formulas(text: str) -> list[Any] | None:
    """Return the values in a `text` that the grammar refuses, or None if it was meant as grammar.

    They are formulas or other plain text, and lists of those. A comma within brackets parts none.
    """
    depths = accumulate((sign in "([") - (sign in ")]") for sign in text)
    signs = list(zip(text, depths, strict=True))
    if "," in text and signs[-1][1]:
        return None
    found: list[Any] = []
    for part in "".join("\0" if one == (",", 0) else one[0] for one in signs).split("\0"):
        if (part := part.strip()).startswith("[") and part.endswith("]"):
            found.append(_formulas(part[1:-1]))
        elif not part or _MEANT_AS_GRAMMAR.search(part):
            return None
        elif number(part) is not None or part[0] == part[-1] in "'\"":
            found += hydra_api.parse_values(part, [], 1)
        else:
            found.append(part)
    return None if None in found else found

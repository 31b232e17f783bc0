"""From a command's study and overrides to checked cells. Nothing heavy is imported."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from fpca.harness.config import hydra_api, overrides, resolve, study
from fpca.harness.config.catalog import Catalog
from fpca.harness.config.composer import Composer
from fpca.harness.config.overrides import Axes, Axis
from fpca.harness.spec import STATED, Spec, nodes
from fpca.schema.keys import GROUPS, KEYS, of_kind, role
from fpca.schema.names import unknown

_OPEN = ("stop_when", "probes")
_TEXT_KEYS = of_kind("text")


@dataclass(frozen=True)
class Request:
    """What a command asks for.

    `typed` are the keys that the command line set. The `hydra` node of `config` holds the launcher
    and the log folder. A `store` of None is the usual one.
    """

    study: str
    description: str
    specs: list[Spec]
    typed: set[str]
    config: DictConfig
    catalog: Catalog
    store: str | Path | None = None


def read(
    name: str | None,
    arguments: list[str] | dict[str, Any],
    folders: list[Path],
    *,
    sweep: bool,
    store: str | Path | None = None,
) -> Request:
    """Return the checked request of a command, or raise `ValueError` with its mistake.

    It starts from the study or the file of this `name`, if any. The `arguments` are overrides, or
    the content of a study file that acts as they do. Only in a `sweep` may an override have several
    values. `folders` are those of `--config-dir`.
    """
    path = Catalog.of(folders).study(name) if name else None
    catalog = Catalog.of([*folders, *([path.parent] if path else [])])
    with hydra_api.plain_errors():
        composer = Composer(catalog, store)
        grids, typed = _grids(study.StudyReader(composer), path, arguments, sweep)
        shared = _take_shared(grids)
        title, description = (
            KEYS[key].check(key, shared.pop(key, Axis((KEYS[key].default,))).values[0])
            for key in ("study", "description")
        )
        cells = study.cells(grids)
        config = composer.hydra(shared, resolve.named(cells[0]))
        hydra_api.activate(config)
        axes = {key: axis for cell in cells for key, axis in cell.items()}
        _check_known(composer, cells, axes)
        specs, used = zip(*(resolve.spec(composer, cell) for cell in cells), strict=True)
        # A study's key may belong to an option that the command line has replaced.
        is_narrowed = any(key in GROUPS or key == "samples" for key in typed)
        for key in sorted(axes.keys() - set().union(*used)):
            if axes[key].typed or not is_narrowed:
                raise ValueError(_why_unused(key, specs, composer))
    laws = {spec.choices.get("noise_law") for spec in specs} - {KEYS["noise_law"].default}
    if "noise_law" in typed and laws and not any(spec.config["noise"] for spec in specs):
        raise ValueError("noise_law has no effect without noise: add a level, such as noise=0.3.")
    for unread in catalog.primaries() - {path and path.resolve()}:
        print(f"fpca: {unread} is not read; `fpca sweep` runs it as a study.", file=sys.stderr)
    return Request(title, description, list(specs), typed, config, catalog, store)


def _grids(
    reader: study.StudyReader, path: Path | None, arguments: list[str] | dict[str, Any], sweep: bool
) -> tuple[list[Axes], set[str]]:
    """Return the grids of the study at `path` under the `arguments`, and the keys they set."""
    grids = reader.read(path) if path else [{}]
    if isinstance(arguments, dict):
        given = reader.grids(arguments)
        given = [{key: replace(axis, typed=True) for key, axis in one.items()} for one in given]
    else:
        typed = overrides.parse(arguments, reader.catalog)
        for key in (key for key, axis in typed.items() if len(axis.values) > 1 and not sweep):
            raise ValueError(
                f"{key} has several values: add -m to sweep, or write a list as [A,B]."
            )
        grids, *given = reader.include(grids, typed)
    return [one for axes in given for one in study.override(grids, axes)], set().union(*given)


def _take_shared(grids: list[Axes]) -> Axes:
    """Remove the settings that belong to the command as a whole."""
    shared: Axes = {}
    for grid in grids:
        for key in [
            key for key in grid if key in _TEXT_KEYS or key.startswith(("hydra.", "hydra/"))
        ]:
            axis = grid.pop(key)
            if shared.setdefault(key, axis) != axis or (key in _TEXT_KEYS and len(axis.values) > 1):
                raise ValueError(f"{key} must be the same for all cells.")
    return shared


def _check_known(composer: Composer, cells: list[Axes], axes: Axes) -> None:
    """Refuse a key among the `axes` of the `cells` that no option has."""
    top = [*KEYS, "link", "hydra/launcher", *(f"search.{key}" for key in KEYS["search"].default)]
    known = {*top, *STATED}
    for cell in {str(resolve.chosen(cell)): cell for cell in cells}.values():
        for group, node in resolve.base(composer, cell)[1].items():
            known.update(key for key, _ in nodes(group, node) if group in GROUPS)
    for key, axis in (pair for cell in cells for pair in cell.items()):
        known.update(part for part, _ in nodes(key, axis.values[0]) if part != key)
    references = str([axis.values for cell in cells for axis in cell.values()])
    for key, axis in axes.items():
        head = key.partition(".")[0]
        is_free = head in _OPEN or (head in GROUPS and axis.add) or "${" + key + "}" in references
        if not (is_free or key in known or key in composer.defaults):
            nested = [name for name in composer.defaults if name.partition(".")[2] == key]
            message = unknown("key", key, nested or [*top, *composer.defaults])
            hint = " To add a keyword that the YAML file lacks, put + before it." * (head in GROUPS)
            raise ValueError(message + hint)


def _why_unused(key: str, specs: Sequence[Spec], composer: Composer) -> str:
    """Return the message for a `key` that none of the `specs` uses."""
    head, _, rest = key.partition(".")
    if head == "search":
        return "The keys under search have no effect without samples=search."
    if any(head in spec.choices for spec in specs):
        owners = " or ".join(f"{head}={name}" for name in sorted(composer.defaults.get(key, ())))
        return f"No {head} in this command has the key {rest}{f'; {owners} does' * bool(owners)}."
    if role(head) == "task":
        return f"{key} has no effect, since a table brings its own {head}: leave it out."
    names = " and ".join(sorted({f"estimator={spec.choices['estimator']}" for spec in specs}))
    return f"{key} has no effect, since there is no {head} in {names}: leave it out."

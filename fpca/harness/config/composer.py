"""Composing configs.

Hydra takes a tenth of a second for each, so it runs for a command's first cell, and then only for
each choice of options among which one reaches beyond its own group.
"""

import codecs
import copy
import math
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from fpca.harness.config import hydra_api, yaml_file
from fpca.harness.config.catalog import Catalog, built_in
from fpca.harness.config.overrides import Axes
from fpca.harness.spec import TOLD, TOLD_MARK, nodes
from fpca.schema.keys import GROUPS, KEYS, MAX_RUNGS, show
from fpca.schema.names import unknown
from fpca.store import locate

_UNSUPPORTED = {
    "hydra.searchpath": "give the folder of your configs by --config-dir",
    "hydra.sweeper.params": "write KEY=A,B, or put the grid in a study file",
    "hydra.callbacks": "a probe can act after each fit",
}


def ladder(d: int, first: float, last: float, ratio: float = 2) -> list[int]:
    """Return the sample sizes first·d, ratio·first·d, … up to last·d.

    A longer ladder keeps the rungs of a shorter one, so extending it reuses every stored point.
    """
    numbers = all(isinstance(value, int | float) for value in (d, first, last, ratio))
    if not (numbers and 0 < first <= last < math.inf and ratio > 1):
        raise ValueError(
            "A ladder is ${ladder:${d},FIRST,LAST,RATIO}: 0 < FIRST ≤ LAST, RATIO > 1."
        )
    # The allowance lets a rounded ratio, such as 1.4143, still end at `last`.
    rungs = 1 + math.floor(math.log(last / first) / math.log(ratio) + 0.01)
    if rungs > MAX_RUNGS:
        raise ValueError(f"The ladder has {rungs:,} rungs; the limit is {MAX_RUNGS}.")
    return [max(1, round(d * first * ratio**step)) for step in range(rungs)]


def told(fact: str, needed: object = True) -> str | None:
    """Return the mark that stands for `fact` until the cell's teacher has been built.

    If the setting for which it is `needed` is null, nothing is told.
    """
    if fact not in TOLD:
        raise ValueError(unknown("fact about the teacher", fact, TOLD))
    return None if needed is None else TOLD_MARK + fact


class Composer:
    """Composes configs from the options of a `catalog`, for a `store` or else the usual one."""

    def __init__(self, catalog: Catalog, store: str | Path | None = None) -> None:
        OmegaConf.register_new_resolver("ladder", ladder, replace=True)
        OmegaConf.register_new_resolver("told", told, replace=True)
        # Cached, so that it stays the same after Hydra has changed the working directory.
        OmegaConf.register_new_resolver(
            "store", lambda: str(locate(store).home), replace=True, use_cache=True
        )
        self.catalog = catalog
        # The estimator comes last, so that it can choose its own defaults for the other groups.
        groups = sorted(GROUPS, key=lambda group: group == "estimator")
        self._usual = {group: KEYS[group].default for group in groups}
        self._settings = {name: key.default for name, key in KEYS.items() if name not in GROUPS}
        self._primary = {
            "defaults": ["_self_", *({group: name} for group, name in self._usual.items())],
            **self._settings,
            "hydra": yaml_file.read(built_in("conf") / "config.yaml")["hydra"],
        }
        self._plain: dict[tuple[str, ...], tuple[dict[str, str], dict[str, Any]]] = {}
        self._read = cache(yaml_file.read)
        self.shapes: dict[str, tuple[int, int]] = {}
        """The rows and the d of each table, by its config, so that its cells load it once."""

    @cached_property
    def defaults(self) -> dict[str, dict[str, Any]]:
        """The value that each option gives to a key such as `net.resolution`, by key."""
        found: dict[str, dict[str, Any]] = {}
        for group in GROUPS:
            for option, path in self.catalog.options(group).items():
                content = self._read(path)
                node = content if "_target_" in content else content.get(group, content)
                for key, value in nodes(group, node):
                    if not key.endswith((".defaults", "._target_", "._partial_")):
                        found.setdefault(key, {})[option] = value
        return {key: values for key, values in found.items() if key not in GROUPS}

    def base(self, choices: dict[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
        """Return the option in every group, given some `choices`, and their unresolved config."""
        key = _key(choices)
        if key not in self._plain:
            options = self._usual | choices
            files = {group: self._own_node(group, name) for group, name in options.items()}
            if None in files.values():
                self._compose(choices, {})
            else:
                self._plain[key] = {g: options[g] for g in GROUPS}, self._settings | files
        return copy.deepcopy(self._plain[key])

    def hydra(self, settings: Axes, options: dict[str, Any]) -> DictConfig:
        """Return a config whose `hydra` node has the `settings`, such as the launcher.

        It is composed with the `options` of the first cell, which then needs no second composition.
        """
        for key in (key for key, axis in settings.items() if len(axis.values) != 1):
            raise ValueError(f"{key} takes one value: Hydra's own settings cannot be swept.")
        for name, advice in _UNSUPPORTED.items():
            if any(key.startswith(name) for key in settings):
                raise ValueError(f"fpca does not take {name} here: {advice}.")
        choices = {key: axis.values[0] for key, axis in settings.items() if "/" in key}
        config = self._compose(options, choices)
        for key, axis in settings.items():
            if key in choices:
                continue
            try:
                OmegaConf.update(config, key, axis.values[0], force_add=axis.add)
            except (AttributeError, KeyError) as error:
                is_the_launchers = key.startswith("hydra.launcher.")
                launcher = settings.get("hydra/launcher")
                if is_the_launchers and launcher is None:
                    raise ValueError(
                        f"{key} needs a launcher, such as hydra/launcher=joblib."
                    ) from error
                if is_the_launchers and launcher and launcher.typed and not axis.typed:
                    continue  # the study's, for a launcher that the command line has replaced
                parent = key.rpartition(".")[0]
                siblings = (f"{parent}.{name}" for name in OmegaConf.select(config, parent) or ())
                raise ValueError(unknown("key", key, siblings)) from error
        return config

    def _compose(self, options: dict[str, Any], of_hydra: dict[str, Any]) -> DictConfig:
        """Return the config of these choices, and remember all but its `hydra` node for `base`."""
        for group, name in (self._usual | options).items():
            self._own_node(group, name)
        folders, key = [*self.catalog.roots, built_in("conf")], _key(options)
        config = hydra_api.compose(self._primary, folders, key + _key(of_hydra))
        plain = hydra_api.to_plain(config, resolve=False)
        hydra = plain.pop("hydra")
        if hydra["sweeper"].get("params"):
            raise ValueError(
                f"The file of {' or '.join(key) or 'an option'} holds hydra.sweeper.params. "
                "An option is one setting: put the grid in a study file."
            )
        chosen = hydra["runtime"]["choices"]
        for group in (group for group in GROUPS if chosen[group] in self.catalog.options(group)):
            self._own_node(group, chosen[group])  # which another option may have chosen
        self._plain[key] = {group: chosen[group] for group in GROUPS}, plain
        return config

    def _own_node(self, group: str, name: object) -> dict[str, Any] | None:
        """Check an option's file. Return its content, or None if it may reach beyond its group."""
        path = self.catalog.option(group, name)
        content, saved = self._read(path), path.read_bytes()
        if b"\0" in saved or (saved.startswith(codecs.BOM_UTF8) and b"@package" in saved):
            raise ValueError(f"Hydra misreads {path}: save it as UTF-8 without a byte-order mark.")
        return None if "defaults" in content or b"@package" in saved else content


def _key(choices: dict[str, Any]) -> tuple[str, ...]:
    return tuple(sorted(f"{group}='{show(name)}'" for group, name in choices.items()))

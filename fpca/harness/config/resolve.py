"""From the overrides of one cell to its resolved and checked config."""

import copy
import itertools
from dataclasses import replace
from typing import Any

from omegaconf import DictConfig, OmegaConf

from fpca.harness.config.composer import Composer
from fpca.harness.config.hydra_api import to_plain
from fpca.harness.config.overrides import Axes, Axis
from fpca.harness.spec import STATED, STATEMENTS, STATING, Spec, is_token, mapped
from fpca.schema import keys
from fpca.schema.keys import GROUPS, KEYS, number, show

_BROUGHT_BY_A_TABLE = ("inputs", "subspace")


def spec(composer: Composer, cell: Axes) -> tuple[Spec, set[str]]:
    """Return the spec of a `cell`, which is axes of one value each, and the keys that it uses."""
    choices, config = base(composer, cell)
    applied = {group: choices[group] for group in GROUPS if group in cell}
    for key in sorted(cell, key=lambda key: key.count(".")):  # a mapping, and then its parts
        if key not in GROUPS and _set(config, key, cell[key]):
            applied[key] = cell[key].values[0]
    unused = {group for group in GROUPS if not uses(config, group)}
    node = OmegaConf.create(config)
    node.d = KEYS["d"].check("d", node.d)  # first, since the ladder refers to it
    teacher = keys.component(f"teacher={choices['teacher']}", to_plain(node.teacher))
    rows = _fit_to_table(composer, node, teacher, cell)
    if rows:
        unused |= {group for group in _BROUGHT_BY_A_TABLE if choices[group] == KEYS[group].default}
    choices = {group: option for group, option in choices.items() if group not in unused}
    stated = {group: _take_statements(group, node) for group in STATING if group in choices}
    given = {key: to_plain(node[key]) for key in (*choices, *keys.of_kind("setting", "plan"))}
    made = Spec.of(choices, given, rows or keys.MAX_N)
    unused |= set() if made.search else {"search"}
    used = {key: one for key, one in applied.items() if key.partition(".")[0] not in unused}
    overrides = [word for key, one in used.items() for word in _typed(key, one)]
    return replace(made, overrides=overrides, stated=stated), set(used)


def chosen(cell: Axes) -> dict[str, Any]:
    """Return the options that the `cell` itself chooses, by group."""
    return {group: cell[group].values[0] for group in GROUPS if group in cell}


def named(cell: Axes) -> dict[str, Any]:
    """Return those of the `cell`'s own options that have a YAML file, by group."""
    return {group: one for group, one in chosen(cell).items() if not isinstance(one, dict)}


def base(composer: Composer, cell: Axes) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the `cell`'s option in each group, and the config that those options make.

    An option that is written out in the study takes the name of its target.
    """
    inline = {group: one for group, one in chosen(cell).items() if isinstance(one, dict)}
    choices, config = composer.base(named(cell))
    for group, node in inline.items():
        config[group] = copy.deepcopy(keys.component(group, node))
        choices[group] = _name("_target_", node["_target_"])
    return choices, config


def uses(config: dict[str, Any], group: str) -> bool:
    """Return whether the estimator of an unresolved `config` uses the `group`."""
    return group not in ("filter", "net") or "${" + group in str(config["estimator"])


def _typed(key: str, value: Any) -> list[str]:
    """Return an override in words. A component is its name, followed by its own settings."""
    if not (isinstance(value, dict) and "_target_" in value):
        return [f"{key}={show(mapped(value, _name))}"]
    own = (_typed(f"{key}.{name}", one) for name, one in value.items() if name[0] != "_")
    return [f"{key}={_name('_target_', value['_target_'])}", *itertools.chain(*own)]


def _name(key: str, value: Any) -> Any:
    """Return the name of the target or the object that `value` is, or else that value."""
    if not is_token(value):
        return value.rpartition(".")[2] if key == "_target_" else value
    from fpca.harness.identity.live import known  # slow, and loaded by now

    return known[value].name


def _set(config: dict[str, Any], key: str, axis: Axis) -> bool:
    """Set the key, unless this cell's component has none such. A number is a place in a list."""
    *parents, last = key.split(".")
    add = axis.add or key.partition(".")[0] not in GROUPS or key in STATED
    holder: Any = config
    for name in parents:
        if add and isinstance(holder, dict) and holder.get(name) is None:
            holder[name] = {}
        place = _place(holder, name)
        holder = None if place is None else holder[place]
    if add and isinstance(holder, dict):
        holder.setdefault(last, None)
    if (place := _place(holder, last)) is None:
        if add:
            raise ValueError(f"Cannot set {key}: {'.'.join(parents)} is not a mapping.")
        return False
    default, value = holder[place], copy.deepcopy(axis.values[0])
    if isinstance(default, bool) and key not in KEYS and "${" not in str(value):
        keys.switch(key, value)
    is_part = key == "search" and isinstance(value, dict)
    holder[place] = default | value if is_part else _like(default, value)
    return True


def _place(holder: Any, name: str) -> Any:
    """Return the key or the index of `holder` that is spelled `name`, or None if it has none."""
    places = range(len(holder)) if isinstance(holder, list) else holder
    is_holder = isinstance(holder, list | dict)
    return next((place for place in places if str(place) == name), None) if is_holder else None


def _like(default: Any, value: Any) -> Any:
    """Return `value` in the numeric type of `default`, so that 4, 4.0 and 4e0 make one cell."""
    if isinstance(value, list):
        item = default[0] if isinstance(default, list) and default else None
        return [_like(item, each) for each in value]
    if number(default) is not None and not isinstance(default, str) and number(value) is not None:
        value = number(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if isinstance(default, float):
        return float(f"{value:.12g}")
    if isinstance(value, int):
        return value
    value = float(f"{value:.12g}")
    # With no default to go by, 1.0 stays: scikit-learn reads it as a share, and 1 as a count.
    return int(value) if value.is_integer() and (isinstance(default, int) or value > 1) else value


def _take_statements(group: str, node: DictConfig) -> dict[str, Any]:
    """Remove the `label` and `csq` from the config of a `group` in `node`, and return them."""
    own = node[group] if isinstance(node[group], DictConfig) else {}
    stated = {key: one for key in STATEMENTS if (one := own.pop(key, None)) is not None}
    return {
        key: keys.switch(f"{group}.csq", one) if key == "csq" else show(to_plain(one))
        for key, one in stated.items()
    }


def _fit_to_table(
    composer: Composer, node: DictConfig, teacher: dict[str, Any], cell: Axes
) -> int | None:
    """If the teacher is a table, take d and the ladder's end from it, and return its rows."""
    if not (teacher["_target_"].startswith("fpca.") and teacher["_target_"].endswith("table")):
        return None
    from fpca.harness.trial.build import table_shape  # slow, and only a table needs it

    if (key := repr(teacher)) not in composer.shapes:
        composer.shapes[key] = table_shape(teacher)
    rows, d = map(int, composer.shapes[key])
    if "d" in cell and node.d != d:
        raise ValueError(f"d comes from the table, which has {d} inputs: leave d={node.d} out.")
    node.d = d
    if node.samples == "all":
        node.samples = [rows]
    elif "samples" not in cell and isinstance(ladder := to_plain(node.samples), list):
        node.samples = [*(n for n in ladder if n < rows), rows]
    return rows

"""A cell's resolved config, checked and spelled in one way."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from fpca.formula import is_scaled, scaled
from fpca.schema.keys import GROUPS, KEYS, MAX_N, of_kind
from fpca.store import Plan

TOLD = (
    *("k", "lipschitz", "bound", "widths", "network", "link", "teacher", "subspace"),
    *("noise", "draw"),
)
"""The facts of `${told:FACT}`. `lipschitz` and `bound` are the lecture's Λ and B. `link` reads k
coordinates, and `network` and `teacher` all d. `draw` is None unless the labels are random, and
`noise` is the `LabelNoise`."""
TOLD_MARK, OBJECT_MARK = "told:", "object:"
STATEMENTS = ("label", "csq")
"""The keys with which an estimator's or a filter's YAML file states its name and its class."""
STATING = ("filter", "estimator")
STATED = tuple(f"{group}.{key}" for group in STATING for key in STATEMENTS)
"""Those keys in full. They are no part of a cell's identity."""
_SCALING = ("noise", "outliers", "samples", "search", "stop_when")


@dataclass(frozen=True)
class Spec:
    """All that is needed to compute a cell.

    `choices` names the option in each group that the cell uses. `config` holds their settings, the
    top-level ones such as `d`, and `trace`. `samples`, `stop_when` and `search` are those of its
    `Plan`. The `overrides` are for people to read, and `stated` has the `label` and `csq` that the
    YAML files give, by group.
    """

    choices: dict[str, str]
    config: dict[str, Any]
    samples: list[int]
    stop_when: dict[str, float]
    search: dict[str, Any] | None = None
    overrides: list[str] = field(default_factory=list)
    stated: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, choices: dict[str, str], given: Mapping[str, Any], most: int = MAX_N) -> "Spec":
        """Return the spec of a resolved config, or raise `ValueError` with its mistake.

        A top-level key that is not `given` has its default. A search may try n up to `most`.
        """
        config = {
            group: KEYS[group].check(f"{group}={option}", given[group])
            for group, option in choices.items()
        }
        for key in of_kind("setting", "plan"):
            value = given.get(key, KEYS[key].default)
            found = _evaluated(value, config["d"], key == "samples") if key in _SCALING else value
            config[key] = KEYS[key].check(key, found)
            if is_scaled(value) and KEYS[key].kind == "setting":
                config[key] = value  # as it was typed, so that it is one setting across d
        samples, search, stop_when = map(config.pop, ("samples", "search", "stop_when"))
        if samples == "all":
            raise ValueError("samples=all means all training rows of a table: use teacher=table.")
        if samples != "search":
            return cls(choices, config, samples, stop_when)
        if not stop_when:
            raise ValueError(
                "samples=search looks for the n at which a fit succeeds: say what success is, "
                "as in stop_when.overlap=0.8 or stop_when.test_loss=0.1."
            )
        for bound in ("low", "high"):
            search[bound] = max(round(min(search[bound] * config["d"], most)), 1)
        return cls(choices, config, [], stop_when, search)

    @classmethod
    def stored(cls, text: str, settings: Mapping[str, Any]) -> "Spec":
        """Return the spec of a stored run, from the `text` of its config and its `settings`."""
        given = yaml.safe_load(text)
        return cls.of({group: settings[group] for group in GROUPS if group in given}, given)

    @property
    def plan(self) -> Plan:
        """What the cell is to fit, as the store keeps it."""
        return Plan(self.samples, self.stop_when, search=self.search, trace=self.config["trace"])

    def yaml(self) -> str:
        """Return the whole config as YAML."""
        sizes: dict[str, Any] = {"samples": self.samples}
        if self.search:
            bounds = {key: self.search[key] / self.config["d"] for key in ("low", "high")}
            sizes = {"samples": "search", "search": self.search | bounds}
        content = {**self.config, **sizes, "stop_when": self.stop_when}
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)

    def leaves(self) -> Iterator[tuple[str, Any]]:
        """Yield each dotted key on which the results depend, with its value.

        The filter and the net appear once, as groups, and not again within the estimator.
        """
        groups = [self.config[group] for group in ("filter", "net") if group in self.config]
        for key, node in self.config.items():
            if key == "estimator":
                node = {name: value for name, value in node.items() if value not in groups}
            if node != {} and KEYS[key].kind != "plan":
                yield from (pair for pair in nodes(key, node) if not _parts(pair[1]))


def nodes(key: str, node: Any) -> Iterator[tuple[str, Any]]:
    """Yield the config `node` under its `key`, and then each of its parts under a dotted key."""
    yield key, node
    for name, part in _parts(node).items():
        yield from nodes(f"{key}.{name}", part)


def scalars(key: str, node: Any) -> Iterator[tuple[str, Any]]:
    """Yield each single value within the config `node`, with the dotted key that holds it."""
    if not isinstance(node, dict | list):
        yield key, node
        return
    for name, part in node.items() if isinstance(node, dict) else enumerate(node):
        yield from scalars(f"{key}.{name}" if _parts(node) else key, part)


def mapped(node: Any, change: Callable[[str, Any], Any], key: str = "") -> Any:
    """Return a copy of `node` with `change(key, value)` in place of each scalar value."""
    if isinstance(node, dict):
        return {name: mapped(value, change, str(name)) for name, value in node.items()}
    if isinstance(node, list):
        return [mapped(item, change, key) for item in node]
    return change(key, node)


def is_token(value: Any) -> bool:
    """Return whether `value` stands for a Python object."""
    return isinstance(value, str) and bool(re.fullmatch(rf"{OBJECT_MARK}\w*:[\da-f]{{16}}", value))


def is_path(key: str) -> bool:
    """Return whether `key` names files, as `teacher.path` and `weights_path` do."""
    return key.endswith(("path", "paths"))


def _evaluated(node: Any, d: int, is_whole: bool) -> Any:
    """Return `node` with the value of each formula in d."""

    def value(text: str) -> float:
        return round(scaled(text, d)) if is_whole else scaled(text, d)

    return mapped(node, lambda _, one: value(one) if is_scaled(one) else one)


def _parts(node: Any) -> dict[Any, Any]:
    """Return the parts of a mapping, or of a list that holds one. Any other list is one value."""
    if isinstance(node, list) and any(map(_parts, node)):
        return dict(enumerate(node))
    return node if isinstance(node, dict) else {}

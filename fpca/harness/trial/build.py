"""The objects that a cell's config names."""

import copy
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

import numpy as np

from fpca.data import Gaussian, InputLaw, LabelNoise, Synthetic, Task
from fpca.formula import is_scaled, scaled
from fpca.harness.identity import live
from fpca.harness.spec import TOLD_MARK, Spec, is_token, nodes
from fpca.harness.trial import scaling
from fpca.numerics.seeding import seeded
from fpca.schema.names import unknown
from fpca.teachers import Teacher, at_random

Told = Callable[[str], Any]
_STREAMS = ("teacher", "data", "test", "estimator", "probes", "subspace")


class Components:
    """Builds a cell's task, sources and estimator. Each stream of randomness depends on `seed`.

    Teachers are cached, so `key` must change with the teacher's code and files.
    """

    def __init__(self, spec: Spec, key: str) -> None:
        self.config = config = spec.config
        for name, value in nodes("", config):  # first, so that a plug-in's PyTorch is seeded too
            if name.endswith("._target_") and not is_token(value):
                target(value)
        node = json.dumps(config["teacher"], sort_keys=True)
        made = _teacher_or_task(node, config["d"], config["seed"], key)
        law = self._build(config.get("noise_law", "gaussian"))
        sizes = config["noise"], config.get("outliers", 0.0)
        level, share = (scaled(one, config["d"]) if is_scaled(one) else one for one in sizes)
        noise = LabelNoise(level, law, share)
        with self.seeded("subspace"):
            self.task = _task(self._placed(made), self._build(config.get("inputs")), noise)

    def rng(self, stream: str) -> np.random.Generator:
        """Return a new generator at the start of the named stream."""
        return np.random.default_rng(_seed(self.config["seed"], stream))

    def seeded(self, stream: str) -> AbstractContextManager[None]:
        """Return a context within which the global generators follow the named stream."""
        return seeded(_seed(self.config["seed"], stream))

    def source(self, n: int, node: dict[str, Any] | None = None) -> Any:
        """Return the cell's source of n samples or, if a `node` is given, the one it names."""
        seed = _seed(self.config["seed"], "data")
        source = self._build(
            node or self.config["source"], self.told, task=self.task, n=n, seed=seed
        )
        may_skip_whitening = self._whiten(self.config["estimator"].get("whiten")) is False
        if not (source.in_memory or self.task.is_isotropic or may_skip_whitening):
            raise ValueError(
                "These inputs need whitening, which needs their rows in memory: use source=rows, "
                "or estimator.whiten=false to fit them as they are."
            )
        return source

    def estimator(self) -> Any:
        """Return a new estimator, with `whiten` and `random_state` filled in at every depth."""
        seed = int(self.rng("estimator").integers(2**31))
        node = self._filled(self.config["estimator"], seed)
        estimator = self._build(node, self.told)
        # A function may have made it, or its parts, without a node for each.
        parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
        unseeded = [
            key
            for key, value in parameters.items()
            if (key.endswith("__random_state") and value is None)
            or (key == "random_state" and node.get(key) is None)
        ]
        if unseeded:
            estimator.set_params(**dict.fromkeys(unseeded, seed))
        return estimator

    def component(self, key: str) -> Any:
        """Return the object that the config holds under `key`."""
        return self._build(self.config[key], self.told)

    def told(self, name: str) -> Any:
        """Return the value of `${told:name}`, or raise `ValueError` if the task has none."""
        if name == "noise":
            return self.task.noise
        # As it was made, the teacher's link reads whitened coordinates, as an estimator does.
        teacher = self.task.standard_teacher or self.task.teacher
        if teacher is None:
            untold = "estimator=filtered_pca filter=adaptive net=fitted"
            example = "estimator.n_components=2" if name == "k" else untold
            raise ValueError(
                f"A table has no teacher, so ${{told:{name}}} has no value. Set that key "
                f"yourself, or use a method that is not told it, as in {example}."
            )
        if name in ("teacher", "network", "subspace") and not self.task.is_isotropic:
            raise ValueError(
                f"${{told:{name}}} would not hold for whitened inputs: use isotropic inputs such "
                "as inputs=gaussian, or a method that is not told the teacher."
            )
        if name == "link" and not teacher.is_low_rank:
            raise ValueError(
                "This network depends on more than its k leading directions, so it has no link "
                "on them to tell: use teacher.rank=full, or a method that is not told the link."
            )
        return teacher if name == "teacher" else getattr(teacher, name)

    def facts(self) -> dict[str, Any]:
        """Return what follows from the settings and is logged with the run."""
        facts: dict[str, Any] = {}
        if self.task.description:
            facts["teacher.description"] = self.task.description
        if self.task.teacher:
            facts["teacher.k"] = self.task.teacher.k
        if f"{TOLD_MARK}lipschitz" in json.dumps(self.config):
            facts["told.lipschitz_is_exact"] = self.told("lipschitz_is_exact")
        return facts

    def _build(self, node: Any, told: Told | None = None, /, **extra: Any) -> Any:
        return _build(node, self.config["d"], told or _nothing_told, **extra)

    def _whiten(self, setting: Any) -> Any:
        """Return what an estimator's key `whiten` means on this task."""
        if setting is None:
            return not self.task.is_isotropic
        return self.task.teacher is None if setting == "tables" else setting

    def _filled(self, node: Any, seed: int) -> Any:
        """Return the `node` with each `whiten` decided, and the `seed` for each unseeded target."""
        if isinstance(node, list):
            return [self._filled(item, seed) for item in node]
        if not isinstance(node, dict):
            return node
        filled = {key: self._filled(value, seed) for key, value in node.items()}
        if "_target_" in node:
            if "whiten" in node:
                filled["whiten"] = self._whiten(node["whiten"])
            if node.get("random_state") is None and _takes_a_seed(node):
                filled["random_state"] = seed
        return filled

    def _placed(self, made: Teacher | Task) -> Teacher | Task:
        """Return the teacher on the subspace that the config asks for."""
        node = self.config.get("subspace")
        if node is None or target(node["_target_"]) is at_random:
            return made
        if not isinstance(made, Teacher):
            raise ValueError("A table has no teacher to place: leave the key subspace out.")
        placed = self._build(node, teacher=made, rng=self.rng("subspace"))
        if not isinstance(placed, Teacher):
            raise ValueError("The function of a subspace must return teacher.placed(subspace).")
        return placed


def target(name: str) -> Any:
    """Return the function or class that a `_target_` names."""
    if is_token(name):
        return live.known[name].value()
    try:
        with seeded(np.random.SeedSequence(0)):  # a module may draw as it is imported
            return resolve_name(name)
    except (Exception, SystemExit) as error:
        # A user's file loses to an installed module of its name: say which one was read.
        file = getattr(sys.modules.get(name.partition(".")[0]), "__file__", None)
        place = f" from {file}" if file else ""
        raise ValueError(f"Cannot import {name}{place}: {type(error).__name__}: {error}") from error


def table_shape(node: dict[str, Any]) -> tuple[int, int]:
    """Return the number of training rows and d of the table that a teacher's config names."""
    table = _build(node, 0, _nothing_told, d=None, rng=np.random.default_rng(0))
    return table.max_rows, table.d


def _seed(seed: int, stream: str) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(_STREAMS.index(stream),))


@lru_cache(maxsize=32)
def _teacher_or_task(node: str, d: int, seed: int, _key: str) -> Teacher | Task:
    with seeded(stream := _seed(seed, "teacher")):
        made = _build(json.loads(node), d, _nothing_told, d=d, rng=np.random.default_rng(stream))
    if not isinstance(made, Teacher | Task):
        raise ValueError("A teacher's function must return a Teacher: see fpca.teachers.embed.")
    if made.d != d:
        raise ValueError(f"The teacher has {made.d} inputs, but d={d}: set d={made.d}.")
    return made


def _task(made: Teacher | Task, inputs: InputLaw | None, noise: LabelNoise) -> Task:
    if not isinstance(inputs, InputLaw | None):
        raise ValueError("The config of inputs must name a subclass of fpca.data.InputLaw.")
    if isinstance(made, Teacher):
        return Synthetic(made, inputs, noise)
    if inputs not in (None, Gaussian()):
        raise ValueError("A table brings its own inputs: leave the key inputs out.")
    task = copy.copy(made)
    task.noise = noise
    return task


def _nothing_told(name: str) -> Any:
    raise ValueError(f"The task's own settings cannot use ${{told:{name}}}.")


def _build(node: Any, d: int, told: Told, /, **extra: Any) -> Any:
    """Return the object that `node` describes, called with the `extra` keywords too.

    It does what Hydra's `instantiate` does, but it does not copy each argument into a config,
    which a network that was told would not survive.
    """
    if isinstance(node, str) and node.startswith(TOLD_MARK):
        return told(node.removeprefix(TOLD_MARK))
    if is_token(node):
        return target(node)
    if isinstance(node, list):
        return [_build(item, d, told) for item in node]
    if not isinstance(node, dict):
        return node
    keywords = {k: one if k == "_target_" else _build(one, d, told) for k, one in node.items()}
    if "_target_" not in keywords:
        return keywords
    name, arguments = keywords.pop("_target_"), keywords.pop("_args_", [])
    is_partial = keywords.pop("_partial_", False)
    keywords.pop("_convert_", None)  # containers are plain already
    call = target(name)
    if is_token(name) and not (is_partial or isinstance(call, type | FunctionType)):
        if keywords:
            raise ValueError(
                f"Set {', '.join(keywords)} in the object itself, which is used as is."
            )
        return call
    parameters = _parameters(call)
    if parameters is not None and all(one.kind != one.VAR_KEYWORD for one in parameters.values()):
        for key in keywords.keys() - parameters.keys():
            raise ValueError(
                unknown(f"keyword of {name.split(':')[is_token(name)]}", key, parameters)
            )
    keywords = {k: scaling.at(d, one, (parameters or {}).get(k)) for k, one in keywords.items()}
    if is_partial and not extra:
        return partial(call, *arguments, **keywords)
    try:
        return call(*arguments, **keywords, **extra)
    except TypeError as error:
        if not extra and inspect.isfunction(call) and "required positional" in str(error):
            raise ValueError(
                f"{error}. To hand over the function, add `_partial_: true`."
            ) from None
        raise


def _takes_a_seed(node: dict[str, Any]) -> bool:
    call = target(node["_target_"])
    parameters = _parameters(call) or {}
    if hasattr(call, "get_n_splits") and "shuffle" in parameters:
        return bool(node.get("shuffle"))  # a splitter that does not shuffle refuses a seed
    return "random_state" in parameters


def _parameters(call: Callable[..., Any]) -> Mapping[str, inspect.Parameter] | None:
    try:
        return inspect.signature(call).parameters
    except (TypeError, ValueError):  # an object that is used as it is, or compiled code
        return None

"""`fpca limit`: from overrides to teachers, and from each teacher to what theory says of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fpca import theory
from fpca.core.filtering import AnyFilter
from fpca.data import Spiked, Synthetic, Task
from fpca.harness.config import request
from fpca.harness.running import cells
from fpca.harness.spec import Spec
from fpca.schema import keys
from fpca.teachers import Teacher

_OF_THE_TASK = (*keys.of_role("task"), "seed")
_KEYS = (*_OF_THE_TASK, "filter")


@dataclass(frozen=True, repr=False)
class Limit(theory.Assessment):
    """What theory says of one task. It prints as `fpca limit` does.

    Attributes
    ----------
    task
        The task in words.
    caveats
        A sentence on each part of the task that gives U away to some methods.
    """

    task: str
    caveats: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join([self.task, super().__str__(), *self.caveats])

    __repr__ = __str__


def limits(
    overrides: list[str] | dict[str, Any], folders: list[Path], level: float
) -> Iterator[Limit]:
    """Yield the limit of each task that the `overrides` ask for. All are checked before the first.

    `overrides` and `folders` are as for `request.read`. A test loss of `level` counts as learned.
    """
    asked = request.read(None, overrides, folders, sweep=True)
    for key in sorted(key for key in asked.typed if key.partition(".")[0] not in _KEYS):
        raise ValueError(
            f"A limit does not depend on {key}: it holds for every method, at any n/d. "
            f"The keys that count are {', '.join(_KEYS)}."
        )
    questions: dict[str, tuple[Spec, Task, Teacher, dict[str, AnyFilter]]] = {}
    for planned in cells.distinct(asked):
        spec, built = planned.spec, cells.components(planned.spec, planned.cell)
        question = spec, built.task, _teacher(built.task)
        *_, filters = questions.setdefault(_heading(spec, built.task), (*question, {}))
        if any(one.startswith("filter") for one in spec.overrides):
            filters[_words(spec, "filter", ["filter"])] = built.component("filter")
    for heading, (spec, task, teacher, filters) in questions.items():
        found = theory.assess(teacher, level, task.noise, own=filters)
        yield Limit(**vars(found), task=heading, caveats=tuple(_caveats(spec, task)))


def _teacher(task: Task) -> Teacher:
    """Return the teacher of a `task` for which the theory holds, on whitened inputs."""
    if not (isinstance(task, Synthetic) and task.standard_teacher):
        raise ValueError("A limit needs a known link, and a table has none: choose a teacher.")
    if not task.teacher.is_low_rank:
        raise ValueError(
            "This network depends on more than its k leading directions, and a limit needs a "
            "link on those alone: use teacher.rank=full."
        )
    if not (task.is_ideal or isinstance(task.inputs, Spiked)):
        raise ValueError("The limit is known only for x ~ N(0, I): use inputs=gaussian.")
    return task.standard_teacher


def _caveats(spec: Spec, task: Task) -> Iterator[str]:
    """Yield a sentence on each part of the task that gives U away to some methods."""
    if spec.choices.get("subspace", "random") != "random":
        yield (
            "U is not random here, so all this holds only for methods that ignore the basis.\n"
            "A method that looks at single coordinates can need far fewer samples."
        )
    if not task.is_isotropic:
        yield (
            "The inputs have a spike, so all this holds only for methods that whiten them first.\n"
            "A method that sees a spike which leans towards U can need far fewer samples."
        )


def _heading(spec: Spec, task: Task) -> str:
    words = "teacher=" + _words(spec, "teacher", _OF_THE_TASK)
    words = words.replace("teacher=formula teacher.link=", "link=")
    return words if task.description in words else f"{words} ({task.description})"


def _words(spec: Spec, group: str, names: Sequence[str]) -> str:
    """Return the option of `group`, followed by the other overrides under the `names`."""
    settings = [one for one in spec.overrides if re.split("[.=]", one)[0] in names]
    others = [one for one in settings if not one.startswith(f"{group}=")]
    return " ".join([spec.choices[group], *others])

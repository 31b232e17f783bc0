"""Choosing the run that counts for each cell, and telling versions of code and files apart.

A cell has several runs once `--force` or a change of code has made it run again.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from fpca.schema.names import listed
from fpca.schema.series import is_version
from fpca.store.records import MERGED, Run, Scalar
from fpca.store.upgrade import Pairs, comparable


def current(history: list[Run]) -> list[Run]:
    """Return the runs whose results count, one for each cell.

    That is the newest run of each cell. While the newest is unfinished, an older run with more
    results stands in for it, so that an interrupted sweep hides nothing.

    In the `history`, the most recently planned run comes last.
    """
    return _one_of_each(history, _stands_in)


def latest(history: list[Run]) -> list[Run]:
    """Return the newest run of each cell in `history`, whether or not it has results."""
    return _one_of_each(history, lambda older, newer: False)


def surviving(recorded: list[Run]) -> list[Run]:
    """Return the `recorded` runs without those that are deleted, or that a deleted run replaced.

    So deleting a result never brings back an older one, and the next sweep computes the cell.
    """
    if not (gone := [run for run in recorded if run.is_deleted and run.points]):
        return [run for run in recorded if not run.is_deleted]
    outlines, deleted = _outlines(recorded), defaultdict(list)
    for run in gone:
        deleted[outlines[run.id]].append(run)

    def ranks(run: Run) -> tuple[float, float]:
        # A run that is merged in afterwards was never replaced, however long ago it was planned.
        return run.plan.time, max(run.plan.time, float(run.marks.get(MERGED, 0)))

    def was_replaced(run: Run) -> bool:
        return any(
            all(map(operator.gt, ranks(one), ranks(run))) and not _stands_in(run, one)
            for one in deleted[outlines[run.id]]
            if _probes_agree(run, one)
        )

    return [run for run in recorded if not (run.is_deleted or was_replaced(run))]


def agree(one: dict[str, str], other: dict[str, str]) -> bool:
    """Return whether two sets of digests, by name, are equal wherever both have one."""
    return all(one.get(name, digest) == digest for name, digest in other.items())


def generations(versions: Iterable[dict[str, str]]) -> list[int]:
    """Number the sets of digests in `versions` from 1, so that those with one number all agree."""
    known: list[dict[str, str]] = []
    numbers = []
    for own in versions:
        index = next((i for i, one in enumerate(known) if agree(one, own)), len(known))
        if index == len(known):
            known.append({})
        known[index] |= own
        numbers.append(index + 1)
    return numbers


def code_labels(runs: list[Run]) -> dict[str, str]:
    """Return a label for each of `runs`, by id, that differs where two ran different versions."""
    runs = sorted(runs, key=Run.age)
    numbers = generations(run.versions for run in runs)
    is_mixed = max(numbers, default=1) > 1
    return {
        run.id: f"v{number} {run.cell.code}".strip() if is_mixed else run.cell.code
        for run, number in zip(runs, numbers, strict=True)
    }


def mixed_versions(runs: list[Run]) -> list[str]:
    """Return the name of each piece of code and each file that `runs` used in several versions."""
    digests: dict[tuple[str, str], set[Scalar]] = defaultdict(set)
    for run in runs:
        settings = run.cell.settings
        for name, digest in {"the code": run.cell.code, **run.versions}.items():
            digests[name, ""].add(digest)
        for key in filter(is_version, settings):
            digests[_subject(key, settings), key].add(settings[key])
    return list(dict.fromkeys(name for (name, _), found in digests.items() if len(found) > 1))


def version_note(runs: list[Run]) -> str | None:
    """Return a sentence that names what `runs` used in several versions, if there is anything."""
    if not (names := mixed_versions(runs)):
        return None
    return (
        f"The results mix several versions of {listed(names)}. The columns that end in `code` "
        "and `sha256` keep them apart. Sweep again to bring them up to date, or delete the old "
        "runs in the UI."
    )


def _subject(key: str, settings: dict[str, Scalar]) -> str:
    """Return the file or the option, such as `filter=soft`, whose digest the setting `key` is."""
    if path := settings.get(key.removesuffix("sha256") + "path"):
        return str(path)
    group = key.partition(".")[0]
    return f"{group}={settings[group]}" if group in settings else key.rpartition(".")[0]


def _one_of_each(history: list[Run], keeps_older: Callable[[Run, Run], bool]) -> list[Run]:
    """Return the `history` without the runs that a later run of the same cell replaces."""
    outlines = _outlines(history)
    groups: dict[Pairs, list[Run]] = defaultdict(list)
    for run in history:
        kept = groups[outlines[run.id]]
        same = [one for one in kept if _probes_agree(run, one)]
        if not any(keeps_older(older, run) for older in same):
            kept[:] = [*(one for one in kept if one not in same), run]
    return [run for kept in groups.values() for run in kept]


def _outlines(runs: list[Run]) -> dict[str, Pairs]:
    """Return, by id, the settings by which each run's cell is known across versions of the code."""
    found = comparable([_pairs(run) for run in runs], [run.cell.format for run in runs])
    return {run.id: pairs for run, pairs in zip(runs, found, strict=True)}


def _probes_agree(one: Run, other: Run) -> bool:
    # Adding or dropping a probe leaves it the same cell, but two values of one make two.
    ours, theirs = _pairs(one, of_probes=True), _pairs(other, of_probes=True)
    return ours <= theirs or theirs <= ours


def _pairs(run: Run, of_probes: bool = False) -> Pairs:
    settings = run.cell.settings
    return frozenset((key, settings[key]) for key in _parted(tuple(settings))[of_probes])


@cache
def _parted(keys: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Return the `keys` that are no digests: those of the cell itself, and those of its probes."""
    plain = [key for key in keys if not is_version(key)]
    probes = [key for key in plain if key.startswith("probes.")]
    return [key for key in plain if key not in probes], probes


def _stands_in(older: Run, newer: Run) -> bool:
    return newer.has_pending and _results(older) > _results(newer)


def _results(run: Run) -> int:
    return sum(not point.error for point in run.points.values())

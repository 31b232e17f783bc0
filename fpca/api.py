"""Sweeps and limits from Python. The commands are another door to the same calls."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fpca.harness.config import hydra_api, objects, request
from fpca.harness.limit import Limit, limits
from fpca.harness.running import sweep as sweeping
from fpca.harness.running.session import session
from fpca.reporting import digest
from fpca.reporting.study import Study

Folders = str | Path | Iterable[str | Path]


class SweepError(RuntimeError):
    """Some cells of a sweep failed. The others are stored, and `study` holds them."""

    study: Study


def sweep(
    name: str | Path | None = None,
    /,
    *,
    store: str | Path | None = None,
    force: bool = False,
    config_dir: Folders = (),
    **keys: Any,
) -> Study:
    """Compute the cells of a study that its store lacks, and return the study.

    A text is read as on the command line, so "8,12" is two values. To keep a comma in a text, put
    the text in a list. Afterwards the working directory, the import path, the signal handlers, the
    logging and the global generators are as they were.

    Each fit builds an object anew from its parameters, which may be "${told:k}" or a formula in d.
    If they would not give exactly that object, each fit gets a copy of it, and its state becomes
    part of its name. A data frame's name begins with its `attrs["name"]`.

    Parameters
    ----------
    name
        A built-in study or a study file to start from.
    store
        A store's folder, SQLite file or URI. By default it is the one that the commands use.
    force
        Whether to compute finished cells again.
    config_dir
        One or more folders of your own configs and plug-ins.
    **keys
        The keys of a study file, under the same rules. `launcher` stands for `hydra/launcher`, and
        two underscores for a dot, unless the key has a dot. A value may also be an object: an
        estimator or its class, a link, a filter, a probe, or a data frame as the `teacher`.

    Raises
    ------
    ValueError
        If a key is wrong. Nothing has been computed then.
    SweepError
        If a cell failed. It holds the first traceback.

    Examples
    --------
    >>> study = fpca.sweep(study="mine", link="z1 * sin(z2)", d=[20, 40], seed=range(5))
    >>> study.answer, study.runs, study.figure()
    """
    with session(), hydra_api.as_a_guest():
        content, folders = objects.content(keys), _listed(config_dir)
        base = None if name is None else str(name)
        asked = request.read(base, content, folders, sweep=True, store=store)
        given = objects.typed(content).removeprefix("dict")[1:-1]
        words = filter(None, [base and repr(base), given])
        ending = sweeping.run(asked, f"fpca.sweep({', '.join(words)})", force, True, digest)
        study = Study(asked.study, ending.store)
    if ending.failures:
        error = SweepError("\n".join([*ending.failures, ending.advice]))
        error.study = study
        error.add_note(ending.traceback())
        raise error
    return study


def open_study(name: str, store: str | Path | None = None) -> Study:
    """Return the study of this `name` as its `store` now holds it. Nothing is computed."""
    return Study(name, store)


def limit(*, level: float = 1e-3, config_dir: Folders = (), **keys: Any) -> Limit | list[Limit]:
    """Return what theory says of a task or, if the `keys` sweep over several, a list of that.

    Parameters
    ----------
    level
        The test loss that counts as learned.
    config_dir
        One or more folders of your own configs and plug-ins.
    **keys
        The keys of the task, such as `link`, `teacher` and `noise`, as `sweep` takes them. With
        `filter`, the threshold of that filter is added.
    """
    with session(), hydra_api.as_a_guest():
        found = list(limits(objects.content(keys), _listed(config_dir), level))
    return found[0] if len(found) == 1 else found


def _listed(folders: Folders) -> list[Path]:
    return list(map(Path, [folders] if isinstance(folders, str | Path) else folders))

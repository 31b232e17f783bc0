"""`fpca rerun`: computing a stored run again from its record, and comparing the numbers.

A store may come from someone else, so its text is not trusted. A stored config may name only
functions that a YAML file here names too, and stored plug-ins are written out, never imported.
"""

import itertools
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from fpca.harness.config import yaml_file
from fpca.harness.config.catalog import Catalog
from fpca.harness.identity import dependencies, sources
from fpca.harness.running import cells, display, job, memory, preflight, witness
from fpca.harness.spec import Spec, is_path, is_token, mapped
from fpca.store import Cell, Point, Run, Store, open_store


def rerun(run_id: str, folders: list[Path]) -> bool:
    """Fit each n of a stored run again, print a comparison, and return whether all agree.

    The run is left unchanged. Its plug-ins are taken from the `folders` of `--config-dir`.
    """
    store, catalog = open_store(), Catalog.of(folders)
    run = store.run(run_id)
    stored = {n: point for n, point in sorted(run.points.items()) if not point.error}
    if not stored:
        raise ValueError(f"The run {run.name!r} has no finished fit to compute again.")
    texts = _stored_texts(store, run)
    sources.use(sources.Places(Path.cwd(), catalog.python_path))
    spec, known = _spec(texts["stored.yaml"], run), catalog.targets()
    _follow_moves(spec, known)
    called = {name for _, name in dependencies.targets(spec.config)}
    if any(map(is_token, called)):
        raise ValueError(
            "The run was given Python objects, of which it keeps only the source text, among its "
            "artifacts. To check it, call fpca.sweep with those objects again."
        )
    if strange := sorted(called - known):
        raise ValueError(
            f"The run calls {', '.join(strange)}, which no config here names, and fpca executes "
            f"no stored text unasked. {_write_out(texts, run)}"
        )
    cell = dependencies.identify(spec)
    components = cells.components(spec, cell)
    preflight.check(spec, components, max(stored), memory.limit())
    rows = []
    with display.Bar(run.name, len(stored), "fits", transient=True) as bar:
        for n, then in stored.items():
            rows.append([n, *_compare(then, job.attempt(spec, components, n))])
            bar.advance()
    display.table(["n", "result", "largest difference", "stored", "now"], rows)
    differing = sum(row[1] != "agrees" for row in rows)
    verdict = f"differ at {differing} of {len(rows)} values of n" if differing else "agree"
    print(f"{run.name}: the numbers {verdict}.")
    changes = _changes(run, cell, store.tags(run.id))
    print(f"Changed since: {'; '.join(changes)}." if changes else "Code and versions are the same.")
    if any(_is_edited(name, text) for name, text in texts.items() if name.endswith(".py")):
        print(f"That was with your present plug-ins. {_write_out(texts, run)}")
    return not differing


def _stored_texts(store: Store, run: Run) -> dict[str, bytes]:
    """Return the run's plug-ins by their relative names, and its config as `stored.yaml`."""
    with store.artifact(run.id) as folder:
        if not (folder / "config.yaml").is_file():
            raise ValueError(f"The run {run.name!r} has lost its artifact config.yaml.")
        files = [path for path in (folder / "code").rglob("*.py") if not path.is_symlink()]
        texts = {path.relative_to(folder / "code").as_posix(): path.read_bytes() for path in files}
        return texts | {"stored.yaml": (folder / "config.yaml").read_bytes()}


def _spec(text: bytes, run: Run) -> Spec:
    """Return the spec in the `text` of the stored config of `run`, with this machine's paths."""
    try:
        spec = Spec.stored(text.decode(), run.cell.settings)
    except (yaml.YAMLError, KeyError, AttributeError, TypeError) as error:
        raise ValueError(f"The config.yaml of the run {run.name!r} is damaged: {error}") from None
    trace = next((one.traced or True for one in run.points.values() if one.trace), False)
    return replace(spec, config=mapped(spec.config, _relocated) | {"trace": trace})


def _follow_moves(spec: Spec, known: set[str]) -> None:
    """Give each built-in option whose target is not `known` the target that it has today."""
    for group, name in spec.choices.items():
        node, path = spec.config[group], Catalog(()).options(group).get(name)
        if path and node["_target_"].startswith("fpca.") and node["_target_"] not in known:
            content = yaml_file.read(path)
            node["_target_"] = content.get(group, content)["_target_"]


def _relocated(key: str, node: Any) -> Any:
    """Return the value `node` of `key`. A file that has gone is looked up by its name here."""
    if not (is_path(key) and isinstance(node, str) and node.startswith("/")) or Path(node).exists():
        return node
    parts = Path(node).parts
    endings = (sources.find(str(Path(*parts[start:]))) for start in range(1, len(parts)))
    return str(next(filter(None, endings), node))


def _numbers(point: Point) -> dict[str, float]:
    """Return the metrics of a fit and each number of its trace, by name."""
    return point.metrics | {
        f"{name} in row {row} of the trace": value
        for name, column in point.trace.items()
        for row, value in enumerate(column, 1)
        if not name.endswith("seconds")
    }


def _compare(stored: Point, again: Point) -> list[Any]:
    """Return the verdict on one fit, and the metric that differs most with its two values."""
    if again.error:
        return ["fails", again.error, None, None]
    then, now = _numbers(stored), _numbers(again)
    if (worst := witness.largest_difference(then, now)) is None:
        return ["agrees", None, None, None]
    return ["differs", worst, f"{then[worst]:.8g}", f"{now[worst]:.8g}" if worst in now else "none"]


def _changes(run: Run, cell: Cell, tags: dict[str, str]) -> list[str]:
    """Name the code, the files and the versions that are not as they were for `run`."""
    then = run.cell
    found = ["fpca's code"] * (then.code != cell.code)
    found += [
        f"the code of {name}"
        for name, digest in cell.versions.items()
        if then.versions.get(name, digest) != digest
        if name in cell.settings.values() or f"{name.partition('=')[0]}.code" in cell.settings
    ]
    found += [
        f"the file of {key.removesuffix('sha256')}path"
        for key, digest in cell.settings.items()
        if key.endswith("sha256") and then.settings.get(key) != digest
    ]
    found += dependencies.changed(run)
    return found + [
        f"{key.removeprefix('version.')} {tags[key]} → {version}"
        for key, version in dependencies.provenance().items()
        if key.startswith("version.") and tags.get(key, version) != version
    ]


def _is_edited(name: str, text: bytes) -> bool:
    path = sources.find(name)
    return path is not None and path.read_bytes() != text


def _write_out(texts: dict[str, bytes], run: Run) -> str:
    """Write the stored `texts` to a folder without overwriting anything, and say how to use it."""

    def is_free(folder: Path) -> bool:
        paths = {folder / name: text for name, text in texts.items()}
        return all(not path.exists() or path.read_bytes() == text for path, text in paths.items())

    suffixes = itertools.chain([""], (f"-{count}" for count in itertools.count(2)))
    folder = next(filter(is_free, (Path(f"rerun-{run.id[:8]}{suffix}") for suffix in suffixes)))
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)
    command = shlex.join(["fpca", "rerun", run.id, "--config-dir", str(folder)])
    return f"The stored config and plug-ins are now in {folder}. Read them, then run `{command}`."

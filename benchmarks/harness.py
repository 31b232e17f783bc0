"""Each command, as a new process, beside plain Hydra and MLflow doing the same."""

import contextlib
import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fpca
from benchmarks.timing import Row, best_of
from fpca.store import open_store
from tests.support.clones import clone_runs

CELL = "estimator=spectral teacher=abs d=8 samples=[20,40,80,160,320]"
PLAIN = "plain Hydra and MLflow"
FPCA, RUN = "-m fpca", shlex.quote(str(Path(__file__).with_name("_plain_run.py")))
READ = shlex.quote(str(Path(__file__).with_name("_plain_read.py")))
_CELLS, _SWEEP, _CELL_SECONDS, _RUNS = 41, 500, 3, 2000


def rows() -> Iterator[Row]:
    """Yield each comparison. Each part works on its own copy of a store of one run."""
    with tempfile.TemporaryDirectory() as scratch:
        seed = Path(scratch, "seed")
        seed.mkdir()
        _seconds(seed, f"{FPCA} run {CELL}", repeats=1)
        for part in (_answers, _writing, _growing, _repeating, _reading):
            yield from part(shutil.copytree(seed, seed.with_name(part.__name__)))


def _answers(folder: Path) -> Iterator[Row]:
    mlflow = _seconds(folder, "-c 'import mlflow'")
    yield Row("`fpca --help`", "importing MLflow", _seconds(folder, f"{FPCA} --help"), mlflow, 1)
    for work, mistake, target in [
        ("A typo's message", "teacher=fann", 1),
        ("Refusing a cell of 73 TB", "d=1000 samples=[1e10]", None),
    ]:
        ours = _seconds(folder, f"{FPCA} run {mistake}", code=2)
        yield Row(work, "importing MLflow", ours, mlflow, target)


def _writing(folder: Path) -> Iterator[Row]:
    """Our time includes the fits and their scores, and the peer's is that of its logging alone."""
    store = open_store(folder / "fpca-store")
    (run,) = store.runs("scratch")
    logged = store.client.get_run(run.id).data
    tags = {key: value for key, value in logged.tags.items() if not key.startswith("mlflow.")}
    points = {n: (point.metrics, store.arrays(run.id, n)) for n, point in run.points.items()}
    (folder / "logged").write_bytes(pickle.dumps((logged.params, tags, points)))
    peers = (f"{FPCA} run {CELL}", f"{RUN} logged={shlex.quote(str(folder / 'logged'))}")
    new = [min(_on_no_store(folder, line) for _ in range(2)) for line in peers]
    yield Row("`fpca run`, one cell, a new store", PLAIN, new[0], new[1], 1)
    ours, theirs = [
        [
            _seconds(folder, f"{line} seed=range({cells})", repeats=2, budget=20)
            for cells in (1, _CELLS)
        ]
        for line in (f"{FPCA} run -m --force {CELL}", f"{RUN} -m logged=logged")
    ]
    yield Row("`fpca run`, one cell, an existing store", PLAIN, ours[0], theirs[0], 1)
    yield Row(f"`fpca run -m`, {_CELLS} cells", PLAIN, ours[1], theirs[1])
    each = [(many - one) / (_CELLS - 1) for one, many in (ours, theirs)]
    yield Row("The cost of one more cell", PLAIN, *each, 2)
    keys = dict(setting.split("=") for setting in shlex.split(CELL))
    with contextlib.redirect_stdout(None):
        sweep = partial(fpca.sweep, store=folder / "fpca-store", force=True, **keys)
        called = best_of(sweep, budget=20)
    yield Row("`fpca.sweep`, one cell, once imported", PLAIN, called, theirs[0])


def _on_no_store(folder: Path, line: str) -> float:
    empty = Path(tempfile.mkdtemp(dir=folder))
    (empty / "fpca-store").mkdir()
    return _seconds(empty, line, repeats=1)


def _growing(folder: Path) -> Iterator[Row]:
    """Commands on one cell, whose time should not grow with the store."""
    location = open_store(folder / "fpca-store").location
    (run,) = open_store(location.home).runs("scratch")
    small, plain = location.database.read_bytes(), "the same at 10 runs"
    commands = {
        "`fpca rerun`": (f"rerun {run.id}", 2),
        "`fpca limit`": ("limit teacher=abs", 2),
        "`fpca run`": (f"run {CELL} --force", 2),
        # The first run with another noise adds that setting to each older run's name in the UI.
        "`fpca run` that sweeps a new key": (f"run {CELL} noise=0.1", 1),
    }
    seconds = {}
    for runs in (10, _RUNS):
        location.database.write_bytes(small)
        clone_runs(location.database, runs - 1)
        for name, (line, repeats) in commands.items():
            seconds[name, runs] = _seconds(folder, f"{FPCA} {line}", repeats=repeats, budget=20)
    for name in commands:
        yield Row(f"{name}, {_RUNS:,} runs", plain, seconds[name, _RUNS], seconds[name, 10])


def _repeating(folder: Path) -> Iterator[Row]:
    """The time to skip a cell does not depend on its fits, so quick ones stand in for them."""
    (folder / "s.yaml").write_text(f"seed: range({_SWEEP})")
    _seconds(folder, f"{FPCA} sweep s.yaml {CELL}", repeats=1)
    for command, target in (("sweep", 10), ("plan", None)):
        ours = _seconds(folder, f"{FPCA} {command} s.yaml {CELL}")
        work = f"`fpca {command}`, {_SWEEP} finished cells"
        yield Row(work, f"{_CELL_SECONDS} s for each", ours, _SWEEP * _CELL_SECONDS, target)


def _reading(folder: Path) -> Iterator[Row]:
    from benchmarks import _plain_read

    location = open_store(folder / "fpca-store").location
    small = location.database.read_bytes()
    for runs in (10, _RUNS):
        location.database.write_bytes(small)
        clone_runs(location.database, runs - 1)
        for command in ("status", "export", "report"):
            ours = _seconds(folder, f"{FPCA} {command} scratch")
            theirs = _seconds(folder, f"{READ} {command} {shlex.quote(location.uri)} scratch")
            yield Row(f"`fpca {command}`, {runs:,} runs", "MLflow's client", ours, theirs)
        ours = best_of(lambda: open_store(location.home).table("scratch"))
        theirs = best_of(partial(_plain_read.table, location.uri, "scratch"))
        work = f"Loading {runs:,} runs in Python"
        yield Row(work, "`get_metric_history`", ours, theirs, 5 if runs == _RUNS else None)


def _seconds(folder: Path, line: str, code: int = 0, **timing: int) -> float:
    """Return the seconds that `python LINE` takes in `folder`, on the store there."""
    environment = os.environ | {"MLFLOW_TRACKING_URI": "sqlite:///fpca-store/mlflow.db"}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

    def run() -> None:
        command = [sys.executable, *shlex.split(line)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode != code:
            raise RuntimeError(done.stderr)

    return best_of(run, **timing)

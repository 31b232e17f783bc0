"""Merging, the UI and loading a model, beside plain MLflow doing the same."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Row, best_of
from fpca.store import Store, open_store
from fpca.store.ui import overview
from tests.support.clones import clone_runs
from tests.support.services import HOST, Service, free_port

CELL = ["teacher=abs", "d=8", "samples=[20,40,80,160,320]"]
MERGED, TIMED = 200, 50  # the most runs that we and the peer copy, since thousands take minutes
CLIENT = "MLflow's client"
PLAIN_MERGE = Path(__file__).with_name("_plain_merge.py")


def rows(sizes: tuple[int, ...] = (10, 200, 2000)) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        seed, empty = Path(scratch, "seed"), Path(scratch, "empty")
        open_store(empty, create=True)
        _python(shutil.copytree(empty, seed), "-m", "fpca", "run", *CELL)
        for runs in sizes:
            store = _grown(shutil.copytree(seed, Path(scratch, str(runs))), runs)
            if runs <= MERGED:
                yield from _merging(store, empty, runs)
            yield _loading(store, f"{runs:,} runs")
            yield _refreshing(store, f"{runs:,} runs")
            yield _showing(store, f"{runs:,} runs")


def _grown(home: Path, runs: int) -> Store:
    """Return the store in `home`, with its one run and that run's files copied to make `runs`."""
    clone_runs(home / "mlflow.db", runs - 1)
    (original,) = (home / "artifacts").iterdir()
    store = open_store(home)
    for run in store.history("scratch"):
        if run.id != original.name:
            shutil.copytree(original, original.with_name(run.id))
    return store


def _merging(store: Store, empty: Path, runs: int) -> Iterator[Row]:
    source = store.location.home
    ours, theirs = (shutil.copytree(empty, Path(f"{source}-{name}")) for name in "ab")
    merge = partial(_python, ours, "-m", "fpca", "merge", source)
    timed, start = min(runs, TIMED), time.perf_counter()
    each = float(_python(theirs, PLAIN_MERGE, source, theirs, "scratch", str(timed)))
    peer = time.perf_counter() - start + each * (runs - timed)
    name = CLIENT + f", timed on {timed}" * (timed < runs)
    yield Row(f"`fpca merge`, {runs:,} runs", name, best_of(merge, repeats=1), peer, 1)
    yield Row(f"`fpca merge` again, {runs:,} runs", name, best_of(merge, repeats=2), peer, 1)


def _loading(store: Store, size: str) -> Row:
    run = store.runs("scratch")[0].id

    def plain() -> None:
        with np.load(store.client.download_artifacts(run, "weights/n_320.npz")) as arrays:
            dict(arrays)

    return Row(
        f"`store.model`, {size}", CLIENT, best_of(partial(store.model, run, 320)), best_of(plain)
    )


def _refreshing(store: Store, size: str) -> Row:
    """Time what ends a sweep: checking that each run is shown as it should be."""
    study = store.experiment("scratch").id
    ours = best_of(partial(overview.refresh, store, ["scratch"]), repeats=3)
    theirs = best_of(partial(store.client.search_runs, [study], max_results=50_000), repeats=3)
    return Row(f"The views at the end of a sweep, {size}", "`search_runs`", ours, theirs)


def _showing(store: Store, size: str) -> Row:
    """Time each server until it answers a request for the study, and ours has printed its links."""
    home, plain = (
        store.location.home,
        ["mlflow", "server", "--backend-store-uri", store.location.uri],
    )
    ours, theirs = _start(home, "table: ", "fpca", "ui"), _start(home, "", *plain, "--workers", "1")
    return Row(f"`fpca ui`, {size}", "`mlflow server` with one worker", ours, theirs, 1)


def _start(home: Path, awaited: str, *words: str) -> float:
    port, start = free_port(), time.perf_counter()

    def answers() -> bool:
        page = f"http://{HOST}:{port}/api/2.0/mlflow/experiments/get?experiment_id=1"
        with suppress(OSError), urllib.request.urlopen(page):
            return awaited in (home / "log").read_text()
        return False

    environment = _environment(home) | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", *words, "--port", port]
    with Service(command, home / "log", answers, env=environment, cwd=home):
        return time.perf_counter() - start


def _python(home: Path, *words: str | Path) -> bytes:
    command = [sys.executable, *words]
    return subprocess.check_output(command, cwd=home, env=_environment(home))


def _environment(home: Path) -> dict[str, str]:
    store = f"sqlite:///{home}/mlflow.db"
    return os.environ | {"MLFLOW_TRACKING_URI": store, "OMP_NUM_THREADS": "1"}

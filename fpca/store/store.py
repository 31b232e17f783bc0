"""Opening a store, and reading it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from fpca.schema.names import unknown
from fpca.schema.series import name_files_alike
from fpca.store import liveness, table, versions
from fpca.store.location import VARIABLE, Location, locate
from fpca.store.records import FORMAT, PREFIX, Experiment, Run
from fpca.store.retries import Retries, StoreError
from fpca.store.sqlite import Sqlite
from fpca.store.upgrade import MODELS, is_of_a_table

if TYPE_CHECKING:  # each is slow to import, and `fpca status` needs none
    import pandas as pd

    from fpca.numerics.types import Array
    from fpca.store.client import Client
    from fpca.store.model import StoredModel


class NoStore(ValueError):
    """There is no store where a command was told to read one."""


class Store:
    """Gives back the studies, tables, arrays and models of a store. Get one from `open_store`."""

    def __init__(self, location: Location) -> None:
        if not location.exists:
            raise NoStore(
                f"There is no store at {location}. Make one with `fpca sweep NAME` or `fpca demo`, "
                f"or point {VARIABLE} at yours."
            )
        self.location, self.retries = location, Retries(location)

    @cached_property
    def client(self) -> "Client":
        """MLflow's client, through which every write goes."""
        from fpca.store.client import Client

        return Client(self.location, self.retries)

    @cached_property
    def reader(self) -> "Sqlite | Client":
        """The reader of runs: SQLite itself where that can be done, or else MLflow's client."""
        direct = self.location.database and Sqlite(self.location.database, self.retries)
        return direct if direct and direct.knows_the_tables() else self.client

    def studies(self) -> dict[str, Experiment]:
        """Return the studies by name. Experiments of other tools are left out."""
        found = sorted(self.reader.experiments(), key=lambda one: one.name)
        return {one.name: one for one in found if one.format}

    def experiment(self, study: str) -> Experiment:
        """Return the MLflow experiment that holds `study`."""
        studies = self.studies()
        if study not in studies:
            raise ValueError(
                f"{unknown('study in the store', study, studies)} "
                "A study is there once `fpca sweep` or `fpca run` has begun it."
            )
        if studies[study].format > FORMAT:
            raise ValueError(f"A later release of fpca wrote the study {study!r}: upgrade fpca.")
        return studies[study]

    def recorded(self, study: str) -> list[Run]:
        """Return every run of `study`, even if it is deleted, the most recently planned last."""
        runs = self.reader.runs(self.experiment(study).id)
        name_files_alike([one.cell.settings for one in runs if "sha256" in str(one.cell.settings)])
        return sorted(runs, key=lambda run: (run.plan.time, run.id))

    def history(self, study: str) -> list[Run]:
        """Return the runs of `study` that a sweep may use, the most recently planned last."""
        return versions.surviving(self.recorded(study))

    def runs(self, study: str) -> list[Run]:
        """Return the runs of `study` whose results count, one for each cell."""
        return versions.current(self.history(study))

    def latest(self, study: str) -> list[Run]:
        """Return the newest run of each cell of `study`, even if it has no result yet."""
        return versions.latest(self.history(study))

    def run(self, run_id: str) -> Run:
        """Return the run whose id is `run_id`, as the table and the UI give it."""
        return self.reader.run(run_id)

    def tags(self, run_id: str) -> dict[str, str]:
        """Return the tags of the run `run_id`, such as `overrides` and `version.numpy`."""
        self.run(run_id)  # names a run that is not there
        return {key: text for key, text in self.reader.tags(run_id).items() if PREFIX not in key}

    def table(self, study: str) -> "pd.DataFrame":
        """Return one row for each planned (run, n) of `study`, with its `status`.

        That is `finished`, `failed`, `pending`, or `skipped` after a success. `searched` is true
        where only a search asked for that n. Infinite values are kept, which MLflow's metrics show
        as NaN. A file that was used under several names has the first of them in the alphabet.

        The frame's `attrs` name the columns that are `settings` and `metrics`, and hold the
        study's `description` and the `commands` that made it.
        """
        frame = table.frame(self.runs(study))
        frame.attrs["description"] = self.experiment(study).description
        return frame

    def traces(self, study: str) -> "pd.DataFrame":
        """Return one row for each step at which a fit of `study` was scored while it trained.

        The columns are those of `table`, with `step` and `samples_seen`. The metrics are those of
        that step.
        """
        return table.frame(self.runs(study), traces=True)

    def arrays(self, run_id: str, n: int, name: str = "arrays") -> "dict[str, Array]":
        """Return the arrays that the run `run_id` saved at `n` samples.

        The `name` is `arrays` for its spectra, components and probes, or `weights` for its network.
        """
        import numpy as np

        with (
            self.artifact(run_id, artifact_name(name, n)) as path,
            np.load(path, allow_pickle=False) as arrays,
        ):
            return dict(arrays)

    def model(self, run_id: str, n: int) -> "StoredModel":
        """Return the predictor that the run `run_id` learned from `n` samples.

        It has the method `predict(X)`, which for a table takes a data frame's columns by name. It
        is read from plain arrays, so no stored code is run.
        """
        from fpca.store.model import StoredModel

        run = self.run(run_id)
        fitted = sorted(size for size, point in run.points.items() if not point.error)
        if n not in fitted:
            raise ValueError(f"The run {run.name!r} has no fit at n = {n}, only at {fitted}.")
        for name in MODELS:
            if artifact_name(name, n) in self._listing(run, name):
                return StoredModel.stored(
                    self.arrays(run_id, n, name), is_of_a_table(run.cell.settings)
                )
        raise ValueError(
            f"The run {run.name!r} holds no model at n = {n}. Either its estimator saves none, "
            "or the file has been deleted."
        )

    @contextmanager
    def artifact(self, run_id: str, name: str = "") -> Iterator[Path]:
        """Yield a path at which a run's file or folder can be read within the block.

        `name` is a path within the artifacts of the run `run_id`. The default is all of them.
        """
        own = self.location.artifacts / run_id / "artifacts" / name
        if self.location.database and own.exists():  # which spares a report a query for each run
            yield own
        elif folder := self.folder(run := self.run(run_id)):
            if not (folder / name).exists():
                raise StoreError(f"No such artifact: {folder / name}")
            yield folder / name
        else:
            with tempfile.TemporaryDirectory() as scratch:
                yield Path(self.client.download(f"{run.artifact_uri}/{name}".rstrip("/"), scratch))

    def folder(self, run: Run) -> Path | None:
        """Return the folder of the artifacts of `run`, or None if a server keeps them."""
        # Looking in the store's own folder first also serves a moved store that cannot be written.
        own = self.location.artifacts / run.id / "artifacts"
        if self.location.database and own.exists():
            return own
        address = urlsplit(run.artifact_uri)
        if address.scheme == "file":
            return Path(unquote(address.path))
        return None if address.scheme else Path(run.artifact_uri)

    @contextmanager
    def unowned(self, run_id: str) -> Iterator[Run]:
        """Hold the lock of the run `run_id`, or raise `Busy` if a process is computing it."""
        with liveness.locked(self.location, run_id):
            run = self.run(run_id)
            if liveness.beats_elsewhere(self.location, run):
                raise liveness.Busy
            yield run

    def reap(self) -> None:
        """Mark as KILLED each run whose process has gone."""
        readable = [study for study in self.studies().values() if study.format <= FORMAT]
        for seen in (run for study in readable for run in self.reader.runs(study.id, True)):
            # A full disk, or a store that only lets us read, must not keep anyone from reading.
            with (
                suppress(liveness.Busy, OSError),
                liveness.locked(self.location, "schedule"),  # MLflow makes each new run RUNNING
                self.unowned(seen.id) as run,
            ):
                if run.status == "RUNNING":
                    self.client.set_terminated(run.id, "KILLED")

    def _listing(self, run: Run, name: str) -> list[str]:
        if folder := self.folder(run):
            return [f"{name}/{path.name}" for path in (folder / name).glob("*")]
        return [one.path for one in self.client.list_artifacts(run.id, name)]


def open_store(folder: str | Path | None = None, *, create: bool = False) -> Store:
    """Return a store, after repairing what a move or a crash has left in it.

    Parameters
    ----------
    folder
        The store's folder, SQLite file or URI. The default is the store that the commands use: the
        one that `MLFLOW_TRACKING_URI` names, or else `./fpca-store`.
    create
        Whether to make the store if there is none.
    """
    location = locate(folder)
    if create and location.database and not location.exists:
        from fpca.store.migration import make_current

        liveness.keep_other_machines_out(location)
        make_current(location.database)
    store = reach(location)
    if isinstance(store.reader, Sqlite) and os.access(str(location.database), os.W_OK):
        store.reader.relocate(location.artifacts)
    store.reap()
    return store


def reach(location: Location) -> Store:
    """Return the store at `location`, and change nothing in it."""
    store = Store(location)
    if not location.database:
        with store.retries.short():  # a mistyped address must not be waited for
            store.studies()
    return store


def artifact_name(name: str, n: int) -> str:
    """Return the path, among a run's artifacts, of the arrays called `name` at this `n`."""
    return f"{name}/n_{int(n)}.npz"

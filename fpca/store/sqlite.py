"""Reading an SQLite store directly, which is far quicker than importing MLflow.

The layout of the tables is private to MLflow. Where it differs, MLflow's client reads instead.
"""

import itertools
import sqlite3
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import Any

from fpca.store.records import PORTABLE, PREFIX, Experiment, Run, is_ours
from fpca.store.retries import Retries, StoreError

# The rows of the queries for experiments and runs end in a tag's key and value.
_EXPERIMENTS = """
    SELECT experiment_id, name, key, value FROM experiments
    JOIN experiment_tags USING (experiment_id)
    WHERE lifecycle_stage = 'active' ORDER BY experiment_id"""
_RUNS = """
    SELECT lifecycle_stage, run_uuid, name, status, start_time, artifact_uri, key, value FROM runs
    JOIN tags USING (run_uuid) WHERE {} AND key LIKE :tags ORDER BY run_uuid"""
_ONE_RUN = _RUNS.format("run_uuid = :id")
_ALL_RUNS = _RUNS.format("experiment_id = :id")
_RUNNING = _RUNS.format("experiment_id = :id AND lifecycle_stage = 'active' AND status = 'RUNNING'")
_PARAMS = "SELECT key, value FROM params WHERE run_uuid = :id"

# MLflow keeps absolute artifact paths, and has no call that changes them after a move.
_MOVED = """
    SELECT experiment_id FROM experiments JOIN experiment_tags USING (experiment_id)
    WHERE key = :tags AND artifact_location != :root"""
_RELOCATE = (
    f"""UPDATE runs SET artifact_uri = :root || '/' || run_uuid || '/artifacts'
    WHERE experiment_id IN ({_MOVED})""",
    f"UPDATE experiments SET artifact_location = :root WHERE experiment_id IN ({_MOVED})",
)


class Sqlite:
    """A reader of an SQLite store. It has the same methods for reading as `Client`."""

    def __init__(self, database: Path, retries: Retries) -> None:
        self._database, self._retries = database, retries

    def knows_the_tables(self) -> bool:
        """Return whether the file has every table and column that this reader uses."""
        try:
            self._execute(_EXPERIMENTS, _RUNNING, _PARAMS, _MOVED, id="", tags="", root="")
        except StoreError as error:
            if "no such" in str(error) or "cannot join" in str(error):
                return False
            raise
        return True

    def experiments(self) -> list[Experiment]:
        """Return the experiments that have tags and are not deleted."""
        rows = self._execute(_EXPERIMENTS)
        return [Experiment(str(number), name, tags) for (number, name), tags in _tagged(rows)]

    def runs(self, experiment: str, only_running: bool = False) -> list[Run]:
        """Return fpca's runs in `experiment`, even deleted ones, or else those that are RUNNING."""
        return self._runs(_RUNNING if only_running else _ALL_RUNS, experiment)

    def run(self, run_id: str) -> Run:
        """Return the run with this id."""
        for run in self._runs(_ONE_RUN, run_id):
            return run
        raise StoreError(f"The store at {self._database} has no run {run_id}.")

    def tags(self, run_id: str) -> dict[str, str]:
        """Return all tags of the run with this id, including those that people have added."""
        return dict(row[-2:] for row in self._execute(_ONE_RUN, id=run_id, tags="%"))

    def params(self, run_id: str) -> dict[str, str]:
        """Return the MLflow parameters of the run with this id."""
        return dict(self._execute(_PARAMS, id=run_id))

    def relocate(self, artifacts: Path) -> None:
        """Point the runs of a store that has been moved at its folder of `artifacts`."""
        values = {"tags": PORTABLE, "root": artifacts.as_uri()}
        if self._execute(_MOVED, **values):
            self._execute(*_RELOCATE, **values)

    def _runs(self, query: str, identifier: str) -> list[Run]:
        rows = self._execute(query, id=identifier, tags=f"{PREFIX}%")
        return [Run.of(tags, *head) for head, tags in _tagged(rows) if is_ours(tags)]

    def _execute(self, *statements: str, **values: str) -> list[Any]:
        """Run the statements in one transaction, and return the rows of the last."""

        def transaction() -> list[Any]:
            # `rw` never creates the file, and unlike `ro` it can roll back a killed writer.
            connection = sqlite3.connect(f"{self._database.as_uri()}?mode=rw", uri=True, timeout=1)
            with closing(connection), connection:
                return [connection.execute(one, values).fetchall() for one in statements][-1]

        return self._retries.attempt(transaction, (sqlite3.Error,))


def _tagged(rows: list[Any]) -> list[tuple[Any, dict[str, str]]]:
    """Turn sorted rows that end in (key, value) into their other columns and their tags."""
    groups = itertools.groupby(rows, itemgetter(slice(-2)))
    return [(head, dict(row[-2:] for row in group)) for head, group in groups]

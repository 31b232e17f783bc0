"""MLflow's client, through which fpca writes to every store and reads from a server."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from fpca.store import migration
from fpca.store.liveness import keep_other_machines_out
from fpca.store.location import Location
from fpca.store.records import MAX_NAME, Experiment, Run, is_ours
from fpca.store.retries import Retries, StoreError

PAGE = 5000
_FAULTS = (MlflowException, SQLAlchemyError, OSError)  # a failed request is an OSError

Value = tuple[str, float, int]
"""A metric's name, its value and its step."""


class Client:
    """`MlflowClient`'s methods and a few more, each tried again after a fault that may pass."""

    def __init__(self, location: Location, retries: Retries) -> None:
        self._location, self._retries = location, retries
        if location.database:
            keep_other_machines_out(location)
            migration.make_current(location.database)
        # MLflow makes the tables of an empty database as it connects, which two cannot do at once.
        is_direct = not (location.database or location.is_server)
        with location.lock("tables") if is_direct else nullcontext():
            try:
                self._client = self._retried(MlflowClient, location.uri)
            except ImportError as error:
                raise StoreError(f"The store at {location} needs a driver: {error}.") from None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._retried, getattr(self._client, name))

    def experiments(self) -> list[Experiment]:
        """Return the experiments that are not deleted."""
        found = self._pages("search_experiments")
        return [Experiment(one.experiment_id, one.name, one.tags) for one in found]

    def runs(self, experiment: str, only_running: bool = False) -> list[Run]:
        """Return fpca's runs in `experiment`, even deleted ones, or else those that are RUNNING."""
        condition = "attributes.status = 'RUNNING'" if only_running else ""
        kind = ViewType.ACTIVE_ONLY if only_running else ViewType.ALL
        found = self._pages("search_runs", [experiment], condition, kind, PAGE)
        return [_read(run) for run in found if is_ours(run.data.tags)]

    def run(self, run_id: str) -> Run:
        """Return the run with this id."""
        run = self.get_run(run_id)
        if not is_ours(run.data.tags):
            raise StoreError(f"The run {run_id} in the store at {self._location} is not a cell.")
        return _read(run)

    def tags(self, run_id: str) -> dict[str, str]:
        """Return all tags of the run with this id, including those that people have added."""
        return dict(self.get_run(run_id).data.tags)

    def params(self, run_id: str) -> dict[str, str]:
        """Return the MLflow parameters of the run with this id."""
        return dict(self.get_run(run_id).data.params)

    def create(
        self, experiment: str, name: str, tags: dict[str, str], at: int | None = None
    ) -> Run:
        """Return a new run in `experiment` of this `name` and `tags`, made now or `at` a time."""
        return _read(self.create_run(experiment, at, tags | {"mlflow.runName": name[:MAX_NAME]}))

    def log(
        self,
        run: Run,
        *,
        tags: dict[str, str] | None = None,
        params: dict[str, str] | None = None,
        metrics: Iterable[Value] = (),
        summary: Iterable[Value] = (),
    ) -> None:
        """Add to `run` in one call.

        A parameter can never change. `metrics` bear the run's own timestamp, so logging one again
        adds nothing. The values of a `summary` bear the present time, so they replace older ones in
        the UI.
        """
        now = int(time.time() * 1000)
        stamped = ((metrics, run.created), (summary, now))
        self.log_batch(
            run.id,
            metrics=[
                Metric(key, value, at, step) for one, at in stamped for key, value, step in one
            ],
            params=[Param(*param) for param in (params or {}).items()],
            tags=[RunTag(*tag) for tag in (tags or {}).items()],
        )

    def download(self, artifact_uri: str, folder: str) -> str:
        """Copy the file or folder at `artifact_uri` into `folder`, and return its path."""
        arguments = {"dst_path": folder, "tracking_uri": self._location.uri}
        return str(self._retried(download_artifacts, artifact_uri, **arguments))

    def _pages(self, search: str, *arguments: Any) -> Iterator[Any]:
        token = None
        while True:
            page = getattr(self, search)(*arguments, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _retried(self, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return self._retries.attempt(partial(call, *args, **kwargs), _FAULTS)


def _read(run: Any) -> Run:
    info = run.info
    head = info.run_id, info.run_name, info.status, info.start_time, info.artifact_uri
    return Run.of(run.data.tags, info.lifecycle_stage, *head)

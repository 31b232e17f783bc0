"""Running jobs as `hydra/launcher` says.

The settings are those of Hydra's launchers, but the processes are driven from here. Under Hydra's
plug-ins one killed worker ends the whole sweep, and a cancelled Slurm job can hang it.
"""

import math
import shutil
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import wait
from typing import Any

from joblib import cpu_count, effective_n_jobs, parallel_config
from omegaconf import DictConfig

from fpca.harness.running import memory
from fpca.harness.running.job import (
    Job,
    Outcome,
    WorkerSetup,
    perform,
    record_death,
    thread_limits,
    work,
)
from fpca.harness.running.process import WorkerProcess
from fpca.store import Location, Store, redact

Results = Generator[tuple[Job, Outcome], None, None]
Advance = Callable[[Job], None]
_POLL = 1.0


@dataclass
class Serial:
    """Runs one job after another in this process. `config` is the node `hydra.launcher`."""

    config: DictConfig

    def check(self, location: Location) -> None:
        """Refuse the store at `location` if the jobs could not share it safely."""

    def memory_limit(self) -> tuple[float, str]:
        """Return the bytes that one job may use, and what sets that limit."""
        return memory.limit()

    def launch(
        self, store: Store, setup: WorkerSetup, jobs: list[Job], advance: Advance
    ) -> Results:
        """Yield each of the `jobs` with its outcome, as it ends.

        They begin in the order given. `advance` may be called with a job after each of its fits.
        """
        for job in jobs:
            yield job, perform(store, job, partial(advance, job))


class Pool(Serial):
    """Runs jobs in several processes on this machine. The death of one costs only its cell."""

    def launch(
        self, store: Store, setup: WorkerSetup, jobs: list[Job], advance: Advance
    ) -> Results:
        with parallel_config("loky"):
            count = min(effective_n_jobs(self.config.n_jobs), len(jobs), memory.most_workers())
        setup = replace(setup, threads=max(1, cpu_count() // count))
        budget = memory.shared_limit()[0] - memory.INTERPRETER
        queue = deque(jobs)
        idle: list[WorkerProcess] = []
        running: dict[Any, Job] = {}
        try:
            while queue or running:
                while queue and len(running) < count:
                    held = sum(job.memory for job in running.values())
                    if running and held + queue[0].memory > budget:
                        break
                    idle = [worker for worker in idle if worker.is_alive]
                    worker = idle.pop() if idle else WorkerProcess(thread_limits(setup.threads))
                    running[worker] = job = queue.popleft()
                    worker.submit(work, setup, job)
                # A dead worker's socket stays open while a process that it forked lives on.
                ready = wait(list(running), _POLL) or [one for one in running if not one.is_alive]
                for ended in [worker for worker in running if worker in ready]:
                    job = running[ended]
                    try:
                        outcome = ended.result()
                        idle.append(ended)
                    except ChildProcessError as error:
                        outcome = record_death(store, job, str(error))
                    del running[ended]
                    yield job, outcome
        finally:
            for worker in [*running, *idle]:
                worker.end()


class Submitit(Serial):
    """Runs each job through submitit, on Slurm or on this machine."""

    @property
    def on_slurm(self) -> bool:
        """Whether the jobs go to Slurm."""
        return bool(self.config._target_.endswith("SlurmLauncher"))

    def check(self, location: Location) -> None:
        for key in ("nodes", "tasks_per_node"):
            if self.config[key] not in (1, None):
                raise ValueError(
                    f"hydra.launcher.{key} must be 1, since a cell is one process. For more cores "
                    "in each cell set cpus_per_task, and for more cells at once array_parallelism."
                )
        if location.address and redact(location.address) != location.address:
            raise ValueError(
                "The store's password would be written into each job's file: name that store in "
                "MLFLOW_TRACKING_URI instead."
            )
        if self.on_slurm and location.network_disk:
            raise ValueError(
                f"{location} is on a network disk ({location.network_disk}), where jobs on several "
                "nodes can corrupt SQLite. Point MLFLOW_TRACKING_URI at an MLflow server, or use "
                "hydra/launcher=joblib inside one job."
            )
        if self.on_slurm and not shutil.which("sbatch"):
            raise ValueError(
                "hydra/launcher=submitit_slurm needs Slurm, and there is no sbatch here."
            )
        if self.on_slurm and self.config.array_parallelism < 1:
            raise ValueError("hydra.launcher.array_parallelism must be at least 1.")

    def memory_limit(self) -> tuple[float, str]:
        # On a cluster, each job also checks the limit of its own node as it starts.
        limit = (math.inf, "the cluster") if self.on_slurm else memory.limit()
        asked = self.config.mem_gb
        return min(limit, (asked * 2**30, "hydra.launcher.mem_gb")) if asked else limit

    def launch(
        self, store: Store, setup: WorkerSetup, jobs: list[Job], advance: Advance
    ) -> Results:
        from fpca.harness.running import submission  # submitit is an extra

        return submission.launch(self.config, self.on_slurm, store, setup, jobs)


def choose(config: DictConfig) -> Serial:
    """Return the launcher that `config`, the node `hydra`, asks for."""
    if not config.sweeper._target_.endswith("BasicSweeper"):
        raise ValueError("fpca sweeps over grids: leave hydra/sweeper at basic.")
    kinds = {"Basic": Serial, "Joblib": Pool, "Slurm": Submitit, "Local": Submitit}
    kind = kinds.get(config.launcher._target_.rpartition(".")[2].removesuffix("Launcher"))
    if kind is None:
        raise ValueError("hydra/launcher must be basic, joblib, submitit_local or submitit_slurm.")
    if kind is Pool and config.launcher.n_jobs == 0:
        raise ValueError("hydra.launcher.n_jobs cannot be 0: use -1 for all cores.")
    return kind(config.launcher)

"""One submitit job for each cell, on Slurm or on this machine.

Slurm's own commands are asked for what submitit does not tell.
"""

import os
import re
import signal
import subprocess
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, cast

import submitit
from joblib import cpu_count
from omegaconf import DictConfig

from fpca.harness.config.hydra_api import to_plain
from fpca.harness.running import lifeline, memory
from fpca.harness.running.job import Job, Outcome, WorkerSetup, record_death, work
from fpca.store import Store, redact

_POLL, _ASK_SLURM = 1.0, 10.0
_LARGEST_ARRAY = 1000
_TIMEOUT = 120
_OF_A_JOB = re.compile(r"SLURM_(?!CONF|CLUSTERS$|JWT$)|SLURMD_|SRUN_|SUBMITIT_")
_GOING_ON = {"RUNNING", "SIGNALING", "RESIZING", "SUSPENDED", "STOPPED"}
_FULL_QUEUE = re.compile(r"MaxSubmit|job submit limit|temporarily|MaxJobCount")
_GENERIC = {
    *("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node"),
    *("mem_gb", "nodes", "name", "stderr_to_stdout"),
}


class CellTask:
    """What submitit calls within a job."""

    def __call__(self, setup: WorkerSetup, job: Job) -> Outcome:
        """Compute `job` in a process that `setup` prepares."""
        environment = submitit.JobEnvironment()

        def is_meant(number: int) -> bool:
            # Both `scancel` and pre-emption under GraceTime begin with SIGTERM. A pre-empted job
            # that ended then would count as failed, and Slurm would not queue it again.
            is_in_doubt = number == signal.SIGTERM and environment.cluster == "slurm"
            return not is_in_doubt or _is_ending(environment.job_id)

        lifeline.stop_on_signals(is_meant)
        try:
            return work(setup, replace(job, wait=True))
        except lifeline.Stop as stop:
            raise SystemExit(stop.exit_code) from None

    def checkpoint(self, setup: WorkerSetup, job: Job) -> Any:
        """Return the call to queue again at the time limit. It resumes from the last point."""
        lifeline.note(signal.SIGUSR2)  # what submitit raises next is no failure of the fit
        return submitit.helpers.DelayedSubmission(self, setup, job)


@dataclass
class Window:
    """How many jobs may be submitted at a time.

    So many may be `queued`, which counts those `running`. Within one job array, Slurm sees to the
    second limit.
    """

    queued: int
    running: int

    def room(self, live: int) -> int:
        """Return the size of the next job array, while `live` earlier jobs have not ended."""
        return max(0, min(self.queued, self.running) - live) if live else self.queued


def launch(
    config: DictConfig, on_slurm: bool, store: Store, setup: WorkerSetup, jobs: list[Job]
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield each of the `jobs` with its outcome, as it ends, and cancel the rest if interrupted.

    It is `Serial.launch` for the node `hydra.launcher` in `config`, `on_slurm` or else here.
    """
    setup = replace(setup, threads=config.cpus_per_task or 1)
    if on_slurm:
        window = Window(_capacity(), config.array_parallelism)
    else:
        fitting = memory.shared_limit()[0] // max(1, *(job.memory for job in jobs))
        count = max(1, min(cpu_count() // setup.threads, fitting, memory.most_workers()))
        window = Window(count, count)
    executor = _executor(config, "slurm" if on_slurm else "local")
    queue = deque(jobs)
    live: dict[Any, Job] = {}
    try:
        _submit(executor, window, setup, queue, live)
        asked = time.monotonic()
        while queue or live:
            time.sleep(_POLL)
            ended = [one for one in live if one.paths.result_pickle.exists()]
            is_due = not on_slurm or time.monotonic() > asked + _ASK_SLURM
            if is_due:
                asked = time.monotonic()
                ended = list(dict.fromkeys(ended + _gone(list(live), on_slurm)))
            for handle in ended:
                job = live.pop(handle)
                yield job, _outcome(store, job, handle)
            if is_due or not live:
                _submit(executor, window, setup, queue, live)
    finally:
        if live and on_slurm:
            _ask("scancel", *(one.job_id for one in live))
        elif live:
            for handle in live:
                handle.cancel(check=False)


def _submit(
    executor: Any, window: Window, setup: WorkerSetup, queue: deque[Job], live: dict[Any, Job]
) -> None:
    """Move as many jobs from `queue` to `live` as the window has room for."""
    while size := min(window.room(len(live)), len(queue)):
        part = [queue[index] for index in range(size)]
        try:
            with _outside_allocation():
                handles = executor.map_array(CellTask(), [setup] * size, part)
        except RuntimeError as error:
            if not (_FULL_QUEUE.search(str(error)) and (live or size > 1)):
                cause = redact(str(error)).strip()[-300:]
                raise OSError(f"Cannot submit the jobs: {cause}") from None
            window.queued = len(live) + size // 2
        else:
            live.update((handle, queue.popleft()) for handle in handles)


def _executor(config: DictConfig, cluster: str) -> Any:
    settings = to_plain(config)
    del settings["_target_"]
    folder, retries = settings.pop("submitit_folder"), settings.pop("max_num_timeout", 0)
    try:
        executor = submitit.AutoExecutor(folder, cluster, slurm_max_num_timeout=retries)
    except RuntimeError as error:
        raise OSError(f"Cannot submit the jobs: {error}") from None
    executor.update_parameters(
        **{key if key in _GENERIC else f"{cluster}_{key}": one for key, one in settings.items()}
    )
    return executor


def _gone(handles: list[Any], on_slurm: bool) -> list[Any]:
    if not on_slurm:
        return [one for one in handles if one.done()]
    ids = queued()
    return [] if ids is None else [one for one in handles if one.job_id not in ids]


def _outcome(store: Store, job: Job, handle: Any) -> Outcome:
    cause = f"Job {handle.job_id} was cancelled, timed out or crashed: see {handle.paths.stderr}"
    if handle.paths.result_pickle.exists():
        try:
            return cast(Outcome, handle.result())
        except RuntimeError:  # the base of submitit's errors for a failed job
            pass
    if store.reader.run(job.run_id).status == "RUNNING":  # it had no chance to say that it ended
        return record_death(store, job, cause)
    return Outcome(error=cause)


def _capacity() -> int:
    """Return the most jobs that one sweep keeps in the queue.

    That is one job array, and at most half of the jobs that the whole cluster can hold.
    """
    shown = _ask("scontrol", "show", "config") or ""
    limits = dict(re.findall(r"^(MaxArraySize|MaxJobCount)\s*=\s*(\d+)", shown, re.MULTILINE))
    array = int(limits.get("MaxArraySize", _LARGEST_ARRAY))
    cluster = int(limits.get("MaxJobCount", 2 * _LARGEST_ARRAY))
    return max(1, min(_LARGEST_ARRAY, array, cluster // 2))


@contextmanager
def _outside_allocation() -> Iterator[None]:
    """Hide the variables that describe this process's own job, so that new jobs do not get them."""
    # submitit's `clean_env` also hides SLURM_CONF and the user's defaults in SBATCH_*.
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if _OF_A_JOB.match(name)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def queued() -> set[str] | None:
    """Return the ids of this user's waiting and running jobs, or None if Slurm does not answer."""
    # `sacct`, which submitit asks, needs an accounting daemon.
    shown = _ask("squeue", "--me", "--all", "--array", "--noheader", "--format=%i")
    return None if shown is None else set(shown.split())


def _is_ending(job_id: str) -> bool:
    """Return whether Slurm has begun to end the job `job_id`, as it has after `scancel`.

    A job that is being pre-empted under `GraceTime` has not begun to end. Slurm shows it as
    SIGNALING while the signals are on their way, and as RUNNING after that.
    """
    shown = _ask("squeue", "--all", "--noheader", "--format=%T", f"--jobs={job_id}")
    return shown is not None and _GOING_ON.isdisjoint(shown.split())


def _ask(*command: str) -> str | None:
    # Variables such as SQUEUE_PARTITION would hide some of our jobs from these commands.
    hiding = ("SQUEUE_", "SCANCEL_")
    environment = {name: text for name, text in os.environ.items() if not name.startswith(hiding)}
    try:
        # In a process group of its own, so that a second Ctrl-C does not cut a cancellation short.
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            env=environment,
            timeout=_TIMEOUT,
            process_group=0,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout

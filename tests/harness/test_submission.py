"""Submitting jobs, against stand-ins for Slurm's commands. `make cluster` uses the real ones."""

import os
import signal
from types import SimpleNamespace

import pytest
import submitit
from omegaconf import OmegaConf

from fpca.harness.identity import sources
from fpca.harness.running import lifeline, submission
from fpca.harness.running.job import Outcome, WorkerSetup


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


class Cluster:
    """An executor and its clock. A few jobs end in each pause, and at most `limit` are taken."""

    def __init__(self, throttle, limit=10**6):
        self.throttle, self.limit = throttle, limit
        self.arrays, self.most_running, self.most_queued, self.now = [], 0, 0, 0

    def update_parameters(self, **_):
        pass

    def map_array(self, task, setups, jobs):
        self.environment = dict(os.environ)
        queued = sum(map(len, self.arrays)) + len(jobs)
        if queued > self.limit:
            raise RuntimeError("sbatch: error: QOSMaxSubmitJobPerUserLimit")
        self.arrays.append([Handle() for _ in jobs])
        running = sum(min(len(array), self.throttle) for array in self.arrays)
        self.most_running = max(self.most_running, running)
        self.most_queued = max(self.most_queued, queued)
        return list(self.arrays[-1])

    def monotonic(self):
        return self.now

    def sleep(self, _):
        self.now += 60
        for array in self.arrays:
            for handle in array[:3]:
                handle.has_ended = True
            del array[:3]


class Handle:
    job_id, has_ended, result = "7", False, Outcome

    def __init__(self):
        self.paths = SimpleNamespace(result_pickle=SimpleNamespace(exists=self.done), stderr="")

    def done(self):
        return self.has_ended


def sweep(monkeypatch, cluster, count, on_slurm=True):
    monkeypatch.setattr(submitit, "AutoExecutor", lambda *_, **__: cluster)
    monkeypatch.setattr(submission, "time", cluster)
    monkeypatch.setattr(submission, "queued", lambda: {"7"})
    settings = {"cpus_per_task": None, "array_parallelism": cluster.throttle}
    config = OmegaConf.create({"_target_": "", "submitit_folder": "", **settings})
    jobs = [SimpleNamespace(memory=1, index=index) for index in range(count)]
    setup = WorkerSetup(None, sources.Places(), None)
    ended = submission.launch(config, on_slurm, None, setup, jobs)
    assert sorted(job.index for job, _ in ended) == list(range(count))


def test_jobs_get_nothing_of_the_allocation_that_submits_them(program, monkeypatch):
    program("scontrol", "exit 1")
    of_the_job = ("SLURM_MEM_PER_CPU", "SLURM_JOB_ID", "SLURM_CPU_BIND", "SRUN_DEBUG")
    of_the_user = ("SLURM_CONF", "SBATCH_ACCOUNT")
    for name in of_the_job + of_the_user:
        monkeypatch.setenv(name, "1")
    sweep(monkeypatch, cluster := Cluster(throttle=2), 1)
    assert cluster.environment.keys() & {*of_the_job, *of_the_user} == set(of_the_user)
    assert os.environ["SLURM_MEM_PER_CPU"] == "1"


def test_a_large_sweep_keeps_to_the_clusters_limit_and_its_own(program, monkeypatch):
    program("scontrol", "echo 'MaxArraySize  = 1001'; echo 'MaxJobCount   = 120'")
    sweep(monkeypatch, cluster := Cluster(throttle=7), 1100)
    assert (cluster.most_queued, cluster.most_running) == (60, 7)


def test_a_limit_on_submitted_jobs_is_found_by_trying(program, monkeypatch):
    program("scontrol", "exit 1")
    sweep(monkeypatch, cluster := Cluster(throttle=256, limit=20), 100)
    assert 10 <= cluster.most_queued <= 20


def test_local_jobs_take_turns_at_the_cores(monkeypatch):
    monkeypatch.setattr(submission, "cpu_count", lambda: 4)
    sweep(monkeypatch, cluster := Cluster(throttle=256), 30, on_slurm=False)
    assert cluster.most_running == 4


def test_a_users_filters_do_not_hide_live_jobs(program, monkeypatch):
    program("squeue", '[ -n "$SQUEUE_PARTITION" ] || echo 7_0')
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    assert submission.queued() == {"7_0"}


@pytest.mark.parametrize("state", ["RUNNING", "SIGNALING", "COMPLETING"])
def test_sigterm_ends_a_cancelled_job_and_not_one_in_its_grace_time(program, monkeypatch, state):
    program("squeue", f"echo {state}")
    environment = SimpleNamespace(cluster="slurm", job_id="7")
    monkeypatch.setattr(submission.submitit, "JobEnvironment", lambda: environment)
    monkeypatch.setattr(submission, "replace", lambda job, **_: job)
    monkeypatch.setattr(submission, "work", lambda *_: signal.raise_signal(signal.SIGTERM))
    usual = {number: signal.getsignal(number) for number in (2, signal.SIGTERM, signal.SIGHUP)}
    try:
        code = submission.CellTask()(None, None)
    except SystemExit as ending:
        code = ending.code
    finally:
        lifeline.stop_on_signals()  # forgets the signal
        for number, handler in usual.items():
            signal.signal(number, handler)
    assert code == (143 if state == "COMPLETING" else None)

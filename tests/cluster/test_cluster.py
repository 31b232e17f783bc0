"""`make cluster`: sweeps on Slurm and PostgreSQL agree with serial ones on SQLite."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.commands import PATIENCE, assert_same_numbers, files_that_hold, wait_until

pytestmark = pytest.mark.cluster

STUDY = """
teacher: abs
d: 8
seed: 0,1
methods:
  - {estimator: spy, samples: [30, 40, 50]}
  - {estimator: filtered_pca, samples: [100, 200]}
"""
SLURM = "hydra/launcher=submitit_slurm hydra.launcher.mem_gb=2"


def test_a_cancelled_job_resumes_and_agrees_with_a_serial_run(bare, slurm, server):
    bare.with_spy().write("s.yaml", STUDY)
    bare.environment["MLFLOW_TRACKING_URI"] = server.uri
    hold = bare.write("hold-40")
    sweep = bare.start(f"sweep s.yaml {SLURM}")
    sweep.wait_for(lambda: bare.sizes().count(40) == 2)
    held = slurm("squeue", "--noheader", "--array", "--states=RUNNING", "--format=%i").split()
    slurm("scancel", held[0])
    sweep.wait_for(lambda: "interrupted: abs spy" in bare.run("status s").out)
    hold.unlink()
    assert "1 of 4 cells failed" in sweep.wait(1).err
    print(f"\nCancelled the job {held[0]}:\n{sweep.err}")

    assert "3 done, 1 left" in bare.run(f"sweep s.yaml {SLURM}").out
    assert bare.sizes() == [30, 30, 40, 40, 40, 50, 50]
    on_cluster = bare.export("s")
    bare.run("report s")
    assert not files_that_hold(b"hunter2", bare.folder.parent)

    bare.environment.clear()
    bare.run("sweep s.yaml")
    assert_same_numbers(on_cluster, bare.export("s"))
    print(f"Resumed: all {len(on_cluster)} rows agree with the serial run to 1e-9.")


def test_a_sweep_may_start_inside_an_allocation(bare, slurm, server):
    bare.with_spy().environment["MLFLOW_TRACKING_URI"] = server.uri
    line = f"{sys.executable} -m fpca run study=inside estimator=spy d=6 samples=30 {SLURM}"
    job = ["sbatch", "--wait", "--mem-per-cpu=1000", f"--wrap={line}"]
    environment = os.environ | bare.environment
    ended = subprocess.run(job, cwd=bare.folder, env=environment, timeout=PATIENCE)
    assert ended.returncode == 0, next(bare.folder.glob("slurm-*.out")).read_text()
    assert list(bare.export("inside")["n"]) == [30]


PROGRAM = """
import numpy as np, fpca

class Mine:
    def fit(self, X, y):
        self.components_ = np.linalg.eigh(X.T * y @ X)[1][:, -1:].T

keys = dict(link=lambda z: z**2, estimator=Mine, d=6, samples=60)
away = fpca.sweep(**keys, study="objects", launcher="submitit_slurm", launcher__mem_gb=2).runs
assert np.allclose(away["overlap"], fpca.sweep(**keys, study="at home").runs["overlap"])
"""


def test_objects_of_a_python_session_reach_the_jobs(bare, slurm, server):
    environment = os.environ | bare.environment | {"MLFLOW_TRACKING_URI": server.uri}
    command = [sys.executable, "-c", PROGRAM]
    subprocess.run(command, cwd=bare.folder, env=environment, timeout=PATIENCE, check=True)


def test_a_job_killed_outright_does_not_stay_running(bare, slurm, server):
    bare.with_spy().write("die-40")
    bare.environment["MLFLOW_TRACKING_URI"] = server.uri
    bare.run(f"run study=killed estimator=spy d=6 samples=[30,40] {SLURM}", code=1)
    assert "failed: fan spy" in bare.run("status killed").out
    assert list(bare.export("killed")["n"]) == [30]


def test_a_job_at_its_time_limit_is_queued_again_and_resumes(bare, slurm, server):
    hold = bare.with_spy().write("hold-40")
    bare.environment["MLFLOW_TRACKING_URI"] = server.uri
    limit = "timeout_min=2", "signal_delay_s=60", "max_num_timeout=2"
    options = " ".join(f"hydra.launcher.{one}" for one in limit)
    sweep = bare.start(f"run study=timed estimator=spy d=6 samples=[30,40] {SLURM} {options}")
    sweep.wait_for(lambda: bare.sizes().count(40) == 2)
    hold.unlink()
    sweep.wait()
    assert bare.sizes() == [30, 40, 40]
    assert "Traceback" not in "".join(log.read_text() for log in bare.folder.rglob("*log*.*"))


def test_a_job_pre_empted_in_a_grace_time_is_queued_again_and_resumes(bare, slurm, server):
    hold = bare.with_spy().write("hold-40")
    # That filter hides our job from a plain `squeue`, which must not make it count as dead.
    bare.environment |= {"MLFLOW_TRACKING_URI": server.uri, "SQUEUE_PARTITION": "urgent"}
    sweep = bare.start(f"run study=preempted estimator=spy d=6 samples=[30,40] {SLURM}")
    sweep.wait_for(lambda: 40 in bare.sizes())
    slurm("sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
    sweep.wait_for(lambda: bare.sizes().count(40) == 2)
    hold.unlink()
    sweep.wait()
    assert bare.sizes() == [30, 40, 40]


def test_ending_the_command_cancels_its_jobs(bare, slurm, server):
    bare.with_spy().write("hold-40")
    bare.environment["MLFLOW_TRACKING_URI"] = server.uri
    sweep = bare.start(f"run -m study=ended estimator=spy d=6 samples=40 seed=range(3) {SLURM}")
    sweep.wait_for(bare.fits)
    sweep.signal(signal.SIGINT)
    sweep.wait(130)
    wait_until(lambda: not slurm("squeue", "--noheader"))
    assert "running:" not in bare.run("status ended").out


def test_two_machines_that_share_no_locks_compute_each_cell_once(bare, server, tmp_path_factory):
    bare.with_spy().environment["MLFLOW_TRACKING_URI"] = server.uri
    line = "run -m study=twice estimator=spy d=6 samples=[30,40] seed=range(8)"
    disks = [str(tmp_path_factory.mktemp("node")) for _ in range(2)]
    for copy in [bare.start(line, TMPDIR=disk) for disk in disks]:
        copy.wait()
    assert len(bare.fits()) == len(set(bare.fits())) == len(bare.export("twice")) == 16


@pytest.mark.parametrize("through", ["server", "postgres"])
def test_a_database_that_is_away_is_waited_for(bare, postgres, through, request):
    hold = bare.with_spy().write("hold-40")
    bare.environment["MLFLOW_TRACKING_URI"] = request.getfixturevalue(through).uri
    sweep = bare.start(f"run study={through} estimator=spy d=6 samples=[30,40,50]")
    sweep.wait_for(lambda: 40 in bare.sizes())
    postgres.stop()
    hold.unlink()
    time.sleep(8)
    postgres.start()
    sweep.wait()
    assert bare.sizes() == [30, 40, 50]
    assert list(bare.export(through)["n"]) == [30, 40, 50]
    assert not files_that_hold(b"hunter2", bare.folder.parent)

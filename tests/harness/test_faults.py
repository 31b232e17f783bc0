"""A fault loses at most the point being computed."""

import random
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.commands import assert_same_numbers, wait_until

CURVE = "run -m estimator=spy d=6 samples=[30,40,50]"


def held_at_40(lab, line=CURVE):
    hold = lab.write("hold-40")
    command = lab.start(line)
    command.wait_for(lambda: 40 in lab.sizes())
    return command, hold


def recorded_statuses(lab):
    """Straight from the database, since opening the store would reap."""
    with closing(sqlite3.connect(lab.folder / "fpca-store/mlflow.db")) as database:
        return [status for (status,) in database.execute("SELECT status FROM runs")]


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_interrupts_and_the_same_command_resumes(lab, number, code):
    command, hold = held_at_40(lab)
    assert lab.states() == ["running"]
    command.signal(number)
    assert "Traceback" not in command.wait(code).err
    assert recorded_statuses(lab) == ["RUNNING" if number == signal.SIGKILL else "KILLED"]
    assert "interrupted: fan spy" in lab.run("status scratch").out
    assert recorded_statuses(lab) == ["KILLED"]
    assert list(lab.export()["n"]) == [30]

    hold.unlink()
    lab.run(CURVE)
    assert lab.sizes() == [30, 40, 40, 50]
    assert recorded_statuses(lab) == ["FINISHED"]


def test_a_sweep_killed_at_random_moments_exports_the_same_numbers(lab):
    line = "run -m estimator=spectral,spy d=8 seed=range(2) samples=[30,60,120,240] study="
    lab.run(line + "unbroken")
    unbroken, moments = len(lab.fits()), random.Random(0)
    database = lab.folder / "fpca-store/mlflow.db"
    for _ in range(5):
        written, command = database.stat().st_mtime_ns, lab.start(line + "broken")
        wait_until(lambda: database.stat().st_mtime_ns > written or not command.process.is_alive())  # noqa: B023
        time.sleep(moments.uniform(0, 0.3))
        command.signal(signal.SIGKILL)
        command.wait(None)
    lab.run(line + "broken")

    assert_same_numbers(lab.export("unbroken"), lab.export("broken"))
    assert recorded_statuses(lab) == ["FINISHED"] * 8
    assert len(lab.fits()) <= 2 * unbroken + 5
    store = lab.store
    for run in store.runs("broken"):
        steps = [point.step for point in store.client.get_metric_history(run.id, "overlap")]
        assert sorted(steps) == [30, 60, 120, 240]


def test_failures_stop_nothing_are_all_listed_and_are_retried(lab):
    failure = lab.write("fail-40")
    listed = lab.run(f"{CURVE} seed=0,1", code=1).err
    assert listed.count("at n=40: ValueError: told to fail") == 2
    assert lab.states() == ["failed", "failed"]
    assert list(lab.export()["n"]) == [30, 50, 30, 50]
    tracebacks = [path.read_text() for path in lab.folder.rglob("errors/n_40.txt")]
    assert ["spy.py" in text for text in tracebacks] == [True, True]

    failure.unlink()
    lab.run(f"{CURVE} seed=0,1")
    assert lab.sizes() == [30, 30, 40, 40, 40, 40, 50, 50]
    assert lab.states() == ["finished", "finished"]


def test_a_locked_database_is_waited_for(lab):
    command, hold = held_at_40(lab)
    with closing(sqlite3.connect(lab.folder / "fpca-store/mlflow.db")) as database:
        database.execute("BEGIN EXCLUSIVE")
        hold.unlink()
        reader = lab.start("status")
        time.sleep(2)
        assert command.process.is_alive()
    command.wait(), reader.wait()
    assert lab.sizes() == [30, 40, 50]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_loses_one_point(lab):
    command, hold = held_at_40(lab)
    resource.prlimit(command.process.pid, resource.RLIMIT_FSIZE, (2000, 2000))
    hold.unlink()
    message = command.wait(None).err
    assert command.process.exitcode in (1, 2)
    assert "Traceback (most" not in message
    assert lab.states() in (["interrupted"], ["failed"])

    lab.run(CURVE)
    assert lab.sizes() == [30, 40, 40, 50]
    assert list(lab.export()["n"]) == [30, 40, 50]


def test_a_run_that_is_deleted_during_its_sweep_did_not_fail(lab):
    command, hold = held_at_40(lab, f"{CURVE} seed=0,1,2")
    for run in lab.store.runs("scratch"):
        if run.cell.settings["seed"] < 2:  # the one in hand, and one that waits
            lab.store.client.delete_run(run.id)
    hold.unlink()
    said = command.wait().out + command.err
    assert "2 runs were deleted during the sweep" in said and "fail" not in said.lower()
    assert lab.states() == ["finished"]

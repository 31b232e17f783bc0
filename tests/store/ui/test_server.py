"""A store behind a real `mlflow server`."""

import signal

from fpca.store import liveness, locate
from fpca.store.records import HEARTBEAT, OWNER, Run
from tests.support.commands import files_that_hold
from tests.support.services import HOST, free_port, mlflow_server

CURVE = "run estimator=spy d=6 samples=[30,40,50]"


def test_a_server_that_is_away_is_waited_for_and_its_password_is_never_written(lab):
    home, port = lab.folder.parent, free_port()
    database = (lab.folder / "fpca-store/mlflow.db").rename(home / "server.db")
    lab.environment["MLFLOW_TRACKING_URI"] = f"http://ada:hunter2@{HOST}:{port}"
    hold = lab.write("hold-40")
    with mlflow_server(home, f"sqlite:///{database}", port) as server:
        killed = lab.start(CURVE)
        killed.wait_for(lambda: 40 in lab.sizes())
        killed.signal(signal.SIGKILL)
        killed.wait(None)
        assert "interrupted: fan spy" in lab.run("status scratch").out

        command = lab.start(CURVE)
        command.wait_for(lambda: lab.sizes().count(40) == 2)
        server.stop()
        hold.unlink()
        assert "Is the server running?" in lab.refusal("status")
        server.start()
        command.wait()
        assert lab.sizes() == [30, 40, 40, 50]
        assert list(lab.export()["n"]) == [30, 40, 50]
        assert f"http://{HOST}:{port}/#/experiments/" in lab.run("ui").out
    assert len(list((home / "artifacts").rglob("n_*.npz"))) == 3
    assert not files_that_hold(b"hunter2", home)


def test_a_run_on_another_machine_is_alive_while_its_heart_beats(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{HOST}:1")
    monkeypatch.setattr(liveness.time, "time", lambda: 1000.0)

    def is_alive(silence):
        marks = {OWNER: "elsewhere:1", HEARTBEAT: str(1000 - silence)}
        run = Run("id", "", "RUNNING", 0, "", None, None, {}, marks=marks)
        return liveness.beats_elsewhere(locate(), run)

    assert is_alive(3 * liveness.BEAT)
    assert not is_alive(liveness.STALE + 1)

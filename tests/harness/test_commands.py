"""The commands `limit` and `merge`, and what the end of a sweep does for the UI."""

import re
import shutil
import subprocess
import sys

import pandas as pd

from fpca.reporting import digest
from fpca.store.ui.overview import refresh
from tests.support.commands import assert_same_numbers


def test_limit_gives_each_teacher_its_thresholds_and_makes_no_store(bare):
    clean, noisy = bare.run("limit teacher=abs noise=0,0.5").out.split("teacher=abs noise=")[1:]
    assert clean.startswith("0") and noisy.startswith("0.5")
    # Phase retrieval can be seen from n/d = 1/2 without noise, and only later with it.
    weak = [float(re.search(r"weak threshold\D*(\d\.\d+)", text)[1]) for text in (clean, noisy)]
    assert abs(weak[0] - 0.5) < 0.02 < weak[1] - 0.5
    assert not any(bare.folder.iterdir())


def test_limit_lists_a_users_filter_beside_the_built_in_ones(bare):
    bare.write("filter/own.yaml", "_target_: own.h\n_partial_: true")
    bare.write("filter/own.py", "def h(residual, context): return 1.0 * (abs(residual) > 2**0.5)")
    shown = bare.run("limit teacher=abs filter=own").out
    # On |z|, that is the lecture's threshold.
    own, lecture = (float(re.search(rf"  {one} +(\S+)", shown)[1]) for one in ("own", "lipschitz"))
    assert abs(own - lecture) < 0.01


def test_merge_brings_a_co_authors_cells_which_then_need_no_fit(lab):
    line = "run -m estimator=spy d=6 samples=30 seed="
    shutil.copytree(lab.folder / "fpca-store", lab.folder / "theirs")
    lab.run(line + "0,1", MLFLOW_TRACKING_URI="theirs")
    assert "2 runs copied" in lab.run("merge theirs scratch").out
    assert "2 done, 1 left" in lab.run(line + "0,1,2").out


def test_a_short_sweep_names_its_winner_in_the_ui_and_shares_its_limits(lab):
    line = "run -m teacher=abs noise=0.123 estimator=spectral,sir d=6 samples=[30,300] seed=0,1"
    assert "scratch, curves: http://127.0.0.1" in lab.run(line).out
    refresh(lab.store, ["scratch"], digest)  # as `fpca ui` does while it runs
    assert "One moment" in lab.store.experiment("scratch").summary
    assert len(list(lab.folder.glob("fpca-store/limits/*.json"))) == 2  # the curve and the leaps


def test_a_reader_that_stops_early_causes_no_traceback():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "fpca", "--help"], **pipes) as command:
        command.stdout.close()
        assert command.stderr.read() == b""


def test_a_trace_is_computed_once_it_is_asked_for_and_its_cell_counts_once(lab):
    task = "d=6 subspace=sparse subspace.support=3 inputs=spiked"
    line = f"run estimator=online_sgd samples=[40] {task}"
    lab.run(line)
    plain = lab.export()
    assert lab.store.traces("scratch").empty
    assert "0 done, 1 left" in lab.run(f"{line} trace=true").out
    assert_same_numbers(plain, lab.export().drop(columns="no_ode"))  # a note on the trace
    for again in (line, f"{line} trace=true"):
        assert "1 done, 0 left" in lab.run(again).out
    lab.run("export scratch --traces")
    assert pd.read_csv(lab.folder / "scratch-traces.csv")["step"].nunique() > 1
    assert "numbers agree" in lab.run(f"rerun {plain['run_id'][0]}").out

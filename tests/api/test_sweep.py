"""`fpca.sweep` in a process that goes on: what it computes again, and what it leaves as it was."""

import gc
import logging
import os
import random
import signal
import sys
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import fpca
from fpca.cli import main
from fpca.reporting import curves, make_report, script
from tests.support.commands import assert_same_numbers

QUICK = {"d": 5, "samples": 40, "inputs": "uniform"}  # which has no limit to compute
METHOD = """
CALLS = []

@functools.cache
def power():
    return 1.0

class Mine(BaseEstimator):
    def __init__(self, k=1):
        self.k = k

    def fit(self, X, y):
        CALLS.append(len(y))
        if len(y) == int(os.environ.get("STOP_AT", 0)):
            os.kill(os.getpid(), 2)
        weights = abs(y) ** (power() * float(os.environ.get("POWER", 1)))
        weights += np.random.rand(len(y))
        self.components_ = np.linalg.eigh(X.T * weights @ X)[1][:, -self.k :].T
        return self

def link(z):
    return abs(z) ** float(os.environ.get("LINK", 1))
"""


@pytest.fixture
def left(here, capsys):
    """Sweep, and return how many cells had to be computed."""

    def sweep(**keys):
        fpca.sweep(**QUICK | keys)
        return int(capsys.readouterr().out.partition(" done, ")[2].split()[0])

    return sweep


def test_python_and_the_command_share_their_cells(here, left):
    here.run("run estimator=sir link=z1*z2 d=5 samples=40 inputs=uniform seed=0")
    assert left(estimator="sir", link="z1 * z2", seed=range(2)) == 1
    assert (
        "2 done"
        in here.run("run -m estimator=sir link=z1*z2 d=5 samples=40 inputs=uniform seed=0,1").out
    )


def test_only_an_edit_makes_an_object_compute_again(here, left, kernel):
    names = kernel(METHOD)
    assert [left(estimator=one["Mine"]) for one in (names, names, kernel(METHOD))] == [1, 0, 0]
    assert left(estimator=kernel(METHOD.replace("return 1.0", "return 2.0"))["Mine"]) == 1
    assert len(fpca.open_study("scratch").runs) == 1
    kept = [path.read_text() for path in here.folder.glob("fpca-store/artifacts/**/objects/*")]
    assert len(kept) == 2 and all("class Mine" in text and "def power" in text for text in kept)
    assert "Python objects" in here.refusal(f"rerun {here.store.runs('scratch')[0].id}")


@pytest.mark.parametrize(
    ("variable", "key", "name"), [("POWER", "estimator", "Mine"), ("LINK", "link", "link")]
)
def test_a_change_that_no_code_shows_is_seen_in_what_it_does(
    left, kernel, monkeypatch, variable, key, name
):
    keys = {"estimator": "sir", key: kernel(METHOD)[name]}
    assert [left(**keys, seed=seeds) for seeds in ([0, 1], [0, 1, 2])] == [2, 1]
    monkeypatch.setenv(variable, "3")
    assert left(**keys, seed=3) == 1
    assert "mix several versions" in fpca.open_study("scratch")._repr_html_()
    assert [left(**keys, seed=seeds) for seeds in (0, range(4), range(4))] == [1, 2, 0]
    fresh = fpca.sweep(**QUICK, **keys, seed=range(4), study="fresh").runs
    assert_same_numbers(
        fpca.open_study("scratch").runs.filter(regex="run_id|fit_|overlap"),
        fresh.filter(regex="run_id|fit_|overlap"),
    )


def test_the_witness_is_one_cheap_fit_and_excuses_a_method_that_no_seed_controls(left, kernel):
    names = kernel(METHOD.replace("np.random.rand", "np.random.default_rng().random"))
    assert [left(estimator=names["Mine"], seed=range(3)) for _ in "ab"] == [3, 0]
    assert len(names["CALLS"]) == 3 + 2
    names = kernel(METHOD)
    assert [left(estimator=names["Mine"], seed=range(3)) for _ in "ab"] == [3, 0]
    assert len(names["CALLS"]) == 3 + 1


def test_workers_get_the_objects_and_the_same_global_generators(here, kernel, monkeypatch):
    here.write("lab_module.py", "def power(): return 1.0")
    monkeypatch.syspath_prepend(here.folder)
    text = """
import lab_module, fpca.teachers
from numpy.random import rand
def teacher(d, rng):
    a = rand()
    return fpca.teachers.embed(lambda z: abs(z[:, 0] - a), d, rng, k=1)
def probe(teacher, model, rng):
    return {"power": lab_module.power()}
"""
    names = kernel(METHOD + text)
    here.write("lab_module.py", "def power(): return 22.0")  # which the kernel has not loaded
    keys = QUICK | {
        "estimator": names["Mine"],
        "teacher": names["teacher"],
        "probes": names["probe"],
    }
    serial, pooled = (
        fpca.sweep(**keys, launcher=name, study=name).runs for name in ("basic", "joblib")
    )
    del sys.modules["lab_module"]
    assert_same_numbers(serial, pooled)
    assert pooled["power"].tolist() == [1]


@pytest.mark.parametrize("door", ["sweep", "main"])
def test_a_plug_in_is_read_anew_by_each_call(here, door):
    here.write("s.yaml", "estimator: sir\nprobes: {p: {_target_: edited.probe, _partial_: true}}")
    for value in (1, 2):
        here.write("edited.py", f"def probe(*_): return {{'value': {value}}}")
        if door == "sweep":
            fpca.sweep("s", **QUICK)
        else:
            assert main(["sweep", "s", *(f"{key}={one}" for key, one in QUICK.items())]) == 0
        assert fpca.open_study("s").runs["value"].tolist() == [value]
    assert "edited" not in sys.modules


def test_an_interrupt_loses_nothing_and_the_process_is_as_it_was(here, kernel, monkeypatch):
    def state():
        handlers = [signal.getsignal(one) for one in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
        return [
            *(os.getcwd(), list(sys.path), handlers, sys.unraisablehook, gc.get_freeze_count()),
            *(
                dict(dict.items(matplotlib.rcParams)),
                list(logging.root.handlers),
                logging.root.level,
            ),
            *(warnings.showwarning, os.stat, random.getstate(), np.random.get_state()[1].tolist()),
        ]

    names, before = kernel(METHOD), state()
    keys = QUICK | {"estimator": names["Mine"], "samples": [40, 50, 60], "hydra__job__chdir": True}
    monkeypatch.setenv("STOP_AT", "50")
    with pytest.raises(KeyboardInterrupt):
        fpca.sweep(**keys)
    assert state() == before and here.states() == ["interrupted"]
    monkeypatch.delenv("STOP_AT")
    assert "<img" in fpca.sweep(**keys)._repr_html_()
    assert names["CALLS"] == [40, 50, 40, 50, 60]  # the second 40 is the witness
    assert state() == before


def test_a_failure_is_an_exception_with_the_traceback_and_the_rest_of_the_study(here, kernel):
    Mine = kernel(METHOD)["Mine"]
    with pytest.raises(fpca.SweepError, match="1 of 2 cells failed") as caught:
        fpca.sweep(**QUICK, estimator=[Mine(1), Mine("two")])
    assert "-self.k" in caught.value.__notes__[0]
    assert sorted(caught.value.study.runs["status"]) == ["failed", "finished"]


def test_a_study_gives_its_answer_tables_figures_and_reports(here):
    here.folder.joinpath("fpca-store").rename("results")
    keys = {"estimator": "online_sgd", "estimator__width": 4, "estimator__step": 0.01}
    study = fpca.sweep(**QUICK, **keys, study="<b>", trace=True, store="results")
    assert not os.path.exists("fpca-store") and study.traces["step"].nunique() > 1
    assert isinstance(study.figure(), Figure) and "<b><b>" not in study._repr_html_()
    with pytest.raises(ValueError, match="Unknown figure"):
        study.figure("typo")

    @script("<b>")
    def build(report):
        report.figure("own", "Mine.")[0].lines(curves(report.runs, "test_loss"), "n")

    assert study.figure(script=build).axes[0].lines
    written = study.report("paper", venue="neurips", script=build, d=[5])
    assert [path.name for path in written.figures] == ["own.pdf"]
    assert written.answer == study.answer == fpca.open_study("<b>", "results").answer
    os.rename("results", "fpca-store")
    assert make_report(build).figures[0].is_file()


def test_a_limit_is_what_the_command_prints(here):
    found = fpca.limit(link=np.abs)
    assert found.weak == pytest.approx(0.5, abs=0.01) and found.leaps.information == 2
    printed = here.run("limit link=abs(z1)").out
    assert (
        printed.startswith("link=abs(z1)")
        and printed.splitlines()[1:] == str(found).splitlines()[1:]
    )

"""A store that any release wrote opens in every later one.

`format_N.zip` holds a store of that format and its export. It is never made anew: a new format adds
a file.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from fpca.store.merge import merge
from fpca.store.records import DESCRIPTION, FORMAT, FORMAT_TAG
from fpca.store.ui import overview

USUAL = {"inputs": "gaussian", "noise_law": "gaussian", "outliers": 0.0, "subspace": "random"}


def unpacked(lab, number):
    shutil.unpack_archive(Path(__file__).with_name(f"format_{number}.zip"), lab.folder)
    return lab


def test_a_store_of_format_1_exports_reports_and_keeps_its_files(bare):
    old = unpacked(bare, 1)
    then = pd.read_csv(old.folder / "old.csv")
    old.run("export old --stages --out now.csv")
    now = pd.read_csv(old.folder / "now.csv")
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert {key: set(now[key]) for key in USUAL} == {key: {v} for key, v in USUAL.items()}
    assert set(now["loss_scale"]) == {"second moment"} and not now["searched"].any()
    assert {"Filtered PCA + refinement", "One moment"} <= set(now["label"])
    assert old.states("old") == ["failed", "finished", "finished", "finished", "finished"]
    old.run("report old")

    store = old.store
    fit = then.set_index(["estimator", "seed", "n"]).loc["filtered_pca", 0, 200]
    weights = store.arrays(fit.run_id, 200, "weights")
    X = np.random.default_rng(0).normal(size=(5, 6))
    hidden = np.maximum(X @ weights["W1"].T + weights["b1"], 0)
    expected = hidden @ weights["W2"][0] + weights["b2"]
    assert store.model(fit.run_id, 200).predict(X) == pytest.approx(expected)
    assert MlflowClient(store.location.uri).list_artifacts(fit.run_id, "weights")


def test_a_store_of_format_2_exports_reports_and_predicts_as_it_did(bare):
    old = unpacked(bare, 2)
    old.run("export old --stages --out now.csv")
    then, now = (
        pd.read_csv(old.folder / name).sort_values(["run_id", "n"], ignore_index=True)
        for name in ("old.csv", "now.csv")
    )
    kept = then.columns.drop("searched")
    pd.testing.assert_frame_equal(now[kept], then[kept])
    # Its SAVE was searched for first, and then climbed the ladder 100, 200.
    assert list(now["searched"]) == list((now["estimator"] == "save") & (now["n"] < 100))
    scales = dict(zip(now["teacher"], now["loss_scale"], strict=True))
    assert scales == {"abs": "second moment", "hermite": "second moment", "table": "variance"}
    old.run("report old")

    store = old.store
    for fit in json.loads((old.folder / "predictions.json").read_text()):
        assert store.model(fit["run_id"], fit["n"]).predict(fit["X"]) == pytest.approx(fit["y"])
    (run_id,) = now.query("teacher == 'table'")["run_id"]
    with pytest.raises(ValueError, match="no saved names"):
        store.model(run_id, 50).predict(pd.read_csv(old.folder / "t.csv")[["c", "b", "a"]])


def test_a_store_of_format_3_opens_whole(bare):
    old = unpacked(bare, 3)
    for name, option in {"old.csv": "--stages", "old-traces.csv": "--traces"}.items():
        old.run(f"export old {option} --out now.csv")
        then, now = (
            pd.read_csv(old.folder / one).sort_values(["run_id", "n"], ignore_index=True)
            for one in (name, "now.csv")
        )
        pd.testing.assert_frame_equal(now[then.columns], then)
    old.run("report old")

    store = old.store
    assert store.experiment("old").description.startswith("Begun by")
    overview.refresh(store, ["old"])  # which gives its runs what the present charts draw
    found = store.client.search_runs(
        [store.experiment("old").id], "params.estimator = 'online_sgd'"
    )
    assert {"n", "test_loss/floored", "trace/alignment"} <= found[0].data.metrics.keys()
    assert store.experiment("old").tags[DESCRIPTION].startswith("Begun by")
    for fit in json.loads((old.folder / "predictions.json").read_text()):
        assert store.model(fit["run_id"], fit["n"]).predict(fit["X"]) == pytest.approx(fit["y"])
    (run_id,) = store.table("old").query("teacher == 'table'")["run_id"]
    model, rows = store.model(run_id, 50), pd.read_csv(old.folder / "t.csv")
    assert model.predict(rows[["c", "b", "a"]]) == pytest.approx(rows["y"], abs=0.5)


def test_the_runs_of_format_3_are_computed_again_though_their_modules_have_moved(bare):
    old = unpacked(bare, 3)
    ids = {run.cell.settings["estimator"]: run.id for run in old.store.runs("old")}
    assert "the numbers agree" in old.run(f"rerun {ids['ridge']}").out  # on a table
    # SGD works in single precision, so its trace may differ by that round-off, and by no more.
    verdict = old.run(f"rerun {ids['online_sgd']}", code=None).out.splitlines()[2].split()
    if verdict != ["40", "agrees"]:
        assert float(verdict[-1]) == pytest.approx(float(verdict[-2]), rel=1e-3)
    advice = old.refusal(f"rerun {ids['spectral']}").rpartition("`fpca ")[2].partition("`")[0]
    assert "the numbers agree" in old.run(advice).out  # with the plug-in that the store holds


def test_a_new_run_replaces_the_run_of_format_3_of_its_cell(bare):
    old = unpacked(bare, 3)
    before = {run.id for run in old.store.runs("old")}
    old.run("run study=old teacher=abs d=6 estimator=online_sgd estimator.width=2 samples=40")
    table = "teacher=table teacher.path=t.csv teacher.target=y"
    old.run(f"run study=old {table} estimator=ridge samples=50")
    after = {run.id for run in old.store.runs("old")}
    assert len(after) == 3 and len(after - before) == 2


@pytest.mark.parametrize(("number", "seeds"), [(1, "1,2"), (2, "1")])
def test_old_runs_join_new_ones_of_their_task_but_never_on_one_line(bare, number, seeds):
    old, cell = unpacked(bare, number), "study=old teacher=abs estimator=spectral d=6 samples=200"
    old.run(f"run -m {cell} seed={seeds} hydra/launcher=basic")
    store = old.store
    rows = store.table("old").query("estimator == 'spectral' and n == 200").set_index("seed")
    assert rows.index.is_unique and len(rows) == 2 + seeds.count(",")
    assert len(rows[["teacher", "d", "noise", *USUAL]].drop_duplicates()) == 1
    assert list(rows["loss_scale"][[0, 1]]) == ["second moment", "variance"]
    search = "params.subspace = 'random' and params.estimator = 'spectral' and tags.current = 'yes'"
    found = store.client.search_runs([store.experiment("old").id], search)
    assert len(found) == len(rows)
    for run in found:
        assert f"loss over {run.data.params['loss_scale']}" in run.data.tags["method"]

    old.run(f"run {cell} seed=0")
    assert set(store.table("old").query("estimator == 'spectral'")["loss_scale"]) == {"variance"}


@pytest.mark.parametrize("number", [1, 2, 3])
def test_it_merges_into_a_new_store(bare, store, number):
    old = unpacked(bare, number)
    merge(str(old.folder / "fpca-store"), into=store)
    theirs, ours = (one.table("old").drop(columns="run_id") for one in (old.store, store))
    pd.testing.assert_frame_equal(ours, theirs)
    assert {run.cell.format for run in store.runs("old")} == {number}


def test_a_later_format_is_refused_and_left_alone(lab):
    client = lab.store.client
    client.create_experiment("new", lab.folder.as_uri(), {FORMAT_TAG: str(FORMAT + 1)})
    for line in ("export new", "run study=new estimator=spy"):
        assert "upgrade fpca" in lab.refusal(line)
    assert not lab.fits()

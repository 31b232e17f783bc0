"""What the UI is given to show, read back through MLflow's own client."""

import io
import math
import shutil
from types import SimpleNamespace

import pytest
from PIL import Image

from fpca.store.records import DESCRIPTION
from fpca.store.ui import overview
from fpca.store.writer import claim
from tests.store.recording import cell, compute, enter, record

GOOD, BAD = {"test_loss": 8.5e-8, "overlap": 1.0}, {"test_loss": 1.0, "overlap": 3e-7}


def found(store, search=""):
    overview.refresh(store, ["scratch"])
    experiment = store.experiment("scratch").id
    return store.client.search_runs([experiment], search, order_by=["metrics.n_star"])


def test_runs_sort_by_n_star_and_no_summary_has_an_exponent(store):
    for seed, scores in enumerate([(BAD, BAD), (BAD, GOOD), (GOOD, GOOD)]):
        record(store, cell(seed=seed), dict(zip((10, 20), scores, strict=True)))
    runs = [run.data for run in found(store)]
    assert [run.tags["result"] for run in runs] == ["n* ≤ 10", "n* = 20", "n* > 20"]
    assert (runs[0].metrics["final_log10_loss"], runs[2].metrics["final_overlap"]) == (-7.07, 0)


def test_a_run_shows_the_values_of_one_n(store):
    record(store, cell(), {10: BAD | {"eigengap/round_3": 0.5}, 20: GOOD})
    shown = found(store)[0].data.metrics
    assert (shown["final_n"], shown["overlap"]) == (20, 1) and math.isnan(shown["eigengap/round_3"])


def test_a_failed_run_shows_no_loss_until_a_retry_succeeds(store):
    run = record(store, cell(), {10: GOOD, 20: "MemoryError"})
    (shown,) = found(store)
    assert shown.info.run_name == "(failed) sir seed=0"
    assert shown.data.tags["result"] == "failed at n = 20: MemoryError"
    assert all(math.isnan(shown.data.metrics[name]) for name in ("test_loss", "n_star"))

    compute(store, run, {20: BAD})
    (shown,) = found(store)
    assert shown.info.run_name == "sir seed=0"
    assert (shown.data.metrics["test_loss"], shown.data.metrics["n_star"]) == (1, 10)


def test_a_replaced_run_is_marked_and_left_out_of_the_views(store):
    old, new = (record(store, cell(), {10: GOOD}, force=force) for force in (False, True))
    names = {run.info.run_id: run.info.run_name for run in found(store)}
    assert names == {old.id: "(replaced) sir seed=0", new.id: "sir seed=0"}
    assert [run.info.run_id for run in found(store, "tags.current = 'yes'")] == [new.id]

    store.client.delete_run(new.id)
    assert not found(store, "tags.current = 'yes'")


def test_a_run_keeps_the_name_that_it_is_given_while_it_runs(store):
    (run,) = enter(store, [cell()], [10, 20])
    with claim(store, run.id, run.plan) as writer:
        store.client.update_run(run.id, name="Ada's")
        writer.failure(10, "broken", "broken")
    assert store.client.get_run(run.id).info.run_name == "(failed) Ada's"
    compute(store, run, {10: GOOD, 20: GOOD})
    assert found(store)[0].info.run_name == "Ada's"


def test_each_series_has_a_colour_of_its_own_and_keeps_it(store):
    def colours():
        return {run.data.tags["mlflow.runColor"]: run.data.params["d"] for run in found(store)}

    for d, seed in [(8, 0), (8, 1), (9, 0)]:
        record(store, cell(d=d, seed=seed), {10: GOOD})
    before = colours()
    record(store, cell(d=4), {10: GOOD})
    assert len(before) == 2 and before.items() < colours().items()


@pytest.mark.parametrize(("value", "typed"), [(0.0, "0"), (0.1, "0.1"), (False, "false")])
def test_a_search_finds_a_setting_as_it_was_typed(store, value, typed):
    record(store, cell(noise=value), {10: GOOD})
    assert found(store, f'params.noise = "{typed}"')


def test_groups_follow_what_the_whole_study_sweeps_and_are_written_once(store, monkeypatch, caplog):
    record(store, cell(label="SIR", d=6, **{"estimator.slices": 5}), {10: GOOD})
    record(store, cell(label="SIR", d=8, **{"estimator.slices": 5}), {10: GOOD})
    record(store, cell(estimator="save", d=8, **{"estimator.slices": 9}), {10: GOOD})
    assert {run.data.tags["method"] for run in found(store)} == {
        "SIR, d=6",
        "SIR, d=8",
        "save, d=8",
    }
    monkeypatch.setattr(store, "client", None)
    overview.refresh(store, ["scratch"])
    assert not caplog.text


def test_two_versions_of_a_method_are_never_averaged(store):
    for seed, version in enumerate("aab"):
        record(store, cell(versions={"estimator=sir": version}, seed=seed), {10: GOOD})
    record(store, cell(estimator="save"), {10: GOOD})
    methods = sorted(run.data.tags["method"] for run in found(store))
    assert methods == ["save", "sir, version 1", "sir, version 1", "sir, version 2"]


def test_an_edited_label_renames_finished_runs(store):
    run = record(store, cell(label="Old"), {10: GOOD})
    assert [one.id for one in enter(store, [cell(label="New")], [10])] == [run.id]
    assert found(store)[0].data.tags["method"] == store.table("scratch")["label"][0] == "New"


def test_the_overview_keeps_peoples_text_and_is_never_stale(store):
    def digest(table, arrays, figure):
        calls.append(figure)
        Image.new("RGB", (900, 1200)).save(png := io.BytesIO(), "png")
        picture = png.getvalue() if figure else None
        return SimpleNamespace(answer="Ours wins.", markdown=f"{len(table)} rows", png=picture)

    def shown(digest=digest, figure=False):
        overview.refresh(store, ["scratch"], digest, figure)
        return store.experiment("scratch").tags[DESCRIPTION]

    calls = []
    record(store, cell(), {10: BAD, 20: GOOD}, description="Why?")
    rival = record(store, cell(estimator="kernel"), {10: BAD, 20: BAD})
    assert "Ours wins." in shown() and "4 rows" in shown()
    assert "![" in shown(figure=True) and "![" in shown() and calls == [False, True]
    (picture,) = store.location.artifacts.rglob(overview.FIGURE)
    assert Image.open(picture).height < 650
    shutil.rmtree(store.location.artifacts)
    assert "4 rows" in shown(figure=True) and picture.exists()

    study = store.experiment("scratch").id
    store.client.set_experiment_tag(study, DESCRIPTION, shown() + "\nMine.")
    store.client.delete_run(rival.id)
    assert "2 rows" in shown() and "![" not in shown()
    record(store, cell(d=8), {10: GOOD}, description="Why?")
    assert shown(lambda *_, **__: 1 / 0) == "Why?\nMine." and "3 rows" in shown()
    for run in store.runs("scratch"):
        store.client.delete_run(run.id)
    assert shown() == "Why?\nMine."


def test_a_short_sweep_and_a_merge_leave_the_answer_and_the_table(lab, store):
    lab.run("run -m teacher=abs d=6 estimator=save,ridge samples=[50,400] hydra/launcher=basic")
    lab.run("merge fpca-store", MLFLOW_TRACKING_URI=str(store.location.home))
    for one in (lab.store, store):
        answer, table = one.experiment("scratch").summary.split("|", 1)
        assert "SAVE" in answer and "Ridge" in table and "limit" in table

"""What the UI is given to show, read back through MLflow's own client."""

import io
import json
import math
import shutil
from types import SimpleNamespace

import pytest
from PIL import Image

from fpca.reporting import digest
from fpca.store import Point
from fpca.store.records import DESCRIPTION
from fpca.store.ui import overview, serving, views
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
    for search in ("tags.current = 'yes'", "tags.method = 'sir'"):  # by which seeds are averaged
        assert [run.info.run_id for run in found(store, search)] == [new.id]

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


def test_every_colour_stands_out_in_the_dark_theme(store):
    def luminance(colour):
        red, green, blue = (((c / 255 + 0.055) / 1.055) ** 2.4 for c in bytes.fromhex(colour[1:]))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    methods = ("literal", "reused_sgd", "bayes_amp", "hermite")
    enter(store, [cell(estimator=one, d=d) for one in methods for d in (6, 8, 9)], [10])
    for run in found(store):
        assert luminance(run.data.tags["mlflow.runColor"]) + 0.05 > 3 * (
            luminance("#11171C") + 0.05
        )


def history(store, run, key):
    return sorted((one.step, one.value) for one in store.client.get_metric_history(run.id, key))


def charts(store, view):
    state = json.loads(store.experiment("scratch").tags[f"{views.VIEW_TAG}fpca-{view}"])["state"]
    return [chart["selectedMetricKeys"] for chart in json.loads(state)["compareRunCharts"]]


def test_the_chart_of_the_loss_has_a_floor_and_its_metric_has_none(store):
    run = record(store, cell(), {10: BAD, 20: {"test_loss": 1e-28}, 30: {"test_loss": math.nan}})
    (charted,) = charts(store, "curves")[0]
    assert str(history(store, run, charted)) == "[(10, 1.0), (20, 1e-05), (30, nan)]"
    assert history(store, run, "test_loss")[1] == (20, 1e-28)


def test_each_run_has_one_line_of_training_even_after_it_gains_a_larger_n(store):
    def fits(*sizes):
        return {n: Point(n, BAD, trace={"step": [1, n], "alignment": [0, n]}) for n in sizes}

    def lines():
        found(store)
        (key,) = charts(store, "traces")[0]
        return [history(store, run, key) for run in runs]

    runs = enter(store, [cell(), cell(seed=1)], [10, 20], trace=True)
    assert "traces: " in serving.hint(store, "scratch")  # before any is computed
    store.client.update_run(runs[0].id, name="fan sir link=z1 * z2 * z3 d=6 seed=0")
    for run in runs:
        compute(store, run, fits(10, 20))
    assert lines() == lines() == [[(1, 0), (20, 20)]] * 2
    names = [store.run(run.id).name for run in runs]
    assert names == ["sir d=6 seed=0 fan link=z1 * z2 * z3", "sir seed=1"]
    for n in (30, 40):
        record(store, cell(), fits(n), trace=True)
        assert lines() == lines() == [[(1, 0), (n, n)], [(1, 0), (20, 20)]]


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


def test_the_lines_of_one_method_begin_with_what_tells_them_apart(store):
    for d in (6, 8):
        record(store, cell(label="SIR", d=d), {10: GOOD})
    assert {run.data.tags["method"] for run in found(store)} == {"d=6, SIR", "d=8, SIR"}


def test_a_gap_is_charted_on_an_axis_that_can_show_it_negative(store):
    record(store, cell(), {10: GOOD | {"eigengap/round_0": -0.1}})
    state = json.loads(store.experiment("scratch").tags[f"{views.VIEW_TAG}fpca-curves"])["state"]
    scales = {one["metricKey"]: one["scaleType"] for one in json.loads(state)["compareRunCharts"]}
    assert (scales["eigengap/round_0"], scales["test_loss/floored"]) == ("linear", "log")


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
    assert shown().startswith("Ours wins.") and "<!--" not in shown()  # the list shows it raw
    (picture,) = store.location.artifacts.rglob(overview.FIGURE)
    assert Image.open(picture).height < 650
    shutil.rmtree(store.location.artifacts)
    assert "4 rows" in shown(figure=True) and picture.exists()

    study = store.experiment("scratch").id
    edited = shown() + "\nMine."
    store.client.delete_run(rival.id)
    assert "2 rows" in shown() and "![" not in shown()
    store.client.set_experiment_tag(study, DESCRIPTION, edited)  # saved after the change
    assert shown() == "Ours wins.\n\n2 rows\n\nWhy?\nMine."
    record(store, cell(d=8), {10: GOOD}, description="Why?")
    assert shown(lambda *_, **__: 1 / 0) == "Why?\nMine." and "3 rows" in shown()
    for run in store.runs("scratch"):
        store.client.delete_run(run.id)
    assert shown() == "Why?\nMine."


def test_a_sweep_leaves_the_answer_to_the_ui_and_a_merge_writes_it(lab, store):
    lab.run("run -m teacher=abs d=6 estimator=save,ridge samples=[50,400] hydra/launcher=basic")
    overview.refresh(lab.store, ["scratch"], digest)
    lab.run("merge fpca-store", MLFLOW_TRACKING_URI=str(store.location.home))
    for one in (lab.store, store):
        answer, table = one.experiment("scratch").summary.split("|", 1)
        assert "SAVE" in answer and "Ridge" in table and "limit" in table
    record(store, cell(), {10: GOOD})
    serving.renew(store, "scratch", digest)
    assert not store.experiment("scratch").summary

"""Which runs count after a change of code or a `--force`, and what a study's description keeps."""

import pytest

from fpca.store import mixed_versions, table, version_note
from fpca.store.records import DESCRIPTION
from tests.store.recording import cell, compute, enter, record

OLD, NEW = ({n: {"overlap": value} for n in (10, 20)} for value in (0.1, 0.9))


def overlaps(store):
    return list(store.table("scratch")["overlap"])


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda v: {"code": v}, "the code"),
        (lambda v: {"versions": {"fpca.Sir": v}}, "fpca.Sir"),
        (lambda v: {"filter": "soft", "filter.code": v}, "filter=soft"),
        (lambda v: {"teacher.path": "w.npz", "teacher.sha256": v}, "w.npz"),
    ],
)
def test_versions_are_named_and_kept_apart_until_all_cells_have_run_again(store, change, name):
    for seed in (0, 1):
        record(store, cell(seed=seed, **change("a")), OLD)
    record(store, cell(seed=0, **change("b")), NEW)
    assert mixed_versions(store.runs("scratch")) == [name]
    assert name in version_note(store.runs("scratch"))
    rows = store.table("scratch")
    apart = rows.groupby([column for column in rows if column.endswith(("code", "sha256"))])
    assert sorted(map(list, apart["overlap"].unique())) == [[0.1], [0.9]]

    record(store, cell(seed=1, **change("b")), NEW)
    assert overlaps(store) == [0.9] * 4 and not version_note(store.runs("scratch"))


def test_different_plug_ins_and_files_are_no_mixture(store):
    for name in "ab":
        own = {"filter": name, "filter.code": name, "teacher.path": name, "teacher.sha256": name}
        record(store, cell(versions={name: name}, **own), OLD)
    assert not mixed_versions(store.runs("scratch"))
    assert set(store.table("scratch")["code"]) == {"code"}


def test_a_new_probe_replaces_a_cell_but_each_value_of_a_probe_is_a_cell(store):
    record(store, cell(), OLD)
    for level in (1, 2, 3):
        record(store, cell(**{"probes.first.level": level}), NEW)
    assert overlaps(store) == [0.9] * 6


def test_an_interrupted_force_hides_nothing_and_resumes(store):
    cells = [cell(seed=seed) for seed in range(3)]
    for one in cells:
        record(store, one, OLD)
    first = enter(store, cells, OLD, force=True)
    compute(store, first[0], NEW)
    compute(store, first[1], {10: NEW[10]})
    assert overlaps(store) == [0.9, 0.9, 0.1, 0.1, 0.1, 0.1]
    assert {run.id for run in store.latest("scratch")} == {run.id for run in first}

    resumed = enter(store, cells, OLD, force=True)
    assert [run.plan.left(run.points) for run in resumed] == [[], [20], [10, 20]]
    for run in resumed[1:]:
        compute(store, run, NEW)
    assert overlaps(store) == [0.9] * 6
    assert not any(run.points for run in enter(store, cells, OLD, force=True))


@pytest.mark.parametrize("again", [{"force": True}, {"code": "new"}])
def test_deleting_a_run_does_not_bring_back_the_one_that_it_replaced(store, again):
    newer = cell(again.pop("code", "code"))
    old, new = record(store, cell(), OLD), record(store, newer, NEW, **again)
    record(store, cell(seed=1), NEW)
    store.client.delete_run(new.id)
    assert set(store.table("scratch")["seed"]) == {1}
    store.client.restore_run(new.id)
    store.client.delete_run(old.id)
    assert overlaps(store) == [0.9] * 4
    store.client.restore_run(old.id)
    store.client.delete_run(new.id)
    assert not enter(store, [newer], OLD)[0].points


def test_deleting_an_unfinished_repeat_keeps_the_run_that_stood_in_for_it(store):
    record(store, cell(), OLD)
    (repeat,) = enter(store, [cell()], OLD, force=True)
    store.client.delete_run(compute(store, repeat, {10: NEW[10]}).id)
    assert overlaps(store) == [0.1, 0.1]


def test_one_run_is_no_mixture_whatever_its_settings(store):
    nested = {"estimator.code": "a", "estimator.base.code": "b", "estimator.gapsha256": "c"}
    record(store, cell(versions={"estimator=sir": "d"}, **nested), OLD)
    assert not version_note(store.runs("scratch"))


def test_a_file_under_two_names_is_one_task(store):
    for seed, name in enumerate(["a.csv", "b.csv"]):
        record(store, cell(seed=seed, **{"teacher.path": name, "teacher.sha256": "x"}), OLD)
    record(store, cell(**{"teacher.path": "c.csv", "teacher.sha256": "y"}), OLD)
    seeds = store.table("scratch").groupby("teacher.path")["seed"].nunique()
    assert seeds.to_dict() == {"a.csv": 2, "c.csv": 1}


def test_a_description_edited_in_the_ui_survives_later_sweeps(store):
    def after_sweep(given):
        enter(store, [cell()], [10], given, command="fpca run")
        return store.experiment("scratch").description

    def edit(text):
        store.client.set_experiment_tag(store.experiment("scratch").id, DESCRIPTION, text)

    assert after_sweep("") == "Begun by `fpca run`."
    assert after_sweep("Why?") == "Why?"
    edit("Why? See seed 3.")
    assert after_sweep("Why?") == after_sweep("") == "Why? See seed 3."
    assert after_sweep("How?") == "How? See seed 3."
    edit("Mine.")
    assert after_sweep("How?") == "Mine."
    assert after_sweep("When?") == "When?\n\nMine."


def test_a_failed_export_leaves_the_last_good_file(store, tmp_path):
    path = tmp_path / "out" / "rows.csv"
    record(store, cell(), OLD)
    table.export(store.runs("scratch"), path)
    good = {one: one.read_bytes() for one in path.parent.iterdir()}
    record(store, cell(seed=1), OLD)
    runs = store.runs("scratch")
    runs[0].cell.settings["teacher"] = "\ud800"  # no encoding can write it
    with pytest.raises(UnicodeError):
        table.export(runs, path)
    assert path in good and {one: one.read_bytes() for one in path.parent.iterdir()} == good

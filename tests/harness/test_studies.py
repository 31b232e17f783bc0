"""Study files, as people write and save them, and the cells that they stand for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fpca.harness.config import request
from fpca.harness.config.catalog import Catalog, built_in
from fpca.harness.config.composer import ladder
from fpca.harness.identity.dependencies import identify
from fpca.harness.running import cells as planning
from fpca.harness.spec import Spec
from fpca.schema.keys import GROUPS, KEYS

CLEAN = "teacher: abs\nd: 10\nseed: 0,1\nsamples: [200, 1000]\n"


def identities(items):
    return [(item.cell.key, item.spec.samples) for item in items]


def column(items, *keys):
    return [tuple(item.cell.settings.get(key) for key in keys) for item in items]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("[200, 1000]", "[1_000, 2e2, 200]"),
        CLEAN.replace("[200, 1000]", "200, 1000"),
        CLEAN + "inputs: gaussian\noutliers: 0\nestimator.label: Ours\ndescription: '1:5'",
        CLEAN.replace("0,1", "[0, 1]").replace("d: 10", "d: 1e1"),
        CLEAN.replace("seed: 0,1", "grid:\n  seed: range(2)"),
        CLEAN + "noise: 0\nfilter: adaptive\nhydra/launcher: joblib\n",
        "# @package _global_\ndefaults: [config, override teacher: abs, _self_]\n"
        "d: 10\nsamples: [200, 1000]\nhydra: {sweeper: {params: {seed: '0,1'}}}",
    ],
)
def test_spelling_changes_nothing(cells, content):
    assert identities(cells(content, name="mes études/à b.yml")) == identities(cells(CLEAN))


@pytest.mark.parametrize(
    "text", ["Ridge, tuned", "mass (kg)", "[1, 2]", "range(3)", "007", "null", "object:1"]
)
def test_quoted_text_is_text(cells, tmp_path, text):
    (tmp_path / "t.csv").write_text(f'a,"{text}"\n' + "".join(f"{x},{x % 7}\n" for x in range(40)))
    study = "teacher: table\nteacher.path: t.csv\nestimator: ridge\n"
    for lines in ('estimator.label: "{0}"\nteacher.target: "{0}"', "grid: [{{{1}}}]"):
        nested = f"estimator: {{label: '{text}'}}, teacher: {{target: '{text}'}}"
        (item,) = cells(study + lines.format(text, nested))
        assert item.spec.stated["estimator"]["label"] == text
        assert item.cell.settings["teacher.target"] == text


def test_a_label_needs_no_quotes(cells):
    in_file, typed = cells("estimator.label: Ridge, tuned"), "estimator.label=Ridge, tuned"
    for item in (*in_file, *cells("d: 9", typed)):
        assert item.spec.stated["estimator"]["label"] == "Ridge, tuned"


@pytest.mark.parametrize(
    ("study", "typed", "cause"),
    [
        ("estimator: hermite", "filter=quantile", "no filter in estimator=hermite"),
        ("estimator: hermite,sir", "filter.keep=0.2", "estimator=hermite and estimator=sir"),
        ("estimator: hermite", "filter.label=Mine", "no filter"),
        ("estimator: hermite", "+filter.power=2", "no filter"),
        ("estimator: spectral", "net=grid", "no net in estimator=spectral"),
        ("estimator: hermite\nfilter: quantile", "d=9", "no filter"),
        ("search.low: 2", "d=9", "without samples=search"),
        ("teacher: table\nteacher.path: sklearn:diabetes", "subspace=random", "brings its own"),
        ("estimator.label: [One, Two]", "d=9", "another label"),
    ],
)
def test_a_key_that_no_cell_uses_is_refused(cells, study, typed, cause):
    with pytest.raises(ValueError, match=cause):
        cells(study, typed)


def test_a_studys_key_may_belong_to_an_option_that_was_replaced(cells):
    assert len(cells("estimator: spectral\nfilter: quantile,square", "estimator=hermite")) == 1


def test_a_single_n_needs_no_brackets(cells):
    (item,) = cells("samples: 2e2")
    assert item.spec.samples == [200]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("teacher:\n\torder: 4", "line 2: YAML allows no tab"),
        ("d:\u00a010\nseed: 1", "no-break space"),
        ("d: 10\nd: 20", "line 2: found duplicate key d"),
        ("teacher.order: 4\nteacher: {order: 6}", "teacher.order is given twice"),
        ("sampels: [100]", "Did you mean 'samples'"),
        ("filter.keep: 0.1,0.2", "filter=quantile does"),
        ("seed: 1:5", "line 1: YAML reads 1:5 in base 60"),
        ("d: 9\nseed: [008, 010, 011]", "line 2: .* base 8"),
        ("seed:\n- 010", "base 8"),
        ("samples: [1,200, 2,400]", "write 1200 or 1, 200"),
        ("samples: [[100], [1,200, 2,400]]", "write 1200"),
        ("d: 1,024", "write 1024"),
        ("stop_when: {overlap: 80}", "between 0 and 1"),
        ("outliers: 2", "share of the labels"),
        ("samples: search", "say what success is"),
        ("samples: search\nstop_when.overlap: 0.8\nsearch: {low: 9, high: 3}", "is above"),
        ("samples: all", "teacher=table"),
        ("estimator.csq: maybe", "true or false"),
        ("estimator: spectral\nfilter: square\nfilter._target_: math.sin,math.cos", "of its own"),
        ("seed: []", "no values"),
        ("", "no settings"),
        ("- d: 3", "not a list"),
        ("description: é".encode("latin-1"), "UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(cells, content, cause):
    with pytest.raises(ValueError, match=cause):
        cells(content)


def test_settings_pair_and_grids_cross(cells):
    items = cells("""
        pairs: [{d: 8, samples: [80]}, {d: 16, samples: [160]}]
        methods: [{estimator: hermite, estimator.order: [2, 4]}, {estimator: kernel}]
    """)
    methods = [("hermite", 2), ("hermite", 4), ("kernel", None)]
    assert column(items, "d", "estimator", "estimator.order") == [
        (d, *method) for d in (8, 16) for method in methods
    ]
    assert [item.spec.samples for item in items] == [[80]] * 3 + [[160]] * 3
    assert items[1].name == "fan hermite estimator.order=4 d=8 seed=0"


def test_an_override_replaces_its_axis(cells):
    study = "d: 8,16\nmethods: [{estimator: hermite, estimator.order: 4}, {estimator: kernel}]"
    items = cells(study, "d=12", "estimator=hermite")
    assert column(items, "d", "estimator", "estimator.order") == [(12, "hermite", 4)]


def test_a_key_that_an_estimator_does_not_use_is_no_part_of_its_cell(cells):
    items = cells("estimator: spectral,kernel\nfilter: quantile,square\nfilter.keep: 0.1,0.2")
    assert column(items, "estimator", "filter", "filter.keep") == [
        ("spectral", "quantile", 0.1),
        ("spectral", "quantile", 0.2),
        ("spectral", "square", None),
        ("kernel", None, None),
    ]


def test_a_range_of_floats_is_free_of_round_off(cells):
    assert column(cells("noise: range(0.1,0.4,0.1)"), "noise") == [(0.1,), (0.2,), (0.3,)]


def test_the_order_of_overrides_changes_nothing(cells):
    overrides = ["teacher.order=8", "teacher=fan", "noise=1e-1"]
    assert identities(cells(CLEAN, *overrides)) == identities(cells(CLEAN, *overrides[::-1]))


@pytest.mark.parametrize(("study", "typed"), [("d: 9", ["+grid=a,b"]), ("d: 9\ngrid: a,b", [])])
def test_a_group_of_grids_keeps_them_all(cells, tmp_path, study, typed):
    (tmp_path / "grid").mkdir()
    for name, seeds in {"a": "0,1", "b": "5,6"}.items():
        text = f"# @package _global_\nhydra: {{sweeper: {{params: {{seed: '{seeds}'}}}}}}"
        (tmp_path / f"grid/{name}.yaml").write_text(text)
    assert column(cells(study, *typed), "d", "seed") == [(9, 0), (9, 1), (9, 5), (9, 6)]


def test_a_grid_within_an_option_is_refused(cells, tmp_path):
    (tmp_path / "teacher").mkdir()
    grid = "hydra: {sweeper: {params: {seed: '0,1'}}}\nteacher: {_target_: fpca.teachers.absolute}"
    (tmp_path / "teacher/own.yaml").write_text(f"# @package _global_\n{grid}")
    with pytest.raises(ValueError, match="put the grid in a study file"):
        cells("teacher: own")


def test_a_table_gives_d_and_ends_the_ladder(cells):
    study = "teacher: table\nteacher.path: sklearn:diabetes\nestimator: kernel"
    (ladder,), (whole,) = cells(study), cells(study, "samples=all")
    assert ladder.spec.config["d"] == 10
    assert ladder.spec.samples == [20, 40, 80, 160, 320, *whole.spec.samples]
    assert "inputs" not in ladder.cell.settings
    with pytest.raises(ValueError, match="has 10 inputs"):
        cells(study, "d=30")


def test_a_stored_config_gives_back_its_cell_and_its_search(cells):
    (item,) = cells("samples: search\nd: 7\nsearch.low: 1.5\nstop_when: {overlap: 0.8}")
    assert item.spec.search == {"low": 10, "high": 3584, "tolerance": 0.1}
    stored = Spec.stored(item.spec.yaml(), item.cell.settings)
    assert (identify(stored), stored.plan) == (item.cell, item.spec.plan)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.integers(1, 2000), st.integers(1, 20), st.floats(1, 100), st.floats(1.1, 4))
def test_a_longer_ladder_keeps_the_rungs_of_a_shorter(d, first, reach, ratio):
    short = ladder(d, first, first * reach, ratio)
    assert ladder(d, first, 3 * first * reach, ratio)[: len(short)] == short
    assert KEYS["samples"].check("samples", [float(n) for n in short[::-1]]) == sorted(set(short))


OPTIONS = [f"{group}={name}" for group in GROUPS for name in Catalog(()).options(group)]


@pytest.mark.parametrize("option", sorted(set(OPTIONS) - {"teacher=file", "teacher=table"}))
def test_every_built_in_option_builds(cells, option):
    study = "teacher: abs\nestimator.refine: false\nestimator.n_components: 1\nfilter: quantile"
    noise = ["noise=0.1"] if option.startswith("noise_law=") else []
    (item,) = cells(study, option, "samples=100", *noise)
    planning.check([item], (2**34, "this test"), lambda: None)
    assert item.cost.memory > 0


@pytest.mark.parametrize("name", sorted(one.stem for one in built_in("experiments").glob("*.yaml")))
def test_every_built_in_study_is_described_and_passes_its_checks(cells, name):
    asked = request.read(name, ["seed=0"], [], sweep=True)
    assert asked.description
    assert asked.study == name
    planned = planning.distinct(asked)
    assert len(planned) > 1
    planning.check(planned, (8 * 2**30, "a laptop"), lambda: None)

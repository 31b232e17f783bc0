"""A cell's key covers its settings, its files and whole modules of its code."""

import pytest

from fpca.harness.running import cells as planning

OWN = "estimator: spectral\nfilter: own\nd: 6\nsamples: 30"
FUNCTIONS = "def one(residual, context, **_): return residual\ndef two(r, context): return r * r\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    write("filter/own.yaml", "_target_: own.one\n_partial_: true\n")
    return write


@pytest.mark.parametrize(
    ("plug_in", "edited"),
    [
        ("from pkg.inner import VALUE", "pkg/__init__.py"),
        ("import pkg.inner", "pkg/sibling.py"),
        ("from pkg import *", "pkg/__init__.py"),
        ("def later():\n    import bare.part", "bare/part.py"),
    ],
)
def test_each_file_that_a_plug_in_imports_counts(cells, write, plug_in, edited):
    write("filter/own.py", FUNCTIONS + plug_in)
    write("pkg/inner.py", "from .sibling import VALUE")
    for name in ("pkg/__init__.py", "pkg/sibling.py", "bare/part.py"):
        write(name, "VALUE = 1")
    (first,) = cells(OWN)
    write(edited, '"""Words."""\nVALUE = (1)  # and a comment')
    assert cells(OWN)[0].cell == first.cell
    write(edited, "VALUE = 2")
    assert cells(OWN)[0].cell.key != first.cell.key


def test_another_function_of_the_same_file_is_another_version(cells, write):
    write("filter/own.py", FUNCTIONS)
    (first,) = cells(OWN)
    write("filter/own.yaml", "_target_: own.two\n_partial_: true\n")
    (second,) = cells(OWN)
    assert first.cell.settings["filter.code"] != second.cell.settings["filter.code"]
    assert first.cell.versions["filter=own"] != second.cell.versions["filter=own"]


@pytest.mark.parametrize("key", ["filepath: b.txt", "path: [a.txt, b.txt]", "x: [{path: b.txt}]"])
def test_each_file_that_a_config_names_counts(cells, write, key):
    write("filter/own.py", FUNCTIONS), write("a.txt", "1"), write("b.txt", "1")
    write("filter/own.yaml", f"_target_: own.one\n_partial_: true\n{key}")
    (first,) = cells(OWN)
    write("b.txt", "22")
    assert cells(OWN)[0].cell.key != first.cell.key


def test_a_helper_does_not_stand_in_for_another_of_its_name(cells, write):
    write("filter/own.py", FUNCTIONS + "import utils")
    write("teacher/utils.py", ""), write("filter/utils.py", "")
    with pytest.raises(ValueError, match=r"filter/utils\.py and teacher/utils\.py"):
        cells(OWN)


def test_a_methods_name_and_class_are_facts_and_no_part_of_its_cell(cells, write):
    write("filter/own.py", FUNCTIONS)

    def checked(*overrides):
        (planned,) = cells(OWN, *overrides)
        planning.check([planned], (2**34, "this test"), lambda: None)
        return planned.cell

    plain = checked()
    assert plain.facts["csq"] is None
    write("filter/own.yaml", "_target_: own.one\n_partial_: true\nlabel: My filter\ncsq: true")
    stated = checked("estimator.label=Mine")
    assert {
        "label": "Mine",
        "filter.label": "My filter",
        "csq": True,
    }.items() <= stated.facts.items()
    assert (stated.key, stated.settings) == (plain.key, plain.settings)


SEARCH = """
_target_: sklearn.model_selection.GridSearchCV
estimator:
  _target_: sklearn.pipeline.Pipeline
  steps:
    - [scale, {_target_: sklearn.preprocessing.StandardScaler}]
    - [fit, {_target_: sklearn.svm.SVR, epsilon: 0.1}]
param_grid:
  fit__C: [0.1, 1.0]
error_score: .nan
"""


def test_the_parts_of_a_search_are_settings_that_can_be_swept(cells, write):
    write("estimator/search.yaml", SEARCH)
    one, other = cells("""
        estimator: search
        estimator.param_grid.fit__C: [1, 10]
        estimator.estimator.steps.1.1.epsilon: [0.2, 0.3]
    """)
    assert {
        "estimator.estimator": "sklearn.pipeline.Pipeline",
        "estimator.estimator.steps.1.1": "sklearn.svm.SVR",
        "estimator.estimator.steps.1.1.epsilon": 0.2,
        "estimator.param_grid.fit__C": "[1,10]",
    }.items() <= one.cell.settings.items()
    assert other.name == "fan search estimator.estimator.steps.1.1.epsilon=0.3 seed=0"
    with pytest.raises(ValueError, match=r"Did you mean 'estimator\.param_grid\.fit__C'"):
        cells("estimator: search", "estimator.param_grid.fit_C=[1]")


def test_a_list_of_lists_is_one_value_where_the_default_is_one(cells, write):
    write("estimator/search.yaml", SEARCH)
    steps = "estimator.estimator.steps: [[fit, {_target_: sklearn.svm.SVR}]]"
    (item,) = cells(f"estimator: search\n{steps}")
    assert item.spec.config["estimator"]["estimator"]["steps"][0][0] == "fit"


def test_nested_targets_and_nan_are_not_taken_for_other_versions(lab):
    lab.write("estimator/search.yaml", SEARCH)
    parts = "sklearn.svm.SVR,sklearn.svm.LinearSVR"
    line = f"estimator=search d=4 samples=30 estimator.estimator.steps.1.1._target_={parts}"
    lab.run(f"run -m {line}")
    assert "2 done, 0 left" in lab.run(f"run -m {line}").out
    assert "versions" not in lab.run("status").out
    assert len(lab.export()) == 2


def test_a_table_under_two_names_is_one_task(lab):
    for seed, name in enumerate(("a.csv", "b.csv")):
        lab.write(name, "x,y\n" + "".join(f"{x},{x % 7}\n" for x in range(40)))
        table = f"teacher=table teacher.path={name} teacher.target=y"
        shown = lab.run(f"run -m {table} estimator=ridge samples=20 seed=range({seed + 1})").out
    assert "1 done, 1 left" in shown and "40 rows" in shown
    assert lab.export()["teacher.path"].tolist() in (["a.csv"] * 2, ["b.csv"] * 2)

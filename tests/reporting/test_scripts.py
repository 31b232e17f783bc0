"""Every built-in study, shrunk by overrides, through a real store to its report."""

import ast
import re
import runpy
import shutil
import sys
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

from fpca import cli, reporting
from fpca.reporting import curves, make_report, tidy
from tests.support.commands import ROOT, SMALL, STUDIES, small
from tests.support.latex import compile_latex

# An exhibit of exponents needs two values of d, and five seeds for its intervals.
FEW = ["d=6,12", "seed=range(5)", "search.low=6", "search.tolerance=0.9", "hydra/launcher=basic"]
OF_EXPONENTS = {
    "exponents": ["teacher=fan", "estimator=hermite", *FEW],
    "csq_separation": ["teacher.order=4", *FEW],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.mark.parametrize("path", sorted(ROOT.glob("reports/[!_]*.py")), ids=lambda path: path.stem)
def test_a_built_in_script_imports_only_public_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            assert not [one.name for one in node.names if one.name.startswith("fpca")]
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("fpca"):
            assert node.module == "fpca.reporting"
            assert {one.name for one in node.names} <= set(reporting.__all__)


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_ends_in_its_report(name, shared, monkeypatch):
    monkeypatch.chdir(shared)
    assert (ROOT / "reports" / f"{name}.py").exists()
    assert cli.main(["sweep", name, *OF_EXPONENTS.get(name, small(name))]) == 0
    written = make_report(name)
    drawn = [pd.read_csv(figure.with_suffix(".csv")) for figure in written.figures]
    assert drawn and not [note for note in written.notes if "points" in note]
    ran = set(tidy(name)["run_id"])
    for data in drawn:  # each figure shows measured numbers, from runs of this study
        measured = data[data.get("bound", data["series"]) != "?"].dropna(
            subset=["run_ids", "value"]
        )
        assert len(measured) and set(" ".join(measured["run_ids"]).split()) <= ran


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_example_manuscript_compiles_with_every_exhibit(shared):
    """It takes the reports that the test above has made, and then all their other exhibits too."""
    made = sorted(path.relative_to(shared) for path in shared.glob("fpca-reports/*/*.tex"))
    paper = (ROOT / "examples/manuscript.tex").read_text("utf-8")
    taken = re.findall(r"\\exhibit\{(\w+)\}\{(\w+)\}", paper)
    assert {study for study, _ in taken} >= set(STUDIES)
    others = (path for path in made if (path.parent.name, path.stem) not in taken)
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in others)
    (shared / "paper.tex").write_text(paper.replace("\\end{document}", inputs + "\\end{document}"))
    missing = re.findall(r"Missing exhibit: (\w+)/", compile_latex(shared / "paper.tex"))
    assert not set(missing) & {path.parent.name for path in made}


def test_a_users_study_gets_an_overview_a_dataframe_and_a_script_of_its_own(shared, monkeypatch):
    monkeypatch.chdir(shared)
    command = ["run", "-m", "study=mine", "estimator=sir,spectral", *SMALL]
    assert cli.main(command) == 0
    assert set(tidy("mine", shared / "fpca-store")["estimator"]) == {"sir", "spectral"}
    written = make_report("mine")
    assert {"overlap", "eigengaps", "success_by_overlap"} <= {one.stem for one in written.figures}
    assert all(run in written.index.read_text("utf-8") for run in tidy("mine")["run_id"])

    copy = (ROOT / "reports" / "demo.py").read_text("utf-8").replace('"demo"', '"mine"')
    Path("copy.py").write_text(copy, "utf-8")
    monkeypatch.setattr(sys, "argv", ["copy.py"])
    runpy.run_path("copy.py", run_name="__main__")

    # The same bytes come out whatever the user's own Matplotlib settings are.
    with matplotlib.rc_context({"lines.linewidth": 9, "font.size": 30}):
        again = make_report("copy.py", out="again").figures[0]
    assert again.read_bytes() == Path("fpca-reports/copy/learning_curves.pdf").read_bytes()


def test_a_study_of_a_method_that_states_nothing_gets_a_report(shared, monkeypatch):
    monkeypatch.chdir(shared)
    forest = ["-cd", str(ROOT / "examples"), "estimator=forest"]
    assert cli.main(["run", "study=forest", *forest, *SMALL]) == 0
    assert list(make_report("forest").summary["method"]) == ["forest"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["csq_separation"], "Run: fpca sweep csq_separation"),
        (["csq_seperation"], "Did you mean 'csq_separation'"),
        (["demo", "nips"], "neurips"),
        (["none.py"], "no report script"),
    ],
)
def test_a_report_that_cannot_be_made_says_why_and_makes_nothing(arguments, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        make_report(*arguments)
    assert not list(tmp_path.iterdir())


def test_one_table_under_two_names_is_one_task(shared, monkeypatch):
    monkeypatch.chdir(shared)
    for name, seeds in (("a.csv", "0"), ("copy.csv", "0,1")):
        Path(name).write_text("x,y\n" + "".join(f"{i},{i % 7}\n" for i in range(50)), "utf-8")
        task = ["teacher=table", f"teacher.path={name}", "teacher.target=y", f"seed={seeds}"]
        assert (
            cli.main(["run", "-m", "study=copies", "estimator=ridge", "samples=[20]", *task]) == 0
        )
    assert list(curves(tidy("copies"), "test_loss", ["target", "n"])["seeds"]) == [2]

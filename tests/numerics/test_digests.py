"""The digest of code covers all that a fit runs, and nothing that cannot change a number."""

import ast
import sys
from pathlib import Path

import pytest

from fpca.harness.config import request
from fpca.harness.running import cells
from fpca.harness.trial import fitting
from fpca.harness.trial.build import Components
from fpca.numerics import digests


@pytest.fixture
def is_changed_by(tmp_path):
    """Return whether an edit of one module changes the digest of a copy of part of fpca."""

    def is_changed_by(name, edit):
        found, usual = [], (digests.PACKAGE / name).read_text()
        for text in (usual, edit(usual)):
            package = tmp_path / str(len(list(tmp_path.iterdir())))
            (package / name).parent.mkdir(parents=True)
            (package / name).write_text(text)
            found.append(digests.of_fpca(package))
        return found[0] != found[1]

    return is_changed_by


def test_each_module_counts_whole_unless_it_only_keeps_the_books(is_changed_by):
    def counts(name):
        return is_changed_by(name, lambda text: text + "\ndef unused(): return 1\n")

    assert counts("core/subspace.py")
    books = ("store/writer.py", "reporting/report.py", "harness/config/study.py", "schema/keys.py")
    assert not any(map(counts, books))


def test_all_the_code_that_a_fit_runs_is_in_the_digest(is_changed_by, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text("a,b,y\n" + "".join(f"{x},{x % 5},{x % 7}\n" for x in range(99)))
    ran = set()
    for line in (
        "teacher=abs noise=0.1 outliers=0.02",
        "teacher=product estimator=hermite source=rows inputs=correlated",
        "teacher=abs estimator=bayes_amp trace=true",
        "teacher=abs estimator=online_sgd source=stream trace=true",
        "teacher=table teacher.path=table.csv teacher.target=y estimator=kernel",
    ):
        (planned,) = cells.distinct(request.read(None, [*line.split(), "d=2"], [], sweep=False))
        sys.setprofile(lambda frame, *_: ran.add(frame.f_code.co_filename))
        try:
            fitting.run(Components(planned.spec, line), 60)
        finally:
            sys.setprofile(None)
    inside = [one for one in map(Path, ran) if one.is_relative_to(digests.PACKAGE)]
    own = {one.relative_to(digests.PACKAGE) for one in inside}
    assert {"core", "data", "estimators", "tables", "theory"} <= {one.parts[0] for one in own}
    left_out = {str(one) for one in own if not is_changed_by(one, lambda text: text + "x = 1")}
    assert not left_out


def test_comments_docstrings_and_layout_change_nothing(is_changed_by):
    def reworded(text):
        tree = ast.parse(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                node.body[: bool(ast.get_docstring(node))] = ast.parse('"Other words."').body
        return ast.unparse(tree) + "\n# A comment.\n"

    assert not is_changed_by("harness/trial/build.py", reworded)


def test_the_kept_digest_of_fpca_does_not_outlive_an_edit(tmp_path):
    (tmp_path / "__pycache__").mkdir()

    def digest(text):
        (tmp_path / "fit.py").write_text(text)
        digests.of_fpca.cache_clear(), digests.source.cache_clear()
        return digests.of_fpca(tmp_path)

    assert digest("x = 1") == digest("x = 1") == digest("x = (1)") != digest("x = 2")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x = f'a{b}'", "x = f'{b}a'"),
        ("x = f'{{}}{b}'", "x = f'{b}{{}}'"),
        ("x = {**a, b: c}", "x = {b: a, **c}"),
        ("x = 1", "x = 1.0"),
        ("x = a[b:]", "x = a[:b]"),
        ("if a:\n b\n c", "if a:\n b\nc"),
    ],
)
def test_code_that_differs_has_another_digest(tmp_path, one, other):
    for name, text in {"one.py": one, "other.py": other}.items():
        (tmp_path / name).write_text(text)
    assert len({digests.source(path).digest for path in tmp_path.iterdir()}) == 2

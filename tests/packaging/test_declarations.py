"""What `pyproject.toml` declares, against what the source holds and imports."""

import ast
import graphlib
import re
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions

import pytest
import yaml

from fpca.harness.config import hydra_api
from tests.support.commands import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FILES = [path for folder in ("fpca", "reports") for path in (ROOT / folder).rglob("*.py")]


def imported_names():
    for path in FILES:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def canonical(name):
    return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")


def test_every_imported_package_is_declared():
    project, providers = PROJECT["project"], packages_distributions()
    extras = [one for extra in project["optional-dependencies"].values() for one in extra]
    declared = set(map(canonical, [*project["dependencies"], *extras]))
    imported = {name.split(".")[0] for name in imported_names()}
    assert not {
        name
        for name in imported - sys.stdlib_module_names - {"fpca"}
        if not declared & set(map(canonical, providers.get(name, [name])))
    }


def test_the_citation_and_the_changelog_have_the_version_and_one_date():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["version"] == PROJECT["project"]["version"]
    assert (
        "## {version} ({date-released})".format(**citation) in (ROOT / "CHANGELOG.md").read_text()
    )


def test_every_package_is_listed():
    folders = {path.parent for path in (ROOT / "fpca").rglob("*.py")}
    found = {".".join(folder.relative_to(ROOT).parts) for folder in folders}
    setuptools = PROJECT["tool"]["setuptools"]
    assert set(setuptools["packages"]) == found | setuptools["package-dir"].keys()


def test_no_modules_import_one_another_and_no_public_class_name_is_used_twice():
    trees = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
        for path in (ROOT / "fpca").rglob("[!_]*.py")
    }
    imports = {
        name: {
            module
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for module in (node.module, *(f"{node.module}.{one.name}" for one in node.names))
        }
        for name, tree in trees.items()
    }
    graphlib.TopologicalSorter(imports).prepare()  # which raises on a circle
    nodes = (node for tree in trees.values() for node in tree.body)
    classes = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert not [name for name, count in classes.items() if count > 1 and name[0] != "_"]


def test_no_private_module_of_hydra_or_joblib_is_imported():
    private = re.compile(r"(hydra|omegaconf|joblib|submitit).*\.(_|externals)")
    assert not list(filter(private.match, imported_names()))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1e3", [1000.0]),
        ("range(1,6,2)", [1, 3, 5]),
        ("[1,'a b'],'c,d'", [[1, "a b"], "c,d"]),
        ("glob(a*)", ["ab"]),
    ],
)
def test_hydras_parser_for_plug_ins_answers_as_expected(text, values):
    found = hydra_api.parse_values(text, ["ab", "cd"], 10)
    assert found == values, "Hydra's override parser has changed: adapt config/hydra_api.py."

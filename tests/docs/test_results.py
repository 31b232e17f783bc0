"""The measured results in the manual are those that the reports gave."""

import re
from pathlib import Path

import pytest

import fpca
from docs.results import refresh
from tests.support.commands import ROOT, STUDIES


@pytest.mark.parametrize("page", refresh.PAGES, ids=lambda page: page.name)
def test_a_page_shows_the_kept_files(page):
    assert page.read_text("utf-8") == refresh.filled(page), "Run python -m docs.results.refresh."


def test_each_study_has_its_section():
    page = (ROOT / "docs/results.md").read_text("utf-8")
    sections = dict(re.findall(r"(?ms)^### (\w+)$(.*?)(?=^#)", page))
    assert sorted(sections) == sorted([*STUDIES, "departures"])
    for study, words in sections.items():
        assert re.search(rf"<!-- results {study}:[^>]*\.png[^>]* answer[^>]*;", words), study


def test_only_what_the_pages_show_is_kept():
    wanted = refresh.wanted()
    for folder in refresh.KEPT.glob("[!_]*/"):
        names = wanted[folder.name]
        words = {str(Path(name).with_suffix(".txt")) for name in names if name.endswith(".png")}
        kept = {path.name for path in folder.iterdir()}
        assert kept == {"answer.txt", "commands.txt", *names, *words}


def test_a_report_reaches_the_page_with_its_failures(lab, monkeypatch):
    lab.write("broken.py", "class Broken:\n    def fit(self, X, y): 1 / 0\n")
    lab.write("estimator/broken.yaml", "_target_: broken.Broken\n")
    grid = "teacher=abs d=5 inputs=uniform samples=[50] estimator=ridge,broken"
    lab.run(f"run -m study=departures {grid}", code=1)
    region = "<!-- results departures: departures.png answer shares.csv; shares.csv -->\n"
    page = lab.write("page.md", f"Before.\n{region}A stale number.\n<!-- end -->\nAfter.\n")
    monkeypatch.setattr(refresh, "PAGES", [page])
    monkeypatch.setattr(refresh, "KEPT", lab.folder)

    refresh.keep(fpca.open_study("departures", lab.store))
    words = refresh.filled(page)
    assert words.startswith(f"Before.\n{region}") and words.endswith("<!-- end -->\nAfter.\n")
    assert "stale" not in words
    assert "0 of 2 fits reach" in words and "An error ended 1 fit of broken" in words
    assert '<img src="departures/departures.png"' in words and "\n| abs |" in words
    assert "Made by `fpca run -m study=departures teacher=abs d=5" in words
    assert "[shares.csv](departures/shares.csv)" in words

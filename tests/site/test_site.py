"""The site of `make docs`: it builds, works from a file, and refuses what is broken."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from docs.site.__main__ import build
from fpca import FilteredPCA, teachers
from fpca.store import Store
from tests.support.commands import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*myst_parser")

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
SOUND = "# Title\n\n[Up](#title), `fpca.sweep` and $\\frac{n}{d}$.\n"
BROKEN = {
    "[page](absent.md)": "absent",
    "[anchor](README.md#nowhere)": "nowhere",
    "[file](fpca/missing.py)": "fpca/missing.py",
    "![image](lost.png)": "lost.png",
    '<a href="#gone">raw</a>': "#gone is no anchor",
    '<a href="gone.csv">raw</a>': "gone.csv is no file",
    '<script src="https://host.invalid/a.js"></script>': "is loaded from another host",
    "`fpca.theory.unheard_of`": "There is no fpca.theory.unheard_of",
    "$\\mistyped{x}$": "unknown command \\mistyped",
}


@pytest.fixture
def exit_code(tmp_path):
    """Builds a site of one page."""

    def of(text):
        (tmp_path / "pages").mkdir()
        (tmp_path / "pages/README.md").write_text(text)
        return build(tmp_path / "pages", tmp_path / "site")

    return of


def test_a_sound_page_builds_with_its_formula(exit_code, tmp_path):
    assert exit_code(SOUND) == 0
    assert "<mfrac>" in (tmp_path / "site/README.html").read_text()


def test_each_broken_link_fails_the_build(exit_code, capsys):
    assert exit_code("\n\n".join([SOUND, *BROKEN])) == 1
    printed = capsys.readouterr().err
    assert not [message for message in BROKEN.values() if message not in printed], printed


def test_a_public_name_without_a_docstring_fails_the_build(exit_code, capsys, monkeypatch):
    for value in (teachers, teachers.embed, FilteredPCA, Store.table):
        monkeypatch.setattr(value, "__doc__", None)
    assert exit_code(SOUND) == 1
    printed = capsys.readouterr().err
    for name in ("teachers", "teachers.embed", "FilteredPCA", "store.Store.table"):
        assert f"fpca.{name} has no docstring" in printed


def test_the_whole_site_builds_and_is_searched_from_a_file(tmp_path):
    command = [sys.executable, "-m", "docs.site", "--quick", "--out", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "site/reference/fpca.html").read_text("utf-8")
    assert "<strong>messages, growth</strong>" in reference  # their shared text stands once
    if not BROWSER:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        page = playwright.chromium.launch(executable_path=BROWSER, args=[offline]).new_page()
        failed = []
        page.on("requestfailed", lambda request: failed.append(request.url))
        page.goto((tmp_path / "site/index.html").as_uri())
        page.fill("input.sidebar-search", "open_study")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="fpca.open_study", exact=True).click()
        expect(page.locator("dt:target")).to_contain_text("open_study(name")
        assert not failed

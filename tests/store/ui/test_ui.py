"""`fpca ui`, by what a real browser shows."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from fpca.reporting import digest
from fpca.store import Point, open_store
from fpca.store.merge import merge
from fpca.store.ui import server, serving
from tests.store.recording import cell, record
from tests.support.commands import PATIENCE, wait_until
from tests.support.services import HOST, Service, answers, free_port, mlflow_server

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)


SIZES = (100, 200, 400)
LOSSES = {"Ours": (1.0, 1e-3, 8.5e-28), "Rival": (1.0, 0.9, 0.8)}
TRACE = {"step": [1, 10], "alignment": [0.25, 0.75], "predicted_alignment": [0.25, 0.5]}
SHORT = {"step": [1, 5], "alignment": [0.125, 0.375]}
TRACED = {("Ours", 0): (200, 400), ("Rival", 1): (100, 200)}


@pytest.fixture
def page():
    if not BROWSER:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        offline = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
        page = playwright.chromium.launch(executable_path=BROWSER, args=[offline]).new_page()
        page.set_viewport_size({"width": 1280, "height": 800})
        page.set_default_timeout(250 * PATIENCE)
        expect.set_options(timeout=250 * PATIENCE)
        hosts = set()
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
        assert hosts - {None} == {HOST}


def fill(store, **options):
    """Our one run is older than the ten that the UI shows unless it is told otherwise."""
    for label, seed in [("Ours", 0), *(("Rival", seed) for seed in range(10))]:
        outcomes = {
            n: {"test_loss": loss, "overlap": 1.01 - loss, "eigengap/round_0": 0.1}
            for n, loss in zip(SIZES, LOSSES[label], strict=True)
        }
        outcomes[100]["overlap"] += seed / 100
        for n in TRACED.get((label, seed), ()):
            outcomes[n] = Point(n, outcomes[n], trace=TRACE if n == 400 else SHORT)
        one = cell(label=label, estimator=label.lower(), seed=seed)
        record(store, one, outcomes, {"arrays": {"x": np.ones(2)}}, description="Why?", **options)


def links(text):
    return dict(re.findall(r"(?m)^(.*): (http\S+)$", text))


def lines(chart):
    """Each line's points and dashes. MLflow draws it twice, raw and smoothed."""
    script = "chart => chart.data.filter(t => !t.fill).map(t => [t.x, t.y, t.line.dash])"
    return sorted(chart.evaluate(script)[::2])


def check_curves(page):
    expect(page.get_by_text(re.compile("Ours.* fewest samples"))).to_be_in_viewport()
    charts = page.locator(".js-plotly-plot")
    for index, metric in enumerate(("test_loss/floored", "overlap", "eigengap/round_0")):
        expect(page.get_by_text(f"Ours ({metric})")).to_be_visible()
        expect(charts.nth(index).locator(".scatterlayer .point")).not_to_have_count(0)
    axes = "chart => [chart._fullLayout.xaxis.type, chart._fullLayout.yaxis.type]"
    assert charts.first.evaluate(axes) == ["log", "log"]
    floored = (pytest.approx(np.maximum(one, 1e-5), abs=0, rel=1e-6) for one in LOSSES.values())
    assert lines(charts.first) == [[list(SIZES), one, "solid"] for one in floored]
    assert "0" not in charts.first.locator(".ytick").all_text_contents()
    bands = charts.nth(1).evaluate("chart => chart.data.filter(t => t.fill).map(t => [t.x, t.y])")
    edges = [[y for x, y in zip(*band, strict=True) if x == SIZES[0]] for band in bands]
    assert sorted(edges) == [pytest.approx([0.01, top]) for top in (0.01, 0.1)]


def check_overview(page):
    page.locator("[data-component-id$='metadata_editor.expand_button']").click()
    picture = page.locator("img[src*='overview.png']")
    expect(picture).to_have_js_property("complete", True)
    assert picture.evaluate("picture => picture.naturalWidth") > 0
    expect(page.locator("td", has_text="Ours")).not_to_have_count(0)
    expect(page.get_by_text("Why?")).to_be_in_viewport(ratio=1)  # its last line


def check_table(page):
    cells = page.locator(".ag-center-cols-container [row-index='0'] .ag-cell")
    expect(cells.filter(has_text="-27.07")).to_be_in_viewport(ratio=1)
    placed = cells.evaluate_all("cells => cells.map(cell => [cell.offsetLeft, cell.innerText])")
    shown = ["Ours", "0", "n* = 200", "-27.07", "test loss ≤ 0.1"]
    assert [text for _, text in sorted(placed)][:5] == shown


def test_the_links_show_a_moved_store_and_outlast_a_reload_and_back(bare, page):
    shutil.unpack_archive(Path(__file__).parents[1] / "format_1.zip", bare.folder)
    record(bare.store, cell(label="Ours", estimator="ours"), {100: {"test_loss": 9.0}})
    fill(bare.store, force=True)
    moved = (bare.folder / "fpca-store").rename(bare.folder / "été 2")
    command = bare.start("ui", MLFLOW_TRACKING_URI=str(moved))
    command.wait_for(lambda: command.out.endswith("\n"))
    store, given = open_store(moved), links(command.out)
    command.wait_for(lambda: all("Overview" in one.summary for one in store.studies().values()))
    assert links(serving.hint(store, "scratch")).items() < given.items()
    ours, rival = sorted(store.runs("scratch"), key=lambda run: run.created)[:2]

    page.goto(given["scratch, curves"])
    page.wait_for_selector(".js-plotly-plot")
    page.reload()
    check_curves(page)
    drawn = page.locator(".js-plotly-plot").first.evaluate("c => c.data.map(t => t.marker?.color)")
    assert {store.tags(run.id)["mlflow.runColor"] for run in (ours, rival)} <= set(drawn)
    expect(page.get_by_placeholder("Ask a question")).to_have_count(0)  # the assistant is shut
    with page.expect_response("**/runs/search"):  # which now finds the replaced run too
        page.get_by_role("combobox").first.fill('params.d = "6"')
        page.keyboard.press("Enter")
    page.reload()
    check_curves(page)
    check_overview(page)

    page.goto(given["scratch, traces"])
    chart = page.locator(".js-plotly-plot").first
    expect(chart.locator(".scatterlayer .js-line")).to_have_count(2 * 3)
    assert lines(chart) == [
        [SHORT["step"], SHORT["alignment"], "solid"],
        [TRACE["step"], TRACE["predicted_alignment"], "dash"],
        [TRACE["step"], TRACE["alignment"], "solid"],
    ]

    page.goto(given["scratch, table"])
    check_table(page)
    page.get_by_role("link", name=ours.name).click()
    page.get_by_role("tab", name="Artifacts").wait_for()
    page.go_back()
    check_table(page)

    store.client.delete_run(ours.id)
    command.wait_for(lambda: "Ours" not in store.experiment("scratch").summary)

    page.goto(given["old, table"])
    expect(page.get_by_role("link", name=re.compile(r"^\(failed\)"))).to_be_visible()
    page.get_by_role("link", name="spectral").first.click()
    expect(page.get_by_text("n = 200", exact=False).first).to_be_visible()
    expect(page.get_by_text("Evaluation runs")).to_have_count(0)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("spectra.png").first.click()
    expect(page.get_by_alt_text("spectra.png")).to_have_js_property("naturalWidth", 400)

    command.signal(signal.SIGINT)
    assert "Stopped" in command.wait().out and not command.err
    wait_until(lambda: not answers(urlsplit(given["old, table"]).port))


def test_a_study_merged_into_a_tracking_server_shows_there_and_merges_back(new_store, page):
    ours, back, behind = map(new_store, ("ours", "back", "behind"))
    fill(ours)
    with mlflow_server(behind.location.home, behind.location.uri, port := free_port()):
        shared = open_store(f"http://{HOST}:{port}")
        assert merge(str(ours.location.home), into=shared) == "scratch: 11 runs copied."
        serving.serve(shared, None, lambda text: page.goto(links(text)["scratch, curves"]), digest)
        check_curves(page)
        check_overview(page)
        page.close()
        assert merge(str(shared.location), into=back) == "scratch: 11 runs copied."
    there, here = (one.table("scratch") for one in (ours, back))
    assert here.drop(columns="run_id").equals(there.drop(columns="run_id"))
    assert list(back.arrays(here.run_id[0], SIZES[0])["x"]) == [1, 1]


@pytest.mark.compatibility
def test_a_server_of_mlflow_3_1_takes_runs_and_gets_plain_links(lab, page):
    uv, home, port = [sys.executable, "-m", "uv", "-q"], lab.folder.parent, free_port()
    subprocess.run([*uv, "venv", home / "old", "--python", sys.executable], check=True)
    old = ["mlflow==3.1.*", "sqlalchemy<2.1", "setuptools<80"]
    subprocess.run([*uv, "pip", "install", "--python", home / "old", *old], check=True)
    command = [home / "old/bin/mlflow", "server", "--host", HOST, "--port", port, "--workers", 1]
    command += ["--backend-store-uri", f"sqlite:///{home}/old.db"]
    path = os.environ | {"PATH": f"{home / 'old/bin'}:{os.environ['PATH']}"}
    with Service(command, home / "log", lambda: answers(port), env=path, cwd=home):
        fill(lab.store)
        lab.environment["MLFLOW_TRACKING_URI"] = f"http://{HOST}:{port}"
        assert "11 runs copied" in lab.run("merge fpca-store").out
        for line in ("run estimator=spectral d=6 samples=30", "ui"):
            said = lab.run(line)
            assert "links are plain" in said.out and "not up to date" not in said.out + said.err
        assert len(lab.export()) == 11 * len(SIZES) + 1
        page.goto(links(said.out)["scratch, table"])
        expect(page.get_by_role("link", name="ours seed=0")).to_be_visible()


@pytest.mark.compatibility
def test_mlflows_own_command_serves_the_ui_where_its_private_parts_differ(store, monkeypatch):
    monkeypatch.delattr("mlflow.server.handlers.initialize_backend_stores")
    record(store, cell(), {10: {"overlap": 0.5}})
    with server.listen(None, usual=0) as listener:
        port = listener.getsockname()[1]
        address = f"http://{HOST}:{port}/api/2.0/mlflow/experiments/get?experiment_id=1"
        with server.serving(store.location, listener), urlopen(address) as answer:
            assert b"scratch" in answer.read()
    wait_until(lambda: not answers(port))


def test_a_port_in_use_is_named_if_it_was_asked_for_and_else_avoided(lab):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert "is in use" in lab.refusal(f"ui --port {port}")
        with server.listen(None, usual=port) as listener:
            assert listener.getsockname()[0] == HOST and listener.getsockname()[1] != port

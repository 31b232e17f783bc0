"""Nothing is cut off or written over, in any venue or on a phone. Both are measured."""

import io
import itertools
import re
import shutil

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from playwright.sync_api import sync_playwright

from fpca.reporting import curves, overview
from fpca.reporting.figures.venues import VENUES
from fpca.reporting.output import write
from tests.support.latex import compile_latex

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
LONG = "Stochastic gradient descent on a wide network with a frozen second layer"
FILE = {"teacher": "table", "teacher.path": "measurements/of_the_second_campaign/without_gaps.csv"}
RIVALS = ["save", "sir", "leap", "phd", "lbfgs", "adamw"]
LEAPS = {"teacher.information_leap": 7, "teacher.generative_leap": 3}
SHAPES = {
    "a ranking of long names": [
        {"estimator": RIVALS, "teacher": ["abs", "sign_product"]},
        {"estimator": "mine", "label": LONG, "needs": 999},
    ],
    "d with keys and slopes": [
        {"estimator": RIVALS[:2], "d": [10, 40], "noise": [0, 0.1], "best": 2} | LEAPS,
        {"d": [10, 40], "label": LONG, "estimator": "mine"} | FILE,
    ],
    "a setting with a long name": [{"estimator.decay_of_the_second_moment": [1e-6, 1e-3, 1e3]}],
}


def faults(figure):
    """The words of a finished figure that leave it or touch others, and any tiny panels."""
    canvas, words = figure.canvas, []
    canvas.draw_without_rendering()
    for ax in canvas.axes:
        for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            words += [axis.label, *(label for at, label in ticks if low <= at <= high)]
        words += [ax.title, *ax.texts, *(ax.get_legend() or Text()).findobj(Text)]
    words += [one for legend in canvas.legends for one in legend.findobj(Text)]
    shown = [one for one in words if one.get_visible() and one.get_text()]
    boxes = [(one.get_text(), Text.get_window_extent(one).padded(-1)) for one in shown]
    found = [
        f"{words!r} is cut off"
        for words, box in boxes
        if not all(canvas.bbox.contains(*corner) for corner in box.corners())
    ]
    pairs = itertools.combinations(boxes, 2)
    found += [f"{a!r} touches {b!r}" for (a, one), (b, other) in pairs if one.overlaps(other)]
    found += [f"{one.get_text()!r} is tiny" for one in shown if one.get_fontsize() < 5]
    sizes = [panel.ax.bbox.size / canvas.dpi for panel in figure.panels]
    return found + [f"a panel has {size} inches" for size in sizes if (size < [0.55, 0.3]).any()]


# The other venues have the widths and the type of one of these, or more room.
@pytest.mark.parametrize("venue", ["icml", "neurips", "jmlr", "eccv", "slides"])
@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_is_cut_off(study, report_on, shape, venue):
    report = report_on(study(*SHAPES[shape], seeds=1, samples=[50, 800]), venue)
    overview.needed_figure(report, report.success("overlap"))
    for figure in report.exhibits:
        figure.finish()
        assert faults(figure) == []
        if venue == "icml":
            figure.for_a_phone()
            assert faults(figure) == []


@pytest.mark.parametrize(("venue", "figures"), [("neurips", 1), ("slides", 2)])
def test_panels_that_do_not_fit_a_page_go_on_in_another_figure(study, report_on, venue, figures):
    report = report_on(study({"noise": [0, 1, 2, 3, 4]}, seeds=1, samples=[50, 800]), venue)
    overview.share_figure(report, report.success("overlap"))
    assert [one.name for one in report.exhibits] == ["success_by_overlap", "success_by_overlap_2"][
        :figures
    ]
    for figure in report.exhibits:
        figure.finish()
        assert faults(figure) == []
        assert figure.canvas.get_figheight() <= VENUES[venue].height + 0.02


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_a_phone_shows_the_answer_and_the_data_first_and_nothing_scrolls(
    study, report_on, tmp_path
):
    report = report_on(study(*SHAPES["a ranking of long names"], seeds=1, samples=[50, 800]))
    report.style("save", color="#ff0000")
    overview.needed_table(report, report.success("overlap"))
    overview.needed_figure(report, report.success("overlap"))
    written = write(report, tmp_path, "mine", "fpca report mine")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(executable_path=BROWSER, args=[offline])
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(written.index.as_uri())
        assert page.inner_text("body").split("\n\n")[1] == written.answer
        assert not page.is_visible("table")
        screen = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), dtype=int)
        assert (abs(screen - [255, 0, 0]).max(axis=2) < 40).sum() > 10  # the markers of one method
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.is_visible("table")
        labels = "all => all.map(one => getComputedStyle(one, '::before').content)"
        shown = page.eval_on_selector_all("tbody tr:first-child > *", labels)
        assert shown == [f'"{name}"' for name in written.summary]
        wider = "all => all.map(one => one.scrollWidth - one.clientWidth)"
        assert set(page.eval_on_selector_all("html, section", wider)) == {0}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_a_long_and_wide_table_fits_its_pages(study, report_on, tmp_path):
    table = study({"estimator.n_slices": list(range(70))}, seeds=1, samples=list(range(100, 112)))
    report = report_on(table, "neurips")
    report.table("long", "Loss.", curves(table, "test_loss"), "n")
    write(report, tmp_path, "mine", "")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{long}\end{document}"
    )
    log = compile_latex(tmp_path / "paper.tex")
    assert "too large" not in log and "Overfull" not in log
    assert (tmp_path / "long.tex").read_text("utf-8").count("0.01") == 70 * 12


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("venue", VENUES)
def test_a_report_of_each_venue_compiles_into_a_manuscript(study, report_on, tmp_path, venue):
    task = {"teacher": "formula", "teacher.link": "z1^2*sin(z2)", "best": 2, "d": [10, 20]}
    report = report_on(study(task, seeds=1, samples=[50, 800]), venue)
    overview.needed_table(report, report.success("overlap"))
    overview.needed_figure(report, report.success("overlap"))
    (pdf,) = write(report, tmp_path / "figures", "mine", "").figures
    page, parts = VENUES[venue], [f"\\input{{figures/{one.name}}}" for one in report.exhibits]
    start = f"[{'twocolumn' * bool(page.column)}]{{article}}"
    start += f"\\usepackage[width={page.width}in]{{geometry}}"
    start += f"\\columnsep={page.width - 2 * (page.column or 0)}in"
    if not page.is_paper:
        start = "[aspectratio=169]{beamer}"
        parts = [f"\\begin{{frame}}{part}\\end{{frame}}" for part in parts]
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{start}\\usepackage{{booktabs,graphicx}}"
        f"\\begin{{document}}Text.{''.join(parts)}\\end{{document}}"
    )
    log = compile_latex(tmp_path / "paper.tex")
    assert "too large" not in log and "Overfull" not in log
    # The figure is set at the size at which it was drawn, so its type has the venue's size.
    asked = re.search(r"Requested size: ([\d.]+)pt", (tmp_path / "paper.log").read_text("latin-1"))
    drawn = re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf.read_bytes())
    assert float(asked[1]) / 72.27 == pytest.approx(float(drawn[1]) / 72, rel=0.02)

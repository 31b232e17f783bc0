"""Figures and tables outside a command, where the user's own settings are in force."""

import io
import warnings

import matplotlib
from matplotlib import pyplot
from matplotlib.backends.backend_pdf import PdfPages

from fpca.reporting import Report, curves, overview
from fpca.reporting.figures.venues import VENUES

LOUD = {"lines.linewidth": 9, "font.size": 30, "xtick.major.size": 9, "savefig.bbox": "tight"}


def drawn(table):
    report = Report(table, None, VENUES["neurips"], {})
    overview.needed_figure(report, report.success("overlap"))
    return report


def saved(figure, kind):
    figure.savefig(file := io.BytesIO(), format=kind, dpi=60)
    return file.getvalue()


def test_a_figure_looks_the_same_under_any_settings_and_changes_none(study):
    table = study({"d": [10, 20], "best": 2}, seeds=1)
    with matplotlib.style.context(VENUES["neurips"].style(), after_reset=True):
        expected = saved(drawn(table).figures[0].finish(), "png")
    with matplotlib.rc_context(LOUD):
        before = matplotlib.rcParams.copy(), warnings.filters[:], pyplot.get_fignums()
        figure = drawn(table).figures[0].finish()
        assert isinstance(figure, matplotlib.figure.Figure)
        assert saved(figure, "png") == expected and b"/Type3" not in saved(figure, "pdf")
        assert (matplotlib.rcParams.copy(), warnings.filters, pyplot.get_fignums()) == before


def test_a_page_of_a_users_pdf_has_the_fonts_that_its_text_is_written_for(study):
    figure = drawn(study({}, seeds=1)).figures[0].finish()
    with PdfPages(file := io.BytesIO()) as pages:
        pages.savefig(figure)
    assert b"/Type3" in file.getvalue() and b"/FontFile2" not in file.getvalue()


def test_a_figure_can_be_shown_and_then_drawn_on(study):
    report = Report(study({"estimator": ["save", "sir"]}, seeds=1), None, VENUES["icml"], {})
    (panel,) = report.figure("figure", "Caption.")
    for estimator in ("none", "save", "sir"):
        panel.lines(curves(report.where(estimator=estimator), "overlap"), "n")
        assert report.figures[0]._repr_png_().startswith(b"\x89PNG")
    (legend,) = panel.canvas.legends
    assert len(legend.get_texts()) == report.figures[0].data["series"].nunique() == 2
    assert panel.ax.axison and not any(one.get_text() for one in panel.canvas.texts)


def test_a_table_shows_itself_with_its_names_as_text(study):
    report = Report(study({"label": "<b>"}, seeds=1), None, VENUES["icml"], {})
    report.table("losses", "<i>.", curves(report.runs, "test_loss"), "n")
    html = report.exhibits[0]._repr_html_()
    assert "&lt;b&gt; (not CSQ)" in html and "<b>" not in html and "<i>" not in html

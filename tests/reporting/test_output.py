"""The files of a report."""

import re
from html.parser import HTMLParser

import matplotlib.style
import pandas as pd
import pytest

from fpca.reporting import Report, curves, digest, text, thresholds
from fpca.reporting.figures import markup
from fpca.reporting.figures.venues import VENUES
from fpca.reporting.output import write
from fpca.reporting.study import _typed
from fpca.store.outputs import RECORD

AWKWARD = "=_A%B&C$D^{<I>$"


def render(table, folder, venue="icml", study=AWKWARD, **options):
    with matplotlib.style.context(VENUES[venue].style(), after_reset=True):
        report = Report(table, lambda run, n: {}, VENUES[venue], options)
        needed = thresholds(report.runs, report.success("overlap"))
        report.table("needed", "Samples.", needed, columns="d")
        left, right = report.figure("figure", f"Of {AWKWARD}.", panels=2)
        left.lines(needed, "d", bars=True)
        left.title(AWKWARD)
        right.lines(curves(report.runs, "test_loss"), "n")
        return write(report, folder, study, "fpca report mine")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_same_table_gives_the_same_bytes_and_a_whole_page(study, tmp_path):
    table = study({"d": [10, 20]}, {"estimator": "sir", "needs": 999})
    written = render(table, tmp_path / "a")
    render(table.sample(frac=1, random_state=0), tmp_path / "b")
    for path in (tmp_path / "a").iterdir():
        assert path.read_bytes() == (tmp_path / "b" / path.name).read_bytes()
    page = Page(written.index)
    assert {*page.links, "index.html", RECORD} == {path.name for path in (tmp_path / "a").iterdir()}
    for words in ("overlap ≥ 0.8", "5 seeds", "> 800", "run0", "fpca report mine"):
        assert words in page.text


@pytest.mark.parametrize(
    ("venue", "inches"), [("icml", 6.75), ("neurips", 5.5), ("iclr", 5.5), ("jmlr", 6)]
)
def test_a_pdf_has_the_venues_width_and_embedded_fonts(study, tmp_path, venue, inches):
    pdf = render(study({}, seeds=1), tmp_path, venue).figures[0].read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == pytest.approx(72 * inches)
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf


def test_awkward_names_stay_text(study, tmp_path):
    page = Page(render(study({"estimator": AWKWARD}), tmp_path, "slides").index)
    assert f"{AWKWARD} (not CSQ)" in page.text and "i" not in page.tags
    assert set(pd.read_csv(tmp_path / "needed.csv")["method"]) == {f"'{AWKWARD}"}
    escaped = r"=\_A\%B\&C\$D\textasciicircum{}\{\ensuremath{<}I\ensuremath{>}\$"
    assert escaped in (tmp_path / "needed.tex").read_text("utf-8")


def test_a_legend_sets_mathematics_in_references_and_never_in_names(study, tmp_path):
    report = Report(study({"label": "a$b$"}, seeds=1), lambda run, n: {}, VENUES["icml"], {})
    (panel,) = report.figure("figure", "Loss.")
    panel.lines(curves(report.runs, "test_loss"), "n")
    panel.level(1, "$d^2$")
    write(report, tmp_path, "mine", "fpca report mine")
    labels = [label.get_text() for label in panel.ax.figure.legends[0].get_texts()]
    assert labels == [r"a\$b\$ (not CSQ)", "$d^2$"]


def test_a_half_finished_study_says_what_is_missing(study, tmp_path):
    table = study({"d": [10, 20]})
    table.loc[table["d"] == 20, "status"] = "pending"
    assert render(table, tmp_path).notes == [
        "25 of 50 points are missing: SAVE on fan at d = 20 (25).",
        "To compute them, run: fpca sweep mine",
    ]


def test_options_set_the_criterion_and_choose_runs(study, tmp_path):
    written = render(study({"d": [10, 20, 40]}), tmp_path, overlap="0.95", d="10,4e1")
    assert written.summary.to_dict("records") == [
        {"method": "SAVE (not CSQ)", "d = 10": "> 800", "d = 40": "> 800"}
    ]
    assert "overlap ≥ 0.95" in Page(written.index).text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overlap": "80"}, "between 0 and 1"),
        ({"overlp": "0.9"}, "Did you mean 'overlap'"),
        ({"axis": "n/k"}, "such as n/d"),
        ({"d": "11"}, "holds: 10"),
        ({"d": "10,99"}, "No run has d=99"),
    ],
)
def test_a_bad_option_is_named(study, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        render(study({}), tmp_path, **options)


def test_a_keyword_with_a_dot_keeps_its_underscores():
    typed = _typed({"teacher__order": [4, 6], "estimator.param_grid.svr__C": 1})
    assert typed == {"teacher.order": "4,6", "estimator.param_grid.svr__C": "1"}


def test_a_second_study_does_not_overwrite_the_first(study, tmp_path):
    first = render(study({}, seeds=1), tmp_path, study="one")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    second = render(study({"needs": 40}, seeds=1), tmp_path, study="two")
    assert all(path.read_bytes() == content for path, content in before.items())
    assert (first.index, second.index) == (tmp_path / "index.html", tmp_path / "two/index.html")
    assert "another study" in second.notes[-1]


def test_a_report_replaces_the_files_of_the_earlier_one_and_no_others(study, report_on, tmp_path):
    for name in ("old", "new"):
        report = report_on(study({}, seeds=1))
        report.table(name, "Loss.", curves(report.runs, "test_loss"), "n")
        write(report, tmp_path, "mine", "")
        (tmp_path / "notes.tex").touch()
    kept = {"index.html", "new.csv", "new.tex", "notes.tex", RECORD}
    assert {path.name for path in tmp_path.iterdir()} == kept

    (panel,) = report.figure("broken", "Loss.")
    panel.ax.text(0, 0, r"$\nonsense$")
    with pytest.raises(ValueError, match="nonsense"):
        write(report, tmp_path, "mine", "")
    assert {path.name for path in tmp_path.iterdir()} == kept


def tables(study, report_on, folder, *names, needs=10):
    report = report_on(study({"needs": needs}, seeds=1))
    for name in names:
        report.table(name, "Found.", curves(report.runs, "overlap"), "n")
    return write(report, folder, "mine", "")


def test_a_report_leaves_the_files_that_were_edited_and_says_so(study, report_on, tmp_path):
    tables(study, report_on, tmp_path, "kept", "gone")
    edited = [tmp_path / name for name in ("gone.tex", "kept.tex")]
    for path in edited:
        path.write_text("Mine.")
    before = (tmp_path / "kept.csv").read_bytes()
    notes = " ".join(tables(study, report_on, tmp_path, "kept", needs=40).notes)
    assert all(path.read_text() == "Mine." and str(path) in notes for path in edited)
    assert "kept.new.tex" in notes and "Found." in (tmp_path / "kept.new.tex").read_text()
    assert (tmp_path / "kept.csv").read_bytes() != before and not (tmp_path / "gone.csv").exists()


@pytest.mark.parametrize("is_of_an_earlier_release", [False, True])
def test_a_report_goes_round_files_that_it_never_wrote(
    study, report_on, tmp_path, is_of_an_earlier_release
):
    if is_of_an_earlier_release:  # which kept no record
        tables(study, report_on, tmp_path, "loss", needs=40)
        (tmp_path / RECORD).unlink(missing_ok=True)
    for name in ("loss.tex", "mine"):
        (tmp_path / name).write_text("Mine.")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for needs in (10, 20):
        written = tables(study, report_on, tmp_path, "loss", needs=needs)
        assert written.index == tmp_path / "mine-2/index.html" and "loss.tex" in written.notes[-1]
    assert all(path.read_bytes() == content for path, content in before.items())


def test_mixed_versions_of_a_plug_in_are_pointed_out(study, tmp_path):
    (note,) = render(study({"filter": "mine", "filter.code": ["a", "b"]}, seeds=1), tmp_path).notes
    assert "2 versions of the filter" in note and "filter.code=a or filter.code=b" in note


def test_a_metric_that_no_run_has_is_named(study, tmp_path):
    report = Report(study({}).drop(columns="test_loss"), None, VENUES["icml"], {})
    report.table("losses", "Loss.", curves(report.runs, "test_loss"), "n")
    (note,) = write(report, tmp_path, "mine", "").notes
    assert "no run of this study measures test loss" in note


def test_a_caption_gives_each_setting_that_is_not_a_default(study):
    table = study({"noise": 0.3, "estimator.n_slices": 3, "estimator.whiten": False}, seeds=1)
    report = Report(table, None, VENUES["icml"], {})
    report.table("losses", "Loss.", curves(table, "test_loss"), "n")
    caption = report.exhibits[0].caption
    assert "noise = 0.3" in caption and "SAVE: slices = 3" in caption
    assert not re.search("source|_|`", caption)


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (r"Like $d^{q/2}$ & $\tau$.", r"Like $d^{q/2}$ \& $\tau$."),
        ("From $5 to $6.", r"From \$5 to \$6."),
        (r"$\input{a}$", r"\$\textbackslash{}input\{a\}\$"),
        (text.literal("$x$") + " at n* of d", r"\$x\$ at $n^{*}$ of $d$"),
    ],
)
def test_a_caption_may_hold_mathematics_and_nothing_else_of_latex(caption, expected):
    assert markup.latex_caption(caption) == expected
    assert ("<svg" in markup.html_caption(caption)) == caption.startswith("Like")


def test_a_table_of_thresholds_has_their_multiples_of_the_limit(study, tmp_path):
    report = Report(study({"best": 5, "d": [10, 20]}), None, VENUES["icml"], {})
    report.table("needed", "Samples.", thresholds(report.runs, report.success("overlap")), "d")
    assert list(write(report, tmp_path, "mine", "").summary["× limit"]) == ["1 to 2 at d = 20"]


def test_a_digest_is_a_picture_and_a_table_that_fits_the_ui(study):
    found = digest(study({"d": [10, 20], "label": "a|b"}))
    assert found.png.startswith(b"\x89PNG") and "n\\*/d" in found.markdown
    assert r"| fan | a\|b (not CSQ) | 5 to 10" in found.markdown.replace("&emsp;", " ")
    many = digest(study({"noise": list(range(60))}, seeds=1), figure=False)
    assert len(many.markdown) <= 3000 and "50 more rows" in many.markdown


@pytest.mark.parametrize(
    ("value", "words"),
    [(1e-12, "1e-12"), (0.0004093, "4.09e-4"), (0.0123, "0.0123"), (12800, "12,800"), (1e8, "1e8")],
)
def test_numbers(value, words):
    assert text.number(value) == words


@pytest.mark.filterwarnings("error")
def test_letters_that_the_fonts_lack_get_one_note_and_no_warning(study, tmp_path, caplog):
    table = study({"label": "方法", "teacher": "formula", "teacher.link": "z1*z2"}, seeds=1)
    report = Report(table, None, VENUES["icml"], {})
    for name in ("one", "other"):
        (panel,) = report.figure(name, "Loss.", wide=True)
        panel.lines(curves(table, "test_loss"), "n")
        panel.title("z1*z2, 方法")
    (note,) = write(report, tmp_path, "mine", "").notes
    assert "fonts lack" in note and not caplog.records

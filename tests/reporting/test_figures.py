"""What a figure shows."""

import itertools
import math

import matplotlib.style
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from fpca.harness.trial import picture
from fpca.reporting import Report, curves, overview, thresholds
from fpca.reporting.figures.looks import Looks
from fpca.reporting.figures.venues import VENUES
from fpca.reporting.output import write
from fpca.reporting.summaries.tasks import swept
from fpca.schema.series import Series
from tests.support.commands import ROOT


@pytest.fixture(autouse=True)
def venue():
    with matplotlib.style.context(VENUES["icml"].style(), after_reset=True):
        yield


def one_panel(table):
    report = Report(table, None, VENUES["icml"], {})
    return report, report.figure("figure", "Caption.")[0]


def options(group):
    return sorted(path.stem for path in (ROOT / "conf" / group).glob("*.yaml"))


def looks_of(table):
    looks, rows = Looks(table), curves(table, "overlap").to_dict("records")
    return {row["method"]: (looks.line(row)["color"], looks.line(row)["marker"]) for row in rows}


def test_every_method_has_a_look_of_its_own_and_a_users_is_apart(study):
    grids = [{"estimator": [one for one in options("estimator") if one != "spectral"]}]
    grids += [{"estimator": "spectral", "filter": options("filter")}]
    built_in = looks_of(study(*grids, seeds=1, samples=[50]))
    assert len({colour for colour, _ in built_in.values()}) == len(built_in)
    for (one, mark), (other, other_mark) in itertools.combinations(built_in.values(), 2):
        assert mark != other_mark or math.dist(to_rgb(one), to_rgb(other)) > 0.3
    assert looks_of(study({"estimator": "sir"}, seeds=1))["SIR"] == built_in["SIR"]

    own = looks_of(study({"estimator": "spectral", "filter": list("abcde")}, seeds=1))
    assert len(set(own.values())) == 5
    assert not {x for look in own.values() for x in look} & set().union(*built_in.values())


def test_a_script_sets_name_colour_and_order_and_theory_follows(study):
    report, panel = one_panel(study({"estimator": ["save", "sir"]}, seeds=1))
    report.style("sir", name="Mine", color="red", order=0)
    panel.lines(curves(report.runs, "overlap"), "n")
    assert list(panel.legend) == ["Mine (not CSQ)", "SAVE (not CSQ)"]
    panel.theory(curves(report.where(estimator="sir"), "overlap"), "n", "predicted")
    assert panel.legend["Mine (not CSQ)"].get_color() == panel.ax.lines[-1].get_color() == "#ff0000"


def test_a_figure_drawn_only_through_its_axes_is_saved(study, tmp_path):
    report, panel = one_panel(study({}, seeds=1))
    panel.ax.plot([1, 2], [3, 4])
    report.figure("empty", "Only a level.")[0].level(1, "one")
    assert write(report, tmp_path, "mine", "").figures == [tmp_path / "figure.pdf"]
    assert len(panel.ax.lines) == 1 and not panel.ax.texts


@pytest.mark.parametrize("metric", ["overlap", "other"])
def test_no_axis_has_an_offset_and_no_marker_is_clipped(study, metric):
    table = study({}, seeds=1)
    report, panel = one_panel(table.assign(**{metric: 1 - 1e-7 / table["n"]}))
    panel.lines(curves(report.runs, metric), "n", log="x")
    report.exhibits[0].finish()
    assert np.ptp(panel.ax.get_ylim()) > 0.1 and not panel.ax.yaxis.get_offset_text().get_text()
    assert [line.get_clip_on() for line in panel.ax.lines if line.get_marker()] == [False] * 2
    assert panel.ax.get_xlabel() and panel.ax.get_ylabel() == metric


def test_names_at_the_ends_of_equal_lines_do_not_overlap(study):
    report, panel = one_panel(study({"estimator": ["save", "sir", "leap"], "d": [10, 20]}))
    panel.lines(thresholds(report.runs, report.success("overlap")), "d")
    panel.label_ends()
    report.exhibits[0].finish()
    boxes = [label.get_window_extent() for label in panel.end_labels]
    assert len(boxes) == 3 and all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert np.ptp([box.y0 for box in boxes]) < 3 * boxes[0].height
    assert not panel.ax.figure.legends


def test_a_phase_diagram_shows_shares_under_the_limit(study):
    table = study(*({"noise": s, "needs": 20 * s, "best": 10 * s} for s in (1, 2, 4)), seeds=2)
    report = Report(table, None, VENUES["icml"], {})
    report.phase_diagram("phases", "Phases.", table, report.success("overlap"), "n/d", "noise")
    ax = report.exhibits[0].panels[0].ax
    assert list(ax.collections[0].get_array().sum(axis=1)) == [3, 2, 1]
    assert np.allclose(ax.lines[0].get_xydata(), [[10, 1], [20, 2], [40, 4]])


def test_a_curve_is_drawn_with_its_limit(study):
    report = Report(study({"best": 7}, seeds=1), None, VENUES["icml"], {})
    overview.curve_figure(report, "overlap")
    limit = report.exhibits[0].data.query("series == 'limit'")
    assert limit["x"][limit["value"] > 0.5].min() == pytest.approx(70, rel=0.02)
    assert "efficient methods" in report.exhibits[0].caption


def titles(table, x):
    panels = Report(table, None, VENUES["icml"], {}).split("figure", "", table, x)
    return [panel.ax.get_title() for panel, _ in panels]


def test_each_task_has_its_panel_and_a_crowded_one_is_split(study):
    table = study({"estimator": ["save", "sir", "leap"], "noise": [0, 0.1, 1], "d": [10, 20]})
    assert swept(table) == ["d", "noise"]
    assert titles(table, "d") == [f"fan, noise = {s}" for s in (0, 0.1, 1)]
    assert titles(table, "noise") == ["fan"]
    crowded = study({"estimator": ["save", "sir", "leap"], "d": [10, 20, 40]}, seeds=1)
    assert titles(crowded, "n/d") == [f"fan, d = {d}" for d in (10, 20, 40)]
    assert titles(crowded, "n/d^2") == ["fan, LEAP", "fan, SAVE", "fan, SIR"]


def test_a_runs_picture_has_labelled_axes_for_every_round():
    arrays = {f"spectrum/round_{i}": np.arange(5.0) for i in range(6)}
    assert picture.spectra({100: arrays}).startswith(b"\x89PNG")
    shown = picture._canvas(6).figure.axes
    assert [ax.get_title() for ax in shown] == [f"round {i}" for i in range(6)]
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in shown)


def test_a_series_looks_the_same_in_every_panel(study):
    table = study({"noise": [0, 1, 2]}, seeds=1)
    report = Report(table, None, VENUES["icml"], {})
    left, right = report.figure("figure", "Caption.", panels=2)
    left.lines(curves(table[table["noise"] < 2], "overlap"), "n")
    right.lines(curves(table, "overlap"), "n")
    lines = [
        [one for one in panel.ax.lines if not one.get_marker() and not one.get_alpha()]
        for panel in (left, right)
    ]
    looks = [list(dict.fromkeys((one.get_color(), one.get_ls()) for one in own)) for own in lines]
    assert looks[0] == looks[1][:2] and len(set(looks[1])) == 3


def test_a_ranking_shows_a_method_that_only_a_later_teacher_has(study):
    table = study({"teacher": ["abs", "fan"]}, {"estimator": "sir"}, seeds=1)
    report = Report(table, None, VENUES["icml"], {})
    overview.ranking(
        report, "all", "", thresholds(table, report.success("overlap"), ["target"]), "n"
    )
    colours = [{one.get_color() for one in panel.ax.lines} for panel in report.exhibits[0].panels]
    assert list(map(len, colours)) == [1, 2]


def test_a_legend_says_once_what_all_its_lines_share(study):
    report, panel = one_panel(study({"noise": [0, 1]}, seeds=1))
    panel.lines(curves(report.runs, "overlap"), "n")
    report.exhibits[0].finish()
    (legend,) = panel.ax.figure.legends
    assert legend.get_title().get_text() == "SAVE (not CSQ)"
    assert [one.get_text() for one in legend.get_texts()] == ["noise = 0", "noise = 1"]


def test_long_names_in_a_ranking_do_not_overlap(study):
    labels = [f"{word} " * 12 for word in ("first", "second", "third")]
    table = study(*({"estimator": one[:5], "label": one} for one in labels), seeds=1)
    report = Report(table, None, VENUES["neurips"], {})
    overview.needed_figure(report, report.success("overlap"))
    report.exhibits[0].finish()
    boxes = [one.get_window_extent() for one in report.exhibits[0].panels[0].ax.get_yticklabels()]
    assert len(boxes) == 3 and all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(
    ("name", "kind", "printed"),
    [
        ("Mine, told the link", "told the link", "Mine, told the link"),
        ("Mine (plain)", "not CSQ", "Mine (plain, not CSQ)"),
        ("My CSQ rival", "CSQ", "My CSQ rival (CSQ)"),
        ("f(x)", "CSQ", "f(x) (CSQ)"),
    ],
)
def test_a_class_is_said_once(name, kind, printed):
    assert str(Series((name,), kind)) == printed


@pytest.mark.parametrize(
    ("link", "title"),
    [
        ("z1*sin(z2)", r"$z_{1} \sin{(z_{2} )}$"),
        ("max(z1, z2)", r"$\operatorname{max}{(z_{1},z_{2} )}$"),
        ("ripple", "ripple"),
        ("lambda z1, z2: z1 * z2", "lambda z1, z2: z1 * z2"),
        ("$z1$", r"\$z1\$"),
    ],
)
def test_a_task_is_named_by_its_formula(study, link, title):
    table = study({"teacher": "formula", "teacher.link": link, "noise": [0, 1]}, seeds=1)
    assert set(table["target"]) == {link}
    assert titles(table, "n") == [f"{title}, noise = {noise}" for noise in (0, 1)]


def test_a_formula_in_d_is_one_line_and_an_activation_is_mathematics(study):
    grid = {"estimator.batch_size": [8, "3*d"], "d": [10, 20]}
    table = study(grid | {"estimator.activation": ["relu", "u^2"]}, seeds=1)
    report = Report(table, None, VENUES["icml"], {})
    overview.needed_figure(report, report.success("overlap"))
    (legend,) = report.figures[0].finish().legends
    assert set(report.figures[0].data.groupby("series")["d"].agg(tuple)) == {(10, 20)}
    assert [one.get_text() for one in legend.get_texts()] == [
        f"batch size = {size}, activation = {name}"
        for size in (8, "3*d")
        for name in ("relu", "$u^{2}$")
    ]

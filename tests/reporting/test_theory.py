"""What theory adds to a report: the slopes of the leaps, and predictions beside traces."""

import numpy as np
import pandas as pd
import pytest
from fpca.reports.overview import build

from fpca.reporting import Success, curves, exponents, overview, per_dimension, thresholds
from fpca.reporting.output import write
from fpca.reporting.summaries.limits import limit_curves
from fpca.reporting.summaries.tidy import labelled

OVERLAP, ESCAPE = Success("overlap", 0.8), Success("alignment", 0.5)
STEPS = np.r_[0, 2.0 ** np.arange(13)]


def leaps(information, generative):
    return {"teacher.information_leap": information, "teacher.generative_leap": generative}


def slopes_of(figure):
    figure.finish()
    guides = (one for one in figure.panels[0].ax.lines if "SQ" in one.get_label())
    return {one.get_label(): np.polyfit(*np.log(one.get_data()), 1)[0] for one in guides}


@pytest.mark.parametrize(
    ("known", "power", "slopes"),
    [
        (leaps(7, 3), 0, {"$d^{3.5}$ (CSQ)": 3.5, "$d^{1.5}$ (SQ)": 1.5}),
        (leaps(4, 1), 1, {"$d^{2}$ (CSQ)": 1, "$d$ (SQ)": 0}),
        (leaps(3, 3), 0, {"$d^{1.5}$ (CSQ, SQ)": 1.5}),
        (leaps(None, 2), 0, {"$d$ (SQ)": 1}),
        ({"teacher.order": 4}, 0, {}),
    ],
)
def test_n_star_against_d_has_the_slopes_of_the_leaps(study, report_on, known, power, slopes):
    report = report_on(study(known | {"teacher": "mine", "d": [10, 20]}, seeds=1))
    (panel,) = report.figure("figure", "Caption.")
    panel.lines(per_dimension(thresholds(report.runs, OVERLAP), power), "d")
    assert slopes_of(report.exhibits[0]) == pytest.approx(slopes, abs=1e-9)


def test_a_table_of_exponents_has_both_predictions_beside_them(study, report_on):
    sizes = {"d": [10, 20]}
    report = report_on(study(sizes | leaps(7, 3), sizes | leaps(2, 2) | {"teacher": "abs"}))
    overview.exponent_table(report, OVERLAP)
    cells = report.exhibits[0].cells[["task", "fitted exponent", "CSQ exponent", "SQ exponent"]]
    assert cells.drop(columns="fitted exponent").to_numpy().tolist() == [
        ["abs", "1", "1"],
        ["fan", "3.5", "1.5"],
    ]
    assert cells["fitted exponent"].str.fullmatch(r"1\.00 \[0\.\d\d, 1\.\d\d\]").all()


def test_the_limit_follows_an_axis_of_any_power(study, report_on):
    report = report_on(study({"best": 7, "d": [4, 16]}, seeds=1, samples=[10, 400]), axis="n/d^1.5")
    overview.curve_figure(report, "overlap")
    figure = report.exhibits[0]
    jumps = figure.data.dropna(subset="x").query("value > 0.5").groupby("series")["x"].min()
    assert jumps.to_dict() == pytest.approx({"limit, d = 4": 3.5, "limit, d = 16": 1.75}, rel=0.03)
    assert figure.panels[0].ax.get_xlabel() == "samples $n/d^{1.5}$"


def traces_of(table, steps=lambda run: STEPS):
    """Each fit escapes at the step d² (1 + seed), and only Online SGD has a prediction."""
    parts = []
    for run in table[table["status"] == "finished"].to_dict("records"):
        at = steps(run)
        escaped = np.where(at >= run["d"] ** 2 * (1 + run["seed"]), 0.9, 0.1)
        predicted = escaped + 0.05 if run["estimator"] == "online_sgd" else np.nan
        columns = {"step": at, "samples_seen": 8 * at, "predicted_alignment": predicted}
        parts.append(pd.DataFrame(run | columns | {"alignment": escaped}))
    traces = pd.concat(parts, ignore_index=True)
    traces.attrs = {"metrics": ["alignment", "predicted_alignment"]}
    return traces


@pytest.mark.parametrize(("x", "escape"), [("step", 64), ("samples_seen", 512), ("step/d^2", 4)])
def test_a_trace_is_drawn_against_any_clock_with_its_prediction(study, report_on, x, escape):
    table = study({"estimator": ["online_sgd", "adamw"], "d": 4}, samples=[100, 200])
    report = report_on(table, traces=traces_of(table))
    overview.trace_figure(report, "alignment", x)
    data = report.exhibits[0].data
    medians = data[data["series"] == "ONLINE_SGD (not CSQ)"]
    assert medians[x][medians["value"] > 0.5].min() == escape and set(medians["seeds"]) == {5}
    predicted = data[data["series"] == "ODE of ONLINE_SGD"]
    assert set(predicted["predicts"]) == {"ONLINE_SGD (not CSQ)"}
    assert np.allclose(predicted["value"], medians["value"][medians[x] > 0] + 0.05)
    assert "Bands are 95%" in report.exhibits[0].caption and "n = 200" in report.exhibits[0].caption


def test_an_overview_draws_traces_as_medians_and_seed_by_seed(study, report_on):
    table = study({"estimator": "online_sgd", "d": 4}, samples=[100], seeds=3)
    report = report_on(table, traces=traces_of(table))
    build.build(report)
    figures = {one.name: one for one in report.exhibits}
    assert figures["alignment_by_step"].is_open
    lines = figures["alignment_by_step_and_seed"].panels[0].ax.lines
    escapes = [min(np.array(one.get_xdata())[np.array(one.get_ydata()) > 0.5]) for one in lines]
    assert escapes == [16, 32, 64] * 2  # each seed, and each seed's prediction


def test_seeds_with_steps_of_their_own_still_make_one_median(study, report_on):
    table = study({"d": 4}, samples=[100])
    traces = traces_of(table, lambda run: STEPS[: 10 + run["seed"]] * (1 + run["seed"] / 50))
    found = curves(report_on(table, traces=traces).traces, "alignment", ["step"])
    assert set(found["seeds"]) == {5} and found["value"].is_monotonic_increasing
    assert 1000 / 2 < found["step"].max() < 1024 * 1.04  # it ends once half have stopped


def test_escape_times_have_an_exponent_and_count_failed_fits(study, report_on):
    table = study({"d": [4, 8, 16]}, samples=[40, 80, 160], seeds=3)
    table = table[table["n"] == 10 * table["d"]].copy()  # the length of a trace splits no series
    traces = report_on(table, traces=traces_of(table)).traces
    assert exponents(traces, ESCAPE, of="step")["value"][0] == pytest.approx(2)
    table.loc[table["seed"] > 0, "status"] = "failed"
    traces = report_on(table, traces=traces_of(table)).traces
    found = thresholds(traces, ESCAPE, of="samples_seen")
    assert set(found["bound"]) == {">"} and set(found["failed"]) == {2}
    assert curves(traces, "alignment", ["step"])["value"].max() == 0
    with pytest.raises(ValueError, match="must be step or samples_seen"):
        thresholds(traces, ESCAPE)


def test_a_loss_that_explodes_does_not_flatten_the_other_lines(study, report_on):
    table = study({"estimator": ["online_sgd", "adamw"], "d": 4}, samples=[100], seeds=1)
    traces = traces_of(table)
    traces["test_loss"] = np.where(traces["estimator"] == "adamw", traces["step"] ** 20.0, 0.5)
    traces.attrs["metrics"] += ["test_loss"]
    overview.trace_figure(report := report_on(table, traces=traces), "test_loss")
    assert report.exhibits[0].panels[0].ax.get_ylim()[1] < 1e5
    assert "exploded" in report.exhibits[0].caption


def test_a_link_that_needs_more_than_n_in_proportion_to_d_has_no_limit(study):
    table = study({"teacher.generative_leap": [2, 3], "optimal_overlap": 0.0}, seeds=1)
    found = limit_curves(table, ["teacher.generative_leap"], lambda run, n: {})
    assert list(found.notna()) == list(table["teacher.generative_leap"] == 2)


@pytest.mark.parametrize("sizes", [[10, 20], [10, 15, 20, 160]])
def test_a_slope_is_a_short_guide_that_touches_no_line(study, report_on, sizes):
    grid = leaps(8, 2) | {"d": sizes, "best": 2}
    report = report_on(study(grid, grid | {"estimator": "sir", "needs": 19}, seeds=1))
    overview.needed_figure(report, OVERLAP)
    report.figures[0].finish()
    ax = report.figures[0].panels[0].ax
    guides = [one for one in ax.lines if "SQ" in one.get_label()]
    assert len(guides) == 2
    for box in (one.get_window_extent() for one in guides):
        assert (box.size < 0.25 * ax.bbox.size).all() and ax.bbox.containsx(box.x0)
        others = (one for one in ax.lines if one not in guides and one.get_linestyle() != "None")
        paths = (one.get_transform().transform_path(one.get_path()) for one in others)
        assert not any(path.intersects_bbox(box, filled=False) for path in paths)


def test_a_traced_study_opens_with_its_traces_and_a_panel_for_each_d(study, report_on):
    table = study({"estimator": "online_sgd", "d": [4, 8]}, samples=[100, 200], seeds=1)
    for axis, titles in (("step", ["fan, d = 4", "fan, d = 8"]), ("step/d^2", ["fan"])):
        build.build(report := report_on(table, traces=traces_of(table), axis=axis))
        assert report.figures[0].name.startswith("alignment_by_step")
        assert [panel.ax.get_title() for panel in report.figures[0].panels] == titles


def test_each_coordinate_has_its_line_beside_its_ode(study, report_on):
    table = study({"estimator": "online_sgd", "d": 4}, samples=[100], seeds=3)
    traces = traces_of(table)
    for j in (1, 2, 10):
        for name in ("alignment", "predicted_alignment"):
            traces[f"{name}/{j}"] = traces[name] / j
            traces.attrs["metrics"] += [f"{name}/{j}"]
    build.build(report := report_on(table, traces=traces))
    (figure,) = (one for one in report.figures if "J" in one.name)
    (legend,) = figure.finish().legends
    labels = [one.get_text() for one in legend.get_texts()]
    assert labels == ["$z_{1}$", "$z_{2}$", "$z_{10}$", "ODE of ONLINE_SGD"]
    assert len({one.get_color() for one in legend.get_lines()}) == 4
    tops = figure.data.groupby("coordinate")["value"].max()
    assert list(tops) == pytest.approx([0.9, 0.45, 0.09])
    ends = figure.data.groupby("predicts", sort=False)["value"].max()
    assert list(ends) == pytest.approx([0.95, 0.475, 0.095])


def test_an_ode_is_named_by_the_one_variant_that_has_it(study, report_on):
    table = study({"estimator": "online_sgd", "estimator.width": [4, 64]}, samples=[100], seeds=1)
    traces = traces_of(table)
    traces.loc[traces["estimator.width"] == 64, "predicted_alignment"] = np.nan
    overview.trace_figure(report := report_on(table, traces=traces), "alignment")
    assert "ODE of ONLINE_SGD, width = 4" in report.figures[0].panels[0].legend


def test_a_report_says_once_why_a_trace_has_no_ode(study, report_on, tmp_path):
    table = study({"estimator": "online_sgd", "no_ode": "Set the width.", "d": [4, 8]}, seeds=2)
    notes = write(report_on(table), tmp_path, "mine", "").notes
    assert notes == ["Some traces of ONLINE_SGD have no ODE. Set the width."]


@pytest.mark.parametrize("kind", ["overlap", "test_loss", "needed", "ranking"])
@pytest.mark.parametrize("ideal", [6, 12])
def test_the_hard_phase_is_shaded_where_the_limits_differ(study, report_on, kind, ideal):
    sizes = {"d": [10, 20]} if kind == "needed" else {}
    report = report_on(study(sizes | {"best": 12, "ideal": ideal, "needs": 20}, seeds=1))
    if kind in ("needed", "ranking"):
        overview.needed_figure(report, OVERLAP)
    else:
        overview.curve_figure(report, kind, "n/d")
    (panel,) = report.figures[0].panels
    assert ("hard phase" in panel.legend) == ("statistical limit" in panel.legend) == (ideal == 6)
    for shade in panel.ax.patches:
        place = {"needed": lambda at: (15, 15 * at), "ranking": lambda at: (at, 0)}
        inside = place.get(kind, lambda at: (at, 0.5))
        found = [shade.get_path().contains_point(inside(at)) for at in (5.5, 6.5, 11.5, 12.5)]
        assert found == [False, True, True, False]
    assert len(panel.ax.patches) == (ideal == 6)


def test_the_hard_phase_does_not_begin_at_a_panels_first_size(study, report_on):
    cells = {"teacher": ["early", "late"], "d": 10, "best": 12, "ideal": 6}
    table = study(cells, samples=[40, 100, 400], seeds=1)
    report = report_on(table[(table["teacher"] == "early") | (table["n"] > 40)])
    overview.curve_figure(report, "overlap", "n/d")
    shades = [panel.ax.patches[0].get_path() for panel in report.figures[0].panels]
    found = [[shade.contains_point((at, 0.5)) for at in (5.5, 6.5)] for shade in shades]
    assert found == [[False, True]] * 2


def test_without_an_efficient_limit_the_hard_phase_reaches_the_edge(study, report_on):
    overview.curve_figure(report := report_on(study({"ideal": 9}, seeds=1)), "overlap", "n/d")
    (panel,) = report.figures[0].panels
    assert "limit" not in panel.legend and panel.ax.patches[0].get_path().contains_point((79, 0.5))


@pytest.mark.parametrize("grows", [True, False])
def test_no_theory_is_shown_where_k_grows_with_d(study, report_on, tmp_path, grows):
    grid = leaps(2, 2) | {"teacher.width": "d/2" if grows else 5}
    table = study(*(grid | {"d": d, "teacher.k": d // 2 if grows else 5} for d in (10, 20)))
    curve = np.array([[0, 0, 1], [2, 0, 1], [2, 1, 0], [4, 1, 0]])
    table = labelled(table.assign(optimal_overlap=1.0), lambda run, n: {"optimal_curve": curve})
    overview.needed_figure(report := report_on(table), OVERLAP)
    overview.exponent_table(report, OVERLAP)
    overview.needed_table(report, OVERLAP)
    figure, fitted, needed = report.exhibits
    shown = [slopes_of(figure), "limit" in figure.panels[0].legend]
    shown += ["CSQ exponent" in fitted.cells, "limit" in needed.cells]
    assert list(map(bool, shown)) == [not grows] * 4
    assert ("fixed k" in " ".join(write(report, tmp_path, "mine", "").notes)) == grows


def test_a_setting_that_follows_d_gives_each_d_its_own_limit(study):
    table = study({"noise": "1/d", "d": [10, 20]}, seeds=1, samples=[50]).assign(optimal_overlap=1)
    at = dict(zip(table["run_id"], table["d"], strict=True))

    def arrays(run, n):
        return {"optimal_curve": np.array([[0, 0, 1], [at[run], 0, 1], [at[run], 1, 0]])}

    assert list(thresholds(labelled(table, arrays), OVERLAP)["limit"]) == pytest.approx([100, 400])

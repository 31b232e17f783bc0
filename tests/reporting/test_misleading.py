"""Figures and numbers that once misled, each with what it must show."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from fpca.reporting import Success, curves, overview, ratios, shares, text, thresholds
from fpca.reporting.output import write

OVERLAP = Success("overlap", 0.8)


def limits_of(panel):
    return {
        label: to_hex(one.get_color()) for label, one in panel.legend.items() if "limit" in label
    }


@pytest.mark.parametrize("kind", ["curve", "n*"])
def test_each_limit_is_named_by_its_task_in_the_legend_and_the_csv(
    study, report_on, tmp_path, kind
):
    grids = [{"noise": noise, "best": 6 + noise, "d": [10, 20]} for noise in (0, 1, 2)]
    report = report_on(study(*grids, seeds=1))
    (panel,) = report.figure("figure", "Caption.")
    if kind == "curve":
        panel.lines(curves(report.where(d=10), "overlap", ["n/d"]), "n/d", log="x")
        panel.limit(report.where(d=10), "overlap")
    else:
        panel.lines(thresholds(report.runs, OVERLAP), "d")
    limits = limits_of(panel)
    assert list(limits) == [f"limit, noise = {noise}" for noise in (0, 1, 2)]
    own = [panel.legend[f"SAVE, noise = {noise} (not CSQ)"].get_color() for noise in (0, 1, 2)]
    assert list(limits.values()) == own and len(set(own)) == 3
    report.exhibits[0].save(tmp_path)
    rows = pd.read_csv(tmp_path / "figure.csv").query("series.str.startswith('limit')")
    assert list(rows.groupby("series")["noise"].agg(set)) == [{0}, {1}, {2}]


def test_an_overview_draws_no_limit_under_a_task_that_has_none(study, report_on):
    report = report_on(study({"inputs": "gaussian", "best": 7}, {"inputs": "rademacher"}, seeds=1))
    overview.curve_figure(report, "overlap")
    shown = {one.ax.get_title(): list(limits_of(one)) for one in report.exhibits[0].panels}
    assert shown == {"fan, Gaussian inputs": ["limit"], "fan, Rademacher inputs": []}


def test_a_phase_diagram_of_a_search_keeps_success_up_to_its_edge(study, report_on):
    table = study(*({"noise": s, "needs": 5 * s} for s in (1, 4, 16)), samples="search", seeds=2)
    report = report_on(table)
    report.phase_diagram("phases", "Phases.", table, OVERLAP, "n/d", "noise")
    ax = report.exhibits[0].panels[0].ax
    (mesh,) = ax.collections
    assert list(mesh.get_array()[:, -1]) == [1, 1, 1]
    assert mesh.get_coordinates()[..., 0].max() == pytest.approx(ax.get_xlim()[1])


def test_a_place_that_was_never_run_does_not_look_like_failure(study, report_on):
    table = study({"noise": 1, "needs": 999}, {"noise": 2, "needs": 999}, seeds=1)
    table = table[(table["noise"] == 1) | (table["n"] < 400)]
    report = report_on(table)
    report.phase_diagram("phases", "Phases.", table, OVERLAP, "n/d", "noise")
    (panel,) = report.exhibits[0].panels
    assert panel.ax.patch.get_hatch() and "not known" in panel.legend


def test_a_caption_gives_every_swept_value_even_the_default(study, report_on):
    report = report_on(study({"noise": [0, 0.1, 0.3]}, seeds=1))
    for panel, rows in report.facets("figure", "Caption.", report.runs, by="noise"):
        panel.lines(curves(rows, "overlap"), "n")
    assert "noise = 0, 0.1, 0.3" in report.exhibits[0].caption


@pytest.mark.parametrize("samples", [(50, 100, 200), "search"])
def test_a_column_of_the_users_stands_for_the_setting_that_it_follows(study, samples):
    table = study({"d": [10, 20], "noise": [1, 2]}, samples=samples, seeds=2)
    table = table.assign(mine=table["n"] / table["d"] ** 1.5, snr=1 / table["noise"] ** 2)
    own, built_in = (curves(table, "overlap", [x]) for x in ("mine", "n/d^1.5"))
    assert own["series"].nunique() == 4 and set(own["seeds"]) == {2}
    assert np.allclose(own[["mine", "value"]], built_in[["n/d^1.5", "value"]])
    assert set(thresholds(table, OVERLAP, ["snr", "d"])["series"]) == {"SAVE (not CSQ)"}


def test_equal_markers_stand_at_their_value_and_all_show(study, report_on):
    grid = {"estimator.n_slices": [2, 4, 8], "d": [10, 40]}
    report = report_on(study(grid, {"estimator": "sir", "d": [10, 40]}, seeds=1))
    (panel,) = report.figure("figure", "Caption.")
    needed = thresholds(report.runs, OVERLAP)
    panel.lines(needed, "d", bars=True)
    report.exhibits[0].finish()
    markers = [one for one in panel.ax.lines if one.get_marker() not in ("", "_")]
    true = panel.ax.transData.transform(needed[["d", "value"]][:2].to_numpy(float))
    for one in markers:
        assert np.allclose(one.get_transform().transform(one.get_xydata()), true)
    outlines = [one for one in markers if one.get_markerfacecolor() == "none"]
    assert len({(one.get_marker(), one.get_markersize()) for one in outlines}) == 4
    faces = [one.zorder for one in markers if one not in outlines]
    assert max(faces) <= min(one.zorder for one in outlines)


@pytest.mark.parametrize("seeds", [1, 3, 5])
def test_a_value_between_two_rungs_is_shown_as_those_rungs(study, report_on, seeds):
    report = report_on(study({"noise": [0, 1, 2], "needs": 3}, samples=[20, 40, 80], seeds=seeds))
    overview.needed_figure(report, OVERLAP)
    overview.needed_table(report, OVERLAP)
    figure, table = report.exhibits
    (bars,) = (one for one in figure.panels[0].ax.collections if hasattr(one, "get_segments"))
    assert np.allclose(np.array(bars.get_segments())[..., 1], [[2, 4]] * 3)
    assert list(table.cells["d = 10"]) == ["2 to 4"] * 3 and "95%" not in figure.caption


@pytest.mark.parametrize("seed", range(10))
def test_the_rungs_hold_the_median_of_the_seeds_own_needs(study, seed):
    rng = np.random.default_rng(seed)
    needs = rng.uniform(6, 70, rng.integers(1, 5))
    sizes = "search" if seed % 2 else [50, 100, 200, 400, 800]
    table = study({"needs": needs.__getitem__}, seeds=len(needs), samples=sizes)
    (found,) = thresholds(table, OVERLAP).itertuples()
    assert found.below < 10 * np.median(needs) <= found.above
    assert {found.below, found.above} <= set(table["n"])


@pytest.mark.parametrize(
    ("grid", "seeds", "key"),
    [
        ({}, 3, None),
        ({"needs": lambda seed: 10 if seed < 3 else 999}, 5, None),
        ({"needs": lambda seed: 1e-9}, 5, None),
        ({}, 5, r"1\.00\n\[0\.\d\d, 1\.\d\d\]"),
    ],
)
def test_an_exponent_stands_with_its_interval_or_not_at_all(study, report_on, grid, seeds, key):
    report = report_on(study(grid | {"d": [10, 20]}, seeds=seeds))
    overview.needed_figure(report, OVERLAP)
    overview.exponent_table(report, OVERLAP)
    legend = report.figures[0].panels[0].ax.get_legend()
    assert bool(legend) == report.exhibits[1].is_used == bool(key)
    assert not key or re.fullmatch(key, legend.get_texts()[0].get_text())


def test_a_range_with_a_censored_value_has_no_upper_end(study):
    needed = thresholds(study({"d": 10}, {"d": 20, "needs": 999}, seeds=1), OVERLAP)
    assert text.spread(needed, needed["d"]) == "at least 5"


def test_an_exponent_has_no_round_off():
    row = {"value": -1.07e-14, "low": -0.3, "high": np.inf, "bound": "", "failed": 0}
    assert text.power(row | {"fitted on": "10 20"}) == "d^0.00 [-0.30, ∞]"


@pytest.mark.parametrize(("metric", "sign"), [("test_loss", 1), ("overlap", -1)])
def test_no_line_between_two_rungs_beats_the_limit(study, report_on, metric, sign):
    report = report_on(study({"best": 9}, seeds=1))
    overview.curve_figure(report, metric)
    *measured, _ = report.figures[0].panels[0].ax.lines
    for line in (one for one in measured if one.get_linestyle() != "None"):
        x, y = line.get_path().interpolated(20).vertices.T
        assert (sign * y >= sign * y[0])[x < 89].all()  # no gain before the limit's jump


def test_a_limit_of_zero_leaves_the_panel(study, report_on):
    report = report_on(study({"best": 7}, seeds=1))
    overview.curve_figure(report, "test_loss")
    report.figures[0].finish()
    ax = report.figures[0].panels[0].ax
    assert ax.lines[-1].get_ydata()[-1] < ax.get_ylim()[0] and ax.get_ylim()[0] > 1e-3


def test_a_caption_is_short_and_speaks_only_of_what_was_drawn(study, report_on):
    grid = {"d": [10, 20], "estimator": ["save", "sir", "leap"], "estimator.k": "told:k"}
    grid |= {
        "estimator.width": 3,
        "estimator.rate": 0.1,
        "estimator.decay": 0.9,
        "subspace": "axes",
    }
    grid |= {"teacher.information_leap": 4, "teacher.generative_leap": 2}
    report = report_on(study(grid | {"best": 1}, grid | {"inputs": "rademacher", "needs": 30}))
    overview.needed_figure(report, OVERLAP)
    overview.curve_figure(report, "test_loss")
    needed, losses = (one.caption for one in report.figures)
    assert len(needed.split()) <= 80 and "The limit" in needed
    assert "limit" not in losses and "theory" not in losses  # it is 0 wherever there are runs


def test_the_key_of_exponents_stands_outside_the_axes(study, report_on):
    report = report_on(study({"estimator": ["save", "sir"], "d": [10, 12], "best": 1}))
    overview.needed_figure(report, OVERLAP)
    report.exhibits[0].finish()
    ax = report.exhibits[0].panels[0].ax
    assert ax.get_legend().get_window_extent().x0 > ax.bbox.x1


@pytest.mark.parametrize("x", [None, "d"])
def test_the_panels_of_an_overview_have_one_scale(study, report_on, x):
    sizes = {"d": [10, 20]} if x else {}
    report = report_on(study(sizes | {"teacher": "abs"}, sizes | {"needs": 40}, seeds=1))
    overview.needed_figure(report, OVERLAP)
    report.exhibits[0].finish()
    left, right = (panel.ax.viewLim.bounds for panel in report.exhibits[0].panels)
    assert left == right


def test_a_method_keeps_its_look_whatever_else_is_in_the_study(study, report_on):
    def look(*others):
        own = {"estimator": "hermite", "estimator.order": 4}
        report = report_on(study(own, {"estimator": "mine"}, *others, seeds=1, samples=[50]))
        (panel,) = report.figure("figure", "Caption.")
        panel.lines(curves(report.runs, "overlap"), "n")
        lines = (panel.legend[f"{name} (not CSQ)"] for name in ("HERMITE, order = 4", "MINE"))
        return [(line.get_color(), line.get_marker()) for line in lines]

    assert look() == look({"estimator": "hermite", "estimator.order": 2}, {"estimator": "a_rival"})


def test_sizes_that_single_seeds_chose_are_no_rungs(study):
    """A search and then a ladder, in one study."""
    grid = {"needs": lambda seed: 10 * 1.25**seed}
    ladder = (40, 80, 160, 320)
    search, rungs = (study(grid, samples=one, seeds=8) for one in ("search", ladder))
    both = pd.concat([rungs, search]).drop_duplicates(["seed", "n"])
    both = both.assign(run_id="run" + both["seed"].astype(str), test_loss=1.0)
    found = shares(both, OVERLAP, ["n"])
    assert found["value"].is_monotonic_increasing and set(found["seeds"]) == {8}
    assert set(curves(both, "overlap")["seeds"]) == {8}
    (never,) = thresholds(both, Success("test_loss", 0.1)).itertuples()
    assert (never.bound, never.seeds) == (">", 8) and never.value < both["n"].max()


def test_an_n_that_follows_from_the_axis_makes_no_series(study):
    table = study({"d": [10, 20], "estimator": ["save", "sir"]}, samples=[100, 200], seeds=1)
    in_step = table[table["n"] == 10 * table["d"]]
    assert curves(in_step, "overlap", ["d"])["series"].nunique() == 2
    unequal = table[(table["n"] == 100) == (table["estimator"] == "save")]
    assert "SIR, n = 200 (not CSQ)" in set(curves(unequal, "overlap", ["d"])["series"])


def test_the_two_scales_of_loss_never_share_a_line_or_a_ratio(study, report_on, tmp_path):
    old = {"loss_scale": "second moment", "d": 10, "estimator": ["save", "sir"]}
    table = study(old, {"loss_scale": "variance", "d": [10, 20], "estimator": "save"}, seeds=1)
    loss = Success("test_loss", 0.1)
    lines = thresholds(table, loss).groupby("series", sort=False)["d"].agg(list)
    assert list(lines) == [[10, 20], [10], [10]]
    assert len(ratios(table, loss, "sir")) == 1
    report = report_on(table)
    overview.needed_table(report, loss)
    assert "loss scale = second moment, variance" in report.exhibits[0].caption
    assert "Var F" in write(report, tmp_path, "mine", "").notes[0]


@pytest.mark.parametrize(
    ("grid", "said"),
    [
        ({"subspace": "axes"}, "theory holds only for methods that ignore the basis"),
        ({"whitened": True}, "SAVE: whitened the inputs."),
        ({"whitened": "scale"}, "SAVE: standardised each input."),
    ],
)
def test_a_caption_says_what_limits_a_comparison(study, report_on, grid, said):
    for own in (grid, {"subspace": "random"}):
        report = report_on(study(own | {"best": 5}, seeds=1))
        overview.needed_table(report, OVERLAP)
        overview.curve_figure(report, "overlap")
        assert [said in one.caption for one in report.exhibits] == [own is grid] * 2

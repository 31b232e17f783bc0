"""Nothing but seeds is averaged, and no failure or censored run is dropped."""

import math

import numpy as np
import pandas as pd
import pytest

from fpca.reporting import (
    Success,
    by_round,
    curves,
    exponents,
    multiples,
    per_dimension,
    ratios,
    shares,
    slopes,
    thresholds,
)
from fpca.reporting.summaries.tidy import labelled

OVERLAP = Success("overlap", 0.8)


def mark(table, rows, status):
    table.loc[rows, ["overlap", "test_loss"]] = np.nan
    table.loc[rows, "status"] = status


@pytest.mark.parametrize(
    ("key", "values", "names"),
    [
        ("noise", [0, 0.5], ["noise = 0", "noise = 0.5"]),
        ("estimator.n_slices", [4, 16], ["slices = 4", "slices = 16"]),
        ("estimator.n_components", ["told:k", 1], ["directions told", "directions = 1"]),
        ("source", ["rows", "stream"], ["source = rows", "source = stream"]),
        ("teacher.sha256", ["a", "b"], ["file version a", "file version b"]),
        ("teacher.code", ["a", "b"], ["teacher version a", "teacher version b"]),
        ("filter.code", ["a", "b"], ["filter version a", "filter version b"]),
        ("code", ["new", "old"], ["version new", "version old"]),
    ],
)
def test_a_setting_that_is_no_axis_splits_the_series_and_is_named(study, key, values, names):
    usual = {"filter": "adaptive"}
    table = study(usual | {key: values[0], "needs": 10}, usual | {key: values[1], "needs": 40})
    found = thresholds(table, OVERLAP, axes=["target", "d"])
    assert list(found["series"]) == [f"SAVE, {name} (not CSQ)" for name in names]
    assert list(found["rung"]) == [100, 400]
    assert set(curves(table, "overlap")["seeds"]) == {5}


def test_names_and_classes_come_from_the_facts_of_a_run(study):
    table = study(
        {"estimator": "phd", "csq": True},
        {"estimator": "mine", "label": "My method", "csq": None},
        {"estimator": "ours", "filter": "adaptive", "filter.label": "adaptive filter"},
        {"estimator": "ours", "filter": "square", "filter.label": "squared labels"},
        {"estimator": "ours", "filter": "soft_top", "csq": None},
        {"estimator": "amp", "estimator.link": "told:link"},
    )
    assert set(curves(table, "overlap")["series"]) == {
        "PHD (CSQ)",
        "My method",
        "OURS (not CSQ)",
        "OURS, squared labels (not CSQ)",
        "OURS, soft top filter",
        "AMP (told the link)",
    }


def test_a_run_with_no_facts_is_named_by_its_key(study):
    table = labelled(study({"estimator": "forest"}).drop(columns=["csq", "label"]))
    assert set(curves(table, "overlap")["series"]) == {"forest"}


def test_failed_runs_count_against_a_method(study):
    table = study({})
    mark(table, table["seed"] < 3, "failed")
    (found,) = thresholds(table, OVERLAP).itertuples()
    assert (found.bound, found.value, found.failed, found.seeds) == (">", 800, 3, 5)
    assert set(curves(table, "test_loss")["value"]) == {math.inf}


def test_a_method_whose_every_run_failed_is_still_shown(study):
    table = study({}, {"estimator": "sir"})
    mark(table, table["estimator"] == "sir", "failed")
    assert list(thresholds(table, OVERLAP)["bound"]) == ["", ">"]


def test_stopping_at_success_changes_no_threshold(study):
    table = study({"d": [10, 20]})
    whole = thresholds(table, OVERLAP)
    mark(table, table["n"] > 10 * table["d"], "skipped")
    columns = ["value", "low", "high", "bound"]
    assert thresholds(table, OVERLAP)[columns].equals(whole[columns])


def test_a_stricter_criterion_is_censored_where_the_ladders_stopped(study):
    table = study({})
    mark(table, table["n"] > 100, "skipped")
    (found,) = thresholds(table, Success("overlap", 0.95)).itertuples()
    assert (found.bound, found.value) == (">", 100)
    assert "stop_when={overlap:0.95}" in found.advice


def test_an_unfinished_seed_is_not_taken_for_a_failure(study):
    table = study({"needs": 40})
    mark(table, (table["seed"] < 3) & (table["n"] > 100), "pending")
    (found,) = thresholds(table, OVERLAP).itertuples()
    assert (found.bound, found.rung, found.seeds) == ("", 400, 2)


@pytest.mark.parametrize("n", [50, 800])
def test_a_short_seed_does_not_cut_the_others(study, n):
    table = study({"needs": lambda seed: 15 + 3 * seed}, seeds=10)
    columns = ["value", "low", "high", "bound"]
    without = thresholds(table[table["seed"] < 9], OVERLAP)[columns]
    found = thresholds(table[(table["seed"] < 9) | (table["n"] == n)], OVERLAP)[columns]
    assert found.equals(without) and 200 < found["value"][0] < 400


def test_a_search_gives_the_median_of_its_seeds(study):
    table = study({"needs": lambda seed: 10 * 1.3**seed}, samples="search")
    assert thresholds(table, OVERLAP)["value"][0] == pytest.approx(169, rel=0.025)
    found = shares(table, OVERLAP, ["n"]).set_index("n")["value"]
    assert found.is_monotonic_increasing and list(found[[80, 160, 320]]) == [0, 0.4, 1]
    # Only the best seeds tried 80, so a median there would be of them alone.
    medians = curves(table, "overlap").set_index("n")["value"]
    assert medians.to_dict() == {10: 0.1, 40: 0.1, 160: 0.1, 226: 0.9, 320: 0.9}


def test_a_search_that_stopped_at_a_looser_level_is_censored(study):
    grid = {"needs": lambda seed: 10 * 2**seed, "stop_when.overlap": 0.8}
    table = study(grid, samples="search")
    table.loc[(table["seed"] == 4) & (table["overlap"] > 0.8), "overlap"] = 0.99
    (found,) = thresholds(table, Success("overlap", 0.95)).itertuples()
    assert (found.bound, found.seeds) == (">", 5) and "stopped short" in found.advice


def test_each_seed_is_measured_against_its_own_limit(study):
    grid = {"needs": lambda seed: (1 + seed) * 2**seed, "best": lambda seed: 2**seed}
    table = study(grid | {"d": 20}, samples="search")
    assert multiples(table, OVERLAP)["value"][0] == pytest.approx(3, rel=0.03)
    ninth = multiples(table, Success("overlap", 0.8, share=0.9))
    assert ninth["value"][0] == pytest.approx(5, rel=0.03)
    (found,) = per_dimension(thresholds(table, OVERLAP)).to_dict("records")
    assert (found["limit"], found["× limit"]) == pytest.approx((4, 3), rel=0.03)


def test_two_studies_can_be_joined_and_a_shared_fit_counts_once(study):
    one, other = study({}), study({"noise": [0, 1], "estimator.n_slices": 8})
    one = one.assign(**{"estimator.n_slices": 8, "run_id": "other " + one["run_id"]})
    both = pd.concat([one, other])
    assert not both.attrs
    found = curves(both, "overlap")
    assert found["series"].nunique() == 2 and set(found["seeds"]) == {5}
    assert list(thresholds(both, OVERLAP)["rung"]) == [100, 100]


def test_a_reference_is_named_by_its_key_or_by_the_start_of_its_name(study):
    ours = {"estimator": "filtered_pca"}
    table = study(
        ours | {"label": "Filtered PCA + refinement", "estimator.refine": True},
        ours | {"label": "Filtered PCA (Algorithm 1)", "estimator.refine": False, "needs": 20},
        {"needs": 40},
    )
    for reference in ("filtered_pca", "Filtered PCA", "Filtered PCA + refinement (not CSQ)"):
        assert list(ratios(table, OVERLAP, reference)["value"]) == pytest.approx([2, 4])
    with pytest.raises(ValueError, match="Did you mean 'filtered_pca'"):
        ratios(table, OVERLAP, "filterd_pca")


def test_an_exponent_leaves_out_censored_values_and_says_so(study):
    table = study({"d": [10, 20, 40, 160]}, {"estimator": "sir", "d": [10, 20], "needs": 999})
    found = exponents(table, OVERLAP).set_index("method")
    assert found.loc["SAVE", "value"] == pytest.approx(1)
    assert found.loc["SAVE", "fitted on"] == "10 20 40"
    assert found.loc["SIR", "bound"] == "?"


def test_ratios_compare_only_runs_on_the_same_data(study):
    table = study(
        {"noise": 0, "needs": 10},
        {"noise": 1, "needs": 20},
        {"estimator": "leap", "noise": [0, 1], "needs": 40},
    )
    assert list(ratios(table, OVERLAP, "SAVE")["value"]) == pytest.approx([4, 2])


def test_slopes(study):
    table = study({})
    found = slopes(table.assign(test_loss=(1 + table["seed"]) / table["n"]), "test_loss", "n")
    assert list(found["value"]) == pytest.approx([-1])


def test_rounds_are_never_averaged_together(study):
    table = study({}, samples=[100]).assign(**{"gap/round_0": 1.0, "gap/round_1": 5.0})
    assert list(curves(by_round(table), "gap")["value"]) == [1, 5]


@pytest.mark.filterwarnings("error")
def test_many_rounds_raise_no_warning(study):
    table = study({}, samples=[100], seeds=1)
    wide = pd.DataFrame({f"gap/round_{i}": [1.0] for i in range(120)})
    assert len(curves(by_round(table.join(wide)), "gap")) == 120


def test_a_version_of_the_code_is_named_only_where_it_splits_a_method(study):
    table = study({"code": "old"}, {"code": "new", "estimator": "sir"})
    assert set(curves(table, "overlap")["series"]) == {"SAVE (not CSQ)", "SIR (not CSQ)"}

"""The record of a series, and its words."""

import itertools

from fpca.schema import series

CHOICES = {
    "estimator": ["save", "spectral"],
    "filter": ["adaptive", "square"],
    "estimator.whiten": [None, True],
    "inputs.dof": [3, 5],
    "noise": [0.0, 0.1],
    "seed": [0, 1],
}


def series_of(cells):
    return series.series_of(cells, [series.method_of(cell, {}) for cell in cells])


def test_cells_share_a_series_and_its_words_only_if_they_differ_in_the_seed():
    cells = [dict(zip(CHOICES, one, strict=True)) for one in itertools.product(*CHOICES.values())]
    found = series_of(cells)
    assert found[::2] == found[1::2]
    for names in (found, map(str, found), (one.typed for one in found)):
        assert len(set(names)) == len(cells) // 2


def test_a_series_names_what_defines_its_method_and_what_was_swept():
    cells = [
        {"estimator": "hermite", "estimator.order": 4, "estimator.student": True, "d": 8},
        {"estimator": "spectral", "filter": "adaptive", "estimator.order": 2, "d": 16},
        {"estimator": "filtered_pca", "filter": "adaptive", "d": 16},
    ]
    assert [one.typed for one in series_of(cells)] == [
        "hermite, estimator.order=4, d=8",
        "spectral, adaptive filter, d=16",
        "filtered_pca, d=16",
    ]


def test_a_run_is_named_by_what_varies_or_was_typed():
    usual = {"teacher": "fan", "estimator": "sir", "noise": 0.0, "outliers": 0.0, "seed": 3}
    cells = [usual | {"d": 8, "filter.code": "a"}, usual | {"d": 16, "filter.code": "b"}]
    assert series.run_names(cells, {"noise"})[0] == "fan sir noise=0 d=8 seed=3"


def test_a_label_with_commas_is_never_cut_up():
    names = [
        series.Series(("Ridge, tuned",), series.CSQ),
        series.Series(("Ridge, raw",), series.CSQ),
    ]
    assert series.factored(names) == (None, ["Ridge, tuned (CSQ)", "Ridge, raw (CSQ)"])

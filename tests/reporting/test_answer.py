"""The sentence that answers a study, in the report and in the UI."""

import subprocess
import sys

import numpy as np
import pytest
from fpca.reports import tables
from fpca.reports.overview import build

from fpca.reporting import answer, digest, overview
from fpca.reporting.output import write

BY_OVERLAP = {"stop_when.overlap": 0.8}


def around(size):
    return lambda seed: size * 1.2 ** (seed - 2)


@pytest.mark.parametrize(
    ("grids", "sentence"),
    [
        (
            [{"best": 5}, {"estimator": "sir", "needs": 40, "best": 5}],
            "SAVE (not CSQ) needs the fewest samples to reach test loss ≤ 0.1: 50 to 100 samples, "
            "and 1 to 2 times the limit at d = 10.",
        ),
        (
            [{"estimator": ["save", "sir"]}],
            "SAVE (not CSQ) and SIR (not CSQ) tie for the fewest samples to reach test loss ≤ 0.1: "
            "50 to 100 samples.",
        ),
        (
            [{"needs": 1}, {"estimator": "amp", "estimator.link": "told:link", "needs": 1}],
            "Of the methods that are not told the link, SAVE (not CSQ) reaches test loss ≤ 0.1: at "
            "most 50 samples.",
        ),
        (
            [{"needs": 999}],
            "No method reaches test loss ≤ 0.1 in half the seeds: the nearest is SAVE (not CSQ), "
            "with 1 at n = 50.",
        ),
        (
            [
                {"noise": [0, 1]},
                {"estimator": "sir", "needs": 40},
                {"estimator": "sir", "noise": 1},
            ],
            "SAVE (not CSQ) needs the fewest samples to reach test loss ≤ 0.1 on fan (noise = 0): "
            "5 to 10 samples per dimension. The runs do not separate it from SIR on fan "
            "(noise = 1).",
        ),
        (
            [
                {"d": [10, 20], "best": 2},
                {"d": 40, "needs": 999, "best": 2},
                {"estimator": "sir", "d": [10, 20, 40], "needs": 15, "best": 2},
            ],
            "SAVE (not CSQ) needs the fewest samples to reach test loss ≤ 0.1 at d = 10 and 20: 5 "
            "to 10 samples per dimension, and 2.5 to 5 times the limit at d = 20. It fails at d = "
            "40; SIR does best at d = 40.",
        ),
        (
            [{"d": [10, 20]}, {"d": 40, "needs": 999}],
            "SAVE (not CSQ) reaches test loss ≤ 0.1 at d = 10 and 20: 5 to 10 samples per "
            "dimension. No method succeeds at d = 40.",
        ),
        (
            [{"d": 10}, {"d": 5, "needs": 1}],
            "SAVE (not CSQ) reaches test loss ≤ 0.1 at every d: at most 10 samples per dimension.",
        ),
    ],
)
def test_the_report_and_the_ui_give_one_answer(study, report_on, grids, sentence):
    table = study(*grids)
    assert report_on(table).answer == sentence
    assert digest(table, figure=False).answer.replace("\\", "") == sentence


def test_a_task_that_only_a_told_method_learns_is_not_called_unlearned(study, report_on):
    told = {"estimator": "amp", "estimator.link": "told:link", "teacher": ["fan", "deep"]}
    hard = {"teacher": "deep", "teacher.widths": "[4,6]", "needs": 999}
    said = report_on(study({}, hard, told | {"teacher": "fan"}, told | hard | {"needs": 1})).answer
    assert said.startswith("Of the methods that are not told the link, SAVE")
    assert said.endswith(". None of them succeeds on deep.")


def test_a_task_that_is_won_at_only_some_d_is_named_and_not_counted(study, report_on):
    easy, both = {"teacher": list("abce")}, {"d": [10, 20], "estimator": "sir", "needs": 20}
    table = study(easy, easy | both | {"d": 10}, {"d": 10}, {"d": 20, "needs": 40}, both, seeds=1)
    said = report_on(table).answer
    assert " on 4 of the 5 tasks and on fan at d = 10: " in said
    assert said.endswith(". SIR does best on fan at d = 20.")


def test_scores_at_different_n_are_not_merged(study, report_on):
    rival = {"estimator": "sir", "needs": 40}
    table = study({}, rival, {"needs": 999}, rival | {"needs": 1}, seeds=1, samples=[100])
    table["n"] = [100, 100, 200, 200]
    assert report_on(table).answer.endswith(". SIR does best on fan (n = 200).")


def test_few_seeds_show_no_lead_between_the_same_two_rungs(study, report_on):
    rival = {"estimator": "sir", "needs": lambda seed: 20 if seed else 10}
    assert " tie for " in report_on(study({"needs": 20}, rival, seeds=3)).answer


def test_a_part_of_a_study_is_answered_in_one_sentence(study, report_on):
    rival = {"estimator": "sir", "d": [10, 20], "needs": 20}
    report = report_on(study({}, {"d": 20, "needs": 40}, rival, seeds=1))
    assert answer(report.runs, report.success("overlap"), "On the fan") == (
        "On the fan, SAVE (not CSQ) needs the fewest samples to reach overlap ≥ 0.8 at d = 10; "
        "SIR does best at d = 20."
    )


def test_a_name_that_ends_in_a_bracket_gets_no_second_one(study, report_on):
    assert report_on(study({"label": "Mine (plain)"})).answer.startswith("Mine (plain, not CSQ) ")


def test_a_method_that_ran_alone_is_not_said_to_do_best(study, report_on):
    rival = {"estimator": "sir", "d": [10, 20], "needs": 20}
    assert "SIR" not in report_on(study({}, rival, seeds=1)).answer


def test_rivals_that_tie_are_not_each_said_to_do_best(study, report_on):
    rivals = {"estimator": ["leap", "sir"], "d": [10, 20], "needs": 20}
    said = report_on(study({}, {"d": 20, "needs": 40}, rivals, seeds=1)).answer
    assert said.endswith(". LEAP or SIR does best at d = 20.")


def test_a_lead_within_the_noise_of_the_seeds_is_a_tie(study, report_on):
    shuffled = {"estimator": "sir", "needs": lambda seed: around(21)(4 - seed)}
    assert " tie for " in report_on(study({"needs": around(20)}, shuffled, samples="search")).answer
    # The same spread, but each seed needs a fifth more.
    paired = study({"needs": around(20)}, shuffled | {"needs": around(24)}, samples="search")
    assert report_on(paired).answer.startswith("SAVE (not CSQ) needs the fewest")


def test_all_methods_are_judged_by_one_criterion_that_they_measure(study, report_on):
    stops = BY_OVERLAP | {"stop_when.test_loss": 0.1}
    table = study(stops | {"needs": 40}, stops | {"estimator": "sir"})
    table.loc[table["estimator"] == "sir", "test_loss"] = np.nan
    assert report_on(table).answer.startswith(
        "SIR (not CSQ) needs the fewest samples to reach overlap ≥ 0.8: 50 to 100 samples"
    )
    by_loss = report_on(table, test_loss="0.1").answer
    assert by_loss.startswith("Of the methods that measure the test loss, SAVE (not CSQ) reaches")
    assert by_loss.endswith("test loss ≤ 0.1: 200 to 400 samples.")


def test_a_rival_that_began_at_a_larger_n_is_not_called_beaten(study, report_on):
    table = study({"estimator": ["save", "sir"]})
    table = table[(table["estimator"] == "save") | (table["n"] > 100)]
    assert report_on(table).answer.endswith("The runs do not separate it from SIR.")


def test_an_unfinished_sweep_says_so_in_its_answer(study, report_on):
    table = study({"d": [10, 20]})
    table.loc[table["d"] == 20, "status"] = "pending"
    assert report_on(table).answer.startswith("So far, with the sweep unfinished: SAVE")


def test_runs_of_one_size_are_compared_by_their_scores(study, report_on):
    report = report_on(study({}, {"estimator": "sir", "needs": 40}, samples=[100]))
    assert report.answer == "SAVE (not CSQ) has the least test loss: 0.01 at n = 100."


def test_an_overview_has_no_n_star_for_a_metric_that_it_did_not_aim_at(study, report_on):
    report = report_on(study(BY_OVERLAP, seeds=1, samples=[50, 100]))
    build.build(report)
    assert [one.name for one in report.exhibits if "_by_" in one.name] == [
        "samples_by_overlap",
        "needed_by_overlap",
        "success_by_overlap",
    ]


def test_advice_stays_on_the_page_and_out_of_the_paper(study, report_on, tmp_path):
    table = study({"csq": None, "estimator": "mine"})
    table.loc[table["n"] > 100, "status"] = "skipped"
    report = report_on(table)
    overview.needed_table(report, report.success("overlap", 0.95))
    notes = " ".join(write(report, tmp_path, "mine", "").notes)
    paper = (tmp_path / "samples_by_overlap.tex").read_text("utf-8")
    for words in ("sweep again", "not stated"):
        assert words in notes and words not in paper


def test_the_table_of_the_ui_has_the_limit_and_keeps_the_best_rows(study):
    grid = {"estimator.n_slices": list(range(12)), "needs": 40, "best": 5}
    found = digest(study(grid, {"estimator": "sir", "best": 5}, seeds=1), figure=False)
    lines = found.markdown.replace("&emsp;", " ").splitlines()
    assert lines[2] == "| task | method | d = 10 | limit | × limit |" and len(lines) == 14
    assert "| fan | SIR (not CSQ) | 5 to 10 | 5.00 | 1 to 2 at d = 10 |" in lines
    assert "3 more rows" in lines[0]


def test_the_numbers_need_no_matplotlib():
    code = "import sys; from fpca.reporting import digest; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_main_figure_holds_the_method_that_the_answer_names(study, report_on):
    tuned = {"estimator": "sir", "estimator.n_slices": [2, 4], "needs": 40}
    report = report_on(study(BY_OVERLAP, BY_OVERLAP | tuned, seeds=1))
    build.build(report)
    first = next(one for one in report.exhibits if one.kind == "figure")
    assert report.answer.startswith("SAVE") and set(first.data["method"]) == {"SAVE", "SIR"}


def test_methods_that_succeed_at_the_first_size_are_not_called_tied(study, report_on):
    both = {"estimator": ["save", "sir"], "needs": 1}
    assert "tie" not in (said := report_on(study(both)).answer)
    assert "all reach test loss ≤ 0.1 at the least n that was run" in said
    table = study(both, {"noise": 1}, {"estimator": "sir", "noise": 1, "needs": 40})
    assert report_on(table).answer.endswith("do not separate it from SIR on fan (noise = 0).")


def test_a_caption_says_what_was_told_and_leaves_many_settings_to_the_page(study, report_on):
    search = {"estimator": "tuned", "estimator.estimator": "my.Net", "estimator.estimator.step": 1}
    search |= {"estimator.estimator.k": "told:k", "estimator.param_grid.net__n_units": "[2,5]"}
    build.build(report := report_on(study(search, {"estimator": "sir"})))
    table = report.exhibits[0]
    assert "TUNED: told k." in table.caption and "my.Net" not in table.caption
    assert "my.Net" in table.details and "[2,5]" in table.details


def test_round_off_wins_no_table(study, report_on):
    runs = study({"estimator": ["filtered_pca", "ridge"]}, samples=[50])
    runs["test_loss"] = np.where(runs["estimator"] == "ridge", 0.3, 0.3 - 1e-15)
    tables.build(report := report_on(runs.assign(fit_seconds=1.0)))
    assert "FILTERED_PCA on 1 and RIDGE on 1" in report.answer
    assert "lower on 0, the same on 1 and higher on 0" in report.answer

from math import isnan

import pytest
from study.made_up import contest, lost, trial

from nodebench.study.judge.results import Status
from nodebench.study.judge.selection import by_validation, select
from nodebench.tasks.classify.protocol import Classify
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.similarity.protocol import Similarity


def entry(trials, **options):
    return select(contest({"entry": trials}, **options))[0]


def chosen_trial(trials, metric):
    return next((trial for trial, _ in by_validation(trials, metric)), None)


def test_validation_chooses_the_setting_and_step_and_test_reports_it():
    small = trial({"validation": [0.1, 0.4, 0.3], "test": [0.9, 0.5, 0.6]}, dim=8, iterations=3, seconds=2)
    large = trial({"validation": [0.2, 0.3, 0.3], "test": [0.9, 0.9, 0.9]}, dim=16, iterations=3)
    result = entry([large, small])
    assert result.params == {"dim": 8, "iterations": 2}
    assert (result.validation, result.score.value) == pytest.approx((0.4, 0.5))
    assert (result.seconds, result.peak_mb, result.run_ids) == (4.5, 20, (small.run_id,))
    assert result.rows[["part", "step"]].drop_duplicates().to_numpy().tolist() == [["test", 2]]
    assert result.settings["test"].tolist() == pytest.approx([0.9, 0.5, 0.6, 0.9, 0.9, 0.9])
    assert result.settings.loc[result.settings["selected"], "params"].tolist() == [result.params]


def test_seeds_are_averaged_and_ties_go_to_the_lowest():
    def run(value, dim, seed):
        return trial({"validation": [value] * 2, "test": [value] * 2}, dim=dim, seed=seed, iterations=2)

    trials = [
        run(0.3, 128, 0),
        run(0.3, 128, 1),
        run(0.4, 64, 0),
        run(0.2, 64, 1),
        run(0.5, 8, 0),
        run(0, 8, 1),
    ]
    result = entry(trials)
    assert result.params == {"dim": 64, "iterations": 1}
    assert result.score.value == pytest.approx(0.3)
    assert chosen_trial(trials, "precision").params["dim"] == 64


def test_the_figure_is_that_of_the_setting_that_ships():
    def run(dim, validation, test):
        scores = {("validation", r): [validation[r]] for r in (0, 1)} | {
            ("test", r): [test[r]] for r in (0, 1)
        }
        return trial(scores, protocol=Classify(repeats=2), dim=dim)

    result = entry([run(8, (0.6, 0.1), (0.2, 0.9)), run(16, (0.5, 0.5), (0.9, 0.4))])
    assert result.params == {"dim": 16}
    assert result.score.value == pytest.approx(0.65)
    assert result.trials[0].params == result.params


def link(part, repeat, value, **params):
    return trial({(part, repeat): [value]}, protocol=Links(part=part, repeat=repeat), seed=repeat, **params)


def test_a_setting_that_was_not_tested_is_not_reported():
    first = [link("validation", 0, 0.8, dim=8), link("validation", 0, 0.7, dim=16)]
    second = [link("validation", 1, 0.5, dim=8), link("validation", 1, 0.9, dim=16)]
    assert chosen_trial([*first, *second], "auc").params == {"dim": 16}
    assert entry([*first, *second]).status == Status.SKIPPED

    result = entry([*first, *second, link("test", 0, 0.6, dim=8)])
    assert (result.params, result.score.value) == ({"dim": 8}, pytest.approx(0.6))
    result = entry([*first, *second, link("test", 0, 0.6, dim=8), link("test", 0, 0.4, dim=16)])
    assert (result.params, result.score.value) == ({"dim": 16}, pytest.approx(0.4))


def test_a_setting_that_ran_only_on_an_easy_split_does_not_win():
    trials = [
        link("validation", 0, 0.9, dim=8),
        link("validation", 0, 0.95, dim=16),
        link("validation", 1, 0.5, dim=8),
    ]
    assert chosen_trial(trials, "auc").params == {"dim": 8}


@pytest.mark.parametrize(
    ("split", "value", "order"), [(0, 0.85, ["thorough", "hasty"]), (1, 0.55, ["hasty", "thorough"])]
)
def test_an_entry_that_ran_on_one_split_is_ranked_by_its_lead_there(split, value, order):
    thorough = [link("validation", 0, 0.9), link("validation", 1, 0.5), link("test", 0, 0.6)]
    hasty = [link("validation", split, value), link("test", 0, 0.6)]
    ranked = select(contest({"thorough": thorough, "hasty": hasty}))
    assert [each.label for each in ranked] == order
    assert {each.label: each.validation for each in ranked} == pytest.approx(
        {"thorough": 0.7, "hasty": [0.65, 0.75][split]}
    )


def test_test_data_steers_nothing_unless_the_paper_is_copied():
    trials = [
        trial({"test": [value]}, protocol=Similarity(paper=True), dim=dim, seed=seed)
        for value, dim, seed in ((0.4, 8, 0), (0.4, 8, 1), (0.5, 16, 0), (0.1, 16, 1))
    ]
    assert chosen_trial(trials, "precision") is None
    best_run = entry(trials, paper=True)
    assert (best_run.params, best_run.score.value) == ({"dim": 16}, pytest.approx(0.5))
    assert isnan(best_run.validation)


def test_the_paper_averages_seeds_outside_similarity():
    protocol = Classify(paper=True)
    trials = [trial({"test": [value]}, protocol=protocol, seed=seed) for seed, value in enumerate((0.2, 0.6))]
    assert entry(trials, paper=True).score.value == pytest.approx(0.4)


def test_entries_without_a_result_keep_their_reason_and_come_last():
    broken = [lost(Status.SKIPPED, "too large"), lost(Status.DIVERGED, "the loss blew up")]
    partly = [trial({"validation": [0.1], "test": [0.1]}), lost(Status.OVER_TIME, "took 9 s")]
    first, second, third = select(contest({"broken": broken, "empty": [], "partly": partly}))
    assert first.finished
    assert first.message == "1 of 2 trials gave no result (1 over_time). took 9 s"
    assert (second.label, second.status, second.message) == ("broken", Status.DIVERGED, "the loss blew up")
    assert (third.status, third.test, third.rows.empty) == (Status.SKIPPED, {}, True)
    assert chosen_trial(broken, "precision") is None

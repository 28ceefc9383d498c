import numpy as np
from study.made_up import contest, lost, trial

from nodebench.study.judge.results import Status
from nodebench.study.judge.selection import select
from nodebench.study.judge.verdict import decide, not_worse, sentences


def entry(validation, test, *, queries=200, noise=0, **options):
    """Queries differ far more than methods do, so only a paired test sees a small gap."""
    difficulty = np.random.default_rng(0).uniform(-0.2, 0.2, queries)
    own = np.random.default_rng(noise + 1).normal(0, 0.02, queries)
    return [trial({"validation": [validation], "test": [test + difficulty + own - own.mean()]}, **options)]


def labels(ranked):
    return [entry.label for entry in ranked]


def test_winner_ties_cheapest_and_margin():
    entries = {
        "slow": entry(0.9, 0.6, seconds=60),
        "fast": entry(0.8, 0.601, noise=1, seconds=2),
        "close": entry(0.7, 0.58, noise=2, seconds=0.1),
        "degree": entry(0.3, 0.4, noise=3, family="baseline"),
        "random": entry(0.4, 0.3, noise=4, family="baseline"),
        "huge": [lost(Status.OVER_MEMORY, "needs 90 GB")],
    }
    verdict = decide(contest(entries))
    assert (verdict.winner.label, labels(verdict.tied), verdict.cheapest.label) == ("slow", ["fast"], "fast")
    assert labels(verdict.above_baselines) == ["slow", "fast", "close"]
    first, tied, cheapest, margin, missing = sentences(verdict)
    assert first.startswith("slow ranks first: precision 0.6")
    assert tied.startswith("It is statistically tied with fast")
    assert cheapest == "The cheapest of these is fast: 2.5 s against 60 s."
    assert margin.startswith("It beats the best baseline, degree, by 0.200 (95% interval 0.19")
    assert missing == "There is no result for huge (over memory)."


def test_the_winner_is_chosen_on_validation_even_if_the_test_data_disagree():
    verdict = decide(contest({"lucky": entry(0.9, 0.4), "better": entry(0.8, 0.6, noise=1)}))
    assert (verdict.winner.label, labels(verdict.ahead), verdict.tied) == ("lucky", ["better"], ())
    assert "the test data clearly favour better" in sentences(verdict)[1]


def test_it_says_when_nothing_beats_a_baseline():
    for validation in (0.1, 0.9):
        entries = {"fancy": entry(0.5, 0.501), "degree": entry(validation, 0.5, noise=1, family="baseline")}
        verdict = decide(contest(entries))
        assert not verdict.beats_baselines
        assert sentences(verdict)[-1].startswith("Nothing clearly beats the degree baseline")


def test_it_says_when_the_data_are_too_few():
    verdict = decide(contest({"a": entry(0.9, 0.7, queries=6), "b": entry(0.1, 0.3, queries=6, noise=1)}))
    assert labels(verdict.tied) == ["b"]
    assert sentences(verdict)[1] == "The data are too few to tell methods apart: about 6 queries."


def test_more_rivals_need_stronger_evidence():
    pair = {"a": entry(0.9, 0.5045), "b": entry(0.8, 0.5, noise=1)}
    crowd = {f"like a {k}": entry(0.1, 0.5045, noise=k) for k in range(2, 12)}
    assert decide(contest(pair)).tied == ()
    assert "b" in labels(decide(contest(pair | crowd)).tied)


def test_identical_results_are_tied_and_no_result_is_said():
    assert labels(decide(contest({"a": entry(0.5, 0.5), "b": entry(0.5, 0.5)})).tied) == ["b"]
    verdict = decide(contest({"a": [lost(Status.FAILED, "broke")]}))
    assert (verdict.winner, verdict.cheapest) == (None, None)
    assert sentences(verdict) == ["No method gave a result.", "There is no result for a (failed)."]


def test_not_worse():
    entries = {
        "champion": entry(0.5, 0.5),
        "better": entry(0.4, 0.6, noise=1),
        "level": entry(0.6, 0.499, noise=2),
        "a little worse on both": entry(0.4, 0.499, noise=3),
        "worse on test": entry(0.6, 0.45, noise=4),
        "failed": [lost(Status.FAILED, "broke")],
    }
    ranked = {entry.label: entry for entry in select(contest(entries))}
    allowed = {label for label, entry in ranked.items() if not_worse(entry, ranked["champion"])}
    assert allowed == {"champion", "better", "level"}
    assert not_worse(ranked["worse on test"], ranked["failed"])

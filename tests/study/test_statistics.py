from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tasks.cases import Table, random_graph

from nodebench.datasets import load
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.methods.registry import create
from nodebench.study.judge.statistics import ALPHA, Sample, difference, estimate, holm
from nodebench.tasks.classify.protocol import Classify
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.similarity.protocol import Similarity


@pytest.fixture
def calibration(monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    return import_module("benchmarks.calibration")


def sample(values, protocol, *, stochastic=False):
    """`values[seed, repeat, unit]`"""
    seed, repeat, unit = np.indices(values.shape).reshape(3, -1)
    columns = {"seed": seed, "repeat": repeat, protocol.unit: unit, "label": "", "weight": 1.0}
    return Sample(
        pd.DataFrame(columns | dict.fromkeys(protocol.metrics, values.ravel())), protocol, stochastic
    )


def test_without_seeds_or_splits_it_is_the_paired_t_test():
    first, second = np.random.default_rng(0).random((2, 30))
    ours = difference(*(sample(values[None, None], Similarity()) for values in (first, second)), "precision")
    theirs = stats.ttest_rel(first, second)
    assert (ours.p_value, ours.low, ours.high) == pytest.approx(
        (theirs.pvalue, *theirs.confidence_interval())
    )


def test_with_all_spread_between_splits_it_is_nadeau_and_bengios_interval():
    means = np.random.default_rng(0).normal(0.5, 0.05, 10)
    ours = estimate(
        sample(np.tile(means[None, :, None], 4), Classify(train_share=0.8, paper=True)), "micro_f1"
    )
    margin = stats.t.ppf(0.975, 9) * np.sqrt((1 / 10 + 0.2 / 0.8) * means.var(ddof=1))
    assert (ours.low, ours.high) == pytest.approx((means.mean() - margin, means.mean() + margin))


def test_many_queries_do_not_hide_the_spread_between_seeds():
    rng = np.random.default_rng(0)
    seeds = np.array([0.4, 0.5, 0.6])
    values = seeds[:, None, None] + rng.normal(0, 0.01, (3, 1, 2000))
    ours = estimate(sample(values, Similarity(), stochastic=True), "precision")
    assert (ours.low, ours.high) == pytest.approx(
        stats.ttest_1samp(seeds, 0).confidence_interval(), abs=0.002
    )


def test_what_two_methods_owe_to_the_same_seeds_cancels():
    rng = np.random.default_rng(0)
    luck, gaps = np.array([0.4, 0.5, 0.6]), np.array([0.04, 0.05, 0.07])
    first, second = (
        sample(by_seed[:, None, None] + rng.normal(0, 0.001, (3, 1, 2000)), Similarity(), stochastic=True)
        for by_seed in (luck + gaps, luck)
    )
    ours, theirs = difference(first, second, "precision"), stats.ttest_rel(luck + gaps, luck)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval(), abs=0.001)


def test_a_perfect_score_on_few_cases_still_has_an_interval():
    ours = estimate(sample(np.ones((1, 1, 30)), Similarity()), "precision")
    assert (ours.low, ours.high) == pytest.approx((0.9, 1), abs=0.01)


def test_one_link_split_gives_an_interval_that_covers_the_true_auc():
    dataset, protocol, rng = (
        Dataset(random_graph(100, 2000)),
        Links(),
        np.random.default_rng(0),
    )
    linked, true_auc, covered = dataset.graph.simple.toarray(), stats.norm.cdf(2**-0.5), []
    for _ in range(150):
        rows = protocol.evaluate(dataset, Table(linked + rng.normal(size=linked.shape))).assign(seed=0)
        interval = estimate(Sample(rows, protocol, stochastic=False), "auc")
        covered.append(interval.low < true_auc < interval.high)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert holm([]) == []


@pytest.mark.parametrize(
    ("task", "graph", "designs", "rival"),
    [
        ("similarity", "europe", [1, 3], "random"),
        ("links", "usair", [1], "ra"),
        ("classify", "europe", [1, 3], "degree"),
    ],
)
def test_a_method_is_seldom_called_different_from_itself_and_a_clear_gap_is_seen(
    mirror, calibration, task, graph, designs, rival
):
    dataset, seeds = load(graph).dataset, designs[-1]
    protocols, other = calibration.protocols(task, dataset), create(rival)
    with threads.limit(1):
        pool = calibration.runs(dataset, protocols, calibration.small_node2vec(), 15)
        theirs = Sample(
            pd.concat(calibration.runs(dataset, protocols, other, seeds), ignore_index=True),
            protocols[0],
            other.stochastic,
        )
    for design in designs:
        assert calibration.false_alarms(pool, protocols[0], design)[0] <= 1.5 * ALPHA
    for ours in calibration.sides(pool, protocols[0], seeds, True):
        assert difference(ours, theirs, protocols[0].metrics[0]).p_value < ALPHA

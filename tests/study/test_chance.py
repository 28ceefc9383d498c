"""Whole studies where there is nothing to learn: planned, run and judged in this process, without MLflow."""

from types import SimpleNamespace
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from studies import write_method

import nodebench
from nodebench.graph import Dataset, Graph, Labels, compact
from nodebench.pipeline import assembly
from nodebench.study.judge.verdict import decide, sentences
from nodebench.study.plan.planner import make_plan
from nodebench.study.plan.request import Options, prepare
from nodebench.study.run.execution import Executor
from nodebench.study.run.runner import retests
from nodebench.tracking import models

CHEAP = {
    "similarity": ["random", "degree", "cn", "ra", "jaccard"],
    "links": ["random", "degree", "cn", "pa", "itemknn"],
    "classify": ["majority", "degree", "labelprop", "linear"],
}
NODES = 300


def random_dataset(seed):
    """Sparse and dense in turn. As in an edge list, every node has an edge."""
    edges = nx.gnm_random_graph(NODES, NODES * (2 if seed % 2 else 10), seed=seed).edges
    graph = Graph.from_pairs(edges)
    halves = np.random.default_rng(seed).permutation(graph.node_count) % 2
    return Dataset(graph, Labels(compact(sparse.csr_array(np.eye(2)[halves])), ("a", "b")))


def verdict_on(dataset, **options):
    options = prepare(Options(**options), attach=False)
    executor, results = Executor(dataset, Mock(peak_mb=lambda: 1.0)), {}
    log = SimpleNamespace(graph=dataset.graph, result=lambda trial: results.get(trial.key))
    entries = make_plan("null", dataset, options).entries
    for entry in entries:
        for trials_of in (lambda entry: entry.trials, lambda entry: retests(entry, log)):
            results |= {
                trial.key: trial.result(dataset.graph, executor.run(trial)) for trial in trials_of(entry)
            }
    (contest,) = assembly.contests(entries, log, options.loaded_suite())
    return decide(contest)


def assert_at_chance(verdicts, chance):
    gaps = [
        verdict.winner.score.value - next(one for one in verdict.ranked if one.method == chance).score.value
        for verdict in verdicts
    ]
    assert np.mean(gaps) <= 2.5 * np.std(gaps, ddof=1) / len(gaps) ** 0.5
    assert sum(verdict.publishable for verdict in verdicts) <= 0.05 * len(verdicts)
    for verdict in verdicts:
        assert verdict.publishable or "beats chance" in sentences(verdict)[0]


@pytest.mark.parametrize("task", CHEAP)
@pytest.mark.parametrize(
    ("count", "added"), [(20, []), pytest.param(100, ["netmf", "stack", "blend"], marks=pytest.mark.slow)]
)
def test_nothing_wins_on_a_random_graph_with_random_labels(task, count, added):
    suite = {"name": "null", "methods": [{"method": name, "grid": {}} for name in CHEAP[task] + added]}
    verdicts = [
        verdict_on(random_dataset(seed), suite=suite, tasks=[task], splits=2) for seed in range(count)
    ]
    assert_at_chance(verdicts, CHEAP[task][0])


def test_the_best_of_eight_random_methods_is_reported_at_chance(tmp_path):
    noise = "return Embedding(np.random.default_rng([graph.edge_count, self.dim]).normal(size=(graph.node_count, 16)))"
    file = write_method(tmp_path, "noise", noise)
    entries = [{"method": file, "label": f"noise {dim}", "params": {"dim": dim}} for dim in range(2, 10)]
    winners = [
        verdict_on(
            random_dataset(seed), suite={"name": "null", "methods": entries}, tasks=["classify"]
        ).winner
        for seed in range(12)
    ]
    assert np.mean([winner.validation for winner in winners]) > 0.53
    assert np.mean([winner.score.value for winner in winners]) == pytest.approx(0.5, abs=0.03)


def test_chance_is_said_first_and_is_never_published(tracked):
    edges = pd.DataFrame(nx.gnm_random_graph(NODES, 3 * NODES, seed=1).edges, columns=["source", "target"])
    result = nodebench.run(edges, name="null", methods=["random", "cn"], splits=1, task="links")
    assert result.text.splitlines()[1].strip() == "Nothing clearly beats chance, so there is no winner."
    nodebench.run(edges, name="null", methods=["random"], splits=1, task="links")
    assert models.champion("null-links") is None

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from evaluation.cases import Table, random_graph
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import average_precision_score, roc_auc_score

from nodebench.datasets import load
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, GivenSplit, Graph
from nodebench.methods import Diverged
from nodebench.methods.checks import AWKWARD_GRAPHS
from nodebench.methods.registry import create
from nodebench.tasks.links.protocol import Links

KINDS = ("random", "connected", "temporal", "given")
PARTS = ("validation", "test")


def unordered(pairs):
    return {frozenset(pair) for pair in np.asarray(pairs).tolist()}


def arcs(graph):
    return np.column_stack(graph.adjacency.tocoo().coords)


def negatives(split):
    row, column = np.nonzero(split.rivals >= 0)
    rivals = np.column_stack([split.edges[split.ranked[row], 0], split.rivals[row, column]])
    return np.concatenate([split.non_edges, rivals])


def score(protocol, dataset, name):
    fitted = create(name).fit(protocol.training_graph(dataset), 0)
    return protocol.summarise(protocol.evaluate(dataset, fitted))[protocol.part]


@st.composite
def datasets(draw):
    """With loops, reciprocal edges, times and a given split; some directed, some user-item."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    nodes, directed, two_sides = draw(st.integers(14, 40)), draw(st.booleans()), draw(st.booleans())
    is_item = np.arange(nodes) % 2 == 1 if two_sides else None
    pairs = rng.integers(nodes, size=(draw(st.integers(60, 120)), 2))
    pairs = pairs[pairs.sum(axis=1) % 2 == 1] if two_sides else pairs
    graph = Graph.from_pairs([*pairs, *pairs[::3, ::-1]], directed=directed, nodes=range(nodes))
    moments = rng.integers(30, size=(nodes, nodes)).astype(float)
    times = (moments if directed else np.maximum(moments, moments.T))[*arcs(graph).T]
    free = [(a, b) for a, b in combinations(range(nodes), 2) if (a + b) % 2 and not graph.simple[a, b]]
    split = GivenSplit(pairs[:6], np.array(free[:6]) if draw(st.booleans()) else None)
    return Dataset(replace(graph, is_item=is_item, times=times), splits=(split,))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(datasets())
def test_no_hidden_pair_reaches_a_fit_and_negatives_are_sound(kind, dataset):
    assume(Links(kind=kind).obstacle(dataset) is None)
    graph = dataset.graph
    validation, test = (Links(kind=kind, part=part).split(dataset) for part in PARTS)
    assert not unordered(validation.edges) & unordered(test.edges)
    assert not unordered(negatives(validation)) & unordered(negatives(test))

    for split, gone in ((test, test.edges), (validation, [*test.edges, *validation.edges])):
        for direction in ("in", "out", "both"):
            assert not unordered(arcs(split.training.oriented(direction))) & unordered(gone)
        if kind != "temporal":
            assert unordered(arcs(split.training)) == unordered(arcs(graph)) - unordered(gone)
        if not graph.directed:
            assert (split.training.adjacency != split.training.adjacency.T).nnz == 0
        assert graph.adjacency[*split.edges.T].all()
        assert not unordered(negatives(split)) & unordered(arcs(graph))
        assert np.not_equal(*negatives(split).T).all()
        assert len(unordered(split.non_edges)) == len(split.non_edges)
        if graph.is_item is not None:
            assert np.not_equal(*graph.is_item[negatives(split)].T).all()


@given(datasets())
def test_a_connected_split_keeps_every_component_whole(dataset):
    protocol = Links(kind="connected", part="validation")
    assume(protocol.obstacle(dataset) is None)
    before, after = (
        connected_components(each.simple)[0] for each in (dataset.graph, protocol.training_graph(dataset))
    )
    assert before == after


@pytest.mark.parametrize("part", PARTS)
@given(datasets())
def test_a_temporal_split_trains_only_on_the_past(part, dataset):
    protocol = Links(kind="temporal", part=part)
    assume(protocol.obstacle(dataset) is None)
    split = protocol.split(dataset)
    when = dict(zip(map(tuple, arcs(dataset.graph).tolist()), dataset.graph.times, strict=True))
    assert [when[tuple(arc)] for arc in arcs(split.training).tolist()] == split.training.times.tolist()
    assert split.training.times.max() < min(when[tuple(arc)] for arc in split.edges.tolist())


def test_splits_hide_a_tenth_and_depend_only_on_the_graph_and_the_number():
    first, again = (Dataset(Graph.from_pairs(pairwise(range(1001)))) for _ in range(2))
    assert [len(Links(part=part).split(first).edges) for part in PARTS] == [90, 100]
    assert np.array_equal(Links().split(first).edges, Links().split(again).edges)
    assert np.array_equal(negatives(Links().split(first)), negatives(Links().split(again)))
    assert unordered(Links().split(first).edges) != unordered(Links(repeat=1).split(first).edges)

    sampled = Links(max_pairs=30).split(first)
    assert (len(sampled.edges), len(sampled.non_edges), sampled.training.edge_count) == (30, 30, 900)


@pytest.mark.parametrize("part", PARTS)
def test_metrics_match_scikit_learn_and_a_naive_ranking(part):
    dataset, protocol = Dataset(random_graph(80, 500, directed=True)), Links(part=part)
    scores = np.random.default_rng(0).integers(6, size=(80, 80)) + 2 * dataset.graph.adjacency.toarray()
    split = protocol.split(dataset)
    truth = [1] * len(split.edges) + [0] * len(split.non_edges)
    given_scores = scores[*np.concatenate([split.edges, split.non_edges]).T]
    possible_ranks = []
    for (source, target), rivals in zip(split.edges[split.ranked], split.rivals, strict=True):
        theirs, own = scores[source, rivals[rivals >= 0]], scores[source, target]
        possible_ranks.append(np.arange((theirs > own).sum(), (theirs >= own).sum() + 1) + 1)
    expected = {
        "auc": roc_auc_score(truth, given_scores),
        "average_precision": average_precision_score(truth, given_scores),
        "mrr": np.mean([np.mean(1 / ranks) for ranks in possible_ranks]),
        "hits_at_5": np.mean([np.mean(ranks <= 5) for ranks in possible_ranks]),
    }
    assert protocol.summarise(protocol.evaluate(dataset, Table(scores))) == {part: pytest.approx(expected)}


def test_degree_wins_against_uniform_negatives_but_not_against_matched_ones(mirror):
    figures = score(Links(), load("pb").dataset, "degree")
    assert figures["auc"] > 0.85
    assert figures["hits_at_5"] <= 5 / 21, "chance, among 21 candidates"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("usair", (93.83, 90.82, 88.59, 95.12, 95.85)),
        ("ns", (93.79, 93.80, 67.72, 93.82, 93.83)),
        ("pb", (91.71, 87.26, 90.08, 92.02, 92.16)),
        ("yeast", (89.05, 88.96, 82.32, 89.11, 89.14)),
        ("router", (55.63, 55.58, 46.39, 55.64, 55.63)),
    ],
)
def test_given_splits_give_the_known_aucs(mirror, name, expected):
    dataset, methods = load(name).dataset, ("cn", "jaccard", "pa", "aa", "ra")
    aucs = [
        [score(Links(kind="given", repeat=r), dataset, method)["auc"] for method in methods]
        for r in range(10)
    ]
    assert 100 * np.mean(aucs, axis=0) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("usair", (95.4, 97.3, 91.5)), ("ns", (99.2, 99.2, 72.8)), ("yeast", (91.3, 91.4, 86.3))],
)
def test_connected_splits_give_an_independent_implementations_aucs(mirror, name, expected):
    dataset, splits = load(name).dataset, [Links(kind="connected", repeat=repeat) for repeat in range(10)]
    aucs = [[score(split, dataset, method)["auc"] for method in ("cn", "ra", "pa")] for split in splits]
    assert 100 * np.mean(aucs, axis=0) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", AWKWARD_GRAPHS)
def test_tiny_graphs_get_a_reason(shape, kind):
    dataset = Dataset(AWKWARD_GRAPHS[shape]())
    with pytest.raises(NodebenchError, match=r"too few edges|no times|none has number 0"):
        Links(kind=kind).training_graph(dataset)


def test_other_obstacles():
    complete, path = Graph.from_pairs(combinations(range(30), 2)), Graph.from_pairs(pairwise(range(99)))
    at_once = Dataset(replace(path, times=np.ones(path.adjacency.nnz)))
    assert "non-edges" in Links().obstacle(Dataset(complete))
    assert "spanning forest" in Links(kind="connected").obstacle(Dataset(path))
    assert "distinct times" in Links(kind="temporal").obstacle(at_once)
    assert "only one" in Links(kind="temporal", repeat=1).obstacle(at_once)


def test_a_nearly_complete_graph_uses_the_non_edges_that_it_has():
    dataset = Dataset(Graph.from_pairs(list(combinations(range(60), 2))[20:]))
    assert sum(len(Links(part=part).split(dataset).non_edges) for part in PARTS) == 20
    assert (
        Links().summarise(Links().evaluate(dataset, Table(dataset.graph.simple.toarray())))["test"]["auc"]
        == 1
    )


def test_scores_that_are_not_numbers_are_no_result():
    with pytest.raises(Diverged):
        Links().evaluate(Dataset(random_graph(30, 90)), Table(np.full((30, 30), np.nan)))

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from tasks.cases import Table, labelled, random_graph

from nodebench.datasets import load
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Graph, Labels, compact
from nodebench.methods.registry import create
from nodebench.tasks.similarity.metrics import retrieval_metrics
from nodebench.tasks.similarity.protocol import Similarity


def naive(scores, groups, queries, tie_order, paper=False):
    """The formulas as published, one query at a time."""
    by_label = defaultdict(list)
    for label, members in groups.items():
        for query in members & queries:
            relevant = members - {query}
            if not relevant:
                if paper:
                    by_label[label].append([0] * 5)
                continue
            others = [node for node in tie_order if node != query and scores[query, node] != 0]
            ranking = sorted(others, key=lambda node: -scores[query, node])
            at_cutoffs = []
            for t in (5, 10, 15, 20, 25, 30):
                ranks = [rank for rank, node in enumerate(ranking[:t], 1) if node in relevant]
                size, missed = len(relevant), len(relevant) - len(ranks)
                precision, recall = len(ranks) / t, len(ranks) / size
                all_ranks = [*ranks, *range(t + size - missed + 1, t + size + 1)]
                at_cutoffs.append(
                    [
                        precision,
                        sum(hits / rank for hits, rank in enumerate(ranks, 1)) / size,
                        recall,
                        2 * precision * recall / (precision + recall) if ranks else 0,
                        1 - (np.mean(all_ranks) - (size + 1) / 2) / t,
                    ]
                )
            by_label[label].append(np.mean(at_cutoffs, axis=0))
    figures = np.mean([np.mean(rows, axis=0) for rows in by_label.values()], axis=0)
    return pytest.approx(dict(zip(Similarity.metrics, figures, strict=True)), abs=1e-6)


def path(nodes):
    return Graph.from_pairs(pairwise(range(nodes)))


def multi_label(nodes, rng):
    groups = {
        name: set(rng.choice(nodes, size, replace=False).tolist()) for name, size in (("a", 12), ("b", 7))
    }
    groups["alone"] = {int(rng.integers(nodes))}
    return labelled(path(nodes), groups), groups


@given(st.integers(0, 1000), st.integers(14, 60))
def test_paper_protocol_matches_the_formulas_with_ties_zeros_and_one_member_labels(seed, nodes):
    rng = np.random.default_rng(seed)
    dataset, groups = multi_label(nodes, rng)
    scores = rng.integers(-1, 4, (nodes, nodes))
    protocol = Similarity(paper=True)
    figures = protocol.summarise(protocol.evaluate(dataset, Table(scores)))
    assert figures == {"test": naive(scores, groups, set(range(nodes)), range(nodes), paper=True)}


def test_test_queries_count_all_labels_and_validation_reads_only_its_own():
    groups = {"a": set(range(20)), "b": set(range(20, 59)), "alone": {59}}
    dataset, protocol = labelled(path(60), groups), Similarity()
    scores = np.random.default_rng(0).random((60, 60))
    table = protocol.evaluate(dataset, Table(scores))
    held, asked = (set(table.loc[table["part"] == part, "node"]) for part in ("validation", "test"))
    assert (len(held & groups["a"]), len(held & groups["b"])) == (6, 12)
    assert asked == set(range(59)) - held
    assert protocol.summarise(table)["test"] == naive(scores, groups, asked, range(60))
    assert (table["degree"] == dataset.graph.degrees[table["node"]]).all()
    assert all(node in groups[label] for node, label in zip(table["node"], table["label"], strict=True))

    # Shuffling the test nodes' places in the lists changes which of their labels stand where.
    tested = sorted(asked)
    scores[:, tested] = scores[:, tested[::-1]]
    again = protocol.evaluate(dataset, Table(scores))
    pd.testing.assert_frame_equal(*(each[each["part"] == "validation"] for each in (table, again)))


def test_an_unknown_label_is_neither_right_nor_wrong():
    """Node 0's list is 1, 2, 3, ... Of those, only 7 (right), 9 (wrong) and 12 (right) have a label."""
    hits, seen = np.zeros((2, 1, 31), dtype=bool)
    seen[0, [6, 8, 11]], hits[0, [6, 11]] = True, True
    figures = retrieval_metrics(hits, seen, np.array([20]), np.array([4]), np.array([0.1]))
    assert figures["precision"] == pytest.approx(
        np.mean([1, 1 / 2, 2 / 3, 2 / 3, 2 / 3 * 20 / 25, 2 / 3 * 20 / 30])
    )
    assert figures["recall"] == pytest.approx(np.mean([0, 1, 2, 2, 2, 2]) / 4)


def with_a_fifth_of_the_labels(dataset, how):
    merit = (
        dataset.graph.degrees
        if how == "by degree"
        else np.random.default_rng(0).random(dataset.graph.node_count)
    )
    kept = np.zeros(len(merit))
    kept[np.argsort(-merit, kind="stable")[: len(merit) // 5]] = 1
    members = compact(sparse.diags_array(kept) @ dataset.labels.members)
    members.eliminate_zeros()
    return Dataset(dataset.graph, Labels(members, dataset.labels.names))


@pytest.mark.parametrize(
    ("name", "methods"),
    [
        ("demo", ("random", "cn", "netmf")),
        pytest.param("cora", ("random", "cn", "blend"), marks=pytest.mark.slow),
    ],
)
def test_hiding_most_labels_keeps_the_order_of_clearly_different_methods(name, methods, request):
    if name != "demo":
        request.getfixturevalue("mirror")
    whole, protocol = load(name).dataset, Similarity(max_queries=3000)
    settings = {"blend": {"smoothing": 6, "prior": 0.3}}  # at its defaults it is close to cn on cora
    fits = [create(method, **settings.get(method, {})).fit(whole.graph, 0) for method in methods]

    def precisions(dataset):
        summaries = [protocol.summarise(protocol.evaluate(dataset, fitted)) for fitted in fits]
        return np.array([[each[part]["precision"] for each in summaries] for part in ("validation", "test")])

    validation, truth = precisions(whole)
    assert np.diff(truth).min() > 0.05
    # On demo's few validation queries, random's figure varies by more than this from seed to seed.
    assert validation[1:] == pytest.approx(truth[1:], rel=0.2, abs=0.01)
    for how in ("at random", "by degree"):
        assert np.diff(precisions(with_a_fifth_of_the_labels(whole, how))).min() > 0, how


def test_on_random_labels_few_of_which_are_known_a_method_stays_at_chance():
    graph, rng = random_graph(1500, 15_000), np.random.default_rng(0)
    dataset = labelled(graph, dict(zip("abcd", rng.permutation(1500)[:400].reshape(4, -1), strict=True)))
    for name in ("random", "degree", "cn"):
        figures = Similarity().summarise(Similarity().evaluate(dataset, create(name).fit(graph, 0)))
        assert figures["test"]["precision"] == pytest.approx(0.25, abs=0.04)


def test_queries_without_an_edge_are_reported_apart():
    graph = Graph.from_pairs(pairwise(range(40)), nodes=range(50))
    dataset = labelled(graph, {"even": range(0, 50, 2), "odd": range(1, 50, 2)})
    fitted = Table(1 + (np.add.outer(range(50), range(50)) % 2 == 0))
    assert set(Similarity().evaluate(dataset, fitted)["node"]) == set(range(40))
    cold = Similarity().details(dataset, graph, fitted)["cold"]
    assert sorted(cold["node"]) == list(range(40, 50))
    assert cold["precision"].to_numpy() == pytest.approx(np.mean([1, 1, 1, 1, 24 / 25, 24 / 30]))


@given(st.integers(0, 1000))
def test_a_node_with_several_labels_is_in_one_part_only(seed):
    dataset, _ = multi_label(20, np.random.default_rng(seed))
    table = Similarity().evaluate(dataset, Table(np.ones((20, 20))))
    assert table.groupby("node")["part"].nunique().max() == 1


def test_ids_that_follow_labels_do_not_win_ties():
    dataset, level = (
        labelled(path(400), {"first": range(40), "rest": range(40, 400)}),
        Table(np.ones((400, 400))),
    )
    paper, fair = (
        protocol.evaluate(dataset, level).query("label == 'first' and part == 'test'")["precision"].mean()
        for protocol in (Similarity(paper=True), Similarity())
    )
    assert paper == 1
    assert fair < 0.35


def test_a_sample_of_queries_scores_each_as_the_whole_would():
    dataset = labelled(path(200), {"a": range(100), "b": range(100, 200)})
    fitted = Table(np.random.default_rng(0).random((200, 200)))
    whole, some = (Similarity(max_queries=limit).evaluate(dataset, fitted) for limit in (None, 40))
    assert some["part"].value_counts().to_dict() == {"test": 28, "validation": 12}
    columns = ["node", "part", *Similarity.metrics]
    pd.testing.assert_frame_equal(some[columns], whole.loc[some["node"], columns].reset_index(drop=True))


def test_labels_of_two_members_go_to_one_part_whole():
    dataset = labelled(path(20), {f"pair {k}": {2 * k, 2 * k + 1} for k in range(10)})
    table = Similarity().evaluate(dataset, Table(np.kron(np.eye(10), np.ones((2, 2)))))
    assert table["part"].value_counts().to_dict() == {"test": 14, "validation": 6}
    assert (table["recall"] == 1).all()


def test_a_query_need_not_find_members_on_the_other_side():
    graph = replace(random_graph(20, 30), is_item=np.arange(20) >= 10)
    table = Similarity(paper=True).evaluate(labelled(graph, {"a": range(5, 15)}), Table(np.ones((20, 20))))
    assert table["recall"].min() > 0.8


@pytest.mark.parametrize(
    ("groups", "reason"),
    [(None, "no labels"), ({"a": {0}, "b": {1}}, "No two nodes"), ({"a": {0, 1, 2}}, "Too few nodes")],
)
def test_obstacles(groups, reason):
    graph = random_graph(6, 6)
    dataset = labelled(graph, groups) if groups else Dataset(graph)
    assert reason in Similarity().obstacle(dataset)
    with pytest.raises(NodebenchError, match=reason):
        Similarity().evaluate(dataset, Table(np.ones((6, 6))))

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tasks.cases import Table, labelled, random_graph

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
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


def multi_label(nodes, rng):
    groups = {
        name: set(rng.choice(nodes, size, replace=False).tolist()) for name, size in (("a", 12), ("b", 7))
    }
    groups["alone"] = {int(rng.integers(nodes))}
    return labelled(random_graph(nodes, 40), groups), groups


@given(st.integers(0, 1000), st.integers(14, 60))
def test_paper_protocol_matches_the_formulas_with_ties_zeros_and_one_member_labels(seed, nodes):
    rng = np.random.default_rng(seed)
    dataset, groups = multi_label(nodes, rng)
    scores = rng.integers(-1, 4, (nodes, nodes))
    protocol = Similarity(paper=True)
    figures = protocol.summarise(protocol.evaluate(dataset, Table(scores)))
    assert figures == {"test": naive(scores, groups, set(range(nodes)), range(nodes), paper=True)}


def test_validation_knows_only_its_own_labels_and_test_counts_all():
    groups = {"a": set(range(20)), "b": set(range(20, 50)), "alone": {50}}
    dataset, protocol = labelled(random_graph(60, 90), groups), Similarity()
    scores = np.random.default_rng(0).random((60, 60))
    table = protocol.evaluate(dataset, Table(scores))
    held, asked = (set(table.loc[table["part"] == part, "node"]) for part in ("validation", "test"))
    assert (len(held & groups["a"]), len(held & groups["b"])) == (6, 9)
    assert asked == set(range(50)) - held
    assert protocol.summarise(table) == {
        "validation": naive(scores, {name: nodes & held for name, nodes in groups.items()}, held, range(60)),
        "test": naive(scores, groups, asked, range(60)),
    }
    assert (table["degree"] == dataset.graph.degrees[table["node"]]).all()
    assert all(node in groups[label] for node, label in zip(table["node"], table["label"], strict=True))


@given(st.integers(0, 1000))
def test_a_node_with_several_labels_is_in_one_part_only(seed):
    dataset, _ = multi_label(20, np.random.default_rng(seed))
    table = Similarity().evaluate(dataset, Table(np.ones((20, 20))))
    assert table.groupby("node")["part"].nunique().max() == 1


def test_ids_that_follow_labels_do_not_win_ties():
    dataset, level = labelled(random_graph(400, 10), {"first": range(40)}), Table(np.ones((400, 400)))
    paper, fair = (
        protocol.summarise(protocol.evaluate(dataset, level))["test"]["precision"]
        for protocol in (Similarity(paper=True), Similarity())
    )
    assert paper == 1
    assert fair < 0.35


def test_a_sample_of_queries_scores_each_as_the_whole_would():
    dataset = labelled(random_graph(200, 300), {"a": range(100), "b": range(100, 200)})
    fitted = Table(np.random.default_rng(0).random((200, 200)))
    whole, some = (Similarity(max_queries=limit).evaluate(dataset, fitted) for limit in (None, 40))
    assert some["part"].value_counts().to_dict() == {"test": 28, "validation": 12}
    columns = ["node", "part", *Similarity.metrics]
    pd.testing.assert_frame_equal(some[columns], whole.loc[some["node"], columns].reset_index(drop=True))


def test_labels_of_two_members_go_to_one_part_whole():
    dataset = labelled(random_graph(20, 30), {f"pair {k}": {2 * k, 2 * k + 1} for k in range(10)})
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

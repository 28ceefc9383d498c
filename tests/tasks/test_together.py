import numpy as np
import pandas as pd
import pytest

from nodebench import queries
from nodebench.datasets import load
from nodebench.errors import NodebenchError
from nodebench.methods.registry import create
from nodebench.tasks.similarity.task import TASK
from nodebench.tasks.similarity.together import Together, split
from nodebench.tasks.task import Design


def listening(tastes):
    """300 users with 8 of 200 items each, all of one taste. Users and items share their ids."""
    rng = np.random.default_rng(0)
    rows = [
        (user, item)
        for user in range(300)
        for item in rng.choice(np.arange(user % tastes, 200, tastes), 8, replace=False)
    ]
    return pd.DataFrame(rows, columns=["source", "target"])


def figure(dataset, name):
    fitted = create(name).fit(Together().training_graph(dataset), 0)
    return Together().summarise(Together().evaluate(dataset, fitted))["test"]["recall_at_20"]


def test_item_lists_are_judged_without_labels_and_only_real_tastes_show():
    tastes, noise = (load(listening(count), bipartite=True).dataset for count in (10, 1))
    assert figure(tastes, "jaccard") > 0.95
    for dataset, name in ((tastes, "random"), (noise, "jaccard"), (noise, "degree")):
        assert figure(dataset, name) == pytest.approx(20 / 199, abs=0.04)


def test_no_validation_sees_a_test_user():
    dataset = load(listening(10), bipartite=True).dataset
    graph, validations = dataset.graph, TASK.protocols(dataset, Design())
    assert [TASK.read_protocol(each.model_dump()) for each in validations] == validations

    def hidden(protocol):
        return set(np.flatnonzero(protocol.training_graph(dataset).degrees == 0))

    first, second = map(hidden, validations[0].retests())
    assert len(first) == len(second) == 30
    assert not first & second
    assert all(
        len(hidden(each) - first - second) == 24 and hidden(each) > first | second for each in validations
    )

    drawn = split(Together(), graph)
    histories = {frozenset(graph.simple[[user]].indices) for user in first}
    for row, query in enumerate(drawn.wanted.queries):
        wanted = drawn.wanted.targets[drawn.wanted.rows == row]
        assert len(wanted) == 7
        assert {query, *wanted} in histories


def test_users_with_one_item_each_get_a_reason():
    dataset = load(pd.DataFrame({"source": range(50), "target": np.arange(50) % 5}), bipartite=True).dataset
    assert "too few users" in TASK.protocols(dataset, Design())[0].obstacle(dataset)


def test_a_side_picks_the_user_or_the_item():
    graph = load(listening(10), bipartite=True).dataset.graph
    assert graph.is_item[queries.require_nodes(graph, ["7"])].tolist() == [False, True]
    assert graph.is_item[queries.require_nodes(graph, ["7"], "target")].tolist() == [True]
    assert len(queries.require_nodes(graph, None, "source")) == 300
    for ids, side, message in ((["250"], "target", "among its targets"), (["7"], "item", "source or target")):
        with pytest.raises(NodebenchError, match=message):
            queries.require_nodes(graph, ids, side)
    with pytest.raises(NodebenchError, match="--bipartite"):
        queries.require_nodes(load("demo").dataset.graph, None, "source")

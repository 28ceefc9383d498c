import networkx as nx
import numpy as np
import pytest

from nodebench import datasets
from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.methods import registry
from nodebench.methods.combined.roles import own_features
from nodebench.tasks.classify.protocol import Classify


def vectors(graph, **params):
    return registry.create("roles", **params).fit(graph, 0).vectors


def test_own_counts_match_networkx():
    network = nx.karate_club_graph()
    expected = [
        (network.degree(node), nx.triangles(network, node), nx.cut_size(network, {node, *network[node]}))
        for node in network
    ]
    np.testing.assert_allclose(own_features(Graph.from_pairs(network.edges), 0), np.log1p(expected))


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_each_level_sees_one_step_further(depth):
    found = vectors(Graph.from_pairs(nx.path_graph(21).edges), depth=depth)
    np.testing.assert_allclose(found, found[::-1], atol=1e-6)
    like_the_middle = np.isclose(found, found[10], atol=1e-6).all(axis=1)
    assert np.flatnonzero(like_the_middle)[0] == depth + 2


def test_a_regular_graph_has_one_role():
    assert not vectors(Graph.from_pairs(nx.cycle_graph(7).edges)).any()


def test_senders_and_receivers_differ_only_in_a_directed_graph():
    assert np.array_equal(*vectors(Graph.from_pairs([(0, 1)])))
    assert not np.array_equal(*vectors(Graph.from_pairs([(0, 1)], directed=True)))


def test_an_embedding_is_joined_on():
    graph = Graph.from_pairs(nx.karate_club_graph().edges)
    alone, joined = vectors(graph), vectors(graph, embedding="netmf", dim=4)
    np.testing.assert_array_equal(joined[:, :-4], alone)
    embedding = registry.create("netmf", dim=4).fit(graph, 0).vectors
    np.testing.assert_allclose(joined[:, -4:], (embedding - embedding.mean(0)) / embedding.std(0), atol=1e-3)


@pytest.mark.parametrize("name", ["cn", "roles", "nope"])
def test_only_an_embedding_can_be_joined(name):
    with pytest.raises(NodebenchError, match="name an embedding"):
        registry.create("roles", embedding=name)


def test_roles_beat_degree_on_usa(mirror):
    dataset, protocol = datasets.load("usa").dataset, Classify(repeats=5, paper=True)
    roles, degree = (
        protocol.summarise(protocol.evaluate(dataset, registry.create(name).fit(dataset.graph, 0)))["test"]
        for name in ("roles", "degree")
    )
    assert roles["micro_f1"] > degree["micro_f1"] + 0.05


def test_its_estimate_counts_the_joined_embedding():
    graph = datasets.load("demo").dataset.graph
    alone, joined = (registry.create("roles", embedding=name).seconds(graph) for name in ("none", "netmf"))
    assert joined - alone == pytest.approx(registry.create("netmf", dim=32).seconds(graph))

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodebench import datasets
from nodebench.graph import Features, Graph
from nodebench.methods import checks, registry, reuse
from nodebench.methods.combined import blend
from nodebench.methods.combined.blend import Blend
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks.similarity.protocol import Similarity


def unit(rows):
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.where(lengths > 1e-9, rows / np.maximum(lengths, 1e-9), 0)


def dense_spectral(lists, rank):
    chance = np.outer(lists.sum(axis=1), lists.sum(axis=0)) / lists.sum()
    left, values, _ = np.linalg.svd(np.log(np.maximum(lists / np.maximum(chance, 1e-9), 1)))
    return unit(left[:, :rank] * np.sqrt(values[:rank] - values[rank]))


def dense_blend(graph, method):
    """The definition, for a connected graph, with LAPACK's exact factors."""
    links, rank = graph.simple.toarray().astype(float), method.rank
    degrees = links.sum(axis=1)
    values, vectors = np.linalg.eigh(links / np.sqrt(np.outer(degrees, degrees)))
    gains = np.mean([values[-rank:-1] ** step for step in range(1, 11)], axis=0)
    views = [
        (1 - method.diffusion, dense_spectral(links, rank)),
        (method.diffusion, unit(vectors[:, -rank:-1] * np.sqrt(gains))),
    ]
    pulls = links
    if method.direction != "both":
        arcs = graph.adjacency.toarray() if method.direction == "in" else graph.adjacency.toarray().T
        views.append((1 / 3, dense_spectral(arcs.T.astype(float), rank)))
        pulls = links + arcs
    joined = np.hstack([view * np.sqrt(weight / sum(w for w, _ in views)) for weight, view in views])
    pulls = pulls / np.sqrt(degrees)
    for _ in range(method.smoothing):
        joined = (unit(joined) + 2 * pulls @ unit(joined) / pulls.sum(axis=1, keepdims=True)) / 3
    if method.smoothing:
        joined /= np.sqrt(np.linalg.norm(joined, axis=1, keepdims=True))
    walk = links / degrees[:, None]
    nearby = np.log1p((walk + walk @ walk) / 2 / (degrees / degrees.sum()))
    return (joined @ joined.T + 0.01 * nearby) * degrees / (degrees + method.prior)


def neighbors(graph, node, k, **params):
    found, _ = top_neighbors(Blend(**params).fit(graph, 0), graph, graph.locate([str(node)]), k)
    return {int(name) for name in graph.ids[found[found >= 0]]}


@pytest.mark.parametrize("direction", ["in", "out", "both"])
@pytest.mark.parametrize(
    ("smoothing", "diffusion", "prior"), [(0, 0.3, 3), (0, 0, 20), (0, 1, 0), (3, 0.3, 0.3)]
)
def test_scores_follow_the_dense_definition(direction, smoothing, diffusion, prior):
    graph = Graph.from_pairs(nx.gnp_random_graph(16, 0.25, seed=1, directed=True).edges, directed=True)
    method = Blend(direction=direction, smoothing=smoothing, diffusion=diffusion, prior=prior, rank=5)
    np.testing.assert_allclose(
        method.fit(graph, 0).rows(np.arange(16)), dense_blend(graph, method), atol=1e-4
    )


@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1, max_size=40),
    st.booleans(),
    st.sampled_from([0, 6]),
    st.sampled_from([0, 0.3, 1]),
)
def test_any_graph_keeps_the_contract(edges, directed, smoothing, diffusion):
    checks.check(Blend(smoothing=smoothing, diffusion=diffusion), Graph.from_pairs(edges, directed=directed))


@pytest.mark.parametrize("params", [{}, {"diffusion": 0}, {"diffusion": 1}, {"smoothing": 6}])
def test_planted_groups_are_found(params):
    graph = Graph.from_pairs(nx.planted_partition_graph(8, 100, 0.15, 0.003, seed=0).edges)
    found, _ = top_neighbors(Blend(**params).fit(graph, 0), graph, np.arange(800), 10)
    assert (found // 100 == np.arange(800)[:, None] // 100).mean() > 0.97


def test_features_place_a_node_without_an_edge_and_noise_does_no_harm():
    edges, rng = nx.planted_partition_graph(6, 50, 0.2, 0.01, seed=0).edges, np.random.default_rng(0)
    graph, groups = Graph.from_pairs(edges, nodes=range(330)), np.r_[np.arange(300) // 50, np.arange(30) % 6]
    noise = rng.normal(size=(330, 6)).astype(np.float32)
    telling = 6 * np.eye(6, dtype=np.float32)[groups] + noise

    def fit(values):
        return Blend().fit(replace(graph, features=Features(values)), 0)

    def precision(fitted, nodes):
        return (groups[top_neighbors(fitted, graph, nodes, 10)[0]] == groups[nodes, None]).mean()

    assert precision(fit(telling), np.arange(300, 330)) > 0.95
    assert precision(fit(noise), np.arange(300)) > precision(Blend().fit(graph, 0), np.arange(300)) - 0.01
    nothing = np.empty(0, dtype=np.int32)
    scores = fit(telling).newcomer(Newcomer(nothing, False, telling[[302]], nothing, nothing), "similar")
    assert set(groups[np.argsort(-scores)[:10]]) == {2}


def test_a_component_too_small_for_the_factors_has_its_own_nodes_and_no_others():
    large = nx.planted_partition_graph(30, 20, 0.6, 0.002, seed=0).edges
    graph = Graph.from_pairs([*large, (1000, 1001), (1001, 1002)], nodes=[2000])
    assert neighbors(graph, 1000, 10, rank=4) == {1001, 1002}
    assert neighbors(graph, 2000, 10) == set()


def test_users_are_like_users_of_their_taste():
    rng = np.random.default_rng(0)
    users = rng.integers(150, size=1500)
    graph = Graph.from_pairs(zip(users, 150 + users % 5 + 5 * rng.integers(20, size=1500), strict=True))
    graph = replace(graph, is_item=graph.ids.astype(int) >= 150)
    found = neighbors(graph, 3, 10)
    assert len(found) == 10
    assert found < set(range(3, 150, 5))


def test_the_grid_factorises_once_and_changes_nothing_by_it(monkeypatch):
    graph, calls, build = Graph.from_pairs(nx.karate_club_graph().edges), [], blend.spectral_view
    settings, nodes = [Blend(smoothing=6), Blend(diffusion=0), Blend()], np.arange(34)
    alone = [method.fit(graph, 0).rows(nodes) for method in settings]
    monkeypatch.setattr(blend, "spectral_view", lambda *args: calls.append(args) or build(*args))
    with reuse.scope():
        np.testing.assert_array_equal([method.fit(graph, 0).rows(nodes) for method in settings], alone)
    assert len(calls) == 1


def test_blend_beats_jaccard_on_wikipedias_validation_queries(mirror):
    dataset, protocol = datasets.load("wikipedia").dataset, Similarity()
    ours, theirs = (
        protocol.summarise(protocol.evaluate(dataset, method.fit(dataset.graph, 0)))["validation"][
            "precision"
        ]
        for method in (Blend(diffusion=0, prior=20), registry.create("jaccard"))
    )
    assert ours > 1.15 * theirs

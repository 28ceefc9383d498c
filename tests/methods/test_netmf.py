from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.linalg import eigen
from nodebench.kernels.linalg.products import as_table, product
from nodebench.methods import reuse
from nodebench.methods.embeddings import _proximity
from nodebench.methods.embeddings.netmf import NetMF


def communities(count=6, size=50):
    """Connected and weighted, with a loop."""
    edges = nx.planted_partition_graph(count, size, 0.2, 0.005, seed=1).edges
    graph = Graph.from_pairs([*edges, (3, 3)])
    weights = np.random.default_rng(0).uniform(1, 2, graph.node_count)
    return replace(graph, adjacency=compact(graph.adjacency * np.add.outer(weights, weights)))


def matrix_of(method, graph, **options):
    return method.proximity(graph, 0, **options).times(as_table(np.eye(graph.node_count)))[
        :, : graph.node_count
    ]


def naive(graph, window, negatives=1, rank=None):
    a = graph.adjacency.toarray().astype(float)
    d = a.sum(axis=1)
    if rank is None:
        m = sum(np.linalg.matrix_power(a / d[:, None], r) for r in range(1, window + 1)) / window / d
    else:
        values, vectors = np.linalg.eigh(a / np.sqrt(np.outer(d, d)))
        gains = np.maximum(0, sum(values[-rank:] ** r for r in range(1, window + 1)) / window)
        f = vectors[:, -rank:] * np.sqrt(gains) / np.sqrt(d)[:, None]
        m = f @ f.T
    return np.log(np.maximum(m * a.sum() / negatives, 1))


@pytest.mark.parametrize("width", [3, 16, 64, 150, 600])
@pytest.mark.parametrize("density", [0.02, 0.6])
def test_the_product_kernel_matches_scipy(width, density):
    adjacency = compact(sparse.random_array((200, 300), density=density, rng=0))
    vectors = np.random.default_rng(0).random((300, width), dtype=np.float32)
    assert np.allclose(product(adjacency, as_table(vectors))[:, :width], adjacency @ vectors, rtol=1e-5)


def test_the_complete_graph():
    y = matrix_of(NetMF(window=1), Graph.from_pairs(nx.complete_graph(7).edges))
    assert np.allclose(y, np.log(7 / 6) * (1 - np.eye(7)), atol=1e-6)


@pytest.mark.parametrize(("window", "negatives"), [(1, 1), (2, 5), (10, 1)])
def test_the_small_form_is_the_formula(window, negatives):
    graph, method = communities(), NetMF(window=window, negatives=negatives, form="small")
    assert np.allclose(matrix_of(method, graph), naive(graph, window, negatives), atol=1e-4)


@pytest.mark.parametrize("rank", [6, 100, 300])
def test_the_large_form_is_the_formula(rank, monkeypatch):
    monkeypatch.setattr(eigen, "TOLERANCE", 1e-4)
    graph = communities()
    assert np.allclose(matrix_of(NetMF(rank=rank), graph), naive(graph, 10, rank=rank), atol=1e-3)


def test_small_components_do_not_crowd_out_a_large_one():
    edges = list(nx.planted_partition_graph(3, 30, 0.4, 0.02, seed=1).edges)
    graph = Graph.from_pairs([*edges, *((100 + 2 * i, 101 + 2 * i) for i in range(40))])
    assert np.allclose(matrix_of(NetMF(rank=3), graph), naive(graph, 10, rank=43), atol=0.02)


def test_the_iterative_solver_finds_repeated_eigenvalues():
    adjacency = Graph.from_pairs(nx.hypercube_graph(9).edges).adjacency / 9
    constant = compact(np.full((512, 1), 512**-0.5))
    values, vectors = eigen.highest(compact(adjacency), constant, 45, np.random.default_rng(0))
    assert np.allclose(values, [7 / 9] * 9 + [5 / 9] * 36, atol=1e-3)
    assert np.allclose(vectors.T @ vectors, np.eye(45), atol=1e-3)


@pytest.mark.parametrize(("window", "dim", "passes"), [(10, 6, 6), (1, 8, 150), (3, 300, 2)])
def test_vectors_are_the_truncated_svd(window, dim, passes):
    graph = communities()
    vectors = NetMF(window=window, form="small", dim=dim, passes=passes).fit(graph, 0).vectors
    u, s, _ = np.linalg.svd(naive(graph, window))
    assert np.allclose(vectors.T @ vectors, np.diag(s[:dim]), atol=1e-3 * s[0])
    assert np.allclose(vectors @ vectors.T, u[:, :dim] * s[:dim] @ u[:, :dim].T, atol=0.02)


def test_blocks_over_the_budget_are_made_again():
    graph = communities()
    with threads.limit(1):
        assert np.array_equal(matrix_of(NetMF(), graph, budget=1), matrix_of(NetMF(), graph))


def test_an_isolated_node_has_no_vector_and_direction_is_ignored():
    edges = list(nx.karate_club_graph().edges)
    directed, undirected = (
        NetMF(dim=8).fit(Graph.from_pairs(edges, directed=way, nodes=["alone"]), 0).vectors
        for way in (True, False)
    )
    assert np.allclose(directed, undirected)
    assert directed.any(axis=1).tolist() == [True] * 34 + [False]


def test_the_matrix_is_built_once_for_all_dims(monkeypatch):
    calls, build = [], _proximity.spectral_rows
    monkeypatch.setattr(_proximity, "spectral_rows", lambda *given: calls.append(1) or build(*given))
    graph = communities()
    with reuse.scope():
        widths = [NetMF(dim=dim).fit(graph, 0).vectors.shape[1] for dim in (4, 8)]
    assert (widths, len(calls)) == ([4, 8], 1)

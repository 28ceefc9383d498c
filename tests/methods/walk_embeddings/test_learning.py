"""What all six methods must do on whole graphs."""

import itertools
import sys
import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from nodebench.errors import NodebenchError
from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.methods import Diverged, registry, reuse
from nodebench.methods.embeddings import node2vec
from nodebench.methods.ranking import top_neighbors

NAMES = ["deepwalk", "node2vec", "line", "nerd", "dwns", "graphgan"]


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limit(1):
        yield


def planted(groups, size):
    return Graph.from_pairs(
        nx.planted_partition_graph(groups, size, 8 / size, 2 / groups / size, seed=0).edges
    )


def precision(fitted, graph, size):
    group = graph.ids.astype(int) // size
    neighbors, _ = top_neighbors(fitted, graph, np.arange(graph.node_count), 10)
    return ((group[neighbors] == group[:, None]) & (neighbors >= 0)).mean()


@pytest.mark.parametrize("name", NAMES)
def test_two_threads_find_planted_groups(name):
    graph = planted(26, 40)
    with threads.limit(2):
        fitted = registry.create(name, dim=16).fit(graph, 0)
    assert precision(fitted, graph, 40) > 0.8
    assert all(np.isfinite(curve).all() and len(curve) > 1 for curve in fitted.curves.values())
    assert any(curve[-1] < curve[0] for curve in fitted.curves.values())


@pytest.mark.parametrize(
    ("name", "params"), [("node2vec", {}), ("deepwalk", {}), ("deepwalk", {"objective": "negative"})]
)
def test_the_kernel_learns_what_gensim_does(name, params):
    pytest.importorskip("gensim", reason="gensim 4.4 has no build for this Python")
    # At a low rate, so that taking a window's pairs at once or one by one comes to the same.
    graph, params = planted(5, 30), {"walks": 50, "rate": 0.002, **params}
    ours, theirs = (
        registry.create(name, dim=16, window=5, trainer=trainer, **params).fit(graph, 0)
        for trainer in ("kernel", "gensim")
    )
    assert precision(ours, graph, 30) > precision(theirs, graph, 30) - 0.03
    others = ~np.eye(150, dtype=bool)
    assert np.corrcoef(*(fitted.rows(np.arange(150))[others] for fitted in (ours, theirs)))[0, 1] > 0.9
    assert np.linalg.norm(ours.vectors) == pytest.approx(np.linalg.norm(theirs.vectors), rel=0.1)


@pytest.mark.parametrize("name", NAMES)
def test_nodes_without_neighbours_get_zero_vectors(name):
    graph = Graph.from_pairs([*itertools.combinations(range(5), 2), (5, 5)], nodes=[6])
    assert list(registry.create(name, dim=8).fit(graph, 0).vectors.any(axis=1)) == [True] * 5 + [False] * 2


@pytest.mark.parametrize("name", NAMES)
def test_the_defaults_stay_stable_on_hubs_chains_and_uneven_weights(name):
    star = [(0, leaf) for leaf in range(1, 200)]
    chain = Graph.from_pairs((node, node + 1) for node in range(60))
    heights = np.logspace(-8, 8, 61)
    graphs = [
        Graph.from_pairs(star, directed=True),
        Graph.from_pairs([*star, *((200, leaf) for leaf in range(1, 200))]),
        Graph.from_pairs([(0, 1), (1, 2)], directed=True),
        replace(chain, adjacency=compact(chain.adjacency * np.add.outer(heights, heights))),
    ]
    kind = registry.find(name)
    for graph in graphs:
        for direction in kind.directions if graph.directed else ["both"]:
            vectors = kind(dim=32, direction=direction).fit(graph, 0).vectors
            assert 0 < np.linalg.norm(vectors, axis=1).max() < 30


@pytest.mark.parametrize("name", ["deepwalk", "node2vec"])
def test_thinning_spares_the_ordinary_nodes_of_a_small_graph(name):
    ring = Graph.from_pairs((node, (node + 1) % 20) for node in range(20))
    thinned, whole = (registry.create(name, dim=8, subsample=share).fit(ring, 0) for share in (1e-3, 0))
    assert np.array_equal(thinned.vectors, whole.vectors)


@pytest.mark.parametrize("name", ["deepwalk", "node2vec"])
@pytest.mark.parametrize("period", [1, 2, 3])
def test_walks_that_are_trapped_in_short_cycles_stay_stable(name, period):
    cycles = [(node, node - node % period + (node + 1) % period) for node in range(60)]
    graph = Graph.from_pairs([*cycles, *((node, node % 60) for node in range(60, 300))], directed=True)
    vectors = registry.create(name, dim=16, direction="in", subsample=0).fit(graph, 0).vectors
    assert 0 < np.linalg.norm(vectors, axis=1).max() < 30


def test_training_that_blows_up_is_reported_with_its_curve():
    with pytest.raises(Diverged, match="Lower `rate`") as raised:
        registry.create("node2vec", dim=8, rate=1, window=50, subsample=0).fit(planted(2, 10), 0)
    assert len(raised.value.curves["loss"]) == 10


def test_node2vec_reads_weights_and_loops_and_deepwalk_does_not():
    graph = planted(2, 15)
    heavy = replace(
        graph, adjacency=compact(graph.adjacency * np.add.outer(np.arange(1, 31), np.arange(1, 31)))
    )
    looped = replace(graph, adjacency=compact(graph.adjacency + np.eye(30)))
    for name, changed in itertools.product(("node2vec", "deepwalk"), (heavy, looped)):
        plain, other = (registry.create(name, dim=8).fit(each, 0).vectors for each in (graph, changed))
        assert np.array_equal(plain, other) == (name == "deepwalk")


@pytest.mark.parametrize("name", ["deepwalk", "node2vec", "line"])
def test_out_is_the_reversed_graph(name):
    graph = Graph.from_pairs(nx.gnm_random_graph(30, 90, seed=0, directed=True).edges, directed=True)
    out, written = (registry.create(name, dim=8, direction=direction) for direction in ("out", "in"))
    assert np.array_equal(out.fit(graph, 0).vectors, written.fit(graph.oriented("out"), 0).vectors)
    assert not np.array_equal(out.fit(graph, 0).vectors, written.fit(graph, 0).vectors)


@pytest.mark.parametrize("name", NAMES)
def test_shared_work_changes_no_result(name):
    graph = planted(2, 15)
    settings = [(8, 0), (4, 0), (4, 1)]
    alone = [registry.create(name, dim=dim).fit(graph, seed).vectors for dim, seed in settings]
    with reuse.scope():
        for (dim, seed), expected in zip(settings, alone, strict=True):
            assert np.array_equal(registry.create(name, dim=dim).fit(graph, seed).vectors, expected)


def test_node2vec_stores_neither_walks_nor_a_table_per_edge():
    # These walks would take 8 MB, and a table per edge 200 MB.
    star = Graph.from_pairs((0, leaf) for leaf in range(1, 5000))
    method = node2vec.Node2Vec(dim=8, walks=5, window=1, p=4, q=2)
    method.fit(planted(2, 10), 0)
    tracemalloc.start()
    method.fit(star, 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4e6


def test_asking_for_an_absent_gensim_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(NodebenchError, match="trainer=kernel"):
        registry.create("deepwalk", trainer="gensim").fit(planted(2, 10), 0)

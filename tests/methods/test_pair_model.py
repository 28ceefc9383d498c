from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.pairs.walk_profiles import WalkProfiles
from nodebench.methods.combined import _pair_features, _pair_model
from nodebench.methods.combined._pair_features import PATH_CHANCES, PairFeatures
from nodebench.methods.combined._perceptron import Perceptron
from nodebench.methods.combined._trees import Trees
from nodebench.methods.combined.stack import Stack
from nodebench.methods.ranking import top_neighbors


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limit(1):
        yield


def without_link(graph, a, b):
    adjacency = graph.adjacency.toarray()
    adjacency[a, b] = adjacency[b, a] = 0
    return replace(graph, adjacency=compact(adjacency))


def assert_links_leave_no_trace(graph, every=1):
    links = np.array(graph.simple.tocoo().coords)[:, ::every]
    if links.size:
        for features, link in zip(PairFeatures(graph)(*links), links.T, strict=True):
            hidden = PairFeatures(without_link(graph, *link))(*link[:, None])[0]
            np.testing.assert_allclose(features, hidden, rtol=1e-6)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=16), st.booleans())
def test_a_link_has_the_features_it_would_have_if_hidden(edges, directed):
    assert_links_leave_no_trace(Graph.from_pairs(edges, directed=directed))


def test_that_also_holds_where_walks_are_cut_short(monkeypatch):
    monkeypatch.setattr(_pair_features, "profile_width", lambda _: 3)
    monkeypatch.setattr(_pair_features, "CUT_BLOCK", 7)
    assert_links_leave_no_trace(Graph.from_pairs(nx.barabasi_albert_graph(200, 8, seed=0).edges), every=61)


def test_whole_profiles_meet_in_the_powers_of_the_walk_matrix():
    graph = Graph.from_pairs(nx.karate_club_graph().edges)
    nodes, walk = np.arange(34), graph.simple.toarray() / graph.degrees[:, None]
    profiles = WalkProfiles(graph.simple, 34, 34)
    profiles.fill(nodes, nodes, np.full(34, -1))
    meetings = profiles.meet(np.repeat(nodes, 34), np.tile(nodes, 34)).reshape(34, 34, 3, 3)
    for out, back in np.ndindex(3, 3):
        expected = np.linalg.matrix_power(walk, out + back + 2) / graph.degrees
        np.testing.assert_allclose(meetings[:, :, out, back], expected, rtol=1e-5)


def test_the_network_finds_the_true_odds_of_a_feature_that_spans_magnitudes():
    rng = np.random.default_rng(0)
    log_odds = rng.uniform(-3, 3, 20_000)
    features = np.column_stack([1e-6 * np.exp(log_odds), np.full(20_000, 7), np.zeros(20_000)]).astype(
        np.float32
    )
    network = Perceptron.trained(features, rng.logistic(size=20_000) < log_odds, 32, rng)
    assert np.abs(network.log_odds(features) - log_odds).mean() < 0.15


@pytest.mark.parametrize("two_sided", [False, True])
def test_non_links_are_drawn_as_often_as_the_score_assumes(two_sided):
    graph = Graph.from_pairs(nx.balanced_tree(2, 3).edges)
    if two_sided:
        graph = replace(graph, is_item=np.log2(np.arange(1, 16)).astype(int) % 2 == 1)
    drawn, oversampling = _pair_model.sample_non_links(graph, 800_000, np.random.default_rng(0))
    cells, counts = np.unique(drawn.min(axis=0) * 15 + drawn.max(axis=0), return_counts=True)
    assert len(cells) == (5 * 10 if two_sided else 15 * 14 // 2) - 14
    expected = 1 + PairFeatures(graph)(*np.divmod(cells, 15))[:, PATH_CHANCES] @ oversampling
    np.testing.assert_allclose(counts / counts.mean(), expected / expected.mean(), rtol=0.05)


@pytest.mark.parametrize("directed", [False, True])
def test_a_stack_stored_by_the_first_release_gives_the_scores_it_gave(directed):
    with np.load(Path(__file__).with_name("stack-format-1.npz")) as stored:
        prefix = f"{directed}."
        arrays = {name.removeprefix(prefix): stored[name] for name in stored if name.startswith(prefix)}
    graph, nodes = Graph.from_pairs(nx.karate_club_graph().edges, directed=directed), np.arange(34)
    scores = arrays.pop("scores")
    fitted = Stack(trees=5, rate=0.3, hidden=4, samples=500).restore(graph, arrays)
    np.testing.assert_allclose(fitted.link_rows(nodes), scores, rtol=1e-4)
    assert (top_neighbors(fitted, graph, nodes, 3, new_links=True)[0] >= 0).all()


@pytest.mark.parametrize("rounds", [1, 40])
def test_trees_read_from_lightgbm_score_as_it_does(rounds):
    import lightgbm

    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(600, 3)), rng.integers(3, size=600)]).astype(np.float32)
    truth = rows[:, 0] * rows[:, 3] + rng.normal(size=600) > 0
    for data in (rows, np.zeros_like(rows)):  # the second grows trees without a split
        settings = {"objective": "binary", "verbose": -1, "feature_pre_filter": False}
        booster = lightgbm.train(settings, lightgbm.Dataset(data, truth), rounds)
        np.testing.assert_allclose(
            Trees.of(booster).log_odds(rows), booster.predict(rows, raw_score=True), atol=1e-12
        )

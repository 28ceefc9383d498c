"""Draws and walks have the distributions that the papers define."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.walks.random_walks import END, Walker
from nodebench.kernels.walks.sampling import ONE, alias_table, draw_many, stream
from nodebench.methods.embeddings._corpus import Corpus


def shares(values, size):
    return np.bincount(values, minlength=size) / len(values)


def assert_drawn_from(values, weights):
    expected = weights / weights.sum()
    errors = abs(shares(values, len(weights)) - expected)
    assert (
        errors <= 5 * np.sqrt(expected * (1 - expected) / len(values)) + 3 * (expected > 0) / len(values)
    ).all()


@given(st.lists(st.sampled_from([0, 1e-6, 0.5, 1, 3, 1e6]), min_size=1, max_size=30).filter(any))
def test_an_alias_table_holds_the_weights(weights):
    weights = np.array(weights, dtype=float)
    table = alias_table(weights)
    given_away = table["given"] / ONE
    held = 1 - given_away + np.bincount(table["other"], given_away, len(weights))
    np.testing.assert_allclose(held / len(weights), weights / weights.sum(), atol=1e-8)
    assert_drawn_from(draw_many(table, 20_000, stream(0)), weights)


def test_uniform_walks_follow_edges_and_stop_where_there_are_none():
    graph = Graph.from_pairs([(0, 1), (0, 2), (0, 3), (1, 0), (1, 2), (2, 0)], directed=True)
    walks = Walker(graph.adjacency).walks(np.zeros(20_000, np.int32), 6, stream(1))
    here, following = walks[:, :-1].ravel(), walks[:, 1:].ravel()
    for node in range(3):
        assert_drawn_from(following[here == node], graph.adjacency.toarray()[node])
    assert (following[(here == 3) | (here == END)] == END).all()


def test_node2vec_example():
    t, v, a, b = range(4)
    graph = Graph.from_pairs([(t, v), (v, a), (v, b), (t, a)])
    walks = Walker(graph.adjacency, p=0.5, q=2).walks(np.full(100_000, t), 3, stream(2))
    np.testing.assert_allclose(shares(walks[walks[:, 1] == v, 2], 4), [4 / 7, 0, 2 / 7, 1 / 7], atol=0.01)


@pytest.mark.parametrize(
    ("p", "q"), [(0.25, 4), (4, 0.25), (2, 1), (1, 3), (1e-6, 1e6), (1e6, 1e-6), (1e6, 1e6)]
)
def test_second_order_steps_on_a_weighted_directed_graph(p, q):
    rng = np.random.default_rng(3)
    weights = rng.uniform(0.2, 3, (7, 7)) * (rng.random((7, 7)) < 0.55)
    walks = Walker(compact(weights), p, q).walks(np.arange(7).repeat(10_000), 4, stream(3))
    triples = np.vstack([walks[:, :3], walks[:, 1:]])
    for before, node in zip(*weights.nonzero(), strict=True):
        bias = np.where(weights[:, before] > 0, 1, 1 / q)
        bias[before] = 1 / p
        taken = triples[(triples[:, 0] == before) & (triples[:, 1] == node), 2]
        assert_drawn_from(taken, weights[node] * bias)
    assert_drawn_from(walks[walks[:, 0] == 0, 1], weights[0])


@pytest.mark.parametrize(("directed", "length", "rounds"), [(False, 8, 3), (True, 8, 12), (True, 80, 30)])
def test_more_rounds_make_up_for_walks_that_end_early(directed, length, rounds):
    matrix = Graph.from_pairs([(0, 1), (2, 1)], directed=directed).adjacency
    corpus = Corpus(matrix, rounds=3, length=length, p=1, q=1, seed=0, make_up=True)
    assert corpus.rounds == rounds
    assert corpus.counts.sum() == sum(map(len, corpus))


def test_a_corpus_redraws_the_same_walks_and_counts_them():
    matrix = compact(sparse.random_array((500, 500), density=0.005, rng=4))
    corpus = Corpus(matrix, rounds=3, length=80, p=0.5, q=2, seed=5)
    sentences = list(corpus)
    assert sentences == list(corpus)
    assert sentences != list(Corpus(matrix, rounds=3, length=80, p=0.5, q=2, seed=6))
    np.testing.assert_array_equal(corpus.counts, np.bincount(np.concatenate(sentences), minlength=500))
    starts = np.bincount([sentence[0] for sentence in sentences], minlength=500)
    np.testing.assert_array_equal(starts, 3 * (np.diff(matrix.indptr) > 0))

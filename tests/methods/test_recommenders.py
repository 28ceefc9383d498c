from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.pairs.topk import keep_largest
from nodebench.methods import checks, registry
from nodebench.methods.contract import dense
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.ranking import top_neighbors
from nodebench.methods.recommenders._spectrum import normalised, singular_triples

NAMES = ["itemknn", "rp3beta", "ease", "gfcf", "als"]


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limit(1):
        yield


def tastes(users=60, items=45, inside=0.5, outside=0.03):
    """A 0/1 table in which user u likes the items i with i % 3 == u % 3."""
    alike = np.arange(users)[:, None] % 3 == np.arange(items) % 3
    return (np.random.default_rng(0).random((users, items)) < np.where(alike, inside, outside)).astype(float)


def user_item_graph(table, directed=False):
    """The graph and its users' and items' node numbers. The two sides are interleaved."""
    count = sum(table.shape)
    is_item = np.random.default_rng(1).permutation(count) < table.shape[1]
    users, items = np.flatnonzero(~is_item), np.flatnonzero(is_item)
    adjacency = np.zeros((count, count))
    adjacency[np.ix_(users, items)] = table
    adjacency = adjacency if directed else adjacency + adjacency.T
    return Graph(compact(adjacency), np.arange(count).astype(str), directed, is_item), users, items


def inverse_power(sums, power):
    return np.maximum(sums, 1) ** -power


def hollow(matrix):
    return matrix - np.diag(matrix.diagonal())


def cosines(table, shrink):
    sizes = np.maximum(table.sum(axis=0), 1)
    return hollow(table.T @ table / (np.sqrt(np.outer(sizes, sizes)) + shrink))


def walks(table, alpha, beta):
    to_item = (table * inverse_power(table.sum(axis=1), 1)[:, None]) ** alpha
    to_user = (table.T * inverse_power(table.sum(axis=0), 1)[:, None]) ** alpha
    return hollow(to_user @ to_item * inverse_power(table.sum(axis=0), beta))


def regressions(table, penalty):
    """Each item's own ridge regression on the others, which EASE's closed form must equal."""
    weights = np.zeros((table.shape[1],) * 2)
    for item in range(table.shape[1]):
        others = np.arange(table.shape[1]) != item
        gram = table[:, others].T @ table[:, others] + penalty * np.eye(others.sum())
        weights[others, item] = np.linalg.solve(gram, table[:, others].T @ table[:, item])
    return weights


def graph_filter(table, rank, alpha):
    shares = inverse_power(table.sum(axis=0), 0.5)
    scaled = inverse_power(table.sum(axis=1), 0.5)[:, None] * table * shares
    vectors = np.linalg.svd(scaled)[2][:rank].T
    return scaled.T @ scaled + alpha * shares[:, None] * (vectors @ vectors.T) / shares


FORMULAS = [
    ("itemknn", {"shrink": 2}, cosines),
    ("rp3beta", {"alpha": 0.7, "beta": 0.4}, walks),
    ("ease", {"penalty": 5}, regressions),
    ("gfcf", {"rank": 3, "alpha": 0.4}, graph_filter),
]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("name", "params", "formula"), FORMULAS)
def test_links_and_likeness_follow_the_formula(name, params, formula, directed):
    table = tastes()
    graph, users, items = user_item_graph(table, directed)
    fitted, weights = registry.create(name, **params).fit(graph, 0), formula(table, **params)
    nodes = np.arange(graph.node_count)
    links, likeness = dense(fitted.link_rows(nodes)), dense(fitted.rows(nodes))
    np.testing.assert_allclose(links[np.ix_(users, items)], table @ weights, atol=1e-4)
    np.testing.assert_allclose(links, links.T, atol=1e-4)
    np.testing.assert_allclose(likeness[np.ix_(items, items)], weights, atol=1e-4)
    if name != "ease":
        np.testing.assert_allclose(likeness[np.ix_(users, users)], formula(table.T, **params), atol=1e-4)


@pytest.mark.parametrize(("name", "params", "formula"), FORMULAS)
def test_with_one_kind_of_node_the_table_is_the_adjacency(name, params, formula):
    arcs = hollow(tastes(45, 45))
    graph = Graph(compact(arcs + np.eye(45)), np.arange(45).astype(str), directed=True)
    fitted = registry.create(name, direction="in", **params).fit(graph, 0)
    np.testing.assert_allclose(
        dense(fitted.link_rows(np.arange(45))), arcs @ formula(arcs, **params), atol=1e-4
    )


def test_each_item_votes_for_its_nearest_only():
    table = tastes()
    graph, _, _ = user_item_graph(table)
    nearest = registry.create("itemknn", neighbors=4, shrink=2).fit(graph, 0).nearest.toarray()
    assert (np.count_nonzero(nearest, axis=1) == 4).all()
    np.testing.assert_allclose(np.sort(nearest)[:, -4:], np.sort(cosines(table, 2))[:, -4:], rtol=1e-5)


@given(st.lists(st.integers(0, 1000), unique=True), st.integers(0, 40))
def test_the_largest_keys_come_first(values, count):
    keys = np.array(values, dtype=np.int64)
    kept = keep_largest(keys, count)
    assert sorted(keys[:kept], reverse=True) == sorted(values, reverse=True)[:count]
    assert sorted(keys) == sorted(values)


def test_solved_ease_is_close_to_exact_ease():
    graph, users, _ = user_item_graph(tastes())
    exact, solved = (registry.create("ease", exact_items=most).fit(graph, 0) for most in (45, 44))
    np.testing.assert_allclose(solved.inverse.diagonal, exact.inverse.diagonal, rtol=0.03)
    new = graph.simple[users].toarray() == 0
    np.testing.assert_allclose(
        solved.link_rows(users)[new], exact.link_rows(users)[new], rtol=0.03, atol=0.005
    )
    restored = registry.create("ease").restore(graph, solved.arrays())
    np.testing.assert_allclose(restored.link_rows(users[:1]), solved.link_rows(users)[:1], atol=1e-6)


def test_iterated_singular_values_are_lapacks():
    table = compact(tastes(400, 300, 0.05, 0.005))
    matrix = normalised(table, compact(table.T))
    left, values, right = singular_triples(matrix, 10, 4, np.random.default_rng(0))
    np.testing.assert_allclose(values, np.linalg.svd(matrix.toarray())[1][:10], atol=1e-3)
    np.testing.assert_allclose(matrix.T @ left, right * values, atol=5e-3)


def test_als_ends_where_its_weighted_loss_is_flat():
    counts = tastes() * np.random.default_rng(0).integers(1, 50, (60, 45))
    graph, _, _ = user_item_graph(counts)
    arrays = registry.create("als", dim=3, alpha=2, penalty=1, iterations=60).fit(graph, 0).arrays()
    users, items = arrays["users"], arrays["items"]
    confidence = 1 + 2 * np.log2(1 + counts / np.median(counts[counts > 0]))
    slope = (confidence * (users @ items.T - (counts > 0))).T @ users + items
    assert np.abs(slope).max() < 0.01


@pytest.mark.parametrize("name", NAMES)
def test_lists_stay_within_a_taste_on_either_side(name):
    graph, users, items = user_item_graph(tastes(inside=0.7, outside=0.01))
    method = registry.create(name, **{"als": {"dim": 3}, "gfcf": {"rank": 3}}.get(name, {}))
    checks.check(method, graph)
    fitted, nodes, taste = method.fit(graph, 0), np.arange(graph.node_count), np.empty(graph.node_count)
    taste[users], taste[items] = np.arange(len(users)) % 3, np.arange(len(items)) % 3
    for new_links in (False, True):
        best = top_neighbors(fitted, graph, nodes, 1, new_links=new_links)[0][:, 0]
        assert (graph.is_item[best] == graph.is_item ^ new_links).all()
        assert (taste[best] == taste).mean() > 0.95


@pytest.mark.parametrize("name", NAMES)
def test_a_newcomer_gets_the_scores_of_a_user_with_the_same_items(name):
    table = tastes()
    graph, users, items = user_item_graph(table)
    fitted = registry.create(name, **({"dim": 3, "iterations": 60} if name == "als" else {})).fit(graph, 0)
    twin = Newcomer(items[table[0] > 0], False, None, users[:1], np.ones(1))
    np.testing.assert_allclose(
        fitted.newcomer(twin, "new_links"), dense(fitted.link_rows(users[:1]))[0], atol=1e-3
    )


@pytest.mark.parametrize("directed", [False, True])
def test_recent_counts_each_edge_by_the_share_of_edges_that_came_later(directed):
    times = compact(sparse.coo_array(([10, 900, 20, 20], ([0, 0, 1, 2], [1, 3, 2, 3])), shape=(4, 4)))
    times = times if directed else compact(times + times.T)
    graph = Graph(times.sign(), np.array(list("abcd")), directed, times=times.data.astype(float))
    method = registry.create("recent", span=0.5)
    first, middle, last = np.exp(-np.array([0.75, 0.25, 0]) / 0.5)
    expected = [first + last, first + middle, 2 * middle, middle + last]
    np.testing.assert_allclose(method.fit(graph, 0).link_rows(np.array([1]))[0], expected, rtol=1e-6)
    assert method.obstacle(graph, "new_links") is None
    assert "times" in method.obstacle(replace(graph, times=None), "new_links")

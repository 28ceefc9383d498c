import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodebench.errors import NodebenchError
from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.pairs import pair_walks
from nodebench.methods import registry
from nodebench.methods.contract import dense
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.ranking import top_neighbors

edge_lists = st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), min_size=1, max_size=50)


def every_pair(n):
    nodes = np.arange(n, dtype=np.int32)
    return np.repeat(nodes, n), np.tile(nodes, n)


def formulas(graph):
    a = graph.simple.toarray().astype(float)
    k = a.sum(1)
    cn, pa, three = a @ a, np.outer(k, k), a @ a @ a
    shared = a[:, k > 1]
    aa, ra = shared / np.log(k[k > 1]) @ shared.T, shared / k[k > 1] @ shared.T
    union = np.add.outer(k, k) - cn
    return [
        ("cn", {}, cn),
        ("jaccard", {}, np.divide(cn, union, out=np.zeros_like(cn), where=union > 0)),
        ("aa", {}, aa),
        ("ra", {}, ra),
        ("pa", {}, pa),
        ("lp", {}, cn + 0.001 * three),
        ("mlnp", {}, aa * ra * pa + 0.001 * three),
        ("mlnp", {"maara": "sum", "alpha": 0.5}, (aa + ra) * pa + 0.5 * three),
        ("katz", {}, np.linalg.inv(np.eye(len(a)) - 0.001 * a)),
        ("katz", {"beta": 0.01}, np.linalg.inv(np.eye(len(a)) - 0.01 * a)),
    ]


def assert_formulas_hold(graph):
    n = graph.node_count
    apart = ~np.eye(n, dtype=bool)
    for name, params, expected in formulas(graph):
        fitted = registry.create(name, **params).fit(graph, 0)
        for scores in (dense(fitted.rows(np.arange(n))), fitted.pairs(*every_pair(n)).reshape(n, n)):
            assert scores.dtype == np.float32
            np.testing.assert_allclose(scores[apart], expected[apart], rtol=1e-5, atol=1e-12, err_msg=name)


@given(edge_lists, st.booleans())
def test_rows_and_pairs_follow_the_dense_formulas(edges, directed):
    assert_formulas_hold(Graph.from_pairs(edges, directed=directed))


def test_the_formulas_hold_where_rows_are_sparse_and_threads_share_the_pairs():
    with threads.limit(2):
        assert_formulas_hold(Graph.from_pairs(nx.watts_strogatz_graph(300, 4, 0.1, seed=1).edges))


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("jaccard", nx.jaccard_coefficient),
        ("aa", nx.adamic_adar_index),
        ("ra", nx.resource_allocation_index),
        ("pa", nx.preferential_attachment),
    ],
)
def test_pairs_match_networkx(name, oracle):
    network = nx.powerlaw_cluster_graph(80, 3, 0.5, seed=2)
    sources, targets, expected = map(np.array, zip(*oracle(network), strict=True))
    scores = registry.create(name).fit(Graph.from_pairs(network.edges), 0).pairs(sources, targets)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_few_pairs_beside_hubs_get_their_weighted_walks(seed):
    rng = np.random.default_rng(seed)
    spokes = [(hub, leaf) for hub in (0, 1) for leaf in range(600) if rng.random() < 0.7]
    graph = Graph.from_pairs([*spokes, *rng.integers(600, size=(900, 2))], nodes=range(600))
    sources, targets = rng.integers(600, size=(2, 200))
    weights, a = rng.random(600), graph.simple.toarray()
    walks = pair_walks.PairWalks(graph.simple, sources, targets)
    expected = ((a * weights) @ (a * weights) @ a)[sources, targets]
    np.testing.assert_allclose(walks.three_steps(weights), expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["cn", "lp", "mlnp"])
def test_a_long_chain_is_ranked_in_one_sparse_batch(name):
    graph = Graph.from_pairs(nx.path_graph(20_000).edges)
    fitted, nodes = registry.create(name).fit(graph, 0), np.arange(20_000, dtype=np.int32)
    assert list(fitted.batches(nodes)) == [slice(0, 20_000)]
    assert fitted.rows(nodes).nnz <= 7 * 20_000
    assert set(top_neighbors(fitted, graph, nodes, 2)[0][100]) == {98, 102}


def test_batches_cover_the_queries_and_stay_small_around_a_hub():
    fitted = registry.create("cn").fit(Graph.from_pairs(nx.star_graph(4000).edges), 0)
    nodes = np.arange(4001)
    batches = [nodes[span] for span in fitted.batches(nodes)]
    assert np.array_equal(np.concatenate(batches), nodes)
    assert max(map(len, batches)) < 600
    assert list(fitted.batches(nodes[:0])) == []


@pytest.mark.parametrize("beta", [0.25, 0.3])
def test_katz_refuses_a_beta_at_or_above_the_limit(beta):
    with pytest.raises(NodebenchError, match=r"below 0\.25, which is 1 / spectral radius"):
        registry.create("katz", beta=beta).fit(Graph.from_pairs(nx.star_graph(16).edges), 0)


def test_katz_is_exact_just_below_the_limit():
    graph = Graph.from_pairs(nx.karate_club_graph().edges)
    a = graph.simple.toarray().astype(float)
    beta = 0.99 / np.linalg.eigvalsh(a)[-1]
    scores = registry.create("katz", beta=beta).fit(graph, 0).rows(np.arange(34))
    np.testing.assert_allclose(scores, np.linalg.inv(np.eye(34) - beta * a) - np.eye(34), rtol=1e-3)


def test_katz_takes_beta_as_a_share_of_its_limit():
    star = Graph.from_pairs(nx.star_graph(16).edges)
    by_share, by_beta = (
        registry.create("katz", **params).fit(star, 0) for params in ({"reach": 0.8}, {"beta": 0.2})
    )
    np.testing.assert_allclose(by_share.rows(np.arange(17)), by_beta.rows(np.arange(17)), rtol=2e-3)


@pytest.mark.parametrize("name", ["cn", "jaccard", "ra", "lp", "mlnp"])
def test_a_newcomer_with_a_known_nodes_neighbours_gets_that_nodes_row(name):
    graph = Graph.from_pairs(nx.karate_club_graph().edges)
    fitted, neighbors = registry.create(name).fit(graph, 0), graph.simple[[2]].indices
    row = fitted.newcomer(Newcomer(neighbors, False, None, neighbors, neighbors), "similar")
    np.testing.assert_allclose(row, dense(fitted.rows(np.array([2])))[0], rtol=1e-6)


def test_katz_lowers_its_default_on_a_dense_graph():
    n = 1100
    complete = Graph(compact(np.ones((n, n))), np.arange(n).astype(str), directed=False)
    beta = 0.5 / (n - 1)
    expected = np.linalg.inv(np.eye(n) - beta * (1 - np.eye(n)))[0, 1:]
    scores = registry.create("katz").fit(complete, 0).rows(np.array([0]))
    np.testing.assert_allclose(scores[0, 1:], expected, rtol=1e-3)

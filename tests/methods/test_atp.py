import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.linalg.products import as_table
from nodebench.kernels.pairs import trueskill
from nodebench.methods import reuse
from nodebench.methods.embeddings import _cycles, _hierarchy, atp
from nodebench.methods.embeddings.atp import ATP, ENTRIES, reach_matrix

seeds = st.integers(0, 10_000)


def random_edges(seed, most=14):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(3, most))
    linked = (rng.random((size, size)) < rng.uniform(1, 3) / size) & ~np.eye(size, dtype=bool)
    linked[0, 1] = True
    return size, *np.nonzero(linked), rng


def as_matrix(size, sources, targets):
    return compact(sparse.coo_array((np.ones(len(sources)), (sources, targets)), shape=(size, size)))


def dense_m(dag, entries="log", transposed=False):
    size = dag.shape[0]
    return reach_matrix(dag, ENTRIES[entries], transposed).times(as_table(np.eye(size)))[:, :size]


def citations(size=60):
    edges = nx.gnm_random_graph(size, 2 * size, seed=2).edges
    return Graph.from_pairs([(max(edge), min(edge)) for edge in edges], directed=True)


def test_one_game_between_new_players():
    means, variances = np.full(2, 25.0), np.full(2, (25 / 3) ** 2)
    trueskill.play(np.array([1], np.int32), np.array([0], np.int32), means, variances)
    assert means == pytest.approx([29.396, 20.604], abs=1e-3)
    assert np.sqrt(variances) == pytest.approx([7.171, 7.171], abs=1e-3)


def test_skill_follows_a_hierarchy():
    sources, targets = np.array(np.triu_indices(8, 1), dtype=np.int32)
    assert np.corrcoef(_hierarchy.skill(8, sources, targets, np.random.default_rng(0)), range(8))[0, 1] > 0.95


def agony(size, sources, targets):
    ranks = _hierarchy.agony_ranks(size, sources, targets)
    return np.maximum(0, ranks[sources] - ranks[targets] + 1).sum()


@pytest.mark.parametrize("length", [2, 3, 10])
def test_a_cycle_has_its_length_in_agony(length):
    assert agony(length, np.arange(length), np.roll(np.arange(length), -1)) == length


@given(seeds)
def test_agony_is_the_optimum_of_the_linear_programme(seed):
    size, sources, targets, _ = random_edges(seed, most=60)
    count = len(sources)
    constraints = np.hstack([np.eye(size)[sources] - np.eye(size)[targets], -np.eye(count)])
    best = optimize.linprog(np.r_[np.zeros(size), np.ones(count)], constraints, -np.ones(count))
    assert agony(size, sources, targets) == round(best.fun)


def delete_one_by_one(sources, targets, choose):
    edges = list(zip(sources.tolist(), targets.tolist(), strict=True))
    graph = nx.DiGraph(edges)
    while len(component := max(nx.strongly_connected_components(graph), key=len)) > 1:
        graph.remove_edges_from(list(choose(graph.subgraph(component))))
    return [not graph.has_edge(*edge) for edge in edges]


@given(seeds)
def test_the_three_strategies_match_their_definitions(seed):
    size, sources, targets, rng = random_edges(seed, most=25)
    places, priorities = rng.permutation(size), rng.integers(0, 4, len(sources))
    order = {edge: (priorities[k], k) for k, edge in enumerate(zip(sources, targets, strict=True))}
    strategies = [
        (_cycles.greedy, priorities, lambda part: [max(part.edges, key=order.get)]),
        (_cycles.forward, places, lambda part: part.out_edges(max(part, key=places.__getitem__))),
        (_cycles.backward, places, lambda part: part.in_edges(min(part, key=places.__getitem__))),
    ]
    for strategy, scores, choose in strategies:
        assert strategy(size, sources, targets, scores).tolist() == delete_one_by_one(
            sources, targets, choose
        )


@given(seeds)
def test_voting_leaves_an_acyclic_subgraph_and_then_nothing_to_do(seed):
    size, sources, targets, rng = random_edges(seed)
    adjacency = compact(as_matrix(size, sources, targets) + sparse.eye_array(size))
    dag = _cycles.acyclic(adjacency, rng)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(dag))
    assert dag.nnz and (dag > adjacency).nnz == 0
    assert (_cycles.acyclic(dag, rng) != dag).nnz == 0


def test_voting_removes_the_edges_that_go_against_a_hierarchy():
    layers = [(low, high) for low in range(20) for high in range(20) if high // 4 == low // 4 + 1]
    dag = _cycles.acyclic(
        as_matrix(20, *np.array([*layers, (17, 0), (13, 5), (19, 9)]).T), np.random.default_rng(0)
    )
    assert sorted(nx.DiGraph(dag).edges) == layers


def test_an_undirected_graph_is_oriented_towards_its_hubs():
    graph = Graph.from_pairs(nx.barabasi_albert_graph(200, 3, seed=0).edges)
    sources, targets = _cycles.acyclic(graph.adjacency, np.random.default_rng(0)).nonzero()
    assert len(sources) > 0.95 * graph.edge_count
    assert np.mean(graph.degrees[sources] <= graph.degrees[targets]) > 0.95


def test_levels_are_longest_paths():
    m = dense_m(Graph.from_pairs(["ab", "bc", "ac"], directed=True).adjacency)
    assert np.allclose(m, [[0, np.log(np.e + 1), np.log(np.e + 2)], [0, 0, np.log(np.e + 1)], [0, 0, 0]])


@pytest.mark.parametrize(("entries", "value"), [("constant", 1), ("linear", 3), ("harmonic", 11 / 6)])
def test_other_entries(entries, value):
    path = Graph.from_pairs(["ab", "bc", "cd"], directed=True).adjacency
    assert dense_m(path, entries)[0, 3] == pytest.approx(value)


@pytest.mark.parametrize("budget", [0, 1 << 30])
def test_the_matrix_matches_networkx(budget, monkeypatch):
    monkeypatch.setattr(atp, "KEPT_BYTES", budget)
    dag = citations(300).adjacency
    oracle = nx.DiGraph(dag)
    levels = {node: level for level, nodes in enumerate(nx.topological_generations(oracle)) for node in nodes}
    expected = np.zeros(dag.shape)
    for source, target in nx.transitive_closure_dag(oracle).edges:
        expected[source, target] = np.log(np.e + levels[target] - levels[source])
    assert np.allclose(dense_m(dag), expected)
    assert np.allclose(dense_m(dag, transposed=True), expected.T)


def test_the_observed_objective_reaches_a_stationary_point():
    graph = citations()
    fitted = ATP(dim=8, objective="observed", tolerance=1e-7, iterations=300).fit(graph, 0)
    m, s, t = dense_m(graph.adjacency), fitted.source.vectors, fitted.target.vectors
    misses, mask = (m - s @ t.T) * (m > 0), m > 0
    loss = (misses**2).sum() + 0.1 * (mask.sum(1) @ (s**2).sum(1) + mask.sum(0) @ (t**2).sum(1))
    assert fitted.curves["loss"][-1] == pytest.approx(loss, rel=1e-4)
    assert np.allclose(misses @ t, 0.1 * mask.sum(1)[:, None] * s, atol=0.02)
    assert np.allclose(misses.T @ s, 0.1 * mask.sum(0)[:, None] * t, atol=0.02)


@pytest.mark.parametrize("objective", ["nmf", "observed"])
def test_sinks_have_no_source_vector_and_sources_no_target_vector(objective):
    graph = citations()
    fitted = ATP(dim=40, objective=objective).fit(graph, 0)
    assert fitted.source.vectors.shape == fitted.target.vectors.shape == (graph.node_count, 40)
    assert np.array_equal(fitted.source.vectors.any(axis=1), graph.adjacency.sum(axis=1) > 0)
    assert np.array_equal(fitted.target.vectors.any(axis=1), graph.adjacency.sum(axis=0) > 0)


@pytest.mark.parametrize("direction", ["in", "out"])
def test_links_score_along_the_edges_as_written(direction):
    graph = citations()
    fitted, (sources, targets) = ATP(dim=32, direction=direction).fit(graph, 0), graph.adjacency.nonzero()
    assert fitted.pairs(sources, targets).mean() > 1 > 5 * fitted.pairs(targets, sources).mean()


def test_cycles_are_broken_once_for_all_dims(monkeypatch):
    calls = []
    monkeypatch.setattr(atp, "acyclic", lambda *given: calls.append(1) or _cycles.acyclic(*given))
    graph = citations()
    with reuse.scope():
        widths = [ATP(dim=dim).fit(graph, 0).vectors.shape[1] for dim in (4, 8)]
    assert (widths, len(calls)) == ([8, 16], 1)

import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nodebench import datasets
from nodebench.graph import Dataset, Events, Features, Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.pairs import evidence
from nodebench.methods import checks, registry
from nodebench.methods.candidates import link_candidates
from nodebench.methods.combined import _lookalikes, _ranker
from nodebench.methods.combined._describer import Describer, Lists
from nodebench.methods.combined._history import History, folds
from nodebench.methods.combined._lookalikes import Attributes
from nodebench.methods.combined._ranker import Examples, Ranker
from nodebench.methods.combined.stack import Stack
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks.links.protocol import Links


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limit(1):
        yield


def quick(**params):
    return Stack(**{"lists": 1000, "trees": 20, "hidden": 0, "samples": 2000, "candidates": 60} | params)


def figures(method, graph, **protocol):
    dataset, links = Dataset(graph), Links(**protocol)
    return links.summarise(links.evaluate(dataset, method.fit(links.training_graph(dataset), 0)))["test"]


def graph_of(sources, targets, *, first_item=None, directed=False, weights=None, times=None):
    """A repeated pair keeps its first row, and loops are dropped."""
    n = int(max(sources.max(), targets.max())) + 1
    ends = np.array([sources, targets]) if directed else np.sort([sources, targets], axis=0)
    rows = np.unique(ends[0] * n + ends[1], return_index=True)[1]
    rows = rows[sources[rows] != targets[rows]]

    def matrix(values):
        arcs = sparse.coo_array((values[rows], tuple(ends[:, rows])), shape=(n, n))
        return compact(arcs if directed else arcs + arcs.T)

    adjacency = matrix(np.ones(len(sources)) if weights is None else weights)
    is_item = None if first_item is None else np.arange(n) >= first_item
    times = None if times is None else matrix(times + 1).data.astype(float)
    return Graph(adjacency, np.arange(n).astype(str).astype(object), directed, is_item, times)


def shoppers():
    """Users 0-149 and items 150-249. A node's taste is its number modulo 5."""
    rng = np.random.default_rng(0)
    users = rng.integers(150, size=1200)
    return graph_of(users, 150 + users % 5 + 5 * rng.integers(20, size=1200), first_item=150)


@pytest.fixture(scope="module")
def shop():
    graph = shoppers()
    return graph, quick().fit(graph, 0)


def describer(graph):
    attributes = Attributes.of(graph, np.random.default_rng(0))
    return Describer(History.of(graph), np.zeros((graph.node_count, 16), np.float16), attributes)


small_graphs = st.builds(
    Graph.from_pairs,
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=40),
    directed=st.booleans(),
)


@given(small_graphs)
def test_the_evidence_follows_the_matrix_formulas(graph):
    n, links, degrees = graph.node_count, graph.simple.toarray(), np.maximum(graph.degrees, 1)
    described = describer(graph).described(Lists.of_pairs(*np.divmod(np.arange(n * n), n))).reshape(n, n, -1)
    others, walk = 1 - np.eye(n), links / degrees[:, None]
    common, two_steps = links @ links * others, walk @ walk * others
    squared_cosines = (links @ links) ** 2 / np.outer(degrees, degrees)
    three_steps = two_steps @ walk
    four_steps = (three_steps * others * (1 - links)) @ walk
    expected = {
        evidence.COMMON_NEIGHBORS: common,
        evidence.ARRIVING: two_steps,
        evidence.ARRIVING + 2: three_steps,
        evidence.ARRIVING + 4: four_steps,
        evidence.ONWARD + 2: four_steps,
        evidence.VOTES: (squared_cosines * others) @ links,
        evidence.VOTES + 2: common @ links,
        evidence.RESEMBLANCE: (links[:, :, None] * squared_cosines).max(axis=1),
    }
    unlinked = others * (1 - links) > 0
    for column, values in expected.items():
        np.testing.assert_allclose(described[:, :, column][unlinked], values[unlinked], rtol=1e-4, atol=1e-7)


@given(small_graphs)
def test_a_long_shortlist_holds_every_candidate_once(graph):
    nodes, candidates = np.arange(graph.node_count), link_candidates(graph)
    for source, listed in enumerate(describer(graph).shortlists(nodes, len(nodes))):
        with_edges = listed[(listed >= 0) & (graph.degrees[listed] > 0)]
        assert sorted(with_edges) == nodes[candidates.allows(np.full(len(nodes), source), nodes)].tolist()


def test_the_rankers_gradients_are_those_of_its_loss():
    rng = np.random.default_rng(0)
    truth, listed = np.array([1, 0, 1, 0, 1, 0, 0, 0], bool), np.array([1, 1, 1, 1, 0, 1, 1, 0], bool)
    batch = Examples(rng.normal(size=(8, 3)), np.array([5, 3]), truth, listed, rng.random(8), rng.random(8))
    ranker = Ranker.untrained(batch.features, rng)
    ranker = Ranker(*ranker[:2], *(rng.normal(0, 0.2, array.shape) for array in ranker.learnt))

    def loss():
        scores = ranker._forward(batch.features)[0] + batch.offsets
        softmax = (2 * np.log(np.exp(scores[:4]).sum()) - scores[0] - scores[2]) / np.sqrt(2)
        logistic = batch.weights @ (np.logaddexp(0, scores) - truth * scores)
        return (softmax + _ranker.PAIR_LOSS_WEIGHT * logistic) / 2

    for array, gradient in zip(ranker.learnt, ranker.gradients(batch), strict=True):
        before, nudge = loss(), 1e-8 * rng.normal(size=array.shape)
        array += nudge
        assert loss() - before == pytest.approx((gradient * nudge).sum(), rel=1e-3)


def test_lists_are_the_best_of_the_scores_that_pairs_get(shop):
    graph, fitted = shop
    users = np.arange(20)
    offered, scores = top_neighbors(fitted, graph, users, 3, new_links=True)
    np.testing.assert_allclose(fitted.pairs(np.repeat(users, 3), offered.ravel()), scores.ravel(), rtol=1e-4)
    whole = fitted.link_rows(users) * (graph.simple[users].toarray() == 0)
    np.testing.assert_allclose(np.sort(whole)[:, :-4:-1], scores, rtol=1e-4)
    assert not whole[:, ~graph.is_item].any()


def test_a_list_can_be_longer_than_the_shortlist(shop):
    graph, fitted = shop
    offered = top_neighbors(fitted, graph, np.array([0]), 1000, new_links=True)[0]
    assert (offered >= 0).sum() == 100 - graph.degrees[0]


@pytest.mark.parametrize("new_links", [False, True])
def test_both_sides_get_nodes_of_their_taste(shop, new_links):
    graph, fitted = shop
    nodes = np.flatnonzero(graph.degrees)
    best = top_neighbors(fitted, graph, nodes, 3, new_links=new_links)[0]
    assert (graph.is_item[best] == graph.is_item[nodes, None] ^ new_links).all()
    assert (best % 5 == nodes[:, None] % 5).mean() > 0.98


def test_a_new_user_gets_items_of_their_taste(shop):
    scores = shop[1].newcomer(
        Newcomer(np.array([152, 157]), False, None, np.array([2]), np.ones(1)), "new_links"
    )
    assert set(np.flatnonzero(scores)) == set(range(152, 250, 5))


def test_threads_change_no_score(shop):
    graph, fitted = shop
    nodes = np.arange(graph.node_count)
    alone = fitted.likely_links(nodes, 5).toarray()
    with threads.limit(3):
        np.testing.assert_allclose(quick().fit(graph, 0).likely_links(nodes, 5).toarray(), alone, rtol=1e-3)


def test_nothing_is_learnt_from_a_sparse_random_graph():
    graph = Graph.from_pairs(nx.gnm_random_graph(3000, 4500, seed=0).edges)
    found = figures(quick(rank=16), graph)
    assert found["auc"] == pytest.approx(0.5, abs=0.06)
    assert found["recall_at_20"] < 0.025


def test_direction_is_learnt():
    rng = np.random.default_rng(0)
    fitted = quick().fit(
        graph_of(rng.integers(100, size=1000), rng.integers(100, 200, size=1000), directed=True), 0
    )
    sources, targets = np.arange(100), np.arange(100, 200)
    assert (fitted.pairs(sources, targets) > fitted.pairs(targets, sources)).mean() > 0.95


def test_links_that_are_returned_are_found():
    sources, targets = np.random.default_rng(0).integers(400, size=(2, 1200))
    graph = graph_of(np.append(sources, targets), np.append(targets, sources), directed=True)
    assert figures(quick(), graph)["recall_at_20"] > 0.8


def test_times_show_what_comes_next():
    """Each user takes ten items in a row, so without the order either end could be next."""
    rng, users, steps = np.random.default_rng(0), *np.divmod(np.arange(3000), 10)
    items = 300 + (rng.integers(100, size=300)[users] + steps) % 100
    graph = graph_of(users, items, first_item=300, times=steps + rng.integers(50, size=300)[users])
    assert figures(quick(), graph, kind="latest")["ndcg_at_20"] > 0.95


def test_weights_tell_a_users_taste_from_stray_clicks():
    rng, users, slots = np.random.default_rng(0), *np.divmod(np.arange(600 * 12), 12)
    heavy = slots < 4
    tastes = np.where(heavy, users % 30, rng.integers(30, size=len(users)))
    items = 600 + tastes + 30 * rng.integers(15, size=len(users))
    graph = graph_of(users, items, first_item=600, weights=np.where(heavy, 50.0, 1))
    weighted, blind = (
        figures(quick(candidates=160), each)["recall_at_20"] for each in (graph, graph.unweighted())
    )
    assert weighted > blind + 0.1


@pytest.mark.parametrize("two_sided", [False, True])
def test_a_node_with_features_and_no_edge_gets_answers(two_sided):
    rng, graph = (
        np.random.default_rng(0),
        replace(shoppers(), is_item=np.arange(250) >= 150 if two_sided else None),
    )
    has_edges = sparse.diags_array((np.arange(250) >= 10).astype(float))
    values = np.eye(5)[np.arange(250) % 5] + rng.normal(0, 0.1, (250, 5))
    adjacency = compact(has_edges @ graph.adjacency @ has_edges)
    graph = replace(graph, adjacency=adjacency, features=Features(values.astype(np.float32)))
    best = top_neighbors(quick().fit(graph, 0), graph, np.arange(10), 3, new_links=True)[0]
    assert (best % 5 == np.arange(10)[:, None] % 5).mean() > 0.9


def test_lookalikes_are_nearest_by_cosine_even_when_sought_in_groups(monkeypatch):
    rng = np.random.default_rng(0)
    values = 5 * rng.normal(size=(4, 8))[np.arange(1200) % 4] + rng.normal(size=(1200, 8))
    graph = replace(Graph.from_pairs([], nodes=range(1200)), features=Features(values.astype(np.float32)))
    exact = Attributes.of(graph, rng)
    cosines = exact.vectors.astype(float) @ exact.vectors.T - 2 * np.eye(1200)
    np.testing.assert_allclose(
        cosines[np.arange(1200), exact.lookalikes[:, 0]], cosines.max(axis=1), atol=0.002
    )
    monkeypatch.setattr(_lookalikes, "MOST_COMPARED", 600)
    assert (Attributes.of(graph, rng).lookalikes[:, 0] == exact.lookalikes[:, 0]).mean() > 0.8


@pytest.mark.parametrize(("first_item", "future"), [(None, True), (30, True), (None, False)])
def test_a_fold_shows_nothing_of_its_hidden_edges(first_item, future):
    rng = np.random.default_rng(0)
    sources, targets, times = rng.integers(30, size=900), rng.integers(30, 60, size=900), np.arange(900.0)
    graph = graph_of(sources, targets, first_item=first_item, times=times)
    graph = replace(graph, repeats=Events(sources, targets, times, np.ones(900)))
    for fold in folds(History.of(graph), future, rng):
        shown, hidden = fold.shown.events, fold.hidden.events
        assert len(hidden.times)
        assert not fold.shown.matrix(both_ways=True)[hidden.sources, hidden.targets].any()
        same_clock = shown.sources[:, None] == hidden.sources if first_item else True
        assert not future or not (same_clock & (shown.times[:, None] > hidden.times)).any()


def test_where_new_edges_come_from_new_nodes_it_practises_on_random_ones():
    papers = np.repeat(np.arange(10, 200), 3)
    graph = graph_of(papers, np.random.default_rng(0).integers(papers), directed=True, times=papers)
    first = next(folds(History.of(graph), True, np.random.default_rng(0)))
    assert first.hidden.events.times.min() < 100


def test_every_kind_of_input_at_once_keeps_the_contract():
    rng = np.random.default_rng(0)
    sources, targets, times = rng.integers(20, size=(3, 150))
    graph = graph_of(sources, targets, directed=True, weights=rng.lognormal(0, 8, 150), times=times)
    checks.check(quick(lists=100), replace(graph, features=Features(rng.random((20, 3), dtype=np.float32))))


def test_a_complete_graph_has_no_new_links():
    graph = Graph.from_pairs(nx.complete_graph(5).edges)
    fitted = Stack().fit(graph, 0)
    assert np.isfinite(fitted.pairs(*np.triu_indices(5, 1))).all()
    assert (top_neighbors(fitted, graph, np.arange(5), 3, new_links=True)[0] == -1).all()


def test_answering_needs_no_training_library():
    modules = ["combined.stack", "recommenders.als", "recommenders.ease", "recommenders.gfcf"]
    imports = ", ".join(f"nodebench.methods.{name}" for name in modules)
    check = "assert not {'sklearn', 'torch', 'implicit', 'lightgbm'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys, {imports}; {check}"], check=True)


def test_stack_beats_resource_allocation_on_usair(mirror):
    graph = datasets.load("usair").dataset.graph
    assert figures(quick(trees=60), graph)["auc"] > figures(registry.create("ra"), graph)["auc"] + 0.005

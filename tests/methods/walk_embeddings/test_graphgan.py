import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax

from nodebench.graph import Graph
from nodebench.kernels.pairs.logistic import BIAS, Model
from nodebench.kernels.walks.random_walks import END
from nodebench.methods.embeddings import graphgan
from nodebench.methods.embeddings.graphgan import GraphGan, generate, judged_pairs, rewarded_pairs

KARATE = Graph.from_pairs([*nx.karate_club_graph().edges, (34, 35)])


def player(nodes):
    model, rng = Model.zeros(nodes, 4), np.random.default_rng(0)
    model.table[:, :4], model.scalars[:, BIAS] = rng.normal(0, 0.6, (nodes, 4)), rng.normal(0, 0.5, nodes)
    return model


def graph_softmax(graph, model, root, back_to_root=True):
    """Each node's probability, and the tree, from the definition."""
    tree = nx.bfs_tree(nx.from_scipy_sparse_array(graph.adjacency), root, sort_neighbors=sorted)
    scores = (model.table @ model.table.T + model.scalars[:, BIAS]).astype(float)

    def chance(here, there):
        options = [
            *tree.successors(here),
            *(up for up in tree.predecessors(here) if back_to_root or up != root),
        ]
        return softmax(scores[here, options])[options.index(there)] if there in options else 0

    chances = np.zeros(graph.node_count)
    for node in set(tree) - {root}:
        path = nx.shortest_path(tree, root, node)
        chances[node] = np.prod([chance(*step) for step in nx.utils.pairwise([*path, path[-2]])])
    return chances, tree


def test_generated_paths_follow_the_graph_softmax():
    model, roots = player(36), np.int32([0, 16, 34, 26])
    _, listed = generate(KARATE.adjacency, model, roots, 20_000, (0,))
    text = " ".join(map(str, listed.tolist()))
    paths = [tuple(map(int, path.split()))[::-1] for path in text.split(str(END)) if path.strip()]
    for root in roots.tolist():
        chances, tree = graph_softmax(KARATE, model, root)
        assert chances.sum() == pytest.approx(1)
        own = [path for path in paths if path[0] == root]
        np.testing.assert_allclose(
            np.bincount([path[-1] for path in own], minlength=36) / 20_000, chances, atol=0.012
        )
        assert all(nx.is_path(tree, path) for path in set(own))


def test_fakes_lie_beyond_the_neighbours_and_a_stuck_root_is_skipped():
    # Node 0 reaches 1..300, each of which leads on to two more nodes. Node 301's only neighbour is not a leaf.
    graph = Graph.from_pairs(
        [(0 if node <= 300 else (node - 1) % 300 + 1, node) for node in range(1, 901)] + [(901, 902)]
    )
    model, matrix = player(903), graph.adjacency
    drawn = [generate(matrix, model, np.int32([0, 301, 901]), 1, (seed,))[0] for seed in range(60)]
    chances, _ = graph_softmax(graph, model, 0, back_to_root=False)
    counts = np.bincount(np.concatenate([fakes[:300] for fakes in drawn]), minlength=903)
    assert not counts[:301].any()
    assert (abs(counts - 18_000 * chances) <= 5 * np.sqrt(18_000 * chances) + 2).all()

    pairs = judged_pairs(matrix, drawn[0])
    assert set(pairs.left) == {0, 301}
    assert (matrix[pairs.left, pairs.right] == pairs.label).all()
    assert pairs.label.sum() == 301 == len(pairs.label) / 2


def test_the_generator_is_rewarded_by_the_discriminator_within_two_positions():
    model = player(6)
    model.scalars[5, BIAS] = 50
    pairs = rewarded_pairs(np.int32([END, 3, 2, 1, 0, END, END, 5, 4, END, END]), model, batch=2)
    near = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (4, 5)]
    assert sorted(zip(pairs.left, pairs.right, strict=True)) == sorted(near + [pair[::-1] for pair in near])
    scores = (model.table @ model.table.T + model.scalars[:, BIAS])[pairs.left, pairs.right]
    np.testing.assert_allclose(pairs.weight, np.logaddexp(0, scores.clip(-10, 10)) / 2, rtol=1e-5)


def test_the_game_starts_from_deepwalk_and_both_players_shape_the_result(monkeypatch):
    method = GraphGan(dim=8, epochs=3, passes=5)
    start, fitted = method.pretraining().fit(KARATE, 0).vectors, method.fit(KARATE, 0)
    np.testing.assert_allclose(GraphGan(dim=8, rate=1e-6).fit(KARATE, 0).vectors, start, atol=1e-3)
    assert abs(fitted.vectors - start).mean() > 0.02
    assert fitted.curves["generator_loss"][-1] < fitted.curves["generator_loss"][0]

    monkeypatch.setattr(graphgan, "judged_pairs", lambda *given: judged_pairs(*given).part(slice(0)))
    assert abs(fitted.vectors - method.fit(KARATE, 0).vectors).max() > 1e-3

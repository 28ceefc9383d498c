import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax

from nodebench.graph import Graph
from nodebench.kernels.pairs.logistic import BIAS, Model
from nodebench.methods.embeddings import graphgan
from nodebench.methods.embeddings.graphgan import GraphGan, generate, judged_pairs, rewarded_pairs, rewards

KARATE = Graph.from_pairs([*nx.karate_club_graph().edges, (34, 35)])


def player(nodes, seed=0):
    model, rng = Model.zeros(nodes, 4), np.random.default_rng(seed)
    model.table[:, :4], model.scalars[:, BIAS] = rng.normal(0, 0.6, (nodes, 4)), rng.normal(0, 0.5, nodes)
    return model


def graph_softmax(graph, model, root, back_to_root=True):
    """Each node's probability, from the definition."""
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
    return chances


def test_generated_nodes_follow_the_graph_softmax():
    model, roots = player(36), np.int32([0, 16, 34, 26])
    _, generated, _ = generate(KARATE.adjacency, model, roots, 20_000, (0,))
    for root, nodes in zip(roots.tolist(), generated, strict=True):
        chances = graph_softmax(KARATE, model, root)
        assert chances.sum() == pytest.approx(1)
        np.testing.assert_allclose(np.bincount(nodes, minlength=36) / 20_000, chances, atol=0.012)


def test_fakes_lie_beyond_the_neighbours_and_a_stuck_root_is_skipped():
    # Node 0 reaches 1..300, each of which leads on to two more nodes. Node 301's only neighbour is not a leaf.
    graph = Graph.from_pairs(
        [(0 if node <= 300 else (node - 1) % 300 + 1, node) for node in range(1, 901)] + [(901, 902)]
    )
    model, matrix = player(903), graph.adjacency
    drawn = [generate(matrix, model, np.int32([0, 301, 901]), 1, (seed,))[0] for seed in range(60)]
    chances = graph_softmax(graph, model, 0, back_to_root=False)
    counts = np.bincount(np.concatenate([fakes[:300] for fakes in drawn]), minlength=903)
    assert not counts[:301].any()
    assert (abs(counts - 18_000 * chances) <= 5 * np.sqrt(18_000 * chances) + 2).all()

    pairs = judged_pairs(matrix, drawn[0])
    assert set(pairs.left) == {0, 301}
    assert (matrix[pairs.left, pairs.right] == pairs.label).all()
    assert pairs.label.sum() == 301 == len(pairs.label) / 2


def test_the_generator_follows_the_gradient_of_its_expected_reward(monkeypatch):
    monkeypatch.setattr(graphgan, "CHUNK_ROOTS", 1)
    generator, discriminator, roots = player(36), player(36, seed=1), np.int32([0, 26])
    judged = np.logaddexp(0, discriminator.table @ discriminator.table.T + discriminator.scalars[:, BIAS])
    _, generated, choices = generate(KARATE.adjacency, generator, roots, 200_000, (0,))
    pairs = rewarded_pairs(choices, rewards(discriminator, roots, generated))
    slopes = np.zeros((36, 4))
    for own, other in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
        np.add.at(slopes, own, pairs.weight[:, None] * generator.table[other, :4])

    def expected_reward(step):
        moved = player(36)
        moved.table[:, :4] += step
        return sum(graph_softmax(KARATE, moved, root) @ judged[root] for root in roots.tolist())

    for direction in (slopes, *np.random.default_rng(0).normal(size=(3, 36, 4))):
        direction = direction / np.linalg.norm(direction)
        change = (expected_reward(0.01 * direction) - expected_reward(-0.01 * direction)) / 0.02
        assert np.sum(slopes * direction) == pytest.approx(change, abs=0.02 * np.linalg.norm(slopes))


def test_the_ablation_is_deepwalk_and_the_discriminator_steers_the_game(monkeypatch):
    method = GraphGan(dim=8, epochs=5, rate=0.01)
    start, fitted = method.pretraining().fit(KARATE, 0).vectors, method.fit(KARATE, 0)
    np.testing.assert_array_equal(GraphGan(dim=8, **GraphGan.ablation).fit(KARATE, 0).vectors, start)
    assert abs(fitted.vectors - start).mean() > 0.02

    # A discriminator that likes all nodes alike must teach the generator nothing.
    monkeypatch.setattr(graphgan, "rewards", lambda *given: np.ones_like(rewards(*given)))
    np.testing.assert_array_equal(method.fit(KARATE, 0).vectors, start)

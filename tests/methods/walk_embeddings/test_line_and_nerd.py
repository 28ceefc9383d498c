import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.simd.rows import new_table
from nodebench.kernels.walks.sampling import stream
from nodebench.kernels.walks.skipgram import Steps
from nodebench.kernels.walks.start_steps import start_steps
from nodebench.methods.embeddings import line
from nodebench.methods.embeddings._walk_starts import train_walk_starts
from nodebench.methods.embeddings.line import Line, reconstruct
from nodebench.methods.embeddings.nerd import Nerd
from nodebench.methods.vectors import unit_rows

WEIGHTS = np.float32([[0, 1, 4, 0], [0, 0, 2, 1], [3, 0, 0, 5], [0, 0, 0, 0]])
LEFT_TO_RIGHT = Graph.from_pairs(
    [(0, 4), (0, 5), (1, 4), (1, 5), (2, 6), (2, 7), (3, 6), (3, 7)], directed=True
)


def test_reconstruction_of_a_path():
    path = Graph.from_pairs([("a", "b"), ("b", "c")])
    np.testing.assert_allclose(reconstruct(path.adjacency, 1000).toarray()[0], [0.7, 1, 0.5], rtol=1e-6)


def test_reconstruction_keeps_hubs_and_the_heaviest_entries_in_any_blocks(monkeypatch):
    monkeypatch.setattr(line, "BLOCK_ENTRIES", 50)
    weights = sparse.random_array((40, 40), density=0.1, rng=0).toarray()
    weights[7] = 0
    out, is_hub = weights.sum(axis=1), np.count_nonzero(weights, axis=1) > 5
    expected = (
        weights
        + weights @ (weights / np.maximum(out, 1e-9)[:, None])
        + np.diag(out + weights.sum(axis=0)) / 10
    )
    expected[expected < np.sort(expected, axis=1)[:, -5, None]] = 0
    expected[is_hub] = weights[is_hub]
    assert is_hub.any()
    np.testing.assert_allclose(reconstruct(compact(weights), 5).toarray(), expected, rtol=1e-5)


@pytest.mark.parametrize("dim", [16, 7])
def test_both_halves_have_length_one(dim):
    vectors = Line(dim=dim).fit(LEFT_TO_RIGHT, 0).vectors
    assert vectors.shape == (8, dim)
    for half in np.hsplit(vectors, [dim // 2]):
        np.testing.assert_allclose(np.linalg.norm(half, axis=1), 1, rtol=1e-5)


def test_second_order_groups_a_bipartite_graph_by_side_and_first_order_does_not():
    graph = Graph.from_pairs(itertools.product(range(10), range(10, 20)))
    first, second = np.hsplit(Line(dim=32, neighbors=0).fit(graph, 0).vectors, 2)
    same_side = np.equal.outer(np.arange(20) < 10, np.arange(20) < 10)
    assert (second @ second.T)[same_side].min() > (second @ second.T)[~same_side].max() + 0.3
    others = same_side & ~np.eye(20, dtype=bool)
    assert (first @ first.T)[~same_side].mean() > (first @ first.T)[others].mean()


def test_without_reconstruction_a_dangling_node_has_no_second_order_half():
    vectors = Line(dim=8, neighbors=0, direction="in").fit(LEFT_TO_RIGHT, 0).vectors
    assert vectors[:, :4].any(axis=1).all()
    assert list(vectors[:, 4:].any(axis=1)) == [True] * 4 + [False] * 4


def test_nerd_walks_alternate_and_start_with_an_edge_drawn_by_weight():
    for kind, weights in zip(Nerd().walk_kinds(compact(WEIGHTS)), (WEIGHTS, WEIGHTS.T), strict=True):
        walks = kind.walks(50_000, stream(0))
        assert walks.shape[1] == 10
        assert weights[walks[:, ::2], walks[:, 1::2]].all()
        assert weights[walks[:, 2::2], walks[:, 1:-1:2]].all()
        first_pairs = np.bincount(4 * walks[:, 0] + walks[:, 1], minlength=16) / len(walks)
        np.testing.assert_allclose(first_pairs, weights.ravel() / weights.sum(), atol=0.008)


@pytest.mark.parametrize("joint", [False, True])
def test_nerd_draws_fresh_noise_for_each_role(joint):
    kind, _ = Nerd(length=2, joint=joint).walk_kinds(compact(WEIGHTS))
    columns, walks = [1, 2, 3] if joint else [1, 3], kind.walks(5000, stream(0))
    steps = Steps.room(5000, 5000 * 6 * len(columns))
    start_steps(walks, kind.stride, kind.offsets, kind.noises, 5, stream(1), steps)
    targets, labels = (
        listed[: steps.spans[-1, -1]].reshape(5000, -1, 6) for listed in (steps.targets, steps.labels)
    )
    assert (steps.inputs == walks[:, 0]).all()
    assert (labels == [1, 0, 0, 0, 0, 0]).all()
    for place, column in enumerate(columns):
        offset, weights = (4, WEIGHTS.sum(axis=0)) if column % 2 else (0, WEIGHTS.sum(axis=1))
        assert (targets[:, place, 0] == offset + walks[:, column]).all()
        noise = np.bincount(targets[:, place, 1:].ravel() - offset, minlength=4) / 25_000
        np.testing.assert_allclose(noise, weights**0.75 / (weights**0.75).sum(), atol=0.012)


def test_left_to_right_edges_change_only_left_sources_and_right_targets():
    table = new_table(16, 8)
    table[:] = before = np.random.default_rng(0).normal(0, 0.1, table.shape).astype(np.float32)
    train_walk_starts(table, Nerd(joint=False).walk_kinds(LEFT_TO_RIGHT.adjacency), 500, 5, 0.025, (0,))
    assert list(np.flatnonzero((table != before).any(axis=1))) == [0, 1, 2, 3, 12, 13, 14, 15]


@pytest.mark.parametrize("direction", ["in", "out"])
def test_nerd_scores_links_as_the_graph_is_written(direction):
    fitted = Nerd(dim=8, direction=direction, joint=False).fit(LEFT_TO_RIGHT, 0)
    assert not fitted.source.vectors[4:].any()
    assert not fitted.target.vectors[:4].any()
    scores, linked = fitted.link_rows(np.arange(4))[:, 4:], LEFT_TO_RIGHT.adjacency.toarray()[:4, 4:] > 0
    assert scores[linked].min() > scores[~linked].max() + 1


@pytest.mark.parametrize("method", [Line(dim=16, neighbors=0), Nerd(dim=16)])
def test_weights_alone_can_make_the_groups(method):
    same = np.equal.outer(np.arange(24) % 2, np.arange(24) % 2)
    graph = Graph.from_pairs(itertools.combinations(range(24), 2))
    graph = replace(graph, adjacency=compact(graph.adjacency * np.where(same, 50, 1)))
    unit = unit_rows(method.fit(graph, 0).vectors)
    assert (unit @ unit.T)[same & ~np.eye(24, dtype=bool)].mean() > (unit @ unit.T)[~same].mean() + 0.1

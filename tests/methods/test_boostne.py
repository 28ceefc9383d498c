import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from sklearn.decomposition import NMF

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.kernels.linalg import nmf
from nodebench.kernels.linalg.products import as_table
from nodebench.methods.embeddings.boostne import BoostNE
from nodebench.methods.embeddings.netmf import NetMF

GRAPH = Graph.from_pairs(nx.planted_partition_graph(6, 50, 0.2, 0.01, seed=1).edges, nodes=["alone"])


def dense(matrix):
    return matrix.times(as_table(np.eye(matrix.size)))[:, : matrix.size]


@pytest.fixture
def levels(monkeypatch):
    """R, U and V of each level, as they are fitted."""
    seen, factorise = [], nmf.factorise

    def watched(matrix, rank, *options):
        left, right, losses = factorise(matrix, rank, *options)
        seen.append((dense(matrix), left[:, :rank], right[:, :rank]))
        return left, right, losses

    monkeypatch.setattr(nmf, "factorise", watched)
    return seen


def test_each_level_fits_what_the_earlier_ones_left(levels):
    fitted = BoostNE(dim=14, levels=3).fit(GRAPH, 0)
    assert [left.shape[1] for _, left, _ in levels] == [5, 5, 4]
    assert np.array_equal(fitted.vectors, np.hstack([left for _, left, _ in levels]))
    assert np.array_equal(levels[0][0], dense(NetMF().proximity(GRAPH, 0)))
    for (matrix, left, right), (rest, next_left, next_right) in pairwise(levels):
        assert min(left.min(), right.min()) >= 0
        assert (rest <= matrix).all()
        assert np.allclose(rest, np.maximum(matrix - left @ right.T, 0), atol=1e-5)
        assert np.linalg.norm(rest - next_left @ next_right.T) < min(
            np.linalg.norm(rest), np.linalg.norm(rest - left @ right.T)
        )
    assert (np.diff(fitted.curves["loss"]) < 1e-3).all()
    assert fitted.vectors.any(axis=1).tolist() == [True] * 300 + [False]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("rank", "thread_count"), [(6, 1), (20, 2)])
def test_the_factorisation_is_as_good_as_scikit_learns(rank, thread_count):
    matrix = NetMF().proximity(GRAPH, 0, math.inf)
    with threads.limit(thread_count):
        left, right, losses = nmf.factorise(matrix, rank, 100, 1e-6, np.random.default_rng(0))
    error = np.linalg.norm(dense(matrix) - left @ right.T)
    assert losses[-1] == pytest.approx(error**2, rel=1e-2)
    assert error < 1.03 * NMF(rank, random_state=0).fit(dense(matrix)).reconstruction_err_

"""Two scores under which the edges of a directed graph should point upward. Graphs are arrays of edge ends."""

import numpy as np
from scipy import sparse

from nodebench.kernels.pairs import trueskill

PASSES = 15
AGREEMENT = 0.95


def skill(size: int, sources: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """TrueSkill's cautious estimate, when each edge is a game that its target wins."""
    means, variances = np.full(size, trueskill.START_MEAN), np.full(size, trueskill.START_VARIANCE)
    for _ in range(PASSES):
        order = rng.permutation(len(sources))
        trueskill.play(sources[order], targets[order], means, variances)
        scores = means - 3 * np.sqrt(variances)
        if np.count_nonzero(scores[sources] <= scores[targets]) >= AGREEMENT * len(sources):
            break
    return scores


def agony_ranks(size: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Integer ranks with the least social agony, the sum over edges u -> v of max(0, r_u - r_v + 1).

    The dual removes as few edges as will balance every node's in- and out-degree: a minimum-cost flow. It is
    solved by the primal-dual method, and the ranks are its potentials.
    """
    from scipy.sparse.csgraph import dijkstra

    excess = np.bincount(sources, minlength=size) - np.bincount(targets, minlength=size)
    ranks, removed = np.zeros(size, dtype=np.int64), np.zeros(len(sources), dtype=bool)
    numbers = sparse.csr_array((np.arange(1, len(sources) + 1), (sources, targets)), shape=(size, size))
    opposite = numbers[targets, sources] - 1
    while excess.any():
        # A removed edge can be put back, which is always cheaper than removing its opposite too.
        open_edges = np.flatnonzero(removed | (opposite < 0) | ~removed[opposite])
        back = removed[open_edges]
        tails = np.where(back, targets[open_edges], sources[open_edges])
        heads = np.where(back, sources[open_edges], targets[open_edges])
        costs = np.where(back, -1, 1) + ranks[tails] - ranks[heads]
        residual = sparse.csr_array((costs.astype(np.float64), (tails, heads)), shape=(size, size))
        distances = dijkstra(residual, indices=np.flatnonzero(excess > 0), min_only=True)
        distances = np.minimum(distances, distances[np.isfinite(distances)].max()).astype(np.int64)
        ranks += distances
        free = costs + distances[tails] == distances[heads]
        tails, heads = tails[free], heads[free]
        used = _route(excess, tails, heads)
        removed[open_edges[free][used]] ^= True
        excess += np.bincount(heads[used], minlength=size) - np.bincount(tails[used], minlength=size)
    return ranks


def _route(excess: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Which arcs of capacity 1 a maximum flow from the excesses to the deficits uses."""
    from scipy.sparse.csgraph import maximum_flow

    source, sink = len(excess), len(excess) + 1
    nodes = np.flatnonzero(excess)
    giving = excess[nodes] > 0
    ends = np.r_[tails, np.where(giving, source, nodes)], np.r_[heads, np.where(giving, nodes, sink)]
    capacities = np.r_[np.ones(len(tails)), np.abs(excess[nodes])].astype(np.int32)
    network = sparse.csr_array((capacities, np.array(ends, dtype=np.int32)), shape=(sink + 1, sink + 1))
    return maximum_flow(network, source, sink).flow[tails, heads] > 0

"""Short walks between given pairs of nodes of an undirected graph.

Pairs are grouped by their end of higher degree, the anchor. Its neighbourhood is spread over a scratch row
once, and each pair then costs only the degree of its other end, so hubs are cheap.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from nodebench.kernels import kernel, threads
from nodebench.kernels.simd.rows import prefetch

# A binary search in a neighbour list costs about as much as this many sequential steps.
SEARCH_COST = 16
PAIRS_PER_THREAD = 1 << 12
PAIRS_AHEAD = 8


@kernel
def _group(
    claims: np.ndarray, sources: np.ndarray, targets: np.ndarray, starts: np.ndarray, slots: np.ndarray
) -> None:
    """Counting sort: `slots[starts[a] : starts[a + 1]]` gets (other end, position) of anchor a's pairs."""
    for pair in range(len(sources)):
        source, target = sources[pair], targets[pair]
        starts[(source if claims[source] >= claims[target] else target) + 2] += 1
    for node in range(2, len(starts)):
        starts[node] += starts[node - 1]
    for pair in range(len(sources)):
        source, target = sources[pair], targets[pair]
        anchor = source if claims[source] >= claims[target] else target
        slot = starts[anchor + 1]
        slots[slot, 0], slots[slot, 1] = source + target - anchor, pair
        starts[anchor + 1] += 1


@kernel
def _two_steps(
    indptr: np.ndarray,
    indices: np.ndarray,
    first: int,
    starts: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    # A byte per node stays in cache on large graphs, and only common neighbours' weights are then fetched.
    marks = np.zeros(len(weights), dtype=np.uint8)
    for group in range(len(starts) - 1):
        if starts[group] == starts[group + 1]:
            continue
        neighbors = indices[indptr[first + group] : indptr[first + group + 1]].view(np.uint32)
        for node in neighbors:
            marks[node] = 1
        for slot in range(starts[group], starts[group + 1]):
            if slot + 2 * PAIRS_AHEAD < len(slots):
                prefetch(indptr, slots[slot + 2 * PAIRS_AHEAD, 0])
                prefetch(indices, indptr[slots[slot + PAIRS_AHEAD, 0]])
                prefetch(indices, indptr[slots[slot + PAIRS_AHEAD, 0] + 1])
            other, total = slots[slot, 0], 0.0
            for edge in range(indptr[other], indptr[other + 1]):
                node = np.uint32(indices[np.uint32(edge)])
                total += float(weights[node * marks[node]]) * marks[node]
            sums[slots[slot, 1]] = total
        for node in neighbors:
            marks[node] = 0


@kernel
def _three_steps(
    indptr: np.ndarray,
    indices: np.ndarray,
    first: int,
    starts: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    scratch = np.zeros(len(weights))
    hubs = np.empty(len(weights), dtype=np.int32)
    for group in range(len(starts) - 1):
        if starts[group] == starts[group + 1]:
            continue
        neighbors = indices[indptr[first + group] : indptr[first + group + 1]]
        # A neighbour with more edges than the group's pairs could look up is searched, not expanded.
        limit, hub_count, expanded = 0, 0, 0
        for other in slots[starts[group] : starts[group + 1], 0]:
            limit += SEARCH_COST * (indptr[other + 1] - indptr[other])
        for middle in neighbors:
            if indptr[middle + 1] - indptr[middle] > limit:
                hubs[hub_count] = middle
                hub_count += 1
                continue
            expanded += indptr[middle + 1] - indptr[middle]
            weight = weights[middle]
            for node in indices[indptr[middle] : indptr[middle + 1]]:
                scratch[node] += weight
        for slot in range(starts[group], starts[group + 1]):
            other, total = slots[slot, 0], 0.0
            for node in indices[indptr[other] : indptr[other + 1]]:
                reaching = scratch[node]
                for hub in hubs[:hub_count]:
                    row = indices[indptr[hub] : indptr[hub + 1]]
                    if row[min(int(np.searchsorted(row, node)), len(row) - 1)] == node:
                        reaching += weights[hub]
                total += reaching * weights[node]
            sums[slots[slot, 1]] = total
        if SEARCH_COST * expanded > len(scratch):
            scratch[:] = 0
            continue
        for middle in neighbors:
            if indptr[middle + 1] - indptr[middle] <= limit:
                for node in indices[indptr[middle] : indptr[middle + 1]]:
                    scratch[node] = 0


class PairWalks:
    """Sums over the walks that join each pair. A walk counts as the product of its inner nodes' `weights`."""

    def __init__(
        self,
        adjacency: sparse.csr_array,
        sources: np.ndarray,
        targets: np.ndarray,
        claims: np.ndarray | None = None,
    ) -> None:
        """A pair's anchor is the end with the higher claim, by default its degree."""
        self.adjacency = adjacency
        claims = np.diff(adjacency.indptr) if claims is None else claims
        starts = np.zeros(adjacency.shape[0] + 2, dtype=np.int32)
        self.slots = np.empty((len(sources), 2), dtype=np.int32)
        ends = (np.ascontiguousarray(end, dtype=np.int32) for end in (sources, targets))
        _group(claims.astype(np.int32), *ends, starts, self.slots)
        self.starts = starts[:-1]

    def two_steps(self, weights: np.ndarray) -> np.ndarray:
        """The weight of the columns that two rows share, so the matrix may have any shape."""
        return self._sums(_two_steps, weights)

    def three_steps(self, weights: np.ndarray) -> np.ndarray:
        return self._sums(_three_steps, weights)

    def _sums(self, walk: Callable[..., None], weights: np.ndarray) -> np.ndarray:
        graph, count = self.adjacency, len(self.slots)
        weights = np.ascontiguousarray(weights, dtype=np.float64)
        sums = np.empty(count)

        def run(start: int, stop: int) -> None:
            first, last = np.searchsorted(self.starts, (start, stop)).tolist()
            walk(graph.indptr, graph.indices, first, self.starts[first : last + 1], self.slots, weights, sums)

        threads.spread(run, count, max(PAIRS_PER_THREAD, count // (4 * threads.count()) + 1))
        return sums


def triangle_counts(adjacency: sparse.csr_array) -> np.ndarray:
    """The number of triangles at each node."""
    n, (sources, targets) = adjacency.shape[0], adjacency.tocoo().coords
    return np.bincount(sources, PairWalks(adjacency, sources, targets).two_steps(np.ones(n)), n) / 2

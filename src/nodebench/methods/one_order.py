"""Fits that rank the targets in the same order for every query, so that a list needs no score for most nodes."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.methods.candidates import Candidates
from nodebench.methods.contract import BLOCK_CELLS, Fitted

LEAST_QUERIES = 128
"""For fewer, scoring every node is quicker than sorting them."""


class OneOrder(Fitted):
    """A query's scores fall with the targets' `standing`, from its ceiling down and then round from the top."""

    thread_safe = True

    def __init__(self, standing: np.ndarray) -> None:
        super().__init__(len(standing))
        self.standing = standing

    def ceilings(self, queries: np.ndarray) -> np.ndarray:
        """The highest standing with which each query's list may begin."""
        return np.full(len(queries), self.standing.max())

    @abstractmethod
    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The two arrays broadcast."""

    def likeness(self, queries: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """As `pairs`, for `rows`."""
        return self.pairs(queries, nodes)

    def rows(self, queries: np.ndarray) -> np.ndarray:
        return self.likeness(queries[:, None], np.arange(self.node_count))

    def link_rows(self, sources: np.ndarray) -> np.ndarray:
        return self.pairs(sources[:, None], np.arange(self.node_count))


class Heads:
    """Rows that hold only the head of each query's order: enough for `k` places, once barred nodes are passed over."""

    def __init__(
        self, fitted: OneOrder, candidates: Candidates, tie_rank: np.ndarray, k: int, *, new_links: bool
    ) -> None:
        self.fitted, self.candidates, self.k = fitted, candidates, k
        self.score = fitted.pairs if new_links else fitted.likeness
        order = np.lexsort((tie_rank, -fitted.standing)).astype(np.int32)
        self.orders = [order[candidates.offered[order] == side] for side in (0, 1)]
        self.keys = [-fitted.standing[nodes] for nodes in self.orders]

    def batches(self, queries: np.ndarray) -> Iterator[slice]:
        size = max(1, BLOCK_CELLS // 8 // (self.k + 1))
        return (slice(start, start + size) for start in range(0, len(queries), size))

    def rows(self, queries: np.ndarray) -> sparse.csr_array:
        sides, barred = self.candidates.wanted_sides(queries), self.candidates.barred.indptr
        offered = np.array([len(order) for order in self.orders])[sides]
        counts = np.minimum(self.k + 1 + barred[queries + 1] - barred[queries], offered)
        starts = np.append(0, np.cumsum(counts))
        owners = np.repeat(np.arange(len(queries)), counts)
        places = np.arange(starts[-1]) - starts[owners]
        targets = np.empty(len(owners), dtype=np.int32)
        for side, (order, keys) in enumerate(zip(self.orders, self.keys, strict=True)):
            first, own = np.searchsorted(keys, -self.fitted.ceilings(queries)), sides[owners] == side
            targets[own] = order.take(first[owners[own]] + places[own], mode="wrap")
        scores = self.score(queries[owners], targets)
        return sparse.csr_array((scores, targets, starts), shape=(len(queries), self.fitted.node_count))


def fit_seconds(graph: Graph) -> float:
    """With the sorting that its lists need."""
    return 1e-4 + 3e-7 * graph.node_count


def row_seconds(graph: Graph) -> float:
    return 5e-6 + 5e-8 * graph.adjacency.nnz / graph.node_count

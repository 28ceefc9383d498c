"""What the indices over common neighbours share: one formula serves both pairs and sparse rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels.linalg.products import as_table, product
from nodebench.kernels.pairs.pair_walks import PairWalks
from nodebench.methods.candidates import once_per_graph
from nodebench.methods.contract import BLOCK_CELLS, Answer, Fitted, Method, Rows, dense
from nodebench.methods.newcomer import Newcomer

# A sparse cell costs several times a dense one, and the formulas make temporaries.
SPARSE_BLOCK_CELLS = BLOCK_CELLS // 4


def inverse(degrees: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(degrees, 1)


def inverse_log(degrees: np.ndarray) -> np.ndarray:
    """1 / ln k. A neighbour common to two different nodes has k >= 2, so the floor changes no such score."""
    return 1 / np.log(np.maximum(degrees, 2))


@once_per_graph
def mean_walks(graph: Graph) -> tuple[float, float]:
    """How many walks of two steps leave the average node, and about how many of three."""
    degrees = graph.degrees.astype(np.float64)
    squares = float(degrees @ degrees)
    return squares / graph.node_count, squares**2 / max(degrees.sum(), 1) / graph.node_count


class LocalIndex(Method):
    """score = combine(sums over common neighbours, the two degrees) + three_step_weight * A^3."""

    family = "index"

    def shares(self, degrees: np.ndarray) -> Sequence[np.ndarray]:
        """For each sum, the positive amount that each node adds to it as a common neighbour."""
        return [np.ones_like(degrees)]

    def combine(self, sums: Sequence[np.ndarray], first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Scores from the sums and the two ends' degrees; zero where the sums are."""
        return sums[0]

    @property
    def three_step_weight(self) -> float:
        return 0.0

    @classmethod
    def obstacle(cls, graph: Graph, answer: Answer) -> str | None:
        has_three_steps = cls.three_step_weight is not LocalIndex.three_step_weight
        if answer == "new_links" and graph.is_item is not None and not has_three_steps:
            return "it counts common neighbours, and a user and an item have none"
        return None

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return LocalScores(self, graph)

    def memory(self, graph: Graph) -> int:
        return 64 * graph.adjacency.nnz + 64 * min(SPARSE_BLOCK_CELLS, graph.node_count**2)

    def seconds(self, graph: Graph) -> float:
        return 4e-5 + 1.6e-9 * graph.node_count

    def row_seconds(self, graph: Graph) -> float:
        two_steps, three_steps = mean_walks(graph)
        seconds = 8e-6 + 3.5e-8 * two_steps
        if self.three_step_weight:
            as_dense_rows = 1e-9 * graph.simple.nnz + 1.5e-8 * graph.node_count
            seconds += min(8e-8 * three_steps, as_dense_rows)
        return seconds


class LocalScores(Fitted):
    thread_safe = True

    def __init__(self, index: LocalIndex, graph: Graph) -> None:
        super().__init__(graph.node_count)
        self.index, self.adjacency = index, graph.simple
        self.degrees = graph.degrees.astype(np.float32)
        self.shares = index.shares(self.degrees)

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        walks = PairWalks(self.adjacency, sources, targets)
        sums = [walks.two_steps(share) for share in self.shares]
        scores = self.index.combine(sums, self.degrees[sources], self.degrees[targets])
        if weight := self.index.three_step_weight:
            scores += weight * walks.three_steps(np.ones_like(self.degrees))
        return scores.astype(np.float32)

    def rows(self, queries: np.ndarray) -> Rows:
        return self._rows_of(self.adjacency[queries], self.row_sizes[queries].sum())

    def newcomer(self, node: Newcomer, answer: Answer) -> np.ndarray | None:
        """From its neighbours as a known node's row is, with the known nodes' degrees as they are."""
        if not len(node.neighbors):
            return None
        layout = (np.ones(len(node.neighbors), np.float32), node.neighbors, [0, len(node.neighbors)])
        return dense(self._rows_of(sparse.csr_array(layout, shape=(1, self.node_count)), 0))[0]

    def _rows_of(self, neighbors: sparse.csr_array, cells: int) -> Rows:
        """The rows of nodes with these neighbours, which fill at most about so many cells."""
        # Shares are positive, so these products all have the same cells in the same order.
        sums = [self._two_steps(neighbors, share) for share in self.shares]
        scores = sums[0]
        first = np.repeat(np.diff(neighbors.indptr).astype(np.float32), np.diff(scores.indptr))
        scores.data = self.index.combine([part.data for part in sums], first, self.degrees[scores.indices])
        if weight := self.index.three_step_weight:
            return scores + self._three_steps(neighbors * np.float32(weight), cells)
        return scores

    def batches(self, queries: np.ndarray) -> Iterator[slice]:
        block = np.cumsum(self.row_sizes[queries]) // max(SPARSE_BLOCK_CELLS, 4 * self.node_count)
        bounds = [*np.flatnonzero(np.diff(block, prepend=-1)).tolist(), len(queries)]
        return (slice(start, stop) for start, stop in pairwise(bounds))

    @cached_property
    def row_sizes(self) -> np.ndarray:
        """At most this many cells are filled in each node's row: the number of walks that leave it."""
        walks = self.adjacency @ self.degrees
        if self.index.three_step_weight:
            walks += self.adjacency @ walks
        return np.clip(walks, 1, self.node_count).astype(np.int64)

    def _two_steps(self, neighbors: sparse.csr_array, share: np.ndarray) -> sparse.csr_array:
        layout = (share[neighbors.indices], neighbors.indices, neighbors.indptr)
        return sparse.csr_array(layout, shape=neighbors.shape) @ self.adjacency

    def _three_steps(self, neighbors: sparse.csr_array, cells: int) -> Rows:
        two_steps, count = neighbors @ self.adjacency, neighbors.shape[0]
        if 2 * cells < count * self.node_count:
            return two_steps @ self.adjacency
        return product(self.adjacency, as_table(two_steps.T.toarray()))[:, :count].T

"""The dense form: the scores of all pairs in one array, iterated in place."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from queue import SimpleQueue

import numpy as np
from scipy import sparse

from nodebench.graph import compact
from nodebench.kernels import threads
from nodebench.kernels.measures import symmetric
from nodebench.kernels.measures.panels import Lists, lists_of
from nodebench.kernels.measures.symmetric import AREA, SIDE
from nodebench.kernels.simd.columns import new_panels
from nodebench.kernels.simd.emitter import aligned_zeros
from nodebench.methods.contract import BLOCK_CELLS, Fitted
from nodebench.resources import GB

# Half a block more per row keeps the rows of a block in different cache sets.
_ROW_PADDING = SIDE // 2
_BLOCKS_PER_TASK = 4
# What a pair costs in an iteration, where an edge costs 1 for each column. Measured on x86-64.
CELL_COST = 18


def _strip_blocks(blocks: int) -> int:
    """Rows of blocks in the product's intermediate. Each strip reads the scores again, so there are at most four."""
    strips = min(4, -(-4 * AREA * blocks**2 // GB))
    return -(-blocks // strips)


def _blocks(degrees: np.ndarray) -> int:
    return max(1, -(-int(np.count_nonzero(degrees)) // SIDE))


def triangle_bytes(degrees: np.ndarray, *, two_sided: bool) -> int:
    """The scores, and the intermediate of a product from both sides."""
    blocks = _blocks(degrees)
    return 4 * AREA * ((blocks + 1) ** 2 + two_sided * blocks * _strip_blocks(blocks))


def dense_memory(degrees: np.ndarray, *, two_sided: bool = True) -> int:
    """Peak bytes of `Triangle(degrees)`, the sparse matrices that drive it, and its queries."""
    nodes = len(degrees)
    panels = 4 * AREA * (_blocks(degrees) + 1) * threads.count()
    queries = 8 * min(BLOCK_CELLS + SIDE * nodes, nodes**2)
    return triangle_bytes(degrees, two_sided=two_sided) + panels + queries + 96 * (int(degrees.sum()) + nodes)


def iteration_seconds(degrees: np.ndarray) -> float:
    """For one product from both sides."""
    size = int(np.count_nonzero(degrees))
    return 9e-11 * size * (int(degrees.sum()) + CELL_COST * size)


class Triangle(Fitted):
    """Symmetric scores among the nodes whose `degrees` are not zero; any other scores only against itself.

    Nodes are placed by falling degree. An iteration is some calls that build the next scores from the current
    ones, then `finish`.
    """

    def __init__(self, degrees: np.ndarray, own_score: float) -> None:
        super().__init__(len(degrees))
        self.blocks = _blocks(degrees)
        self.size = self.blocks * SIDE
        self.order = np.argsort(-degrees, kind="stable")
        self.places = np.minimum(np.argsort(self.order), self.size).astype(np.uint32)
        self.own_scores = np.full(len(degrees), own_score, dtype=np.float32)
        cells = aligned_zeros((self.size + SIDE) * (self.size + _ROW_PADDING)).reshape(self.size + SIDE, -1)
        self.upper, self.lower = cells[: self.size], cells[SIDE:]

    def placed(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """A matrix over the graph's nodes in the order of their places, padded to cover every block."""
        moved = compact(matrix[self.order][:, self.order])
        moved.resize((max(self.size, self.node_count),) * 2)
        return moved

    def inside(self, placed: sparse.csr_array) -> Lists:
        return lists_of(placed[: self.size, : self.size])

    def sandwich(self, matrices: Sequence[Lists]) -> None:
        """Set the next scores to the sum of `M @ S @ M.T`."""
        height = self._strip.shape[1] // SIDE
        for number, matrix in enumerate(matrices):
            for top in range(0, self.blocks, height):
                bottom = min(top + height, self.blocks)
                left = partial(symmetric.left_product, matrix, top, bottom, self.lower, self._strip)
                self._with_panels(left, self.blocks)
                right = partial(symmetric.right_product, matrix, top, self._strip, self.upper, number > 0)
                self._with_panels(right, bottom - top)

    def add_product(self, left: Lists, right: Lists) -> None:
        self.spread(partial(symmetric.add_sparse_product, left, right, self.upper), self.blocks)

    def finish(self) -> None:
        self.spread(partial(symmetric.mirror, self.lower, self.upper, False), self.blocks)

    def multiply_either_side(self, matrix: Lists) -> None:
        """A whole iteration: `S = M @ S + S @ M.T`."""
        self._with_panels(partial(symmetric.one_sided_product, matrix, self.lower, self.upper), self.blocks)
        self.spread(partial(symmetric.mirror, self.lower, self.upper, True), self.blocks)

    def set_diagonal(self, values: np.ndarray | float) -> None:
        np.fill_diagonal(self.lower, values)

    def add_to_diagonal(self, value: float) -> None:
        self.set_diagonal(self.lower.diagonal() + value)
        self.own_scores[self.order[: self.size]] = self.lower.diagonal()[: self.node_count]

    def spread(self, work: Callable[[int, int], object], blocks: int) -> None:
        # On a small matrix, starting threads costs more than the work.
        threads.spread(work, blocks, _BLOCKS_PER_TASK if self.blocks > 16 else blocks)

    def _with_panels(self, work: Callable[[int, int, np.ndarray], object], blocks: int) -> None:
        panels = self._panels

        def lend(first: int, last: int) -> None:
            panel = panels.get()
            try:
                work(first, last, panel)
            finally:
                panels.put(panel)

        self.spread(lend, blocks)

    @cached_property
    def _panels(self) -> SimpleQueue[np.ndarray]:
        """One for each thread, with a spare block at its end."""
        panels: SimpleQueue[np.ndarray] = SimpleQueue()
        for panel in new_panels(threads.count(), self.size + SIDE, SIDE):
            panels.put(panel)
        return panels

    @cached_property
    def _strip(self) -> np.ndarray:
        return new_panels(self.blocks, _strip_blocks(self.blocks) * SIDE, SIDE)

    def rows(self, queries: np.ndarray) -> np.ndarray:
        queries = np.ascontiguousarray(queries, dtype=np.int32)
        rows = np.zeros((len(queries), self.node_count), dtype=np.float32)

        def read(start: int, stop: int) -> None:
            symmetric.read_rows(self.lower, self.upper, self.places, queries[start:stop], rows[start:stop])

        threads.spread(read, len(queries), max(1, BLOCK_CELLS // 8 // self.node_count))
        rows[np.arange(len(queries)), queries] = self.own_scores[queries]
        return rows

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        early, late = np.sort([self.places[sources], self.places[targets]], axis=0)
        scores = np.zeros(len(sources), dtype=np.float32)
        held = late < self.size
        scores[held] = self.lower[late[held], early[held]]
        return np.where(sources == targets, self.own_scores[sources], scores)

"""Answering queries a panel at a time, in memory linear in the graph."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.kernels.measures.panels import columns_to_rows
from nodebench.methods.contract import BLOCK_CELLS, Fitted, Rows
from nodebench.methods.measures._workspace import Workspace

WIDE, NARROW = 32, 8
# Up to here a wide panel costs next to nothing, and other widths are not worth compiling.
_ALWAYS_WIDE_NODES = 5_000
# Beyond this a wide panel leaves the cache.
_WIDE_NODES = 100_000
_SPARSE_ROW_SHARE = 0.02
# What a node costs in a product, where an edge costs 1. Measured on x86-64.
NODE_COST = 8


def panel_width(nodes: int, queries: int) -> int:
    if nodes <= _ALWAYS_WIDE_NODES:
        return WIDE
    if queries == 1:
        return 1
    return NARROW if queries <= NARROW or nodes > _WIDE_NODES else WIDE


def _batch_size(nodes: int) -> int:
    round_of_panels = panel_width(nodes, nodes) * threads.count()
    return round_of_panels * max(1, BLOCK_CELLS // nodes // round_of_panels)


def panel_memory(graph: Graph, depth: int) -> int:
    """Peak bytes of `PanelQueries` of this depth, with its sparse matrices."""
    n = graph.node_count
    columns = (depth + 2) * panel_width(n, n) * threads.count() + 2 * min(n, _batch_size(n))
    return 4 * n * columns + 96 * (graph.adjacency.nnz + n)


def step_seconds(in_degrees: np.ndarray) -> float:
    """One query's share of a product with the graph."""
    nodes = len(in_degrees)
    per_edge = 1e-10 if panel_width(nodes, nodes) == WIDE else 5e-10
    return 1e-6 + per_edge * (int(in_degrees.sum()) + NODE_COST * nodes)


class PanelQueries(Fitted):
    """Each query is a column that `solve` carries through the graph, with `depth` panels to work in."""

    def __init__(self, node_count: int, depth: int) -> None:
        super().__init__(node_count)
        self.depth = depth
        self._width = 0
        self._idle: list[Workspace] = []

    @abstractmethod
    def solve(self, space: Workspace) -> int:
        """Which panel holds the scores, after working from the one-hot queries in panel 0."""

    def batches(self, queries: np.ndarray) -> Iterator[slice]:
        size = _batch_size(self.node_count)
        return (slice(start, start + size) for start in range(0, len(queries), size))

    def rows(self, queries: np.ndarray) -> Rows:
        """Sparse if every panel's walks reached only a few nodes."""
        shape = len(queries), self.node_count
        rows = np.zeros(shape, dtype=np.float32)
        width = panel_width(self.node_count, len(queries))
        if width != self._width:
            self._width, self._idle = width, []
        entries = []

        def answer(start: int, stop: int) -> None:
            try:
                space = self._idle.pop()
            except IndexError:
                space = Workspace(self.depth, self.node_count, width)
            space.start(queries[start:stop])
            panel = self.solve(space)
            support = space.supports[panel]
            if support is None or len(support) > _SPARSE_ROW_SHARE * self.node_count:
                columns_to_rows(space.values[panel], rows[start:stop])
            else:
                scores = space.values[panel, support]
                places, columns = np.nonzero(scores)
                entries.append((scores[places, columns], start + columns, support[places]))
            self._idle.append(space)

        threads.spread(answer, len(queries), width)
        if entries:
            scores, numbers, nodes = map(np.concatenate, zip(*entries, strict=True))
            if len(entries) * width >= len(queries):
                return sparse.csr_array((scores, (numbers, nodes)), shape=shape)
            rows[numbers, nodes] = scores
        return rows

"""The approximate form of JacSim and JPRank: each node passes only its best scores to the next iteration."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.kernels.measures.jacsim_pruned import Scratch, Side, fill_rows, new_scratch
from nodebench.kernels.measures.panels import Lists, lists_of
from nodebench.kernels.pairs.topk import top_k
from nodebench.methods.contract import BLOCK_CELLS, Fitted
from nodebench.methods.measures._jaccard import JaccardMeasure, Term

_BUFFER_CELLS = 1 << 16
_ROWS_PER_TASK = 512


def _side(term: Term, fan_out: int) -> Side:
    """Each source keeps the targets with the fewest in-links, to whose scores it adds the most."""
    outs = sparse.csr_array(term.ins.T)
    lengths, in_degrees = np.diff(outs.indptr), np.diff(term.ins.indptr)
    for hub in np.flatnonzero(lengths > fan_out):
        span = slice(outs.indptr[hub], outs.indptr[hub + 1])
        outs.data[span][np.argsort(in_degrees[outs.indices[span]], kind="stable")[fan_out:]] = 0
    outs.eliminate_zeros()
    return Side(lists_of(term.ins), lists_of(outs), term.jaccard_weight, term.pair_weight)


class NextIteration(Fitted):
    """Sparse rows, computed when asked for from the scores that the last iteration kept."""

    def __init__(self, sides: tuple[Side, ...], kept: np.ndarray, scores: np.ndarray) -> None:
        super().__init__(len(kept))
        self.sides, self.kept, self.scores = sides, kept, scores
        self._idle: list[tuple[Scratch, np.ndarray, np.ndarray]] = []

    def _visit(self, queries: np.ndarray, chunk: int, use: Callable[[slice, Lists], None]) -> None:
        """Pass the queries' rows to `use`, some at a time, in buffers that are then written over."""

        def visit_part(start: int, stop: int) -> None:
            try:
                scratch, columns, values = self._idle.pop()
            except IndexError:
                cells = self.node_count + _BUFFER_CELLS
                scratch = new_scratch(self.node_count)
                columns, values = np.empty(cells, dtype=np.int32), np.empty(cells, dtype=np.float32)
            starts = np.zeros(stop - start + 1, dtype=np.int64)
            while start < stop:
                inputs = self.sides, self.kept, self.scores, queries[start:stop]
                done = fill_rows(*inputs, scratch, starts, columns, values)
                end = starts[done]
                use(slice(start, start + done), Lists(starts[: done + 1], columns[:end], values[:end]))
                start += done
            self._idle.append((scratch, columns, values))

        threads.spread(visit_part, len(queries), chunk)

    def rows(self, queries: np.ndarray) -> sparse.csr_array:
        parts = {
            -1: (np.zeros(1, dtype=np.int64), np.empty(0, dtype=np.int32), np.empty(0, dtype=np.float32))
        }

        def collect(span: slice, rows: Lists) -> None:
            parts[span.start] = np.diff(rows.starts), rows.members.copy(), rows.weights.copy()

        chunk = max(32, -(-len(queries) // threads.count()))
        self._visit(np.ascontiguousarray(queries, dtype=np.int32), chunk, collect)
        lengths, columns, values = map(
            np.concatenate, zip(*(parts[first] for first in sorted(parts)), strict=True)
        )
        starts = np.cumsum(lengths, dtype=np.int32)
        return sparse.csr_array((values, columns, starts), shape=(len(queries), self.node_count))

    def best(self, keep: int) -> tuple[np.ndarray, np.ndarray]:
        """Every node's best other nodes, padded with -1, and their scores."""
        n = self.node_count
        nodes, one_side, no_bars = (
            np.arange(n, dtype=np.int32),
            np.zeros(n, dtype=bool),
            np.zeros(n + 1, np.int32),
        )
        kept, scores = np.full((n, keep), -1, dtype=np.int32), np.full((n, keep), -np.inf, dtype=np.float32)

        def prune(span: slice, rows: Lists) -> None:
            filters = nodes[span], one_side, one_side[span], no_bars, nodes[:0]
            top_k(rows.weights, rows.starts, rows.members, *filters, nodes, scores[span], kept[span])

        self._visit(nodes, _ROWS_PER_TASK, prune)
        return kept, scores


class Pruned(JaccardMeasure):
    keep: int = Field(100, ge=1, le=10_000)
    fan_out: int = Field(500, ge=1)

    def memory(self, graph: Graph) -> int:
        n = graph.node_count
        kept = 16 * n * min(self.keep, n)
        scratch = threads.count() * (40 * n + 8 * _BUFFER_CELLS)
        return kept + scratch + 128 * (graph.adjacency.nnz + n) + 16 * min(BLOCK_CELLS + 32 * n, n * n)

    def seconds(self, graph: Graph) -> float:
        iteration = graph.node_count * self._row_seconds(graph, self.fan_out)
        return super().seconds(graph) + max(0, self.iterations - 2) * iteration

    def row_seconds(self, graph: Graph) -> float:
        return self._row_seconds(graph, graph.node_count)

    def _row_seconds(self, graph: Graph, fan_out: int) -> float:
        """A row follows the out-links of its node's in-neighbours, and of the nodes that those have kept."""
        nodes, visits = graph.node_count, 0.0
        for _, outs in self.term_link_counts(graph):
            followed = np.minimum(outs, fan_out).astype(np.float64)
            kept = min(nodes, self.keep * outs.sum() / nodes)
            visits += (outs @ followed + kept * followed.sum()) / nodes
        return float(2e-6 + 1.5e-8 * visits)

    def fit_steps(self, graph: Graph, seed: int) -> Iterator[Fitted]:
        self.require_memory(graph, "A smaller `keep` needs less.")
        n, terms = graph.node_count, self.terms(graph)
        whole, cut = (tuple(_side(term, fan_out) for term in terms) for fan_out in (n, self.fan_out))
        fitted = NextIteration(whole, np.empty((n, 0), dtype=np.int32), np.empty((n, 0), dtype=np.float32))
        yield fitted
        for _ in range(1, self.iterations):
            fitted.kept, fitted.scores = NextIteration(cut, fitted.kept, fitted.scores).best(
                min(self.keep, n)
            )
            yield fitted

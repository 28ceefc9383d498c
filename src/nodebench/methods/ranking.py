"""Top-k lists from any fit."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.kernels.pairs.topk import top_k
from nodebench.methods.candidates import Candidates, link_candidates, once_per_graph, similar_candidates
from nodebench.methods.contract import BLOCK_CELLS, Fitted, Rows
from nodebench.methods.one_order import LEAST_QUERIES, Heads, OneOrder

_NO_COLUMNS = np.empty(0, dtype=np.int32)
_ROWS_PER_THREAD = 64


class Shortlisting(Fitted):
    """A fit whose whole rows are dear, and which names each source's likely targets instead."""

    @abstractmethod
    def likely_links(self, sources: np.ndarray, count: int) -> sparse.csr_array:
        """`link_rows` at the likeliest new targets only: `count` or more for each source, if there are that many."""


def top_neighbors(
    fitted: Fitted,
    graph: Graph,
    queries: np.ndarray,
    k: int,
    *,
    tie_rank: np.ndarray | None = None,
    new_links: bool = False,
    exclude: np.ndarray | None = None,
    among: np.ndarray | None = None,
    candidates: Candidates | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's best candidates and their scores, best first; a short list is padded with node -1.

    Ties go to the lower `tie_rank`, by default the node's number. `new_links` ranks by link score. The
    `candidates` are by default the graph's own for that question.
    """
    n = graph.node_count
    k = min(k, n)
    queries = np.ascontiguousarray(queries, dtype=np.int32)
    ranks = _by_number(graph) if tie_rank is None else tie_rank.astype(np.int32, copy=False)
    candidates = candidates or (link_candidates if new_links else similar_candidates)(graph)
    candidates = candidates.narrowed(exclude, among)
    side, wanted_side = candidates.offered, candidates.wanted_sides(queries)
    barred = (candidates.barred.indptr, candidates.barred.indices)
    scores = np.full((len(queries), k), -np.inf, dtype=np.float32)
    nodes = np.full((len(queries), k), -1, dtype=np.int32)

    rows_of: Callable[[np.ndarray], Rows] = fitted.link_rows if new_links else fitted.rows
    batches, whole_rows = fitted.batches, True
    if new_links and isinstance(fitted, Shortlisting):
        rows_of, whole_rows = partial(_shortlists, fitted, k, exclude, among), False
    elif isinstance(fitted, OneOrder) and len(queries) >= LEAST_QUERIES:
        heads = Heads(fitted, candidates, ranks, k, new_links=new_links)
        rows_of, batches, whole_rows = heads.rows, heads.batches, False

    def rank(span: slice) -> None:
        values, starts, columns = _flat(rows_of(queries[span]))

        def rank_part(start: int, stop: int) -> None:
            part = slice(span.start + start, span.start + stop)
            filters = (queries[part], side, wanted_side[part], *barred)
            top_k(values, starts[start : stop + 1], columns, *filters, ranks, scores[part], nodes[part])

        count = len(starts) - 1
        threads.spread(rank_part, count, max(_ROWS_PER_THREAD, -(-count // threads.count())))

    fitted.expect(len(queries))
    share = BLOCK_CELLS // n // threads.count()
    if fitted.thread_safe and whole_rows and threads.count() > 1 and _ROWS_PER_THREAD <= share < len(queries):
        # BLAS's idle threads spin after each product, and would take the cores from the ranking.
        with threadpool_limits(1):
            threads.spread(lambda start, stop: rank(slice(start, stop)), len(queries), share)
    else:
        for span in batches(queries):
            rank(span)
    order = np.lexsort((ranks[nodes], -scores), axis=1)
    return np.take_along_axis(nodes, order, axis=1), np.take_along_axis(scores, order, axis=1)


@once_per_graph
def _by_number(graph: Graph) -> np.ndarray:
    return np.arange(graph.node_count, dtype=np.int32)


def _shortlists(
    fitted: Shortlisting, k: int, exclude: np.ndarray | None, among: np.ndarray | None, sources: np.ndarray
) -> sparse.csr_array:
    if among is None:
        return fitted.likely_links(sources, k + (0 if exclude is None else len(exclude)))
    among = np.unique(among).astype(np.int32)
    columns, starts = np.tile(among, len(sources)), np.arange(len(sources) + 1) * len(among)
    scores = fitted.pairs(np.repeat(sources, len(among)), columns) if len(among) else np.empty(0)
    return sparse.csr_array((scores, columns, starts), shape=(len(sources), fitted.node_count))


def _flat(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if isinstance(rows, np.ndarray):
        values = np.ascontiguousarray(rows, dtype=np.float32).reshape(-1)
        return values, np.arange(len(rows) + 1, dtype=np.int64) * rows.shape[1], _NO_COLUMNS
    values, columns = rows.data.astype(np.float32, copy=False), rows.indices.astype(np.int32, copy=False)
    return values, rows.indptr.astype(np.int64), columns

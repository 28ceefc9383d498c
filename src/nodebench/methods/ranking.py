"""Top-k lists from any fit."""

import numpy as np
from threadpoolctl import threadpool_limits

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.kernels.pairs.topk import top_k
from nodebench.methods.contract import BLOCK_CELLS, Fitted, Rows

_NO_COLUMNS = np.empty(0, dtype=np.int32)
_ROWS_PER_THREAD = 64


def top_neighbors(
    fitted: Fitted,
    graph: Graph,
    queries: np.ndarray,
    k: int,
    *,
    tie_rank: np.ndarray | None = None,
    new_links: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's best other nodes and their scores, best first; a short list is padded with node -1.

    Ties go to the lower `tie_rank`, by default the node's number. In a user-item graph similar nodes come from
    the query's own side and new links from the other. `new_links` ranks by link score and skips existing links.
    """
    n = graph.node_count
    k = min(k, n)
    queries = np.ascontiguousarray(queries, dtype=np.int32)
    ranks = np.arange(n, dtype=np.int32) if tie_rank is None else tie_rank.astype(np.int32)
    side = np.zeros(n, dtype=bool) if graph.is_item is None else graph.is_item
    wanted_side = side[queries] ^ (new_links and graph.is_item is not None)
    linked = graph.adjacency if graph.is_item is None else graph.simple
    barred = (linked.indptr, linked.indices) if new_links else (np.zeros(n + 1, np.int32), _NO_COLUMNS)
    scores = np.full((len(queries), k), -np.inf, dtype=np.float32)
    nodes = np.full((len(queries), k), -1, dtype=np.int32)

    def rank(span: slice) -> None:
        values, starts, columns = _flat((fitted.link_rows if new_links else fitted.rows)(queries[span]))

        def rank_part(start: int, stop: int) -> None:
            part = slice(span.start + start, span.start + stop)
            filters = (queries[part], side, wanted_side[part], *barred)
            top_k(values, starts[start : stop + 1], columns, *filters, ranks, scores[part], nodes[part])

        count = len(starts) - 1
        threads.spread(rank_part, count, max(_ROWS_PER_THREAD, -(-count // threads.count())))

    fitted.expect(len(queries))
    share = BLOCK_CELLS // n // threads.count()
    if fitted.thread_safe and threads.count() > 1 and _ROWS_PER_THREAD <= share < len(queries):
        # BLAS's idle threads spin after each product, and would take the cores from the ranking.
        with threadpool_limits(1):
            threads.spread(lambda start, stop: rank(slice(start, stop)), len(queries), share)
    else:
        for span in fitted.batches(queries):
            rank(span)
    order = np.lexsort((ranks[nodes], -scores), axis=1)
    return np.take_along_axis(nodes, order, axis=1), np.take_along_axis(scores, order, axis=1)


def _flat(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if isinstance(rows, np.ndarray):
        values = np.ascontiguousarray(rows, dtype=np.float32).reshape(-1)
        return values, np.arange(len(rows) + 1, dtype=np.int64) * rows.shape[1], _NO_COLUMNS
    values, columns = rows.data.astype(np.float32, copy=False), rows.indices.astype(np.int32, copy=False)
    return values, rows.indptr.astype(np.int64), columns

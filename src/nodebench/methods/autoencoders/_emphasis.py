"""How much MTGAE's extra term weighs each pair of nodes: M squared, whole or as a sample.

M has a zero diagonal, no negative entry, and the norm of the adjacency matrix. So its squares add up to twice the
edges, and `gamma` gives these pairs as much weight in all as the same `beta` gives the edges.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels.pairs.pair_walks import PairWalks
from nodebench.methods.autoencoders._autoencoder import row_blocks
from nodebench.methods.contract import Fitted, Rows, dense

# A sparse cell takes four times the bytes of a dense one, with its place in the flattened block.
SPARSE_CELL_COST = 4


def whole_emphasis(fitted: Fitted, graph: Graph) -> list[Rows]:
    """In row blocks, each dense or sparse as is smaller."""
    n, blocks, values = fitted.node_count, [], []
    fitted.expect(n)
    for block in row_blocks(n):
        queries = np.arange(block.start, block.stop, dtype=np.int32)
        rows = np.maximum(dense(fitted.link_rows(queries)), 0, dtype=np.float32, order="C")
        rows[queries - block.start, queries] = 0
        kept: Rows = sparse.csr_array(rows) if SPARSE_CELL_COST * np.count_nonzero(rows) < rows.size else rows
        blocks.append(kept)
        values.append(kept if isinstance(kept, np.ndarray) else kept.data)
    total = sum(np.square(part, dtype=np.float64).sum() for part in values) or 1
    for part in values:
        part[:] = np.square(part, dtype=np.float64) * (graph.simple.nnz / total)
    return blocks


class SampledEmphasis(NamedTuple):
    """`on_edges` runs parallel to the edges. The other cells are in order of row, and stand for all non-edges."""

    on_edges: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    squares: np.ndarray


def sampled_emphasis(fitted: Fitted, graph: Graph, rng: np.random.Generator) -> SampledEmphasis:
    """Every edge, and a sample of the other pairs, each divided by its chance of being in the sample."""
    rows, columns, chances = _likely_pairs(graph, rng)
    edges = graph.simple.tocoo()
    scores = fitted.pairs(np.concatenate([edges.row, rows]), np.concatenate([edges.col, columns]))
    squares = np.square(np.maximum(scores, 0), dtype=np.float64)
    squares[edges.nnz :] /= chances
    squares *= edges.nnz / (squares.sum() or 1)
    on_edges, others = np.split(squares.astype(np.float32), [edges.nnz])
    kept = others > 0
    return SampledEmphasis(on_edges, rows[kept], columns[kept], others[kept])


def _likely_pairs(graph: Graph, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Distinct non-edges, mostly where similarities are high, and the chance that each had of being among them.

    A third are drawn as two neighbours of one node, a third by both ends' degrees, and a third uniformly.
    """
    adjacency, degrees, n = graph.simple, graph.degrees, graph.node_count
    draws = adjacency.nnz
    if not draws:
        return adjacency.indices, adjacency.indices, np.ones(0)
    middles = np.repeat(np.arange(n), degrees)
    siblings = adjacency.indices[adjacency.indptr[middles] + rng.integers(degrees[middles], size=(2, draws))]
    ends = np.hstack([siblings, rng.choice(adjacency.indices, (2, draws)), rng.integers(n, size=(2, draws))])
    drawn = sparse.coo_array((np.ones(3 * draws, dtype=bool), ends), shape=(n, n)).tocsr()
    linked = (adjacency + sparse.eye_array(n, format="csr")).astype(bool)
    rows, columns = (end.astype(np.int32) for end in (drawn > linked).nonzero())

    # A node is the middle of as many draws as it has neighbours, and each is a given pair with chance 1 / k^2.
    counts = np.maximum(degrees, 2).astype(np.float64)
    misses_as_siblings = PairWalks(adjacency, rows, columns).two_steps(counts * np.log1p(-(counts**-2)))
    shares = degrees / draws
    other_misses = draws * (np.log1p(-shares[rows] * shares[columns]) + np.log1p(-1 / n**2))
    return rows, columns, -np.expm1(misses_as_siblings + other_misses)

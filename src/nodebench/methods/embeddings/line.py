"""LINE."""

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.simd.rows import new_table
from nodebench.kernels.walks.random_walks import Edges
from nodebench.kernels.walks.sampling import alias_table
from nodebench.methods.contract import Range
from nodebench.methods.embeddings._costs import two_step_walks
from nodebench.methods.embeddings._training import NOISE_POWER, RATES, SampledMethod, Start, effort
from nodebench.methods.embeddings._walk_starts import (
    WalkKind,
    start_table,
    train_walk_starts,
    training_seconds,
)
from nodebench.methods.reuse import shared
from nodebench.methods.vectors import Embedding, unit_rows

BLOCK_ENTRIES = 1 << 21


def _two_step_sizes(matrix: sparse.csr_array) -> np.ndarray:
    """An upper bound on each row's entries in I + A + A A."""
    sizes = np.diff(matrix.indptr).astype(np.int64)
    return np.minimum(1 + sizes + (matrix > 0) @ sizes, matrix.shape[0])


def _largest_per_row(matrix: sparse.csr_array, most: int) -> sparse.csr_array:
    for row in np.flatnonzero(np.diff(matrix.indptr) > most):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -most)[:-most]] = 0
    matrix.eliminate_zeros()
    return matrix


def reconstruct(matrix: sparse.csr_array, most: int) -> sparse.csr_array:
    """Give each node with at most `most` out-neighbours its `most` heaviest entries of A + A P + loop."""
    out_weights, is_hub = matrix.sum(axis=1), np.diff(matrix.indptr) > most
    onward = compact(sparse.diags_array(1 / np.where(out_weights > 0, out_weights, 1)) @ matrix)
    onward += sparse.eye_array(len(is_hub), dtype=np.float32)
    hubs = compact(sparse.diags_array(is_hub.astype(np.float32)) @ matrix)
    others = matrix - hubs
    loops = compact(sparse.diags_array(~is_hub * (out_weights + matrix.sum(axis=0)) / 10))

    block_of = np.cumsum(_two_step_sizes(matrix)) // BLOCK_ENTRIES
    bounds = [0, *np.flatnonzero(np.diff(block_of)) + 1, len(is_hub)]
    blocks = {}

    def build(block: int, _: int) -> None:
        rows = slice(bounds[block], bounds[block + 1])
        blocks[block] = compact(_largest_per_row(others[rows] @ onward + loops[rows], most)) + hubs[rows]

    threads.spread(build, len(bounds) - 1, 1)
    return compact(sparse.vstack([blocks.pop(block) for block in sorted(blocks)], format="csr"))


class Line(SampledMethod):
    """First- and second-order proximity, learnt from sampled edges and joined side by side.

    On the reconstructed graph, one half minimises -sum A[i, j] ln sigmoid(x_i . x_j) and the other
    -sum A[i, j] ln softmax_j(x_i . y_j), both by negative sampling. Each half is scaled to length 1.
    """

    name = "line"
    citation = "Tang, Qu, Wang, Zhang, Yan and Mei, LINE: Large-scale Information Network Embedding, WWW 2015"
    version = 2
    directions = ("in", "out", "both")
    uses_weights = True
    ranges = {**SampledMethod.grid, "neighbors": (0, 100, 1000), "negatives": Range(1, 10), "rate": RATES}

    samples: int | None = Field(
        None,
        ge=1,
        le=10**12,
        description="edges drawn per order; by default 1,000 to 8,000 a node, by density",
    )
    neighbors: int = Field(1000, ge=0, le=10**6, description="row size after reconstruction; 0 turns it off")
    negatives: int = Field(5, ge=1, le=100, description="noise nodes per edge")
    rate: float = Field(0.025, ge=1e-6, le=1, description="learning rate at the start")

    def fit(self, graph: Graph, seed: int) -> Embedding:
        nodes, linked = graph.node_count, graph.degrees > 0
        if not linked.any():
            return Embedding(np.zeros((nodes, self.dim)))
        start_nodes, edges, noise = shared(
            "line edges", graph, (self.direction, self.neighbors), lambda: self._tables(graph)
        )
        samples = self._sample_count(graph)
        halves, curves = [], {}
        orders = (
            ("first_order_loss", self.dim // 2, 0),
            ("second_order_loss", self.dim - self.dim // 2, nodes),
        )
        for curve, dim, contexts in orders:
            table = new_table(nodes + contexts, dim)
            start = Start.uniform(table[:nodes], dim, 0.5 / dim, np.random.default_rng((seed, contexts)))
            kind = WalkKind(start_nodes, (edges, edges), (0, contexts), (noise, noise))
            curves[curve] = train_walk_starts(
                table, [kind], samples, self.negatives, self.rate, (seed, contexts)
            )
            halves.append(unit_rows(start.trained(linked, curves)))
        return Embedding(np.hstack(halves), curves)

    def memory(self, graph: Graph) -> int:
        sizes = _two_step_sizes(self.view(graph).adjacency)
        in_progress = min(sizes.sum(), threads.count() * (BLOCK_ENTRIES + graph.node_count))
        return super().memory(graph) + int(30 * np.minimum(sizes, self.neighbors).sum() + 16 * in_progress)

    def seconds(self, graph: Graph) -> float:
        reconstruction = 8e-8 * min(two_step_walks(graph), graph.node_count**2) if self.neighbors else 0
        targets = self._sample_count(graph) * (1 + self.negatives)
        return reconstruction + 2 * training_seconds(graph, targets, self.dim // 2)

    def _sample_count(self, graph: Graph) -> int:
        return self.samples or 100 * effort(graph) * graph.node_count

    def _tables(self, graph: Graph) -> tuple[np.ndarray, Edges, np.ndarray]:
        matrix = self.view(graph).adjacency
        matrix = reconstruct(matrix, self.neighbors) if self.neighbors else matrix
        out_weights = matrix.sum(axis=1)
        noise = alias_table((out_weights + matrix.sum(axis=0)) ** NOISE_POWER)
        return start_table(out_weights, weighted=graph.weighted), Edges.of(matrix), noise

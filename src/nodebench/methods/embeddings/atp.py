"""ATP."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Direction, Graph, compact
from nodebench.kernels.linalg import completion, nmf
from nodebench.kernels.linalg.row_blocks import KEPT_BYTES, RowBlocks
from nodebench.kernels.pairs import reach
from nodebench.methods import EmbeddingMethod, reuse
from nodebench.methods.embeddings._costs import product_seconds
from nodebench.methods.embeddings._cycles import acyclic
from nodebench.methods.vectors import TwoRoleEmbedding

REACHED_SHARE = 0.1  # Of all pairs. It is nearly 0 on a star, and a half on a chain.

ENTRIES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log": lambda gaps: np.log(np.e + gaps),
    "constant": np.ones_like,
    "linear": lambda gaps: gaps,
    "harmonic": lambda gaps: np.r_[0, np.cumsum(1 / gaps[1:])],
}


def reach_matrix(
    dag: sparse.csr_array, entry_by_gap: Callable[[np.ndarray], np.ndarray], transposed: bool = False
) -> RowBlocks:
    """M, which has an entry for each pair joined by a path. Beyond the budget, only its bits are kept."""
    size, reverse = dag.shape[0], compact(dag.T)
    levels = reach.longest_paths(dag.indptr, dag.indices, np.diff(reverse.indptr))
    links, order = (reverse, np.argsort(levels)) if transposed else (dag, np.argsort(-levels))
    bits = np.zeros((size, -(-size // 64)), dtype=np.uint64)
    reach.close(links.indptr, links.indices, order, bits)
    entries = entry_by_gap(np.arange(levels.max() + 1)).astype(np.float32)

    def rows(start: int, stop: int) -> sparse.csr_array:
        starts = np.r_[0, np.bitwise_count(bits[start:stop]).sum(axis=1).cumsum()].astype(np.int32)
        columns, gaps = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32)
        reach.list_gaps(start, bits[start:stop], levels, columns, gaps)
        return sparse.csr_array((entries[gaps], columns, starts), shape=(stop - start, size))

    return RowBlocks(size, rows, KEPT_BYTES)


class ATP(EmbeddingMethod):
    """Source and target vectors that preserve reachability and hierarchy.

    H-voting makes the graph acyclic. For each j that i reaches, M[i, j] = ln(e + level(j) - level(i)), where a
    level is the longest path ending at a node. Then M is factorised as S T^T.
    """

    name = "atp"
    family = "embedding"
    citation = (
        "Sun, Bandyopadhyay, Bashizade, Liang, Sadayappan and Parthasarathy, ATP: Directed Graph Embedding "
        "with Asymmetric Transitivity Preservation, AAAI 2019"
    )
    directions = ("in", "out", "both")
    preloads = ("scipy.sparse.csgraph",)
    ranges = {**EmbeddingMethod.grid, "entries": tuple(ENTRIES)}

    direction: Direction = "in"
    entries: Literal["log", "constant", "linear", "harmonic"] = "log"
    objective: Literal["nmf", "observed"] = "nmf"
    """`nmf` minimises |M - S T^T|^2 over S, T >= 0. `observed`, the default of the authors' program, treats zeros
    as missing and adds `penalty` (|s_i|^2 + |t_j|^2) per entry. Its optimum is nearly of rank one."""

    penalty: float = Field(0.1, ge=1e-4, le=100)
    iterations: int = Field(30, ge=1, le=10_000)
    tolerance: float = Field(1e-3, ge=0, lt=1)
    """The solver stops when an iteration gains less than this share."""

    def fit(self, graph: Graph, seed: int) -> TwoRoleEmbedding:
        def matrices() -> list[RowBlocks]:
            dag = acyclic(self.view(graph).adjacency, np.random.default_rng(seed))
            forms = (False, True) if self.objective == "observed" else (False,)
            return [reach_matrix(dag, ENTRIES[self.entries], transposed) for transposed in forms]

        matrix, *transposed = reuse.shared(
            "atp", graph, (self.direction, self.entries, self.objective, seed), matrices
        )
        stop = (self.iterations, self.tolerance, np.random.default_rng(seed))
        if transposed:
            *tables, losses = completion.factorise(matrix, transposed[0], self.dim, self.penalty, *stop)
        else:
            *tables, losses = nmf.factorise(matrix, self.dim, *stop)
        source, target = (
            np.pad(table[:, : self.dim], ((0, 0), (0, max(0, self.dim - table.shape[1])))) for table in tables
        )
        if graph.directed and self.direction == "out":
            source, target = target, source
        return TwoRoleEmbedding(source, target, {"loss": losses})

    def memory(self, graph: Graph) -> int:
        n = graph.node_count
        # The bits, and at most half of all pairs.
        matrix = n * n // 8 + min(4 * n * n, KEPT_BYTES)
        copies = 2 if self.objective == "observed" else 1
        return super().memory(graph) + 128 * graph.adjacency.nnz + copies * matrix + 16 * n * self.dim

    def seconds(self, graph: Graph) -> float:
        nodes = graph.node_count
        voting = 0.05 + 1e-5 * graph.adjacency.nnz
        products = 2 * product_seconds(REACHED_SHARE * nodes**2, self.dim)
        return voting + self.iterations * (products + 5e-10 * nodes * self.dim * (self.dim + 64))

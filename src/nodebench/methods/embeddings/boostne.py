"""BoostNE."""

import math

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels.linalg import nmf
from nodebench.kernels.linalg.entries import keep_above_product
from nodebench.kernels.linalg.row_blocks import RowBlocks
from nodebench.methods import Embedding
from nodebench.methods.embeddings._costs import product_seconds
from nodebench.methods.embeddings._proximity import ProximityMethod


def residual(matrix: RowBlocks, left: np.ndarray, right: np.ndarray) -> RowBlocks:
    """max(matrix - left @ right.T, 0), which is zero wherever the matrix is."""

    def rows(start: int, stop: int) -> sparse.csr_array:
        block = matrix.block(start, stop).copy()
        keep_above_product(block.indptr, block.indices, block.data, left[start:stop], right)
        kept = slice(block.indptr[-1])
        return sparse.csr_array(
            (block.data[kept].copy(), block.indices[kept].copy(), block.indptr), block.shape
        )

    return RowBlocks(matrix.size, rows, math.inf)


class BoostNE(ProximityMethod):
    """Boosted non-negative factorisation of NetMF's matrix, from coarse structure to fine.

    R_1 is NetMF's matrix. Level l finds U_l, V_l >= 0 of rank `dim / levels` that minimise |R_l - U_l V_l^T|^2,
    and leaves R_l+1 = max(R_l - U_l V_l^T, 0). The vectors are the U_l side by side.
    """

    name = "boostne"
    family = "embedding"
    citation = (
        "Li, Wu, Guo, Liu and Liu, Multi-Level Network Embedding with Boosted Low-Rank Matrix "
        "Approximation, ASONAM 2019"
    )
    ranges = {**ProximityMethod.ranges, "levels": (1, 2, 4, 8, 16)}

    levels: int = Field(8, ge=1, le=256)
    iterations: int = Field(20, ge=1, le=10_000)
    """The most per level."""

    tolerance: float = Field(2e-3, ge=0, lt=1)
    """A level ends when an iteration gains less than this share of what it explains or, if smaller, leaves."""

    def fit(self, graph: Graph, seed: int) -> Embedding:
        matrix, rng = self.proximity(graph, seed, math.inf), np.random.default_rng(seed)
        ranks = [len(part) for part in np.array_split(range(self.dim), min(self.levels, self.dim))]
        parts, curve = [], []
        for rank in ranks:
            left, right, losses = nmf.factorise(matrix, rank, self.iterations, self.tolerance, rng)
            parts.append(left[:, :rank])
            curve += losses
            if len(parts) < len(ranks):
                matrix = residual(matrix, left, right)
        return Embedding(np.hstack(parts), {"loss": curve})

    def memory(self, graph: Graph) -> int:
        # The matrix, which other settings may share, and two residuals while one turns into the next.
        return super().memory(graph) + 2 * self.proximity_bytes(graph) + self.workspace_bytes(graph)

    def seconds(self, graph: Graph) -> float:
        rank = max(1, self.dim // self.levels)
        products = 2 * product_seconds(self.proximity_entries(graph), rank)
        iteration = 2e-4 + products + 1e-7 * graph.node_count * rank
        levels = self.levels * self.iterations * iteration
        return self.spectrum_seconds(graph) + self.proximity_seconds(graph) + levels

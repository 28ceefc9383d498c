"""NetMF."""

import numpy as np
from pydantic import Field

from nodebench.graph import Graph
from nodebench.kernels.linalg import eigen
from nodebench.kernels.linalg.products import without_noise
from nodebench.kernels.linalg.row_blocks import KEPT_BYTES
from nodebench.methods import Embedding
from nodebench.methods.embeddings._costs import product_seconds
from nodebench.methods.embeddings._proximity import ProximityMethod


class NetMF(ProximityMethod):
    """Factorise the matrix that DeepWalk samples from.

    M = vol / (b T) (P + P^2 + ... + P^T) D^-1 with P = D^-1 A, T = `window` and b = `negatives`. The vectors
    are U sqrt(S), from the rank-`dim` SVD of ln max(M, 1).
    """

    name = "netmf"
    family = "embedding"
    citation = (
        "Qiu, Dong, Ma, Li, Wang and Tang, Network Embedding as Matrix Factorization: Unifying DeepWalk, "
        "LINE, PTE, and node2vec, WSDM 2018"
    )
    grid = {"window": (1, 3, 10), **ProximityMethod.grid}

    passes: int = Field(6, ge=2, le=200)
    """Products with the matrix in the randomised SVD."""

    def fit(self, graph: Graph, seed: int) -> Embedding:
        matrix, rng = self.proximity(graph, seed), np.random.default_rng(seed)
        values, basis = eigen.singular(matrix.times, graph.node_count, self.dim, self.passes, rng)
        vectors = np.zeros((graph.node_count, self.dim), dtype=np.float32)
        vectors[:, : len(values)] = basis * np.sqrt(values)
        return Embedding(without_noise(vectors))

    def memory(self, graph: Graph) -> int:
        solver = 8 * graph.node_count * eigen.search_width(self.dim)
        kept = min(self.proximity_bytes(graph), KEPT_BYTES)
        return super().memory(graph) + kept + self.workspace_bytes(graph) + solver

    def seconds(self, graph: Graph) -> float:
        entries, width = self.proximity_entries(graph), min(graph.node_count, eigen.search_width(self.dim))
        made_again = max(0, 1 - KEPT_BYTES / (8 * entries + 1))
        one_pass = product_seconds(entries, width) + graph.node_count * width * (1e-8 + 1.5e-10 * width)
        making = self.proximity_seconds(graph) * (1 + self.passes * made_again)
        return self.spectrum_seconds(graph) + making + self.passes * one_pass

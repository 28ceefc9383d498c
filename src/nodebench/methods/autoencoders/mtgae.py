"""MTGAE."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, field_validator
from scipy import sparse

from nodebench.graph import Graph
from nodebench.methods import registry, reuse
from nodebench.methods.autoencoders._autoencoder import Autoencoder, row_blocks
from nodebench.methods.contract import Fitted, Range, Rows, dense
from nodebench.methods.indices._local import LocalIndex, LocalScores
from nodebench.methods.indices.mlnp import Mlnp

# A sparse cell takes four times the bytes of a dense one, with its place in the flattened block.
SPARSE_CELL_COST = 4


def squared_similarity(fitted: Fitted) -> list[Rows]:
    """M * M in row blocks, each dense or sparse as is smaller. M has a zero diagonal and a maximum of 1."""
    n, blocks, values = fitted.node_count, [], []
    fitted.expect(n)
    for block in row_blocks(n):
        queries = np.arange(block.start, block.stop, dtype=np.int32)
        # A negative score must not come back as a large square.
        rows = np.maximum(dense(fitted.rows(queries)), 0, dtype=np.float32, order="C")
        rows[queries - block.start, queries] = 0
        kept: Rows = sparse.csr_array(rows) if SPARSE_CELL_COST * np.count_nonzero(rows) < rows.size else rows
        blocks.append(kept)
        values.append(kept if isinstance(kept, np.ndarray) else kept.data)
    largest = max(part.max(initial=0) for part in values) or 1
    for part in values:
        np.square(part / largest, out=part)
    return blocks


class Mtgae(Autoencoder):
    """MTGAE: SDNE that takes most care over the pairs that a similarity matrix M scores highly.

    loss = SDNE's loss + |(A_hat - A) * gamma M|^2 / n

    Reconstructed: M has a zero diagonal and is divided by its maximum, and the defaults of gamma, alpha and rate.
    """

    name = "mtgae"
    citation = Mlnp.citation
    grid = {"dim": (64, 128), "gamma": (1, 5, 20)}
    ranges = {**Autoencoder.ranges, "gamma": Range(1.0, 20.0, log=True), "similarity": ("mlnp", "cn", "ra")}
    ablation: ClassVar[Mapping[str, Any]] = {"gamma": 0}

    similarity: str = "mlnp"
    """The method, at its defaults, whose scores are M."""

    gamma: float = Field(5, ge=0, le=1000)

    @field_validator("similarity")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in registry.names():
            raise ValueError("it must name a method, such as mlnp, cn, ra or katz")
        return name

    def emphasis(self, graph: Graph, seed: int) -> list[Rows]:
        method = registry.create(self.similarity)
        key = (self.similarity, seed if method.stochastic else None)
        return reuse.shared("mtgae", graph, key, lambda: squared_similarity(method.fit(graph, seed)))

    def fit(self, graph: Graph, seed: int) -> Fitted:
        from nodebench.methods.autoencoders._training import Network

        return Network(self, graph, seed, self.emphasis(graph, seed), self.gamma).train()

    def memory(self, graph: Graph) -> int:
        method, cells = registry.create(self.similarity), graph.node_count**2
        if isinstance(method, LocalIndex):
            cells = min(cells, SPARSE_CELL_COST * int(LocalScores(method, graph).row_sizes.sum()))
        return super().memory(graph) + method.memory(graph) + 4 * cells

"""What all embeddings share: cosine over the vectors, and the sweep over `dim`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from nodebench.graph import Graph
from nodebench.methods.contract import Answer, Curves, Fitted, Method

PAIR_BLOCK = 1 << 12


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; a zero row stays zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def row_dots(left: np.ndarray, right: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`left[s] . right[t]` for each pair, in blocks that stay in cache."""
    scores = np.empty(len(sources), dtype=np.float32)
    for start in range(0, len(sources), PAIR_BLOCK):
        span = slice(start, start + PAIR_BLOCK)
        scores[span] = np.vecdot(left[sources[span]], right[targets[span]])
    return scores


class Embedding(Fitted):
    """Similarity and links by cosine. A node with a zero vector has no neighbours."""

    vectors: np.ndarray
    thread_safe = True

    def __init__(self, vectors: np.ndarray, curves: Curves | None = None) -> None:
        super().__init__(len(vectors))
        self.vectors = np.ascontiguousarray(vectors, dtype=np.float32)
        self.curves = curves or {}

    @cached_property
    def unit(self) -> np.ndarray:
        return unit_rows(self.vectors)

    def rows(self, queries: np.ndarray) -> np.ndarray:
        return self.unit[queries] @ self.unit.T

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return row_dots(self.unit, self.unit, sources, targets)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"vectors": self.vectors}


class TwoRoleEmbedding(Fitted):
    """A source and a target vector per node, side by side in `vectors`.

    Similarity is the larger of the two roles' cosines; a link scores source . target.
    """

    vectors: np.ndarray
    thread_safe = True

    def __init__(self, source: np.ndarray, target: np.ndarray, curves: Curves | None = None) -> None:
        super().__init__(len(source))
        self.source, self.target = Embedding(source), Embedding(target)
        self.vectors = np.hstack([self.source.vectors, self.target.vectors])
        self.curves = curves or {}

    def rows(self, queries: np.ndarray) -> np.ndarray:
        scores = self.source.rows(queries)
        return np.maximum(scores, self.target.rows(queries), out=scores)

    def link_rows(self, sources: np.ndarray) -> np.ndarray:
        return self.source.vectors[sources] @ self.target.vectors.T

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return row_dots(self.source.vectors, self.target.vectors, sources, targets)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"source": self.source.vectors, "target": self.target.vectors}


class EmbeddingMethod(Method):
    """A method whose fit has vectors, so that it enters all three tasks and is stored."""

    answers: ClassVar[tuple[Answer, ...]] = ("similar", "new_links", "vectors")
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"dim": (64, 128, 256, 512)}
    stochastic: ClassVar[bool] = True

    dim: int = Field(128, ge=2, le=4096)

    def memory(self, graph: Graph) -> int:
        return super().memory(graph) + 16 * graph.node_count * self.dim

    def row_seconds(self, graph: Graph) -> float:
        return 4e-6 + graph.node_count * (1.5e-9 + 3e-11 * self.dim)

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        if "source" in arrays:
            return TwoRoleEmbedding(arrays["source"], arrays["target"])
        return Embedding(arrays["vectors"])

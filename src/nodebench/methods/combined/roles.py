"""Recursive structural features."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field, field_validator

from nodebench.graph import Graph
from nodebench.kernels.pairs.pair_walks import triangle_counts
from nodebench.methods import registry, reuse
from nodebench.methods.contract import Fitted, Method
from nodebench.methods.vectors import Embedding, EmbeddingMethod


def degree_bands(degrees: np.ndarray, count: int) -> np.ndarray:
    """How near each node's rank by degree is to evenly spaced ranks. A linear model can then find middle classes."""
    _, level, sizes = np.unique(degrees, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - sizes / 2)[level] / len(degrees)
    return np.exp(-np.square(ranks[:, None] * count - np.arange(count) - 0.5))


def own_features(graph: Graph, bands: int) -> np.ndarray:
    degrees, triangles = graph.degrees, triangle_counts(graph.simple)
    leaving = graph.simple @ degrees.astype(np.float64) - degrees - 2 * triangles
    counts = [degrees, triangles, leaving]
    if graph.directed:
        arcs = graph.simple.multiply(graph.adjacency > 0)
        counts += [arcs.sum(axis=0), arcs.sum(axis=1)]
    return np.hstack([np.log1p(np.column_stack(counts)), degree_bands(degrees, bands)])


def standardised(features: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and variance 1. One that varies only by rounding becomes 0."""
    spread = features.std(axis=0)
    return (features - features.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)


class Roles(Method):
    """A node's structural role: counts around it, then their means and sums over neighbours, again and again.

    own = log(1 + [degree, triangles, edges that leave its neighbourhood]), and bands of degree
    mean_0 = own        sum_l = A mean_(l-1)        mean_l = sum_l / degree
    vector = [own, mean_l and log(1 + sum_l) for l up to depth, an embedding if one is named]
    """

    name = "roles"
    family = "combined"
    citation = "After Henderson et al., It's who you know: graph mining using recursive structural features, KDD 2011"
    answers = ("vectors",)
    grid = {"depth": (0, 1, 2), "embedding": ("none", "netmf")}
    # Only through the embedding.
    stochastic = True

    depth: int = Field(2, ge=0, le=8)
    bands: int = Field(4, ge=0, le=32)
    embedding: str = "none"
    """A method whose vectors are joined on, for labels that follow communities as well as roles."""

    dim: int = Field(32, ge=2, le=4096)
    """The embedding's size."""

    @field_validator("embedding")
    @classmethod
    def _known(cls, name: str) -> str:
        if name != "none" and not (
            name in registry.names() and issubclass(registry.find(name), EmbeddingMethod)
        ):
            raise ValueError("it must be none, or name an embedding such as netmf or node2vec")
        return name

    def fit(self, graph: Graph, seed: int) -> Fitted:
        means = own_features(graph, self.bands)
        parts = [means]
        for _ in range(self.depth):
            sums = graph.simple @ means
            means = sums / np.maximum(graph.degrees, 1)[:, None]
            parts += [means, np.log1p(sums)]
        if method := self._joined():
            key = (self.embedding, self.dim, seed)
            parts.append(
                reuse.shared("roles", graph, key, lambda: np.asarray(method.fit(graph, seed).vectors))
            )
        return Embedding(standardised(np.hstack(parts)))

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        return Embedding(arrays["vectors"])

    def memory(self, graph: Graph) -> int:
        columns, joined = (5 + self.bands) * (1 + 2 * self.depth), self._joined()
        extra = joined.memory(graph) + 32 * graph.node_count * self.dim if joined else 0
        return super().memory(graph) + 32 * graph.node_count * columns + extra

    def seconds(self, graph: Graph) -> float:
        joined = self._joined()
        return super().seconds(graph) + (joined.seconds(graph) if joined else 0)

    def _joined(self) -> Method | None:
        return None if self.embedding == "none" else registry.create(self.embedding, dim=self.dim)

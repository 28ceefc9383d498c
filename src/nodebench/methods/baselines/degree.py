"""Degree alone."""

import numpy as np

from nodebench.graph import Graph
from nodebench.methods.contract import Fitted, Method


class Popularity(Fitted):
    thread_safe = True

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.node_count)
        self.degrees = graph.degrees.astype(np.float32)
        self.vectors = np.log1p(self.degrees)[:, None]

    def rows(self, queries: np.ndarray) -> np.ndarray:
        return np.tile(self.degrees, (len(queries), 1))

    def link_rows(self, sources: np.ndarray) -> np.ndarray:
        return self.degrees[sources, None] + self.degrees

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.degrees[sources] + self.degrees[targets]


class Degree(Method):
    """Popularity: rank candidates by degree, links by the sum of degrees, and classify by log degree."""

    name = "degree"
    family = "baseline"
    answers = ("similar", "new_links", "vectors")

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return Popularity(graph)

    def seconds(self, graph: Graph) -> float:
        return 3e-5 + 1.1e-8 * graph.node_count

    def row_seconds(self, graph: Graph) -> float:
        return 4e-6 + 1.3e-9 * graph.node_count

"""Preferential attachment."""

import numpy as np

from nodebench.graph import Graph
from nodebench.methods.contract import Fitted, Method


class DegreeProducts(Fitted):
    thread_safe = True

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.node_count)
        self.degrees = graph.degrees.astype(np.float32)

    def rows(self, queries: np.ndarray) -> np.ndarray:
        return np.outer(self.degrees[queries], self.degrees)

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.degrees[sources] * self.degrees[targets]


class PreferentialAttachment(Method):
    """Preferential attachment: the product of the two degrees.

    pa = k_x k_y
    """

    name = "pa"
    family = "index"
    citation = "Barabási and Albert, Emergence of scaling in random networks, Science 1999"

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return DegreeProducts(graph)

    def seconds(self, graph: Graph) -> float:
        return 2e-5 + 5e-10 * graph.node_count

    def row_seconds(self, graph: Graph) -> float:
        return 4e-6 + 1.3e-9 * graph.node_count

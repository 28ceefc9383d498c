"""Preferential attachment."""

import numpy as np

from nodebench.graph import Graph
from nodebench.methods import one_order
from nodebench.methods.contract import Fitted, Method


class DegreeProducts(one_order.OneOrder):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.degrees.astype(np.float32))

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.standing[sources] * self.standing[targets]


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
        return one_order.fit_seconds(graph)

    def row_seconds(self, graph: Graph) -> float:
        return one_order.row_seconds(graph)

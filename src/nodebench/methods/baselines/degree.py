"""Degree alone."""

import numpy as np

from nodebench.graph import Graph
from nodebench.methods import one_order
from nodebench.methods.contract import Fitted, Method


class Popularity(one_order.OneOrder):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.degrees.astype(np.float32))
        self.vectors = np.log1p(self.standing)[:, None]

    def likeness(self, queries: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return np.zeros(queries.shape, np.float32) + self.standing[nodes]

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.standing[sources] + self.standing[targets]


class Degree(Method):
    """Popularity: rank candidates by degree, links by the sum of degrees, and classify by log degree."""

    name = "degree"
    family = "baseline"
    answers = ("similar", "new_links", "vectors")

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return Popularity(graph)

    def seconds(self, graph: Graph) -> float:
        return one_order.fit_seconds(graph)

    def row_seconds(self, graph: Graph) -> float:
        return one_order.row_seconds(graph)

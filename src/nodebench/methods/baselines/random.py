"""Random scores."""

import numpy as np

from nodebench.graph import Graph
from nodebench.methods import one_order
from nodebench.methods.contract import Fitted, Method


class RandomScores(one_order.OneOrder):
    """Nodes get the numbers 0..n-1 at random, and a pair scores their sum modulo n.

    Any two pairs' scores are then as good as independent, and a node's best targets are known without a search.
    """

    def __init__(self, node_count: int, seed: int) -> None:
        super().__init__(np.random.default_rng(seed).permutation(node_count))

    def ceilings(self, queries: np.ndarray) -> np.ndarray:
        return self.node_count - 1 - self.standing[queries]

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        sums = (self.standing[sources] + self.standing[targets]) % self.node_count
        return ((sums + 1) / self.node_count).astype(np.float32)


class Random(Method):
    """A random score per pair: what knowing nothing achieves."""

    name = "random"
    family = "baseline"
    stochastic = True
    version = 2

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return RandomScores(graph.node_count, seed)

    def seconds(self, graph: Graph) -> float:
        return one_order.fit_seconds(graph)

    def row_seconds(self, graph: Graph) -> float:
        return one_order.row_seconds(graph)

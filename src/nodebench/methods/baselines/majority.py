"""The commonest labels."""

import numpy as np

from nodebench.graph import Graph
from nodebench.methods.supervised._supervised import Chances, Examples, Supervised


class Majority(Supervised):
    """Give every node each label's share of the training nodes: what knowing nothing about a node achieves."""

    name = "majority"
    family = "baseline"

    def learn(self, graph: Graph, examples: Examples, seed: int) -> Chances:
        return Chances(np.tile(examples.shares, (graph.node_count, 1)))

    def has_edges(self, graph: Graph) -> bool:
        return False

    def seconds(self, graph: Graph) -> float:
        return 1e-7 * graph.node_count

"""Small datasets and fits with known answers."""

import numpy as np
from scipy import sparse

from nodebench.graph import Dataset, Graph, Labels, compact
from nodebench.methods import Fitted


class Table(Fitted):
    def __init__(self, scores):
        super().__init__(len(scores))
        self.scores = scores.astype(np.float32)

    def rows(self, queries):
        return self.scores[queries]


def random_graph(nodes, edges, *, directed=False, seed=0):
    pairs = np.random.default_rng(seed).integers(nodes, size=(edges, 2))
    return Graph.from_pairs(pairs.tolist(), directed=directed, nodes=range(nodes))


def labelled(graph, groups):
    members = np.zeros((graph.node_count, len(groups)))
    for column, nodes in enumerate(groups.values()):
        members[list(nodes), column] = 1
    return Dataset(graph, Labels(compact(sparse.csr_array(members)), tuple(groups)))

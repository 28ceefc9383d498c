"""A linear model on smoothed features."""

import numpy as np
from pydantic import Field

from nodebench.graph import Graph
from nodebench.methods.features import encoded, encoded_width, encoding_seconds
from nodebench.methods.supervised._inputs import adjacency_rows
from nodebench.methods.supervised._ridge import Inputs, Ridge, sparse_ridge_scores
from nodebench.methods.supervised._spreading import normalised, times, with_loops
from nodebench.methods.supervised._supervised import Chances, Examples, HeldOut, ReadsFeatures, label_count
from nodebench.methods.supervised._weighing import Weighing, as_chances


class Linear(ReadsFeatures):
    """Ridge regression on the features after `hops` rounds of smoothing. `hops=0` ignores the graph.

    scores = S^hops X W, with S = D^-1/2 (A + I) D^-1/2

    Without features, X is the adjacency's rows at length 1, and `hops` is not used. Cross-validation chooses the
    penalty on features, and turns the scores into chances.
    """

    name = "linear"
    citation = "After Wu, Zhang, Souza, Fifty, Yu and Weinberger, Simplifying Graph Convolutional Networks, ICML 2019"
    grid = {"hops": (0, 1, 2, 4)}
    ranges = {"hops": (0, 1, 2, 3, 4, 6, 8), "penalty": (0.3, 1, 3, 10)}
    preloads = ("scipy.optimize", "scipy.linalg")

    hops: int = Field(2, ge=0, le=32)
    penalty: float = Field(2, gt=0)
    """The ridge penalty on adjacency rows."""

    def learn(self, graph: Graph, examples: Examples, seed: int) -> Chances:
        if self.has_features(graph):
            scores = Ridge(Inputs.joining(self._smoothed(graph)), examples).scores()
        else:
            scores = sparse_ridge_scores(adjacency_rows(graph), examples, self.penalty)
        weighing = Weighing.fit([scores[examples.nodes]], examples.truth, examples.exclusive)
        chances = as_chances(weighing.logits([scores]), examples.exclusive)
        return Chances(chances, HeldOut(examples.nodes, chances[examples.nodes]))

    def has_edges(self, graph: Graph) -> bool:
        return self.hops > 0 or not self.has_features(graph)

    def _smoothed(self, graph: Graph) -> np.ndarray:
        features, step = (
            encoded(graph, text_model=self.text_model).matrix,
            normalised(with_loops(graph.simple)),
        )
        for _ in range(self.hops):
            features = times(step, features)
        return features

    def memory(self, graph: Graph) -> int:
        width = encoded_width(graph) * self.features
        return super().memory(graph) + 16 * graph.node_count * width + 48 * width**2

    def seconds(self, graph: Graph) -> float:
        edges, nodes = graph.adjacency.nnz, graph.node_count
        if not self.has_features(graph):
            return 0.02 + 6e-8 * (edges + 10 * nodes) * max(16, label_count(graph))
        width = encoded_width(graph)
        solving = 2e-10 * width * (self.hops * edges + nodes * width + 10 * width**2)
        return 0.02 + solving + encoding_seconds(graph, text_model=self.text_model)

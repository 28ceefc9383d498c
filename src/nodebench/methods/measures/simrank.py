"""SimRank."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels.measures.panels import Lists, lists_of
from nodebench.methods.contract import Fitted
from nodebench.methods.measures._dense import Triangle, dense_memory, iteration_seconds
from nodebench.methods.measures._measure import IteratedMeasure, averaging
from nodebench.methods.measures._series import SeriesMeasure


class SimRank(SeriesMeasure):
    """Two nodes are similar if their in-neighbours are.

    With Q the adjacency whose columns sum to 1, and C the decay:

        linear     S_0 = (1-C) I    S' = C Q^T S Q + (1-C) I
        classic    S_0 = I          S' = C Q^T S Q, with its diagonal reset to 1
    """

    name = "simrank"
    citation = "Jeh and Widom, SimRank: A Measure of Structural-Context Similarity, KDD 2002"
    two_sided = True

    form: Literal["linear", "classic"] = "linear"

    def fit(self, graph: Graph, seed: int) -> Fitted:
        if self.form == "linear":
            return super().fit(graph, seed)
        return IteratedMeasure.fit(self, graph, seed)

    def fit_steps(self, graph: Graph, seed: int) -> Iterator[Fitted]:
        if self.form == "linear":
            return super().fit_steps(graph, seed)
        self.require_memory(graph, "form=linear needs memory in proportion to the graph.")
        return self.dense_steps(self.in_lists(graph))

    def memory(self, graph: Graph) -> int:
        if self.form == "linear":
            return super().memory(graph)
        return dense_memory(self.dense_degrees(self.in_lists(graph)))

    def seconds(self, graph: Graph) -> float:
        dense_iterations = self.iterations if self.form == "classic" else 0
        return super().seconds(graph) + dense_iterations * iteration_seconds(self.link_counts(graph)[0])

    def row_seconds(self, graph: Graph) -> float:
        return (SeriesMeasure if self.form == "linear" else IteratedMeasure).row_seconds(self, graph)

    def coefficients(self, iterations: int) -> np.ndarray:
        return np.diag((1 - self.decay) * self.decay ** np.arange(iterations + 1))

    def dense_degrees(self, ins: sparse.csr_array) -> np.ndarray:
        return np.diff(ins.indptr)

    def dense_steps(self, ins: sparse.csr_array) -> Iterator[Triangle]:
        own_score = 1 - self.decay if self.form == "linear" else 1
        scores = Triangle(self.dense_degrees(ins), own_score)
        walk = scores.placed(averaging(ins))[: scores.size] * self.decay**0.5

        def from_diagonal(sources: sparse.csr_array) -> tuple[Lists, Lists]:
            return lists_of(own_score * sources), lists_of(sources.T)

        # S_0 is diagonal, and so is every S among the nodes outside the triangle.
        inside, outside = scores.inside(walk), from_diagonal(walk[:, scores.size :])
        for iteration in range(self.iterations):
            if iteration:
                scores.sandwich([inside])
            scores.add_product(*(outside if iteration else from_diagonal(walk)))
            scores.finish()
            (scores.add_to_diagonal if self.form == "linear" else scores.set_diagonal)(own_score)
            yield scores

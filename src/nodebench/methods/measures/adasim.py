"""AdaSim."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from nodebench.graph import Graph
from nodebench.kernels.measures.panels import lists_of
from nodebench.methods.contract import Fitted, Range
from nodebench.methods.measures._dense import Triangle, dense_memory, iteration_seconds
from nodebench.methods.measures._measure import IteratedMeasure, averaging, sibling_pairs


class AdaSim(IteratedMeasure):
    """Adamic-Adar on the in-neighbours that two nodes share, made recursive.

    With D = diag(1 / ln(|I(i)| + e)), Z zeroing a diagonal, P = Z(A^T D A) over its maximum, R = D A with
    columns that sum to 1, and C the decay:

        S_1 = C alpha P    S' = C (alpha P + (1-alpha) R^T Z(S) R)
    """

    name = "adasim"
    citation = "Hamedani and Kim, AdaSim: A Recursive Similarity Measure in Graphs, CIKM 2021"
    ranges = {**IteratedMeasure.ranges, "alpha": Range(0.1, 1.0)}

    decay: float = Field(0.7, gt=0, lt=1)
    alpha: float = Field(0.7, gt=0, le=1)

    def memory(self, graph: Graph) -> int:
        return dense_memory(np.diff(self.in_lists(graph).indptr))

    def seconds(self, graph: Graph) -> float:
        ins, outs = self.link_counts(graph)
        return super().seconds(graph) + self.iterations * (
            iteration_seconds(ins) + 1e-9 * sibling_pairs(outs)
        )

    def fit_steps(self, graph: Graph, seed: int) -> Iterator[Fitted]:
        self.require_memory(graph, "simrank-star and ppr need memory in proportion to the graph.")
        ins = self.in_lists(graph)
        scores = Triangle(np.diff(ins.indptr), own_score=1)
        ins = scores.placed(ins)
        weighted = ins * (1 / np.log(np.diff(ins.indptr) + np.e))
        walk = scores.inside(averaging(weighted) * (self.decay * (1 - self.alpha)) ** 0.5)
        outs = lists_of(ins.T)

        scores.add_product(lists_of(weighted), outs)
        np.fill_diagonal(scores.upper, 0)
        scale = self.decay * self.alpha / (float(scores.upper.max()) or 1)
        scores.upper *= scale
        common = lists_of(weighted * scale)
        for iteration in range(self.iterations):
            if iteration:
                scores.sandwich([walk])
                scores.add_product(common, outs)
            scores.finish()
            scores.set_diagonal(0)
            yield scores

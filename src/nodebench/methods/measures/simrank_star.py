"""SimRank*."""

from collections.abc import Iterator
from math import comb

import numpy as np
from scipy import sparse

from nodebench.kernels.measures.panels import lists_of
from nodebench.methods.measures._dense import Triangle
from nodebench.methods.measures._measure import averaging
from nodebench.methods.measures._series import SeriesMeasure


class SimRankStar(SeriesMeasure):
    """SimRank that also counts in-link paths whose two arms differ in length.

    With Q the adjacency whose columns sum to 1, and C the decay:

        S_0 = (1-C) I    S' = (C/2) (Q^T S + S Q) + (1-C) I
    """

    name = "simrank-star"
    citation = "Yu, Lin, Zhang, Pei and McCann, SimRank*: Effective and Scalable Pairwise Similarity Search Based on Graph Topology, VLDB Journal 2019"  # noqa: E501
    two_sided = False
    joins_sides = True

    def coefficients(self, iterations: int) -> np.ndarray:
        table = np.zeros((iterations + 1, iterations + 1))
        for length in range(iterations + 1):
            for back in range(length + 1):
                table[back, length - back] = comb(length, back) * (self.decay / 2) ** length
        return (1 - self.decay) * table

    def dense_degrees(self, ins: sparse.csr_array) -> np.ndarray:
        # A node without in-links still scores against the nodes that it links to.
        return np.diff(ins.indptr) + (ins.sum(axis=0) > 0)

    def dense_steps(self, ins: sparse.csr_array) -> Iterator[Triangle]:
        scores = Triangle(self.dense_degrees(ins), 1 - self.decay)
        walk = scores.placed(averaging(ins))[: scores.size, : scores.size] * (self.decay / 2)
        inside = lists_of(walk)
        for iteration in range(self.iterations):
            if iteration:
                scores.multiply_either_side(inside)
            else:
                scores.add_product(
                    lists_of(walk + walk.T), lists_of((1 - self.decay) * sparse.eye_array(scores.size))
                )
                scores.finish()
            scores.add_to_diagonal(1 - self.decay)
            yield scores

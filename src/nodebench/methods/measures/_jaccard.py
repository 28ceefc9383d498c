"""JacSim and JPRank: their parameters, and their exact form."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.measures.jacsim import LOCAL, add_common_terms
from nodebench.kernels.measures.panels import lists_of
from nodebench.methods.contract import Fitted, Range
from nodebench.methods.measures._dense import Triangle, dense_memory, iteration_seconds
from nodebench.methods.measures._measure import IteratedMeasure, averaging, sibling_pairs

ALPHA = Field(0.4, ge=0.01, le=1)
ALPHAS = Range(0.05, 1.0)


class Term(NamedTuple):
    """`jaccard_weight * J + pair_weight * (Q^T S Q - E)` over these neighbour lists."""

    ins: sparse.csr_array
    jaccard_weight: float
    pair_weight: float


class JaccardMeasure(IteratedMeasure):
    @abstractmethod
    def terms(self, graph: Graph) -> list[Term]:
        """What an iteration adds up."""

    def term_link_counts(self, graph: Graph) -> list[tuple[np.ndarray, np.ndarray]]:
        return [self.link_counts(graph)]

    def term(self, ins: sparse.csr_array, alpha: float, share: float = 1) -> Term:
        return Term(ins, self.decay * share * alpha, self.decay * share * (1 - alpha))


class JacSimTerms(JaccardMeasure):
    citation = "Hamedani and Kim, JacSim: An Accurate and Efficient Link-Based Similarity Measure in Graphs, Information Sciences 2017"  # noqa: E501
    ranges = {**JaccardMeasure.ranges, "alpha": ALPHAS}

    alpha: float = ALPHA

    def terms(self, graph: Graph) -> list[Term]:
        return [self.term(self.in_lists(graph), self.alpha)]


class JPRankTerms(JaccardMeasure):
    citation = "Hamedani and Kim, Pairwise Normalization in SimRank Variants: Problem, Solution, and Evaluation, SAC 2019"  # noqa: E501
    grid = {"beta": (0.1, 0.9)}
    ranges = {**JaccardMeasure.ranges, "alpha_in": ALPHAS, "alpha_out": ALPHAS, "beta": Range(0.0, 1.0)}

    alpha_in: float = ALPHA
    alpha_out: float = ALPHA
    beta: float = Field(0.5, ge=0, le=1)

    def terms(self, graph: Graph) -> list[Term]:
        ins = self.in_lists(graph)
        if not graph.directed or self.direction == "both":
            return [self.term(ins, self.beta * self.alpha_in + (1 - self.beta) * self.alpha_out)]
        sides = (ins, self.alpha_in, self.beta), (compact(ins.T), self.alpha_out, 1 - self.beta)
        return [self.term(lists, alpha, share) for lists, alpha, share in sides if share]

    def term_link_counts(self, graph: Graph) -> list[tuple[np.ndarray, np.ndarray]]:
        ins, outs = self.link_counts(graph)
        return [(ins, outs), (outs, ins)] if graph.directed and self.direction != "both" else [(ins, outs)]


def _degrees(terms: list[Term]) -> np.ndarray:
    return np.sum([np.diff(term.ins.indptr) for term in terms], axis=0)


class Exact(JaccardMeasure):
    """S's diagonal adds the same to Q^T S Q and to E, so the iteration leaves it out."""

    def memory(self, graph: Graph) -> int:
        degrees = _degrees(self.terms(graph))
        per_thread = 4 * (min(LOCAL, int(degrees.max())) ** 2 + int(degrees.sum()) + 4 * graph.node_count)
        return dense_memory(degrees) + threads.count() * per_thread

    def seconds(self, graph: Graph) -> float:
        iteration = sum(
            iteration_seconds(ins) + 5e-9 * sibling_pairs(outs) for ins, outs in self.term_link_counts(graph)
        )
        return super().seconds(graph) + self.iterations * iteration

    def fit_steps(self, graph: Graph, seed: int) -> Iterator[Fitted]:
        self.require_memory(graph, f"{self.name}-approx is its pruned form for large graphs.")
        terms = self.terms(graph)
        scores = Triangle(_degrees(terms), own_score=1)
        walks, commons = [], []
        for term in terms:
            ins = scores.placed(term.ins)
            walks.append(scores.inside(averaging(ins) * term.pair_weight**0.5))
            commons.append(partial(add_common_terms, lists_of(ins), lists_of(ins.T), term.jaccard_weight))
        for iteration in range(self.iterations):
            if iteration:
                scores.sandwich(walks)
            for term, common in zip(terms, commons, strict=True):
                pair_weight = term.pair_weight if iteration else 0.0
                scores.spread(partial(common, pair_weight, scores.lower, scores.upper), scores.blocks)
            scores.finish()
            scores.set_diagonal(0)
            yield scores

"""What is popular now."""

import numpy as np
from pydantic import Field

from nodebench.graph import Graph
from nodebench.methods import one_order
from nodebench.methods.contract import Answer, Fitted, Method, Range

# A score of zero would mean unrelated, however many old edges a node has.
LONGEST_DECAY = 80


def ages(times: np.ndarray, all_times: np.ndarray) -> np.ndarray:
    """The share of `all_times`, which are sorted, that is later than each time. It needs no unit."""
    return 1 - np.searchsorted(all_times, times, side="right") / max(len(all_times), 1)


def decayed(ages: np.ndarray, span: float) -> np.ndarray:
    return np.exp(-np.minimum(ages / span, LONGEST_DECAY))


class TargetScores(one_order.OneOrder):
    def __init__(self, scores: np.ndarray) -> None:
        super().__init__(scores.astype(np.float32))

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.zeros(sources.shape, np.float32) + self.standing[targets]


class Recent(Method):
    """Popular now: rank targets by their degree, with each edge counting less as it ages.

    score = sum over the target's edges of exp(-age / span), an edge's age being the share of edges that came later
    """

    name = "recent"
    family = "baseline"
    answers = ("new_links",)
    grid = {"span": (0.05, 0.01, 0.25)}
    ranges = {"span": Range(0.002, 1.0, log=True)}

    span: float = Field(0.05, gt=0)

    @classmethod
    def obstacle(cls, graph: Graph, answer: Answer) -> str | None:
        return "it needs the edges' times" if graph.times is None else None

    def fit(self, graph: Graph, seed: int) -> Fitted:
        if graph.times is None:
            return TargetScores(graph.degrees)
        sources, targets = graph.adjacency.tocoo().coords
        counts = decayed(ages(graph.times, np.sort(graph.times)), self.span) * (sources != targets)
        ends = (sources, targets) if graph.directed else (targets,)
        return TargetScores(np.sum([np.bincount(end, counts, graph.node_count) for end in ends], axis=0))

    def row_seconds(self, graph: Graph) -> float:
        return one_order.row_seconds(graph)

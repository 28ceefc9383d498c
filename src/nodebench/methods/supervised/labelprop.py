"""Label propagation."""

import numpy as np
from pydantic import Field

from nodebench.graph import Graph
from nodebench.methods.contract import Range
from nodebench.methods.embeddings._costs import cache_slowdown
from nodebench.methods.supervised._spreading import diffused, normalised
from nodebench.methods.supervised._supervised import Chances, Examples, Supervised, label_count


class LabelPropagation(Supervised):
    """Spread the known labels along the edges.

    F = alpha S F + (1 - alpha) Y, `rounds` times from F = Y, with S = D^-1/2 A D^-1/2

    A node's chances are its shares of F. One that no label reaches gets the training nodes' shares.
    """

    name = "labelprop"
    citation = (
        "Zhou, Bousquet, Lal, Weston and Schölkopf, Learning with Local and Global Consistency, NIPS 2003"
    )
    grid = {"alpha": (0.5, 0.9, 0.99)}
    ranges = {"alpha": Range(0.05, 0.99)}

    alpha: float = Field(0.8, gt=0, lt=1)
    rounds: int = Field(30, ge=1, le=1000)

    def learn(self, graph: Graph, examples: Examples, seed: int) -> Chances:
        # A last column of ones measures how much of any labelled node arrives.
        known, step = np.column_stack([examples.truth, np.ones(len(examples))]), normalised(graph.simple)

        def chances(shown: np.ndarray) -> np.ndarray:
            arrived = diffused(step, examples.on_nodes(known, shown), self.alpha, self.rounds)
            labels, total = arrived[:, :-1], arrived[:, -1:]
            return np.where(total > 1e-30, labels / np.maximum(total, 1e-30), examples.shares).clip(0, 1)

        held_out = examples.held_out(lambda shown, asked: chances(shown)[asked])
        return Chances(chances(np.ones(len(examples), dtype=bool)), held_out)

    def seconds(self, graph: Graph) -> float:
        width = max(16, label_count(graph))
        one_round = 6e-10 * (graph.adjacency.nnz + 4 * graph.node_count) * width
        return self.rounds * one_round * cache_slowdown(graph, width)

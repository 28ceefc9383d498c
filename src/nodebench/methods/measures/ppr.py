"""Personalised PageRank."""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from nodebench.graph import Graph, compact
from nodebench.kernels.measures.panels import largest_change, walk_of
from nodebench.kernels.simd.columns import TINY
from nodebench.methods.contract import Fitted, Range, Rows
from nodebench.methods.measures._measure import Measure, averaging
from nodebench.methods.measures._queries import PanelQueries, panel_memory, step_seconds
from nodebench.methods.measures._workspace import Workspace

_DEPTH = 3
_STEPS_PER_CHECK = 4

Index = np.ndarray | slice


def _scaled(rows: Rows, factors: Callable[[Index, Index], np.ndarray], queries: np.ndarray) -> Rows:
    """Multiply each score by `factors(its query, its node)`, in place."""
    if isinstance(rows, np.ndarray):
        rows *= factors(queries[:, None], slice(None))
    else:
        rows.data *= factors(np.repeat(queries, np.diff(rows.indptr)), rows.indices)
    return rows


class Visits(PanelQueries):
    def __init__(self, graph: Graph, method: PersonalisedPageRank) -> None:
        super().__init__(graph.node_count, _DEPTH)
        arrivals = compact(averaging(graph.adjacency).T * method.damping)
        self.walk = walk_of(arrivals)
        self.restart = np.array([1 - method.damping], dtype=np.float32)
        self.tolerance = method.tolerance
        self.step_limit = method.step_limit
        self.degrees = np.maximum(np.diff(arrivals.indptr), 1).astype(np.float32)
        self.discounts = self.degrees**-method.degree_power
        self.reversible = not graph.directed

    def solve(self, space: Workspace) -> int:
        visits = 0
        for step in range(1, self.step_limit + 1):
            before, visits = visits, 1 + step % 2
            space.step(self.walk, before, visits, 0, self.restart)
            if step % _STEPS_PER_CHECK == 0:
                held = space.held(visits)
                if largest_change(space.values[before, held], space.values[visits, held]) < self.tolerance:
                    break
        # Restarting the walks that end at a node without out-links only rescales a query's column.
        held = space.held(visits)
        sums = space.values[visits, held].sum(axis=0, dtype=np.float64)
        space.values[visits, held] /= np.maximum(sums, TINY).astype(np.float32)
        return visits

    def rows(self, queries: np.ndarray) -> Rows:
        return _scaled(super().rows(queries), lambda _, nodes: self.discounts[nodes], queries)

    def link_rows(self, sources: np.ndarray) -> Rows:
        if not self.reversible:
            return self.rows(sources)

        # An undirected link scores the sum of both ways, and p_b(a) = p_a(b) d(a) / d(b).
        def both_ways(source: Index, target: Index) -> np.ndarray:
            return (
                self.discounts[target] + self.discounts[source] * self.degrees[source] / self.degrees[target]
            )

        return _scaled(super().rows(sources), both_ways, sources)


class PersonalisedPageRank(Measure):
    """The share of its time that a walk restarting at the query spends at each node.

    With P the adjacency whose rows sum to 1, and walks restarting where they cannot go on:

        p = damping P^T p + (1 - damping) e_query    score(b) = p[b] / in_degree(b)^degree_power
    """

    name = "ppr"
    citation = "Page, Brin, Motwani and Winograd, The PageRank Citation Ranking, Stanford InfoLab 1999"
    grid = {"degree_power": (0.0, 0.5, 1.0)}
    ranges = {"damping": Range(0.2, 0.95), "degree_power": Range(0.0, 1.0)}

    damping: float = Field(0.85, gt=0, le=0.99)
    degree_power: float = Field(0.0, ge=0, le=2)
    tolerance: float = Field(1e-6, ge=1e-9, le=0.1)

    @property
    def step_limit(self) -> int:
        """The change shrinks by `damping` or more in each step, but rounding can keep it above the tolerance."""
        return math.ceil(math.log(self.tolerance / 2, self.damping))

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return Visits(self.view(graph), self)

    def memory(self, graph: Graph) -> int:
        return panel_memory(graph, _DEPTH)

    def row_seconds(self, graph: Graph) -> float:
        # Walks on most graphs settle well before the limit.
        return self.step_limit / 2 * step_seconds(self.link_counts(graph)[0])

"""Which nodes a list may hold: one rule for evaluation, served models and the commands."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.pairs.lookup import cell_draws, entries_of

NOT_OFFERED = 2
RETURNED_SHARE = 0.1
TESTED_DRAWS = 0.3
"""A random split of a directed graph tests only arcs whose `cell_draws` are below this."""
_MOST_ARCS_READ = 100_000


@dataclass(frozen=True)
class Candidates:
    """A query's candidates are the other nodes offered on its wanted side that are not in its row of `barred`."""

    sides: np.ndarray
    """1 for an item, else 0."""
    offered: np.ndarray
    """Each node's side, or `NOT_OFFERED`."""
    crosses: bool
    barred: sparse.csr_array

    def wanted_sides(self, queries: np.ndarray) -> np.ndarray:
        return self.sides[queries] ^ np.int8(self.crosses)

    def narrowed(self, exclude: np.ndarray | None, among: np.ndarray | None) -> Candidates:
        """A node that is named in `among` is offered even if it has no edge."""
        if exclude is None and among is None:
            return self
        if among is None:
            offered = self.offered.copy()
        else:
            offered = np.full_like(self.offered, NOT_OFFERED)
            offered[among] = self.sides[among]
        if exclude is not None:
            offered[exclude] = NOT_OFFERED
        return replace(self, offered=offered)

    def allows(self, queries: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        on_side = self.offered[nodes] == self.wanted_sides(queries)
        return on_side & (nodes != queries) & (entries_of(self.barred, queries, nodes) < 0)


def once_per_graph[Value](compute: Callable[[Graph], Value]) -> Callable[[Graph], Value]:
    """Keep a function's result for as long as its graph lives."""
    kept: WeakKeyDictionary[Graph, Value] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(graph: Graph) -> Value:
        if graph not in kept:
            kept[graph] = compute(graph)
        return kept[graph]

    return remembered


def _sides(graph: Graph) -> np.ndarray:
    return np.zeros(graph.node_count, np.int8) if graph.is_item is None else graph.is_item.astype(np.int8)


@once_per_graph
def similar_candidates(graph: Graph) -> Candidates:
    """Every other node; in a user-item graph, those on the query's own side."""
    sides = _sides(graph)
    return Candidates(sides, sides, False, compact(sparse.csr_array(graph.adjacency.shape)))


@once_per_graph
def link_candidates(graph: Graph) -> Candidates:
    """The nodes that have an edge and are not yet linked with the query; in a user-item graph, across the sides.

    Where links are returned, a node that only links to the query is a candidate too.
    """
    return link_candidates_if(graph, returned=returns_links(graph))


def link_candidates_if(graph: Graph, *, returned: bool) -> Candidates:
    sides = _sides(graph)
    offered = np.where(graph.degrees > 0, sides, np.int8(NOT_OFFERED))
    barred = graph.adjacency if returned else graph.simple
    return Candidates(sides, offered, graph.is_item is not None, barred)


@once_per_graph
def returns_links(graph: Graph) -> bool:
    """Whether arcs are often answered by their reverse, as follows and messages are and citations are not.

    It reads only cells that no split tests, so it gives one answer for evaluating and for serving.
    """
    matrix = graph.adjacency
    if not graph.directed or graph.is_item is not None or not matrix.nnz:
        return False
    arcs = np.arange(0, matrix.nnz, -(-matrix.nnz // _MOST_ARCS_READ))
    sources, targets = np.searchsorted(matrix.indptr, arcs, side="right") - 1, matrix.indices[arcs]
    reverses = entries_of(matrix, targets, sources)
    untested = np.minimum(cell_draws(sources, targets), cell_draws(targets, sources)) >= TESTED_DRAWS
    read, returned = untested & (sources != targets), reverses >= 0
    if graph.times is not None:
        times = graph.times[arcs]
        early = times.max(where=times < np.median(times), initial=times.min())
        read &= times <= early
        returned &= graph.times[reverses] <= early
    return bool(read.any() and returned[read].mean() >= RETURNED_SHARE)

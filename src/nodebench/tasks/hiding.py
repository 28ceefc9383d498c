"""Taking edges out of a graph, so that nothing of them reaches a fit."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels.pairs.lookup import entries_of


def kept_entries(graph: Graph, pairs: np.ndarray, *, both_ways: bool = True) -> np.ndarray:
    """Which entries of the adjacency are none of these (k, 2) pairs."""
    keep = np.ones(graph.adjacency.nnz, dtype=bool)
    for ends in (pairs, pairs[:, ::-1]) if both_ways else (pairs,):
        entries = entries_of(graph.adjacency, *ends.T)
        keep[entries[entries >= 0]] = False
    return keep


def with_entries(graph: Graph, keep: np.ndarray, until: np.ndarray | None = None) -> Graph:
    """The graph with only these entries. With `until`, each node's events end at its time there.

    A repeated edge then weighs what its remaining events do.
    """
    matrix, events = graph.adjacency, graph.repeats
    starts = matrix.indptr - np.searchsorted(np.flatnonzero(~keep), matrix.indptr).astype(np.int32)
    adjacency = sparse.csr_array((matrix.data[keep], matrix.indices[keep], starts), shape=matrix.shape)
    if events:
        entries = entries_of(adjacency, events.sources, events.targets)
        stays = entries >= 0
        if until is not None:
            stays &= events.times <= np.minimum(until[events.sources], until[events.targets])
        events, entries = events.where(stays), entries[stays]
        if until is not None and graph.weighted:
            weights = np.bincount(entries, events.weights, adjacency.nnz)
            if not graph.directed:
                weights[entries_of(adjacency, events.targets, events.sources)] = weights[entries]
            adjacency.data = weights.astype(np.float32)
    times = None if graph.times is None else graph.times[keep]
    return replace(graph, adjacency=adjacency, times=times, repeats=events)

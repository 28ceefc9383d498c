"""What the edges alone say about a node."""

import numpy as np
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.methods import registry, reuse
from nodebench.methods.combined.roles import own_features, standardised
from nodebench.methods.features._numbers import unit_sparse_rows
from nodebench.methods.supervised._spreading import averaging
from nodebench.methods.vectors import unit_rows

POSITIONS = 128
SMALL_WINDOW_ABOVE = 25_000


def adjacency_rows(graph: Graph) -> sparse.csr_array:
    """Each node's neighbours as a row of length 1. On a directed graph, those out and those in follow."""
    sides = [graph.simple]
    if graph.directed:
        arcs = graph.unweighted().adjacency
        sides += [arcs, arcs.T]
    return unit_sparse_rows(compact(sparse.hstack(sides)))


def structure(graph: Graph) -> np.ndarray:
    """Degree, triangles and the like, of a node and on average over one and two hops."""

    def compute() -> np.ndarray:
        own, step = own_features(graph, bands=4), averaging(graph.simple)
        near = step @ own
        return standardised(np.hstack([own, near, step @ near])).astype(np.float32)

    return reuse.shared("structure", graph, (), compute)


def positions(graph: Graph) -> np.ndarray:
    """Where in the graph a node lies: its NetMF vector, at length 1."""

    def compute() -> np.ndarray:
        large = graph.node_count > SMALL_WINDOW_ABOVE
        netmf = registry.create("netmf", dim=POSITIONS // (1 + large), window=1 if large else 10)
        return unit_rows(np.asarray(netmf.fit(graph, 0).vectors))

    return reuse.shared("positions", graph, (), compute)

"""What the edges alone say about a node."""

import numpy as np
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.methods import Method, registry, reuse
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


def embedding(graph: Graph, *, local: bool = False) -> Method:
    """NetMF over walks of ten steps; or of one, which is `local` and is all that a large graph can afford."""
    large = graph.node_count > SMALL_WINDOW_ABOVE
    return registry.create("netmf", dim=POSITIONS // (1 + large), window=1 if large or local else 10)


def positions(graph: Graph, *, local: bool = False) -> np.ndarray:
    """Where in the graph a node lies: its embedding, at length 1."""
    method = embedding(graph, local=local)
    name = "local positions" if local else "positions"
    return reuse.shared(name, graph, (), lambda: unit_rows(np.asarray(method.fit(graph, 0).vectors)))

"""The known nodes that are most like a new one, by their links and by their features."""

from typing import Any

import numpy as np

from nodebench.graph import Graph
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.vectors import unit_rows
from nodebench.tasks.task import Arrays

COUNT = 16
"""The most stand-ins of each kind."""

FACTORS = 64
NEIGHBOR_SHARE, TWIN_SHARE, FEATURE_SHARE = 0.25, 1.0, 1.0


def feature_arrays(graph: Graph) -> Arrays:
    """A small encoding of every node's features, and the encoder for new ones."""
    from nodebench.methods.features import encoded

    found = encoded(graph, FACTORS)
    return found.encoder.arrays() | {"directions": unit_rows(found.matrix).astype(np.float16)}


class StandIns:
    def __init__(self, graph: Graph, features: Arrays, reads_features: bool) -> None:
        self.graph, self.reads_features = graph, reads_features
        self.encoder = None
        if features:
            from nodebench.methods.features import Encoder

            self.encoder = Encoder.restore(features)
            self.directions = features["directions"].astype(np.float32)

    def newcomer(self, neighbors: np.ndarray, is_item: bool, features: Any) -> Newcomer:
        kinds = [(TWIN_SHARE, self._twins(neighbors))]
        if self.graph.is_item is None:
            # A hub says little about any one of its neighbours.
            weights = 1 / np.sqrt(np.maximum(self.graph.degrees[neighbors], 1))
            kinds.append((NEIGHBOR_SHARE, _best(neighbors, weights)))
        if features is not None:
            resembling = self._resembling(features, is_item)
            if self.reads_features or not len(neighbors):
                kinds.append((FEATURE_SHARE, resembling))
        nodes = np.concatenate([nodes for _, (nodes, _) in kinds])
        weights = np.concatenate([share * weights for share, (_, weights) in kinds])
        alike, places = np.unique(nodes, return_inverse=True)
        shares = np.bincount(places, weights / weights.sum()).astype(np.float32)
        return Newcomer(neighbors, is_item, features, alike.astype(np.int32), shares)

    def _twins(self, neighbors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that have most nearly the same neighbours, and about as many."""
        degrees = np.maximum(self.graph.degrees, 1)
        shared = self.graph.simple[neighbors].T @ (1 / np.sqrt(degrees[neighbors]))
        nodes = np.flatnonzero(shared)
        overlap = shared[nodes] / np.sqrt(degrees[nodes])
        likeness = np.minimum(degrees[nodes], len(neighbors)) / np.maximum(degrees[nodes], len(neighbors))
        return _best(nodes, (overlap * likeness) ** 2)

    def _resembling(self, features: Any, is_item: bool) -> tuple[np.ndarray, np.ndarray]:
        assert self.encoder
        cosines = self.directions @ unit_rows(self.encoder.encode(features))[0]
        on_side = True if self.graph.is_item is None else self.graph.is_item == is_item
        nodes = np.flatnonzero((cosines > 0) & on_side)
        return _best(nodes, cosines[nodes] ** 2)


def _best(nodes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The heaviest few, with weights that sum to 1."""
    places = np.argpartition(-weights, COUNT)[:COUNT] if len(nodes) > COUNT else np.arange(len(nodes))
    return nodes[places], weights[places] / weights[places].sum()

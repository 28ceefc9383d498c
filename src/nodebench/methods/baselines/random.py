"""Random scores."""

import numpy as np

from nodebench.graph import Graph
from nodebench.kernels import kernel
from nodebench.methods.contract import Fitted, Method


@kernel
def _noise(sources: np.ndarray, targets: np.ndarray, keys: np.ndarray, scores: np.ndarray) -> None:
    """A uniform score in (0, 1] for each of a source's targets: SplitMix64's finaliser on the two keys."""
    for row, source in enumerate(sources):
        row_targets = targets[row % len(targets)]
        for column in range(len(row_targets)):
            bits = keys[source] + keys[row_targets[column]]
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            scores[row, column] = (np.int32(bits >> np.uint64(40)) + 1) / 2.0**24


class RandomScores(Fitted):
    thread_safe = True

    def __init__(self, node_count: int, seed: int) -> None:
        super().__init__(node_count)
        self.keys = np.random.default_rng(seed).integers(2**64, size=node_count, dtype=np.uint64)

    def rows(self, queries: np.ndarray) -> np.ndarray:
        return self._scores(queries, np.arange(self.node_count, dtype=np.int32)[None, :])

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._scores(sources, targets[:, None])[:, 0]

    def _scores(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        scores = np.empty((len(sources), targets.shape[1]), dtype=np.float32)
        _noise(np.ascontiguousarray(sources), np.ascontiguousarray(targets), self.keys, scores)
        return scores


class Random(Method):
    """A random score per pair: what knowing nothing achieves."""

    name = "random"
    family = "baseline"
    stochastic = True

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return RandomScores(graph.node_count, seed)

    def seconds(self, graph: Graph) -> float:
        return 1e-4 + 3e-9 * graph.node_count

    def row_seconds(self, graph: Graph) -> float:
        return 4e-6 + 3e-9 * graph.node_count

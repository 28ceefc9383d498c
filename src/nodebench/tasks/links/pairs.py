"""Unordered pairs of nodes as int64 keys, and drawing non-edges among them."""

from dataclasses import dataclass

import numpy as np

from nodebench.graph import Graph

RIVALS = 20
# Half of the pairs belong to the other part and some are edges, so the search for rivals looks this far.
_WINDOW = 8 * RIVALS


def pair_keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.minimum(sources, targets).astype(np.int64) << 32 | np.maximum(sources, targets)


def among(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    if not len(sorted_keys):
        return np.zeros(keys.shape, dtype=bool)
    return sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip") == keys


@dataclass(frozen=True)
class NonEdges:
    """The non-edges that one part may use.

    A pair belongs to validation or to test by the parity of its ends' random `marks`, so no draw for one part
    can meet a draw for the other.
    """

    graph: Graph
    barred: np.ndarray
    marks: np.ndarray
    for_test: bool

    def allows(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        ours = np.bitwise_count(self.marks[sources] & self.marks[targets]) % 2 == self.for_test
        return ours & (sources != targets) & ~among(pair_keys(sources, targets), self.barred)

    def uniform(self, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A distinct pair per edge, while they last. In a user-item graph each starts on its edge's side."""
        nodes, is_item = np.arange(self.graph.node_count, dtype=np.int32), self.graph.is_item
        left, right = (nodes, nodes) if is_item is None else (nodes[~is_item], nodes[is_item])
        cells = len(left) * len(right)
        free_share = max(cells - len(self.barred) * (2 if is_item is None else 1), 1) / max(cells, 1)
        drawn = rng.choice(cells, min(cells, int((4 * len(edges) + 100) / free_share)), replace=False)
        pairs = np.column_stack([left[drawn // len(right)], right[drawn % len(right)]])
        pairs = pairs[self.allows(*pairs.T)]
        _, first = np.unique(pair_keys(*pairs.T), return_index=True)
        pairs = pairs[np.sort(first)[: len(edges)]]
        return pairs if is_item is None else np.where(is_item[edges[: len(pairs), :1]], pairs[:, ::-1], pairs)

    def rivals(self, edges: np.ndarray, degrees: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each edge, the `RIVALS` other targets next to its own in order of degree; -1 where there are fewer."""
        n = self.graph.node_count
        side = np.zeros(n, dtype=bool) if self.graph.is_item is None else self.graph.is_item
        by_degree = np.lexsort((rng.random(n), degrees, side))
        sources, targets = edges.T[:, :, None]
        offsets = np.outer(np.arange(1, _WINDOW // 2 + 1), [1, -1]).ravel()
        positions = np.argsort(by_degree)[targets] + offsets
        candidates = by_degree.take(positions, mode="clip").astype(np.int32)
        usable = (positions >= 0) & (positions < n) & (side[candidates] == side[targets])
        usable &= self.allows(sources, candidates)
        nearest = np.argsort(~usable, axis=1, kind="stable")[:, :RIVALS]
        return np.take_along_axis(np.where(usable, candidates, -1), nearest, axis=1)

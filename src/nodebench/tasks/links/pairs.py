"""The pairs behind AUC and MRR: hidden edges, and the non-edges that they are scored against."""

from dataclasses import dataclass, field

import numpy as np

from nodebench.graph import Graph
from nodebench.kernels.pairs.lookup import entries_of
from nodebench.tasks.sampling import sample

RIVALS = 20
MOST_RANKED = 500
_TRIES = 32
_LEAST_FREE_SHARE = 0.01
# Half of the pairs belong to the other part and some are edges, so the search for rivals looks this far.
_WINDOW = 8 * RIVALS


def pair_keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.minimum(sources, targets).astype(np.int64) << 32 | np.maximum(sources, targets)


@dataclass(frozen=True)
class NonEdges:
    """The non-edges that one part may use.

    A pair belongs to validation or to test by the parity of its ends' random `marks`, so no draw for one part
    can meet a draw for the other.
    """

    graph: Graph
    marks: np.ndarray
    for_test: bool
    known: np.ndarray
    """Which nodes may be an end."""
    returned: bool = False
    """Whether the reverse of an arc is a non-edge."""
    reserved: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """The keys of further pairs to leave alone."""

    def allows(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        ours = np.bitwise_count(self.marks[sources] & self.marks[targets]) % 2 == self.for_test
        linked = self.graph.adjacency if self.returned else self.graph.simple
        free = (entries_of(linked, sources, targets) < 0) & ~np.isin(
            pair_keys(sources, targets), self.reserved
        )
        return ours & free & (sources != targets) & self.known[sources] & self.known[targets]

    def sound(self, pairs: np.ndarray) -> np.ndarray:
        """Those of some given non-edges that really are none."""
        return pairs[(entries_of(self.graph.simple, *pairs.T) < 0) & np.not_equal(*pairs.T)]

    def uniform(self, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A distinct pair per edge, while they last. In a user-item graph each starts on its edge's side."""
        nodes, is_item = np.flatnonzero(self.known).astype(np.int32), self.graph.is_item
        left, right = (nodes, nodes) if is_item is None else (nodes[~is_item[nodes]], nodes[is_item[nodes]])
        cells = len(left) * len(right)
        free_share = max(cells - self.graph.simple.nnz // (1 if is_item is None else 2), 1) / max(cells, 1)
        free_share = max(free_share, _LEAST_FREE_SHARE)
        drawn = rng.choice(cells, min(cells, int((4 * len(edges) + 100) / free_share)), replace=False)
        pairs = np.column_stack([left[drawn // len(right)], right[drawn % len(right)]])
        pairs = pairs[self.allows(*pairs.T)]
        _, first = np.unique(pair_keys(*pairs.T), return_index=True)
        pairs = pairs[np.sort(first)[: len(edges)]]
        return pairs if is_item is None else np.where(is_item[edges[: len(pairs), :1]], pairs[:, ::-1], pairs)

    def of_same_sources(self, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each edge of a user-item graph, its user with another item, where one is found."""
        items = np.flatnonzero(self.known & self.graph.is_item)
        tries = items[rng.integers(max(len(items), 1), size=(len(edges), _TRIES))]
        allowed = self.allows(edges[:, :1], tries)
        pairs = np.column_stack([edges[:, 0], tries[np.arange(len(edges)), allowed.argmax(axis=1)]])
        return pairs[allowed.any(axis=1)]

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


def marks_for(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**64, size=graph.node_count, dtype=np.uint64)


@dataclass(frozen=True)
class PairSplit:
    """`edges` and `non_edges` are (k, 2) arrays. `rivals[i]` are other targets for `edges[ranked[i]]`."""

    training: Graph
    edges: np.ndarray
    non_edges: np.ndarray
    ranked: np.ndarray
    rivals: np.ndarray


def pair_split(
    training: Graph,
    edges: np.ndarray,
    non_edges: np.ndarray,
    pool: NonEdges,
    limit: int | None,
    rng: np.random.Generator,
) -> PairSplit:
    edges, non_edges = (sample(pairs, limit, rng) for pairs in (edges, non_edges))
    # A poorly placed node spoils all its pairs, so those of one source stay together, in one block.
    node_order = rng.permutation(training.node_count)
    edges, non_edges = (
        pairs[np.argsort(node_order[pairs[:, 0]], kind="stable")].astype(np.int32)
        for pairs in (edges, non_edges)
    )
    count = min(len(edges), MOST_RANKED)
    ranked = np.arange(count) * len(edges) // max(count, 1)
    return PairSplit(training, edges, non_edges, ranked, pool.rivals(edges[ranked], training.degrees, rng))

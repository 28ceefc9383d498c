"""Which edges a link split hides, and the pairs that it then scores."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import numpy as np
from scipy import sparse

from nodebench.graph import Dataset, Graph, compact
from nodebench.tasks.links.pairs import NonEdges, among, pair_keys
from nodebench.tasks.sampling import generator, sample

HIDDEN_SHARE = 0.1
MOST_RANKED = 500


@dataclass(frozen=True)
class LinkSplit:
    """`edges` and `non_edges` are (k, 2) arrays. `rivals[i]` are other targets for `edges[ranked[i]]`."""

    training: Graph
    edges: np.ndarray
    non_edges: np.ndarray
    ranked: np.ndarray
    rivals: np.ndarray


@dataclass(frozen=True)
class Hidden:
    """The edges that each part hides, one (source, target) per pair, and the non-edges that each may use."""

    edges: dict[str, np.ndarray]
    pools: dict[str, NonEdges]
    non_edges: dict[str, np.ndarray]
    starts: dict[str, float]
    """For a temporal split, when each part's hidden edges begin."""


def _one_edge_per_pair(
    graph: Graph, by_time: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The linked pairs in order of their keys, each a way round that is an edge, and its place in `adjacency`."""
    sources, targets = graph.adjacency.tocoo().coords
    entries = rng.permutation(np.flatnonzero(sources != targets))
    if graph.is_item is not None and not graph.directed:
        entries = entries[graph.is_item[targets[entries]]]
    if by_time and graph.times is not None:
        entries = entries[np.argsort(graph.times[entries], kind="stable")]
    entries = entries[np.unique(pair_keys(sources[entries], targets[entries]), return_index=True)[1]]
    return np.column_stack([sources[entries], targets[entries]]), entries


def _outside_forest(edges: np.ndarray, nodes: int) -> np.ndarray:
    """The edges outside the spanning forest that is built from the last edge back.

    Hiding the first of them is the same as going through `edges` and hiding each that disconnects nothing.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    costs = sparse.csr_array((np.arange(len(edges), 0, -1.0), tuple(edges.T)), shape=(nodes, nodes))
    return np.delete(edges, len(edges) - minimum_spanning_tree(costs).data.astype(np.int64), axis=0)


def _latest(times: np.ndarray, spare_moments: int) -> np.ndarray:
    """About the latest tenth, never parting edges of one moment, and leaving this many earlier moments."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) <= spare_moments:
        return np.zeros(len(times), dtype=bool)
    shares = np.cumsum(counts[::-1])[::-1][spare_moments:] / len(times)
    return times >= moments[spare_moments + np.abs(np.log(shares / HIDDEN_SHARE)).argmin()]


@lru_cache(maxsize=2)
def hidden(dataset: Dataset, kind: str, repeat: int) -> Hidden:
    graph, rng = dataset.graph, generator("links", kind, repeat)
    edges, entries = _one_edge_per_pair(graph, kind == "temporal", rng)
    barred = keys = pair_keys(*edges.T)
    given_non_edges, starts = None, {}

    if kind == "temporal" and graph.times is not None:
        times = graph.times[entries]
        late = _latest(times, 2)
        parts = {"test": np.flatnonzero(late), "validation": np.flatnonzero(~late)[_latest(times[~late], 1)]}
        starts = {part: times[chosen].min() for part, chosen in parts.items() if len(chosen)}
        test, validation = edges[parts["test"]], edges[parts["validation"]]
    elif kind == "given":
        test, given_non_edges = dataset.splits[repeat].test_edges, dataset.splits[repeat].test_non_edges
        test = test[test[:, 0] != test[:, 1]]
        barred = np.union1d(keys, pair_keys(*test.T))
        rest = edges[~among(keys, np.sort(pair_keys(*test.T)))]
        validation = sample(rest, ceil(HIDDEN_SHARE * len(rest)), rng)
    else:
        shuffled = edges[rng.permutation(len(edges))]
        spare = _outside_forest(shuffled, graph.node_count) if kind == "connected" else shuffled
        count = min(ceil(HIDDEN_SHARE * len(edges)), ceil(len(spare) / 2))
        test, validation = spare[:count], spare[count : count + ceil(HIDDEN_SHARE * (len(edges) - count))]

    marks = rng.integers(2**64, size=graph.node_count, dtype=np.uint64)
    pools = {part: NonEdges(graph, barred, marks, part == "test") for part in ("validation", "test")}
    if given_non_edges is None:
        test_non_edges = pools["test"].uniform(test, rng)
    else:
        given_keys = pair_keys(*given_non_edges.T)
        test_non_edges = given_non_edges[~among(given_keys, barred) & np.not_equal(*given_non_edges.T)]
        pools["validation"] = replace(pools["validation"], barred=np.union1d(barred, given_keys))
    non_edges = {"test": test_non_edges, "validation": pools["validation"].uniform(validation, rng)}
    return Hidden({"test": test, "validation": validation}, pools, non_edges, starts)


def _without(graph: Graph, edges: np.ndarray, start: float | None) -> Graph:
    """The graph without these pairs in either direction, and without anything from `start` on."""
    matrix = graph.adjacency
    keep = ~among(pair_keys(*matrix.tocoo().coords), np.sort(pair_keys(*edges.T)))
    if start is not None and graph.times is not None:
        keep &= graph.times < start
    starts = np.concatenate([[0], np.cumsum(keep)])[matrix.indptr]
    adjacency = compact(
        sparse.csr_array((matrix.data[keep], matrix.indices[keep], starts), shape=matrix.shape)
    )
    return replace(graph, adjacency=adjacency, times=None if graph.times is None else graph.times[keep])


@lru_cache(maxsize=2)
def link_split(dataset: Dataset, kind: str, repeat: int, part: str, max_pairs: int | None) -> LinkSplit:
    chosen, rng = hidden(dataset, kind, repeat), generator("links", kind, repeat, part)
    gone = chosen.edges["test"] if part == "test" else np.concatenate(list(chosen.edges.values()))
    training = _without(dataset.graph, gone, chosen.starts.get(part))
    edges, non_edges = (sample(pairs[part], max_pairs, rng) for pairs in (chosen.edges, chosen.non_edges))

    # A poorly placed node spoils all its pairs, so those of one source stay together, in one block.
    node_order = rng.permutation(training.node_count)
    edges, non_edges = (
        pairs[np.argsort(node_order[pairs[:, 0]], kind="stable")].astype(np.int32)
        for pairs in (edges, non_edges)
    )
    count = min(len(edges), MOST_RANKED)
    ranked = np.arange(count) * len(edges) // count
    rivals = chosen.pools[part].rivals(edges[ranked], training.degrees, rng)
    return LinkSplit(training, edges, non_edges, ranked, rivals)

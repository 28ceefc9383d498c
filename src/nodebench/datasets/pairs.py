"""Files of node pairs: those to score, and link splits that come with a graph."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from nodebench.datasets import cleaning
from nodebench.datasets.cells import BLANK
from nodebench.datasets.options import NONE, ReadOptions
from nodebench.datasets.readers import dispatch
from nodebench.datasets.records import EdgeRows, counted, quoted
from nodebench.errors import NodebenchError
from nodebench.graph import GivenSplit, Graph

ONLY_ENDS = {"weight_column": NONE, "time_column": NONE}


def _numbers(pairs: EdgeRows, graph: Graph) -> np.ndarray:
    """(k, 2) node numbers, -1 for an unknown id."""
    ids = [*pairs.ids.to_pylist(), ""]
    sources, targets = (cleaning.locate(graph, ids, items=items) for items in (False, True))
    return np.column_stack([sources[pairs.sources], targets[pairs.targets]])


def _error(pairs: EdgeRows, position: int, cause: str) -> NodebenchError:
    return NodebenchError(f"{pairs.file}{f', {pairs.rows.name(position)}' if pairs.rows else ''}: {cause}.")


def _known_numbers(pairs: EdgeRows, graph: Graph) -> np.ndarray:
    numbers = _numbers(pairs, graph)
    if (numbers < 0).any():
        position, end = np.argwhere(numbers < 0)[0]
        code = (pairs.sources, pairs.targets)[end][position]
        if code == BLANK:
            raise _error(pairs, position, "an endpoint is missing")
        where = "the graph" if graph.is_item is None else f"the graph's {('source', 'target')[end]} side"
        raise _error(pairs, position, f"{quoted(pairs.ids[code].as_py())} is not a node of {where}")
    return numbers


def read_pairs(source: Any, graph: Graph, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """Node numbers of sources and targets, in the order of a file, a DataFrame or a list of pairs.

    In a user-item graph the targets are items.
    """
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    numbers = _known_numbers(dispatch.read_pairs(source, ReadOptions(**ONLY_ENDS | options)), graph)
    return numbers[:, 0].copy(), numbers[:, 1].copy()


def canonical_pairs(numbers: np.ndarray, directed: bool) -> np.ndarray:
    """Sorted, each pair once, and without loops, which are never predicted."""
    numbers = numbers[numbers[:, 0] != numbers[:, 1]].astype(np.int32)
    return np.unique(numbers if directed else np.sort(numbers, axis=1), axis=0)


def _are_edges(numbers: np.ndarray, graph: Graph) -> np.ndarray:
    return (numbers >= 0).all(axis=1) & (graph.adjacency[numbers[:, 0], numbers[:, 1]] > 0)


class SplitFiles:
    """The user's link splits. The graph's file may hold the test edges or leave them out."""

    def __init__(self, edges: EdgeRows, options: ReadOptions) -> None:
        test_edges = [location for location in options.test_edges if location != NONE]
        if options.test_non_edges and len(options.test_non_edges) != len(test_edges):
            raise NodebenchError("Give one file of --test-non-edges for each file of --test-edges, or none.")
        plain = ReadOptions(
            bipartite=edges.bipartite, **options.model_dump(include={"encoding", "comments", "date_format"})
        )
        unused = {"weight_column": edges.weights is None, "time_column": edges.times is None}
        as_edges = plain.model_copy(update={option: NONE for option in unused if unused[option]})
        self.edges = [dispatch.read_pairs(location, as_edges, options) for location in test_edges]
        self.non_edges = [
            dispatch.read_pairs(location, plain.model_copy(update=ONLY_ENDS), options)
            for location in options.test_non_edges
        ]
        for pairs in self.edges + self.non_edges:
            if not len(pairs.sources) or (not edges.bipartite and (pairs.sources == pairs.targets).all()):
                raise NodebenchError(f"{pairs.file} holds no pair of two different nodes.")
        self.edges = [_heavy_enough(pairs, options.min_weight) for pairs in self.edges]

    def added_to(self, edges: EdgeRows, graph: Graph) -> EdgeRows:
        """The rows with the test edges that they lack, or the same object if they lack none."""
        added, had_times = set(), edges.times is not None
        for pairs in self.edges:
            numbers = _numbers(pairs, graph)
            # A few nodes may have test edges only. Mostly unknown ids mean that the files do not belong together.
            if 2 * np.count_nonzero(numbers < 0) >= numbers.size > 2 or BLANK in np.append(
                pairs.sources, pairs.targets
            ):
                _known_numbers(pairs, graph)
            absent = np.flatnonzero(~_are_edges(numbers, graph))
            if not len(absent):
                continue
            edges, codes = edges.with_ids(pairs.ids)
            ends = np.column_stack([codes[pairs.sources[absent]], codes[pairs.targets[absent]]])
            keys = [*map(tuple, (ends if graph.directed or edges.bipartite else np.sort(ends)).tolist())]
            # Rows without weights or times of their own count once, however often they are listed.
            once = {key: place for place, key in enumerate(keys)}
            is_plain = pairs.weights is None and pairs.times is None
            new = [
                place
                for place, key in enumerate(keys)
                if key not in added and (once[key] == place or not is_plain)
            ]
            added.update(keys)
            edges = _extended(edges, ends[new], pairs, absent[new])
        if not added:
            return edges
        note = f"Added {counted(len(added), 'test edge')} that the graph's file lacks."
        lost_times = " They have no time, so times are not used." if had_times and edges.times is None else ""
        return replace(edges, notes=[*edges.notes, note + lost_times])

    def splits(self, graph: Graph) -> tuple[GivenSplit, ...]:
        edges = [canonical_pairs(_known_numbers(pairs, graph), graph.directed) for pairs in self.edges]
        non_edges = [self._non_edges(pairs, graph) for pairs in self.non_edges]
        return tuple(map(GivenSplit, edges, non_edges, strict=True) if non_edges else map(GivenSplit, edges))

    @staticmethod
    def _non_edges(pairs: EdgeRows, graph: Graph) -> np.ndarray:
        numbers = _known_numbers(pairs, graph)
        if (linked := _are_edges(numbers, graph)).any():
            raise _error(pairs, int(linked.argmax()), "this non-edge is an edge")
        return canonical_pairs(numbers, graph.directed)


def _heavy_enough(pairs: EdgeRows, min_weight: float | None) -> EdgeRows:
    """The rows that the graph's own file would keep."""
    if pairs.weights is None:
        return pairs
    if (bad := ~np.isfinite(pairs.weights) | ((pairs.weights < 0) & (min_weight is None))).any():
        raise _error(pairs, int(bad.argmax()), "the weight is negative, infinite or not a number")
    kept = (pairs.weights > 0) & (pairs.weights >= (min_weight or 0))
    columns = {name: getattr(pairs, name) for name in ("sources", "targets", "weights", "times")}
    chosen: dict[str, Any] = {name: column[kept] for name, column in columns.items() if column is not None}
    return replace(pairs, rows=pairs.rows and pairs.rows.where(kept), **chosen)


def _extended(edges: EdgeRows, ends: np.ndarray, pairs: EdgeRows, positions: np.ndarray) -> EdgeRows:
    """A test edge without a weight weighs 1."""
    weights = np.ones(len(ends)) if pairs.weights is None else pairs.weights[positions]
    return replace(
        edges,
        sources=np.concatenate([edges.sources, ends[:, 0]]),
        targets=np.concatenate([edges.targets, ends[:, 1]]),
        weights=None if edges.weights is None else np.concatenate([edges.weights, weights]),
        two_way=np.pad(np.broadcast_to(edges.two_way, len(edges.sources)), (0, len(ends))),
        times=None
        if edges.times is None or pairs.times is None
        else np.append(edges.times, pairs.times[positions]),
    )

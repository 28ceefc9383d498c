"""From checked rows to a Graph and Labels that do not depend on the order of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from scipy import sparse

from nodebench.datasets import cells, limits
from nodebench.datasets.cells import BLANK, composed
from nodebench.datasets.entries import Entries
from nodebench.datasets.records import EdgeRows, counted, quoted
from nodebench.graph import Events, Graph, Labels, canonical_order, compact

# Look-alikes are sought among this many of the first ids, and as many of the last.
SUSPECTS = 10_000


@dataclass
class Log:
    """What was cleaned, and what the user should know about how the data was read."""

    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _in_order(ids: pa.Array, *sides: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    """For each side, the positions of the ids that it uses, in canonical order."""
    order = canonical_order(ids)
    ordered = []
    for side in sides:
        in_use = np.zeros(len(ids) + 1, dtype=bool)  # The last place takes BLANK.
        for positions in side:
            in_use[positions] = True
        ordered.append(order[in_use[order]])
    return ordered


def _number_nodes(edges: EdgeRows) -> tuple[np.ndarray, np.ndarray | None, Entries]:
    """Ids in node order (users before items), which of them are items, and the edges by node number."""
    users, items = (edges.sources, edges.nodes), (edges.targets, edges.items)
    ids = edges.ids
    sides = _in_order(ids, users, items) if edges.bipartite else _in_order(ids, users + items)
    size = sum(map(len, sides))
    limits.check_count(edges.file, size, limits.MAX_NODES, "nodes")
    as_source, as_target = np.zeros((2, len(edges.ids)), dtype=np.int32)
    as_source[sides[0]] = np.arange(len(sides[0]))
    as_target[sides[-1]] = np.arange(size - len(sides[-1]), size)
    entries = Entries.of(as_source[edges.sources], as_target[edges.targets], edges.weights, edges.times)
    is_item = np.arange(size) >= len(sides[0]) if edges.bipartite else None
    # New strings lie in memory in node order, which makes hashing and storing them several times quicker.
    return ids.take(np.concatenate(sides)).to_numpy(zero_copy_only=False), is_item, entries


def _undirected(listed: Entries, log: Log) -> Entries:
    """Each edge once, from its lower node. Weights add up, unless the file lists every edge both ways alike."""
    written = listed if listed.weights is None else listed.merged()
    edges = written.folded().merged()
    loops = np.count_nonzero(edges.rows == edges.columns)
    both_ways = 2 * len(edges.keys) - loops
    if len(written.keys) < both_ways or len((written := written.merged()).keys) < both_ways:
        return edges
    forward, backward = written[written.rows <= written.columns], written[written.rows >= written.columns]
    backward = backward.folded().merged()
    compared: list[Any] = [(forward.weights, backward.weights), (forward.times, backward.times)]
    if not all(np.array_equal(*both) for both in compared):
        return edges
    log.notes.append("Every edge is listed in both directions; each such pair is one edge.")
    return forward


def _graph(entries: Entries, ids: np.ndarray, directed: bool, is_item: np.ndarray | None) -> Graph:
    size, count = len(ids), len(entries.keys)
    # The matrix first holds each entry's place, so that weights and times follow without being sorted again.
    parts = (
        np.arange(1, count + 1, dtype=np.int32),
        np.ascontiguousarray(entries.columns),
        entries.row_starts(size),
    )
    matrix = sparse.csr_array(parts, shape=(size, size))
    matrix = matrix if directed else matrix.maximum(matrix.T)
    places = matrix.data - 1
    matrix.data = (
        np.ones(len(places), np.float32) if entries.weights is None else _stored(entries.weights)[places]
    )
    return Graph(
        compact(matrix), ids, directed, is_item, None if entries.times is None else entries.times[places]
    )


def _stored(weights: np.ndarray) -> np.ndarray:
    return weights.clip(limits.MIN_WEIGHT, limits.MAX_WEIGHT).astype(np.float32)


def _events(listed: Entries, directed: bool) -> Events:
    """An undirected file that lists every event both ways alike has each event once."""
    assert listed.times is not None
    sources, targets = listed.rows, listed.columns
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    weights = np.ones(len(sources), np.float32) if listed.weights is None else _stored(listed.weights)
    order = np.argsort(listed.times)
    is_tied = np.diff(listed.times[order], prepend=np.nan) == 0
    places = np.flatnonzero(is_tied | np.roll(is_tied, -1))
    tied = order[places]
    pairs = sources[tied].astype(np.int64) << 32 | targets[tied]
    order[places] = tied[np.lexsort((weights[tied], pairs, listed.times[tied]))]
    events = Events(sources, targets, listed.times, weights).where(order)
    if directed:
        return events
    forward, backward = (listed.rows < listed.columns)[order], (listed.rows > listed.columns)[order]
    columns = (events.sources, events.targets, events.times, events.weights)
    mirrored = all(np.array_equal(column[forward], column[backward]) for column in columns)
    return events.where(~backward) if mirrored else events


def build_graph(edges: EdgeRows, directed: bool) -> tuple[Graph, Log]:
    log = Log(notes=list(edges.notes))
    ids, is_item, entries = _number_nodes(edges)
    size = len(ids)
    if directed and np.any(edges.two_way):
        entries = entries.with_reverses(edges.two_way)
    zeros = 0 if edges.weights is None else int(np.count_nonzero(edges.weights == 0))
    if zeros and entries.weights is not None:
        entries = entries[entries.weights != 0]
    listed = len(entries.keys)
    merged = entries.merged() if directed else _undirected(entries, log)
    if tiny := 0 if merged.weights is None else np.count_nonzero(merged.weights < limits.MIN_WEIGHT):
        log.notes.append(f"Weights below {limits.MIN_WEIGHT:g} were raised to it ({tiny:,} of them).")
    events = _events(entries, directed) if entries.times is not None and listed > len(merged.keys) else None
    del entries
    graph = _graph(merged, ids, directed, is_item)
    if events and len(events.times) > len(merged.keys):
        graph = replace(graph, repeats=events)

    log.notes += _look_alikes(ids, "id")
    linked = np.diff(graph.adjacency.indptr) > 0
    if directed:
        linked[graph.adjacency.indices] = True
    log.counts |= {
        "repeated_edges": listed - graph.edge_count,
        "zero_weight_edges": zeros,
        "loops": graph.loop_count,
        "isolated_nodes": size - int(np.count_nonzero(linked)),
    }
    return graph, log


def locate(graph: Graph, ids: Sequence[str] | np.ndarray, *, items: bool = False) -> np.ndarray:
    """`Graph.locate` for ids from another file, which may spell an accent the other way."""
    numbers = graph.locate(ids, items=items)
    if accented := [
        position for position in np.flatnonzero(numbers < 0).tolist() if not ids[position].isascii()
    ]:
        spellings = {composed(name): name for name in graph.ids if not name.isascii()}
        respelled = (spellings.get(composed(ids[position]), "") for position in accented)
        numbers[accented] = graph.locate(respelled, items=items)
    return numbers


def build_labels(ids: np.ndarray, written: list[str], nodes: np.ndarray, graph: Graph, log: Log) -> Labels:
    """The node `ids[i]`, whose number is `nodes[i]` or -1, has the label `written[i]`."""
    names, [codes] = cells.distinct(cells.of_texts(written))
    kept, unknown = (codes != BLANK) & (nodes >= 0), (codes != BLANK) & (nodes < 0)
    [order] = _in_order(names, (codes[kept],))
    column = np.zeros(len(names), dtype=np.int32)
    column[order] = np.arange(len(order))
    entries = (np.ones(np.count_nonzero(kept)), (nodes[kept], column[codes[kept]]))
    members = compact(sparse.csr_array(entries, shape=(graph.node_count, len(order))) > 0)
    log.counts |= {
        "labels_of_unknown_nodes": int(np.count_nonzero(unknown)),
        "blank_labels": int(np.count_nonzero(codes == BLANK)),
        "repeated_labels": int(np.count_nonzero(kept)) - members.nnz,
        "one_member_labels": int(np.count_nonzero(np.bincount(members.indices) == 1)),
    }
    if unknown.any():
        example = quoted(min(ids[unknown]))
        dropped = counted(log.counts["labels_of_unknown_nodes"], "label")
        log.notes.append(f"Left out {dropped} of nodes that are not in the graph, such as {example}.")
    labels = Labels(members, tuple(names.take(order).to_pylist()))
    log.notes += _look_alikes(labels.names, "label")
    return labels


def _look_alikes(texts: Sequence[str] | np.ndarray, kind: str) -> list[str]:
    """A note on two ids or labels that are kept apart, as written, though one may be a slip."""
    seen: dict[str, str] = {}
    for text in [*texts[:SUSPECTS], *texts[SUSPECTS:][-SUSPECTS:]]:
        plain = (
            (text if text.isascii() else normalize("NFKC", text)).casefold().removesuffix(".0").rstrip(".")
        )
        if seen.setdefault(plain, text) != text:
            return [f"The {kind}s {quoted(seen[plain])} and {quoted(text)} look alike, but are kept apart."]
    return []

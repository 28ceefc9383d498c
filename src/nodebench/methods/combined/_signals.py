"""What direction, weights and times say about each edge and each node."""

import numpy as np
from scipy import sparse

from nodebench.kernels.pairs.lookup import entries_of
from nodebench.kernels.pairs.surroundings import Links
from nodebench.methods.baselines.recent import ages, decayed
from nodebench.methods.candidates import returns_links
from nodebench.methods.combined._history import History

# How fast an event fades: in shares of all events, and in the number of a node's own later events.
NODE_SPANS = (0.003, 0.015, 0.06, 0.25)
EDGE_SPANS = (0.25, 0.03)
OWN_SPANS = (16, 3)
RECENT_SPAN = 0.05
POPULAR_STRIDE, RECENT_STRIDE = 4, 1


def signals(
    history: History, adjacency: sparse.csr_array, lookalikes: np.ndarray
) -> tuple[Links, np.ndarray]:
    """The graph as the kernels read it, and a row of numbers for each node. `adjacency` is 0/1, both ways."""
    graph, events = history.graph, history.events
    n, degrees = graph.node_count, np.diff(adjacency.indptr).astype(np.float32)
    sides = np.zeros(n, dtype=np.uint8) if graph.is_item is None else graph.is_item.astype(np.uint8)
    shares = 1 / np.maximum(degrees, 1)
    columns = [degrees, shares * (adjacency @ np.sqrt(degrees)), shares * (adjacency @ shares), sides]
    tints: list[np.ndarray] = []
    turns, favoured = np.zeros(0), {POPULAR_STRIDE: degrees}

    # Each event is seen from its source and then from its target.
    ends = np.column_stack([events.sources, events.targets])
    if history.directed or graph.weighted or history.timed:
        entries = entries_of(adjacency, ends, ends[:, ::-1])

        def by_entry(values: np.ndarray) -> np.ndarray:
            return np.bincount(entries.ravel(), np.broadcast_to(values, ends.shape).ravel(), adjacency.nnz)

    if history.directed:
        tints += [by_entry(np.array(seen_from)) > 0 for seen_from in ([1, 0], [0, 1])]
        columns += [_by_node(adjacency, tint) for tint in (*tints, tints[0] & tints[1])]
        favoured[POPULAR_STRIDE] = _by_node(adjacency, tints[1])
    weight_tint = len(tints) if graph.weighted else -1
    if graph.weighted:
        tints.append(_percentiles(by_entry(events.weights[:, None])) ** 2)
        columns.append(shares * _by_node(adjacency, tints[-1]))
    if history.timed:
        age, edge_times = ages(events.times, events.times), events.times[history.is_first]
        turn = np.full(adjacency.nnz, np.inf)
        np.minimum.at(turn, entries.ravel(), _later_events(ends.ravel(), n))
        tints += [np.log1p(by_entry(decayed(age, span)[:, None])) for span in EDGE_SPANS]
        tints += [decayed(turn, span) for span in OWN_SPANS]
        turns = np.empty(adjacency.nnz)
        turns[entries] = turn[entries[:, ::-1]]
        columns += _activity(history, ends, age)
        gains = np.repeat(decayed(ages(events.times, edge_times), RECENT_SPAN) * history.is_first, 2)
        favoured[RECENT_STRIDE] = np.bincount(ends.ravel(), gains, n)

    links = Links(
        starts=adjacency.indptr,
        neighbors=adjacency.indices.view(np.uint32),
        degrees=degrees,
        sides=sides,
        tints=_table(tints, adjacency.nnz),
        weight_tint=weight_tint,
        turns=turns.astype(np.float32),
        lookalikes=lookalikes,
        favourites=_favourites(list(favoured.values()), sides),
        favourite_strides=np.array(list(favoured)),
        returned=returns_links(graph),
        two_sided=graph.is_item is not None,
    )
    return links, _table(columns, n)


def _table(columns: list[np.ndarray], rows: int) -> np.ndarray:
    table = np.empty((rows, len(columns)), dtype=np.float32)
    for place, column in enumerate(columns):
        # Long-faded values would make subnormal products, which are very slow.
        table[:, place] = np.where(column > 1e-9, column, 0)
    return table


def _by_node(adjacency: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    return np.diff(np.concatenate([[0], np.cumsum(values)])[adjacency.indptr])


def _percentiles(weights: np.ndarray) -> np.ndarray:
    """Weights come in any unit and with any tail, so only their order is used."""
    _, levels, counts = np.unique(weights, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / max(len(weights), 1))[levels]


def _later_events(nodes: np.ndarray, node_count: int) -> np.ndarray:
    """For each item of a list of nodes, how often its node comes again."""
    order, later = np.argsort(nodes, kind="stable"), np.empty(len(nodes))
    later[order] = (
        np.cumsum(np.bincount(nodes, minlength=node_count))[nodes[order]] - 1 - np.arange(len(nodes))
    )
    return later


def _activity(history: History, ends: np.ndarray, age: np.ndarray) -> list[np.ndarray]:
    """How busy each node has been lately, with all events and with new edges, and its first and last age."""
    n = history.graph.node_count
    columns: list[np.ndarray] = []
    for span in NODE_SPANS:
        faded = decayed(age, span)
        for counted in (faded, faded * history.is_first) if history.graph.repeats else (faded,):
            by_role = [np.bincount(end, counted, n) for end in ends.T]
            columns += by_role if history.directed else [by_role[0] + by_role[1]]
    first, last = np.zeros(n), np.ones(n)
    np.maximum.at(first, ends.ravel(), np.repeat(age, 2))
    np.minimum.at(last, ends.ravel(), np.repeat(age, 2))
    return [*columns, first, last]


def _favourites(merits: list[np.ndarray], sides: np.ndarray) -> np.ndarray:
    sizes = np.bincount(sides)
    favourites = np.full((2, len(merits), sizes.max()), -1, dtype=np.int32)
    for order, merit in enumerate(merits):
        ranked = np.argsort(-merit, kind="stable")
        for side, size in enumerate(sizes):
            favourites[side, order, :size] = ranked[sides[ranked] == side]
    return favourites

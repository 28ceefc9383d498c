"""The kinds of link split: which edges each hides, and what is left to train on."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np
from scipy import sparse

from nodebench.graph import Dataset, Graph
from nodebench.kernels.pairs.lookup import cell_draws, places_in_rows
from nodebench.methods.candidates import TESTED_DRAWS
from nodebench.tasks.hiding import kept_entries, with_entries
from nodebench.tasks.links.timeline import HIDDEN_SHARE, periods

Kind = Literal["random", "connected", "temporal", "latest", "given"]
Part = Literal["validation", "test"]


@dataclass(frozen=True)
class Cut:
    """One part of one split. Validation leaves out the test edges of all `folds`."""

    kind: Kind
    part: Part
    repeat: int
    folds: int

    @property
    def period(self) -> int:
        """In a split by time, its place counted back from the latest."""
        return self.repeat if self.part == "test" else self.folds + self.repeat


def hide(dataset: Dataset, cut: Cut) -> tuple[Graph, np.ndarray]:
    """The training graph, and the hidden edges as a (k, 2) array with users first."""
    if cut.kind == "given":
        return _given(dataset, cut)
    by_kind = {"random": _at_random, "connected": _at_random, "temporal": _temporal, "latest": _latest}
    return by_kind[cut.kind](dataset.graph, cut)


def _links(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Each edge once, without loops, and which entries of the adjacency they are."""
    sources, targets = graph.adjacency.tocoo(copy=False).coords
    if graph.is_item is not None:
        entries = graph.is_item[targets]
    else:
        entries = sources != targets if graph.directed else sources < targets
    return np.column_stack([sources[entries], targets[entries]]), entries


def _hides_arcs(graph: Graph) -> bool:
    """Whether the reverse of a hidden edge is an edge of its own, which stays."""
    return graph.directed and graph.is_item is None


def outside_forest(edges: np.ndarray, nodes: int) -> np.ndarray:
    """Which edges lie outside the spanning forest that is built from the last edge back.

    Hiding the first of them is the same as going through `edges` and hiding each that disconnects nothing.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    costs = sparse.csr_array((np.arange(len(edges), 0, -1.0), tuple(edges.T)), shape=(nodes, nodes))
    outside = np.ones(len(edges), dtype=bool)
    outside[len(edges) - minimum_spanning_tree(costs).data.astype(np.int64)] = False
    return outside


def _draws(graph: Graph, edges: np.ndarray, salt: int, *, connected: bool) -> np.ndarray:
    """Each edge's turn to be hidden; never (infinite) where that would part its ends and `connected` forbids it."""
    draws = cell_draws(edges[:, 0], edges[:, 1], salt)
    if connected:
        order = np.argsort(draws, kind="stable")
        draws[order[~outside_forest(edges[order], graph.node_count)]] = np.inf
    return draws


def _lowest(draws: np.ndarray, count: int) -> np.ndarray:
    """Which are the `count` lowest of the finite draws."""
    if count >= len(draws):
        return np.isfinite(draws)
    return draws < np.partition(draws, count)[count]


def _at_random(graph: Graph, cut: Cut) -> tuple[Graph, np.ndarray]:
    edges, connected = _links(graph)[0], cut.kind == "connected"
    draws = _draws(graph, edges, 0, connected=connected)
    # Validation needs edges too, so a test fold takes at most a third of those that can go.
    size = min(ceil(HIDDEN_SHARE * len(edges)), ceil(np.isfinite(draws).sum() / 3))
    if _hides_arcs(graph):
        draws[draws >= TESTED_DRAWS] = np.inf
    if cut.part == "test":
        gone = hidden = edges[_lowest(draws, (cut.repeat + 1) * size) & ~_lowest(draws, cut.repeat * size)]
    else:
        tested = _lowest(draws, cut.folds * size)
        hidden = _validation_edges(graph, edges[~tested], cut)
        gone = np.concatenate([edges[tested], hidden])
    return with_entries(graph, kept_entries(graph, gone, both_ways=not _hides_arcs(graph))), hidden


def _validation_edges(graph: Graph, edges: np.ndarray, cut: Cut) -> np.ndarray:
    draws = _draws(graph, edges, 1 + cut.repeat, connected=cut.kind == "connected")
    return edges[_lowest(draws, ceil(HIDDEN_SHARE * len(edges)))]


def _given(dataset: Dataset, cut: Cut) -> tuple[Graph, np.ndarray]:
    graph, hidden = dataset.graph, dataset.splits[cut.repeat].test_edges
    hidden = hidden[hidden[:, 0] != hidden[:, 1]]
    if graph.is_item is not None:
        hidden = np.where(graph.is_item[hidden[:, :1]], hidden[:, ::-1], hidden)
    training = with_entries(graph, kept_entries(graph, hidden))
    if cut.part == "validation":
        hidden = _validation_edges(training, _links(training)[0], cut)
        training = with_entries(training, kept_entries(training, hidden))
    return training, hidden


def _temporal(graph: Graph, cut: Cut) -> tuple[Graph, np.ndarray]:
    assert graph.times is not None
    period, (edges, entries) = periods(graph)[cut.period], _links(graph)
    times = graph.times[entries]
    until = np.full(graph.node_count, np.nextafter(period.start, -np.inf))
    training = with_entries(graph, graph.times < period.start, until)
    return training, edges[(times >= period.start) & (times < period.end)]


def _latest(graph: Graph, cut: Cut) -> tuple[Graph, np.ndarray]:
    """Each user's edges go back in tenths, rounded up. The first always stays, and ties are broken at random."""
    assert graph.times is not None
    edges, entries = _links(graph)
    users, times = edges[:, 0], graph.times[entries]
    counts = np.bincount(users, minlength=graph.node_count)
    per_period = np.ceil(HIDDEN_SHARE * counts).astype(np.int64)
    hidden_from, hidden_to = (
        np.maximum(counts - back * per_period, 1) for back in (cut.period + 1, cut.period)
    )
    place = places_in_rows(counts, times, cell_draws(*edges.T))
    gone = place >= hidden_from[users]
    until = np.full(graph.node_count, np.inf)
    np.minimum.at(until, users[gone], times[gone])
    training = with_entries(graph, kept_entries(graph, edges[gone]), until)
    return training, edges[gone & (place < hidden_to[users])]

"""A graph as a list of events, and the ways to hide some so that `stack` can practise finding them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from nodebench.graph import Events, Graph, compact, scaled

HIDDEN_SHARE = 0.1
RANDOM_FOLDS = 10
TIME_STEP = 0.025
MOST_CUTS = 20
MOST_PERSONAL_FOLDS = 4
# Where fewer of the latest edges join known nodes, as with citations, the past holds no examples of the future.
LEAST_KNOWN_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class History:
    """Events without loops, in order of time; without times, each edge once. A user comes before an item."""

    graph: Graph
    """Only its nodes and its kind matter: a fold has fewer events than it has."""

    events: Events

    @classmethod
    def of(cls, graph: Graph) -> History:
        events = graph.events
        if events is None:
            sources, targets = graph.adjacency.tocoo().coords
            events = Events(sources, targets, np.zeros(len(sources), np.int8), graph.adjacency.data)
            events = events if graph.directed else events.where(sources < targets)
        events = events.where(events.sources != events.targets)
        if graph.is_item is not None:
            ends = np.array([events.sources, events.targets])
            users, items = np.where(graph.is_item[events.sources], ends[::-1], ends)
            events = replace(events, sources=users, targets=items)
        return cls(graph, events)

    @property
    def directed(self) -> bool:
        """In a user-item graph the sides say all that direction would."""
        return self.graph.directed and self.graph.is_item is None

    @property
    def timed(self) -> bool:
        return self.graph.times is not None

    def where(self, keep: np.ndarray) -> History:
        return History(self.graph, self.events.where(keep))

    def matrix(self, *, both_ways: bool) -> sparse.csr_array:
        """How many events each pair has."""
        ends, n = (self.events.sources, self.events.targets), self.graph.node_count
        counts = compact(sparse.coo_array((np.ones(len(ends[0]), np.float32), ends), shape=(n, n)))
        return compact(counts + counts.T) if both_ways else counts

    @cached_property
    def first_events(self) -> np.ndarray:
        """For each event, the position of the first event on the same edge."""
        if self.graph.repeats is None:
            return np.arange(len(self.events.sources))
        ends = np.array([self.events.sources, self.events.targets], dtype=np.int64)
        sources, targets = ends if self.directed else np.sort(ends, axis=0)
        _, firsts, edges = np.unique(sources << 32 | targets, return_index=True, return_inverse=True)
        return firsts[edges]

    @cached_property
    def is_first(self) -> np.ndarray:
        return self.first_events == np.arange(len(self.first_events))

    def has_edges(self) -> np.ndarray:
        ends = np.concatenate([self.events.sources, self.events.targets])
        return np.bincount(ends, minlength=self.graph.node_count) > 0


@dataclass(frozen=True)
class Fold:
    shown: History
    hidden: History
    present: np.ndarray
    """The nodes that exist by then."""

    def targets(self) -> sparse.csr_array:
        """Each source's hidden targets. Nobody can be offered a newcomer, but with features it can ask."""
        hidden = self.hidden.matrix(both_ways=not self.hidden.directed)
        asking = self.present | (self.hidden.graph.features is not None)
        return compact(scaled(hidden, asking, self.present) > 0)


def folds(history: History, future: bool, rng: np.random.Generator) -> Iterator[Fold]:
    """Hide what came last if there are times and that is possible, or else edges at random."""
    times = history.events.times
    if future and len(times) and times[0] < times[-1]:
        if history.graph.is_item is not None:
            return _each_users_latest(history, rng)
        if _known_share(history) >= LEAST_KNOWN_SHARE:
            return _cuts_in_time(history)
    return _at_random(history, rng)


def _known_share(history: History) -> float:
    """The share of the latest tenth of new edges whose ends both had an edge before."""
    edges = history.where(history.is_first)
    is_late = edges.events.times >= np.quantile(edges.events.times, 1 - HIDDEN_SHARE, method="lower")
    known, late = edges.where(~is_late).has_edges(), edges.events.where(is_late)
    return float(np.mean(known[late.sources] & known[late.targets]))


def _at_random(history: History, rng: np.random.Generator) -> Iterator[Fold]:
    everyone = np.ones(history.graph.node_count, dtype=bool)
    fold_of = rng.permutation(len(history.first_events))[history.first_events] % RANDOM_FOLDS
    for fold in range(RANDOM_FOLDS):
        yield Fold(history.where(fold_of != fold), history.where(fold_of == fold), everyone)


def _cuts_in_time(history: History) -> Iterator[Fold]:
    """The latest cuts first. Each hides the next tenth of new edges."""
    events = history.events
    edge_times = events.times[history.is_first]
    earlier_cut = None
    for share in 1 - TIME_STEP * np.arange(1, MOST_CUTS + 1):
        cut, end = np.quantile(edge_times, [share, min(share + HIDDEN_SHARE, 1)], method="lower")
        if cut not in (earlier_cut, edge_times[0]):
            shown = history.where(events.times < cut)
            coming = history.is_first & (events.times >= cut) & (events.times <= end)
            yield Fold(shown, history.where(coming), shown.has_edges())
        earlier_cut = cut


def _each_users_latest(history: History, rng: np.random.Generator) -> Iterator[Fold]:
    """Each fold hides the last tenth of what the fold before showed of each user."""
    everyone = np.ones(history.graph.node_count, dtype=bool)
    for _ in range(MOST_PERSONAL_FOLDS):
        events, firsts = history.events, np.flatnonzero(history.is_first)
        firsts = firsts[np.lexsort((rng.random(len(firsts)), events.times[firsts], events.sources[firsts]))]
        users = events.sources[firsts]
        counts = np.bincount(users, minlength=len(everyone))
        later_edges = np.cumsum(counts)[users] - 1 - np.arange(len(firsts))
        hidden = np.zeros(len(events.times), dtype=bool)
        hidden[firsts[later_edges < HIDDEN_SHARE * counts[users]]] = True
        # A user's repeats of older edges would tell of the time after the cut.
        cuts = np.full(len(everyone), np.inf)
        np.minimum.at(cuts, events.sources[hidden], events.times[hidden])
        shown = history.where(~hidden[history.first_events] & (events.times <= cuts[events.sources]))
        yield Fold(shown, history.where(hidden), everyone)
        history = shown

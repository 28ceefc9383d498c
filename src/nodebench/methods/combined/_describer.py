"""Shortlists of likely targets, and the numbers by which `stack` judges a source and a target."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from nodebench.graph import scaled
from nodebench.kernels.linalg.products import as_table, product
from nodebench.kernels.pairs.evidence import CLOSENESSES, compare, evidence_width, gather
from nodebench.kernels.pairs.lookup import entries_of
from nodebench.kernels.pairs.surroundings import Surroundings
from nodebench.methods.combined._history import History
from nodebench.methods.combined._lookalikes import Attributes
from nodebench.methods.combined._signals import signals
from nodebench.methods.recommenders._spectrum import singular_triples
from nodebench.methods.vectors import unit_rows

SPECTRUM_CELLS = 1 << 25
SPECTRUM_ROUNDS = 2
# Added to each degree, so that small components and dangling chains do not take up the leading vectors.
EXTRA_DEGREE = 2
SMOOTHING_ROUNDS = 2
HUB_POWER = 0.6


class Lists(NamedTuple):
    """Source i has the targets `targets[starts[i] : starts[i + 1]]`, of which -1 is none."""

    sources: np.ndarray
    starts: np.ndarray
    targets: np.ndarray

    @classmethod
    def of_pairs(cls, sources: np.ndarray, targets: np.ndarray) -> Lists:
        """From pairs in which each source's stand together."""
        starts = np.flatnonzero(np.diff(sources, prepend=-1, append=-1))
        return cls(sources[starts[:-1]].astype(np.int32), starts, targets.astype(np.int32))

    @property
    def pair_sources(self) -> np.ndarray:
        return np.repeat(self.sources, np.diff(self.starts))


def spectrum_rank(node_count: int, most: int) -> int:
    return min(most, max(16, min(node_count // 16, SPECTRUM_CELLS // node_count)))


def spectrum(history: History, most: int, rng: np.random.Generator) -> np.ndarray:
    """Each node's place in the leading singular vectors, in half precision, which is how it is stored."""
    graph = history.graph
    table = history.matrix(both_ways=graph.is_item is None).sign()
    shares = [1 / np.sqrt(table.sum(axis=axis) + EXTRA_DEGREE) for axis in (1, 0)]
    table, rank = scaled(table, *shares), spectrum_rank(graph.node_count, most)
    vectors = np.zeros((graph.node_count, rank), dtype=np.float16)
    if table.nnz:
        rows, columns = (np.flatnonzero(table.sum(axis=axis)) for axis in (1, 0))
        left, values, right = singular_triples(table[rows][:, columns], rank, SPECTRUM_ROUNDS, rng)
        for nodes, found in ((rows, left), (columns, right)):
            vectors[nodes, : len(values)] = found * np.sqrt(len(nodes) / rank)
    return vectors


class Describer:
    def __init__(self, history: History, spectral: np.ndarray, attributes: Attributes) -> None:
        self.spectral, self.attributes = spectral, attributes
        self.adjacency = history.matrix(both_ways=True).sign()
        self.links, nodes = signals(history, self.adjacency, attributes.lookalikes)
        self.nodes = np.hstack([nodes, attributes.summaries])
        rank = spectral.shape[1]
        spaces = [spectral[:, : max(rank // part, 1)] for part in (16, 4, 1)] + self._smoothed(
            attributes.vectors
        )
        self.spaces = [_units_and_lengths(vectors) for vectors in spaces]
        self._idle: list[Surroundings] = []

    def shortlists(self, sources: np.ndarray, size: int) -> np.ndarray:
        """A row of likely new targets for each source, best first and padded with -1."""
        lists = self._blank(sources, size)
        self._gather(lists, choose=True, rows=0)
        return lists.targets.reshape(-1, size)

    def described_shortlists(self, sources: np.ndarray, size: int) -> tuple[Lists, np.ndarray]:
        lists = self._blank(sources, size)
        return lists, self._completed(lists, self._gather(lists, choose=True, rows=len(lists.targets)))

    def described(self, lists: Lists) -> np.ndarray:
        return self._completed(lists, self._gather(lists, choose=False, rows=len(lists.targets)))

    def short_walks(self, neighbors: np.ndarray) -> np.ndarray:
        """Each node's walks of two and three steps from a node with these neighbours, with hubs counting less."""
        degrees = np.maximum(self.links.degrees, 1)
        two = degrees[neighbors] ** -HUB_POWER @ self.adjacency[neighbors]
        peers = np.flatnonzero(two)
        three = (
            (two[peers] * degrees[peers] ** -HUB_POWER) @ self.adjacency[peers] / degrees ** (HUB_POWER / 2)
        )
        return three if self.links.two_sided else two / max(two.max(), 1e-9) + three / max(three.max(), 1e-9)

    def is_open(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Whether each pair is of two nodes that have no link yet, either way."""
        return (sources != targets) & (entries_of(self.adjacency, sources, targets) < 0)

    @staticmethod
    def _blank(sources: np.ndarray, size: int) -> Lists:
        starts = np.arange(len(sources) + 1) * size
        return Lists(sources.astype(np.int32), starts, np.empty(starts[-1], dtype=np.int32))

    def _gather(self, lists: Lists, *, choose: bool, rows: int) -> np.ndarray:
        evidence = np.zeros((rows, evidence_width(self.links)), dtype=np.float32)
        with self._surroundings() as here:
            gather(self.links, here, *lists, choose, evidence)
        return evidence

    def _completed(self, lists: Lists, evidence: np.ndarray) -> np.ndarray:
        closeness = np.empty((len(self.spaces), len(lists.targets), CLOSENESSES), dtype=np.float32)
        for space, out in zip(self.spaces, closeness, strict=True):
            compare(self.links, *space, *lists, out)
        return np.hstack([evidence, *closeness, self.nodes[lists.pair_sources], self.nodes[lists.targets]])

    @contextmanager
    def _surroundings(self) -> Iterator[Surroundings]:
        """Working space is as large as the graph, so it is kept between calls, one for each thread at work."""
        try:
            here = self._idle.pop()
        except IndexError:
            here = Surroundings.room(len(self.nodes))
        yield here
        self._idle.append(here)

    def _smoothed(self, vectors: np.ndarray) -> list[np.ndarray]:
        """The node features, and their sums with the neighbours' after each round."""
        if not vectors.size:
            return []
        roots, rounds = 1 / np.sqrt(self.links.degrees + 1), [as_table(vectors)]
        step = scaled(self.adjacency, roots, roots)
        for _ in range(SMOOTHING_ROUNDS):
            rounds.append(product(step, rounds[-1]) + rounds[-1] * np.square(roots)[:, None])
        return rounds


def _units_and_lengths(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    table = as_table(vectors)
    return as_table(unit_rows(table)), np.linalg.norm(table, axis=1)

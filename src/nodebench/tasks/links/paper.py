"""Link prediction as the papers judge it: hidden edges against as many non-edges, with AUC deciding."""

from functools import lru_cache
from math import ceil

import numpy as np
import pandas as pd

from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted
from nodebench.tasks.hiding import kept_entries, with_entries
from nodebench.tasks.jackknife import block_count, block_rows, block_table
from nodebench.tasks.links import pair_metrics
from nodebench.tasks.links.base import FEWEST_CASES, LinkProtocol
from nodebench.tasks.links.kinds import outside_forest
from nodebench.tasks.links.pairs import NonEdges, PairSplit, marks_for, pair_keys, pair_split
from nodebench.tasks.links.timeline import HIDDEN_SHARE
from nodebench.tasks.sampling import generator

KINDS = ("random", "connected", "given")


class PaperLinks(LinkProtocol):
    """Each split hides a tenth of the linked pairs anew, and all of them count.

    Results stored before lists were judged are read as this protocol too, whatever their kind and part.
    """

    version = 2
    metrics = pair_metrics.METRICS

    @property
    def overlap(self) -> float:
        return HIDDEN_SHARE

    def obstacle(self, dataset: Dataset) -> str | None:
        if self.kind not in KINDS or self.part != "test":
            return f"The papers' protocol has only the test part of {', '.join(KINDS)} splits."
        if reason := super().obstacle(dataset):
            return reason
        split = self.split(dataset)
        if len(split.edges) < FEWEST_CASES:
            return self.too_few_edges()
        return self.too_few_non_edges() if len(split.non_edges) < FEWEST_CASES else None

    def split(self, dataset: Dataset) -> PairSplit:
        return _split(dataset, self.kind, self.repeat, self.max_pairs)

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        self.require(dataset)
        split = self.split(dataset)
        cases = min(len(split.edges), len(split.non_edges))
        figures = pair_metrics.figures(split, fitted, block_count(self.part, cases))
        return block_table([block_rows(self.part, self.repeat, cases, figures)])


def _one_edge_per_pair(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """The linked pairs in order of their keys, each a way round that is an edge."""
    sources, targets = graph.adjacency.tocoo().coords
    entries = rng.permutation(np.flatnonzero(sources != targets))
    if graph.is_item is not None and not graph.directed:
        entries = entries[graph.is_item[targets[entries]]]
    entries = entries[np.unique(pair_keys(sources[entries], targets[entries]), return_index=True)[1]]
    return np.column_stack([sources[entries], targets[entries]])


@lru_cache(maxsize=2)
def _split(dataset: Dataset, kind: str, repeat: int, max_pairs: int | None) -> PairSplit:
    graph, rng = dataset.graph, generator("links", kind, repeat)
    given = None
    if kind == "given":
        hidden, given = dataset.splits[repeat].test_edges, dataset.splits[repeat].test_non_edges
        hidden = hidden[hidden[:, 0] != hidden[:, 1]]
    else:
        edges = _one_edge_per_pair(graph, rng)
        spare = edges[rng.permutation(len(edges))]
        if kind == "connected":
            spare = spare[outside_forest(spare, graph.node_count)]
        hidden = spare[: min(ceil(HIDDEN_SHARE * len(edges)), ceil(len(spare) / 2))]
    pool = NonEdges(graph, marks_for(graph, rng), True, np.ones(graph.node_count, dtype=bool))
    non_edges = pool.uniform(hidden, rng) if given is None else pool.sound(given)
    training = with_entries(graph, kept_entries(graph, hidden))
    return pair_split(training, hidden, non_edges, pool, max_pairs, generator("links", kind, repeat, "test"))

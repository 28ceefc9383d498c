"""Which kind of split suits a dataset, and why. Nothing here draws a split, so planning stays quick."""

import numpy as np

from nodebench.graph import Dataset, Graph
from nodebench.methods.candidates import once_per_graph
from nodebench.tasks.links.kinds import Cut, Kind
from nodebench.tasks.links.timeline import HIDDEN_SHARE, periods

FEW_TEST_EDGES = 500
LEAST_KNOWN_SHARE = 0.25
LEAST_KNOWN_EDGES = 2
LEAST_LATER_SHARE = 0.02
MOST_VALIDATED_PERIODS = 3
_PLENTY = 200
_MOST_ENTRIES_READ = 20_000


def suitable_kind(dataset: Dataset) -> Kind:
    graph = dataset.graph
    if dataset.splits:
        return "given"
    if len(periods(graph)) < 2:
        return "random"
    if graph.is_item is not None:
        # A user's first edge stays, so validation needs users with three.
        return "latest" if _later_edges(graph, 2) >= LEAST_LATER_SHARE * graph.edge_count else "random"
    return "temporal" if _foreseeable(graph, 2) else "random"


def _foreseeable(graph: Graph, count: int) -> bool:
    """Whether the latest `count` periods each have enough edges between nodes that were there before."""
    found = periods(graph)[:count]
    return len(found) == count and all(
        period.known_share >= LEAST_KNOWN_SHARE and period.known_share * period.edges >= LEAST_KNOWN_EDGES
        for period in found
    )


def test_folds(graph: Graph, kind: Kind) -> int:
    """A tenth of a small graph is too little to tell methods apart, so it gets a second fold."""
    if kind == "temporal":
        few = (
            _foreseeable(graph, 3)
            and periods(graph)[0].known_share * periods(graph)[0].edges < FEW_TEST_EDGES
        )
    elif kind == "latest":
        # Every fold takes an edge from each user, and validation needs some too.
        few = HIDDEN_SHARE * graph.edge_count < FEW_TEST_EDGES and _later_edges(graph, 3) >= _PLENTY
    else:
        few = kind != "given" and HIDDEN_SHARE * graph.edge_count < FEW_TEST_EDGES
    return 2 if few else 1


def validation_repeats(dataset: Dataset, kind: Kind, wanted: int) -> int:
    if kind == "given":
        return min(wanted, len(dataset.splits) or 1)
    return min(wanted, MOST_VALIDATED_PERIODS) if kind in ("temporal", "latest") else wanted


def _later_edges(graph: Graph, earlier: int) -> int:
    """How many edges users have beyond their first few."""
    if graph.is_item is None:
        return 0
    return int(np.maximum(graph.degrees[~graph.is_item] - earlier, 0).sum())


@once_per_graph
def _inner_share(graph: Graph) -> float:
    """About what share of the edges have another edge at both ends."""
    matrix = graph.adjacency
    entries = np.arange(0, matrix.nnz, max(matrix.nnz // _MOST_ENTRIES_READ, 1))
    sources, targets = np.searchsorted(matrix.indptr, entries, side="right") - 1, matrix.indices[entries]
    inner = (sources != targets) & (np.minimum(graph.degrees[sources], graph.degrees[targets]) > 1)
    return float(inner.sum() / max(len(entries), 1))


def surely_enough(graph: Graph, cut: Cut) -> bool:
    """Whether the cut has cases by a wide margin. If not, only drawing it tells."""
    items = 0 if graph.is_item is None else int(graph.is_item.sum())
    pairs = items * (graph.node_count - items) if items else graph.node_count**2 / 2
    if graph.simple.nnz / 2 > 0.9 * pairs:
        return False
    if cut.kind == "temporal":
        period = periods(graph)[cut.period]
        return period.known_share * period.edges >= _PLENTY
    spare = graph.edge_count
    if cut.kind == "connected":
        spare = graph.simple.nnz // 2 - graph.node_count
    elif cut.kind == "latest":
        spare = _later_edges(graph, cut.period + 1)
    return HIDDEN_SHARE * spare * _inner_share(graph) >= _PLENTY


def explanation(dataset: Dataset, kind: Kind) -> str:
    graph = dataset.graph
    if kind == "given":
        return "Links are tested on the dataset's own split, as it was published."
    if kind == "latest":
        return "Links are tested on each user's latest edges, since this is a user-item graph with times."
    if kind == "temporal":
        return "Links are tested on the latest edges, after training on all earlier ones, since the edges have times."
    plain = "Links are tested on edges hidden at random" + (
        ", keeping the graph connected" * (kind == "connected")
    )
    if graph.times is None or suitable_kind(dataset) != "random":
        return f"{plain}."
    if len(periods(graph)) < 2:
        return f"{plain}: the edges have too few distinct times to split them by time."
    if graph.is_item is not None:
        return f"{plain}: too few users have the three edges that it takes to hide their latest."
    unknown = 1 - min(period.known_share for period in periods(graph)[:2])
    return f"{plain}, not by time: {unknown:.0%} of the latest edges belong to new nodes, which no method can know."

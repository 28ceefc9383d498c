"""A graph's last few periods, and how many of their edges a method could have foreseen."""

from dataclasses import dataclass

import numpy as np

from nodebench.graph import Graph
from nodebench.methods.candidates import once_per_graph

HIDDEN_SHARE = 0.1
MOST_PERIODS = 5
_MOST_ENTRIES_READ = 200_000


@dataclass(frozen=True)
class Period:
    start: float
    end: float
    edges: float
    """About how many edges first appear in it."""
    known_share: float
    """The share of them whose ends both had an edge before it."""


@once_per_graph
def periods(graph: Graph) -> list[Period]:
    """The latest first. Each has about a tenth of the edges up to its end, and never parts those of one moment."""
    matrix = graph.adjacency
    if graph.times is None or not matrix.nnz:
        return []
    sources, targets = matrix.tocoo(copy=False).coords
    link_times = np.where(sources == targets, np.inf, graph.times) if graph.loop_count else graph.times
    first_seen = np.full(graph.node_count, np.inf)
    for ends in (sources, targets) if graph.directed else (sources,):
        np.minimum.at(first_seen, ends, link_times)

    read = np.arange(0, matrix.nnz, -(-matrix.nnz // _MOST_ENTRIES_READ))
    edges_per_entry = graph.edge_count / len(read)
    read = read[sources[read] != targets[read]]
    times, both_seen = graph.times[read], np.maximum(first_seen[sources[read]], first_seen[targets[read]])
    found: list[Period] = []
    end = np.inf
    # The first period leaves a moment to validate on, and every period one to train on.
    while len(found) < MOST_PERIODS and (start := _start(times[times < end], 1 if found else 2)) is not None:
        within = (times >= start) & (times < end)
        known_share = float(np.mean(both_seen[within] < start))
        found.append(Period(start, end, within.sum() * edges_per_entry, known_share))
        end = start
    return found


def _start(times: np.ndarray, spare_moments: int) -> float | None:
    """When about the latest tenth begins, leaving this many earlier moments."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) <= spare_moments:
        return None
    shares = np.cumsum(counts[::-1])[::-1][spare_moments:] / len(times)
    return float(moments[spare_moments + np.abs(np.log(shares / HIDDEN_SHARE)).argmin()])

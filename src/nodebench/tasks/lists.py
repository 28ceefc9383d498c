"""What the tasks that answer with lists of nodes share: serving them, and showing a few in the report."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, Protocol

import numpy as np
import pandas as pd

from nodebench import queries
from nodebench.blocks import Cell, Table, number, shortened
from nodebench.graph import Graph
from nodebench.methods import Fitted
from nodebench.methods.ranking import top_neighbors
from nodebench.tables import Columns
from nodebench.tasks.task import Query, Scored, Served

DEFAULT_TOP = 10
EXAMPLE_QUANTILES = (0.99, 0.9, 0.6, 0.3)
EXAMPLE_NEIGHBORS = 5
EXAMPLE_METHODS = 5


def answer(served: Served, query: Query, *, new_links: bool) -> Columns:
    return queries.neighbors(
        served.fitted,
        served.dataset.graph,
        query.nodes,
        query.top or DEFAULT_TOP,
        new_links=new_links,
        tie_rank=served.learnt.get("tie_rank"),
        exclude=query.exclude,
        among=query.among,
    )


def examples(graph: Graph, fitted: Fitted, pool: np.ndarray, **choices: Any) -> pd.DataFrame:
    """The lists of a few of the pool's nodes, from hubs to the fringe: `node`, `rank`, `neighbor`, `score`."""
    by_degree = pool[np.argsort(graph.degrees[pool], kind="stable")]
    nodes = pd.unique(by_degree[(np.array(EXAMPLE_QUANTILES) * len(pool)).astype(int)])
    neighbors, scores = top_neighbors(fitted, graph, nodes, EXAMPLE_NEIGHBORS, **choices)
    rows, ranks = np.nonzero(neighbors >= 0)
    found = {"neighbor": neighbors[rows, ranks], "score": scores[rows, ranks]}
    return pd.DataFrame({"node": nodes[rows], "rank": ranks + 1} | found)


class _OfMethod(Protocol):
    @property
    def method(self) -> str: ...


def contenders[Entry: _OfMethod](ranked: Sequence[Entry], count: int) -> list[Entry]:
    """The top entries, leaving out random scores unless they won."""
    return [entry for entry in ranked if entry.method != "random" or entry is ranked[0]][:count]


def example_tables(
    graph: Graph,
    ranked: Sequence[Scored],
    title: str,
    caption: Callable[[int], str],
    is_right: Callable[[int, int], bool],
) -> Iterator[Table]:
    """A table per example node, with the top methods' lists side by side."""
    lists = {
        entry.label: found.sort_values("rank", kind="stable")
        .groupby("node", sort=False)["neighbor"]
        .agg(list)
        for entry in contenders(ranked, EXAMPLE_METHODS)
        if len(found := entry.details.get("examples", pd.DataFrame()))
    }

    def cell(node: int, other: int | None) -> Cell:
        if other is None:
            return Cell()
        right = is_right(node, other)
        return Cell(graph.ids[other], tone="best" if right else "muted", shade=0.35 * right)

    nodes = dict.fromkeys(node for found in lists.values() for node in found.index)
    for position, node in enumerate(nodes):
        by_rank = zip_longest(*(found.get(node, []) for found in lists.values()))
        rows = [
            [number(rank, "d", "muted"), *(cell(node, other) for other in others)]
            for rank, others in enumerate(by_rank, 1)
        ]
        kind = "node" if graph.is_item is None else "item" if graph.is_item[node] else "user"
        heading = f"{title} {kind} {shortened(graph.ids[node], 80)}"
        yield Table(heading, ["Rank", *lists], rows, caption(node), folded=position > 0)

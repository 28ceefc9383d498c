"""One-off questions to one method, by original id: what the CLI, the Python API and served models share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods import Fitted, Method, registry
from nodebench.methods.ranking import top_neighbors
from nodebench.tables import Columns, id_columns

MAX_CELLS = 200_000_000
SIDES = ("source", "target")


def choose(reference: str, params: Mapping[str, Any], *, vectors: bool = False) -> Method:
    method = registry.configure(registry.find(reference), params)
    if vectors and "vectors" not in method.answers and not method.tasks:
        raise NodebenchError(f"{method.name} gives no vectors. Try an embedding such as netmf or node2vec.")
    return method


def require_answer(method: Method, graph: Graph, *, new_links: bool) -> None:
    """Stop where a method has no answer on this graph, since empty lists would not say why."""
    if reason := method.obstacle(graph, "new_links" if new_links else "similar"):
        raise NodebenchError(f"{method.name} cannot answer here: {reason}.")


@contextmanager
def fitting(method: Method, graph: Graph, seed: int | None, thread_count: int | None) -> Iterator[Fitted]:
    """Every core works, unless a seed is given and only one thread would repeat it exactly."""
    if thread_count is None and seed is not None and method.lock_free:
        thread_count = 1
    with threads.limit(thread_count):
        yield method.fit(graph, seed or 0)


def _on_side(graph: Graph, nodes: np.ndarray, side: str | None) -> np.ndarray:
    """Which nodes stand in the `source` or the `target` column of a user-item graph; all, if no side is named."""
    if side is None:
        return np.ones(nodes.shape, dtype=bool)
    if side not in SIDES:
        raise NodebenchError(f"`side` is {' or '.join(SIDES)}, not {side!r}.")
    if graph.is_item is None:
        raise NodebenchError(
            "`side` needs a user-item graph. If sources and targets are different kinds of node, add --bipartite."
        )
    return graph.is_item[nodes] == (side == "target")


def find_nodes(graph: Graph, ids: Iterable[object], side: str | None = None) -> tuple[np.ndarray, list[str]]:
    """The nodes with these ids, on one side or either, and the ids that no node there has."""
    names = [str(name).strip() for name in ids]
    first, second = graph.locate(names), graph.locate(names, items=True)
    found = np.column_stack([first, np.where(second == first, -1, second)])
    found[~_on_side(graph, found, side)] = -1
    return found[found >= 0], [name for name, row in zip(names, found, strict=True) if row.max() < 0]


def require_nodes(graph: Graph, ids: Iterable[object] | None, side: str | None = None) -> np.ndarray:
    every = np.arange(graph.node_count, dtype=np.int32)
    every = every[_on_side(graph, every, side)]
    if ids is None:
        return every
    nodes, unknown = find_nodes(graph, ids, side)
    if unknown:
        where = f" among its {side}s" if side else ""
        example = graph.ids[every[0]]
        raise NodebenchError(f"The graph has no node {unknown[0]!r}{where}. Its ids look like {example!r}.")
    return nodes


def neighbors(fitted: Fitted, graph: Graph, nodes: np.ndarray, top: int, **choices: Any) -> Columns:
    """The rows of each node's list. `choices` are those of `top_neighbors`."""
    if top < 1:
        raise NodebenchError(f"`top` must be at least 1, not {top}.")
    if len(nodes) * min(top, graph.node_count) > MAX_CELLS:
        raise NodebenchError(f"That is more than {MAX_CELLS:,} rows. Lower `top`, or name some nodes.")
    best, scores = top_neighbors(fitted, graph, nodes, top, **choices)
    rows, ranks = np.nonzero(best >= 0)
    asked = id_columns(graph, nodes[rows])
    found = {"rank": ranks + 1, "neighbor": graph.ids[best[rows, ranks]], "score": scores[rows, ranks]}
    return {"node": asked.pop("node")} | found | asked


def pair_scores(fitted: Fitted, graph: Graph, sources: np.ndarray, targets: np.ndarray) -> Columns:
    scores = fitted.pairs(sources, targets) if len(sources) else np.empty(0, dtype=np.float32)
    return {"source": graph.ids[sources], "target": graph.ids[targets], "score": scores}


def find_pairs(graph: Graph, sources: Iterable[str], targets: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Node numbers, -1 where unknown. In a user-item graph a pair is a user, then an item."""
    return (
        graph.locate(str(name).strip() for name in sources),
        graph.locate((str(name).strip() for name in targets), items=True),
    )

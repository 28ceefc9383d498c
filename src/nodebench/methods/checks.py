"""The contract, as checks that run over every registered method and over a user's own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.methods.contract import Fitted, Method, dense
from nodebench.methods.ranking import top_neighbors

_TRIANGLES = [
    ("ann", "bo"),
    ("bo", "007"),
    ("007", "ann"),
    ("007", "7"),
    ("7", "NA"),
    ("NA", "é ü"),
    ("é ü", "7"),
]


def _weighted() -> Graph:
    graph = Graph.from_pairs(_TRIANGLES)
    weights = np.arange(1, graph.node_count + 1)
    return replace(graph, adjacency=compact(graph.adjacency * np.add.outer(weights, weights)))


AWKWARD_GRAPHS: dict[str, Callable[[], Graph]] = {
    "string ids, a loop, an isolated node and two components": lambda: Graph.from_pairs(
        [*_TRIANGLES, ("bo", "bo"), ("x", "y")], nodes=["alone"]
    ),
    "directed, with empty rows and columns": lambda: Graph.from_pairs(
        [*_TRIANGLES, ("start", "ann"), ("NA", "end"), ("7", "7")], directed=True, nodes=["alone"]
    ),
    "weighted": _weighted,
    "one edge": lambda: Graph.from_pairs([("a", "b")], directed=True),
    "only loops": lambda: Graph.from_pairs([("a", "a"), ("b", "b")]),
}


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _all_rows(fitted: Fitted) -> np.ndarray:
    return np.array(dense(fitted.rows(np.arange(fitted.node_count, dtype=np.int32))))


def check(method: Method, graph: Graph) -> None:
    """Raise AssertionError, with the broken rule, unless the method keeps the contract on this graph."""
    n = graph.node_count
    nodes = np.arange(n, dtype=np.int32)
    before = graph.adjacency.copy()
    with threads.limit(1):
        fitted = method.fit(graph, 3)
        rows = _all_rows(fitted)
        _require(
            np.array_equal(rows, _all_rows(method.fit(graph, 3))), "the same seed must give the same scores"
        )
        if not method.stochastic:
            _require(np.allclose(rows, _all_rows(method.fit(graph, 4)), atol=1e-5), "set `stochastic = True`")
    _require((graph.adjacency != before).nnz == 0, "fit must not change the graph")
    _require(rows.shape == (n, n), "rows must have one score per query and node")
    _require(np.isfinite(rows).all(), "scores must be finite")
    some = np.array([n - 1, 0, n - 1], dtype=np.int32)
    _require(
        np.allclose(dense(fitted.rows(some)), rows[some], atol=1e-5), "a row must not depend on its batch"
    )

    sources, targets = np.repeat(nodes, n), np.tile(nodes, n)
    links = fitted.pairs(sources, targets)
    _require(np.isfinite(links).all(), "link scores must be finite")
    agree = np.isclose(links, dense(fitted.link_rows(nodes)).ravel(), rtol=1e-3, atol=1e-5)
    _require(agree[sources != targets].all(), "pairs must agree with link_rows")
    neighbors, _ = top_neighbors(fitted, graph, nodes, 3)
    _require((neighbors != nodes[:, None]).all(), "a node must not be its own neighbour")

    if "vectors" in method.answers:
        vectors = fitted.vectors
        _require(vectors is not None and len(vectors) == n, "`classify` needs one vector per node")
        _require(np.isfinite(np.asarray(vectors)).all(), "vectors must be finite")
    if method.restorable and (arrays := fitted.arrays()):
        restored = method.restore(graph, arrays)
        _require(np.allclose(_all_rows(restored), rows, atol=1e-6), "a restored fit must give the same rows")
        _require(np.allclose(restored.pairs(sources, targets), links, atol=1e-6), "and the same link scores")
    _require(method.memory(graph) > 0, "the memory estimate must be positive")


def check_directions(kind: type[Method], graph: Graph) -> None:
    """Check a method at its defaults, in each direction that it reads."""
    for direction in kind.directions if graph.directed else kind.directions[:1]:
        check(kind(direction=direction), graph)

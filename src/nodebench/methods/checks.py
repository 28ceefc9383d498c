"""The contract, as checks that run over every registered method and over a user's own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from nodebench.graph import Features, Graph, Labels, compact
from nodebench.kernels import threads
from nodebench.methods.contract import Fitted, Method, dense
from nodebench.methods.ranking import top_neighbors
from nodebench.methods.supervised import showing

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
    graphs = [graph]
    if method.uses_features and graph.features is None:
        values = np.random.default_rng(0).random((graph.node_count, 3), dtype=np.float32)
        graphs.append(replace(graph, features=Features(values)))
    for variant in graphs:
        if "chances" in method.answers:
            _check_chances(method, variant, several=variant is graph and graph.directed)
        if set(method.answers) - {"chances"}:
            _check_scores(method, variant)


def _check_chances(method: Method, graph: Graph, *, several: bool) -> None:
    """The last node is the test node. With `several`, the first node has two labels."""
    nodes = np.arange(graph.node_count, dtype=np.int32)

    def fit(test_label: int) -> Fitted:
        members = np.eye(3)[[*nodes[:-1] % 2, test_label]]
        members[0, 1] = several
        labels = Labels(compact(sparse.csr_array(members)), ("a", "b", "c"))
        with threads.limit(1):
            return method.fit(showing(graph, labels, nodes[:-1]), 3)

    fitted = fit(test_label=0)
    chances = fitted.chances(nodes)
    _require(chances.shape == (len(nodes), 3), "chances must have one value per node and label")
    _require(((chances >= 0) & (chances <= 1)).all(), "chances must lie between 0 and 1")
    _require(several or np.allclose(chances.sum(axis=1), 1, atol=1e-4), "one label's chances must sum to 1")
    _require(
        np.array_equal(chances, fit(test_label=2).chances(nodes)),
        "the same seed must give the same chances, whatever a test node's label",
    )
    some = nodes[[-1, 0, -1]]
    _require(
        np.allclose(fitted.chances(some), chances[some], atol=1e-5), "a node must not depend on its batch"
    )
    if method.restorable:
        restored = method.restore(graph, fitted.arrays()).chances(nodes)
        _require(np.allclose(restored, chances, atol=1e-6), "a restored fit must give the same chances")
    _require(method.memory(graph) > 0, "the memory estimate must be positive")


def _check_scores(method: Method, graph: Graph) -> None:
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
        method = kind(direction=direction)
        # The contract does not depend on how long a classifier trains.
        brief = "chances" in kind.answers and "epochs" in kind.model_fields
        check(method.model_copy(update={"epochs": 3}) if brief else method, graph)

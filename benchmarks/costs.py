"""Each method's estimates of time, by which a study orders its trials, against measured CPU seconds."""

import argparse
import time
from collections.abc import Callable

import numpy as np

from benchmarks.embedding_table import warm_up
from benchmarks.harness import generated, print_table
from nodebench import datasets
from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods import Method, registry
from nodebench.methods.ranking import top_neighbors

FAMILIES = ("measure", "embedding", "autoencoder")
QUERIES = 128


def cpu_timed[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def graph_of(text: str) -> Graph:
    """A dataset's name, or NODES:EDGES for a generated directed graph."""
    return generated(*map(int, text.split(":"))) if ":" in text else datasets.load(text).dataset.graph


def compared(method: Method, graph: Graph) -> list[float]:
    queries = np.random.default_rng(0).integers(graph.node_count, size=QUERIES)
    fit_seconds, fitted = cpu_timed(lambda: method.fit(graph, 0))
    top_neighbors(fitted, graph, queries[:32], 30)
    row_seconds = cpu_timed(lambda: top_neighbors(fitted, graph, queries, 30))[0] / QUERIES
    ratios = fit_seconds / method.seconds(graph), row_seconds / method.row_seconds(graph)
    return [fit_seconds, ratios[0], 1000 * row_seconds, ratios[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help="default: the measures, embeddings and autoencoders")
    parser.add_argument("--graph", action="append", help=f"repeatable. {graph_of.__doc__}")
    parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--limit", type=float, default=60, help="skip fits estimated to take more seconds")
    options = parser.parse_args()
    names = options.methods or [name for name in registry.names() if registry.find(name).family in FAMILIES]
    params = dict(text.split("=", 1) for text in options.param)
    methods = [registry.create(name, **params) for name in names]
    graphs = {text: graph_of(text) for text in options.graph or ("100:400", "3000:20000", "100000:1000000")}
    with threads.limit(1):
        for method in methods:
            warm_up(method)
        rows = (
            [method.name, text, *compared(method, graph)]
            for method in methods
            for text, graph in graphs.items()
            if method.seconds(graph) <= options.limit
        )
        print_table(["method", "graph", "fit, s", "over its estimate", "row, ms", "over its estimate"], rows)


if __name__ == "__main__":
    main()

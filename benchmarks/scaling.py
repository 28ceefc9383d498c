"""How time and memory grow from 100,000 to ten million edges, with a node per ten edges; the best of three runs."""

import argparse
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numba.core import event

from benchmarks.harness import generated, print_table
from nodebench.graph import Graph
from nodebench.methods import registry
from nodebench.methods.clock import Clock
from nodebench.methods.ranking import top_neighbors
from nodebench.study.run.meter import Meter

REPEATS = 3


def local_indices(graph: Graph) -> None:
    """A tenth as many pairs as edges, as the links task scores."""
    pairs = np.random.default_rng(0).integers(
        graph.node_count, size=(2, graph.edge_count // 10), dtype=np.int32
    )
    for name in ("cn", "jaccard", "aa", "ra"):
        registry.create(name).fit(graph, 0).pairs(*pairs)


def node2vec(graph: Graph) -> None:
    """One walk per node, a tenth of the default: the time is linear in the walks."""
    registry.create("node2vec", walks=1, dim=64).fit(graph, 0)


def single_source(graph: Graph) -> None:
    top_neighbors(registry.create("simrank-star").fit(graph, 0), graph, np.array([0]), 10)


def cost(work: Callable[[Graph], None], graph: Graph, meter: Meter) -> tuple[float, float]:
    fresh = Graph(graph.adjacency, graph.ids, graph.directed)
    meter.set_baseline()
    meter.start()
    with Clock() as clock:
        work(fresh)
    return clock.seconds, meter.peak_mb()


def measure(work: Callable[[Graph], None], graphs: list[Graph], meter: Meter) -> Iterator[str]:
    figures = [min(cost(work, graph, meter) for _ in range(REPEATS)) for graph in graphs]
    yield work.__name__.replace("_", " ")
    yield from (f"{seconds:.3g} s, {peak:,.0f} MB" for seconds, peak in figures)
    for column in (0, 1):
        yield ", ".join(f"{after[column] / before[column]:.1f}x" for before, after in pairwise(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    sizes = parser.parse_args().edges
    graphs = [generated(edges // 10, edges) for edges in sizes]
    event.register("numba:compiler_lock", meter := Meter())
    rows = (list(measure(work, graphs, meter)) for work in (local_indices, single_source, node2vec))
    print_table(["work", *(f"{edges:,} edges" for edges in sizes), "time grows", "memory grows"], rows)


if __name__ == "__main__":
    main()

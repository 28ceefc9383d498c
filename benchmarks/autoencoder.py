"""MTGAE's sampled form: its accuracy against the exact form, and its time and memory on a large graph."""

import argparse
import resource
import time
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmarks.embedding_table import warm_up
from benchmarks.harness import print_table
from nodebench import datasets
from nodebench.graph import Dataset, Graph, Labels, compact
from nodebench.kernels import threads
from nodebench.methods import Fitted, registry
from nodebench.tasks.classify.protocol import Classify

GROUPS = 10
WITHIN_GROUP = 0.8


def planted(nodes: int, edges: int) -> Dataset:
    """Heavy-tailed degrees, and most edges within one of ten labelled groups."""
    rng = np.random.default_rng(0)
    popularity = np.arange(1, nodes + 1) ** -0.5
    sources, targets = rng.choice(nodes, (2, edges), p=popularity / popularity.sum())
    within = rng.random(edges) < WITHIN_GROUP
    targets[within] += sources[within] % GROUPS - targets[within] % GROUPS
    counts = sparse.csr_array((np.ones(edges), (sources, targets)), shape=(nodes, nodes))
    graph = Graph(compact(counts + counts.T > 0), np.arange(nodes).astype(str).astype(object), directed=False)
    members = sparse.csr_array(np.eye(GROUPS, dtype=np.float32)[np.arange(nodes) % GROUPS])
    return Dataset(graph, Labels(members, tuple(map(str, range(GROUPS)))))


def micro_f1(dataset: Dataset, fitted: Fitted, repeats: int) -> float:
    protocol = Classify(paper=True, repeats=repeats, max_nodes=10_000)
    return 100 * protocol.summarise(protocol.evaluate(dataset, fitted))["test"]["micro_f1"]


def both_forms(name: str, seeds: int) -> Iterator[list[object]]:
    dataset = datasets.load(name).dataset
    for method in ("sdne", "mtgae"):
        forms = [registry.create(method, form=form) for form in ("exact", "sampled")]
        fits = ([form.fit(dataset.graph, seed) for form in forms] for seed in range(seeds))
        exact, sampled = np.mean([[micro_f1(dataset, fit, 10) for fit in pair] for pair in fits], axis=0)
        yield [name, method, f"{exact:.1f}", f"{sampled:.1f}", f"{sampled - exact:+.1f}"]


def at_size(nodes: int) -> list[object]:
    dataset, method = planted(nodes, 10 * nodes), registry.create("mtgae", form="sampled")
    warm_up(method)
    wall, cpu = time.perf_counter(), time.process_time()
    fitted = method.fit(dataset.graph, 0)
    seconds = time.perf_counter() - wall, time.process_time() - cpu
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return [nodes, dataset.graph.edge_count, *seconds, peak_gb, micro_f1(dataset, fitted, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000, help="of the large graph; 0 leaves it out")
    parser.add_argument("--seeds", type=int, default=5, help="for comparing the forms; 0 leaves that out")
    options = parser.parse_args()
    with threads.limit(1):
        if options.seeds:
            rows = (row for name in ("europe", "usa") for row in both_forms(name, options.seeds))
            print_table(["graph", "method", "exact, micro-F1", "sampled", "difference"], rows)
        if options.nodes:
            header = ["nodes", "edges", "seconds", "CPU seconds", "peak of the process, GB", "micro-F1"]
            print_table(header, [at_size(options.nodes)])


if __name__ == "__main__":
    main()

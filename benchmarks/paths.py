"""Every method's fit and queries, on graph shapes that no method was tuned to, and its memory against its estimate.

Each cell is a trial as a study runs it: on one thread, at the defaults, within a budget.
"""

import argparse
from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy import sparse

from benchmarks.harness import generated, print_table, scratch_home
from nodebench import datasets, tasks
from nodebench.datasets import versions
from nodebench.methods import registry
from nodebench.resources import MB
from nodebench.study.judge.results import Status
from nodebench.study.plan.request import Options, Request
from nodebench.study.plan.trial import Trial
from nodebench.study.run.supervisor import Supervisor
from nodebench.tasks.classify.protocol import Classify
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.similarity.protocol import Similarity

NOISE_MB = 20
PROTOCOLS = {"similarity": Similarity(), "links": Links(max_pairs=1000), "classify": Classify(repeats=3)}


def shapes(nodes: int) -> dict[str, sparse.sparray]:
    rng = np.random.default_rng(0)

    def linked(sources: np.ndarray, targets: np.ndarray) -> sparse.sparray:
        return sparse.coo_array((np.ones(len(sources)), (sources, targets)), shape=(nodes, nodes))

    everyone, users = np.arange(nodes), nodes * 4 // 5
    return {
        "tiny": nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None),
        "web": generated(nodes, 5 * nodes).adjacency,
        "hubs": linked(np.tile(everyone, 3), rng.integers(8, size=3 * nodes)),
        "chain": linked(everyone[:-1], everyone[1:]),
        "bipartite": linked(rng.integers(users, size=5 * nodes), rng.integers(users, nodes, size=5 * nodes)),
        "components": linked(
            np.tile(everyone, 2), np.tile(everyone // 5 * 5, 2) + rng.integers(5, size=2 * nodes)
        ),
    }


def ingested(shape: str, matrix: sparse.sparray, limit: float) -> Request:
    nodes = matrix.shape[0]
    labels = {node: node % 4 for node in range(0, nodes, max(1, nodes // 1000))}
    version = versions.ingest(datasets.load(matrix, labels=labels), shape)
    return Request(dataset=shape, digest=version.digest, options=Options(time_limit=limit))


def measure(name: str, task: str, requests: list[Request], supervisor: Supervisor) -> Iterator[object]:
    method = registry.create(name)
    yield name
    worst = 0.0
    for request in requests:
        dataset = versions.open_dataset(request.digest)
        supervisor.begin_group()
        outcome = supervisor.run(request, Trial.of(name, method, PROTOCOLS[task], dataset, seed=0))
        finished = outcome.status is Status.FINISHED
        yield outcome.fit_seconds[0] + outcome.query_seconds[0] if finished else outcome.status.value
        if outcome.peak_mb > NOISE_MB:
            worst = max(worst, outcome.peak_mb * MB / method.memory(dataset.graph))
    yield worst or ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--limit", type=float, default=15, help="seconds per trial")
    parser.add_argument("--task", action="append", choices=PROTOCOLS, help="repeatable; default: all")
    parser.add_argument("methods", nargs="*", default=registry.names())
    arguments = parser.parse_args()
    graphs = shapes(arguments.nodes)
    with scratch_home(), Supervisor() as supervisor:
        requests = [ingested(shape, matrix, arguments.limit) for shape, matrix in graphs.items()]
        for task in arguments.task or PROTOCOLS:
            names = [name for name in arguments.methods if tasks.find(task).admits(registry.find(name))]
            header = [task, *(f"{shape}, s" for shape in graphs), "worst peak / estimate"]
            print_table(header, (list(measure(name, task, requests, supervisor)) for name in names))


if __name__ == "__main__":
    main()

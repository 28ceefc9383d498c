"""`stack` on the ten fixed splits of five graphs. It was designed on splits 1-5, so the halves stand apart."""

import numpy as np

from benchmarks.harness import print_table, timed
from nodebench import datasets
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.methods.combined.stack import Stack
from nodebench.tasks.links.paper import PaperLinks

TARGETS = {"usair": 98.74, "ns": 98.99, "pb": 96.02, "yeast": 98.45, "router": 97.81}


def run_split(dataset: Dataset, repeat: int) -> tuple[float, float]:
    """AUC x 100, and the seconds to fit and score."""
    protocol = PaperLinks(kind="given", repeat=repeat)
    graph = protocol.training_graph(dataset)
    seconds, table = timed(lambda: protocol.evaluate(dataset, Stack().fit(graph, 0)))
    return 100 * protocol.summarise(table)["test"]["auc"], seconds


def measure(name: str) -> list[object]:
    dataset = datasets.load(name).dataset
    aucs, seconds = np.array([run_split(dataset, repeat) for repeat in range(10)]).T
    means = [f"{part.mean():.2f}" for part in (aucs[:5], aucs[5:], aucs)]
    return [name, *means, f"{aucs.std(ddof=1):.2f}", f"{TARGETS[name]:.1f}", f"{np.median(seconds):.1f}"]


def main() -> None:
    print("Mean AUC x 100 of `stack` at its defaults, on one thread.")
    header = [
        "graph",
        "splits 1-5",
        "splits 6-10",
        "all ten",
        "deviation of a split",
        "target",
        "s per split",
    ]
    with threads.limit(1):
        print_table(header, map(measure, TARGETS))


if __name__ == "__main__":
    main()

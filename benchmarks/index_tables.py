"""The indices' AUC on five graphs: on their ten fixed splits, and on splits that keep them connected."""

from collections.abc import Sequence

import numpy as np

from benchmarks.harness import print_table
from nodebench import datasets
from nodebench.methods import registry
from nodebench.tasks.links.paper import PaperLinks

GRAPHS = ("usair", "ns", "pb", "yeast", "router")
INDICES = ("cn", "jaccard", "aa", "ra", "pa", "lp", "katz", "mlnp")
SPLITS = {"given": 10, "connected": 50}


def measure(name: str, kind: str) -> Sequence[str]:
    dataset, aucs = datasets.load(name).dataset, []
    for repeat in range(SPLITS[kind]):
        protocol = PaperLinks(kind=kind, repeat=repeat)
        fits = (registry.create(index).fit(protocol.training_graph(dataset), 0) for index in INDICES)
        aucs.append([protocol.summarise(protocol.evaluate(dataset, fit))["test"]["auc"] for fit in fits])
    return [name, *(f"{100 * auc:.2f}" for auc in np.mean(aucs, axis=0))]


def main() -> None:
    for kind, count in SPLITS.items():
        print(f"\nMean AUC x 100 over {count} `{kind}` splits.")
        print_table(["graph", *INDICES], (measure(name, kind) for name in GRAPHS))


if __name__ == "__main__":
    main()

"""What `stack` makes of times, on CollegeMsg, and of node features, on Citeseer under HeaRT."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import print_table
from nodebench import datasets
from nodebench.graph import Dataset, Features, Graph, compact
from nodebench.kernels import threads
from nodebench.methods import Fitted, Method
from nodebench.methods.baselines.recent import Recent
from nodebench.methods.combined.stack import Stack
from nodebench.tasks.links.protocol import Links

SAMPLES = Path("../shared/samples")
SEEDS = range(3)


def recall(method: Method, dataset: Dataset, protocol: Links) -> float:
    table = protocol.evaluate(dataset, method.fit(protocol.training_graph(dataset), 0))
    return protocol.summarise(table)[protocol.part]["recall_at_20"]


def messages(file: Path) -> None:
    cuts = [Links(kind="temporal", part="validation", repeat=repeat) for repeat in (2, 1, 0)]
    cuts.append(Links(kind="temporal", part="test"))
    print("Recall@20 on CollegeMsg at four cuts in time. Target: `recent` or better, and a mean of 0.25.")
    rows = []
    for directed in (False, True):
        dataset = datasets.load(str(file), directed=directed).dataset
        for method in (Recent(), Stack()):
            figures = [recall(method, dataset, cut) for cut in cuts]
            rows.append(["directed" if directed else "undirected", method.name, *figures, np.mean(figures)])
    print_table(["read as", "method", "60%", "70%", "80%", "90%", "mean"], rows)


def hard_mrr(fitted: Fitted, edges: np.ndarray, negatives: np.ndarray) -> float:
    own = fitted.pairs(*edges.T)[:, None]
    rivals = fitted.pairs(*negatives.reshape(-1, 2).T).reshape(len(edges), -1)
    return 100 * np.mean(1 / (1 + (rivals > own).sum(axis=1) + (rivals == own).sum(axis=1) / 2))


def citations(folder: Path) -> None:
    words, negatives = compact(sparse.load_npz(folder / "features.npz")), np.load(folder / "negatives.npz")
    edges = {part: pd.read_csv(folder / f"{part}.csv").to_numpy() for part in ("train", *negatives)}
    graph = replace(Graph.from_pairs(edges["train"], nodes=range(words.shape[0])), features=Features(words))
    print("\nMRR x 100 on Citeseer against HeaRT's hard negatives. Target: 33 on test edges.")
    fits = (Stack().fit(graph, seed) for seed in SEEDS)
    figures = np.array(
        [[hard_mrr(fitted, edges[part], negatives[part]) for part in negatives] for fitted in fits]
    )
    rows = [[seed, *row] for seed, row in zip(SEEDS, figures, strict=True)]
    print_table(["seed", *negatives], [*rows, ["mean", *figures.mean(axis=0)]])


def main() -> None:
    if not SAMPLES.is_dir():
        print(f"Skipped: it needs CollegeMsg.txt.gz and citeseer-heart/ in {SAMPLES}.")
        return
    with threads.limit(1):
        messages(SAMPLES / "CollegeMsg.txt.gz")
        citations(SAMPLES / "citeseer-heart")


if __name__ == "__main__":
    main()

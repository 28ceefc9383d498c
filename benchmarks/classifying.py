"""The default study's winner at classifying nodes, beside published figures. Name some graphs to run only those.

The trials go to NODEBENCH_HOME, so a second run repeats none.
"""

import sys
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd

import nodebench
from benchmarks.harness import print_table, with_interval
from nodebench import datasets
from nodebench.graph import Dataset
from nodebench.kernels import threads

PHOTO = Path(__file__).parents[2] / "shared" / "samples" / "photo"
DRAWS = 3

# The metric, and the best of the tuned networks in Luo, Shi and Wu (2024) where it is on the same splits.
GRAPHS = {
    "photo": ("accuracy", "96.8"),
    "chameleon": ("accuracy", "46.3"),
    "tolokers": ("auc", ""),
    "minesweeper": ("auc", "97.9"),
    "cora-2708": ("accuracy", ""),
    "citeseer": ("accuracy", ""),
    "wikipedia": ("micro_f1_known_count", ""),
    "blogcatalog": ("micro_f1_known_count", ""),
}


def twenty_a_class(dataset: Dataset, draw: int) -> pd.DataFrame:
    """20 training nodes of each class, 500 for validation and 1,000 for the test."""
    order = np.random.default_rng(draw).permutation(dataset.labels.labelled)
    nodes = pd.DataFrame({"node": dataset.graph.ids[order], "label": dataset.labels.members[order].indices})
    train = nodes.groupby("label").head(20)
    rest = nodes.drop(train.index).head(1500).assign(part=["validation"] * 500 + ["test"] * 1000)
    return pd.concat([train.assign(part="train"), rest])[["node", "part"]]


def source(name: str) -> tuple[Any, dict[str, Any]]:
    if name == "photo":
        files = {"labels": "labels.csv", "features": "features.npz", "node_split": "split.csv"}
        return PHOTO / "edges.csv.gz", {option: PHOTO / file for option, file in files.items()}
    if name in ("cora-2708", "citeseer"):
        dataset = datasets.load(name).dataset
        return name, {"node_split": [twenty_a_class(dataset, draw) for draw in range(DRAWS)]}
    return name, {}


def networks_on_the_same_draws(name: str, reading: dict[str, Any]) -> str:
    from benchmarks.geometric import KIPF, TUNED, Training

    dataset, figures = datasets.load(name, **reading).dataset, []
    for title, setting in (("Kipf and Welling's GCN", KIPF), ("Luo's GCN", TUNED[name])):
        runs = (
            Training(setting, dataset, split, dataset.graph.features.values) for split in dataset.node_splits
        )
        with threads.limit(1):
            figures.append(f"{100 * mean(run.accuracy() for run in runs):.1f} ({title})")
    return ", ".join(figures)


def measure(name: str) -> list[object]:
    (graph, reading), (metric, published) = source(name), GRAPHS[name]
    study = nodebench.run(
        graph, name=f"{name}-classes", tasks="classify", publish=False, threads=1, **reading
    )
    (verdict,) = study.verdicts
    figures = {
        entry.label: f"{100 * entry.test[metric].value:.1f}" for entry in verdict.ranked if entry.finished
    }
    if name in ("cora-2708", "citeseer"):
        published = networks_on_the_same_draws(name, reading)
    ours = with_interval(verdict.winner.test[metric], scale=100, digits=1)
    others = [
        figures.get(label, "")
        for label in ("stack", "stack (features alone)", "stack (graph alone)", "linear")
    ]
    return [name, metric, verdict.winner.label, ours, published, *others]


def main() -> None:
    names = [name for name in sys.argv[1:] or GRAPHS if name != "photo" or PHOTO.is_dir()]
    header = ["graph", "metric", "winner", "x 100 (95% interval)", "tuned networks"]
    print_table([*header, "stack", "features alone", "graph alone", "linear"], map(measure, names))


if __name__ == "__main__":
    main()

"""Each embedding's precision under the paper's protocol, beside the paper's, with its time to learn."""

import argparse
import importlib
import time
from collections.abc import Mapping

from benchmarks.harness import generated, print_table, timed
from nodebench import datasets, published
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.methods import Fitted, Method, registry
from nodebench.tasks.similarity.protocol import Similarity

DATASETS = ("wikipedia", "blogcatalog", "cora", "dblp")
HEADER = (
    "method",
    "dataset",
    "d",
    "direction",
    "precision",
    "paper",
    "ratio",
    "seconds",
    "CPU seconds",
    "paper's minutes",
)

METHODS = ("netmf", "boostne", "atp", "deepwalk", "node2vec", "line", "nerd", "dwns", "graphgan")


def reported_setting(name: str, dataset_name: str) -> dict[str, object]:
    """The d and direction of the table in the docs. The paper's times are for blogcatalog at d = 128."""
    if name == "atp" and dataset_name in ("cora", "dblp"):
        return {"dim": 256, "direction": "in"}
    return {"dim": 128 if dataset_name == "blogcatalog" else 64, "direction": "both"}


def warm_up(method: Method) -> None:
    """Keep imports and compilation out of the timed fit."""
    for module in method.preloads:
        importlib.import_module(module)
    method.fit(generated(40, 160), 0)


def paper_precision(dataset: Dataset, fitted: Fitted) -> float:
    protocol = Similarity(paper=True)
    return protocol.summarise(protocol.evaluate(dataset, fitted))["test"]["precision"]


def row(name: str, dataset_name: str, params: Mapping[str, object], seed: int) -> list[object]:
    method = registry.create(name, **{**reported_setting(name, dataset_name), **params})
    dataset = datasets.load(dataset_name).dataset
    warm_up(method)
    cpu_start = time.process_time()
    seconds, fitted = timed(lambda: method.fit(dataset.graph, seed))
    cpu_seconds = time.process_time() - cpu_start
    precision = paper_precision(dataset, fitted)
    paper = published.figures(dataset_name, "similarity").get(name)
    compared = [f"{paper:.3f}", f"{precision / paper:.2f}"] if paper else ["", ""]
    minutes = published.figures(dataset_name, "similarity", "minutes").get(name, "")
    setting = [method.model_dump()["dim"], method.direction]
    return [name, dataset_name, *setting, f"{precision:.4f}", *compared, seconds, cpu_seconds, str(minutes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", action="append", choices=METHODS, help="repeatable; default: all nine")
    parser.add_argument("--dataset", action="append", help="repeatable; default: the paper's four")
    parser.add_argument("--dim", type=int)
    parser.add_argument("--direction", choices=("in", "out", "both"))
    parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    params = {name: value for name in ("dim", "direction") if (value := getattr(options, name))}
    params |= dict(text.split("=", 1) for text in options.param)
    cells = [(name, dataset) for name in options.method or METHODS for dataset in options.dataset or DATASETS]
    with threads.limit(options.threads):
        print_table(HEADER, (row(*cell, params, options.seed) for cell in cells))


if __name__ == "__main__":
    main()

"""Hamedani and Kim's measures under the `paper` suite, and their winners when direction and selection are fair.

The trials go to NODEBENCH_HOME, so they can be seen in MLflow, and a second run repeats none.
"""

import argparse
from collections.abc import Iterator

import nodebench
from benchmarks.harness import print_table, with_interval
from nodebench import published
from nodebench.study.judge.entry_result import EntryResult

DATASETS = ("wikipedia", "blogcatalog", "dblp", "cora")
DIRECTED = ("dblp", "cora")


def ranked(dataset: str, methods: list[str], **options: object) -> tuple[EntryResult, ...]:
    result = nodebench.run(dataset, task="similarity", methods=methods, publish=False, **options)
    return result.verdicts[0].ranked


def reproduced(dataset: str) -> Iterator[list[object]]:
    iterations = published.figures(dataset, "similarity", "iterations")
    ours = {entry.method: entry for entry in ranked(dataset, list(iterations), suite="paper")}
    for name, iteration in iterations.items():
        settings = ours[name].settings
        at_theirs = settings[settings["step"] == iteration].iloc[0]
        paper = published.figures(dataset, "similarity")[name]
        selected = ours[name].params["iterations"]
        yield [dataset, name, iteration, f"{paper:.3f}", f"{at_theirs['precision']:.4f}", selected]


def fair(dataset: str) -> Iterator[list[object]]:
    methods = ["simrank", "simrank-star", "jacsim", "jprank", "netmf"]
    # JPRank reads both directions already, and on the symmetrised graph it is JacSim.
    params = {"jprank.direction": "in", "dim": [64, 128, 256]}
    for entry in ranked(dataset, methods, suite="full", seeds=1, params=params):
        settings = entry.settings
        as_written = settings[[params["direction"] == "in" for params in settings["params"]]]
        alone = f"{as_written.loc[as_written['validation'].idxmax(), 'test']:.3f}" if len(as_written) else ""
        flattery = f"{settings['test'].max() - entry.score.value:+z.3f}"
        yield [
            dataset,
            entry.method,
            alone,
            entry.params["direction"],
            with_interval(entry.score),
            flattery,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    datasets = parser.parse_args().datasets
    header = ["dataset", "measure", "paper's iteration", "published", "measured", "our selected iteration"]
    print_table(header, (row for dataset in datasets for row in reproduced(dataset)))
    header = ["dataset", "method", "`direction=in`", "chosen direction", "precision", "choosing on test adds"]
    print_table(header, (row for dataset in datasets if dataset in DIRECTED for row in fair(dataset)))


if __name__ == "__main__":
    main()

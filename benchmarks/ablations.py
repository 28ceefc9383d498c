"""What the own idea of mtgae, dwns and graphgan adds to each task, as paired differences with 95% intervals.

The trials go to NODEBENCH_HOME, so a second run repeats none.
"""

import argparse
from collections.abc import Iterator

import nodebench
from benchmarks.harness import print_table, with_interval
from nodebench.report.sections.ablations import SUFFIX
from nodebench.study.judge.verdict import compare
from nodebench.study.plan.suite import Suite

METHODS = ("mtgae", "dwns", "graphgan")
SUITE = {
    "name": "ablations",
    "seeds": 2,
    "methods": [{"method": name, "params": {"dim": 64}, "grid": {}} for name in METHODS],
    "tasks": {"similarity": {}, "links": {"splits": 1}, "classify": {"splits": 2}},
}


def gains(dataset: str) -> Iterator[list[object]]:
    result = nodebench.run(dataset, suite=Suite.model_validate(SUITE), publish=False, threads=1)
    for name in METHODS:
        for verdict in result.verdicts:
            entries = {entry.label: entry for entry in verdict.ranked}
            whole, ablation = entries[name], entries[name + SUFFIX]
            gain = with_interval(compare(whole, ablation))
            yield [
                dataset,
                name,
                verdict.metric,
                f"{whole.score.value:.3f}",
                f"{ablation.score.value:.3f}",
                gain,
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["citeseer", "usa"])
    rows = (row for dataset in parser.parse_args().datasets for row in gains(dataset))
    print_table(["graph", "method", "metric", "whole", "ablation", "gain"], rows)


if __name__ == "__main__":
    main()

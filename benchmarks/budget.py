"""What a tenth of the `full` suite's time finds, and whether a budget holds."""

import argparse
import subprocess
import sys
import tempfile

import nodebench
from benchmarks.harness import print_table, scratch_home, timed

STUDIES = [
    "europe:similarity",
    "usa:similarity",
    "usair:links",
    "yeast:links",
    "usa:classify",
    "chameleon:classify",
]


def study(dataset: str, task: str, *options: str) -> tuple[float, str, float]:
    """The whole command's seconds, the winner and its test figure, from an empty home."""
    with scratch_home(), tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "nodebench",
            "run",
            dataset,
            "--task",
            task,
            "--suite",
            "full",
            "--out",
            out,
        ]
        seconds, _ = timed(lambda: subprocess.run([*command, *options], capture_output=True, check=False))
        winner = nodebench.studies(dataset)[0].winners().get(task, {})
    return seconds, winner.get("method", "none"), winner.get("value", 0.0)


def row(dataset: str, task: str) -> tuple[object, ...]:
    whole_seconds, whole_winner, whole_figure = study(dataset, task)
    budget = whole_seconds / 10
    seconds, winner, figure = study(dataset, task, "--budget", f"{budget:.1f}s")
    outcome = (winner, figure, 100 * figure / whole_figure, 100 * seconds / budget)
    print(dataset, task, whole_seconds, whole_winner, whole_figure, *outcome, file=sys.stderr, flush=True)
    return dataset, task, whole_seconds, whole_winner, whole_figure, *outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES, metavar="DATASET:TASK")
    header = [
        "graph",
        "task",
        "full, s",
        "its winner",
        "figure",
        "winner in a tenth",
        "figure",
        "% of full's",
    ]
    print_table(
        [*header, "% of the budget used"], [row(*one.split(":")) for one in parser.parse_args().studies]
    )


if __name__ == "__main__":
    main()

"""What a tenth of the `full` suite's time finds, and whether a budget holds."""

import argparse
import subprocess
import sys
import tempfile

import nodebench
from benchmarks.harness import print_table, scratch_home, timed
from nodebench.study.records.record import EntryRecord

STUDIES = [
    *("europe:similarity", "usa:similarity"),
    *("usair:links", "europe:links"),
    *("europe:classify", "chameleon:classify"),
]


def study(dataset: str, task: str, *options: str) -> tuple[float, EntryRecord]:
    """The whole command's seconds and its winner, from an empty home."""
    with scratch_home(), tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "nodebench", "run", dataset, "--task", task, "--suite", "full"]
        seconds, _ = timed(
            lambda: subprocess.run([*command, "--out", out, *options], capture_output=True, check=True)
        )
        return seconds, nodebench.studies(dataset)[0].decisive[task].entries[0]


def figure(dataset: str, task: str, winner: EntryRecord) -> float:
    """On all of `full`'s splits and seeds. Under a budget it may have been tested on fewer."""
    with scratch_home():
        setting = {"methods": [winner.method], "params": winner.params}
        result = nodebench.run(dataset, task=task, suite="full", publish=False, **setting)
    (entry,) = (one for one in result.verdicts[0].ranked if one.label == winner.method)
    return entry.score.value


def row(dataset: str, task: str) -> tuple[object, ...]:
    whole_seconds, whole = study(dataset, task)
    budget = whole_seconds / 10
    seconds, quick = study(dataset, task, "--budget", f"{budget:.1f}s")
    best, found = (figure(dataset, task, winner) for winner in (whole, quick))
    shares = (100 * found / best, 100 * seconds / budget)
    return dataset, task, whole_seconds, whole.label, best, quick.label, found, *shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES, metavar="DATASET:TASK")
    header = ["graph", "task", "full, s", "its winner", "figure", "winner in a tenth", "figure"]
    rows = (row(*one.split(":")) for one in parser.parse_args().studies)
    print_table([*header, "% of full's", "% of the budget used"], rows)


if __name__ == "__main__":
    main()

"""The same study through Python, the command line and Airflow, each in an empty home; then again with nothing to do."""

import argparse
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import print_table, scratch_home, timed
from nodebench.airflow import jobs
from nodebench.servers import embedded

IN_PYTHON = "import sys, nodebench; nodebench.run(sys.argv[1], suite=sys.argv[2], out='.')"
NODEBENCH = (sys.executable, "-m", "nodebench")


class Times(NamedTuple):
    starting: float | str
    study: float
    again: float


def seconds(home: Path, *command: str) -> float:
    return timed(lambda: subprocess.run(command, cwd=home, check=True, capture_output=True))[0]


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def print_tasks() -> None:
    """Where the last backfill's time went."""
    with embedded.client() as airflow:
        runs = [airflow.runs(dag, order_by="id")[-1] for dag in (jobs.INGEST, jobs.BENCHMARK)]
        tasks = [task for run in runs for task in airflow.tasks(run) if task["duration"]]
    began = datetime.fromisoformat(runs[0]["queued_at"])
    rows = [
        [task["rendered_map_index"] or task["task_id"]]
        + [
            (datetime.fromisoformat(task[moment]) - began).total_seconds()
            for moment in ("start_date", "end_date")
        ]
        for task in sorted(tasks, key=lambda task: task["start_date"])
    ]
    print_table(["task", "starts, s", "ends, s"], rows)


def measured(graph: str, suite: str, interface: str) -> Times:
    command = {
        "Python": (sys.executable, "-c", IN_PYTHON, graph, suite),
        "CLI": (*NODEBENCH, "run", graph, "--suite", suite),
        "DAG": (*NODEBENCH, "backfill", graph, "--suite", suite),
    }[interface]
    with scratch_home() as home:
        os.environ.update(NODEBENCH_AIRFLOW_PORT=free_port(), NODEBENCH_MLFLOW_PORT=free_port())
        if interface != "DAG":
            return Times("", seconds(home, *command), seconds(home, *command))
        try:
            starting, first = seconds(home, *NODEBENCH, "up"), seconds(home, *command)
            print_tasks()
            return Times(starting, first, seconds(home, *command))
        finally:
            seconds(home, *NODEBENCH, "down")


def rows(graph: str, suite: str, interfaces: list[str]) -> Iterator[list[object]]:
    times = {interface: measured(graph, suite, interface) for interface in interfaces}
    for interface, one in times.items():
        yield [graph, interface, *one, one.study / times["CLI"].study if "CLI" in times else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=["demo"])
    parser.add_argument("--suite", default="quick")
    parser.add_argument(
        "--through", nargs="+", choices=["Python", "CLI", "DAG"], default=["Python", "CLI", "DAG"]
    )
    asked = parser.parse_args()
    with scratch_home() as home:  # compiles the kernels
        seconds(home, *NODEBENCH, "run", "demo", "--suite", asked.suite)
    header = [
        "graph",
        "interface",
        "starting the servers, s",
        "the study, s",
        "the same again, s",
        "study / CLI's",
    ]
    print_table(header, [row for graph in asked.graphs for row in rows(graph, asked.suite, asked.through)])


if __name__ == "__main__":
    main()

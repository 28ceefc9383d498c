"""The default study on a generated graph with labels, from its CSV file to the published models."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import print_table, scratch_home

LABELS, NODES_PER_COMMUNITY, CHUNK = 10, 100, 5_000_000


def write_graph(folder: Path, nodes: int, edges: int) -> None:
    """Skewed degrees; most edges stay in a community of 100 nodes, whose members mostly share a label."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(nodes)
    schema = pa.schema({"source": pa.int64(), "target": pa.int64()})
    with csv.CSVWriter(folder / "edges.csv", schema) as writer:
        for start in range(0, edges, CHUNK):
            count = min(CHUNK, edges - start)
            sources = rng.integers(nodes, size=count)
            within = (NODES_PER_COMMUNITY * rng.random(count) ** 2).astype(np.int64)
            near = np.minimum(sources - sources % NODES_PER_COMMUNITY + within, nodes - 1)
            far = (nodes * rng.random(count) ** 3).astype(np.int64)
            targets = np.where(rng.random(count) < 0.5, near, far)
            writer.write(pa.table({"source": ids[sources], "target": ids[targets]}))
    known = np.flatnonzero(rng.random(nodes) < 0.2)
    of_community = rng.integers(LABELS, size=nodes // NODES_PER_COMMUNITY + 1)[known // NODES_PER_COMMUNITY]
    labels = np.where(rng.random(len(known)) < 0.8, of_community, rng.integers(LABELS, size=len(known)))
    csv.write_csv(pa.table({"node": ids[known], "label": labels}), folder / "labels.csv")


def watched(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and the most gigabytes that the command and its workers held together."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
                )
            time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - began, peak / 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `nodebench run`.")
    parser.add_argument("--edges", type=int, default=10_000_000)
    arguments, options = parser.parse_known_args()
    with scratch_home(), tempfile.TemporaryDirectory() as folder:
        write_graph(Path(folder), arguments.edges // 10, arguments.edges)
        command = [sys.executable, "-m", "nodebench", "run", "edges.csv", "--labels", "labels.csv", *options]
        seconds, gigabytes = watched(command, Path(folder))
    print_table(["rows", "seconds", "peak GB"], [(arguments.edges, seconds, gigabytes)])


if __name__ == "__main__":
    main()

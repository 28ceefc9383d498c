"""Reading, validating and storing an edge list with string ids, against pandas' read_csv with factorize.

    python -m benchmarks.ingest [EDGES ...]

Each measurement has a process of its own. Its libraries are imported before the clock starts, on both sides.
The best of some repeats counts.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import print_table, scratch_home
from nodebench.datasets.versions import ingest

SIZES = (100_000, 1_000_000, 10_000_000)
EDGES_PER_NODE = 10
REPEATS = 2


class Cost(NamedTuple):
    """`megabytes` is the peak above what the imports took."""

    seconds: float
    cpu_seconds: float
    megabytes: int


def write_edges(path: Path, count: int) -> None:
    """Heavy-tailed degrees, in no order."""
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    nodes = count // EDGES_PER_NODE
    ids = pa.array([f"user_{number:x}" for number in rng.choice(1 << 32, nodes, replace=False)])
    source, target = (ids.take((nodes * rng.random(count) ** 2).astype(np.int64)) for _ in range(2))
    options = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.table({"source": source, "target": target}), path, options)


def read_and_number(path: str) -> None:
    """The least that makes a graph of the table: a number for each id."""
    frame = pd.read_csv(path)
    pd.factorize(pd.concat([frame.source, frame.target]))


def measure(read: Callable[[str], object], path: Path) -> Cost:
    import great_expectations  # noqa: F401

    from nodebench.datasets import gate, loading  # noqa: F401

    with scratch_home():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        wall, cpu = time.perf_counter(), time.process_time()
        read(str(path))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        return Cost(wall, cpu, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024 + 1)


def main(sizes: tuple[int, ...] = SIZES) -> None:
    ours = {}
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "edges.csv")

        def best(read: Callable[[str], object]) -> Cost:
            costs = (pool.submit(measure, read, path).result() for _ in range(REPEATS))
            return min(costs, key=lambda cost: cost.cpu_seconds)

        for count in sizes:
            pool.submit(write_edges, path, count).result()
            ours[count] = best(ingest)
        costs = {"read_csv": best(pd.read_csv), "read_csv, factorize": best(read_and_number)}

    costs["ingest"] = ours[sizes[-1]]
    ratios = {name: np.divide(cost, costs["read_csv, factorize"]).tolist() for name, cost in costs.items()}
    print_table(
        (f"{sizes[-1]:,} edges", "s", "CPU s", "MB", "times read_csv, factorize", "by CPU time"),
        ((name, *cost, *ratios[name][:2]) for name, cost in costs.items()),
    )
    growth = {large: np.divide(ours[large], ours[small]).tolist() for small, large in pairwise(sizes)}
    print_table(
        ("ingest: edges", "s", "CPU s", "MB", "time grew", "CPU time grew", "memory grew"),
        ((f"{count:,}", *ours[count], *growth.get(count, [""] * 3)) for count in sizes),
    )


if __name__ == "__main__":
    main(tuple(map(int, sys.argv[1:])) or SIZES)

"""What the benchmarks share: timing, generated graphs and Markdown tables."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from nodebench.graph import Graph, compact

if TYPE_CHECKING:
    from nodebench.study.judge.statistics import Estimate


def timed[Result](work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The shortest wall time of some runs, and the last result. Warm compiled code up first."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def generated(nodes: int, edges: int, *, directed: bool = True, seed: int = 0) -> Graph:
    """A random graph with about this many edges and heavy-tailed degrees, like a web or citation graph."""
    rng = np.random.default_rng(seed)
    popularity = np.arange(1, nodes + 1) ** -0.5
    ends = [
        rng.permutation(nodes)[rng.choice(nodes, edges, p=popularity / popularity.sum())] for _ in range(2)
    ]
    counts = sparse.csr_array((np.ones(edges, dtype=np.float32), ends), shape=(nodes, nodes))
    ids = np.arange(nodes).astype(str).astype(object)
    return Graph(compact((counts if directed else counts + counts.T) > 0), ids, directed)


@contextmanager
def scratch_home() -> Iterator[Path]:
    """An empty NODEBENCH_HOME, so that nothing is reused and the user's own stays untouched."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NODEBENCH_HOME"] = folder
        yield Path(folder)


def with_interval(figure: Estimate, scale: float = 1, digits: int = 3) -> str:
    value, low, high = (f"{scale * number:.{digits}f}" for number in (figure.value, figure.low, figure.high))
    return f"{value} ({low} to {high})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(_text, row)) + " |", flush=True)


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:.3g}" if cell < 999 else f"{cell:,.0f}"

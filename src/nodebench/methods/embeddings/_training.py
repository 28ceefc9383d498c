"""What the sampling-based embeddings share: their start, their rate schedule and their threads."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods.contract import Curves, Diverged, Range
from nodebench.methods.vectors import EmbeddingMethod

# On fewer nodes, threads would keep overwriting each other's rows.
THREADED_FROM = 1000
NOISE_POWER = 0.75
RATES = Range(0.01, 0.1, log=True)


class SampledMethod(EmbeddingMethod):
    family: ClassVar[str] = "embedding"
    lock_free: ClassVar[bool] = True


def effort(graph: Graph) -> int:
    """What default budgets per node scale with: the mean degree, kept within 10..80.

    A node with more neighbours needs more samples before its vector settles.
    """
    return int(np.clip(round(graph.degrees.sum() / max(1, np.count_nonzero(graph.degrees))), 10, 80))


class Start:
    """Rows about to be trained in place. It remembers enough of them to tell which never moved."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows, self.first_columns = rows, rows[:, :2].copy()

    @classmethod
    def uniform(cls, table: np.ndarray, dim: int, limit: float, rng: np.random.Generator) -> Start:
        """Fill a table's first `dim` columns uniformly within +-limit."""
        rng.random(out=table, dtype=np.float32)
        table -= 0.5
        table *= 2 * limit
        table[:, dim:] = 0
        return cls(table[:, :dim])

    def trained(self, linked: np.ndarray, curves: Curves) -> np.ndarray:
        """A copy of the rows, with zeros for nodes that are not `linked` or that training never reached."""
        placed = linked & (self.rows[:, :2] != self.first_columns).any(axis=1)
        return np.where(placed[:, None], checked(self.rows, curves), np.float32(0))


def checked(rows: np.ndarray, curves: Curves) -> np.ndarray:
    if not -1e6 < rows.min() <= rows.max() < 1e6:
        raise Diverged("The vectors blew up in training. Lower `rate`.", curves)
    return rows


def falling_rate(rate: float, progress: float, last_share: float = 0.004) -> float:
    """From `rate` at progress 0 to a share of it at 1. By default 0.025 falls to 0.0001, as in word2vec."""
    return rate * (1 - (1 - last_share) * progress)


def race[Result](work: Callable[[int, int], Result], total: int, chunk: int, nodes: int) -> list[Result]:
    """The results of `work(start, stop)` over 0..total, run by threads that share the vectors without locks."""
    results: list[Result] = []

    def run(first: int, last: int) -> None:
        for start in range(first, last, chunk):
            results.append(work(start, min(start + chunk, last)))

    threads.spread(run, total, chunk if nodes >= THREADED_FROM else total)
    return results


def mean_loss(parts: list[tuple[float, int]]) -> float:
    return sum(loss for loss, _ in parts) / max(1, sum(count for _, count in parts))

"""Training on short walks from start nodes drawn by weight, as line (one step) and nerd (alternating steps) do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nodebench.graph import Graph
from nodebench.kernels.walks.random_walks import END, Edges, advance
from nodebench.kernels.walks.sampling import alias_table, draw_many, stream
from nodebench.kernels.walks.skipgram import Steps, descend
from nodebench.kernels.walks.start_steps import start_steps
from nodebench.methods.embeddings._costs import SETUP_SECONDS, cache_slowdown
from nodebench.methods.embeddings._training import falling_rate, mean_loss, race

CURVE_POINTS = 10
CHUNK_TARGETS = 1 << 16
LAST_RATE_SHARE = 1e-4
LEAST_START_SHARE = 0.05


def start_table(weights: np.ndarray, *, weighted: bool) -> np.ndarray:
    """The alias table of where walks start: by each node's weight.

    In a weighted graph a node counts as at least a twentieth of the mean, or light ones would never get a vector.
    """
    least = LEAST_START_SHARE * weights[weights > 0].mean(dtype=np.float64) if weighted else 0
    return alias_table(np.where(weights > 0, np.maximum(weights, least), 0))


@dataclass(frozen=True)
class WalkKind:
    """Walks from `start_nodes` (an alias table). Pairs hold what applies at even positions, then at odd ones."""

    start_nodes: np.ndarray
    edges: tuple[Edges, Edges]
    offsets: tuple[int, int]
    noises: tuple[np.ndarray, np.ndarray]
    length: int = 2
    stride: int = 1

    def walks(self, count: int, random: np.ndarray) -> np.ndarray:
        walks = np.full((count, self.length), END, dtype=np.int32)
        walks[:, 0] = draw_many(self.start_nodes, count, random)
        for position in range(1, self.length):
            advance(self.edges[(position - 1) % 2], walks, position, position + 1, random)
        return walks


def train_walk_starts(
    table: np.ndarray,
    kinds: Sequence[WalkKind],
    samples: int,
    negatives: int,
    rate: float,
    key: tuple[int, ...],
) -> list[float]:
    """Learn from `samples` walks, of each kind equally many. Returns the loss per walk in each tenth of them."""
    targets = len(range(1, kinds[0].length, kinds[0].stride)) * (1 + negatives)

    def learn(done: int, start: int, stop: int) -> tuple[float, int]:
        random = stream(*key, done + start)
        rates = [falling_rate(rate, (done + sample) / samples, LAST_RATE_SHARE) for sample in (start, stop)]
        loss, sampled = 0.0, 0
        for number, kind in enumerate(kinds):
            count = len(range(start + number, stop, len(kinds)))
            steps = Steps.room(count, count * targets)
            start_steps(
                kind.walks(count, random), kind.stride, kind.offsets, kind.noises, negatives, random, steps
            )
            kind_loss, kind_sampled = descend(table, steps, count, *rates)
            loss, sampled = loss + kind_loss, sampled + kind_sampled
        return loss, sampled

    part, chunk = -(-samples // CURVE_POINTS), len(kinds) * max(1, CHUNK_TARGETS // targets)
    nodes = len(kinds[0].start_nodes)
    return [
        mean_loss(race(partial(learn, done), min(part, samples - done), chunk, nodes))
        for done in range(0, samples, part)
    ]


def training_seconds(graph: Graph, targets: int, dim: int) -> float:
    """For this many target rows in all."""
    return SETUP_SECONDS + 1.2e-10 * targets * (dim + 150) * cache_slowdown(graph, dim)

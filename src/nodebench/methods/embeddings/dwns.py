"""DWNS with adversarial training."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels import threads
from nodebench.kernels.pairs.logistic import Loss, Model, Pairs, train_pairs
from nodebench.kernels.simd.rows import padded
from nodebench.kernels.walks.contexts import context_pairs, window_proximities
from nodebench.kernels.walks.random_walks import Walker
from nodebench.kernels.walks.sampling import alias_table, stream
from nodebench.methods.contract import Diverged, Range
from nodebench.methods.embeddings._costs import SETUP_SECONDS, cache_slowdown, two_step_walks
from nodebench.methods.embeddings._training import (
    NOISE_POWER,
    SampledMethod,
    Start,
    effort,
    falling_rate,
    race,
)
from nodebench.methods.reuse import shared
from nodebench.methods.vectors import Embedding

CHUNK_PAIRS = 1 << 17
MEASURED_ROWS = 512
# Vectors that end this much shorter than a fixed perturbation hold nothing but noise.
COLLAPSED = 0.1


def _mean_length(table: np.ndarray, nodes: np.ndarray) -> float:
    """Measured on an even sample of the nodes."""
    return float(np.linalg.norm(table[nodes[:: 1 + len(nodes) // MEASURED_ROWS]], axis=1).mean())


def _inverse_roots(sums: np.ndarray) -> np.ndarray:
    return (np.where(sums > 0, sums, np.inf) ** -0.5).astype(np.float32)


class Proximity:
    """S = N((B + B B) / 2) with B = N(A), where N divides an entry by the roots of both its nodes' row sums."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        scaling = sparse.diags_array(_inverse_roots(matrix.sum(axis=1)))
        self.normal = compact(scaling @ matrix @ scaling)
        sums = self.normal.sum(axis=1)
        self.scale = _inverse_roots(sums + self.normal @ sums)

    def reaches(self, walks: np.ndarray, window: int) -> np.ndarray:
        """1 - S / max S for each walk, position and offset. Every node with an edge must occur in the walks."""
        nodes, matrix = len(self.scale), (self.normal.indptr, self.normal.indices, self.normal.data)
        visits = sparse.csr_array(
            (np.ones(walks.size, bool), (walks.ravel(), np.arange(walks.size))), (nodes, walks.size)
        )
        found = np.zeros((*walks.shape, 2 * window + 1), dtype=np.float32)

        def fill(start: int, stop: int) -> float:
            return window_proximities(
                matrix, self.scale, walks, visits.indptr, visits.indices, start, stop, found
            )

        found /= -max(race(fill, nodes, -(-nodes // 32), nodes))
        found += 1
        return found


def shuffling_stride(total: int) -> int:
    """Stepping by this visits each of `total` cells once, and neighbouring cells far apart."""
    stride = round(total * (math.sqrt(5) - 1) / 2)
    while math.gcd(stride, total) > 1:
        stride += 1
    return stride


class Dwns(SampledMethod):
    """DeepWalk with negative sampling, regularised by adversarial perturbations of the vectors.

    A pair scores x_i . y_j + b_j. After pretraining, each batch minimises its clean loss plus `adversarial`
    times the loss with every row moved up its gradient; pairs that are close in the graph move less.

    The vectors' length depends on the graph, and a perturbation of half that length shrinks them to nothing. So
    its length is `strength` times theirs, unless `epsilon` fixes it as the authors do for each of their graphs.
    """

    name = "dwns"
    citation = "Dai, Shen, Zhang, Li and Wang, Adversarial Training Methods for Network Embedding, WWW 2019"
    version = 3
    uses_weights = True
    ranges = {**SampledMethod.grid, "strength": Range(0.02, 0.5, log=True), "window": Range(2, 10)}
    ablation: ClassVar[Mapping[str, Any]] = {"adversarial": 0}

    pretrain: int = Field(
        1, ge=0, le=10_000, description="epochs without the adversary, one fresh walk per node each"
    )
    epochs: int | None = Field(
        None, ge=1, le=10_000, description="adversarial epochs after those; by default 3 to 12, by density"
    )
    length: int = Field(40, ge=2, le=1000, description="nodes in a walk")
    window: int = Field(5, ge=1, le=50, description="distance up to which nodes are paired")
    negatives: int = Field(1, ge=1, le=100, description="noise nodes per pair")
    strength: float | None = Field(
        None,
        ge=0,
        le=1,
        description="a perturbation over the vectors' length; by default 0.04 to 0.25, by density",
    )
    epsilon: float | None = Field(None, ge=0, le=100, description="a fixed length, in place of `strength`")
    adversarial: float = Field(1, ge=0, le=1000, description="weight of the perturbed loss")
    batch: int = Field(1024, ge=1, le=1 << 16, description="positive pairs per step")
    rate: float = Field(0.01, ge=1e-6, le=1, description="Adam's learning rate at the start")

    def fit(self, graph: Graph, seed: int) -> Embedding:
        nodes, linked = graph.node_count, graph.degrees > 0
        if not linked.any():
            return Embedding(np.zeros((nodes, self.dim)))
        view = self.view(graph)
        proximity = shared("dwns proximity", graph, (), lambda: Proximity(view.adjacency))
        walker, noise = (
            Walker(view.unweighted().adjacency),
            alias_table(view.adjacency.sum(axis=1) ** NOISE_POWER),
        )
        start_nodes = np.flatnonzero(np.diff(view.adjacency.indptr))

        model, rng = Model.zeros(2 * nodes, self.dim), np.random.default_rng(seed)
        start = Start.uniform(model.table[:nodes], self.dim, 1 / self.dim, rng)
        model.table[nodes:, : self.dim] = (
            _truncated_normal(rng, nodes * self.dim).reshape(nodes, -1) / self.dim**0.5
        )
        curves: dict[str, list[float]] = {"loss": [], "perturbed_loss": []}
        epochs = self.pretrain + self._adversarial_epochs(graph)
        strength = self._strength(graph)
        for epoch in range(epochs):
            walks = walker.walks(start_nodes, self.length, stream(seed, epoch))
            if epoch == self.pretrain:
                model.restart_adam()
            clean, perturbed = self._epoch(model, walks, proximity, noise, strength, seed, epoch, epochs)
            curves["loss"].append(clean)
            curves["perturbed_loss"].append(
                perturbed if epoch >= self.pretrain and self.adversarial else clean
            )
        if (
            self.adversarial
            and self.epsilon
            and _mean_length(model.table, start_nodes) < COLLAPSED * self.epsilon
        ):
            raise Diverged(
                f"dwns shrank its vectors to nothing: epsilon={self.epsilon:g} is too long for this graph. "
                "Leave `epsilon` out, and the perturbation is fitted to the vectors' length.",
                curves,
            )
        return Embedding(start.trained(linked, curves), curves)

    def memory(self, graph: Graph) -> int:
        row = 4 * padded(self.dim)
        workspace = (
            2 * row * min(2 * graph.node_count, 2 * self.batch * (1 + self.negatives)) + 20 * CHUNK_PAIRS
        )
        per_node = 4 * row + self.length * (8 * self.window + 32)
        return super().memory(graph) + graph.node_count * per_node + threads.count() * workspace

    def seconds(self, graph: Graph) -> float:
        pairs = graph.node_count * self.length * (2 * self.window + 1) * (1 + self.negatives)
        epoch = 1e-9 * pairs * (self.dim + 64) * cache_slowdown(graph, self.dim)
        adversarial_epoch = epoch * (1.5 if self.adversarial else 1) + 1e-9 * two_step_walks(graph)
        return SETUP_SECONDS + self.pretrain * epoch + self._adversarial_epochs(graph) * adversarial_epoch

    def _adversarial_epochs(self, graph: Graph) -> int:
        return self.epochs or 2 + effort(graph) // 8

    def _strength(self, graph: Graph) -> float:
        """Walks on a dense graph are harder to tell from noise, so a weaker adversary already erases what is learnt."""
        return min(0.25, 3 / effort(graph)) if self.strength is None else self.strength

    def _perturbation_length(self, model: Model, nodes: np.ndarray, strength: float) -> float:
        if self.epsilon is not None:
            return float(self.epsilon)
        return strength * _mean_length(model.table, nodes)

    def _epoch(
        self,
        model: Model,
        walks: np.ndarray,
        proximity: Proximity,
        noise: np.ndarray,
        strength: float,
        seed: int,
        epoch: int,
        epochs: int,
    ) -> tuple[float, float]:
        """The mean clean and perturbed loss per positive pair."""
        weight = float(self.adversarial) if epoch >= self.pretrain else 0.0
        if weight:
            reaches = proximity.reaches(walks, self.window)
        else:
            reaches = np.zeros((*walks.shape, 2 * self.window + 1), dtype=np.float32)
        stride, group = shuffling_stride(reaches.size), 1 + self.negatives

        def learn(start: int, stop: int) -> tuple[float, float, float]:
            size = (stop - start) * group
            left, right = np.empty((2, size), dtype=np.int32)
            label, reach = np.empty((2, size), dtype=np.float32)
            pairs = Pairs(left, right, label, np.full(size, 1 / self.batch, np.float32), reach)
            cells = (start * stride % reaches.size, stride, stop - start)
            count = context_pairs(
                walks, reaches, *cells, noise, self.negatives, stream(seed, epoch, start), pairs
            )
            rate = falling_rate(self.rate, (epoch + start / reaches.size) / epochs)
            loss = Loss(weight, self._perturbation_length(model, walks[:, 0], strength))
            losses = train_pairs(model, pairs.part(slice(count)), self.batch * group, loss, rate)
            return *losses, count / group / self.batch

        chunk = max(self.batch, CHUNK_PAIRS // group)
        clean, perturbed, batches = np.sum(race(learn, reaches.size, chunk, len(noise)), axis=0).tolist()
        return clean / batches, perturbed / batches


def _truncated_normal(rng: np.random.Generator, count: int) -> np.ndarray:
    values = rng.standard_normal(count, dtype=np.float32)
    outside = np.flatnonzero(abs(values) > 2)
    if len(outside):
        values[outside] = _truncated_normal(rng, len(outside))
    return values

"""NERD."""

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.simd.rows import new_table
from nodebench.kernels.walks.random_walks import Edges
from nodebench.kernels.walks.sampling import alias_table
from nodebench.methods.contract import Range
from nodebench.methods.embeddings._training import NOISE_POWER, RATES, SampledMethod, Start, effort
from nodebench.methods.embeddings._walk_starts import (
    WalkKind,
    start_table,
    train_walk_starts,
    training_seconds,
)
from nodebench.methods.reuse import shared
from nodebench.methods.vectors import TwoRoleEmbedding


class Nerd(SampledMethod):
    """A source and a target vector per node, learnt from walks that alternate forward and backward steps.

    A source walk u1 -> v1 <- u2 -> v2 ... starts by out-weight and trains s[u1] against t[v1..vL] by negative
    sampling; `joint` adds s[u2..uL]. A target walk is its mirror image. A link scores s . t.
    """

    name = "nerd"
    citation = (
        "Khosla, Leonhardt, Nejdl and Anand, Node Representation Learning for Directed Graphs, ECML PKDD 2019"
    )
    version = 2
    directions = ("in", "out", "both")
    uses_weights = True
    ranges = {**SampledMethod.grid, "length": Range(1, 6), "joint": (True, False), "rate": RATES}

    samples: int | None = Field(
        None, ge=1, le=10**12, description="walks in all; by default 600 to 4,800 a node, by density"
    )
    length: int = Field(5, ge=1, le=100, description="nodes of each role in a walk")
    joint: bool = Field(True, description="also train on nodes of the same role")
    negatives: int = Field(5, ge=1, le=100, description="noise nodes per positive")
    rate: float = Field(0.025, ge=1e-6, le=1, description="learning rate at the start")

    def fit(self, graph: Graph, seed: int) -> TwoRoleEmbedding:
        nodes, linked = graph.node_count, graph.degrees > 0
        if not linked.any():
            return TwoRoleEmbedding(*np.zeros((2, nodes, self.dim)))
        settings = (self.direction, self.length, self.joint)
        kinds = shared("nerd edges", graph, settings, lambda: self.walk_kinds(self.view(graph).adjacency))
        table = new_table(2 * nodes, self.dim)
        source = Start.uniform(table[:nodes], self.dim, 0.5 / self.dim, np.random.default_rng(seed))
        target = Start(table[nodes:, : self.dim])
        samples = self._sample_count(graph)
        curves = {"loss": train_walk_starts(table, kinds, samples, self.negatives, self.rate, (seed,))}
        # Reversing the edges swapped the roles, and links are scored as the graph was written.
        roles = (target, source) if graph.directed and self.direction == "out" else (source, target)
        return TwoRoleEmbedding(roles[0].trained(linked, curves), roles[1].trained(linked, curves), curves)

    def memory(self, graph: Graph) -> int:
        return super().memory(graph) + 16 * graph.node_count * self.dim

    def seconds(self, graph: Graph) -> float:
        positives = 2 * self.length - 1 if self.joint else self.length
        return training_seconds(graph, self._sample_count(graph) * positives * (1 + self.negatives), self.dim)

    def _sample_count(self, graph: Graph) -> int:
        return self.samples or 60 * effort(graph) * graph.node_count

    def walk_kinds(self, matrix: sparse.csr_array) -> tuple[WalkKind, WalkKind]:
        """Source walks and target walks. In the table, source vectors come first."""
        edges = (Edges.of(matrix), Edges.of(compact(matrix.T)))
        weights = (matrix.sum(axis=1), matrix.sum(axis=0))
        starts = [start_table(sums, weighted=bool((matrix.data != 1).any())) for sums in weights]
        noises = (alias_table(weights[0] ** NOISE_POWER), alias_table(weights[1] ** NOISE_POWER))
        offsets, shape = (0, matrix.shape[0]), (2 * self.length, 1 if self.joint else 2)
        return (
            WalkKind(starts[0], edges, offsets, noises, *shape),
            WalkKind(starts[1], edges[::-1], offsets[::-1], noises[::-1], *shape),
        )

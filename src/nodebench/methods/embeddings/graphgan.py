"""GraphGAN."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nodebench.graph import Graph
from nodebench.kernels.pairs.logistic import BIAS, Loss, Model, Pairs, train_pairs
from nodebench.kernels.simd.rows import padded
from nodebench.kernels.walks.graph_softmax import CHOSEN, HERE, PATH, RIVAL, Scores, Tree, sample_trees
from nodebench.kernels.walks.random_walks import END
from nodebench.kernels.walks.sampling import stream
from nodebench.methods.contract import Range
from nodebench.methods.embeddings._costs import cache_slowdown
from nodebench.methods.embeddings._training import SampledMethod, checked, mean_loss, race
from nodebench.methods.embeddings.deepwalk import DeepWalk
from nodebench.methods.vectors import Embedding, row_dots

PENALTY = 1e-5
DISCRIMINATOR_LOSS = Loss(penalty=PENALTY, bias_penalty=PENALTY)
GENERATOR_LOSS = Loss(linear=True)
CHUNK_ROOTS = 128
CHUNK_BATCHES = 512
# Each root's tree can cost a pass over all edges.
EDGE_VISITS_PER_EPOCH = 10**10


def generate(
    matrix: sparse.csr_array, generator: Model, roots: np.ndarray, paths: int, key: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A fake neighbour beside each edge, `paths` generated nodes per root, and their choices; see `sample_trees`."""
    nodes = matrix.shape[0]
    dots = row_dots(generator.table, generator.table, matrix.tocoo().row, matrix.indices)
    _, component = connected_components(matrix, directed=False)
    bias = generator.scalars[:, BIAS].copy()
    scores = Scores(matrix.indptr, matrix.indices, dots, bias, np.bincount(component)[component])
    fakes = np.full(matrix.nnz, END, dtype=np.int32)
    generated = np.empty((len(roots), paths), dtype=np.int32)

    def sample(start: int, stop: int) -> np.ndarray:
        random, part = stream(*key, start), slice(start, stop)
        choices = sample_trees(scores, Tree.room(nodes), roots[part], random, fakes, generated[part])
        choices[:, PATH] += start * paths
        return choices

    return fakes, generated, np.concatenate(race(sample, len(roots), CHUNK_ROOTS, nodes))


def judged_pairs(matrix: sparse.csr_array, fakes: np.ndarray) -> Pairs:
    """For the discriminator: each edge that has a fake, followed by the fake."""
    kept = fakes != END
    left = np.repeat(matrix.tocoo().row[kept], 2)
    right = np.column_stack([matrix.indices[kept], fakes[kept]]).ravel()
    ones = np.ones(len(left), dtype=np.float32)
    return Pairs(left, right, np.tile(np.array([1, 0], np.float32), len(left) // 2), ones, ones)


def rewards(discriminator: Model, roots: np.ndarray, generated: np.ndarray) -> np.ndarray:
    """-ln(1 - sigmoid Q(root, node)) for each generated node."""
    table, nodes = discriminator.table, generated.ravel()
    dots = row_dots(table, table, np.repeat(roots, generated.shape[1]), nodes)
    return np.logaddexp(0, dots + discriminator.scalars[nodes, BIAS]).reshape(generated.shape)


def rewarded_pairs(choices: np.ndarray, earned: np.ndarray) -> Pairs:
    """For the generator: pairs whose weighted scores have the gradient of the roots' expected reward.

    The gradient of a choice's log-softmax is that of its score, less the mean of a rival draw's. Measuring a reward
    against the root's other paths changes no mean, and takes most of the noise away.
    """
    paths = earned.shape[1]
    others = (earned.sum(axis=1, keepdims=True) - earned) / max(1, paths - 1)
    advantages = (earned - others).ravel()[choices[:, PATH]] / np.float32(paths)
    left, right = np.repeat(choices[:, HERE], 2), choices[:, [CHOSEN, RIVAL]].ravel()
    ones = np.ones(len(left), dtype=np.float32)
    return Pairs(left, right, ones, np.column_stack([advantages, -advantages]).ravel(), ones)


class GraphGan(SampledMethod):
    """A generator of neighbours played against a discriminator, both started from deepwalk's vectors.

    min_G max_Q sum_r E[ln sigmoid Q(r, neighbour)] + E[ln(1 - sigmoid Q(r, generated))], where the generator walks
    r's breadth-first tree by the softmax of its scores and stops on first stepping up. The output is the generator's.

    The generator takes the paper's policy gradient. The authors' program only pulls each path's nodes together,
    which gives the same vectors whatever the discriminator says.
    """

    name = "graphgan"
    citation = (
        "Wang et al., GraphGAN: Graph Representation Learning with Generative Adversarial Nets, AAAI 2018"
    )
    version = 2
    ranges = {**SampledMethod.grid, "epochs": Range(1, 8, log=True), "rate": Range(1e-4, 1e-2, log=True)}
    ablation: ClassVar[Mapping[str, Any]] = {"epochs": 0}

    epochs: int = Field(2, ge=0, le=10_000, description="rounds of the game")
    passes: int = Field(1, ge=1, le=1000, description="passes of each player over its pairs, per epoch")
    paths: int = Field(20, ge=1, le=100_000, description="generated paths per root")
    roots: int | None = Field(
        None, ge=1, description="roots per epoch; by default all, up to 10^10 / edge ends"
    )
    walks: int | None = Field(
        None, ge=1, le=100_000, description="walks per node for the deepwalk start; by default deepwalk's"
    )
    batch: int = Field(64, ge=1, le=1 << 16, description="pairs per step")
    rate: float = Field(0.001, ge=1e-6, le=1, description="Adam's learning rate")

    def fit(self, graph: Graph, seed: int) -> Embedding:
        nodes, matrix, linked = graph.node_count, graph.simple, graph.degrees > 0
        if not linked.any():
            return Embedding(np.zeros((nodes, self.dim)))
        generator, discriminator = Model.zeros(nodes, self.dim), Model.zeros(nodes, self.dim)
        generator.table[:, : self.dim] = self.pretraining().fit(graph, seed).vectors
        discriminator.table[:] = generator.table
        rng = np.random.default_rng(seed)
        curves: dict[str, list[float]] = {"discriminator_loss": [], "generator_loss": []}
        for epoch in range(self.epochs):
            roots = rng.permutation(np.flatnonzero(linked).astype(np.int32))[: self._root_count(graph)]
            # The discriminator's turn leaves the generator as it is, so one tree per root serves both turns.
            fakes, generated, choices = generate(matrix, generator, roots, self.paths, (seed, epoch))
            pairs = judged_pairs(matrix, fakes)
            curves["discriminator_loss"].append(self._turn(discriminator, pairs, DISCRIMINATOR_LOSS, rng))
            earned = rewards(discriminator, roots, generated)
            curves["generator_loss"].append(-float(earned.mean()))
            self._turn(generator, rewarded_pairs(choices, earned), GENERATOR_LOSS, rng)
        return Embedding(checked(generator.table[:, : self.dim], curves), curves)

    def pretraining(self) -> DeepWalk:
        return DeepWalk(dim=self.dim, walks=self.walks)

    def memory(self, graph: Graph) -> int:
        pairs = 600 * self.paths * self._root_count(graph)
        return self.pretraining().memory(graph) + 24 * graph.node_count * padded(self.dim) + pairs

    def seconds(self, graph: Graph) -> float:
        roots, edge_ends = self._root_count(graph), graph.simple.nnz
        trees = 1.5e-9 * roots * (edge_ends + 4 * graph.node_count)
        pairs = roots * (12 * self.paths + 2 * edge_ends / graph.node_count)
        turns = 5e-10 * self.passes * pairs * (self.dim + 128) * cache_slowdown(graph, self.dim)
        return self.pretraining().seconds(graph) + self.epochs * (trees + turns)

    def _root_count(self, graph: Graph) -> int:
        return min(graph.node_count, self.roots or 1 + EDGE_VISITS_PER_EPOCH // max(1, graph.simple.nnz))

    def _turn(self, player: Model, pairs: Pairs, loss: Loss, rng: np.random.Generator) -> float:
        """Pass over the batches in shuffled order. Returns the mean loss per pair."""
        batches, losses = -(-len(pairs.left) // self.batch), []

        def learn(start: int, stop: int) -> tuple[float, int]:
            chosen = (order[start:stop, None] * self.batch + np.arange(self.batch)).ravel()
            part = pairs.part(chosen[chosen < len(pairs.left)])
            return train_pairs(player, part, self.batch, loss, self.rate)[0], len(part.left)

        for _ in range(self.passes):
            order = rng.permutation(batches)
            losses += race(learn, batches, CHUNK_BATCHES, len(player.table))
        return mean_loss(losses)

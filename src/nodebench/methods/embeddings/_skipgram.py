"""Skip-gram on random walks, by the compiled kernel or by gensim."""

from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from nodebench.errors import NodebenchError
from nodebench.graph import Direction, Graph
from nodebench.kernels import threads
from nodebench.kernels.simd.rows import new_table, padded
from nodebench.kernels.walks.sampling import alias_table, stream
from nodebench.kernels.walks.skipgram import Steps, descend
from nodebench.kernels.walks.windows import huffman_paths, own_rows, window_steps
from nodebench.methods.contract import Curves, Range
from nodebench.methods.embeddings._corpus import Corpus
from nodebench.methods.embeddings._costs import SETUP_SECONDS, cache_slowdown
from nodebench.methods.embeddings._hot_rows import HOT_ROWS, HotRows
from nodebench.methods.embeddings._training import (
    NOISE_POWER,
    RATES,
    SampledMethod,
    Start,
    falling_rate,
    mean_loss,
    race,
)
from nodebench.methods.vectors import Embedding


class WalkMethod(SampledMethod):
    directions: ClassVar[tuple[Direction, ...]] = ("in", "out", "both")
    ranges = {**SampledMethod.grid, "window": Range(1, 20, log=True), "rate": RATES}

    walks: int | None = Field(
        None, ge=1, le=100_000, description="walks from each node; by default 10 or more, by density"
    )
    length: int = Field(80, ge=2, le=10_000, description="nodes in a walk")
    window: int = Field(10, ge=1, le=50, description="largest distance between a node and its context")
    epochs: int = Field(1, ge=1, le=10_000, description="passes over the walks")
    negatives: int = Field(5, ge=1, le=100, description="noise nodes per pair, under negative sampling")
    rate: float = Field(0.025, ge=1e-6, le=1, description="learning rate at the start")
    subsample: float = Field(
        1e-3, ge=0, lt=1, description="share above which a node is thinned out; 0 for never"
    )
    trainer: Literal["kernel", "gensim"] = "kernel"

    def embed(self, graph: Graph, corpus: Corpus, *, hierarchical: bool) -> Embedding:
        linked = graph.degrees > 0
        if not linked.any():
            return Embedding(np.zeros((graph.node_count, self.dim)))
        if self.trainer == "gensim":
            start, curves = self._by_gensim(corpus, hierarchical)
        else:
            start, curves = self._by_kernel(corpus, hierarchical, self.most_tree_share(graph))
        return Embedding(start.trained(linked, curves), curves)

    def memory(self, graph: Graph) -> int:
        return super().memory(graph) + graph.node_count * (200 + 8 * (padded(self.dim) - self.dim))

    def training_seconds(self, graph: Graph, walks: int, targets: float) -> float:
        """For this many walks from each node, and this many target rows for each position in them."""
        positions = self.epochs * walks * self.length * np.count_nonzero(graph.degrees)
        per_position = 4e-8 + 4e-11 * targets * (self.window + 4) * (self.dim + 64)
        slowdown = cache_slowdown(graph, self.dim) * (10 if self.trainer == "gensim" else 1)
        return float(SETUP_SECONDS + positions * per_position * slowdown)

    def most_tree_share(self, graph: Graph) -> float:
        """The share of all steps to which a node of the Huffman tree is thinned out."""
        return 1

    def _common_share(self, corpus: Corpus) -> float:
        """At least the mean share, or a small graph would lose most of every walk."""
        return self.subsample and max(self.subsample, 1 / np.count_nonzero(corpus.counts))

    def _by_kernel(self, corpus: Corpus, hierarchical: bool, most_tree_share: float) -> tuple[Start, Curves]:
        nodes = len(corpus.counts)
        table = new_table(2 * nodes + HOT_ROWS * threads.count(), self.dim)
        hot = HotRows(table, range(nodes, nodes + np.count_nonzero(corpus.counts) - 1), 2 * nodes)
        start = Start.uniform(table[:nodes], self.dim, 1 / self.dim, np.random.default_rng(corpus.seed))
        codes = huffman_paths(corpus.counts, most_tree_share) if hierarchical else own_rows(nodes)
        negatives = 0 if hierarchical else self.negatives
        most_targets = int(np.diff(codes.bounds).max()) + negatives
        noise = alias_table(corpus.counts**NOISE_POWER)
        rarity = (self._common_share(corpus) or 1) * corpus.counts.sum() / np.maximum(corpus.counts, 1)
        kept_share = (np.sqrt(rarity) + rarity).astype(np.float32)
        rounds, racing = self.epochs * corpus.rounds, threads.count() > 1

        def learn(done: int, starts: np.ndarray, first: int, last: int) -> tuple[float, int]:
            walks = corpus.walks(done % corpus.rounds, starts, first)
            steps = Steps.room(walks.size, walks.size * most_targets)
            random = stream(corpus.seed, done, first, 1)
            count = window_steps(walks, kept_share, self.window, codes, noise, negatives, random, steps)
            rates = (falling_rate(self.rate, (done + walk / len(starts)) / rounds) for walk in (first, last))
            with hot.copied(steps.targets) if hierarchical and racing else nullcontext():
                return descend(table, steps, count, *rates)

        losses = []
        for done in range(rounds):
            starts = corpus.starts(done % corpus.rounds)
            losses.append(mean_loss(race(partial(learn, done, starts), len(starts), corpus.chunk, nodes)))
        return start, {"loss": losses}

    def _by_gensim(self, corpus: Corpus, hierarchical: bool) -> tuple[Start, Curves]:
        if not find_spec("gensim"):
            raise NodebenchError("trainer=gensim needs gensim, which is not installed. Use trainer=kernel.")
        from gensim.models import Word2Vec

        model = Word2Vec(
            vector_size=self.dim,
            window=self.window,
            min_count=1,
            sg=1,
            hs=int(hierarchical),
            negative=0 if hierarchical else self.negatives,
            alpha=self.rate,
            min_alpha=falling_rate(self.rate, 1),
            sample=self._common_share(corpus),
            workers=threads.count(),
            seed=corpus.seed % 2**32,
        )
        visited = np.flatnonzero(corpus.counts)
        model.build_vocab_from_freq(dict(zip(visited.tolist(), corpus.counts[visited].tolist(), strict=True)))
        rows = np.zeros((len(corpus.counts), self.dim), dtype=np.float32)
        rows[model.wv.index_to_key] = model.wv.vectors
        start = Start(rows)
        model.train(corpus, total_words=int(corpus.counts.sum()), epochs=self.epochs)
        rows[model.wv.index_to_key] = model.wv.vectors
        return start, {}

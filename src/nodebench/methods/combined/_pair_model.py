"""Boosted trees and a small network that judge one pair at a time, from its exact overlaps and long walks.

Features are cross-fitted by leaving one out: a training link is described as if it alone were hidden.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels.pairs.sparse_products import Likeness
from nodebench.methods.combined._pair_features import (
    CUT_BLOCK,
    PATH_CHANCES,
    PairFeatures,
    has_direction,
    linked,
    profile_width,
)
from nodebench.methods.combined._perceptron import Perceptron
from nodebench.methods.combined._trees import Trees, common_settings
from nodebench.methods.contract import Fitted, Rows
from nodebench.methods.recommenders.itemknn import ItemKnn

PAIR_BLOCK = 1 << 16
RANDOM_PAIRS_PER_LINK = 8
RANDOM_PAIRS_PER_WALK = 8
MOST_LOG_ODDS = 50


def sample_links(graph: Graph, most: int, rng: np.random.Generator) -> np.ndarray:
    edges = graph.simple.multiply(graph.adjacency) if has_direction(graph) else sparse.triu(graph.simple)
    links = np.array(edges.tocoo().coords)
    return rng.choice(links, most, replace=False, axis=1) if links.shape[1] > most else links


def sample_non_links(graph: Graph, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Unlinked pairs: `count` drawn at random, and fewer from the ends of walks of two and of three steps.

    Random pairs are nearly all far apart, and alone would not teach the trees to rank the best candidates. Also
    returns how much more often than at random a pair is drawn, per unit of each of its `PATH_CHANCES`.
    """
    adjacency, nodes = graph.simple, np.arange(graph.node_count)
    sides = (nodes, nodes) if graph.is_item is None else (nodes[~graph.is_item], nodes[graph.is_item])
    walks = count // RANDOM_PAIRS_PER_WALK

    def step(ends: np.ndarray) -> np.ndarray:
        return adjacency.indices[adjacency.indptr[ends] + rng.integers(graph.degrees[ends])]

    edges = np.array(adjacency.tocoo().coords)
    two, three = (rng.choice(edges, walks, axis=1) for _ in range(2))
    at_random = np.array([rng.choice(side, count) for side in sides])
    drawn = [at_random, np.array([two[0], step(two[1])]), step(three)]
    sources, targets = pairs = np.hstack(drawn)
    usable = can_link(graph, sources, targets) & ~linked(adjacency, sources, targets)
    ordered_pairs = len(sides[0]) * len(sides[1]) * (1 if graph.is_item is None else 2)
    return pairs[:, usable], np.full(2, walks / adjacency.nnz * ordered_pairs / count)


def can_link(graph: Graph, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return sources != targets if graph.is_item is None else graph.is_item[sources] != graph.is_item[targets]


def odds(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(log_odds, -MOST_LOG_ODDS, MOST_LOG_ODDS), dtype=np.float32)


class PairScores(Fitted):
    """A fit that scores pairs one by one. Two nodes that cannot be linked score zero."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.node_count)
        self.graph = graph

    @abstractmethod
    def log_odds(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each source's pairs stand together."""

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        possible = np.flatnonzero(can_link(self.graph, sources, targets))
        possible = possible[np.argsort(sources[possible], kind="stable")]
        scores = np.zeros(len(sources), dtype=np.float32)
        scores[possible] = odds(self.log_odds(sources[possible], targets[possible]))
        return scores

    def link_rows(self, sources: np.ndarray) -> np.ndarray:
        n = self.node_count
        targets = np.tile(np.arange(n, dtype=np.int32), len(sources))
        return self.pairs(np.repeat(sources, n), targets).reshape(-1, n)

    def rows(self, queries: np.ndarray) -> Rows:
        """Two nodes on one side of a user-item graph have no link score, so they get `itemknn`'s likeness."""
        return self.link_rows(queries) if self.graph.is_item is None else self._likeness.rows(queries)

    @cached_property
    def _likeness(self) -> Likeness:
        return ItemKnn().likeness(self.graph.simple, self.graph.simple)


class PairModel(PairScores):
    """The learners' geometric mean odds, times how much oftener than at random a pair was drawn as a non-link."""

    def __init__(
        self, features: PairFeatures, learners: Sequence[Trees | Perceptron], oversampling: np.ndarray
    ) -> None:
        super().__init__(features.graph)
        self.features, self.learners, self.oversampling = features, learners, oversampling

    @classmethod
    def trained(
        cls, graph: Graph, trees: int, rate: float, hidden: int, samples: int, rng: np.random.Generator
    ) -> PairModel:
        import lightgbm

        features = PairFeatures(graph)
        links = sample_links(graph, samples, rng)
        link_count = links.shape[1]
        if not link_count:
            return cls(features, [], np.zeros(2))
        count = min(RANDOM_PAIRS_PER_LINK * link_count, samples)
        non_links, oversampling = sample_non_links(graph, count, rng)
        if not non_links.size:
            return cls(features, [], oversampling)
        pairs = np.hstack([links, non_links])
        described, truth = features(*pairs), np.arange(pairs.shape[1]) < link_count
        settings = {
            "learning_rate": rate,
            "max_depth": 10,
            "min_data_in_leaf": 10,
            "lambda_l2": 10,
            "feature_fraction_bynode": 0.1,
            "seed": int(rng.integers(1 << 31)),
        }
        booster = lightgbm.train(
            common_settings() | settings, lightgbm.Dataset(described, truth), min(trees, link_count)
        )
        network = [Perceptron.trained(described, truth, hidden, rng)] if hidden else []
        return cls(features, [Trees.of(booster), *network], oversampling)

    @classmethod
    def restored(cls, graph: Graph, arrays: Mapping[str, np.ndarray]) -> PairModel:
        kinds = (kind for kind in (Trees, Perceptron) if kind._fields[0] in arrays)
        learners = [kind(*(arrays[name] for name in kind._fields)) for kind in kinds]
        return cls(PairFeatures(graph), learners, arrays["oversampling"])

    def log_odds(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(sources), dtype=np.float32)
        for start in range(0, len(sources), PAIR_BLOCK):
            block = slice(start, start + PAIR_BLOCK)
            features = self.features(sources[block], targets[block])
            learnt = sum(learner.log_odds(features) / len(self.learners) for learner in self.learners)
            scores[block] = learnt + np.log1p(features[:, PATH_CHANCES] @ self.oversampling)
        return scores

    def arrays(self) -> dict[str, np.ndarray]:
        learnt = {name: array for learner in self.learners for name, array in learner._asdict().items()}
        return {**learnt, "oversampling": self.oversampling}


def pair_model_memory(graph: Graph, samples: int) -> int:
    n = graph.node_count
    profiles = (n + 2 * CUT_BLOCK) * (16 * profile_width(n) + 128)
    return profiles + 2500 * min(n**2, max(PAIR_BLOCK, 3 * min(samples, 4 * graph.adjacency.nnz)))

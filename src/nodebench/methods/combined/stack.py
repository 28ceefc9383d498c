"""Boosted trees over structural features of pairs."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph
from nodebench.methods.combined._pair_features import (
    CUT_BLOCK,
    PATH_CHANCES,
    PairFeatures,
    has_direction,
    linked,
    profile_width,
)
from nodebench.methods.combined._perceptron import Perceptron
from nodebench.methods.combined._trees import Trees
from nodebench.methods.contract import Fitted, Method

PAIR_BLOCK = 1 << 16
RANDOM_PAIRS_PER_LINK = 8
RANDOM_PAIRS_PER_WALK = 8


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


class StackScores(Fitted):
    """The learners' geometric mean odds, times how much oftener than at random a pair was drawn as a non-link."""

    def __init__(
        self, features: PairFeatures, learners: Sequence[Trees | Perceptron], oversampling: np.ndarray
    ) -> None:
        super().__init__(features.graph.node_count)
        self.features, self.learners, self.oversampling = features, learners, oversampling

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(sources), dtype=np.float32)
        possible = np.flatnonzero(can_link(self.features.graph, sources, targets))
        for start in range(0, len(possible), PAIR_BLOCK):
            block = possible[start : start + PAIR_BLOCK]
            features = self.features(sources[block], targets[block])
            log_odds = sum(learner.log_odds(features) / len(self.learners) for learner in self.learners)
            odds = np.exp(np.clip(log_odds, -50, 50))
            scores[block] = odds * (1 + features[:, PATH_CHANCES] @ self.oversampling)
        return scores

    def rows(self, queries: np.ndarray) -> np.ndarray:
        n = self.node_count
        targets = np.tile(np.arange(n, dtype=np.int32), len(queries))
        return self.pairs(np.repeat(queries, n), targets).reshape(-1, n)

    def arrays(self) -> dict[str, np.ndarray]:
        learnt = {name: array for learner in self.learners for name, array in learner._asdict().items()}
        return {**learnt, "oversampling": self.oversampling}


class Stack(Method):
    """Boosted trees that learn, from the graph's own links, what a missing link looks like.

    score = odds of a link, given overlaps, walks of 2 to 6 steps and both ends' neighbourhoods

    Features are cross-fitted by leaving one out: a training link is described as if it alone were hidden. The
    trees' log-odds are averaged with those of a small network that learns from the same features.
    """

    name = "stack"
    family = "combined"
    answers = ("new_links",)
    stochastic = True
    version = 2
    preloads = ("sklearn.ensemble", "sklearn.neural_network")

    trees: int = Field(200, ge=1, le=5000)
    """At most one tree per training link is grown."""

    rate: float = Field(0.05, gt=0, le=1)
    hidden: int = Field(128, ge=0, le=4096)
    """The network's hidden units; 0 leaves the trees alone."""

    samples: int = Field(30_000, ge=10, le=5_000_000)
    """The most links, and the most random pairs, to learn from."""

    def fit(self, graph: Graph, seed: int) -> Fitted:
        from sklearn.ensemble import HistGradientBoostingClassifier

        rng, features = np.random.default_rng(seed), PairFeatures(graph)
        links = sample_links(graph, self.samples, rng)
        link_count = links.shape[1]
        if not link_count:
            return StackScores(features, [], np.zeros(2))
        count = min(RANDOM_PAIRS_PER_LINK * link_count, self.samples)
        non_links, oversampling = sample_non_links(graph, count, rng)
        if not non_links.size:
            return StackScores(features, [], oversampling)
        pairs = np.hstack([links, non_links])
        described, truth = features(*pairs), np.arange(pairs.shape[1]) < link_count
        model = HistGradientBoostingClassifier(
            max_iter=min(self.trees, link_count),
            learning_rate=self.rate,
            max_depth=10,
            min_samples_leaf=10,
            l2_regularization=10,
            max_features=0.1,
            max_bins=63,
            early_stopping=False,
            random_state=int(rng.integers(1 << 31)),
        ).fit(described, truth)
        network = [Perceptron.trained(described, truth, self.hidden, rng)] if self.hidden else []
        return StackScores(features, [Trees.of(model), *network], oversampling)

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        kinds = (kind for kind in (Trees, Perceptron) if kind._fields[0] in arrays)
        learners = [kind(*(arrays[name] for name in kind._fields)) for kind in kinds]
        return StackScores(PairFeatures(graph), learners, arrays["oversampling"])

    def memory(self, graph: Graph) -> int:
        n = graph.node_count
        profiles = (n + 2 * CUT_BLOCK) * (16 * profile_width(n) + 128)
        examples = min(n**2, max(PAIR_BLOCK, 3 * min(self.samples, 4 * graph.adjacency.nnz)))
        return super().memory(graph) + profiles + 2500 * examples

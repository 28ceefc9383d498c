"""Links in two stages: a shortlist from several cheap sources, then a ranker that has practised on the graph."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext

import numpy as np
from pydantic import Field
from scipy import sparse
from threadpoolctl import threadpool_limits

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.kernels.pairs.surroundings import BUDGETS
from nodebench.methods.combined._describer import Describer, Lists, spectrum, spectrum_rank
from nodebench.methods.combined._history import HIDDEN_SHARE, RANDOM_FOLDS, History, folds
from nodebench.methods.combined._lookalikes import MOST_COMPARED, Attributes, factor_count
from nodebench.methods.combined._pair_model import PairModel, PairScores, odds, pair_model_memory
from nodebench.methods.combined._practice import examples
from nodebench.methods.combined._ranker import Examples, Ranker
from nodebench.methods.contract import Answer, Fitted, Method, Range
from nodebench.methods.features import encoded_width, encoding_seconds
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.ranking import Shortlisting

PAIRS_PER_TASK = 1 << 12
MOST_PAIR_MODEL_EDGES = 20_000
PAIR_MODEL_SHARE = 2 / 3
CACHED_NODES, MOST_SLOWDOWN = 150_000, 7
FEWEST_LISTS, MOST_LISTS, EDGES_PER_LIST = 12_000, 32_000, 25


class StackScores(PairScores, Shortlisting):
    """Every pair has one score, the odds of a link. A shortlist only says which pairs are worth scoring."""

    def __init__(
        self,
        graph: Graph,
        describer: Describer,
        ranker: Ranker,
        pair_model: PairModel | None,
        candidates: int,
    ) -> None:
        super().__init__(graph)
        self.describer, self.ranker, self.pair_model = describer, ranker, pair_model
        self.candidates = candidates
        self.thread_safe = pair_model is None

    def log_odds(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        ranked = np.empty(len(sources), dtype=np.float32)

        def judge(start: int, stop: int) -> None:
            lists = Lists.of_pairs(sources[start:stop], targets[start:stop])
            ranked[start:stop] = self.ranker.log_odds(self.describer.described(lists))

        _spread(judge, len(sources), PAIRS_PER_TASK)
        return self._with_pair_model(ranked, sources, targets)

    def likely_links(self, sources: np.ndarray, count: int) -> sparse.csr_array:
        size = min(max(self.candidates, 2 * count), self.node_count)
        targets, ranked = (np.empty((len(sources), size), kind) for kind in (np.int32, np.float32))

        def judge(start: int, stop: int) -> None:
            lists, features = self.describer.described_shortlists(sources[start:stop], size)
            targets[start:stop] = lists.targets.reshape(-1, size)
            ranked[start:stop] = self.ranker.log_odds(features).reshape(-1, size)

        _spread(judge, len(sources), max(1, PAIRS_PER_TASK // size))
        found = targets >= 0
        counts = found.sum(axis=1)
        scores = odds(self._with_pair_model(ranked[found], np.repeat(sources, counts), targets[found]))
        starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        return sparse.csr_array((scores, targets[found], starts), shape=(len(sources), self.node_count))

    def newcomer(self, node: Newcomer, answer: Answer) -> np.ndarray | None:
        """The ranker knows only the graph's own nodes, so a newcomer gets the short walks of the first stage."""
        return self.describer.short_walks(node.neighbors) if len(node.neighbors) else None

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "spectral": self.describer.spectral,
            **(self.pair_model.arrays() if self.pair_model else {}),
        }
        for part in (self.describer.attributes, self.ranker):
            arrays |= dict(zip(_stored_names(type(part)), part, strict=True))
        return arrays

    def _with_pair_model(self, ranked: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self.pair_model is None:
            return ranked
        return (1 - PAIR_MODEL_SHARE) * ranked + PAIR_MODEL_SHARE * self.pair_model.log_odds(sources, targets)


def _stored_names(kind: type[Attributes | Ranker]) -> list[str]:
    return [f"{kind.__name__.lower()}.{field}" for field in kind._fields]


def _spread(work: Callable[[int, int], None], total: int, chunk: int) -> None:
    # Tasks already fill the cores, so BLAS must not. For a single task, saying so would cost more than the work.
    with threadpool_limits(1) if total > chunk else nullcontext():
        threads.spread(work, total, chunk)


class Stack(Method):
    """Learns from the graph's own links what a missing link looks like, and ranks a shortlist for each source.

    score = odds of a link, given walks of 2 to 6 steps, singular vectors, and any weights, times and features

    It practises on edges that it hides from itself: the latest ones if there are times, or else a random tenth.
    On a small graph with nothing but undirected edges, boosted trees and a second network also judge each pair.
    """

    name = "stack"
    family = "combined"
    answers = ("new_links",)
    ranges = {
        "candidates": Range(60, 400, log=True),
        "lists": Range(5_000, 60_000, log=True),
        "epochs": Range(2, 12),
        "rank": (64, 128, 256, 512),
    }
    uses_weights = True
    uses_features = True
    stochastic = True
    version = 4
    preloads = ("lightgbm", "sklearn.neural_network")

    candidates: int = Field(160, ge=1, le=10_000)
    """A shortlist's length. It grows to twice the number of links that are asked for."""

    lists: int | None = Field(None, ge=10, le=1_000_000)
    """About the most shortlists to practise on. By default 12,000 to 32,000, by the graph's size."""

    epochs: int = Field(5, ge=1, le=1000)
    rank: int = Field(256, ge=1, le=1024)
    """The most singular vectors. Very small and very large graphs get fewer."""

    future: bool = True
    """With times, practise on the latest edges. False practises on random ones, to fill gaps in the past."""

    trees: int = Field(200, ge=1, le=5000)
    """This and the rest are for a small graph's pair model. At most one tree per training link is grown."""

    rate: float = Field(0.05, gt=0, le=1)
    hidden: int = Field(128, ge=0, le=4096)
    """Its network's hidden units; 0 leaves the trees alone."""

    samples: int = Field(30_000, ge=10, le=5_000_000)
    """The most links, and the most random pairs, that it learns from."""

    def fit(self, graph: Graph, seed: int) -> Fitted:
        rng, history, pair_model = np.random.default_rng(seed), History.of(graph), None
        if _has_pair_model(graph):
            pair_model = PairModel.trained(graph, self.trees, self.rate, self.hidden, self.samples, rng)
        attributes = Attributes.of(graph, rng)
        ranker = Ranker.trained(self._practice(history, attributes, rng), self.epochs, rng)
        describer = Describer(history, spectrum(history, self.rank, rng), attributes)
        return StackScores(graph, describer, ranker, pair_model, self.candidates)

    def _practice(self, history: History, attributes: Attributes, rng: np.random.Generator) -> list[Examples]:
        parts: list[Examples] = []
        most = self._most_lists(history.graph)
        for fold in folds(history, self.future, rng):
            if len(fold.hidden.events.sources):
                describer = Describer(fold.shown, spectrum(fold.shown, self.rank, rng), attributes)
                wanted = most - sum(len(part.sizes) for part in parts)
                parts += examples(
                    fold, describer, wanted, min(self.candidates, history.graph.node_count), rng
                )
            # Another fold would cost a factorisation, for few more lists.
            if sum(len(part.sizes) for part in parts) > 0.75 * most:
                break
        return parts

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        pair_model = PairModel.restored(graph, arrays) if "oversampling" in arrays else None
        if pair_model and "spectral" not in arrays:
            return pair_model  # Up to version 2 it was the whole method.
        attributes = Attributes(*(arrays[name] for name in _stored_names(Attributes)))
        ranker = Ranker(*(arrays[name] for name in _stored_names(Ranker)))
        describer = Describer(History.of(graph), arrays["spectral"], attributes)
        return StackScores(graph, describer, ranker, pair_model, self.candidates)

    def memory(self, graph: Graph) -> int:
        n, feature_width = graph.node_count, encoded_width(graph, factor_count(graph.node_count))
        per_entry = 250 if graph.times is not None else 120 if graph.weighted or graph.directed else 60
        per_node = 32 * spectrum_rank(n, self.rank) + 32 * feature_width + 600
        per_list = 70 * 8 * (160 if graph.times is not None else 90)
        pair_model = pair_model_memory(graph, self.samples) if _has_pair_model(graph) else 0
        return (
            2 * graph.edge_count * per_entry
            + n * per_node
            + self._list_count(graph) * per_list
            + pair_model
            + 1
        )

    def seconds(self, graph: Graph) -> float:
        n, edges, lists = graph.node_count, graph.edge_count, self._list_count(graph)
        rank, factors = spectrum_rank(n, self.rank), factor_count(n)
        fold_count = min(RANDOM_FOLDS, 1 + lists // max(1, min(n // 2, HIDDEN_SHARE * edges)))
        per_fold = (2.5e-6 if graph.times is not None else 1e-6) * edges + rank * (
            5e-9 * edges + 2e-10 * rank * n
        )
        features = encoding_seconds(graph, factors, None)
        features += (
            n * min(n, MOST_COMPARED) * (1e-8 + 3e-11 * encoded_width(graph, factors)) * bool(graph.features)
        )
        pair_model = 0.5 + 2e-4 * edges if _has_pair_model(graph) else 0
        practice = lists * (2 * _shortlist_seconds(graph) + 8e-5 * self.epochs)
        return (fold_count + 1) * per_fold + practice + features + pair_model

    def row_seconds(self, graph: Graph) -> float:
        per_candidate = 1.2e-5 if _has_pair_model(graph) else 2e-6
        return _shortlist_seconds(graph) + per_candidate * min(self.candidates, graph.node_count)

    def _most_lists(self, graph: Graph) -> int:
        useful = max(graph.edge_count / EDGES_PER_LIST, FEWEST_LISTS)
        lists = self.lists or round(min(useful, MOST_LISTS / _slowdown(graph)))
        # Beside a pair model the ranker has only a share of the say, and gets that share of the practice.
        return round(lists * (1 - PAIR_MODEL_SHARE)) if _has_pair_model(graph) else lists

    def _list_count(self, graph: Graph) -> int:
        return min(self._most_lists(graph), RANDOM_FOLDS * graph.node_count, 2 * graph.edge_count)


def _has_pair_model(graph: Graph) -> bool:
    """It knows nothing but structure, and its exact features are too slow for lists on a large graph."""
    is_plain = not graph.directed and graph.is_item is None and graph.times is None and graph.features is None
    return is_plain and graph.edge_count <= MOST_PAIR_MODEL_EDGES


def _shortlist_seconds(graph: Graph) -> float:
    return 2e-5 + 1.2e-8 * _slowdown(graph) * min(sum(BUDGETS), 2 * graph.edge_count)


def _slowdown(graph: Graph) -> float:
    """How much longer each step of a walk takes once the nodes outgrow the processor's cache."""
    return min(max(graph.node_count / CACHED_NODES, 1), MOST_SLOWDOWN)

"""Spectral and diffusion similarity, with neighbour smoothing and a degree prior."""

from functools import partial

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Direction, Graph, compact
from nodebench.kernels.linalg import eigen
from nodebench.methods import reuse
from nodebench.methods.combined._views import agreement, diffusion_view, smoothed, spectral_view
from nodebench.methods.contract import Answer, Fitted, Method, Range
from nodebench.methods.features import Encoder, encoded, encoded_width, encoding_seconds
from nodebench.methods.indices._local import inverse
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.vectors import unit_rows

NODES_PER_FACTOR = 32
LEAST_RANK = 16
DIRECTED_WEIGHT = 1 / 3
NEARBY_WEIGHT = 0.01
# A walk through a hub says little, and following them all would cost the square of its degree.
HUB_DEGREE = 64
FEATURE_ROUNDS = 3


class BlendScores(Fitted):
    """Products of `factors`, plus short walks, which tell apart what is too small for the factors to see.

    `traits` are the view of the features. It alone reaches across components, and to nodes without an edge.
    """

    thread_safe = True

    def __init__(
        self,
        graph: Graph,
        factors: np.ndarray,
        prior: float,
        traits: np.ndarray | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        from scipy.sparse.csgraph import connected_components

        super().__init__(graph.node_count)
        self.factors, self.adjacency = factors, graph.simple
        self.traits, self.encoder = traits, encoder
        self.shares = inverse(graph.degrees).astype(np.float32)
        self.trust = 1 / (1 + np.float32(prior) * self.shares)
        passable = sparse.diags_array(self.shares * (graph.degrees <= HUB_DEGREE))
        self.onwards = compact(sparse.eye_array(graph.node_count) + passable @ self.adjacency)
        _, self.components = connected_components(self.adjacency, directed=False)

    def rows(self, queries: np.ndarray) -> np.ndarray:
        scores = self.factors[queries] @ self.factors.T
        walks = (self.adjacency[queries] @ self.onwards).tocoo()
        lift = walks.data * self.shares[queries[walks.row]] * self.shares[walks.col] * self.adjacency.nnz / 2
        scores[walks.coords] += NEARBY_WEIGHT * np.log1p(lift)
        scores *= self.components[queries, None] == self.components
        if self.traits is not None:
            scores += self.traits[queries] @ self.traits.T
        scores *= self.trust
        return scores

    def newcomer(self, node: Newcomer, answer: Answer) -> np.ndarray | None:
        """Without links it is compared by its features alone. With some, the general rule serves."""
        if len(node.neighbors) or node.features is None or self.encoder is None or self.traits is None:
            return None
        (row,) = unit_rows(self.encoder.encode(node.features))
        return self.trust * (self.traits[:, : len(row)] @ row)  # the rest of `traits` is padding


class Blend(Method):
    """Cosines in spectral and diffusion views of the graph, smoothed over neighbours, with a prior on degree.

    score(a, b) = (weighted mean of the views' cosines + 0.01 nearby(a, b)) * k_b / (k_b + prior)

    The spectral view compares neighbour lists, and the diffusion view where walks of up to ten steps end. On a
    directed graph, `direction=in` adds a spectral view of the in-links and `out` one of the out-links.
    Where nodes have features, a further view compares those, each mixed with its neighbours'.
    `nearby` is the log of 1 + how much likelier than chance a walk of one or two steps joins the two.
    """

    name = "blend"
    family = "combined"
    answers = ("similar",)
    grid = {"smoothing": (0, 6), "diffusion": (0.3, 0.0, 1.0), "prior": (3.0, 0.3, 20.0)}
    ranges = {
        "smoothing": Range(0, 12),
        "diffusion": Range(0.0, 1.0),
        "prior": Range(0.1, 50.0, log=True),
        "features": Range(0.1, 10.0, log=True),
        "rank": (64, 128, 256),
    }
    uses_features = True
    directions = ("in", "out", "both")
    stochastic = True
    preloads = ("scipy.sparse.csgraph",)

    direction: Direction = "in"

    smoothing: int = Field(0, ge=0, le=100)
    """Rounds in which each node's vectors move towards its neighbours'."""

    diffusion: float = Field(0.3, ge=0, le=1)
    """The diffusion view's weight. The spectral view has the rest."""

    prior: float = Field(3, ge=0, le=1e6)
    """A candidate of this degree keeps half its score, since few links are weak evidence."""

    features: float = Field(1, ge=0, le=100)
    """Scales the weight of the features' view, which grows with how alike linked nodes' features are."""

    rank: int = Field(256, ge=2, le=4096)
    """The most factors in a view. A small graph gets one for every 32 nodes, and at least 16."""

    def fit(self, graph: Graph, seed: int) -> Fitted:
        rank, pulls = self._rank(graph), graph.simple
        wanted = [
            (1 - self.diffusion, "spectral", spectral_view, graph.simple),
            (self.diffusion, "diffusion", diffusion_view, graph.simple),
        ]
        if graph.directed and self.direction != "both":
            arcs = compact(graph.simple.multiply(self.view(graph).adjacency))
            wanted.append((DIRECTED_WEIGHT, self.direction, spectral_view, compact(arcs.T)))
            # A node chose its out-links, so they say more about it than its in-links do.
            pulls = pulls + arcs
        total = sum(weight for weight, *_ in wanted)
        views = np.hstack(
            [
                reuse.shared(f"blend {name}", graph, (rank, seed), partial(build, lists, rank, seed))
                * (weight / total) ** 0.5
                for weight, name, build, lists in wanted
                if weight
            ]
        )
        pulls = pulls @ sparse.diags_array(np.sqrt(inverse(graph.degrees)))
        factors = smoothed(views, pulls, self.smoothing)
        if graph.features is None or not self.features:
            return BlendScores(graph, factors, self.prior)
        read = encoded(graph)
        units = unit_rows(read.matrix)
        weight = self.features * agreement(units, graph.simple, seed)
        traits = smoothed(units, pulls, max(self.smoothing, FEATURE_ROUNDS))
        return BlendScores(graph, factors, self.prior, traits * np.float32(weight**0.5), read.encoder)

    def memory(self, graph: Graph) -> int:
        # Three views: kept, joined, and twice more while they are smoothed. A solver needs less.
        tables = 12 * 4 * graph.node_count * eigen.search_width(self._rank(graph))
        return 2 * super().memory(graph) + tables + 5 * 4 * graph.node_count * encoded_width(graph)

    def seconds(self, graph: Graph) -> float:
        rank, entries = self._rank(graph), graph.simple.nnz
        views = (self.diffusion < 1) + (self.diffusion > 0) + (graph.directed and self.direction != "both")
        factorising = 1.5e-9 * graph.node_count * rank**2 + 7e-10 * entries * rank
        smoothing = self.smoothing * rank * (3e-10 * entries + 3e-9 * graph.node_count)
        return 7e-3 + views * (factorising + smoothing) + encoding_seconds(graph)

    def row_seconds(self, graph: Graph) -> float:
        width = 2 * self._rank(graph) + encoded_width(graph)
        return 1e-5 + graph.node_count * (4e-9 + 3e-11 * width)

    def _rank(self, graph: Graph) -> int:
        return min(self.rank, max(LEAST_RANK, graph.node_count // NODES_PER_FACTOR))

"""node2vec."""

from pydantic import Field

from nodebench.graph import Graph
from nodebench.methods.contract import Range
from nodebench.methods.embeddings._corpus import Corpus
from nodebench.methods.embeddings._skipgram import WalkMethod
from nodebench.methods.embeddings._training import effort
from nodebench.methods.reuse import shared
from nodebench.methods.vectors import Embedding


class Node2Vec(WalkMethod):
    """Skip-gram with negative sampling on second-order random walks.

    After t -> v the walk goes to x with probability proportional to A[v, x] * a, where a is 1/p if x = t,
    1 if the edge x -> t exists, and 1/q otherwise.
    """

    name = "node2vec"
    citation = "Grover and Leskovec, node2vec: Scalable Feature Learning for Networks, KDD 2016"
    uses_weights = True
    ranges = {**WalkMethod.ranges, "p": Range(0.25, 4, log=True), "q": Range(0.25, 4, log=True)}

    # At word2vec's 0.025, one pass over ten walks leaves a sparse graph far from trained.
    rate: float = Field(0.05, ge=1e-6, le=1, description="learning rate at the start")
    p: float = Field(1, ge=1e-6, le=1e6, description="a low value makes the walk step back")
    q: float = Field(1, ge=1e-6, le=1e6, description="a low value makes the walk move outward")

    def fit(self, graph: Graph, seed: int) -> Embedding:
        settings = (self._walk_count(graph), self.length, self.p, self.q, seed, not self.walks)
        corpus = shared(
            "node2vec walks",
            graph,
            (self.direction, settings),
            lambda: Corpus(self.view(graph).adjacency, *settings),
        )
        return self.embed(graph, corpus, hierarchical=False)

    def seconds(self, graph: Graph) -> float:
        rejections = 1 if self.p == self.q == 1 else 1.5
        return rejections * self.training_seconds(graph, self._walk_count(graph), 1 + self.negatives)

    def _walk_count(self, graph: Graph) -> int:
        return self.walks or max(10, effort(graph) // 2)

"""DeepWalk."""

from math import log2
from typing import Literal

from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.methods.embeddings._corpus import Corpus
from nodebench.methods.embeddings._skipgram import WalkMethod
from nodebench.methods.embeddings._training import effort
from nodebench.methods.reuse import shared
from nodebench.methods.vectors import Embedding


class DeepWalk(WalkMethod):
    """Skip-gram with hierarchical softmax on uniform random walks.

    Maximises the sum of ln P(c | v) over nodes within a window, where P is the product of sigmoid(+-x_v . h_t)
    over the inner nodes t above c in a Huffman tree of the walks' node frequencies. Loops and weights are ignored.
    """

    name = "deepwalk"
    citation = "Perozzi, Al-Rfou and Skiena, DeepWalk: Online Learning of Social Representations, KDD 2014"

    length: int = Field(40, ge=2, le=10_000, description="nodes in a walk")
    objective: Literal["hierarchical", "negative"] = "hierarchical"

    def fit(self, graph: Graph, seed: int) -> Embedding:
        def walk() -> Corpus:
            matrix = self.view(graph).adjacency
            without_loops = compact(matrix - sparse.diags_array(matrix.diagonal()))
            return Corpus(without_loops, self.walks or effort(graph), self.length, 1, 1, seed, not self.walks)

        corpus = shared("deepwalk walks", graph, (self.direction, self.walks, self.length, seed), walk)
        return self.embed(graph, corpus, hierarchical=self.objective == "hierarchical")

    def seconds(self, graph: Graph) -> float:
        targets = log2(graph.node_count) if self.objective == "hierarchical" else 1 + self.negatives
        return self.training_seconds(graph, self.walks or effort(graph), targets)

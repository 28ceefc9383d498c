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

# On sparser graphs, thinning the tree can cost precision.
THINNED_FROM_DEGREE = 30
THINNED_FROM_NODES = 4000
LEAST_TREE_SHARE = 1 / 64
WHOLE_SUBTREE = 128  # A subtree of about this many nodes is never thinned out.


class DeepWalk(WalkMethod):
    """Skip-gram with hierarchical softmax on uniform random walks.

    Maximises the sum of ln P(c | v) over nodes within a window, where P is the product of sigmoid(+-x_v . h_t)
    over the inner nodes t above c in a Huffman tree of the walks' node frequencies. Loops and weights are ignored.
    """

    name = "deepwalk"
    citation = "Perozzi, Al-Rfou and Skiena, DeepWalk: Online Learning of Social Representations, KDD 2014"
    version = 2

    length: int = Field(40, ge=2, le=10_000, description="nodes in a walk")
    objective: Literal["hierarchical", "negative"] = "hierarchical"
    thin_tree: bool | None = Field(
        None,
        description="train the top of the tree on a sample of its steps; by default on large, dense graphs",
    )

    def fit(self, graph: Graph, seed: int) -> Embedding:
        def walk() -> Corpus:
            matrix = self.view(graph).adjacency
            without_loops = compact(matrix - sparse.diags_array(matrix.diagonal()))
            return Corpus(without_loops, self.walks or effort(graph), self.length, 1, 1, seed, not self.walks)

        corpus = shared("deepwalk walks", graph, (self.direction, self.walks, self.length, seed), walk)
        return self.embed(graph, corpus, hierarchical=self.objective == "hierarchical")

    def most_tree_share(self, graph: Graph) -> float:
        """The top of the tree only splits the nodes into a few huge groups, yet takes a third of the work."""
        suits = graph.node_count >= THINNED_FROM_NODES and effort(graph) >= THINNED_FROM_DEGREE
        thin = suits if self.thin_tree is None else self.thin_tree
        return min(1, max(LEAST_TREE_SHARE, WHOLE_SUBTREE / graph.node_count)) if thin else 1

    def seconds(self, graph: Graph) -> float:
        depth = 1 + log2(graph.node_count * self.most_tree_share(graph))
        targets = depth if self.objective == "hierarchical" else 1 + self.negatives
        return self.training_seconds(graph, self.walks or effort(graph), targets)

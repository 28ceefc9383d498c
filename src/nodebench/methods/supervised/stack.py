"""Stacked learners for classifying nodes."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.methods import registry, reuse
from nodebench.methods.contract import Range
from nodebench.methods.features import encoded, encoded_width, encoding_seconds
from nodebench.methods.supervised import _opinions
from nodebench.methods.supervised._boosting import Booster, telling_columns
from nodebench.methods.supervised._inputs import embedding, positions, structure
from nodebench.methods.supervised._network import DEEP, Network
from nodebench.methods.supervised._opinions import LANDMARKS, Opinion, Surroundings
from nodebench.methods.supervised._ridge import MAX_EXAMPLES
from nodebench.methods.supervised._supervised import (
    Chances,
    Examples,
    ReadsFeatures,
    example_count,
    label_count,
)
from nodebench.methods.supervised._trees import LEAST_EXAMPLES, forest_scores, suits_a_forest, tree_scores
from nodebench.methods.supervised._weighing import Weighing, as_chances

DOUBT = 100
"""The penalty on the weight of an opinion that is not trusted beforehand."""

NETWORKS = 4


class Stack(ReadsFeatures):
    """Many quick learners on the features, the edges and the neighbours' labels, weighed and corrected by trees.

    1. Linear and kernel ridge regressions, trees, and the shares of the known labels nearby score each label.
    2. A logistic model weighs these opinions.
    3. Boosted trees correct its chances, from the opinions and from the node's features and structure.

    The opinions are cross-fitted, so that no training node sees its own label.
    """

    name = "stack"
    family = "combined"
    citation = "After Wolpert, Stacked Generalization, Neural Networks 1992"
    uses_weights = True
    stochastic = True
    version = 2
    preloads = ("scipy.optimize", "scipy.linalg", "lightgbm", "sklearn.ensemble")
    ranges = {
        "learning_rate": Range(0.03, 0.3, log=True),
        "leaves": Range(4, 64, log=True),
        "network": ("none", "sage"),
    }

    edges: bool = True
    """False ignores the graph, which shows what the features alone can tell."""

    network: Literal["none", "gcn", "sage", "gat"] = "none"
    """A deep graph network as one more opinion. It is trained four times, each time without a quarter of the labels."""

    trees: int = Field(500, ge=0, le=100_000)
    """The most rounds of boosting. Held-out examples stop it earlier."""

    learning_rate: float = Field(0.1, gt=0, le=1)
    leaves: int = Field(15, ge=2, le=1024)

    def learn(self, graph: Graph, examples: Examples, seed: int) -> Chances:
        if not self.has_features(graph):
            if not self.edges:
                raise NodebenchError("With edges=false, stack needs features.")
            graph = replace(graph, features=None)
        opinions, traits = self._first_level(graph, examples, seed)
        if network := self._network():
            opinions.append(_from_network(network, graph, examples, seed))
        for_trees = [opinion.scores for opinion in opinions if opinion.for_trees]
        booster = Booster(_weighed(opinions, examples), for_trees, traits, examples)
        fitted = booster.corrected(self.trees, self.learning_rate, self.leaves, seed)
        if self.edges and graph.features:
            _answer_the_unlinked(fitted, graph.degrees == 0, opinions, examples)
        return fitted

    def has_edges(self, graph: Graph) -> bool:
        return self.edges

    def _first_level(self, graph: Graph, examples: Examples, seed: int) -> tuple[list[Opinion], np.ndarray]:
        """The opinions, and the traits of each node that the last trees see too."""
        opinions, traits = self._from_features(graph, examples, seed) if graph.features else ([], [])
        nearby = []
        if self.edges:
            nearby = list(_opinions.from_known_labels(graph, examples))
            opinions += [*_opinions.from_edges(graph, examples), *nearby]
            traits.append(structure(graph))
        if suits_a_forest(examples) and self.trees:
            columns = [*traits, *(opinion.scores for opinion in nearby if opinion.for_trees)]
            if self.edges:
                columns += [positions(graph, local=local)[:, :32] for local in (False, True)]
            trusted = len(examples) >= LEAST_EXAMPLES or graph.features is None
            opinions.append(
                Opinion(forest_scores(np.hstack(columns), examples, seed), trusted, needs_edges=self.edges)
            )
        return opinions, np.hstack(traits)

    def _from_features(
        self, graph: Graph, examples: Examples, seed: int
    ) -> tuple[list[Opinion], list[np.ndarray]]:
        assert graph.features is not None
        read = encoded(graph, text_model=self.text_model)
        opinions = list(_opinions.from_features(read.matrix, examples))
        traits = [telling_columns(read.matrix, examples, 32)]
        if len(read.encoder.plain) and len(examples) >= LEAST_EXAMPLES and self.trees:
            plain = telling_columns(read.matrix[:, read.encoder.plain], examples, 128)
            opinions.append(Opinion(tree_scores(plain, examples, seed), trusted=True, needs_edges=False))
        if self.edges:
            key = (graph.features.digest, self.text_model)
            around = reuse.shared("surroundings", graph, key, lambda: Surroundings.of(graph, read.matrix))
            opinions += _opinions.from_surroundings(graph, around, examples)
            traits += [telling_columns(means, examples, 16) for means in (around.near, around.far)]
        return opinions, traits

    def _network(self) -> Network | None:
        if self.network == "none" or not self.edges:
            return None
        network = registry.create(self.network, features=self.features, text_model=self.text_model, **DEEP)
        assert isinstance(network, Network)
        return network

    def memory(self, graph: Graph) -> int:
        width, labels = encoded_width(graph) * self.features, max(16, label_count(graph))
        nodes, network = graph.node_count, self._network()
        held = nodes * (24 * width + 100 * labels) + 400 * width**2 + (200 << 20)
        regressions = min(example_count(graph), MAX_EXAMPLES) * 12 * max(LANDMARKS, 3 * width)
        # These come one after another.
        passing = [
            regressions + 1500 * nodes * self.edges,
            embedding(graph).memory(graph) * self.edges,
            network.memory(graph) if network else 0,
        ]
        return super().memory(graph) + held + max(passing)

    def seconds(self, graph: Graph) -> float:
        nodes, labels, network = graph.node_count, max(16, label_count(graph)), self._network()
        kernels = 3 * self.edges + (1 + 2 * self.edges) * self.has_features(graph)
        per_kernel = (
            0.2 * min(1, nodes / LANDMARKS) ** 3
            + 1e-5 * nodes
            + 3e-5 * min(example_count(graph), MAX_EXAMPLES)
        )
        trees = 0.3 + 4e-6 * labels * min(nodes, 20_000) + 3e-5 * nodes
        on_edges = 4e-8 * labels * (graph.adjacency.nnz + 10 * nodes) + embedding(graph).seconds(graph)
        reading = encoding_seconds(graph, text_model=self.text_model) * self.features
        training = NETWORKS * network.seconds(graph) if network else 0
        return kernels * per_kernel + trees + on_edges * self.edges + reading + training


def _weighed(opinions: list[Opinion], examples: Examples) -> np.ndarray:
    scores, alone = [opinion.scores for opinion in opinions], not any(each.needs_edges for each in opinions)
    doubts = [1 if opinion.trusted or alone else DOUBT for opinion in opinions]
    weighing = Weighing.fit(
        [kind[examples.nodes] for kind in scores], examples.truth, examples.exclusive, doubts
    )
    return as_chances(weighing.logits(scores), examples.exclusive)


def _answer_the_unlinked(
    fitted: Chances, unlinked: np.ndarray, opinions: list[Opinion], examples: Examples
) -> None:
    """Unless many examples lack edges too, the weights do not suit a node without any. Its features decide alone."""
    if not unlinked.any() or unlinked[examples.nodes].sum() >= LEAST_EXAMPLES:
        return
    chances = _weighed([opinion for opinion in opinions if not opinion.needs_edges], examples)
    fitted.table[unlinked] = chances[unlinked]
    if held := fitted.held_out:
        held.chances[unlinked[held.nodes]] = chances[held.nodes[unlinked[held.nodes]]]


def _from_network(network: Network, graph: Graph, examples: Examples, seed: int) -> Opinion:
    def predict(known: np.ndarray) -> np.ndarray:
        trainer = network.trained(graph, examples, ~known, seed)
        logits = trainer.logits(np.ones_like(known))
        held = examples.nodes[~known]
        logits[held] = trainer.logits(known)[held]
        return logits - logits.mean(axis=1, keepdims=True) * examples.exclusive

    return Opinion(examples.cross_fitted(predict, examples.parts(NETWORKS)))

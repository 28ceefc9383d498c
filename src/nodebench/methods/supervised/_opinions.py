"""The first level of `stack`: many quick learners, each of which scores every label for every node.

All are cross-fitted, so an example's scores are as good, and as bad, as those of a node whose label is unknown.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from nodebench.graph import Graph, compact, scaled
from nodebench.methods.features._numbers import unit_sparse_rows
from nodebench.methods.supervised._inputs import SMALL_WINDOW_ABOVE, adjacency_rows, positions, structure
from nodebench.methods.supervised._ridge import Inputs, Ridge, sparse_ridge_scores
from nodebench.methods.supervised._spreading import averaging, diffused, normalised, times, with_loops
from nodebench.methods.supervised._supervised import Examples
from nodebench.methods.supervised._weighing import as_chances
from nodebench.methods.vectors import unit_rows

LANDMARKS = 768
ALPHA, ROUNDS = 0.85, 10
ROW_PENALTY = 2
FEW_LABELLED = 0.25
"""Below this share of the nodes, a learner also trains on its own guesses for the rest."""


class Opinion(NamedTuple):
    scores: np.ndarray
    trusted: bool = False
    """It is usually good, so it leads while there are too few examples to tell."""

    for_trees: bool = True
    """False for a rescaling of another opinion, which tells trees nothing new."""

    needs_edges: bool = True


@dataclass(frozen=True)
class Surroundings:
    """Features, their means over one and two hops, and their personalised-PageRank smoothing."""

    own: np.ndarray
    near: np.ndarray
    far: np.ndarray
    smooth: np.ndarray

    @classmethod
    def of(cls, graph: Graph, features: np.ndarray) -> Self:
        step = averaging(graph.simple)
        near = times(step, features)
        smooth = diffused(normalised(with_loops(graph.simple)), features, ALPHA, ROUNDS)
        return cls(features, near, times(step, near), smooth)


def nearness(*blocks: np.ndarray, landmarks: int = LANDMARKS) -> Inputs:
    """Inputs on which ridge regression is kernel regression: Nyström's approximation of a Gaussian kernel.

    Each block weighs the same, and the kernel's width is the mean squared distance between two nodes.
    """
    chosen = np.random.default_rng(0).permutation(len(blocks[0]))[:landmarks]
    spreads = [max(float(block[chosen].var(axis=0).sum()), 1e-12) for block in blocks]
    scales = [np.float32((2 * len(blocks) * spread) ** -0.5) for spread in spreads]
    centres = [block[chosen].mean(axis=0) for block in blocks]

    def points(nodes: np.ndarray) -> np.ndarray:
        parts = zip(blocks, centres, scales, strict=True)
        return np.hstack([(block[nodes] - centre) * scale for block, centre, scale in parts])

    marks = points(chosen)

    def kernel(nodes: np.ndarray) -> np.ndarray:
        rows = points(nodes)
        exponents = rows @ (2 * marks.T)
        exponents -= np.vecdot(rows, rows)[:, None]
        exponents -= np.vecdot(marks, marks)
        return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)

    values, axes = np.linalg.eigh(kernel(chosen))
    kept = values > 1e-5 * values[-1]
    return Inputs(kernel, axes[:, kept] / np.sqrt(values[kept]))


def _learnt(inputs: Inputs, examples: Examples, *, trusted: bool = False) -> Opinion:
    return Opinion(Ridge(inputs, examples).scores(), trusted)


def from_features(features: np.ndarray, examples: Examples) -> Iterator[Opinion]:
    for inputs in (Inputs.joining(features), nearness(features)):
        yield Opinion(Ridge(inputs, examples).scores(), needs_edges=False)


def from_surroundings(graph: Graph, around: Surroundings, examples: Examples) -> Iterator[Opinion]:
    hops = (around.own, around.near, around.far)
    yield _learnt(Inputs.joining(*hops), examples)
    yield _learnt(nearness(unit_rows(around.smooth)), examples)
    yield _learnt(nearness(*hops, structure(graph), positions(graph)), examples)
    smoothed = Ridge(Inputs.joining(around.smooth), examples)
    yield Opinion(smoothed.scores(), trusted=True)
    if examples.exclusive and len(examples) < FEW_LABELLED * graph.node_count:
        yield Opinion(_self_taught(smoothed, around.smooth, examples), trusted=True)


def _self_taught(first: Ridge, features: np.ndarray, examples: Examples) -> np.ndarray:
    """Fit again, to all nodes, with the last fit's guesses for the unknown labels."""
    centred = features - features.mean(axis=0)
    gram = (centred.T @ centred).astype(np.float64)
    penalty = 10 * gram.diagonal().mean() + 1e-9
    inverse = np.linalg.inv(gram + penalty * np.eye(len(gram))).astype(np.float32)

    def predict(known: np.ndarray) -> np.ndarray:
        scores = first.fitted_to(known)
        for _ in range(2):
            guesses = as_chances(3 * scores / (scores.std() + np.float32(1e-9)), exclusive=True)
            guesses[examples.nodes[known]] = examples.truth[known]
            scores = centred @ (inverse @ (centred.T @ guesses))
        return scores

    return examples.cross_fitted(predict)


def from_edges(graph: Graph, examples: Examples) -> Iterator[Opinion]:
    yield _learnt(nearness(positions(graph)), examples, trusted=graph.features is None)
    if graph.node_count <= SMALL_WINDOW_ABOVE:
        yield _learnt(nearness(positions(graph, local=True)), examples)
    yield _learnt(nearness(structure(graph), landmarks=LANDMARKS // 3), examples)
    # The second kind of row holds the node itself too, and counts a hub for less.
    damped = scaled(with_loops(graph.simple), None, (graph.degrees + 1.0) ** -0.25)
    for rows in (adjacency_rows(graph), unit_sparse_rows(damped)):
        yield Opinion(sparse_ridge_scores(rows, examples, ROW_PENALTY))


def from_known_labels(graph: Graph, examples: Examples) -> Iterator[Opinion]:
    """Each label's share among the labelled nodes around, and what those shares say of a node's own label."""
    known = np.column_stack([examples.truth, np.ones(len(examples), dtype=np.float32)])
    step = normalised(graph.simple)

    def shares(sums: np.ndarray, caution: float) -> np.ndarray:
        """The last column is the labelled nodes' weight. Where it is small, the overall shares count for more."""
        return (sums[:, :-1] + caution * examples.shares) / (sums[:, -1:] + caution)

    two_hops = examples.cross_fitted(lambda shown: times(step, times(step, examples.on_nodes(known, shown))))
    spread = examples.cross_fitted(
        lambda shown: diffused(step, examples.on_nodes(known, shown), ALPHA, ROUNDS)
    )
    around = [shares(times(ties, examples.on_nodes(known)), 1) for ties in _ties(graph)]
    around += [shares(two_hops, 0.01), shares(spread, 0.001)]
    for table in around:
        yield Opinion(table)
        yield Opinion(np.log(table + 1e-4), for_trees=False)
    yield _learnt(Inputs.joining(*around), examples)


def _ties(graph: Graph) -> list[sparse.csr_array]:
    """Each way to be a neighbour. None has loops, so no node sees its own label."""
    ties = [graph.simple]
    if graph.directed:
        arcs = graph.simple.multiply(graph.adjacency > 0)
        ties += [compact(arcs), compact(arcs.T)]
    if graph.weighted:
        weights = graph.simple.multiply(graph.oriented("both").adjacency)
        ties.append(compact(weights / np.median(graph.adjacency.data)))
    return ties

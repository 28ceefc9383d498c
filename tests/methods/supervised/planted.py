"""Small graphs whose labels follow known rules."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nodebench.graph import Dataset, Features, Graph, Labels, compact
from nodebench.methods.supervised import showing


def planted(nodes=300, *, alike=0.8, signal=1.0, classes=3, several=False, seed=0):
    """`alike` of the edges join nodes of one class, and `signal` parts the classes' features. None gives none."""
    rng = np.random.default_rng(seed)
    kind = np.arange(nodes) % classes
    sources, targets = rng.integers(nodes, size=(2, 4 * nodes))
    targets = (
        np.where(rng.random(len(sources)) < alike, targets - kind[targets] + kind[sources], targets) % nodes
    )
    graph = Graph.from_pairs(zip(sources.tolist(), targets.tolist(), strict=True), nodes=range(nodes))
    truth = np.eye(classes)[kind]
    if several:
        truth = np.column_stack([truth, (kind == 0) & (rng.random(nodes) < 0.9), rng.random(nodes) < 0.1])
    if signal is not None:
        values = signal * np.eye(classes, 6)[kind] + rng.normal(size=(nodes, 6))
        graph = replace(graph, features=Features(values.astype(np.float32)))
    names = tuple(f"class {label}" for label in range(truth.shape[1]))
    return Dataset(graph, Labels(compact(sparse.csr_array(truth)), names))


def halves(dataset):
    """The graph with the first half's labels, the other half's nodes, and their labels."""
    train, test = np.array_split(np.arange(dataset.graph.node_count), 2)
    return showing(dataset.graph, dataset.labels, train), test, dataset.labels.members[test].toarray() > 0


def accuracy(chances, truth):
    return truth[np.arange(len(truth)), chances.argmax(axis=1)].mean()

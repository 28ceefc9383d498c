"""`stack` and `gcn` against PyTorch Geometric on photo, and `stack` on a million nodes. Name `peer` or `million`.

Times are CPU seconds on one thread.
"""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.classifying import PHOTO, source
from benchmarks.harness import print_table
from nodebench import datasets
from nodebench.graph import Dataset, Features, Graph, Labels, compact
from nodebench.kernels import threads
from nodebench.methods import registry
from nodebench.methods.supervised import Examples, showing
from nodebench.methods.supervised.stack import Stack
from nodebench.tasks.classify import predicting

EPOCHS = 2


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def epoch_seconds(epoch: Callable[[], object]) -> float:
    epoch()
    return cpu_seconds(epoch, EPOCHS)


def against_the_peer() -> Iterator[list[object]]:
    """Both sides' epochs have the same layers, and read the same 745 features."""
    from benchmarks.geometric import TUNED, Setting, Training
    from nodebench.methods.supervised._training import Trainer

    edges, reading = source("photo")
    dataset = datasets.load(edges, **reading).dataset
    (split,), features = dataset.node_splits, dataset.graph.features.values.toarray()
    graph = showing(dataset.graph, dataset.labels, split.train)
    examples, tuned = Examples.of(graph), TUNED["photo"]
    for setting in (Setting(2, 64, 0.5, 0.01, 5e-4, 200), tuned):
        shape = {name: getattr(setting, name) for name in ("layers", "dim", "dropout", "residual")}
        method = registry.create("gcn", norm="layer" if setting.residual else "none", **shape)
        trainer = Trainer(method, graph.simple, features, examples, 0)
        ours = epoch_seconds(partial(trainer.step, np.ones(len(examples), dtype=bool)))
        theirs = epoch_seconds(Training(setting, dataset, split, features).epoch)
        yield [f"a `gcn` epoch, {setting.layers} layers of {setting.dim}", ours, theirs, theirs / ours]

    Stack().fit(community_graph(400).graph, 0)
    fits = []
    ours = cpu_seconds(lambda: fits.append(Stack().fit(graph, 0)))
    right = fits[0].chances(split.test).argmax(axis=1) == dataset.labels.members[split.test].indices
    whole = theirs * tuned.epochs
    yield [
        f"`stack` (accuracy {right.mean():.1%}) against {tuned.epochs:,} such epochs",
        ours,
        round(whole),
        whole / ours,
    ]


def community_graph(nodes: int, classes: int = 10) -> Dataset:
    """Five edges a node, half of them within a class, and 64 noisy features. Half the nodes show their label."""
    rng = np.random.default_rng(0)
    kind = np.arange(nodes) % classes
    sources, targets = rng.integers(nodes, size=(2, 5 * nodes))
    targets = np.where(rng.random(len(sources)) < 0.5, targets - kind[targets] + kind[sources], targets)
    arcs = sparse.csr_array(
        (np.ones(len(sources), dtype=np.float32), (sources, targets)), shape=(nodes, nodes)
    )
    values = rng.standard_normal((nodes, 64), dtype=np.float32)
    values[np.arange(nodes), kind] += 1
    ids = np.arange(nodes).astype(str).astype(object)
    graph = Graph(compact(arcs + arcs.T > 0), ids, directed=False, features=Features(values))
    members = compact(sparse.csr_array((np.ones(nodes), (np.arange(nodes), kind))))
    graph = showing(graph, Labels(members, tuple(map(str, range(classes)))), np.arange(nodes // 2))
    return Dataset(graph, graph.training_labels)


def on_a_million(nodes: int = 1_000_000) -> list[object]:
    dataset, answers = community_graph(nodes), {}
    seconds = cpu_seconds(lambda: answers.update(predicting.predict(dataset, Stack(), None, None, 0, 1)))
    right = answers["label"].astype(int) == answers["node"].astype(int) % 10
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    estimates = Stack().seconds(dataset.graph), Stack().memory(dataset.graph) / 1e9
    return [f"{nodes:,}", float(right.mean()), seconds, peak, *estimates]


def main() -> None:
    parts = sys.argv[1:] or ["million", "peer"]
    with threads.limit(1):
        if "million" in parts:
            header = [
                "nodes",
                "accuracy",
                "seconds",
                "peak GB of the process",
                "estimated seconds",
                "estimated GB",
            ]
            print_table(header, [on_a_million()])
        if "peer" in parts and PHOTO.is_dir():
            print_table(["on photo", "nodebench", "PyTorch Geometric", "times faster"], against_the_peer())


if __name__ == "__main__":
    main()

"""node2vec and deepwalk against gensim and ensmallen, and top-30 cosine against the bare matrix product."""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import sparse

from benchmarks.embedding_table import paper_precision, warm_up
from benchmarks.harness import print_table, timed
from nodebench import datasets
from nodebench.graph import Dataset, Graph
from nodebench.kernels import threads
from nodebench.methods import Embedding, Fitted, registry
from nodebench.methods.embeddings.node2vec import Node2Vec
from nodebench.methods.ranking import top_neighbors

METHODS = ("node2vec", "deepwalk")
Fit = Callable[[], Fitted]


def ensmallen_fit(graph: Graph, method: Node2Vec) -> Fit:
    """Its window has a fixed radius, here half our largest: 10 pairs a position against our mean of 11."""
    os.environ["RAYON_NUM_THREADS"] = str(threads.count())
    import ensmallen

    builder = ensmallen.GraphBuilder()
    builder.set_directed(False)
    for source, target in zip(*sparse.triu(graph.adjacency).nonzero(), strict=True):
        builder.add_edge(str(source), str(target))
    theirs = builder.build()
    model = ensmallen.models.SkipGram(
        embedding_size=method.dim,
        iterations=method.walks,
        walk_length=method.length,
        window_size=method.window // 2,
        number_of_negative_samples=method.negatives,
        epochs=method.epochs,
        learning_rate=0.01,  # At our 0.05 its precision halves.
        verbose=False,
    )

    def fit() -> Embedding:
        vectors = np.zeros((graph.node_count, method.dim), dtype=np.float32)
        vectors[np.array(theirs.get_node_names(), dtype=int)] = model.fit_transform(theirs)[0]
        return Embedding(vectors)

    return fit


def sides(name: str, graph: Graph, walks: int) -> Iterator[tuple[str, Fit]]:
    """Ours first. gensim, if installed, is handed our compiled walks, so it pays no more for them than we do."""
    for trainer in ("kernel", "gensim") if find_spec("gensim") else ("kernel",):
        method = registry.create(name, walks=walks, trainer=trainer)
        warm_up(method)
        yield "nodebench" if trainer == "kernel" else trainer, partial(method.fit, graph, 0)
    if isinstance(method, Node2Vec):
        yield "ensmallen", ensmallen_fit(graph, method)
    else:
        yield "thin_tree=false", partial(registry.create(name, walks=walks, thin_tree=False).fit, graph, 0)


def training_rows(name: str, dataset: Dataset, walks: int) -> Iterator[list[object]]:
    ours = None
    for side, fit in sides(name, dataset.graph, walks):
        cpu_start = time.process_time()
        seconds, fitted = timed(fit)
        cpu_seconds = time.process_time() - cpu_start
        ours = ours or cpu_seconds
        precision = paper_precision(dataset, fitted)
        yield [name, side, seconds, cpu_seconds, f"{cpu_seconds / ours:.1f}x", f"{precision:.4f}"]


def cosine_row(graph: Graph, dim: int) -> list[object]:
    """The bare product fills one reused block, so it pays for no allocation."""
    fitted = Embedding(np.random.default_rng(0).standard_normal((graph.node_count, dim)))
    nodes, unit = np.arange(graph.node_count), fitted.unit
    spans = list(fitted.batches(nodes))
    block = np.empty((len(nodes[spans[0]]), len(nodes)), dtype=np.float32)

    def multiply() -> None:
        for span in spans:
            np.matmul(unit[span], unit.T, out=block[: len(nodes[span])])

    bare, _ = timed(multiply, 5)
    ranked, _ = timed(lambda: top_neighbors(fitted, graph, nodes, 30), 5)
    return [dim, ranked, bare, f"{ranked / bare:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="blogcatalog", help="an undirected graph with labels")
    parser.add_argument("--walks", type=int, default=10, help="per node")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--method", action="append", choices=METHODS, help="repeatable; default: both")
    options = parser.parse_args()
    dataset = datasets.load(options.dataset).dataset
    with threads.limit(options.threads):
        print_table(
            ("method", "trainer", "seconds", "CPU seconds", "CPU seconds against nodebench", "precision"),
            (
                row
                for name in options.method or METHODS
                for row in training_rows(name, dataset, options.walks)
            ),
        )
        print_table(
            ("d", "top-30 cosine, seconds", "matrix product, seconds", "ratio"),
            (cosine_row(dataset.graph, dim) for dim in (64, 128, 512)),
        )


if __name__ == "__main__":
    main()

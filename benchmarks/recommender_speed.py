"""Fit and top 20 for all of Gowalla's users, beside other implementations. CPU seconds on one thread."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from implicit.nearest_neighbours import CosineRecommender
from scipy import sparse
from scipy.sparse.linalg import svds

from benchmarks.harness import print_table
from nodebench import datasets
from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods import Fitted, Method
from nodebench.methods.combined._pair_model import PairModel
from nodebench.methods.combined.stack import Stack
from nodebench.methods.ranking import top_neighbors
from nodebench.methods.recommenders._table import Table
from nodebench.methods.recommenders.gfcf import GfCf
from nodebench.methods.recommenders.itemknn import ItemKnn
from nodebench.tasks.links.protocol import Links

TOP = 20
USERS_PER_BLOCK = 1024
SAMPLED_USERS = 30


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def ours(method: Method, graph: Graph) -> None:
    top_neighbors(method.fit(graph, 0), graph, np.flatnonzero(~graph.is_item), TOP, new_links=True)


def implicit_knn(table: sparse.csr_array, neighbors: int) -> None:
    model, matrix = CosineRecommender(K=neighbors, num_threads=1), sparse.csr_matrix(table, dtype=np.float64)
    with warnings.catch_warnings(action="ignore"):  # implicit warns of a conversion that it makes itself
        model.fit(matrix, show_progress=False)
    model.recommend(np.arange(matrix.shape[0]), matrix, N=TOP)


def scipy_gfcf(table: sparse.csr_array, rank: int, alpha: float) -> None:
    user_roots, item_roots = (np.sqrt(np.maximum(table.sum(axis=axis), 1)) for axis in (1, 0))
    normalised = sparse.diags_array(1 / user_roots) @ table @ sparse.diags_array(1 / item_roots)
    vectors = svds(normalised, rank, random_state=0)[2].T
    inward, outward = alpha * vectors / item_roots[:, None], vectors.T * item_roots
    walks = (normalised.T @ normalised).tocsr()
    for start in range(0, table.shape[0], USERS_PER_BLOCK):
        rows = table[start : start + USERS_PER_BLOCK]
        scores = (rows @ walks).toarray() + (rows @ inward) @ outward
        scores[rows.nonzero()] = -np.inf
        np.argpartition(scores, -TOP, axis=1)


def seconds_per_user(fitted: Fitted, graph: Graph) -> float:
    """Users are asked for one at a time, as a served model is."""
    users = np.random.default_rng(0).choice(np.flatnonzero(~graph.is_item), (SAMPLED_USERS + 1, 1))
    times = [cpu_seconds(partial(top_neighbors, fitted, graph, user, TOP, new_links=True)) for user in users]
    return float(np.mean(times[1:]))


def compared(job: str, own: float, peer: str, other: float, target: int) -> list[object]:
    return [job, own, peer, other, other / own, target]


def main() -> None:
    protocol = Links(kind="given", part="test", max_pairs=10)
    small, graph = (protocol.training_graph(datasets.load(name).dataset) for name in ("lastfm", "gowalla"))
    table, knn, gfcf = Table(graph).by_user, ItemKnn(shrink=0), GfCf()

    def rows() -> Iterator[list[object]]:
        for method in (knn, gfcf):
            ours(method, small)  # loads the compiled code
        own, other = (
            cpu_seconds(lambda: ours(knn, graph)),
            cpu_seconds(lambda: implicit_knn(table, knn.neighbors)),
        )
        yield compared("itemknn", own, "implicit", other, 2)
        own = cpu_seconds(lambda: ours(gfcf, graph))
        other = cpu_seconds(lambda: scipy_gfcf(table, gfcf.rank, gfcf.alpha))
        yield compared("gfcf", own, "SciPy with svds", other, 3)
        # How long each has practised changes its accuracy, not its speed.
        stack = Stack(lists=1000)
        every_item = PairModel.trained(
            graph, stack.trees, stack.rate, stack.hidden, 5000, np.random.default_rng(0)
        )
        own, other = (seconds_per_user(fitted, graph) for fitted in (stack.fit(graph, 0), every_item))
        yield compared("stack, one user", own, "its pair model on every item", other, 50)

    with threads.limit(1):
        print_table(["job", "nodebench, s", "peer", "peer, s", "times as fast", "target"], rows())


if __name__ == "__main__":
    main()

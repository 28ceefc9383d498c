import time
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods import Fitted, reuse
from nodebench.methods.candidates import returns_links
from nodebench.methods.clock import Clock
from nodebench.methods.ranking import Shortlisting, top_neighbors


class Table(Fitted):
    def __init__(self, scores):
        super().__init__(scores.shape[0])
        self.scores = scores

    def rows(self, queries):
        return self.scores[queries]


@given(st.integers(0, 999), st.integers(2, 90), st.integers(1, 40), st.booleans(), st.booleans())
def test_top_neighbours_equal_a_full_sort(seed, n, k, as_sparse, new_links):
    rng = np.random.default_rng(seed)
    scores = rng.integers(-2, 4, (n, n)).astype(np.float32)
    graph = Graph.from_pairs(rng.integers(n, size=(2 * n, 2)), directed=True, nodes=range(n))
    tie_rank = rng.permutation(n)
    linked = (graph.adjacency if returns_links(graph) else graph.simple).toarray() > 0
    exclude, among = (rng.integers(n, size=rng.integers(n)) if rng.random() < 0.5 else None for _ in range(2))
    offered = set(np.flatnonzero((graph.degrees > 0) | (not new_links)) if among is None else among)
    offered -= set([] if exclude is None else exclude)
    fitted = Table(sparse.csr_array(scores) if as_sparse else scores)
    nodes, _ = top_neighbors(
        fitted, graph, np.arange(n), k, tie_rank=tie_rank, new_links=new_links, exclude=exclude, among=among
    )
    for query, found in enumerate(nodes):
        allowed = [
            v for v in offered if v != query and scores[query, v] and not (new_links and linked[query, v])
        ]
        assert (
            found[found >= 0].tolist() == sorted(allowed, key=lambda v: (-scores[query, v], tie_rank[v]))[:k]
        )
    sources, targets = rng.integers(n, size=(2, 50))
    assert np.array_equal(fitted.pairs(sources, targets), scores[sources, targets])


class Shortlist(Table, Shortlisting):
    def likely_links(self, sources, count):
        rows = self.scores[sources]
        return sparse.csr_array(rows * (rows >= np.sort(rows)[:, -count, None]))


def test_a_shortlist_still_fills_a_narrowed_list():
    graph, fitted = Graph.from_pairs(pairwise(range(30))), Shortlist(np.tile(np.arange(30.0), (30, 1)))

    def listed(**choices):
        return top_neighbors(fitted, graph, [0], 3, new_links=True, **choices)[0][0].tolist()

    assert listed() == [29, 28, 27]
    assert listed(exclude=np.array([29, 27])) == [28, 26, 25]
    assert listed(among=np.array([1, 4, 9, 4, 3]), exclude=np.array([9])) == [4, 3, -1]
    assert listed(among=np.array([], dtype=np.int32)) == [-1, -1, -1]


def test_shared_work_is_done_once_and_charged_to_each_user():
    graph, calls = Graph.from_pairs([(1, 2)]), []
    with reuse.scope(), threads.limit(1):
        for setting in ("a", "a", "b"):
            with Clock() as clock:
                reuse.shared("work", graph, setting, lambda: calls.append(time.sleep(0.05)))
            assert clock.seconds >= 0.05
    assert len(calls) == 2

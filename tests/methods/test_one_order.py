from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodebench.graph import Graph
from nodebench.methods import one_order, registry
from nodebench.methods.ranking import top_neighbors


@pytest.mark.parametrize("name", ["random", "degree", "recent", "pa"])
@given(seed=st.integers(0, 999), n=st.integers(2, 60), k=st.integers(1, 70), new_links=st.booleans())
def test_lists_from_the_head_of_the_order_equal_those_from_whole_rows(name, seed, n, k, new_links):
    rng = np.random.default_rng(seed)
    pairs, two_sided = rng.integers(n, size=(2 * n, 2)), seed % 3 == 0
    if two_sided:
        pairs = pairs[(pairs[:, 0] % 2 == 0) & (pairs[:, 1] % 2 == 1)]
    graph = Graph.from_pairs(pairs, directed=seed % 3 == 1, nodes=range(n))
    graph = replace(graph, is_item=np.arange(n) % 2 == 1 if two_sided else None)
    exclude, among = (rng.integers(n, size=rng.integers(n)) if rng.random() < 0.4 else None for _ in range(2))
    choices = {"tie_rank": rng.permutation(n), "new_links": new_links, "exclude": exclude, "among": among}
    fitted, many = registry.create(name).fit(graph, seed), rng.integers(n, size=one_order.LEAST_QUERIES)

    from_heads = top_neighbors(fitted, graph, many, k, **choices)
    from_rows = top_neighbors(fitted, graph, np.arange(n), k, **choices)
    for found, expected in zip(from_heads, from_rows, strict=True):
        assert np.array_equal(found, expected[many])


def test_random_lists_hit_a_class_as_often_and_as_steadily_as_independent_draws():
    n, k, members = 400, 20, np.arange(80)
    graph, shares = Graph.from_pairs([], nodes=range(n)), []
    for seed in range(300):
        lists, _ = top_neighbors(registry.create("random").fit(graph, seed), graph, members, k)
        shares.append(np.isin(lists, members).mean())
    chance = (len(members) - 1) / (n - 1)
    # A pair's score is the same from both ends, which doubles the variance.
    assert np.mean(shares) == pytest.approx(chance, abs=0.003)
    assert np.std(shares) < np.sqrt(2 * chance * (1 - chance) / (len(members) * k))

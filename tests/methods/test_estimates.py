import math

import networkx as nx
import pytest

from nodebench.graph import Graph
from nodebench.methods import Range, checks, registry

FAMILIES = ("measure", "embedding", "autoencoder")
NAMES = [name for name in registry.names() if registry.find(name).family in FAMILIES]


def extremes(name):
    """The method at its defaults, and at each end or choice of each range."""
    yield registry.create(name)
    for parameter, values in registry.find(name).ranges.items():
        for value in (values.low, values.high) if isinstance(values, Range) else values:
            yield registry.create(name, **{parameter: value})


@pytest.fixture(scope="module")
def small_and_large():
    return [Graph.from_pairs(nx.gnm_random_graph(n, 5 * n, seed=0).edges, directed=True) for n in (100, 3000)]


@pytest.mark.parametrize("name", NAMES)
def test_every_searched_setting_is_valid_and_costs_more_on_a_larger_graph(name, small_and_large):
    small, large = small_and_large
    assert registry.find(name).ranges
    for method in extremes(name):
        assert 0 < method.seconds(small) < method.seconds(large)
        assert 0 < method.row_seconds(small) < method.row_seconds(large)


@pytest.mark.parametrize("name", NAMES)
def test_estimates_are_finite_on_awkward_graphs(name):
    method = registry.create(name)
    for make in checks.AWKWARD_GRAPHS.values():
        assert math.isfinite(method.seconds(make()) + method.row_seconds(make()))

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from nodebench.graph import Graph
from nodebench.methods import registry

MEASURES = [name for name in registry.names() if registry.find(name).family == "measure"]


@pytest.mark.parametrize("name", MEASURES)
def test_a_measure_declines_to_recommend_exactly_where_it_scores_no_user_against_an_item(name):
    plain = Graph.from_pairs(nx.complete_bipartite_graph(3, 3).edges)
    graph, method = replace(plain, is_item=np.arange(6) >= 3), registry.create(name)
    scores = method.fit(graph, 0).pairs(np.int32([0, 1, 2]), np.int32([3, 4, 5]))
    assert (method.obstacle(graph, "new_links") is None) == scores.any()
    assert method.obstacle(graph, "similar") is None
    assert method.obstacle(plain, "new_links") is None

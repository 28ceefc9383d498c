from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Graph, compact
from nodebench.methods import registry
from nodebench.methods.ranking import top_neighbors

FAMILIES = ("measure", "embedding", "autoencoder")
WEIGHT_READERS = [
    name
    for name in registry.names()
    if registry.find(name).uses_weights and registry.find(name).family in FAMILIES
]


def karate_weighing(light, heavy):
    """One edge in eight is heavy."""
    graph = Graph.from_pairs(nx.karate_club_graph().edges)
    upper = sparse.triu(graph.adjacency, format="csr")
    upper.data[:], upper.data[::8] = light, heavy
    return replace(graph, adjacency=compact(upper + upper.T))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weights", [(1e-30, 1e-30), (1e30, 1e30), (1, 1e6), (1, 1e27), (1e-30, 1e30)])
@pytest.mark.parametrize("name", WEIGHT_READERS)
def test_every_node_gets_answers_or_the_failure_is_stated(name, weights):
    graph, method = karate_weighing(*weights), registry.create(name, dim=16)
    if name in ("netmf", "boostne") and weights == (1e-30, 1e30):
        with pytest.raises(NodebenchError, match="weights span too wide a range"):
            method.fit(graph, 0)
    else:
        nearest, scores = top_neighbors(method.fit(graph, 0), graph, np.arange(34), 1)
        assert (nearest >= 0).all()
        assert np.isfinite(scores).all()

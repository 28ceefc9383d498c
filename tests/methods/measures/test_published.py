"""Hamedani and Kim (2021) on their four graphs. The figures are those of an independent implementation."""

import numpy as np
import pytest

from nodebench import datasets
from nodebench.methods import registry
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks.similarity.protocol import Similarity

PRECISIONS = [
    ("wikipedia", "simrank", {"iterations": 2}, 0.0406),
    ("wikipedia", "simrank-star", {"iterations": 2}, 0.0393),
    ("wikipedia", "jacsim", {"iterations": 5}, 0.0749),
    ("dblp", "simrank", {"iterations": 3}, 0.0943),
    ("dblp", "simrank-star", {"iterations": 6}, 0.0941),
    ("dblp", "jacsim", {"iterations": 3}, 0.1675),
    ("dblp", "jprank", {"iterations": 3, "beta": 0.9}, 0.1716),
]
SLOW_PRECISIONS = [
    ("blogcatalog", "simrank", {"iterations": 2}, 0.0699),
    ("blogcatalog", "simrank-star", {"iterations": 2}, 0.1251),
    ("blogcatalog", "jacsim", {"iterations": 1}, 0.0896),
    ("cora", "simrank", {"iterations": 5}, 0.1902),
    ("cora", "simrank-star", {"iterations": 5}, 0.3642),
    ("cora", "jacsim", {"iterations": 5}, 0.1979),
    ("cora", "jprank", {"iterations": 4, "beta": 0.1}, 0.4142),
]


@pytest.mark.parametrize(
    ("dataset_name", "name", "params", "expected"),
    PRECISIONS + [pytest.param(*row, marks=pytest.mark.slow) for row in SLOW_PRECISIONS],
)
def test_precision_at_the_papers_best_iteration(mirror, dataset_name, name, params, expected):
    dataset, protocol = datasets.load(dataset_name).dataset, Similarity(paper=True)
    fitted = registry.create(name, **params).fit(protocol.training_graph(dataset), 0)
    precision = protocol.summarise(protocol.evaluate(dataset, fitted))["test"]["precision"]
    print(f"{dataset_name} {name}: {precision:.4f}")
    assert precision == pytest.approx(expected, abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params"),
    [("jacsim", {}), ("jprank", {"beta": 0.1}), ("jprank", {"beta": 0.5}), ("jprank", {"beta": 0.9})],
)
def test_the_approximate_forms_keep_the_exact_top_30_on_cora(mirror, name, params):
    graph = datasets.load("cora").dataset.graph
    nodes = np.arange(graph.node_count, dtype=np.int32)
    exact, pruned = (
        top_neighbors(registry.create(form, **params).fit(graph, 0), graph, nodes, 30)[0]
        for form in (name, f"{name}-approx")
    )
    kept = (exact[:, :, None] == pruned[:, None, :]).any(axis=2)[exact >= 0].mean()
    print(f"{name}-approx {params}: {kept:.1%}")
    assert kept >= 0.95

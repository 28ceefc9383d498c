"""A study's training graphs as edge lists, so that vectors fitted elsewhere can enter `links` fairly."""

import numpy as np
from scipy import sparse

from nodebench import tables
from nodebench.datasets import Loaded
from nodebench.graph import Graph
from nodebench.methods.external import graph_file_stem
from nodebench.study.plan.planner import make_plan
from nodebench.study.plan.request import Options


def training_graphs(loaded: Loaded, options: Options, folder: str) -> list[str]:
    """Write the whole graph and each link split's two graphs. Returns the files."""
    # Splits do not depend on the method, and `degree` enters every task.
    plan = make_plan(
        loaded.name, loaded.dataset, options.model_copy(update={"methods": ["degree"], "params": {}})
    )
    protocols = [trial.protocol for entry in plan.entries for trial in entry.trials]
    protocols += [retest for protocol in protocols for retest in protocol.retests()]
    written: list[str] = []
    for protocol in protocols:
        graph = protocol.training_graph(loaded.dataset)
        if (name := f"{folder}/{graph_file_stem(graph)}.csv") not in written:
            tables.save(name, tables.encode(_edge_list(graph), name))
            written.append(name)
    return written


def _edge_list(graph: Graph) -> tables.Columns:
    edges = (graph.adjacency if graph.directed else sparse.triu(graph.adjacency)).tocoo()
    flipped = (
        np.zeros(edges.nnz, dtype=bool)
        if graph.is_item is None or graph.directed
        else graph.is_item[edges.row]
    )
    sources, targets = np.where(flipped, edges.col, edges.row), np.where(flipped, edges.row, edges.col)
    return {"source": graph.ids[sources], "target": graph.ids[targets]} | (
        {"weight": edges.data} if graph.weighted else {}
    )

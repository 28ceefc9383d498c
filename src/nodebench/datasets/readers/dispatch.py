"""Choosing the reader for a location or for an object in memory."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nodebench.datasets import addresses, databases, files
from nodebench.datasets.files import File
from nodebench.datasets.options import ReadOptions
from nodebench.datasets.readers import edge_table, matrices, matrix_table, networks, pajek, tables
from nodebench.datasets.records import EdgeRows, Table
from nodebench.errors import NodebenchError

Reader = Callable[[File, ReadOptions], EdgeRows]

BY_SUFFIX: dict[str, Reader] = {
    ".graphml": networks.read_graphml,
    ".gexf": networks.read_gexf,
    ".gml": networks.read_gml,
    ".adjlist": networks.read_adjacency_list,
    ".sif": networks.read_adjacency_list,
    ".paj": pajek.read_pajek,
    **dict.fromkeys(matrices.SUFFIXES, matrices.read_matrix),
}

# These formats also go by endings such as .txt, .net and .xml. As tables they would be misread.
BY_START: dict[str, Reader] = {
    r"%+MatrixMarket": matrices.read_matrix,
    r"(.*[\r\n])?[ \t]*\*vertices[ \t]+\d": pajek.read_pajek,
    r"<.*<graphml|<graphml": networks.read_graphml,
    r"<.*<gexf|<gexf": networks.read_gexf,
    r"((creator|version)\s[^\r\n]*\s+)*+graph\s*\[": networks.read_gml,
}


def graph_reader(file: File) -> Reader | None:
    by_start = (reader for pattern, reader in BY_START.items() if re.match(pattern, file.start, re.I | re.S))
    return BY_SUFFIX.get(file.suffix) or next(by_start, None)


def _read_graph_or_table(location: str, options: ReadOptions) -> EdgeRows | Table:
    if addresses.is_database(location):
        return databases.read_table(location, options.table, options.query)
    found = files.read_all(location, options.encoding)
    if (options.table or options.query) and not found[0].data.startswith(b"SQLite"):
        raise NodebenchError("--table and --query need a database's URL, such as sqlite:///calls.db.")
    if len(found) == 1:
        reader = graph_reader(found[0])
        return reader(found[0], options) if reader else tables.read_table(found[0], options)
    if any(map(graph_reader, found)):
        raise files.several_files(location, found)
    return tables.read_parts(location, found, options)


def read_edges(graph: Any, options: ReadOptions) -> EdgeRows:
    """From a location, a NetworkX graph, a matrix or a DataFrame."""
    if hasattr(graph, "is_multigraph"):
        return networks.from_networkx(graph, "the NetworkX graph", options)
    if sparse.issparse(graph) or isinstance(graph, np.ndarray):
        return matrices.from_array(graph, "the matrix", options)
    if isinstance(graph, pd.DataFrame):
        is_matrix = len(graph) > 3 and graph.index.equals(graph.columns)
        found = tables.from_frame(
            graph.rename_axis(index="").reset_index() if is_matrix else graph, "the DataFrame"
        )
    elif isinstance(graph, str):
        found = _read_graph_or_table(graph, options)  # type: ignore[assignment]
    else:
        raise NodebenchError(
            f"Cannot read a graph from a {type(graph).__name__}. "
            "Give a name, a path, a URL, a NetworkX graph, a SciPy matrix or a DataFrame."
        )
    if isinstance(found, EdgeRows):
        return found
    return (
        networks.from_neo4j(found, options)
        or matrix_table.read(found, options)
        or edge_table.read_edges(found, options)
    )


def read_pairs(source: Any, options: ReadOptions, like: ReadOptions | None = None) -> EdgeRows:
    """Some edges of a known graph. Those columns of `like` that the table has by name are used."""
    if isinstance(source, str):
        found = _read_graph_or_table(source, options)
    else:
        found = tables.from_frame(pd.DataFrame(source), "the pairs")
    if isinstance(found, EdgeRows):
        return found
    given = like.given() if like else {}
    chosen = {
        option: name for option, name in given.items() if option.endswith("_column") and name in found.names
    }
    return edge_table.read_edges(found, options.model_copy(update=chosen), whole=False)

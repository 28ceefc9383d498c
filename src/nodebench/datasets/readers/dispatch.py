"""Choosing the reader for a location or for an object in memory."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nodebench.datasets import addresses, cells, databases, fetching, files
from nodebench.datasets.files import File
from nodebench.datasets.options import NONE, ReadOptions
from nodebench.datasets.readers import (
    edge_table,
    labels,
    matrices,
    matrix_table,
    networks,
    node_table,
    pajek,
    separators,
    tables,
)
from nodebench.datasets.readers.headers import IsNode
from nodebench.datasets.readers.node_table import NodeTable
from nodebench.datasets.records import EdgeRows, Rows, Table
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


def _reader(file: File) -> Reader | None:
    by_start = (reader for pattern, reader in BY_START.items() if re.match(pattern, file.start, re.I | re.S))
    return BY_SUFFIX.get(file.suffix) or next(by_start, None)


def _are_parts(location: str, found: list[File]) -> bool:
    """Whether a pattern chose these files, or their names differ only by numbers, as a table's parts do."""
    stems = {
        re.sub(r"[\da-f]*\d[\da-f]*|[-_.]|\b[a-f]{4}\b", "", PurePosixPath(file.name).name) for file in found
    }
    return bool(fetching.WILDCARD.search(location)) or len(stems) == 1 or all(map(tables.is_parquet, found))


def _read_graph_or_table(location: str, options: ReadOptions) -> EdgeRows | Table:
    if addresses.is_database(location):
        return databases.read_table(location, options.table, options.query)
    found = files.read_all(location, options.encoding)
    if (options.table or options.query) and not found[0].data.startswith(b"SQLite"):
        raise NodebenchError("--table and --query need a database's URL, such as sqlite:///calls.db.")
    if len(found) == 1:
        reader = _reader(found[0])
        return reader(found[0], options) if reader else tables.read_table(found[0], options)
    if any(map(_reader, found)) or not _are_parts(location, found):
        raise files.several_files(location, found)
    return tables.read_parts(fetching.root(addresses.shown(location)), found, options)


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
    columns = (
        like.model_dump(include={"source_column", "target_column", "weight_column", "time_column"})
        if like
        else {}
    )
    chosen = {option: name for option, name in columns.items() if name and name in found.names}
    return edge_table.read_edges(found, options.model_copy(update=chosen), whole=False)


def read_nodes(source: Any, name: str, options: ReadOptions, is_node: IsNode) -> NodeTable | dict[str, Any]:
    """A table of nodes, or the arrays of a matrix file by name. `name` says what it is for, as `labels` does."""
    if isinstance(source, str):
        found = _read_node_file(source, options, is_node)
    elif hasattr(source, "is_multigraph"):
        found = networks.from_networkx(source, "the NetworkX graph", options)
    elif sparse.issparse(source) or isinstance(source, np.ndarray):
        return {"matrix": source}
    elif isinstance(source, pd.DataFrame):
        is_counted = source.index.dtype.kind == "i" and source.shape[1] > 1 and name != "features"
        with_index = source.reset_index(names=source.index.name or "", allow_duplicates=True)
        found = tables.from_frame(
            source if is_counted and not source.index.name else with_index, f"the {name}"
        )
    elif isinstance(source, pd.Series | Mapping):
        values = source if isinstance(source, pd.Series) else list(source.values())
        ids = cells.of_texts([cells.as_text(node) for node in source.keys()])  # noqa: SIM118
        return NodeTable(Table.of(f"the {name}", {"node": ids, name: cells.of(values)}), 0)
    else:
        raise NodebenchError(
            f"Cannot read {name} from a {type(source).__name__}. Give a path, a dict, a Series or a DataFrame."
        )
    if isinstance(found, EdgeRows):
        return NodeTable(
            found.attributes or Table(found.file, [], [], Rows.counting(0)), 0, found.attribute_sides
        )
    return node_table.of(found, is_node, options.label_column) if isinstance(found, Table) else found


def _read_node_file(
    location: str, options: ReadOptions, is_node: IsNode
) -> Table | EdgeRows | dict[str, Any]:
    if addresses.is_database(location):
        return databases.read_table(location)
    found = files.read_all(location, options.encoding)
    first, layout = found[0], ReadOptions(comments=options.comments)
    if len(found) > 1 or Path(location).is_dir():
        is_table = tables.is_parquet(first) or re.search(r"/part[-_.]?\d[^/]*$", first.name)
        if is_table or (_are_parts(location, found) and re.search(r"[,;\t]", first.start)):
            return tables.read_parts(fetching.root(addresses.shown(location)), found, layout, is_node)
        return labels.from_files(addresses.shown(location), found)
    if (reader := _reader(first)) is matrices.read_matrix:
        return matrices.read_variables(first)
    if reader:
        return reader(first, options.model_copy(update={"weight_column": NONE, "time_column": NONE}))
    if options.label_separator not in (None, NONE):
        separator = separators.other_than(str(options.label_separator), first.start.splitlines())
        layout = layout.model_copy(update={"separator": separator})
    return tables.read_table(first, layout, is_node)

"""Features from a table or a matrix, with row i for node i."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nodebench.datasets import addresses, cells, checks, limits
from nodebench.datasets.nodes import feature_columns, placing, splits
from nodebench.datasets.nodes.inputs import Arrays, Inputs
from nodebench.datasets.nodes.placing import Places
from nodebench.datasets.nodes.table import NodeTable
from nodebench.datasets.readers import names
from nodebench.datasets.records import EdgeRows, counted, listed, quoted
from nodebench.datasets.rules import Gate
from nodebench.errors import NodebenchError
from nodebench.graph import Features, Graph, compact

USUAL_MATRICES = ("matrix", "attr", "attr matrix", "features", "attributes", "x")


def read(inputs: Inputs, gate: Gate) -> tuple[Any, Places] | None:
    """The values, and whose each of their rows is."""
    source, graph, side = inputs.features, inputs.graph, inputs.options.label_side
    if source is None:
        return None
    if not isinstance(source, NodeTable):
        matrix = _matrix(source, inputs)
        return matrix, placing.of_matrix(matrix.shape[0], inputs.edges, graph, side)
    source.table.require_even_rows()
    holds_labels = inputs.labels is None or inputs.labels.nodes is source
    places = placing.of_table(source, inputs.edges, graph, side, insist=holds_labels)
    frame = feature_columns.read(source.table, _columns(source, inputs), inputs.options.date_format)
    frame = _without_repeats(frame, places)
    gate(checks.of_features(source, frame, places.numbers(graph) >= 0, graph.ids[0], inputs.suites[1]))
    return frame, places.where(frame.index.to_numpy())


def _columns(nodes: NodeTable, inputs: Inputs) -> list[int]:
    """Those that were chosen, else all. Never the labels, under their name in whichever file, nor a split."""
    table, labels = nodes.table, inputs.labels
    reserved = {splits.part_column(nodes) for one in inputs.splits if one is nodes}
    if labels:
        titles = {labels.nodes.table.names[index].casefold() for index in labels.columns} - {""}
        reserved |= {index for index, name in enumerate(table.names) if name.casefold() in titles}
        reserved |= set(labels.columns if labels.nodes is nodes else ())
    chosen = [table.choose(name, "--feature-columns") for name in inputs.options.feature_columns]
    if taken := reserved.intersection(chosen):
        raise NodebenchError(
            f"{table.file}: {table.titles(taken)} holds the labels or the split, so it is no feature."
        )
    chosen = chosen or [
        index for index in nodes.others if index not in reserved and not table.is_empty(index)
    ]
    if not chosen:
        raise NodebenchError(f"{table.file} has no features beside the node and its label.")
    return list(dict.fromkeys(chosen))


def _without_repeats(frame: pd.DataFrame, places: Places) -> pd.DataFrame:
    """A table with a row per node and label says a node's features several times."""
    nodes = pd.DataFrame({"id": places.ids, "is_item": places.is_item})
    repeated = nodes.duplicated(keep=False)
    if not repeated.any():
        return frame
    again = pd.concat([nodes[repeated], frame[repeated]], axis=1, ignore_index=True).duplicated()
    return frame.drop(again.index[again])


def _matrix(arrays: Arrays, inputs: Inputs) -> Any:
    """float32. A dense matrix with gaps becomes a table, since only a table may have them."""
    file = addresses.shown(inputs.options.features or "the features")
    titles = [name for name, array in arrays.items() if array.ndim == 2 or name == "matrix"]
    found = [titles[index] for index in names.find(titles, USUAL_MATRICES)[:1]] or titles
    if len(found) != 1 or inputs.options.feature_columns:
        problem = (
            "has no columns to choose by name" if len(found) == 1 else "holds no matrix called 'features'"
        )
        raise NodebenchError(f"{file} {problem}. Its matrices: {listed(map(quoted, titles))}.")
    matrix = arrays[found[0]]
    if matrix.dtype.kind not in "biuf" or matrix.ndim not in (1, 2) or 0 in matrix.shape:
        raise NodebenchError(f"{file} is not a matrix of real numbers.")
    limits.check_declared(file, matrix.shape[0], matrix.size)
    limits.check_count(file, matrix.shape[-1], limits.MAX_NODES, "columns")
    matrix, is_sparse = matrix.reshape(matrix.shape[0], -1), sparse.issparse(matrix)
    with np.errstate(over="ignore"):
        matrix = compact(matrix.copy()) if is_sparse else np.asarray(matrix, dtype=np.float32)
    if np.isfinite(matrix.data if is_sparse else matrix).all():
        return matrix
    if is_sparse or np.isinf(matrix).any():
        raise NodebenchError(f"{file} holds a value that is infinite or no number.")
    return pd.DataFrame(matrix, dtype=float).rename(columns=lambda index: f"column {index + 1}")


def with_their_nodes(edges: EdgeRows, graph: Graph, places: Places) -> EdgeRows:
    """The rows with the nodes that have features and no edge, or the same object if there are none."""
    new = places.where(places.numbers(graph) < 0)
    if not len(new.ids):
        return edges
    edges, codes = edges.with_ids(cells.of_texts(new.ids))
    return replace(
        edges,
        nodes=np.append(edges.nodes, codes[~new.is_item]),
        items=np.append(edges.items, codes[new.is_item]),
        notes=[*edges.notes, f"Added {counted(len(codes), 'node')} with features and no edge."],
    )


def in_node_order(values: Any, places: Places, graph: Graph) -> Features:
    """A node without a row has gaps in a table, and zeros in a matrix."""
    numbers = places.numbers(graph)
    if isinstance(values, pd.DataFrame):
        return Features(values.set_axis(numbers).reindex(pd.RangeIndex(graph.node_count)))
    ones, rows = np.ones(len(numbers), dtype=np.float32), np.arange(len(numbers))
    placed = sparse.csr_array((ones, (numbers, rows)), shape=(graph.node_count, len(rows))) @ values
    return Features(compact(placed) if sparse.issparse(placed) else placed)

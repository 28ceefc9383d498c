"""The tables that validation sees, each with its rules: edges, labels, features and node splits."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nodebench.datasets import cells
from nodebench.datasets.cells import BLANK
from nodebench.datasets.limits import MAX_WEIGHT
from nodebench.datasets.nodes import feature_columns
from nodebench.datasets.nodes.labels import LabelRows
from nodebench.datasets.nodes.table import NodeTable
from nodebench.datasets.options import ReadOptions, Suite
from nodebench.datasets.records import EdgeRows, Table, quoted
from nodebench.datasets.rules import Among, Between, Check, HasRows, Present, Reaches, Rule, Unique

NO_WEIGHTS = "--weight-column none reads the file without weights"
SMALLEST = float(np.finfo(float).smallest_subnormal)
PARTS = ("train", "validation", "test")


def _edge_rules(weighted: bool, min_weight: float | None) -> list[Rule]:
    rules: list[Rule] = [
        HasRows("source", "There is an edge", "the graph is empty: there are no edges"),
        Present("source", "Every edge has a source", "an endpoint is missing: the source is empty"),
        Present("target", "Every edge has a target", "an endpoint is missing: the target is empty"),
    ]
    if not weighted:
        return rules
    unread = f"the weight is not a number. Write it like 1234.5; {NO_WEIGHTS}"
    huge = f"the weight is infinite or above {MAX_WEIGHT:g}. {NO_WEIGHTS}"
    negative = f"the weight is negative. --min-weight 0 leaves such edges out; {NO_WEIGHTS}"
    rules.append(Present("weight", "Every weight is a number", unread))
    rules.append(Between("weight", f"No weight is above {MAX_WEIGHT:g}", huge, high=MAX_WEIGHT))
    if min_weight is None or min_weight < 0:
        rules.append(Between("weight", "No weight is negative", negative, low=0))
    enough = f"at least {min_weight:g}" if min_weight and min_weight > 0 else "above 0"
    empty = f"the graph is empty: no weight is {enough}"
    return [*rules, Reaches("weight", f"Some weight is {enough}", empty, low=max(min_weight or 0, SMALLEST))]


def of_edges(edges: EdgeRows, options: ReadOptions) -> Check:
    ends = {"source": edges.sources, "target": edges.targets}
    ids = {
        name: pa.array(codes, mask=codes == BLANK if BLANK in codes else None) for name, codes in ends.items()
    }
    ids = {name: pa.DictionaryArray.from_arrays(codes, edges.ids, safe=False) for name, codes in ids.items()}
    columns: dict[str, Any] = {name: pd.arrays.ArrowExtensionArray(ids[name]) for name in ends}
    if edges.weights is not None:
        columns["weight"] = edges.weights
    shown, suite = tuple(columns), options.edge_suite or ()
    if suite:
        columns |= {name: pd.array(ids[name].dictionary_decode(), dtype="str") for name in ends}
        columns |= {} if edges.times is None else {"time": edges.times}
        columns = _own_columns(edges.written, suite, options, columns) | columns

    def written(column: str, position: int) -> str:
        is_unread = column == "weight" and edges.written_weights is not None
        return cells.as_text(edges.written_weights[position].as_py()) if is_unread else ""  # type: ignore[index]

    rules = tuple(_edge_rules(edges.weights is not None, options.min_weight))
    return Check(
        "edges", edges.file, pd.DataFrame(columns, copy=False), rules, edges.rows, shown, suite, written
    )


def _own_columns(
    table: Table | None, suite: Suite, options: ReadOptions, taken: dict[str, Any]
) -> dict[str, Any]:
    """The file's columns, under its own names, typed as features are."""
    if table is None or not suite:
        return {}
    own = {name: index for index, name in enumerate(table.names) if name and name not in taken}
    return {
        name: feature_columns.typed(table, index, options.date_format, strict=False)
        for name, index in own.items()
    }


def _texts(values: Any) -> pd.Series:
    texts = pd.Series(values, dtype="str")
    return texts.mask(texts == "")


def _matches_the_graph(what: str, example: str) -> Rule:
    cause = (
        f"the {what} match no node of the graph, whose ids are like {quoted(example)}. Ids are compared as text, "
        "and come from the first column unless a header calls another 'node'. For a graph file, see --ids"
    )
    return Reaches("in_graph", "Some of the nodes are in the graph", cause, low=1)


def of_labels(
    labels: LabelRows, known: np.ndarray, example: str, suite: Suite, options: ReadOptions
) -> Check:
    """`known` marks the table's rows whose node is in the graph, and `example` is one of the graph's ids."""
    table, has_label = labels.nodes.table, np.array([*map(bool, labels.labels)], dtype=bool)
    # A user's suite may forbid gaps, so it sees them.
    kept = np.flatnonzero(has_label | (bool(suite) & (labels.nodes.ids[labels.origins] != "")))
    origins = labels.origins[kept]
    columns = {
        "node": _texts(labels.nodes.ids[origins]),
        "label": _texts(np.array(labels.labels, dtype=object)[kept]),
        "in_graph": (known[origins] & has_label[kept]).astype(np.int8),
    }
    own = _own_columns(table, suite, options, columns)
    own |= {table.names[index]: None for index in labels.columns if own and len(labels.columns) == 1}
    own = {
        name: columns["label"] if column is None else column.iloc[origins].reset_index(drop=True)
        for name, column in own.items()
    }
    rules = (
        Present("node", "Every label has a node", "a label has no node: the id is empty"),
        _matches_the_graph("labels", example)
        if has_label.any()
        else HasRows("node", "There is a label", "there are no labels"),
    )
    frame = pd.DataFrame(own | columns).iloc[: None if has_label.any() else 0]
    return Check("labels", table.file, frame, rules, table.rows.where(origins), ("node", "label"), suite)


def of_features(
    nodes: NodeTable, frame: pd.DataFrame, known: np.ndarray, example: str, suite: Suite
) -> Check:
    """`frame` has the features of some of the table's rows, whose positions are its index."""
    kept = frame.index.to_numpy()
    ids = nodes.ids[kept]
    if nodes.is_item is not None:
        ids = np.where(nodes.is_item[kept], ids + " (item)", ids)
    frame = frame.reset_index(drop=True).assign(node=_texts(ids), in_graph=known[kept].astype(np.int8))
    rules = (
        Present("node", "Every row of features has a node", "a row of features has no node: the id is empty"),
        Unique(
            "node", "Each node has one row of features", "a node has several rows, with different features"
        ),
        _matches_the_graph("features", example),
    )
    return Check("features", nodes.table.file, frame, rules, nodes.table.rows.where(kept), ("node",), suite)


def of_node_split(nodes: NodeTable, parts: np.ndarray, known: np.ndarray) -> Check:
    frame = pd.DataFrame(
        {"node": _texts(nodes.ids), "part": _texts(parts), "in_graph": known.astype(np.int8)}
    )
    frame = frame[frame.part.notna() & ~frame.duplicated()]
    rules = (
        Among(
            "part",
            "Every part is train, validation or test",
            "the part is not train, validation or test",
            PARTS,
        ),
        Unique("node", "Each node is in one part", "a node is in two parts"),
        Between("in_graph", "Every node is in the graph", "the node is not in the graph", low=1),
    )
    rows = nodes.table.rows.where(frame.index.to_numpy())
    return Check("node split", nodes.table.file, frame.reset_index(drop=True), rules, rows, ("node", "part"))

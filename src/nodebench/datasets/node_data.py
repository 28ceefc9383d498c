"""Laying what was read of the nodes onto the graph: labels, features and node splits."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nodebench.datasets import addresses, cells, checks, cleaning, limits
from nodebench.datasets.options import NONE, Source, Suite
from nodebench.datasets.readers import dispatch, feature_columns, labels, matrices, names
from nodebench.datasets.readers.labels import LabelRows
from nodebench.datasets.readers.node_table import NodeTable
from nodebench.datasets.records import EdgeRows, counted, listed, quoted
from nodebench.datasets.rules import Check
from nodebench.errors import NodebenchError
from nodebench.graph import Features, Graph, Labels, NodeSplit, compact

Arrays = dict[str, Any]

FEATURE_MATRICES = ("matrix", "attr", "attr matrix", "features", "attributes", "x")
PART_COLUMNS = ("part", "split", "set", "subset")
PARTS = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}


class NodeData:
    """Reads the files of nodes for one graph, each once, and passes what it finds through `gate`."""

    def __init__(self, edges: EdgeRows, graph: Graph, options: Source, gate: Callable[[Check], None]) -> None:
        self.edges, self.graph, self.options, self.gate = edges, graph, options, gate
        self.log = cleaning.Log()
        self._read: dict[Any, NodeTable | Arrays] = {}

    def _given(self, option: str) -> Any:
        given = self.options.objects.get(option, getattr(self.options, option))
        return None if isinstance(given, str) and given == NONE else given

    def _open(self, source: Any, name: str) -> NodeTable | Arrays:
        key = source if isinstance(source, str) else id(source)
        if key not in self._read:
            self._read[key] = found = dispatch.read_nodes(source, name, self.options, self._is_node)
            self.log.notes += found.table.notes if isinstance(found, NodeTable) else []
        return self._read[key]

    def _is_node(self, name: str) -> bool:
        return any(self.graph.locate([name], items=items)[0] >= 0 for items in (False, True))

    @cached_property
    def _attributes(self) -> NodeTable | None:
        return self.edges.attributes and NodeTable(self.edges.attributes, 0, self.edges.attribute_sides)

    @cached_property
    def _feature_source(self) -> NodeTable | Arrays | None:
        if (given := self._given("features")) is not None:
            return self._open(given, "features")
        if self.options.features == NONE or not self.options.feature_columns:
            return None
        if self._attributes is None:
            raise NodebenchError(
                f"--feature-columns needs --features, since {self.edges.file} has no attributes."
            )
        return self._attributes

    @cached_property
    def label_rows(self) -> LabelRows | None:
        """From the labels' own file, else from a column of the features or an attribute of the graph's file."""
        column = self.options.label_column
        if column == NONE:
            return None
        if (given := self._given("labels")) is not None:
            return labels.from_table(self._as_table(self._open(given, "labels")), self.options)
        features = self._feature_source if isinstance(self._feature_source, NodeTable) else None
        tables = [nodes for nodes in (features, self._attributes) if nodes]
        if column is None:
            usual = ((self._attributes, (*names.LABELS, "value")), (features, names.SURE_LABELS))
            found = (labels.from_attributes(nodes, words, self.options) for nodes, words in usual if nodes)
            return next(filter(None, found), None)
        for nodes in tables:
            if (index := nodes.table.find(column)) is not None:
                return labels.from_column(nodes, index, self.options)
        known = [quoted(nodes.table.names[index]) for nodes in tables[:1] for index in nodes.others]
        file = features.table.file if features else self.edges.file
        raise NodebenchError(
            f"There is no label file called {quoted(column)}, and {file} has no such node attribute. "
            f"Its attributes: {listed(known, 20)}."
        )

    def _as_table(self, found: NodeTable | Arrays) -> NodeTable:
        if isinstance(found, NodeTable):
            return found
        table = matrices.label_table(
            "the labels", found, [*found] if len(found) == 1 else [self.options.label_column]
        )
        return NodeTable(table, 0)

    def _suite(self, of_features: bool) -> Suite:
        """The features take the expectations on columns that the labels lack."""
        suite, features, rows = self.options.node_suite or (), self._feature_source, self.label_rows
        if suite and rows is None and not isinstance(features, NodeTable):
            raise NodebenchError("--node-suite needs labels, or a table of features.")
        labelling = (
            {"label", "node", *(rows.nodes.table.names[index] for index in rows.columns)} if rows else ()
        )

        def is_of_features(expectation: dict[str, Any]) -> bool:
            if not isinstance(features, NodeTable):
                return False
            columns = set(checks.named_columns(expectation))
            return rows is None or (
                bool(columns - set(labelling)) and columns <= {"node", *features.table.names}
            )

        return tuple(expectation for expectation in suite if is_of_features(expectation) == of_features)

    def _sides(self, nodes: NodeTable) -> np.ndarray:
        """Whether each row is of an item."""
        if self.graph.is_item is None or (nodes.is_item is None and self.options.label_side):
            return np.full(
                len(nodes.ids), self.graph.is_item is not None and self.options.label_side == "target"
            )
        if nodes.is_item is not None:
            return nodes.is_item
        users, items = (cleaning.locate(self.graph, nodes.ids, items=side) >= 0 for side in (False, True))
        only_users, only_items = (users & ~items).any(), (items & ~users).any()
        if not (users & items).any():
            return items | (~users & (items.sum() > users.sum()))
        kind = names.kind(nodes.table.names[nodes.node])
        if named := [
            side for side, title in enumerate(self.edges.titles) if kind and kind == names.kind(title)
        ]:
            return np.full(len(users), named == [1])
        if kind & (names.USERS | names.ITEMS) or only_users != only_items:
            return np.full(len(users), bool(kind & names.ITEMS) or (not kind & names.USERS and only_items))
        raise NodebenchError(
            f"{nodes.table.file}: {quoted(nodes.ids[(users & items).argmax()])} is both a source and a target. Say "
            "which the file describes with --label-side source or --label-side target."
        )

    def _numbers(self, nodes: NodeTable) -> np.ndarray:
        """Each row's node number, or -1."""
        is_item, numbers = self._sides(nodes), np.empty(len(nodes.ids), dtype=np.int32)
        for side in (False, True):
            numbers[is_item == side] = cleaning.locate(self.graph, nodes.ids[is_item == side], items=side)
        return numbers

    def labels(self) -> Labels | None:
        rows, suite = self.label_rows, self._suite(of_features=False)
        if rows is None:
            return None
        numbers = self._numbers(rows.nodes)
        self.gate(checks.of_labels(rows, numbers >= 0, self.graph.ids[0], suite, self.options))
        self.log.notes += rows.notes
        ids = rows.nodes.ids[rows.origins]
        return cleaning.build_labels(ids, rows.labels, numbers[rows.origins], self.graph, self.log)

    def features(self, rebuild: Callable[[EdgeRows], Graph]) -> Features | None:
        """Nodes that have features and no edge join `self.graph`, which `rebuild` makes again."""
        source = self._feature_source
        if source is None:
            return None
        if isinstance(source, NodeTable):
            values: Any = self._feature_frame(source)
            ids, is_item, numbers = (
                column[values.index] for column in (source.ids, self._sides(source), self._numbers(source))
            )
        else:
            values = self._feature_matrix(source)
            ids, is_item = self._matrix_rows(values.shape[0])
            numbers = cleaning.locate(self.graph, ids, items=bool(is_item[0]))
        if (is_new := numbers < 0).any():
            edges, codes = self.edges.with_ids(cells.of_texts(ids[is_new]))
            users, items = (
                np.append(edges.nodes, codes[~is_item[is_new]]),
                np.append(edges.items, codes[is_item[is_new]]),
            )
            self.graph = rebuild(replace(edges, nodes=users, items=items))
            located = (cleaning.locate(self.graph, ids, items=side) for side in (True, False))
            numbers = np.where(is_item, *located)
            self.log.notes.append(f"Added {counted(int(is_new.sum()), 'node')} with features and no edge.")
        self.log.described_nodes = len(numbers)
        return Features(_in_node_order(values, numbers, self.graph.node_count))

    def _feature_frame(self, nodes: NodeTable) -> pd.DataFrame:
        """Indexed by position in the table, without rows that say the same again."""
        table, rows = nodes.table, self.label_rows
        table.require_even_rows()
        label_names = (
            {rows.nodes.table.names[index].casefold() for index in rows.columns} - {""} if rows else set()
        )
        reserved = {index for index, name in enumerate(table.names) if name.casefold() in label_names}
        reserved |= set(rows.columns) if rows and rows.nodes is nodes else set()
        reserved |= {self._part_column(one) for one in self._split_sources if one is nodes}
        chosen = [table.choose(name, "--feature-columns") for name in self.options.feature_columns]
        if taken := reserved.intersection(chosen):
            raise NodebenchError(
                f"{table.file}: {table.titles(taken)} holds the labels or the split, so it is no feature."
            )
        chosen = chosen or [
            index for index in nodes.others if index not in reserved and not table.is_empty(index)
        ]
        if not (chosen and table.size):
            raise NodebenchError(f"{table.file} has no features beside the node and its label.")
        frame = feature_columns.read(table, list(dict.fromkeys(chosen)), self.options.date_format)
        numbers = self._numbers(nodes)
        repeated = pd.Series(nodes.ids).duplicated(keep=False).to_numpy()
        again = frame[repeated].set_axis(range(frame.shape[1]), axis=1)
        again = again.assign(node=nodes.ids[repeated], number=numbers[repeated]).duplicated()
        frame = frame.drop(again.index[again]) if again.any() else frame
        self.gate(
            checks.of_features(nodes, frame, numbers >= 0, self.graph.ids[0], self._suite(of_features=True))
        )
        return frame

    def _feature_matrix(self, arrays: Arrays) -> Any:
        file = addresses.shown(self.options.features or "the features")
        titles = [name for name, array in arrays.items() if array.ndim == 2 or name == "matrix"]
        found = names.find(titles, FEATURE_MATRICES) or range(len(titles) == 1)
        if not found or self.options.feature_columns:
            problem = "has no columns to choose by name" if found else "holds no matrix called 'features'"
            raise NodebenchError(f"{file} {problem}. Its matrices: {listed(map(quoted, titles))}.")
        matrix = arrays[titles[found[0]]]
        if matrix.dtype.kind not in "biuf" or matrix.ndim > 2 or 0 in matrix.shape:
            raise NodebenchError(f"{file} is not a matrix of real numbers.")
        limits.check_declared(file, max(matrix.shape), matrix.size)
        with np.errstate(over="ignore"):
            matrix = (
                compact(matrix.copy()) if sparse.issparse(matrix) else np.asarray(matrix, dtype=np.float32)
            )
        entries = matrix.data if sparse.issparse(matrix) else matrix
        if np.isfinite(entries).all():
            return matrix.reshape(matrix.shape[0], -1)
        if sparse.issparse(matrix) or np.isinf(entries).any():
            raise NodebenchError(f"{file} holds a value that is infinite or no number.")
        return pd.DataFrame(matrix, dtype=float).rename(columns=lambda index: f"column {index + 1}")

    def _matrix_rows(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Row i is node i. Nodes that a file declares under other ids have their rows in its order."""
        graph, declared = self.graph, (self.edges.nodes, self.edges.items)
        sides = [False] if graph.is_item is None else [False, True]
        sides = [
            side for side in sides if self.options.label_side in (None, ("source", "target")[side])
        ] or sides
        fitting = {}
        for side in sides:
            ids = graph.ids if graph.is_item is None else graph.ids[graph.is_item == side]
            for first in (1, 0):
                numbered = np.array([str(number) for number in range(first, first + count)], dtype=object)
                if set(ids) <= set(numbered):
                    fitting[side] = numbered, len(ids) == count
            if side not in fitting and len(declared[side]) == count == len(ids):
                fitting[side] = np.array(self.edges.ids.take(declared[side]).to_pylist(), dtype=object), True
        chosen = [side for side, (_, is_whole) in fitting.items() if is_whole] or list(fitting)
        if len(chosen) == 1:
            return fitting[chosen[0]][0], np.full(count, chosen[0])
        if chosen:
            raise NodebenchError(
                "The matrix's rows could be sources or targets. Say which with --label-side."
            )
        raise NodebenchError(
            f"Row i of a matrix is node i, but there are {count:,} rows and the graph's ids go from "
            f"{quoted(graph.ids[0])} to {quoted(graph.ids[-1])}. Give a table with a column of ids."
        )

    @cached_property
    def _split_sources(self) -> list[NodeTable | Arrays]:
        given = self.options.objects.get("node_split", self.options.node_split)
        several = given if isinstance(given, list | tuple) else [given]
        return [self._open(one, "part") for one in several if not (isinstance(one, str) and one == NONE)]

    @staticmethod
    def _part_column(nodes: NodeTable) -> int:
        found = names.find(nodes.table.names, PART_COLUMNS)[:1] or nodes.others
        if len(found) != 1:
            raise NodebenchError(f"{nodes.table.file}: a node split needs the columns node and part.")
        return found[0]

    def node_splits(self, labelled: Labels | None) -> tuple[NodeSplit, ...]:
        """Of the labelled nodes alone, since no other can be learnt from or scored."""
        if self._split_sources and labelled is None:
            raise NodebenchError("--node-split needs labels. See --labels and --label-column.")
        splits = []
        for source in self._split_sources:
            for parts in (
                [self._table_parts(source)] if isinstance(source, NodeTable) else self._mask_parts(source)
            ):
                split = NodeSplit(*(np.intersect1d(nodes, labelled.labelled) for nodes in parts))  # type: ignore[union-attr]
                if not (len(split.train) and len(split.test)):
                    raise NodebenchError(
                        f"Node split {len(splits) + 1} needs labelled nodes in train and in test."
                    )
                splits.append(split)
        return tuple(splits)

    def _table_parts(self, nodes: NodeTable) -> list[np.ndarray]:
        written = nodes.values(self._part_column(nodes))
        parts = np.array([PARTS.get(part.lower(), part.lower()) for part in written], dtype=object)
        numbers = self._numbers(nodes)
        self.gate(checks.of_node_split(nodes, parts, numbers >= 0, "node split"))
        return [numbers[parts == part] for part in checks.PARTS]

    def _mask_parts(self, arrays: Arrays) -> list[list[np.ndarray]]:
        """From `train_masks`, `val_masks` and `test_masks`, with a row or a column per split."""
        found = [arrays.get(f"{part}_masks", arrays.get(f"{part}_mask")) for part in ("train", "val", "test")]
        if any(mask is None or mask.shape != found[0].shape for mask in found):  # type: ignore[union-attr]
            raise NodebenchError("A node split in a matrix file needs train_masks, val_masks and test_masks.")
        masks = np.array([np.atleast_2d(mask) for mask in found], dtype=bool)  # type: ignore[arg-type]
        masks = masks.swapaxes(1, 2) if masks.shape[1] > masks.shape[2] else masks
        if (masks.sum(axis=0) > 1).any():
            raise NodebenchError("The masks of a node split put a node in two parts.")
        ids, is_item = self._matrix_rows(masks.shape[2])
        numbers = cleaning.locate(self.graph, ids, items=bool(is_item[0]))
        return [[numbers[mask] for mask in split] for split in masks.swapaxes(0, 1)]


def _in_node_order(values: Any, numbers: np.ndarray, size: int) -> Any:
    """A node without a row has gaps in a table, and zeros in a matrix."""
    if isinstance(values, pd.DataFrame):
        return values.set_axis(numbers).reindex(pd.RangeIndex(size))
    rows = np.arange(len(numbers))
    placed = (
        sparse.csr_array((np.ones(len(rows), dtype=np.float32), (numbers, rows)), (size, len(rows))) @ values
    )
    return compact(placed) if sparse.issparse(placed) else placed

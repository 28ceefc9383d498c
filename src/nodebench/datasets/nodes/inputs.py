"""The files and objects that a dataset's options name as its labels, features and node splits, each read once."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nodebench.datasets import addresses, cells, databases, files
from nodebench.datasets.nodes import labels, table
from nodebench.datasets.nodes.labels import LabelRows
from nodebench.datasets.nodes.table import NodeTable
from nodebench.datasets.options import NONE, ReadOptions, Source, Suite, named_columns
from nodebench.datasets.readers import dispatch, matrices, names, networks, separators, tables
from nodebench.datasets.records import EdgeRows, Table, listed, quoted
from nodebench.errors import NodebenchError
from nodebench.graph import Graph

# A matrix file's arrays by name.
Arrays = dict[str, Any]


class Inputs:
    def __init__(self, edges: EdgeRows, graph: Graph, options: Source) -> None:
        self.edges, self.graph, self.options = edges, graph, options
        self.notes: list[str] = []
        self._opened: dict[Any, NodeTable | Arrays] = {}

    @cached_property
    def attributes(self) -> NodeTable | None:
        return _attributes(self.edges)

    @cached_property
    def features(self) -> NodeTable | Arrays | None:
        """`--feature-columns` alone names attributes of the graph's own file."""
        if given := self._given("features"):
            return given[0]
        if self.options.features == NONE or not self.options.feature_columns:
            return None
        if self.attributes is None:
            raise NodebenchError(
                f"--feature-columns needs --features, since {self.edges.file} has no attributes."
            )
        return self.attributes

    @cached_property
    def splits(self) -> list[NodeTable | Arrays]:
        return self._given("node_split")

    @cached_property
    def labels(self) -> LabelRows | None:
        """From the labels' own file, else from a column of the features or an attribute of the graph's file."""
        column = self.options.label_column
        if column == NONE:
            return None
        for found in self._given("labels"):
            if not isinstance(found, NodeTable):
                found = NodeTable(matrices.label_table("the labels", found, [column, "matrix"]), 0)
            return labels.from_table(found, self.options)
        features = self.features if isinstance(self.features, NodeTable) else None
        for nodes, usual in ((self.attributes, (*names.LABELS, "value")), (features, names.SURE_LABELS)):
            if nodes and not column and (rows := labels.from_attributes(nodes, usual, self.options)):
                return rows
        if not column:
            return None
        for nodes in (features, self.attributes):
            if nodes and (index := nodes.table.find(column)) is not None:
                return labels.from_column(nodes, index, self.options)
        nodes = features or self.attributes
        known = [quoted(nodes.table.names[index]) for index in nodes.others] if nodes else []
        raise NodebenchError(
            f"There is no label file called {quoted(column)}, and {nodes.table.file if nodes else self.edges.file} "
            f"has no such node attribute. Its attributes: {listed(known, 20)}."
        )

    @cached_property
    def suites(self) -> tuple[Suite, Suite]:
        """The user's expectations for the labels, and those for the table of features."""
        suite, rows = self.options.node_suite or (), self.labels
        if not isinstance(self.features, NodeTable):
            if suite and rows is None:
                raise NodebenchError("--node-suite needs labels, or a table of features.")
            return suite, ()
        if rows is None:
            return (), suite
        label_names = {"node", "label", *(rows.nodes.table.names[index] for index in rows.columns)}
        feature_names = set(self.features.table.names) - label_names
        of_features = tuple(one for one in suite if feature_names.intersection(named_columns(one)))
        return tuple(one for one in suite if one not in of_features), of_features

    def _given(self, option: str) -> list[NodeTable | Arrays]:
        given = self.options.objects.get(option, getattr(self.options, option))
        several = given if option == "node_split" and isinstance(given, list | tuple) else [given]
        is_none = [source is None or (isinstance(source, str) and source == NONE) for source in several]
        return [self._open(source, option) for source, skip in zip(several, is_none, strict=True) if not skip]

    def _open(self, source: Any, option: str) -> NodeTable | Arrays:
        key = source if isinstance(source, str) else id(source)
        if key not in self._opened:
            found = self._read(source) if isinstance(source, str) else self._convert(source, option)
            if isinstance(found, Table):
                self.notes += found.notes
                if option == "features" and not found.size:
                    raise NodebenchError(f"{found.file} has no rows.")
                found = table.of(found, self._is_node, self.options.label_column)
            self._opened[key] = found
        return self._opened[key]

    def _is_node(self, name: str) -> bool:
        return any(self.graph.locate([name], items=items)[0] >= 0 for items in (False, True))

    def _read(self, location: str) -> Table | NodeTable | Arrays:
        if addresses.is_database(location):
            return databases.read_table(location)
        options, found = self.options, files.read_all(location, self.options.encoding)
        first, layout = found[0], ReadOptions(comments=options.comments)
        if len(found) > 1 or (not addresses.is_url(location) and Path(location).is_dir()):
            has_header = re.match(r'"?(node|id|node_id)"?[,;\t]', first.start, re.I)
            if has_header or tables.is_parquet(first) or re.search(r"/part[-_.]?\d[^/]*$", first.name):
                return tables.read_parts(location, found, layout, self._is_node)
            return labels.from_files(addresses.shown(location), found)
        if (reader := dispatch.graph_reader(first)) is matrices.read_matrix:
            return matrices.read_variables(first)
        if reader:
            return _attributes(reader(first, _without_edge_columns(options))) or {}
        if options.label_separator and options.label_separator != NONE:
            separator = separators.other_than(options.label_separator, first.start.splitlines())
            layout = layout.model_copy(update={"separator": separator})
        return tables.read_table(first, layout, self._is_node)

    def _convert(self, source: Any, option: str) -> Table | NodeTable | Arrays:
        name = f"the {option.replace('_', ' ')}"
        if hasattr(source, "is_multigraph"):
            return (
                _attributes(networks.from_networkx(source, name, _without_edge_columns(self.options))) or {}
            )
        if sparse.issparse(source) or isinstance(source, np.ndarray):
            return {"matrix": source}
        if isinstance(source, pd.DataFrame):
            index = source.index
            only_counts = (
                option != "features" and index.dtype.kind == "i" and not index.name and source.shape[1] > 1
            )
            with_index = source.reset_index(names=index.name or "", allow_duplicates=True)
            return tables.from_frame(source if only_counts else with_index, name)
        if isinstance(source, pd.Series | Mapping):
            ids = cells.of_texts([cells.as_text(node) for node in source.keys()])  # noqa: SIM118
            values = cells.of(source if isinstance(source, pd.Series) else list(source.values()))
            return NodeTable(Table.of(name, {"node": ids, option.removesuffix("s"): values}), 0)
        raise NodebenchError(
            f"Cannot read {option} from a {type(source).__name__}. Give a path, a dict, a Series or a DataFrame."
        )


def _attributes(edges: EdgeRows) -> NodeTable | None:
    return NodeTable(edges.attributes, 0, edges.attribute_sides) if edges.attributes else None


def _without_edge_columns(options: ReadOptions) -> ReadOptions:
    return options.model_copy(update={"weight_column": NONE, "time_column": NONE})

"""Splits of the nodes that come with the data."""

from typing import Any

import numpy as np

from nodebench.datasets import checks
from nodebench.datasets.nodes import placing
from nodebench.datasets.nodes.inputs import Arrays, Inputs
from nodebench.datasets.nodes.table import NodeTable
from nodebench.datasets.readers import names
from nodebench.datasets.rules import Gate
from nodebench.errors import NodebenchError
from nodebench.graph import Graph, Labels, NodeSplit

PART_COLUMNS = ("part", "split", "set", "subset")
SPELLINGS = {"training": "train", "testing": "test"} | dict.fromkeys(("val", "valid", "dev"), "validation")


def read(inputs: Inputs, graph: Graph, labels: Labels | None, gate: Gate) -> tuple[NodeSplit, ...]:
    """Of the labelled nodes alone, since no other can be learnt from or scored."""
    if not inputs.splits:
        return ()
    if labels is None:
        raise NodebenchError("--node-split needs labels. See --labels and --label-column.")
    written = []
    for source in inputs.splits:
        if isinstance(source, NodeTable):
            written.append(_from_table(source, inputs, graph, gate))
        else:
            written += _from_masks(source, inputs, graph)
    splits = [NodeSplit(*(np.intersect1d(nodes, labels.labelled) for nodes in parts)) for parts in written]
    for number, split in enumerate(splits, 1):
        if not (len(split.train) and len(split.test)):
            raise NodebenchError(f"Node split {number} needs labelled nodes in train and in test.")
    return tuple(splits)


def part_column(nodes: NodeTable) -> int:
    found = names.find(nodes.table.names, PART_COLUMNS)[:1] or nodes.others
    if len(found) != 1:
        raise NodebenchError(f"{nodes.table.file}: a node split needs the columns node and part.")
    return found[0]


def _from_table(nodes: NodeTable, inputs: Inputs, graph: Graph, gate: Gate) -> list[np.ndarray]:
    written = map(str.lower, nodes.values(part_column(nodes)))
    parts = np.array([SPELLINGS.get(part, part) for part in written], dtype=object)
    numbers = placing.of_table(nodes, inputs.edges, graph, inputs.options.label_side).numbers(graph)
    gate(checks.of_node_split(nodes, parts, numbers >= 0))
    return [numbers[parts == part] for part in checks.PARTS]


def _from_masks(arrays: Arrays, inputs: Inputs, graph: Graph) -> list[list[np.ndarray]]:
    """From `train_masks`, `val_masks` and `test_masks`, with a row or a column per split."""
    found: list[Any] = [
        arrays.get(f"{part}_masks", arrays.get(f"{part}_mask", ())) for part in ("train", "val", "test")
    ]
    if len({np.shape(mask) for mask in found}) > 1 or not np.size(found[0]):
        raise NodebenchError("A node split in a matrix file needs train_masks, val_masks and test_masks.")
    masks = np.array([np.atleast_2d(mask) for mask in found], dtype=bool)
    masks = masks.swapaxes(1, 2) if masks.shape[1] > masks.shape[2] else masks
    if (masks.sum(axis=0) > 1).any():
        raise NodebenchError("The masks of a node split put a node in two parts.")
    numbers = placing.of_matrix(masks.shape[2], inputs.edges, graph, inputs.options.label_side).numbers(graph)
    return [[numbers[mask] for mask in split] for split in masks.swapaxes(0, 1)]

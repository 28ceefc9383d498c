"""Which node of the graph each row of a table or a matrix belongs to."""

from dataclasses import dataclass

import numpy as np

from nodebench.datasets import cleaning
from nodebench.datasets.nodes.table import NodeTable
from nodebench.datasets.readers import names
from nodebench.datasets.records import EdgeRows, quoted
from nodebench.errors import NodebenchError
from nodebench.graph import Graph


@dataclass(frozen=True)
class Places:
    """Each row's id, and whether it is an item's."""

    ids: np.ndarray
    is_item: np.ndarray

    def where(self, chosen: np.ndarray) -> Places:
        return Places(self.ids[chosen], self.is_item[chosen])

    def numbers(self, graph: Graph) -> np.ndarray:
        """-1 for a node that the graph lacks."""
        numbers = np.empty(len(self.ids), dtype=np.int32)
        for side in (False, True):
            numbers[self.is_item == side] = cleaning.locate(graph, self.ids[self.is_item == side], items=side)
        return numbers


def of_table(
    nodes: NodeTable, edges: EdgeRows, graph: Graph, side: str | None, *, insist: bool = True
) -> Places:
    """Unless `insist`, the user's `side` counts only where the table itself does not tell."""

    def all_on(items: bool) -> Places:
        return Places(nodes.ids, np.full(len(nodes.ids), items))

    if graph.is_item is None:
        return all_on(False)
    if nodes.is_item is not None:
        return Places(nodes.ids, nodes.is_item)
    if side and insist:
        return all_on(side == "target")
    users, items = (all_on(one).numbers(graph) >= 0 for one in (False, True))
    if not (users & items).any():
        is_unknown = ~users & ~items
        return Places(nodes.ids, items | (is_unknown & (items.sum() > users.sum())))
    kind = names.kind(nodes.table.names[nodes.node])
    named_alike = [bool(kind) and kind == names.kind(title) for title in edges.titles or ("", "")]
    signs = (
        named_alike,
        (bool(kind & names.USERS), bool(kind & names.ITEMS)),
        (side == "source", side == "target"),
        ((users & ~items).any(), (items & ~users).any()),
    )
    for of_users, of_items in signs:
        if of_users != of_items:
            return all_on(bool(of_items))
    raise NodebenchError(
        f"{nodes.table.file}: {quoted(nodes.ids[(users & items).argmax()])} is both a source and a target. Say "
        "which the file describes with --label-side source or --label-side target."
    )


def of_matrix(count: int, edges: EdgeRows, graph: Graph, side: str | None) -> Places:
    """Row i is node i, counting from 0 or else from 1. Nodes that a file declares by name have its order."""
    numerals = np.array([str(number) for number in range(count + 1)], dtype=object)
    sides = [False] if graph.is_item is None else [side == "target"] if side else [False, True]
    fitting, exactly = {}, []
    for items in sides:
        ids = set(graph.ids if graph.is_item is None else graph.ids[graph.is_item == items])
        declared = edges.ids.take(edges.items if items else edges.nodes).to_numpy(zero_copy_only=False)
        for row_ids in (numerals[:-1], numerals[1:], declared):
            if items not in fitting and len(row_ids) == count and ids <= set(row_ids):
                fitting[items] = row_ids
                exactly += [items] if len(ids) == count else []
    chosen = exactly or list(fitting)
    if len(chosen) == 1:
        return Places(fitting[chosen[0]], np.full(count, chosen[0]))
    if chosen:
        raise NodebenchError("The matrix's rows could be sources or targets. Say which with --label-side.")
    raise NodebenchError(
        f"Row i of a matrix is node i, but there are {count:,} rows and the graph's ids go from "
        f"{quoted(graph.ids[0])} to {quoted(graph.ids[-1])}. Give a table with a column of ids."
    )

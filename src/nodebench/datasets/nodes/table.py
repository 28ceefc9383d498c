"""Tables with a row per node, which labels, features and node splits all come in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodebench.datasets import cells
from nodebench.datasets.readers import names
from nodebench.datasets.readers.headers import IsNode
from nodebench.datasets.readers.values import is_number
from nodebench.datasets.records import Table

ID_COLUMNS = (["node"], ["node", "id"], ["node", "name"], ["id"], ["vertex"])
SAMPLE = 200


@dataclass(frozen=True)
class NodeTable:
    """Column `node` holds the ids. `is_item` gives each row's side, where the source knows it."""

    table: Table
    node: int
    is_item: np.ndarray | None = None

    @cached_property
    def ids(self) -> np.ndarray:
        return self.values(self.node)

    @cached_property
    def others(self) -> list[int]:
        return [index for index in self.table.data_columns() if index != self.node]

    def values(self, index: int) -> np.ndarray:
        found, [codes] = self.table.distinct(index)
        return np.array([*found.to_pylist(), ""], dtype=object)[codes]


def of(table: Table, is_node: IsNode, label_column: str | None) -> NodeTable:
    """The ids are in the column called `node` or `id`, else in the first, unless only another matches the graph."""
    if not table.size:
        return NodeTable(Table.of(table.file, {"node": cells.of_texts([]), "label": cells.of_texts([])}), 0)
    labelling = {table.find(label_column)} if label_column else set(names.find(table.names, names.LABELS))
    columns = [
        index for index in range(len(table.names)) if index not in labelling and not table.is_empty(index)
    ]
    named = [index for words in ID_COLUMNS for index in columns if names.words(table.names[index]) == words]

    def matches(index: int) -> float:
        sample = cells.texts(cells.as_ids(table.columns[index][:SAMPLE])).to_pylist()
        return sum(map(is_node, set(sample))) / len(sample)

    first, *rest = [*named, *columns, 0]
    # An index that pandas or R wrote may hold the ids, or only count the rows.
    is_index = table.has_header and not table.names[first] and len(columns) > 1
    if is_index and len(table.names) > 2 and _holds_ids(table, rest[0], matches(rest[0]), matches(first)):
        first = rest[0]
    if not matches(first) and table.has_header:
        # Numbers may match by chance, so they do not overrule a header.
        by_chance = {*labelling, *(columns if named else ())}
        filled = [index for index in table.data_columns()[:20] if not table.is_empty(index)]
        trusted = [
            index for index in filled if index not in by_chance or not is_number(table.head(index, 1)[0])
        ]
        matching = [index for index in trusted if matches(index) > 0.5]
        first = matching[0] if len(matching) == 1 else first
    return NodeTable(table, first)


def _holds_ids(table: Table, index: int, matches: float, index_matches: float) -> bool:
    """Its name says so, or no value in it repeats and it matches the graph as well as the index does."""
    if set(names.words(table.names[index])) & (names.THINGS | {"id"}):
        return matches > 0
    return matches >= index_matches and len(table.texts(index).unique()) == table.size

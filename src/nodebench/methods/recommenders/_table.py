"""A graph as a table of users by items, and what the recommenders on it share."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from nodebench.graph import Direction, Graph, compact
from nodebench.kernels.linalg.products import as_table, product
from nodebench.methods.contract import Answer, Fitted, Method, Rows, dense
from nodebench.methods.newcomer import Newcomer


def degree_power(matrix: sparse.csr_array, power: float) -> np.ndarray:
    """Each row's number of entries, raised to a power. An empty row counts as one."""
    return np.maximum(np.diff(matrix.indptr), 1).astype(np.float32) ** np.float32(power)


def indicators(columns: np.ndarray, width: int) -> sparse.csr_array:
    """These rows of the identity matrix."""
    starts = np.arange(len(columns) + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(columns), width))


class Table:
    """`by_user[u, i]` is the edge from node `users[u]` to node `items[i]`.

    With one kind of node, each node is both a user and an item, and the table is the adjacency without loops.
    """

    def __init__(self, graph: Graph) -> None:
        self.node_count, self.is_item = graph.node_count, graph.is_item
        self.places = np.arange(graph.node_count, dtype=np.int32)
        if graph.is_item is None:
            self.users = self.items = self.places
            self.by_user = compact(graph.adjacency - sparse.diags_array(graph.adjacency.diagonal()))
            return
        self.users, self.items = self.places[~graph.is_item], self.places[graph.is_item]
        self.by_user = compact(graph.oriented("both").adjacency[self.users][:, self.items])
        for side in (self.users, self.items):
            self.places[side] = np.arange(len(side))

    @cached_property
    def by_item(self) -> sparse.csr_array:
        return compact(self.by_user.T)

    def summed_by_user(self, item_scores: np.ndarray) -> np.ndarray:
        """item_scores @ R'"""
        return product(self.by_user, as_table(item_scores.T))[:, : len(item_scores)].T

    def user_then_item(self, sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
        """Which pairs join a user and an item, and the row and the column of each that does."""
        if self.is_item is None:
            return np.arange(len(sources)), sources, targets
        possible = np.flatnonzero(self.is_item[sources] != self.is_item[targets])
        ends = np.array([sources[possible], targets[possible]])
        users, items = self.places[np.where(self.is_item[ends[0]], ends[::-1], ends)]
        return possible, users, items


def side_sizes(graph: Graph) -> tuple[int, int]:
    """How many users, and how many items."""
    if graph.is_item is None:
        return graph.node_count, graph.node_count
    items = int(graph.is_item.sum())
    return graph.node_count - items, items


def two_step_walks(graph: Graph) -> float:
    """The walks from an item over a user to an item."""
    degrees = graph.degrees if graph.is_item is None else graph.degrees[~graph.is_item]
    return float(np.square(degrees, dtype=np.float64).sum())


class TableScores(Fitted):
    """A fit that speaks in the table's rows and columns. This class turns them into node numbers."""

    thread_safe = True

    def __init__(self, table: Table) -> None:
        super().__init__(table.node_count)
        self.table = table

    @abstractmethod
    def items_after(self, histories: sparse.csr_array) -> Rows:
        """Every item's score for users who have these rows of items."""

    def items_for(self, users: np.ndarray) -> Rows:
        return self.items_after(self.table.by_user[users])

    @abstractmethod
    def users_for(self, items: np.ndarray) -> Rows:
        """The scores of `items_for`, from the items' side."""

    @abstractmethod
    def items_like(self, items: np.ndarray) -> Rows: ...

    @abstractmethod
    def users_like(self, users: np.ndarray) -> Rows: ...

    def cells(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Each user's score for one item. Override where that is cheaper than the user's row."""
        return super().pairs(self.table.users[users], self.table.items[items])

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        possible, users, items = self.table.user_then_item(sources, targets)
        scores = np.zeros(len(sources), dtype=np.float32)
        scores[possible] = self.cells(users, items)
        return scores

    def rows(self, queries: np.ndarray) -> Rows:
        if self.table.is_item is None:
            return self.items_like(queries)
        return self._by_side(
            queries, (self.users_like, self.table.users), (self.items_like, self.table.items)
        )

    def link_rows(self, sources: np.ndarray) -> Rows:
        if self.table.is_item is None:
            return self.items_for(sources)
        return self._by_side(sources, (self.items_for, self.table.items), (self.users_for, self.table.users))

    def newcomer(self, node: Newcomer, answer: Answer) -> np.ndarray | None:
        if answer != "new_links" or node.is_item or not len(node.neighbors):
            return None
        history = np.zeros((1, len(self.table.items)), dtype=np.float32)
        history[0, self.table.places[node.neighbors]] = 1
        return dense(self._widened(self.items_after(compact(history)), self.table.items))[0]

    def _by_side(self, queries: np.ndarray, *sides: tuple[Callable[[np.ndarray], Rows], np.ndarray]) -> Rows:
        """`sides` holds, for users and then for items, what scores them and the nodes of its columns."""
        assert self.table.is_item is not None
        parts, positions = [], []
        for is_item, (score, columns) in enumerate(sides):
            asked = np.flatnonzero(self.table.is_item[queries] == is_item)
            if len(asked):
                parts.append(self._widened(score(self.table.places[queries[asked]]), columns))
                positions.append(asked)
        if len(parts) < 2:
            return parts[0] if parts else np.zeros((0, self.node_count), dtype=np.float32)
        joined = np.vstack(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, format="csr")
        return joined[np.argsort(np.concatenate(positions))]

    def _widened(self, rows: Rows, columns: np.ndarray) -> Rows:
        shape = (rows.shape[0], self.node_count)
        if not isinstance(rows, np.ndarray):
            return sparse.csr_array((rows.data, columns[rows.indices], rows.indptr), shape=shape)
        wide = np.zeros(shape, dtype=np.float32)
        # A side's nodes are usually one run, and a slice is many times faster to fill.
        is_run = len(columns) and columns[-1] - columns[0] == len(columns) - 1
        wide[:, slice(columns[0], columns[-1] + 1) if is_run else columns] = rows
        return wide


class Recommender(Method):
    family = "recommender"
    directions: ClassVar[tuple[Direction, ...]] = ("both", "in")

    def table(self, graph: Graph) -> Table:
        return Table(self.view(graph))

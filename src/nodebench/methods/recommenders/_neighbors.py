"""Recommenders in which each item that a user has votes for the items most like it."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.pairs.sparse_products import Likeness, product
from nodebench.methods.contract import Fitted
from nodebench.methods.recommenders._table import Recommender, Table, TableScores, side_sizes, two_step_walks

CACHED_ITEMS = 300_000
"""With more, a row's sums outgrow the processor's cache."""


class NeighborMethod(Recommender):
    """score = r S, where row i of S holds item i's `neighbors` most similar items."""

    neighbors: int = Field(200, ge=1, le=100_000)

    @abstractmethod
    def likeness(self, lists: sparse.csr_array, members: sparse.csr_array) -> Likeness:
        """How alike the rows of `lists` are. `members` is its transpose."""

    def fit(self, graph: Graph, seed: int) -> Fitted:
        table = self.table(graph)
        return Votes(self, table, self.likeness(table.by_item, table.by_user).nearest(self.neighbors))

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        table = self.table(graph)
        layout = (arrays["likeness"], arrays["neighbors"], arrays["starts"])
        return Votes(self, table, sparse.csr_array(layout, shape=(len(table.items),) * 2))

    def _kept(self, graph: Graph) -> float:
        items = side_sizes(graph)[1]
        return min(two_step_walks(graph), items * min(items, self.neighbors))

    def memory(self, graph: Graph) -> int:
        return super().memory(graph) + int(16 * self._kept(graph))

    def seconds(self, graph: Graph) -> float:
        per_walk = 4e-9 if side_sizes(graph)[1] < CACHED_ITEMS else 8e-9
        return 1e-7 * graph.adjacency.nnz + per_walk * two_step_walks(graph) + 1e-8 * self._kept(graph)

    def row_seconds(self, graph: Graph) -> float:
        users, items = side_sizes(graph)
        return 2e-6 + 6e-9 * graph.edge_count / users * self._kept(graph) / max(items, 1)


class Votes(TableScores):
    def __init__(self, method: NeighborMethod, table: Table, nearest: sparse.csr_array) -> None:
        super().__init__(table)
        self.method, self.nearest = method, nearest

    def items_after(self, histories: sparse.csr_array) -> sparse.csr_array:
        return product(histories, self.nearest)

    def users_for(self, items: np.ndarray) -> sparse.csr_array:
        return product(self._voters[items], self.table.by_item)

    def items_like(self, items: np.ndarray) -> sparse.csr_array:
        return self._item_likeness.rows(items)

    def users_like(self, users: np.ndarray) -> sparse.csr_array:
        return self._user_likeness.rows(users)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "likeness": self.nearest.data,
            "neighbors": self.nearest.indices,
            "starts": self.nearest.indptr,
        }

    @cached_property
    def _voters(self) -> sparse.csr_array:
        return compact(self.nearest.T)

    @cached_property
    def _item_likeness(self) -> Likeness:
        return self.method.likeness(self.table.by_item, self.table.by_user)

    @cached_property
    def _user_likeness(self) -> Likeness:
        return self.method.likeness(self.table.by_user, self.table.by_item)

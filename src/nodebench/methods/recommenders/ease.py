"""The embarrassingly shallow autoencoder."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph
from nodebench.methods.contract import Fitted, Range
from nodebench.methods.recommenders._inverse import PROBES, Inverse, SolvedInverse, StoredInverse
from nodebench.methods.recommenders._table import (
    Recommender,
    Table,
    TableScores,
    indicators,
    side_sizes,
    two_step_walks,
)


class EaseScores(TableScores):
    """B = I - P / diag(P). Items that no chain of users joins have a P of exactly zero."""

    def __init__(self, table: Table, inverse: Inverse) -> None:
        super().__init__(table)
        self.inverse = inverse

    def items_after(self, histories: sparse.csr_array) -> np.ndarray:
        return histories + self.inverse.applied(histories) / -self.inverse.diagonal

    def users_for(self, items: np.ndarray) -> np.ndarray:
        own = indicators(items, len(self.table.items))
        return self.table.summed_by_user(own - self.inverse.applied(own) / self.inverse.diagonal[items, None])

    def items_like(self, items: np.ndarray) -> np.ndarray:
        return self.items_after(indicators(items, len(self.table.items)))

    def users_like(self, users: np.ndarray) -> np.ndarray:
        """R P R': each other user's weight in the ridge regression that rebuilds this user's row."""
        return self.table.summed_by_user(self.inverse.applied(self.table.by_user[users]))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.inverse.arrays()


class Ease(Recommender):
    """EASE: a ridge regression of each item on all the others.

    score = r B, with P = (R'R + penalty I)^-1, B = -P / diag(P) by column, and a zero diagonal

    Above `exact_items`, P is never formed: r P is solved for each user, and diag(P) is estimated to about 1%.
    """

    name = "ease"
    citation = "Steck, Embarrassingly shallow autoencoders for sparse data, WWW 2019"
    grid = {"penalty": (60, 200, 20, 600)}
    ranges = {"penalty": Range(3.0, 10_000.0, log=True)}

    penalty: float = Field(60, ge=0.1)
    exact_items: int = Field(8000, ge=0, le=45_000)
    """Up to this many items P is computed whole, which takes 4 bytes for each pair of items."""

    def fit(self, graph: Graph, seed: int) -> Fitted:
        table = self.table(graph)
        kind = StoredInverse if self._is_exact(graph) else SolvedInverse
        return EaseScores(table, kind.of(table, self.penalty))

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        table = self.table(graph)
        if "inverse" in arrays:
            return EaseScores(table, StoredInverse(arrays["inverse"]))
        return EaseScores(table, SolvedInverse(table, self.penalty, arrays["diagonal"]))

    def _is_exact(self, graph: Graph) -> bool:
        return side_sizes(graph)[1] <= self.exact_items

    def memory(self, graph: Graph) -> int:
        items = side_sizes(graph)[1]
        return 3 * super().memory(graph) + (
            6 * items**2 if self._is_exact(graph) else 2048 * graph.node_count
        )

    def seconds(self, graph: Graph) -> float:
        if self._is_exact(graph):
            return 2e-9 * two_step_walks(graph) + 2e-11 * side_sizes(graph)[1] ** 3
        return PROBES * self.row_seconds(graph)

    def row_seconds(self, graph: Graph) -> float:
        users, items = side_sizes(graph)
        if self._is_exact(graph):
            return items * (4e-9 + 3e-10 * graph.edge_count / users)
        return 1e-8 * graph.edge_count + 6e-8 * items

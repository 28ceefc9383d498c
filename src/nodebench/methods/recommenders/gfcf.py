"""Graph filter based collaborative filtering."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.graph import Graph, compact
from nodebench.kernels.pairs.pair_walks import PairWalks
from nodebench.kernels.pairs.sparse_products import add_to_dense, product
from nodebench.methods import reuse
from nodebench.methods.contract import Fitted, Range
from nodebench.methods.recommenders._spectrum import normalised, singular_triples
from nodebench.methods.recommenders._table import (
    Recommender,
    Table,
    TableScores,
    degree_power,
    indicators,
    side_sizes,
    two_step_walks,
)
from nodebench.methods.vectors import row_dots

ROUNDS = 4


class Filter(NamedTuple):
    """F = N'N + alpha D^-1/2 V V' D^1/2, as back @ forth + inward @ outward.T."""

    back: sparse.csr_array
    forth: sparse.csr_array
    inward: np.ndarray
    outward: np.ndarray

    @classmethod
    def of(cls, forth: sparse.csr_array, vectors: np.ndarray, alpha: float) -> Filter:
        back = compact(forth.T)
        roots = degree_power(back, 0.5)[:, None]
        return cls(back, forth, vectors * (np.float32(alpha) / roots), vectors * roots)

    def applied(self, rows: sparse.csr_array) -> np.ndarray:
        """rows @ F"""
        return add_to_dense((rows @ self.inward) @ self.outward.T, product(rows, self.back), self.forth)

    def transposed(self) -> Filter:
        return self._replace(inward=self.outward, outward=self.inward)


class FilteredScores(TableScores):
    def __init__(self, table: Table, vectors: np.ndarray, alpha: float) -> None:
        super().__init__(table)
        self.item_vectors, self.alpha = vectors, alpha
        self.filter = Filter.of(normalised(table.by_user, table.by_item), vectors, alpha)

    def items_after(self, histories: sparse.csr_array) -> np.ndarray:
        return self.filter.applied(histories)

    def users_for(self, items: np.ndarray) -> np.ndarray:
        columns = self.filter.transposed().applied(indicators(items, len(self.table.items)))
        return self.table.summed_by_user(columns)

    def items_like(self, items: np.ndarray) -> np.ndarray:
        return self.filter.applied(indicators(items, len(self.table.items)))

    def users_like(self, users: np.ndarray) -> np.ndarray:
        return self._user_filter.applied(indicators(users, len(self.table.users)))

    def cells(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        by_user, (both_sides, shares) = self.table.by_user, self._walked
        item_nodes = items + by_user.shape[0]
        walks = PairWalks(both_sides, users, item_nodes).three_steps(shares)
        asked, rows = np.unique(users, return_inverse=True)
        tastes = by_user[asked] @ self.filter.inward
        return walks * shares[item_nodes] + row_dots(tastes, self.filter.outward, rows, items)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"item_vectors": self.item_vectors}

    @cached_property
    def _walked(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Users and then items as one graph, and what a walk through each node counts for."""
        by_user, by_item = self.table.by_user, self.table.by_item
        shares = np.concatenate([degree_power(by_user, -1), degree_power(by_item, -0.5)])
        return compact(sparse.block_array([[None, by_user], [by_item, None]])), shares

    @cached_property
    def _user_filter(self) -> Filter:
        images = self.filter.forth @ self.item_vectors
        return Filter.of(self.filter.back, images / np.linalg.norm(images, axis=0), self.alpha)


class GfCf(Recommender):
    """GF-CF: three-step walks, plus the smoothest patterns in who has what.

    score = r N'N + alpha r Di^-1/2 V V' Di^1/2, with V the leading `rank` right singular vectors of N
    """

    name = "gfcf"
    citation = "Shen et al., How powerful is graph convolution for recommendation?, CIKM 2021"
    grid = {"rank": (256, 64, 16), "alpha": (0.3, 1.0)}
    ranges = {"rank": Range(8, 512, log=True), "alpha": Range(0.03, 3.0, log=True)}

    rank: int = Field(256, ge=1, le=4096)
    alpha: float = Field(0.3, ge=0, le=1000)

    def fit(self, graph: Graph, seed: int) -> Fitted:
        table = self.table(graph)

        def item_vectors() -> np.ndarray:
            matrix = normalised(table.by_user, table.by_item)
            return singular_triples(matrix, self.rank, ROUNDS, np.random.default_rng(0))[2]

        vectors = reuse.shared("gfcf", graph, (self.rank, self.direction), item_vectors)
        return FilteredScores(table, vectors, self.alpha)

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        return FilteredScores(self.table(graph), arrays["item_vectors"], self.alpha)

    def memory(self, graph: Graph) -> int:
        return 2 * super().memory(graph) + 16 * sum(side_sizes(graph)) * self.rank

    def seconds(self, graph: Graph) -> float:
        return self.rank * (1e-8 * graph.edge_count + 6e-10 * self.rank * min(side_sizes(graph)))

    def row_seconds(self, graph: Graph) -> float:
        users, items = side_sizes(graph)
        walked = min(
            graph.adjacency.nnz, 2 * two_step_walks(graph) * graph.edge_count / max(users * items, 1)
        )
        return 1e-9 * walked + items * (2e-9 + 3e-11 * self.rank)

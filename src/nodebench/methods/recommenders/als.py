"""Weighted matrix factorisation, fitted by the `implicit` library."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from pydantic import Field
from scipy import sparse
from threadpoolctl import threadpool_limits

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods.contract import Fitted, Range
from nodebench.methods.recommenders._table import Recommender, Table, TableScores, side_sizes
from nodebench.methods.vectors import Embedding, row_dots


class Factors(TableScores):
    """Links score the product of a user's and an item's factors, and similarity is the factors' cosine."""

    def __init__(self, method: Als, table: Table, users: np.ndarray, items: np.ndarray) -> None:
        super().__init__(table)
        self.method, self.users, self.items = method, Embedding(users), Embedding(items)

    def items_after(self, histories: sparse.csr_array) -> np.ndarray:
        """Solve for each new user's factors, with every edge at the median weight."""
        vectors, alpha, users = self.items.vectors, self.method.alpha, []
        for own in np.split(vectors[histories.indices], histories.indptr[1:-1]):
            users.append(np.linalg.solve(self._gram + alpha * own.T @ own, (1 + alpha) * own.sum(axis=0)))
        return np.array(users, dtype=np.float32) @ vectors.T

    def items_for(self, users: np.ndarray) -> np.ndarray:
        return self.users.vectors[users] @ self.items.vectors.T

    def users_for(self, items: np.ndarray) -> np.ndarray:
        return self.items.vectors[items] @ self.users.vectors.T

    def items_like(self, items: np.ndarray) -> np.ndarray:
        return self.items.rows(items)

    def users_like(self, users: np.ndarray) -> np.ndarray:
        return self.users.rows(users)

    def cells(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return row_dots(self.users.vectors, self.items.vectors, users, items)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"users": self.users.vectors, "items": self.items.vectors}

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.items.vectors.T @ self.items.vectors + self.method.penalty * np.eye(self.method.dim)


class Als(Recommender):
    """Alternating least squares: a short vector for each user and item, whose products rebuild the table.

    minimise sum of c (has - x_u . y_i)^2 + penalty (|X|^2 + |Y|^2), with c = 1 + alpha log2(1 + weight / median)
    """

    name = "als"
    citation = "Hu, Koren and Volinsky, Collaborative filtering for implicit feedback datasets, ICDM 2008"
    grid = {"dim": (64, 32, 128), "alpha": (10, 3, 30)}
    ranges = {
        "dim": Range(8, 256, log=True),
        "alpha": Range(0.5, 100.0, log=True),
        "penalty": Range(0.1, 300.0, log=True),
    }
    uses_weights = True
    stochastic = True
    preloads = ("implicit.cpu.als",)

    dim: int = Field(64, ge=1, le=4096)
    alpha: float = Field(10, gt=0, le=10_000)
    """How much more an edge of median weight counts than a missing one."""

    penalty: float = Field(15, gt=0)
    iterations: int = Field(15, ge=1, le=1000)

    def fit(self, graph: Graph, seed: int) -> Fitted:
        from implicit.cpu.als import AlternatingLeastSquares

        table = self.table(graph)
        confidence = sparse.csr_matrix(table.by_user, copy=True)
        if confidence.nnz:
            relative = confidence.data.astype(np.float64) / np.median(confidence.data)
            confidence.data[:] = 1 + self.alpha * np.log2(1 + relative)
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(
                self.dim,
                self.penalty,
                iterations=self.iterations,
                num_threads=threads.count(),
                random_state=seed,
            )
            model.fit(confidence, show_progress=False)
        return Factors(self, table, model.user_factors, model.item_factors)

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        return Factors(self, self.table(graph), arrays["users"], arrays["items"])

    def memory(self, graph: Graph) -> int:
        return 2 * super().memory(graph) + 12 * sum(side_sizes(graph)) * self.dim

    def seconds(self, graph: Graph) -> float:
        per_factor = 6e-9 * graph.edge_count + 1e-9 * self.dim * sum(side_sizes(graph))
        return self.iterations * self.dim * per_factor

    def row_seconds(self, graph: Graph) -> float:
        return side_sizes(graph)[1] * (2e-9 + 3e-11 * self.dim)

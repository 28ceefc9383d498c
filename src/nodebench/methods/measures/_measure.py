"""What the link-based measures share."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Direction, Graph, compact
from nodebench.methods.contract import Answer, Fitted, Method, Range
from nodebench.resources import GB, memory_limit


def averaging(lists: sparse.sparray) -> sparse.csr_array:
    """Each non-empty row scaled to sum 1."""
    csr = compact(lists)
    sums = np.repeat(csr.sum(axis=1).astype(np.float32), np.diff(csr.indptr))
    return sparse.csr_array((np.divide(csr.data, sums, out=sums), csr.indices, csr.indptr), shape=csr.shape)


def sibling_pairs(out_degrees: np.ndarray) -> float:
    """Pairs of nodes, counted once for each in-neighbour that they share."""
    return float(np.square(out_degrees, dtype=np.float64).sum())


class Measure(Method):
    family = "measure"
    directions: ClassVar[tuple[Direction, ...]] = ("in", "out", "both")

    direction: Direction = "in"

    def in_lists(self, graph: Graph) -> sparse.csr_array:
        """Row a holds I(a), the in-neighbours of a under this setting's direction."""
        return compact(self.view(graph).adjacency.T)

    def link_counts(self, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        """Each node's number of in-links and of out-links under this setting, without orienting the graph."""
        if not graph.directed or self.direction == "both":
            return graph.degrees, graph.degrees
        ins = np.bincount(graph.adjacency.indices, minlength=graph.node_count)
        outs = np.diff(graph.adjacency.indptr)
        return (ins, outs) if self.direction == "in" else (outs, ins)

    def seconds(self, graph: Graph) -> float:
        """To arrange the neighbour lists."""
        return 0.001 + 3e-8 * graph.adjacency.nnz

    def require_memory(self, graph: Graph, advice: str) -> None:
        needed, limit = self.memory(graph), memory_limit()
        if needed > limit:
            raise NodebenchError(
                f"{self.name} needs {needed / GB:,.1f} GB on these {graph.node_count:,} nodes, "
                f"and the limit is {limit / GB:,.1f} GB (NODEBENCH_MEMORY_GB). {advice}"
            )


class IteratedMeasure(Measure):
    """A measure whose iterations are the steps of one fit."""

    steps = "iterations"
    ranges = {"decay": Range(0.2, 0.95)}
    joins_sides: ClassVar[bool] = False
    """Whether it counts paths of odd length, the only ones that join a user and an item."""

    iterations: int = Field(5, ge=1, le=200)
    decay: float = Field(0.8, gt=0, lt=1)

    @classmethod
    def obstacle(cls, graph: Graph, answer: Answer) -> str | None:
        if answer == "new_links" and graph.is_item is not None and not cls.joins_sides:
            return "it compares nodes by their neighbours, and a user and an item have none in common"
        return None

    @abstractmethod
    def fit_steps(self, graph: Graph, seed: int) -> Iterator[Fitted]: ...

    def fit(self, graph: Graph, seed: int) -> Fitted:
        return deque(self.fit_steps(graph, seed), maxlen=1).pop()

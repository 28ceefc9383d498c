"""What a method declares, and what its fit can answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Direction, Graph
from nodebench.methods.newcomer import Newcomer

type Rows = np.ndarray | sparse.csr_array
Curves = Mapping[str, Sequence[float]]

Answer = Literal["similar", "new_links", "vectors", "chances"]
"""What a fit gives: `rows`; `link_rows` and `pairs`; `vectors`; or each label's chance, learnt from training labels."""

# Scores are asked for in blocks of about this many, so that no n x n array appears.
BLOCK_CELLS = 1 << 23


def dense(rows: Rows) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


@dataclass(frozen=True)
class Range:
    """The values that a search may try. Two whole bounds give whole numbers."""

    low: float
    high: float
    log: bool = False


class Diverged(NodebenchError):
    """Training left the finite numbers or blew up. It is recorded with its curves, never as a score."""

    def __init__(self, message: str, curves: Curves) -> None:
        super().__init__(message)
        self.curves = curves


class Fitted(ABC):
    """A fitted method. Nodes are numbers 0..n-1 in int32 arrays; a higher score means more similar."""

    vectors: np.ndarray | None = None
    """One row per node, for methods that answer `vectors`."""

    curves: Curves = {}
    """Training curves by name, one value per epoch."""

    thread_safe = False
    """Whether several threads may ask for rows at once."""

    def __init__(self, node_count: int) -> None:
        self.node_count = node_count

    @abstractmethod
    def rows(self, queries: np.ndarray) -> Rows:
        """Each query's float32 score against every node, dense or CSR. Zero means unrelated."""

    def link_rows(self, sources: np.ndarray) -> Rows:
        """Each source's link score against every target. Override where links are not scored by similarity."""
        return self.rows(sources)

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Link scores that agree with `link_rows`. Override where a pair is cheaper than its row."""
        distinct, row_of = np.unique(sources, return_inverse=True)
        self.expect(len(distinct))
        order = np.argsort(row_of, kind="stable")
        sorted_rows = row_of[order]
        scores = np.zeros(len(sources), dtype=np.float32)
        for span in self.batches(distinct):
            first, last = np.searchsorted(sorted_rows, (span.start, span.stop))
            chosen = order[first:last]
            scores[chosen] = self.link_rows(distinct[span])[row_of[chosen] - span.start, targets[chosen]]
        return scores

    def chances(self, nodes: np.ndarray) -> np.ndarray:
        """Each node's chance of each training label, for methods that answer `chances`."""
        raise NotImplementedError

    def newcomer(self, node: Newcomer, answer: Answer) -> np.ndarray | None:
        """The one row that a node outside the graph would have: scores against every node, a vector, or chances.

        None leaves it to the general rule, a weighted mean over the known nodes most like it.
        """
        return None

    def batches(self, queries: np.ndarray) -> Iterator[slice]:
        """Slices of `queries` whose rows fit in a block. Override where rows are sparse."""
        size = max(32, BLOCK_CELLS // self.node_count // 32 * 32)
        return (slice(start, start + size) for start in range(0, len(queries), size))

    def expect(self, queries: int) -> None:  # noqa: B027 (an optional hook)
        """Told how many rows will be asked for next, so that a fit can choose its cheaper way."""

    def arrays(self) -> dict[str, np.ndarray]:
        """What `Method.restore` needs."""
        return {}


class Method(BaseModel, ABC):
    """A method at one setting: the fields are its parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]
    family: ClassVar[str] = "external"
    citation: ClassVar[str] = ""
    version: ClassVar[int | str] = 1
    """Part of every key: raise it when results change, and they are computed anew."""

    answers: ClassVar[tuple[Answer, ...]] = ("similar", "new_links")
    """It enters each task that asks for one of these."""

    tasks: ClassVar[tuple[str, ...] | None] = None
    """Names the tasks outright, in place of those that follow from `answers`."""

    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """The values that the `full` suite sweeps, apart from `direction` and `steps`."""

    ranges: ClassVar[Mapping[str, Range | Sequence[Any]]] = {}
    """What a study with time to spare searches: a range or a list of choices for each parameter."""

    ablation: ClassVar[Mapping[str, Any]] = {}
    """The parameters that switch its own contribution off. A study sets that form beside it."""

    directions: ClassVar[tuple[Direction, ...]] = ("both",)
    """What is swept on a directed graph. Methods defined on undirected graphs only have `both`."""

    uses_weights: ClassVar[bool] = False
    uses_features: ClassVar[bool] = False
    uses_labels: ClassVar[bool] = False
    """It is fitted once per split, on a graph with that split's `training_labels`."""

    stochastic: ClassVar[bool] = False
    lock_free: ClassVar[bool] = False
    """Threads race on shared vectors, so a seed repeats exactly on one thread only."""

    steps: ClassVar[str | None] = None
    """The parameter whose values 1, 2, ... all come out of one fit, through `fit_steps`."""

    preloads: ClassVar[tuple[str, ...]] = ()
    """Slow modules that `fit` imports. A trial imports them before its clock starts."""

    direction: Direction = "both"

    @field_validator("direction")
    @classmethod
    def _supported(cls, direction: Direction) -> Direction:
        if direction != "both" and direction not in cls.directions:
            raise ValueError(f"{cls.name} symmetrises the graph, so only `both` applies")
        return direction

    @classmethod
    def summary(cls) -> str:
        """What it is, in one line."""
        return (cls.__doc__ or "").strip().partition("\n")[0]

    @classmethod
    def obstacle(cls, graph: Graph, answer: Answer) -> str | None:
        """Why it cannot give this answer on this graph, as in "it needs the edges' times"; None if it can."""
        return None

    @classmethod
    def readable(cls, graph: Graph) -> Graph:
        """The graph without what the method does not read, so that its key need not depend on that."""
        features = graph.features if cls.uses_features else None
        labels = graph.training_labels if cls.uses_labels else None
        if features is graph.features and labels is graph.training_labels:
            return graph
        stripped = copy(graph)  # unlike `replace`, this keeps what the graph has worked out
        vars(stripped).update(features=features, training_labels=labels)
        return stripped

    @abstractmethod
    def fit(self, graph: Graph, seed: int) -> Fitted: ...

    def fit_steps(self, graph: Graph, seed: int) -> Iterator[Fitted]:
        """The fit after each step, valid until the next is asked for."""
        yield self.fit(graph, seed)

    def memory(self, graph: Graph) -> int:
        """Peak bytes of a fit and its queries, beyond the graph itself."""
        return 64 * graph.adjacency.nnz + 8 * min(BLOCK_CELLS, graph.node_count**2)

    def seconds(self, graph: Graph) -> float:
        """About how long a fit takes on one core. Its growth matters most: measured trials correct its scale."""
        return 2e-7 * graph.adjacency.nnz

    def row_seconds(self, graph: Graph) -> float:
        """About how long it takes to rank all nodes for one."""
        return 1e-8 * graph.node_count

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        """Rebuild a fit from its `arrays()`. A method that leaves this out is fitted again instead."""
        raise NotImplementedError

    @property
    def restorable(self) -> bool:
        return type(self).restore is not Method.restore

    def view(self, graph: Graph) -> Graph:
        """The graph as this setting reads it: oriented, and without weights unless it uses them."""
        return (graph if self.uses_weights else graph.unweighted()).oriented(self.direction)


def method_in(module: ModuleType) -> type[Method]:
    """The one method that a module defines."""
    found = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Method) and value.__module__ == module.__name__
        if "name" in vars(value)
    ]
    if len(found) != 1:
        raise NodebenchError(f"{module.__file__} must define one Method with a `name`, not {len(found)}.")
    return found[0]

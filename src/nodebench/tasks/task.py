"""What a task owns: its protocols, the winner's refit, the answers that it serves, and its wording."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from nodebench.blocks import Block
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted, Method
from nodebench.methods.contract import Answer
from nodebench.methods.newcomer import Newcomer
from nodebench.tables import Columns
from nodebench.tasks.protocol import Protocol

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Design:
    """What the suite and the options ask of a task's protocols. A task reads the fields that apply to it."""

    splits: int = 5
    sample: int | None = None
    """The most cases to test."""
    paper: bool = False
    kinds: Sequence[str] = ()
    """Kinds of split. Without any, the task chooses."""
    train_shares: Sequence[float] = (0.8,)


@dataclass(frozen=True)
class Scored:
    """One entry of a contest at its chosen setting, for a task to describe."""

    label: str
    method: str
    family: str
    params: Mapping[str, Any]
    protocol: Protocol
    metric: str
    value: float
    """The primary metric on the test data."""
    validation: float
    rows: pd.DataFrame
    """The test rows of `Protocol.evaluate`, with a `seed` column."""
    details: Mapping[str, pd.DataFrame]
    """The tables of `Protocol.details`, from the first test trial."""


@dataclass(frozen=True)
class Served:
    """A method fitted on all the data, and what the task's `refit` learnt on top of it."""

    dataset: Dataset
    fitted: Fitted
    learnt: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Query:
    nodes: np.ndarray
    top: int | None = None
    """None asks for the task's own default."""
    exclude: np.ndarray | None = None
    """Nodes that no list may hold."""
    among: np.ndarray | None = None
    """The only nodes that a list may hold."""


class Task(ABC):
    name: ClassVar[str]
    protocol: ClassVar[type[Protocol]]
    asks: ClassVar[tuple[Answer, ...]]
    """A method enters if it gives one of these."""

    chance: ClassVar[tuple[str, ...]] = ("random", "majority")
    """The baselines that know nothing. They are never published, and a winner must beat them."""

    question: ClassVar[str]
    """What a served model calls this task's question."""

    splits_cap: ClassVar[str | None] = None
    """The key of a suite's rule for large graphs that caps this task's splits."""

    title: ClassVar[str]
    explanation: ClassVar[str]
    """What its figures measure, for the report."""
    cases: ClassVar[str]
    """What it tests, in the plural."""
    metric_titles: ClassVar[Mapping[str, str]] = {}

    def admits(self, kind: type[Method]) -> bool:
        return self.name in kind.tasks if kind.tasks else any(answer in kind.answers for answer in self.asks)

    def obstacle(self, kind: type[Method], dataset: Dataset) -> str | None:
        """Why a method that enters this task cannot answer on this dataset."""
        asked = next((answer for answer in self.asks if answer in kind.answers), self.asks[0])
        return kind.obstacle(dataset.graph, asked)

    @abstractmethod
    def protocols(self, dataset: Dataset, design: Design) -> list[Protocol]:
        """Those that share a name form one contest."""

    def read_protocol(self, fields: Mapping[str, Any]) -> Protocol:
        """A protocol from its `model_dump()`. Override where a task has several classes of them."""
        return self.protocol(**fields)

    def serving_graph(self, dataset: Dataset) -> Graph:
        """What the winner is fitted on when it is published."""
        return dataset.graph

    def refit(self, dataset: Dataset, fitted: Fitted) -> Arrays:
        """What answering needs beside the fit. It is learnt once, and stored with the model."""
        return {}

    @abstractmethod
    def answer(self, served: Served, query: Query) -> Columns:
        """Rows that start with `node` and `rank`."""

    def answer_newcomer(self, served: Served, node: Newcomer, query: Query) -> Columns:
        """The rows of `answer`, without `node` and `side`, for a node outside the graph. `query.nodes` is empty."""
        raise NodebenchError(f"A model cannot answer `{self.question}` for a node that is not in its graph.")

    def exports(self, served: Served, top: int) -> dict[str, Columns]:
        """The answers for all nodes, by the stem of their file's name."""
        nodes = np.arange(served.dataset.graph.node_count, dtype=np.int32)
        return {self.question: self.answer(served, Query(nodes, top))}

    def metric_title(self, metric: str) -> str:
        return self.metric_titles.get(metric) or metric.replace("_", " ").capitalize()

    def protocol_title(self, protocol_name: str) -> str:
        return protocol_name

    def training_share(self, protocol_name: str) -> float | None:
        """In percent, where the task's contests differ only by it."""
        return None

    def findings(self, dataset: Dataset, ranked: Sequence[Scored]) -> list[str]:
        """Sentences that the verdict adds. `ranked` has every entry with a result, the winner first."""
        return []

    def blocks(self, dataset: Dataset, ranked: Sequence[Scored]) -> Iterator[Block]:
        """The task's own tables in the report."""
        return iter(())

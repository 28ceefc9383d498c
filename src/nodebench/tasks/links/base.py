"""What the two link protocols share."""

from abc import abstractmethod

import numpy as np
import pandas as pd
from pydantic import Field

from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted, Method
from nodebench.tasks import lists
from nodebench.tasks.links.kinds import Kind, Part
from nodebench.tasks.links.pairs import PairSplit
from nodebench.tasks.links.timeline import HIDDEN_SHARE
from nodebench.tasks.protocol import Protocol

FEWEST_CASES = 2


class LinkProtocol(Protocol):
    """One part of one split, with a fit of its own."""

    task = "links"
    seed_allowance = 1.5
    preloads = ("scipy.sparse.csgraph",)

    kind: Kind = "random"
    repeat: int = Field(0, ge=0)
    part: Part = "test"
    max_pairs: int | None = Field(None, ge=10)
    """Score at most this many of the hidden edges, and as many non-edges."""

    @property
    def name(self) -> str:
        return self.kind

    @property
    def split_number(self) -> int:
        return self.repeat

    def reads(self, dataset: Dataset) -> Dataset:
        return Dataset(dataset.graph, splits=dataset.splits)

    @abstractmethod
    def split(self, dataset: Dataset) -> PairSplit: ...

    def training_graph(self, dataset: Dataset) -> Graph:
        self.require(dataset)
        return self.split(dataset).training

    def obstacle(self, dataset: Dataset) -> str | None:
        count = len(dataset.splits)
        if self.kind == "given" and self.repeat >= count:
            return f"The dataset came with {count} link splits, so none has number {self.repeat}."
        return None

    def too_few_edges(self) -> str:
        which = {"connected": " outside a spanning forest", "temporal": " at distinct times"}.get(
            self.kind, ""
        )
        return (
            f"The graph has too few edges{which} to hide some for validation and others for testing, "
            "between nodes that keep an edge to learn from."
        )

    def too_few_non_edges(self) -> str:
        return "The graph has too few non-edges to score hidden edges against."

    def seconds(self, dataset: Dataset, method: Method) -> float:
        """As if pairs were scored through their sources' rows, which the slow methods do."""
        graph = dataset.graph
        pairs = min(HIDDEN_SHARE * graph.edge_count, self.max_pairs or graph.edge_count)
        return min(pairs, graph.node_count) * method.row_seconds(graph)

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        if self.part != "test" or self.repeat:
            return {}
        sources = np.unique(self.split(dataset).edges[:, 0])
        return {"examples": lists.examples(graph, fitted, sources, new_links=True)}

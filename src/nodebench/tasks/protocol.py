"""What all tasks share."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted, Method

PARTS = pd.CategoricalDtype(["validation", "test"])


class Protocol(BaseModel, ABC):
    """One way to evaluate a fit. The fields, with `version`, are part of a trial's key.

    `evaluate` returns one row per query, or per block of a split. Besides columns of its own, the table has
    `part` (`validation` or `test`), `repeat` (the split's number), `weight`, and one column per metric. A figure
    for a part or a split is the weighted mean of its rows.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: ClassVar[str]
    version: ClassVar[int] = 1
    metrics: ClassVar[tuple[str, ...]]
    """The first is the default primary metric."""

    unit: ClassVar[str] = "block"
    """The column whose values name a split's independent units."""

    stratum: ClassVar[str | None] = None
    """The column whose values have fixed shares of a figure, so that their differences are not sampling noise."""

    seed_allowance: ClassVar[float] = 1.0
    """The least variance assumed for a seed, as a multiple of the test cases' (set by benchmarks/calibration.py)."""

    preloads: ClassVar[tuple[str, ...]] = ()
    """Slow modules that evaluating imports. A trial imports them before its clock starts."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Results are compared only within one name: the split's kind, or the training share."""

    @property
    def overlap(self) -> float:
        """The share of one split's test cases that another split is expected to test too."""
        return 0.0

    @property
    def split_number(self) -> int | None:
        """The one split that it covers, with a fit of its own. None if one fit of the whole graph serves all."""
        return None

    @property
    def shares_fit(self) -> bool:
        """Whether its fit is of the whole graph, and so is stored for other tasks and the published model."""
        return self.split_number is None

    @property
    def takes_best_seed(self) -> bool:
        """Whether the best seed counts, as in some papers, in place of the mean."""
        return False

    def primary_metric(self, dataset: Dataset) -> str:
        """What decides, unless the suite names another."""
        return self.metrics[0]

    def notes(self, dataset: Dataset) -> list[str]:
        """What a reader should know of how this dataset was split."""
        return []

    def for_method(self, kind: type[Method]) -> list[Protocol]:
        """The protocols of a method's trials. One that reads training labels needs a trial per split."""
        return [self]

    def retests(self) -> list[Protocol]:
        """If it only validates: the protocols under which the chosen setting is then fitted again and tested."""
        return []

    def reads(self, dataset: Dataset) -> Dataset:
        """The parts of the dataset that its results depend on. An edit to any other leaves them standing."""
        return dataset

    def seconds(self, dataset: Dataset, method: Method) -> float:
        """About how long `evaluate` takes on one core, without the fit. It must not draw the split."""
        return min(dataset.graph.node_count, 1000) * method.row_seconds(dataset.graph)

    def obstacle(self, dataset: Dataset) -> str | None:
        """Why this dataset cannot support the protocol, or None if it can."""
        return None

    def training_graph(self, dataset: Dataset) -> Graph:
        """What a method may see. This also draws the split, so that no trial's clock pays for it."""
        self.require(dataset)
        return dataset.graph

    def require(self, dataset: Dataset) -> None:
        if obstacle := self.obstacle(dataset):
            raise NodebenchError(f"Cannot evaluate {self.task}: {obstacle}")

    @abstractmethod
    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame: ...

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        """Small tables for the report, such as example lists. No trial's clock pays for them."""
        return {}

    def summarise(self, table: pd.DataFrame) -> dict[str, dict[str, float]]:
        """Each part's value of each metric."""
        return {
            str(part): {name: float(np.average(rows[name], weights=rows["weight"])) for name in self.metrics}
            for part, rows in table.groupby("part", observed=True)
        }

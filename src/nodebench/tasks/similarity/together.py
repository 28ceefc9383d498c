"""More like this, without labels: do an item's most similar items turn up beside it in hidden users' histories?"""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted, Method
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks import hits, lists
from nodebench.tasks.hiding import with_entries
from nodebench.tasks.jackknife import block_count, block_rows, block_table
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.sampling import generator, places, sample
from nodebench.tasks.similarity.ties import hashed_ranks

HIDDEN_SHARE = 0.1
QUERIES_PER_USER = 3
FEW_TEST_USERS = 500
FEWEST_USERS = 2


class Together(Protocol):
    """A tenth of the users are hidden whole. A few of each one's items are queries, and should list its others."""

    task = "similarity"
    metrics = hits.METRICS
    seed_allowance = 1.5

    part: Literal["validation", "test"] = "test"
    repeat: int = Field(0, ge=0)
    folds: int = Field(1, ge=1, le=2)
    """How many disjoint sets of test users there are."""
    max_queries: int | None = Field(None, ge=10)

    @classmethod
    def validations(cls, graph: Graph, splits: int, max_queries: int | None) -> list[Protocol]:
        """Each costs a fit per setting, so only a graph with few users gets a second."""
        folds = 2 if HIDDEN_SHARE * len(_users(graph)) < FEW_TEST_USERS else 1
        return [
            cls(part="validation", repeat=repeat, folds=folds, max_queries=max_queries)
            for repeat in range(min(splits, folds))
        ]

    @property
    def name(self) -> str:
        return "co-occurrence"

    @property
    def split_number(self) -> int:
        return self.repeat

    def retests(self) -> list[Protocol]:
        repeats = range(self.folds if self.part == "validation" else 0)
        return [self.model_copy(update={"part": "test", "repeat": repeat}) for repeat in repeats]

    def notes(self, dataset: Dataset) -> list[str]:
        return [
            "There are no labels, so similar items are judged by hidden users: "
            "does the list of one of a user's items hold that user's other items?"
        ]

    def reads(self, dataset: Dataset) -> Dataset:
        return Dataset(dataset.graph)

    def obstacle(self, dataset: Dataset) -> str | None:
        if dataset.graph.is_item is None:
            return "Co-occurrence needs a user-item graph."
        parts = [self, *(each for each in self.retests() if isinstance(each, Together))]
        if min(_usable_users(each, dataset.graph) for each in parts) < FEWEST_USERS:
            return "The dataset has no labels, and too few users with several shared items to judge by those."
        return None

    def seconds(self, dataset: Dataset, method: Method) -> float:
        graph = dataset.graph
        queries = QUERIES_PER_USER * HIDDEN_SHARE * len(_users(graph))
        return min(queries, self.max_queries or queries) * (method.row_seconds(graph) + 2e-5)

    def training_graph(self, dataset: Dataset) -> Graph:
        self.require(dataset)
        return split(self, dataset.graph).training

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        self.require(dataset)
        drawn = split(self, dataset.graph)
        items, list_of_query = np.unique(drawn.wanted.queries, return_inverse=True)
        found, _ = top_neighbors(
            fitted, drawn.training, items, hits.LENGTH, tie_rank=hashed_ranks(dataset.graph)
        )
        users = len(np.unique(drawn.users))
        figures = drawn.wanted.figures(
            found[list_of_query], drawn.users[drawn.wanted.rows], block_count(self.part, users)
        )
        return block_table([block_rows(self.part, self.repeat, users, figures)])

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        if self.part != "test" or self.repeat:
            return {}
        items = split(self, dataset.graph).wanted.queries
        return {"examples": lists.examples(graph, fitted, items, tie_rank=hashed_ranks(dataset.graph))}


@dataclass(frozen=True)
class UserSplit:
    training: Graph
    wanted: hits.Wanted
    users: np.ndarray
    """For each query, the place of its user in a shuffle of the hidden ones."""


def _users(graph: Graph) -> np.ndarray:
    """Those with several items."""
    assert graph.is_item is not None
    return np.flatnonzero(~graph.is_item & (graph.degrees > 1))


@dataclass(frozen=True)
class _Hidden:
    gone: np.ndarray
    """Whether each node is a user whom training must not see."""
    owners: np.ndarray
    items: np.ndarray
    """The items of this part's users that some training user has too, beside their `owners`' places."""


@lru_cache(maxsize=4)
def _hidden(protocol: Together, graph: Graph) -> _Hidden:
    users = generator("together", "test").permutation(_users(graph))
    size = ceil(HIDDEN_SHARE * len(users))
    if protocol.part == "test":
        removed = hidden = users[protocol.repeat * size : (protocol.repeat + 1) * size]
    else:
        tested, rest = np.split(users, [protocol.folds * size])
        hidden = generator("together", protocol.repeat).permutation(rest)[: ceil(HIDDEN_SHARE * len(rest))]
        removed = np.concatenate([tested, hidden])
    gone = np.zeros(graph.node_count, dtype=bool)
    gone[removed] = True
    known = graph.degrees > np.bincount(graph.simple[removed].indices, minlength=graph.node_count)

    owners, items = graph.simple[hidden].tocoo().coords
    usable = known[items] & (np.bincount(owners, known[items])[owners] > 1)
    return _Hidden(gone, owners[usable], items[usable])


def _usable_users(protocol: Together, graph: Graph) -> int:
    return int(np.count_nonzero(np.bincount(_hidden(protocol, graph).owners)))


@lru_cache(maxsize=2)
def split(protocol: Together, graph: Graph) -> UserSplit:
    hidden, rng = _hidden(protocol, graph), generator("together", protocol.part, protocol.repeat)
    most_users = protocol.max_queries and protocol.max_queries // QUERIES_PER_USER
    chosen = np.isin(hidden.owners, sample(np.unique(hidden.owners), most_users, rng))
    owners, items = hidden.owners[chosen], hidden.items[chosen]

    place, counts = places(owners, rng)
    asked = np.flatnonzero(place < QUERIES_PER_USER)
    # A user's items lie together, so each query wants a run of them, apart from itself.
    rows = np.repeat(np.arange(len(asked)), counts[asked])
    steps = np.arange(len(rows)) - (np.cumsum(counts[asked]) - counts[asked])[rows]
    targets = np.searchsorted(owners, owners[asked])[rows] + steps
    others = targets != asked[rows]
    wanted = hits.Wanted(items[asked].astype(np.int32), rows[others], items[targets[others]])

    sources, ends = graph.adjacency.tocoo(copy=False).coords
    return UserSplit(with_entries(graph, ~(hidden.gone[sources] | hidden.gone[ends])), wanted, owners[asked])

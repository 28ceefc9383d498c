"""Similarity as retrieval: do a node's best-scoring neighbours share its label?"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse

from nodebench.graph import Dataset, Graph, Labels
from nodebench.kernels.pairs.lookup import entries_of
from nodebench.methods import Fitted, Method
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks import lists
from nodebench.tasks.protocol import PARTS, Protocol
from nodebench.tasks.sampling import generator, places, sample, strata
from nodebench.tasks.similarity.metrics import DEPTH, retrieval_metrics
from nodebench.tasks.similarity.ties import hashed_ranks

MOST_COLD_QUERIES = 1000
VALIDATION_SHARE = 0.3


class Similarity(Protocol):
    """Each member of a label is a query, and the label's other members are what it should find.

    A listed node whose label is not known counts as neither right nor wrong.
    The table has a row per query and label, with `node` (its number), `label` (its name) and `degree`.
    """

    task = "similarity"
    version = 2
    metrics = ("precision", "map", "recall", "f_score", "pres")
    unit = "node"
    stratum = "label"
    seed_allowance = 2.0

    paper: bool = False
    """As Hamedani and Kim: no validation, ties by number, an unlabelled node is wrong, a lone member scores 0."""

    max_queries: int | None = Field(None, ge=10)

    @property
    def name(self) -> str:
        return "paper" if self.paper else "held-out"

    @property
    def takes_best_seed(self) -> bool:
        return self.paper

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        assert dataset.labels is not None
        ties = None if self.paper else hashed_ranks(graph)
        tables = {"examples": lists.examples(graph, fitted, dataset.labels.labelled, tie_rank=ties)}
        if not self.paper and len(cold := _cold_rows(graph, dataset.labels)):
            known = _queries(self, dataset.graph, dataset.labels).known["test"]
            tables["cold"] = cold[["node"]].assign(**self._metrics(dataset, fitted, cold, known))
        return tables

    def obstacle(self, dataset: Dataset) -> str | None:
        if dataset.labels is None or not len(dataset.labels.labelled):
            return "The dataset has no labels, and similarity is judged by shared labels."
        if not _fellows(dataset.graph, dataset.labels.members.tocoo()).any():
            return "No two nodes share a label."
        if not self.paper and _queries(self, dataset.graph, dataset.labels).rows["part"].nunique() < 2:
            return (
                "Too few nodes with an edge share a label to keep some for validation and others for testing."
            )
        return None

    def seconds(self, dataset: Dataset, method: Method) -> float:
        labelled = len(dataset.labels.labelled) if dataset.labels else 0
        return min(labelled, self.max_queries or labelled) * (method.row_seconds(dataset.graph) + 2e-5)

    def notes(self, dataset: Dataset) -> list[str]:
        graph, labels = dataset.graph, dataset.labels
        if self.paper or labels is None or not (cold := int((graph.degrees[labels.labelled] == 0).sum())):
            return []
        return [f"Similarity is judged on nodes that have an edge. {cold:,} of the labelled nodes have none."]

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        self.require(dataset)
        queries = _queries(self, dataset.graph, dataset.labels)
        tables = [
            rows.assign(**self._metrics(dataset, fitted, rows, queries.known[str(part)]))
            for part, rows in queries.rows.groupby("part", observed=True)
        ]
        return pd.concat(tables).sort_index().drop(columns="relevant")

    def _metrics(
        self, dataset: Dataset, fitted: Fitted, rows: pd.DataFrame, known: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Of the rows' lists, when only the labels of the `known` nodes may be read."""
        assert dataset.labels is not None
        graph, members = dataset.graph, dataset.labels.members
        ties = None if self.paper else hashed_ranks(graph)
        nodes, list_of_row = np.unique(rows["node"].to_numpy(), return_inverse=True)
        found = np.full((len(nodes), DEPTH + 1), -1, dtype=np.int32)
        found[:, : min(DEPTH, graph.node_count)] = top_neighbors(fitted, graph, nodes, DEPTH, tie_rank=ties)[
            0
        ]
        # A full list without a known label is judged by the first known node beyond it.
        blind = (found[:, DEPTH - 1] >= 0) & ~known[found[:, :DEPTH]].any(axis=1)
        if blind.any():
            among = np.flatnonzero(known)
            found[blind, DEPTH:] = top_neighbors(fitted, graph, nodes[blind], 1, tie_rank=ties, among=among)[
                0
            ]

        found, labels = found[list_of_row], rows["label"].cat.codes.to_numpy()
        seen = (found >= 0) & known[found]
        hits = seen & (entries_of(members, np.maximum(found, 0), labels[:, None]) >= 0)
        relevant = rows["relevant"].to_numpy()
        return retrieval_metrics(hits, seen, (found >= 0).sum(axis=1), relevant, relevant / known.sum())


@dataclass(frozen=True)
class _Queries:
    rows: pd.DataFrame
    """With `relevant`, the number of the label's other known members."""
    known: dict[str, np.ndarray]
    """The nodes whose labels each part may read."""


def _fellows(graph: Graph, memberships: sparse.coo_array, known: np.ndarray | None = None) -> np.ndarray:
    """For each membership, the label's other known members; in a user-item graph, those on the same side."""
    nodes, labels = memberships.coords
    groups = 2 * labels.astype(np.int64) + (0 if graph.is_item is None else graph.is_item[nodes])
    return np.bincount(groups, None if known is None else known[nodes])[groups].astype(np.int64) - 1


def _validation_nodes(graph: Graph, memberships: sparse.coo_array) -> np.ndarray:
    """30% of each label. A query needs a fellow, so a label of two or three goes to one part whole."""
    nodes, labels = (side[_fellows(graph, memberships) > 0] for side in memberships.coords)
    usable, row = np.unique(nodes, return_inverse=True)
    rarest = strata(sparse.csr_array((np.ones(len(row)), (row, labels))))
    groups = 2 * rarest + (0 if graph.is_item is None else graph.is_item[usable])
    rng = generator("similarity", "validation")
    place, size = places(groups, rng)
    chosen = (size >= 4) & (place < np.maximum(2, np.round(VALIDATION_SHARE * size)))
    small = rng.permutation(np.unique(groups[size < 4]))
    chosen |= np.isin(groups, small[: round(VALIDATION_SHARE * len(small))])
    return np.isin(np.arange(graph.node_count), usable[chosen])


@lru_cache(maxsize=2)
def _queries(protocol: Similarity, graph: Graph, labels: Labels) -> _Queries:
    memberships = labels.members.tocoo()
    nodes, label = memberships.coords
    in_validation = (
        np.zeros(graph.node_count, bool) if protocol.paper else _validation_nodes(graph, memberships)
    )
    validating = in_validation[nodes]
    relevant = np.where(validating, _fellows(graph, memberships, in_validation), _fellows(graph, memberships))
    keep = ((relevant > 0) & (graph.degrees[nodes] > 0)) | protocol.paper

    askers = np.unique(nodes[keep])
    if protocol.max_queries is not None and len(askers) > protocol.max_queries:
        rng, held = generator("similarity", "sample"), in_validation[askers]
        first = sample(askers[held], round(VALIDATION_SHARE * protocol.max_queries), rng)
        askers = np.union1d(first, sample(askers[~held], protocol.max_queries - len(first), rng))
        keep &= np.isin(nodes, askers)

    nodes, label, validating = nodes[keep], label[keep], validating[keep]
    groups = 2 * label + validating
    rows = pd.DataFrame(
        {
            "part": pd.Categorical(np.where(validating, "validation", "test"), dtype=PARTS),
            "repeat": np.zeros(len(nodes), dtype=np.int32),
            "node": nodes.astype(np.int32),
            "label": pd.Categorical.from_codes(label, pd.Index(labels.names)),
            "degree": graph.degrees[nodes],
            "weight": 1 / np.bincount(groups)[groups],
            "relevant": relevant[keep],
        }
    )
    known = np.diff(labels.members.indptr).astype(bool) | protocol.paper
    return _Queries(rows, {"validation": in_validation, "test": known})


def _cold_rows(graph: Graph, labels: Labels) -> pd.DataFrame:
    """A sample of the queries that have no edge."""
    memberships = labels.members.tocoo()
    (nodes, label), relevant = memberships.coords, _fellows(graph, memberships)
    cold = np.flatnonzero((graph.degrees[nodes] == 0) & (relevant > 0))
    cold = sample(cold, MOST_COLD_QUERIES, generator("similarity", "cold"))
    names = pd.Categorical.from_codes(label[cold], pd.Index(labels.names))
    return pd.DataFrame({"node": nodes[cold], "label": names, "relevant": relevant[cold]})

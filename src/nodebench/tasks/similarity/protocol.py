"""Similarity as retrieval: do a node's best-scoring neighbours share its label?"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import sparse

from nodebench.graph import Dataset, Graph, Labels
from nodebench.methods import Fitted
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks import lists
from nodebench.tasks.protocol import PARTS, Protocol
from nodebench.tasks.sampling import generator, places, sample, strata

CUTOFFS = np.array([5, 10, 15, 20, 25, 30])
DEPTH = int(CUTOFFS[-1])
VALIDATION_SHARE = 0.3


class Similarity(Protocol):
    """Each member of a label is a query, and the label's other members are what it should find.

    The table has a row per query and label, with `node` (its number), `label` (its name) and `degree`.
    """

    task = "similarity"
    metrics = ("precision", "map", "recall", "f_score", "pres")
    unit = "node"
    stratum = "label"
    seed_allowance = 2.0

    paper: bool = False
    """As Hamedani and Kim: no validation part, ties by node number, and a one-member label scores 0."""

    max_queries: int | None = Field(None, ge=10)

    @property
    def name(self) -> str:
        return "paper" if self.paper else "held-out"

    @property
    def takes_best_seed(self) -> bool:
        return self.paper

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        return {"examples": lists.examples(dataset, graph, fitted, new_links=False)}

    def obstacle(self, dataset: Dataset) -> str | None:
        if dataset.labels is None or not len(dataset.labels.labelled):
            return "The dataset has no labels, and similarity is judged by shared labels."
        if not _fellows(dataset.graph, dataset.labels.members.tocoo()).any():
            return "No two nodes share a label."
        if not self.paper and _queries(self, dataset.graph, dataset.labels).rows["part"].nunique() < 2:
            return "Too few nodes share a label to keep some for validation and others for testing."
        return None

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        self.require(dataset)
        queries = _queries(self, dataset.graph, dataset.labels)
        lists, _ = top_neighbors(fitted, dataset.graph, queries.nodes, DEPTH, tie_rank=queries.tie_rank)
        found = lists[queries.list_of_row]
        shared = queries.members[found.ravel(), np.repeat(queries.labels, found.shape[1])].reshape(
            found.shape
        )
        hidden = (queries.rows["part"] == "validation").to_numpy()[:, None] & ~queries.in_validation[found]
        hits = np.zeros((len(found), DEPTH), dtype=bool)
        hits[:, : found.shape[1]] = (shared > 0) & (found >= 0) & ~hidden
        return queries.rows.assign(**retrieval_metrics(hits, queries.relevant))


def retrieval_metrics(hits: np.ndarray, relevant: np.ndarray) -> dict[str, np.ndarray]:
    """Each list's metrics, averaged over the cut-offs. `hits[i, r]` says whether rank r + 1 is relevant."""
    ranks = np.arange(1, DEPTH + 1)
    within = (ranks[:, None] <= CUTOFFS).astype(np.float64)
    found = hits @ within
    wanted = np.maximum(relevant, 1)[:, None].astype(np.float64)
    # PRES's mean rank, with the missed ones placed last, reduces to the hits' lead over those places.
    lead = found * CUTOFFS + found * (found + 1) / 2 - (hits * ranks) @ within
    at_cutoffs = {
        "precision": found / CUTOFFS,
        "map": (hits * hits.cumsum(axis=1) / ranks) @ within / wanted,
        "recall": found / wanted,
        "f_score": 2 * found / (CUTOFFS + wanted),
        "pres": lead / (wanted * CUTOFFS),
    }
    return {name: values.mean(axis=1).astype(np.float32) for name, values in at_cutoffs.items()}


@dataclass(frozen=True)
class _Queries:
    rows: pd.DataFrame
    labels: np.ndarray
    relevant: np.ndarray
    nodes: np.ndarray
    list_of_row: np.ndarray
    members: sparse.csr_array
    in_validation: np.ndarray
    tie_rank: np.ndarray | None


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


def _hashed_ranks(graph: Graph) -> np.ndarray:
    """Ids often follow labels, so their order must not break ties."""
    hashes = pd.util.hash_array(graph.ids, hash_key="nodebench ties 1", categorize=False)
    return np.argsort(np.argsort(hashes, kind="stable")).astype(np.int32)


@lru_cache(maxsize=2)
def _queries(protocol: Similarity, graph: Graph, labels: Labels) -> _Queries:
    memberships = labels.members.tocoo()
    nodes, label = memberships.coords
    in_validation = (
        np.zeros(graph.node_count, bool) if protocol.paper else _validation_nodes(graph, memberships)
    )
    validating = in_validation[nodes]
    relevant = np.where(validating, _fellows(graph, memberships, in_validation), _fellows(graph, memberships))
    keep = (relevant > 0) | protocol.paper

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
        }
    )
    tie_rank = None if protocol.paper else _hashed_ranks(graph)
    list_of_row = np.searchsorted(askers, nodes)
    return _Queries(rows, label, relevant[keep], askers, list_of_row, labels.members, in_validation, tie_rank)

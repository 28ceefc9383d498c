"""Link prediction: hide some edges, fit on the rest, and score the hidden ones against non-edges."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field

from nodebench.graph import Dataset, Graph
from nodebench.methods import Diverged, Fitted
from nodebench.tasks import lists
from nodebench.tasks.jackknife import block_count, block_of, block_rows, block_table, whole_and_rests
from nodebench.tasks.links.pairs import RIVALS
from nodebench.tasks.links.splits import HIDDEN_SHARE, LinkSplit, hidden, link_split
from nodebench.tasks.protocol import Protocol

SplitKind = Literal["random", "connected", "temporal", "given"]
KINDS = get_args(SplitKind)
FEWEST_PAIRS = 2
HITS_AT = 5


class Links(Protocol):
    """One part of one split. `test` trains on all but the test edges; `validation` hides a tenth of those too."""

    task = "links"
    metrics = ("auc", "average_precision", "mrr", "hits_at_5")
    seed_allowance = 1.5
    preloads = ("scipy.sparse.csgraph",)

    kind: SplitKind = "random"
    repeat: int = Field(0, ge=0)
    part: Literal["validation", "test"] = "test"
    max_pairs: int | None = Field(None, ge=10)
    """Score at most this many of the hidden edges, and as many non-edges."""

    @property
    def name(self) -> str:
        return self.kind

    @property
    def overlap(self) -> float:
        return HIDDEN_SHARE

    @property
    def split_number(self) -> int:
        return self.repeat

    def retests(self) -> list[Protocol]:
        return [self.model_copy(update={"part": "test"})] if self.part == "validation" else []

    def reads(self, dataset: Dataset) -> Dataset:
        return Dataset(dataset.graph, splits=dataset.splits)

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        if self.part != "test" or self.repeat:
            return {}
        return {"examples": lists.examples(dataset, graph, fitted, new_links=True)}

    def obstacle(self, dataset: Dataset) -> str | None:
        if self.kind == "temporal" and dataset.graph.times is None:
            return "The edges have no times, which a temporal split needs."
        if self.kind == "temporal" and self.repeat:
            return "There is only one temporal split, so it cannot be repeated."
        if self.kind == "given" and self.repeat >= len(dataset.splits):
            return (
                f"The dataset came with {len(dataset.splits)} link splits, so none has number {self.repeat}."
            )
        chosen = hidden(dataset, self.kind, self.repeat)
        if min(map(len, chosen.edges.values())) < FEWEST_PAIRS:
            which = {"connected": " outside a spanning forest", "temporal": " at distinct times"}.get(
                self.kind, ""
            )
            return f"The graph has too few edges{which} to hide some for validation and others for testing."
        if min(map(len, chosen.non_edges.values())) < FEWEST_PAIRS:
            return "The graph has too few non-edges to score hidden edges against."
        return None

    def split(self, dataset: Dataset) -> LinkSplit:
        self.require(dataset)
        return link_split(dataset, self.kind, self.repeat, self.part, self.max_pairs)

    def training_graph(self, dataset: Dataset) -> Graph:
        return self.split(dataset).training

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        split = self.split(dataset)
        row, column = np.nonzero(split.rivals >= 0)
        rival_pairs = np.column_stack([split.edges[split.ranked[row], 0], split.rivals[row, column]])
        # One call, so that a method that scores by rows computes each source's row once.
        scores = fitted.pairs(*np.concatenate([split.edges, split.non_edges, rival_pairs]).T.copy())
        if np.isnan(scores).any():
            raise Diverged("Some link scores are not numbers.", fitted.curves)
        edges, non_edges, scored = np.split(scores, np.cumsum([len(split.edges), len(split.non_edges)]))
        rivals = np.full(split.rivals.shape, np.nan)
        rivals[row, column] = scored

        cases = min(len(edges), len(non_edges))
        blocks = block_count(self.part, cases)
        figures = _separation(edges, non_edges, blocks) | _ranking(edges[split.ranked], rivals, blocks)
        return block_table([block_rows(self.part, self.repeat, cases, figures)])


def _separation(edges: np.ndarray, non_edges: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """AUC, with a tie as a half, and average precision."""
    levels, level_of = np.unique(-np.concatenate([edges, non_edges]), return_inverse=True)

    def counts(levels_of_kind: np.ndarray) -> np.ndarray:
        cells = block_of(len(levels_of_kind), blocks) * len(levels) + levels_of_kind
        return whole_and_rests(np.bincount(cells, minlength=blocks * len(levels)).reshape(blocks, -1))

    true, false = counts(level_of[: len(edges)]), counts(level_of[len(edges) :])
    true_so_far, false_so_far = true.cumsum(axis=1), false.cumsum(axis=1)
    all_true, all_false = true_so_far[:, -1], false_so_far[:, -1]
    precision = true_so_far / np.maximum(true_so_far + false_so_far, 1)
    return {
        "auc": np.vecdot(false, 2 * true_so_far - true) / (2 * all_true * all_false),
        "average_precision": np.vecdot(true, precision) / all_true,
    }


def _ranking(edges: np.ndarray, rivals: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """Each edge's rank among its rivals (NaN where missing), averaged over every order of the ties."""
    ahead = (rivals > edges[:, None]).sum(axis=1)
    level = (rivals == edges[:, None]).sum(axis=1) + 1
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, RIVALS + 2))])
    per_edge = {
        "mrr": (harmonic[ahead + level] - harmonic[ahead]) / level,
        "hits_at_5": np.clip((HITS_AT - ahead) / level, 0, 1),
    }
    block = block_of(len(edges), blocks)
    sizes = whole_and_rests(np.bincount(block))
    return {name: whole_and_rests(np.bincount(block, values)) / sizes for name, values in per_edge.items()}

"""Node classification: how well does a linear model read the labels from a method's vectors?"""

from functools import lru_cache
from math import ceil

import numpy as np
import pandas as pd
from pydantic import Field

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Labels
from nodebench.methods import Diverged, Fitted
from nodebench.tasks.classify.logistic import fit_classifier
from nodebench.tasks.jackknife import block_count, block_of, block_rows, block_table, whole_and_rests
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.sampling import generator, places, sample, strata

FOLDS = 3
ENOUGH_VALIDATED = 1000
"""Further folds are left out once this many nodes are validated."""

Split = tuple[np.ndarray, np.ndarray]


class Classify(Protocol):
    """Stratified splits of the labelled nodes, the same for every method."""

    task = "classify"
    metrics = ("micro_f1", "macro_f1")
    seed_allowance = 0.25
    preloads = ("scipy.optimize",)

    train_share: float = Field(0.8, gt=0, lt=1)
    repeats: int = Field(20, ge=1)
    paper: bool = False
    """As Chen et al.: no validation part."""

    max_nodes: int | None = Field(None, ge=10)

    @property
    def name(self) -> str:
        return f"train-{100 * self.train_share:g}"

    @property
    def overlap(self) -> float:
        return 1 - self.train_share

    def obstacle(self, dataset: Dataset) -> str | None:
        if dataset.labels is None or not len(dataset.labels.labelled):
            return "The dataset has no labels to predict."
        _, truth, splits = _splits(self, dataset.labels)
        sizes = truth.sum(axis=0)
        if (sizes == len(truth)).all():
            return "All labelled nodes have the same labels, so there is nothing to tell apart."
        if sizes.max() < 2:
            return "No two nodes share a label."
        train, test = splits[0]
        if len(train) < FOLDS or len(test) < 2:
            return f"{len(truth)} labelled nodes are too few to train on {self.train_share:.0%} and test on the rest."
        return None

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        self.require(dataset)
        if fitted.vectors is None:
            raise NodebenchError("Cannot evaluate classify: the method gives no vectors.")
        nodes, truth, splits = _splits(self, dataset.labels)
        vectors = fitted.vectors[nodes]
        if not np.isfinite(vectors).all():
            raise Diverged("Some vectors are not finite.", fitted.curves)

        def rows(part: str, repeat: int, folds: list[Split]) -> dict[str, np.ndarray]:
            guesses = np.concatenate([_predict(vectors, truth, *fold) for fold in folds])
            actual = truth[np.concatenate([asked for _, asked in folds])]
            figures = _f1(actual, guesses, block_count(part, len(actual)))
            return block_rows(part, repeat, len(actual), figures)

        table = [rows("test", repeat, [split]) for repeat, split in enumerate(splits)]
        if not self.paper:
            table += [rows("validation", repeat, _folds(train)) for repeat, (train, _) in enumerate(splits)]
        return block_table(table)


@lru_cache(maxsize=8)
def _splits(protocol: Classify, labels: Labels) -> tuple[np.ndarray, np.ndarray, list[Split]]:
    """The nodes used, their labels, and each repeat's training and test positions among them."""
    nodes = sample(labels.labelled, protocol.max_nodes, generator("classify", "sample"))
    members = labels.members[nodes]
    groups = strata(members)
    count = round(protocol.train_share * len(nodes))
    splits = []
    for repeat in range(protocol.repeats):
        rng = generator("classify", repeat)
        place, size = places(groups, rng)
        # Each label's members are spread evenly along the order, so any cut of it is stratified.
        order = np.argsort((place + rng.random(members.shape[1])[groups]) / size, kind="stable")
        train = order[:count]
        splits.append((train[np.argsort(groups[train], kind="stable")], rng.permutation(order[count:])))
    return nodes, (members[:, np.unique(members.indices)] > 0).toarray(), splits


def _folds(train: np.ndarray) -> list[Split]:
    """Training nodes are sorted by label, so dealing them out in turn is stratified."""
    fold_of = np.arange(len(train)) % FOLDS
    count = min(FOLDS, ceil(ENOUGH_VALIDATED * FOLDS / len(train)))
    return [(train[fold_of != fold], train[fold_of == fold]) for fold in range(count)]


def _predict(vectors: np.ndarray, truth: np.ndarray, train: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Each asked node gets its best-scoring labels, as many as it really has."""
    scores = fit_classifier(vectors[train], truth[train]).scores(vectors[asked])
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    return ranks < truth[asked].sum(axis=1, keepdims=True)


def _f1(truth: np.ndarray, guesses: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """Macro-F1 averages over the labels that these nodes have or are given."""
    starts = np.searchsorted(block_of(len(truth), blocks), np.arange(blocks))
    right, actual, given = (
        whole_and_rests(np.add.reduceat(cells, starts, dtype=np.int64))
        for cells in (truth & guesses, truth, guesses)
    )
    both = actual + given
    return {
        "micro_f1": 2 * right.sum(axis=1) / both.sum(axis=1),
        "macro_f1": (2 * right / np.maximum(both, 1)).sum(axis=1) / (both > 0).sum(axis=1),
    }

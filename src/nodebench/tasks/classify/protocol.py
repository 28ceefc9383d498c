"""Node classification: how well are hidden labels predicted?

A supervised method is fitted once for each round of `splits`. Any other is fitted once, and a logistic regression
learns each round's labels from its vectors.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from nodebench.graph import Dataset, Graph, Labels, NodeSplit
from nodebench.methods import Fitted, Method
from nodebench.methods.supervised import Chances, showing
from nodebench.tasks.classify import metrics, splits
from nodebench.tasks.classify.rule import MAX_EXAMPLES, Rule, classifier_for, has_several, log_odds
from nodebench.tasks.classify.splits import Round
from nodebench.tasks.jackknife import block_count, block_rows, block_table
from nodebench.tasks.protocol import Protocol

LEAST_TRAINING = 3
RARE = 0.25
"""Of two classes, one with less than this share of the labelled nodes is rare."""

GIVEN = "given"
MOST_CONFUSIONS = 2000

Part = Literal["validation", "test"]
Figures = dict[str, np.ndarray]


def labels_of(dataset: Dataset) -> Labels:
    assert dataset.labels is not None
    return dataset.labels


def label_sizes(labels: Labels) -> np.ndarray:
    return np.bincount(labels.members.indices, minlength=len(labels.names))


class Given(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    overlap: float
    has_validation: bool
    """Then one fit is both validated and tested."""


class Classify(Protocol):
    """Stratified splits of the labelled nodes, or the dataset's own, the same for every method."""

    task = "classify"
    version = 2
    metrics: ClassVar[tuple[str, ...]] = ("micro_f1", "macro_f1")
    seed_allowance = 0.25
    preloads = ("scipy.optimize",)

    train_share: float = Field(0.8, gt=0, lt=1)
    repeats: int = Field(20, ge=1)
    """The validation draws; or, with `paper` or `given`, the splits."""

    paper: bool = False
    """As Chen et al.: no validation, and each node is given as many labels as it has."""

    max_nodes: int | None = Field(None, ge=10)
    test_rounds: int = Field(1, ge=1)
    """How many disjoint test folds are set aside."""

    given: Given | None = None
    """If set, the dataset's own splits are used."""

    only: tuple[Part, int] | None = None
    """For a supervised method, the one round that it covers: the first part that it asks about, and its number."""

    @property
    def name(self) -> str:
        return GIVEN if self.given else f"train-{100 * self.train_share:g}"

    @property
    def overlap(self) -> float:
        if self.given:
            return self.given.overlap
        return 1 - self.train_share if self.paper else 0.0

    @property
    def split_number(self) -> int | None:
        return self.only[1] if self.only else None

    def for_method(self, kind: type[Method]) -> list[Protocol]:
        if not kind.uses_labels:
            return [self]
        return [
            self._narrowed("test" if self.paper else "validation", number) for number in range(self.repeats)
        ]

    def retests(self) -> list[Protocol]:
        if not self.only or self.only[0] == "test" or (self.given and self.given.has_validation):
            return []
        numbers = [self.only[1]] if self.given else range(self.test_rounds)
        return [self._narrowed("test", number) for number in numbers]

    def _narrowed(self, part: Part, number: int) -> Classify:
        """A round does not depend on how many others there are, so its results outlast a change of `--splits`."""
        return self.model_copy(update={"only": (part, number), "repeats": 1})

    def reads(self, dataset: Dataset) -> Dataset:
        return Dataset(dataset.graph, dataset.labels, node_splits=dataset.node_splits if self.given else ())

    def obstacle(self, dataset: Dataset) -> str | None:
        if dataset.labels is None or not len(dataset.labels.labelled):
            return "The dataset has no labels to predict."
        count, sizes = len(dataset.labels.labelled), label_sizes(dataset.labels)
        if (sizes[sizes > 0] == count).all():
            return "All labelled nodes have the same labels, so there is nothing to tell apart."
        if sizes.max() < 2:
            return "No two nodes share a label."
        for number, split in enumerate(dataset.node_splits if self.given else (), start=1):
            train, _, test = splits.labelled_parts(dataset.labels, split)
            if len(train) < LEAST_TRAINING or len(test) < 2:
                return f"Node split {number} has {len(train)} labelled training and {len(test)} test nodes: too few."
        trained = round(self.train_share * count)
        if not self.given and (trained < LEAST_TRAINING or count - trained < 2):
            return (
                f"{count} labelled nodes are too few to train on {self.train_share:.0%} and test on the rest."
            )
        return None

    def notes(self, dataset: Dataset) -> list[str]:
        if not self.given:
            return []
        return [f"Classification uses the dataset's {len(dataset.node_splits)} node split(s), as they are."]

    def seconds(self, dataset: Dataset, method: Method) -> float:
        labels = labels_of(dataset)
        cells = min(len(labels.labelled), MAX_EXAMPLES) * max(len(labels.names), 8)
        if self.only:
            return 0.02 + 5e-7 * cells
        return (self.repeats + self.test_rounds) * (0.02 + 1e-8 * cells * (200 + getattr(method, "dim", 64)))

    def rounds(self, dataset: Dataset) -> list[Round]:
        self.require(dataset)
        repeats = self.only[1] + 1 if self.only else self.repeats
        whole = self.model_copy(update={"only": None, "repeats": repeats})
        rounds = _rounds(whole, labels_of(dataset), dataset.node_splits if self.given else ())
        return [each for each in rounds if self.only in (None, (next(iter(each.asked)), each.number))]

    def training_graph(self, dataset: Dataset) -> Graph:
        rounds = self.rounds(dataset)
        return showing(dataset.graph, labels_of(dataset), rounds[0].train) if self.only else dataset.graph

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        table = []
        for each in self.rounds(dataset):
            for part, (truth, scores, guesses) in self.predictions(dataset, fitted, each).items():
                figures = self.figures(dataset, truth, scores, guesses, block_count(part, len(truth)))
                table.append(block_rows(part, each.number, len(truth), figures))
        return block_table(table)

    def predictions(
        self, dataset: Dataset, fitted: Fitted, each: Round
    ) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """By part: the nodes' labels, their scores, and the labels that they are given."""
        labels, found = labels_of(dataset), {}
        rule = None if self.paper else Rule.learn(fitted, labels, each.train)
        for part, nodes in each.asked.items():
            truth = (labels.members[nodes] > 0).toarray()
            if rule:
                scores = rule.chances(fitted, nodes)
                found[part] = truth, scores, rule.chosen(scores)
            else:
                scores = log_odds(fitted, classifier_for(fitted, labels, each.train), nodes)
                found[part] = truth, scores, metrics.as_many_as_known(scores, truth)
        return found

    def figures(
        self, dataset: Dataset, truth: np.ndarray, scores: np.ndarray, guesses: np.ndarray, blocks: int
    ) -> Figures:
        return metrics.f1(truth, guesses, blocks)

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        """What the fit read; and on the first test nodes, how often each label was right, and mistaken for which."""
        tested = next((each for each in self.rounds(dataset) if "test" in each.asked), None)
        if tested is None or self.paper:
            return {}
        truth, _, guesses = self.predictions(dataset, fitted, tested)["test"]
        own = fitted if isinstance(fitted, Chances) else None
        reads = {
            "features": [own.reads_features if own else graph.features is not None],
            "edges": [own.reads_edges if own else True],
        }
        counts = {
            "actual": truth.sum(axis=0),
            "given": guesses.sum(axis=0),
            "right": (truth & guesses).sum(axis=0),
        }
        tables = {"reads": pd.DataFrame(reads), "labels": pd.DataFrame(counts).reset_index(names="label")}
        if not has_several(labels_of(dataset)):
            pairs = pd.DataFrame({"actual": truth.argmax(axis=1), "given": guesses.argmax(axis=1)})
            tables["confusion"] = pairs.value_counts().head(MOST_CONFUSIONS).reset_index(name="nodes")
        return tables


@lru_cache(maxsize=4)
def _rounds(protocol: Classify, labels: Labels, given: tuple[NodeSplit, ...]) -> list[Round]:
    if protocol.given:
        return splits.given(labels, given)
    drawing = (labels, protocol.train_share, protocol.repeats, protocol.max_nodes)
    return splits.published(*drawing) if protocol.paper else splits.drawn(*drawing, protocol.test_rounds)


class OneLabel(Classify):
    """Each node has one label."""

    metrics: ClassVar[tuple[str, ...]] = (*Classify.metrics, "accuracy")

    labelling: str = "one"

    def figures(
        self, dataset: Dataset, truth: np.ndarray, scores: np.ndarray, guesses: np.ndarray, blocks: int
    ) -> Figures:
        return metrics.f1(truth, guesses, blocks) | metrics.accuracy(truth, guesses, blocks)


class TwoClasses(OneLabel):
    """Each node has one of two labels. The rarer one is what is looked for."""

    metrics: ClassVar[tuple[str, ...]] = (*OneLabel.metrics, "auc", "average_precision")

    labelling: str = "two"

    @staticmethod
    def rarer(labels: Labels) -> tuple[int, float]:
        """The label, and its share."""
        sizes = label_sizes(labels)
        label = int(np.where(sizes > 0, sizes, np.inf).argmin())
        return label, float(sizes[label] / sizes.sum())

    def primary_metric(self, dataset: Dataset) -> str:
        return "average_precision" if self.rarer(labels_of(dataset))[1] < RARE else "micro_f1"

    def figures(
        self, dataset: Dataset, truth: np.ndarray, scores: np.ndarray, guesses: np.ndarray, blocks: int
    ) -> Figures:
        label, _ = self.rarer(labels_of(dataset))
        ranked = metrics.ranking(truth[:, label], scores[:, label], blocks)
        return super().figures(dataset, truth, scores, guesses, blocks) | ranked


class SeveralLabels(OneLabel):
    """Some nodes have several labels. The papers' figures, which know how many, come second."""

    metrics: ClassVar[tuple[str, ...]] = (*OneLabel.metrics, "micro_f1_known_count", "macro_f1_known_count")

    labelling: str = "several"

    def figures(
        self, dataset: Dataset, truth: np.ndarray, scores: np.ndarray, guesses: np.ndarray, blocks: int
    ) -> Figures:
        knowing = metrics.f1(truth, metrics.as_many_as_known(scores, truth), blocks)
        second = {f"{name}_known_count": values for name, values in knowing.items()}
        return super().figures(dataset, truth, scores, guesses, blocks) | second


BY_LABELLING: dict[str | None, type[Classify]] = {
    None: Classify,
    "one": OneLabel,
    "two": TwoClasses,
    "several": SeveralLabels,
}


def protocols_for(
    dataset: Dataset, shares: Sequence[float], repeats: int, max_nodes: int | None, *, paper: bool = False
) -> list[Protocol]:
    """The dataset's own splits if it has any, or else one protocol for each training share."""
    labels = dataset.labels
    if paper or labels is None or not len(labels.labelled):
        return [
            Classify(train_share=share, repeats=repeats, paper=paper, max_nodes=max_nodes) for share in shares
        ]
    two = np.count_nonzero(label_sizes(labels)) == 2
    kind = SeveralLabels if has_several(labels) else TwoClasses if two else OneLabel
    if dataset.node_splits:
        parts = [splits.labelled_parts(labels, split) for split in dataset.node_splits]
        given = Given(
            overlap=splits.overlap([test for _, _, test in parts]),
            has_validation=all(len(validation) for _, validation, _ in parts),
        )
        return [kind(given=given, repeats=len(parts))]
    return [
        kind(
            train_share=share,
            repeats=repeats,
            max_nodes=max_nodes,
            test_rounds=splits.folds_to_test(len(labels.labelled), share),
        )
        for share in shares
    ]

"""What the supervised methods share: their examples, folds, and a fit that is a table of chances."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Graph, Labels, compact
from nodebench.methods.contract import Answer, Curves, Fitted, Method

FOLDS = 8
MANY_EXAMPLES = 100_000
"""From this many on, half as many folds lose next to nothing."""

ENOUGH_CHECKED = 2000
BLOCK_NODES = 1 << 14


def in_blocks(count: int) -> list[np.ndarray]:
    return np.split(np.arange(count), range(BLOCK_NODES, count, BLOCK_NODES))


def showing(graph: Graph, labels: Labels, nodes: np.ndarray) -> Graph:
    """The graph with only these nodes' labels as its training labels."""
    shown = np.zeros(graph.node_count, dtype=np.float32)
    shown[nodes] = 1
    members = compact(sparse.diags_array(shown) @ labels.members)
    members.eliminate_zeros()
    return replace(graph, training_labels=Labels(members, labels.names))


class HeldOut(NamedTuple):
    """Training nodes' chances from fits that did not see their labels. They show how far to trust the others."""

    nodes: np.ndarray
    chances: np.ndarray


class Chances(Fitted):
    """Every node's chance of every label. It restores without the library that learnt it."""

    thread_safe = True

    reads_features = reads_edges = False

    def __init__(
        self, table: np.ndarray, held_out: HeldOut | None = None, curves: Curves | None = None
    ) -> None:
        super().__init__(len(table))
        self.table = np.ascontiguousarray(table, dtype=np.float32)
        self.held_out, self.curves = held_out, curves or {}

    def chances(self, nodes: np.ndarray) -> np.ndarray:
        return self.table[nodes]

    def rows(self, queries: np.ndarray) -> np.ndarray:
        """How many labels two nodes are expected to share."""
        return self.table[queries] @ self.table.T

    def arrays(self) -> dict[str, np.ndarray]:
        held = self.held_out
        return {"chances": self.table} | (
            {"held_nodes": held.nodes, "held_chances": held.chances} if held else {}
        )


@dataclass(frozen=True, eq=False)
class Examples:
    """The training nodes. `truth[i, j]` is 1 if `nodes[i]` has label j."""

    nodes: np.ndarray
    truth: np.ndarray
    node_count: int

    @classmethod
    def of(cls, graph: Graph) -> Self:
        labels = graph.training_labels
        if labels is None or not len(labels.labelled):
            raise NodebenchError("A supervised method needs some labelled nodes to learn from.")
        return cls.among(labels, labels.labelled)

    @classmethod
    def among(cls, labels: Labels, nodes: np.ndarray) -> Self:
        return cls(nodes, (labels.members[nodes] > 0).toarray().astype(np.float32), labels.members.shape[0])

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def label_count(self) -> int:
        return self.truth.shape[1]

    @cached_property
    def exclusive(self) -> bool:
        """Whether a node has just one label, so that its chances sum to 1."""
        return bool((self.truth.sum(axis=1) == 1).all())

    @property
    def binary(self) -> bool:
        return self.exclusive and self.label_count == 2

    def sample(self, count: int) -> np.ndarray:
        """The places of at most this many examples."""
        return np.sort(np.random.default_rng(0).permutation(len(self))[:count])

    @cached_property
    def shares(self) -> np.ndarray:
        return self.truth.mean(axis=0)

    @cached_property
    def fold_of(self) -> np.ndarray:
        """Examples are sorted by their rarest label and dealt out in turn, so that folds are stratified."""
        rarest = np.where(self.truth > 0, self.shares, np.inf).argmin(axis=1)
        order = np.lexsort((np.random.default_rng(0).random(len(self)), rarest))
        return np.argsort(order) % (FOLDS if len(self) < MANY_EXAMPLES else FOLDS // 2)

    @property
    def folds(self) -> list[np.ndarray]:
        """Each fold as a mask over the examples."""
        return [self.fold_of == fold for fold in range(self.fold_of.max() + 1)]

    def parts(self, count: int) -> list[np.ndarray]:
        """The folds joined into fewer, for learners that are dear. `count` is 2 or 4."""
        return [self.fold_of % count == part for part in range(min(count, len(self)))]

    @property
    def checked(self) -> list[np.ndarray]:
        """Folds for learners that hold examples out only to be calibrated: enough of them, at few fits."""
        return self.parts(4) if len(self) < ENOUGH_CHECKED else self.folds[:1]

    def on_nodes(self, values: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The chosen examples' values at their nodes, and zeros elsewhere."""
        table = np.zeros((self.node_count, values.shape[1]), dtype=np.float32)
        table[self.nodes[chosen]] = values[chosen]
        return table

    def held_out(self, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> HeldOut | None:
        """`predict` is given the mask of the examples that it may learn from, and the nodes to answer for."""
        if len(self) < 2:
            return None
        asked = [self.nodes[fold] for fold in self.checked]
        answers = [predict(~fold, nodes) for fold, nodes in zip(self.checked, asked, strict=True)]
        return HeldOut(np.concatenate(asked), np.vstack(answers))

    def cross_fitted(
        self, predict: Callable[[np.ndarray], np.ndarray], folds: list[np.ndarray] | None = None
    ) -> np.ndarray:
        """A row for every node, in which no example's own label has a part.

        `predict` is given the mask of the examples that it may learn from, and answers for all nodes. An example
        takes the answer that was given without its fold. Other nodes take the mean of the answers.
        """
        folds, total, unseen = folds or self.folds, np.float32(0), []
        for fold in folds:
            answers = predict(~fold)
            total = total + answers
            unseen.append(answers[self.nodes[fold]])
        table = np.asarray(total / len(unseen))
        for fold, answers in zip(folds, unseen, strict=True):
            table[self.nodes[fold]] = answers
        return table


def label_count(graph: Graph) -> int:
    """For estimates, which may be asked for before any labels are given."""
    return len(graph.training_labels.names) if graph.training_labels else 16


def example_count(graph: Graph) -> int:
    return len(graph.training_labels.labelled) if graph.training_labels else graph.node_count


class Supervised(Method):
    """A method that is fitted on the training labels."""

    family: ClassVar[str] = "supervised"
    answers: ClassVar[tuple[Answer, ...]] = ("chances",)
    uses_labels: ClassVar[bool] = True

    def fit(self, graph: Graph, seed: int) -> Chances:
        fitted = self.learn(graph, Examples.of(graph), seed)
        fitted.reads_features, fitted.reads_edges = self.has_features(graph), self.has_edges(graph)
        return fitted

    def has_features(self, graph: Graph) -> bool:
        return False

    def has_edges(self, graph: Graph) -> bool:
        return True

    @abstractmethod
    def learn(self, graph: Graph, examples: Examples, seed: int) -> Chances: ...

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Chances:
        held_out = HeldOut(arrays["held_nodes"], arrays["held_chances"]) if "held_nodes" in arrays else None
        return Chances(arrays["chances"], held_out)

    def memory(self, graph: Graph) -> int:
        return 64 * graph.adjacency.nnz + 32 * graph.node_count * max(16, label_count(graph))

    def row_seconds(self, graph: Graph) -> float:
        return 0.0


class ReadsFeatures(Supervised):
    uses_features: ClassVar[bool] = True

    features: bool = True
    """False ignores the features, which shows what the graph alone can tell."""

    text_model: str | None = None
    """A sentence encoder's name, for free text. Without one, text is read by TF-IDF."""

    def has_features(self, graph: Graph) -> bool:
        return self.features and graph.features is not None

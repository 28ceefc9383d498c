"""What `gcn`, `sage` and `gat` share. Torch is imported only to fit."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from nodebench.graph import Graph
from nodebench.methods.contract import Range
from nodebench.methods.features import encoded, encoded_width, encoding_seconds
from nodebench.methods.supervised._inputs import POSITIONS, embedding, positions, structure
from nodebench.methods.supervised._supervised import (
    Chances,
    Examples,
    HeldOut,
    ReadsFeatures,
    example_count,
    label_count,
)
from nodebench.methods.supervised._weighing import as_chances

if TYPE_CHECKING:
    from nodebench.methods.supervised._training import Trainer

DEEP = {
    "layers": 10,
    "dim": 32,
    "norm": "batch",
    "residual": True,
    "dropout": 0.0,
    "shown_labels": 0.7,
    "epochs": 300,
    "learning_rate": 0.02,
    "penalty": 0.5,
}
"""A setting for labels that follow from a pattern over many hops."""

ENOUGH_TO_HOLD_OUT = 400
"""With fewer examples, all are learnt from, and the last epoch's weights are kept."""


class Network(ReadsFeatures):
    stochastic: ClassVar[bool] = True
    preloads: ClassVar[tuple[str, ...]] = ("nodebench.methods.supervised._training", "torch._dynamo")
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {
        "layers": (2, 3),
        "residual": (False, True),
        "shown_labels": (0.0, 0.5),
    }
    ranges: ClassVar[Mapping[str, Range | Sequence[Any]]] = {
        "layers": Range(1, 10),
        "dim": (32, 64, 128, 256),
        "dropout": Range(0.0, 0.7),
        "norm": ("none", "layer", "batch"),
        "residual": (True, False),
        "shown_labels": (0.0, 0.5, 0.8),
        "learning_rate": Range(1e-3, 3e-2, log=True),
        "penalty": Range(0.01, 30.0, log=True),
    }
    edge_cost: ClassVar[float] = 1
    """A layer's work on an edge, relative to a plain product's."""

    layers: int = Field(2, ge=1, le=64)
    dim: int = Field(64, ge=2, le=4096)
    dropout: float = Field(0.5, ge=0, le=0.95)
    norm: Literal["none", "layer", "batch"] = "none"
    residual: bool = False
    shown_labels: float = Field(0, ge=0, le=0.95)
    """The share of the training labels that each epoch shows as inputs, while it asks for the others."""

    epochs: int = Field(100, ge=1, le=100_000)
    learning_rate: float = Field(0.01, gt=0)
    penalty: float = Field(2, ge=0)
    """The L2 penalty against the summed loss: the weight decay is this over the number of examples, or over 200."""

    device: Literal["cpu", "cuda"] = "cpu"

    @abstractmethod
    def layer(self, inputs: int, outputs: int, *, last: bool) -> Any: ...

    def learn(self, graph: Graph, examples: Examples, seed: int) -> Chances:
        few, held = len(examples) < ENOUGH_TO_HOLD_OUT, examples.folds[0]
        if few:
            # This network is only for calibration. A second one learns from all the examples.
            held = examples.parts(4)[0] & (len(examples) > 1)
        trainer, held_out = self.trained(graph, examples, held, seed), None
        if held.any():
            asked = examples.nodes[held]
            held_out = HeldOut(asked, as_chances(trainer.logits(~held)[asked], examples.exclusive))
        if few:
            trainer = self.trained(graph, examples, np.zeros_like(held), seed)
        chances = as_chances(trainer.logits(np.ones_like(held)), examples.exclusive)
        return Chances(chances, held_out, {name: curve for name, curve in trainer.curves.items() if curve})

    def trained(self, graph: Graph, examples: Examples, held: np.ndarray, seed: int) -> Trainer:
        from nodebench.methods.supervised._training import Trainer

        trainer = Trainer(self, graph.simple, self.inputs(graph), examples, seed)
        trainer.train(held)
        return trainer

    def inputs(self, graph: Graph) -> np.ndarray:
        if self.has_features(graph):
            return encoded(graph, text_model=self.text_model).matrix
        return np.hstack([4 * positions(graph), structure(graph) / 2])

    def _width(self, graph: Graph) -> int:
        own = encoded_width(graph) if self.has_features(graph) else POSITIONS + 32
        return own + label_count(graph)

    def memory(self, graph: Graph) -> int:
        per_node = 16 * self._width(graph) + 28 * self.dim * (self.layers + 1)
        per_edge = 8 * (self.edge_cost - 1) * self.layers
        return (
            super().memory(graph)
            + int(graph.node_count * per_node + graph.adjacency.nnz * per_edge)
            + (300 << 20)
        )

    def seconds(self, graph: Graph) -> float:
        on_nodes = graph.node_count * (
            1.2e-10 * (self._width(graph) + 2 * self.layers * self.dim) + 5e-9 * self.layers
        )
        on_edges = 2e-10 * self.edge_cost * self.layers * graph.adjacency.nnz
        epoch = self.dim * (on_nodes + on_edges) + 5e-4 * self.layers
        fits = 1 + (example_count(graph) < ENOUGH_TO_HOLD_OUT)
        if self.has_features(graph):
            return fits * self.epochs * epoch + encoding_seconds(graph, text_model=self.text_model)
        return fits * self.epochs * epoch + embedding(graph).seconds(graph)

"""What SDNE and MTGAE share, and a trained network in NumPy. Torch is needed only to train."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.methods.contract import Curves, Fitted, Range
from nodebench.methods.vectors import Embedding, EmbeddingMethod, row_dots
from nodebench.resources import MB

if TYPE_CHECKING:
    from nodebench.methods.autoencoders._output import OutputLoss

MOST_EXACT_NODES = 2000
LAYERS = ("input", "code", "hidden", "output")
# Torch pages in its kernels and buffers during a process's first fit.
FIRST_FIT_BYTES = 32 * MB
Activation = Literal["relu", "sigmoid"]


def row_blocks(node_count: int) -> list[slice]:
    """Enough rows at a time for fast matrix products, and few enough to stay near the cache."""
    size = max(256, (1 << 21) // node_count)
    return [slice(*ends) for ends in pairwise([*range(0, node_count, size), node_count])]


class TrainedNetwork(Embedding):
    """Similarity by the cosine of codes. A link scores the mean of the decoder's outputs for its two ends."""

    def __init__(
        self, arrays: Mapping[str, np.ndarray], activation: Activation, curves: Curves | None = None
    ) -> None:
        super().__init__(arrays["vectors"], curves)
        self.stored, self.activation = dict(arrays), activation
        self.weights, self.biases = arrays["output_weights"], arrays["output_biases"]

    def activate(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 0) if self.activation == "relu" else np.exp(-np.logaddexp(0, -values))

    @cached_property
    def hidden(self) -> np.ndarray:
        return self.activate(self.vectors @ self.stored["hidden_weights"].T + self.stored["hidden_biases"])

    def link_rows(self, sources: np.ndarray) -> np.ndarray:
        there = self.hidden[sources] @ self.weights.T + self.biases
        back = self.weights[sources] @ self.hidden.T + self.biases[sources, None]
        return (self.activate(there) + self.activate(back)) / 2

    def pairs(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        there = row_dots(self.hidden, self.weights, sources, targets) + self.biases[targets]
        back = row_dots(self.hidden, self.weights, targets, sources) + self.biases[sources]
        return (self.activate(there) + self.activate(back)) / 2

    def arrays(self) -> dict[str, np.ndarray]:
        return self.stored


class Autoencoder(EmbeddingMethod):
    """Layers n - hidden - dim - hidden - n over the rows of the symmetric adjacency, trained in full batch."""

    family = "autoencoder"
    version = 3
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"dim": (64, 128, 256)}
    ranges = {
        **grid,
        "beta": Range(2.0, 20.0, log=True),
        "rate": Range(3e-4, 1e-2, log=True),
        "epochs": Range(30, 300, log=True),
    }
    # Torch's optimisers import its compiler when they are first built.
    preloads = ("torch", "torch._dynamo")

    hidden: int = Field(256, ge=2, le=4096)
    epochs: int = Field(100, ge=1, le=100_000)
    rate: float = Field(0.001, gt=0, le=1000)
    optimizer: Literal["adam", "sgd"] = "adam"
    activation: Activation = "relu"
    init: Literal["fan-in", "glorot"] = "fan-in"
    """The first weights: torch's default, within 1 / sqrt(inputs), or Keras's. Reconstructed."""

    alpha: float = Field(1e-6, ge=0, le=1000)
    """The weight of the first-order loss, which pulls linked nodes' codes together."""

    beta: float = Field(5, ge=1, le=1000)
    """An error on an edge counts beta squared times."""

    decay: float = Field(1e-4, ge=0, le=1000)
    form: Literal["auto", "exact", "sampled"] = "auto"
    """`exact` reconstructs every pair of nodes, and `sampled` the edges and some zeros. `auto` goes by size."""

    zeros: int = Field(128, ge=1, le=8192)
    """How many of a row's zeros the sampled form draws in each epoch."""

    device: Literal["cpu", "cuda"] = "cpu"

    def restore(self, graph: Graph, arrays: Mapping[str, np.ndarray]) -> Fitted:
        return TrainedNetwork(arrays, self.activation)

    def exact(self, graph: Graph) -> bool:
        return self.form == "exact" or (self.form == "auto" and graph.node_count <= MOST_EXACT_NODES)

    def fit(self, graph: Graph, seed: int) -> Fitted:
        import torch

        from nodebench.methods.autoencoders._training import Network

        if self.device == "cuda" and not torch.cuda.is_available():
            raise NodebenchError(f"{self.name}: device=cuda, but torch finds no CUDA device here.")
        return Network(self, graph, seed, self.output_loss(graph, seed)).train()

    def output_loss(self, graph: Graph, seed: int) -> OutputLoss:
        from nodebench.methods.autoencoders._output import ExactLoss, SampledLoss

        return ExactLoss(self, graph) if self.exact(graph) else SampledLoss(self, graph, seed)

    def memory(self, graph: Graph) -> int:
        n = graph.node_count
        layers = 56 * n * self.hidden + 32 * (n + self.hidden) * self.dim
        cells = row_blocks(n)[0].stop * n if self.exact(graph) else min(n, self.zeros) ** 2
        return super().memory(graph) + FIRST_FIT_BYTES + layers + 24 * cells

    def seconds(self, graph: Graph) -> float:
        nodes, edge_ends = graph.node_count, graph.simple.nnz
        layers = nodes * self.hidden * (2e-8 + 1.5e-10 * self.dim) + 5e-10 * edge_ends * self.hidden
        if self.exact(graph):
            cells, single_cells = nodes**2, 0
        else:
            cells, single_cells = nodes * min(nodes, self.zeros), edge_ends
        output = cells * (3e-9 + 8e-11 * self.hidden) + 8e-10 * single_cells * self.hidden
        return self.epochs * (0.001 + layers + output)

    def row_seconds(self, graph: Graph) -> float:
        return graph.node_count * (2e-9 + 5e-11 * self.hidden)

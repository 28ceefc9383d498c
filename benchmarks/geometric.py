"""The peer for classifying: PyTorch Geometric's GCN in its usual `edge_index` form, at published settings."""

from dataclasses import dataclass
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from nodebench.graph import Dataset, NodeSplit

# Importing PyTorch Geometric 2.8 calls this, which torch has removed.
with patch.object(torch.jit, "script", lambda plain: plain, create=True):
    from torch_geometric.nn import GCNConv


@dataclass(frozen=True)
class Setting:
    layers: int
    dim: int
    dropout: float
    learning_rate: float
    weight_decay: float
    epochs: int
    residual: bool = False
    """With a linear layer at each end, and layer normalisation."""

    word_shares: bool = False
    """Each node's features sum to 1, and dropout acts on them too."""


KIPF = Setting(2, 16, 0.5, 0.01, 5e-4, 200, word_shares=True)
"""Kipf and Welling (2017)."""

TUNED = {
    "cora-2708": Setting(3, 512, 0.7, 0.001, 5e-4, 500),
    "citeseer": Setting(2, 512, 0.5, 0.001, 0.01, 500),
    "photo": Setting(7, 256, 0.3, 0.001, 5e-5, 1000, residual=True),
}
"""Luo, Shi and Wu (2024), from their script run_gnn.sh. Where it names no number of epochs, 500."""


class GCN(nn.Module):
    def __init__(self, setting: Setting, inputs: int, labels: int) -> None:
        super().__init__()
        self.setting, dim = setting, setting.dim
        if setting.residual:
            widths = [dim] * (setting.layers + 1)
            self.first, self.last = nn.Linear(inputs, dim), nn.Linear(dim, labels)
            self.norms = nn.ModuleList(nn.LayerNorm(dim) for _ in range(setting.layers))
        else:
            widths = [inputs, *[dim] * (setting.layers - 1), labels]
        self.layers = nn.ModuleList(GCNConv(*pair, cached=True) for pair in pairwise(widths))

    def forward(self, values: Tensor, edge_index: Tensor) -> Tensor:
        def dropped(values: Tensor) -> Tensor:
            return functional.dropout(values, self.setting.dropout, self.training)

        if self.setting.residual:
            values = dropped(self.first(values))
            for layer, norm in zip(self.layers, self.norms, strict=True):
                values = values + dropped(norm(layer(values, edge_index)).relu())
            return self.last(values)
        if self.setting.word_shares:
            values = torch.sparse_coo_tensor(
                values.indices(), dropped(values.values()), values.shape, check_invariants=False
            )
        for layer in self.layers[:-1]:
            values = dropped(layer(values, edge_index).relu())
        return self.layers[-1](values, edge_index)


class Training:
    def __init__(
        self, setting: Setting, dataset: Dataset, split: NodeSplit, features: np.ndarray | sparse.csr_array
    ) -> None:
        torch.manual_seed(0)
        if setting.word_shares:
            features = features / np.maximum(features.sum(axis=1), 1)[:, None]
        values = torch.from_numpy(sparse.csr_array(features).toarray()).float()
        # Sparse inputs give the same model, and make the first layer cheap where few words occur.
        self.values = values.to_sparse() if values.count_nonzero() < values.numel() / 20 else values
        self.edge_index = torch.from_numpy(np.array(dataset.graph.simple.tocoo().coords)).long()
        self.truth = torch.from_numpy(dataset.labels.members.toarray().argmax(axis=1))
        self.setting, self.split = setting, split
        self.model = GCN(setting, values.shape[1], len(dataset.labels.names))
        self.optimiser = torch.optim.Adam(
            self.model.parameters(), setting.learning_rate, weight_decay=setting.weight_decay
        )

    def epoch(self) -> None:
        self.model.train()
        self.optimiser.zero_grad()
        logits, train = self.model(self.values, self.edge_index), self.split.train
        functional.cross_entropy(logits[train], self.truth[train]).backward()
        self.optimiser.step()

    def accuracy(self) -> float:
        """Train, and give the test accuracy of the checked epoch that was best on validation."""
        figures = []
        for _ in range(self.setting.epochs // 5):
            for _ in range(5):
                self.epoch()
            with torch.no_grad():
                right = (self.model.eval()(self.values, self.edge_index).argmax(dim=1) == self.truth).numpy()
            figures.append((right[self.split.validation].mean(), right[self.split.test].mean()))
        return float(max(figures, key=lambda pair: pair[0])[1])

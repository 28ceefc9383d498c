"""Building and training a graph network."""

from copy import deepcopy
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from nodebench.errors import NodebenchError
from nodebench.kernels import threads
from nodebench.methods.contract import Diverged
from nodebench.methods.supervised._layers import Edges
from nodebench.methods.supervised._supervised import Examples

if TYPE_CHECKING:
    from nodebench.methods.supervised._network import Network

NORMS = {"none": nn.Identity, "layer": nn.LayerNorm, "batch": nn.BatchNorm1d}
CHECK_EVERY = 5
PATIENCE = 50
WARM_UP = 0.1


class Dropout(nn.Module):
    """Its masks come from NumPy's random bytes, many times faster than torch draws them on the CPU."""

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.cut, self.rng = round(256 * rate), rng

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.cut:
            return values
        draws = self.rng.bit_generator.random_raw(-(-values.numel() // 8)).view(np.uint8)[: values.numel()]
        mask = np.multiply(draws >= self.cut, np.float32(256 / (256 - self.cut)), dtype=np.float32)
        return values * torch.from_numpy(mask).view(values.shape).to(values.device)


class Model(nn.Module):
    """Plain: graph layers from the inputs to the labels. Residual: graph layers between two linear ones."""

    def __init__(self, setting: Network, inputs: int, labels: int, rng: np.random.Generator) -> None:
        super().__init__()
        dim, self.residual = setting.dim, setting.residual
        widths = [dim] * setting.layers if self.residual else [inputs, *[dim] * (setting.layers - 1)]
        hidden = widths if self.residual else widths[:-1]
        self.first = nn.Linear(inputs, dim) if self.residual else nn.Identity()
        self.layers = nn.ModuleList(setting.layer(width, dim, last=False) for width in hidden)
        self.norms = nn.ModuleList(NORMS[setting.norm](dim) for _ in hidden)
        self.last = nn.Linear(dim, labels) if self.residual else setting.layer(widths[-1], labels, last=True)
        self.dropout = Dropout(setting.dropout, rng)

    def forward(self, inputs: Tensor, edges: Edges) -> Tensor:
        values = self.dropout(self.first(inputs))
        for layer, norm in zip(self.layers, self.norms, strict=True):
            change = self.dropout(norm(layer(values, edges)).relu())
            values = values + change if self.residual else change
        return self.last(values) if self.residual else self.last(values, edges)


class Trainer:
    def __init__(
        self,
        setting: Network,
        adjacency: sparse.csr_array,
        inputs: np.ndarray,
        examples: Examples,
        seed: int,
    ) -> None:
        if setting.device == "cuda" and not torch.cuda.is_available():
            raise NodebenchError(f"{setting.name} was given device=cuda, but torch finds no GPU.")
        torch.set_num_threads(threads.count())
        self.setting, self.examples, self.rng = setting, examples, np.random.default_rng(seed)
        self.inputs = self._tensor(inputs)
        width = inputs.shape[1] + (examples.label_count if setting.shown_labels else 0)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.model = Model(setting, width, examples.label_count, self.rng).to(setting.device)
            self.edges = Edges(setting.layer(1, 1, last=True).matrix(adjacency), setting.device)
        self.optimiser = torch.optim.Adam(
            self.model.parameters(),
            setting.learning_rate,
            weight_decay=setting.penalty / max(len(examples), 200),
            fused=True,
        )
        self.curves: dict[str, list[float]] = {"loss": [], "held-out loss": []}

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.setting.device)

    def _logits(self, shown: np.ndarray) -> Tensor:
        if not self.setting.shown_labels:
            return self.model(self.inputs, self.edges)
        truth, shares = self.examples.truth, self.examples.shares
        labels = self.examples.on_nodes(2 * truth - shares, shown)
        return self.model(torch.cat([self.inputs, self._tensor(labels)], dim=1), self.edges)

    def _loss(self, logits: Tensor, asked: np.ndarray) -> Tensor:
        logits = logits.index_select(0, self._tensor(self.examples.nodes[asked]))
        truth = self._tensor(self.examples.truth[asked])
        if self.examples.exclusive:
            return functional.cross_entropy(logits, truth)
        return functional.binary_cross_entropy_with_logits(logits, truth, reduction="sum") / len(truth)

    def step(self, known: np.ndarray) -> float:
        """One epoch. The labels that are shown as inputs are not asked for."""
        places = self.rng.permutation(np.flatnonzero(known))
        shown, asked = np.split(places, [int(self.setting.shown_labels * len(places))])
        self.model.train()
        self.optimiser.zero_grad()
        loss = self._loss(self._logits(shown), asked)
        loss.backward()
        self.optimiser.step()
        return loss.item()

    def logits(self, shown: np.ndarray) -> np.ndarray:
        self.model.eval()
        with torch.no_grad():
            return self._logits(shown).cpu().numpy()

    def train(self, held: np.ndarray) -> None:
        """Learn from all examples but the held ones, and keep the weights that do best on those."""
        epochs, best, best_epoch, kept = self.setting.epochs, np.inf, 0, None
        for epoch in range(1, epochs + 1):
            rising, falling = epoch / (WARM_UP * epochs), (epochs + 1 - epoch) / ((1 - WARM_UP) * epochs / 2)
            self.optimiser.param_groups[0]["lr"] = self.setting.learning_rate * min(1, rising, falling)
            self.curves["loss"].append(self.step(~held))
            if not np.isfinite(self.curves["loss"][-1]):
                raise Diverged(f"The loss was not finite in epoch {epoch}.", self.curves)
            if held.any() and (epoch % CHECK_EVERY == 0 or epoch == epochs):
                loss = self._loss(self._tensor(self.logits(~held)), held).item()
                self.curves["held-out loss"] += [loss] * (epoch - len(self.curves["held-out loss"]))
                if loss < best:
                    best, best_epoch, kept = loss, epoch, deepcopy(self.model.state_dict())
                elif epoch - best_epoch > max(PATIENCE, epochs // 4):
                    break
        if kept:
            self.model.load_state_dict(kept)

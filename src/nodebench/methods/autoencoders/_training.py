"""Training in torch. Gradients are written by hand into lasting buffers: autograd would copy each layer many times."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods.autoencoders._autoencoder import LAYERS, Autoencoder, TrainedNetwork
from nodebench.methods.autoencoders._output import OutputLoss, Tensors, activate, tensor
from nodebench.methods.contract import Diverged

# A loss this many times its first value has blown up, even if it is still finite.
BLOWN_UP = 100
BLOCK_ROWS = 2048


class Network:
    def __init__(self, method: Autoencoder, graph: Graph, seed: int, output_loss: OutputLoss) -> None:
        torch.set_num_threads(threads.count())
        self.method, self.output_loss, self.node_count = method, output_loss, graph.node_count
        n, wide, narrow, device = graph.node_count, method.hidden, method.dim, method.device
        self.blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, n, BLOCK_ROWS)]
        parts = (graph.simple[block] for block in self.blocks)
        self.lists = [(tensor(part.indices, device), tensor(part.indptr[:-1], device)) for part in parts]
        self.degrees = tensor(graph.degrees.astype(np.float32), device)[:, None]
        self.first, self.hidden, self.hidden_gradient = torch.empty((3, n, wide), device=device)
        self.codes = torch.empty((n, narrow), device=device)

        rng, shapes = np.random.default_rng(seed), ((n, wide), (narrow, wide), (wide, narrow), (n, wide))
        self.weights, self.biases = {}, {}
        for layer, shape, (inputs, outputs) in zip(
            LAYERS, shapes, pairwise((n, wide, narrow, wide, n)), strict=True
        ):
            bounds = (np.sqrt(6 / (inputs + outputs)), 0) if method.init == "glorot" else (inputs**-0.5,) * 2
            self.weights[layer], self.biases[layer] = (
                tensor(rng.uniform(-bound, bound, size).astype(np.float32), device)
                for bound, size in zip(bounds, (shape, (outputs,)), strict=True)
            )
        self.weight_gradients, self.bias_gradients = (
            {layer: _new_gradient(values) for layer, values in kind.items()}
            for kind in (self.weights, self.biases)
        )
        kind = torch.optim.Adam if method.optimizer == "adam" else torch.optim.SGD
        self.optimizer = kind([*self.weights.values(), *self.biases.values()], lr=method.rate, fused=True)

    def train(self) -> TrainedNetwork:
        curves: dict[str, list[float]] = defaultdict(list)
        # The pass after the last step only checks that this step did no harm.
        for epoch in range(self.method.epochs + 1):
            terms = self.differentiate()
            diverged = not terms["loss"] <= BLOWN_UP * (curves["loss"] or [terms["loss"]])[0]
            if diverged or epoch < self.method.epochs:
                for name, value in terms.items():
                    curves[name].append(value)
            if diverged:
                raise Diverged(
                    f"{self.method.name} diverged in epoch {epoch}: the loss went from {curves['loss'][0]:.3g} to "
                    f"{terms['loss']:.3g}. Try a rate below {self.method.rate:g}.",
                    dict(curves),
                )
            if epoch < self.method.epochs:
                self.optimizer.step()
        tensors = {"vectors": self.codes}
        for layer in LAYERS:
            tensors |= {f"{layer}_weights": self.weights[layer], f"{layer}_biases": self.biases[layer]}
        arrays = {name: values.cpu().numpy() for name, values in tensors.items()}
        return TrainedNetwork(arrays, self.method.activation, dict(curves))

    def differentiate(self) -> dict[str, float]:
        """Set every parameter's gradient, and return the loss and the terms that add up to it."""
        self._forward()
        terms = self.output_loss.differentiate(
            Tensors(self.hidden, self.weights["output"], self.biases["output"]),
            Tensors(self.hidden_gradient, self.weight_gradients["output"], self.bias_gradients["output"]),
        )
        terms["weight_decay"] = self._decay()
        terms["first_order"] = self._backward()
        return {"loss": sum(terms.values()), **terms}

    def _forward(self) -> None:
        for block, lists in zip(self.blocks, self.lists, strict=True):
            torch.add(
                _neighbor_sums(lists, self.weights["input"]), self.biases["input"], out=self.first[block]
            )
            values = activate(self.first[block], self.method)
            for layer, out in (("code", self.codes[block]), ("hidden", self.hidden[block])):
                values = activate(
                    torch.addmm(self.biases[layer], values, self.weights[layer].T, out=out), self.method
                )

    def _decay(self) -> float:
        """The penalty on all layers but the last. Their gradients start from its own."""
        squares = 0.0
        for layer in LAYERS[:-1]:
            weights = self.weights[layer]
            squares += float(weights.view(-1) @ weights.view(-1))
            torch.mul(weights, 2 * self.method.decay, out=self.weight_gradients[layer])
            self.bias_gradients[layer].zero_()
        return self.method.decay * squares

    def _backward(self) -> float:
        """Carry `hidden_gradient` back to the input. Returns the first-order loss, which joins it at the codes."""
        factor, laplacian_form = 2 * self.method.alpha / self.node_count, 0.0
        for block, lists in zip(self.blocks, self.lists, strict=True):
            first, codes = self.first[block], self.codes[block]
            pull = self.degrees[block] * codes - _neighbor_sums(lists, self.codes)
            laplacian_form += float(codes.view(-1) @ pull.view(-1))
            gradient = self._through("hidden", self.hidden_gradient[block], self.hidden[block], codes)
            gradient = self._through("code", gradient.add_(pull, alpha=2 * factor), codes, first)
            # The first layer's values have served, so their gradient takes their place.
            self.bias_gradients["input"] += first.copy_(self._before_activation(gradient, first)).sum(dim=0)
        # The adjacency is symmetric, so its gradient is the same product.
        for block, lists in zip(self.blocks, self.lists, strict=True):
            self.weight_gradients["input"][block].add_(_neighbor_sums(lists, self.first))
        return factor * laplacian_form

    def _through(self, layer: str, gradient: Tensor, outputs: Tensor, inputs: Tensor) -> Tensor:
        """Add to a dense layer's gradients, and return its inputs' gradient."""
        gradient = self._before_activation(gradient, outputs)
        self.weight_gradients[layer].addmm_(gradient.T, inputs)
        self.bias_gradients[layer] += gradient.sum(dim=0)
        return gradient @ self.weights[layer]

    def _before_activation(self, gradient: Tensor, outputs: Tensor) -> Tensor:
        return gradient.mul_(outputs.sign() if self.method.activation == "relu" else outputs * (1 - outputs))


def _new_gradient(values: Tensor) -> Tensor:
    values.grad = torch.zeros_like(values)
    return values.grad


def _neighbor_sums(lists: tuple[Tensor, Tensor], rows: Tensor) -> Tensor:
    indices, starts = lists
    return functional.embedding_bag(indices, rows, starts, mode="sum")

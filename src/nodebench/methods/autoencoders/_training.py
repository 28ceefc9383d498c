"""Training in torch. The n x n reconstruction exists only one block of rows at a time."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods.autoencoders._autoencoder import LAYERS, Autoencoder, TrainedNetwork, row_blocks
from nodebench.methods.contract import Diverged, Rows

# A loss this many times its first value has blown up, even if it is still finite.
BLOWN_UP = 100


class NeighborSum(torch.autograd.Function):
    """A @ X for a sparse 0/1 matrix. A is symmetric, so the gradient is the same product."""

    @staticmethod
    def forward(context: Any, rows: Tensor, indices: Tensor, starts: Tensor) -> Tensor:
        context.lists = indices, starts
        return functional.embedding_bag(indices, rows.detach().contiguous(), starts, mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return NeighborSum.apply(gradient, *context.lists), None, None


class Network:
    """`emphasis`, if given, holds M squared for each of `row_blocks`, and its loss term is scaled by gamma squared."""

    def __init__(
        self, method: Autoencoder, graph: Graph, seed: int, emphasis: Sequence[Rows] = (), gamma: float = 0
    ) -> None:
        torch.set_num_threads(threads.count())
        self.method, self.gamma, self.node_count = method, gamma, graph.node_count
        self.device = torch.device(method.device)
        if method.device == "cuda" and not torch.cuda.is_available():
            raise NodebenchError(f"{method.name}: device=cuda, but torch finds no CUDA device here.")
        n, adjacency = graph.node_count, graph.simple
        self.lists = self._tensor(adjacency.indices), self._tensor(adjacency.indptr[:-1])
        self.degrees = self._tensor(graph.degrees.astype(np.float32))[:, None]
        self.blocks = row_blocks(n)
        self.edges = [self._cells(adjacency[block]) for block in self.blocks]
        self.emphasis = [
            self._tensor(rows)
            if isinstance(rows, np.ndarray)
            else (self._cells(rows), self._tensor(rows.data))
            for rows in emphasis
        ]
        self.buffers = torch.empty((2, self.blocks[0].stop, n), device=self.device)

        rng, wide, narrow = np.random.default_rng(seed), method.hidden, method.dim
        shapes = ((n, wide), (narrow, wide), (wide, narrow), (n, wide))
        self.weights, self.biases = {}, {}
        for layer, shape, (inputs, outputs) in zip(
            LAYERS, shapes, pairwise((n, wide, narrow, wide, n)), strict=True
        ):
            bounds = (np.sqrt(6 / (inputs + outputs)), 0) if method.init == "glorot" else (inputs**-0.5,) * 2
            self.weights[layer], self.biases[layer] = (
                self._tensor(rng.uniform(-bound, bound, size).astype(np.float32)).requires_grad_()
                for bound, size in zip(bounds, (shape, (outputs,)), strict=True)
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
        tensors = {"vectors": self._encode()}
        for layer in LAYERS:
            tensors |= {f"{layer}_weights": self.weights[layer], f"{layer}_biases": self.biases[layer]}
        arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
        return TrainedNetwork(arrays, self.method.activation, dict(curves))

    def differentiate(self) -> dict[str, float]:
        """Set every parameter's gradient, and return the loss and the terms that add up to it."""
        self.optimizer.zero_grad()
        codes = self._encode()
        hidden = self._activate(functional.linear(codes, self.weights["hidden"], self.biases["hidden"]))
        laplacian_form = (codes * (self.degrees * codes - NeighborSum.apply(codes, *self.lists))).sum()
        first_order = 2 * self.method.alpha / self.node_count * laplacian_form
        decay = self.method.decay * sum(self.weights[layer].square().sum() for layer in LAYERS[:-1])
        with torch.no_grad():
            second_order, similarity, hidden_gradient = self._reconstruct(hidden)
        torch.autograd.backward([first_order + decay, hidden], [None, hidden_gradient])
        tensors = {"first_order": first_order, "second_order": second_order, "weight_decay": decay}
        if self.emphasis:
            tensors["similarity"] = similarity
        terms = {name: tensor.item() for name, tensor in tensors.items()}
        return {"loss": sum(terms.values()), **terms}

    def _reconstruct(self, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The output layer's two losses and its gradients, by hand: autograd would copy each block many times."""
        weights, biases = self.weights["output"], self.biases["output"]
        weights.grad, biases.grad = torch.zeros_like(weights), torch.zeros_like(biases)
        hidden_gradient, losses = torch.empty_like(hidden), hidden.new_zeros(2, dtype=torch.float64)
        scale, edge_weight, sigmoid = (
            2 / self.node_count,
            self.method.beta**2,
            self.method.activation == "sigmoid",
        )
        for number, (block, edges) in enumerate(zip(self.blocks, self.edges, strict=True)):
            output, spare = self.buffers[:, : block.stop - block.start]
            self._activate(torch.addmm(biases, hidden[block], weights.T, out=output))
            # Away from the edges the output is the error, and is already zero where ReLU has no slope.
            errors = output.view(-1)
            slopes = errors * (1 - errors) if sigmoid else None
            on_edges = errors[edges]
            misses = on_edges - 1
            errors[edges] = misses
            losses[0] += errors @ errors + (edge_weight - 1) * (misses @ misses)
            if self.emphasis:
                weighted = self._emphasise(number, errors, spare.view(-1))
                losses[1] += self.gamma**2 * (weighted @ errors)
                errors.add_(weighted, alpha=self.gamma**2)
            errors[edges] = (errors[edges] + (edge_weight - 1) * misses) * (on_edges > 0)
            if slopes is not None:
                errors *= slopes
            torch.mm(output, weights, out=hidden_gradient[block])
            weights.grad.addmm_(output.T, hidden[block], alpha=scale)
            biases.grad.add_(output.sum(dim=0), alpha=scale)
        second_order, similarity = losses / self.node_count
        return second_order, similarity, hidden_gradient * scale

    def _emphasise(self, number: int, errors: Tensor, out: Tensor) -> Tensor:
        block = self.emphasis[number]
        if not isinstance(block, tuple):
            return torch.mul(errors, block.view(-1), out=out)
        cells, squares = block
        return out.zero_().index_copy_(0, cells, errors.index_select(0, cells) * squares)

    def _encode(self) -> Tensor:
        first = self._activate(NeighborSum.apply(self.weights["input"], *self.lists) + self.biases["input"])
        return self._activate(functional.linear(first, self.weights["code"], self.biases["code"]))

    def _activate(self, values: Tensor) -> Tensor:
        return values.relu_() if self.method.activation == "relu" else values.sigmoid_()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)

    def _cells(self, rows: sparse.csr_array) -> Tensor:
        """Where a sparse block's entries lie in the flattened dense block."""
        return self._tensor(np.ravel_multi_index(rows.tocoo().coords, rows.shape))

"""The output layer's losses and gradients: over all n x n cells, or estimated in time linear in the edges."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from nodebench.graph import Graph
from nodebench.kernels.pairs.squared_errors import add_cell_gradients
from nodebench.methods.autoencoders._autoencoder import Autoencoder, row_blocks
from nodebench.methods.autoencoders._emphasis import SampledEmphasis
from nodebench.methods.contract import Rows


class Tensors(NamedTuple):
    """The layer's inputs, or their gradients. The output is activation(hidden @ weights.T + biases)."""

    hidden: Tensor
    weights: Tensor
    biases: Tensor


def tensor(array: np.ndarray, device: str) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array)).to(device)


def activate(values: Tensor, method: Autoencoder) -> Tensor:
    return values.relu_() if method.activation == "relu" else values.sigmoid_()


class OutputLoss(ABC):
    @abstractmethod
    def differentiate(self, inputs: Tensors, gradients: Tensors) -> dict[str, float]:
        """The second-order loss, and any similarity term. `gradients` is overwritten with those of their sum."""


class ExactLoss(OutputLoss):
    """The reconstruction exists one block of rows at a time. `emphasis`, if given, has M squared for each."""

    def __init__(
        self, method: Autoencoder, graph: Graph, emphasis: Sequence[Rows] = (), gamma: float = 0
    ) -> None:
        self.method, self.gamma, self.node_count = method, gamma, graph.node_count
        self.blocks = row_blocks(self.node_count)
        self.edges = [self._cells(graph.simple[block]) for block in self.blocks]
        self.emphasis = [
            tensor(rows, method.device)
            if isinstance(rows, np.ndarray)
            else (self._cells(rows), tensor(rows.data, method.device))
            for rows in emphasis
        ]
        self.buffers = torch.empty((2, self.blocks[0].stop, self.node_count), device=method.device)

    def differentiate(self, inputs: Tensors, gradients: Tensors) -> dict[str, float]:
        hidden, weights, biases = inputs
        gradients.weights.zero_()
        gradients.biases.zero_()
        losses = hidden.new_zeros(2, dtype=torch.float64)
        scale, edge_weight = 2 / self.node_count, self.method.beta**2
        for number, (block, edges) in enumerate(zip(self.blocks, self.edges, strict=True)):
            output, spare = self.buffers[:, : block.stop - block.start]
            activate(torch.addmm(biases, hidden[block], weights.T, out=output), self.method)
            # Away from the edges the output is the error, and is already zero where ReLU has no slope.
            errors = output.view(-1)
            slopes = errors * (1 - errors) if self.method.activation == "sigmoid" else None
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
            torch.mm(output, weights, out=gradients.hidden[block]).mul_(scale)
            gradients.weights.addmm_(output.T, hidden[block], alpha=scale)
            gradients.biases.add_(output.sum(dim=0), alpha=scale)
        second_order, similarity = (losses / self.node_count).tolist()
        return {"second_order": second_order} | ({"similarity": similarity} if self.emphasis else {})

    def _emphasise(self, number: int, errors: Tensor, out: Tensor) -> Tensor:
        block = self.emphasis[number]
        if not isinstance(block, tuple):
            return torch.mul(errors, block.view(-1), out=out)
        cells, squares = block
        return out.zero_().index_copy_(0, cells, errors.index_select(0, cells) * squares)

    def _cells(self, rows: sparse.csr_array) -> Tensor:
        """Where a sparse block's entries lie in the flattened dense block."""
        return tensor(np.ravel_multi_index(rows.tocoo().coords, rows.shape), self.method.device)


class SampledLoss(OutputLoss):
    """Every edge, and in each epoch a new sample of the zeros, weighted so that its mean is the exact loss."""

    def __init__(
        self,
        method: Autoencoder,
        graph: Graph,
        seed: int,
        emphasis: SampledEmphasis | None = None,
        gamma: float = 0,
    ) -> None:
        self.method, self.emphasis, self.gamma = method, emphasis, gamma
        self.rng = np.random.default_rng((seed, 1))
        self.node_count, self.edges = graph.node_count, graph.simple.tocoo().coords
        self.group_count = -(-self.node_count // method.zeros)

    def differentiate(self, inputs: Tensors, gradients: Tensors) -> dict[str, float]:
        sums_of_squares = {"second_order": self._zeros(inputs, gradients)}
        # Single cells are a compiled loop on the CPU, where these are the same tensors.
        values, sums = (Tensors(*(part.cpu() for part in parts)) for parts in (inputs, gradients))
        edge_weight = self.method.beta**2
        weights = np.full(len(self.edges[0]), edge_weight, dtype=np.float32)
        if self.emphasis is None:
            misses = self._cells(self.edges, 1.0, weights, values, sums)
        else:
            extra = self.gamma**2 * self.emphasis.on_edges
            misses = self._cells(self.edges, 1.0, weights + extra, values, sums)
            cells, weights = self._emphasised_zeros(self.emphasis)
            sums_of_squares["similarity"] = extra @ misses + weights @ self._cells(
                cells, 0.0, weights, values, sums
            )
        for gradient, total in zip(gradients, sums, strict=True):
            gradient.copy_(total)
        sums_of_squares["second_order"] += edge_weight * misses.sum()
        return {name: float(total) / self.node_count for name, total in sums_of_squares.items()}

    def _zeros(self, inputs: Tensors, gradients: Tensors) -> float:
        """The sum of squares over all non-edges, from a sample that dense products can serve.

        Rows and columns are each dealt into groups of `zeros`, and a group of rows meets one group of columns.
        """
        n, count = self.node_count, self.group_count
        orders = self.rng.permutation(n), self.rng.permutation(n)
        groups = [(orders[0][number::count], orders[1][number::count]) for number in range(count)]
        inverse_chance = n**2 / sum(len(rows) ** 2 for rows, _ in groups)
        total, scale = inputs.hidden.new_zeros((), dtype=torch.float64), 2 * inverse_chance / n
        for group, edges in zip(groups, self._edges_within(*orders), strict=True):
            rows, columns, edge_rows, edge_columns = (
                tensor(part, self.method.device) for part in (*group, *edges)
            )
            hidden, weights = inputs.hidden.index_select(0, rows), inputs.weights.index_select(0, columns)
            errors = activate(torch.addmm(inputs.biases[columns], hidden, weights.T), self.method)
            errors[edge_rows, edge_columns] = 0
            total += errors.view(-1) @ errors.view(-1)
            errors *= scale * errors * (1 - errors) if self.method.activation == "sigmoid" else scale
            gradients.hidden.index_copy_(0, rows, errors @ weights)
            gradients.weights.index_copy_(0, columns, errors.T @ hidden)
            gradients.biases.index_copy_(0, columns, errors.sum(dim=0))
        return inverse_chance * total.item()

    def _edges_within(self, row_order: np.ndarray, column_order: np.ndarray) -> list[np.ndarray]:
        """For each group, the places among its rows and its columns of the edges that it holds."""
        (row_places, row_groups), (column_places, column_groups) = (
            np.divmod(np.argsort(order).astype(np.int32), self.group_count)
            for order in (row_order, column_order)
        )
        sources, targets = self.edges
        within = np.flatnonzero(row_groups[sources] == column_groups[targets])
        within = within[np.argsort(row_groups[sources[within]])]
        bounds = np.searchsorted(row_groups[sources[within]], np.arange(1, self.group_count))
        return np.split(
            np.array([row_places[sources[within]], column_places[targets[within]]]), bounds, axis=1
        )

    def _emphasised_zeros(self, emphasis: SampledEmphasis) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """A cell that weighs less than 1 is taken with that chance and then weighs 1, which keeps them few."""
        taken = np.flatnonzero(self.rng.random(len(emphasis.squares), dtype=np.float32) < emphasis.squares)
        weights = self.gamma**2 * np.maximum(emphasis.squares[taken], 1)
        return (emphasis.rows[taken], emphasis.columns[taken]), weights

    def _cells(
        self,
        cells: tuple[np.ndarray, ...],
        target: float,
        weights: np.ndarray,
        inputs: Tensors,
        sums: Tensors,
    ) -> np.ndarray:
        """Add these cells' gradients to `sums`, and return their squared errors."""
        errors, sigmoid = np.empty_like(weights), self.method.activation == "sigmoid"
        arrays = (tuple(part.numpy() for part in parts) for parts in (inputs, sums))
        add_cell_gradients(cells, target, weights / self.node_count, sigmoid, *arrays, errors)
        return np.square(errors, dtype=np.float64)

"""The graph networks' layers. On the CPU their sparse products run on our kernels, forwards and backwards."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from nodebench.graph import compact
from nodebench.kernels import kernel
from nodebench.methods.supervised._spreading import averaging, normalised, times, with_loops


class Edges:
    """A sparse matrix with a symmetric pattern: row i holds what node i takes from each neighbour."""

    def __init__(self, matrix: sparse.csr_array, device: str) -> None:
        self.matrix, self.device = matrix, device
        self.weights = torch.from_numpy(matrix.data).to(device)

    @cached_property
    def ends(self) -> tuple[Tensor, Tensor]:
        """Each entry's row and column."""
        rows, columns = self.matrix.tocoo().coords
        return torch.from_numpy(rows).long().to(self.device), torch.from_numpy(columns).long().to(self.device)

    @cached_property
    def mirrors(self) -> np.ndarray:
        """For entry (i, j), the place of entry (j, i)."""
        return np.argsort(self.matrix.indices, kind="stable")

    @cached_property
    def transposed(self) -> sparse.csr_array:
        return compact(self.matrix.T)

    def holding(self, weights: np.ndarray) -> sparse.csr_array:
        parts = (np.ascontiguousarray(weights), self.matrix.indices, self.matrix.indptr)
        return sparse.csr_array(parts, shape=self.matrix.shape)

    def gather(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """`matrix @ values`, with these weights in place of the matrix's own if they are given."""
        if self.device == "cpu":
            return _Product.apply(self, values, weights)
        return self.gather_by_torch(values, self.weights if weights is None else weights)

    def gather_by_torch(self, values: Tensor, weights: Tensor) -> Tensor:
        rows, columns = self.ends
        return torch.zeros_like(values).index_add(0, rows, values[columns] * weights[:, None])


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, edges: Edges, values: Tensor, weights: Tensor | None) -> Tensor:
        context.edges = edges
        if weights is not None:
            context.save_for_backward(values, weights)
        matrix = edges.matrix if weights is None else edges.holding(weights.detach().numpy())
        return torch.from_numpy(times(matrix, values.detach().numpy()))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor | None]:
        edges, slopes = context.edges, gradient.contiguous().numpy()
        if not context.saved_tensors:
            return None, torch.from_numpy(times(edges.transposed, slopes)), None
        values, weights = (np.ascontiguousarray(saved.detach().numpy()) for saved in context.saved_tensors)
        by_values = times(edges.holding(weights[edges.mirrors]), slopes)
        by_weights = _entry_dots(edges.matrix.indptr, edges.matrix.indices, slopes, values)
        return None, torch.from_numpy(by_values), torch.from_numpy(by_weights)


@kernel
def _entry_dots(starts: np.ndarray, columns: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left[i] . right[j] for each entry (i, j)"""
    dots = np.empty(len(columns), dtype=np.float32)
    for row in range(len(left)):
        for entry in range(starts[row], starts[row + 1]):
            total, column = np.float32(0), columns[entry]
            for place in range(left.shape[1]):
                total += left[row, place] * right[column, place]
            dots[entry] = total
    return dots


class Convolution(nn.Module):
    """D^-1/2 (A + I) D^-1/2 H W + b"""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.bias = nn.Parameter(torch.zeros(outputs))
        nn.init.xavier_uniform_(self.linear.weight)

    @staticmethod
    def matrix(adjacency: sparse.csr_array) -> sparse.csr_array:
        return normalised(with_loops(adjacency))

    def forward(self, values: Tensor, edges: Edges) -> Tensor:
        return edges.gather(self.linear(values)) + self.bias


class MeanAndSelf(nn.Module):
    """D^-1 A H W + H V + b"""

    matrix = staticmethod(averaging)

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.own = nn.Linear(inputs, outputs)

    def forward(self, values: Tensor, edges: Edges) -> Tensor:
        return self.own(values).add_(edges.gather(self.linear(values)))


class Attention(nn.Module):
    """Each head takes a weighted mean of Z = H W over a node and its neighbours.

    The weights of node i are softmax_j(LeakyReLU(a . z_i + b . z_j)).
    """

    matrix = staticmethod(with_loops)

    def __init__(self, inputs: int, outputs: int, heads: int = 1) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.attention = nn.Parameter(torch.empty(heads, outputs // heads, 2))
        self.bias = nn.Parameter(torch.zeros(outputs))
        nn.init.xavier_uniform_(self.linear.weight)
        nn.init.xavier_uniform_(self.attention)

    def forward(self, values: Tensor, edges: Edges) -> Tensor:
        heads = self.linear(values).chunk(len(self.attention), dim=1)
        answers = [_attend(head, vectors, edges) for head, vectors in zip(heads, self.attention, strict=True)]
        return torch.cat(answers, dim=1) + self.bias


def _attend(values: Tensor, vectors: Tensor, edges: Edges) -> Tensor:
    rows, columns = edges.ends
    taking, giving = (values @ vectors).T.contiguous()
    logits = functional.leaky_relu(taking.index_select(0, rows) + giving.index_select(0, columns), 0.2)
    highest = torch.full_like(taking, -torch.inf).scatter_reduce(0, rows, logits.detach(), "amax")
    weights = (logits - highest.index_select(0, rows)).exp()
    return edges.gather(values, weights) / torch.zeros_like(taking).index_add(0, rows, weights)[:, None]

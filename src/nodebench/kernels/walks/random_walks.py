"""Random walks: uniform, weighted, and node2vec's second-order kind, all in memory linear in the edges."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from nodebench.kernels import inlined, no_allocation
from nodebench.kernels.simd.rows import prefetch
from nodebench.kernels.walks.sampling import alias_table, draw, uniform

END = -1


class Edges(NamedTuple):
    """A CSR matrix as kernels take it. `alias` is empty when all weights are 1."""

    bounds: np.ndarray
    ends: np.ndarray
    weights: np.ndarray
    alias: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Edges:
        weighted = (matrix.data != 1).any()
        alias = alias_table(matrix.data, matrix.indptr) if weighted else alias_table(np.empty(0))
        return cls(matrix.indptr, matrix.indices, matrix.data, alias)


@inlined
def _edge_from(bounds: np.ndarray, alias: np.ndarray, node: int, random: np.ndarray) -> int:
    start, stop = bounds[node], bounds[node + 1]
    return draw(alias, start, stop, random) if len(alias) else start + int(uniform(random) * (stop - start))


@inlined
def step(bounds: np.ndarray, ends: np.ndarray, alias: np.ndarray, node: int, random: np.ndarray) -> int:
    """A neighbour, by weight, of a node that has some."""
    return ends[_edge_from(bounds, alias, node, random)]


@no_allocation
def advance(edges: Edges, walks: np.ndarray, first: int, last: int, random: np.ndarray) -> None:
    """Fill columns first..last with first-order steps. All walks move together, so their cache misses overlap."""
    bounds, ends, _, alias = edges
    for position in range(first, last):
        for walk in range(len(walks)):
            node, edge = walks[walk, position - 1], END
            if node != END and bounds[node] < bounds[node + 1]:
                edge = _edge_from(bounds, alias, node, random)
                prefetch(ends, edge)
            walks[walk, position] = edge
        for walk in range(len(walks)):
            if walks[walk, position] != END:
                walks[walk, position] = node = ends[walks[walk, position]]
                prefetch(bounds, node)


@inlined
def _listed(ends: np.ndarray, start: int, stop: int, node: int) -> bool:
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (ends[start + half] <= node)
        size -= half
    return size > 0 and ends[start] == node


@no_allocation
def _scanned_step(
    edges: Edges, reverse: Edges, before: int, node: int, p: float, q: float, point: float
) -> int:
    """The second-order step from every neighbour's weight: one pass for their total, and one to choose."""
    start, stop = reverse.bounds[before], reverse.bounds[before + 1]
    goal = np.inf
    for _ in range(2):
        total = 0.0
        for edge in range(edges.bounds[node], edges.bounds[node + 1]):
            end = edges.ends[edge]
            bias = 1 / p if end == before else 1.0 if _listed(reverse.ends, start, stop, end) else 1 / q
            total += edges.weights[edge] * bias
            if total > goal:
                return end
        goal = point * total
    return edges.ends[edges.bounds[node + 1] - 1]


@no_allocation
def advance_biased(
    edges: Edges, reverse: Edges, walks: np.ndarray, p: float, q: float, random: np.ndarray
) -> None:
    """Fill columns 2.. with second-order steps, by rejection sampling.

    After as many rejections as the node has neighbours, a scan draws from the same distribution, so that no p
    or q makes a step cost more than the node's degree.
    """
    bounds, ends, _, alias = edges
    reverse_bounds, reverse_ends, _, _ = reverse
    back, low, high = 1 / p, min(1.0, 1 / q), max(1.0, 1 / q)
    for position in range(2, walks.shape[1]):
        for walk in range(len(walks)):
            before, node = walks[walk, position - 2], walks[walk, position - 1]
            if node == END or bounds[node] == bounds[node + 1]:
                continue
            start, stop = reverse_bounds[before], reverse_bounds[before + 1]
            for _ in range(bounds[node + 1] - bounds[node]):
                end = step(bounds, ends, alias, node, random)
                height = uniform(random) * max(back, high)
                if end == before:
                    if height < back:
                        break
                elif height < low or (height < high and _listed(reverse_ends, start, stop, end) == (q > 1)):
                    break
            else:
                end = _scanned_step(edges, reverse, before, node, p, q, uniform(random))
            walks[walk, position] = end


class Walker:
    """Walks along a matrix's edges. A walk that reaches a node without out-edges is padded with `END`."""

    def __init__(self, matrix: sparse.csr_array, p: float = 1, q: float = 1) -> None:
        self.edges, self.p, self.q = Edges.of(matrix), float(p), float(q)
        self.reverse = None if p == q == 1 else Edges.of(matrix.T.tocsr())

    def walks(self, starts: np.ndarray, length: int, random: np.ndarray) -> np.ndarray:
        walks = np.full((len(starts), length), END, dtype=np.int32)
        walks[:, 0] = starts
        advance(self.edges, walks, 1, length if self.reverse is None else min(2, length), random)
        if self.reverse is not None:
            advance_biased(self.edges, self.reverse, walks, self.p, self.q, random)
        return walks

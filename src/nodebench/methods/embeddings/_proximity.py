"""NetMF's matrix Y = ln max(M, 1), in sparse blocks of rows. NetMF, BoostNE and blend factorise it."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Graph, compact
from nodebench.kernels.linalg import eigen
from nodebench.kernels.linalg.entries import keep_above_one
from nodebench.kernels.linalg.products import product
from nodebench.kernels.linalg.row_blocks import BLOCK_ROWS, KEPT_BYTES, Block, RowBlocks
from nodebench.kernels.simd.rows import new_table
from nodebench.methods import EmbeddingMethod, reuse
from nodebench.methods.contract import Range
from nodebench.methods.embeddings._costs import SETUP_SECONDS, cache_slowdown, product_seconds

FILLED_SHARE = 0.15  # Of all pairs, about this share have an entry in Y.
EIGEN_PRODUCTS = 60
# An entry of M can be the inverse of a node's share of all weight, and has to fit in single precision.
LEAST_SHARE = 1e-30
WALK_ROWS = 64  # Walks from this many nodes at once stay in cache.


def _clipped_log(block: np.ndarray) -> sparse.csr_array:
    starts, columns = np.zeros(len(block) + 1, np.int32), np.empty(block.size, np.int32)
    keep_above_one(block, starts, columns)
    kept = slice(starts[-1])
    return sparse.csr_array((np.log(block.ravel()[kept]), columns[kept].copy(), starts), shape=block.shape)


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def _shares(adjacency: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """The weights scaled to a volume of 1, which M does not notice, and the row sums."""
    weights = adjacency.astype(np.float64)
    weights.data /= weights.data.sum()
    degrees = weights.sum(axis=1)
    if (lightest := degrees[degrees > 0].min(initial=1)) < LEAST_SHARE:
        raise NodebenchError(
            f"The weights span too wide a range for NetMF's matrix: one node's edges have {lightest:.0e} of all the "
            f"weight, and the limit is {LEAST_SHARE:.0e}. Leave out the lightest edges with --min-weight, or use "
            "the weights' logarithms."
        )
    return weights, degrees


def exact_rows(adjacency: sparse.csr_array, window: int, negatives: float) -> Block:
    weights, degrees = _shares(adjacency)
    step = compact(sparse.diags_array(_inverse(degrees)) @ weights)
    first = compact(step @ sparse.diags_array(_inverse(degrees) / (negatives * window)))

    def single_step(start: int, stop: int) -> sparse.csr_array:
        block = first[start:stop].copy()
        block.data = np.log(np.maximum(block.data, 1))
        block.eliminate_zeros()
        return block

    def walked(start: int, stop: int) -> np.ndarray:
        # M is symmetric, so its rows are the columns of (I + P + P^2 + ...) P D^-1, here by Horner's rule.
        links = first[start:stop].tocoo()
        total = new_table(len(degrees), stop - start)
        total[links.col, links.row] = links.data
        for _ in range(window - 1):
            total = product(step, total)
            total[links.col, links.row] += links.data
        return total[:, : stop - start].T

    def several_steps(start: int, stop: int) -> sparse.csr_array:
        block = np.empty((stop - start, len(degrees)), np.float32)
        for row in range(start, stop, WALK_ROWS):
            block[row - start : row - start + WALK_ROWS] = walked(row, min(row + WALK_ROWS, stop))
        return _clipped_log(block)

    return single_step if window == 1 else several_steps


def walk_spectrum(
    adjacency: sparse.csr_array, rank: int, seed: int
) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """The highest eigenvalues of D^-1/2 A D^-1/2 with their vectors times sqrt(vol) D^-1/2.

    Each component has an eigenvalue of 1. Those vectors come last, sparse, and count as one towards `rank`, so
    that many small components cannot crowd out the structure of a large one.
    """
    from scipy.sparse.csgraph import connected_components

    weights, degrees = _shares(adjacency)
    scale = sparse.diags_array(np.sqrt(_inverse(degrees)))
    _, component = connected_components(adjacency, directed=False)
    shares = np.sqrt(degrees * _inverse(np.bincount(component, degrees))[component])
    stationary = compact(sparse.coo_array((shares, (np.arange(len(degrees)), component))))
    normalised = compact(scale @ weights @ scale)
    values, vectors = eigen.highest(normalised, stationary, rank - 1, np.random.default_rng(seed))
    return values, compact(scale) @ vectors, compact(scale @ stationary)


def spectral_rows(
    spectrum: tuple[np.ndarray, np.ndarray, sparse.csr_array], window: int, negatives: float
) -> Block:
    values, vectors, stationary = spectrum
    gains = np.maximum(np.mean(values[:, None] ** np.arange(1, window + 1), axis=1), 0)
    factor = vectors * np.sqrt(gains / negatives).astype(np.float32)
    component = stationary.argmax(axis=1)
    floor = (stationary.sum(axis=1) ** 2 / negatives).astype(np.float32)

    def rows(start: int, stop: int) -> sparse.csr_array:
        block = factor[start:stop] @ factor.T
        for number in np.unique(component[start:stop]):
            inside = np.where(component == number, floor, 0)
            for row in np.flatnonzero(component[start:stop] == number):
                block[row] += inside
        return _clipped_log(block)

    return rows


class ProximityMethod(EmbeddingMethod):
    """A factorisation of NetMF's matrix."""

    uses_weights: ClassVar[bool] = True
    preloads: ClassVar[tuple[str, ...]] = ("scipy.sparse.csgraph",)
    ranges = {**EmbeddingMethod.grid, "window": (1, 2, 3, 5, 10, 20), "negatives": Range(0.25, 10, log=True)}

    window: int = Field(10, ge=1, le=100)
    form: Literal["auto", "small", "large"] = "auto"
    """`small` is exact and `large` uses `rank` eigenpairs; `auto` is `small` up to a window of 3."""

    rank: int = Field(256, ge=2, le=4096)
    negatives: float = Field(1, ge=1e-3, le=1e3)

    @property
    def exact(self) -> bool:
        return self.form == "small" or (self.form == "auto" and self.window <= 3)

    def proximity(self, graph: Graph, seed: int, budget: float = KEPT_BYTES) -> RowBlocks:
        def build() -> RowBlocks:
            adjacency = self.view(graph).adjacency
            if self.exact:
                return RowBlocks(graph.node_count, exact_rows(adjacency, self.window, self.negatives), budget)
            spectrum = reuse.shared(
                "walk spectrum", graph, (self.rank, seed), lambda: walk_spectrum(adjacency, self.rank, seed)
            )
            return RowBlocks(graph.node_count, spectral_rows(spectrum, self.window, self.negatives), budget)

        settings = (self.window, self.negatives, budget, None if self.exact else (self.rank, seed))
        return reuse.shared("proximity", graph, settings, build)

    def proximity_bytes(self, graph: Graph) -> int:
        """Only entries of M above its mean are kept, and on real graphs those are fewer than half."""
        return 16 * graph.adjacency.nnz if self.exact and self.window == 1 else 4 * graph.node_count**2

    def proximity_entries(self, graph: Graph) -> float:
        return graph.simple.nnz if self.exact and self.window == 1 else FILLED_SHARE * graph.node_count**2

    def spectrum_seconds(self, graph: Graph) -> float:
        if self.exact:
            return 0
        nodes = graph.node_count
        width = min(nodes, eigen.search_width(self.rank))
        products = EIGEN_PRODUCTS * product_seconds(graph.simple.nnz + 8 * nodes, width)
        return products * cache_slowdown(graph, width) + 1e-9 * nodes * width**2

    def proximity_seconds(self, graph: Graph) -> float:
        """To make every block of rows once."""
        nodes, entries = graph.node_count, graph.simple.nnz
        if not self.exact:
            return SETUP_SECONDS + nodes**2 * (4e-9 + 3e-11 * min(nodes, self.rank))
        walks = (self.window - 1) * product_seconds(entries + 16 * nodes, nodes)
        return SETUP_SECONDS + 1e-7 * entries + walks + 4e-9 * nodes**2 * (self.window > 1)

    def workspace_bytes(self, graph: Graph) -> int:
        vectors = 0 if self.exact else 6 * eigen.search_width(self.rank)
        return 4 * graph.node_count * (vectors + 4 * BLOCK_ROWS * (self.window > 1))

"""Moving values along edges."""

import numpy as np
from scipy import sparse

from nodebench.graph import compact, scaled
from nodebench.kernels.linalg.products import add_product, as_table
from nodebench.kernels.simd.rows import LINE, new_table


def times(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """`matrix @ values`, for a matrix in `compact` layout."""
    width = values.shape[1]
    table = as_table(values) if width % LINE else np.ascontiguousarray(values, dtype=np.float32)
    return add_product(matrix, table, np.zeros((matrix.shape[0], table.shape[1]), np.float32))[:, :width]


def _inverse_sums(matrix: sparse.csr_array) -> np.ndarray:
    sums = matrix.sum(axis=1)
    return 1 / np.where(sums > 0, sums, np.inf)


def averaging(adjacency: sparse.csr_array) -> sparse.csr_array:
    """D^-1 A"""
    return scaled(adjacency, _inverse_sums(adjacency), None)


def normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    """D^-1/2 A D^-1/2"""
    scale = np.sqrt(_inverse_sums(adjacency))
    return scaled(adjacency, scale, scale)


def with_loops(adjacency: sparse.csr_array) -> sparse.csr_array:
    return compact(adjacency + sparse.eye_array(adjacency.shape[0]))


def diffused(matrix: sparse.csr_array, start: np.ndarray, alpha: float, rounds: int) -> np.ndarray:
    """Rounds of F = alpha * matrix @ F + (1 - alpha) * start, from F = start."""
    damped = matrix * np.float32(alpha)
    latest = as_table(start)
    restart = latest * np.float32(1 - alpha)
    spare = new_table(*latest.shape)
    for _ in range(rounds):
        spare[:] = restart
        latest, spare = add_product(damped, latest, spare), latest
    return latest[:, : start.shape[1]]

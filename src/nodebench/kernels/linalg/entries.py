"""Element-wise work on sparse matrices that leaves out whatever falls to zero."""

import numpy as np

from nodebench.kernels import kernel
from nodebench.kernels.simd.rows import dot


@kernel
def keep_above_one(block: np.ndarray, starts: np.ndarray, columns: np.ndarray) -> None:
    """Move a dense block's entries above 1 to its front, and fill in their CSR structure."""
    values, kept = block.reshape(-1), np.uint64(0)
    for row in range(len(block)):
        for column in range(block.shape[1]):
            # Always write, and advance only to keep: a branch here would be mispredicted half the time.
            value = block[row, column]
            values[kept], columns[kept] = value, column
            kept += np.uint64(value > 1.000001)
        starts[row + 1] = kept


@kernel
def keep_above_product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, left: np.ndarray, right: np.ndarray
) -> None:
    """Turn a CSR matrix into max(matrix - left @ right.T, 0), in place. `left` and `right` are tables."""
    kept = first = np.uint64(0)
    for row in range(len(left)):
        for entry in range(first, np.uint64(starts[row + 1])):
            value = values[entry] - dot(left, row, right, columns[entry])
            values[kept], columns[kept] = value, columns[entry]
            kept += np.uint64(value > 0)
        first, starts[row + 1] = np.uint64(starts[row + 1]), kept

"""Factorising only the stored entries of a matrix, by alternating least squares.

The loss is the sum, over those entries, of (M[i, j] - s_i . t_j)^2 + penalty (|s_i|^2 + |t_j|^2).
"""

import numpy as np

from nodebench.kernels import kernel, threads
from nodebench.kernels.linalg.products import add_rows, as_table
from nodebench.kernels.linalg.row_blocks import BLOCK_ROWS, RowBlocks
from nodebench.kernels.simd.rows import add_scaled, dot

CHUNK = 16  # Rows that are read twice while still in the first-level cache.
STEPS = 2  # of conjugate gradients, per row and sweep


@kernel
def _pull(
    columns: np.ndarray,
    values: np.ndarray,
    other: np.ndarray,
    work: np.ndarray,
    point: int,
    out: int,
    misses: np.ndarray,
) -> float:
    """work[out] += other[columns].T @ (values - other[columns] @ work[point]), with no values meaning zeros."""
    squares = 0.0
    for start in range(0, len(columns), CHUNK):
        count = min(CHUNK, len(columns) - start)
        for offset in range(count):
            wanted = values[start + offset] if len(values) else np.float32(0)
            misses[offset] = wanted - dot(work, point, other, columns[start + offset])
            squares += misses[offset] ** 2
        add_rows(work, out, misses, columns[start:], 0, count, other)
    return squares


@kernel
def _improve(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    penalty: float,
) -> float:
    """Move each row of `own` towards its best. Returns the loss, without the penalty on `other`."""
    work, misses = np.zeros((4, own.shape[1]), np.float32), np.zeros(CHUNK, np.float32)
    point, slack, direction, image = np.arange(4)
    loss = 0.0
    for row in range(len(own)):
        members, wanted = columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        ridge, size = np.float32(penalty * len(members)), np.float32(0)
        for column in range(own.shape[1]):
            work[point, column], work[slack, column] = own[row, column], -ridge * own[row, column]
        loss += ridge * dot(own, row, own, row) + _pull(members, wanted, other, work, point, slack, misses)
        for step in range(STEPS):
            before, size = size, dot(work, slack, work, slack)
            if size <= 1e-12 * ridge * ridge:
                break
            for column in range(own.shape[1]):
                kept = work[direction, column] * size / before if step else np.float32(0)
                work[direction, column] = work[slack, column] + kept
                work[image, column] = -ridge * work[direction, column]
            _pull(members, wanted[:0], other, work, direction, image, misses)
            length = -size / dot(work, direction, work, image)
            add_scaled(own, row, length, work, direction)
            add_scaled(work, slack, length, work, image)
            loss -= length * size
    return loss


def _half_sweep(
    matrix: RowBlocks, own: np.ndarray, other: np.ndarray, penalty: float
) -> tuple[float, np.ndarray]:
    """The loss as `_improve` gives it, and the number of entries in each row."""
    losses, counts = np.zeros(matrix.size), np.zeros(matrix.size, np.float32)

    def work(start: int, stop: int) -> None:
        block = matrix.block(start, stop)
        counts[start:stop] = np.diff(block.indptr)
        own[start:stop][counts[start:stop] == 0] = 0
        losses[start] = _improve(block.indptr, block.indices, block.data, own[start:stop], other, penalty)

    threads.spread(work, matrix.size, BLOCK_ROWS)
    return float(losses.sum()), counts


def _balanced(tables: list[np.ndarray], counts: list[np.ndarray]) -> list[np.ndarray]:
    """The factors of the same product with the least penalty, which sweeps alone approach only slowly."""
    roots, inverses = [], []
    for table, count in zip(tables, counts, strict=True):
        squares, axes = np.linalg.eigh((table.T * count).astype(np.float64) @ table)
        keep = squares > 1e-12 * squares[-1]
        roots.append(axes[:, keep] * np.sqrt(squares[keep]))
        inverses.append(axes[:, keep] / np.sqrt(squares[keep]))
    left, strengths, right = np.linalg.svd(roots[0].T @ roots[1], full_matrices=False)
    changes = inverses[0] @ left * np.sqrt(strengths), inverses[1] @ right.T * np.sqrt(strengths)
    return [
        as_table(table @ change.astype(np.float32)) for table, change in zip(tables, changes, strict=True)
    ]


def factorise(
    matrix: RowBlocks,
    transposed: RowBlocks,
    rank: int,
    penalty: float,
    iterations: int,
    tolerance: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Tables S and T, as wide as the rank that is left, and the loss after each iteration."""
    left = as_table(rng.standard_normal((matrix.size, rank), dtype=np.float32) / rank**0.5)
    right, losses = as_table(np.zeros_like(left)), list[float]()
    for _ in range(iterations):
        _, column_counts = _half_sweep(transposed, right, left, penalty)
        loss, row_counts = _half_sweep(matrix, left, right, penalty)
        losses.append(loss + penalty * float(column_counts @ np.vecdot(right, right)))
        if not left.any():
            break
        left, right = _balanced([left, right], [row_counts, column_counts])
        if len(losses) > 1 and losses[-2] - losses[-1] <= tolerance * losses[-1]:
            break
    return left, right, losses

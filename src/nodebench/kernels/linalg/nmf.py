"""Non-negative matrix factorisation by accelerated HALS (Gillis and Glineur, 2012)."""

import numpy as np

from nodebench.kernels import kernel, threads
from nodebench.kernels.linalg.products import as_table, without_noise
from nodebench.kernels.linalg.row_blocks import RowBlocks
from nodebench.kernels.simd.rows import add_scaled

SWEEPS = 4  # over a factor's columns, for each product with the matrix, which costs far more


@kernel
def _improve(factor: np.ndarray, slack: np.ndarray, gram: np.ndarray) -> None:
    """Coordinate descent on each row. `slack` is minus half the gradient, and is kept so."""
    for row in range(len(factor)):
        for _ in range(SWEEPS):
            for k in range(len(gram)):
                if gram[k, k] > 1e-12:
                    change = max(slack[row, k] / gram[k, k], -factor[row, k])
                    if change != 0:
                        factor[row, k] += change
                        add_scaled(slack, row, -change, gram, k)


def _update(factor: np.ndarray, other: np.ndarray, image: np.ndarray) -> float:
    """Improve `factor`, given the matrix times `other`. Returns |R|^2 - |R - fit|^2."""
    gram = other.T @ other
    slack = image - factor @ gram
    threads.spread(
        lambda start, stop: _improve(factor[start:stop], slack[start:stop], gram), len(factor), 2048
    )
    return float(np.sum(factor * (image + slack), dtype=np.float64))


def factorise(
    matrix: RowBlocks, rank: int, iterations: int, tolerance: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Tables U, V >= 0 that minimise |matrix - U V^T|^2, and that loss after each iteration.

    Each column is as long in U as in V, and an empty row or column of the matrix gets a zero vector.
    """
    left, right = (as_table(rng.random((matrix.size, rank), dtype=np.float32)) for _ in range(2))
    image = matrix.times(right)
    # At its best scale, the random start loses no column to the first update.
    left *= np.sum(left * image) / np.sum((left.T @ left) * (right.T @ right))
    total, explained, losses = matrix.squared_norm(), 0.0, []
    for _ in range(iterations):
        _update(left, right, image)
        before, explained = explained, _update(right, left, matrix.transposed_times(left))
        losses.append(total - explained)
        # One component can explain nearly all, while the rest of the fit has hardly begun.
        if explained - before <= tolerance * min(explained, losses[-1]):
            break
        image = matrix.times(right)
    lengths = np.linalg.norm(left, axis=0), np.linalg.norm(right, axis=0)
    common = np.sqrt(lengths[0] * lengths[1])
    left *= common / np.maximum(lengths[0], 1e-20)
    right *= common / np.maximum(lengths[1], 1e-20)
    return without_noise(left), without_noise(right), losses

"""Leading eigenpairs of large symmetric matrices, by subspace iteration in float32.

A block method finds repeated eigenvalues, which graphs are full of, and runs on products that use every core.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from nodebench.graph import compact
from nodebench.kernels.linalg.products import add_product, as_table, product
from nodebench.kernels.simd.rows import padded

Pairs = tuple[np.ndarray, np.ndarray]
"""Eigenvalues, and the eigenvectors as columns."""

MAX_ROUNDS = 8
MAX_DEGREE = 30
MAX_GROWTH = 1e3  # The most that one round may stretch a vector before float32 loses the weaker ones.
TOLERANCE = 0.01


def search_width(count: int) -> int:
    """The vectors iterated to find `count`. The extra ones speed up the last that are wanted."""
    return padded(count + count // 8 + 8)


def _random_start(rows: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return as_table(rng.random((rows, search_width(count)), dtype=np.float32) - 0.5)


def _whitening(vectors: np.ndarray) -> np.ndarray:
    """W that makes `vectors @ W` orthonormal, without the directions that are only rounding."""
    blocks = (vectors[start : start + 4096].astype(np.float64) for start in range(0, len(vectors), 4096))
    gram = sum((block.T @ block for block in blocks), np.zeros((vectors.shape[1],) * 2))
    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    squares, axes = np.linalg.eigh(gram / lengths / lengths[:, None])
    keep = squares > 1e-11 * max(squares[-1], 1)
    return (axes[:, keep] / np.sqrt(squares[keep]) / lengths[:, None] * (lengths > 1e-30)[:, None]).astype(
        np.float32
    )


def orthonormal(vectors: np.ndarray) -> np.ndarray:
    return vectors @ _whitening(vectors)


def ritz(basis: np.ndarray, image: np.ndarray) -> Pairs:
    """The eigenpairs of the matrix within the basis, highest first."""
    values, rotation = np.linalg.eigh(basis.T @ image[:, : basis.shape[1]])
    return values[::-1], np.ascontiguousarray(rotation[:, ::-1])


def singular(
    multiply: Callable[[np.ndarray], np.ndarray], size: int, count: int, passes: int, rng: np.random.Generator
) -> Pairs:
    """At most `count` singular values and vectors of the symmetric matrix that `multiply` applies to a table."""
    if size <= search_width(count):
        basis = np.eye(size, dtype=np.float32)
    else:
        basis = _random_start(size, count, rng)
        for _ in range(passes - 1):
            basis = orthonormal(multiply(as_table(basis)))
            if not basis.size:
                return np.zeros(0, np.float32), basis
    image = multiply(as_table(basis))[:, : basis.shape[1]]
    # Singular vectors of the last product gain half a pass on Ritz vectors, and are zero where the matrix is.
    squares, axes = np.linalg.eigh(image.T.astype(np.float64) @ image)
    best = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1][:count]
    magnitudes = np.sqrt(squares[best])
    return magnitudes.astype(np.float32), image @ (axes[:, best] / magnitudes).astype(np.float32)


def _chebyshev(matrix: sparse.csr_array, vectors: np.ndarray, cut: float) -> np.ndarray:
    """Apply the polynomial that stays within 1 on [-1, cut] and grows fastest above."""
    centre, radius = (cut - 1) / 2, (cut + 1) / 2
    degree = min(MAX_DEGREE, int(np.arccosh(MAX_GROWTH) / np.arccosh((1 - centre) / radius)))
    doubled = compact((matrix - centre * sparse.eye_array(len(vectors))) * (2 / radius))
    earlier = as_table(vectors)
    latest = product(doubled, earlier)
    latest /= 2
    for _ in range(degree - 1):
        earlier, latest = latest, add_product(doubled, latest, np.negative(earlier, out=earlier))
    return latest


def highest(matrix: sparse.csr_array, known: sparse.csr_array, count: int, rng: np.random.Generator) -> Pairs:
    """The `count` highest eigenpairs of a matrix whose spectrum lies in [-1, 1], apart from `known`.

    `known` has orthonormal eigenvectors as columns. Those with a negative eigenvalue may be left out.
    """
    size = matrix.shape[0]
    if size <= 3 * search_width(count):
        values, vectors = np.linalg.eigh((matrix - 3 * known @ known.T).toarray())
        best = np.flatnonzero(values > -1.5)[::-1][:count]
        return values[best], vectors[:, best]
    vectors, cut = _random_start(size, count, rng), 0.0
    for _ in range(MAX_ROUNDS):
        vectors = _chebyshev(matrix, vectors, cut)
        vectors -= known @ (known.T @ vectors)
        basis = orthonormal(vectors)
        image = product(matrix, as_table(basis))[:, : basis.shape[1]]
        values, rotation = ritz(basis, image)
        vectors, cut = basis @ rotation, float(np.clip(values[-1], 0, 0.999))
        residuals = np.sqrt(np.maximum(np.linalg.norm(image @ rotation, axis=0) ** 2 - values**2, 0))
        if residuals[:count].max() < TOLERANCE * (1 - cut):
            break
    return values[:count], np.ascontiguousarray(vectors[:, :count])

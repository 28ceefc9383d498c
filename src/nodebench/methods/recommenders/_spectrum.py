"""The leading singular vectors of a table whose entries are divided by the roots of both degrees."""

import numpy as np
from scipy import sparse

from nodebench.graph import compact, scaled
from nodebench.kernels.linalg import eigen
from nodebench.kernels.linalg.products import add_product, as_table, product
from nodebench.methods.recommenders._table import degree_power

FIRST_CUT = 0.2
MOST_PRODUCTS = 8
NEGLIGIBLE_SQUARE = 1e-5


def normalised(by_user: sparse.csr_array, by_item: sparse.csr_array) -> sparse.csr_array:
    """N = Du^-1/2 R Di^-1/2, whose singular values lie in [0, 1]."""
    return scaled(by_user, degree_power(by_user, -0.5), degree_power(by_item, -0.5))


def singular_triples(
    matrix: sparse.csr_array, count: int, rounds: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At most `count` left vectors, singular values and right vectors, by filtered subspace iteration."""
    transposed = compact(matrix.T)
    if matrix.shape[0] < matrix.shape[1]:
        right, values, left = singular_triples(transposed, count, rounds, rng)
        return left, values, right
    size, width = matrix.shape[1], eigen.search_width(count)
    if size <= 3 * width:
        squares, right = eigen.ritz(np.eye(size), (transposed @ matrix).toarray())
    else:
        right, cut = rng.random((size, width), dtype=np.float32) - 0.5, FIRST_CUT
        for _ in range(rounds):
            basis = eigen.orthonormal(_filtered(matrix, transposed, as_table(right), cut))
            squares, rotation = eigen.ritz(basis, product(transposed, product(matrix, as_table(basis))))
            right, cut = basis @ rotation, float(np.clip(squares[-1], 0.001, 0.99))
    count = min(count, int((squares > NEGLIGIBLE_SQUARE).sum()))
    values, right = np.sqrt(squares[:count], dtype=np.float32), right[:, :count].astype(np.float32)
    return product(matrix, as_table(right))[:, :count] / values, values, right


def _filtered(
    matrix: sparse.csr_array, transposed: sparse.csr_array, vectors: np.ndarray, cut: float
) -> np.ndarray:
    """Apply the Chebyshev polynomial of N'N that stays within 1 on [0, cut] and grows fastest above."""
    degree = np.clip(np.arccosh(eigen.MAX_GROWTH) // np.arccosh(2 / cut - 1), 1, MOST_PRODUCTS)
    stretched = matrix * np.float32(4 / cut)
    earlier, latest = vectors, product(transposed, product(stretched, vectors))
    latest /= 2
    latest -= earlier
    for _ in range(int(degree) - 1):
        earlier += latest
        earlier += latest
        np.negative(earlier, out=earlier)
        earlier, latest = latest, add_product(transposed, product(stretched, latest), earlier)
    return latest

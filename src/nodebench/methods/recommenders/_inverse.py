"""Two ways to multiply by P = (R'R + penalty I)^-1: from the whole matrix, or by solving for each row."""

import numpy as np
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.kernels import threads
from nodebench.kernels.linalg.products import add_product, as_table, product
from nodebench.kernels.pairs.sparse_products import add_to_dense
from nodebench.methods.recommenders._table import Table

PROBES = 256
SOLVED_TOGETHER = 64
TOLERANCE = 0.003
MOST_ITERATIONS = 300
MIRRORED_ROWS = 256


class StoredInverse:
    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix, self.diagonal = matrix, matrix.diagonal().copy()

    @classmethod
    def of(cls, table: Table, penalty: float) -> StoredInverse:
        from scipy.linalg import lapack

        size = len(table.items)
        gram = add_to_dense(np.zeros((size, size), dtype=np.float32), table.by_item, table.by_user)
        gram.flat[:: size + 1] += penalty
        factor, failed = lapack.spotrf(gram.T, overwrite_a=True)
        if failed:
            raise NodebenchError(
                f"ease: a penalty of {penalty:g} is too small to invert this graph's matrix."
            )
        inverse = lapack.spotri(factor, overwrite_c=True)[0].T
        # LAPACK fills one triangle. Mirroring it in strips needs no second matrix.
        for start in range(0, size, MIRRORED_ROWS):
            strip = slice(start, start + MIRRORED_ROWS)
            inverse[strip, start:] += np.tril(inverse[start:, strip], -1).T
        return cls(inverse)

    def applied(self, rows: sparse.csr_array) -> np.ndarray:
        return rows @ self.matrix

    def arrays(self) -> dict[str, np.ndarray]:
        return {"inverse": self.matrix}


class SolvedInverse:
    """Conjugate gradients, in memory that is linear in the graph."""

    def __init__(self, table: Table, penalty: float, diagonal: np.ndarray) -> None:
        self.table, self.penalty, self.diagonal = table, np.float32(penalty), diagonal
        self.gram_diagonal = np.diff(table.by_item.indptr).astype(np.float32)[:, None] + self.penalty

    @classmethod
    def of(cls, table: Table, penalty: float) -> SolvedInverse:
        """diag(P) is the mean of z * P z over vectors z of random signs (Bekas, Kokiopoulou and Saad, 2007)."""
        size, rng = len(table.items), np.random.default_rng(0)
        inverse = cls(table, penalty, np.zeros(size, dtype=np.float32))
        for _ in range(PROBES // SOLVED_TOGETHER):
            signs = rng.choice(np.array([-1, 1], dtype=np.float32), (size, SOLVED_TOGETHER))
            inverse.diagonal += np.vecdot(signs, inverse._solved(signs)) / PROBES
        # The true diagonal lies within these bounds.
        inverse.diagonal = np.clip(inverse.diagonal, 1 / inverse.gram_diagonal[:, 0], 1 / inverse.penalty)
        return inverse

    def applied(self, rows: sparse.csr_array) -> np.ndarray:
        results = np.empty(rows.shape, dtype=np.float32)

        def solve(start: int, stop: int) -> None:
            results[start:stop] = self._solved(rows[start:stop].T.toarray()).T

        threads.spread(solve, len(results), SOLVED_TOGETHER)
        return results

    def arrays(self) -> dict[str, np.ndarray]:
        return {"diagonal": self.diagonal}

    def _solved(self, columns: np.ndarray) -> np.ndarray:
        """P @ columns. Each column stops when it alone has converged, so that it does not depend on the rest."""
        residual = as_table(columns)
        solution, direction = np.zeros_like(residual), residual / self.gram_diagonal
        error = _column_dots(residual, direction)
        enough = TOLERANCE**2 * error
        for _ in range(MOST_ITERATIONS):
            going = error > enough
            if not going.any():
                break
            image = add_product(
                self.table.by_item, product(self.table.by_user, direction), self.penalty * direction
            )
            step = np.divide(error, _column_dots(direction, image), out=np.zeros_like(error), where=going)
            residual -= np.multiply(image, step, out=image)
            solution += np.multiply(direction, step, out=image)
            descent = np.divide(residual, self.gram_diagonal, out=image)
            earlier, error = error, _column_dots(residual, descent)
            direction *= np.divide(error, earlier, out=np.zeros_like(error), where=going)
            direction += descent
        return solution[:, : columns.shape[1]]


def _column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


type Inverse = StoredInverse | SolvedInverse

"""A square sparse matrix that may be too large to hold."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from nodebench.kernels import threads
from nodebench.kernels.linalg.products import add_product, add_transposed_product
from nodebench.kernels.simd.rows import new_table

BLOCK_ROWS = 256
KEPT_BYTES = 2 << 30

Block = Callable[[int, int], sparse.csr_array]
"""Makes the rows from start to stop."""


class RowBlocks:
    """Blocks of rows are kept up to `budget` bytes. The others are made again for each product."""

    def __init__(self, size: int, make: Block, budget: float) -> None:
        self.size = size
        self._kept: dict[int, sparse.csr_array] = {}
        sizes: list[int] = []

        def keep(start: int, stop: int) -> None:
            if sum(sizes) < budget:
                self._kept[start] = make(start, stop)
                sizes.append(8 * self._kept[start].nnz)

        with threadpool_limits(1):  # The blocks already fill the cores, so BLAS must not.
            threads.spread(keep, size, BLOCK_ROWS)
        self._make = make if len(self._kept) * BLOCK_ROWS < size else None

    def block(self, start: int, stop: int) -> sparse.csr_array:
        return self._make(start, stop) if self._make and start not in self._kept else self._kept[start]

    def times(self, table: np.ndarray) -> np.ndarray:
        out = new_table(*table.shape)

        def work(start: int, stop: int) -> None:
            add_product(self.block(start, stop), table, out[start:stop])

        with threadpool_limits(1) if self._make else nullcontext():
            threads.spread(work, self.size, BLOCK_ROWS)
        return out

    def transposed_times(self, table: np.ndarray) -> np.ndarray:
        starts = range(0, self.size, BLOCK_ROWS)
        sums = [new_table(*table.shape) for _ in starts[: threads.count()]]

        def work(worker: int, _: int) -> None:
            for start in starts[worker :: len(sums)]:
                stop = min(start + BLOCK_ROWS, self.size)
                block = self.block(start, stop)
                add_transposed_product(
                    block.indptr, block.indices, block.data, table[start:stop], sums[worker]
                )

        threads.spread(work, len(sums), 1)
        return sum(sums[1:], sums[0])

    def squared_norm(self) -> float:
        starts = range(0, self.size, BLOCK_ROWS)
        blocks = (self.block(start, min(start + BLOCK_ROWS, self.size)) for start in starts)
        return sum(float(block.data @ block.data) for block in blocks)

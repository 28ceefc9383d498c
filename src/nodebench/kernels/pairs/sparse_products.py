"""Products of sparse matrices in one pass, whole or cut to each row's largest entries. Values are positive."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from nodebench.kernels import inlined, kernel, threads
from nodebench.kernels.pairs.topk import keep_largest, ranking_key, split_key

ROWS_PER_TASK = 1 << 10
ROWS_AT_ONCE = 1 << 16

type Layout = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A CSR matrix's row starts, columns and values."""


def layout(matrix: sparse.csr_array) -> Layout:
    starts, columns = (part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices))
    return starts, columns.view(np.uint32), matrix.data


@kernel
def _room(left: Layout, right_starts: np.ndarray, rows: np.ndarray, most: int) -> int:
    """The most entries that these rows of a product can have, at up to `most` each."""
    starts, columns, _ = left
    total = 0
    for row in rows:
        walks = 0
        for middle in columns[starts[row] : starts[row + 1]]:
            walks += right_starts[middle + 1] - right_starts[middle]
        total += min(walks, most)
    return total


@inlined
def _accumulate(left: Layout, right: Layout, row: int, sums: np.ndarray, touched: np.ndarray) -> np.int64:
    """Add one row of the product to `sums`, list its columns in `touched`, and return their number."""
    count = np.uint64(0)
    for entry in range(left[0][row], left[0][row + 1]):
        middle, weight = left[1][entry], left[2][entry]
        for onward in range(np.uint64(right[0][middle]), np.uint64(right[0][middle + 1])):
            column = right[1][onward]
            # Always write, and advance only for a new column: a branch here would often be mispredicted.
            touched[count] = column
            count += np.uint64(sums[column] == 0)
            sums[column] += weight * right[2][onward]
    return np.int64(count)


@kernel
def _whole_rows(left: Layout, right: Layout, width: int, out: Layout) -> None:
    starts, columns, values = out
    sums = np.zeros(width, dtype=np.float32)
    for row in range(len(starts) - 1):
        starts[row + 1] = starts[row] + _accumulate(left, right, row, sums, columns[starts[row] :])
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            values[entry], sums[columns[entry]] = sums[columns[entry]], 0


@kernel
def _like_rows(
    left: Layout,
    right: Layout,
    divisors: tuple[np.ndarray, np.ndarray, np.float32],
    rows: np.ndarray,
    most: int,
    out: Layout,
) -> None:
    (starts, columns, values), (row_sizes, column_sizes, shrink) = out, divisors
    width = len(column_sizes)
    sums, touched = np.zeros(width, dtype=np.float32), np.empty(width + 1, dtype=np.uint32)
    keys = np.empty(width, dtype=np.int64)
    for place, row in enumerate(rows):
        count = 0
        for column in touched[: _accumulate(left, right, row, sums, touched)]:
            keys[count] = ranking_key(sums[column] / (row_sizes[row] * column_sizes[column] + shrink), column)
            sums[column] = 0
            count += column != row
        first = starts[place]
        starts[place + 1] = first + keep_largest(keys[:count], most)
        for entry in range(first, starts[place + 1]):
            values[entry], columns[entry] = split_key(keys[entry - first])


@kernel
def _add_to_dense(left: Layout, right: Layout, first: int, out: np.ndarray) -> None:
    for row, sums in enumerate(out):
        for entry in range(left[0][first + row], left[0][first + row + 1]):
            middle, weight = left[1][entry], left[2][entry]
            for onward in range(np.uint64(right[0][middle]), np.uint64(right[0][middle + 1])):
                sums[right[1][onward]] += weight * right[2][onward]


def _empty(rows: int, room: int) -> Layout:
    return np.zeros(rows + 1, np.int32), np.empty(room + 1, np.uint32), np.empty(room + 1, np.float32)


def _matrix(filled: Layout, width: int) -> sparse.csr_array:
    starts, columns, values = filled
    used = slice(starts[-1])
    return sparse.csr_array((values[used], columns[used].view(np.int32), starts), (len(starts) - 1, width))


def product(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """left @ right, with each row's columns in no order."""
    rows, width = np.arange(left.shape[0], dtype=np.int32), right.shape[1]
    factors = layout(left), layout(right)
    out = _empty(len(rows), _room(factors[0], factors[1][0], rows, width))
    _whole_rows(*factors, width, out)
    return _matrix(out, width)


def add_to_dense(out: np.ndarray, left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    """`out += left @ right`"""
    factors = layout(left), layout(right)
    threads.spread(lambda start, stop: _add_to_dense(*factors, start, out[start:stop]), len(out))
    return out


class Likeness(NamedTuple):
    """S[i, j] = (left @ right)[i, j] / (row_sizes[i] * column_sizes[j] + shrink), with a zero diagonal."""

    left: sparse.csr_array
    right: sparse.csr_array
    row_sizes: np.ndarray
    column_sizes: np.ndarray
    shrink: float = 0

    def rows(self, rows: np.ndarray, most: int | None = None) -> sparse.csr_array:
        """These rows of S, or the largest `most` entries of each. Ties go to the lower column."""
        width, rows = len(self.column_sizes), rows.astype(np.int32)
        most, left, right = min(most or width, width), layout(self.left), layout(self.right)
        out = _empty(len(rows), _room(left, right[0], rows, most))
        _like_rows(left, right, (self.row_sizes, self.column_sizes, np.float32(self.shrink)), rows, most, out)
        return _matrix(out, width)

    def nearest(self, most: int) -> sparse.csr_array:
        """All of S, cut to each row's largest `most` entries."""
        height, width = len(self.row_sizes), len(self.column_sizes)
        every_row = np.arange(height, dtype=np.int32)
        room = _room(layout(self.left), layout(self.right)[0], every_row, min(most, width))
        starts, columns, values = out = _empty(height, room)
        # A few blocks at a time, so that the matrix is never held twice.
        for rows in np.split(every_row, range(ROWS_AT_ONCE, height, ROWS_AT_ONCE)):
            for first, block in self._blocks(rows, most):
                entries = slice(starts[first], starts[first] + block.nnz)
                columns[entries], values[entries] = block.indices, block.data
                starts[first : first + len(block.indptr)] = entries.start + block.indptr
        return _matrix(out, width)

    def _blocks(self, rows: np.ndarray, most: int) -> list[tuple[int, sparse.csr_array]]:
        """In order, each with the number of its first row."""
        blocks = {}

        def cut(start: int, stop: int) -> None:
            blocks[int(rows[start])] = self.rows(rows[start:stop], most)

        threads.spread(cut, len(rows), ROWS_PER_TASK)
        return [(first, blocks[first]) for first in sorted(blocks)]

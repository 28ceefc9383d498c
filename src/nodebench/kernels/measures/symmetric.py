"""Iterating a dense symmetric matrix in square blocks, each small enough to stay in the nearest cache.

The scores of one iteration are read from `lower`, the blocks on and below the diagonal, while those of the next
build up in `upper`, the blocks on and above it. Both are views of one array, a row of blocks apart, so they never
overlap. `mirror` ends an iteration. `first` and `last` count rows of blocks.
"""

import numpy as np

from nodebench.kernels import kernel
from nodebench.kernels.measures.panels import Lists
from nodebench.kernels.simd.columns import (
    add_transposed_8x8,
    copy_8x8,
    plus_row,
    prefetch_float,
    store_row,
    transpose_8x8,
    zero_row,
)

SIDE = 32
AREA = SIDE * SIDE


@kernel
def _fetch(array: np.ndarray, at: int, stride: int) -> None:
    for row in range(SIDE):
        prefetch_float(array, at + row * stride)
        prefetch_float(array, at + row * stride + SIDE // 2)


@kernel
def _transpose(
    source: np.ndarray, at: int, stride: int, target: np.ndarray, to: int, step: int, add: bool
) -> None:
    for row in range(0, SIDE, 8):
        for column in range(0, SIDE, 8):
            here, there = at + row * stride + column, to + column * step + row
            if add:
                add_transposed_8x8(source, here, stride, target, there, step)
            else:
                transpose_8x8(source, here, stride, target, there, step)


@kernel
def _multiply_rows(matrix: Lists, first: int, last: int, panel: np.ndarray, target: np.ndarray) -> None:
    """`target = matrix[first:last] @ panel`, counting single rows."""
    starts, members, weights = matrix
    for row in range(first, last):
        total = zero_row(panel)
        for edge in range(starts[row], starts[row + 1]):
            total = plus_row(total, weights[edge], panel, members[edge])
        store_row(target, row - first, total)


@kernel
def _load_row(scores: np.ndarray, block: int, first: int, last: int, panel: np.ndarray) -> None:
    stride = scores.shape[1]
    for other in range(first, last):
        at = (block * stride + other) * SIDE
        _fetch(scores, at + 2 * SIDE, stride)
        _transpose(scores, at, stride, panel, other * AREA, SIDE, False)


@kernel
def left_product(
    matrix: Lists,
    top: int,
    bottom: int,
    lower: np.ndarray,
    strip: np.ndarray,
    first: int,
    last: int,
    panel: np.ndarray,
) -> None:
    """`strip = matrix[top:bottom] @ S`, one panel per column of blocks."""
    blocks, stride = len(lower) // SIDE, lower.shape[1]
    for block in range(first, last):
        _load_row(lower, block, 0, block, panel)
        for other in range(block, blocks):
            at = (other * stride + block) * SIDE
            _fetch(lower, at + SIDE * stride, stride)
            for row in range(0, SIDE, 8):
                for column in range(0, SIDE, 8):
                    to = other * AREA + row * SIDE + column
                    copy_8x8(lower, at + row * stride + column, stride, panel, to, SIDE)
        _multiply_rows(matrix, top * SIDE, bottom * SIDE, panel, strip[block])


@kernel
def right_product(
    matrix: Lists,
    top: int,
    strip: np.ndarray,
    upper: np.ndarray,
    add: bool,
    first: int,
    last: int,
    panel: np.ndarray,
) -> None:
    """Store or add `strip @ matrix.T`, from row `top` on. Hubs come first, so a pair costs its lower degree."""
    blocks, stride = len(upper) // SIDE, upper.shape[1]
    spare, apart = panel[-SIDE:], strip.shape[1] * SIDE
    for row in range(first, last):
        for other in range(blocks):
            at = other * apart + row * AREA
            _fetch(strip, at + apart, SIDE)
            _transpose(strip, at, SIDE, panel, other * AREA, SIDE, False)
        for other in range(top + row, blocks):
            to = ((top + row) * stride + other) * SIDE
            _fetch(upper, to + SIDE, stride)
            _multiply_rows(matrix, other * SIDE, (other + 1) * SIDE, panel, spare)
            _transpose(spare, 0, SIDE, upper, to, stride, add)


@kernel
def one_sided_product(
    matrix: Lists, lower: np.ndarray, upper: np.ndarray, first: int, last: int, panel: np.ndarray
) -> None:
    """Replace the whole of S, which spans both triangles, by `S @ matrix.T`."""
    blocks, stride = len(upper) // SIDE, upper.shape[1]
    spare = panel[-SIDE:]
    for block in range(first, last):
        _load_row(lower, block, 0, block + 1, panel)
        _load_row(upper, block, block + 1, blocks, panel)
        for other in range(blocks):
            to = (block * stride + other) * SIDE
            _multiply_rows(matrix, other * SIDE, (other + 1) * SIDE, panel, spare)
            if other <= block:
                _transpose(spare, 0, SIDE, lower, to, stride, False)
            if other >= block:
                _transpose(spare, 0, SIDE, upper, to, stride, False)


@kernel
def mirror(lower: np.ndarray, upper: np.ndarray, fold: bool, first: int, last: int) -> None:
    """`lower = upper.T`, after `upper += lower.T` if `fold`. Only the true upper half of a diagonal block counts."""
    blocks, stride = len(upper) // SIDE, upper.shape[1]
    for other in range(first, blocks):
        for block in range(first, min(last, other + 1)):
            above, below = (block * stride + other) * SIDE, (other * stride + block) * SIDE
            _fetch(upper, above + SIDE, stride)
            _fetch(lower, below + SIDE * stride, stride)
            if fold:
                _transpose(lower, below, stride, upper, above, stride, True)
            _transpose(upper, above, stride, lower, below, stride, False)
    for row in range(first * SIDE, last * SIDE):
        for column in range(row // SIDE * SIDE, row):
            lower[column, row] = lower[row, column]


@kernel
def add_sparse_product(left: Lists, right: Lists, upper: np.ndarray, first: int, last: int) -> None:
    """`upper += left @ right`."""
    for row in range(first * SIDE, last * SIDE):
        scores = upper[row]
        for edge in range(left.starts[row], left.starts[row + 1]):
            via, weight = left.members[edge], left.weights[edge]
            start, stop = right.starts[via], right.starts[via + 1]
            members, weights = right.members[start:stop], right.weights[start:stop]
            for onward in range(len(members) - 1, -1, -1):
                if members[onward] < row:
                    break
                scores[members[onward]] += weight * weights[onward]


@kernel
def read_rows(
    lower: np.ndarray, upper: np.ndarray, places: np.ndarray, queries: np.ndarray, rows: np.ndarray
) -> None:
    """Fill `rows` in the graph's own node order. A node outside the matrix has its size as place, and scores 0."""
    size = len(lower)
    joined = np.zeros(size + 1, dtype=np.float32)
    for position in range(len(queries)):
        place = np.intp(places[queries[position]])
        if place == size:
            continue
        left, right, tail = lower[place, : place + 1], upper[place, place + 1 : size], joined[place + 1 :]
        for column in range(len(left)):
            joined[column] = left[column]
        for column in range(len(right)):
            tail[column] = right[column]
        row = rows[position]
        for node in range(len(places)):
            row[node] = joined[places[node]]

"""A CSR matrix times a table of vectors, whose rows are whole cache lines."""

import numpy as np
from scipy import sparse

from nodebench.kernels import kernel, threads
from nodebench.kernels.simd.emitter import INDEX, LINE, Emitter, Value, emitted
from nodebench.kernels.simd.rows import add_scaled, new_table

STRIP = 64  # Eight running sums hide the latency of the multiply-add.
ROWS_PER_TASK = 512
CACHED_FLOATS = 1 << 16
WELL_FILLED = 16


def as_table(vectors: np.ndarray) -> np.ndarray:
    table = new_table(*vectors.shape)
    table[:, : vectors.shape[1]] = vectors
    return table


def without_noise(vectors: np.ndarray) -> np.ndarray:
    """Zero the nodes that the factors miss. They have only rounding left, which cosine would blow up."""
    lengths = np.linalg.norm(vectors, axis=1)
    vectors[lengths < 1e-5 * lengths.max()] = 0
    return vectors


@emitted()
def add_rows(
    emit: Emitter,
    out: Value,
    out_row: Value,
    weights: Value,
    rows: Value,
    start: Value,
    stop: Value,
    table: Value,
) -> None:
    """out[out_row] += weights[start:stop] @ table[rows[start:stop]]"""
    builder, into, width = emit.builder, emit.row(out, out_row), emit.width(table)
    whole = builder.and_(width, INDEX(-STRIP))
    for strip, first, last in ((STRIP, INDEX(0), whole), (LINE, whole, width)):
        with emit.loop(last, strip, first) as (column, _):
            totals = [
                (emit.plus(column, offset), emit.accumulator()) for offset in range(0, strip, emit.size)
            ]
            with emit.loop(stop, 1, start) as (entry, _):
                row = emit.row(table, builder.zext(emit.item(rows.data, entry), INDEX))
                weight = emit.splat(emit.item(weights.data, entry))
                for place, total in totals:
                    emit.accumulate(total, weight, emit.load(row, place))
            for place, total in totals:
                emit.store(builder.fadd(emit.load(into, place), builder.load(total)), into, place)


@kernel
def _add_product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    # Well-filled rows take turns on one stretch of the table, so that it stays in the second-level cache.
    stretch = max(1, CACHED_FLOATS // table.shape[1])
    if (starts[-1] - starts[0]) * stretch < WELL_FILLED * len(out) * len(table):
        for row in range(len(out)):
            add_rows(out, row, values, columns, starts[row], starts[row + 1], table)
        return
    done = starts.copy()
    for limit in range(stretch, len(table) + stretch, stretch):
        for row in range(len(out)):
            stop, beyond = done[row], min(starts[row + 1], done[row] + stretch)
            while stop + 16 <= beyond and columns[stop + 15] < limit:
                stop += 16
            while stop < beyond and columns[stop] < limit:
                stop += 1
            add_rows(out, row, values, columns, done[row], stop, table)
            done[row] = stop


def add_product(matrix: sparse.csr_array, table: np.ndarray, out: np.ndarray) -> np.ndarray:
    """`out += matrix @ table`, for a matrix in `compact` layout."""

    def work(start: int, stop: int) -> None:
        _add_product(matrix.indptr[start : stop + 1], matrix.indices, matrix.data, table, out[start:stop])

    threads.spread(work, len(out), max(ROWS_PER_TASK, len(out) // 16))
    return out


def product(matrix: sparse.csr_array, table: np.ndarray) -> np.ndarray:
    return add_product(matrix, table, new_table(matrix.shape[0], table.shape[1]))


@kernel
def add_transposed_product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    """`out += matrix.T @ table`"""
    for row in range(len(table)):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            add_scaled(out, columns[entry], values[entry], table, row)

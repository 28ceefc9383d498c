"""Arithmetic on the rows of a table, where Numba's own loops would spend their time on set-up.

A table holds a vector of float32 for each node, such as an embedding, in rows of whole cache lines.
"""

from functools import reduce

import numpy as np
from numba import types

from nodebench.kernels.simd.emitter import (
    INT32,
    LINE,
    Emitter,
    Value,
    aligned_zeros,
    emitted,
)


def padded(dim: int) -> int:
    """Whole cache lines, and one more where rows would crowd into the same few cache sets."""
    lines = -(-dim // LINE)
    return LINE * (lines + (lines % 16 == 0))


def new_table(rows: int, dim: int) -> np.ndarray:
    """Zeros whose rows are whole, aligned cache lines. Columns beyond `dim` stay zero under every update."""
    return aligned_zeros(rows * padded(dim)).reshape(rows, padded(dim))


@emitted()
def prefetch(emit: Emitter, array: Value, index: Value) -> None:
    emit.prefetch(array.data, index)


@emitted()
def prefetch_row(emit: Emitter, table: Value, number: Value) -> None:
    row = emit.row(table, number)
    with emit.loop(emit.width(table), LINE) as (column, _):
        emit.prefetch(row, column)


@emitted(types.float32)
def dot(emit: Emitter, left: Value, left_row: Value, right: Value, right_row: Value) -> Value:
    """left[left_row] . right[right_row]"""
    rows = emit.row(left, left_row), emit.row(right, right_row)
    totals = {offset: emit.accumulator() for offset in range(0, LINE, emit.size)}
    with emit.loop(emit.width(left), LINE) as (column, _):
        for offset, total in totals.items():
            emit.accumulate(total, *(emit.load(row, emit.plus(column, offset)) for row in rows))
    sums = emit.sums(list(totals.values()))
    return reduce(
        emit.builder.fadd, (emit.builder.extract_element(sums, INT32(place)) for place in range(len(totals)))
    )


@emitted()
def add_scaled(
    emit: Emitter, target: Value, target_row: Value, scale: Value, source: Value, row: Value
) -> None:
    """target[target_row] += scale * source[row]"""
    into, origin, factor = emit.row(target, target_row), emit.row(source, row), emit.splat(scale)
    with emit.loop(emit.width(target), LINE) as (line, _):
        for offset in range(0, LINE, emit.size):
            column = emit.plus(line, offset)
            emit.store(emit.fma(factor, emit.load(origin, column), emit.load(into, column)), into, column)


@emitted()
def copy_row(
    emit: Emitter, target: Value, target_row: Value, scale: Value, source: Value, row: Value
) -> None:
    """target[target_row] = scale * source[row]"""
    into, origin, factor = emit.row(target, target_row), emit.row(source, row), emit.splat(scale)
    with emit.loop(emit.width(target), emit.size) as (column, _):
        emit.store(emit.builder.fmul(factor, emit.load(origin, column)), into, column)

"""Arithmetic on panels, with which one pass over a graph's edges serves many queries.

A panel has a row for each node and a column for each query. Each row is one NumPy record, whose size tells the
compiler how many columns there are, so that a whole row is handled as one vector.
"""

from typing import Any

import numpy as np

from nodebench.kernels.simd.emitter import Emitter, Value, Vector, aligned_zeros, emitted

# Smaller values are stored as zero, because denormal numbers are slow on many processors.
TINY = 1e-35


def new_panels(count: int, nodes: int, width: int) -> np.ndarray:
    record = np.dtype([("columns", np.float32, (width,))])
    return aligned_zeros(count * nodes * width).view(record).reshape(count, nodes)


@emitted(lambda panel: Vector(panel.dtype.size // 4))
def zero_row(emit: Emitter, _panel: Value) -> Value:
    return emit.constant(0)


@emitted(lambda total, *_: total)
def plus_row(emit: Emitter, total: Value, weight: Value, panel: Value, node: Value) -> Value:
    """total + weight * panel[node]"""
    return emit.fma(emit.splat(weight), emit.load(emit.floats(panel), emit.times(node, emit.size)), total)


@emitted()
def store_row(emit: Emitter, panel: Value, node: Value, total: Value) -> None:
    """panel[node] = total, for values that are not negative."""
    tiny = emit.builder.fcmp_ordered("<", total, emit.constant(TINY))
    emit.store(
        emit.builder.select(tiny, emit.constant(0), total), emit.floats(panel), emit.times(node, emit.size)
    )


@emitted()
def prefetch_float(emit: Emitter, array: Value, offset: Value) -> None:
    """The offset counts floats, in an array of any type."""
    emit.prefetch(emit.floats(array), offset, nearest=False)


def _transposed(emit: Emitter, rows: list[Value]) -> list[Value]:
    """Swap the off-diagonal squares of side 4, then 2, then 1."""
    for side in (4, 2, 1):
        low = [column + (8 - side) * bool(column & side) for column in range(8)]
        for row in (row for row in range(8) if not row & side):
            pair = rows[row], rows[row + side]
            rows[row] = emit.shuffle(*pair, low)
            rows[row + side] = emit.shuffle(*pair, [place + side for place in low])
    return rows


def _mover(*, transpose: bool, add: bool) -> Any:
    """Moves 8 x 8 floats between arrays of any type. Offsets and strides count floats."""

    @emitted(size=8)
    def move(
        emit: Emitter, source: Value, at: Value, stride: Value, target: Value, to: Value, target_stride: Value
    ) -> None:
        rows = [emit.load(emit.floats(source), emit.plus(at, emit.times(stride, row))) for row in range(8)]
        for number, row in enumerate(_transposed(emit, rows) if transpose else rows):
            place = emit.floats(target), emit.plus(to, emit.times(target_stride, number))
            emit.store(emit.builder.fadd(row, emit.load(*place)) if add else row, *place)

    return move


copy_8x8 = _mover(transpose=False, add=False)
transpose_8x8 = _mover(transpose=True, add=False)
add_transposed_8x8 = _mover(transpose=True, add=True)

"""Explicit vector arithmetic on the rows of a table, where Numba's own loops spend their time on set-up.

The code is LLVM IR on float32 lanes: sixteen for AVX-512, else eight, which LLVM maps to AVX2, NEON or the like.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import reduce, wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

# The triple, processor and features that Numba compiles for, and by which it keys its cache.
LANES = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
LINE = 16  # floats in a cache line
VECTOR = ir.VectorType(ir.FloatType(), LANES)
INDEX = ir.IntType(64)
INT32 = ir.IntType(32)

Value = Any


def padded(dim: int) -> int:
    """Whole cache lines, and one more where rows would crowd into the same few cache sets."""
    lines = -(-dim // LINE)
    return LINE * (lines + (lines % 16 == 0))


def new_table(rows: int, dim: int) -> np.ndarray:
    """Zeros whose rows are whole, aligned cache lines. Columns beyond `dim` stay zero under every update."""
    size = rows * padded(dim)
    memory = np.zeros(size + LINE, dtype=np.float32)
    skip = -memory.ctypes.data // 4 % LINE
    return memory[skip : skip + size].reshape(rows, padded(dim))


class Emitter:
    """The few instructions that the kernels need. An array is a struct with `data` and `shape`."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def plus(self, index: Value, offset: Value) -> Value:
        return self.builder.add(index, INDEX(offset) if isinstance(offset, int) else offset)

    def width(self, table: Value) -> Value:
        return self.builder.extract_value(table.shape, 1)

    def row(self, table: Value, number: Value) -> Value:
        return self.builder.gep(table.data, [self.builder.mul(number, self.width(table))])

    def item(self, pointer: Value, index: Value) -> Value:
        return self.builder.load(self.builder.gep(pointer, [index]))

    def _address(self, pointer: Value, index: Value) -> Value:
        return self.builder.bitcast(self.builder.gep(pointer, [index]), VECTOR.as_pointer())

    def load(self, pointer: Value, index: Value) -> Value:
        return self.builder.load(self._address(pointer, index), align=4)

    def store(self, vector: Value, pointer: Value, index: Value) -> None:
        self.builder.store(vector, self._address(pointer, index), align=4)

    def prefetch(self, pointer: Value, index: Value) -> None:
        address = self.builder.bitcast(self.builder.gep(pointer, [index]), cgutils.voidptr_t)
        self._call("llvm.prefetch.p0", ir.VoidType(), address, INT32(1), INT32(3), INT32(1))

    def loop(self, stop: Value, step: int = 1, start: Value = None) -> AbstractContextManager:
        return cgutils.for_range_slice(self.builder, start or INDEX(0), stop, INDEX(step))

    def constant(self, number: float) -> Value:
        return VECTOR([float(np.float32(number))] * LANES)

    def splat(self, scalar: Value) -> Value:
        single = self.builder.insert_element(VECTOR(ir.Undefined), scalar, INT32(0))
        return self.shuffle(single, single, [0] * LANES)

    def shuffle(self, left: Value, right: Value, lanes: Sequence[int]) -> Value:
        return self.builder.shuffle_vector(left, right, ir.VectorType(INT32, LANES)(list(lanes)))

    def fma(self, left: Value, right: Value, addend: Value) -> Value:
        return self._call(f"llvm.fmuladd.v{LANES}f32", VECTOR, left, right, addend)

    def accumulator(self) -> Value:
        return cgutils.alloca_once_value(self.builder, self.constant(0))

    def accumulate(self, total: Value, left: Value, right: Value) -> None:
        self.builder.store(self.fma(left, right, self.builder.load(total)), total)

    def lane_sums(self, totals: Sequence[Value]) -> Value:
        """A vector whose lane k is the sum of accumulator k's lanes."""
        vectors = [self.builder.load(total) for total in totals]
        # Add neighbours within each group of four lanes, where shuffles are cheapest, and then whole groups.
        groups = range(0, LANES, 4)
        within = [group + lane for group in groups for lane in (0, 2, LANES, LANES + 2)], 1
        across = [2 * group + lane for group in groups for lane in range(4)], 4
        for first, gap in [within] * 2 + [across] * (LANES // 8):
            second = [lane + gap for lane in first]
            vectors += vectors[-1:] * (len(vectors) % 2)
            vectors = [
                self.builder.fadd(self.shuffle(left, right, first), self.shuffle(left, right, second))
                for left, right in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    def sigmoid(self, score: Value) -> Value:
        """Within 5e-5: the [7/6] Padé approximant of tanh, cut off where it reaches 1."""
        half = self.builder.fmul(score, self.constant(0.5))
        for comparison, limit in (("<", self.constant(4.97)), (">", self.constant(-4.97))):
            half = self.builder.select(self.builder.fcmp_ordered(comparison, half, limit), half, limit)
        square = self.builder.fmul(half, half)
        above = self._polynomial(square, (1, 378, 17325, 135135))
        below = self._polynomial(square, (56, 6300, 124740, 270270))
        return self.fma(half, self.builder.fdiv(above, below), self.constant(0.5))

    def _polynomial(self, point: Value, coefficients: Sequence[float]) -> Value:
        result = self.constant(coefficients[0])
        for coefficient in coefficients[1:]:
            result = self.fma(result, point, self.constant(coefficient))
        return result

    def _call(self, name: str, returns: ir.Type, *arguments: Value) -> Value:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)


def emitted(returns: types.Type = types.void) -> Callable[[Callable[..., Value]], Callable[..., Any]]:
    """Turn `write(emit, *arguments)` into a function for kernels. Numbers arrive as int64 or float32."""

    def narrowed(kind: types.Type) -> types.Type:
        if isinstance(kind, types.Array):
            return kind
        return types.float32 if isinstance(kind, types.Float) else types.int64

    def decorate(write: Callable[..., Value]) -> Callable[..., Any]:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Value]) -> Value:
            arguments = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return write(Emitter(builder), *arguments)

        @wraps(write)
        def typed(_context: Any, *kinds: types.Type) -> Any:
            return returns(*map(narrowed, kinds)), generate

        return intrinsic(typed)

    return decorate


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
    totals = {offset: emit.accumulator() for offset in range(0, LINE, LANES)}
    with emit.loop(emit.width(left), LINE) as (column, _):
        for offset, total in totals.items():
            emit.accumulate(total, *(emit.load(row, emit.plus(column, offset)) for row in rows))
    sums = emit.lane_sums(list(totals.values()))
    return reduce(
        emit.builder.fadd, (emit.builder.extract_element(sums, INT32(lane)) for lane in range(len(totals)))
    )


@emitted()
def add_scaled(
    emit: Emitter, target: Value, target_row: Value, scale: Value, source: Value, row: Value
) -> None:
    """target[target_row] += scale * source[row]"""
    into, origin, factor = emit.row(target, target_row), emit.row(source, row), emit.splat(scale)
    with emit.loop(emit.width(target), LINE) as (line, _):
        for offset in range(0, LINE, LANES):
            column = emit.plus(line, offset)
            emit.store(emit.fma(factor, emit.load(origin, column), emit.load(into, column)), into, column)


@emitted()
def copy_row(
    emit: Emitter, target: Value, target_row: Value, scale: Value, source: Value, row: Value
) -> None:
    """target[target_row] = scale * source[row]"""
    into, origin, factor = emit.row(target, target_row), emit.row(source, row), emit.splat(scale)
    with emit.loop(emit.width(target), LANES) as (column, _):
        emit.store(emit.builder.fmul(factor, emit.load(origin, column)), into, column)

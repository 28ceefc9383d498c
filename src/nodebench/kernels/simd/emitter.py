"""Writing a small function as vector instructions, in LLVM's language, so that kernels can call it.

A vector is several float32 numbers that one instruction handles together. LLVM maps it to the registers that the
processor has: AVX-512, AVX2, NEON or the like. Nothing here checks bounds.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

# The triple, processor and features that Numba compiles for, and by which it keys its cache.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
REGISTER_FLOATS = 16 if "+avx512f" in _FEATURES else 8
LINE = 16  # floats in a cache line
FLOAT, INDEX, INT32 = ir.FloatType(), ir.IntType(64), ir.IntType(32)

Value = Any


def aligned_zeros(count: int) -> np.ndarray:
    """Floats that start on a cache line."""
    memory = np.zeros(count + LINE, dtype=np.float32)
    skip = -memory.ctypes.data // 4 % LINE
    return memory[skip : skip + count]


class Vector(types.Type):
    """The type of a vector that a kernel holds in a variable."""

    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"Vector({size})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.size))


class Emitter:
    """The few instructions that the kernels need, on vectors of `size` floats.

    An array is a struct with `data` and `shape`.
    """

    def __init__(self, builder: ir.IRBuilder, size: int) -> None:
        self.builder, self.size, self.vector = builder, size, ir.VectorType(FLOAT, size)

    def plus(self, index: Value, offset: Value) -> Value:
        return self.builder.add(index, INDEX(offset) if isinstance(offset, int) else offset)

    def times(self, index: Value, factor: int) -> Value:
        return self.builder.mul(index, INDEX(factor))

    def floats(self, array: Value) -> Value:
        """An array's memory as floats, whatever its type."""
        return self.builder.bitcast(array.data, FLOAT.as_pointer())

    def width(self, table: Value) -> Value:
        return self.builder.extract_value(table.shape, 1)

    def row(self, table: Value, number: Value) -> Value:
        return self.builder.gep(table.data, [self.builder.mul(number, self.width(table))])

    def item(self, pointer: Value, index: Value) -> Value:
        return self.builder.load(self.builder.gep(pointer, [index]))

    def _address(self, pointer: Value, index: Value) -> Value:
        return self.builder.bitcast(self.builder.gep(pointer, [index]), self.vector.as_pointer())

    def load(self, pointer: Value, index: Value) -> Value:
        return self.builder.load(self._address(pointer, index), align=4)

    def store(self, vector: Value, pointer: Value, index: Value) -> None:
        self.builder.store(vector, self._address(pointer, index), align=4)

    def prefetch(self, pointer: Value, index: Value, *, nearest: bool = True) -> None:
        """Start loading a cache line, into the nearest cache or the next. An address outside the array is harmless."""
        address = self.builder.bitcast(self.builder.gep(pointer, [index]), cgutils.voidptr_t)
        to_write, locality, is_data = (1, 3, 1) if nearest else (0, 2, 1)
        self._call("llvm.prefetch.p0", ir.VoidType(), address, *map(INT32, (to_write, locality, is_data)))

    def loop(self, stop: Value, step: int = 1, start: Value = None) -> AbstractContextManager:
        return cgutils.for_range_slice(self.builder, start or INDEX(0), stop, INDEX(step))

    def constant(self, number: float) -> Value:
        return self.vector([float(np.float32(number))] * self.size)

    def splat(self, scalar: Value) -> Value:
        """One number in every place."""
        single = self.builder.insert_element(self.vector(ir.Undefined), scalar, INT32(0))
        return self.shuffle(single, single, [0] * self.size)

    def shuffle(self, left: Value, right: Value, places: Sequence[int]) -> Value:
        """The numbers at these places of two vectors laid end to end."""
        return self.builder.shuffle_vector(left, right, ir.VectorType(INT32, self.size)(list(places)))

    def fma(self, left: Value, right: Value, addend: Value) -> Value:
        """left * right + addend"""
        return self._call(f"llvm.fmuladd.v{self.size}f32", self.vector, left, right, addend)

    def accumulator(self) -> Value:
        return cgutils.alloca_once_value(self.builder, self.constant(0))

    def accumulate(self, total: Value, left: Value, right: Value) -> None:
        self.builder.store(self.fma(left, right, self.builder.load(total)), total)

    def sums(self, totals: Sequence[Value]) -> Value:
        """A vector whose place k holds the sum of accumulator k's numbers."""
        vectors = [self.builder.load(total) for total in totals]
        # Add neighbours within each group of four places, where shuffles are cheapest, and then whole groups.
        groups = range(0, self.size, 4)
        within = [group + place for group in groups for place in (0, 2, self.size, self.size + 2)], 1
        across = [2 * group + place for group in groups for place in range(4)], 4
        for first, gap in [within] * 2 + [across] * (self.size // 8):
            second = [place + gap for place in first]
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


def emitted(
    returns: types.Type | Callable[..., types.Type] = types.void, size: int = REGISTER_FLOATS
) -> Callable[[Callable[..., Value]], Callable[..., Any]]:
    """Turn `write(emit, *arguments)` into a function for kernels. Numbers arrive as int64 or float32.

    `returns` is a type, or a function of the arguments' types. A function that takes or returns a `Vector` works
    on vectors of that size.
    """

    def narrowed(kind: types.Type) -> types.Type:
        if isinstance(kind, types.Array | Vector):
            return kind
        return types.float32 if isinstance(kind, types.Float) else types.int64

    def decorate(write: Callable[..., Value]) -> Callable[..., Any]:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Value]) -> Value:
            arguments = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            sizes = (
                kind.size for kind in (signature.return_type, *signature.args) if isinstance(kind, Vector)
            )
            return write(Emitter(builder, next(sizes, size)), *arguments)

        @wraps(write)
        def typed(_context: Any, *kinds: types.Type) -> Any:
            result = returns if isinstance(returns, types.Type) else returns(*kinds)
            return result(*map(narrowed, kinds)), generate

        return intrinsic(typed)

    return decorate

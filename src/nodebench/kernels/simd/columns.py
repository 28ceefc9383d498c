"""Vector instructions for panels. LLVM splits each vector into the registers that the processor has.

A panel holds one record of float32 lanes per node, so that one pass over the edges serves many columns. The
record's size tells the compiler the vector's width. Nothing here checks bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

CACHE_LINE = 64
# Smaller values are stored as zero, because denormal numbers are slow on many processors.
TINY = 1e-35

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


def aligned_zeros(count: int) -> np.ndarray:
    """Floats that start on a cache line."""
    spare = np.zeros(count + CACHE_LINE, dtype=np.float32)
    first = -spare.ctypes.data % CACHE_LINE // 4
    return spare[first : first + count]


def new_panels(count: int, nodes: int, width: int) -> np.ndarray:
    record = np.dtype([("lanes", np.float32, (width,))])
    return aligned_zeros(count * nodes * width).view(record).reshape(count, nodes)


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.width))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, element: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(data, [index], source_etype=element)


def _shuffle(builder: Any, left: Any, right: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT, len(picks)), picks))


@intrinsic
def zero_lanes(_: Any, panel: Any) -> Any:
    lanes = Lanes(panel.dtype.size // 4)
    return lanes(panel), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def add_scaled(_: Any, total: Any, weight: Any, panel: Any, node: Any) -> Any:
    """`total + weight * panel[node]`."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = args[0].type
        address = _address(context, builder, panel, args[2], args[3], vector)
        first = builder.insert_element(ir.Constant(vector, None), args[1], _INT(0))
        weights = _shuffle(builder, first, first, [0] * vector.count)
        product = builder.fmul(weights, builder.load(address, align=4, typ=vector), flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return total(total, types.float32, panel, types.intp), build


@intrinsic
def store_lanes(_: Any, panel: Any, node: Any, total: Any) -> Any:
    """`panel[node] = total`, for values that are not negative."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        vector = args[2].type
        tiny = builder.fcmp_ordered("<", args[2], ir.Constant(vector, [TINY] * vector.count))
        address = _address(context, builder, panel, args[0], args[1], vector)
        value = builder.select(tiny, ir.Constant(vector, None), args[2])
        builder.store(value, builder.bitcast(address, vector.as_pointer()), align=4)

    return types.void(panel, types.intp, total), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the float at this offset. An offset outside the array is harmless."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, array, args[0], args[1], _FLOAT), cgutils.voidptr_t
        )
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(2), _INT(1)])

    return types.void(array, types.intp), build


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Swap the off-diagonal squares of side 4, then 2, then 1."""
    for side in (4, 2, 1):
        low = [lane + (8 - side) * bool(lane & side) for lane in range(8)]
        for row in (row for row in range(8) if not row & side):
            pair = rows[row], rows[row + side]
            rows[row] = _shuffle(builder, *pair, low)
            rows[row + side] = _shuffle(builder, *pair, [pick + side for pick in low])
    return rows


def _square_mover(*, transpose: bool, add: bool) -> Any:
    """Moves 8 x 8 floats between arrays of any type. Offsets and strides count floats."""
    vector = ir.VectorType(_FLOAT, 8)

    @intrinsic
    def move(_: Any, source: Any, at: Any, stride: Any, target: Any, to: Any, target_stride: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, args: Any) -> None:
            def addresses(kind: Any, array: Any, first: Any, step: Any) -> list[Any]:
                offsets = (builder.add(first, builder.mul(step, step.type(row))) for row in range(8))
                floats = (_address(context, builder, kind, array, offset, _FLOAT) for offset in offsets)
                return [builder.bitcast(address, vector.as_pointer()) for address in floats]

            rows = [builder.load(address, align=4, typ=vector) for address in addresses(source, *args[:3])]
            rows = _transposed(builder, rows) if transpose else rows
            for row, address in zip(rows, addresses(target, *args[3:]), strict=True):
                value = builder.fadd(row, builder.load(address, align=4, typ=vector)) if add else row
                builder.store(value, address, align=4)

        return types.void(source, types.intp, types.intp, target, types.intp, types.intp), build

    return move


copy_square = _square_mover(transpose=False, add=False)
transpose_square = _square_mover(transpose=True, add=False)
add_transposed_square = _square_mover(transpose=True, add=True)

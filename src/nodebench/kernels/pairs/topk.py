"""The best k columns of each row of scores. Zero and NaN scores are dropped; ties go to the lower rank."""

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from nodebench.kernels import inlined, kernel, no_allocation
from nodebench.kernels.simd.emitter import INDEX, Emitter, Value, emitted

STRIDE = 64
_LAST_NODE = (1 << 31) - 1


@emitted(types.int64)
def _reaching(emit: Emitter, values: Value, start: Value, floor: Value) -> Value:
    """A bit for each of the STRIDE values from `start` that is not zero and reaches the floor."""
    builder, bits = emit.builder, INDEX(0)
    for offset in range(0, STRIDE, emit.size):
        vector = emit.load(values.data, emit.plus(start, offset))
        high = builder.fcmp_ordered(">=", vector, emit.splat(floor))
        found = builder.and_(high, builder.fcmp_ordered("!=", vector, emit.constant(0)))
        some_bits = builder.zext(builder.bitcast(found, ir.IntType(emit.size)), INDEX)
        bits = builder.or_(bits, builder.shl(some_bits, INDEX(offset)))
    return bits


@inlined
def _candidates(values: np.ndarray, start: int, stop: int, floor: float) -> int:
    if start + STRIDE <= stop:
        return _reaching(values, start, floor)
    bits = 0
    for offset in range(stop - start):
        bits |= int((values[start + offset] >= floor) & (values[start + offset] != 0)) << offset
    return bits


@no_allocation
def _offer(score: float, node: int, tie_rank: np.ndarray, scores: np.ndarray, nodes: np.ndarray) -> None:
    """Put a candidate into a heap whose root is the worst entry kept."""
    if score < scores[0] or (score == scores[0] and nodes[0] >= 0 and tie_rank[node] > tie_rank[nodes[0]]):
        return
    slot = 0
    while 2 * slot + 1 < len(scores):
        child, other = 2 * slot + 1, 2 * slot + 2
        if other < len(scores) and (
            scores[other] < scores[child]
            or (scores[other] == scores[child] and tie_rank[nodes[other]] > tie_rank[nodes[child]])
        ):
            child = other
        if score < scores[child] or (score == scores[child] and tie_rank[node] > tie_rank[nodes[child]]):
            break
        scores[slot], nodes[slot] = scores[child], nodes[child]
        slot = child
    scores[slot], nodes[slot] = score, node


@kernel
def _likely_floor(values: np.ndarray, k: int) -> float:
    """A score that a little more than k values reach, which spares the heap most of its work; else -inf.

    The row is dealt into piles, and the result is the median of their maxima.
    """
    piles = (2 * k // STRIDE + 1) * STRIDE
    if len(values) < 8 * piles:
        return -np.inf
    maxima = np.zeros(piles, dtype=np.float32)
    for start in range(0, len(values) - piles + 1, piles):
        dealt = values[start : start + piles]
        for pile in range(piles):
            maxima[pile] = dealt[pile] if dealt[pile] > maxima[pile] else maxima[pile]
    floor = np.partition(maxima, piles // 2 - 1)[piles // 2 - 1]
    return floor if floor > 0 else -np.inf


@kernel
def top_k(
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    queries: np.ndarray,
    side: np.ndarray,
    wanted_side: np.ndarray,
    barred_starts: np.ndarray,
    barred: np.ndarray,
    tie_rank: np.ndarray,
    scores: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """Fill `scores` (from -inf) and `nodes` (from -1), unsorted, from CSR rows; dense rows have no `columns`.

    A query never gets itself, a node off its wanted side, or one in its sorted row of `barred`.
    """
    for row, query in enumerate(queries):
        kept_scores, kept_nodes = scores[row], nodes[row]
        bars = barred[barred_starts[query] : barred_starts[query + 1]]
        first, stop = starts[row], starts[row + 1]
        likely = np.float32(_likely_floor(values[first:stop], len(kept_scores)))
        for least in (likely, np.float32(-np.inf)):
            for start in range(first, stop, STRIDE):
                bits = _candidates(values, start, stop, max(least, kept_scores[0]))
                while bits:
                    entry = start + trailing_zeros(bits)
                    bits &= bits - 1
                    node = np.int32(columns[entry] if len(columns) else entry - first)
                    if node == query or side[node] != wanted_side[row]:
                        continue
                    if len(bars) and bars[min(int(np.searchsorted(bars, node)), len(bars) - 1)] == node:
                        continue
                    _offer(values[entry], node, tie_rank, kept_scores, kept_nodes)
            if kept_nodes[0] >= 0 or least == -np.inf:
                break
            # Too many of the values above the floor were not allowed.
            kept_scores[:], kept_nodes[:] = -np.inf, -1


@inlined
def ranking_key(score: float, node: int) -> np.int64:
    """A whole number that grows with a positive score and, among equal scores, as the node's number falls."""
    return np.int64(np.float32(score).view(np.int32)) << 32 | _LAST_NODE - np.int64(node)


@inlined
def split_key(key: int) -> tuple[np.float32, int]:
    return np.int32(key >> 32).view(np.float32), _LAST_NODE - (key & _LAST_NODE)


@no_allocation
def keep_largest(keys: np.ndarray, count: int) -> int:
    """Move the `count` largest of some distinct keys to the front, in no order. Returns how many that is."""
    low, high = 0, len(keys)
    while low < count < high:
        first, middle, last = keys[low], keys[(low + high) // 2], keys[high - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        if high - low == 2:
            pivot = min(first, last)
        above = np.uint64(low)
        # Quickselect that always swaps, since a branch on random keys is mispredicted half the time.
        for entry in range(np.uint64(low), np.uint64(high)):
            key = keys[entry]
            keys[entry], keys[above] = keys[above], key
            above += np.uint64(key > pivot)
        if np.int64(above) < count:
            low = int(np.int64(above))
        else:
            high = int(np.int64(above))
    return min(count, len(keys))

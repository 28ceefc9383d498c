"""Reachability in an acyclic graph as bitsets, a row per node."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from nodebench.kernels import kernel

ONE = np.uint64(1)


@kernel
def longest_paths(starts: np.ndarray, heads: np.ndarray, waiting: np.ndarray) -> np.ndarray:
    """The length of the longest path that ends at each node. `waiting` starts as the in-degrees."""
    levels, ready, count = np.zeros(len(waiting), np.int32), np.zeros(len(waiting), np.int32), 0
    for node in range(len(waiting)):
        if waiting[node] == 0:
            ready[count] = node
            count += 1
    for position in range(len(waiting)):
        node = ready[position]
        for head in heads[starts[node] : starts[node + 1]]:
            levels[head] = max(levels[head], levels[node] + 1)
            waiting[head] -= 1
            if waiting[head] == 0:
                ready[count] = head
                count += 1
    return levels


@kernel
def close(starts: np.ndarray, heads: np.ndarray, order: np.ndarray, bits: np.ndarray) -> None:
    """Set bit j of row i if a path leads from i to j. In `order`, a node comes after all that it reaches."""
    for node in order:
        row = bits[node]
        for head in heads[starts[node] : starts[node + 1]]:
            if not row[head >> 6] & (ONE << np.uint64(head & 63)):
                row[head >> 6] |= ONE << np.uint64(head & 63)
                beyond = bits[head]
                for word in range(len(row)):
                    row[word] |= beyond[word]


@kernel
def list_gaps(
    first: int, bits: np.ndarray, levels: np.ndarray, columns: np.ndarray, gaps: np.ndarray
) -> None:
    """List the set bits row by row, each with its distance in levels. Rows count from `first`."""
    count = 0
    for row in range(len(bits)):
        for position in range(bits.shape[1]):
            word = bits[row, position]
            while word:
                column = 64 * position + np.int64(trailing_zeros(word))
                columns[count], gaps[count] = column, abs(levels[column] - levels[first + row])
                word &= word - ONE
                count += 1

"""A sparse matrix times a panel of columns."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from nodebench.graph import compact
from nodebench.kernels import kernel
from nodebench.kernels.simd.columns import plus_row, store_row, zero_row

_SORTED_RUN = 1024


class Lists(NamedTuple):
    """CSR with unsigned indices, which spare the compiled code a test for negative ones."""

    starts: np.ndarray
    members: np.ndarray
    weights: np.ndarray


def lists_of(matrix: sparse.sparray) -> Lists:
    csr = compact(matrix)
    return Lists(csr.indptr.view(np.uint32), csr.indices.view(np.uint32), csr.data)


class Walk(NamedTuple):
    """A square matrix as `multiply` reads it.

    Its rows are sorted by length within runs, so that the processor predicts where each loop ends. `nodes` gives
    the node at each position, `positions` the reverse, and `readers` the rows that hold each column.
    """

    rows: Lists
    nodes: np.ndarray
    positions: np.ndarray
    readers: Lists


def walk_of(matrix: sparse.csr_array, transposed: sparse.csr_array | None = None) -> Walk:
    """Transposing is the dearest part, so pass any matrix at hand that has the transpose's entries."""
    lengths = np.diff(matrix.indptr)
    nodes = np.lexsort((lengths, np.arange(len(lengths)) // _SORTED_RUN))
    positions = np.empty(len(nodes), dtype=np.uint32)
    positions[nodes] = np.arange(len(nodes))
    readers = lists_of(matrix.T if transposed is None else transposed)
    return Walk(lists_of(matrix[nodes]), nodes.astype(np.uint32), positions, readers)


@kernel
def multiply(
    walk: Walk,
    positions: np.ndarray,
    source: np.ndarray,
    addends: np.ndarray,
    factors: np.ndarray,
    target: np.ndarray,
) -> None:
    """`target = matrix @ source + factors @ addends`, in the rows at these positions."""
    (starts, members, weights), nodes, _, _ = walk
    for position in positions:
        total = zero_row(source)
        for edge in range(starts[position], starts[position + 1]):
            total = plus_row(total, weights[edge], source, members[edge])
        for addend in range(len(factors)):
            total = plus_row(total, factors[addend], addends, addend * len(nodes) + nodes[position])
        store_row(target, nodes[position], total)


@kernel
def reach(
    readers: Lists, sources: np.ndarray, others: np.ndarray, seen: np.ndarray, reached: np.ndarray
) -> int:
    """List the readers of `sources`, and `others`, once each. Returns their number, or -1 if they may not fit."""
    starts, members, _ = readers
    most = len(others)
    for source in sources:
        most += starts[source + 1] - starts[source]
    if most >= len(reached):
        return -1
    found = 0
    for number in range(len(sources) + 1):
        nodes = (
            others
            if number == len(sources)
            else members[starts[sources[number]] : starts[sources[number] + 1]]
        )
        for node in nodes:
            reached[found] = node
            found += not seen[node]
            seen[node] = True
    for node in reached[:found]:
        seen[node] = False
    return found


@kernel
def largest_change(before: np.ndarray, after: np.ndarray) -> float:
    """The largest L1 distance between matching columns."""
    changes = np.zeros(before.shape[1], dtype=np.float32)
    for node in range(len(before)):
        for query in range(len(changes)):
            changes[query] += abs(before[node, query] - after[node, query])
    largest = 0.0
    for change in changes:
        largest = max(largest, float(change))
    return largest


@kernel
def columns_to_rows(columns: np.ndarray, rows: np.ndarray) -> None:
    """`rows = columns.T[: len(rows)]`, in stretches that stay in cache."""
    for first in range(0, len(columns), 128):
        stretch = columns[first : first + 128]
        for query in range(len(rows)):
            row = rows[query, first : first + 128]
            for node in range(len(row)):
                row[node] = stretch[node, query]

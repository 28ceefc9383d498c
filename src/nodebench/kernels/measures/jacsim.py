"""JacSim's terms over common in-neighbours, for the triangles of `symmetric`."""

import numpy as np

from nodebench.kernels import kernel
from nodebench.kernels.measures.panels import Lists
from nodebench.kernels.measures.symmetric import SIDE

# The scores among a node's in-neighbours are copied side by side, if there are no more than this.
LOCAL = 2048


@kernel
def _pair_sum(cells: np.ndarray, stride: np.uintp, nodes: np.ndarray) -> float:
    """The sum of a lower triangle over the pairs of some ascending nodes, four rows at a time."""
    odd = len(nodes) % 4
    total = 0.0
    if odd > 1:
        total += cells[nodes[1] * stride + nodes[0]]
    if odd > 2:
        total += cells[nodes[2] * stride + nodes[0]] + cells[nodes[2] * stride + nodes[1]]
    for first in range(odd, len(nodes), 4):
        at = np.uintp(first)
        p, q, r, s = nodes[at], nodes[at + np.uintp(1)], nodes[at + np.uintp(2)], nodes[at + np.uintp(3)]
        p_row, q_row, r_row, s_row = p * stride, q * stride, r * stride, s * stride
        p_sum, q_sum = cells[q_row + p], cells[s_row + r]
        r_sum, s_sum = cells[r_row + p] + cells[r_row + q], cells[s_row + p] + cells[s_row + q]
        for earlier in range(first):
            column = nodes[earlier]
            p_sum += cells[p_row + column]
            q_sum += cells[q_row + column]
            r_sum += cells[r_row + column]
            s_sum += cells[s_row + column]
        total += p_sum + q_sum + r_sum + s_sum
    return total


@kernel
def _count_common(
    sources: np.ndarray, outs: Lists, node: int, counts: np.ndarray, met: np.ndarray
) -> np.intp:
    """List the earlier nodes that share one of these sources, and count how many each shares."""
    starts, members, _ = outs
    found = np.uintp(0)
    for source in sources:
        for edge in range(starts[source], starts[source + 1]):
            other = members[edge]
            if other >= node:
                break
            met[found] = other
            found += np.uintp(counts[other] == 0)
            counts[other] += 1
    return np.intp(found)


@kernel
def _bucket(
    sources: np.ndarray, outs: Lists, node: int, local: bool, ends: np.ndarray, slots: np.ndarray
) -> None:
    starts, members, _ = outs
    for position in range(len(sources)):
        source = sources[position]
        entry = np.uint32(position) if local else source
        for edge in range(starts[source], starts[source + 1]):
            other = members[edge]
            if other >= node:
                break
            slots[ends[other]] = entry
            ends[other] += 1


@kernel
def add_common_terms(
    ins: Lists,
    outs: Lists,
    jaccard_weight: float,
    pair_weight: float,
    lower: np.ndarray,
    upper: np.ndarray,
    first: int,
    last: int,
) -> None:
    """`upper += jaccard_weight * J - pair_weight * E` for these columns of blocks. S has no diagonal.

    Hubs come first, so each pair is visited from its end of lower degree.
    """
    size, cells = len(lower), lower.reshape(-1)
    counts, ends = np.zeros(size, dtype=np.uint32), np.empty(size, dtype=np.uint32)
    met, slots = np.empty(size + 1, dtype=np.uint32), np.empty(len(outs.members), dtype=np.uint32)
    copied = np.empty(min(LOCAL, size) ** 2, dtype=np.float32)
    for node in range(first * SIDE, last * SIDE):
        sources = ins.members[ins.starts[node] : ins.starts[node + 1]]
        degree = len(sources)
        others = met[: _count_common(sources, outs, node, counts, met)]
        filled = reads = 0
        for other in others:
            ends[other] = filled
            filled += counts[other]
            reads += np.intp(counts[other]) * (counts[other] - 1)
        # Sources outside the matrix come last, and have no scores.
        scored = degree if pair_weight and reads else 0
        while scored and sources[scored - 1] >= size:
            scored -= 1
        local = scored <= LOCAL and reads > 2 * scored * scored
        if local:
            for position in range(scored):
                row, copy = lower[sources[position]], copied[position * scored :]
                for earlier in range(position):
                    copy[earlier] = row[sources[earlier]]
        _bucket(sources[:scored], outs, node, local, ends, slots)
        table, stride = (copied, scored) if local else (cells, lower.shape[1])
        start = np.intp(0)
        for other in others:
            common, other_degree = np.intp(counts[other]), np.intp(ins.starts[other + 1] - ins.starts[other])
            change = jaccard_weight * common / (degree + other_degree - common)
            if ends[other] > start + 1:
                pairs = 2 * _pair_sum(table, np.uintp(stride), slots[start : ends[other]])
                change -= pair_weight * pairs / (degree * other_degree)
            upper[other, node] += change
            start += common
            counts[other] = 0

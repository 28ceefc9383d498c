"""Rows of JacSim's next iteration from a few kept scores per node, without any subtraction."""

from typing import NamedTuple

import numpy as np

from nodebench.kernels import kernel
from nodebench.kernels.measures.panels import Lists
from nodebench.kernels.simd.columns import TINY


class Side(NamedTuple):
    """One term of the iteration: `jaccard_weight * J + pair_weight * (Q^T S Q - E)`."""

    ins: Lists
    outs: Lists
    jaccard_weight: float
    pair_weight: float


class Scratch(NamedTuple):
    """Per node, for one thread. The sums are zero between rows; a stamp stays true, so it is never cleared."""

    common: np.ndarray
    pair_sum: np.ndarray
    mass: np.ndarray
    total: np.ndarray
    met: np.ndarray
    massed: np.ndarray
    links_to: np.ndarray
    linked_from: np.ndarray


def new_scratch(nodes: int) -> Scratch:
    return Scratch(*np.zeros((4, nodes), dtype=np.float32), *np.zeros((4, nodes + 1), dtype=np.uint32))


@kernel
def _sum_pairs(
    side: Side, parity: int, node: int, kept: np.ndarray, scores: np.ndarray, scratch: Scratch
) -> np.intp:
    """Fill `common` and `pair_sum` for the nodes that this one meets, and return their number."""
    common, pair_sum, mass, _, met, massed, links_to, linked_from = scratch
    starts, members, _ = side.outs
    sources = side.ins.members[side.ins.starts[node] : side.ins.starts[node + 1]]
    node_stamp = 2 * node + parity + 1
    for source in sources:
        links_to[source] = node_stamp
    found = massed_count = np.uintp(0)
    for source in sources:
        source_stamp = 2 * np.intp(source) + parity + 1
        for edge in range(starts[source], starts[source + 1]):
            other = members[edge]
            met[found] = other
            found += np.uintp(common[other] == 0)
            common[other] += 1
            linked_from[other] = source_stamp
        for slot in range(kept.shape[1]):
            if kept[source, slot] < 0:
                continue
            similar, score = np.uintp(kept[source, slot]), scores[source, slot]
            if links_to[similar] != node_stamp:
                massed[massed_count] = similar
                massed_count += np.uintp(mass[similar] == 0)
                mass[similar] += score
                continue
            # Both link to this node, so the pair counts only for the nodes that they do not both link to.
            for edge in range(starts[similar], starts[similar + 1]):
                pair_sum[members[edge]] += score * np.float32(linked_from[members[edge]] != source_stamp)
    for similar in massed[:massed_count]:
        score = mass[similar]
        mass[similar] = 0
        for edge in range(starts[similar], starts[similar + 1]):
            other = members[edge]
            met[found] = other
            found += np.uintp((pair_sum[other] == 0) & (common[other] == 0))
            pair_sum[other] += score
    return np.intp(found)


@kernel
def fill_rows(
    sides: tuple[Side, ...],
    kept: np.ndarray,
    scores: np.ndarray,
    queries: np.ndarray,
    scratch: Scratch,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> int:
    """Write unsorted CSR rows while another is sure to fit, and return how many were written."""
    common, pair_sum, _, total, met, _, _, _ = scratch
    end = 0
    for row, node in enumerate(queries):
        if end + len(total) > len(columns):
            return row
        columns[end], total[node] = node, 1
        end += 1
        for parity in range(len(sides)):
            side = sides[parity]
            lengths = side.ins.starts
            degree = np.float32(lengths[node + 1] - lengths[node])
            for other in met[: _sum_pairs(side, parity, node, kept, scores, scratch)]:
                other_degree = np.float32(lengths[other + 1] - lengths[other])
                jaccard = common[other] / (degree + other_degree - common[other])
                score = side.jaccard_weight * jaccard + side.pair_weight * pair_sum[other] / (
                    degree * other_degree
                )
                common[other] = pair_sum[other] = 0
                if score > TINY and other != node:
                    if total[other] == 0:
                        columns[end] = other
                        end += 1
                    total[other] += score
        for entry in range(starts[row], end):
            values[entry] = total[columns[entry]]
            total[columns[entry]] = 0
        starts[row + 1] = end
    return len(queries)

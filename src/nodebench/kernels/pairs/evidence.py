"""The evidence for a link, read from the source's surroundings and the target's own edges."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from nodebench.kernels import inlined, kernel, no_allocation
from nodebench.kernels.pairs.surroundings import (
    COMMON,
    COSINE_VOTE,
    FIRST_NEIGHBOR,
    FIRST_TINT,
    LOOKALIKE,
    NEIGHBOR_BITS,
    PLAIN_VOTE,
    WALKS,
    Links,
    Surroundings,
    explore,
    forget,
    shortlist,
)
from nodebench.kernels.simd.rows import add_scaled, dot, prefetch_row

# A target with more edges than this is judged from an even sample of them.
MOST_EDGES_READ = 512
MOST_NEIGHBORS_COMPARED = 64
RESEMBLANCES = 7
CLOSENESSES = 6

# The columns, by where each group starts. The last groups have one column per tint.
PEAKS = 0
ARRIVING = PEAKS + WALKS
ONWARD = ARRIVING + WALKS
VOTES = ONWARD + WALKS
RESEMBLANCE = VOTES + FIRST_TINT
COMMON_NEIGHBORS, LOOKALIKE_RANK, BEST_PEER, SOON_AFTER, SHORTLY_BEFORE, TINTED = (
    RESEMBLANCE + RESEMBLANCES + offset for offset in range(6)
)
# The tint is that of the pair's own edge, or of a path's first edge, last edge or both.
OWN_EDGE, RESEMBLED = range(2)
FIRST_OF_TWO, LAST_OF_TWO, BOTH_OF_TWO = range(2, 5)
FIRST_OF_THREE, LAST_OF_THREE, BOTH_OF_THREE, TINT_USES = range(5, 9)


def evidence_width(links: Links) -> int:
    return TINTED + TINT_USES * links.tints.shape[1]


@no_allocation
def _read_edges(
    links: Links,
    here: Surroundings,
    source: int,
    peer_count: int,
    target: int,
    shared: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sum what the target's neighbours pass on. `shared` gets its common neighbours with each of the source's."""
    first, last, tint_count = links.starts[target], links.starts[target + 1], links.tints.shape[1]
    stride = max(1, -((first - last) // MOST_EDGES_READ))
    weight, own_first = np.float32(stride), links.starts[source]
    own_count = links.starts[source + 1] - own_first
    here.spare_row[0, :], shared[:] = 0, 0
    for entry in range(first, last, stride):
        slot = here.slots[links.neighbors[np.uint64(entry)]]
        for walk in range(WALKS):
            out[ONWARD + walk] += weight * here.leaving[slot, walk]
        if not FIRST_NEIGHBOR <= slot < peer_count:
            continue
        add_scaled(here.spare_row, 0, weight, here.votes, slot)
        out[BEST_PEER] = max(out[BEST_PEER], here.votes[slot, COSINE_VOTE])
        bits = here.shared[slot]
        while bits:
            shared[trailing_zeros(bits)] += weight
            bits &= bits - np.uint64(1)
        for tint in range(tint_count):
            column, value = TINTED + TINT_USES * tint, weight * links.tints[entry, tint]
            out[column + LAST_OF_THREE] += value * here.votes[slot, PLAIN_VOTE]
            out[column + BOTH_OF_THREE] += value * here.votes[slot, FIRST_TINT + tint]
            if slot - FIRST_NEIGHBOR < own_count:
                value /= np.sqrt(links.degrees[here.nodes[slot]])
                out[column + LAST_OF_TWO] += value
                out[column + BOTH_OF_TWO] += value * links.tints[own_first + slot - FIRST_NEIGHBOR, tint]
        if len(links.turns):
            gap = here.latest[slot, 1] - links.turns[entry]
            out[SOON_AFTER if gap > 0 else SHORTLY_BEFORE] += weight * here.latest[slot, 0] / (4 + gap * gap)
    for vote in range(FIRST_TINT):
        out[VOTES + vote] = here.spare_row[0, vote]
    for tint in range(tint_count):
        out[TINTED + TINT_USES * tint + FIRST_OF_THREE] = here.spare_row[0, FIRST_TINT + tint]


@no_allocation
def _resemblance(links: Links, entries: np.ndarray, target: int, shared: np.ndarray, out: np.ndarray) -> None:
    """How much the target is like the source's neighbours, which `entries` holds in the order of their bits."""
    best = second = np.float32(0)
    target_share = np.float32(1) / max(links.degrees[target], np.float32(1))
    for bit, entry in enumerate(entries):
        common = shared[bit]
        if common == 0:
            continue
        share = np.float32(1) / links.degrees[links.neighbors[entry]]
        squared_cosine = common * common * share * target_share
        best, second = max(best, squared_cosine), max(second, min(best, squared_cosine))
        out[RESEMBLANCE + 2] += squared_cosine
        out[RESEMBLANCE + 3] += 1
        out[RESEMBLANCE + 4] += common * (common - 1) * share * share
        out[RESEMBLANCE + 5] = max(out[RESEMBLANCE + 5], (common - np.float32(0.5)) * share)
        out[RESEMBLANCE + 6] = max(out[RESEMBLANCE + 6], common)
        for tint in range(links.tints.shape[1]):
            out[TINTED + TINT_USES * tint + RESEMBLED] += squared_cosine * links.tints[entry, tint]
    out[RESEMBLANCE], out[RESEMBLANCE + 1] = best, second


@inlined
def _read_slot(links: Links, here: Surroundings, source: int, slot: int, out: np.ndarray) -> None:
    for walk in range(WALKS):
        out[PEAKS + walk], out[ARRIVING + walk] = here.peaks[walk], here.arriving[slot, walk]
    out[COMMON_NEIGHBORS], out[LOOKALIKE_RANK] = here.overlaps[slot, COMMON], here.overlaps[slot, LOOKALIKE]
    own_entry = links.starts[source] + slot - FIRST_NEIGHBOR
    for tint in range(links.tints.shape[1]):
        out[TINTED + TINT_USES * tint + FIRST_OF_TWO] = here.overlaps[slot, FIRST_TINT + tint]
        if links.starts[source] <= own_entry < links.starts[source + 1]:
            out[TINTED + TINT_USES * tint + OWN_EDGE] = links.tints[own_entry, tint]


@kernel
def gather(
    links: Links,
    here: Surroundings,
    sources: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    choose: bool,
    evidence: np.ndarray,
) -> None:
    """Fill the zeroed rows of `evidence`, if it has any, for source i and `targets[starts[i] : starts[i + 1]]`.

    With `choose`, those targets are first set to the source's shortlist.
    """
    shared = np.empty(NEIGHBOR_BITS, dtype=np.float32)
    for place, source in enumerate(sources):
        peer_count, count = explore(links, here, source)
        if choose:
            count = shortlist(links, here, source, count, targets[starts[place] : starts[place + 1]])
        entries = here.bit_entries[: here.bit_entries[-1]]
        for pair in range(starts[place], min(starts[place + 1], len(evidence))):
            target, out = targets[pair], evidence[pair]
            if target >= 0:
                _read_slot(links, here, source, np.int64(here.slots[target]), out)
                _read_edges(links, here, source, peer_count, target, shared, out)
                _resemblance(links, entries, target, shared, out)
        forget(here, peer_count, count)


@kernel
def compare(
    links: Links,
    units: np.ndarray,
    lengths: np.ndarray,
    sources: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each target's vector against its source's, the neighbours' sum, and the neighbours one by one.

    A node's vector is its row of the table `units` times its length.
    """
    total = np.zeros((1, units.shape[1]), dtype=np.float32)
    for place, source in enumerate(sources):
        neighbors = links.neighbors[links.starts[source] : links.starts[source + 1]]
        total[:] = 0
        for node in neighbors:
            add_scaled(total, 0, lengths[node] / np.sqrt(links.degrees[node]), units, node)
        length = np.sqrt(dot(total, 0, total, 0))
        stride = max(1, -(-len(neighbors) // MOST_NEIGHBORS_COMPARED))
        for pair in range(starts[place], starts[place + 1]):
            target = max(targets[pair], 0)
            prefetch_row(units, max(targets[min(pair + 1, len(targets) - 1)], 0))
            best = crowd = np.float32(0)
            for own in range(0, len(neighbors), stride):
                cosine = max(dot(units, neighbors[own], units, target), np.float32(1e-3))
                best, crowd = max(best, cosine), crowd + stride * cosine**4
            out[pair, 0] = dot(units, source, units, target)
            out[pair, 1] = dot(total, 0, units, target) / max(length, np.float32(1e-20))
            out[pair, 2], out[pair, 3], out[pair, 4], out[pair, 5] = best, crowd, length, lengths[target]

"""What lies within five steps of a source, explored at a cost that the graph cannot raise.

The source's *neighbours* are one step away, and its *peers* two: on a user-item graph, a user's items and the
users who share them. Every node reached gets a slot in a few small tables. Slot 0 stands for all other nodes,
and stays zero. A *tint* is a number that an edge carries: its direction, its weight or its recency.
"""

from typing import NamedTuple

import numpy as np

from nodebench.kernels import inlined, kernel, no_allocation
from nodebench.kernels.pairs.topk import keep_largest, ranking_key, split_key
from nodebench.kernels.pairs.walk_profiles import ration
from nodebench.kernels.simd.emitter import LINE
from nodebench.kernels.simd.rows import add_scaled, new_table

# The most edges followed in the second step and in each later one.
BUDGETS = (1 << 15, 1 << 14, 1 << 13, 1 << 13)
# Each step carries two walks: the plain random walk, and a sharp one that squares its values as it goes.
WALKS = 2 * len(BUDGETS)
SOURCE, FIRST_NEIGHBOR = 1, 2
NEIGHBOR_BITS = 64
# A peer's overlap with the source: its common neighbours, counted as 1, 1 / sqrt(degree) and 1 / degree; how
# high it stands among the source's lookalikes; and the common neighbours again, counted by each tint.
COMMON, ROOT_SHARE, SHARE, LOOKALIKE = range(4)
COSINE_VOTE, PLAIN_VOTE = range(2)
FIRST_TINT = 9
# Where the shortlist takes its nodes from: a source with a stride of 4 gives a quarter as many as one with 1.
WALK_STRIDES = (1, 1, 1, 1, 3, 3, 2, 2)
# How much more the sharp walk takes from a peer over heavy or recent edges.
TINT_BOOST = 4
# With too many edges to follow, the latest neighbour ranks as if it had this many times fewer.
RECENT_FIRST = 30
SECONDHAND_NEIGHBORS, SECONDHAND_LOOKALIKES = 16, 8


class Links(NamedTuple):
    """A graph with each edge in the lists of both its ends."""

    starts: np.ndarray
    neighbors: np.ndarray
    degrees: np.ndarray
    sides: np.ndarray
    """1 for an item, else 0."""

    tints: np.ndarray
    """A row per entry, of what else is known about the edge. Direction comes first, and recency last."""

    weight_tint: int
    """Which tint is the edge's weight, or -1."""

    turns: np.ndarray
    """With times, for each entry: how many of the neighbour's events came after this edge."""

    lookalikes: np.ndarray
    """With node features, each node's most similar nodes on its own side, padded with -1."""

    favourites: np.ndarray
    """`[side, order]` lists nodes that anyone may want, best first, padded with -1."""

    favourite_strides: np.ndarray
    returned: bool
    """Whether a node that only links to the source may be a target. The first tint then marks outward arcs."""

    two_sided: bool


class Surroundings(NamedTuple):
    """Working space for one source at a time. Only the slots in use ever take up memory."""

    slots: np.ndarray
    nodes: np.ndarray
    overlaps: np.ndarray
    votes: np.ndarray
    """What each peer adds to a node that it is linked with, in several weightings."""

    shared: np.ndarray
    """A bit for each of the source's first neighbours that a peer is linked with."""

    bit_entries: np.ndarray
    """The source's entry for each of those bits and, last, their number."""

    latest: np.ndarray
    """The recency of the source's latest edge that a peer shares, and its turn in the peer's own history."""

    arriving: np.ndarray
    leaving: np.ndarray
    """The walks' values at a node, and what they send along each of its edges."""

    peaks: np.ndarray
    priorities: np.ndarray
    amounts: np.ndarray
    keys: np.ndarray
    spare_row: np.ndarray

    @classmethod
    def room(cls, node_count: int) -> Surroundings:
        size = node_count + FIRST_NEIGHBOR
        return cls(
            slots=np.zeros(node_count, np.uint32),
            nodes=np.zeros(size, np.uint32),
            overlaps=new_table(size, LINE),
            votes=new_table(size, LINE),
            shared=np.zeros(size, np.uint64),
            bit_entries=np.zeros(NEIGHBOR_BITS + 1, np.int32),
            latest=np.zeros((size, 2), np.float32),
            arriving=np.zeros((size, WALKS), np.float32),
            leaving=np.zeros((size, WALKS), np.float32),
            peaks=np.zeros(WALKS, np.float32),
            priorities=np.zeros(size, np.float32),
            amounts=np.zeros(size, np.int32),
            keys=np.zeros(size, np.int64),
            spare_row=new_table(1, LINE),
        )


@inlined
def _slot(here: Surroundings, node: int, count: int) -> tuple[int, int]:
    """The node's slot, and the new number of slots."""
    slot = int(np.int64(here.slots[np.uint32(node)]))
    is_new = slot == 0
    slot = count if is_new else slot
    here.slots[np.uint32(node)], here.nodes[np.uint64(slot)] = slot, node
    return slot, count + is_new


@no_allocation
def _find_peers(links: Links, here: Surroundings, source: int, count: int) -> int:
    first, tint_count, timed = links.starts[source], links.tints.shape[1], len(links.turns) > 0
    weighted, weight_column = links.weight_tint >= 0, FIRST_TINT + links.weight_tint
    adds, here.bit_entries[-1] = here.spare_row[0], 0
    for own in range(links.starts[source + 1] - first):
        neighbor, amount = links.neighbors[first + own], here.amounts[own]
        if amount == 0:
            continue
        root = 1 / np.sqrt(links.degrees[neighbor])
        adds[:] = 0
        adds[COMMON], adds[ROOT_SHARE], adds[SHARE] = 1, root, root * root
        for tint in range(tint_count):
            adds[FIRST_TINT + tint] = root * links.tints[first + own, tint]
        # A neighbour makes a strong peer only if both edges to it are heavy, so weights are added edge by edge.
        own_weight = np.float32(0)
        if weighted:
            own_weight, adds[weight_column] = adds[weight_column], 0
        bit, mark = here.bit_entries[-1], np.uint64(0)
        if bit < NEIGHBOR_BITS:
            here.bit_entries[bit], here.bit_entries[-1] = first + own, bit + 1
            mark = np.uint64(1) << np.uint64(bit)
        recency = links.tints[first + own, tint_count - 1] if timed else np.float32(0)
        for entry in range(links.starts[neighbor], links.starts[neighbor] + amount):
            slot, count = _slot(here, links.neighbors[entry], count)
            add_scaled(here.overlaps, slot, np.float32(1), here.spare_row, 0)
            here.shared[slot] |= mark
            if weighted:
                here.overlaps[slot, weight_column] += own_weight * links.tints[entry, links.weight_tint]
            if timed and recency > here.latest[slot, 0]:
                here.latest[slot, 0], here.latest[slot, 1] = recency, links.turns[entry]
    for rank in range(links.lookalikes.shape[1]):
        if links.lookalikes[source, rank] >= 0:
            slot, count = _slot(here, links.lookalikes[source, rank], count)
            here.overlaps[slot, LOOKALIKE] = 1 / (rank + 2)
    return count


@no_allocation
def _cast_votes(links: Links, here: Surroundings, source: int, peer_count: int) -> None:
    here.overlaps[SOURCE, :], here.shared[SOURCE], here.latest[SOURCE, 0] = 0, 0, 0
    own_share = np.float32(1) / max(links.degrees[source], np.float32(1))
    for slot in range(FIRST_NEIGHBOR, peer_count):
        overlap, votes = here.overlaps[slot], here.votes[slot]
        share = np.float32(1) / max(links.degrees[here.nodes[slot]], np.float32(1))
        root, common = np.sqrt(share), overlap[COMMON]
        squared_cosine = common * common * share * own_share
        # The votes range from all peers counting alike to the closest few counting alone.
        votes[COSINE_VOTE], votes[PLAIN_VOTE] = squared_cosine, overlap[ROOT_SHARE] * root
        votes[2] = common
        votes[3] = min(common, np.float32(1))
        votes[4] = max(common - np.float32(1), np.float32(0)) * root
        votes[5] = overlap[ROOT_SHARE] * share
        votes[6] = overlap[SHARE] * overlap[SHARE] * share
        votes[7] = squared_cosine * squared_cosine
        votes[8] = overlap[LOOKALIKE]
        for column in range(FIRST_TINT, LINE):
            votes[column] = overlap[column] * root
        # Lookalikes start walks too, so that a source with no edge has some.
        here.arriving[slot, 0] = overlap[SHARE] * own_share
        here.arriving[slot, 1] = overlap[ROOT_SHARE] + overlap[LOOKALIKE]
        if links.weight_tint >= 0:
            here.arriving[slot, 1] += TINT_BOOST * overlap[FIRST_TINT + links.weight_tint]
        if len(links.turns):
            here.arriving[slot, 1] += TINT_BOOST * overlap[FIRST_TINT + links.tints.shape[1] - 1]


@no_allocation
def _prepare_step(links: Links, here: Surroundings, walk: int, first: int, count: int) -> None:
    """Work out what leaves each slot from `first` on, and how much that matters."""
    plain_peak, sharp_peak = np.float32(0), np.float32(0)
    for slot in range(first, count):
        plain_peak = max(plain_peak, here.arriving[slot, walk])
        sharp_peak = max(sharp_peak, here.arriving[slot, walk + 1])
    here.peaks[walk], here.peaks[walk + 1] = plain_peak, sharp_peak
    tiny = np.float32(1e-30)
    plain_scale, sharp_scale = np.float32(1) / max(plain_peak, tiny), np.float32(1) / max(sharp_peak, tiny)
    for slot in range(first, count):
        degree = links.degrees[here.nodes[slot]]
        share = np.float32(1) / max(degree, np.float32(1))
        plain, sharp = here.arriving[slot, walk], here.arriving[slot, walk + 1] * sharp_scale
        # Squares of squares would end among the subnormal numbers, which are very slow.
        sharp = sharp * sharp if sharp > np.float32(1e-8) else np.float32(0)
        here.leaving[slot, walk], here.leaving[slot, walk + 1] = plain * share, sharp * share
        here.priorities[slot] = (plain * plain_scale + sharp) * share
        here.amounts[slot] = degree if here.priorities[slot] > 0 else 0


@no_allocation
def _step(links: Links, here: Surroundings, walk: int, first: int, count: int) -> int:
    for slot in range(first, count):
        if here.amounts[slot]:
            start = links.starts[here.nodes[slot]]
            plain, sharp = here.leaving[slot, walk], here.leaving[slot, walk + 1]
            for node in links.neighbors[start : start + here.amounts[slot]]:
                onto, count = _slot(here, node, count)
                here.arriving[np.uint64(onto), walk + 2] += plain
                here.arriving[np.uint64(onto), walk + 3] += sharp
    return count


@kernel
def explore(links: Links, here: Surroundings, source: int) -> tuple[int, int]:
    """Fill the tables for a source. Returns where the peers' slots end, and where all slots do."""
    first, degree = links.starts[source], links.starts[source + 1] - links.starts[source]
    _, count = _slot(here, source, SOURCE)
    for own in range(degree):
        neighbor = links.neighbors[first + own]
        _, count = _slot(here, neighbor, count)
        # Neighbours with few edges say the most for what they cost, and so do recent ones.
        recency = links.tints[first + own, -1] if len(links.turns) else 0
        here.priorities[own] = (1 + RECENT_FIRST * recency) / links.degrees[neighbor]
        here.amounts[own] = links.starts[neighbor + 1] - links.starts[neighbor]
    ration(here.priorities[:degree], here.amounts[:degree], BUDGETS[0])
    peer_count = count = _find_peers(links, here, source, count)
    _cast_votes(links, here, source, peer_count)
    for step in range(len(BUDGETS)):
        # Beyond the peers, a walk that came back to the source's neighbours would only repeat itself.
        onward = FIRST_NEIGHBOR + (degree if step else 0)
        _prepare_step(links, here, 2 * step, onward, count)
        if step + 1 < len(BUDGETS):
            ration(here.priorities[onward:count], here.amounts[onward:count], BUDGETS[step + 1])
            count = _step(links, here, 2 * step, onward, count)
    return peer_count, count


@no_allocation
def forget(here: Surroundings, peer_count: int, count: int) -> None:
    for slot in range(SOURCE, count):
        here.slots[here.nodes[slot]] = 0
    here.arriving[:count], here.leaving[:count] = 0, 0
    here.overlaps[:peer_count], here.shared[:peer_count], here.latest[:peer_count] = 0, 0, 0


@no_allocation
def _roughly_sort(keys: np.ndarray, most: int) -> int:
    """Put the largest keys first, each within a quarter of its true rank. Returns how many were kept."""
    kept = size = keep_largest(keys, most)
    while size > 1:
        size = keep_largest(keys[:size], 3 * size // 4)
    return kept


@inlined
def _is_open(links: Links, here: Surroundings, source: int, node: int) -> bool:
    """Whether a link from the source to this node could be new."""
    if links.two_sided and links.sides[node] == links.sides[source]:
        return False
    own = np.int64(here.slots[node]) - FIRST_NEIGHBOR
    if 0 <= own < links.starts[source + 1] - links.starts[source]:
        return links.returned and links.tints[links.starts[source] + own, 0] == 0
    return node != source


@inlined
def _propose(here: Surroundings, node: int, place: int, count: int) -> int:
    """A node's merit, kept in `priorities`, comes from the best place that any list gave it."""
    slot, new_count = _slot(here, node, count)
    merit = np.float32(1 / (place + 1))
    here.priorities[slot] = merit if new_count > count else max(here.priorities[slot], merit)
    return new_count


@no_allocation
def _propose_walks(links: Links, here: Surroundings, source: int, count: int, size: int) -> None:
    for walk in range(WALKS):
        # An odd number of steps is needed to cross to the other side.
        if links.two_sided and walk // 2 % 2 == 0:
            continue
        found = 0
        for slot in range(FIRST_NEIGHBOR, count):
            value, node = here.arriving[slot, walk], here.nodes[slot]
            popularity = np.sqrt(np.sqrt(links.degrees[node] + np.float32(1)))
            here.keys[found] = ranking_key(value / popularity, node)
            found += value > 0
        place, stride = 0, WALK_STRIDES[walk]
        # The source's own neighbours may be among the best, and will be passed over.
        kept = _roughly_sort(here.keys[:found], size // stride + int(links.degrees[source]))
        for key in here.keys[:kept]:
            node = split_key(key)[1]
            if _is_open(links, here, source, node):
                _propose(here, node, place, count)
                place += stride


@no_allocation
def shortlist(links: Links, here: Surroundings, source: int, count: int, chosen: np.ndarray) -> int:
    """Fill `chosen` with likely new targets, best first and padded with -1. Returns the new number of slots."""
    size, own = len(chosen), links.neighbors[links.starts[source] : links.starts[source + 1]]
    here.priorities[:count] = 0
    _propose_walks(links, here, source, count, size)
    place = 0
    for node in own:
        if _is_open(links, here, source, node):
            _propose(here, node, place, count)
            place += 2
    if links.lookalikes.shape[1]:
        for order, neighbor in enumerate(own[:SECONDHAND_NEIGHBORS]):
            for rank, node in enumerate(links.lookalikes[neighbor, :SECONDHAND_LOOKALIKES]):
                if node >= 0 and _is_open(links, here, source, node):
                    count = _propose(
                        here, node, 2 * (rank * min(len(own), SECONDHAND_NEIGHBORS) + order), count
                    )
    wanted_side = 1 - links.sides[source] if links.two_sided else 0
    for order, stride in enumerate(links.favourite_strides):
        taken = 0
        for node in links.favourites[wanted_side, order]:
            if node < 0 or taken == size:
                break
            if _is_open(links, here, source, node):
                count = _propose(here, node, taken * stride, count)
                taken += 1
    found = 0
    for slot in range(FIRST_NEIGHBOR, count):
        here.keys[found] = ranking_key(here.priorities[slot], here.nodes[slot])
        found += here.priorities[slot] > 0
    chosen[:] = -1
    for place in range(_roughly_sort(here.keys[:found], size)):
        chosen[place] = split_key(here.keys[place])[1]
    return count

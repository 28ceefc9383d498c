"""Skip-gram steps from walks: each position's window of inputs against that position's targets."""

from typing import NamedTuple

import numpy as np

from nodebench.kernels import no_allocation
from nodebench.kernels.simd.rows import prefetch
from nodebench.kernels.walks.random_walks import END
from nodebench.kernels.walks.sampling import draw, uniform
from nodebench.kernels.walks.skipgram import FIRST, LAST, SKIPPED, TARGET_STOP, Steps

CACHED_ROWS = 30_000
CUTOFFS = 256


class Codes(NamedTuple):
    """The labelled target rows that stand for each node, between its `bounds`, in ascending order.

    Each step draws one of the `cutoffs`, and leaves out the rows from there on.
    """

    bounds: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    cutoffs: np.ndarray


def own_rows(nodes: int) -> Codes:
    """For negative sampling: node v is the positive target `nodes + v`."""
    rows = np.arange(nodes, 2 * nodes, dtype=np.int32)
    return Codes(np.arange(nodes + 1), rows, np.ones(nodes, np.uint8), np.array([2 * nodes]))


def huffman_paths(counts: np.ndarray, most_share: float = 1) -> Codes:
    """For hierarchical softmax: the inner nodes above each counted node, as rows from `len(counts)`, and its turns.

    An inner node that lies on more than `most_share` of all paths is thinned out to that share.
    """
    leaves = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    size = max(2 * len(leaves) - 1, 0)
    weights, parent, depth = np.zeros((3, size), dtype=np.int64)
    weights[: len(leaves)] = counts[leaves]
    turn = np.zeros(size, dtype=np.uint8)
    _grow_tree(weights, parent, turn, depth)
    bounds = np.zeros(len(counts) + 1, dtype=np.int64)
    bounds[leaves + 1] = depth[: len(leaves)]
    np.cumsum(bounds, out=bounds)
    draws = np.arange(1, CUTOFFS + 1) / CUTOFFS
    cutoffs = len(counts) + np.searchsorted(
        weights[len(leaves) :], most_share * counts.sum() / draws, side="right"
    )
    codes = Codes(bounds, np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.uint8), cutoffs)
    _write_paths(leaves, parent, turn, codes)
    return codes


@no_allocation
def _grow_tree(weights: np.ndarray, parent: np.ndarray, turn: np.ndarray, depth: np.ndarray) -> None:
    """Sorted leaves come first, and inner nodes are made in ascending order, so the lightest heads either run."""
    leaves = (len(weights) + 1) // 2
    leaf, inner = 0, leaves
    for made in range(leaves, len(weights)):
        for side in range(2):
            if leaf < leaves and (inner == made or weights[leaf] <= weights[inner]):
                child, leaf = leaf, leaf + 1
            else:
                child, inner = inner, inner + 1
            parent[child], turn[child] = made, side
            weights[made] += weights[child]
    for child in range(len(weights) - 2, -1, -1):
        depth[child] = depth[parent[child]] + 1


@no_allocation
def _write_paths(leaves: np.ndarray, parent: np.ndarray, turn: np.ndarray, codes: Codes) -> None:
    bounds, rows, labels, _ = codes
    for leaf, node in enumerate(leaves):
        child = leaf
        for slot in range(bounds[node], bounds[node + 1]):
            rows[slot], labels[slot] = len(bounds) - 1 + parent[child] - len(leaves), turn[child]
            child = parent[child]


@no_allocation
def window_steps(
    walks: np.ndarray,
    kept_share: np.ndarray,
    window: int,
    codes: Codes,
    noise: np.ndarray,
    negatives: int,
    random: np.ndarray,
    steps: Steps,
) -> int:
    """Thin out frequent nodes, give each position a random radius and its noise, and return the number of steps."""
    spans, inputs, targets, labels = steps
    bounds, rows, turns, cutoffs = codes
    nodes = len(kept_share)
    count = filled = 0
    for walk in range(len(walks)):
        first = last = count
        for position in range(walks.shape[1]):
            prefetch(kept_share, walks[walk, position])
        for position in range(walks.shape[1]):
            node = walks[walk, position]
            if node == END:
                break
            inputs[last] = node
            prefetch(bounds, node)
            last += uniform(random) < kept_share[node]
        if last - first < 2:
            continue
        # Each step below waits for its table entries, so on a large graph a dry run asks for them all first.
        state = random[0]
        for centre in range(first, last if len(rows) > CACHED_ROWS else first):
            prefetch(rows, bounds[inputs[centre]])
            prefetch(turns, bounds[inputs[centre]])
            for _ in range(negatives):
                prefetch(noise, int(uniform(random) * nodes))
            uniform(random)
        random[0] = state
        for centre in range(first, last):
            node = inputs[centre]
            cutoff = cutoffs[int(uniform(random) * len(cutoffs)) if len(cutoffs) > 1 else 0]
            for slot in range(bounds[node], bounds[node + 1]):
                row, place = rows[np.uint64(slot)], np.uint64(filled)
                if row >= cutoff:
                    break
                targets[place], labels[place] = row, turns[np.uint64(slot)]
                filled += 1
            for _ in range(negatives):
                other = draw(noise, 0, nodes, random)
                targets[filled], labels[filled] = nodes + other, 0
                filled += other != node
            radius = 1 + int(uniform(random) * window)
            spans[centre, FIRST], spans[centre, LAST] = (
                max(first, centre - radius),
                min(last, centre + radius + 1),
            )
            spans[centre, SKIPPED], spans[centre, TARGET_STOP] = centre, filled
        count = last
    return count

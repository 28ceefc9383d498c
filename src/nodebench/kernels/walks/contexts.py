"""The pairs that dwns learns from: every position of some walks with each position within a fixed radius."""

import numpy as np

from nodebench.kernels import kernel, no_allocation
from nodebench.kernels.pairs.logistic import Pairs
from nodebench.kernels.walks.sampling import draw

NOISE_TRIES = 32


@kernel
def window_proximities(
    matrix: tuple[np.ndarray, np.ndarray, np.ndarray],
    scale: np.ndarray,
    walks: np.ndarray,
    visit_bounds: np.ndarray,
    visits: np.ndarray,
    start: int,
    stop: int,
    proximities: np.ndarray,
) -> float:
    """Fill `proximities[walk, position, offset]` with S where nodes start..stop stand; return their largest S.

    S[i, j] = scale[i] * (B + B B)[i, j] * scale[j] for the CSR `matrix` B, made one row at a time and not kept.
    `visits` lists each node's flat positions in `walks`.
    """
    bounds, ends, values = matrix
    length, radius = walks.shape[1], proximities.shape[2] // 2
    row = np.zeros(len(scale), dtype=np.float32)
    largest = 0.0
    for node in range(start, stop):
        touched = 0
        for edge in range(bounds[node], bounds[node + 1]):
            middle, value = ends[edge], values[edge]
            row[middle] += value
            touched += bounds[middle + 1] - bounds[middle]
            for onward in range(np.uint32(bounds[middle]), np.uint32(bounds[middle + 1])):
                row[np.uint32(ends[onward])] += value * values[onward]

        for visit in range(visit_bounds[node], visit_bounds[node + 1]):
            walk, position = divmod(visits[visit], length)
            for other in range(max(0, position - radius), min(length, position + radius + 1)):
                end = walks[walk, other]
                proximities[walk, position, other - position + radius] = scale[node] * row[end] * scale[end]

        best = np.float32(0)
        if touched > len(row):
            for end in range(len(row)):
                best, row[end] = max(best, row[end] * scale[end]), 0
        else:
            for edge in range(bounds[node], bounds[node + 1]):
                middle = ends[edge]
                best, row[middle] = max(best, row[middle] * scale[middle]), 0
                for onward in range(bounds[middle], bounds[middle + 1]):
                    end = ends[onward]
                    best, row[end] = max(best, row[end] * scale[end]), 0
        largest = max(largest, best * scale[node])
    return largest


@no_allocation
def context_pairs(
    walks: np.ndarray,
    reaches: np.ndarray,
    cell: int,
    stride: int,
    count: int,
    noise: np.ndarray,
    negatives: int,
    random: np.ndarray,
    pairs: Pairs,
) -> int:
    """Pairs for `count` cells of `reaches`, `stride` apart, each followed by its noise pairs. Returns how many.

    Contexts are rows from `len(noise)`. Noise is redrawn while it equals either member, and left out (weight 0)
    if the graph offers nothing else.
    """
    lefts, rights, labels, weights, pair_reaches = pairs
    nodes, (_, length, width) = len(noise), reaches.shape
    filled = 0
    for _ in range(count):
        cell += stride - reaches.size * (cell + stride >= reaches.size)
        visit, offset = divmod(cell, width)
        walk, position = divmod(visit, length)
        other = position + offset - width // 2
        if not 0 <= other < length:
            continue
        node, context = walks[walk, position], walks[walk, other]
        lefts[filled], rights[filled], labels[filled] = node, nodes + context, 1
        pair_reaches[filled] = reaches[walk, position, offset]
        for slot in range(filled + 1, filled + 1 + negatives):
            for _ in range(NOISE_TRIES):
                drawn = draw(noise, 0, nodes, random)
                if drawn != node and drawn != context:
                    break
            else:
                weights[slot] = 0
            lefts[slot], rights[slot], labels[slot], pair_reaches[slot] = node, nodes + drawn, 0, 1
        filled += 1 + negatives
    return filled

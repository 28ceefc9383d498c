"""Where random walks from a node are after one, two and three steps, at a cost that the graph cannot raise.

Each step follows only so many edges, those that carry the most probability, and a profile keeps only its
heaviest nodes. Two profiles meet in the middle to give the walks of two to six steps between their nodes.
"""

import numpy as np
from scipy import sparse

from nodebench.kernels import kernel, threads

STEPS = 3
EDGES_PER_KEPT_NODE = 16
# A profile's summary holds, per step: its length as a vector, the chance of being back at the start, the
# number of nodes reached, and the mean root of the degree, and of its inverse, where the walk stands.
LENGTH, RETURN, REACH, ROOT, INVERSE_ROOT = SUMMARY = range(5)
ROWS_PER_THREAD = 1 << 10


@kernel
def ration(priorities: np.ndarray, amounts: np.ndarray, budget: int) -> None:
    """Cut `amounts` to a total of `budget`, serving high priorities first, to a quarter of an octave."""
    classes = priorities.view(np.int32)
    totals = np.zeros(1024, dtype=np.int32)
    for entry in range(len(amounts)):
        totals[classes[entry] >> 21] += min(amounts[entry], budget + 1)
    last = len(totals) - 1
    while last > 0 and totals[last] <= budget:
        budget -= totals[last]
        last -= 1
    for entry in range(len(amounts)):
        if classes[entry] >> 21 == last:
            amounts[entry] = min(amounts[entry], budget)
            budget -= amounts[entry]
        else:
            amounts[entry] *= classes[entry] >> 21 > last


@kernel
def _profiles(
    indptr: np.ndarray,
    indices: np.ndarray,
    start_nodes: np.ndarray,
    cuts: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    masses: np.ndarray,
    summaries: np.ndarray,
) -> None:
    width = nodes.shape[1]
    budget = EDGES_PER_KEPT_NODE * width
    room = STEPS * budget + 2
    place = np.zeros(len(indptr), dtype=np.int32)
    seen, degrees, amounts = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    mass, priorities = np.zeros((STEPS + 1, room), dtype=np.float32), np.empty(room, dtype=np.float32)
    for job, home in enumerate(start_nodes):
        cut, row = cuts[job], rows[job]
        # Places count from 1, so that 0 can mean unseen.
        seen[1], place[home], mass[0, 1], count = home, 1, 1, 2
        degrees[1] = indptr[home + 1] - indptr[home] - (cut >= 0)
        for step in range(STEPS):
            now, following, known = mass[step], mass[step + 1], count
            for entry in range(1, known):
                priorities[entry] = now[entry] / max(degrees[entry], 1)
                amounts[entry] = degrees[entry] * (now[entry] > 0)
            ration(priorities[1:known], amounts[1:known], budget)
            for entry in range(1, known):
                left, share = amounts[entry], priorities[entry]
                if left == 0:
                    continue
                here = seen[entry]
                barred = cut if here == home else home if here == cut else -1
                for node in indices[indptr[here] : indptr[here + 1]]:
                    if node == barred:
                        continue
                    if place[node] == 0:
                        seen[count], place[node] = node, count
                        degrees[count] = indptr[node + 1] - indptr[node] - (node == cut)
                        count += 1
                    following[place[node]] += share
                    left -= 1
                    if left == 0:
                        break
            summaries[row, RETURN, step], summaries[row, REACH, step] = following[1], count - 2
            roots, inverse_roots = 0.0, 0.0
            for entry in range(2, count):
                root = np.sqrt(np.float32(degrees[entry]))
                roots += following[entry] * root
                inverse_roots += following[entry] / root
            summaries[row, ROOT, step], summaries[row, INVERSE_ROOT, step] = roots, inverse_roots

        for entry in range(1, count):
            scale = np.float32(1) / np.sqrt(np.float32(max(degrees[entry], 1)))
            priorities[entry], amounts[entry] = 0, 1
            for step in range(1, STEPS + 1):
                mass[step, entry] *= scale
                priorities[entry] += mass[step, entry]
        ration(priorities[1:count], amounts[1:count], width)
        kept = 0
        for entry in range(1, count):
            place[seen[entry]] = 0
            if amounts[entry]:
                nodes[row, kept] = seen[entry]
                for step in range(STEPS):
                    masses[row, kept, step] = mass[step + 1, entry]
                kept += 1
        nodes[row, kept:] = -1
        for step in range(STEPS):
            squares = 0.0
            for entry in range(kept):
                squares += masses[row, entry, step] ** 2
            summaries[row, LENGTH, step] = np.sqrt(squares)
        mass[:, :count] = 0


@kernel
def _meet(
    node_count: int,
    nodes: np.ndarray,
    masses: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    products: np.ndarray,
) -> None:
    place = np.full(node_count + 1, -1, dtype=np.int32)
    width = nodes.shape[1]
    for pair, first in enumerate(firsts):
        second = seconds[pair]
        for entry in range(width):
            if nodes[first, entry] < 0:
                break
            place[nodes[first, entry]] = entry
        for entry in range(width):
            if nodes[second, entry] < 0:
                break
            match = place[nodes[second, entry]]
            if match >= 0:
                for out in range(STEPS):
                    for back in range(STEPS):
                        products[pair, out, back] += masses[first, match, out] * masses[second, entry, back]
        for entry in range(width):
            if nodes[first, entry] < 0:
                break
            place[nodes[first, entry]] = -1


class WalkProfiles:
    """A table of profiles: up to `width` nodes each, with probabilities divided by the root of the degree."""

    def __init__(self, adjacency: sparse.csr_array, rows: int, width: int) -> None:
        self.adjacency = adjacency
        self.nodes = np.empty((rows, width), dtype=np.int32)
        self.masses = np.empty((rows, width, STEPS), dtype=np.float32)
        self.summaries = np.empty((rows, len(SUMMARY), STEPS), dtype=np.float32)

    def fill(self, rows: np.ndarray, start_nodes: np.ndarray, cuts: np.ndarray) -> None:
        """Profile each start node as if its edge to the neighbour in `cuts` were not there; -1 cuts nothing."""
        graph, table = self.adjacency, (self.nodes, self.masses, self.summaries)
        jobs = np.array([start_nodes, cuts, rows], dtype=np.int32)

        def run(start: int, stop: int) -> None:
            _profiles(graph.indptr, graph.indices, *(part[start:stop] for part in jobs), *table)

        threads.spread(run, len(rows), ROWS_PER_THREAD)

    def meet(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """`[pair, a - 1, b - 1]` is the chance of walking first -> second in a + b steps, over second's degree."""
        products = np.zeros((len(firsts), STEPS, STEPS), dtype=np.float32)
        jobs = np.array([firsts, seconds], dtype=np.int32)

        def run(start: int, stop: int) -> None:
            ends = (part[start:stop] for part in jobs)
            _meet(self.adjacency.shape[0], self.nodes, self.masses, *ends, products[start:stop])

        threads.spread(run, len(firsts), 4 * ROWS_PER_THREAD)
        return products

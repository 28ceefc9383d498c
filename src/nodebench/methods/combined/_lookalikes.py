"""Node features for `stack`: a vector per node, and the nodes whose vectors are most like it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nodebench.graph import Graph
from nodebench.methods.contract import BLOCK_CELLS
from nodebench.methods.features import encoded
from nodebench.methods.vectors import unit_rows

LOOKALIKES = 64
# Lookalikes are exact on a side of up to this many nodes. A larger one is first split into groups that are alike.
MOST_COMPARED = 1 << 13
MOST_FACTORS = 512
FEATURE_CELLS = 1 << 26
# With few columns, as in a table of numbers and categories, each says something by itself.
MOST_PLAIN_COLUMNS = 32


def factor_count(node_count: int) -> int:
    return int(np.clip(FEATURE_CELLS // node_count, 32, MOST_FACTORS))


class Attributes(NamedTuple):
    """A row per node in each array. Without features they have no columns."""

    vectors: np.ndarray
    lookalikes: np.ndarray
    summaries: np.ndarray
    """The cosines of the nearest, a near and the farthest lookalike; then the columns themselves, if few."""

    @classmethod
    def of(cls, graph: Graph, rng: np.random.Generator) -> Attributes:
        n = graph.node_count
        if graph.features is None:
            return cls(np.zeros((n, 0), np.float16), np.zeros((n, 0), np.int32), np.zeros((n, 0), np.float32))
        matrix = encoded(graph, factor_count(n)).matrix
        vectors = unit_rows(matrix)
        lookalikes, cosines = np.full((n, LOOKALIKES), -1, np.int32), np.zeros((n, LOOKALIKES), np.float32)
        sides = np.zeros(n, dtype=bool) if graph.is_item is None else graph.is_item
        for side in (False, True):
            for group in _groups(
                vectors, rng.permutation(np.flatnonzero((sides == side) & vectors.any(axis=1)))
            ):
                _find_nearest(vectors, group, lookalikes, cosines)
        plain = [matrix] if matrix.shape[1] <= MOST_PLAIN_COLUMNS else []
        return cls(vectors.astype(np.float16), lookalikes, np.hstack([cosines[:, [0, 7, -1]], *plain]))


def _groups(vectors: np.ndarray, nodes: np.ndarray) -> Iterator[np.ndarray]:
    """Halve the nodes along the direction in which they differ most, until each part is small enough."""
    if len(nodes) <= MOST_COMPARED:
        if len(nodes) > 1:
            yield nodes
        return
    sample = vectors[nodes[:: len(nodes) // 512]]
    axis = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
    for half in np.array_split(nodes[np.argsort(vectors[nodes] @ axis, kind="stable")], 2):
        yield from _groups(vectors, half)


def _find_nearest(
    vectors: np.ndarray, group: np.ndarray, lookalikes: np.ndarray, cosines: np.ndarray
) -> None:
    members, count, rows = vectors[group], min(LOOKALIKES, len(group) - 1), BLOCK_CELLS // 4 // len(group)
    for start in range(0, len(group), rows):
        block = slice(start, start + rows)
        distances = -members[block] @ members.T
        np.fill_diagonal(distances[:, start:], np.inf)
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        near = np.take_along_axis(near, np.argsort(np.take_along_axis(distances, near, 1), axis=1), 1)
        lookalikes[group[block], :count] = group[near]
        cosines[group[block], :count] = -np.take_along_axis(distances, near, 1)

"""Questions about many single cells of a sparse matrix, at a cost that does not grow with its rows' lengths."""

import numpy as np
from scipy import sparse

from nodebench.kernels import kernel


@kernel
def _search(
    starts: np.ndarray, indices: np.ndarray, rows: np.ndarray, columns: np.ndarray, found: np.ndarray
) -> None:
    for cell, row in enumerate(rows):
        first, stop = starts[row], starts[row + 1]
        entry = first + np.searchsorted(indices[first:stop], columns[cell])
        found[cell] = entry if entry < stop and indices[entry] == columns[cell] else -1


@kernel
def _mix(rows: np.ndarray, columns: np.ndarray, salt: int, draws: np.ndarray) -> None:
    """SplitMix64's finaliser."""
    for cell, row in enumerate(rows):
        bits = np.uint64(np.int64(row) << 32 | columns[cell])
        bits += np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        draws[cell] = np.int32(bits >> np.uint64(40)) / 2.0**24


def _flat(nodes: np.ndarray) -> np.ndarray:
    return nodes.astype(np.int32).ravel()


def entries_of(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each cell's place in `matrix.data`, or -1 if it is empty. The matrix's rows must be sorted."""
    rows, columns = np.broadcast_arrays(rows, columns)
    found = np.empty(rows.size, dtype=np.int32)
    _search(matrix.indptr, matrix.indices, _flat(rows), _flat(columns), found)
    return found.reshape(rows.shape)


def cell_draws(rows: np.ndarray, columns: np.ndarray, salt: int = 0) -> np.ndarray:
    """A uniform number in [0, 1) for each cell, which depends on nothing but the cell and the salt."""
    draws = np.empty(len(rows), dtype=np.float32)
    _mix(_flat(rows), _flat(columns), salt, draws)
    return draws


@kernel
def places_in_rows(lengths: np.ndarray, keys: np.ndarray, tie_keys: np.ndarray) -> np.ndarray:
    """Each entry's place 0, 1, ... in its row by rising key. The rows lie one after another."""
    places = np.empty(len(keys), dtype=np.int32)
    start = 0
    for length in lengths:
        order = start + np.argsort(tie_keys[start : start + length])
        for place, position in enumerate(np.argsort(keys[order], kind="mergesort")):
            places[order[position]] = place
        start += length
    return places

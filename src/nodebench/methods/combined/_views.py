"""The vectors whose cosines `blend` mixes. Each view costs time linear in the graph."""

import numpy as np
from scipy import sparse

from nodebench.graph import compact
from nodebench.kernels.linalg import eigen
from nodebench.kernels.linalg.products import as_table, product, without_noise
from nodebench.methods.embeddings._proximity import walk_spectrum
from nodebench.methods.vectors import unit_rows

PASSES = 4
WINDOW = 10
NEIGHBOR_SHARE = 2 / 3
AGREEMENT_PAIRS = 5000
AGREEMENT_BOUNDS = (0.2, 3.0)


def spectral_view(lists: sparse.csr_array, rank: int, seed: int) -> np.ndarray:
    """U sqrt(S - s) of the 0/1 matrix's positive mutual information, s being the first singular value left out.

    Taking s off fades out the factors that hardly rise above noise, so that the exact rank matters little.
    """
    n, (rows, columns) = lists.shape[0], lists.tocoo().coords
    chance = lists.sum(axis=1)[rows] * lists.sum(axis=0)[columns] / max(lists.nnz, 1)
    matrix = compact(sparse.coo_array((np.maximum(-np.log(chance), 0), (rows, columns)), shape=(n, n)))
    transposed = compact(matrix.T)

    def gram(table: np.ndarray) -> np.ndarray:
        return product(matrix, product(transposed, table))

    squares, basis = eigen.singular(gram, n, rank + 1, PASSES, np.random.default_rng(seed))
    values = np.sqrt(squares)
    floor = values[rank] if len(values) > rank else 0
    return _directions(basis[:, :rank], values[:rank] - floor)


def diffusion_view(adjacency: sparse.csr_array, rank: int, seed: int) -> np.ndarray:
    """A diffusion map: the walk's leading eigenvectors, weighted by how much of each survives 1 to 10 steps."""
    if not adjacency.nnz:
        return np.zeros((adjacency.shape[0], 0), dtype=np.float32)
    values, vectors, _ = walk_spectrum(adjacency, rank, seed)
    return _directions(vectors, np.mean(values[:, None] ** np.arange(1, WINDOW + 1), axis=1))


def agreement(units: np.ndarray, adjacency: sparse.csr_array, seed: int) -> float:
    """By how many standard deviations linked nodes' vectors are more alike than others', within bounds.

    It weighs the features without labels: those that have nothing to do with the graph are mostly noise.
    """
    least, most = AGREEMENT_BOUNDS
    if not adjacency.nnz:
        return most
    entries = np.random.default_rng(seed).integers(adjacency.nnz, size=AGREEMENT_PAIRS)
    sources, targets = (
        np.searchsorted(adjacency.indptr, entries, side="right") - 1,
        adjacency.indices[entries],
    )
    linked, others = (np.vecdot(units[sources], units[ends]) for ends in (targets, np.roll(targets, 1)))
    return float(np.clip((linked.mean() - others.mean()) / max(others.std(), 1e-6), least, most))


def _directions(basis: np.ndarray, gains: np.ndarray) -> np.ndarray:
    # A gain that is only rounding would become a whole direction once the rows are scaled.
    gains = np.where(gains > 1e-4, gains, 0)
    return unit_rows(without_noise(basis * np.sqrt(gains).astype(np.float32)))


def smoothed(vectors: np.ndarray, pulls: sparse.csr_array, rounds: int) -> np.ndarray:
    """In each round, every unit vector moves two thirds of the way to the mean of its neighbours', by `pulls`.

    The last round leaves a vector somewhat short where its neighbours disagree, so such a node ranks lower.
    """
    if not rounds or not vectors.size:
        return vectors
    totals = pulls.sum(axis=1)
    means = sparse.diags_array(NEIGHBOR_SHARE / np.where(totals > 0, totals, 1)) @ pulls
    step = compact(means + (1 - NEIGHBOR_SHARE) * sparse.eye_array(len(vectors)))
    table = as_table(vectors)
    for _ in range(rounds):
        table /= _lengths(table)
        table = product(step, table)
    table /= np.sqrt(_lengths(table))
    return table


def _lengths(table: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(np.vecdot(table, table), np.float32(1e-12)))[:, None]

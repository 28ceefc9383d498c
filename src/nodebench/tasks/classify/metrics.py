"""The figures of a set of nodes: each for all of them, then without each block in turn."""

import numpy as np

from nodebench.tasks.jackknife import block_of, whole_and_rests


def _totals(cells: np.ndarray, blocks: int) -> np.ndarray:
    starts = np.searchsorted(block_of(len(cells), blocks), np.arange(blocks))
    return whole_and_rests(np.add.reduceat(cells, starts, dtype=np.int64))


def as_many_as_known(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each node's best-scoring labels, as many as it really has."""
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    return ranks < truth.sum(axis=1, keepdims=True)


def f1(truth: np.ndarray, guesses: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """Macro-F1 averages over the labels that these nodes have or are given."""
    right, actual, given = (_totals(cells, blocks) for cells in (truth & guesses, truth, guesses))
    both = actual + given
    return {
        "micro_f1": 2 * right.sum(axis=1) / both.sum(axis=1),
        "macro_f1": (2 * right / np.maximum(both, 1)).sum(axis=1) / (both > 0).sum(axis=1),
    }


def accuracy(truth: np.ndarray, guesses: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """The share of nodes that get exactly their labels."""
    right = (truth == guesses).all(axis=1)
    return {"accuracy": _totals(right, blocks) / _totals(np.ones_like(right), blocks)}


def ranking(positive: np.ndarray, scores: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """AUC and average precision. Where a class is absent, AUC is a half."""
    levels, level_of = np.unique(-scores, return_inverse=True)
    cells = block_of(len(scores), blocks) * len(levels) + level_of
    hits, misses = (
        whole_and_rests(np.bincount(cells[side], minlength=blocks * len(levels)).reshape(blocks, -1))
        for side in (positive, ~positive)
    )
    hits_so_far, pairs = hits.cumsum(axis=1), hits.sum(axis=1) * misses.sum(axis=1)
    in_order = (misses * (hits_so_far - hits / 2)).sum(axis=1)
    precisions = hits_so_far / np.maximum(hits_so_far + misses.cumsum(axis=1), 1)
    return {
        "auc": np.where(pairs > 0, in_order / np.maximum(pairs, 1), 0.5),
        "average_precision": (hits * precisions).sum(axis=1) / np.maximum(hits.sum(axis=1), 1),
    }

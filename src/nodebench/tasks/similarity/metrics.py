"""Hamedani and Kim's retrieval metrics, for lists in which only some nodes have a known label."""

import numpy as np

CUTOFFS = np.array([5, 10, 15, 20, 25, 30])
DEPTH = int(CUTOFFS[-1])


def retrieval_metrics(
    hits: np.ndarray, seen: np.ndarray, lengths: np.ndarray, relevant: np.ndarray, chance: np.ndarray
) -> dict[str, np.ndarray]:
    """Each list's metrics, averaged over the cut-offs.

    `seen[i, r]` says whether the label at rank r + 1 is known, and `hits` whether it is the query's too. Their
    last column stands for the first known node beyond the list. `relevant` counts known nodes only.

    The unknown nodes above a rank are taken to be right as often as the known ones there; if there are none, as
    the next known node is, or else by `chance`. With every label known these are the published formulas.
    """
    rows, ranks = np.arange(len(hits)), np.arange(1, DEPTH + 1)
    first_known = np.where(seen.any(axis=1), hits[rows, seen.argmax(axis=1)], chance)
    hits, known_so_far = hits[:, :DEPTH], seen[:, :DEPTH].cumsum(axis=1)
    hits_so_far = hits.cumsum(axis=1)
    rate = np.where(known_so_far > 0, hits_so_far / np.maximum(known_so_far, 1), first_known[:, None])
    precision = rate[:, CUTOFFS - 1] * np.minimum(lengths[:, None], CUTOFFS) / CUTOFFS

    within = (ranks[:, None] <= CUTOFFS).astype(np.float64)
    wanted = np.maximum(relevant, 1)[:, None].astype(np.float64)
    recall = hits_so_far[:, CUTOFFS - 1] / wanted
    # How many relevant nodes a list has up to a hit: itself, and its share of those above it.
    found_at_hit = hits * (1 + (ranks - 1) * np.roll(rate, 1, axis=1))
    # PRES's mean rank, with the missed ones placed last, reduces to the hits' lead over those places.
    lead = (found_at_hit - hits * ranks) @ within / wanted + recall * CUTOFFS
    at_cutoffs = {
        "precision": precision,
        "map": (found_at_hit / ranks) @ within / wanted,
        "recall": recall,
        "f_score": 2 * precision * recall / np.maximum(precision + recall, 1e-12),
        "pres": lead / CUTOFFS,
    }
    return {name: values.mean(axis=1).astype(np.float32) for name, values in at_cutoffs.items()}

"""How well a fit's scores tell hidden edges from non-edges."""

import numpy as np

from nodebench.methods import Diverged, Fitted
from nodebench.tasks.jackknife import block_of, whole_and_rests
from nodebench.tasks.links.pairs import RIVALS, PairSplit

METRICS = ("auc", "average_precision", "mrr", "hits_at_5")
HITS_AT = 5


def figures(split: PairSplit, fitted: Fitted, blocks: int) -> dict[str, np.ndarray]:
    """Each metric, in the order of `whole_and_rests`."""
    row, column = np.nonzero(split.rivals >= 0)
    rival_pairs = np.column_stack([split.edges[split.ranked[row], 0], split.rivals[row, column]])
    # One call, so that a method that scores by rows computes each source's row once.
    scores = fitted.pairs(*np.concatenate([split.edges, split.non_edges, rival_pairs]).T.copy())
    if np.isnan(scores).any():
        raise Diverged("Some link scores are not numbers.", fitted.curves)
    edges, non_edges, scored = np.split(scores, np.cumsum([len(split.edges), len(split.non_edges)]))
    rivals = np.full(split.rivals.shape, np.nan)
    rivals[row, column] = scored
    return _separation(edges, non_edges, blocks) | _ranking(edges[split.ranked], rivals, blocks)


def _separation(edges: np.ndarray, non_edges: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """AUC, with a tie as a half, and average precision."""
    levels, level_of = np.unique(-np.concatenate([edges, non_edges]), return_inverse=True)

    def counts(levels_of_kind: np.ndarray) -> np.ndarray:
        cells = block_of(len(levels_of_kind), blocks) * len(levels) + levels_of_kind
        return whole_and_rests(np.bincount(cells, minlength=blocks * len(levels)).reshape(blocks, -1))

    true, false = counts(level_of[: len(edges)]), counts(level_of[len(edges) :])
    true_so_far, false_so_far = true.cumsum(axis=1), false.cumsum(axis=1)
    all_true, all_false = true_so_far[:, -1], false_so_far[:, -1]
    precision = true_so_far / np.maximum(true_so_far + false_so_far, 1)
    return {
        "auc": np.vecdot(false, 2 * true_so_far - true) / (2 * all_true * all_false),
        "average_precision": np.vecdot(true, precision) / all_true,
    }


def _ranking(edges: np.ndarray, rivals: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
    """Each edge's rank among its rivals (NaN where missing), averaged over every order of the ties."""
    ahead = (rivals > edges[:, None]).sum(axis=1)
    level = (rivals == edges[:, None]).sum(axis=1) + 1
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, RIVALS + 2))])
    per_edge = {
        "mrr": (harmonic[ahead + level] - harmonic[ahead]) / level,
        "hits_at_5": np.clip((HITS_AT - ahead) / level, 0, 1),
    }
    block = block_of(len(edges), blocks)
    sizes = whole_and_rests(np.bincount(block))
    return {name: whole_and_rests(np.bincount(block, values)) / sizes for name, values in per_edge.items()}

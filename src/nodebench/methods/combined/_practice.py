"""The lists that the ranker learns from: each source's hidden targets, among rivals near and far."""

from collections.abc import Iterator

import numpy as np

from nodebench.kernels import threads
from nodebench.methods.combined._describer import Describer, Lists
from nodebench.methods.combined._history import Fold
from nodebench.methods.combined._ranker import Examples

# A shortlist's first places are all kept as rivals. After them, place p is kept with a chance of this over p.
RIVALS_KEPT = 16
FAR_RIVALS = 8
MOST_FAR_TARGETS = 32
ITEM_LIST_SHARE = 0.1
EMPTY_LIST_SHARE = 0.25
SOURCES_PER_TASK = 512


def examples(
    fold: Fold, describer: Describer, most: int, size: int, rng: np.random.Generator
) -> list[Examples]:
    """About `most` lists at the most, from shortlists of this size."""
    hidden = fold.targets()
    has_targets, sides = np.diff(hidden.indptr) > 0, describer.links.sides
    tasks = []
    for side, share in enumerate((1, ITEM_LIST_SHARE)):
        full, empty = (
            np.flatnonzero((sides == side) & kind) for kind in (has_targets, fold.present & ~has_targets)
        )
        pool = np.flatnonzero(fold.present & (sides == (1 - side if describer.links.two_sided else 0)))
        for sources, weights in _drawn(full, empty, round(share * min(most, has_targets.sum())), rng):
            tasks.append((sources, weights, pool, rng.spawn(1)[0]))
    made: dict[int, Examples] = {}

    def make(task: int, _: int) -> None:
        sources, weights, pool, task_rng = tasks[task]
        made[task] = _examples(
            describer, hidden[sources].tocoo().coords, sources, weights, pool, size, task_rng
        )

    threads.spread(make, len(tasks), 1)
    return [made[task] for task in sorted(made)]


def _drawn(
    full: np.ndarray, empty: np.ndarray, most: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of sources with their weights. Lists with no hidden target teach little, so a few stand for all."""
    count = min(most, len(full))
    if not count:
        return
    empty_count = min(len(empty), int(np.ceil(count * min(EMPTY_LIST_SHARE, len(empty) / len(full)))))
    sources = np.concatenate(
        [rng.choice(full, count, replace=False), rng.choice(empty, empty_count, replace=False)]
    )
    empty_weight = len(empty) / max(empty_count, 1) * count / len(full)
    weights = np.repeat(np.array([1, empty_weight], dtype=np.float32), [count, empty_count])
    for start in range(0, len(sources), SOURCES_PER_TASK):
        yield sources[start : start + SOURCES_PER_TASK], weights[start : start + SOURCES_PER_TASK]


def _examples(
    describer: Describer,
    hidden: tuple[np.ndarray, np.ndarray],
    sources: np.ndarray,
    weights: np.ndarray,
    pool: np.ndarray,
    size: int,
    rng: np.random.Generator,
) -> Examples:
    """A pair is the key `list << 32 | target`, the list being the source's position."""
    shortlists, lists = describer.shortlists(sources, size), np.arange(len(sources))[:, None] << 32
    true = hidden[0].astype(np.int64) << 32 | hidden[1]
    listed = (lists | shortlists)[shortlists >= 0]
    chances = np.minimum(1, RIVALS_KEPT / (np.nonzero(shortlists >= 0)[1] + 1))
    kept = np.isin(listed, true) | (rng.random(len(listed)) < chances)

    missed = true[~np.isin(true, listed)]
    missed = missed[rng.random(len(missed)) * np.bincount(missed >> 32)[missed >> 32] < MOST_FAR_TARGETS]
    far = (lists | rng.choice(pool, (len(sources), FAR_RIVALS))).ravel()
    far = far[~np.isin(far, listed) & ~np.isin(far, true)]
    far = far[describer.is_open(sources[far >> 32], far & 0xFFFFFFFF)]

    keys = np.concatenate([listed[kept], missed, far])
    rarity = np.concatenate([1 / chances[kept], np.full(len(missed) + len(far), len(pool) / FAR_RIVALS)])
    order = np.argsort(keys >> 32, kind="stable")
    keys = keys[order]
    pairs = Lists.of_pairs(sources[keys >> 32], keys & 0xFFFFFFFF)
    return Examples(
        features=describer.described(pairs),
        sizes=np.diff(pairs.starts),
        truth=np.isin(keys, true),
        listed=order < kept.sum(),
        offsets=np.log(rarity[order], dtype=np.float32),
        weights=weights[keys >> 32],
    )

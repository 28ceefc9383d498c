"""Seeded draws that the tasks share. None depends on a method or its seed."""

import numpy as np
from scipy import sparse

from nodebench.digests import digest


def generator(*purpose: object) -> np.random.Generator:
    """A random stream of its own for each purpose."""
    return np.random.default_rng(int(digest(*purpose), 16))


def sample(items: np.ndarray, limit: int | None, rng: np.random.Generator) -> np.ndarray:
    """At most `limit` items, in their order."""
    if limit is None or len(items) <= limit:
        return items
    return items[np.sort(rng.choice(len(items), limit, replace=False))]


def strata(members: sparse.csr_array) -> np.ndarray:
    """Each row's rarest label, by which a node with several is sampled. No row may be empty."""
    labels = members.shape[1]
    sizes = np.bincount(members.indices, minlength=labels)
    return (
        np.minimum.reduceat(sizes[members.indices] * labels + members.indices, members.indptr[:-1]) % labels
    )


def places(groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each item's place 0, 1, ... in a shuffle of its group, and the group's size."""
    order = np.lexsort((rng.random(len(groups)), groups))
    sizes = np.bincount(groups)
    place = np.empty(len(groups), dtype=np.int64)
    place[order] = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups[order]]
    return place, sizes[groups]

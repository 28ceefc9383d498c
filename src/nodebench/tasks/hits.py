"""NDCG and recall of top-20 lists, as He et al. (2020) measure them."""

from dataclasses import dataclass

import numpy as np

from nodebench.tasks.jackknife import block_of, whole_and_rests

LENGTH = 20
METRICS = ("ndcg_at_20", "recall_at_20")
TITLES = {"ndcg_at_20": "NDCG@20", "recall_at_20": "Recall@20"}
_DISCOUNTS = 1 / np.log2(np.arange(2, LENGTH + 2))


@dataclass(frozen=True)
class Wanted:
    """What some lists should hold: the list of `queries[rows[i]]` should hold `targets[i]`."""

    queries: np.ndarray
    rows: np.ndarray
    targets: np.ndarray

    @classmethod
    def of_pairs(cls, pairs: np.ndarray) -> Wanted:
        queries, rows = np.unique(pairs[:, 0], return_inverse=True)
        return cls(queries.astype(np.int32), rows, pairs[:, 1])

    def credits(self, lists: np.ndarray) -> dict[str, np.ndarray]:
        """What each target adds to its list's metrics."""
        found = lists[self.rows] == self.targets[:, None]
        counts = np.bincount(self.rows)[self.rows]
        ideal = np.cumsum(_DISCOUNTS)[np.minimum(counts, LENGTH) - 1]
        gains = found @ _DISCOUNTS[: lists.shape[1]]
        return dict(zip(METRICS, (gains / ideal, found.any(axis=1) / counts), strict=True))

    def by_query(self, lists: np.ndarray) -> dict[str, np.ndarray]:
        return {name: np.bincount(self.rows, values) for name, values in self.credits(lists).items()}

    def figures(self, lists: np.ndarray, groups: np.ndarray, blocks: int) -> dict[str, np.ndarray]:
        """The means over the lists, as `whole_and_rests` orders them. Targets of one group stay in one block."""
        distinct, group = np.unique(groups, return_inverse=True)
        block = block_of(len(distinct), blocks)[group]

        def totals(values: np.ndarray) -> np.ndarray:
            return whole_and_rests(np.bincount(block, values, blocks))

        lists_held = np.maximum(totals(1 / np.bincount(self.rows)[self.rows]), 1e-9)
        return {name: totals(values) / lists_held for name, values in self.credits(lists).items()}

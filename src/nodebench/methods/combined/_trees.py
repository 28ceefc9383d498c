"""Boosted trees as plain arrays, so that a stored model needs neither pickle nor the library that grew them."""

from typing import Any, NamedTuple

import numpy as np

from nodebench.kernels import kernel, threads

ROWS_IN_STEP = 64


def common_settings() -> dict[str, Any]:
    """LightGBM's, for a yes or no. The same seed then grows the same trees on any number of threads."""
    return {
        "objective": "binary",
        "max_bin": 63,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "num_threads": threads.count(),
        "verbose": -1,
    }


class Trees(NamedTuple):
    """All trees' nodes in one list. A leaf is its own child on both sides, so a descent needs no test."""

    roots: np.ndarray
    depths: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, booster: Any) -> Trees:
        """From a LightGBM booster that saw no missing number. Its own `predict` is several times slower."""
        splits: list[tuple[int, float, int, int, float]] = []

        def add(node: dict[str, Any]) -> tuple[int, int]:
            """Children before their parent. Returns the node's number and the depth below it."""
            if "leaf_value" in node:
                splits.append((0, 0, len(splits), len(splits), node["leaf_value"]))
                return len(splits) - 1, 0
            (left, left_depth), (right, right_depth) = add(node["left_child"]), add(node["right_child"])
            splits.append((node["split_feature"], node["threshold"], left, right, 0))
            return len(splits) - 1, 1 + max(left_depth, right_depth)

        roots, depths = zip(
            *(add(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]), strict=True
        )
        columns, thresholds, lefts, rights, values = zip(*splits, strict=True)
        return cls(
            np.array(roots, np.uint32),
            np.array(depths, np.uint32),
            np.array(columns, np.uint32),
            np.array(thresholds, np.float64),
            np.column_stack([lefts, rights]).astype(np.uint32),
            np.array(values, np.float64),
        )

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(features))
        threads.spread(lambda start, stop: _descend(self, features[start:stop], sums[start:stop]), len(sums))
        return sums


@kernel
def _descend(trees: Trees, features: np.ndarray, sums: np.ndarray) -> None:
    """Rows go down a tree side by side, since one row's steps would each wait for the last."""
    roots, depths, columns, thresholds, children, values = trees
    at = np.empty(ROWS_IN_STEP, dtype=np.uint32)
    for start in range(0, len(features), ROWS_IN_STEP):
        block, totals = features[start : start + ROWS_IN_STEP], sums[start : start + ROWS_IN_STEP]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = at[row]
                    at[row] = children[node, np.uint32(block[row, columns[node]] > thresholds[node])]
            for row in range(len(block)):
                totals[row] += values[at[row]]

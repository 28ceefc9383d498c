"""What changed between two versions of a dataset."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from nodebench.datasets.rules import Between, Check
from nodebench.graph import Dataset, Features

# A new version that keeps less than this share looks like a failed export, and is held back.
KEPT_SHARE = 0.6
COUNTS = {
    "nodes": "nodes",
    "edges": "edges",
    "labelled_nodes": "labelled nodes",
    "nodes_with_features": "nodes with features",
}


def size_check(name: str, new: dict[str, Any], old: dict[str, Any] | None) -> Check:
    """Rules on a new version's summary, alone and against the previous version's."""
    import pandas as pd

    rules = [Between("edges", "The cleaned graph has an edge", "the graph is empty", low=1)]
    if old is not None:
        # Reading the file another way, or without labels, is the user's choice and no loss of data.
        comparable = {
            "nodes": new["bipartite"] == old["bipartite"],
            "edges": all(new.get(way) == old.get(way) for way in ("directed", "min_weight")),
            "labelled_nodes": new["labels"] > 0,
            "nodes_with_features": bool(new.get("features") and old.get("features")),
        }
        rules += [
            Between(
                count,
                f"At least {KEPT_SHARE:.0%} as many {things} as the previous version's {old[count]:,}",
                f"the new version is held back, since its {things} fell from {old[count]:,} to {new[count]:,}. "
                "If that is right, pass --accept-changes",
                low=math.ceil(KEPT_SHARE * old[count]),
            )
            for count, things in COUNTS.items()
            if comparable[count]
        ]
    return Check(
        "version", name, pd.DataFrame([{count: new.get(count, 0) for count in COUNTS}]), tuple(rules)
    )


def changes(old: Dataset, new: Dataset) -> dict[str, int]:
    """Counts of nodes, edges and labels added and removed, and of edges whose weight changed.

    Nodes are matched by id. A label here is one node's having one label. Where either version has features,
    there are also counts of their columns added and removed, and of the nodes whose features changed.
    """
    numbers: dict[tuple[str, bool], int] = {}
    label_numbers: dict[str, int] = {}
    nodes = [_numbered(_nodes(dataset), numbers) for dataset in (old, new)]
    directed = old.graph.directed or new.graph.directed
    edges, weights, labels = [], [], []
    for dataset, number in zip((old, new), nodes, strict=True):
        adjacency = dataset.graph.adjacency
        entries = adjacency.tocoo() if directed else sparse.triu(adjacency)
        ends = np.stack([number[entries.row], number[entries.col]])
        first, second = ends if directed else np.sort(ends, axis=0)
        edges.append(first * len(numbers) + second)
        weights.append(entries.data)
        labels.append(_memberships(dataset, number, label_numbers, len(numbers)))
    counts: dict[str, int] = {}
    for thing, (before, after) in {"nodes": nodes, "edges": edges, "labels": labels}.items():
        kept, old_places, new_places = np.intersect1d(before, after, assume_unique=True, return_indices=True)
        counts |= {f"{thing}_added": len(after) - len(kept), f"{thing}_removed": len(before) - len(kept)}
        if thing == "edges":
            counts["weights_changed"] = int(
                np.count_nonzero(weights[0][old_places] != weights[1][new_places])
            )
    if old.graph.features or new.graph.features:
        _, *kept_nodes = np.intersect1d(nodes[0], nodes[1], assume_unique=True, return_indices=True)
        counts |= _feature_changes(old.graph.features, new.graph.features, *kept_nodes)
    return counts


def _feature_changes(
    old: Features | None, new: Features | None, old_rows: np.ndarray, new_rows: np.ndarray
) -> dict[str, int]:
    before, after = (set(one.names if one else ()) for one in (old, new))
    changed = np.zeros(len(old_rows), dtype=bool)
    if old and new and old.is_table and new.is_table:
        for name in map(str, before & after):
            one, other = old.values[name][old_rows], new.values[name][new_rows]
            changed |= _plain(one) != _plain(other)
    elif old and new and before == after and not (old.is_table or new.is_table):
        changed = (old.values[old_rows] != new.values[new_rows]).sum(axis=1) > 0
    counts = {"features_added": len(after - before), "features_removed": len(before - after)}
    return counts | {"features_changed": int(np.count_nonzero(changed))}


def _plain(column: Any) -> np.ndarray:
    """A missing cell is None, which equals itself."""
    return column.astype(object).where(column.notna(), None).to_numpy()


def _nodes(dataset: Dataset) -> list[tuple[str, bool]]:
    graph = dataset.graph
    sides = [False] * graph.node_count if graph.is_item is None else graph.is_item.tolist()
    return list(zip(graph.ids.tolist(), sides, strict=True))


def _numbered(things: Any, numbers: dict[Any, int]) -> np.ndarray:
    return np.array([numbers.setdefault(thing, len(numbers)) for thing in things], dtype=np.int64)


def _memberships(dataset: Dataset, nodes: np.ndarray, label_numbers: dict[str, int], size: int) -> np.ndarray:
    if dataset.labels is None:
        return np.zeros(0, dtype=np.int64)
    entries = dataset.labels.members.tocoo()
    return _numbered(dataset.labels.names, label_numbers)[entries.col] * size + nodes[entries.row]

"""What was read, as the figures that `inspect` shows and a version keeps, and in words."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from nodebench.datasets.records import counted, listed, quoted
from nodebench.graph import Dataset, Features

if TYPE_CHECKING:
    from nodebench.datasets.cleaning import Log

LABEL_COUNTS = ("labels_of_unknown_nodes", "blank_labels", "repeated_labels", "one_member_labels")
KINDS = {"float64": "number", "boolean": "flag", "datetime64[s]": "date", "str": "text"}


def summary(dataset: Dataset, direction_from: str, nodes_with_features: int, log: Log) -> dict[str, Any]:
    graph, labels = dataset.graph, dataset.labels
    return {
        "nodes": graph.node_count,
        "edges": graph.edge_count,
        "events": len(graph.repeats.times) if graph.repeats else graph.edge_count * (graph.times is not None),
        "directed": graph.directed,
        "direction_from": direction_from,
        "weighted": graph.weighted,
        "timed": graph.times is not None,
        "bipartite": graph.is_item is not None,
        "labels": len(labels.names) if labels else 0,
        "labelled_nodes": len(labels.labelled) if labels else 0,
        "features": len(graph.features.names) if graph.features else 0,
        "feature_kinds": _kinds(graph.features),
        "nodes_with_features": nodes_with_features,
        "splits": len(dataset.splits),
        "node_splits": len(dataset.node_splits),
        "cleaned": log.counts | {name: log.counts.get(name, 0) for name in LABEL_COUNTS},
        "notes": log.notes,
    }


def _kinds(features: Features | None) -> dict[str, list[str]]:
    """A table's columns by their kind."""
    kinds: dict[str, list[str]] = {}
    for name, dtype in getattr(features and features.values, "dtypes", {}).items():
        kinds.setdefault(KINDS[str(dtype)], []).append(name)
    return kinds


def describe(summary: Mapping[str, Any]) -> list[str]:
    """A headline, then a line for each thing worth knowing. Summaries of format 1 lack some figures."""
    kinds = [
        f"{'directed' if summary['directed'] else 'undirected'} ({summary['direction_from']})",
        *(kind for kind in ("weighted", "timed", "bipartite") if summary[kind]),
    ]
    parts = [f"{summary['nodes']:,} nodes, {summary['edges']:,} edges, {', '.join(kinds)}"]
    parts.append(
        f"{summary['labels']:,} labels on {summary['labelled_nodes']:,} nodes"
        if summary["labels"]
        else "no labels"
    )
    if summary.get("features"):
        parts.append(f"{counted(summary['features'], 'feature')} on {summary['nodes_with_features']:,} nodes")
    given = {"given link split": summary["splits"], "given node split": summary.get("node_splits", 0)}
    parts += [counted(count, kind) for kind, count in given.items() if count]
    columns = [
        f"{kind} features: {listed(map(quoted, names), 8)}"
        for kind, names in summary.get("feature_kinds", {}).items()
    ]
    cleaned = [f"{what.replace('_', ' ')}: {count:,}" for what, count in summary["cleaned"].items() if count]
    return ["; ".join(parts), *columns, *cleaned, *summary["notes"]]

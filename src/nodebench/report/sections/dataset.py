"""What was read and cleaned, and what the plan left out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nodebench.blocks import Facts, Figure, Section, Text, shortened
from nodebench.graph import Graph, Labels
from nodebench.report import charts
from nodebench.study.judge.results import Study

_DIRECTION_FROM = {
    "option": "as was asked",
    "file": "as the data declare",
    "catalogue": "as the catalogue says",
    "default": "since the data declare no direction. If the edges have one, run with --directed",
}


def one_line(study: Study) -> str:
    graph = study.dataset.graph
    return f"{graph.node_count:,} nodes, {graph.edge_count:,} edges, {_direction(graph)}"


def section(study: Study) -> Section:
    graph, labels = study.dataset.graph, study.dataset.labels
    facts = [
        ("Nodes", f"{graph.node_count:,}"),
        ("Edges", f"{graph.edge_count:,}, {'weighted' if graph.weighted else 'unweighted'}"),
        ("Direction", _direction(graph)),
        ("Labels", f"{len(labels.names):,}, on {len(labels.labelled):,} nodes" if labels else "none"),
        ("Degree", f"median {np.median(graph.degrees):,g}, up to {graph.degrees.max():,}"),
        ("Version", study.dataset.digest[:12]),
    ]
    if graph.is_item is not None:
        facts.insert(1, ("Sides", f"{(~graph.is_item).sum():,} users, {graph.is_item.sum():,} items"))
    read = [*_reading(graph, study.summary), *_lonely(labels)]
    return Section(
        "graph",
        "The graph",
        [
            Facts(facts),
            Text(read, "What was read and cleaned") if read else None,
            Text(study.notes, "What was left out or shrunk") if study.notes else None,
            _degrees(graph),
        ],
    )


def _reading(graph: Graph, summary: dict[str, Any]) -> Iterator[str]:
    if reason := _DIRECTION_FROM.get(summary.get("direction_from", "")):
        yield f"Read as {_direction(graph)}, {reason}."
    if "cleaned" in summary:
        found = [
            f"{name.replace('_', ' ')} ({count:,})" for name, count in summary["cleaned"].items() if count
        ]
        yield f"Found while cleaning: {', '.join(found)}." if found else "Nothing needed cleaning."
    yield from summary.get("notes", ())
    if "credit" in summary:
        yield f"Data by {summary['credit']}."


def _lonely(labels: Labels | None) -> Iterator[str]:
    if labels and (
        names := [labels.names[label] for label in np.flatnonzero(labels.members.sum(axis=0) == 1)]
    ):
        listed = shortened(", ".join(names), 500)
        yield f"Similarity leaves out labels with one member, which the paper's protocol scores 0: {listed}."


def _direction(graph: Graph) -> str:
    return "directed" if graph.directed else "undirected"


def _degrees(graph: Graph) -> Figure | None:
    degrees, counts = np.unique(graph.degrees[graph.degrees > 0], return_counts=True)
    points = [{"x": x, "y": y} for x, y in zip(degrees.tolist(), counts.tolist(), strict=True)]
    caption = (
        "How many nodes are linked with this many others, in either direction. Isolated nodes are not drawn."
    )
    return Figure("Degree distribution", [charts.degree_counts(points)], caption) if points else None

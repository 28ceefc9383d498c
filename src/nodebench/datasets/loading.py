"""`load`: from a name, a file or an object in memory to a checked and cleaned Dataset."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nodebench.datasets import catalogue, cleaning, demo, files, pairs, registry, rules, stored
from nodebench.datasets.options import NONE, Source, absolute, source_of
from nodebench.datasets.readers import dispatch, label_table, matrices
from nodebench.datasets.records import EdgeRows, LabelRows, distinct, joined, quoted
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Features, GivenSplit, Graph, NodeSplit, compact

LABEL_COUNTS = ("labels_of_unknown_nodes", "blank_labels", "repeated_labels", "one_member_labels")


@dataclass(frozen=True)
class Loaded:
    """`source` and `checks` let `versions.ingest` name and validate it without reading it again."""

    name: str
    dataset: Dataset
    summary: dict[str, Any]
    source: Source = field(default_factory=lambda: Source(location=""))
    checks: tuple[rules.Check, ...] = field(default=(), repr=False)


def load(source: Any, *, labels: Any = None, directed: bool | None = None, **read_options: Any) -> Loaded:
    """Read a graph, and store nothing.

    `source` is a catalogue name, a registered name, a path, a URL, a `Source`, a NetworkX graph, a SciPy matrix
    or a DataFrame. `labels` is a path, a URL, a node attribute, a dict, a Series or a DataFrame. The other
    options are those of `ReadOptions`.
    """
    given_labels = None if isinstance(labels, str | os.PathLike) else labels
    named_labels = labels if given_labels is None else None
    if not isinstance(source, str | os.PathLike | Source):
        options = source_of("", named_labels, directed, **read_options)
        edges = dispatch.edges_from_memory(source, _for_edges(options, given_labels))
        loaded = _assemble("", edges, options, given_labels)
        return replace(loaded, name=f"graph-{loaded.dataset.digest[:8]}")

    wanted = source_of(
        source.location if isinstance(source, Source) else source, named_labels, directed, **read_options
    )
    if isinstance(source, Source):
        wanted = wanted.overriding(source)
    name, options = registry.resolve(wanted)
    if not options.location:
        return _reopen(name, options, given_labels)
    if options.location in catalogue.names():
        loaded = _from_catalogue(name, options, given_labels)
        if given_labels is None:
            return loaded
        # It is no longer the catalogue's dataset, and no source can give it again.
        return replace(loaded, name=f"{name[:48]}-{loaded.dataset.digest[:8]}", source=Source(location=""))
    typed = wanted.location
    if registry.is_name(typed) and options.location == absolute(typed) and not Path(typed).exists():
        known = ", ".join(dict.fromkeys([*catalogue.names(), *registry.registered()]))
        raise NodebenchError(f"There is no file or dataset called {quoted(typed)}. Datasets: {known}.")
    edges = dispatch.read_edges(options.location, _for_edges(options, given_labels))
    return _assemble(name, edges, options, given_labels)


def _for_edges(options: Source, given_labels: Any) -> Source:
    """With labels from elsewhere, `label_column` does not name an attribute of the graph."""
    elsewhere = options.labels or given_labels is not None
    return options.model_copy(update={"label_column": NONE}) if elsewhere else options


def _reopen(name: str, options: Source, given_labels: Any) -> Loaded:
    version = registry.latest(name)
    if version is None:
        raise NodebenchError(f"{quoted(name)} names no file and no stored dataset.")
    if given_labels is not None or options != Source(location=""):
        raise NodebenchError(
            f"{name} was stored from memory and has no file to read again, so it takes no options."
        )
    return Loaded(name, stored.open_dataset(version.digest), version.summary, options)


def _from_catalogue(name: str, options: Source, given_labels: Any) -> Loaded:
    entry = catalogue.entries().get(options.location)
    own_labels = given_labels is None and not options.labels and options.label_column != NONE
    if entry is None:
        links, fields = demo.generate()
        ids, codes = distinct(end for link in links for end in link)
        edges = EdgeRows(catalogue.DEMO, ids, codes[::2], codes[1::2], directed=False, two_way=True)
        edges.bipartite = bool(options.bipartite)
        given_labels = fields if own_labels else given_labels
        loaded = _assemble(name, edges, options, given_labels)
    else:
        edges = dispatch.read_edges(str(catalogue.locate(entry.graph)), _for_edges(options, given_labels))
        edges.directed = entry.directed
        edges.bipartite = entry.bipartite or edges.bipartite
        if entry.test_edges:
            test = dispatch.read_edges(str(catalogue.locate(entry.test_edges)), options)
            edges = joined([edges, test])
        labels = str(catalogue.locate(entry.labels)) if own_labels and entry.labels else options.labels
        loaded = _assemble(name, edges, options.model_copy(update={"labels": labels}), given_labels)
    dataset, summary = loaded.dataset, loaded.summary
    if options.directed is None:
        summary["direction_from"] = "catalogue"
    if entry is not None:
        summary["credit"] = entry.credit
        if entry.splits and not (options.directed or options.bipartite or options.test_edges):
            dataset = replace(dataset, splits=tuple(map(_published_split, catalogue.files(entry.splits))))
            summary["splits"] = len(dataset.splits)
        graph = dataset.graph
        if entry.test_edges:
            ids = np.array(test.ids, dtype=object)
            ends = [graph.locate(ids[test.sources]), graph.locate(ids[test.targets], items=True)]
            dataset = replace(
                dataset, splits=(GivenSplit(pairs.canonical_pairs(np.column_stack(ends), True)),)
            )
        if entry.features:
            arrays = matrices.npz_variables(files.read_one(str(catalogue.locate(entry.features)), None))
            values = compact(arrays["attr"]) if "attr" in arrays else arrays["node_features"]
            masks = zip(*(arrays.get(f"{part}_masks", ()) for part in ("train", "val", "test")), strict=True)
            node_splits = tuple(
                NodeSplit(*(np.flatnonzero(mask).astype(np.int32) for mask in parts)) for parts in masks
            )
            dataset = replace(
                dataset, graph=replace(graph, features=Features(values)), node_splits=node_splits
            )
        summary["splits"] = len(dataset.splits)
    return replace(loaded, dataset=dataset, source=options)


def _published_split(path: Path) -> GivenSplit:
    from scipy.io import loadmat

    arrays = loadmat(path, spmatrix=False)
    numbers = (arrays[key].astype(np.int32) - 1 for key in ("test_pos", "test_neg"))
    return GivenSplit(*(pairs.canonical_pairs(part, directed=False) for part in numbers))


def _assemble(name: str, edges: EdgeRows, options: Source, given_labels: Any) -> Loaded:
    checks = [rules.check_edges(edges)]
    directed = bool(edges.directed if options.directed is None else options.directed)
    log = cleaning.Log(notes=list(edges.notes))
    graph = cleaning.build_graph(edges, directed, log)

    split_files = pairs.SplitFiles(graph, options)
    if (extended := split_files.added_to(edges, graph)) is not edges:
        log = cleaning.Log(notes=list(extended.notes))
        graph = cleaning.build_graph(extended, directed, log)

    labels = None
    log.counts |= dict.fromkeys(LABEL_COUNTS, 0)
    if rows := _label_rows(edges, graph, options, given_labels):
        rows = label_table.split_cells(rows, options.label_separator)
        log.notes += rows.notes
        nodes = cleaning.labelled_nodes(rows, graph, options, log)
        checks.append(rules.check_labels(rows, nodes >= 0, graph.ids[0]))
        labels = cleaning.build_labels(rows, nodes, graph, log)

    dataset = Dataset(graph, labels, split_files.splits(graph))
    origin = "option" if options.directed is not None else "default" if edges.directed is None else "file"
    return Loaded(name, dataset, _summary(dataset, origin, log), options, tuple(checks))


def _label_rows(edges: EdgeRows, graph: Graph, options: Source, given_labels: Any) -> LabelRows | None:
    if options.label_column == NONE:
        return None
    if given_labels is not None:
        return dispatch.labels_from_memory(given_labels, options)
    if options.labels:
        return dispatch.read_labels(options.labels, options, pairs.node_test(graph))
    if options.label_column and edges.labels is None:
        raise NodebenchError(
            f"There is no label file called {quoted(options.label_column)}, and {edges.file} has no node attributes."
        )
    return edges.labels


def _summary(dataset: Dataset, direction_from: str, log: cleaning.Log) -> dict[str, Any]:
    graph, labels = dataset.graph, dataset.labels
    return {
        "nodes": graph.node_count,
        "edges": graph.edge_count,
        "directed": graph.directed,
        "direction_from": direction_from,
        "weighted": graph.weighted,
        "timed": graph.times is not None,
        "bipartite": graph.is_item is not None,
        "labels": len(labels.names) if labels else 0,
        "labelled_nodes": len(labels.labelled) if labels else 0,
        "splits": len(dataset.splits),
        "cleaned": log.counts,
        "notes": log.notes,
    }

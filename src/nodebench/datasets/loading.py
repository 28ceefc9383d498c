"""`load`: from a name, a file or an object in memory to a checked and cleaned Dataset."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nodebench.datasets import (
    addresses,
    catalogue,
    cells,
    checks,
    cleaning,
    demo,
    expectations,
    pairs,
    registry,
    rules,
    stored,
    summaries,
)
from nodebench.datasets.fetching import Missing
from nodebench.datasets.nodes import features, placing, splits
from nodebench.datasets.nodes.inputs import Inputs
from nodebench.datasets.options import Source, source_of
from nodebench.datasets.readers import dispatch
from nodebench.datasets.records import EdgeRows, quoted
from nodebench.datasets.rules import Check, Gate
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, GivenSplit, Graph, Labels


@dataclass(frozen=True)
class Loaded:
    """`source` and `checks` let `versions.ingest` name and validate it without reading it again."""

    name: str
    dataset: Dataset
    summary: dict[str, Any]
    source: Source = field(default_factory=lambda: Source(location=""))
    checks: tuple[Check, ...] = field(default=(), repr=False)


def load(source: Any, *, name: str | None = None, **read_options: Any) -> Loaded:
    """Read a graph as `versions.ingest` would, with what it was registered with, and store nothing.

    `source` is a catalogue name, a registered name, a path, a URL, a `Source`, a NetworkX graph, a SciPy matrix
    or a DataFrame. `name` is the dataset's, where the user chose one. The options are those of `source_of`.
    """
    if isinstance(source, Source):
        wanted = source_of(source.location, **read_options).overriding(source)
    else:
        wanted = source_of(source, **read_options)
    name, resolved = registry.settle(wanted, name, take_over=True)
    passed: list[Check] = []

    def gate(check: Check) -> None:
        rules.enforce(check, expectations.outcomes(check) if check.suite else rules.quick_outcomes(check))
        passed.append(check)

    loaded = read(name, resolved, wanted.location, gate)
    return replace(loaded, checks=tuple(passed))


def read(name: str, source: Source, typed: str, gate: Gate) -> Loaded:
    """A settled source, whose location was given as `typed`. Each table passes `gate` before it is used."""
    if "location" in source.objects:
        loaded = _assemble(name, dispatch.read_edges(source.objects["location"], source), source, gate)
        return replace(loaded, name=f"graph-{loaded.dataset.digest[:8]}")
    if not source.location:
        return _reopen(name, source)
    if source.location in catalogue.names():
        loaded = _from_catalogue(name, source, gate)
        if not source.objects:
            return loaded
        # It is no longer the catalogue's dataset, and no source can give it again.
        return replace(
            loaded, name=f"{source.location}-{loaded.dataset.digest[:8]}", source=Source(location="")
        )
    if registry.is_name(typed) and source.location == addresses.absolute(typed) and not Path(typed).exists():
        known = ", ".join(dict.fromkeys([*catalogue.names(), *registry.registered()]))
        raise Missing(f"There is no file or dataset called {quoted(typed)}. Datasets: {known}.")
    return _assemble(name, dispatch.read_edges(source.location, source), source, gate)


def _reopen(name: str, source: Source) -> Loaded:
    version = registry.latest(name)
    if version is None:
        raise NodebenchError(f"{quoted(name)} names no file and no stored dataset.")
    if source.objects or source.given() != {"location": ""}:
        raise NodebenchError(
            f"{name} was stored from memory and has no file to read again, so it takes no options."
        )
    return Loaded(name, stored.open_dataset(version.digest), version.summary, source)


def _from_catalogue(name: str, source: Source, gate: Gate) -> Loaded:
    listing = catalogue.listings().get(source.location)
    has_own_labels = not (source.labels or source.label_column or "labels" in source.objects)
    if listing is None:
        links, fields = demo.generate()
        ids, (sources, targets) = cells.distinct(*map(cells.of_texts, zip(*links, strict=True)))
        edges = EdgeRows(
            catalogue.DEMO, ids, sources, targets, two_way=True, bipartite=bool(source.bipartite)
        )
        published = Source(location="", objects={"labels": fields} if has_own_labels else {})
        options = source.overriding(published)
    else:
        names = {"location": listing.graph, "features": listing.features, "test_edges": listing.test_edges}
        names |= {"labels": listing.labels, "node_split": listing.node_split} if has_own_labels else {}
        files: dict[str, Any] = {option: catalogue.locate(file) for option, file in names.items() if file}
        options = source.overriding(source_of(bipartite=listing.bipartite, **files))
        edges = dispatch.read_edges(options.location, options)
    edges.directed = listing.directed if listing else False
    loaded = _assemble(name, edges, options, gate)
    dataset, summary = loaded.dataset, loaded.summary
    if source.directed is None:
        summary["direction_from"] = "catalogue"
    if listing is not None:
        summary["credit"] = listing.credit
        if source == Source(location=source.location):
            summary["notes"] = []
        is_as_published = not (source.directed or source.bipartite or source.test_edges or source.min_weight)
        if listing.splits and is_as_published:
            splits = tuple(_published_split(path, dataset.graph) for path in catalogue.files(listing.splits))
            dataset, summary["splits"] = replace(dataset, splits=splits), len(splits)
    return replace(loaded, dataset=dataset, source=source)


def _published_split(path: Path, graph: Graph) -> GivenSplit:
    from scipy.io import loadmat

    arrays = loadmat(path, spmatrix=False)
    ids = (
        (arrays[key].astype(np.int32) - 1).astype(str).ravel().tolist() for key in ("test_pos", "test_neg")
    )
    return GivenSplit(
        *(pairs.canonical_pairs(graph.locate(part).reshape(-1, 2), directed=False) for part in ids)
    )


def _assemble(name: str, edges: EdgeRows, options: Source, gate: Gate) -> Loaded:
    pa.default_memory_pool().release_unused()  # The file's text, which NumPy could not otherwise use.
    gate(checks.of_edges(edges, options))
    light = _drop_light_edges(edges, options)
    directed = bool(edges.directed if options.directed is None else options.directed)
    graph, log = cleaning.build_graph(edges, directed)

    split_files = pairs.SplitFiles(edges, options)
    if (with_tests := split_files.added_to(edges, graph)) is not edges:
        graph, log = cleaning.build_graph(with_tests, directed)

    inputs = Inputs(with_tests, graph, options)
    values, places = features.read(inputs, gate) or (None, None)
    if places is not None:
        if (with_nodes := features.with_their_nodes(with_tests, graph, places)) is not with_tests:
            graph, log = cleaning.build_graph(with_nodes, directed)
        graph = replace(graph, features=features.in_node_order(values, places, graph))
    labels = _labels(inputs, graph, log, gate)
    dataset = Dataset(graph, labels, split_files.splits(graph), splits.read(inputs, graph, labels, gate))
    log.notes += inputs.notes

    direction_from = (
        "option" if options.directed is not None else "default" if edges.directed is None else "file"
    )
    summary = summaries.summary(dataset, direction_from, len(places.ids) if places else 0, log)
    if options.min_weight is not None:
        summary["min_weight"] = options.min_weight
        summary["cleaned"]["zero_weight_edges"] -= light
        summary["cleaned"]["edges_below_min_weight"] = light
    return Loaded(name, dataset, summary, options)


def _labels(inputs: Inputs, graph: Graph, log: cleaning.Log, gate: Gate) -> Labels | None:
    rows, (suite, _) = inputs.labels, inputs.suites
    if rows is None:
        return None
    # The side is told by the graph as it was before nodes joined it for their features.
    places = placing.of_table(rows.nodes, inputs.edges, inputs.graph, inputs.options.label_side)
    numbers = places.numbers(graph)
    gate(checks.of_labels(rows, numbers >= 0, graph.ids[0], suite, inputs.options))
    log.notes += rows.notes
    return cleaning.build_labels(places.ids[rows.origins], rows.labels, numbers[rows.origins], graph, log)


def _drop_light_edges(edges: EdgeRows, options: Source) -> int:
    """They get the weight 0, so that their nodes stay. Returns how many there were."""
    if options.min_weight is None:
        return 0
    if edges.weights is None:
        if options.min_weight <= 0:
            return 0
        raise NodebenchError(
            f"--min-weight needs weights, and {edges.file} was read without. See --weight-column."
        )
    is_light = edges.weights < options.min_weight
    edges.weights = np.where(is_light, 0, edges.weights)
    return int(np.count_nonzero(is_light))

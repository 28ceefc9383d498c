"""Graphs that declare their nodes: NetworkX's, GML, GraphML, GEXF, SIF, adjacency lists and Neo4j's export."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

import numpy as np

from nodebench.datasets import cells
from nodebench.datasets.cells import BLANK, as_text
from nodebench.datasets.files import File, reading
from nodebench.datasets.options import ReadOptions
from nodebench.datasets.readers import edge_table, names
from nodebench.datasets.records import EdgeRows, Table, quoted
from nodebench.errors import NodebenchError

Record = dict[Any, Any]

# The columns that come first in the tables of nodes and of edges.
NODE, SOURCE, TARGET = "node", "source", "target"
NAMES = ("name", "label", "shared name")
TOOLS_ID = r"^(n\d+(::n\d+)*|\d+)$"


def table_of(file: str, first: Mapping[str, Sequence[Any]], records: Sequence[Record]) -> Table:
    """Some columns, and then one for each attribute. As in NetworkX, an edge without a weight weighs 1."""
    columns = {name: cells.of_texts([as_text(one) for one in ids]) for name, ids in first.items()}
    for key in dict.fromkeys(key for record in records for key in record):
        absent = 1 if SOURCE in first and names.find([str(key)], [*names.WEIGHTS, "value"]) else None
        name = f"{key} attribute" if key in first else str(key)
        columns[name] = cells.of([record.get(key, absent) for record in records])
    return Table.of(file, columns)


def assemble(
    nodes: Table, links: Table, directed: Any, options: ReadOptions, named_by: Iterable[str]
) -> EdgeRows:
    """`directed` is one flag, or one for each edge. `named_by` are the attributes that may replace the ids."""
    ids, (declared, sources, targets) = cells.distinct(nodes.columns[0], *links.columns[:2])
    if (repeats := np.bincount(declared + 1)[declared + 1] > 1).any():
        raise NodebenchError(
            f"{nodes.file}: two nodes have the id {quoted(nodes.texts(0)[repeats.argmax()].as_py())}."
        )
    edges = EdgeRows(nodes.file, ids, sources, targets, nodes=declared, attributes=nodes)
    edges.directed, edges.two_way = bool(np.any(directed)), np.logical_not(directed)
    is_item = _sides(edges, nodes, options)
    if is_item is not None:
        _put_users_first(edges, is_item)
    edge_table.read_weights_and_times(links, list(range(2, len(links.names))), options, edges)
    if options.ids != "file" and len(ids) == nodes.size and BLANK not in sources and BLANK not in targets:
        _rename(edges, nodes, declared, [index for index in names.find(nodes.names, list(named_by)) if index])
    return edges


def _rename(edges: EdgeRows, nodes: Table, declared: np.ndarray, candidates: list[int]) -> None:
    """The first attribute that differs for every node of a side gives the ids."""
    for index in candidates:
        found, [codes] = cells.distinct(nodes.columns[index])
        sides = 0 if edges.attribute_sides is None else edges.attribute_sides
        if BLANK not in codes and len(np.unique(2 * codes.astype(np.int64) + sides)) == nodes.size:
            if not nodes.texts(index).equals(nodes.texts(0)):
                edges.notes.append(
                    f"The ids are the nodes' {quoted(nodes.names[index])}. --ids file keeps the file's own."
                )
            renamed = codes[np.argsort(declared)]
            edges.ids, edges.sources, edges.targets = found, renamed[edges.sources], renamed[edges.targets]
            edges.nodes, edges.items = renamed[edges.nodes], renamed[edges.items]
            nodes.columns[0] = nodes.columns.pop(index)
            del nodes.names[index]
            return


def _names_if_a_tools(nodes: Table, links: Table, options: ReadOptions) -> tuple[str, ...]:
    """A tool counts its nodes, and perhaps its edges with them. Cytoscape counts all that it ever made."""
    ids = nodes.texts(0)
    if options.ids == "as-registered":
        return ("name",) if cells.matching(ids, r"^n\d+$").all() else ()
    counts = [int(text) for text in ids.to_pylist() if text.isdecimal()]
    is_counted = max(counts, default=0) <= 10 * (nodes.size + links.size) or "SUID" in nodes.names
    return NAMES if options.ids == "names" or (is_counted and cells.matching(ids, TOOLS_ID).all()) else ()


def _sides(edges: EdgeRows, nodes: Table, options: ReadOptions) -> np.ndarray | None:
    """Which ids are items: by NetworkX's attribute `bipartite` or igraph's `type`, else by the edges."""
    if options.bipartite is False:
        return None
    is_item = np.zeros(len(edges.ids), dtype=bool)
    for index in names.find(nodes.names, ["bipartite", "type"]):
        sides = [side.casefold() for side in nodes.texts(index).to_pylist()]
        is_declared = set(sides) == {"false", "true"} or (
            set(sides) == {"0", "1"} and nodes.names[index] != "type"
        )
        if len(set(sides)) == 2:
            is_item[edges.nodes] = np.array(sides) != min(
                sides, key=lambda side: (side not in names.USERS, side)
            )
            crosses = (is_item[edges.sources] != is_item[edges.targets]).all()
            if options.bipartite or (is_declared and (crosses or nodes.names[index] != "type")):
                del nodes.names[index], nodes.columns[index]
                return is_item
    if options.bipartite and not edges.directed:
        raise NodebenchError(
            f"{edges.file}: give each node the attribute 'bipartite', 0 for a user and 1 for an item."
        )
    return np.isin(np.arange(len(edges.ids)), edges.targets) if options.bipartite else None


def _put_users_first(edges: EdgeRows, is_item: np.ndarray) -> None:
    sources, targets, declared = edges.sources, edges.targets, edges.nodes
    if (within := is_item[sources] == is_item[targets]).any():
        edge = " - ".join(quoted(edges.ids[end[within.argmax()]].as_py()) for end in (sources, targets))
        raise NodebenchError(
            f"{edges.file}: the edge {edge} joins two nodes on one side of a user-item graph. "
            "--no-bipartite reads it as an ordinary graph."
        )
    edges.sources, edges.targets = np.where(is_item[sources], [targets, sources], [sources, targets])
    edges.bipartite, edges.attribute_sides = True, is_item[declared]
    edges.nodes, edges.items = declared[~is_item[declared]], declared[is_item[declared]]


def from_networkx(graph: Any, file: str, options: ReadOptions, named_by: Iterable[str] = ()) -> EdgeRows:
    nodes = table_of(file, {NODE: list(graph)}, [data for _, data in graph.nodes(data=True)])
    sources, targets, records = zip(*graph.edges(data=True), strict=True) if graph.size() else ((), (), ())
    links = table_of(file, {SOURCE: sources, TARGET: targets}, records)
    return assemble(nodes, links, graph.is_directed(), options, NAMES if options.ids == "names" else named_by)


def read_gml(file: File, options: ReadOptions) -> EdgeRows:
    import networkx as nx

    def mended(token: re.Match) -> str:
        """NetworkX takes `5e-05` for 5, and refuses a repeated edge unless the file says that it may have some."""
        return f"{token[1]}.0" if token[1] else "graph [ multigraph 1 " if token[2] else token[0]

    text = re.sub(r'"[^"]*"|(?<![\w.])(\d+)(?=[eE][-+]?\d)|\b(graph)\s*\[', mended, file.text())
    with reading(file.name, "GML"):
        graph = nx.parse_gml(text.split("\n"), label=None)
    for *_, data in [*graph.nodes(data=True), *graph.edges(data=True)]:
        for drawing in [key for key, value in data.items() if isinstance(value, dict) or key == "id"]:
            del data[drawing]
    return from_networkx(
        graph, file.name, options, ["label"] if options.ids == "as-registered" else NAMES[::-1]
    )


def _from_elements(
    file: File, nodes: dict[Any, Record], links: dict[Any, Record], directed: list[bool], options: ReadOptions
) -> EdgeRows:
    node_table = table_of(file.name, {NODE: [node.get("id") for node in nodes]}, list(nodes.values()))
    ends = {end: [link.get(end) for link in links] for end in (SOURCE, TARGET)}
    link_table = table_of(file.name, ends, list(links.values()))
    return assemble(
        node_table, link_table, directed, options, _names_if_a_tools(node_table, link_table, options)
    )


def read_graphml(file: File, options: ReadOptions) -> EdgeRows:
    """NetworkX drops nested graphs and refuses mixed ones."""
    with reading(file.name, "GraphML"):
        root = ElementTree.fromstring(file.data)
    if len(root.findall("{*}graph")) != 1 or root.find(".//{*}hyperedge") is not None:
        raise NodebenchError(f"{file.name} must hold exactly one graph, without hyperedges.")
    keys = {key.get("id"): key for key in root.iterfind("{*}key")}
    titles = {name: key.get("attr.name", name) for name, key in keys.items() if not key.get("yfiles.type")}

    def record(element: ElementTree.Element, kind: str) -> Record:
        found = {
            name: key.findtext("{*}default")
            for name, key in keys.items()
            if key.get("for", "all") in (kind, "all")
        }
        found |= {data.get("key"): data.text for data in element.iterfind("{*}data")}
        values = {
            titles[name]: value for name, value in found.items() if name in titles and value is not None
        }
        drawn = (label.text for label in element.iterfind("{*}data//{*}NodeLabel") if label.text)
        return {"label": label} | values if (label := next(drawn, None)) else values

    nodes = {node: record(node, "node") for node in root.iterfind(".//{*}node")}
    defaults = {
        edge: graph.get("edgedefault") == "directed"
        for graph in root.iterfind(".//{*}graph")
        for edge in graph.iterfind("{*}edge")
    }
    directed = [
        edge.get("directed", str(default)).lower() in ("true", "1") for edge, default in defaults.items()
    ]
    return _from_elements(file, nodes, {edge: record(edge, "edge") for edge in defaults}, directed, options)


def read_gexf(file: File, options: ReadOptions) -> EdgeRows:
    """NetworkX refuses an edge whose type is not the graph's default."""
    with reading(file.name, "GEXF"):
        [graph] = ElementTree.fromstring(file.data).findall("{*}graph")

    def records(kind: str, own: tuple[str, ...]) -> dict[Any, Record]:
        declared = graph.findall(f"{{*}}attributes[@class='{kind}']/{{*}}attribute")
        titles = {one.get("id"): one.get("title") or one.get("id") for one in declared}
        defaults = {titles[one.get("id")]: one.findtext("{*}default") for one in declared}
        found = {}
        for element in graph.iterfind(f".//{{*}}{kind}"):
            values = defaults | {name: element.get(name) for name in own if name in element.attrib}
            for value in element.iterfind("{*}attvalues/{*}attvalue"):
                values[titles.get(value.get("for", value.get("id")), value.get("for"))] = value.get("value")
            found[element] = {name: value for name, value in values.items() if value is not None}
        return found

    links = records("edge", ("weight", "timestamp"))
    directed = [link.get("type", graph.get("defaultedgetype")) == "directed" for link in links]
    return _from_elements(file, records("node", ("label",)), links, directed, options)


def read_adjacency_list(file: File, options: ReadOptions) -> EdgeRows:
    """A node and then its neighbours. Cytoscape's SIF has the kind of link between them."""
    is_sif, text = file.suffix == ".sif", file.text()
    separator = "\t" if is_sif and "\t" in text else None
    lines = [
        line if is_sif else line.partition("#")[0] for line in text.split("\n") if not line.startswith("# ")
    ]
    rows = [[cell for cell in line.split(separator) if cell.strip()] for line in lines if line.strip()]
    if is_sif and (short := next((row for row in rows if len(row) == 2), None)):
        raise NodebenchError(
            f"{file.name}: {quoted(' '.join(short))} needs a node, a kind of link and a node."
        )
    pairs = [(row[0], neighbour) for row in rows for neighbour in row[1 + is_sif :]]
    nodes = table_of(file.name, {NODE: list(dict.fromkeys(row[0].strip() for row in rows))}, [])
    links = table_of(
        file.name, {SOURCE: [one for one, _ in pairs], TARGET: [other for _, other in pairs]}, []
    )
    edges = assemble(nodes, links, True, options, ())
    edges.directed = None
    return edges


def from_neo4j(table: Table, options: ReadOptions) -> EdgeRows | None:
    """APOC exports the nodes and then the edges in one table. None for any other table."""
    ends, node = names.find_database_ends(table.names), table.find("_id")
    if ends is None or node is None or cells.filled(table.columns[ends[0]]).all():
        return None
    is_edge = cells.filled(table.columns[ends[0]]) | cells.filled(table.columns[ends[1]])

    def part(rows: Table, first: list[int]) -> Table:
        kept = first + [
            index for index in rows.data_columns() if index not in first and not rows.is_empty(index)
        ]
        return Table(
            rows.file,
            [rows.names[index] for index in kept],
            [rows.columns[index] for index in kept],
            rows.rows,
        )

    nodes, links = part(table.where(~is_edge), [node]), part(table.where(is_edge), list(ends))
    return assemble(nodes, links, True, options, NAMES)

"""Files that can be read in two ways are read in the one that their content supports, or the option is named."""

import csv
import io
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from datasets.views import drawn, edges, labels

from nodebench.datasets import load
from nodebench.errors import NodebenchError

CASES = Path(__file__).with_name("cases")
PEOPLE = ["ann", "bob", "cy", "dee", "eve"]

READINGS = {
    "ratings.csv": {"nodes": 9, "edges": 6, "bipartite": True, "weighted": True, "timed": True},
    "orders.csv": {"nodes": 9, "edges": 6, "bipartite": True},
    "header-words.csv": {"ids": PEOPLE, "edges": 6, "bipartite": False},
    "float-column.csv": {"ids": list("12345"), "edges": 6, "bipartite": False},
    "transfers.csv": {"ids": [f"C{number}00" for number in range(1, 6)], "edges": 6},
    "comment-like-ids.csv": {"nodes": 5, "edges": 4},
    "neo4j-import.csv": {"nodes": 5, "edges": 6, "directed": True},
    "neo4j-export.csv": {"ids": PEOPLE, "edges": 6, "directed": True},
    "gremlin.csv": {"edges": 7, "directed": True},
    "string.txt": {"edges": 6, "weights": [400, 401, 402, 403, 404, 405]},
    "network.sif": {"nodes": 6, "edges": 6},
    "nested.graphml": {"nodes": 6, "edges": 3},
    "mixed.graphml": {"edges": 3, "directed": True},
    "yed.graphml": {"ids": PEOPLE, "labels": 0},
    "igraph.gml": {"ids": PEOPLE[:3], "weights": pytest.approx([0.00005, 2])},
    "edge-types.gexf": {"ids": PEOPLE[:3], "edges": 2, "directed": True},
    "project.paj": {"nodes": 3, "directed": True, "weights": [0.5, 4.5]},
    "relations.net": {"edges": 2, "directed": True},
}


def assert_reads(loaded, expected):
    found = loaded.summary | {
        "ids": list(loaded.dataset.graph.ids),
        "weights": sorted(edges(loaded).values()),
    }
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("name", READINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_case_with_any_line_end(read, name, ending):
    saved_as = name.upper() if ending == "\r" else name
    assert_reads(read((CASES / name).read_text().replace("\n", ending), saved_as), READINGS[name])


@pytest.mark.parametrize("name", [name for name in READINGS if name.endswith(".csv")])
@pytest.mark.parametrize(("separator", "case"), [(";", str.upper), ("\t", str.lower), ("|", str.title)])
def test_a_case_with_another_separator_and_letter_case(read, name, separator, case):
    header, *rows = csv.reader((CASES / name).read_text().splitlines())
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([[*map(case, header)], *rows])
    assert_reads(read(text.getvalue()), READINGS[name])


def test_stray_quotes_are_named():
    with pytest.raises(NodebenchError, match="row 2: a cell runs over several lines"):
        load(CASES / "stray-quotes.csv")


def test_a_quoted_cell_may_not_swallow_rows(read):
    with pytest.raises(NodebenchError, match="row 2: a cell runs over several lines"):
        read('source,target,note\na,b,"5 inch\nb,c,x\nc,d,6"\nd,a,y\n')


def test_labels_are_not_guessed_among_columns():
    files = {"source": CASES / "people.csv", "labels": CASES / "people-table.csv"}
    with pytest.raises(NodebenchError, match=r"'age', column 'team'. Choose one with --label-column"):
        load(**files)
    assert labels(load(**files, label_column="team")) == ["ann:x", "bob:x", "cy:y", "dee:y", "eve:y"]


def test_floats_between_edges_and_labels(read):
    assert labels(read("1,2\n2,3\n", labels="node,label\n1.0,0.0\n2.0,\n3.0,1.0\n")) == ["1:0", "3:1"]
    assert edges(read("1,2\n2.0,3.0\n")) == drawn("1-2 2-3")
    np.savetxt(text := io.StringIO(), [[1, 20], [20, 300]])
    assert edges(read(text.getvalue())) == drawn("1-20 20-300")


@pytest.mark.parametrize(
    ("name", "weighted"), [("confidence", True), ("Book-Rating", True), ("source_score", False)]
)
def test_names_of_weights(read, name, weighted):
    assert read(f"source,target,{name}\na,b,0.5\n").summary["weighted"] == weighted


def test_a_node_table_whose_names_are_the_graphs_ids(read):
    table = "Id,Label,modularity_class\n0,ann,1\n1,bob,1\n2,cy,2\n"
    assert labels(read("ann,bob\nbob,cy\n", labels=table)) == ["ann:1", "bob:1", "cy:2"]


def test_how_r_writes_a_missing_label(read):
    assert labels(read("1,2\n2,3\n", labels="1,red\n2,NA\n")) == ["1:red"]
    assert labels(read("1,2\n2,3\n", labels="1,EU\n2,NA\n")) == ["1:EU", "2:NA"]


CHAIN = "".join(f"{n} {n + 1}\n" for n in range(12))
QUESTIONS = [
    ("wer,wen\nann,bob\nbob,cy\n", "--header or --no-header", {"header": True}, 2),
    ("0,1\n5,6\n6,7\n", "--header or --no-header", {"header": False}, 3),
    ("13 12\n" + CHAIN, "the counts of nodes and edges", {"header": True}, 12),
    (
        "".join(f"{n + 100} {n} {n + 1}\n" for n in range(20)),
        "--source-column",
        {"source_column": 2, "target_column": 3, "weight_column": "none"},
        20,
    ),
    (
        "step,p,q,flag\n1,7,8,0\n1,8,9,1\n2,9,7,0\n",
        "column 'step' .'1'., column 'p'",
        {"source_column": "p", "target_column": "q"},
        3,
    ),
    ("from_a,to_a,from_b,to_b\n1,2,3,4\n", "--source-column", {"source_column": "from_b"}, 1),
    (
        "From Bank,Account,To Bank,Account\n1,x1,2,x2\n",
        "--source-column",
        {"source_column": 2, "target_column": 4},
        1,
    ),
    ("brewer_id,beer_id\n1,1\n1,2\n2,1\n", "--bipartite.*--no-bipartite", {"bipartite": True}, 3),
    ("source,target,count,rating\na,b,2,3\n", "--weight-column", {"weight_column": "count"}, 1),
    ("".join(f"{n % 5} {(n + 1) % 5} {n}\n" for n in range(20)), "--time-column 3", {"time_column": 3}, 5),
    ("ann,bob\nbob,cy\n# zed,yan\n", "--no-comments or --comments", {"comments": False}, 3),
    ("ann,bob\nbob,cy\n# zed,yan\n", "--no-comments or --comments", {"comments": True}, 2),
]


@pytest.mark.parametrize(("content", "question", "answer", "edge_count"), QUESTIONS)
def test_a_question_and_its_answer(read, content, question, answer, edge_count):
    with pytest.raises(NodebenchError, match=question):
        read(content)
    assert read(content, **answer).summary["edges"] == edge_count


@pytest.mark.parametrize(
    ("content", "bipartite"),
    [
        ("ann,tea\nbob,tea\nbob,milk\n", True),
        ("student,course\n1,1\n1,2\n", True),
        ("item_id,user_id\n1,1\n1,2\n", True),
        (":START_ID(Actor),:END_ID(Film)\n1,1\n1,2\n", True),
        ("user_id,friend_id\n1,2\n2,3\n", False),
        ("product_id,related_product_id\n1,2\n2,3\n", False),
        ("% sym\n1 3\n2 4\n", False),
        ("hub,a\nhub,b\n", False),
    ],
)
def test_sides(read, content, bipartite):
    assert read(content).summary["bipartite"] == bipartite


@pytest.mark.parametrize("content", ["ann,bob\n#bob,dee\nbob,cy\n", "ann,bob\nbob,cy\n# by hand, twice\n"])
def test_a_row_that_was_switched_off_and_prose_are_comments(read, content):
    assert edges(read(content)) == drawn("ann-bob bob-cy")


@pytest.mark.parametrize("content", ["% cocoa,dee\ncy,dee\n", "cy, dee\n% cocoa, dee\n"])
def test_an_id_that_starts_like_a_comment_in_any_place(read, content):
    assert set(edges(read(content))) == {("% cocoa", "dee"), ("cy", "dee")}


def test_the_ends_are_the_only_columns_that_share_ids(read):
    table = "kind,p,size,q\nx,ann,1,bob\ny,bob,2,cy\nx,cy,7,ann\n"
    assert edges(read(table)) == drawn("ann-bob bob-cy ann-cy")


@pytest.mark.parametrize(("ending", "save"), [("graphml", nx.write_graphml), ("gexf", nx.write_gexf)])
@pytest.mark.parametrize(("ids", "by_default"), [((0, 1), ["ann", "bob"]), ((7001, 9002), ["7001", "9002"])])
def test_names_replace_only_a_tools_ids(tmp_path, ending, save, ids, by_default):
    graph = nx.Graph([ids])
    nx.set_node_attributes(graph, dict(zip(ids, ["ann", "bob"], strict=True)), "name")
    save(graph, path := tmp_path / f"graph.{ending}")
    for option, expected in {None: by_default, "file": [*map(str, ids)], "names": ["ann", "bob"]}.items():
        assert list(load(path, ids=option).dataset.graph.ids) == expected


def test_a_project_of_several_networks_and_its_partitions(read):
    assert labels(load(CASES / "project.paj", labels="kinds")) == ["fox:2", "grass:1", "hare:1"]
    project = '*Network old\n*Vertices 2\n*Arcs\n1 2\n*Network new\n*Vertices 3\n*Edges :1 "x"\n2 3 [1-4]\n'
    with pytest.raises(NodebenchError, match=r"--sheet\. It has 1 'old', 2 'new'"):
        read(project, "both.paj")
    assert edges(read(project, "both.paj", sheet="new")) == drawn("2-3")


def test_min_weight_leaves_out_rows_and_keeps_their_nodes(read):
    table = "a,b,-2\nb,c,3\nb,c,1\nc,d,4\n"
    loaded = read(table, min_weight=3)
    assert edges(loaded) == drawn("b-c=3 c-d=4") and loaded.summary["nodes"] == 4
    assert loaded.summary["cleaned"]["edges_below_min_weight"] == 2
    for content, options, message in (
        (table, {}, "--min-weight 0 leaves such edges out"),
        (table, {"min_weight": 5}, "no weight is at least 5"),
        ("a,b\n", {"min_weight": 1}, "--min-weight needs weights"),
    ):
        with pytest.raises(NodebenchError, match=message):
            read(content, **options)

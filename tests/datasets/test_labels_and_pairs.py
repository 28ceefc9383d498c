import networkx as nx
import pandas as pd
import pytest
from datasets.views import drawn, edges, labels

from nodebench.datasets import load, read_pairs
from nodebench.errors import NodebenchError

GRAPH = "0 1\n1 2\n2 3\n3 4\n"

SINGLE = {
    "bare": "1,a\n2,b\n3,a\n",
    "spaces": "node label\n1 a\n2 b\n3 a\n",
    "unusual header": "who;what\r\n1;a\r\n2;b\r\n3;a\r\n",
    "title": "Teams\n\nid,team\n1,a\n2,b\n\n3,a\n",
    "label first": "label,node\na,1\nb,2\na,3\n",
    "unusual header, label first": "team,who\na,1\nb,2\na,3\n",
    "totals": "node,team\n1,a\n2,b\n3,a\nTotal,3\n",
    "pandas Series": ",0\n1,a\n2,b\n3,a\n",
    "pandas index": ",node,label\n0,1,a\n1,2,b\n2,3,a\n",
    "R vector": '"","x"\n"1","a"\n"2","b"\n"3","a"\n',
    "Gephi": "Id,Label,timeset,modularity_class\n1,Ann,,a\n2,Bob,,b\n3,Cy,,a\n",
    "UTF-16": "node\tlabel\r\n1\ta\r\n2\tb\r\n3\ta\r\n".encode("utf-16"),
}
SEVERAL = {
    "rows": "1,a\n1,b\n2,b\n",
    "cells": "1,a,b\n2,b\n",
    "numbered columns": "node,label1,label2\n1,a,b\n2,b,\n",
    "zeros and ones": "node,a,b\n1,1,1\n2,0,1\n3,0,0\n",
    "true and false": "node,a,b\n1,True,True\n2,False,True\n",
    "Python lists": "node,labels\n1,\"['a', 'b']\"\n2,['b']\n3,[]\n",
}


@pytest.mark.parametrize("form", SINGLE)
def test_one_label_a_node(read, form):
    assert labels(read(GRAPH, labels=SINGLE[form])) == ["1:a", "2:b", "3:a"]


@pytest.mark.parametrize("form", SEVERAL)
def test_several_labels_a_node(read, form):
    assert labels(read(GRAPH, labels=SEVERAL[form])) == ["1:a", "1:b", "2:b"]


def test_a_cell_is_split_only_when_asked(read):
    assert labels(read(GRAPH, labels="1,a|b\n2,b\n", label_separator="|")) == ["1:a", "1:b", "2:b"]
    assert labels(read(GRAPH, labels="1,a|b\n2,b\n", label_separator="none")) == ["1:a|b", "2:b"]
    assert labels(read(GRAPH, labels="1,a|b\n2,c\n")) == ["1:a|b", "2:c"]
    with pytest.raises(NodebenchError, match=r"'a\|b' could be one label or several. Pass --label-separator"):
        read(GRAPH, labels="1,a|b\n2,b\n")


@pytest.mark.parametrize(
    ("table", "inner"),
    [
        ("1,a;b\n2,b;c\n", ";"),
        ("1 a,b\n2 b,c\n", ","),
        ('1,"a, b"\n2,"b, c"\n', ","),
        ("1,a b\n2,b c\n", " "),
    ],
)
def test_the_label_separator_is_not_mistaken_for_the_tables(read, table, inner):
    assert labels(read(GRAPH, labels=table, label_separator=inner)) == ["1:a", "1:b", "2:b", "2:c"]


def test_a_chosen_column(read):
    assert labels(read(GRAPH, labels="id,label,city\n1,a,Rome\n2,a,Oslo\n", label_column="city")) == [
        "1:Rome",
        "2:Oslo",
    ]


def test_a_folder_with_a_file_per_label(write, tmp_path):
    for name, content in {"a.txt": "1\r\n", "b.txt": "1\n\n 2\n", ".DS_Store": "3", "README.md": "4"}.items():
        write(content, f"groups/{name}")
    assert labels(load(write(GRAPH), labels=tmp_path / "groups")) == ["1:a", "1:b", "2:b"]


@pytest.mark.parametrize(
    "given",
    [
        {1: ["a", "b"], "2": "b", 3: None},
        pd.Series(["a", "b", "b", None], index=[1, 1, 2, 3]),
        pd.DataFrame({"node": [1, 1, 2], "label": ["a", "b", "b"]}),
    ],
)
def test_labels_from_memory(write, given):
    assert labels(load(write(GRAPH), labels=given)) == ["1:a", "1:b", "2:b"]


def test_a_node_attribute():
    graph = nx.karate_club_graph()
    assert labels(load(graph, labels="club")) == sorted(
        f"{node}:{club}" for node, club in graph.nodes(data="club")
    )
    assert load(graph, label_column="none").dataset.labels is None
    with pytest.raises(NodebenchError, match=r"no such node attribute\. Its attributes: 'club'"):
        load(graph, labels="team")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("01,a\n02,b\n", "row 1 .*the labels match no node of the graph, whose ids are like '0'"),
        ("node,label\n1,a\n,b\n", "row 3 .*a label has no node"),
        ("node,label\n", "there are no labels"),
        ("a\nb\na\n", "needs two columns"),
        ("1 red team\n2 blue team\n", "Choose one with --label-column"),
        ("node,label\n1,a,b\n2,a\n", "row 2: 3 cells where 2 are expected"),
    ],
)
def test_a_bad_label_file_is_explained(read, table, message):
    with pytest.raises(NodebenchError, match=rf"labels\.csv.*{message}"):
        read(GRAPH, labels=table)


@pytest.mark.parametrize(
    "table", ["3 1\n0 4\n3 1\n", "who,whom\n3,1\n0,4\n3,1\n", "score;target;source\n9;1;3\n9;4;0\n9;1;3\n"]
)
def test_pairs_keep_their_order_and_repeats(read, write, table):
    sources, targets = read_pairs(write(table, "pairs.csv"), read(GRAPH).dataset.graph)
    assert (list(sources), list(targets)) == ([3, 0, 3], [1, 4, 1])


@pytest.mark.parametrize(
    ("table", "cause"), [("0,1\n1,9\n", "'9' is not a node"), ("0,1\n1,\n", "an endpoint is missing")]
)
def test_a_bad_pair_is_named(read, write, table, cause):
    with pytest.raises(NodebenchError, match=rf"pairs\.csv, row 2: {cause}"):
        read_pairs(write(table, "pairs.csv"), read(GRAPH).dataset.graph)


def test_a_given_split_is_the_same_whether_or_not_the_graph_holds_it(read, write):
    split = {"test_edges": write("4 0\n2 1\n", "test.txt"), "test_non_edges": write("3 0\n", "non.txt")}
    lacking, holding = read(GRAPH, **split), read(GRAPH + "0 4\n", **split)
    assert lacking.dataset.digest == holding.dataset.digest and edges(lacking) == drawn("0-1 1-2 2-3 3-4 0-4")
    [given] = lacking.dataset.splits
    assert given.test_edges.tolist() == [[0, 4], [1, 2]] and given.test_non_edges.tolist() == [[0, 3]]


def test_a_split_that_does_not_fit_is_refused(read, write):
    with pytest.raises(NodebenchError, match="row 2: this non-edge is an edge"):
        read(GRAPH, test_edges=write("0 1\n", "test.txt"), test_non_edges=write("0 3\n2 1\n", "non.txt"))
    with pytest.raises(NodebenchError, match="row 1: '7' is not a node"):
        read(GRAPH, test_edges=write("7 8\n8 9\n", "test.txt"))

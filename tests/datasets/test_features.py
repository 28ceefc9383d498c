"""Features and node splits."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from datasets.views import labels
from scipy import sparse

from nodebench.datasets import describe, load, stored, versions
from nodebench.errors import NodebenchError

GRAPH = "ann,bob\nbob,cy\n"
NODES = """id,age,member,joined,zip,bio,team
cy,"1,041.5",no,,01234,"Two
# lines",y
ann,30,yes,2024-01-31,10001,Likes tea,x
dee,NA,,2024-02-01,20002,,
"""


def table(loaded):
    graph = loaded.dataset.graph
    frame = graph.features.values.set_axis(graph.ids)
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("twice", [True, False])
def test_one_table_of_attributes_text_and_labels_with_gaps(write, twice):
    nodes = write(NODES, "nodes.csv")
    loaded = load(write(GRAPH), features=nodes, labels=nodes if twice else None, label_column="team")
    assert list(loaded.dataset.graph.ids) == ["ann", "bob", "cy", "dee"] and labels(loaded) == [
        "ann:x",
        "cy:y",
    ]
    assert table(loaded) == {
        "age": [30, None, 1041.5, None],
        "member": [True, None, False, None],
        "joined": [pd.Timestamp("2024-01-31"), None, None, pd.Timestamp("2024-02-01")],
        "zip": ["10001", None, "01234", "20002"],
        "bio": ["Likes tea", None, "Two\n# lines", None],
    }
    kinds = {"number": ["age"], "flag": ["member"], "date": ["joined"], "text": ["bio", "zip"]}
    assert loaded.summary["feature_kinds"] == kinds and loaded.summary["cleaned"]["isolated_nodes"] == 1
    assert "5 features on 3 nodes" in describe(loaded.summary)[0]
    assert stored.decode(stored.encode(loaded.dataset)).digest == loaded.dataset.digest


def test_a_file_a_frame_and_parquet_give_the_same_features(write):
    frame = pd.DataFrame(
        {
            "node": ["cy", "ann"],
            "n": [2, 3],
            "on": [True, False],
            "at": pd.to_datetime(["2024-01-31", None]),
            "kind": ["a", None],
        }
    )
    forms = [
        frame,
        frame.set_index("node"),
        frame.set_index("node").rename_axis(None),
        write(frame.to_csv(), "indexed.csv"),
        write(frame[::-1].to_csv(index=False, sep=";"), "plain.csv"),
        write(frame.set_index("node").to_parquet(), "nodes.parquet"),
    ]
    assert len({load(write(GRAPH), features=form).dataset.digest for form in forms}) == 1


def test_the_labels_are_never_a_feature(write):
    graph, nodes = write(GRAPH), write("node,size,label\nann,2,x\nann,2,y\nbob,3,x\ncy,4,x\n", "nodes.csv")
    for options in ({}, {"labels": write("node,Label\nann,x\n", "labels.csv")}, {"labels": {"ann": "x"}}):
        assert list(table(load(graph, features=nodes, **options))) == ["size"]
    with pytest.raises(NodebenchError, match="column 'label' holds the labels"):
        load(graph, features=nodes, feature_columns="size, label")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("node,x\nann,1\nann,2\n", "row 2 .*row 3 .*several rows"),
        ("node,x\nzed,1\n", "the features match no node"),
        ("node,x\nann,1\n,2\n", "row 3 .*has no node"),
        ("node,x\nann,1\nbob,2\ncy,3\nd,4\ne,4O\n", "row 6: '4O' in column 'x' is not a finite number"),
        ("node,x,x\nann,1,2\n", "two columns are called 'x'"),
        ("node,day\nann,01/02/2024\n", "--date-format"),
    ],
)
def test_a_bad_table_of_features_is_explained(write, content, message):
    with pytest.raises(NodebenchError, match=rf"nodes\.csv.*{message}"):
        load(write(GRAPH), features=write(content, "nodes.csv"))


@pytest.mark.parametrize("form", ["array", "sparse", "npy", "npz"])
def test_row_i_of_a_matrix_is_node_i(write, tmp_path, form):
    matrix = np.arange(24.0).reshape(12, 2)
    np.save(tmp_path / "x.npy", matrix), sparse.save_npz(tmp_path / "x.npz", sparse.csr_array(matrix))
    given = {"array": matrix, "sparse": sparse.coo_matrix(matrix)}.get(form, tmp_path / f"x.{form}")
    dataset = load(write("10,2\n2,1\n"), features=given).dataset
    values = stored.decode(stored.encode(dataset)).graph.features.values
    assert list(dataset.graph.ids) == [*map(str, range(12))] and values.dtype == np.float32
    assert (sparse.csr_array(values).toarray() == matrix).all()
    with pytest.raises(NodebenchError, match="Row i of a matrix is node i"):
        load(write(GRAPH), features=given)


def test_a_graphs_own_attributes(tmp_path):
    graph = nx.karate_club_graph()
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    nx.write_graphml(graph, path := tmp_path / "club.graphml")
    for source, options in (
        (path, {"features": path}),
        (graph, {"feature_columns": "degree"}),
        (graph, {"features": graph}),
    ):
        loaded = load(source, **options)
        assert table(loaded) == {"degree": [degree for _, degree in graph.degree]}
        assert loaded.summary["labels"] == 2


def test_features_of_items(write):
    loaded = load(
        write("userId,movieId\n1,1\n2,1\n"), features=write("movieId,year\n1,1999\n2,2004\n", "films.csv")
    )
    assert list(loaded.dataset.graph.is_item) == [False, False, True, True]
    assert table(loaded) == {"year": [None, None, 1999, 2004]}


def test_edited_features_are_a_new_version_of_the_same_graph(write):
    old, new = (
        load(write(GRAPH), features=write(content, "nodes.csv")).dataset
        for content in ("node,a,b\nann,2,3\nbob,,3\n", "node,a,c,d\nann,5,3,3\nbob,,3,3\n")
    )
    assert old.graph.digest == new.graph.digest and old.digest != new.digest
    expected = {"features_added": 2, "features_removed": 1, "features_changed": 1}
    assert versions.changes(old, new).items() >= expected.items()


def test_node_splits(read, write):
    first = write("node,part\nann,train\nbob,Val\ncy,test\n", "first.csv")
    second = write("cy,train\nann,test\nbob,\n", "second.csv")
    dataset = read(GRAPH, labels="ann,x\nbob,y\ncy,x\n", node_split=[first, second]).dataset
    splits = stored.decode(stored.encode(dataset)).node_splits
    parts = [[split.train.tolist(), split.validation.tolist(), split.test.tolist()] for split in splits]
    assert parts == [[[0], [1], [2]], [[2], [], [0]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ann,train\nbob,tset\n", "row 2 .*not train, validation or test"),
        ("ann,train\nann,test\n", "in two parts"),
        ("ann,train\nzed,test\n", "row 2 .*not in the graph"),
        ("ann,train\ncy,test\n", "needs labelled nodes in train and in test"),
    ],
)
def test_a_bad_node_split_is_explained(read, write, content, message):
    with pytest.raises(NodebenchError, match=message):
        read(GRAPH, labels="ann,x\nbob,y\n", node_split=write(content, "split.csv"))

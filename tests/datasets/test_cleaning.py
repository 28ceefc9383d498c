"""Direction, sides, and what is cleaned and counted."""

import numpy as np
import pytest
from datasets.views import drawn, edges, labels, notes, times

from nodebench.datasets import read_pairs, stored
from nodebench.errors import NodebenchError


@pytest.mark.parametrize(
    ("content", "directed", "origin"),
    [
        ("1 2\n", False, "default"),
        ("# Directed graph (each unordered pair of nodes is saved once)\n1 2\n", True, "file"),
        ("# Undirected graph: x.txt\n1 2\n", False, "file"),
        ("# directed: false\n1 2\n", False, "default"),
        ("% asym unweighted\n% 1 2 2\n1 2\n", True, "file"),
        ("% sym unweighted\n1 2\n", False, "file"),
        ("Source,Target,Type,Id,Label,timeset,Weight\n1,2,Directed,0,,,1\n", True, "file"),
        ("Source,Target,Type\n1,2,Undirected\n", False, "file"),
        ("Source,Target,Type\n1,2,friend\n", False, "default"),
        ("1 -> 2\n", True, "file"),
    ],
)
def test_direction_comes_from_the_option_else_the_file(read, content, directed, origin):
    loaded = read(content)
    assert edges(loaded) == drawn("1-2")
    assert (loaded.summary["directed"], loaded.summary["direction_from"]) == (directed, origin)
    overruled = read(content, directed=not directed).summary
    assert (overruled["directed"], overruled["direction_from"]) == (not directed, "option")


def test_undirected_edges_of_a_mixed_graph_go_both_ways(read):
    assert edges(read("Source,Target,Type\na,b,Directed\nb,c,Undirected\n")) == drawn("a-b b-c c-b")


def test_what_was_cleaned_is_counted(read):
    loaded = read("a,b,1\nb,a,2\na,b,4\nc,c,1\nb,c,1\nc,d,0\n", labels="a,x\na,x\nb,x\nb,y\nc,\nzed,x\n")
    assert edges(loaded) == drawn("a-b=7 b-c c-c") and labels(loaded) == ["a:x", "b:x", "b:y"]
    assert loaded.summary["cleaned"] == {
        "repeated_edges": 2,
        "zero_weight_edges": 1,
        "loops": 1,
        "isolated_nodes": 1,
        "labels_of_unknown_nodes": 1,
        "blank_labels": 1,
        "repeated_labels": 1,
        "one_member_labels": 1,
    }
    assert "such as 'zed'" in notes(loaded)


def test_repeats_without_weights_weigh_one(read):
    assert edges(read("a,b\na,b\nb,a\nb,c\n")) == drawn("a-b b-c")


def test_a_graph_listed_both_ways_keeps_its_weights(read):
    assert edges(read("a,b,2\nb,a,2\nb,c,3\nc,b,3\nc,c,4\n")) == drawn("a-b=2 b-c=3 c-c=4")


def test_a_repeated_edge_has_its_earliest_time(read):
    assert times(read("source,target,time\na,b,9\nb,a,4\na,b,6\n")) == {("a", "b"): 4, ("b", "a"): 4}


@pytest.mark.parametrize(
    ("rows", "events"),
    [
        ("b,a,2,9\na,b,3,4\nc,b,1,4\n", [(0, 1, 4, 3), (1, 2, 4, 1), (0, 1, 9, 2)]),
        ("a,b,2,9\nb,a,2,9\na,b,3,4\nb,a,3,4\n", [(0, 1, 4, 3), (0, 1, 9, 2)]),
        ("a,b,2,9\nb,a,2,9\n", None),
    ],
)
def test_each_event_of_a_repeated_edge_is_kept(read, rows, events):
    graph = stored.decode(stored.encode(read("source,target,weight,time\n" + rows).dataset)).graph
    found = graph.repeats
    assert events == (found and [*zip(found.sources, found.targets, found.times, found.weights, strict=True)])
    assert graph.events.weights.sum() == graph.adjacency.sum() / 2


def test_stored_weights_are_positive_and_finite(read):
    weights = read("a,b,0\nb,c,1e-200\nc,d,1e30\nc,d,1e30\n").dataset.graph.adjacency.data
    assert len(weights) == 4 and np.isfinite(weights).all() and np.isfinite(1 / weights).all()


def test_nodes_are_ordered_by_number_and_then_as_text(read):
    assert list(read("b,10\n9,A\n09,é\n9,b\n").dataset.graph.ids) == ["09", "9", "10", "A", "b", "é"]


@pytest.mark.parametrize(("head", "options"), [("", {"bipartite": True}), ("% bip unweighted\n", {})])
def test_user_1_is_not_item_1(read, head, options):
    loaded = read(head + "1 1\n1 2\n2 1\n", **options)
    graph = loaded.dataset.graph
    assert list(graph.ids) == ["1", "2", "1", "2"] and list(graph.is_item) == [False, False, True, True]
    assert edges(loaded) == drawn("1-1 1-2 2-1") and loaded.summary["cleaned"]["loops"] == 0
    assert [list(end) for end in read_pairs([("2", "2")], graph)] == [[1], [3]]


@pytest.mark.parametrize(
    ("table", "options", "labelled"),
    [
        ("1,x\n2,x\n", {"label_side": "source"}, [0, 1]),
        ("1,x\n2,x\n", {"label_side": "target"}, [2, 3]),
        ("movieId,genre\n1,x\n2,x\n", {}, [2, 3]),
        ("1,x\n3,x\n", {}, [2, 4]),
    ],
)
def test_labels_go_to_one_side(read, table, options, labelled):
    loaded = read("1 1\n1 2\n2 3\n", labels=table, bipartite=True, **options)
    assert list(loaded.dataset.labels.labelled) == labelled


def test_labels_that_fit_both_sides_need_the_option(read):
    with pytest.raises(NodebenchError, match="--label-side source or --label-side target"):
        read("1 1\n1 2\n2 3\n", labels="1,x\n2,x\n", bipartite=True)


def test_a_pair_must_cross_sides(read):
    with pytest.raises(NodebenchError, match="row 1: 'bob' is not a node of the graph's target side"):
        read_pairs([("ann", "bob")], read("ann,tea\nbob,tea\n", bipartite=True).dataset.graph)

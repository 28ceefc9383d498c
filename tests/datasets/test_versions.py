"""Validation by Great Expectations, stored versions and the registry."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from datasets.views import edges
from moto import mock_aws

from nodebench.datasets import expectations, load, rules, stored, versions
from nodebench.datasets.versions import ValidationFailed, source_of
from nodebench.errors import NodebenchError
from nodebench.store import open_store


def chain(count):
    return "".join(f"{node},{node + 1}\n" for node in range(count))


def data_docs(key):
    """Whether each table on the validation page passed."""
    sections = versions.validation_page(key).split("<h2>")[1:]
    return {one.partition("<")[0]: "Failed" if ">Failed<" in one else "Succeeded" for one in sections}


def test_a_version_is_validated_documented_and_made_once(write):
    source = source_of(write("a,b,2\nb,c,3\n"), write("a,x\nb,x\n", "labels.csv"))
    version = versions.ingest(source)
    assert version.name == "graph" and version.summary["labelled_nodes"] == 2
    assert versions.open_dataset(version.digest).digest == load(source).dataset.digest
    assert data_docs(version.docs_key) == dict.fromkeys(["edges", "labels", "version"], "Succeeded")

    write("c,b,3\na,b,2\n")
    assert versions.ingest(source) == version and versions.history("graph") == [version]
    assert versions.registered() == {}


@pytest.mark.parametrize(
    ("table", "label_table", "suite", "message"),
    [("a,b,1\nb,c,-1\n", "a,x\n", "edges", "row 2.*negative"), ("a,b\n", "z,x\n", "labels", "match no node")],
)
def test_a_refusal_stores_only_its_data_docs(write, home, table, label_table, suite, message):
    with pytest.raises(ValidationFailed, match=message) as refusal:
        versions.ingest(source_of(write(table), write(label_table, "labels.csv")))
    assert data_docs(refusal.value.docs_key)[suite] == "Failed"
    assert [path.parent.parent.name for path in home.rglob("*") if path.is_file()] == ["data-docs"]


def test_great_expectations_and_the_quick_check_agree_on_every_rule():
    columns = [[], [1.0, 2.0], [1.0, np.nan], [0.0, 0.0], [1.0, -1e-9], [1.0, np.inf], [np.nan]]
    every_kind = (
        rules.HasRows("x", "rows", ""),
        rules.Present("x", "present", ""),
        rules.Unique("x", "unique", ""),
        rules.Among("x", "among", "", (1, 2)),
        rules.Between("x", "between", "", low=0, high=1e30),
        rules.Reaches("x", "reaches", "", low=1),
    )
    broken = set()
    for values in columns:
        check = rules.Check("edges", "", pd.DataFrame({"x": values}, dtype=float), every_kind)
        quick = rules.quick_outcomes(check)
        assert [outcome for outcome in expectations.outcomes(check) if not outcome.passed] == quick
        broken |= {outcome.statement for outcome in quick}
    assert len(broken) == len(every_kind)


def test_a_graph_that_lost_half_its_edges_is_held_back(write):
    first = versions.ingest(path := write(chain(100)))
    write(chain(50))
    with pytest.raises(ValidationFailed, match="held back, since its edges fell from 100 to 50") as refusal:
        versions.ingest(path)
    assert data_docs(refusal.value.docs_key)["version"] == "Failed"
    assert versions.history("graph") == [first] and len(open_store().keys("versions")) == 1

    versions.ingest(path, accept_changes=True)
    write(chain(45))
    versions.ingest(path)
    assert [one.summary["edges"] for one in versions.history("graph")] == [100, 50, 45]
    assert versions.open_dataset(first.digest).graph.edge_count == 100


def test_changes_between_versions(read):
    old = read("a,b,1\nb,c,1\nc,d,1\n", labels="a,x\nb,x\n").dataset
    new = read("b,a,1\nb,c,5\nc,0,1\n0,a,1\n", labels="a,x\nb,y\nc,y\n").dataset
    assert versions.changes(old, new) == {
        "nodes_added": 1,
        "nodes_removed": 1,
        "edges_added": 2,
        "edges_removed": 1,
        "weights_changed": 1,
        "labels_added": 2,
        "labels_removed": 1,
    }


def test_a_registered_name_keeps_its_labels_and_options(write, tmp_path, monkeypatch):
    write("a,b\n", "Données 2024.csv"), write("a,x\n", "labels.csv")
    monkeypatch.chdir(tmp_path)
    name = versions.register(source_of("Données 2024.csv", "labels.csv", True))
    assert name == "Donnees-2024"
    monkeypatch.chdir("/")
    write("a,b\nb,a\n", "Données 2024.csv")
    summary = load(name).summary
    assert (summary["edges"], summary["directed"], summary["labels"]) == (2, True, 1)
    assert load(name, directed=False).summary["edges"] == 1


def test_files_never_share_a_name(write):
    paths = [write("a,b\n", name) for name in ("one/edges.csv", "two/edges.csv", "cora.csv")]
    names = [versions.register(path) for path in paths]
    assert names[0] == "edges" and names[1].startswith("edges-") and names[2].startswith("cora-")
    assert [versions.register(path) for path in paths] == names and set(versions.registered()) == set(names)
    for name, message in {"edges": "belongs to", "cora": "belongs to", "../up": "cannot name"}.items():
        with pytest.raises(NodebenchError, match=message):
            versions.register(paths[1], name)


@pytest.mark.parametrize("edge_count", [3, 4])
def test_a_name_passes_to_another_file_only_when_asked(write, edge_count):
    versions.ingest(versions.register(write(chain(3), "january.csv"), "calls"))
    february = write(chain(edge_count), "february.csv")
    with pytest.raises(NodebenchError, match="--accept-changes"):
        versions.ingest(february, "calls")
    with pytest.raises(NodebenchError, match="belongs to"):
        versions.ingest(february, "demo", accept_changes=True)
    assert versions.ingest(february, "calls", accept_changes=True).summary["edges"] == edge_count
    assert versions.register(february, "calls") == "calls"
    assert versions.registered()["calls"].location == february


@mock_aws
def test_a_graph_from_memory_is_found_again_in_an_s3_store(monkeypatch):
    monkeypatch.setenv("NODEBENCH_STORE", "s3://bucket/store")
    open_store().client.create_bucket(Bucket="bucket")
    loaded = load(nx.karate_club_graph())
    assert versions.ingest(loaded, "club").digest == loaded.dataset.digest
    assert edges(load("club")) == edges(loaded)


def test_every_part_of_a_dataset_is_stored(read, write):
    table = "source,target,weight,time\n007,007,2,5\n007,李,3,6\nNA,李,1,7\n"
    split = {"test_edges": write("NA,李\n", "test.csv"), "test_non_edges": write("NA,007\n", "non.csv")}
    dataset = read(table, labels="NA,x\nNA,y\n", bipartite=True, **split).dataset
    stored.save_dataset(dataset)
    back = stored.open_dataset(dataset.digest)
    assert list(back.graph.ids) == ["007", "NA", "007", "李"] and back.labels.names == ("x", "y")
    assert list(back.graph.adjacency.data) == [2, 3, 1, 2, 3, 1] and list(back.graph.times) == [
        5,
        6,
        7,
        5,
        6,
        7,
    ]
    assert back.graph.is_item.sum() == 2 and back.splits[0].test_non_edges.tolist() == [[1, 2]]


def test_a_damaged_or_absent_version_is_named(read, home):
    dataset, other = read("a,b\n").dataset, read("a,c\n").dataset
    with pytest.raises(NodebenchError, match="has no dataset version"):
        stored.open_dataset(dataset.digest)
    for data in (stored.encode(dataset)[:-30], b"", stored.encode(other)):
        open_store().write(stored.key_of(dataset.digest), data)
        with pytest.raises(NodebenchError, match="is damaged"):
            stored.open_dataset(dataset.digest)


def test_a_newer_format_is_refused(read, write, home, monkeypatch):
    dataset = read("a,b\n").dataset
    with monkeypatch.context() as future:
        future.setattr(stored, "FORMAT", 3)
        stored.save_dataset(dataset)
        versions.register(write("a,b\n"))
    assert json.loads(Path(home, "store/datasets/graph/source.json").read_text())["format"] == 3
    for reading in (lambda: stored.open_dataset(dataset.digest), versions.registered):
        with pytest.raises(NodebenchError, match=r"format 3.*Upgrade"):
            reading()

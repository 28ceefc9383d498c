"""Great Expectations as the gate, users' own suites, the validation page, and what a dataset remembers."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pandas as pd
import pytest
from datasets.views import labels

from nodebench.datasets import expectations, load, loading, rules, versions
from nodebench.datasets.versions import ValidationFailed, source_of
from nodebench.errors import NodebenchError
from nodebench.store import open_store

EDGES = "source,target,weight,kind\nann,bob,2,call\nbob,cy,3,mail\n"


def suite(write, *asked, name="suite.json"):
    listed = [{"type": f"expect_column_{kind}", "kwargs": arguments} for kind, arguments in asked]
    return write(json.dumps({"name": "mine", "expectations": listed}), name)


def test_great_expectations_decides_and_sees_the_real_ids(monkeypatch):
    seen, decide = [], expectations.outcomes
    monkeypatch.setattr(rules, "quick_outcomes", None)
    monkeypatch.setattr(expectations, "outcomes", lambda check: seen.append(check.frame) or decide(check))
    with pytest.raises(ValidationFailed, match=r"row 2 \('bob' - 'cy', weight -1\)"):
        versions.ingest(
            source_of(pd.DataFrame({"from": ["ann", "bob"], "to": ["bob", "cy"], "weight": [1, -1]}))
        )
    assert seen[0].source.tolist() == ["ann", "bob"]


def test_the_page_shows_each_rule_and_each_failing_row_and_needs_no_network(write):
    rows = "".join(f"<script>{n},x,-1\n" for n in range(300))
    with pytest.raises(ValidationFailed) as refusal:
        versions.ingest(write(f"source,target,weight\n{rows}x,,heavy\n"))
    page = versions.validation_page(refusal.value.docs_key)
    assert (
        all(f"<td>&lt;script&gt;{n}<" in page for n in range(300))
        and "<td>row 302</td>" in page
        and "<td>heavy</td>" in page
    )
    assert (page.count(">Passed<"), page.count(">Failed<")) == (3, 4)
    assert not re.search(r"<script|https?:|src=|url\(", page)


def test_a_suite_for_edges_is_kept_with_the_dataset(write):
    own = suite(
        write,
        ("values_to_be_between", {"column": "weight", "max_value": 5}),
        ("values_to_be_in_set", {"column": "kind", "value_set": ["call", "mail"]}),
        ("values_to_match_regex", {"column": "source", "regex": "^[a-z]+$"}),
    )
    source = source_of(write(EDGES), edge_suite=own)
    versions.register(source, versions.ingest(source).name)
    Path(own).unlink()
    write(EDGES + "Cy,ann,9,fax\n")
    for reading in (versions.ingest, load):
        with pytest.raises(ValidationFailed) as refusal:
            reading("graph")
        lines = str(refusal.value).splitlines()
        assert len(lines) == 3 and all("row 4 ('Cy' - 'ann', weight 9" in line for line in lines)
    assert versions.ingest(source_of("graph", edge_suite="none")).summary["edges"] == 3


def test_a_suite_for_nodes_sees_labels_and_features(write):
    nodes = write("id,age,team\nann,30,1\nbob,41,2\ncy,,\n", "nodes.csv")

    def ingest(*asked):
        own = suite(write, *asked)
        return versions.ingest(source_of(write(EDGES), features=nodes, label_column="team", node_suite=own))

    assert ingest(("values_to_be_in_set", {"column": "label", "value_set": [1, 2]})).summary["labels"] == 2
    for asked, message in (
        (("values_to_be_in_set", {"column": "team", "value_set": [1]}), "row 3 .*'bob'"),
        (("values_to_not_be_null", {"column": "label"}), "row 4 .*'cy'"),
        (("values_to_be_between", {"column": "age", "max_value": 40}), "row 3 .*age '41'"),
        (("mean_to_be_between", {"column": "age", "max_value": 30}), "found 35.5"),
        (("values_to_not_be_null", {"column": "height"}), "there is no column 'height'"),
        (("values_to_be_nice", {"column": "age"}), "a bad expectation, expect_column_values_to_be_nice"),
    ):
        with pytest.raises(NodebenchError, match=message):
            ingest(asked)


def test_a_suite_object_whose_expectation_only_warns(write):
    import great_expectations as gx

    light = gx.expectations.ExpectColumnValuesToBeBetween(column="weight", max_value=2, severity="warning")
    version = versions.ingest(source_of(write(EDGES), edge_suite=gx.ExpectationSuite("mine", [light])))
    assert ">Warning<" in versions.validation_page(version.docs_key)


def test_an_unchanged_file_is_not_validated_again(write, monkeypatch):
    source = source_of(write(EDGES), write("ann,x\n", "labels.csv"))
    version = versions.ingest(source)
    monkeypatch.setattr(expectations, "outcomes", None)
    assert versions.ingest(source) == version


def test_a_registered_file_is_read_one_way_by_name_and_by_path(write):
    path = write("a,b\nb,a\n")
    versions.register(source_of(path, write("a,x\n", "labels.csv"), True), "calls")
    assert load(path).name == "calls" and labels(load(path)) == ["a:x"]
    assert load(path).dataset.digest == load("calls").dataset.digest == versions.ingest(path).digest
    assert load(path, labels="none").dataset.labels is None


def test_a_graph_file_registered_in_format_1_keeps_its_ids():
    path = str(Path(__file__).with_name("cases") / "yed.graphml")
    open_store().write("datasets/old/source.json", json.dumps({"format": 1, "location": path}).encode())
    assert load("old").dataset.graph.ids[0] == "n1"
    versions.register("old")
    assert load("old").dataset.graph.ids[0] == "n1" and load("old", ids="names").dataset.graph.ids[0] == "ann"


def test_two_files_of_one_base_name_read_at_once_stay_two_datasets(write, monkeypatch):
    paths = [write("a,b\n", "north/edges.csv"), write("c,d\n", "south/edges.csv")]
    both_named, read = Barrier(2), loading.read
    monkeypatch.setattr(loading, "read", lambda *given: (both_named.wait(60), read(*given))[1])
    import great_expectations  # noqa: F401

    with ThreadPoolExecutor(2) as pool:
        names = [version.name for version in pool.map(versions.ingest, paths)]
    assert len(set(names)) == 2 and [versions.register(path) for path in paths] == names


def test_the_latest_problem_is_kept_until_the_file_is_good_again(write):
    versions.ingest(path := write(EDGES))
    with pytest.raises(NodebenchError, match="no column"):
        versions.ingest(source_of(path, weight_column="typo"))
    assert versions.problem("graph") is None
    for content, kind in (
        (EDGES + "a,,1,call\n", "refused"),
        (EDGES + 'a,"b\n', "unreadable"),
        (None, "missing"),
    ):
        write(content) if content else Path(path).unlink()
        with pytest.raises(NodebenchError) as failure:
            versions.ingest(path)
        found = versions.problem("graph")
        assert (found.kind, found.reason) == (kind, str(failure.value))
        assert kind == "missing" or "row 4" in versions.validation_page(found.docs_key)
    versions.ingest(write(EDGES))
    assert versions.problem("graph") is None


def test_removing_a_dataset_spares_what_another_shares(write):
    shared = versions.ingest(write(EDGES, "other.csv"))
    versions.ingest(versions.register(write(EDGES)))
    versions.ingest(write(EDGES + "cy,ann,1,call\n"))
    versions.remove("graph")
    assert versions.names() == ["other"] and open_store().keys("versions") == [
        f"versions/{shared.digest}.npz"
    ]
    assert not open_store().keys("data-docs/graph")
    with pytest.raises(NodebenchError, match="no dataset called 'graph'"):
        versions.remove("graph")

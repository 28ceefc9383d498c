"""The samples and the catalogue, against the counts that their publishers give."""

import random
import subprocess
import sys

import pytest
from datasets.views import labels

from nodebench.datasets import catalogue, load
from nodebench.errors import NodebenchError

SAMPLES = [
    ("wiki-Vote.txt", None, {"nodes": 7115, "edges": 103_689, "directed": True, "direction_from": "file"}),
    ("foodweb-baydry.konect", None, {"nodes": 128, "edges": 2137, "directed": True, "weighted": True}),
    ("USAir.txt", None, {"nodes": 332, "edges": 2126, "directed": False, "weighted": True}),
    ("chesapeake.mtx", None, {"nodes": 39, "edges": 170, "directed": False}),
    ("cora.cites", True, {"nodes": 2708, "edges": 5429, "directed": True, "direction_from": "option"}),
    ("cora.cites", None, {"nodes": 2708, "edges": 5278, "directed": False, "direction_from": "default"}),
    ("polblogs.gml.zip", None, {"nodes": 1490, "edges": 19_025, "directed": True, "loops": 3}),
    ("polblogs.gml.zip", None, {"isolated_nodes": 266, "labels": 2, "labelled_nodes": 1490}),
    ("CollegeMsg.txt.gz", True, {"edges": 20_296, "events": 59_835}),
    ("NDwww.zip", None, {"nodes": 325_729, "edges": 1_497_134, "directed": True, "loops": 27_455}),
]

CATALOGUE = {
    "blogcatalog": (10_312, 333_983, 39, {}),
    "wikipedia": (4777, 92_517, 40, {"loops": 222, "one_member_labels": 8}),
    "cora": (23_166, 91_500, 70, {"directed": True}),
    "dblp": (21_177, 124_065, 11, {"directed": True, "loops": 447, "labelled_nodes": 200}),
    "brazil": (131, 1074, 4, {"loops": 71}),
    "europe": (399, 5995, 4, {"loops": 2}),
    "usa": (1190, 13_599, 4, {"loops": 0}),
    "usair": (332, 2126, 0, {"splits": 10}),
    "ns": (1589, 2742, 0, {"splits": 10, "isolated_nodes": 128}),
    "pb": (1222, 16_714, 0, {"splits": 10}),
    "yeast": (2375, 11_693, 0, {"splits": 10}),
    "router": (5022, 6258, 0, {"splits": 10}),
    "gowalla": (29_858 + 40_981, 810_128 + 217_242, 0, {"splits": 1, "bipartite": True}),
    "lastfm": (1880 + 4489, 42_135 + 10_533, 0, {"splits": 1, "bipartite": True, "weighted": True}),
    "cora-2708": (2708, 5278, 7, {"features": 1433}),
    "citeseer": (3312, 4660, 6, {"features": 3703}),
    "chameleon": (890, 8854, 5, {"features": 2325, "node_splits": 10}),
    "minesweeper": (10_000, 39_402, 2, {"features": 7, "node_splits": 10}),
    "tolokers": (11_758, 519_000, 2, {"features": 10, "node_splits": 10}),
}


def figures(loaded, keys):
    return {key: (loaded.summary | loaded.summary["cleaned"])[key] for key in keys}


@pytest.mark.parametrize(("name", "directed", "expected"), SAMPLES)
def test_sample(shared, name, directed, expected):
    assert figures(load(shared / "samples" / name, directed=directed), expected) == expected


def test_blogcatalog_as_a_matlab_file_is_the_catalogues(shared, mirror):
    ours, theirs = load(shared / "samples/blogcatalog.mat").dataset, load("blogcatalog").dataset
    assert ours.graph.digest == theirs.graph.digest
    groups = [sorted(map(tuple, one.labels.members.T.tolil().rows)) for one in (ours, theirs)]
    assert groups[0] == groups[1]


@pytest.mark.parametrize("name", ["wiki-Vote.txt", "foodweb-baydry.konect", "USAir.txt", "cora.cites"])
def test_shuffled_lines_change_no_digest(shared, write, name):
    lines = (shared / "samples" / name).read_text().splitlines()
    comments = [line for line in lines if line.startswith(("#", "%"))]
    rows = lines[len(comments) :]
    random.Random(0).shuffle(rows)
    shuffled = load(write("\n".join(comments + rows), name))
    assert shuffled.dataset.digest == load(shared / "samples" / name).dataset.digest


def test_the_largest_sample_reads_in_half_a_gigabyte(shared):
    code = (
        "import sys; from nodebench.datasets import load; load(sys.argv[1]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    if sys.platform != "linux":
        pytest.skip("reads the peak from /proc")
    peak = subprocess.check_output([sys.executable, "-c", code, shared / "samples/NDwww.zip"])
    assert int(peak) < 512 * 1024


@pytest.mark.parametrize("name", catalogue.listings())
def test_catalogue_dataset(mirror, name):
    nodes, edges, label_count, more = CATALOGUE[name]
    expected = {"nodes": nodes, "edges": edges, "labels": label_count, "directed": False} | more
    loaded = load(name)
    assert figures(loaded, expected) == expected
    assert loaded.name == name and loaded.summary["credit"]
    adjacency = loaded.dataset.graph.adjacency
    for split in loaded.dataset.splits:
        if split.test_non_edges is None:
            assert len(split.test_edges) == {"gowalla": 217_242, "lastfm": 10_533}[name]
            continue
        assert adjacency[*split.test_edges.T].all() and not adjacency[*split.test_non_edges.T].any()
        assert len(split.test_edges) == pytest.approx(edges / 10, abs=2)


def test_the_built_in_graph_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("NODEBENCH_MIRROR", str(tmp_path / "nothing"))
    expected = {"nodes": 360, "edges": 1900, "labels": 6, "labelled_nodes": 360}
    assert figures(load("demo"), expected) == expected


def test_a_catalogue_graph_read_another_way_has_another_name(write):
    relabelled = load("demo", labels=write("paper-001,x\npaper-002,x\n"))
    assert labels(relabelled) == ["paper-001:x", "paper-002:x"]
    assert relabelled.name.startswith("demo-") and load("demo", directed=True).name.startswith("demo-")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda body: (200, {"Content-Length": len(body)}, body[:100]), "Could not download"),
        (lambda body: (200, {}, body[:100]), "cut short or corrupt"),
        (lambda body: (200, {}, body.replace(b"1", b"2")), "cut short or corrupt"),
        (lambda body: (503, {}, b""), "Could not download .*503"),
    ],
    ids=["connection lost", "cut", "corrupt", "server away"],
)
def test_a_bad_download_leaves_nothing_and_a_rerun_is_right(
    mirror, serve, home, monkeypatch, damage, message
):
    server = serve(lambda path: damage((mirror / path[1:]).read_bytes()))
    monkeypatch.setenv("NODEBENCH_MIRROR", server.url)
    with pytest.raises(NodebenchError, match=message):
        load("brazil")
    assert not [path for path in home.rglob("*") if path.is_file()]

    server.answer = lambda path: (200, {}, (mirror / path[1:]).read_bytes())
    digest = load("brazil").dataset.digest
    asked = len(server.requests)
    assert load("brazil").dataset.digest == digest and len(server.requests) == asked

    monkeypatch.setenv("NODEBENCH_MIRROR", str(mirror))
    monkeypatch.setenv("NODEBENCH_HOME", str(home / "undisturbed"))
    assert load("brazil").dataset.digest == digest


def test_a_damaged_local_copy_is_fetched_again(mirror, home):
    digest = load("brazil").dataset.digest
    next(home.rglob("*.edgelist")).write_text("1 2\n")
    assert load("brazil").dataset.digest == digest


def test_a_mirror_without_the_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("NODEBENCH_MIRROR", str(tmp_path / "nothing"))
    with pytest.raises(NodebenchError, match=r"Could not download .*nothing.*NODEBENCH_MIRROR"):
        load("brazil")

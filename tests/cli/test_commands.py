import io
import json
import subprocess
import sys

import boto3
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from moto import mock_aws
from studies import nodebench_cli, trial_runs, write_graph
from typer.testing import CliRunner

import nodebench
from nodebench.cli import app


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def read(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


@pytest.fixture
def edges(tmp_path):
    return write_graph(tmp_path)[0]


@pytest.fixture
def oracle(edges):
    return nx.from_pandas_edgelist(read(edges.read_text()))


def test_inspect_counts_what_networkx_counts(edges, oracle):
    summary = json.loads(invoke("inspect", edges, "--labels", edges.with_name("clubs-labels.csv"), "--json"))
    wanted = {
        "nodes": 90,
        "edges": oracle.number_of_edges(),
        "directed": False,
        "labels": 3,
        "labelled_nodes": 90,
    }
    assert wanted.items() <= summary.items()
    assert invoke("inspect", edges).startswith("90 nodes")


def test_similar_ranks_like_networkx_and_keeps_ids(edges, oracle):
    table = read(
        invoke("similar", edges, "--method", "jaccard", "--node", "007", "--node", "=1+1", "--top", 4)
    )
    assert list(table.columns) == ["node", "rank", "neighbor", "score"]
    assert table["node"].tolist() == ["007"] * 4 + ["=1+1"] * 4
    scores = [
        score for *_, score in nx.jaccard_coefficient(oracle, [("007", n) for n in oracle if n != "007"])
    ]
    assert table["score"][:4].astype(float).tolist() == pytest.approx(sorted(scores, reverse=True)[:4])


def test_new_links_leave_out_neighbours(edges, oracle):
    table = read(invoke("similar", edges, "--method", "cn", "--new-links"))
    assert set(table["node"]) == set(oracle)
    assert not any(oracle.has_edge(*pair) for pair in zip(table["node"], table["neighbor"], strict=True))


def test_score_keeps_the_files_order(edges, oracle, tmp_path):
    pairs = [("n9", "7"), ("007", "NA"), ("n9", "7"), ("Zoë Q", "n88")]
    (tmp_path / "pairs.csv").write_text("".join(f"{a},{b}\n" for a, b in pairs))
    table = read(invoke("score", edges, "--method", "aa", "--pairs", tmp_path / "pairs.csv"))
    assert list(zip(table["source"], table["target"], strict=True)) == pairs
    expected = [score for *_, score in nx.adamic_adar_index(oracle, pairs)]
    assert table["score"].astype(float).tolist() == pytest.approx(expected)


def test_user_item_graphs_keep_their_sides_apart(tmp_path):
    (tmp_path / "bought.csv").write_text("user,item\n1,1\n1,2\n2,2\n2,3\n")
    asking = ("similar", tmp_path / "bought.csv", "--bipartite", "--node", "1", "--method")
    rows = read(invoke(*asking, "cn"))[["side", "neighbor"]].to_numpy().tolist()
    assert rows == [["source", "2"], ["target", "2"]]
    rows = read(invoke(*asking, "lp", "--new-links"))[["side", "neighbor"]].to_numpy().tolist()
    assert rows == [["source", "3"], ["target", "2"]]


def test_vectors_are_word2vec_text_and_a_seed_repeats(tmp_path):
    invoke(
        "embed", "demo", "--method", "node2vec", "--param", "dim=8", "--seed", 5, "--out", tmp_path / "v.txt"
    )
    header, *rows = (line.split(" ") for line in (tmp_path / "v.txt").read_text().splitlines())
    again = nodebench.embed("demo", "node2vec", params={"dim": 8}, seed=5)
    assert (header, [row[0] for row in rows]) == (["360", "8"], again.index.tolist())
    assert np.array_equal(np.array([row[1:] for row in rows], np.float32), again.to_numpy())


def test_ids_with_spaces_are_sent_to_parquet_which_may_be_on_s3(edges, tmp_path):
    with pytest.raises(nodebench.NodebenchError, match=r"'Zoë Q'.*\.parquet"):
        nodebench.embed(edges, "netmf", out=tmp_path / "v.txt")
    with mock_aws():
        s3 = boto3.client("s3")
        s3.create_bucket(Bucket="out")
        vectors = nodebench.embed(edges, "netmf", params={"dim": 4}, out="s3://out/deep/v.parquet")
        saved = pd.read_parquet(io.BytesIO(s3.get_object(Bucket="out", Key="deep/v.parquet")["Body"].read()))
    assert saved["node"].tolist() == vectors.index.tolist()
    assert np.array_equal(np.stack(saved["vector"]), vectors.to_numpy())


def test_python_takes_graphs_in_memory():
    club = nx.Graph(nx.karate_club_graph().edges)
    expected = nodebench.similar(club, "ra", 0)
    for form in (nx.to_scipy_sparse_array(club, nodelist=range(34)), nx.to_pandas_edgelist(club)):
        pd.testing.assert_frame_equal(nodebench.similar(form, "ra", 0), expected)


def test_methods_lists_the_registry():
    assert [row["name"] for row in json.loads(invoke("methods", "--json"))] == nodebench.list_methods()[
        "name"
    ].tolist()
    assert "simrank-star" in invoke("methods")
    assert "iterations" in invoke("methods", "simrank")


@pytest.mark.usefixtures("tracked")
def test_a_dry_run_shows_memory_and_stores_nothing(edges, home):
    shown = invoke("run", edges, "--methods", "simrank,cn", "--dry-run")
    assert "simrank" in shown and " MB" in shown
    assert not trial_runs("clubs") and not (home / "store").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("similar", "demo", "--method", "cn", "--node", "nobody"), "no node 'nobody'"),
        (("similar", "missing.csv", "--method", "cn"), "missing.csv"),
        (("embed", "demo", "--method", "cn", "--out", "v.txt"), "no vectors"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, tmp_path):
    result = nodebench_cli(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and "Traceback" not in result.stderr


def test_quick_commands_import_nothing_slow(edges):
    def imported(*arguments):
        python = [sys.executable, "-X", "importtime", "-m", "nodebench", *map(str, arguments)]
        log = subprocess.run(python, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    assert not imported("--help") & {"numpy", "pydantic", "rich"}
    assert not imported("similar", edges, "--method", "simrank") & {"mlflow", "torch", "sklearn"}

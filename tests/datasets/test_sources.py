"""Folders of parts, databases, and the secrets in their addresses."""

import gzip
import logging
import sqlite3

import boto3
import pandas as pd
import pytest
from datasets.views import drawn, edges, labels, times
from moto import mock_aws

from nodebench.datasets import addresses, load, versions
from nodebench.errors import NodebenchError

SPARK = {
    "_SUCCESS": b"",
    "year=2023/.part-0.csv.crc": b"\0",
    "year=2023/part-00000-6f3a-c000.csv": b"src,dst\na,b\n",
    "year=2024/part-00000-b7c1-c000.csv.gz": gzip.compress(b"dst,src\nc,b\n"),
    "year=2024/part-00001-b7c1-c000.csv": b"",
    "_temporary/0/part-00002.csv": b"src,dst\nx,y\n",
}


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_folder_that_spark_wrote(write, tmp_path):
    for name, content in SPARK.items():
        write(content, f"calls/{name}")
    loaded = load(tmp_path / "calls", directed=True)
    assert loaded.name == "calls" and times(loaded) == {("a", "b"): 2023, ("b", "c"): 2024}
    assert edges(load(f"{tmp_path}/calls/*/*.csv")) == drawn("a-b")
    assert load(f"{tmp_path}/calls/year=*", directed=True).dataset.digest == loaded.dataset.digest
    write("src,dst\nc,d\nd,\n", "calls/year=2024/part-00003-b7c1-c000.csv")
    with pytest.raises(NodebenchError, match=r"row 3 of year=2024/part-00003.*the target is empty"):
        load(tmp_path / "calls")


def test_parquet_parts_of_edges_and_of_nodes(tmp_path):
    frame = pd.DataFrame({"source": [1, 2], "target": [2, 3], "weight": [5, 6], "kind": ["x", "y"]})
    frame.to_parquet(tmp_path / "edges", partition_cols=["weight"])
    frame[["source", "kind"]].to_parquet(tmp_path / "nodes", partition_cols=["kind"])
    loaded = load(tmp_path / "edges", labels=tmp_path / "nodes")
    assert edges(loaded) == drawn("1-2=5 2-3=6") and labels(loaded) == ["1:x", "2:y"]


def test_files_that_are_no_parts_are_not_joined(write, tmp_path):
    write("1 2\n", "data/edges.txt"), write("1 7\n", "data/labels.txt")
    with pytest.raises(NodebenchError, match=r"holds 2 files\. Name one"):
        load(tmp_path / "data")
    write("src,dst\n1,2\n", "more/1.csv"), write("node,label\n1,7\n", "more/2.csv")
    with pytest.raises(NodebenchError, match=r"2\.csv has other columns than"):
        load(tmp_path / "more")


@mock_aws
def test_parts_on_s3():
    client = boto3.client("s3")
    client.create_bucket(Bucket="lake")
    for name, content in SPARK.items():
        client.put_object(Bucket="lake", Key=f"calls/{name}", Body=content)
    client.put_object(Bucket="lake", Key="calls-old/part-0.csv", Body=b"src,dst\nx,y\n")
    for location in ("calls", "calls/", "calls/*/part-*", "calls/**/*.csv*"):
        assert edges(load(f"s3://lake/{location}")) == drawn("a-b b-c")
    assert edges(load("s3://lake/calls/year=2023/*.csv")) == drawn("a-b")


@pytest.fixture
def database(tmp_path):
    with sqlite3.connect(tmp_path / "firm.db") as connection:
        connection.executescript(
            """CREATE TABLE calls (caller, callee, weight); INSERT INTO calls VALUES ('a','b',2), ('b','c',3);
            CREATE TABLE "our staff" (id, team); INSERT INTO "our staff" VALUES ('a','x'), ('b',NULL);"""
        )
    yield connection
    connection.close()


def test_a_table_is_read_again_from_any_folder(database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    staff = 'sqlite:///firm.db#SELECT * FROM "our staff"'
    assert versions.register(versions.source_of("sqlite:///firm.db", staff, table="calls")) == "calls"
    monkeypatch.chdir("/")
    database.execute("INSERT INTO calls VALUES ('c', 'a', 0.5)"), database.commit()
    assert edges(load("calls")) == drawn("a-b=2 b-c=3 a-c=0.5") and labels(load("calls")) == ["a:x"]
    assert edges(load("calls", query="SELECT * FROM calls WHERE caller LIKE 'a%' OR caller = ':x'")) == drawn(
        "a-b=2"
    )
    versions.ingest(versions.source_of("calls", query="SELECT * FROM calls WHERE weight > 0"))
    assert versions.registered()["calls"].query is None


def test_a_database_is_never_changed_and_mistakes_are_named(database, tmp_path):
    url = f"sqlite:///{tmp_path}/firm.db"
    for location, options, message in (
        (url, {}, "--table or --query. Its tables: 'calls', 'our staff'"),
        (url, {"table": "calls; DROP TABLE calls"}, "no such table"),
        (url, {"query": "DELETE FROM calls"}, "readonly"),
        (url, {"query": "SELECT * FROM calls WHERE 0"}, "the graph is empty"),
        (f"{url}2", {"table": "calls"}, "No such file"),
        (tmp_path / "firm.db", {"table": "calls"}, "Give it as sqlite:///"),
    ):
        with pytest.raises(NodebenchError, match=message):
            load(location, **options)
    assert load(url, table="calls").summary["edges"] == 2 and not (tmp_path / "firm.db2").exists()


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("postgresql+psycopg://me:hush@db:5432/firm", "postgresql+psycopg://me:***@db:5432/firm"),
        ("postgresql://me:hu@s#h?@db/firm", "postgresql://me:***@db/firm"),
        ("postgresql://me:hu/sh@db/firm", "postgresql://me:***@db/firm"),
        (
            "postgresql://db/firm?password=hush&client_encoding=utf8",
            "postgresql://db/firm?password=***&client_encoding=utf8",
        ),
        ("postgresql://db:5432/firm#SELECT 'a@b'", "postgresql://db:5432/firm#SELECT 'a@b'"),
        ("https://hush@host/g.csv?id=7&access_token=hush", "https://***@host/g.csv?id=7&access_token=***"),
    ],
)
def test_secrets_are_taken_out_and_put_back(url, kept, monkeypatch):
    assert addresses.without_secrets(url) == kept and "hu" not in addresses.shown(url)
    for variable, secret in addresses.secrets(url).items():
        monkeypatch.setenv(variable, secret)
    assert addresses.secrets(addresses.with_secrets(kept)) == addresses.secrets(url)


def test_a_token_reaches_neither_the_store_nor_a_log(serve, home, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    server = serve(lambda _: (200, {}, b"a,b\n") if "token=hush" in server.requests[-1] else (403, {}, b""))
    source = versions.source_of(f"{server.url}/calls.csv?token=hush")
    versions.register(source, versions.ingest(source).name)
    with pytest.raises(NodebenchError, match=r"403 .*set NODEBENCH_SECRET_127_0_0_1__TOKEN"):
        versions.ingest("calls")
    monkeypatch.setenv("NODEBENCH_SECRET_127_0_0_1__TOKEN", "hush")
    assert versions.ingest("calls").summary["edges"] == 1
    assert b"hush" not in stored_bytes(home) and "hush" not in caplog.text

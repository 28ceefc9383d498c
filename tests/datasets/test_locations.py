"""Archives, URLs and the limits on size."""

import bz2
import gzip
import io
import lzma
import ssl
import subprocess
import tracemalloc
import zipfile

import boto3
import pandas as pd
import pytest
from datasets.views import drawn, edges, labels
from moto import mock_aws

from nodebench.datasets import fetching, limits, load
from nodebench.errors import NodebenchError

TABLE = b"source,target\na,b\nb,c\n"
EDGES = drawn("a-b b-c")


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKED = {
    "graph.csv.gz": gzip.compress,
    "graph.csv.bz2": bz2.compress,
    "graph.csv.xz": lzma.compress,
    "graph.zip": lambda data: zipped({"d/edges.csv": data, "__MACOSX/d/._edges.csv": "x", "README.txt": "x"}),
    "twice.zip": lambda data: zipped({"edges.csv.gz": gzip.compress(data)}),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_is_read_whole_or_not_at_all(read, name):
    packed = PACKED[name](TABLE)
    assert edges(read(packed, name)) == EDGES
    with pytest.raises(NodebenchError, match=f"{name} could not be read"):
        read(packed[:-6], name)


def test_a_path_goes_on_inside_a_zip(write):
    path = write(zipped({"edges.csv": TABLE, "groups/x.txt": "a\n", "groups/y.txt": "b\n"}), "data.zip")
    loaded = load(f"{path}/edges.csv", labels=f"{path}/groups")
    assert edges(loaded) == EDGES and labels(loaded) == ["a:x", "b:y"]
    with pytest.raises(
        NodebenchError, match=r"holds 3 files\. Name one of them, such as .*data\.zip/edges\.csv"
    ):
        load(path)


def test_what_is_not_there_is_explained(tmp_path):
    for location, message in {
        "karate": "no file or dataset called 'karate'. Datasets: demo, blogcatalog",
        str(tmp_path / "gone.csv"): "gone.csv: No such file",
        str(tmp_path): "holds no data file",
        "ftp://127.0.0.1/graph.csv": "starts with https://",
    }.items():
        with pytest.raises(NodebenchError, match=message):
            load(location)


def test_https_is_read_only_from_a_trusted_server(serve, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    answers = {"/latest": (302, {"Location": "/g.csv.gz"}, b""), "/g.csv.gz": (200, {}, gzip.compress(TABLE))}
    url = serve(answers.get, tls).url
    with pytest.raises(NodebenchError, match="CERTIFICATE_VERIFY_FAILED"):
        load(f"{url}/latest")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert edges(load(f"{url}/latest")) == EDGES
    assert load(f"{url}/g.csv.gz?download=1").name == "g"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((404, {}, b"a,b\n"), "the server answered 404"),
        ((200, {"Content-Length": 1000}, TABLE), "Could not download"),
        ((200, {"Content-Length": 5 * limits.GB}, b""), "more than the limit of 4 GB"),
    ],
)
def test_a_failed_download_is_refused_without_showing_secrets(serve, answer, message):
    url = serve(lambda _: answer).url.replace("//", "//me:secret@")
    with pytest.raises(NodebenchError, match=message) as refusal:
        load(f"{url}/graph.csv?token=secret")
    assert "graph.csv" in str(refusal.value) and "secret" not in str(refusal.value)


@mock_aws
def test_s3():
    client = boto3.client("s3")
    client.create_bucket(Bucket="graphs")
    client.put_object(Bucket="graphs", Key="a/graph.csv.gz", Body=gzip.compress(TABLE))
    client.put_object(Bucket="graphs", Key="labels.csv", Body=b"a,x\n")
    loaded = load("s3://graphs/a/graph.csv.gz", labels="s3://graphs/labels.csv")
    assert edges(loaded) == EDGES and labels(loaded) == ["a:x"]
    with pytest.raises(NodebenchError, match=r"Could not download s3://graphs/gone.csv.*NoSuchKey"):
        load("s3://graphs/gone.csv")


@pytest.mark.parametrize("name", ["graph.csv", "graph.csv.gz", "graph.zip", "twice.zip", "graph.xlsx"])
def test_the_size_limit_counts_unpacked_bytes_and_stops_early(write, monkeypatch, name):
    pack = PACKED.get(name.replace("xlsx", "zip"), bytes)
    path = write(pack(b"1,2\n" * 2_000_000), name)
    monkeypatch.setenv("NODEBENCH_MAX_FILE_GB", "0.0002")
    monkeypatch.setattr(fetching, "CHUNK", 1 << 16)
    tracemalloc.start()
    with pytest.raises(NodebenchError, match=r"limit of 0\.0002 GB, counted unpacked"):
        load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("graph.net", "*Vertices 60000000\n*Arcs\n1 2\n"),
        ("graph.mtx", "%%MatrixMarket matrix coordinate pattern general\n60000000 60000000 1\n1 2\n"),
    ],
)
def test_a_declared_size_is_refused_before_it_is_allocated(read, name, content):
    with pytest.raises(NodebenchError, match="60,000,000 nodes; the limit is 50,000,000"):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("graph.net", "*Vertices 49000000\n*Arcs\n1 2\n"),
        ("graph.mtx", "%%MatrixMarket matrix coordinate pattern general\n49000000 49000000 1\n1 2\n"),
        ("graph.mtx", "%%MatrixMarket matrix coordinate pattern general\n9 9 190000000\n1 2\n"),
        ("graph.mtx", "%%MatrixMarket matrix array real general\n40000 40000\n1\n"),
        ("graph.csv.gz", gzip.compress(b"1,2\n" * 2**22) * 200),
    ],
    ids=["Pajek", "nodes", "entries", "dense", "gzip"],
)
def test_a_small_file_that_claims_much_is_refused_in_little_memory(read, monkeypatch, name, content):
    monkeypatch.setattr(limits, "MAX_PACKING", 10)
    monkeypatch.setattr(limits, "SMALL_FILE", 1 << 20)
    tracemalloc.start()
    with pytest.raises(NodebenchError, match=r"limit|too short"):
        read(content, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000_000


def test_the_limit_on_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    for content, name in (
        (TABLE, "graph.csv"),
        (pd.DataFrame({"a": [1] * 3, "b": 2}).to_parquet(), "g.parquet"),
    ):
        with pytest.raises(NodebenchError, match="3 rows; the limit is 2"):
            read(content, name)

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import boto3
import pytest
from moto import mock_aws

from nodebench import NodebenchError, tables
from nodebench.store import open_store
from nodebench.tracking import Experiment


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    with mock_aws():
        boto3.client("s3").create_bucket(Bucket="bucket")
        yield open_store(str(tmp_path) if request.param == "folder" else "s3://bucket/prefix/")


def test_what_is_written_is_read_and_listed(store):
    for key in ("a/2", "a/deep/1", "ab/3", "a/2"):
        store.write(key, key.encode())
    assert store.read("a/deep/1") == b"a/deep/1"
    assert store.keys("a") == ["a/2", "a/deep/1"]
    assert store.keys("none") == []
    assert store.exists("a/2") and not store.exists("a/deep")
    with pytest.raises(FileNotFoundError):
        store.read("a/3")


@pytest.mark.parametrize("location", ["gs://bucket/x", "mlflow-artifacts:/x", "S3://bucket/x"])
def test_an_address_never_becomes_a_folder(location):
    for use in (open_store, lambda location: tables.save(location, b"")):
        with pytest.raises(NodebenchError, match="give a path, or s3://"):
            use(location)


def test_a_large_object_goes_to_s3_in_parts(tmp_path):
    data = bytes(range(256)) * (40 << 10)
    (tmp_path / "file").write_bytes(data)
    with mock_aws():
        boto3.client("s3").create_bucket(Bucket="bucket")
        store = open_store("s3://bucket")
        store.write("a/bytes", data)
        store.write_file("a/file", tmp_path / "file")
        for key in ("a/bytes", "a/file"):
            assert store.client.head_object(Bucket="bucket", Key=key)["ETag"].endswith('-2"')
            assert store.read(key) == data
        assert store.sizes("a") == {"a/bytes": len(data), "a/file": len(data)}


class WrongKey(BaseHTTPRequestHandler):
    def do_GET(self):
        body = b"<Error><Code>InvalidAccessKeyId</Code><Message>No such key.</Message></Error>"
        self.send_response(403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_GET


@pytest.mark.usefixtures("tracked")
def test_a_wrong_key_at_mlflows_endpoint_is_one_line(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), WrongKey) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_S3_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NODEBENCH_ARTIFACT_ROOT", "s3://bucket/artifacts")
        store = open_store("s3://bucket")
        uses = [store.read, store.exists, store.keys, lambda key: store.write(key, b"")]
        for use in [*uses, lambda name: Experiment(name).log("run", {})]:
            with pytest.raises(NodebenchError, match=r"^Cannot .* s3://bucket.*: No such key\.$"):
                use("a")
        server.shutdown()

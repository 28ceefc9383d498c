import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from deployments import write_graph

from nodebench.airflow import jobs
from nodebench.datasets import versions
from nodebench.servers.submission import submission_of
from nodebench.study.plan.request import Options


def ingested(graph, **reading):
    """What a worker makes of the form."""
    form = submission_of(str(graph), reading, Options(), None, False).form
    source = versions.source_of(form["source"], **form["read_options"])
    version = versions.ingest(source)
    versions.register(source, version.name)
    return version


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("NODEBENCH_AIRFLOW_API", "http://airflow.invalid")
    return partial(monkeypatch.setenv, "NODEBENCH_UPLOADER")


def test_two_folders_that_are_both_mounted_at_one_path_stay_two_datasets(cluster, tmp_path):
    cluster("/graphs/north")
    edges, _ = write_graph(tmp_path, "edges", seed=0)
    north = ingested(edges)
    edges.write_text(edges.read_text() + "n0,newcomer\n")
    changed = ingested(edges)
    cluster("/graphs/south")
    south = ingested(write_graph(tmp_path, "edges", seed=1)[0])

    assert north.name == changed.name != south.name
    assert north.digest != changed.digest
    edges.unlink()
    assert [versions.ingest(one.name).digest for one in (north, south)] == [changed.digest, south.digest]


def test_a_folder_of_parts_is_uploaded_whole(cluster, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    (folder / "part-0.csv").write_text("source,target\na,b\nb,c\n")
    (folder / "part-1.csv").write_text("source,target\nc,d\nd,a\n")
    assert ingested(folder).summary["edges"] == ingested(folder / "part-*.csv").summary["edges"] == 4


def test_a_token_in_a_url_never_reaches_the_form(tracked, tmp_path):
    write_graph(tmp_path, "edges")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/edges.csv?token=hush-hush"
        submission = submission_of(url, {}, Options(), None, False)
    assert (submission.dag, submission.form["dataset"]) == (jobs.BENCHMARK, "edges")
    assert "hush" not in json.dumps(submission.form)
    assert versions.latest("edges").summary["nodes"] == 90

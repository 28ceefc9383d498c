import os
import shutil
import signal
import socket
import subprocess
import time

import httpx
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from studies import command, nodebench_cli, write_graph, write_method

import nodebench
from nodebench.tracking import client

pytestmark = pytest.mark.usefixtures("tracked")


def test_a_model_answers_every_question_by_original_id(tmp_path):
    edges, labels = write_graph(tmp_path)
    options = {"labels": labels, "methods": ["netmf"], "params": {"dim": 8}, "splits": 2}
    nodebench.run(edges, **options)
    nodebench.run(edges, **options)
    assert len(client().search_model_versions()) == 3

    asked = pd.DataFrame({"node": ["007", "nobody", "Zoë Q"]})
    for task, new_links in (("similarity", False), ("links", True)):
        answer = nodebench.load_model(f"clubs-{task}").predict(asked, params={"top": 3})
        direct = nodebench.similar(
            edges, "netmf", ["007", "Zoë Q"], top=3, new_links=new_links, params={"dim": 8}
        )
        assert answer["neighbor"].dropna().tolist() == direct["neighbor"].tolist()
        assert answer.iloc[3].tolist() == ["nobody", None, None, None, "unknown id"]

    model = nodebench.load_model("clubs-classify")
    assert model.predict(pd.DataFrame({"node": ["7", "n45", "n80"]}))["label"].tolist() == [
        "club 0",
        "club 1",
        "club 2",
    ]
    scored = model.predict(pd.DataFrame({"source": ["007", "007"], "target": ["NA", "nobody"]}))
    direct = nodebench.score(edges, "netmf", [("007", "NA")], params={"dim": 8})
    assert scored["score"].tolist() == [pytest.approx(direct["score"][0], abs=1e-4), None]
    assert scored["note"].tolist() == ["", "unknown target id"]
    with pytest.raises(MlflowException, match="one of similar"):
        model.predict(asked, params={"question": "why"})

    assert nodebench_cli("export", "clubs-similarity", "--out", tmp_path, "--top", 2).returncode == 0
    assert len(pd.read_parquet(tmp_path / "similar.parquet")) == 180
    assert "=1+1" in set(pd.read_parquet(tmp_path / "vectors.parquet")["node"])


def test_an_outside_method_is_served_without_its_file_or_the_store(tmp_path, home):
    edges, labels = write_graph(tmp_path)
    mine = write_method(tmp_path, "mine")
    nodebench.run(edges, labels=labels, methods=[mine], task="similarity")
    expected = nodebench.similar(edges, mine, "007", top=2)["neighbor"].tolist()
    (tmp_path / "mine.py").unlink()
    shutil.rmtree(home / "store")
    shutil.rmtree(home / "attachments")

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    body = {"inputs": {"node": ["007", "nobody"]}, "params": {"top": 2}}
    server = subprocess.Popen(command("serve", "clubs-similarity", "--port", port), start_new_session=True)
    try:
        for _ in range(600):
            assert server.poll() is None
            try:
                response = httpx.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=120)
                break
            except httpx.ConnectError:
                time.sleep(0.3)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    rows = response.json()["predictions"]
    assert [row["neighbor"] for row in rows] == [*expected, None]
    assert rows[-1]["note"] == "unknown id"

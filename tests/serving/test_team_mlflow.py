"""A team's own MLflow server, and the places where artifacts may and may not go."""

import os
import sys

import pytest
from serving import saved
from studies import command, fits_of, nodebench_cli, write_graph, write_method

import nodebench
from nodebench import NodebenchError, settings
from nodebench.tracking import Experiment, models


def mlflow_server(folder, database, *options):
    (folder / "server.db").write_bytes(database)
    port = saved.free_port()
    arguments = [
        "server",
        "--backend-store-uri",
        f"sqlite:///{folder}/server.db",
        "--port",
        port,
        "--workers",
        1,
    ]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return saved.running(
        [sys.executable, "-m", "mlflow", *arguments, *options], port, cwd=folder, env=environment
    )


def test_a_second_user_reads_the_report_reruns_nothing_and_serves_the_champion(
    tmp_path, home, empty_mlflow_db, monkeypatch
):
    edges, labels = write_graph(tmp_path)
    mine = write_method(tmp_path, "mine")
    options = {"labels": labels, "methods": [mine, "degree"], "task": "similarity"}
    with mlflow_server(tmp_path, empty_mlflow_db, "--artifacts-destination", tmp_path / "held") as server:
        monkeypatch.setenv("NODEBENCH_TRACKING_URI", str(server.base_url))
        nodebench.run(edges, **options)
        expected = nodebench.similar(edges, mine, "007", top=2)["neighbor"].tolist()
        fits = fits_of(mine)
        assert not (home / "artifacts").exists()
        home.rename(tmp_path / "out of reach")

        monkeypatch.setenv("NODEBENCH_HOME", str(tmp_path / "second"))
        assert "mine" in nodebench_cli("report", "clubs", cwd=tmp_path).stdout
        port = saved.free_port()
        with saved.running(command("serve", "clubs-similarity", "--port", port), port) as client:
            reply = client.post("/invocations", json={"inputs": {"node": ["007"]}, "params": {"top": 2}})
        assert [row["neighbor"] for row in reply.json()["predictions"]] == expected
        nodebench.run(edges, **options)
        assert fits_of(mine) == fits
        champion = models.champion("clubs-similarity")
        assert champion.version == "1" and champion.source.startswith("mlflow-artifacts:/")

        experiment = Experiment("clubs")
        with pytest.raises(FileNotFoundError):
            experiment.read_artifact(champion.run_id, "absent")
        experiment.delete_run(experiment.client.get_run(champion.run_id))
        assert not models.is_whole(champion)


@pytest.mark.slow
def test_a_server_that_keeps_artifacts_on_its_own_disk_is_refused(tmp_path, empty_mlflow_db, monkeypatch):
    options = ["--no-serve-artifacts", "--default-artifact-root", "file:///only/on/the/server"]
    with mlflow_server(tmp_path, empty_mlflow_db, *options) as server:
        monkeypatch.setenv("NODEBENCH_TRACKING_URI", str(server.base_url))
        with pytest.raises(NodebenchError, match="--serve-artifacts"):
            Experiment("clubs").log("run", {})
        monkeypatch.setenv("NODEBENCH_ARTIFACT_ROOT", str(tmp_path / "shared"))
        run_id = Experiment("clubs").log("run", {}, artifacts={"a/b": b"c"})
        assert Experiment("clubs").read_artifact(run_id, "a/b") == b"c"


@pytest.mark.usefixtures("tracked")
@pytest.mark.parametrize("root", ["mlflow-artifacts:/team", "nowhere://bucket/team"])
def test_an_artifact_root_that_cannot_be_served_is_refused(tmp_path, monkeypatch, root):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NODEBENCH_ARTIFACT_ROOT", root)
    with pytest.raises(NodebenchError, match="Cannot keep artifacts at"):
        Experiment("clubs").log("run", {})
    assert not Experiment("clubs").exists
    assert list(tmp_path.iterdir()) == [settings.home()]

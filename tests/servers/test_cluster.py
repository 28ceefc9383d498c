"""The deployment of infra/compose.yaml, with two workers that share only PostgreSQL, Redis, S3 and the APIs."""

import os
import shutil
import subprocess
import time

import httpx
import pandas as pd
import pytest
from cluster import INFRA, MISSING, WORKERS, Cluster, compose, generated_secrets
from deployments import (
    Deployment,
    Gate,
    assert_each_trial_once,
    runs_of,
    stored_figures,
    undisturbed_figures,
    write_graph,
    write_suite,
)

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.servers import backfill
from nodebench.servers.client import run_path
from nodebench.store import open_store

pytestmark = pytest.mark.timeout(1800)


def test_only_the_uis_and_the_model_are_published_and_workers_hold_no_database_or_signing_key():
    secrets = generated_secrets()
    services = compose(secrets)["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert published == {
        "mlflow": ["127.0.0.1:5000:5000"],
        "api-server": ["127.0.0.1:8080:8080"],
        "serve": ["127.0.0.1:5001:5001"],
    }
    known = {name for name, secret in secrets.items() if secret in str(services["worker"])}
    assert known == {"REDIS_PASSWORD", "S3_ACCESS_KEY", "S3_SECRET_KEY"}
    assert set(secrets.values()).isdisjoint(generated_secrets().values())


def test_one_service_builds_the_image():
    services = compose(generated_secrets())["services"]
    assert [name for name, service in services.items() if "build" in service] == ["setup"]


@pytest.mark.cluster
@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose on PATH")
@pytest.mark.parametrize("override", ["compose.tunnel.yaml", "compose.remote.yaml"])
def test_compose_accepts_the_files(override):
    command = [
        "docker-compose",
        "-f",
        INFRA / "compose.yaml",
        "-f",
        INFRA / override,
        "--profile=*",
        "config",
        "--quiet",
    ]
    checked = subprocess.run(command, env=os.environ | generated_secrets(), capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    assert not MISSING, f"Install {', '.join(MISSING)}; see docs/cluster.md."
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.up()
        yield cluster
    finally:
        cluster.down()


@pytest.fixture
def cli(cluster, tmp_path, home):
    with Deployment(tmp_path, cluster.environment("cli")).entered() as deployment:
        yield deployment


@pytest.mark.cluster
def test_two_workers_give_the_same_metrics_as_one_machine(cluster, cli, tmp_path):
    edges, labels = write_graph(tmp_path, "graph")
    suite = tmp_path / "tiny.yaml"
    suite.write_text(
        "methods: [degree, jaccard, {method: netmf, grid: {dim: [8]}}]\ntasks: {similarity: {}, links: {splits: 1}}"
    )
    arguments = (edges, "--labels", labels, "--suite", suite)
    assert "@champion" in cluster.ended(cli.start("backfill", *arguments)).stdout
    assert stored_figures("graph") == undisturbed_figures(tmp_path, *arguments)

    for name in WORKERS:
        assert list((cluster.folder / name / "airflow" / "logs").glob("*/*/task_id=grid.trials"))
    assert any("task_id=report" in key for key in open_store("s3://nodebench").keys("logs"))
    with backfill.connect() as airflow:
        (run,) = (run for run in airflow.runs(jobs.BENCHMARK) if run["partition_key"] == "graph")
        assert "jaccard" in str(airflow.call("GET", f"{run_path(run)}/taskInstances/report/logs/1"))
    (report,) = runs_of("graph", "report")
    shown = {"run_uuid": report.info.run_id, "path": "report.html"}
    assert (
        "jaccard"
        in httpx.get(f"{settings.mlflow_url()}/get-artifact", params=shown, trust_env=False, timeout=120).text
    )


@pytest.mark.cluster
def test_the_winner_is_served_and_exported(cluster, cli, tmp_path):
    edges, labels = write_graph(tmp_path, "shipped")
    cluster.ended(cli.start("backfill", edges, "--labels", labels, "--suite", write_suite(tmp_path, "cn")))
    url = cluster.serve("shipped-similarity")
    asked = {"dataframe_records": [{"node": "n0"}]}
    served = httpx.post(f"{url}/invocations", json=asked, trust_env=False, timeout=120)
    assert served.status_code == 200, served.text
    cluster.stop("serve")

    cli.run("export", "shipped-similarity", "--out", tmp_path / "out")
    # From the host, MLflow's address is enough: the artifacts come through its server.
    no_keys = {name: "" for name in os.environ if name.startswith(("NODEBENCH_", "AWS_"))}
    host = no_keys | {
        "NODEBENCH_HOME": str(tmp_path / "host"),
        "NODEBENCH_TRACKING_URI": settings.mlflow_url(),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    Deployment(tmp_path, host).run("export", "shipped-similarity", "--out", tmp_path / "host-out")
    (name,) = (file.name for file in (tmp_path / "out").iterdir())
    exported = pd.read_parquet(tmp_path / "out" / name)
    assert exported.equals(pd.read_parquet(tmp_path / "host-out" / name))
    nearest = exported[exported["node"] == "n0"].iloc[0, 2]
    assert f'"{nearest}"' in served.text


@pytest.mark.cluster
def test_the_store_refuses_a_client_without_its_keys(cluster):
    assert httpx.get(f"http://127.0.0.1:{cluster.ports['S3']}/nodebench", trust_env=False).status_code == 403


@pytest.mark.cluster
def test_a_study_outlasts_s3_being_away_and_a_lost_worker(cluster, cli, tmp_path):
    edges, labels = write_graph(tmp_path, "outage")
    gate = Gate(tmp_path)
    arguments = (edges, "--labels", labels, "--suite", write_suite(tmp_path, gate.method))
    command = cli.start("backfill", *arguments)
    try:
        cluster.wait_for(lambda: gate.fits(setting=2) or command.poll() is not None)
        cluster.stop("s3")
        gate.open()
        with backfill.connect() as airflow:
            (run,) = (run for run in airflow.runs(jobs.BENCHMARK) if run["partition_key"] == "outage")
            cluster.wait_for(
                lambda: time.sleep(1) or any(task["try_number"] > 1 for task in airflow.tasks(run))
            )
        gate.close()
        cluster.start_s3()

        trial = gate.held_process(command)
        lost = next(
            name for name in WORKERS if trial in [one.pid for one in cluster.service(name).processes()]
        )
        cluster.kill(lost)
        gate.open()
        assert "tried again" in cluster.ended(command).stderr
    finally:
        command.kill()
    assert gate.fits(setting=1) == 0  # it had finished before the outage
    assert_each_trial_once("outage", 3)
    assert stored_figures("outage") == undisturbed_figures(tmp_path, *arguments)

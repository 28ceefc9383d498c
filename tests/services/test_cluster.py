"""The deployment of infra/compose.yaml, with two workers that share only PostgreSQL, Redis, S3 and the APIs."""

import os
import shutil
import subprocess
import time

import httpx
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


def test_only_the_two_uis_are_published_and_workers_hold_no_database_or_signing_key():
    secrets = generated_secrets()
    services = compose(secrets)["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert published == {"mlflow": ["127.0.0.1:5000:5000"], "api-server": ["127.0.0.1:8080:8080"]}
    known = {name for name, secret in secrets.items() if secret in str(services["worker"])}
    assert known == {"REDIS_PASSWORD", "S3_ACCESS_KEY", "S3_SECRET_KEY"}
    assert set(secrets.values()).isdisjoint(generated_secrets().values())


@pytest.mark.cluster
@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose on PATH")
@pytest.mark.parametrize("override", ["compose.tunnel.yaml", "compose.remote.yaml"])
def test_compose_accepts_the_files(override):
    command = ["docker-compose", "-f", INFRA / "compose.yaml", "-f", INFRA / override, "config", "--quiet"]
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
        assert list((cluster.folder / name / "airflow" / "logs").glob("*/*/task_id=grid.trials_1"))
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

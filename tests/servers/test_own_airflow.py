"""nodebench in an Airflow that it did not configure, added as docs/your-airflow.md says."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from deployments import Deployment, finished, free_ports, log_of, wait_for, write_graph, write_suite

from nodebench.pipeline import history
from nodebench.servers import backfill, processes
from nodebench.servers.client import run_path
from nodebench.servers.processes import Service

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1800)]

AIRFLOW = (sys.executable, "-m", "airflow")
SERVERS = {"api-server": (), "scheduler": ("--skip-serve-logs",), "dag-processor": ()}
GUIDE = Path(__file__).parents[2] / "docs" / "your-airflow.md"

# The module that the guide's DAG imports.
WAREHOUSE = """
import shutil, time

def export_friendships():
    return shutil.copy({edges!r}, f"{folder}/friends-{{time.time_ns()}}.csv")
"""

WITHOUT_ITS_POOL = """
import os
from unittest import mock
from airflow.sdk import DAG
from nodebench.airflow.dags import benchmark

with DAG("pooled", is_paused_upon_creation=False), mock.patch.dict(os.environ, NODEBENCH_POOL="absent"):
    benchmark("demo", "demo")
"""


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Airflow's defaults, but for the address, the examples and a user who is no admin."""
    folder = tmp_path_factory.mktemp("team")
    home, (port,) = folder / "airflow", free_ports(1)
    url = f"http://127.0.0.1:{port}"
    shared = {"NODEBENCH_HOME": str(folder / "nodebench"), "NODEBENCH_DAG_PREFIX": "nodebench_"}
    theirs = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "analyst:user",
        "no_proxy": "127.0.0.1",
    }
    login = {
        "NODEBENCH_AIRFLOW_API": url,
        "NODEBENCH_AIRFLOW_USER": "analyst",
        "NODEBENCH_AIRFLOW_PASSWORD": "pw",
    }
    user = Deployment(folder, shared | login)
    user.run("add-dags", home / "dags", home / "plugins")
    (example,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S)
    assert len([line for line in example.splitlines() if line]) <= 10
    edges, _ = write_graph(folder, "friendships")
    (home / "dags" / "friends.py").write_text(
        example.replace('budget="10m"', 'budget="10m", methods="cn, degree"')
    )
    (home / "dags" / "warehouse.py").write_text(WAREHOUSE.format(edges=str(edges), folder=folder))
    (home / "dags" / "pooled.py").write_text(WITHOUT_ITS_POOL)
    (home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({"analyst": "pw"}))

    environment = os.environ | shared | theirs
    subprocess.run([*AIRFLOW, "db", "migrate"], env=environment, check=True, capture_output=True)
    services = [Service(name, folder / "servers") for name in SERVERS]
    try:
        for service in services:
            service.start([*AIRFLOW, service.name, *SERVERS[service.name]], environment)
        with user.entered(), backfill.connect() as airflow:
            wait_for(
                lambda: airflow.healthy("scheduler") and airflow.dag("friends") and airflow.dag("pooled")
            )
        yield user
    finally:
        processes.stop(services)


@pytest.fixture
def theirs(team, home):
    with team.entered(), backfill.connect() as airflow:
        yield airflow


def test_the_guides_dag_benchmarks_each_export_and_reads_the_verdict(theirs):
    theirs.call("PATCH", "dags/friends", {"is_paused": False})
    run = finished(theirs, theirs.trigger("friends", {}))
    tasks = {task["task_id"]: task for task in theirs.tasks(run)}
    assert run["state"] == "success", {name: task["state"] for name, task in tasks.items()}
    assert history.main("friends").winners()["links"]["method"] in log_of(theirs, run, tasks["announce"])

    def links(task):
        return list(theirs.call("GET", f"{run_path(run)}/taskInstances/{task}/links")["extra_links"])

    assert (links("export"), links("benchmark.report")) == ([], ["MLflow runs"])


def test_backfill_logs_in_as_its_user_and_needs_no_pool(team, theirs, tmp_path):
    edges, labels = write_graph(tmp_path, "graph")
    shown = team.run("backfill", edges, "--labels", labels, "--suite", write_suite(tmp_path, "cn"))
    assert "graph-similarity@champion" in shown.stdout
    assert [run["triggering_user_name"] for run in theirs.runs("nodebench_ingest")] == ["analyst"]
    assert theirs.call("GET", f"{theirs.url}/nodebench/datasets/nowhere") == {}


def test_an_unshared_store_fails_at_once_with_the_remedy(team, tmp_path):
    refusal = team.run("backfill", "demo", code=1, NODEBENCH_HOME=str(tmp_path / "laptop")).stderr
    assert "Set NODEBENCH_STORE" in refusal
    assert "tried again" not in refusal


def test_a_missing_pool_fails_at_once_with_the_remedy(theirs):
    run = finished(theirs, theirs.trigger("pooled", {}))
    assert run["state"] == "failed"
    assert "airflow pools set absent" in run["note"]
    assert all(task["start_date"] is None for task in theirs.tasks(run))

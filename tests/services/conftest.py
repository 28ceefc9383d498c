import pytest
from deployments import Deployment, free_ports

from nodebench.servers import embedded


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """Embedded servers, for a user whose shell points at an Airflow and an MLflow of their own."""
    folder = tmp_path_factory.mktemp("servers")
    airflow, mlflow = free_ports(2)
    deployment = Deployment(folder, {"NODEBENCH_HOME": str(folder / "a home"), "NODEBENCH_SLOTS": "2"})
    theirs = {
        "AIRFLOW_HOME": str(folder / "theirs"),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{folder}/theirs.db",
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/theirs.db",
        "MLFLOW_STATIC_PREFIX": "/theirs",
    }
    try:
        deployment.run(
            "up", "--airflow-port", airflow, "--mlflow-port", mlflow, "--schedule", "0 3 29 2 *", **theirs
        )
        yield deployment
    finally:
        deployment.run("down")
    with deployment.entered():
        assert [process for name in embedded.COMMANDS for process in embedded.service(name).processes()] == []


@pytest.fixture
def servers(started, home):
    with started.entered():
        yield started

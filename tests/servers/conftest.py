import pytest
from browser import browser_page  # noqa: F401
from deployments import Deployment, ended, free_ports, write_graph, write_suite

from nodebench import settings
from nodebench.servers import embedded


@pytest.fixture(scope="package")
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


@pytest.fixture
def airflow(servers):
    with embedded.client() as client:
        yield client


@pytest.fixture(scope="package")
def backfilled(started):
    """Three commands at once, two of them for the same dataset. Files are named as a user would."""
    suite = write_suite(started.folder, "cn", "degree")
    files = {name: write_graph(started.folder, name, seed) for seed, name in enumerate(("north", "south"))}
    commands = [
        started.start("backfill", files[name][0].name, "--labels", files[name][1].name, "--suite", suite.name)
        for name in ("north", "north", "south")
    ]
    return [ended(command) for command in commands]


@pytest.fixture
def visit(servers, browser_page):  # noqa: F811
    """Opens an address in Airflow, by way of the login that it asks for."""
    page = browser_page
    page.context.set_default_timeout(180_000)

    def signed_in(path):
        page.goto(settings.airflow_url() + path)
        page.locator("input[name=username]").fill(settings.AIRFLOW_USER)
        page.locator("input[name=password]").fill(settings.airflow_password())
        page.locator("button[type=submit]").click()
        page.wait_for_url(settings.airflow_url() + path)
        return page

    return signed_in

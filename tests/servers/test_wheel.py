"""An installed copy runs the pipeline through Airflow, in an empty folder outside the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from deployments import Deployment, free_ports

from nodebench.servers import embedded

CHECKOUT = Path(__file__).parents[2]

pytestmark = pytest.mark.timeout(1800)


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def uv(*arguments):
    output(sys.executable, "-m", "uv", "--quiet", *arguments)


def built_wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, CHECKOUT)
    (wheel,) = folder.glob("*.whl")
    return wheel


def git_url(_):
    return f"git+{CHECKOUT.as_uri()}"


def install(requirement, folder):
    """A new environment that borrows our libraries. Returns its package folder.

    Python does not read the .pth files of a borrowed folder, so the editable checkout stays out of reach.
    """
    venv.create(folder, symlinks=True)
    uv(
        "pip",
        "install",
        "--no-deps",
        "--compile-bytecode",
        "--python",
        folder / "bin" / "python",
        requirement,
    )
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages / "nodebench"


@pytest.mark.parametrize(
    "source",
    [pytest.param(built_wheel, marks=pytest.mark.wheel), pytest.param(git_url, marks=pytest.mark.slow)],
)
def test_an_installed_copy_runs_the_pipeline_through_airflow(source, tmp_path, home):
    package = install(source(tmp_path / "dist"), tmp_path / "venv")
    committed = output("git", "ls-tree", "-r", "--name-only", "HEAD", cwd=CHECKOUT / "src" / "nodebench")
    assert [name for name in committed.splitlines() if not (package / name).exists()] == []

    (empty := tmp_path / "empty").mkdir()
    programs = tmp_path / "venv" / "bin"
    environment = {"NODEBENCH_HOME": str(home), "PYTHONPATH": ""}
    where = "import nodebench; print(nodebench.__file__)"
    imported = output(programs / "python", "-c", where, cwd=empty, env=os.environ | environment)
    assert Path(imported.strip()).parent == package

    user = Deployment(empty, environment, program=(programs / "nodebench",))
    airflow_port, mlflow_port = free_ports(2)
    ports = ("--airflow-port", airflow_port, "--mlflow-port", mlflow_port)
    try:
        shown = user.run("backfill", "demo", "--methods", "degree,jaccard", "--task", "similarity", *ports)
        with embedded.client() as airflow:
            dags = airflow.call("GET", "dags")["dags"]
            plugins = airflow.call("GET", "plugins")["plugins"]
    finally:
        user.run("down")
    assert "jaccard" in shown.stdout
    assert "demo-similarity@champion" in shown.stdout
    (report,) = (home / "store" / "reports" / "demo").glob("*/report.html")
    assert "jaccard" in report.read_text()
    assert {Path(dag["fileloc"]).parent for dag in dags} == {package / "bundled" / "dags"}
    assert "nodebench" in [plugin["name"] for plugin in plugins]
    assert list(empty.iterdir()) == []

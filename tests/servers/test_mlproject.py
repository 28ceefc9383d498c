import os
import sys
from pathlib import Path

from deployments import Deployment, assert_each_trial_once, figures, stored_figures, write_graph, write_suite

from nodebench import settings
from nodebench.servers import bundled


def test_mlflow_runs_a_benchmark_from_the_project(tracked, tmp_path):
    (folder := tmp_path / "my graphs").mkdir()
    edges, labels = write_graph(folder, "graph")
    given = {"graph": edges, "labels": labels, "suite": write_suite(folder, "degree"), "out": folder / "out"}
    activated = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "MLFLOW_TRACKING_URI": settings.tracking_uri(),
    }
    mlflow = Deployment(tmp_path, activated, program=(sys.executable, "-m", "mlflow"))
    parameters = [f"--param-list={name}={value}" for name, value in given.items()]
    shown = mlflow.run("run", bundled("mlflow"), "--env-manager=local", *parameters)
    assert "degree" in shown.stdout
    assert_each_trial_once("graph", 1)
    assert figures((folder / "out" / "results.csv").read_text()) == stored_figures("graph") != []

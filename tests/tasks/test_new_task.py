import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

import nodebench

pytestmark = pytest.mark.usefixtures("tracked")

STUDY = """
import pandas as pd, nodebench
result = nodebench.run("edges.csv", task="triangles", methods=["degree", "roles"], params={"embedding": "none"})
open("report.html", "w").write(result.html)
print(result)
print(nodebench.load_model("edges-triangles").predict(pd.DataFrame({"node": ["t0", "r5"]}))["on_triangle"].tolist())
"""


def package_with_the_toy_task(folder):
    """The package as links to its files, but for the folder and the line that the task adds."""
    source, copy = Path(nodebench.__file__).parent, folder / "nodebench"
    (copy / "tasks").mkdir(parents=True)
    for path in [*source.iterdir(), *(source / "tasks").iterdir()]:
        if path.name != "__pycache__" and path not in (source / "tasks", source / "tasks/__init__.py"):
            (copy / path.relative_to(source)).symlink_to(path)
    (copy / "tasks/triangles").symlink_to(Path(__file__).parent / "toy")
    registration = (source / "tasks/__init__.py").read_text()
    line = '    "triangles": "nodebench.tasks.triangles",\n'
    (copy / "tasks/__init__.py").write_text(registration.replace("FOLDERS = {\n", "FOLDERS = {\n" + line))


def test_a_new_task_is_one_folder_and_one_line(tmp_path):
    package_with_the_toy_task(tmp_path / "src")
    ring = [(f"r{a}", f"r{b}") for a, b in nx.cycle_graph(90).edges]
    triangles = [(f"t{node}", f"t{node // 3 * 3 + (node + 1) % 3}") for node in range(90)]
    rows = "".join(f"{a},{b}\n" for a, b in ring + triangles)
    (tmp_path / "edges.csv").write_text(f"source,target\n{rows}")

    environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    done = subprocess.run(
        [sys.executable, "-c", STUDY], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "roles (depth=0) is best: agreement 1.000" in done.stdout
    assert done.stdout.endswith("[True, False]\n")
    assert "Nodes on triangles" in (tmp_path / "report.html").read_text()

"""One node's top 10 over HTTP, from each task's usual winners and from a model that does nothing.

Both run in MLflow's scoring server and are asked in turn, each time for another node. The graph has a million edges.
"""

import argparse
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import mlflow.pyfunc
import numpy as np
import psutil
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from scipy import sparse

from benchmarks.harness import generated, print_table, scratch_home, timed
from nodebench import tasks
from nodebench.graph import Dataset, Labels, compact
from nodebench.methods import registry
from nodebench.serving import packaging
from nodebench.study.plan.trial import Trial
from nodebench.tasks.task import Design

WINNERS = ("similarity:blend", "similarity:netmf", "links:stack", "links:rp3beta", "classify:stack")
QUICK_FITS = {"netmf": {"window": 1}}
"""Settings that shorten a fit and do not change what a request costs."""
EDGES, LABELS, REQUESTS = 1_000_000, 10, 300

NOTHING = """
class Nothing:
    def predict(self, model_input, params=None):
        return model_input

def _load_pyfunc(path):
    return Nothing()
"""

SERVER = """
import sys, mlflow.pyfunc, uvicorn
from mlflow.pyfunc import scoring_server
app = scoring_server.init(mlflow.pyfunc.load_model(sys.argv[1], suppress_warnings=True))
uvicorn.run(app, port=int(sys.argv[2]), log_level="warning")
"""


def save_nothing(folder: Path) -> None:
    (source := folder.with_name("nothing.py")).write_text(NOTHING)
    signature = ModelSignature(inputs=Schema([ColSpec("string", "node")]))
    mlflow.pyfunc.save_model(
        str(folder),
        loader_module="nothing",
        code_paths=[str(source)],
        signature=signature,
        pip_requirements=[],
    )


def labelled_graph(nodes: int) -> Dataset:
    known = np.arange(0, nodes, 10)
    members = sparse.csr_array((np.ones(len(known)), (known, known // 10 % LABELS)), shape=(nodes, LABELS))
    labels = Labels(compact(members), tuple(map(str, range(LABELS))))
    return Dataset(generated(nodes, EDGES, directed=False), labels)


class Server:
    def __init__(self, process: psutil.Process, client: httpx.Client) -> None:
        self.process, self.client = process, client

    def ask(self, node: int) -> float:
        return self.send({"node": [str(node)]})

    def send(self, inputs: dict[str, list]) -> float:
        start = time.perf_counter()
        self.client.post("/invocations", json={"inputs": inputs}).raise_for_status()
        return time.perf_counter() - start

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def served(folder: Path) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen([sys.executable, "-c", SERVER, folder, str(port)])
    try:
        transport = httpx.HTTPTransport(retries=12)  # until it listens
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=transport, timeout=60) as client:
            client.get("/ping")
            yield Server(psutil.Process(process.pid), client)
    finally:
        process.terminate()
        process.wait()


def measure(
    winner: str, dataset: Dataset, nothing: Server, folder: Path, list_seconds: float
) -> list[object]:
    task_name, _, name = winner.partition(":")
    task = tasks.find(task_name)
    method = registry.configure(registry.find(name, task.asks), QUICK_FITS.get(name, {}))
    trial = Trial.of(name, method, task.protocols(dataset, Design())[0], dataset, 0)
    publishing, _ = timed(lambda: packaging.save(trial, dataset, folder, list_seconds))
    megabytes = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
    nodes = np.random.default_rng(0).choice(dataset.graph.node_count, REQUESTS, replace=False)
    with served(folder) as model:
        before = np.array([model.cpu_seconds(), nothing.cpu_seconds()])
        times = 1000 * np.array([[model.ask(node), nothing.ask(node)] for node in nodes])
        cpu = 1000 * ([model.cpu_seconds(), nothing.cpu_seconds()] - before) / REQUESTS
    ours, theirs = np.median(times, axis=0)
    stored = "yes" if any(folder.rglob("lists.npz")) else "no"
    return [task_name, name, stored, ours, theirs, ours / theirs, *cpu, publishing, megabytes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("winners", nargs="*", default=WINNERS, metavar="TASK:METHOD")
    parser.add_argument("--nodes", type=int, default=50_000)
    parser.add_argument("--list-seconds", type=float, default=packaging.LIST_SECONDS)
    options = parser.parse_args()
    dataset = labelled_graph(options.nodes)
    header = [
        "task",
        "method",
        "stored lists",
        "median ms",
        "nothing's",
        "ratio",
        "server's CPU ms",
        "nothing's",
    ]
    with scratch_home() as home:
        save_nothing(home / "nothing")
        with served(home / "nothing") as nothing:
            rows = (
                measure(winner, dataset, nothing, home / str(place), options.list_seconds)
                for place, winner in enumerate(options.winners)
            )
            print_table([*header, "publishing s", "MB"], rows)


if __name__ == "__main__":
    main()

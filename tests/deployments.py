"""Real servers for tests, used as a user would: through the `nodebench` command."""

import csv
import io
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import networkx as nx

from nodebench import tracking
from nodebench.airflow import jobs
from nodebench.servers import backfill, configuration
from nodebench.servers.client import ACTIVE, run_path
from nodebench.store import open_store
from nodebench.study.records import archive

PATIENCE = 600

# Its second setting stops in the middle of its fit for as long as the file `hold` exists.
GATED_METHOD = """
import os, time
from pathlib import Path
from nodebench.methods import Method, registry

GATE = Path({gate!r})

class Gated(Method):
    name = "gated"
    grid = {{"setting": (1, 2, 3)}}
    setting: int = 1

    def fit(self, graph, seed):
        with (GATE / "fits").open("a") as journal:
            print(self.setting, os.getpid(), file=journal)
        while self.setting == 2 and (GATE / "hold").exists():
            time.sleep(0.1)
        return registry.create("jaccard" if self.setting == 2 else "degree").fit(graph, seed)
"""


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.5)
    return found


def write_graph(folder, name, seed=0):
    """Three communities with text ids. Returns the edge file and the label file."""
    graph = nx.planted_partition_graph(3, 30, 0.25, 0.03, seed=seed)
    edges, labels = folder / f"{name}.csv", folder / f"{name}-labels.csv"
    edges.write_text("source,target\n" + "".join(f"n{a},n{b}\n" for a, b in graph.edges))
    labels.write_text("node,label\n" + "".join(f"n{node},group {node // 30}\n" for node in graph))
    return edges, labels


def write_suite(folder, *methods):
    suite = folder / "tiny.yaml"
    suite.write_text(f"methods: [{', '.join(map(str, methods))}]\ntasks: {{similarity: {{}}}}\n")
    return suite


class Gate:
    def __init__(self, folder):
        self.folder, self.method = folder, folder / "gated.py"
        self.method.write_text(GATED_METHOD.format(gate=str(folder)))
        self.close()

    def close(self):
        (self.folder / "fits").write_text("")
        (self.folder / "hold").touch()

    def open(self):
        (self.folder / "hold").unlink()

    def _journal(self):
        return [tuple(map(int, line.split())) for line in (self.folder / "fits").read_text().splitlines()]

    def fits(self, setting):
        return sum(one == setting for one, _ in self._journal())

    def held_process(self, command):
        """The pid of the trial that waits at the gate, once there is one."""

        def held():
            assert command.poll() is None, command.communicate()
            return next((pid for setting, pid in self._journal() if setting == 2), None)

        return wait_for(held)


@dataclass
class Deployment:
    folder: Path
    environment: dict[str, str]
    program: tuple = (sys.executable, "-m", "nodebench")

    def start(self, *arguments, **more_environment):
        return subprocess.Popen(
            [*self.program, *map(str, arguments)],
            env=os.environ | self.environment | more_environment,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # Tests started in the background ignore Ctrl-C, and the command would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *arguments, code=0, **more_environment):
        return ended(self.start(*arguments, **more_environment), code)

    def ports(self):
        """Options that start the servers again where they are now."""
        fixed = configuration.running()
        return "--airflow-port", fixed["AIRFLOW_PORT"], "--mlflow-port", fixed["MLFLOW_PORT"]

    @contextmanager
    def entered(self):
        """This process reads the deployment's state too."""
        with mock.patch.dict(os.environ, self.environment):
            yield self


def ended(command, code=0):
    try:
        out, err = command.communicate(timeout=PATIENCE)
    finally:
        command.kill()
    assert command.returncode == code, out + err
    return subprocess.CompletedProcess(command.args, code, out, err)


def wait_until_idle():
    with backfill.connect() as airflow:
        wait_for(lambda: not airflow.runs(state=ACTIVE))


def finished(airflow, run):
    """The run, once it has ended."""
    wait_for(lambda: airflow.state(run) not in ACTIVE)
    return airflow.current(run)


def problems_of(airflow, run):
    """Each failed task's reason."""
    failed = [task for task in airflow.tasks(run) if task["state"] == "failed"]
    return {
        task["task_id"]: airflow.value(run, task["task_id"], jobs.PROBLEM, task["map_index"])
        for task in failed
    }


def log_of(airflow, run, task):
    log = airflow.call(
        "GET", f"{run_path(run)}/taskInstances/{task['task_id']}/logs/1", map_index=task["map_index"]
    )
    return "\n".join(line["event"] for line in log["content"])


def runs_of(dataset, kind="trial"):
    experiment = tracking.client().get_experiment_by_name(dataset)
    runs = tracking.client().search_runs([experiment.experiment_id]) if experiment else []
    return [run for run in runs if kind in (None, run.data.tags.get("kind"))]


def figures(text):
    """A results.csv without what may differ between two runs: the dataset's name and the costs."""
    rows = csv.DictReader(io.StringIO(text))
    return sorted(
        [value for name, value in row.items() if name not in ("dataset", "seconds", "peak_mb")]
        for row in rows
    )


def stored_figures(dataset):
    return figures(open_store().read(archive.studies(dataset)[0].results_key).decode())


def undisturbed_figures(folder, *arguments):
    """What `nodebench run` gives in a home of its own."""
    inherited = {name: "" for name in os.environ if name.startswith("NODEBENCH_")}
    alone = Deployment(folder, inherited | {"NODEBENCH_HOME": str(folder / "alone")})
    alone.run("run", *arguments, "--no-publish", "--out", folder / "alone-out")
    return figures((folder / "alone-out" / "results.csv").read_text())


def assert_each_trial_once(dataset, count):
    finished = Counter(run.data.tags["key"] for run in runs_of(dataset) if run.info.status == "FINISHED")
    assert list(finished.values()) == [1] * count
    assert [run.info.run_name for run in runs_of(dataset, None) if run.info.status == "RUNNING"] == []

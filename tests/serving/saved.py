"""Small datasets, models saved from them without a study, and servers to ask."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace

import httpx
import mlflow.pyfunc
import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from nodebench import tasks
from nodebench.graph import Dataset, Features, Graph, Labels, compact
from nodebench.methods import registry
from nodebench.serving import packaging
from nodebench.study.plan import attachments
from nodebench.study.plan.trial import Trial
from nodebench.tasks.task import Design

COLOURS = ("red", "green", "blue")


def clubs(features=False):
    """Three communities of 30. Node i has the id i, is in club i // 30, and may have that club's colour."""
    graph = Graph.from_pairs(nx.planted_partition_graph(3, 30, 0.4, 0.02, seed=1).edges)
    club = np.arange(90) // 30
    if features:
        age = 20 + 15 * club + np.random.default_rng(0).normal(size=90)
        table = pd.DataFrame({"colour": pd.array([COLOURS[one] for one in club], "str"), "age": age})
        graph = replace(graph, features=Features(table))
    members = compact(sparse.csr_array((np.ones(90), (np.arange(90), club))))
    return Dataset(graph, Labels(members, ("club 0", "club 1", "club 2")))


def ratings():
    """Users 0 to 39 and items 0 to 59. Even users like even items, and odd users odd ones."""
    users, items = np.indices((40, 60))
    liked = ((users + items) % 2 == 0) & (np.random.default_rng(0).random((40, 60)) < 0.4)
    adjacency = compact(
        sparse.block_array([[None, sparse.csr_array(liked)], [sparse.csr_array(liked.T), None]])
    )
    ids = np.array([*map(str, range(40)), *map(str, range(60))], dtype=object)
    return Dataset(Graph(adjacency, ids, False, is_item=np.arange(100) >= 40))


def save(folder, dataset, task, reference, **params):
    reference = attachments.attach(str(reference))
    method = registry.configure(attachments.find(reference, task), params)
    protocol = tasks.find(task).protocols(clubs(), Design(splits=1))[0]
    packaging.save(Trial.of(reference, method, protocol, dataset, 0), dataset, folder)
    return folder


def model(folder, dataset, task, reference, **params):
    return mlflow.pyfunc.load_model(str(save(folder, dataset, task, reference, **params)), True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, port, **options):
    """A client of the server that the command starts on this port."""
    server = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            while not _is_up(client):
                assert server.poll() is None
                time.sleep(0.3)
            yield client
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _is_up(client):
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False
